# Reads request.json and columns.bin from the working folder, and writes reply.json.
# A peer prepares its data and returns `work`, which is timed, and `answer`, which is not.

need <- function(package) {
  if (!suppressPackageStartupMessages(require(package, character.only = TRUE, quietly = TRUE))) {
    message("the R package ", package, " is not installed")
    quit(status = 3)
  }
}

cut_labels <- function(count) paste0(seq_len(count), "|", seq_len(count) + 1)

estimates <- function(label, estimate, se) {
  data.frame(label = label, estimate = unname(estimate), se = unname(se))
}

peers <- list()

peers$orm <- function(data, formula, family = "logistic", intercepts = "all") {
  need("rms")
  formula <- as.formula(formula)
  list(
    work = function() {
      # compstats = FALSE leaves out the rank correlations and indexes that cutpoints does not give.
      fit <- orm(formula, data, family = family, linear.predictors = FALSE, compstats = FALSE)
      list(fit = fit, se = sqrt(Matrix::diag(vcov(fit, intercepts = intercepts))))
    },
    answer = function(result) {
      values <- coef(result$fit)
      cuts <- seq_len(num.intercepts(result$fit))
      se <- c(rep(NA, length(values) - length(result$se)), result$se)
      # orm models P(y >= j), so its intercepts are minus the cut points.
      estimates(c(cut_labels(length(cuts)), names(values)[-cuts]), c(-values[cuts], values[-cuts]), se)
    }
  )
}

peers$clm <- function(data, formula, link = "logit", ...) {
  need("ordinal")
  data$y <- ordered(data$y)
  formulas <- lapply(list(formula = formula, ...), as.formula)
  arguments <- c(formulas, list(data = quote(data), link = link))
  list(
    work = function() {
      fit <- do.call(clm, arguments)
      list(fit = fit, se = sqrt(diag(vcov(fit))))
    },
    answer = function(result) {
      fit <- result$fit
      cuts <- sub(".(Intercept)", "", names(fit$alpha), fixed = TRUE)
      cuts <- sub("^(\\d+\\|\\d+)\\.", "threshold[\\1]:", cuts)
      estimates(c(cuts, names(fit$beta), sprintf("scale:%s", names(fit$zeta))), coef(fit), result$se)
    }
  )
}

peers$clmm <- function(data, formula, nodes = 1) {
  need("ordinal")
  data$y <- ordered(data$y)
  for (group in intersect(c("g", "h"), names(data))) data[[group]] <- factor(data[[group]])
  formula <- as.formula(formula)
  list(
    work = function() {
      fit <- clmm(formula, data = data, nAGQ = nodes)
      list(fit = fit, se = sqrt(diag(vcov(fit))))
    },
    answer = function(result) {
      fixed <- coef(result$fit)
      table <- estimates(names(fixed), fixed, result$se[names(fixed)])
      covariances <- VarCorr(result$fit)
      for (group in names(covariances)) {
        covariance <- covariances[[group]]
        labels <- sprintf("sd(%s)", group)
        values <- sqrt(diag(covariance))
        if (nrow(covariance) == 2) {
          slope <- rownames(covariance)[2]
          labels <- c(labels, sprintf(c("sd(%s):%s", "cor(%s):Intercept,%s"), group, slope))
          values <- c(values, covariance[1, 2] / prod(values))
        }
        table <- rbind(table, estimates(labels, values, NA))
      }
      table
    }
  )
}

peers$svyolr <- function(data, formula) {
  need("survey")
  data$y <- ordered(data$y)
  formula <- as.formula(formula)
  list(
    work = function() {
      design <- svrepdesign(
        data = data, repweights = "^rep", weights = ~weight, type = "Fay", rho = 0.5, mse = TRUE
      )
      fit <- svyolr(formula, design)
      list(fit = fit, se = sqrt(diag(vcov(fit))))
    },
    answer = function(result) estimates(names(coef(result$fit)), coef(result$fit), result$se)
  )
}

peers$avg_slopes <- function(data, formula) {
  need("ordinal")
  need("marginaleffects")
  data$y <- ordered(data$y)
  fit <- do.call(clm, list(as.formula(formula), data = data))
  list(
    work = function() avg_slopes(fit, newdata = data),
    answer = function(slopes) {
      estimates(paste(slopes$term, "on", slopes$group), slopes$estimate, slopes$std.error)
    }
  )
}

