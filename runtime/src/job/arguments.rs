//! A kernel's inputs and tables. Their types and shapes are checked here, once, so that no device has to.

use rowjet_abi::{Access, Axes, LengthSource};

use super::Surveyed;
use crate::array::{Bound, Shape, View, before_dims, same_shape};
use crate::base::Error;
use crate::kernel::{Kernel, Operand};

/// Inputs and tables that match a kernel, and the shape of the batch that they make.
#[derive(Clone, Debug)]
pub(crate) struct Arguments<'a> {
    pub kernel: &'static Kernel,
    pub inputs: &'a [View<'a>],
    pub tables: &'a [View<'a>],
    /// The broadcast of the inputs' batch shapes. That of a block has two axes.
    pub shape: Shape,
    pub is_block: bool,
}

impl<'a> Arguments<'a> {
    /// Any offsets among the inputs must have been [paired](pair_offsets).
    pub fn validate(kernel: &'static Kernel, inputs: &'a [View<'a>], tables: &'a [View<'a>]) -> Result<Self, Error> {
        validate_types(kernel, kernel.signature.inputs, inputs)?;
        validate_types(kernel, kernel.signature.tables, tables)?;
        let is_block = kernel.signature.is_block();
        let shape = Shape::from_elem(1, if is_block { 2 } else { 0 });
        let mut arguments = Self { kernel, inputs, tables, shape, is_block };
        for (operand, view) in kernel.signature.inputs.iter().zip(inputs) {
            let input = arguments.validate_input(operand, view)?;
            arguments.broadcast_with(input)?;
        }
        let tables = || kernel.signature.tables.iter().zip(tables);
        // A table with columns gives their number if no input does.
        let with_columns = tables().find(|(table, _)| table.axes == Axes::Columns);
        if let Some((_, view)) = with_columns
            && let &[_, table_columns] = view.shape()
            && arguments.width() == 1
        {
            arguments.shape[1] = table_columns;
        }
        tables().try_for_each(|(table, view)| validate_table(kernel, table, view, arguments.width()))?;
        Ok(arguments)
    }

    /// The columns of the block, or 1 if the batch is not a block.
    pub fn width(&self) -> usize {
        if self.is_block { self.shape[1] } else { 1 }
    }

    /// The entries of a table, or of each row's slice.
    pub fn length(&self, source: LengthSource) -> usize {
        match source {
            LengthSource::Table(position) => self.tables[position].shape()[0],
            LengthSource::Input(position) => self.inputs[position].shape().last().copied().unwrap_or(0),
        }
    }

    /// The dimensions of one row's value of an output, in this call.
    pub fn output_dims(&self, output: &Operand) -> Shape {
        let mut dims = Shape::from_slice(output.dims);
        for length in output.lengths {
            dims[length.axis] = self.length(length.source);
        }
        dims
    }

    pub fn bound_inputs(&self) -> impl Iterator<Item = Bound<'a>> + Clone + use<'a> {
        self.kernel.signature.inputs.iter().zip(self.inputs).map(|(operand, view)| Bound::new(operand, view))
    }

    pub fn bound_tables(&self) -> impl Iterator<Item = Bound<'a>> + Clone + use<'a> {
        self.kernel.signature.tables.iter().zip(self.tables).map(|(operand, view)| Bound::new(operand, view))
    }

    fn validate_input(&self, operand: &Operand, view: &'a View<'a>) -> Result<Bound<'a>, Error> {
        let kernel = self.kernel.name;
        let argument = operand.name;
        if before_dims(view.shape(), operand.dims).is_none() {
            return Err(Error::InputShape { kernel, argument, shape: view.shape().to_vec(), dims: operand.dims });
        }
        if operand.access == Access::Slice && view.shape().is_empty() {
            return Err(Error::SliceShape { kernel, argument });
        }
        let input = Bound::new(operand, view);
        let (rank, expected) = match operand.axes {
            Axes::None | Axes::All => (2, "[rows, columns]"),
            Axes::Rows => (1, "[rows]"),
            Axes::Columns => (1, "[columns]"),
        };
        if self.is_block && ![0, rank].contains(&input.batch_shape().len()) {
            return Err(Error::BlockShape { kernel, argument, shape: input.batch_shape().to_vec(), expected });
        }
        Ok(input)
    }

    fn broadcast_with(&mut self, input: Bound<'a>) -> Result<(), Error> {
        let own = input.broadcast_shape();
        let missing_axes = own.len().saturating_sub(self.shape.len());
        self.shape.insert_many(0, std::iter::repeat_n(1, missing_axes));
        if clash(&self.shape, &own) {
            return Err(self.no_broadcast(input));
        }
        for (extent, &own) in self.shape.iter_mut().rev().zip(own.iter().rev()).filter(|(_, own)| **own != 1) {
            *extent = own;
        }
        Ok(())
    }

    /// Names `second`, and the first earlier input that it clashes with.
    #[cold]
    fn no_broadcast(&self, second: Bound<'a>) -> Error {
        let first = self.bound_inputs().find(|first| clash(&first.broadcast_shape(), &second.broadcast_shape()));
        let first = first.unwrap_or(second);
        Error::Broadcast {
            kernel: self.kernel.name,
            first: first.name,
            first_shape: first.broadcast_shape().to_vec(),
            second: second.name,
            second_shape: second.broadcast_shape().to_vec(),
        }
    }
}

impl Surveyed for Arguments<'_> {
    fn input(&self, position: usize) -> Option<Bound<'_>> {
        Some(Bound::new(&self.kernel.signature.inputs[position], &self.inputs[position]))
    }

    fn table_length(&self, position: usize) -> usize {
        self.length(LengthSource::Table(position))
    }
}

