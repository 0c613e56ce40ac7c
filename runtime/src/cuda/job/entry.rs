//! Which entry points can run a job, and their source.

use rowjet_abi::{Access, Axes, BLOCK_THREADS, Operand, WARP_THREADS};
use rowjet_templates::{cuda as templates, fill};

use crate::array::Bound;
use crate::base::{Error, KernelFormat, Settings};
use crate::cuda::Gpu;
use crate::cuda::compile::{EntryPoint, Key};
use crate::job::{Job, Work};
use crate::kernel::{GpuCode, GpuEntry, GridCode, Kernel};
use crate::reduce::Op;

/// The first major compute capability that has TMA, by which `records.cu` sends records from shared memory.
const FIRST_WITH_TMA: u32 = 9;

/// A reduction whose threads take at least this many rows at a time is light: its time goes on loads, not arithmetic.
const LIGHT_STEPS: u32 = 4;

/// The thread blocks of a light reduction that the compiler must fit on a multiprocessor, which bounds its registers.
const LIGHT_LEAST_BLOCKS: u32 = 4;

/// The numbers in a row's inputs from which they count as many.
const MANY_NUMBERS: usize = 32;

/// A warp for each row pays while a multiprocessor has no more rows than this. Past that the warps wait their turn, and each
/// repeats in all its threads whatever they do not share out.
const MOST_WARP_ROWS: usize = 32;

/// What tells `launch.cu` that a batch has one axis.
const ONE_AXIS: &str = "#define RJ_ONE_AXIS\n";

/// A job's entry points in one language.
pub(super) struct Entries {
    /// For contiguous columns, or for one stride down the rows and one across the columns.
    pub fast: Entry,
    /// For any layout.
    pub general: Entry,
    /// For any layout, with a whole warp for each row.
    by_warps: Option<Entry>,
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    kernel: &'static Kernel,
    code: &'static GpuCode,
    format: KernelFormat,
    family: Family,
    shared_bytes: u32,
}

