//! Memory to work in, which is kept from call to call so that it is neither allocated, zeroed nor faulted in again.
//!
//! Each thread keeps its own small blocks, and takes no lock for them. Large blocks go to one pool of bounded size.

use std::cell::Cell;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::host::{CACHE_LINE, zeroed};
use crate::base::Error;
use crate::base::process::PerProcess;

/// The largest block that a thread keeps for itself.
const THREAD_BYTES: usize = 4 << 20;

/// The most that the pool keeps, for all threads together.
const POOL_BYTES: usize = 1 << 30;

type Block = Vec<u64>;

thread_local! {
    // Taken and put back, not borrowed: a rayon worker that waits within one call may start another.
    static OWN: [Cell<Block>; USES] = const { [const { Cell::new(Vec::new()) }; USES] };
}

/// The large blocks that are not in use, the least recently used first.
static POOL: PerProcess<Mutex<Vec<Block>>> = PerProcess::new();

/// What a block is for. A thread keeps one small block for each use.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Use {
    Buffers,
    Scratch,
    PartialResults,
    Passes,
    ScatteredSums,
}

const USES: usize = Use::ScatteredSums as usize + 1;

/// Bytes that start at a cache line. They are initialised, but may hold anything.
#[derive(Debug)]
pub(crate) struct WorkMemory {
    block: Block,
    purpose: Use,
}

impl WorkMemory {
    /// No memory at all, at an address that is still aligned for any number.
    pub const fn none(purpose: Use) -> Self {
        Self { block: Vec::new(), purpose }
    }

    /// At least so many bytes.
    pub fn new(purpose: Use, bytes: usize) -> Result<Self, Error> {
        if bytes == 0 {
            return Ok(Self::none(purpose));
        }
        // A cache line allows for aligning the start.
        let words = bytes.saturating_add(CACHE_LINE).div_ceil(size_of::<u64>());
        let kept = match is_small(words) {
            true => OWN.try_with(|own| own[purpose as usize].take()).ok().filter(|block| block.len() >= words),
            false => take_from_pool(words),
        };
        Ok(Self { block: kept.map_or_else(|| zeroed(words), Ok)?, purpose })
    }

    /// The bytes that it holds on to.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.block[..])
    }

    /// Its start as so many words. It panics if it was not asked to hold them.
    pub fn words(&mut self, words: usize) -> &mut [u64] {
        let skipped =
            if words == 0 { 0 } else { (self.address().addr() - self.block.as_ptr().addr()) / size_of::<u64>() };
        &mut self.block[skipped..][..words]
    }

    pub fn address(&mut self) -> *mut u8 {
        self.block.as_mut_ptr().cast::<u8>().map_addr(|address| address.next_multiple_of(CACHE_LINE))
    }
}

impl Drop for WorkMemory {
    fn drop(&mut self) {
        let block = std::mem::take(&mut self.block);
        if !is_small(block.len()) {
            return_to_pool(block);
        } else if !block.is_empty() {
            let _ = OWN.try_with(|own| own[self.purpose as usize].set(block));
        }
    }
}

fn is_small(words: usize) -> bool {
    words <= THREAD_BYTES / size_of::<u64>()
}

fn pool() -> MutexGuard<'static, Vec<Block>> {
    POOL.get().lock().unwrap_or_else(PoisonError::into_inner)
}

/// The smallest block that has so many words.
fn take_from_pool(words: usize) -> Option<Block> {
    let mut pool = pool();
    let large_enough = (0..pool.len()).filter(|&position| pool[position].len() >= words);
    let best = large_enough.min_by_key(|&position| pool[position].len())?;
    Some(pool.remove(best))
}

fn return_to_pool(block: Block) {
    let bytes = |block: &Block| size_of_val(&block[..]);
    if bytes(&block) > POOL_BYTES {
        return;
    }
    let mut pool = pool();
    pool.push(block);
    while pool.iter().map(bytes).sum::<usize>() > POOL_BYTES {
        pool.remove(0);
    }
}
