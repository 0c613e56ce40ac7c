//! A copy of the user's sample on the host, from which single rows and larger batches are made.

use rowjet_abi::{Access, Axes, TaylorArgument};

use super::Check;
use super::array::HostArray;
use super::host_call::HostCall;
use super::kernel::{Place, TestedKernel};
use super::number::{filler, magnitude};
use crate::array::{Bound, View, element_count};
use crate::base::Error;
use crate::call::Call;
use crate::kernel::Operand;
use crate::taylor::Vector;

/// The most directions that a Taylor kernel is run along.
const DIRECTIONS: usize = 8;

/// The seed of a Taylor kernel that makes its own directions.
const SEED: u64 = 0x5eed;

/// The arguments of one kernel, with nothing left to broadcast.
///
/// Its *elements* are the rows of the user's batch, in row-major order. They make one column, unless the batch is a block.
#[derive(Clone)]
pub(super) struct Sample {
    pub size: Size,
    is_block: bool,
    /// Each has an axis of elements, and then the dimensions of one element's value. So the offsets of a ragged slice
    /// are each element's own start and end, and elements can be taken in any order.
    inputs: Vec<HostArray>,
    tables: Vec<HostArray>,
    uniforms: Vec<u64>,
    /// How many consecutive elements stand for each of the user's rows, each with another Taylor direction.
    copies: usize,
    /// The largest finite float in any table or slice, or 1.
    pub magnitude: f64,
}

/// The extents of a batch of two axes.
#[derive(Clone, Copy)]
pub(super) struct Size {
    pub rows: usize,
    pub columns: usize,
}

impl Size {
    pub fn len(self) -> usize {
        self.rows * self.columns
    }
}

impl Sample {
    /// The program's own arguments, which are all that its first kernel takes.
    pub fn new(check: &Check<'_>) -> Result<Self, Error> {
        let first = &check.kernels[0];
        let mut views: Vec<View<'_>> = check.inputs.iter().map(View::reborrow).collect();
        let call = Call::new(first.plan, &mut views, check.tables, &[])?;
        let batch = call.batch();
        let elements = element_count(batch)?;
        let is_block = first.takes().is_block();
        let size =
            if is_block { Size { rows: batch[0], columns: batch[1] } } else { Size { rows: elements, columns: 1 } };

        let inputs = call.arguments().bound_inputs().map(|input| for_each_element(input, batch));
        let inputs: Vec<HostArray> = inputs.collect::<Result<_, _>>()?;
        let tables: Vec<HostArray> = check.tables.iter().map(HostArray::copy_of).collect::<Result<_, _>>()?;
        let slices = first.takes().inputs.iter().zip(&inputs).filter(|(operand, _)| operand.access == Access::Slice);
        let magnitude = magnitude(slices.map(|(_, slice)| slice).chain(&tables).flat_map(HostArray::floats));
        let uniforms = check.uniforms.iter().flat_map(|uniform| uniform.numbers.iter().copied()).collect();
        Ok(Self { size, is_block, inputs, tables, uniforms, copies: 1, magnitude })
    }

    /// The sample with made-up numbers for whatever a kernel takes after the program's own arguments.
    pub fn for_kernel(&self, kernel: &TestedKernel, vector: Option<Vector>) -> Self {
        let signature = kernel.takes();
        let added_inputs = &signature.inputs[self.inputs.len()..];
        let added_tables = &signature.tables[self.tables.len()..];
        let variables = vector.map_or(0, |vector| self.variables(vector));
        let directions = variables.clamp(1, DIRECTIONS);
        let is = |operand: &Operand, argument: TaylorArgument| operand.name == argument.name();

        // Each element has one direction, so a sample of few rows is copied until it has all of them.
        let has_directions = added_inputs.iter().any(|input| is(input, TaylorArgument::Direction));
        let mut sample = self.with_copies(if has_directions { directions.div_ceil(self.size.len()) } else { 1 });
        let elements = sample.size.len();
        for (position, input) in added_inputs.iter().enumerate() {
            let dims = match kernel.directed_by(Place::Input(self.inputs.len() + position)) {
                Some(Place::Input(argument)) => &self.inputs[argument].shape()[1..],
                _ if input.access == Access::Slice => &[variables],
                _ => input.dims,
            };
            let shape = [&[elements], dims].concat();
            sample.inputs.push(if is(input, TaylorArgument::Direction) {
                HostArray::from_fn(input.ty, &shape, |element| (element % directions) as u64)
            } else {
                HostArray::of_floats(input.ty, &shape, |number| filler(position + number))
            });
        }
        for (position, table) in (self.tables.len()..).zip(added_tables) {
            let shape = match kernel.directed_by(Place::Table(position)) {
                Some(Place::Table(argument)) => self.tables[argument].shape(),
                _ if is(table, TaylorArgument::Directions) => &[directions * variables],
                _ => &[variables],
            };
            sample.tables.push(HostArray::of_floats(table.ty, shape, filler));
        }
        sample.uniforms.resize(signature.uniform_numbers, SEED);
        sample
    }

