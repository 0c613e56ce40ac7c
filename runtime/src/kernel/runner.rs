//! Running a kernel's CPU code on one thread, with the scratch memory that its rows turn out to need.

use std::cell::Cell;
use std::sync::{Condvar, Mutex, PoisonError};

use smallvec::SmallVec;

use super::{Capacities, CpuFn, CpuRows, Kernel, Needs, Refusal, SHORT};
use crate::array::memory::{Use, WorkMemory};
use crate::base::Error;

/// A tile that would take more memory than this is computed one lane at a time. Its time goes to waiting for that
/// memory, so more lanes gain little.
const MOST_TILE_BYTES: usize = 512 << 20;

/// A kernel's loop over tiles, for one instruction set.
#[derive(Clone, Copy)]
pub(crate) struct TileLoop {
    pub function: CpuFn,
    /// What the number of rows must be a multiple of.
    pub lanes: usize,
}

/// The error of one row.
#[derive(Debug)]
pub(crate) struct Failure {
    /// It counts from the start of the batch.
    pub row: usize,
    pub error: Box<Error>,
}

/// The scratch memory that all the threads of one call may hold at once. A thread that would exceed it waits its turn.
pub(crate) struct Allowance {
    limit: usize,
    state: Mutex<Holdings>,
    released: Condvar,
}

#[derive(Default)]
struct Holdings {
    bytes: usize,
    /// Whether any thread has had to wait. Until then, none needs the system call that wakes it.
    is_contended: bool,
}

/// Some of an [`Allowance`], until this is dropped.
struct Held<'a> {
    allowance: &'a Allowance,
    bytes: usize,
}

/// One thread's scratch memory, and the code that uses it.
pub(crate) struct Runner<'a> {
    kernel: &'static Kernel,
    code: TileLoop,
    /// What replaces `code` once a tile would be too large. `None` if there is no such code, or it is in use already.
    one_lane: Option<CpuFn>,
    capacities: Capacities,
    /// The greatest needs of the tile that was last short.
    needs: SmallVec<[Cell<usize>; 8]>,
    memory: WorkMemory,
    allowance: &'a Allowance,
    held: Option<Held<'a>>,
}

impl<'a> Runner<'a> {
    /// `code` and `one_lane` must be this kernel's.
    pub fn new(
        kernel: &'static Kernel,
        code: TileLoop,
        one_lane: Option<CpuFn>,
        capacities: Capacities,
        allowance: &'a Allowance,
    ) -> Result<Self, Error> {
        let needs = capacities.iter().map(|_| Cell::new(0)).collect();
        let one_lane = one_lane.filter(|_| code.lanes > 1);
        let memory = WorkMemory::none(Use::Scratch);
        let mut runner = Self { kernel, code, one_lane, capacities, needs, memory, allowance, held: None };
        runner.take_memory()?;
        Ok(runner)
    }

    /// Computes `rows.count` rows, of which the first is `first_row` of the batch. It stops at the first that fails.
    ///
    /// # Safety
    ///
    /// As for a [`CpuFn`], but for the scratch memory, capacities and needs, which this supplies. The columns must go on
    /// to a whole number of tiles, by repeating the last row.
    pub unsafe fn run(&mut self, rows: &CpuRows<'_>, first_row: usize) -> Result<(), Failure> {
        let mut start = 0;
        loop {
            let tiles = CpuRows {
                start,
                count: rows.count.next_multiple_of(self.code.lanes),
                scratch: self.memory.address(),
                capacities: &self.capacities,
                needs: &self.needs,
                ..*rows
            };
            // SAFETY: the caller vouches for the rows, and the memory is enough for a tile at these capacities.
            let Err(refusal) = (unsafe { (self.code.function)(&tiles) }) else { return Ok(()) };
            // The padding fails only if the last row does.
            let row = first_row + refusal.row.min(rows.count - 1);
            let failure = |error| Failure { row, error: Box::new(error) };
            if refusal.check != SHORT {
                return Err(failure(self.kernel.refused(Refusal { row, ..refusal })));
            }
            start = refusal.row;
            self.grow().map_err(failure)?;
        }
    }

    /// Makes room for the tile that was short.
    fn grow(&mut self) -> Result<(), Error> {
        let needs: Needs = self.needs.iter().map(Cell::get).collect();
        debug_assert!(self.capacities.is_short(&needs));
        // The needs are the greatest of any lane, so each row alone may still be within the limit.
        match self.capacities.raise(&needs) {
            Err(error) if !self.use_one_lane() => Err(error),
            _ => self.take_memory(),
        }
    }

    /// Whether there was such code to change to.
    fn use_one_lane(&mut self) -> bool {
        let Some(function) = self.one_lane.take() else { return false };
        self.code = TileLoop { function, lanes: 1 };
        true
    }

    /// Replaces the memory by enough for a tile at the present capacities.
    fn take_memory(&mut self) -> Result<(), Error> {
        let row_bytes = self.capacities.row_bytes();
        if row_bytes == 0 {
            return Ok(());
        }
        if !self.allowance.suits_a_tile(self.code.lanes, row_bytes) {
            self.use_one_lane();
        }
        let bytes = row_bytes.saturating_mul(self.code.lanes);
        // A thread holds nothing while it waits, so two cannot wait for each other.
        self.memory = WorkMemory::none(Use::Scratch);
        self.held = None;
        self.held = Some(self.allowance.hold(bytes));
        self.memory = WorkMemory::new(Use::Scratch, bytes)?;
        Ok(())
    }
}

impl Allowance {
    pub fn new(limit: usize) -> Self {
        Self { limit, state: Mutex::default(), released: Condvar::new() }
    }

    /// Whether so many rows, of so many bytes each, should be computed side by side.
    pub fn suits_a_tile(&self, lanes: usize, row_bytes: usize) -> bool {
        row_bytes.saturating_mul(lanes) <= self.limit.min(MOST_TILE_BYTES)
    }

    /// Waits until the other threads leave so many bytes, or hold none.
    fn hold(&self, bytes: usize) -> Held<'_> {
        let bytes = bytes.min(self.limit);
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        while state.bytes > self.limit - bytes {
            state.is_contended = true;
            state = self.released.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        state.bytes += bytes;
        Held { allowance: self, bytes }
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        let mut state = self.allowance.state.lock().unwrap_or_else(PoisonError::into_inner);
        state.bytes -= self.bytes;
        if state.is_contended {
            self.allowance.released.notify_all();
        }
    }
}
