# Writes the references in this folder, from the simulated survey of ../../stacked_clm.
# Run in this folder: Rscript fit.R
library(jsonlite)
library(numDeriv)
suppressPackageStartupMessages(library(survey))

survey <- read.csv("../../stacked_clm/simulated_survey.csv")
vignettes <- c("v1", "v2", "v3")
gaps <- max(survey$own, na.rm = TRUE) - 2
cut_names <- paste0(1:(gaps + 1), "|", 2:(gaps + 2))
save <- function(name, program, ...) {
  case <- list(program = paste0(R.version.string, ", ", program), ...)
  write_json(case, paste0(name, ".json"), auto_unbox = TRUE, digits = 12)
}

# The probit likelihood of HOPIT and CHOPIT, straight from its definition, in reported parameters.
fit_by_definition <- function(name, mean, thresholds, vignettes, amended = FALSE) {
  slopes <- outer(thresholds, cut_names, function(z, cut) sprintf("threshold[%s]:%s", cut, z))
  means <- sprintf("vignette[%s]", vignettes)
  start <- c(setNames(seq(-1, 1, length = gaps + 1), cut_names), vignette_scale = 1)
  start[c(mean, slopes, means)] <- 0
  if (amended || !length(vignettes)) start <- start[names(start) != "vignette_scale"]
  loglik <- function(values) {
    p <- c(setNames(values, names(start)), vignette_scale = 1)
    moves <- as.matrix(survey[thresholds]) %*% matrix(p[slopes], length(thresholds))
    first <- p[cut_names[1]] + if (amended) exp(moves[, 1]) - 1 else moves[, 1]
    steps <- cbind(first, t(t(exp(moves[, -1])) * diff(p[cut_names])))
    cuts <- cbind(-Inf, t(apply(steps, 1, cumsum)), Inf)
    term <- function(question, centre, scale) {
      below <- function(j) pnorm(cuts[cbind(seq_along(j), j)], centre, scale)
      answer <- survey[[question]]
      sum(log(below(answer + 1) - below(answer))[!is.na(answer)])
    }
    rated <- Map(term, vignettes, p[means], rep(p["vignette_scale"], length(vignettes)))
    term("own", as.matrix(survey[mean]) %*% p[mean], 1) + sum(unlist(rated))
  }
  climb <- list(fnscale = -nrow(survey), maxit = 1000)
  best <- suppressWarnings(optim(start, loglik, method = "BFGS", control = climb))$par
  information <- function() -hessian(loglik, best, method.args = list(d = 0.01, zero.tol = 1, eps = 0.01))
  for (step in 1:3) best <- best + solve(information(), grad(loglik, best))
  se <- setNames(sqrt(diag(solve(information()))), names(best))
  save(name, "optim and numDeriv", loglik = loglik(best), params = as.list(best), se = as.list(se))
}
fit_by_definition("hopit", "w", c("d1", "d2"), character())
fit_by_definition("chopit_exponential", c("d1", "d2", "w"), c("d1", "d2", "w"), vignettes)
fit_by_definition("chopit_amended", c("d1", "d2", "w"), c("d1", "d2", "w"), vignettes, TRUE)

row <- seq_len(nrow(survey)) - 1
survey <- transform(survey, stratum = row %% 5, unit = row %% 4, weight = 1 + row %% 7)
design <- svydesign(~unit, strata = ~stratum, weights = ~weight, data = survey, nest = TRUE)
fit <- svyolr(factor(own) ~ d1 + d2 + w, design, control = list(reltol = 1e-15, maxit = 1000))
save("svyolr", paste("survey", packageVersion("survey")),
  params = as.list(coef(fit)), se = as.list(SE(fit))
)
