//! Checking calls of helpers, builtins and methods.

use syn::punctuated::Punctuated;

use super::body::{Body, Target, Typed};
use super::expr::{Checked, list};
use super::infer::Family;
use super::items::Syntax;
use super::types::{Generic, generic_names};
use super::{builtins, counted, name_of, refusals, span_of};
use crate::diagnostic::{Diagnostic, Span, nearest};
use crate::graph::{Binary, Unary};
use crate::hir::{Expr, Kind, Operator, Primitive, Type};
use crate::number::Scalar;

type Arguments = Punctuated<syn::Expr, syn::Token![,]>;

/// Where a call is written: its name, and the whole of it.
#[derive(Clone, Copy)]
struct Site<'n> {
    name: &'n str,
    head: Span,
    span: Span,
}

impl Site<'_> {
    fn arity(self, expected: usize, found: usize) -> Result<(), Diagnostic> {
        let title = || format!("`{}` takes {} but is given {found}", self.name, counted(expected, "argument"));
        if expected == found { Ok(()) } else { Err(Diagnostic::new(self.head, title())) }
    }
}

impl Body<'_, '_> {
    pub fn free_call(&mut self, call: &syn::ExprCall) -> Checked {
        let syn::Expr::Path(syn::ExprPath { path, qself: None, .. }) = &*call.func else {
            let error =
                Diagnostic::new(refusals::locate(self.scope.file, &call.func), "only a named function can be called");
            return Err(error.help("a product needs its `*`"));
        };
        let (head, segments) = (span_of(self.scope.file, path), self.segments(path));
        let name = segments.last().map_or("", String::as_str);
        let site = Site { name, head, span: head.to(self.at(call.paren_token.span.close())) };
        if let Some(item) = self.checker.items.find(&segments, head)? {
            return match self.checker.items.list[item].syntax {
                Syntax::Function(function) => self.helper_call(item, &function.sig, path, &call.args, site),
                Syntax::Constant(_) => Err(Diagnostic::new(head, format!("`{name}` is a constant, not a function"))),
                Syntax::Struct(_) | Syntax::Alias(_) => self.tuple_struct(item, &call.args, site),
            };
        }
        let mut arguments: Vec<Typed> = call.args.iter().map(|argument| self.expr(argument)).collect();
        if let [.., owner, _] = &*segments
            && let Some(owner) = Scalar::named(owner)
            && !arguments.is_empty()
        {
            return self.associated_call(owner, arguments.remove(0), arguments, site);
        }
        if let Some((name, count)) = builtins::free_function(name) {
            site.arity(count, arguments.len())?;
            let ty = self.infer.fresh(Family::Float);
            let arguments = arguments.into_iter().map(|argument| self.coerce(argument, &ty)).collect();
            return Ok((self.call(Target::Builtin(name, ty.clone()), arguments, site.span), ty));
        }
        if let Some(local) = self.lookup(name) {
            let error = |ty| Diagnostic::new(head, format!("`{name}` has type `{ty}`, and cannot be called"));
            let help = "index an array with `[i]`, and multiply with `*`";
            return self.refuse(&self.locals[local].ty, |ty| error(ty).help(help));
        }
        let error = Diagnostic::new(head, format!("cannot find function `{name}` in this scope")).label("not found");
        let helpers = self.checker.items.user_names(|syntax| matches!(syntax, Syntax::Function(_)));
        Err(match builtins::spelling(name) {
            Some(spelling) => error.help(format!("write `{spelling}`")),
            None => error.suggest(name, helpers.chain(builtins::FREE_FUNCTIONS.map(|(name, _)| name))),
        })
    }

    fn tuple_struct(&mut self, item: usize, arguments: &Arguments, site: Site) -> Checked {
        let ty = self.checker.named_type(item);
        let Some(fields) = ty.fields().filter(|fields| fields.first().is_none_or(|(name, _)| name == "0")) else {
            let error = |ty| Diagnostic::new(site.head, format!("`{ty}` is a type, not a function"));
            return self
                .refuse(&ty, |ty| error(ty).help(format!("name the fields: `{} {{ a: .., b: .. }}`", site.name)));
        };
        site.arity(fields.len(), arguments.len())?;
        let parts = arguments.iter().zip(&fields).map(|(argument, (_, ty))| self.expect(argument, ty)).collect();
        Ok((Expr { kind: list(parts), span: site.span }, ty))
    }

