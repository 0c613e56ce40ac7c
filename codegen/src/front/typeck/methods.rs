//! Checking methods, and the functions of a type such as `f64::from`.

use super::body::{Body, Typed};
use super::builtins::{self, Builtin};
use super::calls::WrittenCall;
use super::expr::Checked;
use super::finish::{Conversion, Target};
use super::items::Syntax;
use super::places::is_place;
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::number::Scalar;
use crate::front::syntax::name_of;
use crate::graph::{Binary, Compare, Unary};
use crate::hir::{Expr, Kind, Operator, Primitive, Type};

/// The methods that take an iterator by `&mut`, and leave the rest of its items in it.
const ADVANCING: [&str; 9] = ["next", "nth", "any", "all", "find", "find_map", "position", "rposition", "try_fold"];

impl Body<'_, '_> {
    /// `f64::from(x)`, `f16::from_f32(x)`, `f64::max(a, b)` and the like.
    pub fn associated_call(&mut self, owner: Scalar, first: Typed, rest: Vec<Typed>, call: WrittenCall) -> Checked {
        let ty = Type::Scalar(owner);
        let kind = match call.name {
            "from" if self.infer.is_error_or_never(&first.ty) => first.expr.kind,
            "from" if self.infer.scalar(&first.ty).is_some() => {
                // `f32::from` takes no other float type, and `u8::from` no other integer type, so a literal takes
                // these.
                if matches!(owner, Scalar::F32 | Scalar::U8) && matches!(first.expr.kind, Kind::Literal(_)) {
                    self.infer.unify(&first.ty, &ty);
                }
                self.conversions.push(Conversion { from: first.ty, to: owner, span: first.expr.span });
                Kind::Cast(Box::new(first.expr), owner)
            }
            "of" if owner.is_float() => Kind::Cast(Box::new(self.coerce(first, &Type::Scalar(Scalar::F64))), owner),
            "from_f32" if owner.is_half() => {
                Kind::Cast(Box::new(self.coerce(first, &Type::Scalar(Scalar::F32))), owner)
            }
            "from_bits" if self.in_library() => {
                Kind::Primitive(Primitive::Bitcast(owner), vec![self.coerce(first, &Type::Scalar(bits_type(owner)))])
            }
            _ => {
                let receiver = self.coerce(first, &ty);
                return self.method(Typed { expr: receiver, ty }, rest, call);
            }
        };
        call.check_arity(1, 1 + rest.len())?;
        Ok(Typed::new(kind, call.span, ty))
    }

    pub fn method_call(&mut self, written: &syn::ExprMethodCall, hint: Option<Type>) -> Checked {
        let name = &*name_of(&written.method);
        let name_span = self.at(written.method.span());
        let end = self.at(written.paren_token.span.close());
        if let (syn::Expr::Paren(inner), "contains", 1) = (&*written.receiver, name, written.args.len())
            && let syn::Expr::Range(range) = &*inner.expr
        {
            return Ok(self.range_contains(range, &written.args[0], self.at(inner.paren_token.span.open()).to(end)));
        }
        let mut receiver = self.value(&written.receiver);
        let call = WrittenCall { name, name_span, span: receiver.expr.span.to(end) };
        let ty = self.infer.resolve_shallow(&receiver.ty);
        let is_builtin = match &ty {
            Type::Error | Type::Never => return Ok(Typed::new(receiver.expr.kind, call.span, ty)),
            _ if self.infer.is_open(&ty) => {
                self.infer.give_up_on(&ty);
                let error = Diagnostic::new(name_span, format!("the type must be known before `{name}` is called"));
                return Err(error.help("write it, as in `|x: f64|` or `sum::<f64>()`"));
            }
            Type::Struct(_) if matches!(name, "unwrap" | "expect") && self.checker.inside_option(&ty).is_some() => {
                return self.unwrap(receiver, &written.args, call);
            }
            Type::Iterator(_) if ADVANCING.contains(&name) && is_place(&receiver.expr) && !self.in_library() => {
                let error = Diagnostic::new(name_span, format!("`{name}` cannot advance an iterator that has a name"));
                return Err(error.help("call it at the end of the chain, and start again with `skip` for the rest"));
            }
            _ if name == "get" && matches!(written.args.first(), Some(syn::Expr::Range(_))) => {
                let error = Diagnostic::new(name_span, "`get` does not take a range in declarations");
                return Err(error.help("compare the end with `len()`, and write `&x[start..end]`"));
            }
            Type::Records(_) => true,
            Type::Array(..) | Type::Slice(_) | Type::Vec(_) => Self::is_sequence_method(name),
            _ => self.infer.scalar(&ty).is_some_and(|scalar| builtins::methods(scalar).any(|known| known.name == name)),
        };
        if !is_builtin {
            match self.declared_method(receiver, written, call, hint)? {
                Ok(checked) => return Ok(checked),
                Err(unused) => receiver = unused,
            }
        }
        // The arguments of a method that does not exist may be closures, of whose parameters nothing is known.
        if !is_builtin && name != "clone" {
            return Err(self.no_method(&ty, call));
        }
        let arguments = written.args.iter().map(|argument| self.value(argument)).collect();
        self.method(receiver, arguments, call)
    }

