//! The `&mut Vec<T>` that a row pushes records to: its type, and its methods.

use std::rc::Rc;

use super::Checker;
use super::body::{Body, Typed};
use super::calls::WrittenCall;
use super::expr::Checked;
use super::types::Scope;
use crate::base::diagnostic::Diagnostic;
use crate::front::syntax::span_of;
use crate::hir::{Expr, Kind, Primitive, Type};

/// The `T` of a written `Vec<T>`.
pub fn element_of_vec(written: &syn::Type) -> Option<&syn::Type> {
    let syn::Type::Path(syn::TypePath { qself: None, path, .. }) = written else { return None };
    let last = path.segments.last().filter(|last| last.ident == "Vec")?;
    let syn::PathArguments::AngleBracketed(given) = &last.arguments else { return None };
    match given.args.first() {
        Some(syn::GenericArgument::Type(record)) if given.args.len() == 1 => Some(record),
        _ => None,
    }
}

impl Checker<'_> {
    /// The type behind a parameter's `&mut`, where a `Vec` is the program's records.
    pub(super) fn resolve_borrowed(&mut self, written: &syn::Type, scope: &Scope) -> Type {
        let Some(record) = element_of_vec(written) else { return self.resolve(written, scope) };
        let ty = self.resolve(record, scope);
        let has_numbers = ty.contains(&|ty| matches!(ty, Type::Scalar(_) | Type::Unknown(_) | Type::Error));
        if has_numbers && !ty.contains(&|ty| matches!(ty, Type::Slice(_) | Type::Vec(_) | Type::Records(_))) {
            return Type::Records(Rc::new(ty));
        }
        let error = Diagnostic::new(span_of(scope.file, record), "a record must hold numbers, and no table");
        self.errors.push(error.help("use a number, or an array, tuple or struct of numbers"));
        Type::Error
    }
}

impl Body<'_, '_> {
    /// A method of a `Vec<record>`. A program has one `Vec`, so it does not matter how the receiver is reached.
    pub(super) fn records_method(&mut self, vec: Expr, record: &Type, given: Vec<Typed>, call: WrittenCall) -> Checked {
        let (primitive, count, ty) = match call.name {
            "push" => (Primitive::Push, 1, Type::unit()),
            "len" => (Primitive::Pushed, 0, Type::USIZE),
            name => {
                let error = Diagnostic::new(call.name_span, format!("`Vec::{name}` is not supported in declarations"));
                return Err(error.help("records can only be added with `push`, and counted with `len`"));
            }
        };
        call.check_arity(count, given.len())?;
        let operands = [vec].into_iter().chain(given.into_iter().map(|given| self.coerce(given, record))).collect();
        Ok(Typed::new(Kind::Primitive(primitive, operands), call.span, ty))
    }
}
