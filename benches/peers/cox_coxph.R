# The Cox model of examples/models/benches/models.rs, fitted by R's coxph: `Rscript benches/peers/cox_coxph.R`.
library(survival)

set.seed(1)
rows <- 1e6
truth <- seq(-0.3, 0.3, length.out = 16)
x <- matrix(runif(rows * 16, -2, 2), rows)
# Times are in whole days, so most are tied.
time <- ceiling(1000 * rexp(rows) / exp(drop(x %*% truth)))
end <- ceiling(2000 * rexp(rows))
outcome <- Surv(pmin(time, end), time <= end)

measure <- function(peer, fit) {
  seconds <- system.time(fit <- fit())
  stopifnot(abs(fit$coefficients - truth) < 4.5 * sqrt(diag(fit$var)))
  name <- paste0("Cox fit, 1e6 rows, ", peer)
  cat(sprintf("%s\t%.3f\ts\n", name, seconds[["elapsed"]]))
  cat(sprintf("%s, processor time\t%.3f\ts\n", name, seconds[["user.self"]] + seconds[["sys.self"]]))
}
measure("coxph", function() coxph(outcome ~ x, ties = "efron"))
# Its inner routine, without the model frame, the residuals or the concordance.
measure("coxph.fit", function() {
  coxph.fit(x, outcome, NULL, NULL, NULL, coxph.control(), NULL, method = "efron", rownames = NULL, resid = FALSE)
})
