# The mixed model of examples/models/benches/models.rs, fitted by glmer and glmmTMB: `Rscript benches/peers/mixed_glmer.R`.
suppressMessages({
  library(lme4)
  library(glmmTMB)
})

set.seed(1)
rows <- 50000
groups <- 5000
truth <- c(-0.5, seq(-0.3, 0.3, length.out = 3))
x <- matrix(runif(rows * 3, -2, 2), rows)
group <- factor(sample(groups, rows, replace = TRUE))
y <- rbinom(rows, 1, plogis(truth[1] + drop(x %*% truth[-1]) + rnorm(groups, sd = 0.8)[group]))
data <- data.frame(y, x, group)
formula <- y ~ X1 + X2 + X3 + (1 | group)

measure <- function(peer, fit, estimates) {
  seconds <- system.time(fit <- fit())
  stopifnot(abs(estimates(fit) - truth) < 0.1)
  name <- paste0("Logistic random intercept, 5e4 rows, ", peer)
  cat(sprintf("%s\t%.3f\ts\n", name, seconds[["elapsed"]]))
  cat(sprintf("%s, processor time\t%.3f\ts\n", name, seconds[["user.self"]] + seconds[["sys.self"]]))
}
measure("glmer", function() glmer(formula, data, binomial), fixef)
for (threads in 1:2) {
  fit <- function() glmmTMB(formula, data, binomial, control = glmmTMBControl(parallel = threads))
  measure(sprintf("glmmTMB (parallel = %d)", threads), fit, function(fit) fixef(fit)$cond)
}
