use rowjet_runtime::{Device, Reduce};
use serde_json::{Value, json};

use super::list;
use crate::programs::{exponent, shifted_exp, shifted_ln};
use crate::request::{Request, Result};

pub fn evaluate(request: &mut Request<'_>, device: &Device) -> Result<Value> {
    let x: Vec<f64> = request.get("/x")?;
    let forward = || -> Result<_> {
        let shift = exponent::Inputs { x: &x }.order0_reduced(device, Reduce::MAX)?.value[[]];
        let terms = shifted_exp::Inputs { x: &x, shift };
        let sum = terms.order0_reduced(device, Reduce::SUM)?.value[[]];
        Ok((terms, shifted_ln::row::order1(sum, shift)?))
    };
    match request.function {
        "primal" => request.time(|| Ok(json!(forward()?.1.value))),
        "gradient" => {
            let mut out = shifted_exp::VectorJacobian::zeros(&[x.len()])?;
            request.time(|| {
                // Every term of a sum has the sum's own cotangent.
                let (terms, outer) = forward()?;
                Ok(terms.vector_jacobian_into(device, outer.gradient[0], &mut out)?)
            })?;
            Ok(json!(list(&out.product_x)))
        }
        _ => request.unknown_function(),
    }
}
