//! Running one Taylor kernel over rows and directions, a chunk of each at a time.
//!
//! The direction is one more axis of an ordinary batch. Its number is an input that varies along only that axis, and the
//! program's data varies along only the others, so broadcasting pairs each row with each direction.

use std::cell::Cell;
use std::ops::Range;

use rowjet_abi::{Access, CHECK_BITS, TaylorArgument};
use smallvec::SmallVec;

use super::rows::{self, RowChunk};
use super::{Source, TaylorCall, Vector};
use crate::array::{Bound, Layout, Shape, View, ViewMut, element_count, view};
use crate::base::{Error, Placement};
use crate::call::Call;
use crate::device::Device;
use crate::job::{Arguments, Work, pair_offsets};
use crate::kernel::{Kernel, Operand, Plan};
use crate::reduce::Reduce;

/// The most directions, the most rows, and the most pairs of a row and a direction in a chunk.
const CHUNK_DIRECTIONS: usize = 1 << 18;
const CHUNK_ROWS: usize = 1 << 16;
const CHUNK_PAIRS: usize = 1 << 24;

/// The most bytes of given directions, and of the rows' own data, that a chunk takes from host memory.
const CHUNK_DIRECTION_BYTES: usize = 256 << 20;
const CHUNK_ROW_BYTES: usize = 16 << 20;

thread_local! {
    // Taken and put back, not borrowed: a rayon worker that waits within one call may start another.
    static DIRECTION_NUMBERS: Cell<Vec<usize>> = Cell::default();
}

type Views<'a> = SmallVec<[View<'a>; 8]>;

/// One Taylor kernel, with valid arguments and directions that suit the vector.
pub(super) struct Directed<'a> {
    plan: Plan,
    /// The program's inputs, each broadcast to the whole batch.
    inputs: Views<'a>,
    tables: &'a [View<'a>],
    uniforms: &'a [u64],
    source: &'a Source<'a>,
    /// The bytes of host memory that each row has of its own.
    pub host_row_bytes: usize,
    /// The shape of the data's batch. It has no axes if the program has no data for each row.
    pub batch: Shape,
    /// The numbers in the vector.
    pub variables: usize,
    /// How many directions there are.
    pub directions: usize,
}

/// What a kernel of samples takes for one chunk of rows, besides the directions.
pub(super) struct Control<'a> {
    /// A guess at the Hessian's diagonal, or no numbers.
    pub diagonal: View<'a>,
    /// One for each row.
    pub centre: View<'a>,
}

impl<'a> Directed<'a> {
    pub fn new(call: &TaylorCall<'a>, plan: Plan, source: &'a Source<'a>) -> Result<Self, Error> {
        let kernel = plan.last();
        let mut inputs: Views<'a> = call.inputs.iter().map(View::reborrow).collect();
        for (operand, input) in kernel.signature.inputs.iter().zip(&mut inputs) {
            pair_offsets(kernel, operand, input)?;
        }
        let batch = validate(kernel, &inputs, call.tables)?;
        let variables = match call.vector {
            Vector::Table(position) => call.tables.get(position).map(|table| table.layout.len()),
            Vector::Input(position) => inputs.get(position).and_then(|slice| slice.shape().last().copied()),
        };
        let variables = variables.ok_or_else(|| kernel.mismatch())?;
        let directions = count_directions(kernel, source, variables)?;

        let mut host_row_bytes = 0_usize;
        for (operand, input) in kernel.signature.inputs.iter().zip(&mut inputs) {
            let bound = Bound::new(operand, input);
            if !bound.is_resident() && !bound.batch_shape().is_empty() {
                host_row_bytes = host_row_bytes.saturating_add(bound.row_bytes());
            }
            let shape: Shape = batch.iter().chain(bound.dims).copied().collect();
            input.layout = input.layout.clone().broadcast(&shape)?;
        }
        let TaylorCall { tables, uniforms, .. } = *call;
        Ok(Self { plan, inputs, tables, uniforms, source, host_row_bytes, batch, variables, directions })
    }

