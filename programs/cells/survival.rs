//! The flexible survival model: the marginal-slope model with a score warp h and a link deviation w.

use rowjet_runtime::prelude::*;

use super::index::{Pieces, Span, piece_at, span_of};

/// ln(2π)/2.
const HALF_LN_2PI: f64 = 0.918_938_533_204_672_8;
/// The normal density further out than this, beyond |q|, adds less than a rounding error to Φ(−|q|).
const REACH: f64 = 9.0;

/// Negative log-likelihood of one subject in the flexible survival model. `rowjet::cells::Index::survival` makes its inputs.
///
/// The index is η(z; a) = scale·(a + b·z + b·h(z) + w(a + b·z)), where `h` and `w` are the coefficients of two splines. Its
/// intercept is calibrated so that the marginal survival is the baseline's: ∫ Φ(−η(z; a))·φ(z) dz = Φ(−q).
///
/// The other arguments and the refusals are those of `marginal_slope`, which this equals if there are no splines.
#[row(
    wrt(q0, q1, qd, b, h, w),
    slices(h, w),
    uniform(scale, h_knots, w_knots),
    order = 2,
    contract(third, fourth),
    allow(slow_build)
)]
#[allow(clippy::too_many_arguments)]
pub fn flexible_survival(
    q0: f64,
    q1: f64,
    qd: f64,
    b: f64,
    h: &[f64],
    w: &[f64],
    weight: f64,
    event: f64,
    z: f64,
    scale: f64,
    h_knots: u32,
    w_knots: u32,
    pieces: Pieces,
) -> f64 {
    if weight == 0.0 {
        return 0.0;
    }
    let numbers = [q0, q1, qd, b, weight, event, z, scale];
    assert!(!numbers.iter().chain(h).chain(w).any(|number| number.is_nan()), "an input is NaN");
    assert!(event == 0.0 || qd > 0.0, "an event needs qd > 0");

    let index = Index { b, scale, h, w, h_knots, w_knots, pieces };
    let calibrated = |q: f64| if q.is_finite() { index.at(z, index.intercept(q)) } else { q };
    let [(e0, _), (e1, e1_slope)] = [q0, q1].map(|q| value_and_grad(calibrated, q));
    assert!(event == 0.0 || e1_slope > 0.0, "an event needs an index that rises with q1");

    let entry = if q0 == f64::NEG_INFINITY { 0.0 } else { log_ndtr(-e0) };
    let survival = if event == 1.0 { 0.0 } else { (1.0 - event) * log_ndtr(-e1) };
    let density = if event == 0.0 { 0.0 } else { event * (0.5 * e1 * e1 + HALF_LN_2PI - (e1_slope * qd).ln()) };
    weight * (entry - survival + density)
}

/// All of η but its intercept.
struct Index<'a> {
    b: f64,
    scale: f64,
    h: &'a [f64],
    w: &'a [f64],
    h_knots: u32,
    w_knots: u32,
    pieces: Pieces<'a>,
}

impl Index<'_> {
    /// a(q). The equation is taken in the smaller tail, and in logarithms, so that it holds far out too.
    fn intercept(&self, q: f64) -> f64 {
        let side = if q < 0.0 { 1.0 } else { -1.0 };
        // Both are whole numbers, which have no derivatives. Dividing by exp(shift) keeps the integral near 1.
        let shift = (-0.5 * q * q).floor();
        let reach = (REACH - side * q).floor();
        let density = |z: f64, eta: f64| (log_ndtr(side * eta) - 0.5 * z * z - shift).exp();
        let target = log_ndtr(side * q) + HALF_LN_2PI - shift;
        let without_splines = q * (1.0 + (self.scale * self.b).powi(2)).sqrt() / self.scale;
        find_root(|a| self.integral(density, a, reach).ln() - target, without_splines)
    }

    /// The integral of f(z, η(z; a)) over |z| ≤ reach, cell by cell. A cell ends at the next knot of either spline.
    fn integral(&self, f: impl Fn(f64, f64) -> f64, a: f64, reach: f64) -> f64 {
        let (mut h_passed, mut w_passed) = (0, 0);
        let mut left = -reach;
        let mut sum = 0.0;
        for _ in 0..=self.h_knots + self.w_knots {
            let h = self.h_span(h_passed);
            let w = self.w_span(if self.b < 0.0 { self.w_knots - w_passed } else { w_passed });
            let h_cut = if h_passed < self.h_knots { h.right } else { f64::INFINITY };
            let w_distance = if self.b < 0.0 { a - w.left } else { w.right - a };
            let w_cut = if w_passed < self.w_knots { w_distance / self.b.abs() } else { f64::INFINITY };
            let passes_h = h_cut <= w_cut && h_passed < self.h_knots;
            let cut = if passes_h { h_cut } else { w_cut };
            if left < reach && cut > -reach {
                let right = if cut < reach { cut } else { reach };
                sum += integrate(|z| f(z, self.within(h, w, z, a)), left, right);
                left = right;
            }
            if passes_h {
                h_passed += 1;
            } else {
                w_passed += 1;
            }
        }
        sum
    }

    /// η(z; a).
    fn at(&self, z: f64, a: f64) -> f64 {
        let w_first = self.h_knots + 1;
        let h = self.h_span(piece_at(z, self.pieces.ends, 0, self.h_knots));
        let w = self.w_span(piece_at(a + self.b * z, self.pieces.ends, w_first, self.w_knots) - w_first);
        self.within(h, w, z, a)
    }

    /// η(z; a) in the cell where h and w are these spans.
    fn within(&self, h: Span, w: Span, z: f64, a: f64) -> f64 {
        let link = a + self.b * z;
        self.scale * (link + self.b * evaluated(h, z) + evaluated(w, link))
    }

    fn h_span(&self, piece: u32) -> Span {
        span_of(self.pieces, piece, self.h, self.w, true)
    }

    fn w_span(&self, piece: u32) -> Span {
        span_of(self.pieces, self.h_knots + 1 + piece, self.h, self.w, false)
    }
}

fn evaluated(Span { left, cubic, .. }: Span, x: f64) -> f64 {
    let t = x - left;
    cubic[3].mul_add(t, cubic[2]).mul_add(t, cubic[1]).mul_add(t, cubic[0])
}
