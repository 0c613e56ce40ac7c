//! Every partial derivative of every kernel, against differences of the order below.

use std::collections::BTreeMap;

use rowjet_abi::{Access, ElementType};

use super::array::HostArray;
use super::differences::{Claim, Estimate, Verdict};
use super::host_call::{HostCall, Stored};
use super::kernel::{Part, Place, TestedKernel};
use super::line::judge;
use super::number::{Bits, Spacing, labels, magnitude};
use super::outcome::Reason;
use super::partials::{Along, Column, Comparison, Comparisons, Pair, Partial, Partials};
use super::sample::Sample;
use super::suspects::Suspects;
use super::{Check, CheckError, Checked, devices};
use crate::device::Device;

pub(super) fn compare(check: &Check<'_>, sample: &Sample, checked: &mut Checked) -> Result<(), CheckError> {
    let mut kernels = check.kernels[1..].iter().filter(|kernel| !kernel.is_by_argument()).peekable();
    if check.variables.is_empty() || kernels.peek().is_none() {
        return Ok(());
    }
    let program = Program::new(check, sample)?;
    kernels.try_for_each(|kernel| program.compare_kernel(kernel, checked))
}

/// A program whose variables have been found among its arguments.
struct Program<'a> {
    check: &'a Check<'a>,
    sample: &'a Sample,
    device: Device,
    /// Each floating-point number among the arguments, but for those in tables and slices.
    floats: Vec<Float>,
    /// The position in `floats` of each variable.
    variables: Vec<usize>,
    /// Where the kernel of order 0 has each float.
    results: Partials,
}

/// One floating-point number of an argument.
struct Float {
    label: String,
    ty: ElementType,
    place: Place,
    /// Among the numbers from that place on.
    position: usize,
}

/// One partial of a row's result, or of one of its records.
#[derive(Clone, Copy)]
struct Derivative<'a> {
    pair: &'a Pair,
    record: Option<usize>,
}

/// What a kernel gives for a derivative, and what differences say of that.
struct Judged<'a> {
    derivative: Derivative<'a>,
    found: f64,
    verdict: Verdict,
}

impl<'a> Program<'a> {
    fn new(check: &'a Check<'a>, sample: &'a Sample) -> Result<Self, CheckError> {
        let first = &check.kernels[0];
        let mut floats = Vec::new();
        for (input, operand) in first.takes().inputs.iter().enumerate().filter(|(_, it)| it.access != Access::Slice) {
            for (position, label) in labels(operand.name, operand.dims).enumerate() {
                floats.push(Float { label, ty: operand.ty, place: Place::Input(input), position });
            }
        }
        let uniforms = check.uniforms.iter().flat_map(|it| labels(it.name, it.dims).map(|label| (label, it.ty)));
        for (position, (label, ty)) in uniforms.enumerate() {
            floats.push(Float { label, ty, place: Place::Uniform(0), position });
        }
        floats.retain(|float| float.ty.is_float());

        let positions: BTreeMap<&str, usize> = floats.iter().map(|float| &*float.label).zip(0..).collect();
        let variables = check.variables.iter().map(|label| positions.get(label).copied()).collect::<Option<_>>();
        let variables = variables.ok_or_else(|| first.plan.first().mismatch())?;
        Ok(Self {
            check,
            sample,
            device: devices::fastest_core()?,
            floats,
            variables,
            results: Partials::new(first, &[]),
        })
    }

    fn compare_kernel(&self, kernel: &'a TestedKernel, checked: &mut Checked) -> Result<(), CheckError> {
        let comparisons = Comparisons::new(kernel, self.check.kernels, self.variables.len());
        let rows = self.sample.size.len();
        for partial in &comparisons.without_order_below {
            checked.tally(Reason::NoOrderBelow, rows, || format!("{} in {}", self.name(partial, None), kernel.name()));
        }
        let samples: BTreeMap<&str, Sample> =
            self.check.kernels.iter().map(|it| (it.name(), self.sample.for_kernel(it, None))).collect();
        for row in 0..rows {
            let call = |along: &Along<'a>| one_row(&samples[along.kernel.name()], along, row);
            let mut suspects: BTreeMap<(Part, usize), Suspects> = BTreeMap::new();
            for comparison in &comparisons.possible {
                let all_judged = self.judge_row(comparison, row, call(&comparison.upper), call(&comparison.lower));
                for Judged { derivative, found, verdict } in all_judged {
                    let partial = &derivative.pair.partial;
                    let name = || self.name(partial, derivative.record);
                    let error = |estimate: Estimate| estimate.against(kernel.name(), row, name(), found);
                    let of_output = suspects.entry((partial.part, partial.output)).or_default();
                    of_output.note(verdict, partial.variables.len(), kernel.directions() > 0, error);
                    checked
                        .count_verdict(verdict, || format!("{} in row {row} of {}", name(), kernel.name()))
                        .map_err(error)?;
                }
            }
            suspects.into_values().try_for_each(Suspects::finish)?;
        }
        Ok(())
    }