    /// The numbers in the vector of `taylor(..)`.
    fn variables(&self, vector: Vector) -> usize {
        match vector {
            Vector::Table(position) => self.tables[position].len(),
            Vector::Input(position) => self.inputs[position].len() / self.size.len(),
        }
    }

    fn with_copies(&self, copies: usize) -> Self {
        let size = Size { rows: self.size.rows * copies, ..self.size };
        let inputs = self.inputs.iter().map(|input| input.select(&[size.len()], |element| element / copies)).collect();
        Self { size, inputs, copies, ..self.clone() }
    }

    /// The number in the user's batch of the row that an element comes from.
    pub fn row_of(&self, element: usize) -> u64 {
        (element / self.copies) as u64
    }

    /// The first element that comes from a row of the user's batch.
    pub fn first_copy_of(&self, row: usize) -> usize {
        row * self.copies
    }

    /// The element at a row-major position in a batch that [repeats](Self::repeated) the sample.
    pub fn element_at(&self, size: Size, position: usize) -> usize {
        if !self.is_block {
            return position % self.size.len();
        }
        let row = position / size.columns % self.size.rows;
        let column = position % size.columns % self.size.columns;
        row * self.size.columns + column
    }

    /// A call on a batch that repeats the sample: along each axis of a block, and otherwise in row-major order.
    pub fn repeated<'k>(&self, kernel: &'k TestedKernel, size: Size) -> HostCall<'k> {
        let element_at = |position| self.element_at(size, position);
        let input = |(operand, input): (&Operand, &HostArray)| match operand.axes {
            Axes::Rows => input.select(&[size.rows], |row| element_at(row * size.columns)),
            Axes::Columns => input.select(&[size.columns], element_at),
            Axes::All | Axes::None => input.select(&[size.rows, size.columns], element_at),
        };
        HostCall {
            kernel,
            inputs: kernel.takes().inputs.iter().zip(&self.inputs).map(input).collect(),
            tables: self.tables_for(kernel, size.columns, |column| column % self.size.columns),
            uniforms: self.uniforms.clone(),
        }
    }

    /// A call on one element, whose inputs have no batch axes.
    pub fn one_element<'k>(&self, kernel: &'k TestedKernel, element: usize) -> HostCall<'k> {
        HostCall {
            kernel,
            inputs: self.inputs.iter().map(|input| input.select(&[], |_| element)).collect(),
            tables: self.tables_for(kernel, 1, |_| element % self.size.columns),
            uniforms: self.uniforms.clone(),
        }
    }

    /// The tables for a batch of so many columns. `source` gives the sample's column for each.
    fn tables_for(&self, kernel: &TestedKernel, columns: usize, source: impl Fn(usize) -> usize) -> Vec<HostArray> {
        let table = |(operand, table): (&Operand, &HostArray)| {
            if operand.axes != Axes::Columns {
                return table.clone();
            }
            let bits = |position: usize| table.get(position / columns * self.size.columns + source(position % columns));
            HostArray::from_fn(table.ty(), &[table.shape()[0], columns], bits)
        };
        kernel.takes().tables.iter().zip(&self.tables).map(table).collect()
    }
}

/// A copy of an input, with a value for each element of the batch.
fn for_each_element(input: Bound<'_>, batch: &[usize]) -> Result<HostArray, Error> {
    let mut layout = input.view.layout.clone();
    if input.per_row && !input.batch_shape().is_empty() {
        // It has no axis for the block's columns.
        layout.shape.insert(1, 1);
        layout.strides.insert(1, 0);
    }
    let layout = layout.broadcast(&[batch, input.dims].concat())?;
    let copy = HostArray::copy_of(&View { layout, ..*input.view })?;
    Ok(copy.reshaped(&[&[batch.iter().product()], input.dims].concat()))
}
