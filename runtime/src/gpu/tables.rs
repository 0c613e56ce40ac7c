//! Host tables on the GPU, for the length of a call.

use cudarc::driver::sys;

use super::Gpu;
use super::staging::{DeviceMemory, PinnedMemory, wait};
use crate::Error;
use crate::batch::Bound;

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
    /// The stream must be waited for before `memory` is used again.
    pub(super) fn push_tables<'a>(
        &self,
        mut tables: impl Iterator<Item = Bound<'a>> + Clone,
        words: &mut Vec<u64>,
        TableMemory { device, packed }: &mut TableMemory,
    ) -> Result<(), Error> {
        let (context, stream) = (&*self.context, self.stream.cu_stream());
        let bytes = |table: Bound<'_>| table.view.layout.len().saturating_mul(table.view.size);
        let room = |table| bytes(table).div_ceil(256).saturating_mul(256);
        let total = tables.clone().filter(|table| !table.is_resident()).map(room).fold(0, usize::saturating_add);
        let is_packed = total <= PACKED_BYTES;
        device.reserve(context, total)?;
        packed.reserve(context, if is_packed { total } else { 0 })?;
        let (mut offset, mut copies) = (0, Vec::new());
        let queued = tables.try_for_each(|table| {
            let to = device.address + offset as u64;
            let address = if table.is_resident() { table.view.origin().addr() as u64 } else { to };
            words.extend([address, table.view.shape()[0] as u64]);
            if table.is_resident() || bytes(table) == 0 {
                return Ok(());
            }
            let from = table.row_major_table(&mut copies)?;
            if is_packed {
                // SAFETY: there is room for every host table, and no copy from there is in flight.
                unsafe { packed.at(offset).copy_from_nonoverlapping(from, bytes(table)) };
            } else {
                // SAFETY: there is room for every host table, and the copy is waited for while its source is alive.
                let status = unsafe { sys::cuMemcpyHtoDAsync_v2(to, from.cast(), bytes(table), stream) };
                context.check(status.result(), "copying a table to the GPU")?;
            }
            offset += room(table);
            Ok(())
        });
        if !is_packed {
            return wait(context, stream).and(queued);
        }
        // SAFETY: both have room for the total, and the caller waits before they are used again.
        queued.and_then(|()| unsafe { packed.send(context, total, device.address, stream) })
    }
}
