//! Flexible cells: η(z) = scale·(a + b·z + b·h(z) + w(a + b·z)) as one cubic in z on each cell of the real line.
//!
//! `rowjet::cells` makes the tables from the splines h and w, and arranges the calls.

use rowjet_runtime::prelude::*;

/// Cuts this close are one, and a slope this small crosses no knot.
const CUT_TOLERANCE: f64 = 1e-12;

/// Where the spans of h and of w start among the 18 numbers of a cell. Each has its left, its right and its cubic.
const H_SPAN: usize = 6;
const W_SPAN: usize = 12;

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
    let warp = warp_term(b, h);
    let link = link_term(a, b, w);
    [
        scale * (a + warp[0] + link[0]),
        scale * (b + warp[1] + link[1]),
        scale * (warp[2] + link[2]),
        scale * (warp[3] + link[3]),
    ]
}

/// b·h(z) in powers of z.
fn warp_term(b: f64, h: Span) -> Cubic {
    scaled(b, recentred(h.cubic, -h.left))
}

/// w(a + b·z) in powers of z.
fn link_term(a: f64, b: f64, w: Span) -> Cubic {
    let cubic = recentred(w.cubic, a - w.left);
    // One factor of b at a time, so that a zero never meets a power of b that has overflowed.
    [cubic[0], cubic[1] * b, cubic[2] * b * b, cubic[3] * b * b * b]
}

