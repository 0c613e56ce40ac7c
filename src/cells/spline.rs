//! A basis of piecewise cubics, checked and laid out as the programs read it.

use libm::fma;

use super::Error;
use crate::ndarray::{ArrayRef3, s};

/// The most knots and cubics in a spline, so that those of two, with their padding, can be numbered by `u32`.
pub const MOST_ENTRIES: usize = 1 << 30;

/// A basis of piecewise cubics on common knots. Each function is constant beyond the outer knots.
#[derive(Clone, Debug)]
pub struct Spline {
    pub(super) functions: usize,
    /// The tables of `Pieces` in `programs/cells/index.rs`.
    pub(super) ends: Vec<[f64; 2]>,
    pub(super) bands: Vec<[u32; 3]>,
    pub(super) cubics: Vec<[f64; 4]>,
}

impl Spline {
    /// From at least two rising knots, and a table of shape `[functions, spans, 4]`.
    ///
    /// `basis[[f, s, k]]` is the coefficient of `(x - knots[s])^k` in function `f`, between `knots[s]` and the next.
    pub fn new(knots: &[f64], basis: &ArrayRef3<f64>) -> Result<Self, Error> {
        validate(knots, basis)?;
        let functions = basis.shape()[0];
        let spans = knots.len() - 1;
        let mut spline = Self { functions, ends: Vec::new(), bands: Vec::new(), cubics: Vec::new() };
        let span = |span: usize| {
            let cubics = basis.slice(s![.., span, ..]);
            cubics.rows().into_iter().map(|c| [c[0], c[1], c[2], c[3]]).collect::<Vec<_>>()
        };
        // The value of each cubic at `x`, as a cubic that is constant.
        let constant = |span: Vec<[f64; 4]>, x: f64| {
            span.into_iter().map(|c| [fma(fma(fma(c[3], x, c[2]), x, c[1]), x, c[0]), 0.0, 0.0, 0.0]).collect()
        };
        spline.push([knots[0]; 2], constant(span(0), 0.0));
        (0..spans).for_each(|at| spline.push([knots[at], knots[at + 1]], span(at)));
        spline.push([knots[spans]; 2], constant(span(spans - 1), knots[spans] - knots[spans - 1]));
        Ok(spline)
    }

    /// The number of basis functions.
    pub fn functions(&self) -> usize {
        self.functions
    }

    /// One piece, with no knots and no functions.
    pub(super) fn absent() -> Self {
        Self { functions: 0, ends: vec![[0.0, 1.0]], bands: vec![[0; 3]], cubics: Vec::new() }
    }

    /// Adds a piece. The first and last functions are left out while they are zero on it, so a local basis costs little.
    fn push(&mut self, ends: [f64; 2], cubics: Vec<[f64; 4]>) {
        let end = cubics.iter().rposition(|cubic| *cubic != [0.0; 4]).map_or(0, |last| last + 1);
        let first = cubics.iter().position(|cubic| *cubic != [0.0; 4]).unwrap_or(0);
        self.ends.push(ends);
        self.bands.push([first, end - first, self.cubics.len()].map(|number| number as u32));
        self.cubics.extend(&cubics[first..end]);
        // The threads of a warp read different pieces. Giving each piece an odd number of cubics spreads those reads
        // over the banks of a GPU's cache.
        if (end - first) % 2 == 0 {
            self.cubics.push([0.0; 4]);
        }
    }
}

fn validate(knots: &[f64], basis: &ArrayRef3<f64>) -> Result<(), Error> {
    if knots.len() < 2 {
        return Err(Error::TooFewKnots { knots: knots.len() });
    }
    if let Some(position) = knots.iter().position(|knot| !knot.is_finite()) {
        return Err(Error::NonFiniteKnot { position, knot: knots[position] });
    }
    if let Some(before) = knots.windows(2).position(|pair| pair[0] >= pair[1]) {
        return Err(Error::KnotOrder { position: before + 1, knot: knots[before + 1], previous: knots[before] });
    }
    let (functions, spans, powers) = basis.dim();
    if (spans, powers) != (knots.len() - 1, 4) {
        return Err(Error::BasisShape { shape: [functions, spans, powers], knots: knots.len() });
    }
    if functions.max(1).saturating_mul(spans + 2) > MOST_ENTRIES {
        return Err(Error::TooLarge { functions, knots: knots.len() });
    }
    match basis.indexed_iter().find(|(_, number)| !number.is_finite()) {
        Some(((function, span, _), &number)) => Err(Error::NonFiniteBasis { function, span, number }),
        None => Ok(()),
    }
}
