//! The kernels of `taylor(x)`, whose rows are directions and whose variables are the numbers of a table.

use super::differences::{Claim, Verdict};
use super::line::{judge, magnitude, spacing};
use super::number::Bits;
use super::number::Packed;
use super::outcome::Reason;
use super::row::Row;
use super::sample::{Sample, count};
use super::{Check, CheckError, Checked, Purpose, labels};

/// The most variables that are moved one at a time. Each costs as much as the vector is long.
const AXES: usize = 32;

/// Compares c1 and c2 with differences of c0 and c1: along some axes, and along a line on which every variable moves.
pub(super) fn compare(check: &Check<'_>, sample: &Sample, checked: &mut Checked) -> Result<(), CheckError> {
    let first = check.kernels.iter().find_map(|subject| match subject.purpose {
        Purpose::Taylor { vector } => Some((subject, vector)),
        _ => None,
    });
    let Some((subject, vector)) = first else { return Ok(()) };
    let (kernel, sample) = (subject.kernel(), sample.with_directions(subject, vector));
    let (table, directions) = (&kernel.signature.tables[vector], kernel.signature.tables.len() - 1);
    let mut row = Row::new(&sample, subject, 0, &[]);
    let (len, start) = (row.tables[vector].0, &row.tables[vector].1);
    let start: Vec<f64> = (0..start.len()).filter_map(|at| table.ty.float(start.get(at))).collect();
    let names: Vec<String> = labels(table.name, &[&[len], table.dims].concat()).collect();
    let variables = len * count(table);
    let axes = (0..variables.min(AXES)).map(|axis| axis * (variables - 1) / (variables.min(AXES) - 1).max(1));
    if variables > AXES {
        checked
            .pass_over(format!("{} of {variables} variables one at a time, but moved all at once", variables - AXES));
    }
    let uniforms = check.uniforms.iter().flat_map(|it| it.numbers.iter().filter_map(|&bits| it.ty.float(bits)));
    let others = magnitude(uniforms.chain([sample.magnitude]));
    for axis in axes.map(Some).chain((variables > 1).then_some(None)) {
        let direction = |at: usize| axis.map_or(if at % 3 == 1 { -1.0 } else { 1.0 }, |axis| f64::from(at == axis));
        let packed = |number: &dyn Fn(usize) -> f64| {
            Packed::new(table.ty.size(), (0..variables).map(|at| table.ty.nearest(number(at))))
        };
        *row.tables[directions].1.to_mut() = packed(&direction);
        row.tables[directions].0 = variables;
        // The value and its two derivatives along the line.
        let at = |row: &mut Row<'_>, step: f64| {
            *row.tables[vector].1.to_mut() = packed(&|at| start[at] + step * direction(at));
            let coefficients = row.evaluate();
            [coefficients[0], coefficients[1], 2.0 * coefficients[2]]
        };
        let (here, x) = (at(&mut row, 0.0), axis.map_or_else(|| magnitude(start.iter().copied()), |axis| start[axis]));
        let spacing = spacing([table.ty, kernel.signature.outputs[0].ty]);
        let claim = |pair: &[f64]| Claim { slope: pair[1], x, value: pair[0], spacing, others, rounds: check.rounds };
        let (claims, mut beside) = (here.windows(2).map(claim).collect(), row.clone());
        let verdicts =
            judge(claims, (x, table.ty), |t| at(&mut row, t)[..2].into(), |t| at(&mut beside, t)[1..].into());
        let along = axis.map_or("v", |axis| &names[axis]);
        let names = [format!("∂value/∂{along}"), format!("∂²value/∂{along}∂{along}")];
        for ((verdict, name), &found) in verdicts.into_iter().zip(names).zip(&here[1..]) {
            let name = if axis.is_some() { name } else { format!("{name} along v = (1, -1, 1, 1, -1, 1, ..)") };
            let example = || format!("{name} in {}", kernel.name);
            match verdict {
                Verdict::Confirmed => checked.confirm(),
                Verdict::Unresolved => checked.tally(Reason::Unresolved, 1, example),
                Verdict::NotFinite(_) => checked.tally(Reason::NotFinite, 1, example),
                Verdict::Wrong(estimate) => return Err(estimate.against(kernel.name, 0, name, found)),
            }
        }
    }
    Ok(())
}
