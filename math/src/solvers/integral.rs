//! Integrals: which pieces one is made of, and how its derivatives are found.
//!
//! The whole of a finite interval is tried first. If that is not smooth, each half is taken on a logarithmic scale from the
//! middle out to its end, where a power of the distance becomes a decaying exponential. Near the middle those points
//! are too coarse if the end is far away, so such a half starts with a stretch on a logarithmic scale outwards.
//!
//! The derivatives come from a second pass, which subdivides until they have converged too.

use super::*;

/// The stages of a pass, in order. An *edge* is the empty interval by which a limit moves, as in Leibniz's rule.
const LOWER_EDGE: u32 = 0;
const UPPER_EDGE: u32 = 1;
const WHOLE: u32 = 2;
const LOWER_HALF: u32 = 3;
const UPPER_HALF: u32 = LOWER_HALF + SECTIONS;
const END: u32 = UPPER_HALF + SECTIONS;

/// The sections of a half: any stretch outwards, most of the way from there to the end, three of unit length that show how
/// it decays, and what is left.
const SECTIONS: u32 = 6;
const OUTWARDS: u32 = 0;
const MOST: u32 = 1;
const LAST_UNIT: u32 = 4;
const REST: u32 = 5;

/// An end is far from a point if it is this many of the point's units away.
const FAR_UNITS: f64 = 4096.0;

/// A bounded integrand decays by 1/e in each unit. One that decays more slowly than this is singular, and the rest of its
/// half is summed as a geometric series.
const SINGULAR_RATIO: f64 = 0.42;
const DIVERGENT_RATIO: f64 = 0.999;
/// A derivative may have powers of a logarithm that the value lacks, and so decay more slowly by this factor.
const LOGARITHMIC_SLACK: f64 = 1.3;

/// A half reaches to within εᵖ of its end, for these p. Rounding blurs the points near an end other than 0.
const DEPTH_AT_ZERO: f64 = 3.5;
const DEPTH_ELSEWHERE: f64 = 0.6;
/// Beyond this depth t, exp(−t) would underflow.
const GREATEST_DEPTH: f64 = 700.0;

/// The whole interval is given up when it needs subintervals narrower than this part.
const NARROWEST_IN_WHOLE: f64 = 1.0 / 16.0;
/// Points that move with the limits would carry a kink along, and so give it wrong derivatives. They are not let resolve one.
const NARROWEST_WHEN_MOVING: f64 = 1.0 / 1024.0;

/// The integral of `f` from `a` to `b`.
pub fn integrate<T: Real>(f: impl Fn(T) -> T, a: T, b: T) -> T {
    let integrand = |x: f64| f(T::of(x)).to_f64();
    let epsilon = T::EPSILON.to_f64();
    let a = a.to_f64();
    let b = b.to_f64();
    assert!(!a.is_nan() && !b.is_nan(), "`integrate`: a limit is NaN");
    let lower = if a <= b { a } else { b };
    let upper = if a <= b { b } else { a };

    let (value, verdict) = held(|| quadrature(integrand, lower, upper, false, epsilon));
    assert!(
        verdict != NOT_FINITE,
        "`integrate`: the function is not finite between the limits, or the integral diverges"
    );
    assert!(verdict != DIVERGENT, "`integrate`: the integral diverges at a limit");
    assert!(verdict != UNRESOLVED, "`integrate` did not converge: the integral may diverge, or the function be rough");
    let mut value = if verdict == CONVERGED { value } else { f64::NAN };
    if derivative_order() > 0 {
        value = known_finite(steered(value, for_derivatives(|| moving_integral(integrand, lower, upper, epsilon))));
    }
    T::of(if a <= b { value } else { -value })
}

/// A number with the integral's derivatives. They are NaN if they do not converge.
///
/// Where a singularity moves with a limit, they converge only if the points move with it too. That is the second attempt.
fn moving_integral(f: impl Fn(f64) -> f64, lower: f64, upper: f64, epsilon: f64) -> f64 {
    let attempts: u32 = if (varies(lower) || varies(upper)) && lower != upper { 2 } else { 1 };
    let mut result = f64::NAN;
    for attempt in 0..attempts {
        let (integral, verdict) = quadrature(&f, lower, upper, attempt == 1, epsilon);
        result = integral * if verdict == CONVERGED { 1.0 } else { f64::NAN };
        if verdict == CONVERGED {
            break;
        }
    }
    result
}

