//! Adaptive quadrature of one piece of an integral, subinterval by subinterval from its start to its end.
//!
//! The rule has points at the very ends of a subinterval, so a jump cannot hide between two subintervals.

use super::*;

/// The verdicts on a piece, or on a whole integral.
pub(crate) const CONVERGED: u32 = 0;
pub(crate) const NOT_FINITE: u32 = 1;
pub(crate) const DIVERGENT: u32 = 2;
pub(crate) const UNRESOLVED: u32 = 3;

const MOST_SUBINTERVALS: u32 = 4000;
/// A subinterval's estimated error may be this part of the integral of |f|, or this many rounding errors if that is more.
const TOLERANCE: f64 = 2e-12;
const LEAST_ROUNDINGS: f64 = 8.0;
/// A size below this part of the tolerance is negligible.
const NEGLIGIBLE: f64 = 1.0 / 256.0;
/// A derivative that is zero but for rounding cannot converge by its own size. So that is taken to be at least this part
/// of the size of any lower order.
const LEAST_PART_OF_LOWER_ORDER: f64 = 1e-3;
/// The next subinterval is twice as wide if this one has used no more than this part of the tolerance.
const EASY: f64 = 0.1;

/// Up to this t, a factor of a million from the middle, a piece is followed even where it is negligible.
const FAR: f64 = 14.0;
/// The width of subintervals while they have found nothing, and the least with which they skirt an overflow.
const SEARCH_WIDTH: f64 = 0.5;

/// For the integrand and each derivative that is watched, an integral of its magnitude.
pub(crate) type Sizes = [f64; PROBED_ORDERS + 1];
pub(crate) const NO_SIZES: Sizes = [0.0; PROBED_ORDERS + 1];

/// The points x = origin + span·exp(growth·t), or origin + span·t if there is no growth, for t in a range.
#[derive(Clone, Copy)]
pub(crate) struct Piece {
    pub origin: f64,
    pub span: f64,
    pub growth: f64,
    /// Multiplies its integral.
    pub sign: f64,
    pub from: f64,
    pub to: f64,
    /// Whether it ends early where the integrand has died away.
    pub may_fade: bool,
    /// The width in t below which a subinterval is not halved.
    pub narrowest: f64,
    /// How far rounding may move a point, as a part of the span.
    pub blur: f64,
    /// The range of [`NODES`] that its rule has.
    pub first_node: usize,
    pub end_node: usize,
}

/// What a piece adds to an integral.
pub(crate) struct Part {
    pub integral: f64,
    pub sizes: Sizes,
    /// The sizes of the whole integral, as far as they are known by now.
    pub scale: Sizes,
    /// Whether the integrand has died away, so that nothing lies beyond.
    pub has_faded: bool,
    pub verdict: u32,
}

struct Subinterval {
    integral: f64,
    errors: Sizes,
    sizes: Sizes,
    /// Sizes that one very large value cannot inflate.
    sure_sizes: Sizes,
}

