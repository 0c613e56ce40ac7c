//! What the header shows of one kernel: the struct of its results, and the function that returns it.

use rowjet_abi::{LengthSource, Streaming};
use rowjet_templates::{cuda as templates, fill};

use super::Worker;
use super::body::{storage, to_bits};
use super::parameter::dimension_arguments;
use super::row;
use crate::base::number::Scalar;
use crate::base::signature::{Access, Argument, ArgumentKind, Axes, Field};
use crate::kernel::{Entry, Kernel, Output, Purpose, length_source};
use crate::print::names::is_reserved_in_cpp;

/// How a kernel's checks are numbered among those of a header.
#[derive(Clone, Copy)]
pub struct CheckNumbers {
    /// The checks before its own: those of other programs, and those of this one's earlier element types.
    pub of_other_programs: usize,
    pub of_other_types: usize,
    /// The program's number for a row whose extents find no memory.
    pub no_room: usize,
}

pub fn items(kernel: &Kernel, result: &str, numbers: CheckNumbers) -> String {
    let earlier_checks = numbers.of_other_programs;
    let mut scope = Scope(vec!["refused".into(), result.into()]);
    let results = kernel.outputs.iter().filter(|output| output.updates.is_none());
    // The generator's own names come first, so that it is a user's field that gives way.
    scope.0.extend(results.clone().filter(|it| it.entries.is_some()).map(|it| format!("{}_at", it.field.name)));
    let members: Vec<(&Output, String)> = results.map(|output| (output, scope.name(&output.field.name))).collect();
    let fields: String = members.iter().map(|(output, name)| member(kernel, output, name)).collect();
    let accessors: String = members.iter().filter_map(|(output, name)| accessor(kernel, output, name)).collect();
    format!(
        "struct {result} {{\n{fields}    // 0, or the check that failed, and then the rest is unspecified. See `message`.\n    \
         unsigned refused;\n{accessors}    static constexpr unsigned rj_earlier_checks = {earlier_checks};\n}};\n\n{}",
        function(kernel, result, &members, numbers)
    )
}

fn member(kernel: &Kernel, output: &Output, name: &str) -> String {
    let (shared, Field { ty, dims, .. }) = (&kernel.shared, &output.field);
    if output.field.count() == 0 {
        return String::new();
    }
    let describe = |(column, entry): (usize, &Entry)| {
        let variables: Vec<&str> = entry.variables.iter().map(|&variable| &*shared.variables[variable]).collect();
        format!(
            "    // {} {} by {}\n",
            extents(&output.field.indices(column)),
            ascii(&shared.result.labels[entry.output]),
            ascii(&variables.join(", "))
        )
    };
    let entries: String = output.entries.iter().flatten().enumerate().map(describe).collect();
    format!("{entries}    {} {name}{};\n", plain_type(*ty), extents(dims))
}

/// The member function that finds an entry by its indices, whichever are stored.
fn accessor(kernel: &Kernel, output: &Output, name: &str) -> Option<String> {
    // The layout of `dense` is the declaration's own, and may repeat an entry.
    let entries = output.entries().filter(|_| kernel.purpose != Purpose::Dense)?;
    let shared = &kernel.shared;
    let count = shared.variables.len() as u64;
    let mut ranks: Vec<usize> = entries.iter().map(|entry| entry.variables.len()).chain(output.rank).collect();
    ranks.sort_unstable();
    ranks.dedup();
    let overload = |&rank: &usize| {
        let indices = &["i", "j", "k", "l"][..rank];
        let (which, first) = if shared.result.is_scalar { (None, "0") } else { (Some(&"output"), "output") };
        let declared: Vec<String> = which.into_iter().chain(indices).map(|index| format!("int {index}")).collect();
        let case = |(column, entry): (usize, &Entry)| {
            let fold = |position: u64, &variable: &usize| position.wrapping_mul(count).wrapping_add(variable as u64);
            let position = entry.variables.iter().fold(entry.output as u64, fold);
            format!("        case {position}ull: return {name}[{column}];\n")
        };
        let cases: String = entries.iter().enumerate().filter(|(_, it)| it.variables.len() == rank).map(case).collect();
        format!(
            "    RJ_INLINE {} {}_at({}) const {{\n        switch (rj_entry({first}, {count}, {})) {{\n{cases}        \
             default: return 0;\n        }}\n    }}\n",
            plain_type(output.field.ty),
            output.field.name,
            declared.join(", "),
            indices.join(", "),
        )
    };
    Some(ranks.iter().map(overload).collect())
}

