//! The programs, as structs that C can read. They are made once, and never freed.

use std::ffi::c_char;
use std::sync::OnceLock;

use rowjet_runtime::by_name::{self, ElementType, Field, FieldKind, Parameter, ParameterKind};

use crate::array::type_number;
use crate::outgoing::{c_string, store};

/// The programs that one library exports.
pub struct Library {
    pub(crate) programs: &'static [by_name::Program],
    listed: OnceLock<List<Program>>,
}

/// A pointer and a count, as two neighbouring fields of a struct.
#[repr(C)]
struct List<T> {
    first: *const T,
    count: usize,
}

// SAFETY: a list is never changed or freed, and nor is anything that its items point to.
unsafe impl<T> Send for List<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for List<T> {}

/// `rowjet_program`.
#[repr(C)]
pub struct Program {
    name: *const c_char,
    docs: *const c_char,
    why_not_a_model: *const c_char,
    variables: List<*const c_char>,
    methods: List<Method>,
}

/// `rowjet_method`.
#[repr(C)]
struct Method {
    name: *const c_char,
    summary: *const c_char,
    element: *const c_char,
    arguments: List<Operand>,
    results: List<Operand>,
}

/// `rowjet_operand`.
#[repr(C)]
struct Operand {
    name: *const c_char,
    kind: *const c_char,
    ty: i32,
    dims: List<usize>,
    columns: List<*const c_char>,
}

impl Library {
    pub const fn new(programs: &'static [by_name::Program]) -> Self {
        Self { programs, listed: OnceLock::new() }
    }
}

pub unsafe fn programs(library: &Library, count: *mut usize) -> *const Program {
    let listed = library.listed.get_or_init(|| list(library.programs.iter().map(program)));
    // SAFETY: as the caller promises.
    unsafe { store(count, listed.count) };
    listed.first
}

fn program(program: &'static by_name::Program) -> Program {
    let variables = program.bindings().map_or(program.variables, |bindings| bindings.variables());
    let operand = |name, kind, element, dims: &[usize], columns: Vec<String>| Operand {
        name: text(name),
        kind: text(kind),
        ty: type_number(element),
        dims: list(dims.iter().copied()),
        columns: list(columns.iter().map(|column| text(column))),
    };
    let argument = |it: &Parameter| operand(it.name, parameter_kind(it), it.element, it.dims, Vec::new());
    let result = |it: &Field| operand(it.name, field_kind(it), it.element, it.dims, columns(program, it));
    let method = |method: &by_name::Method| Method {
        name: text(method.name),
        summary: text(method.summary),
        element: method.element.map(ElementType::name).map_or(std::ptr::null(), text),
        arguments: list(method.parameters.iter().map(argument)),
        results: list(method.fields.iter().map(result)),
    };
    Program {
        name: text(program.name),
        docs: text(program.docs),
        why_not_a_model: program.why_not_a_model.map_or(std::ptr::null(), text),
        variables: list(variables.iter().copied().map(text)),
        methods: list(program.methods.iter().map(method)),
    }
}

pub(crate) fn parameter_kind(parameter: &Parameter) -> &'static str {
    match parameter.kind {
        ParameterKind::Uniform => "uniform",
        ParameterKind::Updated => "updated",
        ParameterKind::Slice => "slice",
        ParameterKind::Table => "table",
        ParameterKind::Offsets => "offsets",
        _ => "row",
    }
}

pub(crate) fn field_kind(field: &Field) -> &'static str {
    match field.kind {
        FieldKind::Summed => "summed",
        FieldKind::Offsets => "offsets",
        FieldKind::Records => "records",
        _ => "row",
    }
}

/// What each column of a block of derivatives is by. If the program has several outputs, that comes first: `y[0]:a,b`.
pub(crate) fn columns(program: &by_name::Program, field: &Field) -> Vec<String> {
    let Some(sparsity) = field.sparsity else { return Vec::new() };
    let outputs = if field.kind == FieldKind::Records { program.record_outputs } else { program.outputs };
    let label = |column| {
        let (output, variables) = sparsity.split(column);
        let by = variables.iter().map(|&variable| program.variables[variable]).collect::<Vec<_>>().join(",");
        let names_output = variables.len() < sparsity.entries()[column].len();
        if names_output { format!("{}:{by}", outputs[output]) } else { by }
    };
    (0..sparsity.entries().len()).map(label).collect()
}

fn text(text: &str) -> *const c_char {
    c_string(text).into_raw()
}

fn list<T>(items: impl Iterator<Item = T>) -> List<T> {
    let items = Vec::from_iter(items).leak();
    List { first: items.as_ptr(), count: items.len() }
}
