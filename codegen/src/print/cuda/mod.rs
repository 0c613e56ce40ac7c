//! Printing CUDA C++.

mod body;
mod grid;
pub mod header;
mod wrapper;

use rowjet_templates::cuda as templates;

use super::gpu::{self, Code, Entry};
use super::listing::Results;
use super::names::Parameters;
use super::splice::fill;
use crate::base::signature::{ArgumentKind, Axes, Field};
use crate::kernel::Kernel;
use crate::kernel::library::Library;
use crate::schedule::Schedule;
use body::{Body, constant, storage, value_type};

/// Kernels with all their entries, and with the function that computes their uniform words.
pub fn file(kernels: &[&Kernel]) -> String {
    let kernel = |kernel: &&Kernel| {
        let entries = Entry::all(kernel).map(|kind| entry(kernel, kind)).chain(block_entries(kernel));
        [prepare(kernel), job(kernel)]
            .into_iter()
            .chain(entries)
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join("\n")
    };
    let schedules = kernels.iter().flat_map(|kernel| [&kernel.staged.prepare, &kernel.staged.row]);
    let math = kernels.first().map_or(String::new(), |kernel| math(&kernel.library, schedules));
    let grid = [templates::COMBINE, templates::GRID].into_iter().filter(|_| kernels.iter().any(|it| it.is_block()));
    let grid = grid.chain(kernels.iter().any(|kernel| kernel.is_ragged()).then_some(templates::RAGGED));
    unit(&math, &grid.map(String::from).chain(kernels.iter().map(kernel)).collect::<Vec<_>>().join("\n"))
}

/// One kernel, for the runtime to compile an entry at a time.
pub fn code(kernel: &Kernel) -> Code {
    let job = if kernel.is_ragged() { [templates::RAGGED, &job(kernel)].join("\n") } else { job(kernel) };
    let common = unit(&math(&kernel.library, [&kernel.staged.row]), &job);
    let entries = Entry::all(kernel).map(|kind| (kind, entry(kernel, kind))).collect();
    Code { common, entries, grid: kernel.records.is_empty().then(|| grid::grid(kernel)) }
}

fn unit(math: &str, kernels: &str) -> String {
    let support = [templates::NUMBERS, templates::LAUNCH].join("\n");
    fill(templates::FILE, &[("support", &support), ("math", math), ("kernels", kernels)])
}

fn entry(kernel: &Kernel, kind: Entry) -> String {
    let (launch, job) = (format!("rj_{}", kind.name()), format!("{}_job", kernel.symbol));
    let launch = if kernel.records.is_empty() { launch } else { launch.replace("map", "fill") };
    // The rows' memory leaves room for few blocks, so the compiler must not save registers for more.
    let bounds = if kernel.has_memory() { "RJ_BLOCK_THREADS, 1" } else { "RJ_BLOCK_THREADS" };
    fill(templates::ENTRY, &[("bounds", bounds), ("symbol", &kind.symbol(kernel)), ("launch", &launch), ("job", &job)])
}

/// For a block program, its grid job and the two entries that are most used. The runtime writes out any that it needs.
fn block_entries(kernel: &Kernel) -> Vec<String> {
    if !kernel.is_block() {
        return Vec::new();
    }
    let gpu::Grid { job, source, .. } = grid::grid(kernel);
    let entry = |work: &str| {
        let (symbol, job) = (format!("{job}_{work}_plain"), format!("{job}, RJ_{}, rj_plain", work.to_uppercase()));
        fill(
            templates::ENTRY,
            &[("bounds", "RJ_BLOCK_THREADS"), ("symbol", &symbol), ("launch", "rj_grid"), ("job", &job)],
        )
    };
    vec![source, entry("store"), entry("sum")]
}

