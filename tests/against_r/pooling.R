# Simulates sites' estimates, and writes how metafor pools them: Rscript pooling.R FOLDER
suppressMessages(library(metafor))
folder <- commandArgs(trailingOnly = TRUE)[1]
set.seed(1)

# By the trapezoid rule on a fine, even grid of log tau, since metafor has no such range.
new_site <- function(value, se) {
  tau <- exp(seq(-12, 9, length.out = 6000))
  fits <- sapply(tau, function(t) {
    w <- 1 / (se^2 + t^2)
    mu <- weighted.mean(value, w)
    c(mu, sqrt(t^2 + 1 / sum(w)), sum(dnorm(value, mu, sqrt(1 / w), log = TRUE)) - log(sum(w)) / 2)
  })
  weight <- exp(fits[3, ] - max(fits[3, ])) * dcauchy(tau, 0, 0.5) * tau
  below <- function(x) sum(weight * pnorm(x, fits[1, ], fits[2, ])) / sum(weight)
  sapply(c(0.025, 0.975), function(p) uniroot(function(x) below(x) - p, c(-50, 50), tol = 1e-10)$root)
}

pool <- function(sites, between) {
  se <- round(rlnorm(sites, -1.5, 0.8), 4)
  value <- round(rnorm(sites, 1, sqrt(between^2 + se^2)), 4)
  fit <- rma(value, sei = se, method = "REML", test = "adhoc", control = list(threshold = 1e-12, maxiter = 1e4, stepadj = 0.5))
  range <- if (sites > 2) new_site(value, se)
  list(value = value, se = se, pooled = c(fit$b, fit$ci.lb, fit$ci.ub, fit$tau2, range))
}

cases <- expand.grid(sites = c(2, 3, 4, 12, 400), between = c(0, 0.1, 0.8))
jsonlite::write_json(Map(pool, cases$sites, cases$between), file.path(folder, "pooling.json"), digits = 10)