#[derive(Clone, Copy)]
enum Family {
    /// One that was generated, which takes the batch as a run of rows.
    Map(&'static GpuEntry),
    /// A strided one of those, compiled for a batch with one axis.
    Line(&'static GpuEntry),
    /// The one that gives a whole warp to each row.
    ByWarps(&'static GpuEntry),
    /// One that takes it as a matrix.
    Grid(GridEntry),
}

/// An instance of `grid.cu` or `wide.cu`. There are ten or more for every kernel, so they are written out only when they are compiled.
#[derive(Clone, Copy)]
pub(crate) struct GridEntry {
    pub code: &'static GridCode,
    pub work: GridWork,
    /// Whether it takes any layout.
    pub is_nested: bool,
    pub has_scratch: bool,
    /// Whether its row gathers from a block, and needs registers for many loads at once: it reads many numbers, or has a
    /// fixed amount of work and no other loads of its own.
    pub gathers_widely: bool,
    /// Whether it is one of `wide.cu`.
    pub is_wide: bool,
}

/// What a grid entry point does with the results. A strict sum stores them, for the host to add.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum GridWork {
    Store,
    Count,
    Tree(Op),
    /// It sums those that are always summed, and stores the others.
    StoreAndSum,
}

impl Entries {
    /// CUDA if the settings allow it and there is a compiler, and otherwise PTX if they allow that and the job has any.
    pub fn choose(gpu: &Gpu, job: &Job<'_>, settings: &Settings) -> Result<Self, Error> {
        let takes_ptx =
            settings.format != Some(KernelFormat::Cuda) && !gpu.shared.modules.has_compiler(gpu.context(), settings);
        if takes_ptx && let Some(entries) = Self::new(gpu, job, KernelFormat::Ptx) {
            return Ok(entries);
        }
        gpu.check_compiler(job.kernel.name, settings)?;
        Self::new(gpu, job, KernelFormat::Cuda).ok_or_else(|| job.kernel.mismatch())
    }

    /// The entry point with a warp for each row, if the job's rows are few and long.
    pub fn for_long_rows(&self, gpu: &Gpu, job: &Job<'_>, settings: &Settings) -> Option<Entry> {
        self.by_warps.filter(|_| {
            let rows = job.batch.rows;
            let are_few = rows <= MOST_WARP_ROWS * gpu.context().multiprocessors as usize;
            settings.prefers_warp_rows || (are_few && entries_of_a_row(job) >= WARP_THREADS)
        })
    }

    /// Estimated nanoseconds to load whichever of them the job will need.
    pub fn loading_time(gpu: &Gpu, job: &Job<'_>, settings: &Settings) -> f64 {
        let candidates = |entries: Self| match entries.for_long_rows(gpu, job, settings) {
            Some(entry) => vec![entry],
            None => vec![entries.fast, entries.general],
        };
        let each = |format| Self::new(gpu, job, format).into_iter().flat_map(candidates);
        if each(KernelFormat::Ptx).chain(each(KernelFormat::Cuda)).any(|entry| gpu.shared.modules.is_loaded(&entry)) {
            return 0.0;
        }
        each(KernelFormat::Cuda).map(|entry| gpu.loading_time(&entry, settings)).fold(f64::INFINITY, f64::min)
    }

    fn new(gpu: &Gpu, job: &Job<'_>, format: KernelFormat) -> Option<Self> {
        let kernel = job.kernel;
        let code = if format == KernelFormat::Cuda { &kernel.cuda } else { kernel.ptx.as_ref()? };
        let [fast, general] = match GridWork::of(job) {
            Some(work) => {
                let is_wide = work.is_wide(kernel, job.matrix().columns > 1);
                GridEntry::pair(kernel, code.grid.as_ref()?, work, is_wide).map(Family::Grid)
            }
            None => {
                let entries = if job.is_counting() { &code.count } else { &code.map }.as_ref()?;
                let is_light = entries.strided.rows_per_thread > 1;
                let is_line = is_light && format == KernelFormat::Cuda && job.batch.rank <= 1;
                let strided = if is_line { Family::Line } else { Family::Map };
                [Family::Map(&entries.contiguous), strided(&entries.strided)]
            }
        };
        let has_tma = gpu.context().capability.major >= FIRST_WITH_TMA;
        let shared_bytes = if has_tma { code.staged_record_bytes * BLOCK_THREADS } else { 0 };
        let entry = |family| Entry { kernel, code, format, family, shared_bytes };
        let stores_rows = job.work == Work::Store && GridWork::of(job).is_none();
        let by_warps = code.by_warps.as_ref().filter(|_| stores_rows).map(Family::ByWarps).map(entry);
        Some(Self { fast: entry(fast), general: entry(general), by_warps })
    }
}

/// A guess at the length of a row's loops: that of its slices, or if it has none, its share of the tables.
fn entries_of_a_row(job: &Job<'_>) -> usize {
    let signature = &job.kernel.signature;
    let slices = signature.inputs.iter().zip(job.inputs()).filter(|(operand, _)| operand.access == Access::Slice);
    let share = |(operand, table): (&Operand<'_>, Bound<'_>)| {
        let entries = table.view.shape().first().copied().unwrap_or(0);
        if operand.offsets.is_some() { entries / job.batch.rows.max(1) } else { entries }
    };
    let in_slices = slices.map(|(_, slice)| slice.columns()).max();
    in_slices.or_else(|| signature.tables.iter().zip(job.tables()).map(share).max()).unwrap_or(0)
}

impl Entry {
    pub fn is_wide(&self) -> bool {
        matches!(self.family, Family::Grid(entry) if entry.is_wide)
    }

    /// The rows that a thread takes at a time.
    pub fn rows_per_thread(&self) -> usize {
        match self.family {
            Family::Map(entry) | Family::Line(entry) | Family::ByWarps(entry) => entry.rows_per_thread as usize,
            Family::Grid(entry) => entry.code.steps as usize,
        }
    }

    /// The rows that a warp computes at once.
    pub fn rows_per_warp(&self) -> usize {
        if matches!(self.family, Family::ByWarps(_)) { 1 } else { WARP_THREADS }
    }

    pub fn is_line(&self) -> bool {
        matches!(self.family, Family::Line(_))
    }
}

impl EntryPoint for Entry {
    fn kernel(&self) -> &'static str {
        self.kernel.name
    }

    fn key(&self) -> Key {
        match self.family {
            Family::Map(entry) | Family::ByWarps(entry) => Key::of(entry),
            Family::Line(entry) => Key::variant(entry, ONE_AXIS),
            Family::Grid(entry) => entry.key(),
        }
    }

    fn format(&self) -> KernelFormat {
        self.format
    }

    fn symbol(&self) -> String {
        match self.family {
            Family::Map(entry) | Family::Line(entry) | Family::ByWarps(entry) => entry.symbol.into(),
            Family::Grid(entry) => entry.symbol(),
        }
    }

    fn source(&self) -> String {
        match self.family {
            Family::Map(entry) | Family::ByWarps(entry) => self.code.common.text() + &entry.source.text(),
            Family::Line(entry) => [ONE_AXIS, &self.code.common.text(), &entry.source.text()].concat(),
            Family::Grid(entry) => entry.source(&self.code.common.text()),
        }
    }

    fn block_threads(&self) -> u32 {
        if self.is_wide() { WARP_THREADS as u32 } else { BLOCK_THREADS }
    }

    fn shared_bytes(&self) -> u32 {
        self.shared_bytes
    }
}

impl GridEntry {
    /// The one for plain layouts, and the one for any.
    fn pair(kernel: &Kernel, code: &'static GridCode, work: GridWork, is_wide: bool) -> [Self; 2] {
        let signature = &kernel.signature;
        let gathers_from_a_block = signature.tables.iter().any(|table| table.axes == Axes::Columns);
        let reads_many_numbers = signature.inputs.iter().map(Operand::count).sum::<usize>() >= MANY_NUMBERS;
        let only_gathers = kernel.survey.is_none() && signature.inputs.iter().all(|input| input.axes != Axes::All);
        let gathers_widely = gathers_from_a_block && (reads_many_numbers || only_gathers);
        let has_scratch = signature.has_scratch();
        [false, true].map(|is_nested| Self { code, work, is_nested, has_scratch, gathers_widely, is_wide })
    }