fn math<'s>(library: &Library, schedules: impl IntoIterator<Item = &'s Schedule>) -> String {
    let needs = library.needs(schedules);
    let table = |&number: &u32| {
        let table = &library.tables[number as usize];
        let (width, bits) = (8 * table.numbers[0].ty().size(), gpu::table_bits(&table.numbers));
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
        let body =
            Body { library, kernel: None, parameters: &parameters, results: Results::Return }.print(&function.body);
        let (result, declared) = (value_type(function.result), declared.collect::<Vec<_>>().join(", "));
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
    let body = Body { library: &kernel.library, kernel: None, parameters: &parameters, results: Results::Words };
    format!(
        "// From the bits of each uniform number, in order, to the {} words that the row function takes.\n\
         RJ_INLINE void {}_prepare(const rj_u64* uniforms, rj_u64* words) {{\n{}}}\n",
        kernel.staged.words,
        kernel.symbol,
        body.print(&kernel.staged.prepare),
    )
}

/// The parts of a job, gathered one parameter of the row function at a time.
#[derive(Default)]
struct Glue {
    declared: Vec<String>,
    passed: Vec<String>,
    inputs: String,
    outputs: String,
    loads: String,
    stores: String,
    operands: usize,
}

impl Glue {
    fn shared(&mut self, declared: String, member: String, name: &str) {
        self.declared.push(declared);
        self.inputs += &format!("{member};\n");
        self.passed.push(format!("inputs.{name}"));
    }

    fn input(&mut self, field: &Field, name: &str) {
        let (ty, operand) = (storage(field.ty), self.operands);
        if field.dims.is_empty() {
            self.declared.push(format!("{ty} {name}"));
            self.inputs += &format!("const {ty}* {name};\n");
            self.loads += &format!("const auto {name} = rj_load<N>(inputs.{name}, at, {operand});\n");
            self.passed.push(format!("{name}.lanes[lane]"));
        } else {
            let array = format!("rj_array<const {ty}, {}> {name}", field.dims.len());
            self.inputs += &format!("{array};\n");
            self.declared.push(array);
            self.passed.push(format!("rj_row_of(inputs.{name}, at, {operand})"));
        }
        self.operands += 1;
    }

    fn slice(&mut self, field: &Field, name: &str) {
        let (ty, operand) = (storage(field.ty), self.operands);
        self.declared.push(format!("rj_slice<{ty}> {name}"));
        self.inputs += &format!("rj_array<const {ty}, 1> {name};\n");
        self.passed.push(format!("{{rj_row_of(inputs.{name}, at, {operand}), inputs.rj_len_{name}}}"));
        self.operands += 1;
    }

    /// `bounds` names the inputs that say where a row's records start and end.
    fn writer(&mut self, field: &Field, name: &str, staging: gpu::Staging, bounds: &[String]) {
        let (ty, width, gpu::Staging { line, ring, before, .. }) = (storage(field.ty), field.count(), staging);
        let writer = format!("rj_writer<{ty}, {width}, {line}, {ring}, {before}>");
        self.declared.push(format!("{writer}& {name}"));
        self.loads += &format!("{writer} {name}(inputs.{name}, {}.lanes[0], {}.lanes[0]);\n", bounds[0], bounds[1]);
        self.passed.push(name.into());
        self.stores += &format!("{name}.finish();\n");
    }

    fn output(&mut self, field: &Field, name: &str, member: &str) {
        let (ty, operand) = (storage(field.ty), self.operands);
        if field.dims.is_empty() {
            self.declared.push(format!("{ty}& {name}"));
            self.outputs += &format!("{ty}* {member};\n");
            self.loads += &format!("rj_pack<{ty}, N> {name};\n");
            self.passed.push(format!("{name}.lanes[lane]"));
            self.stores += &format!("rj_store(outputs.{member}, at, {operand}, {name});\n");
        } else {
            let array = format!("rj_array<{ty}, {}>", field.dims.len());
            self.outputs += &format!("{array} {member};\n");
            self.declared.push(format!("{array} {name}"));
            self.passed.push(format!("rj_row_of(outputs.{member}, at, {operand})"));
        }
        self.operands += 1;
    }
}

/// The member of a job's parameter that holds the address of the rows' memory.
const MEMORY: &str = "char* rj_memory;\n";

/// The step from one of a thread's numbers in that memory to the next, and its first number in each room.
fn rooms(kernel: &Kernel, parameter: &str) -> impl Iterator<Item = String> {
    let (row, bytes) = (&kernel.staged.row, kernel.staged.row.scratch_bytes());
    let rooms = row
        .slots
        .iter()
        .map(move |it| format!("rj_room<{}>({parameter}.rj_memory, {bytes}, {})", storage(it.ty), it.offset));
    kernel.has_memory().then(|| gpu::WARP.to_string()).into_iter().chain(rooms)
}

/// The row function, and how a job calls it.
fn row_function(kernel: &Kernel) -> (String, Glue) {
    let parameters = Parameters::of_kernel(kernel);
    let mut glue = Glue::default();
    if kernel.staged.words > 0 {
        glue.shared("const rj_u64* uniforms".into(), format!("rj_u64 uniforms[{}]", kernel.staged.words), "uniforms");
    }
    for (position, field) in kernel.arguments_of(ArgumentKind::Table) {
        let name = &parameters.arguments[position];
        let table = match kernel.arguments[position].axes {
            Axes::Columns => format!("rj_column<{}> {name}", storage(field.ty)),
            _ => format!("rj_table<{}, {}> {name}", storage(field.ty), field.count()),
        };
        glue.shared(table.clone(), table, name);
    }
    for (field, name) in kernel.records.iter().zip(&parameters.records) {
        glue.inputs += &format!("rj_records<{}> {name};\n", storage(field.ty));
    }
    let slices = || kernel.arguments_of(ArgumentKind::Slice).map(|(at, field)| (field, &parameters.arguments[at]));
    slices().for_each(|(_, name)| glue.inputs += &format!("rj_u64 rj_len_{name};\n"));
    if kernel.has_memory() {
        glue.inputs += MEMORY;
        glue.declared.push("rj_u64 rj_pitch".into());
    }
    for (room, name) in kernel.staged.row.slots.iter().zip(&parameters.slots) {
        glue.declared.push(format!("{}* __restrict__ {name}", storage(room.ty)));
    }
    glue.passed.extend(rooms(kernel, "inputs"));
    kernel
        .arguments_of(ArgumentKind::Row)
        .for_each(|(position, field)| glue.input(field, &parameters.arguments[position]));
    slices().for_each(|(field, name)| glue.slice(field, name));
    for ((field, name), staging) in kernel.records.iter().zip(&parameters.records).zip(gpu::staging(kernel)) {
        glue.writer(field, name, staging, &parameters.arguments[kernel.arguments.len() - 2..]);
    }
    for (output, name) in kernel.outputs.iter().zip(&parameters.outputs) {
        // The counting entries put a counter of this name in place of the column.
        glue.output(&output.field, name, if kernel.is_countable() { "value" } else { name });
    }
    let results = Results::Columns(kernel.columns());
    let body = Body { library: &kernel.library, kernel: Some(kernel), parameters: &parameters, results }
        .print(&kernel.staged.row);
    let (symbol, check) = (&kernel.symbol, if kernel.checked { "check".into() } else { constant(0u32.into()) });
    let function = format!(
        "// {} operations. Returns 0, or the number of the check that the row fails.\n\
         RJ_INLINE rj_u32 {symbol}(\n    {}) {{\n{body}    return {check};\n}}\n",
        kernel.operations,
        glue.declared.join(",\n    "),
    );
    (function, glue)
}

/// The row function, and the job that ties it to the launch loops, which a block program does not use.
fn job(kernel: &Kernel) -> String {
    let ((function, glue), symbol) = (row_function(kernel), &kernel.symbol);
    if kernel.is_block() {
        return function;
    }
    let input_count = glue.operands - kernel.outputs.len();
    let call = format!("::{symbol}(\n                {})", glue.passed.join(",\n                "));
    let texts = [
        ("functions", &*function),
        ("job", &format!("{symbol}_job")),
        ("lanes", &gpu::lanes(kernel, false).to_string()),
        ("strided_lanes", &gpu::lanes(kernel, true).to_string()),
        ("input_count", &input_count.to_string()),
        ("output_count", &kernel.outputs.len().to_string()),
        ("inputs", &glue.inputs),
        ("outputs", &glue.outputs),
        ("loads", &glue.loads),
        ("call", &call),
        ("stores", &glue.stores),
    ];
    fill(templates::KERNEL, &texts)
}
