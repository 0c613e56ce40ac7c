//! What generated code calls for a program with `taylor(x)`, and the calls that store a result for each direction.

use ndarray::ArrayD;

use super::directed::Directed;
use super::{Directions, Source, Taylor};
use crate::array::host::host_output;
use crate::array::{Element, Output, View, ViewMut, view_mut};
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
        let call = self.coefficients(&directions.source)?;
        let mut out = Taylor::zeros(&call.stored_shape())?;
        let placement = store(&call, device, &mut out.views::<T>())?;
        Ok(evaluated(out, placement))
    }

    /// The coefficients of each row along each direction.
    pub fn taylor_into<X, T>(
        &self,
        device: &Device,
        directions: &Directions<'_, X>,
        out: &mut Taylor<impl Output<T>>,
    ) -> Result<Placement, Error> {
        store(&self.coefficients(&directions.source)?, device, &mut out.views::<T>())
    }

    /// The diagonal of each row's Hessian, in a new array.
    pub fn hessian_diagonal<T: Element>(&self, device: &Device) -> Result<Evaluated<ArrayD<T>>, Error> {
        let call = Directed::new(self, self.kernels.hessian_diagonal, &Source::Basis)?;
        let mut out = host_output(&call.stored_shape(), &[])?;
        let placement = self.hessian_diagonal_into::<T>(device, &mut out)?;
        Ok(evaluated(out, placement))
    }

    /// The diagonal of each row's Hessian.
    pub fn hessian_diagonal_into<T: Element>(
        &self,
        device: &Device,
        out: &mut (impl Output<T> + ?Sized),
    ) -> Result<Placement, Error> {
        let call = Directed::new(self, self.kernels.hessian_diagonal, &Source::Basis)?;
        if call.directions == 0 {
            // An empty vector has no basis vectors, but the program's checks must still be made, such as that of its length.
            for rows in call.row_chunks() {
                let mut unused = host_output::<T>(&[&rows.shape[..], &[1]].concat(), &[])?;
                call.store(device, &rows, 0..1, &mut [view_mut::<T, _>(&mut unused)])?;
            }
        }
        store(&call, device, &mut [view_mut(out)])
    }

    fn coefficients<'s>(&'s self, source: &'s Source<'s>) -> Result<Directed<'s>, Error> {
        let plan = if source.is_seeded() { self.kernels.taylor_seeded } else { self.kernels.taylor };
        Directed::new(self, plan, source)
    }
}

/// Computes every row along every direction, into outputs of shape `[batch.., directions]`.
fn store<const N: usize>(
    call: &Directed<'_>,
    device: &Device,
    outputs: &mut [ViewMut<'_>; N],
) -> Result<Placement, Error> {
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
            let mut parts = outputs.each_mut().map(|output| rows.of_output(output, directions.clone()));
            let placement = call.store(device, &rows, directions, &mut parts)?;
            first_placement.get_or_insert(placement);
        }
    }
    Ok(first_placement.expect("there is always a chunk"))
}
