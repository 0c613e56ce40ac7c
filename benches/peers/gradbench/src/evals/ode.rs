use rowjet_runtime::Device;
use serde_json::{Value, json};

use super::list;
use crate::programs::{last_component, solution};
use crate::request::{Request, Result};

pub fn evaluate(request: &mut Request<'_>, device: &Device) -> Result<Value> {
    let x: Vec<f64> = request.get("/x")?;
    let steps: u32 = request.get("/s")?;
    match request.function {
        "primal" => {
            let mut out = solution::Order0::zeros(&[1], x.len())?;
            request.time(|| Ok(solution::Inputs { steps: [steps], x: &x }.order0_into(device, &mut out)?))?;
            Ok(json!(list(&out.found)))
        }
        "gradient" => {
            let mut out = last_component::Order1::zeros(&[], x.len())?;
            request.time(|| Ok(last_component::Inputs { steps, x: &x }.order1_into(device, &mut out)?))?;
            Ok(json!(list(&out.gradient_x)))
        }
        _ => request.unknown_function(),
    }
}
