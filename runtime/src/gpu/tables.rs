//! Host tables on the GPU, for the length of a call.

use super::Gpu;
use super::staging::{DeviceMemory, PinnedMemory, Slots};
use crate::Error;
use crate::batch::{Batch, Bound};

/// Tables up to this in all go in one copy that nobody waits for: a copy each and a wait would outlast a short kernel.
const PACKED_BYTES: usize = 64 << 10;

/// Where a call's host tables go, and where small ones are packed on their way.
#[derive(Default)]
pub(super) struct TableMemory {
    pub device: DeviceMemory,
    packed: PinnedMemory,
}

impl Gpu {
    /// Adds each table's words, and copies those in host memory to `memory` in this GPU's stream.
    ///
    /// Large ones go through `slots`, which must be idle. The stream must be waited for before `memory` is used again.
    pub(super) fn push_tables<'a>(
        &self,
        tables: impl Iterator<Item = Bound<'a>> + Clone,
        words: &mut Vec<u64>,
        TableMemory { device, packed }: &mut TableMemory,
        (slots, threads): (&mut Slots, usize),
    ) -> Result<(), Error> {
        let (context, stream) = (&*self.context, self.stream.cu_stream());
        let bytes = |table: Bound<'_>| table.view.layout.len().saturating_mul(table.view.size);
        let room = |table| bytes(table).div_ceil(256).saturating_mul(256);
        let total = tables.clone().filter(|table| !table.is_resident()).map(room).fold(0, usize::saturating_add);
        let is_packed = total <= PACKED_BYTES;
        device.reserve(context, total)?;
        packed.reserve(context, if is_packed { total } else { 0 })?;
        let mut offset = 0;
        for table in tables {
            let (view, to) = (table.view, device.address + offset as u64);
            words.extend([if table.is_resident() { view.origin().addr() as u64 } else { to }, view.shape()[0] as u64]);
            if table.is_resident() || bytes(table) == 0 {
                continue;
            }
            let whole = Bound::whole(view);
            let batch = Batch::new(view.shape(), [whole].into_iter())?;
            let walk = batch.walk(whole);
            // SAFETY: the walk covers the view's own elements, and each caller has room for those that it asks for.
            let fill = |elements, packed| unsafe { walk.gather(view.origin(), elements, packed) };
            if is_packed {
                fill(0..batch.rows, packed.at(offset));
            } else {
                // SAFETY: there is room for every host table.
                unsafe { self.send(slots, to, (batch.rows, view.size), threads, fill) }?;
            }
            offset += room(table);
        }
        // SAFETY: both have room for what is packed, and the caller waits before they are used again.
        unsafe { packed.send(context, if is_packed { total } else { 0 }, device.address, stream) }
    }
}