/// Integrates a piece. `scale` is that of the pieces before it.
pub(crate) fn march(f: impl Fn(f64) -> f64, piece: Piece, scale: Sizes, epsilon: f64) -> Part {
    let mut part = Part { integral: 0.0, sizes: NO_SIZES, scale, has_faded: false, verdict: UNRESOLVED };
    let (from, end, blur) = held(|| (piece.from, piece.to, piece.blur));
    let mut t = from;
    let mut width = 1.0;
    let mut is_fading = false;
    let mut subintervals: u32 = 0;
    loop {
        let to = at_most(t + width, end);
        let subinterval = subinterval(&f, piece, t, to - t);
        subintervals += 1;

        let is_finite = are_finite(subinterval.sizes);
        // Rounding the points makes noise that no subdivision removes.
        let noise = if piece.growth < 0.0 { blur * exp(to) } else { blur };
        for order in 0..watched_orders() {
            if is_finite {
                let known = scale[order] + part.sizes[order] + subinterval.sure_sizes[order];
                part.scale[order] = at_least(part.scale[order], known);
            }
        }
        let mut is_accurate = is_finite;
        let mut is_easy = true;

        for order in 0..watched_orders() {
            let allowed = tolerance(epsilon) * yardstick(part.scale, order) + noise * subinterval.sizes[order];
            is_accurate &= subinterval.errors[order] <= allowed;
            is_easy &= subinterval.errors[order] <= EASY * allowed;
        }

        let is_narrowest = to - t <= piece.narrowest || t + 0.5 * (to - t) == t;
        let is_overflow = !is_finite && to - t <= SEARCH_WIDTH;
        let has_failed = subintervals == MOST_SUBINTERVALS || (!is_accurate && (is_narrowest || is_overflow));
        if is_overflow && is_fading {
            // Far out in a tail, a function as written often gives ∞/∞ or ∞·0.
            part.has_faded = true;
            part.verdict = CONVERGED;
            return part;
        }
        // A subinterval that has failed is added too, so that a derivative cannot go missing.
        if is_accurate || has_failed {
            part.integral += subinterval.integral;
        }
        if has_failed {
            part.verdict = if is_finite { UNRESOLVED } else { NOT_FINITE };
            return part;
        }
        if !is_accurate {
            width = 0.5 * (to - t);
            continue;
        }

        let mut behind = scale;
        is_fading = piece.growth != 0.0;
        for order in 0..watched_orders() {
            part.sizes[order] += subinterval.sizes[order];
            behind[order] += part.sizes[order];
            is_fading &=
                is_negligible(subinterval.sizes[order], yardstick(behind, order) * at_most(to - t, 1.0), epsilon);
        }
        is_fading &= !is_nothing(behind);
        t = to;
        let is_searching = is_nothing(part.scale) && t < FAR;

        part.has_faded = piece.may_fade && is_fading && t >= FAR;
        if t >= end || part.has_faded {
            part.verdict = CONVERGED;
            return part;
        }
        if is_searching {
            width = SEARCH_WIDTH;
        } else if is_easy {
            width *= 2.0;
        }
    }
}

/// Applies a piece's rule from t = `from` on.
fn subinterval(f: impl Fn(f64) -> f64, piece: Piece, from: f64, width: f64) -> Subinterval {
    let (from, width) = held(|| (from, width));
    let mut integral = 0.0;
    let mut errors = NO_SIZES;
    let mut sizes = NO_SIZES;
    let mut odd_sizes = NO_SIZES;
    for node in opaque(piece.first_node)..piece.end_node {
        let [position, weight, error_weight] = NODES[node.min(NODES.len() - 1)];
        let (term, watched) = probe(|| integrand(&f, piece, from + width * position));
        integral += weight * term;
        for order in 0..watched_orders() {
            let size = weight * watched[order].abs();
            errors[order] += error_weight * watched[order];
            sizes[order] += size;
            odd_sizes[order] += if node % 2 == 1 { size } else { 0.0 };
        }
    }

    let mut sure_sizes = NO_SIZES;
    for order in 0..watched_orders() {
        errors[order] = width * errors[order].abs();
        sure_sizes[order] = 2.0 * width * at_most(odd_sizes[order], sizes[order] - odd_sizes[order]);
        sizes[order] *= width;
    }
    Subinterval { integral: known_finite(piece.sign * width * integral), errors, sizes, sure_sizes }
}

/// The function times dx/dt, but for its sign.
fn integrand(f: impl Fn(f64) -> f64, piece: Piece, t: f64) -> f64 {
    let is_linear = piece.growth == 0.0;
    let offset = piece.span * if is_linear { t } else { exp(piece.growth * t) };
    let x = known_finite(piece.origin + offset);
    // Near a singularity, the distance that the rounded point really has makes up for most of its rounding.
    integrand_at(f, x) * if is_linear { piece.span } else { steered(x - piece.origin, offset) }
}

/// How many of the sizes are in use.
pub(crate) fn watched_orders() -> usize {
    derivative_order().min(PROBED_ORDERS) + 1
}

/// What the errors of one order are measured against.
pub(crate) fn yardstick(scale: Sizes, order: usize) -> f64 {
    let mut size = scale[order];
    for lower in 0..order {
        size = at_least(size, LEAST_PART_OF_LOWER_ORDER * scale[lower]);
    }
    size
}

pub(crate) fn is_nothing(sizes: Sizes) -> bool {
    let mut all = true;
    for order in 0..watched_orders() {
        all &= sizes[order] == 0.0;
    }
    all
}

pub(crate) fn is_negligible(size: f64, scale: f64, epsilon: f64) -> bool {
    size <= NEGLIGIBLE * tolerance(epsilon) * scale
}

fn tolerance(epsilon: f64) -> f64 {
    at_least(LEAST_ROUNDINGS * epsilon, TOLERANCE)
}
