//! What the header shows of one kernel: the struct of its results, and the function that returns it.

use super::body::{storage, to_bits};
use crate::base::number::Scalar;
use crate::base::signature::{Access, Argument, ArgumentKind, Axes, Field};
use crate::kernel::{Entry, Kernel, Output, Purpose};
use crate::print::names::is_reserved_in_cpp;

/// `earlier_checks` belong to other programs, and `own_checks` to this one's earlier element types.
pub fn items(kernel: &Kernel, result: &str, earlier_checks: usize, own_checks: usize) -> String {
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
        function(kernel, result, &members, own_checks)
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
fn function(kernel: &Kernel, result: &str, members: &[(&Output, String)], own_checks: usize) -> String {
    let mut call = Call::default();
    // Every argument takes its name before any length does, so that it is a length that gives way.
    let names: Vec<String> = kernel.arguments.iter().map(|argument| call.scope.name(&argument.field.name)).collect();
    for (argument, name) in kernel.arguments.iter().zip(&names) {
        match argument.access {
            Access::Slice => call.slice(argument, name),
            Access::Gather => call.table(argument, name),
            Access::Offsets => call.offsets(argument, name),
            _ => call.value(argument, name),
        }
    }
    for (output, name) in members {
        call.output(&output.field, format!("rj_out.{name}"));
    }
    for output in &kernel.outputs {
        if let Some(argument) = output.updates {
            call.output(&output.field, names[argument].clone());
        }
    }
    let words = call.prepare(kernel);
    let scratch = call.scratch(kernel);
    let Call { declared, tables, inputs, outputs, mut body, .. } = call;
    let passed = [words, tables, scratch, inputs, outputs].concat().join(",\n        ");
    let symbol = &kernel.symbol;
    body += &format!("    struct {result} rj_out;\n    rj_out.refused = rj_detail::{symbol}(\n        {passed});\n");
    if own_checks > 0 {
        body += &format!("    if (rj_out.refused) rj_out.refused += {own_checks};\n");
    }
    format!("RJ_INLINE {result} {}({}) {{\n{body}    return rj_out;\n}}\n", kernel.name, declared.join(", "))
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
}

impl Call {
    /// Declares a parameter that is named after an argument, such as `x_len`, and gives its name.
    fn size(&mut self, field: &Field, suffix: &str) -> String {
        let name = self.scope.name(&format!("{}_{suffix}", field.name));
        self.declared.push(format!("unsigned long long {name}"));
        name
    }

    fn slice(&mut self, Argument { field, .. }: &Argument, name: &str) {
        self.declared.push(format!("const {} {name}[]", plain_type(field.ty)));
        let len = self.size(field, "len");
        self.inputs.push(format!("{{{{(const {}*){name}, {{{}}}}}, {len}}}", storage(field.ty), field.ty.size()));
    }

    fn table(&mut self, Argument { field, axes, .. }: &Argument, name: &str) {
        self.declared.push(format!("const {} {name}[]{}", plain_type(field.ty), extents(&field.dims)));
        self.table_len = self.size(field, "len");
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

    fn output(&mut self, field: &Field, place: String) {
        self.outputs.push(match (field.count(), &field.dims[..]) {
            (0, _) => "{}".into(),
            (_, []) if field.ty == Scalar::Bool => format!("(rj_u8&){place}"),
            (_, []) => place,
            _ => strided(field, "", &place),
        });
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

    /// Declares each slot of scratch memory as a local array, and gives what is passed for them.
    fn scratch(&mut self, kernel: &Kernel) -> Vec<String> {
        if !kernel.has_memory() {
            return Vec::new();
        }
        // The pitch: a local array is not interleaved with those of other threads.
        let mut passed = vec!["1".to_owned()];
        for (number, slot) in kernel.staged.row.slots.iter().enumerate() {
            self.body += &format!("    {} rj_slot_{number}[{}];\n", storage(slot.ty), slot.len);
            passed.push(format!("rj_slot_{number}"));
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
