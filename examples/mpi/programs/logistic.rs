use rowjet_runtime::prelude::*;

/// Negative log-likelihood of one outcome, whose log odds are `eta`.
#[row(wrt(eta), order = 2)]
pub fn logistic(eta: f64, outcome: bool) -> f64 {
    softplus(if outcome { -eta } else { eta })
}
