//! A kernel's reductions on one device, against its stored rows reduced here.
//!
//! The reference below is written from the definition of the tree, and shares no code with `crate::reduce`.

use rowjet_abi::ElementType;

use super::array::HostArray;
use super::host_call::{HostCall, Stored};
use super::kernel::{Purpose, TestedKernel};
use super::number::{Bits, label};
use super::sample::Size;
use super::{CheckError, Checked, devices};
use crate::base::{Error, Evaluated};
use crate::device::Device;
use crate::reduce::{Op, Reduce};

/// A reduction, and how a user writes it.
struct Named {
    reduce: Reduce,
    name: &'static str,
}

const REDUCTIONS: [Named; 8] = [
    Named { reduce: Reduce::SUM, name: "Reduce::SUM" },
    Named { reduce: Reduce::SUM.per_column(), name: "Reduce::SUM.per_column()" },
    Named { reduce: Reduce::SUM.strict(), name: "Reduce::SUM.strict()" },
    Named { reduce: Reduce::SUM.per_column().strict(), name: "Reduce::SUM.per_column().strict()" },
    Named { reduce: Reduce::MIN, name: "Reduce::MIN" },
    Named { reduce: Reduce::MIN.per_column(), name: "Reduce::MIN.per_column()" },
    Named { reduce: Reduce::MAX, name: "Reduce::MAX" },
    Named { reduce: Reduce::MAX.per_column(), name: "Reduce::MAX.per_column()" },
];

/// `stored` is what the same call stored on the same device, for a batch of this size.
pub(super) fn compare(
    call: &HostCall<'_>,
    size: Size,
    stored: &Stored,
    device: &Device,
    checked: &mut Checked,
) -> Result<(), CheckError> {
    let kernel = call.kernel;
    for Named { reduce, name } in REDUCTIONS.iter().filter(|named| is_tried(kernel, named.reduce, device)) {
        let Some(found) = unless_without_ptx(call.reduce(device, *reduce))? else { continue };
        for (position, output) in kernel.gives().outputs.iter().enumerate() {
            let rows = &stored.outputs[position];
            // An update is never reduced, and a summed output always is.
            let is_as_stored = !(kernel.gives().summed().len()..kernel.gives().results().len()).contains(&position);
            let array = &found[position];
            for number in 0..array.len() {
                let expected = if is_as_stored { rows.get(number) } else { reduce_rows(rows, size, *reduce, number) };
                if !output.ty.same(array.get(number), expected) {
                    return Err(CheckError::Reduction {
                        kernel: kernel.name(),
                        reduction: name,
                        output: label(output.name, array.shape(), number),
                        placement: Box::new(found.placement()),
                        found: output.ty.show(array.get(number)),
                        expected: output.ty.show(expected),
                    });
                }
            }
        }
        checked.confirm_reduction();
    }
    if kernel.gives().is_countable() { compare_count(call, &stored.outputs[0], device, checked) } else { Ok(()) }
}

/// On a GPU each operation of each kernel is one more compilation, so only the value's kernel is given more than the
/// sum in the tree. The other operations are the same template with another operator.
fn is_tried(kernel: &TestedKernel, reduce: Reduce, device: &Device) -> bool {
    let is_tree_sum = reduce.op == Op::Sum && !reduce.strict;
    let is_allowed = reduce == Reduce::SUM || kernel.gives().summed().is_empty();
    kernel.is_reduced()
        && is_allowed
        && (is_tree_sum || kernel.purpose == Purpose::Order(0) || !devices::is_gpu(device))
}

/// `None` on a GPU that takes only PTX. No reduction has any, so there is nothing to report.
fn unless_without_ptx<T>(outcome: Result<Evaluated<T>, Error>) -> Result<Option<Evaluated<T>>, Error> {
    match outcome {
        Err(Error::NoPtx { .. }) => Ok(None),
        outcome => outcome.map(Some),
    }
}

fn compare_count(
    call: &HostCall<'_>,
    mask: &HostArray,
    device: &Device,
    checked: &mut Checked,
) -> Result<(), CheckError> {
    let Some(found) = unless_without_ptx(call.count(device))? else { return Ok(()) };
    let expected = (0..mask.len()).filter(|&row| mask.get(row) != 0).count() as u64;
    if *found != expected {
        return Err(CheckError::Reduction {
            kernel: call.kernel.name(),
            reduction: "count",
            output: call.kernel.gives().outputs[0].name.into(),
            placement: Box::new(found.placement()),
            found: (*found).to_string(),
            expected: expected.to_string(),
        });
    }
    checked.confirm_reduction();
    Ok(())
}

/// The number at one position of a reduction's result.
fn reduce_rows(stored: &HostArray, size: Size, reduce: Reduce, number: usize) -> u64 {
    let rows = if reduce.per_column { size.rows } else { size.len() };
    let numbers_in_a_row = stored.len() / rows;
    let leaves: Vec<u64> = (0..rows).map(|row| stored.get(row * numbers_in_a_row + number)).collect();
    reference(stored.ty(), reduce, &leaves)
}

/// Reduces at least one number.
pub(super) fn reference(ty: ElementType, reduce: Reduce, leaves: &[u64]) -> u64 {
    // Every sum starts from +0, whose bits are 0 in every type.
    match reduce.op {
        Op::Sum if reduce.strict => leaves.iter().fold(0, |sum, &leaf| combine(ty, Op::Sum, sum, leaf)),
        Op::Sum => combine(ty, Op::Sum, 0, tree(ty, Op::Sum, leaves)),
        op => tree(ty, op, leaves),
    }
}

/// The left subtree has the largest power of two of leaves that leaves some for the right.
fn tree(ty: ElementType, op: Op, leaves: &[u64]) -> u64 {
    if let [only] = leaves {
        return *only;
    }
    let (left, right) = leaves.split_at(leaves.len().next_power_of_two() / 2);
    combine(ty, op, tree(ty, op, left), tree(ty, op, right))
}

fn combine(ty: ElementType, op: Op, a: u64, b: u64) -> u64 {
    let order = match ty.float(a).zip(ty.float(b)) {
        // An `f64` has over twice the digits of a narrower float, so rounding their sum twice is rounding it once.
        Some((x, y)) if op == Op::Sum || x.is_nan() || y.is_nan() => return ty.nearest(x + y),
        Some((x, y)) => x.total_cmp(&y),
        None if op == Op::Sum && ty == ElementType::Bool => return a | b,
        None if op == Op::Sum => return a.wrapping_add(b) & (u64::MAX >> (u64::BITS as usize - 8 * ty.size())),
        None => ty.integer(a).cmp(&ty.integer(b)),
    };
    if order.is_lt() == (op == Op::Min) { a } else { b }
}
