//! The constant `PROGRAM`, by which a program is listed and called by name. It is data, and has no code of its own.

use std::fmt::Write;

use proc_macro2::Literal;
use rustc_hash::FxHashMap;

use super::kernels::module_name;
use super::{taylor, user_name};
use crate::base::number::Scalar;
use crate::base::signature::{Access, Argument, ArgumentKind};
use crate::kernel::{Kernel, Output, Program, Purpose};

/// An expression for the slice of some programs' descriptions, in the module that includes their code.
pub fn list(programs: &[Program]) -> String {
    let paths: Vec<String> = programs.iter().map(|program| format!("{}::PROGRAM", user_name(&program.name))).collect();
    format!("&[{}]\n", paths.join(", "))
}

pub fn print(program: &Program) -> String {
    let shared = &program.kernels[0].shared;
    let mut table = Table::default();
    for instance in program.kernels.chunk_by(|a, b| a.element() == b.element()) {
        let (directional, plain): (Vec<&Kernel>, Vec<&Kernel>) =
            instance.iter().partition(|kernel| matches!(kernel.purpose, Purpose::Taylor(_)));
        plain.iter().for_each(|kernel| table.plain_method(kernel));
        table.taylor_methods(plain[0], &directional);
    }
    let labels = [&shared.variables, &shared.result.labels, &shared.record.labels].map(strings);
    format!(
        "/// This program's description, for [calls by name](::rowjet_runtime::by_name).
pub const PROGRAM: rt::by_name::Program = {{
    use rt::by_name::{{Axes, ElementType::*, Field, FieldKind, Method, Parameter, ParameterKind, Program, Runs}};
{constants}    const METHODS: &[Method] = &[\n{methods}    ];
    const LABELS: [&[&str]; 3] = [{labels}];
    Program::__new({name}, {docs}, LABELS, METHODS, {model})
}};
",
        constants = table.constants,
        methods = table.methods,
        labels = labels.join(", "),
        name = Literal::string(&program.name),
        docs = Literal::string(&program.docs()),
        model = program.why_not_a_model().map_or("Ok(&MODEL)".into(), |why| format!("Err({})", Literal::string(why))),
    )
}

/// The text of a program's methods, and of the constants that they share.
#[derive(Default)]
struct Table {
    methods: String,
    constants: String,
    /// The name of each constant, by its value.
    names: FxHashMap<String, String>,
}

/// What one method is printed from.
struct Method<'k> {
    name: &'k str,
    summary: String,
    /// The kernel whose arguments it takes.
    kernel: &'k Kernel,
    fields: Vec<String>,
    runs: String,
}

impl Table {
    fn plain_method(&mut self, kernel: &Kernel) {
        let mut results: Vec<&Output> = kernel.outputs.iter().filter(|output| output.updates.is_none()).collect();
        results.sort_by_key(|output| output.by.len());
        let results = results
            .into_iter()
            .map(|output| output_field(kernel, output, if output.is_summed { "Summed" } else { "Batch" }));
        let offsets = kernel.offsets().map(|output| field(&output.field.name, Scalar::Usize, &[], "Offsets"));
        let records = kernel.record_outputs.iter().map(|output| output_field(kernel, output, "Records"));
        let fields = results.chain(offsets).chain(records).collect();
        let runs = format!("Runs::Plan({})", plan(kernel));
        self.method(Method { name: &kernel.name, summary: kernel.summary(), kernel, fields, runs });
    }

    /// From the kernel of the program's value, and its Taylor kernels if it has any.
    fn taylor_methods(&mut self, value: &Kernel, kernels: &[&Kernel]) {
        let Some(vector) = taylor::vector(value) else { return };
        let plans: String =
            kernels.iter().map(|kernel| format!("        {}: {},\n", kernel.name, plan(kernel))).collect();
        let kernels = self.constant("KERNELS", "&rt::TaylorKernels", format!("&rt::TaylorKernels {{\n{plans}    }}"));
        let vector = vector.to_string().replace(' ', "");
        let along = |name: &str| field(name, value.outputs[0].field.ty, &[0], "Batch");
        let estimate = ["value", "estimate", "variance", "standard_error"].map(|name| (name, Scalar::F64));
        let estimate = estimate.into_iter().chain([("samples", Scalar::Usize)]);
        let mut add = |name, summary: &str, variant: &str, fields| {
            let runs = format!("Runs::{variant}({kernels}, {vector})");
            self.method(Method { name, summary: summary.into(), kernel: value, fields, runs });
        };
        let summary = "the coefficients of f(x + εv) to order 2 for each direction v";
        add("taylor", summary, "Coefficients", ["c0", "c1", "c2"].map(along).into());
        add("hessian_diagonal", "the second derivative in each variable", "HessianDiagonal", vec![along("diagonal")]);
        let summary = "an estimate of the Laplacian, as the mean of the second derivatives along the directions";
        add("laplacian", summary, "Laplacian", estimate.map(|(name, ty)| field(name, ty, &[], "Batch")).collect());
    }