    pub fn kernel(&self) -> &'static Kernel {
        self.plan.last()
    }

    /// `[batch.., directions]`.
    pub fn stored_shape(&self) -> Shape {
        self.batch.iter().copied().chain([self.directions]).collect()
    }

    /// The batch, as chunks that bound the memory of a call. There is one even for no rows.
    pub fn row_chunks(&self) -> impl Iterator<Item = RowChunk> {
        let by_pairs = CHUNK_PAIRS / self.directions.clamp(1, self.directions_in_a_chunk());
        let by_bytes = CHUNK_ROW_BYTES / self.host_row_bytes.max(1);
        rows::chunks(&self.batch, by_pairs.min(by_bytes).clamp(1, CHUNK_ROWS))
    }

    /// The first `count` directions, as chunks that are subtrees of a reduction. There is exactly one chunk if there are
    /// no directions or no rows.
    pub fn direction_chunks(&self, count: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let step = self.directions_in_a_chunk();
        let end = if self.batch.contains(&0) { 1 } else { count.max(1) };
        (0..end).step_by(step).map(move |first| first..count.min(first + step))
    }

    /// A power of two.
    fn directions_in_a_chunk(&self) -> usize {
        let direction_bytes = match self.source {
            Source::Given(given) if !given.is_resident() => self.variables.saturating_mul(given.size()),
            _ => 0,
        };
        let most = (CHUNK_DIRECTION_BYTES / direction_bytes.max(1)).clamp(1, CHUNK_DIRECTIONS);
        1 << most.ilog2()
    }

    /// Computes a chunk into outputs of shape `[rows.., directions]`.
    pub fn store(
        &self,
        device: &Device,
        rows: &RowChunk,
        directions: Range<usize>,
        outputs: &mut [ViewMut<'_>],
    ) -> Result<Placement, Error> {
        let direction_axis = self.batch.len();
        let with_direction_axis = |input| {
            let mut part = rows.of(input);
            part.layout.shape.insert(direction_axis, 1);
            part.layout.strides.insert(direction_axis, 0);
            part
        };
        let count = directions.len();
        let chunk = Chunk {
            inputs: self.inputs.iter().map(with_direction_axis).collect(),
            directions,
            numbers_shape: Shape::from_elem(count, 1),
            control: None,
        };
        self.run(device, chunk, Work::Store, outputs).map_err(|error| renumber(error, |pair| rows.first + pair / count))
    }

    /// Sums each row of a chunk over its directions, into outputs of shape `[rows..]`.
    ///
    /// The directions are the first axis, so each row is a column of the batch, and has the same tree as it would alone.
    pub fn sum(
        &self,
        device: &Device,
        rows: &RowChunk,
        directions: Range<usize>,
        control: &Control<'_>,
        outputs: &mut [ViewMut<'_>],
    ) -> Result<Placement, Error> {
        let mut numbers_shape = Shape::from_elem(1, 1 + self.batch.len());
        numbers_shape[0] = directions.len();
        let inputs = self.inputs.iter().map(|input| rows.of(input)).collect();
        let chunk = Chunk { inputs, directions, numbers_shape, control: Some(control) };
        let outcome = self.run(device, chunk, Work::Reduce(Reduce::SUM.per_column()), outputs);
        outcome.map_err(|error| renumber(error, |pair| rows.first + pair % rows.len()))
    }

    fn run(
        &self,
        device: &Device,
        chunk: Chunk<'_>,
        work: Work,
        outputs: &mut [ViewMut<'_>],
    ) -> Result<Placement, Error> {
        // The kernel is given only this chunk's part of a table of directions, so there the numbers start again from 0.
        let is_given = matches!(self.source, Source::Given(_));
        let mut numbers = DIRECTION_NUMBERS.try_with(Cell::take).unwrap_or_default();
        numbers.clear();
        numbers.extend(if is_given { 0..chunk.directions.len() } else { chunk.directions.clone() });
        let outcome = self.run_numbered(device, chunk, &numbers, work, outputs);
        let _ = DIRECTION_NUMBERS.try_with(|cell| cell.set(numbers));
        outcome
    }

    fn run_numbered(
        &self,
        device: &Device,
        chunk: Chunk<'_>,
        numbers: &[usize],
        work: Work,
        outputs: &mut [ViewMut<'_>],
    ) -> Result<Placement, Error> {
        let kernel = self.kernel();
        let numbers = View { layout: Layout::over(numbers.len(), &chunk.numbers_shape)?, ..view::<usize, _>(numbers) };
        let mut uniforms = SmallVec::<[u64; 32]>::from_slice(self.uniforms);
        let mut copies = Vec::new();
        let mut table_of_directions = None;
        match self.source {
            Source::Given(given) => {
                table_of_directions = Some(flatten(kernel, given.rows(chunk.directions), &mut copies)?);
            }
            Source::Rademacher { seed, .. } => uniforms.push(*seed),
            Source::Basis => {}
        }
        let added = |operand: &Operand| {
            let view = match TaylorArgument::named(operand.name) {
                Some(TaylorArgument::Direction) => Some(&numbers),
                Some(TaylorArgument::Directions) => table_of_directions.as_ref(),
                Some(TaylorArgument::Diagonal) => chunk.control.map(|control| &control.diagonal),
                Some(TaylorArgument::Centre) => chunk.control.map(|control| &control.centre),
                Some(TaylorArgument::Seed) | None => None,
            };
            view.map(View::reborrow).ok_or_else(|| kernel.mismatch())
        };
        let inputs = with_added(kernel.signature.inputs, &chunk.inputs, added)?;
        let tables = with_added(kernel.signature.tables, self.tables, added)?;
        let call = Call::of_paired(self.plan, &inputs, &tables, &uniforms)?;
        Ok(call.compute(device, work, outputs)?.placement())
    }
}

/// Some rows along some directions, as one batch.
struct Chunk<'a> {
    /// The program's own.
    inputs: Views<'a>,
    directions: Range<usize>,
    /// The batch shape of the directions' numbers, which says where their axis is.
    numbers_shape: Shape,
    control: Option<&'a Control<'a>>,
}

/// A view for each of some operands: the program's own, and then what `added` gives for each of the rest.
fn with_added<'a>(
    operands: &[Operand],
    own: &'a [View<'a>],
    added: impl Fn(&Operand) -> Result<View<'a>, Error>,
) -> Result<Views<'a>, Error> {
    own.iter().map(|view| Ok(view.reborrow())).chain(operands.iter().skip(own.len()).map(added)).collect()
}

