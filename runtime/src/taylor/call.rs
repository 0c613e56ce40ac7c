//! Running a Taylor kernel over its directions, a chunk at a time.
//!
//! Each kernel takes the program's own arguments and then: the direction's number in each row; a flat table of directions
//! or a seed, unless it makes basis vectors; and for samples of the Laplacian, the control's table and a centre.

use std::cell::Cell;
use std::ops::Range;

use ndarray::ArrayD;
use smallvec::SmallVec;

use super::{Directions, Source, Taylor};
use crate::array::host::host_output;
use crate::array::{Bound, Element, Layout, Output, View, ViewMut, view, view_mut};
use crate::base::{Error, Evaluated, Placement, evaluated};
use crate::call::Call;
use crate::device::Device;
use crate::job::Work;
use crate::kernel::Kernel;
use crate::kernel::Plan;
use rowjet_abi::CHECK_BITS;

/// The most directions in a chunk, and the most bytes of them that are copied at once from host memory.
const CHUNK_ROWS: usize = 1 << 18;
const CHUNK_BYTES: usize = 256 << 20;

/// A loop over a table is costed as if it were short. One over the vector takes at least this for each variable.
const VARIABLE_COST: u64 = 16;

thread_local! {
    // Taken and put back, not borrowed: a rayon worker that waits within one call may start another.
    static NUMBERS: Cell<Vec<usize>> = Cell::default();
}

/// A program's Taylor kernels and its own arguments.
#[derive(Clone, Copy, Debug)]
pub struct TaylorCall<'a> {
    /// The coefficients from a table and from a seed, the samples likewise, and the diagonal.
    pub kernels: [Plan; 5],
    /// One view for each of the program's tables.
    pub tables: &'a [View<'a>],
    /// The numbers of its uniform arguments.
    pub uniforms: &'a [u64],
    /// Which table is the vector.
    pub vector: usize,
}

/// One kernel, and directions that suit the vector.
pub(super) struct Sweep<'a> {
    call: &'a TaylorCall<'a>,
    code: Plan,
    /// `None` for the basis vectors.
    source: Option<&'a Source<'a>>,
    pub variables: usize,
    pub count: usize,
}

impl TaylorCall<'_> {
    /// The coefficients along each direction, in new arrays.
    pub fn taylor<X, T: Element>(
        &self,
        device: &Device,
        directions: &Directions<'_, X>,
    ) -> Result<Evaluated<Taylor<ArrayD<T>>>, Error> {
        let mut out = Taylor::zeros(&[self.sweep(0, Some(&directions.source))?.count])?;
        let placement = self.taylor_into::<X, T>(device, directions, &mut out)?;
        Ok(evaluated(out, placement))
    }

    /// The coefficients along each direction.
    pub fn taylor_into<X, T>(
        &self,
        device: &Device,
        directions: &Directions<'_, X>,
        Taylor { c0, c1, c2 }: &mut Taylor<impl Output<T>>,
    ) -> Result<Placement, Error> {
        self.sweep(0, Some(&directions.source))?.store(device, &mut [c0, c1, c2].map(view_mut))
    }

    /// The Hessian's diagonal, in a new array.
    pub fn hessian_diagonal<T: Element>(&self, device: &Device) -> Result<Evaluated<ArrayD<T>>, Error> {
        let mut out = host_output(&[self.sweep(4, None)?.count], &[])?;
        let placement = self.hessian_diagonal_into::<T>(device, &mut out)?;
        Ok(evaluated(out, placement))
    }

    /// The Hessian's diagonal.
    pub fn hessian_diagonal_into<T: Element>(
        &self,
        device: &Device,
        out: &mut (impl Output<T> + ?Sized),
    ) -> Result<Placement, Error> {
        let sweep = self.sweep(4, None)?;
        if sweep.count == 0 {
            // With no rows nothing would make the program's checks, such as that of the vector's length.
            let mut unused = host_output::<T>(&[1], &[])?;
            sweep.run(device, 0..1, None, Work::Store, &mut [view_mut::<T, _>(&mut unused)])?;
        }
        sweep.store(device, &mut [view_mut(out)])
    }

    /// Checks the directions for the kernel at `first`, or for the next if they are seeded.
    pub(super) fn sweep<'a>(&'a self, first: usize, source: Option<&'a Source<'a>>) -> Result<Sweep<'a>, Error> {
        let code = self.kernels[first + usize::from(matches!(source, Some(Source::Rademacher { .. })))];
        let (kernel, table, vector) =
            (code.last().name, &code.last().signature.tables[self.vector], &self.tables[self.vector]);
        if vector.shape().get(1..) != Some(table.dims) {
            return Err(Error::TableShape {
                kernel,
                table: table.name,
                shape: vector.shape().into(),
                dims: table.dims,
            });
        }
        let variables = vector.layout.len();
        let count = match source {
            None => variables,
            Some(Source::Rademacher { count, .. }) => *count,
            Some(Source::Given(given)) => match *given.shape() {
                [0] | [0, _] => 0,
                [count, length] if length == variables => count,
                _ => return Err(Error::DirectionsShape { kernel, shape: given.shape().into(), variables }),
            },
        };
        if count == 0 && source.is_some() {
            return Err(Error::NoDirections { kernel });
        }
        if count >> (64 - CHECK_BITS) != 0 {
            return Err(Error::TooLarge { shape: vec![count] });
        }
        Ok(Sweep { call: self, code, source, variables, count })
    }
}

