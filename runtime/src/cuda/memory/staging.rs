//! Staging: the pinned and device memory that one call needs besides its resident operands.

use std::sync::Mutex;

use cudarc::driver::result;
use cudarc::driver::sys::CUstream;

use super::pipeline::OwnedStream;
use super::{DeviceMemory, KEPT_BYTES, KEPT_INTERMEDIATE_BYTES, PinnedMemory, Status};
use crate::base::Error;
use crate::cuda::driver::{Context, lock};
use crate::reduce::Tree;

/// The chunks in flight: one being packed or unpacked, and two for the bus and the kernel to work on meanwhile.
pub(super) const SLOTS: usize = 3;

pub(crate) type Slots = [Slot; SLOTS];

/// The staging that no call is using. There are as many as there have been calls at once.
#[derive(Default)]
pub(crate) struct StagingPool(Mutex<Vec<Staging>>);

impl StagingPool {
    /// Lends `work` staging that no other call is using. The context must be current.
    pub fn with<R>(&self, work: impl FnOnce(&mut Staging) -> R) -> R {
        let mut staging = self.take();
        let result = work(&mut staging);
        self.put_back(staging);
        result
    }

    pub fn take(&self) -> Staging {
        lock(&self.0).pop().unwrap_or_default()
    }

    /// Keeps it for a later call, unless it has grown large. Nothing in flight may be using it.
    pub fn put_back(&self, staging: Staging) {
        // The first slot is used by every call, and takes its largest chunk.
        let [slot, ..] = &staging.slots;
        let Workspace { partials, intermediate, .. } = &slot.workspace;
        let sizes = [staging.tables.device.bytes, slot.host.bytes, partials.bytes, staging.tree.bytes()];
        if sizes.iter().all(|&bytes| bytes <= KEPT_BYTES) && intermediate.bytes <= KEPT_INTERMEDIATE_BYTES {
            lock(&self.0).push(staging);
        }
    }
}

/// The memory of one call.
#[derive(Default)]
pub(crate) struct Staging {
    pub slots: Slots,
    pub tables: TableMemory,
    /// The parameter of the launch that is being made.
    pub words: Vec<u64>,
    /// Where the partial results of a reduction's chunks are merged.
    pub tree: Tree,
}

/// A call's tables on the GPU.
#[derive(Default)]
pub(crate) struct TableMemory {
    /// The copies of those that are in host memory.
    pub device: DeviceMemory,
    /// Where small ones are packed on their way.
    pub packed: PinnedMemory,
    /// The address and the length of each table, resident or not.
    pub words: Vec<[u64; 2]>,
}

/// A staging slot: what one chunk in flight uses. Its host operands are at the same offsets in `host` and in `device`.
#[derive(Default)]
pub(crate) struct Slot {
    pub(super) stream: OwnedStream,
    pub host: PinnedMemory,
    pub device: DeviceMemory,
    pub status: Status,
    pub workspace: Workspace,
}

impl Slot {
    /// Makes both the host's and the device's memory hold at least `bytes`.
    pub fn reserve(&mut self, context: &Context, bytes: usize) -> Result<(), Error> {
        self.device.reserve(context, bytes)?;
        self.host.reserve(context, bytes)
    }
}

/// Device memory through which thread blocks and launches pass results to each other.
///
/// Launches in one stream can share it, since each leaves the counters at zero.
#[derive(Default)]
pub(crate) struct Workspace {
    /// What one launch of a chunk leaves for the next.
    intermediate: DeviceMemory,
    /// The partial results of a reduction's thread blocks.
    partials: DeviceMemory,
    /// For each node of a reduction's tree, how many of its children have finished.
    counters: DeviceMemory,
}

/// The addresses of the partial results and the counters, through which a reduction's thread blocks combine theirs.
#[derive(Clone, Copy, Default)]
pub(crate) struct TreeAddresses {
    pub partials: u64,
    pub counters: u64,
}

impl Workspace {
    /// Reserves memory for a reduction in `stream`. The workspace must not be in use in any other stream.
    pub fn for_tree(
        &mut self,
        context: &Context,
        partial_bytes: usize,
        counters: usize,
        stream: CUstream,
    ) -> Result<TreeAddresses, Error> {
        let counter_bytes = counters * size_of::<u32>();
        if partial_bytes > self.partials.bytes || counter_bytes > self.counters.bytes {
            context.wait(stream)?;
            self.partials.reserve(context, partial_bytes)?;
            // If clearing fails, the counters are dropped and not left dirty.
            let mut memory = std::mem::take(&mut self.counters);
            memory.reserve(context, counter_bytes)?;
            // SAFETY: this is the memory's own size, and nothing is using it.
            let cleared = unsafe { result::memset_d8_async(memory.address, 0, memory.bytes, stream) };
            context.check(cleared, "clearing the counters of a reduction")?;
            self.counters = memory;
        }
        Ok(TreeAddresses { partials: self.partials.address, counters: self.counters.address })
    }

    /// The address of memory for what one launch in `stream` leaves for the next.
    pub fn for_intermediate(&mut self, context: &Context, bytes: usize, stream: CUstream) -> Result<u64, Error> {
        if bytes > self.intermediate.bytes {
            context.wait(stream)?;
            self.intermediate.reserve(context, bytes)?;
        }
        Ok(self.intermediate.address)
    }
}
