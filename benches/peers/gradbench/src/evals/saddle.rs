use rowjet_runtime::Device;
use serde_json::{Value, json};

use crate::programs::saddle_point;
use crate::request::{Request, Result};

pub fn evaluate(request: &mut Request<'_>, _: &Device) -> Result<Value> {
    let start = request.get("/start")?;
    match request.function {
        // These name the modes of the two derivatives, which the generator chooses for itself.
        "ff" | "fr" | "rf" | "rr" => Ok(json!(request.time(|| Ok(saddle_point::row::order0(start)?.value))?)),
        _ => request.unknown_function(),
    }
}