    pub fn key(&self) -> Key {
        Key::variant(self.code, (self.work, self.is_nested, self.is_wide))
    }

    pub fn symbol(&self) -> String {
        let family = if self.is_wide { "_wide" } else { "" };
        format!("{}{family}_{}_{}", self.code.job, self.work.name(), self.layout())
    }

    /// The whole module, given the source that its job follows.
    pub fn source(&self, common: &str) -> String {
        let texts = [
            ("bounds", &*self.launch_bounds()),
            ("symbol", &self.symbol()),
            ("family", if self.is_wide { "wide" } else { "grid" }),
            ("job", self.code.job),
            ("work", &self.work.name().to_uppercase()),
            ("layout", self.layout()),
        ];
        let mut parts = vec![common, templates::COMBINE, templates::GRID];
        if self.is_wide {
            parts.extend([templates::WARP_TREE, templates::WIDE]);
        }
        [parts.join("\n"), self.code.source.text(), fill(templates::GRID_ENTRY, &texts)].join("\n")
    }

    /// Unless it is told how few thread blocks are enough, the compiler saves registers by delaying the loads.
    fn launch_bounds(&self) -> String {
        let is_light = matches!(self.work, GridWork::Tree(_)) && !self.is_nested && self.code.steps >= LIGHT_STEPS;
        match self {
            Self { is_wide: true, .. } => format!("RJ_WARP, {}::LEAST_WARPS", self.code.job),
            Self { has_scratch: true, .. } => "RJ_BLOCK_THREADS, 1".into(),
            Self { gathers_widely: true, .. } => "RJ_BLOCK_THREADS, 2".into(),
            _ if is_light => format!("RJ_BLOCK_THREADS, {LIGHT_LEAST_BLOCKS}"),
            _ => "RJ_BLOCK_THREADS".into(),
        }
    }

    fn layout(&self) -> &'static str {
        if self.is_nested { "nested" } else { "plain" }
    }
}

impl GridWork {
    /// `None` for a job that the generated entry points run.
    pub(super) fn of(job: &Job<'_>) -> Option<Self> {
        match job.work {
            Work::Reduce(reduce) => Some(if reduce.strict { Self::Store } else { Self::Tree(reduce.op) }),
            Work::Store if job.reduce().is_some() => Some(Self::StoreAndSum),
            Work::Store => job.arguments.is_block.then_some(Self::Store),
            Work::Count => job.arguments.is_block.then_some(Self::Count),
        }
    }

    /// Whether `wide.cu` does this work for a kernel. Its warps read several columns badly, so it takes those only where
    /// `grid.cu` cannot: if a thread could not hold the results, or if a thread block might not have memory for its rows.
    fn is_wide(self, kernel: &Kernel, has_columns: bool) -> bool {
        let signature = &kernel.signature;
        let is_unbounded = !signature.extents.is_empty() || signature.outputs.iter().any(|it| !it.lengths.is_empty());
        match self {
            Self::Store | Self::Count => false,
            Self::StoreAndSum => true,
            Self::Tree(_) => signature.is_wide() && (!has_columns || is_unbounded),
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Store | Self::StoreAndSum => "store",
            Self::Count => "count",
            Self::Tree(Op::Sum) => "sum",
            Self::Tree(Op::Min) => "min",
            Self::Tree(Op::Max) => "max",
        }
    }
}

/// The symbol and the whole CUDA module of each of a kernel's grid entry points.
pub fn grid_modules(kernel: &'static Kernel) -> Vec<(String, String)> {
    let Some(code) = &kernel.cuda.grid else { return Vec::new() };
    let signature = &kernel.signature;
    let works = match !signature.summed().is_empty() {
        true => vec![GridWork::Tree(Op::Sum), GridWork::StoreAndSum],
        false => [Op::Sum, Op::Min, Op::Max].map(GridWork::Tree).into_iter().chain([GridWork::Store]).collect(),
    };
    let counts = signature.is_block() && signature.is_countable();
    let entries = works.into_iter().chain(counts.then_some(GridWork::Count)).flat_map(|work| {
        let mut families = vec![work.is_wide(kernel, false), work.is_wide(kernel, true)];
        families.dedup();
        families.into_iter().flat_map(move |is_wide| GridEntry::pair(kernel, code, work, is_wide))
    });
    entries.map(|entry| (entry.symbol(), entry.source(&kernel.cuda.common.text()))).collect()
}
