//! Host tables on the GPU, for the length of a call.

use crate::array::Bound;
use crate::base::Error;
use crate::cuda::Gpu;
use crate::cuda::memory::{Slots, TableMemory};

/// Host tables of up to this many bytes in all are packed together, and sent in one copy that is not waited for. A copy
/// for each, and a wait, would take longer than a short kernel.
const PACKED_BYTES: usize = 64 << 10;

/// Each table starts at a multiple of this, as an allocation of its own would.
const TABLE_ALIGNMENT: usize = 256;

impl Gpu {
    /// Notes where each table is, having copied those in host memory to `memory` in this GPU's stream.
    ///
    /// Large ones go through `slots`, which must be idle. The stream must be waited for before `memory` is used again.
    pub(super) fn send_tables<'a>(
        &self,
        tables: impl Iterator<Item = Bound<'a>> + Clone,
        memory: &mut TableMemory,
        slots: &mut Slots,
        threads: usize,
    ) -> Result<(), Error> {
        let context = self.context();
        let padded_bytes =
            |table: Bound<'_>| table.view.bytes().div_ceil(TABLE_ALIGNMENT).saturating_mul(TABLE_ALIGNMENT);
        let total =
            tables.clone().filter(|table| !table.is_resident()).map(padded_bytes).fold(0, usize::saturating_add);
        let is_packed = total <= PACKED_BYTES;
        let packed_bytes = if is_packed { total } else { 0 };
        memory.device.reserve(context, total)?;
        memory.packed.reserve(context, packed_bytes)?;
        memory.words.clear();
        let mut offset = 0;
        for table in tables {
            let view = table.view;
            let address =
                if table.is_resident() { view.origin().addr() as u64 } else { memory.device.address + offset as u64 };
            memory.words.push([address, view.shape()[0] as u64]);
            if table.is_resident() || view.bytes() == 0 {
                continue;
            }
            let walk = Bound::whole(view).walk()?;
            // SAFETY: the walk covers the view's own elements, and both uses below reserve memory for those they ask for.
            let fill = |elements, packed| unsafe { walk.gather(view.origin(), elements, packed) };
            if is_packed {
                fill(0..view.layout.len(), memory.packed.at(offset));
            } else {
                // SAFETY: the device memory was reserved for every host table, and the slots are idle.
                unsafe { self.send(slots, address, view.layout.len(), view.size(), threads, fill) }?;
            }
            offset += padded_bytes(table);
        }
        // SAFETY: both hold what is packed, and the caller waits before they are used again.
        unsafe { memory.packed.send(context, packed_bytes, memory.device.address, self.stream.cu_stream()) }
    }
}
