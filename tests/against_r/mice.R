# mice's pooled effects for one table, from several runs: Rscript mice.R TABLE.csv OUT.json
# The outcome is `y`, with `time` for a Cox model. Columns of text are categories.
suppressMessages({
  library(mice)
  library(survival)
})
files <- commandArgs(trailingOnly = TRUE)
rows <- read.csv(files[1], stringsAsFactors = TRUE, na.strings = "")
features <- setdiff(names(rows), c("y", "time"))
is_timed <- "time" %in% names(rows)
if (is_timed) rows$hazard <- nelsonaalen(rows, time, y)
predictors <- make.predictorMatrix(rows)
predictors[, colnames(predictors) == "time"] <- 0

one_run <- function(seed) {
  imputed <- mice(rows, m = 20, predictorMatrix = predictors, seed = seed, printFlag = FALSE)
  fits <- lapply(complete(imputed, "all"), function(whole) {
    if (is_timed) {
      coxph(reformulate(features, "Surv(time, y)"), whole)
    } else {
      glm(reformulate(features, "y"), binomial, whole)
    }
  })
  estimates <- sapply(fits, coef)
  within <- rowMeans(sapply(fits, function(fit) diag(vcov(fit))))
  between <- apply(estimates, 1, var)
  data.frame(term = rownames(estimates), estimate = rowMeans(estimates), within, between)
}
runs <- as.integer(Sys.getenv("MICE_RUNS", "5"))
seconds <- system.time(found <- do.call(rbind, lapply(seq_len(runs), one_run)))[["user.self"]]
jsonlite::write_json(list(runs = found, seconds = seconds / runs), files[2], digits = 10, auto_unbox = TRUE)
