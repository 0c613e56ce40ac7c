use rowjet_runtime::{Device, Reduce};
use serde_json::{Value, json};

use crate::programs::expansion_term::{Inputs, Order0, Order1};
use crate::request::{Request, Result};

/// The side of the minor that each row expands. A smaller matrix is padded to it with the identity.
const MINOR: usize = 5;
/// The next size has 52 million rows.
const GREATEST_SIDE: usize = 12;

pub fn evaluate(request: &mut Request<'_>, device: &Device) -> Result<Value> {
    let given: Vec<f64> = request.get("/A")?;
    let side: usize = request.get("/ell")?;
    if side > GREATEST_SIDE || given.len() != side * side {
        return Err(format!("`A` must be square, with a side of at most {GREATEST_SIDE}").into());
    }
    let size = side.max(MINOR);
    let entry = |i: usize, j: usize| if i < side && j < side { given[i * side + j] } else { f64::from(i == j) };
    let matrix: Vec<f64> = (0..size * size).map(|position| entry(position / size, position % size)).collect();
    let paths: u64 = (MINOR as u64 + 1..=size as u64).product();
    let inputs = Inputs { path: Vec::from_iter(0..paths), size, matrix: &matrix };

    match request.function {
        "primal" => {
            let mut out = Order0::zeros(&[])?;
            request.time(|| Ok(inputs.order0_reduced_into(device, Reduce::SUM, &mut out)?))?;
            Ok(json!(out.value[[]]))
        }
        "gradient" => {
            let mut out = Order1::zeros(&[], matrix.len())?;
            request.time(|| Ok(inputs.order1_reduced_into(device, Reduce::SUM, &mut out)?))?;
            Ok((0..side * side).map(|position| out.gradient_matrix[position / side * size + position % side]).collect())
        }
        _ => request.unknown_function(),
    }
}