/// One pass over all the pieces: the integral, and the verdict on it.
fn quadrature(f: impl Fn(f64) -> f64, lower: f64, upper: f64, moves: bool, epsilon: f64) -> (f64, u32) {
    let has_edges = derivative_order() > 0 && (varies(lower) || varies(upper));
    let first_stage = if lower == upper {
        END
    } else if (upper - lower).is_finite() {
        WHOLE
    } else {
        LOWER_HALF
    };
    let mut stage = if has_edges && !moves { LOWER_EDGE } else { first_stage };
    let mut total = 0.0;
    let mut scale = NO_SIZES;
    // The integrals of the last two sections, and the sizes of the last.
    let mut earlier = 0.0;
    let mut previous = 0.0;
    let mut previous_sizes = NO_SIZES;
    let middle = held(|| middle_of(lower, upper));
    while stage < END {
        if stage > WHOLE
            && section_of(stage) == OUTWARDS
            && !is_far(middle, if stage < UPPER_HALF { lower } else { upper })
        {
            stage += 1;
        }
        let piece = if has_edges && stage < WHOLE {
            edge(if stage == LOWER_EDGE { lower } else { upper }, stage == LOWER_EDGE)
        } else {
            let lower = if moves { lower } else { held(|| lower) };
            let upper = if moves { upper } else { held(|| upper) };
            if stage == WHOLE {
                whole(lower, upper, epsilon)
            } else {
                section(middle, if stage < UPPER_HALF { lower } else { upper }, stage, moves, epsilon)
            }
        };
        let part = march(&f, piece, scale, epsilon);

        if stage == WHOLE && (part.verdict != CONVERGED || is_nothing(part.sizes)) {
            // Finding nothing at all may mean that the points have missed a peak.
            stage = LOWER_HALF;
            continue;
        }
        total += part.integral;
        scale = part.scale;
        if part.verdict != CONVERGED || stage == WHOLE {
            return (total, part.verdict);
        }

        let mut is_half_done = part.has_faded;
        if stage > WHOLE && section_of(stage) == LAST_UNIT && !part.has_faded {
            let ratio = known_finite(part.integral / previous);
            let is_singular = ratio > SINGULAR_RATIO && !is_negligible(part.sizes[0], scale[0], epsilon);
            if is_singular {
                total += part.integral * (ratio / (1.0 - ratio));
                is_half_done = true;
            }
            let shortfall = 1.0 - ratio;
            let doubt = ((ratio - previous / earlier) * part.integral / (shortfall * shortfall * shortfall)).abs();
            let slowest = LOGARITHMIC_SLACK * if is_singular { ratio } else { SINGULAR_RATIO };
            if is_singular && ratio >= DIVERGENT_RATIO {
                return (total, DIVERGENT);
            }
            let is_in_doubt = is_singular && !(doubt <= epsilon.sqrt() * scale[0]);
            if is_in_doubt || !decays(part.sizes, previous_sizes, slowest, scale, epsilon) {
                return (total, UNRESOLVED);
            }
        }
        earlier = previous;
        previous = part.integral;
        previous_sizes = part.sizes;
        stage = if stage == UPPER_EDGE {
            first_stage
        } else if is_half_done && stage > WHOLE {
            stage - section_of(stage) + SECTIONS
        } else {
            stage + 1
        };
    }
    (total, CONVERGED)
}

fn section_of(stage: u32) -> u32 {
    stage.wrapping_sub(if stage < UPPER_HALF { LOWER_HALF } else { UPPER_HALF })
}

/// Whether each of the `sizes` is negligible, or at most `ratio` times the one before it.
fn decays(sizes: Sizes, before: Sizes, ratio: f64, scale: Sizes, epsilon: f64) -> bool {
    let mut all = true;
    for order in 0..watched_orders() {
        all &= sizes[order] <= ratio * before[order] || is_negligible(sizes[order], yardstick(scale, order), epsilon);
    }
    all
}