    fn helper_call(
        &mut self,
        item: usize,
        signature: &syn::Signature,
        path: &syn::Path,
        written: &Arguments,
        site: Site,
    ) -> Checked {
        let defined = self.checker.items.list[item].span;
        site.arity(signature.inputs.len(), written.len()).map_err(|error| error.also(defined, "defined here"))?;
        let mut arguments = Vec::new();
        let mut declared = Vec::new();
        for (argument, input) in written.iter().zip(&signature.inputs) {
            let syn::FnArg::Typed(param) = input else { return Ok((Expr::unit(site.span), Type::Error)) };
            let updated = matches!(&*param.ty, syn::Type::Reference(reference) if reference.mutability.is_some());
            arguments.push(if updated { self.borrowed(argument)? } else { self.expr(argument) });
            declared.push(&*param.ty);
        }
        let mut generics: Vec<(String, Option<Generic>)> = generic_names(signature).map(|name| (name, None)).collect();
        self.turbofish(path, &mut generics)?;
        for (declared, (_, ty)) in declared.into_iter().zip(&arguments) {
            self.deduce(declared, ty, &mut generics);
        }
        let mut bound = Vec::new();
        for (name, generic) in generics {
            match generic {
                Some(Generic::Type(ty)) => bound.push((name, Generic::Type(self.infer.settle(&ty)))),
                Some(generic) => bound.push((name, generic)),
                None if arguments.iter().any(|(_, ty)| *ty == Type::Error) => {
                    return Ok((Expr::unit(site.span), Type::Error));
                }
                None => {
                    let error = Diagnostic::new(site.head, format!("cannot infer `{name}` for this call"));
                    return Err(error.help(format!("give it: `{}::<..>(..)`", site.name)));
                }
            }
        }
        let Some(function) = self.checker.instance(item, bound) else {
            return Ok((Expr::unit(site.span), Type::Error));
        };
        let instance = self.checker.instances[function].clone();
        let arguments = arguments.into_iter().zip(&instance.params).map(|(given, (ty, _))| self.coerce(given, ty));
        let arguments = arguments.collect();
        Ok((self.call(Target::Function(function), arguments, site.span), instance.result))
    }

    /// The argument of a `&mut` parameter.
    fn borrowed(&mut self, written: &syn::Expr) -> Checked {
        if let syn::Expr::Reference(reference) = written
            && reference.mutability.is_some()
        {
            return self.place(&reference.expr);
        }
        let (expr, ty) = self.expr(written);
        match expr.kind {
            Kind::Local(local) if self.locals[local].reference => self.place(written),
            _ => self.refuse(&ty, |ty| {
                let error =
                    Diagnostic::new(expr.span, "mismatched types").label(format!("expected `&mut {ty}`, found `{ty}`"));
                error.help("the helper changes it, so write `&mut` before it")
            }),
        }
    }

