//! Finding the programs, which are the functions with `#[row]`, and checking that they can be called on batches.

mod options;
mod rules;

use rustc_hash::FxHashMap;

use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::number::Scalar;
use crate::front::syntax::{attributes, name_of, span_of};
use crate::front::typeck::items::{FunctionSyntax, Syntax, defined_twice};
use crate::front::typeck::{Checker, Instance, ParamType};
use crate::hir::{Generic, Options, Program, Type};
use options::Written;
use rules::{Listed, Parameter, Signature};

/// Queues every item of the user's files for type checking, and returns the programs among them.
pub fn declare(checker: &mut Checker, user_files: usize) -> Vec<Program> {
    let mut programs = Vec::new();
    for item in 0..checker.items.list.len() {
        if checker.items.list[item].span.file >= user_files || checker.has_enough_errors() {
            break;
        }
        let is_generic = !checker.items.list[item].generic_params().is_empty();
        match checker.items.list[item].syntax {
            Syntax::Function(function) if attributes::find(function.attrs, "row").next().is_some() => {
                match program(checker, item, function) {
                    Ok(program) => programs.push(program),
                    Err(error) => checker.errors.push(error),
                }
            }
            // A generic item is checked for the types that it is used with.
            _ if is_generic => {}
            Syntax::Struct(_) | Syntax::Enum(_) | Syntax::Alias(_) => drop(checker.named_type(item, Vec::new())),
            Syntax::Function(_) | Syntax::Constant(_) => drop(checker.instance(item, Vec::new())),
        }
    }
    let mut names: FxHashMap<&str, Span> = FxHashMap::default();
    for program in &programs {
        let earlier = names.insert(&program.name, program.span);
        if let Some(earlier) = earlier {
            let help = "each program becomes a module of its name, so rename one";
            checker.errors.push(defined_twice(&program.name, program.span, earlier).help(help));
        }
    }
    programs
}

/// Checks one program's options and signature, for each element type that it is declared with.
fn program(checker: &mut Checker, item: usize, function: FunctionSyntax) -> Result<Program, Diagnostic> {
    let name = checker.items.list[item].name.clone();
    let span = checker.items.list[item].span;
    if matches!(&*name, "rowjet" | "rowjet_runtime") {
        let error = Diagnostic::new(span, format!("a program cannot be named `{name}`"));
        return Err(error.help("its module would hide the crate that `include_programs!` comes from, so rename it"));
    }
    let written = read_attribute(span.file, function)?;
    let result_span = match &function.signature.output {
        syn::ReturnType::Type(_, ty) => span_of(span.file, ty),
        syn::ReturnType::Default => span,
    };
    let docs = attributes::docs(function.attrs);
    let mut program = Program { name, span, docs, options: Options::default(), instances: Vec::new() };
    for Variant { element, generics } in variants(&program, function.signature, &written)? {
        let Some(number) = checker.instance(item, generics) else { continue };
        let instance = &checker.instances[number];
        let mut params = parameters(span.file, function.signature, instance)?;
        program.options = written.resolve(&params, &mut checker.errors);
        for (position, param) in params.iter_mut().enumerate() {
            param.listed = Listed::new(&program.options, position);
        }
        let signature = Signature { params: &params, options: &program.options, result: &instance.result, result_span };
        rules::check_arguments(&signature)?;
        if let Err(error) = rules::check_result(&signature) {
            // Otherwise the body would be blamed too, for not returning the refused type.
            checker.instances[number].result = Type::Error;
            return Err(error);
        }
        rules::check_taylor(&signature)?;
        program.instances.push((element, number));
    }
    Ok(program)
}

/// Reads a function's one `#[row(..)]`.
fn read_attribute(file: usize, function: FunctionSyntax) -> Result<Written, Diagnostic> {
    let mut written = Written::default();
    for (index, attribute) in attributes::find(function.attrs, "row").enumerate() {
        if index > 0 {
            let error = Diagnostic::new(span_of(file, attribute), "a function takes one `#[row]`");
            return Err(error.help("put all the options in the first"));
        }
        written = Written::parse(file, attribute)?;
    }
    Ok(written)
}

/// One of the types in a generic program's `types(..)`, or the only form of a program that is not generic.
struct Variant {
    element: Option<Scalar>,
    /// The program's type parameter, if it has one, bound to `element`; and its const parameters.
    generics: Vec<(String, Generic)>,
}

fn variants(program: &Program, signature: &syn::Signature, written: &Written) -> Result<Vec<Variant>, Diagnostic> {
    let constants = written.constants(signature)?;
    let parameters: Vec<String> = signature.generics.type_params().map(|param| name_of(&param.ident)).collect();
    match (&*parameters, &*written.types) {
        ([], []) => Ok(vec![Variant { element: None, generics: constants }]),
        ([parameter], types @ [_, ..]) => {
            let variant = |&element: &Scalar| Variant {
                element: Some(element),
                generics: [&[(parameter.clone(), Generic::Type(Type::Scalar(element)))], &*constants].concat(),
            };
            Ok(types.iter().map(variant).collect())
        }
        _ => {
            let title = "a generic program has one type parameter, and a list of types for it";
            let help = format!("write `#[row(types(f32, f64))] fn {}<T: Real>(x: T) -> T`", program.name);
            Err(Diagnostic::new(program.span, title).help(help))
        }
    }
}

/// Describes a program's parameters, and checks their types. No option lists them yet.
fn parameters(file: usize, signature: &syn::Signature, instance: &Instance) -> Result<Vec<Parameter>, Diagnostic> {
    let mut params = Vec::new();
    for (input, ParamType { ty, updated }) in signature.inputs.iter().zip(&instance.params) {
        let syn::FnArg::Typed(written) = input else { continue };
        let syn::Pat::Ident(binding) = &*written.pat else {
            let error = Diagnostic::new(span_of(file, &written.pat), "a program's argument needs a name");
            return Err(error.help("callers pass it by that name; take it apart with `let` in the body"));
        };
        let param = Parameter {
            name: name_of(&binding.ident),
            ty: ty.clone(),
            span: span_of(file, written),
            updated: *updated,
            listed: Listed::default(),
        };
        rules::check_type(&param)?;
        params.push(param);
    }
    Ok(params)
}
