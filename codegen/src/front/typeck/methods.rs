//! Checking methods, and the functions of a type such as `f64::from`.

use super::body::{Body, Target, Typed};
use super::builtins;
use super::calls::Site;
use super::expr::Checked;
use super::items::Syntax;
use crate::base::diagnostic::{Diagnostic, Span, nearest};
use crate::base::number::Scalar;
use crate::front::syntax::name_of;
use crate::graph::{Binary, Unary};
use crate::hir::{Expr, Kind, Operator, Primitive, Type};

impl Body<'_, '_> {
    /// `f64::from(x)`, `f16::from_f32(x)`, `f64::max(a, b)` and the like.
    pub fn associated_call(&mut self, owner: Scalar, first: Typed, rest: Vec<Typed>, site: Site) -> Checked {
        let ty = Type::Scalar(owner);
        let kind = match site.name {
            "from" if self.infer.is_moot(&first.1) => first.0.kind,
            "from" if self.infer.scalar(&first.1).is_some() => {
                // Each of these converts from one type of its family, so a literal takes that type.
                if matches!(owner, Scalar::F32 | Scalar::U8) && matches!(first.0.kind, Kind::Literal(_)) {
                    self.infer.unify(&first.1, &ty);
                }
                self.converted.push((first.1, owner, first.0.span));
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

    pub fn settle_conversions(&mut self) {
        for (from, to, span) in std::mem::take(&mut self.converted) {
            if let Some(from) = self.infer.scalar(&from).filter(|&from| !is_lossless(from, to)) {
                let error = Diagnostic::new(span, format!("`{to}::from` does not take `{from}`"));
                self.report(error.help(match to {
                    Scalar::Bool => "compare it with zero instead".into(),
                    _ if to.is_half() => format!("convert it with `{to}::from_f32(..)`"),
                    _ if to.is_float() && self.digits(span).is_some() => "write the number with a point".into(),
                    _ => format!("a conversion that can lose digits is written `as {to}`"),
                }));
            }
        }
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
        if let Type::Records(record) = self.infer.known(&ty) {
            return self.records_method(receiver, &record, arguments, site);
        }
        let primitive = |primitive, operands| Expr { kind: Kind::Primitive(primitive, operands), span };
        if site.name == "len" && matches!(self.infer.known(&ty), Type::Array(..) | Type::Slice(_)) {
            site.arity(0, arguments.len())?;
            return Ok((primitive(Primitive::Len, vec![receiver]), Type::USIZE));
        }
        let scalar = self.infer.scalar(&ty).unwrap_or(Scalar::Bool);
        // The bits of a NaN differ between devices, so only the library may look at bits.
        let usable = |(name, _): &(&str, usize)| *name == site.name && (*name != "to_bits" || self.in_library());
        let Some((name, count)) = builtins::methods(scalar).find(usable) else {
            return Err(self.no_method(&ty, arguments.len(), site));
        };
        site.arity(count, arguments.len())?;
        // Integers get `min`, `max` and `clamp` from a trait, which rustc finds before it knows their type.
        let from_trait = scalar.is_integer() && matches!(name, "min" | "max" | "clamp");
        if matches!(self.infer.known(&ty), Type::Unknown(_)) && !from_trait {
            let title = format!("can't call method `{name}` on ambiguous numeric type `{}`", self.infer.describe(&ty));
            let example = if scalar.is_float() { "2.0" } else { "2" };
            let help = format!("give the number a type, as in `{example}_{scalar}` or `let a: {scalar} = {example};`");
            return Err(Diagnostic::new(site.head, title).help(help));
        }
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

    fn no_method(&self, ty: &Type, arguments: usize, site: Site) -> Diagnostic {
        let name = site.name;
        let error =
            Diagnostic::new(site.head, format!("no method named `{name}` for type `{}`", self.infer.describe(ty)));
        let is_function = |syntax: Syntax| matches!(syntax, Syntax::Function(_));
        match self.infer.scalar(ty) {
            _ if self.checker.items.user_names(is_function).any(|helper| helper == name) => {
                error.help(format!("call the helper as a function: `{name}(x)`"))
            }
            _ if matches!(name, "clone" | "copied" | "to_owned") => {
                error.help("every value is copied, so leave it out")
            }
            Some(_) if matches!(name, "into" | "try_into") => error.help("convert with `as`"),
            _ if name == "log" && arguments == 1 => error.help("write `x.ln() / base.ln()`"),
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
            Some(Scalar::Bool) => error,
            Some(_) if matches!(name, "abs" | "signum") => error.help("an unsigned integer is never negative"),
            Some(_) if builtins::spelling(name).is_some() => {
                let spelling = builtins::spelling(name).unwrap_or_default();
                error.help(format!("convert it with `let x = n as f64`, and write `{spelling}`"))
            }
            Some(ty) => error.suggest(name, builtins::methods(ty).map(|(name, _)| name)),
            None if matches!(self.infer.known(ty), Type::Array(..) | Type::Slice(_)) => {
                error.help("the only method here is `len`: write `for i in 0..x.len()` and use `x[i]`")
            }
            None => error.help("write a helper function that takes it"),
        }
    }

    fn in_library(&self) -> bool {
        self.checker.items.is_library(self.scope.file)
    }
}

fn bits(float: Scalar) -> Type {
    Type::Scalar(if float == Scalar::F32 { Scalar::U32 } else { Scalar::U64 })
}

/// Whether `to::from` takes a `from`.
fn is_lossless(from: Scalar, to: Scalar) -> bool {
    match (from, to) {
        _ if from == to => true,
        (_, Scalar::Bool) | (Scalar::Usize, _) => false,
        (Scalar::Bool, _) => !to.is_half(),
        (Scalar::U8, _) => true,
        _ if to.is_float() => from.size() < to.size(),
        _ => {
            from.is_integer() && to != Scalar::Usize && from.size() < to.size() && (to.is_signed() || !from.is_signed())
        }
    }
}