impl Sweep<'_> {
    pub fn kernel(&self) -> &'static Kernel {
        self.code.last()
    }

    /// The first `count` directions, as chunks that are subtrees of a reduction. There is one even for none.
    pub fn chunks(&self, count: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let row_bytes = match self.source {
            Some(Source::Given(given)) if !given.is_resident() => self.variables * given.size(),
            _ => 0,
        };
        let rows = 1 << (CHUNK_BYTES / row_bytes.max(1)).clamp(1, CHUNK_ROWS).ilog2();
        (0..count.max(1)).step_by(rows).map(move |first| first..count.min(first + rows))
    }

    /// Runs one chunk. `control` is the table and the centre that a kernel of samples takes.
    pub fn run(
        &self,
        device: &Device,
        rows: Range<usize>,
        control: Option<(&View<'_>, f64)>,
        work: Work,
        outputs: &mut [ViewMut<'_>],
    ) -> Result<Placement, Error> {
        let (mut uniforms, mut numbered, mut copies) =
            (SmallVec::<[u64; 32]>::from_slice(self.call.uniforms), rows.clone(), Vec::new());
        let mut tables: SmallVec<[View<'_>; 8]> = self.call.tables.iter().map(View::reborrow).collect();
        match self.source {
            Some(Source::Given(given)) => {
                tables.push(self.flattened(given.rows(rows.clone()), &mut copies)?);
                numbered = 0..rows.len();
            }
            Some(Source::Rademacher { seed, .. }) => uniforms.push(*seed),
            None => {}
        }
        if let Some((diagonal, centre)) = control {
            tables.push(diagonal.reborrow());
            uniforms.push(centre.to_bits());
        }
        let mut numbers = NUMBERS.try_with(Cell::take).unwrap_or_default();
        numbers.clear();
        numbers.extend(numbered);
        let inputs = [view::<usize, _>(&numbers)];
        let outcome = Call::of_paired(self.code, &inputs, &tables, &uniforms)
            .and_then(|call| call.costing(VARIABLE_COST * self.variables as u64).compute(device, work, outputs));
        drop(inputs);
        let _ = NUMBERS.try_with(|cell| cell.set(numbers));
        Ok(outcome?.placement())
    }

    fn store<const N: usize>(&self, device: &Device, outputs: &mut [ViewMut<'_>; N]) -> Result<Placement, Error> {
        let kernel = self.kernel();
        if let Some((operand, wrong)) =
            kernel.signature.outputs.iter().zip(&*outputs).find(|(_, out)| out.0.shape() != [self.count])
        {
            let (shape, expected) = (wrong.0.shape().into(), vec![self.count]);
            return Err(Error::OutputShape { kernel: kernel.name, output: operand.name, shape, expected });
        }
        let mut chunks = self.chunks(self.count).map(|rows| {
            let mut parts = outputs.each_mut().map(|output| output.rows(rows.clone()));
            self.run(device, rows, None, Work::Store, &mut parts)
        });
        // A short last chunk may stay on the CPU, and says less about the call than the first.
        let placement = chunks.next().expect("there is always a chunk")?;
        chunks.try_for_each(|outcome| outcome.map(drop))?;
        Ok(placement)
    }

    /// Some directions as one row-major table, for which those in host memory may have to be copied.
    fn flattened<'v>(&self, given: View<'v>, copies: &'v mut Vec<Vec<u64>>) -> Result<View<'v>, Error> {
        let buffer = match given.residence {
            None => Bound::whole(&given).row_major_table(copies)?.cast_mut(),
            Some(_) if given.layout.is_row_major() => given.origin(),
            Some(_) => return Err(Error::TableLayout { kernel: self.kernel().name, table: "directions" }),
        };
        Ok(View { buffer, layout: Layout::row_major(&[given.layout.len()]), ..given })
    }
}
