//! The life of a chunk: pack its host inputs, copy them in, launch, copy its outputs back, and unpack or merge them.

use std::cell::Cell;

use cudarc::driver::sys::CUstream;
use rowjet_abi::WARP_THREADS;

use super::{Attempt, Launcher, Part, Purpose, Queue, Selection, Stop, staged_bytes};
use crate::array::Bound;
use crate::base::Error;
use crate::cuda::Gpu;
use crate::cuda::memory::{PinnedMemory, Slot, Staging, in_pieces, pipeline};
use crate::kernel::{Kernel, Refusal};
use crate::reduce::{Partial, Tree};

thread_local! {
    static CHUNKS_RETURNED: Cell<u64> = const { Cell::new(0) };
}

/// How many chunks have had their results taken by this thread. Until a call's first, it has changed nothing on the host.
pub(crate) fn chunks_returned() -> u64 {
    CHUNKS_RETURNED.get()
}

/// Some consecutive rows of a batch, whose host operands fit in staging memory.
pub(crate) trait Chunk: Sync {
    /// The row of the batch that its launch numbers 0.
    fn first_row(&self) -> usize;

    /// Its rows, as a reduction counts them.
    fn rows(&self) -> usize;

    /// The arrays that it may have to stage.
    fn parts(&self) -> impl Iterator<Item = Part<'_>>;

    /// What it packs of the part in this position, which is in host memory and not empty.
    fn selection(&self, position: usize, part: Part<'_>) -> Selection;

    /// The rows that a warp of its entry point computes at once.
    fn rows_per_warp(&self) -> usize {
        WARP_THREADS
    }

    /// Queues its launches.
    fn launch(&self, launcher: &mut Launcher<'_>) -> Result<(), Error>;
}

/// How the host finishes a reduction, from what each chunk returns after its outputs.
#[derive(Clone, Copy)]
pub(crate) struct Reduction<'a> {
    /// The layout of the result.
    pub partial: Partial<'a>,
    /// Whether a chunk returns the value of every row, to be added in order. Otherwise it returns its subtree's result.
    pub strict: bool,
}

/// What all the chunks of one call share.
pub(crate) struct Transfer<'a> {
    pub gpu: &'a Gpu,
    pub kernel: &'static Kernel,
    pub uniforms: &'a [u64],
    /// The host's threads, which pack and unpack.
    pub threads: usize,
    /// Whether the entry point counts true rows.
    pub counts: bool,
    pub reduction: Option<Reduction<'a>>,
    pub attempt: Attempt<'a>,
}

