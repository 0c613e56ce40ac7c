use rowjet_runtime::Device;
use serde_json::{Value, json};

use crate::programs::best_control;
use crate::request::{Request, Result};

pub fn evaluate(request: &mut Request<'_>, _: &Device) -> Result<Value> {
    let start = request.get("/w")?;
    match request.function {
        // These name the modes of the two derivatives, which the generator chooses for itself.
        "ff" | "fr" | "rf" | "rr" => Ok(json!(request.time(|| Ok(best_control::row::order0(start)?.value))?)),
        _ => request.unknown_function(),
    }
}
