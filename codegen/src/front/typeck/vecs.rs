//! Local arrays whose length is known only at run time: the type `Vec<T>`, `vec!`, and what can be done with one.

use std::rc::Rc;

use syn::parse::ParseStream;
use syn::punctuated::Punctuated;

use super::body::{Body, Typed};
use super::calls::WrittenCall;
use super::expr::Checked;
use super::places::Borrow;
use crate::base::diagnostic::{Diagnostic, Span};
use crate::front::syntax::parse;
use crate::graph::Compare;
use crate::hir::{Expr, Kind, Operator, Primitive, Type};

const GIVE_A_LENGTH: &str = "give it its greatest length with `vec![0.0; n]`, and count the elements that are in use";
/// The methods that would change the length of a `Vec`.
const RESIZING: [&str; 8] = ["push", "pop", "insert", "remove", "resize", "truncate", "clear", "extend"];

/// What stands between the brackets of `vec!`.
enum Contents {
    Repeated { element: Box<syn::Expr>, length: Box<syn::Expr> },
    Listed(Punctuated<syn::Expr, syn::Token![,]>),
}

/// Refuses an array or a `Vec` whose elements could not be laid out evenly in memory. `known` gives what has been
/// inferred about a part of the type.
pub fn check_elements(ty: &Type, known: &dyn Fn(&Type) -> Type, span: impl Fn() -> Span) -> Result<(), Diagnostic> {
    let is_vec = |ty: &Type| matches!(ty, Type::Vec(_));
    let is_borrowed = |ty: &Type| matches!(ty, Type::Slice(_) | Type::Records(_));
    let (title, help) = match ty {
        Type::Array(element, _) if holds(element, known, &is_vec) => {
            ("an array cannot hold a `Vec`", "use a tuple, a `Vec` of arrays, or `vec![vec![0.0; m]; n]`")
        }
        Type::Vec(element) if holds(element, known, &is_borrowed) => {
            ("a `Vec` cannot hold a slice", "keep where each part starts, as a `usize`")
        }
        Type::Vec(element) if holds(element, known, &Type::is_object) => {
            ("a `Vec` cannot hold a closure, an iterator or a `&mut`", "keep the numbers that it is made from")
        }
        Type::Vec(element) if !is_vec(&known(element)) && holds(element, known, &is_vec) => {
            ("the elements of a `Vec` cannot have a `Vec` as a field", "use a `Vec` for each field")
        }
        _ => return Ok(()),
    };
    Err(Diagnostic::new(span(), title).help(help))
}

/// [`Type::contains`], for a type of which parts have been inferred.
fn holds(ty: &Type, known: &dyn Fn(&Type) -> Type, test: &impl Fn(&Type) -> bool) -> bool {
    ty.contains(&|part| match known(part) {
        Type::Unknown(_) => false,
        solution if matches!(part, Type::Unknown(_)) => holds(&solution, known, test),
        _ => test(part),
    })
}

/// The error for a call such as `Vec::new()`.
pub fn constructor(call: WrittenCall) -> Diagnostic {
    Diagnostic::new(call.name_span, format!("`Vec::{}` is not supported in declarations", call.name))
        .help(if call.name == "from" { "write `x.to_vec()`" } else { GIVE_A_LENGTH })
}

impl Body<'_, '_> {
    /// `vec![element; length]` or `vec![a, b, c]`.
    pub(super) fn vec_macro(&mut self, call: &syn::Macro, name_span: Span) -> Checked {
        let span = name_span.to(self.at(call.delimiter.span().close()));
        if self.constant_from.is_some() {
            return Err(
                Diagnostic::new(span, "a constant cannot hold a `Vec`").help("use an array, such as `[0.0; 8]`")
            );
        }
        let contents = call.parse_body_with(contents).map_err(|error| parse::syntax_error(self.scope.file, &error))?;
        match contents {
            Contents::Repeated { element, length } => {
                let Typed { expr: element, ty } = self.expr(&element);
                let length = self.expect(&length, &Type::USIZE);
                self.compound(Kind::Primitive(Primitive::Filled, vec![element, length]), Type::Vec(Rc::new(ty)), span)
            }
            Contents::Listed(elements) if elements.is_empty() => {
                Err(Diagnostic::new(span, "a local `Vec` cannot grow, so it cannot start empty").help(GIVE_A_LENGTH))
            }
            Contents::Listed(elements) => {
                let Typed { expr: array, ty } = self.array(&elements, span, None)?;
                let Type::Array(element, _) = ty else { return Ok(Typed { expr: array, ty }) };
                self.compound(Kind::Primitive(Primitive::ToVec, vec![array]), Type::Vec(element), span)
            }
        }
    }