impl Transfer<'_> {
    /// Runs every chunk and waits for it. The context must be current, and no array may be in use in another stream.
    ///
    /// `store` is given the result of a reduction. What this returns is the number of true rows, if they are counted.
    pub fn run<'t, C: Chunk>(
        &self,
        tables: impl Iterator<Item = Bound<'t>> + Clone,
        chunk_count: usize,
        chunk: impl Fn(usize) -> C,
        store: impl FnOnce(Partial<'_>, &[u64]) -> Result<(), Error>,
    ) -> Result<u64, Stop> {
        let context = self.gpu.context();
        let stream = self.gpu.stream.cu_stream();
        let run = |Staging { slots, tables: table_memory, words, tree }: &mut Staging| {
            self.gpu.send_tables(tables, table_memory, slots, self.threads)?;
            // A lone chunk's subtree is the whole tree, and need not be copied.
            let merged = self.reduction.filter(|reduction| reduction.strict || chunk_count != 1);
            if let Some(reduction) = merged {
                reduction.start(tree)?;
            }
            let mut true_rows = 0;
            let start =
                |index, slot: &mut Slot, stream| self.start(&chunk(index), &table_memory.words, slot, stream, words);
            let finish = |index, slot: &mut Slot| {
                let chunk = chunk(index);
                true_rows += self.finish(&chunk, slot)?;
                if let Some(reduction) = merged {
                    // SAFETY: the chunk returned this after its outputs.
                    unsafe { reduction.merge(slot.host.at(Ends::of(&chunk).outputs), chunk.rows(), tree) }?;
                }
                Ok::<_, Stop>(())
            };
            pipeline(context, slots, stream, chunk_count, start, finish)?;
            if let Some(reduction) = merged {
                store(reduction.partial, reduction.finish(tree)?)?;
            } else if let Some(Reduction { partial, .. }) = self.reduction {
                let returned = slots[0].host.at(Ends::of(&chunk(0)).outputs);
                // SAFETY: the chunk returned one partial result after its outputs, whose end is aligned.
                store(partial, unsafe { std::slice::from_raw_parts(returned.cast(), partial.words()) })?;
            }
            Ok(true_rows)
        };
        self.gpu.shared.staging.with(|staging| {
            let outcome = run(staging);
            if outcome.is_err() || chunk_count == 0 {
                // No chunk may have waited for the tables, whose memory the next call reuses.
                let _ = context.wait(stream);
            }
            outcome
        })
    }

    /// Launches a chunk that has nothing in host memory, and leaves it to `queue`. Says whether the queue took it.
    ///
    /// The kernel must have no extents, since nothing would look at their needs.
    pub fn defer<'t>(
        &self,
        queue: &Queue,
        tables: impl Iterator<Item = Bound<'t>> + Clone,
        chunk: &impl Chunk,
    ) -> Result<bool, Error> {
        queue.add(self.gpu, self.kernel, |Staging { slots, tables: table_memory, words, .. }, status| {
            self.gpu.send_tables(tables, table_memory, slots, self.threads)?;
            chunk.launch(&mut Launcher {
                rows_per_warp: chunk.rows_per_warp(),
                gpu: self.gpu,
                stream: self.gpu.stream.cu_stream(),
                staging: 0,
                returned: 0,
                workspace: &mut slots[0].workspace,
                words,
                kernel: self.kernel,
                attempt: self.attempt,
                status,
                uniforms: self.uniforms,
                tables: &table_memory.words,
            })
        })
    }

    /// Queues everything for one chunk.
    fn start(
        &self,
        chunk: &impl Chunk,
        tables: &[[u64; 2]],
        slot: &mut Slot,
        stream: CUstream,
        words: &mut Vec<u64>,
    ) -> Result<(), Error> {
        let context = self.gpu.context();
        let ends = Ends::of(chunk);
        let returned_bytes = self.reduction.map_or(0, |reduction| reduction.returned_bytes(chunk.rows()));
        let end = ends.outputs.saturating_add(returned_bytes);
        slot.reserve(context, end)?;
        self.copy(chunk, &slot.host, Direction::Pack, ends.inputs);

        let staging = slot.device.address;
        // SAFETY: both buffers hold the whole chunk, and the pipeline waits before the slot is used again.
        unsafe { slot.host.send(context, ends.inputs, staging, stream) }?;
        let extents = self.kernel.signature.extents.len();
        let status = if self.has_status() { slot.status.arm(context, extents, stream)? } else { 0 };
        chunk.launch(&mut Launcher {
            rows_per_warp: chunk.rows_per_warp(),
            gpu: self.gpu,
            stream,
            staging,
            returned: staging + ends.outputs as u64,
            workspace: &mut slot.workspace,
            words,
            kernel: self.kernel,
            attempt: self.attempt,
            status,
            uniforms: self.uniforms,
            tables,
        })?;
        // SAFETY: as for the copy in.
        unsafe { slot.host.receive(context, ends.inputs..end, staging + ends.inputs as u64, stream) }?;
        if self.has_status() { slot.status.fetch(context, stream) } else { Ok(()) }
    }

    /// Takes the results of a chunk that has been waited for, and gives the rows that it counted.
    fn finish(&self, chunk: &impl Chunk, slot: &mut Slot) -> Result<u64, Stop> {
        let extents = self.kernel.signature.extents.len();
        if extents > 0
            && self.attempt.purpose != Purpose::Performance
            && let Some(needs) = slot.status.shortfall()
        {
            return Err(Stop::Short(needs[..extents].iter().map(|&need| need as usize).collect()));
        }
        let refused =
            |refusal: Refusal| self.kernel.refused(Refusal { row: chunk.first_row() + refusal.row, ..refusal });
        let true_rows = if self.has_status() { slot.status.read().map_err(refused)? } else { 0 };
        let ends = Ends::of(chunk);
        CHUNKS_RETURNED.set(chunks_returned() + 1);
        self.copy(chunk, &slot.host, Direction::Unpack, ends.outputs - ends.inputs);
        Ok(true_rows)
    }

    fn has_status(&self) -> bool {
        self.counts || !self.kernel.checks.is_empty() || !self.kernel.signature.extents.is_empty()
    }

    /// Packs the chunk's host inputs, or unpacks its host outputs. They take `bytes` of `pinned`.
    fn copy(&self, chunk: &impl Chunk, pinned: &PinnedMemory, direction: Direction, bytes: usize) {
        if bytes == 0 {
            return;
        }
        let is_output = direction == Direction::Unpack;
        in_pieces(self.threads, bytes, |piece| {
            for (position, part) in chunk.parts().enumerate().filter(|(_, part)| part.is_output == is_output) {
                let own = piece.of(part.len);
                if own.is_empty() {
                    continue;
                }
                let Selection { walk, shift, first } = chunk.selection(position, part);
                for column in 0..part.operand.columns() {
                    let origin = part.operand.column(column).wrapping_offset(shift);
                    let packed = pinned.at(part.offset + column * part.pitch + own.start * walk.size);
                    let elements = first + own.start..first + own.end;
                    // SAFETY: the elements are within the chunk, the buffer holds all of it, and pieces are disjoint.
                    // Outputs are unpacked only if no row was refused, so the kernel has written all of them.
                    unsafe {
                        match direction {
                            Direction::Pack => walk.gather(origin, elements, packed),
                            Direction::Unpack => walk.scatter(packed, origin, elements),
                        }
                    }
                }
            }
        });
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Pack,
    Unpack,
}

