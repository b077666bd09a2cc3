# `shape: auto` with fixed penalties, built from R's own parts: Rscript shapes.R FOLDER
# It reads the cohort.csv that values.R wrote, and writes shapes.json.
suppressMessages({
  library(survival)
  library(mgcv)
})
folder <- commandArgs(trailingOnly = TRUE)[1]
cohort <- read.csv(file.path(folder, "cohort.csv"))
is_train <- cohort$part == "train"
penalties <- c(straight = 3, age = 7, crp = 40, nodes = 0.5)

standardised <- function(x) (x - mean(x[is_train])) / sd(x[is_train])
held <- lapply(cohort[c("age", "crp", "nodes")], function(x) {
  ordered <- sort(x[is_train]) # these values have at most three digits
  pmin(pmax(x, ordered[5]), rev(ordered)[5])
})
curves <- lapply(held, function(x) {
  knots <- unique(quantile(x[is_train], c(0.05, 0.275, 0.5, 0.725, 0.95)))
  bends <- Hmisc::rcspline.eval(x, knots)
  earlier <- cbind(1, x)
  for (j in seq_len(ncol(bends))) {
    left <- bends[, j] - earlier %*% qr.solve(earlier[is_train, ], bends[is_train, j])
    earlier <- cbind(earlier, standardised(left) / c(1, 3, 6)[j])
  }
  earlier[, -(1:2), drop = FALSE]
})
flags <- with(cohort, cbind(sex == "male", grade == "b", grade == "c"))
X <- cbind(sapply(held, standardised), apply(flags, 2, standardised), do.call(cbind, curves))
ridge_of <- rep(penalties, c(6, sapply(curves, ncol)))

# With each column divided by the root of its penalty, one ridge of 1 serves for all.
cohort$X <- sweep(X, 2, sqrt(ridge_of), "/")
train <- cohort[is_train, ]
by_gam <- function(outcome, family) {
  fit <- gam(reformulate("X", outcome), family, train, paraPen = list(X = list(diag(ncol(X)), sp = 1)))
  as.numeric(predict(fit, cohort))[!is_train]
}
cox <- coxph(Surv(months, status == "relapse") ~ ridge(X, theta = 1, scale = FALSE), train)

jsonlite::write_json(list(
  penalties = unname(penalties),
  logistic = by_gam("ill", binomial()),
  linear = by_gam("stay", gaussian()),
  cox = as.numeric(cohort$X %*% coef(cox))[!is_train]
), file.path(folder, "shapes.json"), digits = 10, auto_unbox = TRUE)
