library(lifetimes)
library(survival)

for (formula in c(Surv(time, status) ~ age + sex, Surv(time, status) ~ factor(sex) + ph.ecog + offset(age / 100))) {
  ours <- weibull(formula, lung)
  theirs <- survreg(formula, lung, control = survreg.control(rel.tolerance = 1e-13))
  stopifnot(
    ours$converged,
    all.equal(unname(ours$coefficients), unname(c(coef(theirs), log(theirs$scale))), tolerance = 1e-6),
    all.equal(ours$covariance, vcov(theirs), tolerance = 1e-5),
    all.equal(ours$log_likelihood, theirs$loglik[2], tolerance = 1e-10)
  )
}

# A forked worker has the same bits.
fit <- function(...) weibull(Surv(time, status) ~ age, lung)
stopifnot(identical(parallel::mclapply(1:2, fit, mc.cores = 2), list(fit(), fit())))

lung$time[5] <- 0
refusal <- tryCatch(fit(), error = conditionMessage)
stopifnot(grepl("row 4 was refused: time must be positive", refusal))
