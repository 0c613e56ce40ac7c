//! Which entry points can run a job, and their source.

use rowjet_templates::cuda as templates;

use crate::job::{Job, Work};
use crate::kernel::{GpuCode, GpuEntry, GridCode, Kernel};
use crate::reduce::Op;

/// One `__global__` function of a kernel.
#[derive(Clone, Copy)]
pub(super) enum Entry {
    /// One that was generated, which takes the batch as a run of rows.
    Rows(&'static GpuEntry),
    /// One that takes it as a matrix. There are ten for every kernel, so they are written out only when compiled.
    Grid { code: &'static GridCode, work: GridWork, nested: bool, has_memory: bool },
}

/// What a grid entry does with the outputs. A strict sum stores them, for the host to add.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum GridWork {
    Store,
    Count,
    Tree(Op),
}

/// What tells an entry from every other in the process.
pub(super) type Key = (usize, Option<(GridWork, bool)>);

impl Entry {
    /// The job's entries in this code: the fast one, and the one for any layout.
    pub fn pair(job: &Job<'_>, code: &'static GpuCode) -> Option<[Self; 2]> {
        if let Some(work) = GridWork::of(job) {
            let code = code.grid.as_ref()?;
            return Some([false, true].map(|nested| Self::Grid {
                code,
                work,
                nested,
                has_memory: job.kernel.memory > 0,
            }));
        }
        let entries = if job.is_counting() { &code.count } else { &code.map }.as_ref()?;
        Some([&entries.contiguous, &entries.strided].map(Self::Rows))
    }

    pub fn key(self) -> Key {
        match self {
            Self::Rows(entry) => (std::ptr::from_ref(entry).addr(), None),
            Self::Grid { code, work, nested, .. } => (std::ptr::from_ref(code).addr(), Some((work, nested))),
        }
    }

    /// The rows that a thread takes at a time.
    pub fn rows_per_thread(self) -> u32 {
        match self {
            Self::Rows(entry) => entry.rows_per_thread,
            Self::Grid { code, .. } => code.steps,
        }
    }

    pub fn symbol(self) -> String {
        match self {
            Self::Rows(entry) => entry.symbol.into(),
            Self::Grid { code, work, nested, .. } => format!("{}_{}_{}", code.job, work.name(), layout(nested)),
        }
    }

    /// The whole module, given the kernel's common source.
    pub fn module(self, common: &str) -> String {
        match self {
            Self::Rows(entry) => [common, entry.source].concat(),
            Self::Grid { code, work, nested, has_memory } => {
                // Unless it is told how few blocks are enough, the compiler saves registers by delaying the loads.
                let is_light = matches!(work, GridWork::Tree(_)) && !nested && code.steps >= 4;
                let blocks = if has_memory {
                    ", 1"
                } else if is_light {
                    ", 4"
                } else {
                    ""
                };
                let entry = format!(
                    "extern \"C\" __global__ void __launch_bounds__(RJ_BLOCK_THREADS{blocks})\n\
                     {}(const rj_grid<{}, RJ_{}, rj_{}> launch) {{\n    launch.run();\n}}\n",
                    self.symbol(),
                    code.job,
                    work.name().to_uppercase(),
                    layout(nested),
                );
                [common, templates::COMBINE, templates::GRID, code.source, &entry].join("\n")
            }
        }
    }
}

impl GridWork {
    /// `None` for a job that the generated entries run.
    pub fn of(job: &Job<'_>) -> Option<Self> {
        match job.work {
            Work::Reduce(reduce) => Some(if reduce.strict { Self::Store } else { Self::Tree(reduce.op) }),
            Work::Store => job.kernel.block.as_ref().map(|_| Self::Store),
            Work::Count => job.kernel.block.as_ref().map(|_| Self::Count),
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Store => "store",
            Self::Count => "count",
            Self::Tree(Op::Sum) => "sum",
            Self::Tree(Op::Min) => "min",
            Self::Tree(Op::Max) => "max",
        }
    }
}

fn layout(nested: bool) -> &'static str {
    if nested { "nested" } else { "plain" }
}

/// The symbol and the whole CUDA module of each of a kernel's grid entries.
pub fn grid_modules(kernel: &'static Kernel) -> Vec<(String, String)> {
    let Some(code) = &kernel.cuda.grid else { return Vec::new() };
    let counts = kernel.block.is_some() && kernel.is_countable();
    let works = [Op::Sum, Op::Min, Op::Max].map(GridWork::Tree).into_iter().chain([GridWork::Store]);
    let works = works.chain(counts.then_some(GridWork::Count));
    let has_memory = kernel.memory > 0;
    let entries = works.flat_map(|work| [false, true].map(|nested| Entry::Grid { code, work, nested, has_memory }));
    entries.map(|entry| (entry.symbol(), entry.module(kernel.cuda.common))).collect()
}
