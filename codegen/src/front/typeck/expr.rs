//! Checking expressions: the dispatch, literals, and arrays, tuples and structs.

use std::rc::Rc;

use syn::punctuated::Punctuated;

use super::body::{Body, Typed};
use super::finish::Literal;
use super::infer::Family;
use super::{counted, types};
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::limits;
use crate::base::number::Scalar;
use crate::front::syntax::{attributes, name_of, refusals, span_of};
use crate::hir::{Expr, Kind, Pattern, Type};

pub type Checked = Result<Typed, Diagnostic>;

/// A local that the user cannot name, which lets a value be computed once and used several times.
pub struct Temporary {
    /// The statement that stores the value.
    pub binding: Expr,
    pub local: usize,
}

/// A field of a struct or a tuple.
pub struct Member {
    pub position: usize,
    pub ty: Type,
}

impl Body<'_, '_> {
    /// Checks an expression; an error is recorded, and gives [`Type::Error`].
    pub fn expr(&mut self, written: &syn::Expr) -> Typed {
        self.hinted(written, None)
    }

    /// The same, and if it is a `&mut`, what that refers to.
    pub fn value(&mut self, written: &syn::Expr) -> Typed {
        let typed = self.expr(written);
        self.dereferenced(typed)
    }

    /// Checks an expression that is likely to need the type `hint`, which guides inference and requires nothing.
    pub fn hinted(&mut self, written: &syn::Expr, hint: Option<Type>) -> Typed {
        let file = self.scope.file;
        let failed = || Typed::error(refusals::locate(file, written));
        if self.checker.has_enough_errors() {
            return failed();
        }
        self.checker.validate_attributes(file, attributes::of_expression(written));
        self.depth += 1;
        let checked = if self.depth > limits::NESTING {
            Err(refusals::too_deep(refusals::locate(file, written)))
        } else {
            self.dispatch(written, hint.map(|hint| self.infer.resolve_shallow(&hint)))
        };
        self.depth -= 1;
        checked.unwrap_or_else(|error| {
            self.report(error);
            failed()
        })
    }

    fn dispatch(&mut self, written: &syn::Expr, hint: Option<Type>) -> Checked {
        match written {
            syn::Expr::Lit(literal) => self.written_literal(&literal.lit, None),
            syn::Expr::Path(path) => self.value_path(path, hint),
            syn::Expr::Paren(inner) => {
                let Typed { expr, ty } = self.hinted(&inner.expr, hint);
                Ok(Typed { expr: Expr { span: self.at(inner.paren_token.span.join()), ..expr }, ty })
            }
            syn::Expr::Reference(reference) if reference.mutability.is_none() => Ok(self.hinted(&reference.expr, hint)),
            syn::Expr::Reference(reference) => self.mutable_reference(reference, hint),
            syn::Expr::Closure(closure) => self.closure(closure, hint),
            syn::Expr::Range(range) => self.range(range),
            syn::Expr::Unary(unary) => self.unary(unary),
            syn::Expr::Binary(binary) => self.binary(binary),
            syn::Expr::Assign(assign) => self.assign(assign),
            syn::Expr::Cast(cast) => self.cast(cast),
            syn::Expr::Call(call) => self.function_call(call, hint),
            syn::Expr::MethodCall(call) => self.method_call(call, hint),
            syn::Expr::Array(array) => self.array(&array.elems, self.at(array.bracket_token.span.join()), hint),
            syn::Expr::Repeat(repeat) => self.repeat(repeat),
            syn::Expr::Tuple(tuple) => self.tuple(tuple, hint),
            syn::Expr::Struct(literal) => self.struct_literal(literal, hint),
            syn::Expr::Field(field) => self.field(field),
            syn::Expr::Index(index) => self.index(index),
            syn::Expr::Block(block) => Ok(self.labelled_block(block, hint)),
            syn::Expr::If(written) => Ok(self.if_expression(written, hint)),
            syn::Expr::Let(written) => Ok(self.let_condition(written)),
            syn::Expr::Match(written) => self.match_expression(written, hint),
            syn::Expr::Try(written) => self.question_mark(written),
            syn::Expr::ForLoop(written) => Ok(self.for_loop(written)),
            syn::Expr::While(written) => Ok(self.while_loop(written)),
            syn::Expr::Loop(written) => Ok(self.endless_loop(written, hint)),
            syn::Expr::Break(written) => self.break_expression(written),
            syn::Expr::Continue(written) => self.continue_expression(written),
            syn::Expr::Return(written) => self.return_expression(written),
            syn::Expr::Macro(call) => self.macro_call(&call.mac),
            other => Err(refusals::expression(self.scope.file, other)),
        }
    }