/// Checks the program's own arguments, and gives the shape of their batch.
fn validate(kernel: &'static Kernel, inputs: &[View<'_>], tables: &[View<'_>]) -> Result<Shape, Error> {
    // Each argument that the kernel adds is stood in for by one zero or none, so that it adds no axis to the batch.
    let stand_in = |operand: &Operand| {
        let shape: &[usize] = if operand.access == Access::Read { &[] } else { &[0] };
        Ok(View { ty: operand.ty, layout: Layout::row_major(shape), ..view::<u64, _>(&0) })
    };
    let inputs = with_added(kernel.signature.inputs, inputs, stand_in)?;
    let tables = with_added(kernel.signature.tables, tables, stand_in)?;
    let batch = Arguments::validate(kernel, &inputs, &tables)?.shape;
    element_count(&batch)?;
    Ok(batch)
}

/// How many directions there are, if they suit a vector of so many variables.
fn count_directions(kernel: &Kernel, source: &Source<'_>, variables: usize) -> Result<usize, Error> {
    let kernel = kernel.name;
    let count = match source {
        Source::Basis => variables,
        Source::Rademacher { count, .. } => *count,
        Source::Given(given) => match *given.shape() {
            [0] | [0, _] => 0,
            [count, length] if length == variables => count,
            _ => return Err(Error::DirectionsShape { kernel, shape: given.shape().into(), variables }),
        },
    };
    if count == 0 && !matches!(source, Source::Basis) {
        return Err(Error::NoDirections { kernel });
    }
    // The same limit as on the rows of any batch.
    if count >> (u64::BITS - CHECK_BITS) != 0 {
        return Err(Error::TooLarge { shape: vec![count] });
    }
    Ok(count)
}

/// Some directions as one flat table. Those in host memory are copied into `copies` if they are not row-major.
fn flatten<'a>(kernel: &Kernel, given: View<'a>, copies: &'a mut Vec<Vec<u64>>) -> Result<View<'a>, Error> {
    let buffer = match given.residence {
        None => Bound::whole(&given).row_major_table(copies)?.cast_mut(),
        Some(_) if given.layout.is_row_major() => given.origin(),
        Some(_) => return Err(Error::TableLayout { kernel: kernel.name, table: TaylorArgument::Directions.name() }),
    };
    Ok(View { buffer, layout: Layout::row_major(&[given.layout.len()]), ..given })
}

/// A kernel refuses a pair of a row and a direction. This names the row instead: no check depends on the direction.
fn renumber(error: Error, row_of: impl Fn(usize) -> usize) -> Error {
    match error {
        Error::Refused { kernel, row, message } => Error::Refused { kernel, row: row_of(row as usize) as u64, message },
        other => other,
    }
}
