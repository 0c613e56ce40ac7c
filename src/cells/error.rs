//! Why a spline, an index or a call was refused.

use std::ops::Range;

use super::spline::MOST_ENTRIES;

/// Why a spline or an index could not be made, or a call could not run. What happens to one row is a
/// [`Status`](super::Status). Positions count from 0.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A spline has no span.
    #[error("a spline needs at least 2 knots, and this has {knots}; to do without one, pass `None`")]
    #[non_exhaustive]
    TooFewKnots {
        /// Its knots.
        knots: usize,
    },

    /// A knot is infinite or NaN.
    #[error("knot {position} is {knot}, but knots must be finite")]
    #[non_exhaustive]
    NonFiniteKnot {
        /// The first such knot's position.
        position: usize,
        /// That knot.
        knot: f64,
    },

    /// A knot is not above the one before it.
    #[error("knot {position} is {knot:?} and the one before it is {previous:?}, but knots must rise, with no repeats")]
    #[non_exhaustive]
    KnotOrder {
        /// The first such knot's position.
        position: usize,
        /// That knot.
        knot: f64,
        /// The one before it.
        previous: f64,
    },

    /// The table of a basis does not have one cubic for each span.
    #[error("the basis has shape {shape:?}, but with {knots} knots it must have shape [functions, {}, 4]", knots - 1)]
    #[non_exhaustive]
    BasisShape {
        /// Its shape.
        shape: [usize; 3],
        /// The number of knots.
        knots: usize,
    },

    /// The table of a basis holds an infinity or a NaN.
    #[error("basis function {function} has the coefficient {number} on span {span}, but a basis must be finite")]
    #[non_exhaustive]
    NonFiniteBasis {
        /// The first such function.
        function: usize,
        /// Its first such span.
        span: usize,
        /// The coefficient.
        number: f64,
    },

    /// A spline has too many cubics.
    #[error("{functions} basis functions on {knots} knots are past the limit of {MOST_ENTRIES} cubics")]
    #[non_exhaustive]
    TooLarge {
        /// Its basis functions.
        functions: usize,
        /// Its knots.
        knots: usize,
    },

    /// The scale is infinite or NaN.
    #[error("the scale is {scale}, but must be finite")]
    #[non_exhaustive]
    Scale {
        /// The scale.
        scale: f64,
    },

    /// `a` or `b` has several axes.
    #[error("{name} has shape {shape:?}, but must be one number or have shape [rows]")]
    #[non_exhaustive]
    RowShape {
        /// Which of them.
        name: &'static str,
        /// Its shape.
        shape: Vec<usize>,
    },

    /// A spline's coefficients are not one for each of its basis functions. An absent spline has none.
    #[error(
        "{spline} has {functions} basis functions, so its coefficients must have shape [{functions}] or \
         [rows, {functions}], not {shape:?}"
    )]
    #[non_exhaustive]
    CoefficientShape {
        /// `h` or `w`.
        spline: &'static str,
        /// The shape of its coefficients.
        shape: Vec<usize>,
        /// Its basis functions.
        functions: usize,
    },

    /// A partition is not of these rows.
    #[error(
        "the offsets have shape {shape:?} and {name} has shape {rows:?}, but there must be one more offset than rows"
    )]
    #[non_exhaustive]
    OffsetShape {
        /// The shape of its offsets.
        shape: Vec<usize>,
        /// `a` or `b`.
        name: &'static str,
        /// The shape of that.
        rows: Vec<usize>,
    },

    /// The slots of b or of a spline are too few, too many, or past the last.
    #[error("{name} is given the slots {slots:?}, but needs {needed} within 0..{count}")]
    #[non_exhaustive]
    Slots {
        /// `b`, `h` or `w`.
        name: &'static str,
        /// Its slots.
        slots: Range<usize>,
        /// How many it needs.
        needed: usize,
        /// The number of parameters.
        count: usize,
    },

    /// Two parameters have one slot.
    #[error("slot {slot} is given to both {first} and {second}")]
    #[non_exhaustive]
    SharedSlot {
        /// `b` or `h`.
        first: &'static str,
        /// `h` or `w`.
        second: &'static str,
        /// The first that they share.
        slot: usize,
    },

    /// The array for the partials has the wrong shape or layout.
    #[error(
        "the partials need a row-major array of shape [{cells} or more, {width}], and are given one of shape {shape:?}"
    )]
    #[non_exhaustive]
    PartialsShape {
        /// Its shape.
        shape: Vec<usize>,
        /// The number of cells.
        cells: usize,
        /// The partials of one cell.
        width: usize,
    },

    /// The rows' shapes clash, a buffer is wrong, or the device failed.
    #[error(transparent)]
    Runtime(#[from] crate::Error),
}
