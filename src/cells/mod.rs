//! Flexible cells: the index η(z) = scale·(a + b·z + b·h(z) + w(a + b·z)) as one cubic in z on each cell of the real
//! line, and the partials of those cubics. The bits are the same on the GPU and on any number of threads.
//!
//! ```
//! use rowjet::cells::{Index, Rows, Slots, Spline};
//! use rowjet::ndarray::array;
//! use rowjet::{Device, Policy};
//!
//! let device = Device::new(Policy::Auto)?;
//! // One basis function, which rises from 0 to 1 between the knots 0 and 1.
//! let ramp = Spline::new(&[0.0, 1.0], &array![[[0.0, 1.0, 0.0, 0.0]]])?;
//! let index = Index::new(1.0, None, Some(&ramp))?;
//! let rows = Rows::new([0.0, 0.5], [2.0, 0.0]).w([0.25]);
//!
//! let partition = index.partition(&device, &rows)?;
//! assert_eq!(partition.offsets.as_slice(), Some(&[0, 3, 4][..]));
//! let middle = partition.row(0).nth(1).unwrap();
//! assert_eq!((middle.left, middle.right, middle.eta), (0.0, 0.5, [0.0, 2.5, 0.0, 0.0]));
//!
//! // Two parameters: b, and the coefficient of w.
//! let partials = index.partials(&device, &rows, &partition, &Slots::new(2, 0).w(1..2))?;
//! assert_eq!(partials.shape(), [4, 12 + 40 * 2]);
//! assert_eq!(partials[[1, 0]], 1.25);
//! # Ok::<(), rowjet::cells::Error>(())
//! ```

mod array;
mod error;
mod index;
mod partials;
mod partition;
mod slots;
mod spline;
#[cfg(feature = "flexible")]
mod survival;

pub(crate) mod programs {
    rowjet_runtime::include_programs!("cells");
}

pub use array::{Array, ArrayMut};
pub use error::Error;
pub use index::{Index, Rows};
pub use partition::{Cell, Partition, Span, Status};
pub use slots::Slots;
pub use spline::Spline;
#[cfg(feature = "flexible")]
pub use survival::Subjects;
