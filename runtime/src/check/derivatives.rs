//! Every partial derivative of every kernel, against differences of the order below.

use std::collections::{BTreeMap, BTreeSet};

use rowjet_abi::{Access, ElementType};

use super::array::HostArray;
use super::differences::{Claim, Estimate, Verdict};
use super::host_call::{HostCall, Stored};
use super::kernel::{Part, Place, TestedKernel};
use super::line::judge;
use super::number::{Bits, Spacing, labels, magnitude};
use super::outcome::Reason;
use super::partials::{Along, Column, Comparison, Comparisons, Pair, Partial};
use super::sample::Sample;
use super::{Check, CheckError, Checked, devices};
use crate::device::Device;

/// A partial that is finite in no row is wrong once differences have given it a slope in this many.
const ROWS_WITHOUT_A_NUMBER: usize = 3;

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
        Ok(Self { check, sample, device: devices::fastest_core()?, floats, variables })
    }

    fn compare_kernel(&self, kernel: &'a TestedKernel, checked: &mut Checked) -> Result<(), CheckError> {
        let comparisons = Comparisons::new(kernel, self.check.kernels, self.variables.len());
        let rows = self.sample.size.len();
        for partial in &comparisons.without_order_below {
            checked.tally(Reason::NoOrderBelow, rows, || format!("{} in {}", self.name(partial, None), kernel.name()));
        }
        let samples: BTreeMap<&str, Sample> =
            self.check.kernels.iter().map(|it| (it.name(), self.sample.for_kernel(it, None))).collect();
        let mut not_finite = NotFinite::default();
        for row in 0..rows {
            let call = |along: &Along<'a>| one_row(&samples[along.kernel.name()], along, row);
            for comparison in &comparisons.possible {
                let all_judged = self.judge_row(comparison, call(&comparison.upper), call(&comparison.lower));
                for Judged { derivative, found, verdict } in all_judged {
                    let partial = &derivative.pair.partial;
                    let name = || self.name(partial, derivative.record);
                    let error = |estimate: Estimate| estimate.against(kernel.name(), row, name(), found);
                    if found.is_finite() {
                        not_finite.finite_somewhere.insert(partial);
                    }
                    if let Verdict::NotFinite(Some(estimate)) = verdict {
                        not_finite.with_a_slope.entry(partial).or_default().insert(row, error(estimate));
                    }
                    checked
                        .count_verdict(verdict, || format!("{} in row {row} of {}", name(), kernel.name()))
                        .map_err(error)?;
                }
            }
        }
        not_finite.first_error().map_or(Ok(()), Err)
    }

    /// Moves the comparison's variable in one row, and judges each of its pairs: those of records once for each record.
    fn judge_row<'c>(
        &self,
        comparison: &'c Comparison<'_>,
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
        let slopes = slopes_in(upper_here);
        let values = values_in(lower_here);
        let claim = |number: usize| {
            let Pair { column, lower, .. } = derivatives[number].pair;
            let spacing = Spacing::widest([column.ty(), lower.ty(), Some(variable.ty)].into_iter().flatten());
            Claim { slope: slopes[number], x, value: values[number], spacing, others, rounds: self.check.rounds }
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

/// The partials that are not finite where differences give a slope. In one row that may be overflow, but not in all.
#[derive(Default)]
struct NotFinite<'a> {
    /// For each, the error of every such row.
    with_a_slope: BTreeMap<&'a Partial, BTreeMap<usize, CheckError>>,
    finite_somewhere: BTreeSet<&'a Partial>,
}

impl NotFinite<'_> {
    /// The error of the lowest row, among the partials that are taken to be wrong.
    fn first_error(mut self) -> Option<CheckError> {
        self.with_a_slope.retain(|partial, _| !self.finite_somewhere.contains(partial));
        let wrong = self.with_a_slope.into_values().filter(|rows| rows.len() >= ROWS_WITHOUT_A_NUMBER);
        wrong.flatten().min_by_key(|(row, _)| *row).map(|(_, error)| error)
    }
}