/// Where a chunk's inputs end in staging memory, and where its outputs do.
struct Ends {
    inputs: usize,
    outputs: usize,
}

impl Ends {
    fn of(chunk: &impl Chunk) -> Self {
        Self {
            inputs: staged_bytes(chunk.parts().take_while(|part| !part.is_output)),
            outputs: staged_bytes(chunk.parts()),
        }
    }
}

impl<'a> Reduction<'a> {
    /// The layout of what a chunk of so many rows returns.
    pub fn returned(self, rows: usize) -> Partial<'a> {
        if self.strict { Partial { width: rows * self.partial.width, ..self.partial } } else { self.partial }
    }

    pub fn returned_bytes(self, rows: usize) -> usize {
        self.returned(rows).words().saturating_mul(size_of::<u64>())
    }

    /// A strict sum is the tree's one leaf, which every row is added to before it is pushed.
    fn start(self, tree: &mut Tree) -> Result<(), Error> {
        tree.clear();
        if self.strict {
            self.partial.clear(tree.next(self.partial)?);
        }
        Ok(())
    }

    /// Adds what a chunk returned to the tree: as its next leaf or, in a strict sum, to its one leaf.
    ///
    /// # Safety
    ///
    /// `returned` must be what a chunk of so many rows returned.
    unsafe fn merge(self, returned: *const u8, rows: usize, tree: &mut Tree) -> Result<(), Error> {
        let next = tree.next(self.partial)?.as_mut_ptr();
        if !self.strict {
            // SAFETY: the chunk returned one partial result.
            unsafe { next.copy_from_nonoverlapping(returned.cast(), self.partial.words()) };
            tree.push(self.partial, 0);
        } else if rows > 0 {
            for (totals, values) in self.partial.parts().zip(self.returned(rows).parts()) {
                for column in 0..totals.columns {
                    let into = totals.within(next.cast()).column(column);
                    let from = values.within(returned.cast_mut()).column(column);
                    // SAFETY: the chunk returned that many rows of each column, and `next` is a whole partial result.
                    unsafe { totals.fold.accumulate(into, from, rows, self.partial.width) };
                }
            }
        }
        Ok(())
    }

    fn finish(self, tree: &mut Tree) -> Result<&[u64], Error> {
        if self.strict {
            tree.push(self.partial, 0);
        }
        tree.finish(self.partial)
    }
}
