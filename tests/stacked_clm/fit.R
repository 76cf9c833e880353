# Fits linear CHOPIT with ordinal::clm, one row for each answer, and writes estimates.csv.
# Run in this folder: Rscript fit.R
library(ordinal)

survey <- read.csv("simulated_survey.csv")
vignettes <- c("v1", "v2", "v3")
stacked <- do.call(rbind, lapply(c("own", vignettes), function(question) {
  data.frame(survey[c("d1", "d2", "w")], question, answer = survey[[question]])
}))
stacked <- stacked[!is.na(stacked$answer), ]
stacked$answer <- factor(stacked$answer, ordered = TRUE)
own <- stacked$question == "own"
stacked$described <- as.numeric(!own)
for (name in vignettes) stacked[[name]] <- as.numeric(stacked$question == name)
for (name in c("d1", "d2", "w")) stacked[[paste0("own_", name)]] <- stacked[[name]] * own

scales <- list(fixed = ~1, common = ~described, each = ~ v1 + v2 + v3)
tables <- lapply(names(scales), function(kind) {
  fit <- clm(answer ~ own_d1 + own_d2 + own_w + v1 + v2 + v3,
    nominal = ~ d1 + d2 + w, scale = scales[[kind]], data = stacked, link = "probit",
    control = list(gradTol = 1e-10)
  )
  name <- c(names(fit$alpha), names(fit$beta), sprintf("log_scale.%s", names(fit$zeta)))
  data.frame(
    vignette_scale = kind, name = c(name, "loglik"),
    estimate = c(unname(coef(fit)), fit$logLik), se = c(unname(sqrt(diag(vcov(fit)))), NA)
  )
})
write.csv(do.call(rbind, tables), "estimates.csv", row.names = FALSE, quote = FALSE)
