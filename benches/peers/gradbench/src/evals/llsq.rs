use rowjet_runtime::{Device, Reduce};
use serde_json::{Value, json};

use super::list;
use crate::programs::half_squared_residual::{Inputs, Order0, Order1};
use crate::request::{Request, Result};

pub fn evaluate(request: &mut Request<'_>, device: &Device) -> Result<Value> {
    let coefficients: Vec<f64> = request.get("/x")?;
    let points: u32 = request.get("/n")?;
    let inputs = Inputs { point: Vec::from_iter(0..points), points, coefficients: &coefficients };
    match request.function {
        "primal" => {
            let mut out = Order0::zeros(&[])?;
            request.time(|| Ok(inputs.order0_reduced_into(device, Reduce::SUM, &mut out)?))?;
            Ok(json!(out.value[[]]))
        }
        "gradient" => {
            let mut out = Order1::zeros(&[], coefficients.len())?;
            request.time(|| Ok(inputs.order1_reduced_into(device, Reduce::SUM, &mut out)?))?;
            Ok(json!(list(&out.gradient_coefficients)))
        }
        _ => request.unknown_function(),
    }
}
