//! Judging one claimed slope by differences at ever smaller steps.
//!
//! A *claim* is a derivative as generated code gives it. No one step is trusted to judge it. Five steps in a row,
//! extrapolated in pairs, give an *estimate* of the slope, and their scatter and rounding give that estimate's error.
//!
//! A claim is confirmed by an estimate with a small error that agrees with it, central or from one side. It is wrong only
//! if all of these hold:
//!
//! - some estimate is many times its own error away from the claim;
//! - no estimate that is precise enough to tell the two apart agrees with the claim;
//! - the gap is too wide to come from rounding inside the program;
//! - the claim itself hardly changes over those steps, as it would near a kink.
//!
//! A claim that this does not refute may still be refuted by its [neighbours](super::neighbours).

use super::CheckError;
use super::number::Spacing;

/// The ratio of one step to the next. It is no simple fraction, so that the steps cannot stay in phase with rounding or
/// with a periodic function.
const RATIO: f64 = 2.274_519;

/// Steps that make one estimate.
const WINDOW: usize = 5;

/// How many times its error an estimate must lie from the claim to count against it.
pub(super) const MARGIN: f64 = 8.0;

/// An estimate that agrees with a claim outweighs one that does not, unless its error is over this part of their gap.
const OUTWEIGHING_ERROR: f64 = 1.0 / 4.0;

/// The relative gap that is allowed in any type, and the multiple of √ε that is allowed if that is more.
const LEAST_TOLERANCE: f64 = 1e-6;
const TOLERANCE_IN_ROOT_EPSILONS: f64 = 4.0;

/// How much extrapolation magnifies the rounding in a central difference, and in a one-sided one.
const CENTRAL_ROUNDING: f64 = 2.0;
const ONE_SIDED_ROUNDING: f64 = 6.0;

/// A variable smaller than this is also given steps on its own scale.
const SMALL_VARIABLE: f64 = 0.25;

/// The distances at which a claim must be nearly constant: so many that one which oscillates is not so by chance.
const PROBES: u32 = 24;

/// The ulps of an intermediate result that a step, or its effect, must exceed to be sure of not being rounded away.
pub(super) const ULPS: f64 = 32.0;

/// The longest step that does not see rounding to whole numbers as a slope.
const WITHIN_A_STAIR: f64 = 1.0 / 16.0;

/// Shrinking steps from the scale of 1, or of `x` if that is larger, down to a few ulps. A small `x` has a second
/// sequence, which starts from its own scale.
pub(super) fn step_sequences(x: f64, epsilon: f64) -> impl Iterator<Item = impl Iterator<Item = f64>> {
    let scales = [x.abs().max(1.0)].into_iter().chain((x != 0.0 && x.abs() < SMALL_VARIABLE).then_some(x.abs()));
    scales.map(move |scale| {
        let steps = std::iter::successors(Some(scale / (2.0 * RATIO)), |step| Some(step / RATIO));
        steps.take_while(move |step| *step > 2.0 * epsilon * scale)
    })
}

/// One number at `x - step` and at `x + step`; NaN where there is none.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub step: f64,
    pub sides: [f64; 2],
}

/// A slope as the generated code gives it, and what bears on judging it.
pub(super) struct Claim {
    pub slope: f64,
    /// The variable.
    pub x: f64,
    /// What it is the slope of, at `x`.
    pub value: f64,
    /// That of the narrowest type involved.
    pub spacing: Spacing,
    /// The largest finite magnitude among the row's other arguments, or 1.
    pub others: f64,
    /// Whether the program may round to whole numbers.
    pub rounds: bool,
    /// How often the result is differentiated along this very line, or 1 if that is not known.
    pub repeats: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Verdict {
    Confirmed,
    /// Differences neither confirm nor refute it.
    Unresolved,
    /// It is not finite. Differences may give a finite slope all the same.
    NotFinite(Option<Estimate>),
    Wrong(Estimate),
}

/// A slope from differences.
#[derive(Clone, Copy)]
pub(super) struct Estimate {
    pub slope: f64,
    pub error: f64,
    /// The part of that error that comes from rounding the values.
    pub rounding: f64,
    /// `None` for central differences, or which of [`Step::sides`].
    side: Option<usize>,
    /// From the longest to the shortest.
    pub steps: [f64; WINDOW],
    /// Whether the value is the same at every step.
    is_flat: bool,
}

impl Estimate {
    fn longest(&self) -> f64 {
        self.steps[0]
    }

    pub fn shortest(&self) -> f64 {
        self.steps[WINDOW - 1]
    }