    fn method(&mut self, Method { name, summary, kernel, fields, runs }: Method<'_>) {
        let parameters = self.constant("PARAMETERS", "&[Parameter]", slice(parameters(kernel)));
        let fields = self.constant("FIELDS", "&[Field]", slice(fields));
        let element = option(kernel.element().map(element));
        let _ = writeln!(
            self.methods,
            "        Method::__new({name:?}, {summary:?}, {element}, {parameters}, {fields}, {runs}),"
        );
    }

    /// The name of a constant with this value, which is declared if it is new.
    fn constant(&mut self, prefix: &str, ty: &str, value: String) -> String {
        let name = format!("{prefix}_{}", self.names.len());
        let declare = |value: &String| {
            let _ = writeln!(self.constants, "    const {name}: {ty} = {value};");
            name
        };
        self.names.entry(value).or_insert_with_key(declare).clone()
    }
}

fn parameters(kernel: &Kernel) -> Vec<String> {
    let positions: FxHashMap<&str, usize> = kernel.variables().iter().map(String::as_str).zip(0..).collect();
    let parameter = |(position, argument): (usize, &Argument)| {
        let Argument { field, axes, access, variants, .. } = argument;
        let kind = match (argument.kind(), access) {
            (_, Access::Update) => "Updated".into(),
            (_, Access::Offsets) => "Offsets".into(),
            (kind, _) => format!("{kind:?}"),
        };
        // The kernel sees each row's start and end, but the caller passes plain numbers.
        let dims =
            if *access == Access::Offsets || argument.kind() == ArgumentKind::Slice { &[] } else { &field.dims[..] };
        let name = Literal::string(&field.name);
        let ty = element(field.ty);
        let mut text = format!("Parameter::__new({name}, {ty}, &{dims:?}, ParameterKind::{kind}, Axes::{axes:?})");
        if !variants.is_empty() {
            let pairs = variants.iter().map(|(name, number)| format!("({}, {number})", Literal::string(name)));
            text += &format!(".__variants(&[{}])", pairs.collect::<Vec<_>>().join(", "));
        }
        if kernel.wrt().contains(&position) {
            let labels: Vec<String> = match kernel.shared.is_by_argument {
                true => vec![field.name.clone()],
                false => (0..field.count()).map(|number| field.label(number)).collect(),
            };
            let variables: Vec<usize> = labels.iter().filter_map(|label| positions.get(&**label).copied()).collect();
            text += &format!(".__variables(&{variables:?})");
        }
        text
    };
    kernel.arguments.iter().enumerate().map(parameter).collect()
}

/// The field that holds an output.
fn output_field(kernel: &Kernel, output: &Output, kind: &str) -> String {
    let mut text = field(&output.field.name, output.field.ty, &output.field.dims, kind);
    // Dense partials are in the order in which they were listed, so they need no pattern.
    if output.entries.is_some() && kernel.purpose != Purpose::Dense {
        let pattern = format!("{}::{}", heck::AsUpperCamelCase(&kernel.name), output.field.name.to_uppercase());
        text += &format!(".__block(&{pattern}, {})", option(output.rank));
    }
    if !output.by.is_empty() {
        text += &format!(".__by({})", strings(output.by.iter().map(|&by| &kernel.arguments[by].field.name)));
    }
    text
}

fn field(name: &str, ty: Scalar, dims: &[usize], kind: &str) -> String {
    format!("Field::__new({}, {}, &{dims:?}, FieldKind::{kind})", Literal::string(name), element(ty))
}

fn plan(kernel: &Kernel) -> String {
    format!("rt::Plan::of::<kernels::{}::Code>()", module_name(kernel))
}

fn element(ty: Scalar) -> String {
    format!("{:?}", ty.element_type())
}

fn option(value: Option<impl std::fmt::Display>) -> String {
    value.map_or("None".into(), |value| format!("Some({value})"))
}

fn strings<'s>(texts: impl IntoIterator<Item = &'s String>) -> String {
    let literals: Vec<String> = texts.into_iter().map(|text| Literal::string(text).to_string()).collect();
    format!("&[{}]", literals.join(", "))
}

/// A slice with one item to a line.
fn slice(items: Vec<String>) -> String {
    format!("&[\n{}    ]", items.iter().map(|item| format!("        {item},\n")).collect::<String>())
}
