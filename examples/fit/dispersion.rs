//! The negative binomial's likelihood can have a maximum at a finite θ, and another at the Poisson limit.

use std::error::Error;

use rowjet::Device;
use rowjet::fit::{Solution, Solver, Stop};
use rowjet::ndarray::Array1;

use crate::model::{Data, Family};

/// The values of ln θ from which a finite maximum is looked for, before the limit is taken to be the highest.
const LOG_THETAS: [f64; 4] = [-2.0, 0.0, 2.0, 5.0];

/// A fit that is above the Poisson limit, or an error that says there is none. Any other failure is returned as it is.
pub fn highest_maximum(device: &Device, data: &Data, found: Solution) -> Result<Solution, Box<dyn Error>> {
    let log_theta = data.x.ncols();
    if !found.converged() && found.stop != (Stop::Separation { coefficients: vec![log_theta] }) {
        return Ok(found);
    }
    let limit = Family::Poisson.fit(device, data)?;
    let is_above = |fit: &Solution| fit.converged() && fit.log_likelihood > limit.log_likelihood;
    if is_above(&found) {
        return Ok(found);
    }
    let model = Family::Negbin.model(data, 1)?;
    for start in LOG_THETAS {
        let guess: Array1<f64> = limit.coefficients.iter().copied().chain([start]).collect();
        if let Some(other) = Solver::new().guess(&guess).solve(device, &model).ok().filter(is_above) {
            return Ok(other);
        }
    }
    let cause = match found.converged() {
        true => format!(
            "the Poisson limit has the log-likelihood {:.4}, above the {:.4} of a local maximum at theta = {:.4}",
            limit.log_likelihood,
            found.log_likelihood,
            found.coefficients[log_theta].exp()
        ),
        false => "the counts are not overdispersed".into(),
    };
    Err(format!("the fit does not converge: theta goes to infinity, as {cause}; use --model poisson").into())
}
