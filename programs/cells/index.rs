//! Flexible cells: η(z) = scale·(a + b·z + b·h(z) + w(a + b·z)) as one cubic in z on each cell of the real line.
//!
//! `rowjet::cells` makes the tables from the splines h and w, and arranges the calls.

use rowjet_runtime::prelude::*;

/// Cuts this close are one, and a slope this small crosses no knot.
const CUT_TOLERANCE: f64 = 1e-12;

/// Coefficients, the constant first.
pub type Cubic = [f64; 4];

/// A cubic in the distance from `left`.
#[derive(Clone, Copy)]
pub struct Span {
    pub left: f64,
    pub right: f64,
    pub cubic: Cubic,
}

/// The pieces of h and then those of w. A spline of k knots has k + 1: a constant, its spans, and a constant.
#[derive(Clone, Copy)]
pub struct Pieces<'a> {
    /// The left and right of each. A constant has its knot for both.
    pub ends: &'a [[f64; 2]],
    /// The first basis function that is not zero on each, how many follow from there, and where their cubics start.
    pub bands: &'a [[u32; 3]],
    pub cubics: &'a [Cubic],
}

/// The four coefficients of η in powers of z, where h and w are these spans.
fn cell_coefficients(a: f64, b: f64, scale: f64, h: Span, w: Span) -> Cubic {
    let (h, w) = (recentred(h.cubic, -h.left), recentred(w.cubic, a - w.left));
    // One factor of b at a time, so that a zero never meets a power of b that has overflowed.
    [
        scale * (a + b * h[0] + w[0]),
        scale * (b + b * h[1] + w[1] * b),
        scale * (b * h[2] + w[2] * b * b),
        scale * (b * h[3] + w[3] * b * b * b),
    ]
}

/// p(t + x) in powers of x.
fn recentred(p: Cubic, t: f64) -> Cubic {
    let cubic = 3.0 * p[3];
    [
        p[3].mul_add(t, p[2]).mul_add(t, p[1]).mul_add(t, p[0]),
        cubic.mul_add(t, 2.0 * p[2]).mul_add(t, p[1]),
        cubic.mul_add(t, p[2]),
        p[3],
    ]
}

/// Cuts the real line into the cells of one row, 18 numbers each. `rowjet::cells` is the way to call it.
///
/// The result is 0; or 1, with no cells, if `a` or `b` is not finite; or 2 if a coefficient of η is not.
#[row(uniform(scale, h_knots, w_knots), slices(h, w))]
#[allow(clippy::too_many_arguments)]
pub fn cell_partition(
    a: f64,
    b: f64,
    scale: f64,
    h: &[f64],
    w: &[f64],
    h_knots: u32,
    w_knots: u32,
    pieces: Pieces,
    cells: &mut Vec<[f64; 18]>,
) -> u8 {
    if !(a.is_finite() && b.is_finite()) {
        return 1;
    }
    let (crosses, w_first) = (b.abs() > CUT_TOLERANCE, h_knots + 1);
    let (mut h_piece, mut w_piece, mut w_cuts) = (0, w_first, w_knots);
    if !crosses {
        (w_piece, w_cuts) = (piece_at(a, pieces.ends, w_first, w_knots), 0);
    } else if b < 0.0 {
        w_piece += w_knots;
    }
    // The two lists of cuts are sorted, so they are merged. Each step ends at the nearer of the next two.
    let (mut left, mut zero_or_nan, mut h_moved) = (f64::NEG_INFINITY, 0.0, true);
    let mut w_span = span_of(pieces, w_piece, h, w, false);
    let mut h_span = w_span;
    for _ in 0..h_knots + w_cuts + 1 {
        let span = span_of(pieces, if h_moved { h_piece } else { w_piece }, h, w, h_moved);
        (h_span, w_span) = if h_moved { (span, w_span) } else { (h_span, span) };
        let w_knot = if b < 0.0 { w_span.left } else { w_span.right };
        let h_cut = if h_piece < h_knots { h_span.right } else { f64::INFINITY };
        let w_cut = if w_cuts > 0 { (w_knot - a) / b } else { f64::INFINITY };
        h_moved = h_cut <= w_cut;
        let right = if h_moved { h_cut } else { w_cut };
        // Between two cuts that have both overflowed this is NaN, and there is no cell.
        if right - left > CUT_TOLERANCE {
            let mut eta = cell_coefficients(a, b, scale, h_span, w_span);
            // Zero times a number that is not finite is NaN, which costs less than asking each.
            for power in 0..4 {
                zero_or_nan = eta[power].mul_add(0.0, zero_or_nan);
            }
            if !crosses && !(right - left).is_finite() {
                (eta[2], eta[3]) = (0.0, 0.0);
            }
            cells.push(cell_record(left, right, eta, h_span, w_span));
            left = right;
        }
        if h_moved {
            h_piece += 1;
        } else {
            w_piece = if b < 0.0 { w_piece - 1 } else { w_piece + 1 };
            w_cuts -= 1;
        }
    }
    if zero_or_nan == 0.0 { 0 } else { 2 }
}

