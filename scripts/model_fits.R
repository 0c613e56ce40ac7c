# Simulates tests/data/models.csv, and writes R's fits of it to tests/data/models.json: `Rscript scripts/model_fits.R`.
# It needs survival, lme4, mgcv and jsonlite.
suppressMessages({
  library(survival)
  library(lme4)
  library(mgcv)
})

set.seed(1)
rows <- 300
groups <- 40
# The groups are very uneven, and their rows are scattered.
group <- sample(groups, rows, replace = TRUE, prob = 1 / seq_len(groups))
a <- round(rnorm(rows), 2)
b <- rbinom(rows, 1, 0.4)
x <- round(runif(rows, 2, 9), 2)
eta <- 0.3 + 0.5 * a - 0.7 * b + rnorm(groups, sd = 0.9)[group]
curve <- sin(x) + 0.1 * x
# Whole times have many ties.
time <- ceiling(8 * exp(-0.6 * eta) * rexp(rows)^0.7)
end <- ceiling(runif(rows, 0, 20))
data <- data.frame(
  group = paste0("g", group), a, b, x,
  binary = rbinom(rows, 1, plogis(eta)), count = rpois(rows, exp(eta)),
  time = pmin(time, end), event = as.integer(time <= end),
  gaussian = round(40 + 10 * curve + rnorm(rows, sd = 6), 1),
  logit = rbinom(rows, 1, plogis(2 * curve - 1)), poisson = rpois(rows, exp(curve))
)
write.csv(data, "tests/data/models.csv", row.names = FALSE, quote = FALSE)

summarise <- function(coefficients, covariance, log_likelihood) {
  list(
    coefficients = unname(coefficients), standard_errors = unname(sqrt(diag(as.matrix(covariance)))),
    log_likelihood = as.numeric(log_likelihood)
  )
}

cox <- coxph(Surv(time, event) ~ a + b + x, data, control = coxph.control(eps = 1e-11))
weibull <- function(cluster) {
  data$cluster <- cluster
  fit <- survreg(Surv(time, event) ~ a + b, data, cluster = cluster, control = survreg.control(rel.tolerance = 1e-13))
  summarise(c(coef(fit), log(fit$scale)), vcov(fit), logLik(fit))
}

mixed <- function(response, family, points) {
  control <- glmerControl(optimizer = "bobyqa", tolPwrss = 1e-13, optCtrl = list(rhoend = 1e-10))
  fit <- glmer(reformulate(c("a", "b", "(1 | group)"), response), data, family, control = control, nAGQ = points)
  summarise(c(fixef(fit), log(getME(fit, "theta"))), vcov(fit), logLik(fit))
}

# The basis and the penalty of the example `spline`, which mgcv takes as they are.
spline <- function(response, family, size = 20) {
  spacing <- diff(range(x)) / (size - 3)
  basis <- splines::splineDesign(min(x) + spacing * (-3:size), x, outer.ok = TRUE)
  roughness <- crossprod(diff(diag(size), differences = 2))
  control <- gam.control(epsilon = 1e-12, newton = list(conv.tol = 1e-11))
  fit <- gam(data[[response]] ~ basis - 1, family,
    paraPen = list(basis = list(roughness)), method = "REML", control = control
  )
  c(
    summarise(coef(fit), vcov(fit), logLik(fit))[1:2],
    list(smoothing_parameter = unname(fit$sp), degrees_of_freedom = sum(fit$edf))
  )
}

version <- function(package) format(packageVersion(package))
answers <- list(
  versions = sapply(c("base", "survival", "lme4", "mgcv"), version, simplify = FALSE),
  cox = summarise(coef(cox), vcov(cox), logLik(cox)),
  weibull_robust = weibull(seq_len(rows)),
  weibull_clustered = weibull(group),
  mixed_logit = mixed("binary", binomial, 1),
  mixed_logit_9 = mixed("binary", binomial, 9),
  mixed_poisson = mixed("count", poisson, 1),
  spline_gaussian = spline("gaussian", gaussian),
  spline_logit = spline("logit", binomial),
  spline_poisson = spline("poisson", poisson)
)
entries <- sprintf('  "%s": %s', names(answers), sapply(answers, jsonlite::toJSON, digits = NA, auto_unbox = TRUE))
writeLines(c("{", paste(entries, collapse = ",\n"), "}"), "tests/data/models.json")