/// The function that returns the struct `result`, whose members are `members`.
fn function(kernel: &Kernel, result: &str, members: &[(&Output, String)], numbers: CheckNumbers) -> String {
    let mut call = Call::default();
    // Every argument takes its name before any length does, so that it is a length that gives way.
    let names: Vec<String> = kernel.arguments.iter().map(|argument| call.scope.name(&argument.field.name)).collect();
    for (position, (argument, name)) in kernel.arguments.iter().zip(&names).enumerate() {
        match argument.access {
            Access::Slice => call.slice(argument, name, length_source(&kernel.arguments, position)),
            Access::Gather => call.table(argument, name, length_source(&kernel.arguments, position)),
            Access::Offsets => call.offsets(argument, name),
            _ => call.value(argument, name),
        }
    }
    for (output, name) in members {
        let place = if output.lengths.is_empty() { format!("rj_out.{name}") } else { call.pointer(&output.field) };
        call.output(output, place);
    }
    for output in &kernel.outputs {
        if let Some(argument) = output.updates {
            call.output(output, names[argument].clone());
        }
    }
    let words = call.prepare(kernel);
    let scratch = call.scratch(kernel);
    let Call { declared, tables, inputs, outputs, mut body, .. } = call;
    let passed = [words, tables, scratch, inputs, outputs].concat().join(",\n    ");
    let compute =
        format!("rj_out.refused = rj_detail::{}(\n    {passed});\n", row::name(kernel, Worker::Thread, "false"));
    let renumber = match numbers.of_other_types {
        0 => String::new(),
        earlier => format!("if (rj_out.refused) rj_out.refused += {earlier};\n"),
    };
    let mut rest = format!("struct {result} rj_out;\n");
    if kernel.staged.row.extents.is_empty() {
        rest.extend([compute, renumber]);
    } else {
        rest += &until_not_short(kernel, &(compute + &renumber), numbers.no_room);
    }
    body.extend(rest.lines().flat_map(|line| ["    ", line, "\n"]));
    format!("RJ_INLINE {result} {}({}) {{\n{body}    return rj_out;\n}}\n", kernel.name, declared.join(", "))
}

/// The statements that `compute` a row with ever more memory for its extents, until it has enough.
fn until_not_short(kernel: &Kernel, compute: &str, no_room: usize) -> String {
    // A row adds straight to its own array, so it keeps no log.
    let is_log = |extent| kernel.outputs.iter().any(|it| it.streaming == Some(Streaming::Scatter { log: extent }));
    let extents = kernel.staged.row.extents.iter().enumerate();
    let entry_bytes: Vec<String> =
        extents.map(|(position, it)| if is_log(position) { 0 } else { it.entry_bytes }.to_string()).collect();
    let texts = [
        ("count", &*entry_bytes.len().to_string()),
        ("entry_bytes", &entry_bytes.join(", ")),
        ("compute", compute),
        ("no_room", &no_room.to_string()),
    ];
    fill(templates::HEADER_ATTEMPTS, &texts)
}

