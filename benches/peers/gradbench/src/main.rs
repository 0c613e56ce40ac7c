//! A GradBench tool. It answers each line of JSON on standard input with one on standard output.

mod evals;
mod request;

mod programs {
    rowjet_runtime::include_programs!();
}

use std::io::{BufRead, Write};

use rowjet_runtime::{Device, Policy};
use serde_json::{Value, json};

use request::{Request, Result};

fn main() -> Result<()> {
    let device = Device::builder().policy(Policy::Off).threads(1).build()?;
    let mut output = std::io::stdout().lock();
    for line in std::io::stdin().lock().lines() {
        let message: Value = serde_json::from_str(&line?)?;
        let mut response = respond(&message, &device).unwrap_or_else(|error| failure(&error.to_string()));
        response["id"] = message["id"].clone();
        writeln!(output, "{response}")?;
        output.flush()?;
    }
    Ok(())
}

fn respond(message: &Value, device: &Device) -> Result<Value> {
    let module = message["module"].as_str().unwrap_or_default();
    let eval = || evals::find(module).ok_or(format!("there is no eval named `{module}`"));
    Ok(match message["kind"].as_str() {
        Some("start") => json!({ "tool": "rowjet" }),
        Some("define") => eval().map(|_| json!({ "success": true }))?,
        Some("evaluate") => {
            let mut request = Request::new(message);
            let output = eval()?(&mut request, device)?;
            json!({ "success": true, "output": output, "timings": request.timings() })
        }
        _ => json!({}),
    })
}

fn failure(error: &str) -> Value {
    json!({ "success": false, "error": error })
}
