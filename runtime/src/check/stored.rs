//! Every kernel on every device: each stored row against the reference device's, and then the reductions of those rows.

use rowjet_abi::{Axes, BLOCK_THREADS};

use super::array::HostArray;
use super::host_call::Stored;
use super::kernel::TestedKernel;
use super::number::{Bits, label};
use super::sample::{Sample, Size};
use super::{Check, CheckError, Checked, devices, reductions, summed};
use crate::base::Evaluated;
use crate::device::Device;
use crate::kernel::Operand;

/// The fewest tiles in a batch on the CPU, which is enough for each thread to have some.
const TILES: usize = 5;

/// The columns of a batch that is not a block. It has several so that it can be reduced per column.
const COLUMNS: usize = 3;

pub(super) fn compare(check: &Check<'_>, sample: &Sample, checked: &mut Checked) -> Result<(), CheckError> {
    let reference = devices::reference()?;
    let devices = devices::available(checked)?;
    for kernel in check.kernels {
        let sample = sample.for_kernel(kernel, check.vector);
        let expected = sample.repeated(kernel, sample.size).store(&reference)?;
        let summed_rows = summed::Rows::new(kernel, &sample, &reference, checked)?;
        for device in &devices {
            for size in sizes(kernel, sample.size, device) {
                let call = sample.repeated(kernel, size);
                let Some(found) = devices::note(call.store(device), checked)? else { continue };
                agree(kernel, &sample, size, &expected, &found)?;
                summed_rows.compare(size, &found, checked)?;
                reductions::compare(&call, size, &found, device, checked)?;
            }
        }
    }
    Ok(())
}

/// The batches that a sample is repeated to. They fill several tiles or more than a thread block, and leave a remainder.
fn sizes(kernel: &TestedKernel, sample: Size, device: &Device) -> Vec<Size> {
    let code = kernel.plan.last();
    let rows_per_thread = code.cuda.grid.map_or(1, |grid| grid.steps);
    let filled =
        if devices::is_gpu(device) { (BLOCK_THREADS * rows_per_thread) as usize } else { TILES * code.cpu.lanes };
    // An odd number of rows ends within a tile, and within a subtree of a reduction.
    let rows_for = |elements: usize, columns: usize| (filled + 1).max(elements).div_ceil(columns) | 1;

    // A batch can grow only along an axis that some operand varies over.
    let signature = kernel.takes();
    if !signature.is_block() {
        let grown = Size { rows: rows_for(sample.len(), COLUMNS), columns: COLUMNS };
        return vec![if signature.inputs.is_empty() { sample } else { grown }];
    }
    let varies_over =
        |axes| signature.inputs.iter().chain(signature.tables).any(|it| [axes, Axes::All].contains(&it.axes));
    // A block has other CPU code for widths that are whole tiles.
    let mut widths = vec![sample.columns];
    if varies_over(Axes::Columns) && !sample.columns.is_multiple_of(code.cpu.lanes) {
        widths.push(sample.columns.next_multiple_of(code.cpu.lanes));
    }
    let size = |columns: usize| {
        let rows = if varies_over(Axes::Rows) { rows_for(sample.rows * columns, columns) } else { 1 };
        Size { rows, columns }
    };
    widths.into_iter().map(size).collect()
}

/// Compares a batch of this size with the sample that it repeats. The error names the lowest row that differs.
fn agree(
    kernel: &TestedKernel,
    sample: &Sample,
    size: Size,
    expected: &Evaluated<Stored>,
    found: &Evaluated<Stored>,
) -> Result<(), CheckError> {
    let difference_at = |position: usize| {
        let element = sample.element_at(size, position);
        let expected = StoredRow { stored: expected, row: element };
        let difference = first_difference(kernel, expected, StoredRow { stored: found, row: position })?;
        Some((sample.row_of(element), difference))
    };
    let lowest = (0..size.len()).filter_map(difference_at).min_by_key(|(row, _)| *row);
    let Some((row, Difference { output, values })) = lowest else { return Ok(()) };
    let placements = Box::new([expected.placement(), found.placement()]);
    Err(CheckError::Devices { kernel: kernel.name(), row, output, placements, values })
}

#[derive(Clone, Copy)]
struct StoredRow<'a> {
    stored: &'a Stored,
    row: usize,
}

/// A number that two rows do not share.
struct Difference {
    output: String,
    /// What was expected, and what was found.
    values: [String; 2],
}

fn first_difference(kernel: &TestedKernel, expected: StoredRow<'_>, found: StoredRow<'_>) -> Option<Difference> {
    let rows = [expected, found];
    for (position, output) in kernel.gives().outputs.iter().enumerate().skip(kernel.gives().summed().len()) {
        let shape = expected.stored.outputs[position].shape();
        let dims = &shape[shape.len() - output.dims.len()..];
        let count: usize = dims.iter().product();
        let entries = rows.map(|it| Entries { array: &it.stored.outputs[position], first: it.row * count });
        if let Some(difference) = difference_in(output, dims, entries) {
            return Some(difference);
        }
    }
    let counts = rows.map(|it| it.stored.records_of(it.row).len());
    kernel.gives().appended().iter().enumerate().find_map(|(position, field)| {
        if counts[0] != counts[1] {
            let values = counts.map(|count| count.to_string());
            return Some(Difference { output: format!("{}.len()", field.name), values });
        }
        let entries = rows.map(|it| Entries {
            array: &it.stored.records[position],
            first: it.stored.records_of(it.row).start * field.count(),
        });
        difference_in(field, &[&counts[..1], field.dims].concat(), entries)
    })
}

/// The values of an operand from one row or record on.
#[derive(Clone, Copy)]
struct Entries<'a> {
    array: &'a HostArray,
    /// The position of the first number.
    first: usize,
}

/// Compares as many numbers of two arrays as `dims` has.
fn difference_in(operand: &Operand, dims: &[usize], entries: [Entries<'_>; 2]) -> Option<Difference> {
    (0..dims.iter().product()).find_map(|number: usize| {
        let bits = entries.map(|it| it.array.get(it.first + number));
        let difference =
            || Difference { output: label(operand.name, dims, number), values: bits.map(|it| operand.ty.show(it)) };
        (!operand.ty.same(bits[0], bits[1])).then(difference)
    })
}
