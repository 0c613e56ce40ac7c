//! What the header shows of one kernel: the struct of its results, and the function that returns it.

use super::body::{storage, to_bits};
use crate::base::number::Scalar;
use crate::base::signature::{Access, ArgumentKind, Axes, Field};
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
    let (entries, shared) = (output.entries().filter(|_| kernel.purpose != Purpose::Dense)?, &kernel.shared);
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

fn function(kernel: &Kernel, result: &str, members: &[(&Output, String)], own_checks: usize) -> String {
    let mut scope = Scope::default();
    let names: Vec<String> = kernel.arguments.iter().map(|argument| scope.name(&argument.field.name)).collect();
    let mut declared = Vec::new();
    // What the row function is passed, in its order.
    let mut uniforms = Vec::new();
    let mut tables = Vec::new();
    let mut inputs = Vec::new();
    // The name of the latest table's length, and the statements before the call.
    let mut table_len = String::new();
    let mut body = String::new();
    for (argument, name) in kernel.arguments.iter().zip(&names) {
        let field = &argument.field;
        let ty = plain_type(field.ty);
        let stored = storage(field.ty);
        let dims = extents(&field.dims);
        if argument.kind() == ArgumentKind::Slice {
            let len = scope.name(&format!("{}_len", field.name));
            declared.push(format!("const {ty} {name}[], unsigned long long {len}"));
            inputs.push(format!("{{{{(const {stored}*){name}, {{{}}}}}, {len}}}", field.ty.size()));
            continue;
        }
        if argument.kind() == ArgumentKind::Table {
            let is_column = argument.axes == Axes::Columns;
            let sizes = ["len"].into_iter().chain(is_column.then_some("stride"));
            let sizes: Vec<String> = sizes.map(|size| scope.name(&format!("{}_{size}", field.name))).collect();
            table_len.clone_from(&sizes[0]);
            declared.push(format!("const {ty} {name}[]{dims}"));
            declared.extend(sizes.iter().map(|size| format!("unsigned long long {size}")));
            tables.push(format!("{{(const {stored}*){name}, {}}}", sizes.join(", ")));
            continue;
        }
        if argument.access == Access::Offsets {
            // The caller passes only this row's own entries of a ragged slice.
            body += &format!("    const rj_u64 {name}[] = {{0, {table_len}}};\n");
            inputs.push(strided(field, "const ", name));
            continue;
        }
        declared.push(match (argument.access == Access::Update, dims.is_empty()) {
            (true, true) => format!("{ty}& {name}"),
            (false, false) => format!("const {ty} {name}{dims}"),
            _ => format!("{ty} {name}{dims}"),
        });
        if argument.kind() == ArgumentKind::Uniform {
            let number = |at: usize| to_bits(field.ty, &format!("{name}{}", extents(&field.indices(at))));
            uniforms.extend((0..field.count()).map(number));
        } else {
            inputs.push(if dims.is_empty() { name.clone() } else { strided(field, "const ", name) });
        }
    }
    let places = members.iter().map(|(output, name)| (&output.field, format!("rj_out.{name}")));
    let updates = kernel.outputs.iter().filter_map(|output| Some((&output.field, names[output.updates?].clone())));
    let outputs = places.chain(updates).map(|(field, place)| match (field.count(), &field.dims[..]) {
        (0, _) => "{}".into(),
        (_, []) if field.ty == Scalar::Bool => format!("(rj_u8&){place}"),
        (_, []) => place,
        _ => strided(field, "", &place),
    });
    let symbol = &kernel.symbol;
    let words = kernel.staged.words;
    if words > 0 {
        let uniforms = if uniforms.is_empty() { "0".into() } else { uniforms.join(", ") };
        body += &format!("    const rj_u64 rj_uniforms[] = {{{uniforms}}};\n    rj_u64 rj_words[{words}];\n");
        body += &format!("    rj_detail::{symbol}_prepare(rj_uniforms, rj_words);\n");
    }
    tables.extend(kernel.has_memory().then(|| "1".into()));
    for (number, slot) in kernel.staged.row.slots.iter().enumerate() {
        body += &format!("    {} rj_slot_{number}[{}];\n", storage(slot.ty), slot.len);
        tables.push(format!("rj_slot_{number}"));
    }
    let passed = (words > 0).then(|| "rj_words".into()).into_iter().chain(tables).chain(inputs).chain(outputs);
    let passed = passed.collect::<Vec<String>>().join(",\n        ");
    body += &format!("    struct {result} rj_out;\n    rj_out.refused = rj_detail::{symbol}(\n        {passed});\n");
    if own_checks > 0 {
        body += &format!("    if (rj_out.refused) rj_out.refused += {own_checks};\n");
    }
    format!("RJ_INLINE {result} {}({}) {{\n{body}    return rj_out;\n}}\n", kernel.name, declared.join(", "))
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
