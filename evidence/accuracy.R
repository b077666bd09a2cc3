# glmnet's ridge and mgcv for evidence/accuracy.py: Rscript accuracy.R FOLDER KIND
# Each FOLDER/N.csv has `train`, `y`, `time` and features. N.out gets the linear predictors.
suppressMessages({
  library(glmnet)
  library(mgcv)
})
arguments <- commandArgs(trailingOnly = TRUE)
kind <- arguments[2]
set.seed(1)

for (file in Sys.glob(file.path(arguments[1], "*.csv"))) {
  rows <- read.csv(file)
  train <- rows[rows$train == 1, ]
  values <- sapply(train[grep("^x", names(rows))], function(x) length(unique(x)))
  features <- names(values)[values > 1]

  family <- c(logistic = "binomial", linear = "gaussian", cox = "cox")[[kind]]
  y <- if (kind == "cox") survival::Surv(train$time + 1e-6, train$y) else train$y
  ridge <- cv.glmnet(as.matrix(train[features]), y, family = family, alpha = 0)

  terms <- ifelse(values[features] >= 10, sprintf("s(%s, bs = 'cr', k = 5)", features), features)
  formula <- reformulate(terms, if (kind == "cox") "time" else "y")
  weight <- if (kind == "cox") train$y else rep(1, nrow(train))
  family <- switch(kind, logistic = binomial(), linear = gaussian(), cox = cox.ph())
  seconds <- system.time(
    smooth <- gam(formula, family, train, weights = weight, method = "REML")
  )[["user.self"]]

  write.csv(data.frame(
    glmnet = as.numeric(predict(ridge, as.matrix(rows[features]), s = "lambda.min")),
    mgcv = as.numeric(predict(smooth, rows)),
    seconds = seconds
  ), sub("csv$", "out", file), row.names = FALSE)
}