    /// A literal, perhaps under a minus sign so that the least integer can be written.
    pub fn written_literal(&mut self, literal: &syn::Lit, minus: Option<Span>) -> Checked {
        let span = self.at(literal.span());
        let span = minus.map_or(span, |minus| minus.to(span));
        let sign = if minus.is_some() { "-" } else { "" };
        let (digits, suffix, family) = match literal {
            syn::Lit::Bool(value) => return Ok(self.exact(value.value.into(), span)),
            syn::Lit::Int(value) => (value.base10_digits(), value.suffix(), Family::Integer),
            syn::Lit::Float(value) => (value.base10_digits(), value.suffix(), Family::Float),
            _ => return Err(Diagnostic::new(span, "text is not supported in declarations").help(refusals::TYPES)),
        };
        let ty = match Scalar::named(suffix) {
            Some(ty @ (Scalar::F32 | Scalar::F64)) => Type::Scalar(ty),
            Some(ty) if ty.is_integer() && family == Family::Integer => Type::Scalar(ty),
            _ if suffix.is_empty() => self.infer.fresh(family),
            _ => {
                let error = Diagnostic::new(span, format!("invalid suffix `{suffix}` for a number"));
                let is_type = suffix.starts_with(['f', 'i', 'u']) && suffix[1..].chars().all(|c| c.is_ascii_digit());
                return Err(error.help(match is_type || suffix.ends_with("size") {
                    true => "the suffixes are f32 f64, and for integers i32 i64 u8 u32 u64 usize".into(),
                    false => format!("a product needs its `*`: `.. * {suffix}`"),
                }));
            }
        };
        let digits = format!("{sign}{digits}");
        let value = if self.infer.scalar(&ty).is_some_and(Scalar::is_float) {
            Literal::Float(digits)
        } else {
            // An integer too large to parse is out of range for every type, and is reported as such later.
            Literal::Integer(digits.parse().unwrap_or(i128::MAX))
        };
        Ok(self.literal(value, ty, span))
    }

    /// An array, a `Vec` or a tuple, if its type is within the limits.
    pub(super) fn compound(&mut self, kind: Kind, ty: Type, span: Span) -> Checked {
        types::within_limits(&ty, &|ty| self.infer.resolve_shallow(ty), || span)?;
        // If one part is a `return`, the whole has no value. Left inside the type, `!` would agree with anything, so
        // the other side of an `if` could put any type in that position.
        let diverges = match &ty {
            Type::Tuple(parts) => parts.contains(&Type::Never),
            Type::Array(element, _) | Type::Vec(element) => **element == Type::Never,
            _ => false,
        };
        let ty = if diverges { Type::Never } else { ty };
        Ok(Typed::new(kind, span, ty))
    }

    fn tuple(&mut self, tuple: &syn::ExprTuple, hint: Option<Type>) -> Checked {
        let hints = if let Some(Type::Tuple(hints)) = &hint { &**hints } else { &[] };
        let mut parts = Vec::new();
        let mut types = Vec::new();
        for (position, part) in tuple.elems.iter().enumerate() {
            let Typed { expr, ty } = self.hinted(part, hints.get(position).cloned());
            parts.push(expr);
            types.push(ty);
        }
        self.compound(list(parts), Type::Tuple(types.into()), self.at(tuple.paren_token.span.join()))
    }

    pub(super) fn array(
        &mut self,
        elements: &Punctuated<syn::Expr, syn::Token![,]>,
        span: Span,
        hint: Option<Type>,
    ) -> Checked {
        let hint = if let Some(Type::Array(hint, _)) = hint { Some((*hint).clone()) } else { None };
        let element = self.infer.fresh(Family::Any);
        let mut parts = Vec::new();
        for part in elements {
            let part = self.hinted(part, Some(hint.clone().unwrap_or(element.clone())));
            parts.push(self.coerce(part, &element));
        }
        let ty = Type::Array(Rc::new(element), parts.len());
        self.compound(list(parts), ty, span)
    }

    fn repeat(&mut self, repeat: &syn::ExprRepeat) -> Checked {
        let Typed { expr: element, ty } = self.expr(&repeat.expr);
        let length = self.checker.length(&repeat.len, &self.scope)?;
        let span = self.at(repeat.bracket_token.span.join());
        self.compound(Kind::Repeat(Box::new(element), length), Type::Array(Rc::new(ty), length), span)
    }

    pub fn temporary(&mut self, value: Expr, ty: &Type) -> Temporary {
        let span = value.span;
        let local = self.declare("", ty.clone(), span, false);
        Temporary { binding: Expr { kind: Kind::Let(Pattern::Bind(local), Some(Box::new(value))), span }, local }
    }

