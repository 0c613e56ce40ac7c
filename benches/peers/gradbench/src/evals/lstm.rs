use rowjet_runtime::Device;
use rowjet_runtime::ndarray::{Array2, ArrayD};
use serde_json::{Value, json};

use crate::programs::sequence_loss::{Inputs, Order1};
use crate::request::{Request, Result};

pub fn evaluate(request: &mut Request<'_>, device: &Device) -> Result<Value> {
    let units = request.get::<Vec<f64>>("/sequence/0")?.len();
    let gates = by_unit(&request.flat("/main_params")?, 8, units)?;
    let ends = by_unit(&request.flat("/extra_params")?, 3, units)?;
    let state = by_unit(&request.flat("/state")?, 2, units)?;
    let inputs = Inputs { gates: &gates, ends: &ends, state: &state, sequence: request.flat("/sequence")? };
    match request.function {
        "objective" => request.time(|| Ok(json!(inputs.order0(device)?.value[[]]))),
        "jacobian" => {
            let mut out = Order1::zeros(&[], gates.nrows(), ends.nrows())?;
            request.time(|| Ok(inputs.order1_into(device, &mut out)?))?;
            Ok(json!([by_kind(&out.gradient_gates, units), by_kind(&out.gradient_ends, units)].concat()))
        }
        _ => request.unknown_function(),
    }
}

/// From the protocol's order (layer, kind of number, unit) to a table with an entry for each unit of each layer.
fn by_unit(numbers: &[f64], kinds: usize, units: usize) -> Result<Array2<f64>> {
    if units == 0 || !numbers.len().is_multiple_of(kinds * units) {
        return Err("the parameters do not match the width of the sequence".into());
    }
    let number = |(entry, kind): (usize, usize)| numbers[(entry / units * kinds + kind) * units + entry % units];
    Ok(Array2::from_shape_fn((numbers.len() / kinds, kinds), number))
}

/// The inverse of [`by_unit`].
fn by_kind(table: &ArrayD<f64>, units: usize) -> Vec<f64> {
    let kinds = table.shape()[1];
    let number = |position: usize| {
        let layer = position / (kinds * units);
        table[[layer * units + position % units, position / units % kinds]]
    };
    (0..table.len()).map(number).collect()
}