peers$mirt <- function(data, formula) {
  need("mirt")
  items <- data[startsWith(names(data), "q")]
  list(
    work = function() {
      mirt(items, 1, "graded", covdata = data, formula = as.formula(formula), SE = TRUE, verbose = FALSE)
    },
    answer = function(fit) {
      estimates(sprintf("loading[%s]", names(items)), coef(fit, simplify = TRUE)$items[, "a1"], NA)
    }
  )
}

peers$mirt_dif <- function(data) {
  need("mirt")
  items <- data[startsWith(names(data), "q")]
  list(
    work = function() {
      alike <- c(names(items), "free_means", "free_var")
      fit <- multipleGroup(items, 1, factor(data$g), itemtype = "graded", invariance = alike, verbose = FALSE)
      DIF(fit, c("a1", paste0("d", 1:4)), scheme = "drop", verbose = FALSE)
    },
    answer = function(tests) estimates(names(items), tests$X2, NA)
  )
}

# Breaking a stick at these beta fractions gives the answer shares a flat Dirichlet prior.
JAGS_MODEL <- "model {
  above[1] <- 1
  for (k in 1:cuts) {
    piece[k] ~ dbeta(1, cuts + 1 - k)
    above[k + 1] <- above[k] * (1 - piece[k])
    centred_cut[k] <- -logit(above[k + 1])
    cut[k] <- centred_cut[k] + inprod(centre, slope)
  }
  for (j in 1:length(centre)) { slope[j] ~ dnorm(0, pow(prior_sd[j], -2)) }
  location <- x %*% slope
  for (i in 1:length(y)) { y[i] ~ dordered.logit(location[i], centred_cut) }
}"

peers$jags <- function(data, chains, warmup, draws) {
  need("rjags")
  load.module("glm", quiet = TRUE)
  x <- as.matrix(data[names(data) != "y"])
  cuts <- max(data$y) - 1
  inputs <- list(
    y = data$y, x = sweep(x, 2, colMeans(x)), centre = colMeans(x), cuts = cuts,
    prior_sd = 2.5 / (2 * apply(x, 2, sd))
  )
  chain <- function(seed) {
    start <- list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = seed)
    model <- jags.model(textConnection(JAGS_MODEL), inputs, start, n.adapt = warmup, quiet = TRUE)
    as.matrix(coda.samples(model, c("cut", "slope"), draws, progress.bar = "none"))
  }
  list(
    work = function() parallel::mclapply(seq_len(chains), chain, mc.cores = chains),
    answer = function(draws) list(labels = c(cut_labels(cuts), colnames(x)), draws = draws)
  )
}

peers$versions <- function(data) {
  found <- Filter(
    function(package) nzchar(system.file(package = package)),
    c("rms", "ordinal", "marginaleffects", "mirt", "rjags", "survey")
  )
  versions <- c(R = format(getRversion()), sapply(found, function(name) format(packageVersion(name))))
  if (requireNamespace("rjags", quietly = TRUE)) versions["JAGS"] <- format(rjags::jags.version())
  list(work = function() NULL, answer = function(nothing) as.list(versions))
}

need("jsonlite")
request <- fromJSON("request.json")
source_file <- file("columns.bin", "rb")
columns <- sapply(request$columns, function(name) readBin(source_file, "double", request$rows), simplify = FALSE)
close(source_file)
survey <- as.data.frame(columns)
prepare <- function(data) do.call(peers[[request$peer]], c(list(quote(data)), request$options))

# A slow job runs only once, and would pay for R's lazy loading. A few of its rows pay instead;
# whether the model can be fitted to them does not matter.
if (nrow(survey) > 2000) {
  try(prepare(survey[seq(1, nrow(survey), length.out = 200), ])$work(), silent = TRUE)
}
peer <- prepare(survey)

times <- numeric()
while (length(times) < request$most_runs && sum(times) < request$patience) {
  result <- NULL
  gc()
  start <- Sys.time()
  result <- peer$work()
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}
reply <- list(seconds = min(times), answer = peer$answer(result))
write_json(reply, "reply.json", auto_unbox = TRUE, digits = NA, dataframe = "columns", na = "null")