/// Turns a view of `n + 1` offsets into each of `n` rows' start and end. An operand of any other access stays as it is.
pub(crate) fn pair_offsets(kernel: &Kernel, operand: &Operand, view: &mut View<'_>) -> Result<(), Error> {
    if operand.access == Access::Offsets {
        let no_offsets =
            || Error::OffsetsShape { kernel: kernel.name, argument: operand.name, shape: view.shape().to_vec() };
        view.layout = view.layout.neighbouring_pairs().ok_or_else(no_offsets)?;
    }
    Ok(())
}

/// Checks that there is one view for each operand, with its element type.
pub(crate) fn validate_types<'v>(
    kernel: &Kernel,
    operands: &[Operand],
    views: impl IntoIterator<Item = &'v View<'v>>,
) -> Result<(), Error> {
    let mut views = views.into_iter();
    let all_match = operands.iter().all(|operand| views.next().is_some_and(|view| view.ty.stands_for(operand.ty)));
    if all_match && views.next().is_none() { Ok(()) } else { Err(kernel.mismatch()) }
}

/// Checks the shape and the layout of a table, for a batch of so many columns.
pub(crate) fn validate_table(kernel: &Kernel, operand: &Operand, view: &View<'_>, columns: usize) -> Result<(), Error> {
    let kernel = kernel.name;
    let table = operand.name;
    let entry_shape = view.shape().get(1..);
    if operand.axes == Axes::Columns && entry_shape != Some(&[columns]) {
        return Err(Error::GatherShape { kernel, table, shape: view.shape().to_vec(), columns });
    }
    if operand.axes != Axes::Columns && !entry_shape.is_some_and(|shape| same_shape(shape, operand.dims)) {
        return Err(Error::TableShape { kernel, table, shape: view.shape().to_vec(), dims: operand.dims });
    }
    if view.is_resident() && !view.layout.is_row_major() {
        return Err(Error::TableLayout { kernel, table });
    }
    Ok(())
}

/// Whether two shapes cannot be broadcast together.
fn clash(a: &[usize], b: &[usize]) -> bool {
    a.iter().rev().zip(b.iter().rev()).any(|(&a, &b)| a != b && a != 1 && b != 1)
}
