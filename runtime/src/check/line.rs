//! Stepping away from a point along one line, until each slope that is claimed there has been judged.

use std::collections::BTreeMap;

use rowjet_abi::ElementType;

use super::Checked;
use super::differences::{Claim, Evidence, Step, Verdict, step_sequences};
use super::neighbours::{Neighbours, common_slope, finite_slope};
use super::number::{Bits, Spacing, magnitude, spread};

/// The most variables of a vector that are moved one at a time. Each costs as much as the vector is long.
const AXES: usize = 32;

/// Judges claims about slopes at `x`, along a variable of type `ty`.
///
/// Given a signed step, `values` gives for each claim what it is the slope of, `slopes` gives the claim itself, and
/// `results` gives the program's result that it is a derivative of.
pub(super) fn judge(
    claims: Vec<Claim>,
    x: f64,
    ty: ElementType,
    mut values: impl FnMut(f64) -> Vec<f64>,
    mut slopes: impl FnMut(f64) -> Vec<f64>,
    mut results: impl FnMut(f64) -> Vec<f64>,
) -> Vec<Verdict> {
    let mut all_evidence: Vec<Evidence> = claims.into_iter().map(Evidence::new).collect();
    // A step is the distance to a float, and is then exact on both sides.
    let exact = |step: f64| ty.float(ty.nearest(x.abs() + step)).map(|moved| moved - x.abs());
    for steps in step_sequences(x, Spacing::widest([ty]).at_one).filter(|_| x.is_finite()) {
        all_evidence.iter_mut().for_each(Evidence::start_sequence);
        for step in steps.filter_map(exact).filter(|step| step.is_finite()) {
            if all_evidence.iter().all(Evidence::is_settled) {
                break;
            }
            let below = values(-step);
            let above = values(step);
            for (claim, evidence) in all_evidence.iter_mut().enumerate().filter(|(_, it)| !it.is_settled()) {
                evidence.add(Step { step, sides: [below[claim], above[claim]] });
            }
        }
    }
    let mut beside = Beside { claim: 0, slopes: Remembered::new(&mut slopes), results: Remembered::new(&mut results) };
    let verdict = |(claim, evidence): (usize, &Evidence)| {
        beside.claim = claim;
        if !evidence.claim.slope.is_finite() {
            return Verdict::NotFinite(finite_slope(evidence, &mut beside));
        }
        match evidence.verdict(|step| [beside.slope(-step), beside.slope(step)]) {
            wrong @ Verdict::Wrong(_) => wrong,
            other => common_slope(evidence, &mut beside).map_or(other, Verdict::Wrong),
        }
    };
    all_evidence.iter().enumerate().map(verdict).collect()
}

/// The neighbours of one of the claims on a line.
struct Beside<'a> {
    claim: usize,
    slopes: Remembered<'a>,
    results: Remembered<'a>,
}

impl Neighbours for Beside<'_> {
    fn slope(&mut self, step: f64) -> f64 {
        self.slopes.at(step)[self.claim]
    }

    fn result(&mut self, step: f64) -> f64 {
        self.results.at(step)[self.claim]
    }
}

/// A number for each claim, computed once for each step.
struct Remembered<'a> {
    compute: &'a mut dyn FnMut(f64) -> Vec<f64>,
    by_step: BTreeMap<u64, Vec<f64>>,
}

impl<'a> Remembered<'a> {
    fn new(compute: &'a mut dyn FnMut(f64) -> Vec<f64>) -> Self {
        Self { compute, by_step: BTreeMap::new() }
    }

    fn at(&mut self, step: f64) -> &[f64] {
        self.by_step.entry(step.to_bits()).or_insert_with(|| (self.compute)(step))
    }
}

/// A line in the space of a vector of variables: that of `taylor(..)`, a model's coefficients, or the arguments in `wrt`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Line {
    /// Only this variable moves.
    Axis(usize),
    /// Every variable moves, along (1, −1, 1, 1, −1, 1, ..).
    Oblique,
}

impl Line {
    /// Evenly spaced axes from the first to the last, and the oblique line. Notes any axes that are left out.
    pub fn chosen(variables: usize, checked: &mut Checked) -> Vec<Line> {
        let axes = variables.min(AXES);
        if axes < variables {
            let left_out = variables - axes;
            checked.pass_over(format!("{left_out} of {variables} variables one at a time, but moved all at once"));
        }
        spread(variables, AXES).map(Line::Axis).chain((variables > 1).then_some(Line::Oblique)).collect()
    }

    /// How far a variable moves in a step of 1.
    pub fn component(self, variable: usize) -> f64 {
        match self {
            Line::Axis(axis) => f64::from(variable == axis),
            Line::Oblique if variable % 3 == 1 => -1.0,
            Line::Oblique => 1.0,
        }
    }

    /// How often the slope along the line of a derivative by these variables is taken along the line itself.
    pub fn repeats(self, variables: impl IntoIterator<Item = usize>) -> usize {
        1 + variables.into_iter().filter(|&variable| self == Line::Axis(variable)).count()
    }

    /// The slope along the line, given a gradient. A variable that does not move adds nothing, even with an infinite slope.
    pub fn slope<'a>(self, gradient: impl IntoIterator<Item = &'a f64>) -> f64 {
        let terms = gradient.into_iter().enumerate().map(|(variable, &partial)| (self.component(variable), partial));
        terms.filter(|&(component, _)| component != 0.0).map(|(component, partial)| component * partial).sum()
    }

    /// The number whose size sets the steps from a point.
    pub fn coordinate(self, point: &[f64]) -> f64 {
        match self {
            Line::Axis(axis) => point[axis],
            Line::Oblique => magnitude(point.iter().copied()),
        }
    }

    /// The point that is a step away from another.
    pub fn moved(self, point: &[f64], step: f64) -> Vec<f64> {
        point.iter().enumerate().map(|(variable, x)| x + step * self.component(variable)).collect()
    }

    /// The name of a derivative along the line. `name` makes it from the label of what moves, and `label` gives a variable's.
    pub fn derivative(self, label: impl Fn(usize) -> String, name: impl Fn(&str) -> String) -> String {
        match self {
            Line::Axis(axis) => name(&label(axis)),
            Line::Oblique => format!("{} along v = (1, -1, 1, 1, -1, 1, ..)", name("v")),
        }
    }
}
