weibull <- function(formula, data) {
  frame <- model.frame(formula, data, na.action = na.omit)
  response <- model.response(frame)
  if (!identical(attr(response, "type"), "right")) {
    stop("the response must be right-censored, as in Surv(time, event)")
  }
  x <- model.matrix(attr(frame, "terms"), frame)
  offset <- model.offset(frame)
  fit <- .Call(C_fit_weibull, x, as.double(if (is.null(offset)) 0 else offset),
               as.double(response[, "time"]), as.double(response[, "status"]))
  if (!fit$converged) {
    warning(fit$note)
  }
  labels <- c(colnames(x), "Log(scale)")
  names(fit$coefficients) <- labels
  if (!is.null(fit$covariance)) {
    fit$covariance <- matrix(fit$covariance, length(labels), dimnames = list(labels, labels))
  }
  fit
}
