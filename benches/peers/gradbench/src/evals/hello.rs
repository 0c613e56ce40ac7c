use rowjet_runtime::Device;
use serde_json::{Value, json};

use crate::programs::square;
use crate::request::{Request, Result};

pub fn evaluate(request: &mut Request<'_>, _: &Device) -> Result<Value> {
    let x = request.get("")?;
    match request.function {
        "square" => request.time(|| Ok(json!(square::row::order0(x)?.value))),
        "double" => request.time(|| Ok(json!(square::row::order1(x)?.gradient[0]))),
        _ => request.unknown_function(),
    }
}
