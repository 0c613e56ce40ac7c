//! Walking away from a point along one line, until each slope that is claimed there has been judged.

use super::number::Bits;
use std::collections::BTreeMap;

use super::differences::{Claim, Evidence, Step, Verdict, ladders};
use rowjet_abi::ElementType;

/// Judges claims about a variable of type `ty`.
///
/// Given a signed step, `values` gives for each claim what it is the slope of, and `slopes` the claim itself.
pub(super) fn judge(
    claims: Vec<Claim>,
    (x, ty): (f64, ElementType),
    mut values: impl FnMut(f64) -> Vec<f64>,
    mut slopes: impl FnMut(f64) -> Vec<f64>,
) -> Vec<Verdict> {
    let mut evidence: Vec<Evidence> = claims.into_iter().map(Evidence::new).collect();
    // A step is the distance to a float, and is then exact on both sides.
    let exact = |step: f64| ty.float(ty.nearest(x.abs() + step)).map(|moved| moved - x.abs());
    for ladder in ladders(x, ty.spacing().unwrap_or_default().0).filter(|_| x.is_finite()) {
        evidence.iter_mut().for_each(Evidence::next_ladder);
        for step in ladder.filter_map(exact).filter(|step| step.is_finite()) {
            if evidence.iter().all(Evidence::is_settled) {
                break;
            }
            let [below, above] = [-step, step].map(&mut values);
            for (at, evidence) in evidence.iter_mut().enumerate().filter(|(_, evidence)| !evidence.is_settled()) {
                evidence.add(Step { step, sides: [below[at], above[at]] });
            }
        }
    }
    let mut known = BTreeMap::new();
    let verdict = |(at, evidence): (usize, &Evidence)| {
        evidence.verdict(|step| {
            let sides = known.entry(step.to_bits()).or_insert_with(|| [-step, step].map(&mut slopes));
            sides.each_ref().map(|side| side[at])
        })
    };
    evidence.iter().enumerate().map(verdict).collect()
}

/// The spacing of floats at 1 and at 0, in the narrowest of some types.
pub(super) fn spacing(types: impl IntoIterator<Item = ElementType>) -> (f64, f64) {
    types.into_iter().filter_map(ElementType::spacing).fold((0.0, 0.0), |a, b| (b.0.max(a.0), b.1.max(a.1)))
}

/// The largest finite magnitude, or 1 if that is more.
pub(super) fn magnitude(numbers: impl IntoIterator<Item = f64>) -> f64 {
    numbers.into_iter().map(f64::abs).filter(|size| size.is_finite()).fold(1.0, f64::max)
}
