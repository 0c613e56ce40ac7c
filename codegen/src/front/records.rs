//! Checking what has a length of each row's own: the `&mut Vec<T>` that a row pushes records to, and slices.

use std::rc::Rc;

use super::body::{Body, Typed};
use super::calls::Site;
use super::expr::Checked;
use super::types::Scope;
use super::{Checker, span_of};
use crate::base::diagnostic::{Diagnostic, Span};
use crate::hir::{Expr, Kind, Options, Primitive, Type};

/// The `T` of a written `Vec<T>`.
pub fn record_of(written: &syn::Type) -> Option<&syn::Type> {
    let syn::Type::Path(syn::TypePath { qself: None, path, .. }) = written else { return None };
    let last = path.segments.last().filter(|last| last.ident == "Vec")?;
    let syn::PathArguments::AngleBracketed(given) = &last.arguments else { return None };
    match given.args.first() {
        Some(syn::GenericArgument::Type(record)) if given.args.len() == 1 => Some(record),
        _ => None,
    }
}

impl Checker<'_> {
    /// The type behind a parameter's `&mut`, which is the one place for a `Vec`.
    pub(super) fn resolve_borrowed(&mut self, written: &syn::Type, scope: &Scope) -> Type {
        let Some(record) = record_of(written) else { return self.resolve(written, scope) };
        let ty = self.resolve(record, scope);
        let has_numbers = ty.contains(&|ty| matches!(ty, Type::Scalar(_) | Type::Error));
        if has_numbers && !ty.contains(&|ty| matches!(ty, Type::Slice(_) | Type::Records(_))) {
            return Type::Records(Rc::new(ty));
        }
        let error = Diagnostic::new(span_of(scope.file, record), "a record must hold numbers, and no table");
        self.errors.push(error.help("use a number, or an array, tuple or struct of numbers"));
        Type::Error
    }
}

impl Body<'_, '_> {
    /// A method of a `Vec<record>`. A program has one `Vec`, so it does not matter how the receiver is reached.
    pub(super) fn records_method(&mut self, vec: Expr, record: &Type, given: Vec<Typed>, site: Site) -> Checked {
        let (primitive, count, ty) = match site.name {
            "push" => (Primitive::Push, 1, Type::unit()),
            "len" => (Primitive::Pushed, 0, Type::USIZE),
            name => {
                let error = Diagnostic::new(site.head, format!("`Vec::{name}` is not supported in declarations"));
                return Err(error.help("records can only be added with `push`, and counted with `len`"));
            }
        };
        site.arity(count, given.len())?;
        let operands = [vec].into_iter().chain(given.into_iter().map(|given| self.coerce(given, record))).collect();
        Ok((Expr { kind: Kind::Primitive(primitive, operands), span: site.span }, ty))
    }
}

/// Checks that a program's `Vec` and its `slices` go with the rest of it.
pub fn check(params: &[(String, Type, Span)], updated: &[bool], options: &Options) -> Result<(), Diagnostic> {
    let is_block = !options.per_row.is_empty() || !options.per_column.is_empty();
    for (name, ty, span) in options.slices.iter().map(|&position| &params[position]) {
        let error = |title: &str, help: &str| Err(Diagnostic::new(*span, format!("`{name}` {title}")).help(help));
        let entry = if let Type::Slice(entry) = ty { Some(&**entry) } else { None };
        if *ty != Type::Error && !matches!(entry, Some(Type::Scalar(_) | Type::Error)) {
            return error("is in `slices`, so it must be a slice of numbers", "write `&[f64]`");
        } else if is_block {
            return error("cannot be in `slices` in a block program", "list it in `per_column`, or share it");
        }
    }
    let Some(vec) = params.iter().position(|(_, ty, _)| matches!(ty, Type::Records(_))) else { return Ok(()) };
    let (span, what, help) = match (0..params.len()).find(|&other| other != vec && updated[other]) {
        Some(other) => {
            (params[other].2, "take another `&mut` argument", "return the new value, or put it in the records")
        }
        None if options.depth() > 0 || !options.wrt.is_empty() => {
            (params[vec].2, "be differentiated", "differentiate a second program, whose rows are these records")
        }
        None if is_block => (params[vec].2, "be a block program", "broadcast the arguments to the block's shape"),
        None => return Ok(()),
    };
    Err(Diagnostic::new(span, format!("a program that pushes records cannot {what}")).help(help))
}
