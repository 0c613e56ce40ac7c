//! What programs with `taylor(x)` take and give.

mod call;
mod directed;
mod estimate;
mod rows;

use std::marker::PhantomData;

pub use call::{TaylorCall, TaylorKernels, Vector};
pub use estimate::Laplacian;
use ndarray::ArrayD;

use crate::array::host::host_output;
use crate::array::{Element, Input, Output, View, ViewMut, view, view_mut};
use crate::base::Error;
use crate::device::Device;
use crate::resident::{DeviceArray, resident_output};

/// The directions along which a program with `taylor(x)` is differentiated. Every row takes all of them.
///
/// ```
/// use rowjet_runtime::Directions;
///
/// let signs = Directions::<f64>::rademacher(7, 65_536);
/// let axes = Directions::<f64>::given(&[[1.0, 0.0], [0.0, 1.0]]);
/// ```
#[derive(Debug)]
pub struct Directions<'a, T> {
    source: Source<'a>,
    element: PhantomData<T>,
}

/// Where directions come from.
#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "there is one for a call, which then allocates nothing")]
pub(crate) enum Source<'a> {
    /// The rows of the caller's array.
    Given(View<'a>),
    /// Random signs.
    Rademacher { seed: u64, count: usize },
    /// One basis vector for each variable.
    Basis,
}

impl Source<'_> {
    fn is_seeded(&self) -> bool {
        matches!(self, Self::Rademacher { .. })
    }
}

impl<'a, T: Element> Directions<'a, T> {
    pub(crate) fn of(source: Source<'a>) -> Self {
        Self { source, element: PhantomData }
    }

    /// The rows of an array of shape `[directions, variables]`. On the GPU it must be row-major.
    pub fn given(directions: &'a (impl Input<T> + ?Sized)) -> Self {
        Self { source: Source::Given(view(directions)), element: PhantomData }
    }

    /// Vectors of random signs, which the kernel makes as it needs them.
    ///
    /// A sign depends only on the seed, the direction's number and the variable's, on every device and in every release.
    pub fn rademacher(seed: u64, count: usize) -> Self {
        Self { source: Source::Rademacher { seed, count }, element: PhantomData }
    }
}

/// The coefficients of f(x + εv) = c0 + c1·ε + c2·ε² + .., each of shape `[batch.., directions]`. They can be any
/// [`Output`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Taylor<C = ArrayD<f64>> {
    /// The value f(x).
    pub c0: C,
    /// The derivative along v.
    pub c1: C,
    /// Half the second derivative along v.
    pub c2: C,
}

impl<C> Taylor<C> {
    fn views<T>(&mut self) -> [ViewMut<'_>; 3]
    where
        C: Output<T>,
    {
        [&mut self.c0, &mut self.c1, &mut self.c2].map(view_mut)
    }
}

impl<T: Element> Taylor<ArrayD<T>> {
    /// Zeros on the host of this shape, which is `[batch.., directions]`.
    pub fn zeros(batch: &[usize]) -> Result<Self, Error> {
        let zeros = || host_output(batch, &[]);
        Ok(Self { c0: zeros()?, c1: zeros()?, c2: zeros()? })
    }
}

impl<T: Element> Taylor<DeviceArray<T>> {
    /// Zeros on the GPU of this shape, which is `[batch.., directions]`.
    pub fn resident(device: &Device, batch: &[usize]) -> Result<Self, Error> {
        let zeros = || resident_output(device, batch, &[]);
        Ok(Self { c0: zeros()?, c1: zeros()?, c2: zeros()? })
    }

    /// Copies every field to the host.
    pub fn to_host(&self) -> Result<Taylor<ArrayD<T>>, Error> {
        Ok(Taylor { c0: self.c0.to_host()?, c1: self.c1.to_host()?, c2: self.c2.to_host()? })
    }
}
