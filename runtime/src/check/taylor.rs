//! The coefficients of `taylor(x)`: c1 against differences of c0, and c2 against differences of c1.

use super::array::HostArray;
use super::differences::{Claim, Estimate};
use super::host_call::HostCall;
use super::kernel::Purpose;
use super::line::{Line, judge};
use super::number::{Bits, Spacing, label, magnitude};
use super::sample::Sample;
use super::suspects::Suspects;
use super::{Check, CheckError, Checked, devices};
use crate::device::Device;
use crate::taylor::Vector;

pub(super) fn compare(check: &Check<'_>, sample: &Sample, checked: &mut Checked) -> Result<(), CheckError> {
    let kernel = check.kernels.iter().find(|kernel| kernel.purpose == Purpose::Coefficients);
    let Some((kernel, vector)) = kernel.zip(check.vector) else { return Ok(()) };
    let device = devices::fastest_core()?;
    let with_directions = sample.for_kernel(kernel, Some(vector));
    let uniforms = check.uniforms.iter().flat_map(|it| it.numbers.iter().filter_map(|&bits| it.ty.float(bits)));
    let shared_magnitude = magnitude(uniforms.chain([sample.magnitude]));
    for row in 0..sample.size.len() {
        let call = with_directions.one_element(kernel, with_directions.first_copy_of(row));
        let others = magnitude(call.inputs.iter().flat_map(HostArray::floats).chain([shared_magnitude]));
        let mut point = Point { call, vector, device: &device };
        let start: Vec<f64> = point.vector().floats().collect();
        let at = Start { row, x: &start, others, rounds: check.rounds };
        let mut suspects = Suspects::default();
        for line in Line::chosen(start.len(), checked) {
            compare_along(line, &mut point, &at, &mut suspects, checked)?;
        }
        suspects.finish()?;
    }
    Ok(())
}

/// One row, before its vector is moved.
struct Start<'a> {
    row: usize,
    x: &'a [f64],
    /// As in [`Claim`].
    others: f64,
    rounds: bool,
}

fn compare_along(
    line: Line,
    point: &mut Point<'_>,
    start: &Start<'_>,
    suspects: &mut Suspects,
    checked: &mut Checked,
) -> Result<(), CheckError> {
    let kernel = point.call.kernel;
    let ty = point.vector().ty();
    point.set_direction(line);
    let here = point.derivatives_at(start.x);
    let x = line.coordinate(start.x);
    let spacing = Spacing::widest([ty, kernel.gives().outputs[0].ty]);
    let claim = |order: usize| Claim {
        slope: here[order],
        x,
        value: here[order - 1],
        spacing,
        others: start.others,
        rounds: start.rounds,
        repeats: order,
    };
    let mut for_slopes = point.clone();
    let mut for_results = point.clone();
    let verdicts = judge(
        vec![claim(1), claim(2)],
        x,
        ty,
        |step| point.derivatives_at(&line.moved(start.x, step))[..2].into(),
        |step| for_slopes.derivatives_at(&line.moved(start.x, step))[1..].into(),
        |step| vec![for_results.derivatives_at(&line.moved(start.x, step))[0]; 2],
    );
    let vector_name = match point.vector {
        Vector::Table(position) => kernel.takes().tables[position].name,
        Vector::Input(position) => kernel.takes().inputs[position].name,
    };
    let shape = point.vector().shape();
    for (order, verdict) in (1..).zip(verdicts) {
        let of = |x: &str| if order == 1 { format!("∂value/∂{x}") } else { format!("∂²value/∂{x}∂{x}") };
        let name = || line.derivative(|variable| label(vector_name, shape, variable), of);
        let error = |estimate: Estimate| estimate.against(kernel.name(), start.row, name(), here[order]);
        suspects.note(verdict, order, true, error);
        checked
            .count_verdict(verdict, || format!("{} in row {} of {}", name(), start.row, kernel.name()))
            .map_err(error)?;
    }
    Ok(())
}

/// A call on one row and one given direction, whose vector can be moved.
#[derive(Clone)]
struct Point<'a> {
    call: HostCall<'a>,
    vector: Vector,
    device: &'a Device,
}

impl Point<'_> {
    fn vector(&mut self) -> &mut HostArray {
        match self.vector {
            Vector::Table(position) => &mut self.call.tables[position],
            Vector::Input(position) => &mut self.call.inputs[position],
        }
    }

    /// The kernel's last table holds the directions, and its last input says which of them to take.
    fn set_direction(&mut self, line: Line) {
        let vector = self.vector();
        let direction = HostArray::of_floats(vector.ty(), &[vector.len()], |variable| line.component(variable));
        self.call.tables.pop();
        self.call.tables.push(direction);
        if let Some(number) = self.call.inputs.last_mut() {
            number.set(0, 0);
        }
    }

    /// The value at `x`, and its first two derivatives along the direction. They are NaN if the row is refused.
    fn derivatives_at(&mut self, x: &[f64]) -> [f64; 3] {
        let vector = self.vector();
        *vector = HostArray::of_floats(vector.ty(), vector.shape(), |variable| x[variable]);
        let Some(stored) = self.call.store_one_row(self.device) else { return [f64::NAN; 3] };
        let coefficient = |order: usize| stored.outputs[order].float(0);
        [coefficient(0), coefficient(1), 2.0 * coefficient(2)]
    }
}
