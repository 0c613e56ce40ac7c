//! Printing CUDA C++: a row function for each kernel, and the jobs that tie it to the launch loops of the templates.

mod body;
mod grid;
pub mod header;
mod map;
mod parameter;
mod registers;
mod row;
mod runs;
mod wrapper;

use rowjet_templates::{cuda as templates, fill};

use super::gpu::{self, Code, Entry};
use super::listing::Results;
use super::names::Parameters;
use crate::kernel::library::Library;
use crate::kernel::{Kernel, Service};
use crate::schedule::Schedule;
use body::{Body, value_type};

/// What computes one row.
#[derive(Clone, Copy, PartialEq)]
enum Worker {
    Thread,
    /// All the threads of a warp, which share out its loops (`warp_rows.cu`).
    Warp,
}

impl Worker {
    /// The name of a kernel's row function.
    fn symbol(self, kernel: &Kernel) -> String {
        match self {
            Worker::Thread => kernel.symbol.clone(),
            Worker::Warp => format!("rj_warp_row_{}", kernel.symbol),
        }
    }
}

/// Kernels with all their entry points, and with the function that computes their uniform words.
pub fn file(kernels: &[&Kernel]) -> String {
    let print = |kernel: &&Kernel| {
        let entries = Entry::all(kernel).map(|kind| map::entry(kernel, kind)).chain(block_entries(kernel));
        let parts = [prepare(kernel), job(kernel)].into_iter().chain(entries);
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
    };
    let mut parts: Vec<String> = Vec::new();
    if kernels.iter().any(|kernel| kernel.is_block()) {
        parts.extend([templates::COMBINE, templates::GRID].map(String::from));
    }
    if kernels.iter().any(|kernel| !kernel.records.is_empty()) {
        parts.push(templates::RECORDS.into());
    }
    parts.extend(kernels.iter().map(print));
    let schedules = kernels.iter().flat_map(|kernel| [&kernel.staged.prepare, &kernel.staged.row]);
    let math = kernels.first().map_or(String::new(), |kernel| math(&kernel.library, schedules));
    unit(&math, &parts.join("\n"))
}

/// One kernel, for the runtime to compile an entry point at a time.
pub fn code(kernel: &Kernel) -> Code {
    let job = if kernel.records.is_empty() { job(kernel) } else { [templates::RECORDS, &job(kernel)].join("\n") };
    Code {
        common: unit(&math(&kernel.library, [&kernel.staged.row]), &job),
        entries: Entry::all(kernel).map(|kind| (kind, map::entry(kernel, kind))).collect(),
        by_warps: map::warp_entry(kernel),
        grid: (kernel.is_block() || kernel.supports(Service::Reduction)).then(|| grid::job(kernel)),
        staged_record_bytes: gpu::staging(kernel).iter().map(|field| field.bytes).sum(),
    }
}

fn unit(math: &str, kernels: &str) -> String {
    fill(templates::FILE, &[("prelude", &templates::prelude()), ("math", math), ("kernels", kernels)])
}

/// The row function, with its map job unless only the grid entry points can run it.
fn job(kernel: &Kernel) -> String {
    if kernel.is_block() { row::function(kernel, Worker::Thread) } else { map::job(kernel, Worker::Thread) }
}

/// For a block, its grid job and the entry points that are most used. The runtime writes out any that it needs.
fn block_entries(kernel: &Kernel) -> Vec<String> {
    if !kernel.is_block() {
        return Vec::new();
    }
    let gpu::Grid { job, source, .. } = grid::job(kernel);
    let entry = |work: &str| {
        let texts = [
            ("bounds", "RJ_BLOCK_THREADS"),
            ("family", "grid"),
            ("symbol", &format!("{job}_{work}_plain")),
            ("job", &job),
            ("work", &work.to_uppercase()),
            ("layout", "plain"),
        ];
        fill(templates::GRID_ENTRY, &texts)
    };
    // Wide results are summed by other loops.
    let sum = (!kernel.operands().signature().is_wide()).then(|| entry("sum"));
    [source, entry("store")].into_iter().chain(sum).collect()
}

fn math<'s>(library: &Library, schedules: impl IntoIterator<Item = &'s Schedule>) -> String {
    let needs = library.needs(schedules);
    let table = |&number: &u32| {
        let table = &library.tables[number as usize];
        let width = 8 * table.numbers[0].ty().size();
        let bits = gpu::table_bits(&table.numbers);
        format!("static __device__ const rj_u{width} rj_table_{number}[] = {{\n{bits},\n}};\n")
    };
    let function = |number: &u32| {
        let function = &library.functions[number];
        let parameters = Parameters::of_function(function);
        let declared = function
            .params
            .iter()
            .zip(&parameters.arguments)
            .map(|((_, ty), name)| format!("{} {name}", value_type(*ty)));
        let body = Body::of_function(library, &parameters, Results::Return).print(&function.body);
        let result = value_type(function.result);
        let declared = declared.collect::<Vec<_>>().join(", ");
        format!("RJ_INLINE {result} rj_{}({declared}) {{\n{body}}}\n", function.name)
    };
    needs.tables.iter().map(table).chain(needs.functions.iter().map(function)).collect::<Vec<_>>().join("\n")
}

/// The runtime does this on the host, and the header's functions in each thread.
fn prepare(kernel: &Kernel) -> String {
    if kernel.staged.words == 0 {
        return String::new();
    }
    let parameters = Parameters::default();
    let body = Body::of_function(&kernel.library, &parameters, Results::Words);
    format!(
        "// From the bits of each uniform number, in order, to the {} words that the row function takes.\n\
         RJ_INLINE void {}_prepare(const rj_u64* uniforms, rj_u64* words) {{\n{}}}\n",
        kernel.staged.words,
        kernel.symbol,
        body.print(&kernel.staged.prepare),
    )
}
