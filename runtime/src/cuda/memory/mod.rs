//! Memory that calls borrow and that later calls reuse, since pinning and allocating are slow.

mod allocation;
mod history;
mod pipeline;
mod scratch;
mod staging;
mod status;

pub(crate) use allocation::{DeviceMemory, KEPT_BYTES, KEPT_INTERMEDIATE_BYTES, PinnedMemory};
pub(crate) use history::History;
pub(crate) use pipeline::{in_pieces, pipeline};
pub(crate) use scratch::ScratchMemory;
use staging::SLOTS;
pub(crate) use staging::{Slot, Slots, Staging, StagingPool, TableMemory, TreeAddresses, Workspace};
pub(crate) use status::Status;
