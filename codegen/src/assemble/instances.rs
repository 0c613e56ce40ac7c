//! Giving the instances of a generic program the same stored derivatives.
//!
//! A derivative may be always zero for one type only, as when a constant underflows in `f32`. Generated code has one
//! layout for all types, so that type stores zeros for it.

use super::outputs::{Draft, key};
use crate::graph::Graph;
use crate::kernel::{Kernel, Output, Purpose};

/// Whether two kernels of one purpose store different derivatives.
pub fn differ(kernels: &[Kernel]) -> bool {
    let entries = |kernel: &Kernel| {
        kernel.outputs.iter().chain(&kernel.record_outputs).map(|output| output.entries.clone()).collect::<Vec<_>>()
    };
    kernels
        .iter()
        .any(|a| kernels.iter().any(|b| a.purpose == b.purpose && !std::ptr::eq(a, b) && entries(a) != entries(b)))
}

/// Adds to a draft every entry that one of the `earlier` kernels of its purpose stores.
pub fn widen(draft: &mut Draft, purpose: Purpose, earlier: &[Kernel], graph: &mut Graph) {
    if earlier.is_empty() || !draft.wanted.streams.is_empty() {
        return;
    }
    let mut outputs = draft.outputs.clone();
    let mut records = draft.records.clone();
    for kernel in earlier.iter().filter(|kernel| kernel.purpose == purpose) {
        let own = outputs.iter_mut().chain(&mut records);
        own.zip(kernel.outputs.iter().chain(&kernel.record_outputs)).for_each(|(own, other)| add_entries(own, other));
    }
    draft.conform(&outputs, &records, graph);
}

fn add_entries(output: &mut Output, other: &Output) {
    if let (Some(entries), Some(others)) = (&mut output.entries, &other.entries)
        && entries != others
    {
        entries.extend_from_slice(others);
        entries.sort_by(|a, b| key(a).cmp(&key(b)));
        entries.dedup();
        output.field.dims = vec![entries.len()];
    }
}