    /// The most by which the values can be shifted from one smooth curve without making the error larger than it is.
    pub fn greatest_offset(&self) -> f64 {
        self.error * self.shortest()
    }

    /// The error for a derivative that this refutes.
    pub fn against(self, kernel: &'static str, row: usize, derivative: String, found: f64) -> CheckError {
        CheckError::Derivative { kernel, row: row as u64, derivative, found, expected: self.slope, error: self.error }
    }
}

/// What the steps so far say about a claim.
pub(super) struct Evidence {
    pub claim: Claim,
    steps: Vec<Step>,
    /// The slope that would change the value by its own size as `x` does, which a claim of zero is measured against.
    scale: f64,
    /// The least error of an estimate that agrees.
    agreeing: f64,
    /// The least error of a single difference that agrees, in a program that rounds.
    on_a_stair: f64,
    estimates: Vec<Estimate>,
}

impl Evidence {
    pub fn new(claim: Claim) -> Self {
        // A value that is zero throughout has no scale, and then only underflow limits the error.
        let scale = claim.spacing.at_zero / claim.spacing.at_one / claim.spacing.at_one;
        Self {
            claim,
            steps: Vec::new(),
            scale,
            agreeing: f64::INFINITY,
            on_a_stair: f64::INFINITY,
            estimates: Vec::new(),
        }
    }

    /// Starts again from a long step.
    pub fn start_sequence(&mut self) {
        self.steps.clear();
    }

    pub fn add(&mut self, step: Step) {
        self.steps.push(step);
        let Claim { slope, value, spacing: Spacing { at_one: epsilon, .. }, rounds, .. } = self.claim;
        for side in (0..2).filter(|&side| step.sides[side].is_finite()) {
            self.scale = self.scale.max(step.sides[side].abs() / self.claim.x.abs().max(1.0));
            let error = 2.0 * epsilon * value.abs() / step.step;
            if rounds && (self.difference(step, Some(side)) - slope).abs() <= error + self.tolerance() * slope.abs() {
                self.on_a_stair = self.on_a_stair.min(error);
            }
        }
        for side in [None, Some(0), Some(1)] {
            let Some(estimate) = self.estimate(side) else { continue };
            if self.gap(&estimate) <= estimate.error + self.tolerance() * estimate.slope.abs() {
                self.agreeing = self.agreeing.min(estimate.error);
            }
            self.estimates.push(estimate);
        }
    }

    /// Whether more steps could add nothing.
    pub fn is_settled(&self) -> bool {
        !self.claim.value.is_finite() || self.is_within(self.tolerance()) && self.objections().next().is_none()
    }

    /// The verdict on a finite claim. `claimed` gives the claimed slope on either side of `x`, a step away.
    pub fn verdict(&self, mut claimed: impl FnMut(f64) -> [f64; 2]) -> Verdict {
        let mut against: Vec<&Estimate> = self
            .objections()
            .filter(|estimate| self.is_past_rounding(estimate) && self.is_finely_sampled(estimate))
            .collect();
        against.sort_by(|a, b| a.error.total_cmp(&b.error));
        let slope = self.claim.slope;
        let mut is_steady = |estimate: &Estimate| {
            (0..PROBES).map(|probe| estimate.longest() * RATIO.powf(-0.5 * f64::from(probe))).all(|step| {
                let changes = claimed(step).map(|beside| beside - slope);
                MARGIN * estimate.side.map_or(changes[0] + changes[1], |side| changes[side]).abs() <= self.gap(estimate)
            })
        };
        match against.into_iter().find(|estimate| is_steady(estimate)) {
            Some(estimate) => Verdict::Wrong(*estimate),
            None if self.is_within(self.tolerance().sqrt()) && self.objections().next().is_none() => Verdict::Confirmed,
            None => Verdict::Unresolved,
        }
    }

    /// Every estimate to one side, or every central one.
    pub fn estimates(&self, side: Option<usize>) -> impl Iterator<Item = &Estimate> {
        self.estimates.iter().filter(move |estimate| estimate.side == side)
    }

    /// The sides on which the shortest step gave a finite value.
    pub fn defined_sides(&self) -> impl Iterator<Item = usize> {
        (0..2).filter(|&side| self.steps.last().is_some_and(|step| step.sides[side].is_finite()))
    }

    pub fn scale(&self) -> f64 {
        self.scale
    }

    /// The relative gap that is never held against a claim, since a helper's value may be an approximation.
    pub fn tolerance(&self) -> f64 {
        (TOLERANCE_IN_ROOT_EPSILONS * self.claim.spacing.at_one.sqrt()).max(LEAST_TOLERANCE)
    }