/// The parameters of a header's function, and what it passes on to the row function.
#[derive(Default)]
struct Call {
    scope: Scope,
    declared: Vec<String>,
    /// The bits of each uniform number.
    uniforms: Vec<String>,
    tables: Vec<String>,
    inputs: Vec<String>,
    outputs: Vec<String>,
    /// The statements before the call.
    body: String,
    /// The name of the latest table's length.
    table_len: String,
    /// The name of the length of each table and slice.
    lengths: Vec<(LengthSource, String)>,
}

impl Call {
    /// Declares a parameter that is named after an argument, such as `x_len`, and gives its name.
    fn size(&mut self, field: &Field, suffix: &str) -> String {
        let name = self.scope.name(&format!("{}_{suffix}", field.name));
        self.declared.push(format!("unsigned long long {name}"));
        name
    }

    fn slice(&mut self, Argument { field, .. }: &Argument, name: &str, source: LengthSource) {
        self.declared.push(format!("const {} {name}[]", plain_type(field.ty)));
        let len = self.size(field, "len");
        self.inputs.push(format!("{{{{(const {}*){name}, {{{}}}}}, {len}}}", storage(field.ty), field.ty.size()));
        self.lengths.push((source, len));
    }

    fn table(&mut self, Argument { field, axes, .. }: &Argument, name: &str, source: LengthSource) {
        self.declared.push(format!("const {} {name}[]{}", plain_type(field.ty), extents(&field.dims)));
        self.table_len = self.size(field, "len");
        self.lengths.push((source, self.table_len.clone()));
        let mut sizes = self.table_len.clone();
        if *axes == Axes::Columns {
            sizes += &format!(", {}", self.size(field, "stride"));
        }
        self.tables.push(format!("{{(const {}*){name}, {sizes}}}", storage(field.ty)));
    }

    /// The caller passes only this row's own entries of a ragged slice, whose fields come just before its offsets.
    fn offsets(&mut self, Argument { field, .. }: &Argument, name: &str) {
        self.body += &format!("    const rj_u64 {name}[] = {{0, {}}};\n", self.table_len);
        self.inputs.push(strided(field, "const ", name));
    }

    /// A number or an array: a row's own, or a uniform.
    fn value(&mut self, argument: &Argument, name: &str) {
        let field = &argument.field;
        let ty = plain_type(field.ty);
        let dims = extents(&field.dims);
        self.declared.push(match (argument.access == Access::Update, dims.is_empty()) {
            (true, true) => format!("{ty}& {name}"),
            (false, false) => format!("const {ty} {name}{dims}"),
            _ => format!("{ty} {name}{dims}"),
        });
        if argument.kind() == ArgumentKind::Uniform {
            let number = |position| to_bits(field.ty, &format!("{name}{}", extents(&field.indices(position))));
            self.uniforms.extend((0..field.count()).map(number));
        } else if dims.is_empty() {
            self.inputs.push(name.into());
        } else {
            self.inputs.push(strided(field, "const ", name));
        }
    }

    /// Declares the parameter for a result whose shape is known only at run time, and gives its name.
    fn pointer(&mut self, field: &Field) -> String {
        let name = self.scope.name(&field.name);
        self.declared.push(format!("{} {name}[]", plain_type(field.ty)));
        name
    }

    fn output(&mut self, output: &Output, place: String) {
        let field = &output.field;
        if output.streaming.is_some() {
            return self.outputs.push(self.sink(output, &place));
        }
        self.outputs.push(match (field.count(), &field.dims[..]) {
            (0, _) => "{}".into(),
            (_, []) if field.ty == Scalar::Bool => format!("(rj_u8&){place}"),
            (_, []) => place,
            _ => strided(field, "", &place),
        });
    }

    /// The sink that stores a streamed output at `place`.
    fn sink(&self, output: &Output, place: &str) -> String {
        let field = &output.field;
        let ty = storage(field.ty);
        let length = |source| self.lengths.iter().filter(|it| it.0 == source).map(|it| &*it.1).collect();
        let dims = dimension_arguments(output, length);
        let has_no_member = field.count() == 0 && output.lengths.is_empty();
        match has_no_member {
            true => format!("rj_row_major(({ty}*)nullptr{dims})"),
            false if field.dims.is_empty() => format!("rj_shaped(({ty}*)&{place})"),
            false => format!("rj_row_major(({ty}*){place}{dims})"),
        }
    }

