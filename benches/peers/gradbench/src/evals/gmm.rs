use rowjet_runtime::{Device, Reduce};
use serde_json::{Value, json};

use super::{list, lists};
use crate::programs::{log_density, log_prior};
use crate::request::{Request, Result};

pub fn evaluate(request: &mut Request<'_>, device: &Device) -> Result<Value> {
    let x = request.matrix::<f64>("/x")?;
    let alpha: Vec<f64> = request.get("/alpha")?;
    let mu = request.flat("/mu")?;
    let q = request.flat("/q")?;
    let l = request.flat("/l")?;
    let m: f64 = request.get("/m")?;
    let gamma: f64 = request.get("/gamma")?;
    let likelihood = log_density::Inputs { x: &x, alpha: &alpha, mu: &mu, q: &q, l: &l };
    let prior = log_prior::Inputs { points: x.nrows() as f64, m, gamma, alpha: &alpha, q: &q, l: &l };

    match request.function {
        "objective" => request.time(|| {
            let of_points = likelihood.order0_reduced(device, Reduce::SUM)?.value[[]];
            Ok(json!(of_points + prior.order0(device)?.value[[]]))
        }),
        "jacobian" => {
            let mut total = log_density::Order1::zeros(&[], alpha.len(), mu.len(), q.len(), l.len())?;
            let mut of_prior = log_prior::Order1::zeros(&[], alpha.len(), q.len(), l.len())?;
            request.time(|| {
                likelihood.order1_reduced_into(device, Reduce::SUM, &mut total)?;
                prior.order1_into(device, &mut of_prior)?;
                total.gradient_alpha += &of_prior.gradient_alpha;
                total.gradient_q += &of_prior.gradient_q;
                total.gradient_l += &of_prior.gradient_l;
                Ok(())
            })?;
            Ok(json!({
                "alpha": list(&total.gradient_alpha),
                "mu": lists(&total.gradient_mu, alpha.len()),
                "q": lists(&total.gradient_q, alpha.len()),
                "l": lists(&total.gradient_l, alpha.len()),
            }))
        }
        _ => request.unknown_function(),
    }
}
