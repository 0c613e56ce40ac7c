//! What generated code calls for a program with `taylor(x)`, and the calls that store a result for each direction.

use ndarray::ArrayD;
use smallvec::SmallVec;

use super::directed::Directed;
use super::{Directions, Source, Taylor};
use crate::array::host::{host_output, zeroed};
use crate::array::{Element, Layout, Output, Shape, View, ViewMut, view_mut};
use crate::base::{Error, Evaluated, Placement, evaluated};
use crate::device::Device;
use crate::kernel::Plan;

/// A program's Taylor kernels, and its own arguments as the user gave them.
#[derive(Clone, Copy, Debug)]
pub struct TaylorCall<'a> {
    /// The kernels.
    pub kernels: TaylorKernels,
    /// One view for each argument that varies by row.
    pub inputs: &'a [View<'a>],
    /// One view for each table.
    pub tables: &'a [View<'a>],
    /// The numbers of the uniform arguments.
    pub uniforms: &'a [u64],
    /// Which argument the directions move.
    pub vector: Vector,
}

/// The kernels of `taylor(x)`. After the program's own arguments, each takes some
/// [`TaylorArgument`](rowjet_abi::TaylorArgument)s.
#[derive(Clone, Copy, Debug)]
pub struct TaylorKernels {
    /// The coefficients along given directions.
    pub taylor: Plan,
    /// The coefficients along random signs.
    pub taylor_seeded: Plan,
    /// Samples of the Laplacian along given directions.
    pub laplacian: Plan,
    /// Samples of the Laplacian along random signs.
    pub laplacian_seeded: Plan,
    /// The second derivative along each basis vector.
    pub hessian_diagonal: Plan,
}

/// Which of a program's operands is the `x` of `taylor(x)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vector {
    /// The table in this position, which all rows share.
    Table(usize),
    /// The input in this position, which is a slice in each row.
    Input(usize),
}

impl TaylorCall<'_> {
    /// The coefficients of each row along each direction, in new arrays.
    pub fn taylor<X, T: Element>(
        &self,
        device: &Device,
        directions: &Directions<'_, X>,
    ) -> Result<Evaluated<Taylor<ArrayD<T>>>, Error> {
        let mut out = Taylor::zeros(&self.stored_shape(&directions.source)?)?;
        let placement = self.taylor_into::<X, T>(device, directions, &mut out)?;
        Ok(evaluated(out, placement))
    }

    /// The coefficients of each row along each direction.
    pub fn taylor_into<X, T>(
        &self,
        device: &Device,
        directions: &Directions<'_, X>,
        out: &mut Taylor<impl Output<T>>,
    ) -> Result<Placement, Error> {
        self.store(device, &directions.source, &mut out.views::<T>())
    }

    /// The diagonal of each row's Hessian, in a new array.
    pub fn hessian_diagonal<T: Element>(&self, device: &Device) -> Result<Evaluated<ArrayD<T>>, Error> {
        let mut out = host_output(&self.stored_shape(&Source::Basis)?, &[])?;
        let placement = self.hessian_diagonal_into::<T>(device, &mut out)?;
        Ok(evaluated(out, placement))
    }

    /// The diagonal of each row's Hessian.
    pub fn hessian_diagonal_into<T: Element>(
        &self,
        device: &Device,
        out: &mut (impl Output<T> + ?Sized),
    ) -> Result<Placement, Error> {
        self.store(device, &Source::Basis, &mut [view_mut(out)])
    }

    /// The shape of each result that is [stored](Self::store): `[batch.., directions]`.
    pub(crate) fn stored_shape(&self, source: &Source<'_>) -> Result<Shape, Error> {
        Ok(self.directed(source)?.stored_shape())
    }

    /// Computes the three coefficients along some directions, or the Hessian's diagonal along the basis.
    pub(crate) fn store(
        &self,
        device: &Device,
        source: &Source<'_>,
        outputs: &mut [ViewMut<'_>],
    ) -> Result<Placement, Error> {
        let call = self.directed(source)?;
        if let ([diagonal], 0) = (&*outputs, call.directions) {
            // An empty vector has no basis vectors, but the program's checks must still be made, such as that of its length.
            for rows in call.row_chunks() {
                let layout = Layout::row_major(&[&rows.shape[..], &[1]].concat());
                let mut words = zeroed::<u64>(layout.len())?;
                // SAFETY: the words are borrowed exclusively, and each has room for an element of any type.
                let unused =
                    unsafe { View { ty: diagonal.0.ty, ..View::host(words.as_mut_ptr(), layout) }.assume_exclusive() };
                call.store(device, &rows, 0..1, &mut [unused])?;
            }
        }
        store(&call, device, outputs)
    }

    fn directed<'s>(&'s self, source: &'s Source<'s>) -> Result<Directed<'s>, Error> {
        let plan = match source {
            Source::Given(_) => self.kernels.taylor,
            Source::Rademacher { .. } => self.kernels.taylor_seeded,
            Source::Basis => self.kernels.hessian_diagonal,
        };
        Directed::new(self, plan, source)
    }
}

/// Computes every row along every direction, into outputs of shape `[batch.., directions]`.
fn store(call: &Directed<'_>, device: &Device, outputs: &mut [ViewMut<'_>]) -> Result<Placement, Error> {
    let kernel = call.kernel();
    let expected = call.stored_shape();
    for (operand, output) in kernel.signature.outputs.iter().zip(&*outputs) {
        if output.0.shape() != &expected[..] {
            let shape = output.0.shape().to_vec();
            let expected = expected.to_vec();
            return Err(Error::OutputShape { kernel: kernel.name, output: operand.name, shape, expected });
        }
    }
    // A short last chunk may stay on the CPU, so the first says more about where the call ran.
    let mut first_placement = None;
    for rows in call.row_chunks() {
        for directions in call.direction_chunks(call.directions) {
            let mut parts: SmallVec<[_; 3]> =
                outputs.iter_mut().map(|output| rows.of_output(output, directions.clone())).collect();
            let placement = call.store(device, &rows, directions, &mut parts)?;
            first_placement.get_or_insert(placement);
        }
    }
    Ok(first_placement.expect("there is always a chunk"))
}