    fn method(&mut self, receiver: Typed, arguments: Vec<Typed>, call: WrittenCall) -> Checked {
        let span = call.span;
        match self.infer.resolve_shallow(&receiver.ty) {
            Type::Records(record) => return self.records_method(receiver.expr, &record, arguments, call),
            // Every value is copied anyway. The block keeps the copy from being assigned to.
            ty if call.name == "clone" => {
                call.check_arity(0, arguments.len())?;
                return Ok(Typed::new(Kind::Block(vec![receiver.expr]), span, ty));
            }
            Type::Array(element, _) | Type::Slice(element) | Type::Vec(element) => {
                return self.sequence_method(receiver, element, arguments.len(), call);
            }
            _ => {}
        }
        let Typed { expr: receiver, ty } = receiver;
        let primitive = |primitive, operands| Expr { kind: Kind::Primitive(primitive, operands), span };
        let scalar = self.infer.scalar(&ty).unwrap_or(Scalar::Bool);
        // The bits of a NaN differ between devices, so only the library may look at bits.
        let usable = |method: &Builtin| method.name == call.name && (method.name != "to_bits" || self.in_library());
        let Some(Builtin { name, arity }) = builtins::methods(scalar).find(usable) else {
            return Err(self.no_method(&ty, call));
        };
        if name == "log" && arguments.is_empty() {
            return Err(Diagnostic::new(call.name_span, "`log` takes a base").help("write `x.ln()`"));
        }
        call.check_arity(arity, arguments.len())?;
        // Integers get `min`, `max` and `clamp` from a trait, which rustc finds before it knows their type.
        let from_trait = scalar.is_integer() && matches!(name, "min" | "max" | "clamp");
        if matches!(self.infer.resolve_shallow(&ty), Type::Unknown(_)) && !from_trait && !self.infers_late {
            let title = format!("can't call method `{name}` on ambiguous numeric type `{}`", self.infer.describe(&ty));
            let example = if scalar.is_float() { "2.0" } else { "2" };
            let help = format!("give the number a type, as in `{example}_{scalar}` or `let a: {scalar} = {example};`");
            return Err(Diagnostic::new(call.name_span, title).help(help));
        }
        let expected = if name == "powi" { Type::Scalar(Scalar::I32) } else { ty.clone() };
        let mut operands = vec![receiver];
        for argument in arguments {
            if name == "powi" && self.infer.scalar(&argument.ty).is_some_and(Scalar::is_float) {
                return Err(self
                    .mismatch(argument.expr.span, &expected, &argument.ty)
                    .help("a float exponent takes `powf`"));
            }
            operands.push(self.coerce(argument, &expected));
        }
        let chain = |op, mut operands: Vec<Expr>| {
            let first = Box::new(operands.remove(0));
            Expr { kind: Kind::Chain(first, operands.into_iter().map(|b| (Operator::Binary(op), b)).collect()), span }
        };
        let cast = |to, mut operands: Vec<Expr>| {
            Typed::new(Kind::Cast(Box::new(operands.remove(0)), to), span, Type::Scalar(to))
        };
        let expr = match name {
            "is_nan" => return Ok(Typed { expr: primitive(Primitive::IsNan, operands), ty: Type::BOOL }),
            "is_finite" => return Ok(Typed { expr: primitive(Primitive::IsFinite, operands), ty: Type::BOOL }),
            "to_f32" => return Ok(cast(Scalar::F32, operands)),
            "to_f64" => return Ok(cast(Scalar::F64, operands)),
            "to_bits" => {
                let to = bits_type(scalar);
                return Ok(Typed { expr: primitive(Primitive::Bitcast(to), operands), ty: Type::Scalar(to) });
            }
            "sin_cos" => {
                let expr = self.call(Target::Builtin(name, ty.clone()), operands, span);
                return Ok(Typed { expr, ty: Type::Tuple([ty.clone(), ty].into()) });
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
        Ok(Typed { expr, ty })
    }

    /// `value.clamp(min, max)`. Like Rust's, it refuses bounds that are out of order.
    fn clamp(&mut self, operands: Vec<Expr>, ty: &Type, span: Span) -> Expr {
        let mut statements = Vec::new();
        let mut locals = Vec::new();
        for operand in operands {
            let temporary = self.temporary(operand, ty);
            statements.push(temporary.binding);
            locals.push(temporary.local);
        }
        let [value, min, max] = [0, 1, 2].map(|position| locals[position]);
        let read = |local: usize| Expr { kind: Kind::Local(local), span };
        let ordered = Kind::Chain(Box::new(read(min)), vec![(Operator::Compare(Compare::Le), read(max))]);
        let message = "`clamp` was given min > max, or a NaN bound".to_owned();
        statements.push(Expr { kind: Kind::Assert(Box::new(Expr { kind: ordered, span }), message), span });
        statements.push(if self.infer.scalar(ty).is_some_and(Scalar::is_integer) {
            let raised = Expr { kind: Kind::Primitive(Primitive::Max, vec![read(value), read(min)]), span };
            Expr { kind: Kind::Primitive(Primitive::Min, vec![raised, read(max)]), span }
        } else {
            self.call(Target::Builtin("clamp", ty.clone()), vec![read(value), read(min), read(max)], span)
        });
        Expr { kind: Kind::Block(statements), span }
    }

    pub(super) fn no_method(&mut self, ty: &Type, call: WrittenCall) -> Diagnostic {
        let name = call.name;
        let error =
            Diagnostic::new(call.name_span, format!("no method named `{name}` for type `{}`", self.infer.describe(ty)));
        let declared = self.method_names(ty);
        let is_function = |syntax: Syntax| matches!(syntax, Syntax::Function(_));
        let is_helper = self.checker.items.user_names(is_function).any(|helper| helper == name);
        let of_iterators = self.method_names(&Type::Iterator(Type::Error.into()));
        match self.infer.scalar(ty) {
            _ if is_helper => error.help(format!("call the helper as a function: `{name}(x)`")),
            _ if name == "to_owned" && matches!(self.infer.resolve_shallow(ty), Type::Slice(_) | Type::Vec(_)) => {
                error.help("write `.to_vec()`")
            }
            _ if matches!(name, "copied" | "to_owned") => error.help("every value is copied, so leave it out"),
            Some(_) if matches!(name, "into" | "try_into") => error.help("convert with `as`"),
            _ if name == "to_bits" => error.help("bits are hidden, because those of a NaN differ between devices"),
            Some(ty) if ty.is_half() => error.help("halves are for storage: compute with `.to_f32()`"),
            _ if name == "total_cmp" => error.help("the sign of a NaN differs between devices: use `partial_cmp`"),
            Some(ty) if ty.is_float() => {
                match builtins::spelling(name).or_else(|| builtins::spelling(builtins::misspelled(name)?.name)) {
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
            None if matches!(self.infer.resolve_shallow(ty), Type::Array(..) | Type::Slice(_) | Type::Vec(_))
                && of_iterators.iter().any(|known| known == name) =>
            {
                error.help(format!("call `.iter()` before `{name}`"))
            }
            None if matches!(self.infer.resolve_shallow(ty), Type::Struct(item) if item.arguments.is_empty()) => {
                error.suggest(name, declared).or_help("write it in an `impl` block")
            }
            Some(ty) => {
                let builtin = builtins::methods(ty).map(|builtin| builtin.name);
                error.help(listed(builtin.chain(declared.iter().map(String::as_str))))
            }
            None if declared.is_empty() => error,
            None => error.help(listed(declared.iter().map(String::as_str))),
        }
    }

    fn in_library(&self) -> bool {
        self.checker.items.is_library(self.scope.file)
    }
}

/// The integer type that holds the bits of `f32` or `f64`.
fn bits_type(float: Scalar) -> Scalar {
    if float == Scalar::F32 { Scalar::U32 } else { Scalar::U64 }
}

/// A help message that lists methods. It picks none of them, since one with a similar name does something else.
fn listed<'n>(names: impl Iterator<Item = &'n str>) -> String {
    let mut names: Vec<&str> = names.collect();
    names.sort_unstable();
    format!("its methods in declarations include {}", names.join(" "))
}
