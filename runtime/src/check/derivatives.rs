//! Every derivative of every kernel, against differences of the order below.

use super::number::Bits;
use std::collections::{BTreeMap, BTreeSet};

use super::differences::{Claim, Estimate, Verdict};
use super::line::{judge, magnitude, spacing};
use super::outcome::Reason;
use super::partials::{Pair, Partial, Partials, Place};
use super::row::Row;
use super::sample::Sample;
use super::{Check, CheckError, Checked, Purpose, Subject, labels};
use rowjet_abi::{Access, ElementType};

/// With each variable, how many others a contraction's second direction is pointed along. All would cost as much as the
/// full tensor, which a contraction exists to avoid.
const SECOND_DIRECTIONS: usize = 4;

/// A partial that is finite in no row is wrong once differences have given it a slope in this many.
const ROWS_WITHOUT_A_NUMBER: usize = 3;

pub(super) fn compare(check: &Check<'_>, sample: &Sample, checked: &mut Checked) -> Result<(), CheckError> {
    if check.kernels.len() > 1 && !check.kernels[0].plan.last().signature.appended().is_empty() {
        checked.pass_over("the derivatives, because differences are not taken of a program that pushes records".into());
        return Ok(());
    }
    let program = Program::new(check, sample)?;
    check.kernels[1..].iter().try_for_each(|subject| program.kernel(subject, checked))
}

struct Program<'a> {
    check: &'a Check<'a>,
    sample: &'a Sample,
    /// Each floating-point number among the arguments.
    floats: Vec<Float>,
    /// The position in `floats` of each variable.
    variables: Vec<usize>,
}

struct Float {
    label: String,
    ty: ElementType,
    /// `None` for a uniform.
    input: Option<usize>,
    position: usize,
}