    /// Whether some estimate agrees with the claim, and has no more than this relative error.
    fn is_within(&self, tolerance: f64) -> bool {
        let slope = self.claim.slope;
        self.agreeing.is_finite() && self.agreeing <= tolerance * if slope == 0.0 { self.scale } else { slope.abs() }
    }

    /// The distance from an estimate to the claim.
    pub fn gap(&self, estimate: &Estimate) -> f64 {
        (estimate.slope - self.claim.slope).abs()
    }

    /// Whether the claim is many times an estimate's error away from it.
    pub fn is_far_from(&self, estimate: &Estimate) -> bool {
        self.gap(estimate) > MARGIN * estimate.error + self.tolerance() * estimate.slope.abs()
    }

    /// The estimates against the claim that no agreeing estimate outweighs.
    fn objections(&self) -> impl Iterator<Item = &Estimate> {
        let agreeing = self.agreeing.min(self.on_a_stair);
        let against = self.estimates.iter().filter(|estimate| self.is_far_from(estimate));
        against.filter(move |estimate| agreeing > OUTWEIGHING_ERROR * self.gap(estimate))
    }

    /// Whether the gap cannot come from a sum inside the program, such as `1.0 + tiny`, that swallowed a step.
    pub fn is_past_rounding(&self, estimate: &Estimate) -> bool {
        let Claim { x, others, spacing: Spacing { at_one: epsilon, .. }, .. } = self.claim;
        let longest = estimate.longest();
        let ulps = ULPS * epsilon;
        // What is swallowed whole may have been multiplied afterwards, so a flat value needs a wider gap.
        let least_effect = if estimate.is_flat { self.tolerance() * others.max(x.abs()) } else { ulps * others };
        let least_step = if others > 1.0 || estimate.is_flat { ulps * others } else { 0.0 };
        self.gap(estimate) * longest > least_effect && longest > least_step
    }

    /// Whether the floats near `x` are dense enough to show the function, as they are not for `sin` at 1e200, and the
    /// steps short enough to show a stair.
    fn is_finely_sampled(&self, estimate: &Estimate) -> bool {
        let Claim { x, value, others, rounds, spacing: Spacing { at_one: epsilon, .. }, .. } = self.claim;
        let ulp = epsilon * x.abs();
        estimate.longest() > ULPS * ULPS * ulp
            && self.gap(estimate) * ulp < value.abs().max(others)
            && (!rounds || estimate.longest() <= WITHIN_A_STAIR)
    }

    /// A central difference, or one to the given side.
    fn difference(&self, Step { step, sides }: Step, side: Option<usize>) -> f64 {
        match side {
            None => (sides[1] - sides[0]) / (2.0 * step),
            Some(0) => (self.claim.value - sides[0]) / step,
            Some(_) => (sides[1] - self.claim.value) / step,
        }
    }

    /// From the last few steps, by Richardson's extrapolation.
    fn estimate(&self, side: Option<usize>) -> Option<Estimate> {
        let Claim { x, value, spacing: Spacing { at_one: epsilon, at_zero: least }, .. } = self.claim;
        let window: &[Step; WINDOW] = self.steps.last_chunk()?;
        let slopes: [f64; WINDOW - 1] = std::array::from_fn(|at| {
            let [long, short] = [window[at], window[at + 1]].map(|step| self.difference(step, side));
            let ratio = window[at].step / window[at + 1].step;
            short + (short - long) / (if side.is_none() { ratio * ratio } else { ratio } - 1.0)
        });
        let slope = slopes[WINDOW - 2];
        let shortest = window[WINDOW - 1];
        let scatter = slopes.iter().map(|other| (other - slope).abs()).fold(0.0, f64::max);
        let used = |step: &Step| side.map_or(step.sides, |side| [step.sides[side]; 2]);
        let size = used(&shortest).iter().fold(value.abs(), |size, beside| size.max(beside.abs()));
        let magnification = if side.is_none() { CENTRAL_ROUNDING } else { ONE_SIDED_ROUNDING };
        let rounding = (epsilon * size + epsilon * x.abs() * slope.abs() + least) / shortest.step * magnification;
        let error = scatter + rounding;
        let is_flat = window.iter().all(|step| used(step) == [value; 2]);
        let is_finite = error.is_finite() && slopes.iter().all(|slope| slope.is_finite());
        is_finite.then(|| Estimate { slope, error, rounding, side, steps: window.map(|step| step.step), is_flat })
    }
}
