//! Running a kernel on the GPU chunk by chunk. Jobs and models differ only in how they implement [`Chunk`].

mod attempts;
mod launcher;
mod parts;
mod queue;
mod tables;
mod transfer;

pub(crate) use attempts::{Attempt, Purpose, Stop, until_not_short};
pub(crate) use launcher::{Launcher, Located};
pub(crate) use parts::{Part, Selection, Staged, chunk_budget, lay_out, staged_bytes, subtree_rows};
pub(crate) use queue::Queue;
pub(crate) use transfer::{Chunk, Reduction, Transfer, chunks_returned};