/// The partials that are compared by moving one variable, with one choice of directions.
struct Pass<'a> {
    variable: usize,
    /// The kernel and its directions: for the claims, and for what they are slopes of.
    calls: [(&'a Subject, Vec<usize>); 2],
    pairs: Vec<Pair>,
}

impl<'a> Program<'a> {
    fn new(check: &'a Check<'a>, sample: &'a Sample) -> Result<Self, CheckError> {
        let kernel = check.kernels[0].kernel();
        let inputs =
            kernel.signature.inputs.iter().enumerate().filter(|(_, input)| input.access != Access::Slice).flat_map(
                |(input, operand)| {
                    let float = move |(position, label)| Float { label, ty: operand.ty, input: Some(input), position };
                    labels(operand.name, operand.dims).enumerate().map(float)
                },
            );
        let uniforms = check.uniforms.iter().flat_map(|it| labels(it.name, it.dims).map(|label| (label, it.ty)));
        let uniforms = uniforms.enumerate().map(|(position, (label, ty))| Float { label, ty, input: None, position });
        let floats: Vec<Float> = inputs.chain(uniforms).filter(|float| float.ty.spacing().is_some()).collect();
        let positions: BTreeMap<&str, usize> = floats.iter().map(|float| &*float.label).zip(0..).collect();
        let variables = check.variables.iter().map(|label| positions.get(label).copied()).collect::<Option<_>>();
        let variables = variables.ok_or(crate::Error::KernelMismatch { kernel: kernel.name })?;
        Ok(Self { check, sample, floats, variables })
    }

    fn kernel(&self, subject: &'a Subject, checked: &mut Checked) -> Result<(), CheckError> {
        let (passes, unpaired) = self.passes(subject);
        let kernel = subject.kernel().name;
        for partial in &unpaired {
            checked.tally(Reason::NoOrderBelow, self.sample.len(), || format!("{} in {kernel}", self.name(partial)));
        }
        // For each partial that has been finite in no row, the rows in which differences gave it a slope.
        let mut never_finite: BTreeMap<&Partial, Option<BTreeMap<usize, CheckError>>> = BTreeMap::new();
        for row in 0..self.sample.len() {
            for pass in &passes {
                for (Pair { partial, .. }, (found, verdict)) in pass.pairs.iter().zip(self.pass(pass, row)) {
                    let error = |estimate: Estimate| estimate.against(kernel, row, self.name(partial), found);
                    let example = || format!("{} in row {row} of {kernel}", self.name(partial));
                    let rows = never_finite.entry(partial).or_insert_with(|| Some(BTreeMap::new()));
                    rows.take_if(|_| found.is_finite());
                    match verdict {
                        Verdict::Confirmed => checked.confirm(),
                        Verdict::Unresolved => checked.tally(Reason::Unresolved, 1, example),
                        Verdict::NotFinite(estimate) => {
                            checked.tally(Reason::NotFinite, 1, example);
                            rows.iter_mut().for_each(|rows| rows.extend(estimate.map(|it| (row, error(it)))));
                        }
                        Verdict::Wrong(estimate) => return Err(error(estimate)),
                    }
                }
            }
        }
        let missing = never_finite.into_values().flatten().filter(|rows| rows.len() >= ROWS_WITHOUT_A_NUMBER);
        missing.flatten().min_by_key(|(row, _)| *row).map_or(Ok(()), |(_, error)| Err(error))
    }

    /// How a kernel is checked, and the partials for which no kernel has the order below.
    fn passes(&self, subject: &'a Subject) -> (Vec<Pass<'a>>, BTreeSet<Partial>) {
        let (kernels, count) = (self.check.kernels, self.variables.len());
        let find = |purpose| kernels.iter().find(|other| other.purpose == purpose);
        let highest = kernels.iter().rfind(|other| matches!(other.purpose, Purpose::Order(_)));
        let lowers = match subject.purpose {
            Purpose::Order(_) => vec![subject],
            Purpose::Contraction(order) => {
                find(Purpose::Order(order - 1)).or(find(Purpose::Contraction(order - 1))).into_iter().collect()
            }
            Purpose::Chosen => {
                highest.into_iter().chain(kernels.iter().filter(|it| it.purpose == Purpose::Chosen)).collect()
            }
            Purpose::Taylor { .. } => Vec::new(),
        };
        let has_second = lowers.iter().any(|lower| lower.directions() > 0) || subject.directions() > 1;
        let (mut passes, mut stored, mut paired) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
        for variable in 0..count {
            for second in
                (variable..variable + if has_second { count.min(SECOND_DIRECTIONS) } else { 1 }).map(|at| at % count)
            {
                let claims = Partials::new(subject, [second, variable][2 - subject.directions()..].into());
                let mut here = BTreeSet::new();
                for lower in lowers.iter().map(|lower| Partials::new(lower, vec![second; lower.directions()])) {
                    let mut pairs = claims.pairs(&lower, variable);
                    pairs.retain(|pair| here.insert(pair.partial.clone()));
                    let calls = [(subject, claims.directions.clone()), (lower.subject, lower.directions)];
                    passes.extend((!pairs.is_empty()).then_some(Pass { variable, calls, pairs }));
                }
                paired.extend(here);
                stored.extend(claims.stored.into_keys().filter(|partial| !partial.variables.is_empty()));
            }
        }
        (passes, &stored - &paired)
    }

    /// The claimed slope and the verdict on it, for each of the pass's pairs.
    fn pass(&self, pass: &Pass<'_>, element: usize) -> Vec<(f64, Verdict)> {
        let variable = &self.floats[self.variables[pass.variable]];
        let [mut upper, mut lower] = pass.calls.each_ref().map(|call| Row::new(self.sample, call.0, element, &call.1));
        let (x, claims, values) = (variable.get(&lower), upper.evaluate(), lower.evaluate());
        let others = self.floats.iter().filter(|&other| !std::ptr::eq(other, variable));
        let others = magnitude(others.map(|other| other.get(&lower)).chain([self.sample.magnitude]));
        let pick = |numbers: Vec<f64>, place: fn(&Pair) -> Place| -> Vec<f64> {
            pass.pairs.iter().map(|pair| place(pair).map_or(0.0, |(position, _)| numbers[position])).collect()
        };
        let (slopes, values) = (pick(claims, |pair| pair.claim), pick(values, |pair| pair.lower));
        let claim = |((pair, &slope), value): ((&Pair, &f64), f64)| {
            let types = [pair.claim, pair.lower].into_iter().flatten().map(|place| place.1).chain([variable.ty]);
            Claim { slope, x, value, spacing: spacing(types), others, rounds: self.check.rounds }
        };
        let verdicts = judge(
            pass.pairs.iter().zip(&slopes).zip(values).map(claim).collect(),
            (x, variable.ty),
            |step| pick(variable.evaluate(&mut lower, x + step), |pair| pair.lower),
            |step| pick(variable.evaluate(&mut upper, x + step), |pair| pair.claim),
        );
        slopes.into_iter().zip(verdicts).collect()
    }

    /// As in `∂²value/∂eta∂log_scale`.
    fn name(&self, partial: &Partial) -> String {
        let results =
            self.check.kernels[0].kernel().signature.outputs.iter().filter(|output| output.ty.spacing().is_some());
        let output = results.flat_map(|output| labels(output.name, output.dims)).nth(partial.output);
        let order = ["", "", "²", "³", "⁴"].get(partial.variables.len()).unwrap_or(&"");
        let variables: String = partial.variables.iter().map(|&at| format!("∂{}", self.check.variables[at])).collect();
        format!("∂{order}{}/{variables}", output.unwrap_or_default())
    }
}

impl Float {
    fn get(&self, row: &Row<'_>) -> f64 {
        let bits = self.input.map_or_else(|| row.uniforms[self.position], |input| row.inputs[input].get(self.position));
        self.ty.float(bits).unwrap_or(f64::NAN)
    }

    /// The row's outputs with this number moved.
    fn evaluate(&self, row: &mut Row<'_>, value: f64) -> Vec<f64> {
        match self.input {
            Some(input) => row.inputs[input].set(self.position, self.ty.nearest(value)),
            None => row.uniforms[self.position] = self.ty.nearest(value),
        }
        row.evaluate()
    }
}
