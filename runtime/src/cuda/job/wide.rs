//! How the warps of `wide.cu` cover a matrix.
//!
//! A *group* is the 32 consecutive rows of one column that a warp computes at once. A *task* is a power of two of groups,
//! which one warp reduces to a partial result. Further launches then join those. No choice made here changes the bits.

use rowjet_abi::{Operand, WARP_THREADS, WIDE_FAN_IN, WIDE_RADIX};

use crate::base::Error;
use crate::cuda::Grid;
use crate::cuda::compile::Function;
use crate::cuda::launch::Launcher;
use crate::job::{Job, Matrix};

/// Tasks grow until a warp has no more than this many. Fewer would leave warps idle at the end, and more would leave more
/// partial results to join.
const MOST_TASKS_FOR_A_WARP: usize = 8;

/// A task numbers its rows with 32 bits.
const MOST_GROUPS: usize = 1 << 26;

/// A task clears, folds and joins each number of a scattered output, which takes as long as this many of a row's
/// operations. Tasks grow until their rows cost more than that.
const SCATTERED_NUMBER_COST: u64 = 8;

/// Each number of a partial result takes a word.
const CELL_BYTES: usize = size_of::<u64>();

pub(super) struct WideTasks<'a> {
    /// The outputs that are reduced.
    reduced: &'a [Operand<'a>],
    function: Function,
    columns: usize,
    /// The groups in a task, and the tasks down each column.
    groups: usize,
    tasks: usize,
    /// The warps of the first launch.
    grid: Grid,
}

impl<'a> WideTasks<'a> {
    /// Takes the smallest tasks that are worth their partial results, and that there is memory for.
    pub fn new(job: &'a Job<'a>, matrix: Matrix, function: Function, launcher: &Launcher<'_>) -> Result<Self, Error> {
        let context = launcher.gpu.context();
        let all_groups = matrix.rows.div_ceil(WARP_THREADS).max(1);
        let reduced = job.unstored();
        let mut plan =
            Self { reduced, function, columns: matrix.columns, groups: 1, tasks: all_groups, grid: Grid::of(1) };
        let scattered_cost = (plan.scattered_numbers() as u64).saturating_mul(SCATTERED_NUMBER_COST);
        loop {
            let all_tasks = plan.tasks.saturating_mul(plan.columns);
            let wanted_warps = all_tasks.min(function.wave_warps());
            let task_cost = ((plan.groups * WARP_THREADS) as u64).saturating_mul(job.cost);
            let can_grow = plan.tasks > 1 && plan.groups < MOST_GROUPS;
            if !can_grow || (all_tasks <= MOST_TASKS_FOR_A_WARP * wanted_warps && task_cost >= scattered_cost) {
                let warp_bytes = launcher.warp_bytes().saturating_add(plan.stack_bytes());
                let wanted_bytes = warp_bytes.saturating_mul(wanted_warps).saturating_add(plan.partial_bytes());
                let bytes = launcher.gpu.scratch.allowance(context, wanted_bytes)?;
                let warps = bytes.saturating_sub(plan.partial_bytes()).checked_div(warp_bytes).unwrap_or(wanted_warps);
                let is_balanced = plan.partial_bytes() <= bytes / 2 && all_tasks <= MOST_TASKS_FOR_A_WARP * warps;
                if !can_grow || bytes == wanted_bytes || is_balanced {
                    return Ok(Self { grid: Grid::spread(warps, function, context), ..plan });
                }
            }
            plan.groups *= 2;
            plan.tasks = all_groups.div_ceil(plan.groups);
        }
    }

    /// Adds the words of `rj_wide` that follow its layout, and makes all the launches.
    ///
    /// # Safety
    ///
    /// The words so far must be the rest of the parameter, and reach only the call's arrays and the chunk's own memory.
    pub unsafe fn launch(&self, launcher: &mut Launcher<'_>, first_row: usize) -> Result<(), Error> {
        let Launcher { gpu, stream, .. } = *launcher;
        let sizes = [first_row, self.columns, self.groups, self.tasks, self.stack_len()];
        launcher.words.extend(sizes.map(|size| size as u64));
        let first_cells = (0..=self.reduced.len()).map(|output| count(&self.reduced[..output]));
        launcher.words.extend(first_cells.map(|cell| cell as u64));
        // The stacks, the partial results and the span. They are set for each launch.
        let unknown = [0; 3];
        let first_unknown = launcher.words.len();
        launcher.words.extend(unknown);

        // Scratch memory holds the rows' own arrays, then the stacks, and then the partial results.
        let warps = self.grid.threads() / WARP_THREADS;
        let stacks = warps.saturating_mul(launcher.warp_bytes());
        let partials = warps.saturating_mul(self.stack_bytes()).saturating_add(stacks);
        launcher.with_scratch(partials.saturating_add(self.partial_bytes()), |words, address| {
            let mut launch = |grid, span: usize| {
                words[first_unknown..].copy_from_slice(&[
                    address + stacks as u64,
                    address + partials as u64,
                    span as u64,
                ]);
                // SAFETY: as the caller promises, and the scratch memory is these launches' own.
                unsafe { gpu.launch(self.function, grid, stream, words) }
            };
            launch(self.grid, 0)?;
            let mut span = 1;
            loop {
                let parents = self.tasks.div_ceil(span * WIDE_FAN_IN);
                launch(self.joining_grid(parents), span)?;
                if parents == 1 {
                    return Ok(());
                }
                span *= WIDE_FAN_IN;
            }
        })
    }

    /// A thread for each number of each parent, up to one wave.
    fn joining_grid(&self, parents: usize) -> Grid {
        let Function { block_threads, wave, .. } = self.function;
        let widest = self.reduced.iter().map(Operand::count).max().unwrap_or(0);
        let threads = widest.saturating_mul(parents).saturating_mul(self.columns);
        Grid { blocks: threads.div_ceil(block_threads).clamp(1, wave), block_threads }
    }

    fn scattered_numbers(&self) -> usize {
        self.reduced.iter().filter(|output| output.is_scattered()).map(Operand::count).sum()
    }

    /// The partial results in a warp's stack.
    fn stack_len(&self) -> usize {
        let for_emitting = self.groups.ilog2().div_ceil(WIDE_RADIX.ilog2()) as usize * WIDE_RADIX;
        // A scattered number has its progress, and a subtree for each level of the binary tree over the task's rows.
        let for_scattering = 1 + (self.groups * WARP_THREADS).ilog2() as usize;
        if self.scattered_numbers() > 0 { for_emitting.max(for_scattering) } else { for_emitting }
    }

    fn stack_bytes(&self) -> usize {
        self.stack_len() * count(self.reduced) * CELL_BYTES
    }

    /// The memory for the partial results of all the tasks.
    fn partial_bytes(&self) -> usize {
        (count(self.reduced) * CELL_BYTES).saturating_mul(self.tasks).saturating_mul(self.columns)
    }
}

/// The numbers in some outputs.
fn count(outputs: &[Operand<'_>]) -> usize {
    outputs.iter().map(Operand::count).sum()
}
