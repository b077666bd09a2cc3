# Simulates a cohort, and writes what R makes of it: Rscript values.R FOLDER
# The tests beside it read the copies of cohort.csv and values.json that are kept here.
suppressMessages({
  library(survival)
  library(rms)
  library(pROC)
})
folder <- commandArgs(trailingOnly = TRUE)[1]
set.seed(1)

n <- 400
cohort <- data.frame(
  id = seq_len(n),
  family = (seq_len(n) - 1) %/% 2,
  part = rep(c("train", "calibration", "test"), c(320, 40, 40)),
  age = round(rnorm(n, 60, 10)),
  crp = round(rlnorm(n, 1, 0.8), 1) + 0.1,
  nodes = rnbinom(n, size = 0.6, mu = 3),
  sex = sample(c("female", "male"), n, TRUE),
  grade = sample(c("a", "b", "c"), n, TRUE)
)
linear <- with(cohort, ((age - 55) / 18)^2 + 0.5 * log(crp) + 0.05 * nodes + 0.4 * (grade == "c") - 1)
cohort$ill <- rbinom(n, 1, plogis(linear))
cohort$stay <- round(10 + 2 * linear + rnorm(n), 1)
# Men's hazard falls with time and women's rises. Whole months make ties.
shape <- ifelse(cohort$sex == "male", 0.7, 1.8)
ends <- ceiling(cbind(30 * (rexp(n) / exp(linear))^(1 / shape), rexp(n, 1 / 90), runif(n, 5, 120)))
cohort$months <- apply(ends, 1, min)
cohort$status <- c("relapse", "died", "none")[apply(ends, 1, which.min)]
write.csv(cohort, file.path(folder, "cohort.csv"), row.names = FALSE, quote = FALSE)
train <- cohort[cohort$part == "train", ]
tested <- cohort[cohort$part == "test", ]

samples <- list(
  plain = cohort$crp,
  small = cohort$crp[1:60],
  tied = cohort$nodes,
  small_and_tied = cohort$nodes[1:70],
  zeros = c(rep(0, 300), 1:120),
  zeros_and_few = c(rep(0, 300), 1:40),
  ceiling = pmin(cohort$age, 70),
  both_ends = c(rep(0, 50), 1:120, rep(200, 50)),
  both_ends_and_few = c(rep(0, 50), 1:30, rep(200, 50)),
  middle = c(1:20, rep(30, 200), 41:60),
  mostly_middle = c(1:8, rep(30, 300), 41:48),
  four_values = rep(1:4, 30),
  five_values = rep(1:5, 30),
  seven_values = rep(1:7, c(90, 40, 20, 10, 5, 3, 2))
)
knots_of <- function(x, count) {
  capture.output(found <- tryCatch(
    suppressWarnings(Hmisc::rcspline.eval(x, nk = count, knots.only = TRUE)),
    error = function(error) numeric()
  ))
  I(unname(found))
}
knots <- lapply(samples, function(x) {
  runs <- rle(sort(x))
  list(values = runs$values, counts = runs$lengths, knots = lapply(3:5, knots_of, x = x))
})

delong <- lapply(list(common = c(150, 100, 1), rare = c(200, 8, 1), near_one = c(60, 25, 3.2)), function(case) {
  is_event <- rep(0:1, case[1:2])
  score <- round(rnorm(length(is_event), case[3] * is_event), 1)
  found <- ci.auc(is_event, score, method = "delong", direction = "<", quiet = TRUE)
  list(is_event = is_event, score = score, interval = as.numeric(found))
})

terms <- "rcs(age, 4) + log(crp) + rcs(nodes, 4) + sex + grade + log(crp):sex"
model <- function(outcome) as.formula(paste(outcome, "~", terms))
estimates <- function(fit) list(coefficient = unname(coef(fit)), se = unname(sqrt(diag(vcov(fit)))))
cox <- lapply(c(event = "relapse", `competing event` = "died"), function(cause) {
  formula <- model(sprintf("Surv(months, status == '%s')", cause))
  fit <- coxph(formula, train, x = TRUE)
  test <- cox.zph(fit)
  by_time <- function(column) as.numeric(tapply(test$y[, column], test$time, sum))
  c(estimates(fit), list(
    robust_se = estimates(coxph(formula, train, cluster = family))$se,
    risk = 1 - as.numeric(summary(survfit(fit, tested), times = 25)$surv),
    chi2 = unname(test$table[, "chisq"]), df = unname(test$table[, "df"]), p = unname(test$table[, "p"]),
    residuals = list(time = unique(test$time), sex = by_time("sex"), grade = by_time("grade")),
    residual_variance = diag(test$var)
  ))
})

ending <- factor(train$status, c("none", "relapse", "died"))
rises <- lapply(c("relapse", "died"), function(cause) {
  fit <- coxph(Surv(months, status == cause) ~ age + log(crp) + sex, train, model = TRUE)
  diff(rbind(0, summary(survfit(fit, tested), times = 1:25)$cumhaz))
})
either <- rises[[1]] + rises[[2]]
leaving <- -diff(rbind(1, exp(-apply(either, 2, cumsum))))
incidence <- unname(colSums(leaving * rises[[1]] / either, na.rm = TRUE))
observed <- summary(survfit(Surv(months, ending) ~ 1, train), times = c(5, 25, 60))

options(datadist = "typical")
typical <- datadist(train)
curved <- lrm(ill ~ rcs(age, 4) + log(crp) + sex + grade, train, eps = 1e-10)
ages <- seq(quantile(train$age, 4 / 319), quantile(train$age, 315 / 319), length.out = 25)
effect <- contrast(curved, list(age = ages), list(age = median(train$age)))

risk <- plogis(0.3 + 1.4 * linear)
calibration <- val.prob(risk, cohort$ill, pl = FALSE)

jsonlite::write_json(list(
  versions = sapply(c("base", "survival", "rms", "Hmisc", "pROC"), function(name) format(packageVersion(name)), simplify = FALSE),
  knots = knots,
  delong = delong,
  logistic = estimates(glm(model("ill"), binomial, train, epsilon = 1e-12)),
  linear = estimates(lm(model("stay"), train)),
  cox = cox,
  incidence = incidence,
  observed = list(risk = observed$pstate[, 2], se = observed$std.err[, 2]),
  effect = list(x = ages, value = unname(effect$Contrast), se = unname(effect$SE)),
  calibration = list(risk = risk, slope = calibration[["Slope"]], brier = calibration[["Brier"]])
), file.path(folder, "values.json"), digits = 10, auto_unbox = TRUE)
