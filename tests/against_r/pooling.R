# Simulates sites' estimates, and writes how metafor pools them: Rscript pooling.R FOLDER
suppressMessages(library(metafor))
folder <- commandArgs(trailingOnly = TRUE)[1]
set.seed(1)

pool <- function(sites, between) {
  se <- round(rlnorm(sites, -1.5, 0.8), 4)
  value <- round(rnorm(sites, 1, sqrt(between^2 + se^2)), 4)
  fit <- rma(value, sei = se, method = "REML", test = "knha", control = list(threshold = 1e-12, maxiter = 1e4, stepadj = 0.5))
  # Riley's range has k - 2 degrees of freedom, where metafor's default has k - 1.
  range <- if (sites > 2) with(unclass(predict(fit, pi.type = "riley")), c(pi.lb, pi.ub))
  list(value = value, se = se, pooled = c(fit$b, fit$ci.lb, fit$ci.ub, fit$tau2, range))
}

cases <- expand.grid(sites = c(2, 3, 4, 12, 400), between = c(0, 0.1, 0.8))
jsonlite::write_json(Map(pool, cases$sites, cases$between), file.path(folder, "pooling.json"), digits = 10)
