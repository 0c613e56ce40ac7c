//! Judging a claimed slope by the slopes that are claimed beside it.
//!
//! Differences alone cannot refute a claim that is not finite, nor one that is wrong only at its own point, where they
//! cannot tell it from a kink. The slopes on its two sides can: at a kink they disagree.

use super::differences::{Claim, Estimate, Evidence, MARGIN, ULPS};

/// The direction of each of [`Step::sides`](super::differences::Step::sides).
const SIGNS: [f64; 2] = [-1.0, 1.0];

/// The widest spacing of floats at which a function that bends over a distance of 1 still looks smooth.
const WIDEST_SPACING: f64 = 1.0 / 1024.0;

/// The part of a gap that a slope must cross between two adjacent floats for that to be a jump.
const LEAST_JUMP: f64 = 1.0 / 32.0;

/// A relative jump in the result that is smaller than this is the error of an approximation, and not a real jump.
const APPROXIMATION: f64 = 1e-6;

/// The ratio of the distances at which slopes are watched as they approach their limit.
const APPROACH: f64 = 16.0;

/// What generated code gives at a signed step from a claim's point. Each is NaN if the row is refused there.
pub(super) trait Neighbours {
    /// The claimed slope.
    fn slope(&mut self, step: f64) -> f64;

    /// The result that the claim is a derivative of, at order 0.
    fn result(&mut self, step: f64) -> f64;
}

/// The slope that differences find where the claim is not finite. There is none at a kink, at a jump, or where the slope
/// really is infinite. At the end of the function's domain it is that of the one side.
pub(super) fn finite_slope(evidence: &Evidence, neighbours: &mut impl Neighbours) -> Option<Estimate> {
    let sides: Vec<usize> = evidence.defined_sides().collect();
    let best = |&side: &usize| evidence.estimates(Some(side)).min_by(|a, b| a.error.total_cmp(&b.error));
    let estimates: Vec<&Estimate> = sides.iter().map(best).collect::<Option<_>>()?;
    let first = *estimates.first()?;
    let last = *estimates.last()?;

    let tolerance = evidence.tolerance().sqrt();
    let is_sharp = |estimate: &&Estimate| estimate.error <= tolerance * estimate.slope.abs().max(evidence.scale());
    let sides_agree = (first.slope - last.slope).abs() <= MARGIN * (first.error + last.error);
    let may_overflow = first.slope.abs() >= evidence.claim.spacing.nearly_overflowing();
    if !estimates.iter().all(is_sharp) || !sides_agree || may_overflow {
        return None;
    }

    // A large value can hide a kink or an infinite slope from differences, but not from the nearest slopes.
    let steps = approach(&evidence.claim);
    let mut nearest = Vec::new();
    for &side in &sides {
        let slopes = steps.iter().rev().map(|step| neighbours.slope(SIGNS[side] * step));
        nearest.extend(slopes.filter(|slope| slope.is_finite()).take(2));
    }
    let allowed = |slope: f64| evidence.tolerance() * slope.abs() + tolerance * evidence.scale().min(1.0);
    let has_a_limit = nearest.iter().all(|&slope| (slope - nearest[0]).abs() <= allowed(slope));
    has_a_limit.then_some(*first)
}

/// Ever shorter steps, down to the spacing of floats at the claim's point. Below an ulp of 1 they shrink much faster.
fn approach(claim: &Claim) -> Vec<f64> {
    let scale = claim.x.abs().max(1.0);
    let least = (claim.spacing.at_one * claim.x.abs()).max(claim.spacing.least_normal());
    let next = |&step: &f64| Some(if step >= claim.spacing.at_one * scale { step / APPROACH } else { step * step });
    std::iter::successors(Some(scale / APPROACH), next).take_while(|&step| step > 2.0 * least).chain([least]).collect()
}

/// The slope that both sides agree on, if the claim is another although the function is smooth through its point.
///
/// A right slope can also differ from those on both sides, inside a feature that is narrower than the steps. So this finds
/// the two edges at which the slope changes, and asks whether anything real happens there.
pub(super) fn common_slope(evidence: &Evidence, neighbours: &mut impl Neighbours) -> Option<Estimate> {
    let claim = &evidence.claim;
    if claim.spacing.at_one * claim.x.abs().max(claim.others) > WIDEST_SPACING {
        return None;
    }
    let mut against: Vec<&Estimate> = evidence
        .estimates(None)
        .filter(|estimate| evidence.is_far_from(estimate) && evidence.is_past_rounding(estimate))
        .collect();
    against.sort_by(|a, b| a.greatest_offset().total_cmp(&b.greatest_offset()));
    let outer = *against.into_iter().find(|estimate| {
        let mut steps = estimate.steps.iter().flat_map(|step| SIGNS.map(|sign| sign * step));
        steps.all(|step| MARGIN * (neighbours.slope(step) - estimate.slope).abs() <= evidence.gap(estimate))
    })?;

    let gap = evidence.gap(&outer);
    let edges = SIGNS.map(|sign| Edge::find(sign, &outer, gap, neighbours));
    // Were the claim right between the edges, it would shift one side of the order below from the other.
    let shift = gap * (edges[1].outside - edges[0].outside) / 2.0;
    let sides_line_up = outer.error <= ULPS * outer.rounding || MARGIN * outer.greatest_offset() <= shift;
    (sides_line_up && edges.iter().all(|edge| edge.is_spurious(claim, gap, neighbours))).then_some(outer)
}

/// Two adjacent signed steps, between which the slope leaves that of an estimate on its way to the claim.
struct Edge {
    inside: f64,
    outside: f64,
}

impl Edge {
    /// Bisects the bits of the step, which are in the same order as its length.
    fn find(sign: f64, outer: &Estimate, gap: f64, neighbours: &mut impl Neighbours) -> Self {
        let step = |bits: u64| sign * f64::from_bits(bits);
        let mut inside = 0;
        let mut outside = outer.shortest().to_bits();
        while outside - inside > 1 {
            let middle = inside.midpoint(outside);
            if (neighbours.slope(step(middle)) - outer.slope).abs() <= gap / 2.0 {
                outside = middle;
            } else {
                inside = middle;
            }
        }
        Self { inside: step(inside), outside: step(outside) }
    }

    /// Whether the slope jumps here although the result has neither a kink nor a jump that is meant.
    fn is_spurious(&self, claim: &Claim, gap: f64, neighbours: &mut impl Neighbours) -> bool {
        let is_smooth = (neighbours.slope(self.inside) - neighbours.slope(self.outside)).abs() <= LEAST_JUMP * gap;
        if is_smooth {
            return false;
        }
        let [centre, inside, outside] = [0.0, self.inside, self.outside].map(|step| neighbours.result(step));
        let jump = (outside - inside).abs();
        let ulps = ULPS * claim.spacing.at_one;
        let size = if centre == 0.0 { 1.0 } else { centre.abs() };
        let is_small = jump <= APPROXIMATION.max(ulps) * size;

        // By this edge, the claim has carried the result so far from the smooth function. An approximation then jumps back.
        let drift = (1..=claim.repeats).fold(gap, |drift, order| drift * self.outside.abs() / order as f64);
        let rounding = ulps * inside.abs().max(outside.abs()) + ULPS * claim.spacing.at_zero;
        let is_kink = drift > MARGIN * rounding.max(jump);
        is_small && !is_kink
    }
}
