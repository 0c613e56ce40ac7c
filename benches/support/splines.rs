//! The splines of the benchmarks `cells` and `flexible`.

use rowjet::cells::Spline;
use rowjet::ndarray::Array3;

const KNOTS: usize = 8;
pub const FUNCTIONS: usize = KNOTS + 2;

/// Uniform cubic B-splines. If `dense`, a tenth is added to each, as centring them would add something.
pub fn b_splines(first: f64, step: f64, dense: bool) -> Spline {
    const PIECES: [[f64; 4]; 4] = [[1., -3., 3., -1.], [4., 0., -6., 3.], [1., 3., 3., -3.], [0., 0., 0., 1.]];
    let basis = Array3::from_shape_fn((FUNCTIONS, KNOTS - 1, 4), |(function, span, power)| {
        let own = PIECES.get(function.wrapping_sub(span)).map_or(0.0, |piece| piece[power]);
        own / 6.0 / step.powi(power as i32) + if dense && power == 0 { 0.1 } else { 0.0 }
    });
    let knots: Vec<f64> = (0..KNOTS).map(|knot| first + step * knot as f64).collect();
    Spline::new(&knots, &basis).unwrap()
}