fn cell_record(left: f64, right: f64, eta: Cubic, h: Span, w: Span) -> [f64; 18] {
    let ([e0, e1, e2, e3], [h0, h1, h2, h3], [w0, w1, w2, w3]) = (eta, h.cubic, w.cubic);
    [left, right, e0, e1, e2, e3, h.left, h.right, h0, h1, h2, h3, w.left, w.right, w0, w1, w2, w3]
}

/// One piece of h or of w. The same loop serves both, so that rows at either can run side by side.
fn span_of(pieces: Pieces, piece: u32, h: &[f64], w: &[f64], of_h: bool) -> Span {
    let [left, right] = entry_or(pieces.ends, piece, [0.0; 2]);
    let [first, count, start] = entry_or(pieces.bands, piece, [0; 3]);
    let mut cubic = [0.0; 4];
    for k in 0..count {
        let coefficient = if of_h { entry_or(h, first + k, 0.0) } else { entry_or(w, first + k, 0.0) };
        let basis = entry_or(pieces.cubics, start + k, [0.0; 4]);
        for power in 0..4 {
            cubic[power] = coefficient.mul_add(basis[power], cubic[power]);
        }
    }
    Span { left, right, cubic }
}

/// A read that cannot refuse its row, so that counting the cells need not look at their cubics.
fn entry_or<T: Copy>(table: &[T], index: u32, zero: T) -> T {
    if (index as usize) < table.len() { table[index as usize] } else { zero }
}

/// The piece that holds x, of the spline whose pieces start at `first`. A knot belongs to the piece on its right.
fn piece_at(x: f64, ends: &[[f64; 2]], first: u32, knots: u32) -> u32 {
    let (mut low, mut high) = (first, first + knots);
    for _ in 0..knots {
        if low >= high {
            return low;
        }
        let middle = low + (high - low) / 2;
        if entry_or(ends, middle, [0.0; 2])[1] <= x {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    low
}

/// What the partials of a cell depend on. `spans` is the last 12 of its numbers.
pub struct CellOfRow {
    pub a: f64,
    pub b: f64,
    pub spans: [f64; 12],
}

/// Joins each of a row's cells to the row's `a` and `b`.
#[row]
pub fn cell_rows(a: f64, b: f64, start: usize, end: usize, cells: &[[f64; 18]], rows: &mut Vec<CellOfRow>) {
    assert!(start <= end && end <= cells.len(), "the offsets must rise, and stay within the cells");
    for cell in start..end {
        let mut spans = [0.0; 12];
        for at in 0..12 {
            spans[at] = cells[cell][6 + at];
        }
        rows.push(CellOfRow { a, b, spans });
    }
}

/// The coefficients of a cell's cubic, and ∂a, ∂aa and ∂aaa of them.
#[row(wrt(a), order = 0, dense((a), (a, a), (a, a, a)), uniform(scale))]
pub fn cell_cubic(a: f64, b: f64, scale: f64, spans: [f64; 12]) -> Cubic {
    cell_coefficients(a, b, scale, span_from(spans, 0), span_from(spans, 6))
}

/// The same once one parameter has moved by `u`, for a block of cells by parameters, and the ten partials in `u`.
///
/// `target` is 1 if the parameter is b, 2 or 3 if it is the coefficient of `function` in h or w, and otherwise 0.
#[row(
    wrt(a, b, u),
    order = 0,
    dense((u), (a, u), (b, u), (a, a, u), (a, b, u), (b, b, u), (a, a, a, u), (a, a, b, u), (a, b, b, u), (b, b, b, u)),
    uniform(u, scale, h_knots, w_knots),
    per_row(a, b, spans),
    per_column(target, function)
)]
#[allow(clippy::too_many_arguments)]
pub fn cell_moved(
    a: f64,
    b: f64,
    u: f64,
    scale: f64,
    spans: [f64; 12],
    target: u8,
    function: u32,
    h_knots: u32,
    w_knots: u32,
    pieces: Pieces,
) -> Cubic {
    let (mut h, mut w) = (span_from(spans, 0), span_from(spans, 6));
    let (h_piece, w_piece) = (piece_of(h, pieces.ends, 0, h_knots), piece_of(w, pieces.ends, h_knots + 1, w_knots));
    let [first, count, start] = entry_or(pieces.bands, if target == 2 { h_piece } else { w_piece }, [0; 3]);
    let k = function.wrapping_sub(first);
    let (basis, in_band) = (entry_or(pieces.cubics, start.wrapping_add(k), [0.0; 4]), k < count);
    for power in 0..4 {
        if in_band && target == 2 {
            h.cubic[power] += u * basis[power];
        } else if in_band && target == 3 {
            w.cubic[power] += u * basis[power];
        }
    }
    cell_coefficients(a, if target == 1 { b + u } else { b }, scale, h, w)
}

fn span_from(numbers: [f64; 12], at: usize) -> Span {
    let cubic = [numbers[at + 2], numbers[at + 3], numbers[at + 4], numbers[at + 5]];
    Span { left: numbers[at], right: numbers[at + 1], cubic }
}

/// Which piece a span is. Only the constant below the first knot ends there.
fn piece_of(span: Span, ends: &[[f64; 2]], first: u32, knots: u32) -> u32 {
    if span.right <= entry_or(ends, first, [0.0; 2])[1] { first } else { piece_at(span.left, ends, first, knots) }
}
