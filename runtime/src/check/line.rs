//! Stepping away from a point along one line, until each slope that is claimed there has been judged.

use std::collections::BTreeMap;

use rowjet_abi::ElementType;

use super::Checked;
use super::differences::{Claim, Evidence, Step, Verdict, step_sequences};
use super::number::{Bits, Spacing, magnitude, spread};

/// The most variables of a vector that are moved one at a time. Each costs as much as the vector is long.
const AXES: usize = 32;

/// Judges claims about slopes at `x`, along a variable of type `ty`.
///
/// Given a signed step, `values` gives for each claim what it is the slope of, and `slopes` gives the claim itself.
pub(super) fn judge(
    claims: Vec<Claim>,
    x: f64,
    ty: ElementType,
    mut values: impl FnMut(f64) -> Vec<f64>,
    mut slopes: impl FnMut(f64) -> Vec<f64>,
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
    let mut slopes_by_step = BTreeMap::new();
    let verdict = |(claim, evidence): (usize, &Evidence)| {
        evidence.verdict(|step| {
            let sides = slopes_by_step.entry(step.to_bits()).or_insert_with(|| [-step, step].map(&mut slopes));
            sides.each_ref().map(|side| side[claim])
        })
    };
    all_evidence.iter().enumerate().map(verdict).collect()
}

/// A line in the space of a vector of variables: that of `taylor(..)`, a model's coefficients, or the arguments in `wrt`.
#[derive(Clone, Copy)]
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