    /// Moves the comparison's variable in one row, and judges each of its pairs: those of records once for each record.
    fn judge_row<'c>(
        &self,
        comparison: &'c Comparison<'_>,
        row: usize,
        mut upper: HostCall<'_>,
        mut lower: HostCall<'_>,
    ) -> Vec<Judged<'c>> {
        let variable = &self.floats[self.variables[comparison.variable]];
        let x = variable.get(&lower);
        let other_floats = self.floats.iter().filter(|&other| !std::ptr::eq(other, variable));
        let others = magnitude(other_floats.map(|other| other.get(&lower)).chain([self.sample.magnitude]));

        let upper_here = upper.store_one_row(&self.device);
        let lower_here = lower.store_one_row(&self.device);
        let records = upper_here.as_ref().map_or(0, |stored| stored.records_of(0).len());
        let mut derivatives = Vec::new();
        for pair in &comparison.pairs {
            match pair.partial.part {
                Part::Result => derivatives.push(Derivative { pair, record: None }),
                Part::Record => {
                    derivatives.extend((0..records).map(|record| Derivative { pair, record: Some(record) }))
                }
            }
        }
        let slopes_in = |stored: Option<Stored>| -> Vec<f64> {
            derivatives.iter().map(|it| read(stored.as_ref(), it.pair.column, it.record, records)).collect()
        };
        let values_in = |stored: Option<Stored>| -> Vec<f64> {
            derivatives.iter().map(|it| read(stored.as_ref(), it.pair.lower, it.record, records)).collect()
        };
        let results_in = |stored: Option<Stored>| -> Vec<f64> {
            let column = |partial: &Partial| self.results.stored[&Partial { variables: Vec::new(), ..*partial }];
            derivatives.iter().map(|it| read(stored.as_ref(), column(&it.pair.partial), it.record, records)).collect()
        };
        let slopes = slopes_in(upper_here);
        let values = values_in(lower_here);
        let claim = |number: usize| {
            let Pair { partial, column, lower } = derivatives[number].pair;
            let spacing = Spacing::widest([column.ty(), lower.ty(), Some(variable.ty)].into_iter().flatten());
            let repeats = partial.variables.iter().filter(|&&by| by == comparison.variable).count();
            let rounds = self.check.rounds;
            Claim { slope: slopes[number], x, value: values[number], spacing, others, rounds, repeats }
        };
        let moved = |call: &mut HostCall<'_>, step: f64| {
            variable.set(call, x + step);
            call.store_one_row(&self.device)
        };
        let verdicts = judge(
            (0..derivatives.len()).map(claim).collect(),
            x,
            variable.ty,
            |step| values_in(moved(&mut lower, step)),
            |step| slopes_in(moved(&mut upper, step)),
            |step| results_in(moved(&mut self.sample.one_element(&self.check.kernels[0], row), step)),
        );
        let judged = |(number, verdict)| Judged { derivative: derivatives[number], found: slopes[number], verdict };
        verdicts.into_iter().enumerate().map(judged).collect()
    }

    /// As in `∂²value/∂eta∂log_scale`, or `∂found/∂x of record 2`.
    fn name(&self, partial: &Partial, record: Option<usize>) -> String {
        let floats = self.check.kernels[0].fields(partial.part).iter().filter(|field| field.ty.is_float());
        let output = floats.flat_map(|field| labels(field.name, field.dims)).nth(partial.output).unwrap_or_default();
        let order = ["", "", "²", "³", "⁴"].get(partial.variables.len()).unwrap_or(&"");
        let variables: String = partial.variables.iter().map(|&at| format!("∂{}", self.check.variables[at])).collect();
        let record = record.map(|record| format!(" of record {record}")).unwrap_or_default();
        format!("∂{order}{output}/{variables}{record}")
    }
}

/// A call on one row of a kernel's sample, with basis vectors for the kernel's directions.
fn one_row<'k>(sample: &Sample, along: &Along<'k>, row: usize) -> HostCall<'k> {
    let mut call = sample.one_element(along.kernel, row);
    let first_direction = call.inputs.len() - along.directions.len();
    for (input, &variable) in call.inputs[first_direction..].iter_mut().zip(&along.directions) {
        *input = HostArray::of_floats(input.ty(), input.shape(), |position| f64::from(position == variable));
    }
    call
}

/// One number of a row's result, or of one of its records. `stored` is `None` if the row was refused.
///
/// It is NaN where there is nothing to take a difference of: in a refused row, and for a record if the row no longer
/// pushes `records` of them, since the record with that number may then be another one.
fn read(stored: Option<&Stored>, column: Column, record: Option<usize>, records: usize) -> f64 {
    let Column::Stored { field, number, .. } = column else { return 0.0 };
    match (stored, record) {
        (Some(stored), None) => stored.outputs[field].float(number),
        (Some(stored), Some(record)) if stored.records_of(0).len() == records => {
            let array = &stored.records[field];
            array.float(record * (array.len() / records) + number)
        }
        _ => f64::NAN,
    }
}

impl Float {
    fn get(&self, call: &HostCall<'_>) -> f64 {
        call.float(self.place, self.ty, self.position)
    }

    fn set(&self, call: &mut HostCall<'_>, value: f64) {
        call.set_float(self.place, self.ty, self.position, value);
    }
}
