\name{weibull}
\alias{weibull}
\title{Weibull Regression}
\description{Fits an accelerated failure time model to right-censored times, by maximum likelihood.}
\usage{weibull(formula, data)}
\arguments{
  \item{formula}{A formula whose response is \code{Surv(time, event)}.}
  \item{data}{A data frame. Rows with a missing value are left out.}
}
\value{
  A list of \code{coefficients}, of which the last is the logarithm of the scale; their \code{covariance}, if the fit
  \code{converged}; the \code{log_likelihood}; and a \code{note} that says why the fit stopped.
}
\examples{
if (requireNamespace("survival", quietly = TRUE)) {
  weibull(survival::Surv(time, status) ~ age + sex, survival::lung)
}
}