fn scaled(factor: f64, p: Cubic) -> Cubic {
    [factor * p[0], factor * p[1], factor * p[2], factor * p[3]]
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
    // Whether a + b·z crosses the knots of w.
    let crosses = b.abs() > CUT_TOLERANCE;
    let w_first = h_knots + 1;
    let mut h_piece = 0;
    let mut w_piece = w_first;
    let mut w_cuts = w_knots;
    if !crosses {
        w_piece = piece_at(a, pieces.ends, w_first, w_knots);
        w_cuts = 0;
    } else if b < 0.0 {
        w_piece += w_knots;
    }
    // The two lists of cuts are sorted, so they are merged. Each step ends at the nearer of the next two.
    let mut left = f64::NEG_INFINITY;
    let mut zero_or_nan = 0.0;
    let mut h_moved = true;
    let mut w_span = span_of(pieces, w_piece, h, w, false);
    let mut h_span = w_span;
    for _ in 0..h_knots + w_cuts + 1 {
        let span = span_of(pieces, if h_moved { h_piece } else { w_piece }, h, w, h_moved);
        if h_moved {
            h_span = span;
        } else {
            w_span = span;
        }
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
                eta[2] = 0.0;
                eta[3] = 0.0;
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
    let [e0, e1, e2, e3] = eta;
    let [h0, h1, h2, h3] = h.cubic;
    let [w0, w1, w2, w3] = w.cubic;
    [left, right, e0, e1, e2, e3, h.left, h.right, h0, h1, h2, h3, w.left, w.right, w0, w1, w2, w3]
}

/// One piece of h or of w. The same loop serves both, so that rows at either can run side by side.
pub fn span_of(pieces: Pieces, piece: u32, h: &[f64], w: &[f64], of_h: bool) -> Span {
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
pub fn piece_at(x: f64, ends: &[[f64; 2]], first: u32, knots: u32) -> u32 {
    let mut low = first;
    let mut high = first + knots;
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

/// What a cell's own numbers do not say: its row's `a` and `b`, and which pieces its spans are.
pub struct Located {
    pub a: f64,
    pub b: f64,
    pub h_piece: u32,
    pub w_piece: u32,
}

/// Locates each of a row's cells, which are `cells[start..end]`. The partials are then programs of one cell each.
#[row(uniform(h_knots, w_knots))]
#[allow(clippy::too_many_arguments)]
pub fn locate_cells(
    a: f64,
    b: f64,
    start: usize,
    end: usize,
    h_knots: u32,
    w_knots: u32,
    ends: &[[f64; 2]],
    cells: &[[f64; 18]],
    located: &mut Vec<Located>,
) {
    assert!(start <= end && end <= cells.len(), "the offsets must rise, and stay within the cells");
    for cell in start..end {
        let h_piece = piece_between(cells[cell][H_SPAN], cells[cell][H_SPAN + 1], ends, 0, h_knots);
        let w_piece = piece_between(cells[cell][W_SPAN], cells[cell][W_SPAN + 1], ends, h_knots + 1, w_knots);
        located.push(Located { a, b, h_piece, w_piece });
    }
}

/// Which piece has these ends. Only the constant below the first knot ends at that knot.
fn piece_between(left: f64, right: f64, ends: &[[f64; 2]], first: u32, knots: u32) -> u32 {
    if right <= entry_or(ends, first, [0.0; 2])[1] { first } else { piece_at(left, ends, first, knots) }
}

/// The coefficients of a cell's cubic, and ∂a, ∂aa and ∂aaa of them. `spans` is the last 12 of the cell's numbers.
#[row(wrt(a), order = 0, dense((a), (a, a), (a, a, a)), uniform(scale))]
pub fn cell_by_a(a: f64, b: f64, scale: f64, spans: [f64; 12]) -> Cubic {
    cell_coefficients(a, b, scale, span_from(spans, 0), span_from(spans, W_SPAN - H_SPAN))
}

/// One of those coefficients, and the ten partials in which the parameter is b, for a block of cells by powers.
///
/// A partial's four powers are stored side by side, and far from the next partial's. With the powers as columns,
/// neighbouring threads of a GPU store them together.
#[row(
    wrt(a, b),
    order = 0,
    dense((b), (a, b), (b, b), (a, a, b), (a, b, b), (b, b, b), (a, a, a, b), (a, a, b, b), (a, b, b, b), (b, b, b, b)),
    uniform(scale),
    per_row(a, b, spans),
    per_column(power)
)]
pub fn cell_by_b(a: f64, b: f64, scale: f64, spans: [f64; 12], power: usize) -> f64 {
    cell_by_a(a, b, scale, spans)[power]
}

fn span_from(numbers: [f64; 12], at: usize) -> Span {
    let cubic = [numbers[at + 2], numbers[at + 3], numbers[at + 4], numbers[at + 5]];
    Span { left: numbers[at], right: numbers[at + 1], cubic }
}

/// The ten partials in which the parameter is a spline's coefficient, for a block of cells by parameters.
///
/// η is a sum with one term for each basis function, times that function's coefficient. So this gives the term, and its
/// partials by a and b. A column names a function of h, or one of w, or neither, with a number that is past the last.
#[row(
    wrt(a, b),
    order = 0,
    dense((), (a), (b), (a, a), (a, b), (b, b), (a, a, a), (a, a, b), (a, b, b), (b, b, b)),
    uniform(scale),
    per_row(a, b, h_piece, w_piece),
    per_column(h_function, w_function)
)]
#[allow(clippy::too_many_arguments)]
pub fn cell_by_coefficient(
    a: f64,
    b: f64,
    scale: f64,
    h_piece: u32,
    w_piece: u32,
    h_function: u32,
    w_function: u32,
    pieces: Pieces,
) -> Cubic {
    if is_in_band(pieces, h_piece, h_function) {
        scaled(scale, warp_term(b, basis_span(pieces, h_piece, h_function)))
    } else if is_in_band(pieces, w_piece, w_function) {
        scaled(scale, link_term(a, b, basis_span(pieces, w_piece, w_function)))
    } else {
        [0.0; 4]
    }
}

/// Whether a basis function is among those that may be other than zero on a piece.
fn is_in_band(pieces: Pieces, piece: u32, function: u32) -> bool {
    let [first, count, _] = entry_or(pieces.bands, piece, [0; 3]);
    function.wrapping_sub(first) < count
}

/// One basis function on a piece whose band it is in.
fn basis_span(pieces: Pieces, piece: u32, function: u32) -> Span {
    let [left, right] = entry_or(pieces.ends, piece, [0.0; 2]);
    let [first, _, start] = entry_or(pieces.bands, piece, [0; 3]);
    let cubic = entry_or(pieces.cubics, start.wrapping_add(function.wrapping_sub(first)), [0.0; 4]);
    Span { left, right, cubic }
}