    /// Finds the field that `.name` or `.0` means in a type.
    pub fn member(&mut self, ty: &Type, member: &syn::Member) -> Result<Member, Diagnostic> {
        let name = member_name(member);
        let ty = self.infer.resolve_shallow(ty);
        if ty.is_enum() {
            let title = format!("no field `{name}` on type `{}`", self.infer.describe(&ty));
            let error = Diagnostic::new(span_of(self.scope.file, member), title);
            return Err(error.help("take an enum apart with `match` or `if let`"));
        }
        if let Type::Struct(item) = &ty
            && let Some(position) = item.fields.iter().position(|(field, _)| *field == name)
        {
            let (_, ty) = &item.fields[position];
            return Ok(Member { position, ty: ty.clone() });
        }
        if let (Type::Tuple(parts), Ok(position)) = (&ty, name.parse::<usize>())
            && let Some(part) = parts.get(position)
        {
            return Ok(Member { position, ty: part.clone() });
        }
        let fields = ty.fields().unwrap_or_default();
        let title = format!("no field `{name}` on type `{}`", self.infer.describe(&ty));
        let error = Diagnostic::new(span_of(self.scope.file, member), title);
        Err(match (&ty, member) {
            (Type::Array(..) | Type::Slice(_) | Type::Vec(_), syn::Member::Unnamed(_)) => {
                error.help(format!("index it: `[{name}]`"))
            }
            (Type::Array(..) | Type::Slice(_) | Type::Vec(_), _) => {
                error.help("its length is `.len()`, and its elements are `[i]`")
            }
            _ if fields.is_empty() && super::builtins::method(&name).is_some() => {
                error.help(format!("call the method: `.{name}()`"))
            }
            (Type::Unknown(_), _) if name.starts_with(['e', 'E']) => {
                error.help("an exponent follows a digit: `1e-3` or `1.0e-3`")
            }
            _ if self.infer.is_open(&ty) => error.help("its type is not known yet: write it, as in `|p: Point|`"),
            _ if fields.is_empty() => error,
            (Type::Tuple(_), _) => error.help(format!("it has {}, numbered from 0", counted(fields.len(), "field"))),
            _ => {
                let names: Vec<&str> = fields.iter().map(|(field, _)| &**field).take(limits::OPERANDS).collect();
                error.suggest(&name, &names).or_help(format!("the fields are `{}`", names.join("`, `")))
            }
        })
    }

    fn field(&mut self, field: &syn::ExprField) -> Checked {
        let Typed { expr: base, ty } = self.value(&field.base);
        if self.infer.is_error_or_never(&ty) {
            return Ok(Typed { expr: base, ty });
        }
        let Member { position, ty } = self.member(&ty, &field.member)?;
        let span = base.span.to(span_of(self.scope.file, &field.member));
        Ok(Typed::new(Kind::Field(Box::new(base), position), span, ty))
    }

    fn index(&mut self, index: &syn::ExprIndex) -> Checked {
        let base = self.value(&index.expr);
        let span = base.expr.span.to(self.at(index.bracket_token.span.close()));
        if let syn::Expr::Range(range) = &*index.index {
            return self.subslice(base, range, span);
        }
        if matches!(self.infer.resolve_shallow(&base.ty), Type::Struct(_)) {
            return self.overloaded_index(base, &index.index, span);
        }
        let Typed { expr: base, ty } = base;
        if let syn::Expr::Unary(syn::ExprUnary { op: syn::UnOp::Neg(_), .. }) = &*index.index {
            return Err(
                Diagnostic::new(span, "an index cannot be negative").help("the last element is `x[x.len() - 1]`")
            );
        }
        let position = self.value(&index.index);
        if matches!(self.infer.resolve_shallow(&position.ty), Type::Iterator(_)) {
            let error = Diagnostic::new(position.expr.span, "a range must be written where it slices");
            return Err(error.help("write `x[start..end]`"));
        }
        let position = self.coerce(position, &Type::USIZE);
        match self.infer.resolve_shallow(&ty) {
            Type::Array(element, _) | Type::Slice(element) | Type::Vec(element) => {
                Ok(Typed::new(Kind::Index(Box::new(base), Box::new(position)), span, (*element).clone()))
            }
            Type::Never => Ok(Typed { expr: base, ty }),
            other => self.refuse(&ty, |ty| {
                let error = Diagnostic::new(span, format!("cannot index into a value of type `{ty}`"));
                if matches!(other, Type::Tuple(_)) {
                    error.help("the parts of a tuple are `.0`, `.1`, ..")
                } else {
                    error
                }
            }),
        }
    }

    /// The error that `error` makes from a type's name, unless that type comes from an error that is already reported.
    pub fn refuse(&self, ty: &Type, error: impl FnOnce(String) -> Diagnostic) -> Checked {
        match self.infer.resolve_shallow(ty) {
            Type::Error => Ok(Typed::error(self.at(proc_macro2::Span::call_site()))),
            _ => Err(error(self.infer.describe(ty))),
        }
    }
}

/// An array, tuple or struct whose parts are written in order.
pub fn list(parts: Vec<Expr>) -> Kind {
    Kind::List(parts.into_iter().enumerate().collect())
}

pub fn member_name(member: &syn::Member) -> String {
    match member {
        syn::Member::Named(ident) => name_of(ident),
        syn::Member::Unnamed(index) => index.index.to_string(),
    }
}