    /// Computes the uniform words, and gives what is passed for them.
    fn prepare(&mut self, kernel: &Kernel) -> Vec<String> {
        let words = kernel.staged.words;
        if words == 0 {
            return Vec::new();
        }
        let uniforms = if self.uniforms.is_empty() { "0".into() } else { self.uniforms.join(", ") };
        self.body += &format!("    const rj_u64 rj_uniforms[] = {{{uniforms}}};\n    rj_u64 rj_words[{words}];\n");
        self.body += &format!("    rj_detail::{}_prepare(rj_uniforms, rj_words);\n", kernel.symbol);
        vec!["rj_words".into()]
    }

    /// Declares each slot of fixed size as a local array, and gives what is passed for the extents and all the slots.
    fn scratch(&mut self, kernel: &Kernel) -> Vec<String> {
        let row = &kernel.staged.row;
        let mut passed = Vec::new();
        if !row.extents.is_empty() {
            passed.extend(["rj_memory.capacities", "false", "rj_memory.needs"].map(String::from));
        }
        if !row.slots.is_empty() {
            // The pitch: a thread's numbers are not interleaved with those of other threads.
            passed.push("1".into());
        }
        for (number, slot) in row.slots.iter().enumerate() {
            let ty = storage(slot.ty);
            passed.push(match slot.extent {
                Some(extent) => format!("rj_memory.slot<{ty}>({extent}, {})", slot.offset),
                None => {
                    self.body += &format!("    {ty} rj_slot_{number}[{}];\n", slot.len);
                    format!("rj_slot_{number}")
                }
            });
        }
        passed
    }
}

/// A C array as the `rj_array` that a row function takes.
fn strided(field: &Field, constant: &str, place: &str) -> String {
    let stride = |axis: usize| (field.dims[axis + 1..].iter().product::<usize>() * field.ty.size()).to_string();
    let strides: Vec<String> = (0..field.dims.len()).map(stride).collect();
    format!("{{({constant}{}*){place}, {{{}}}}}", storage(field.ty), strides.join(", "))
}

fn extents(dims: &[usize]) -> String {
    dims.iter().map(|dim| format!("[{dim}]")).collect()
}

fn plain_type(ty: Scalar) -> &'static str {
    match ty {
        Scalar::F64 => "double",
        Scalar::F32 => "float",
        Scalar::F16 | Scalar::Bf16 => "unsigned short",
        Scalar::I32 => "int",
        Scalar::I64 => "long long",
        Scalar::U8 => "unsigned char",
        Scalar::U32 => "unsigned",
        Scalar::U64 | Scalar::Usize => "unsigned long long",
        Scalar::Bool => "bool",
    }
}

/// The names taken in one scope of the header.
#[derive(Default)]
pub struct Scope(pub Vec<String>);

impl Scope {
    /// The user's name, changed only if C++ could not take it. Users' code depends on these rules.
    pub fn name(&mut self, wanted: &str) -> String {
        let mut name = ascii(wanted);
        let stem = name.trim_end_matches('_');
        let could_be_a_macro = !stem.contains(|c: char| c.is_ascii_lowercase());
        if name.starts_with("__") || name.starts_with("rj_") {
            name.insert(0, 'v');
        } else if is_reserved_in_cpp(stem) || could_be_a_macro {
            name.push('_');
        }
        while self.0.contains(&name) {
            name.push('_');
        }
        self.0.push(name.clone());
        name
    }
}

/// Writes `η` as `u03b7`.
fn ascii(text: &str) -> String {
    text.chars().map(|c| if c.is_ascii() { c.to_string() } else { format!("u{:04x}", u32::from(c)) }).collect()
}