    /// Takes generic arguments from `name::<..>`.
    fn turbofish(&mut self, path: &syn::Path, generics: &mut [(String, Option<Generic>)]) -> Result<(), Diagnostic> {
        let Some(syn::PathArguments::AngleBracketed(given)) = path.segments.last().map(|last| &last.arguments) else {
            return Ok(());
        };
        for (argument, (_, slot)) in given.args.iter().zip(generics) {
            *slot = match argument {
                syn::GenericArgument::Type(syn::Type::Infer(_)) => None,
                // A constant's name parses as a type.
                syn::GenericArgument::Type(ty @ syn::Type::Path(name)) if name.qself.is_none() => {
                    match self.checker.integer(&syn::parse_quote!(#name), &self.scope) {
                        Ok(value) => Some(Generic::Integer(value)),
                        Err(_) => Some(Generic::Type(self.checker.resolve(ty, &self.scope))),
                    }
                }
                syn::GenericArgument::Type(ty) => Some(Generic::Type(self.checker.resolve(ty, &self.scope))),
                syn::GenericArgument::Const(value) => Some(Generic::Integer(self.checker.integer(value, &self.scope)?)),
                _ => None,
            };
        }
        Ok(())
    }

    /// Takes generic arguments from the type of an argument.
    fn deduce(&mut self, declared: &syn::Type, given: &Type, generics: &mut [(String, Option<Generic>)]) {
        let position = |path: &syn::Path| generics.iter().position(|(name, _)| path.is_ident(name));
        match (declared, self.infer.known(given)) {
            (_, Type::Error | Type::Never) => {}
            (syn::Type::Reference(reference), _) => self.deduce(&reference.elem, given, generics),
            (syn::Type::Path(path), _) => match position(&path.path).map(|found| &mut generics[found].1) {
                Some(Some(Generic::Type(earlier))) => drop(self.infer.unify(earlier, given)),
                Some(slot @ None) => *slot = Some(Generic::Type(given.clone())),
                _ => {}
            },
            (syn::Type::Slice(slice), Type::Slice(element) | Type::Array(element, _)) => {
                self.deduce(&slice.elem, &element, generics);
            }
            (syn::Type::Array(array), Type::Array(element, length)) => {
                if let syn::Expr::Path(name) = &array.len
                    && let Some(found) = position(&name.path)
                {
                    generics[found].1.get_or_insert(Generic::Integer(length as i128));
                }
                self.deduce(&array.elem, &element, generics);
            }
            (syn::Type::Tuple(tuple), Type::Tuple(types)) => {
                tuple.elems.iter().zip(&*types).for_each(|(declared, given)| self.deduce(declared, given, generics));
            }
            _ => {}
        }
    }

    /// `f64::from(x)`, `f16::from_f32(x)`, `f64::max(a, b)` and the like.
    fn associated_call(&mut self, owner: Scalar, first: Typed, rest: Vec<Typed>, site: Site) -> Checked {
        let ty = Type::Scalar(owner);
        let kind = match site.name {
            "from" if self.infer.scalar(&first.1).is_some() && owner != Scalar::Bool => {
                Kind::Cast(Box::new(first.0), owner)
            }
            "of" if owner.is_float() => Kind::Cast(Box::new(self.coerce(first, &Type::Scalar(Scalar::F64))), owner),
            "from_f32" if owner.is_half() => {
                Kind::Cast(Box::new(self.coerce(first, &Type::Scalar(Scalar::F32))), owner)
            }
            "from_bits" if self.in_library() => {
                Kind::Primitive(Primitive::Bitcast(owner), vec![self.coerce(first, &bits(owner))])
            }
            _ => {
                let receiver = self.coerce(first, &ty);
                return self.method((receiver, ty), rest, site);
            }
        };
        site.arity(1, 1 + rest.len())?;
        Ok((Expr { kind, span: site.span }, ty))
    }

    pub fn method_call(&mut self, call: &syn::ExprMethodCall) -> Checked {
        let receiver = self.expr(&call.receiver);
        let (head, span) = (self.at(call.method.span()), receiver.0.span.to(self.at(call.paren_token.span.close())));
        if self.infer.is_moot(&receiver.1) {
            return Ok((Expr { span, ..receiver.0 }, receiver.1));
        }
        let arguments = call.args.iter().map(|argument| self.expr(argument)).collect();
        self.method(receiver, arguments, Site { name: &name_of(&call.method), head, span })
    }

    fn method(&mut self, (receiver, ty): Typed, arguments: Vec<Typed>, site: Site) -> Checked {
        let span = site.span;
        let primitive = |primitive, operands| Expr { kind: Kind::Primitive(primitive, operands), span };
        if site.name == "len" && matches!(self.infer.known(&ty), Type::Array(..) | Type::Slice(_)) {
            site.arity(0, arguments.len())?;
            return Ok((primitive(Primitive::Len, vec![receiver]), Type::USIZE));
        }
        let scalar = self.infer.scalar(&ty).unwrap_or(Scalar::Bool);
        // The bits of a NaN differ between devices, so only the library may look at bits.
        let usable = |(name, _): &(&str, usize)| *name == site.name && (*name != "to_bits" || self.in_library());
        let Some((name, count)) = builtins::methods(scalar).find(usable) else { return Err(self.no_method(&ty, site)) };
        site.arity(count, arguments.len())?;
        let expected = if name == "powi" { Type::Scalar(Scalar::I32) } else { ty.clone() };
        let mut operands = vec![receiver];
        for argument in arguments {
            if name == "powi" && self.infer.scalar(&argument.1).is_some_and(Scalar::is_float) {
                return Err(self
                    .mismatch(argument.0.span, &expected, &argument.1)
                    .help("a float exponent takes `powf`"));
            }
            operands.push(self.coerce(argument, &expected));
        }
        let chain = |op, mut operands: Vec<Expr>| {
            let first = Box::new(operands.remove(0));
            Expr { kind: Kind::Chain(first, operands.into_iter().map(|b| (Operator::Binary(op), b)).collect()), span }
        };
        let cast = |to, mut operands: Vec<Expr>| {
            (Expr { kind: Kind::Cast(Box::new(operands.remove(0)), to), span }, Type::Scalar(to))
        };
        let expr = match name {
            "is_nan" => return Ok((primitive(Primitive::IsNan, operands), Type::BOOL)),
            "is_finite" => return Ok((primitive(Primitive::IsFinite, operands), Type::BOOL)),
            "to_f32" => return Ok(cast(Scalar::F32, operands)),
            "to_f64" => return Ok(cast(Scalar::F64, operands)),
            "to_bits" => {
                self.infer.settle(&ty);
                let to = if scalar == Scalar::F32 { Scalar::U32 } else { Scalar::U64 };
                return Ok((primitive(Primitive::Bitcast(to), operands), Type::Scalar(to)));
            }
            "abs" => primitive(Primitive::Abs, operands),
            "sqrt" => primitive(Primitive::Sqrt, operands),
            "mul_add" => primitive(Primitive::MulAdd, operands),
            "wrapping_add" => chain(Binary::Add, operands),
            "wrapping_sub" => chain(Binary::Sub, operands),
            "wrapping_mul" => chain(Binary::Mul, operands),
            "wrapping_neg" => Expr { kind: Kind::Unary(Unary::Neg, Box::new(operands.remove(0))), span },
            "signum" if scalar.is_integer() => primitive(Primitive::Signum, operands),
            "min" if scalar.is_integer() => primitive(Primitive::Min, operands),
            "max" if scalar.is_integer() => primitive(Primitive::Max, operands),
            "clamp" => self.clamp(operands, &ty, span),
            _ => self.call(Target::Builtin(name, ty.clone()), operands, span),
        };
        Ok((expr, ty))
    }

    /// Like Rust's, it refuses bounds that are out of order.
    fn clamp(&mut self, operands: Vec<Expr>, ty: &Type, span: Span) -> Expr {
        let (mut statements, locals): (Vec<Expr>, Vec<usize>) =
            operands.into_iter().map(|operand| self.temporary(operand, ty)).unzip();
        let local = |position: usize| Expr { kind: Kind::Local(locals[position]), span };
        let ordered = Kind::Chain(Box::new(local(1)), vec![(Operator::Compare(crate::graph::Compare::Le), local(2))]);
        let message = "`clamp` was given min > max, or a NaN bound".to_owned();
        statements.push(Expr { kind: Kind::Assert(Box::new(Expr { kind: ordered, span }), message), span });
        statements.push(if self.infer.scalar(ty).is_some_and(Scalar::is_integer) {
            let raised = Expr { kind: Kind::Primitive(Primitive::Max, vec![local(0), local(1)]), span };
            Expr { kind: Kind::Primitive(Primitive::Min, vec![raised, local(2)]), span }
        } else {
            self.call(Target::Builtin("clamp", ty.clone()), (0..3).map(local).collect(), span)
        });
        Expr { kind: Kind::Block(statements), span }
    }

    fn no_method(&self, ty: &Type, site: Site) -> Diagnostic {
        let name = site.name;
        let error =
            Diagnostic::new(site.head, format!("no method named `{name}` for type `{}`", self.infer.describe(ty)));
        let is_function = |syntax: Syntax| matches!(syntax, Syntax::Function(_));
        match self.infer.scalar(ty) {
            _ if self.checker.items.user_names(is_function).any(|helper| helper == name) => {
                error.help(format!("call the helper as a function: `{name}(x)`"))
            }
            _ if name == "to_bits" => error.help("bits are hidden, because those of a NaN differ between devices"),
            Some(ty) if ty.is_half() => error.help("halves are for storage: compute with `.to_f32()`"),
            Some(ty) if ty.is_float() => {
                let near =
                    || nearest(name, builtins::methods(ty).chain(builtins::FREE_FUNCTIONS).map(|(name, _)| name));
                match builtins::spelling(name).or_else(|| builtins::spelling(near()?)) {
                    Some(spelling) => error.help(format!("write `{spelling}`")),
                    None => error,
                }
            }
            Some(_) if builtins::spelling(name).is_some() => error.help("convert it first: `(n as f64)`"),
            Some(ty) => error.suggest(name, builtins::methods(ty).map(|(name, _)| name)),
            None => error.help("iterators are not supported: write `for i in 0..x.len()` and use `x[i]`"),
        }
    }

    fn in_library(&self) -> bool {
        self.checker.items.is_library(self.scope.file)
    }
}

fn bits(float: Scalar) -> Type {
    Type::Scalar(if float == Scalar::F32 { Scalar::U32 } else { Scalar::U64 })
}
