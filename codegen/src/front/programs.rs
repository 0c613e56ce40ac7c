//! Finding the `#[row]` functions, and checking that they can be called on batches.

use rustc_hash::FxHashMap;

use super::items::{Syntax, defined_twice};
use super::options::Written;
use super::types::Generic;
use super::{Checker, attributes, name_of, span_of};
use crate::base::diagnostic::{Diagnostic, Span};
use crate::hir::{Options, Program, Type};

impl Checker<'_> {
    /// Queues every item of the user's files for checking, and returns the programs among them.
    pub(super) fn declare(&mut self, user_files: usize) -> Vec<Program> {
        let mut programs = Vec::new();
        let mut names: FxHashMap<String, Span> = FxHashMap::default();
        for item in 0..self.items.list.len() {
            match self.items.list[item].syntax {
                _ if self.items.list[item].span.file >= user_files || self.has_enough_errors() => break,
                Syntax::Struct(_) | Syntax::Alias(_) => drop(self.named_type(item)),
                Syntax::Function(function) if attributes::find(&function.attrs, "row").next().is_some() => {
                    match self.program(item, function) {
                        Ok(program) => programs.push(program),
                        Err(error) => self.errors.push(error),
                    }
                }
                // A generic helper is checked for the types that it is called with.
                Syntax::Function(function) if super::types::generic_names(&function.sig).next().is_some() => {}
                Syntax::Function(_) | Syntax::Constant(_) => drop(self.instance(item, Vec::new())),
            }
        }
        for program in &programs {
            if let Some(first) = names.insert(program.name.clone(), program.span) {
                let help = "each program becomes a module of its name, so rename one";
                self.errors.push(defined_twice(&program.name, program.span, first).help(help));
            }
        }
        programs
    }

    fn program(&mut self, item: usize, function: &syn::ItemFn) -> Result<Program, Diagnostic> {
        let (name, span) = (self.items.list[item].name.clone(), self.items.list[item].span);
        if matches!(&*name, "rowjet" | "rowjet_runtime") {
            let error = Diagnostic::new(span, format!("a program cannot be named `{name}`"));
            return Err(error.help("its module would hide the crate that `include_programs!` comes from, so rename it"));
        }
        let mut written = Written::default();
        for (index, attribute) in attributes::find(&function.attrs, "row").enumerate() {
            if index > 0 {
                let error = Diagnostic::new(span_of(span.file, attribute), "a function takes one `#[row]`");
                return Err(error.help("put all the options in the first"));
            }
            written = Written::parse(span.file, attribute)?;
        }
        let generics: Vec<String> = super::types::generic_names(&function.sig).collect();
        let bindings: Vec<_> = match (&*generics, &*written.types) {
            ([], []) => vec![(None, Vec::new())],
            ([name], types @ [_, ..]) if function.sig.generics.type_params().count() == 1 => {
                types.iter().map(|&ty| (Some(ty), vec![(name.clone(), Generic::Type(Type::Scalar(ty)))])).collect()
            }
            _ => {
                let title = "a generic program has one type parameter, and a list of types for it";
                return Err(Diagnostic::new(span, title)
                    .help(format!("write `#[row(types(f32, f64))] fn {name}<T: Real>(x: T) -> T`")));
            }
        };
        let mut program = Program {
            name,
            span,
            docs: attributes::docs(&function.attrs),
            options: Default::default(),
            instances: Vec::new(),
        };
        for (ty, generics) in bindings {
            let Some(number) = self.instance(item, generics) else { continue };
            let instance = &self.instances[number];
            let mut params = Vec::new();
            for (input, (ty, updated)) in function.sig.inputs.iter().zip(&instance.params) {
                let syn::FnArg::Typed(param) = input else { continue };
                let at = span_of(span.file, param);
                let syn::Pat::Ident(binding) = &*param.pat else {
                    let error = Diagnostic::new(span_of(span.file, &param.pat), "a program's argument needs a name");
                    return Err(error.help("callers pass it by that name; take it apart with `let` in the body"));
                };
                if *updated && ty.contains(&|ty| matches!(ty, Type::Array(..) | Type::Slice(_))) {
                    let error = Diagnostic::new(at, "a program cannot update an array or a table in place");
                    return Err(error.help("take the array and return the new one, or update a number at a time"));
                }
                if ty.contains(&|ty| matches!(ty, Type::Array(e, _) | Type::Slice(e) if has_table(e))) {
                    let error = Diagnostic::new(at, "a table cannot be inside an array or another table");
                    return Err(error.help("pass one flat table, and a second that holds the offsets"));
                }
                if ty.contains(&|ty| matches!(ty, Type::Slice(entry) if !has_numbers(entry))) {
                    let error = Diagnostic::new(at, "the entries of this table hold no numbers");
                    return Err(error.help("pass its length as a `usize`"));
                }
                params.push((name_of(&binding.ident), ty.clone(), at));
            }
            program.options = written.resolve(&params, &mut self.errors);
            let updated: Vec<bool> = instance.params.iter().map(|(_, updated)| *updated).collect();
            check_sharing(&params, &updated, &program.options)?;
            super::records::check(&params, &updated, &program.options)?;
            if let Err(error) = check_result(&instance.result, updated.contains(&true), &function.sig, &program) {
                self.instances[number].result = Type::Error;
                return Err(error);
            }
            super::taylor::vet(&params, &program.options, (&instance.result, result_span(&function.sig, &program)))?;
            program.instances.push((ty, number));
        }
        Ok(program)
    }
}

