# The model of benches/fit.rs, fitted once by R's survreg: `Rscript benches/peers/fit_survreg.R`.
library(survival)

set.seed(1)
rows <- 1e6
truth <- c(5, seq(-0.3, 0.3, length.out = 16), -0.3)
x <- matrix(runif(rows * 16, -2, 2), rows)
log_time <- truth[1] + drop(x %*% truth[2:17]) + exp(truth[18]) * log(rexp(rows))
log_end <- 5.8 + log(rexp(rows))
outcome <- Surv(exp(pmin(log_time, log_end)), log_time <= log_end)

mebibytes <- function(usage, column) sum(usage[, which(colnames(usage) == column) + 1])
before <- mebibytes(gc(reset = TRUE), "used")
seconds <- system.time(fit <- survreg(outcome ~ x, dist = "weibull"))
peak <- mebibytes(gc(), "max used")
stopifnot(abs(c(coef(fit), log(fit$scale)) - truth) < 4.5 * sqrt(diag(vcov(fit))))

report <- function(name, value, unit) cat(sprintf("Weibull fit, 1e6 rows, survreg%s\t%.3f\t%s\n", name, value, unit))
report("", seconds[["elapsed"]], "s")
report(", processor time", seconds[["user.self"]] + seconds[["sys.self"]], "s")
report(", most memory beyond the data", peak - before, "MiB")
