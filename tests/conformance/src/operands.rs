//! Between a batch of rows and the arrays of a call. An operand's axes and its access decide the shape of its array.

use rowjet_abi::{Access, Axes, LengthSource, Operand, Signature};
use rowjet_codegen::{ArgumentKind, Kernel, Number, Scalar};
use rowjet_runtime::ndarray::{ArrayD, Axis};

use crate::batch::{Batch, Row, is_block, offsets_of, varies_over};

/// The bits of each element of an operand, whatever its type.
pub type Bits = ArrayD<u64>;

/// What an element holds until a kernel writes it.
const UNWRITTEN: u64 = 0x5a5a_5a5a_5a5a_5a5a;

/// A batch, as the arrays that a kernel takes.
#[derive(Clone, Copy)]
pub struct Operands<'a> {
    pub kernel: &'a Kernel,
    pub batch: &'a Batch,
}

impl Operands<'_> {
    /// The extents of the axes that an operand varies over.
    pub fn extents(&self, axes: Axes) -> Vec<usize> {
        match axes {
            Axes::None => Vec::new(),
            Axes::Rows => vec![self.batch.height()],
            Axes::Columns => vec![self.batch.width],
            Axes::All if is_block(self.kernel) => vec![self.batch.height(), self.batch.width],
            Axes::All => vec![self.batch.height()],
        }
    }

    /// The array of the input with this number.
    pub fn input(&self, number: usize, operand: &Operand<'_>) -> Bits {
        self.argument(&[ArgumentKind::Row, ArgumentKind::Slice], number, operand)
    }

    /// The array of the table with this number.
    pub fn table(&self, number: usize, operand: &Operand<'_>) -> Bits {
        self.argument(&[ArgumentKind::Table], number, operand)
    }

    /// An array for a kernel to write an output to, with these leading axes.
    pub fn unwritten_output(&self, signature: Signature<'_>, output: &Operand<'_>, leading: &[usize]) -> Bits {
        let mut dims = output.dims.to_vec();
        for length in output.lengths {
            let (array, source) = match length.source {
                LengthSource::Table(table) => (self.table(table, &signature.tables[table]), &signature.tables[table]),
                LengthSource::Input(input) => (self.input(input, &signature.inputs[input]), &signature.inputs[input]),
            };
            dims[length.axis] = array.shape()[array.ndim() - source.dims.len() - 1];
        }
        unwritten(&Operand { dims: &dims, ..*output }, leading)
    }

    /// Operands keep the order of the arguments of their `kinds`. Names can repeat: a direction is called `u`.
    fn argument(&self, kinds: &[ArgumentKind], number: usize, operand: &Operand<'_>) -> Bits {
        let mut candidates = self.kernel.arguments().iter().enumerate().filter(|(_, it)| kinds.contains(&it.kind()));
        let (position, argument) = candidates.nth(number).expect("an argument for each operand");
        assert_eq!(argument.field().name(), operand.name);
        let rows = self.batch.rows.iter();
        let distinct: Vec<&Row> = match varies_over(self.kernel, position) {
            Axes::None => rows.take(1).collect(),
            Axes::Rows => rows.step_by(self.batch.width).collect(),
            Axes::Columns => rows.take(self.batch.width).collect(),
            Axes::All => rows.collect(),
        };
        let bits: Vec<u64> = distinct.iter().flat_map(|row| &row[position]).map(|number| number.to_bits()).collect();
        let mut shape = self.extents(operand.axes);
        if operand.access == Access::Offsets {
            return offsets_from(bits.chunks(2).map(|pair| pair[1]), shape);
        } else if offsets_of(self.kernel, position).is_some() {
            shape.push(bits.len() / operand.count());
        } else if matches!(operand.access, Access::Slice | Access::Gather) {
            shape.push(distinct[0][position].len() / operand.count());
        }
        shape.extend(operand.dims);
        let array = Bits::from_shape_vec(shape, bits).expect("whole entries");
        // Each column of a block has its own column of such a table.
        let has_columns = operand.access == Access::Gather && operand.axes == Axes::Columns;
        if has_columns { array.t().as_standard_layout().into_owned() } else { array }
    }

    /// The bits of each number of the uniform arguments.
    pub fn uniforms(&self) -> Vec<u64> {
        let arguments = self.kernel.arguments().iter().zip(&self.batch.rows[0]);
        let uniform = arguments.filter(|(argument, _)| argument.kind() == ArgumentKind::Uniform);
        uniform.flat_map(|(_, numbers)| numbers).map(|number| number.to_bits()).collect()
    }

    /// Each row's outputs and then its records, as the interpreter gives them.
    ///
    /// A call with no input that varies over an axis computes that axis once, so outputs are broadcast to the batch.
    /// That gives every row the total of a summed output too.
    pub fn rows(&self, outputs: &[Bits], offsets: &[u64], records: &[Bits]) -> Vec<Row> {
        let mut rows = vec![Row::new(); self.batch.rows.len()];
        for (output, bits) in self.kernel.outputs().iter().zip(outputs) {
            let field = output.field();
            let dims = &bits.shape()[bits.ndim() - field.dims().len()..];
            let shape = [&self.extents(Axes::All), dims].concat();
            let whole = bits.broadcast(shape).expect("the batch's shape");
            let mut numbers = whole.iter().map(|&bits| stored(field.ty(), bits));
            rows.iter_mut().for_each(|row| row.push(numbers.by_ref().take(dims.iter().product()).collect()));
        }
        for (field, bits) in self.kernel.records().iter().zip(records) {
            for (row, own) in rows.iter_mut().zip(offsets.windows(2).cycle()) {
                let own = bits.slice_axis(Axis(0), (own[0] as usize..own[1] as usize).into());
                row.push(own.iter().map(|&bits| stored(field.ty(), bits)).collect());
            }
        }
        rows
    }
}

/// The offsets of slices of these lengths that lie end to end. They have one more along the last axis than `shape` has.
fn offsets_from(lengths: impl Iterator<Item = u64>, mut shape: Vec<usize>) -> Bits {
    let mut totals = vec![0];
    lengths.for_each(|length| totals.push(totals[totals.len() - 1] + length));
    let last_extent = shape.last_mut().expect("offsets have an axis");
    let lines = totals.windows(*last_extent + 1).step_by(*last_extent).flatten().copied().collect();
    *last_extent += 1;
    Bits::from_shape_vec(shape, lines).expect("a length for each row")
}

/// An array for a kernel to write, with these leading axes.
pub fn unwritten(operand: &Operand<'_>, leading: &[usize]) -> Bits {
    Bits::from_elem([leading, operand.dims].concat(), UNWRITTEN >> (64 - 8 * operand.ty.size()))
}

/// A number that a kernel wrote, which for a `bool` must be 0 or 1.
fn stored(ty: Scalar, bits: u64) -> Number {
    let number = Number::from_bits(ty, bits);
    assert_eq!(number.to_bits(), bits, "a kernel stored no `{ty}`");
    number
}