/// The interval from where a limit is to where it moves. It is empty, so a rule that is exact to degree k − 1 gives its
/// derivatives of order k exactly.
fn edge(limit: f64, is_lower: bool) -> Piece {
    let origin = held(|| limit);
    let (first_node, end_node) = match derivative_order() {
        0..=2 => ONE_POINT_RULE,
        3..=4 => TWO_POINT_RULE,
        5..=6 => THREE_POINT_RULE,
        _ => KRONROD_RULE,
    };
    let moves = varies(limit) && limit.is_finite();
    Piece {
        origin,
        span: limit - origin,
        growth: 0.0,
        sign: if is_lower { -1.0 } else { 1.0 },
        from: 0.0,
        to: 1.0,
        may_fade: false,
        narrowest: 1.0,
        blur: 0.0,
        first_node,
        end_node: if moves { end_node } else { first_node },
    }
}

fn whole(lower: f64, upper: f64, epsilon: f64) -> Piece {
    let (first_node, end_node) = KRONROD_RULE;
    Piece {
        origin: lower,
        span: upper - lower,
        growth: 0.0,
        sign: 1.0,
        from: 0.0,
        to: 1.0,
        may_fade: false,
        narrowest: NARROWEST_IN_WHOLE,
        blur: epsilon * lower.abs() / (upper - lower),
        first_node,
        end_node,
    }
}

fn section(middle: f64, end: f64, stage: u32, moves: bool, epsilon: f64) -> Piece {
    let number = section_of(stage);
    let outwards = if stage < UPPER_HALF { -1.0 } else { 1.0 };
    let unit = outwards * unit_at(middle);
    // The stretch outwards goes less than halfway, and the other sections start where it ends.
    let stretch = held(|| if is_far(middle, end) { floor(ln((0.5 * end - 0.5 * middle) / unit)) } else { 0.0 });
    let start = if stretch > 0.0 { middle - unit + unit * exp(stretch) } else { middle };
    let grows = !end.is_finite() || number == OUTWARDS;
    let origin = if grows { middle - unit } else { end };
    let span = if grows { unit } else { start - end };

    // How large the numbers are whose rounding moves a point near the end.
    let size = if grows { 0.0 } else { at_least(end.abs(), if moves { span.abs() } else { 0.0 }) };
    let (checkpoint, deepest) = held(|| depths(size / span.abs(), epsilon));
    let section_end = checkpoint - LAST_UNIT as f64 + number as f64;
    let (first_node, end_node) = KRONROD_RULE;
    Piece {
        origin,
        span,
        growth: if grows { 1.0 } else { -1.0 },
        sign: if grows { outwards } else { -outwards },
        from: if number <= MOST { 0.0 } else { section_end - 1.0 },
        to: match number {
            OUTWARDS => stretch,
            REST => deepest,
            _ => section_end,
        },
        may_fade: number != OUTWARDS,
        narrowest: if moves { NARROWEST_WHEN_MOVING } else { 0.0 },
        blur: epsilon * size / span.abs(),
        first_node,
        end_node,
    }
}

/// Where the halves meet. That is 0 if it is well inside, since most functions have their bulk near it.
fn middle_of(lower: f64, upper: f64) -> f64 {
    if lower <= -1.0 && upper >= 1.0 {
        0.0
    } else if !upper.is_finite() || is_far(lower, upper) {
        lower + unit_at(lower)
    } else if !lower.is_finite() || is_far(upper, lower) {
        upper - unit_at(upper)
    } else {
        0.5 * lower + 0.5 * upper
    }
}

/// The length over which a function is taken to change near a point.
fn unit_at(point: f64) -> f64 {
    at_least(point.abs(), 1.0)
}

/// Whether an end is finite, but far from a point.
fn is_far(point: f64, end: f64) -> bool {
    end.is_finite() && (end - point).abs() > FAR_UNITS * unit_at(point)
}

/// Where in a half its decay is looked at, and where its points stop being distinct from its end. `size` is that of the
/// end, over the length of the half.
fn depths(size: f64, epsilon: f64) -> (f64, f64) {
    let digits = -ln(epsilon);
    let log_size = ln(size);
    let near_end = DEPTH_ELSEWHERE * digits - if log_size < 0.0 { log_size } else { 0.5 * log_size };
    let deepest = at_most(digits - log_size - 1.0, if size == 0.0 { DEPTH_AT_ZERO * digits } else { GREATEST_DEPTH });
    let checkpoint = at_least(floor(at_most(near_end, deepest)), (LAST_UNIT - MOST) as f64);
    (checkpoint, at_least(deepest, checkpoint))
}