    /// Whether a method of an array, a slice or a `Vec` is for [`Body::sequence_method`].
    pub(super) fn is_sequence_method(name: &str) -> bool {
        matches!(name, "len" | "is_empty" | "to_vec") || RESIZING.contains(&name)
    }

    /// A method of an array, a slice or a `Vec` of `element`.
    pub(super) fn sequence_method(
        &mut self,
        receiver: Typed,
        element: Rc<Type>,
        arguments: usize,
        call: WrittenCall,
    ) -> Checked {
        let span = call.span;
        let is_vec = matches!(self.infer.resolve_shallow(&receiver.ty), Type::Vec(_));
        let length = |receiver: Expr| Kind::Primitive(Primitive::Len, vec![receiver]);
        let checked = match call.name {
            "len" => Typed::new(length(receiver.expr), span, Type::USIZE),
            "is_empty" => {
                let length = Box::new(Expr { kind: length(receiver.expr), span });
                let zero = self.exact(0usize.into(), span).expr;
                Typed::new(Kind::Chain(length, vec![(Operator::Compare(Compare::Eq), zero)]), span, Type::BOOL)
            }
            "to_vec" => {
                self.compound(Kind::Primitive(Primitive::ToVec, vec![receiver.expr]), Type::Vec(element), span)?
            }
            name if is_vec && RESIZING.contains(&name) => {
                let title = format!("`{}` cannot change the length of a local `Vec`", call.name);
                return Err(Diagnostic::new(call.name_span, title).help(GIVE_A_LENGTH));
            }
            _ => return Err(self.no_method(&receiver.ty, call)),
        };
        call.check_arity(0, arguments)?;
        Ok(checked)
    }

    /// Whether a type is a `Vec` or has one in it. Rust copies such a value only with `clone`.
    pub(super) fn holds_a_vec(&self, ty: &Type) -> bool {
        holds(ty, &|ty| self.infer.resolve_shallow(ty), &|ty| matches!(ty, Type::Vec(_)))
    }

    /// `std::mem::swap(&mut a, &mut b)`.
    pub(super) fn swap(&mut self, written: &Punctuated<syn::Expr, syn::Token![,]>, call: WrittenCall) -> Checked {
        call.check_arity(2, written.len())?;
        let first = self.borrowed(&written[0])?;
        let second = self.borrowed(&written[1])?;
        self.refuse_aliases(&[&first.expr, &second.expr].map(|place| Borrow { place, mutable: true }));
        if matches!(self.infer.resolve_shallow(&first.ty), Type::Slice(_) | Type::Records(_)) {
            let error = Diagnostic::new(first.expr.span, "cannot swap slices or records");
            return Err(error.help("swap two local `Vec`s, or one element at a time"));
        }
        let second = self.coerce(second, &first.ty);
        Ok(Typed::new(Kind::Swap(Box::new([first.expr, second])), call.span, Type::unit()))
    }
}

fn contents(input: ParseStream) -> syn::Result<Contents> {
    let mut elements = Punctuated::new();
    while !input.is_empty() {
        let element = input.parse()?;
        if elements.is_empty() && input.parse::<Option<syn::Token![;]>>()?.is_some() {
            return Ok(Contents::Repeated { element: Box::new(element), length: input.parse()? });
        }
        elements.push_value(element);
        if !input.is_empty() {
            elements.push_punct(input.parse()?);
        }
    }
    Ok(Contents::Listed(elements))
}