fn has_numbers(ty: &Type) -> bool {
    ty.contains(&|ty| matches!(ty, Type::Scalar(_) | Type::Error))
}

fn has_table(ty: &Type) -> bool {
    ty.contains(&|ty| matches!(ty, Type::Slice(_)))
}

/// Checks the arguments that several rows share.
fn check_sharing(params: &[(String, Type, Span)], updated: &[bool], options: &Options) -> Result<(), Diagnostic> {
    for &position in options.uniform.iter().chain(&options.per_row).chain(&options.per_column) {
        let (name, ty, span) = &params[position];
        let is_block =
            ty.contains(&|ty| matches!(ty, Type::Slice(entry) if matches!(**entry, Type::Scalar(_) | Type::Error)));
        let (title, help) = if updated[position] {
            ("is shared between rows, so it cannot be `&mut`", "to add up a number over the rows, return it and reduce")
        } else if has_table(ty) && options.per_row.contains(&position) {
            (
                "is a table, so it cannot be `per_row`",
                "list it in `slices`, or share it and give each row its start and end",
            )
        } else if has_table(ty) && options.per_column.contains(&position) && !(is_block && matches!(ty, Type::Slice(_)))
        {
            ("is a `per_column` table, so its entries must be numbers", "write `&[f64]`, and pass a block")
        } else {
            continue;
        };
        return Err(Diagnostic::new(*span, format!("`{name}` {title}")).help(help));
    }
    Ok(())
}

fn result_span(signature: &syn::Signature, program: &Program) -> Span {
    match &signature.output {
        syn::ReturnType::Type(_, ty) => span_of(program.span.file, ty),
        syn::ReturnType::Default => program.span,
    }
}

fn check_result(result: &Type, updates: bool, signature: &syn::Signature, program: &Program) -> Result<(), Diagnostic> {
    let span = result_span(signature, program);
    let holds = |test: fn(crate::base::number::Scalar) -> bool| {
        result.contains(&|ty| matches!(ty, Type::Error) || matches!(ty, Type::Scalar(scalar) if test(*scalar)))
    };
    if has_table(result) {
        Err(Diagnostic::new(span, "a program cannot return a table").help("return a fixed array, such as `[f64; 4]`"))
    } else if !updates && !holds(|_| true) {
        Err(Diagnostic::new(span, "a program must return something").help("add a return type, such as `-> f64`"))
    } else if !program.options.wrt.is_empty()
        && program.options.depth() > 0
        && !holds(crate::base::number::Scalar::is_float)
    {
        let error = Diagnostic::new(span, "cannot differentiate a result that is not floating-point");
        Err(error.help("return an `f64`, or remove `wrt(..)`"))
    } else {
        Ok(())
    }
}
