//! The expressions of a Rust function, and how those on single numbers are spelled.

use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};

use super::Body;
use crate::base::number::{Number, Scalar};
use crate::base::signature::Argument;
use crate::graph::{Binary, Op, Unary};
use crate::print::listing::{self, Expr, Form, Results, Spelled};
use crate::print::rust::{ident, index, value_type};

impl Body<'_> {
    pub(super) fn expr(&self, expr: &Expr) -> TokenStream {
        self.spell(expr).code
    }

    /// An expression that any operator can be applied to.
    pub(super) fn operand(&self, expr: &Expr) -> TokenStream {
        let Spelled { code, is_tight } = self.spell(expr);
        if is_tight { code } else { quote!((#code)) }
    }

    /// An operand whose type rustc knows without looking further.
    pub(super) fn receiver(&self, expr: &Expr) -> TokenStream {
        match expr.form {
            Form::Constant(number) => {
                let literal = constant(number, true);
                if number.to_f64().is_sign_negative() { quote!((#literal)) } else { literal }
            }
            _ if is_typed(expr) => self.operand(expr),
            _ => {
                let ty = value_type(expr.ty);
                let value = self.expr(expr);
                quote!(::core::convert::identity::<#ty>(#value))
            }
        }
    }

    pub(super) fn spell(&self, expr: &Expr) -> Spelled<TokenStream> {
        let (op, operands) = match &expr.form {
            Form::Name(name) => return Spelled::tight(self.variable(name)),
            Form::Constant(number) => {
                return Spelled { code: constant(*number, false), is_tight: !number.to_f64().is_sign_negative() };
            }
            Form::Apply(op, operands) if expr.varies => return self.spell_vector(*op, expr.ty, operands),
            Form::Apply(op, operands) => (*op, operands),
        };
        let ty = expr.ty;
        let name = |argument: u32| ident(&self.parameters.arguments[argument as usize]);
        let all = || operands.iter().map(|operand| self.expr(operand)).collect::<Vec<_>>();
        let method = |method: &str| {
            let receiver = self.receiver(&operands[0]);
            let method = ident(method);
            let rest = operands[1..].iter().map(|operand| self.expr(operand));
            Spelled::tight(quote!(#receiver.#method(#(#rest),*)))
        };
        let infix = |symbol: TokenStream| {
            let a = self.operand(&operands[0]);
            let b = self.operand(&operands[1]);
            Spelled::loose(quote!(#a #symbol #b))
        };
        let negated = |operand: &Expr| {
            let operand = self.receiver(operand);
            quote!(-#operand)
        };
        // A `bool` in memory is any byte.
        let loaded = |tokens: TokenStream| {
            if ty == Scalar::Bool { Spelled::loose(quote!(#tokens != 0)) } else { Spelled::tight(tokens) }
        };
        let from_word = |word: TokenStream| match ty {
            Scalar::F64 => Spelled::tight(quote!(f64::from_bits(uniforms[#word]))),
            Scalar::F32 => Spelled::tight(quote!(f32::from_bits(uniforms[#word] as u32))),
            Scalar::Bool => loaded(quote!(uniforms[#word])),
            _ => {
                let to = value_type(ty);
                Spelled::loose(quote!(uniforms[#word] as #to))
            }
        };
        match op {
            Op::Input { argument, element } => {
                let name = name(argument);
                let element = index(element as usize);
                let lane = self.lane_of(argument);
                match self.kernel.map(|kernel| kernel.arguments[argument as usize].field.dims.is_empty()) {
                    None => Spelled::tight(quote!(#name)),
                    Some(true) => loaded(quote!(#name[#lane])),
                    Some(false) => loaded(quote!(#name[#element][#lane])),
                }
            }
            Op::InputAt(argument) => {
                let position = self.expr(&operands[0]);
                let lane = self.lane_of(argument);
                let name = name(argument);
                loaded(quote!(#name[#position][#lane]))
            }
            Op::Word(word) => from_word(self.plus(word as usize, None)),
            Op::WordAt { first, .. } => from_word(self.plus(first as usize, Some(&operands[0]))),
            Op::Len(table) => {
                let table = name(table);
                Spelled::tight(quote!(#table.len()))
            }
            Op::Load(table) if self.argument(table).is_some_and(Argument::is_own_table) => {
                let lane = self.lane_of(table);
                let table = name(table);
                let entry = self.expr(&operands[0]);
                loaded(quote!(#table.entry(#entry)[#lane]))
            }
            Op::Load(table) => {
                let table = name(table);
                let at = all();
                loaded(quote!(rt::load(#table, #(#at),*)))
            }
            Op::Put { field, element } => {
                let writer = ident(&self.parameters.records[field as usize]);
                let element = index(element as usize);
                let operands = all();
                Spelled::tight(quote!(#writer.put::<#element>(#(#operands),*)))
            }
            Op::Push(field) => {
                let writer = ident(&self.parameters.records[field as usize]);
                let operands = all();
                Spelled::tight(quote!(#writer.push(#(#operands),*)))
            }
            Op::Read(access) => loaded(self.in_scratch(access.array as usize, &operands[0])),
            Op::Capacity(extent) => {
                let extent = index(extent as usize);
                Spelled::tight(quote!(capacities[#extent]))
            }
            Op::StripLanes => Spelled::tight(quote!(simd.strip_lanes())),
            Op::Lane if operands[0].varies => Spelled::tight(self.lane(&operands[0], &operands[1])),
            Op::Rehearsal => Spelled::tight(quote!(false)),
            Op::Any { .. } if operands[0].varies => {
                let condition = self.operand(&operands[0]);
                Spelled::tight(if self.is_masked {
                    quote!((running & #condition).any())
                } else {
                    quote!(#condition.any())
                })
            }
            Op::Lookup(table) => {
                let table = self.in_math(&format!("TABLE_{table}"));
                let at = all();
                loaded(quote!(rt::look_up(&#table, #(#at),*)))
            }
            Op::Call(function) => {
                let function = self.in_math(&self.library.functions[&function].name);
                let arguments = all();
                Spelled::tight(quote!(#function::<S>(#(#arguments),*)))
            }
            Op::Unary(Unary::Neg) if ty.is_float() => Spelled::loose(negated(&operands[0])),
            Op::Unary(Unary::Neg) => method("wrapping_neg"),
            Op::Unary(Unary::Not) => {
                let operand = self.operand(&operands[0]);
                Spelled::loose(quote!(!#operand))
            }
            Op::Unary(Unary::Abs) => method("abs"),
            Op::Unary(Unary::Sqrt) => method("sqrt"),
            Op::Binary(Binary::Add) if !ty.is_float() => method("wrapping_add"),
            Op::Binary(Binary::Sub) if !ty.is_float() => method("wrapping_sub"),
            Op::Binary(Binary::Mul) if !ty.is_float() => method("wrapping_mul"),
            // A shift's type is its left operand's alone.
            Op::Binary(op @ (Binary::Shl | Binary::Shr)) => {
                let a = self.receiver(&operands[0]);
                let symbol = operator(op.symbol());
                let b = self.operand(&operands[1]);
                Spelled::loose(quote!(#a #symbol #b))
            }
            Op::Binary(op) => infix(operator(op.symbol())),
            Op::Compare(op) => infix(operator(op.symbol())),
            Op::Fma { negate_product, negate_addend } => {
                let a = if negate_product { negated(&operands[0]) } else { self.receiver(&operands[0]) };
                let a = if negate_product { quote!((#a)) } else { a };
                let b = self.expr(&operands[1]);
                let c = if negate_addend { negated(&operands[2]) } else { self.expr(&operands[2]) };
                Spelled::tight(quote!(#a.fma::<S>(#b, #c)))
            }
            Op::Select => {
                let operands = all();
                Spelled::tight(quote!(select(#(#operands),*)))
            }
            Op::Cast if operands[0].ty.is_half() || ty.is_half() => {
                let convert = format_ident!("{}_to_{}", operands[0].ty.name(), ty.name());
                let value = all();
                Spelled::tight(quote!(rt::#convert(#(#value)*)))
            }
            Op::Cast => Spelled::loose(self.cast(&operands[0], ty)),
            Op::Bitcast if ty.is_float() => {
                let to = value_type(ty);
                let bits = all();
                Spelled::tight(quote!(#to::from_bits(#(#bits)*)))
            }
            Op::Bitcast => method("to_bits"),
            _ => self.spell(&operands[0]),
        }
    }

    pub(super) fn cast(&self, value: &Expr, to: Scalar) -> TokenStream {
        let value = self.receiver(value);
        let to = value_type(to);
        quote!(#value as #to)
    }

    pub(super) fn in_math(&self, name: &str) -> TokenStream {
        let name = ident(name);
        if matches!(self.results, Results::Return) { quote!(#name) } else { quote!(math::#name) }
    }
}

/// Whether rustc can tell an expression's type from the expression alone.
pub fn is_typed(expr: &Expr) -> bool {
    match &expr.form {
        _ if expr.ty == Scalar::Bool || expr.varies => true,
        Form::Constant(_) => false,
        Form::Apply(Op::Select, operands) => operands[1..].iter().any(is_typed),
        // With a bare literal on its left, an operator's type stays open until the end of the function.
        Form::Apply(Op::Binary(_), operands) => is_typed(&operands[0]),
        _ => true,
    }
}

pub fn constant(number: Number, suffixed: bool) -> TokenStream {
    let ty = number.ty();
    let value = number.to_f64();
    let name = value_type(number.ty());
    let digits = match ty {
        Scalar::Bool => return if number.to_bits() != 0 { quote!(true) } else { quote!(false) },
        Scalar::F16 | Scalar::Bf16 => format!("{:#x}", number.to_bits()),
        _ if value.is_nan() => return quote!(#name::NAN),
        _ if value == f64::INFINITY => return quote!(#name::INFINITY),
        _ if value == f64::NEG_INFINITY => return quote!(#name::NEG_INFINITY),
        _ if ty.is_float() || ty.is_signed() => number.to_string(),
        _ => listing::unsigned(number.to_bits()),
    };
    let suffix = if suffixed { format!("_{name}") } else { String::new() };
    let magnitude: Literal =
        format!("{}{suffix}", digits.trim_start_matches('-')).parse().expect("digits are a literal");
    if digits.starts_with('-') { quote!(-#magnitude) } else { quote!(#magnitude) }
}

pub fn operator(symbol: &str) -> TokenStream {
    symbol.parse().expect("an operator is a token")
}
