//! Operations on whole vectors, as the runtime's `vector` module has them.
//!
//! There an integer is unsigned, in a lane of 32 or 64 bits. A `u8` is kept below 256, and a `bool` is a mask.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::Body;
use super::expressions::{constant, operator};
use crate::base::number::{Number, Scalar};
use crate::base::signature::{Access, Argument};
use crate::graph::{Binary, Compare, Op, Unary};
use crate::print::listing::{Expr, Form, Spelled, Write};
use crate::print::rust::{ident, index, storage, value_type};

type Code = Spelled<TokenStream>;

/// The type of the lanes that hold numbers of this type.
fn lane_type(ty: Scalar) -> Scalar {
    match ty {
        Scalar::F64 | Scalar::F32 | Scalar::Bool => ty,
        _ if ty.size() == 8 => Scalar::U64,
        _ => Scalar::U32,
    }
}

/// The type of a vector of the instruction set `S`.
pub fn vector_type(ty: Scalar) -> TokenStream {
    let name = if ty == Scalar::Bool { ident("Mask") } else { ident(&lane_type(ty).name().to_uppercase()) };
    quote!(S::#name)
}

impl Body<'_> {
    /// An expression as a vector, whether or not it varies.
    pub(super) fn vector(&self, expr: &Expr) -> TokenStream {
        if expr.varies {
            return self.expr(expr);
        }
        let lane = lane_type(expr.ty);
        let number = match expr.form {
            Form::Constant(number) => constant(Number::from_bits(lane, number.to_bits()), false),
            _ if lane == expr.ty => self.expr(expr),
            _ => self.cast(expr, lane),
        };
        splat(lane, number)
    }

    /// The same, in a form that any operator or method can be applied to.
    fn vector_operand(&self, expr: &Expr) -> TokenStream {
        if expr.varies { self.operand(expr) } else { self.vector(expr) }
    }

    /// The same as it is held in memory, where a `bool` is a byte.
    pub(super) fn stored_vector(&self, expr: &Expr) -> TokenStream {
        if expr.ty == Scalar::Bool { self.convert(expr, Scalar::U8).code } else { self.vector(expr) }
    }

    pub(super) fn choose(&self, mask: TokenStream, ty: Scalar, a: TokenStream, b: TokenStream) -> TokenStream {
        if ty == Scalar::Bool { quote!(#mask.select_mask(#a, #b)) } else { quote!(#mask.select(#a, #b)) }
    }

    /// An operation whose result varies.
    pub(super) fn spell_vector(&self, op: Op, ty: Scalar, operands: &[Expr]) -> Code {
        let first = || self.vector_operand(&operands[0]);
        let method = |name: &str| self.method(name, operands);
        match op {
            Op::Input { argument, .. } if self.kernel.is_none() => {
                let name = ident(&self.parameters.arguments[argument as usize]);
                Spelled::tight(quote!(#name))
            }
            Op::Input { .. } | Op::InputAt(_) | Op::Load(_) | Op::Lookup(_) | Op::Read(_) => {
                let of_strip = if self.has_vectors { None } else { self.read_strip(op, operands) };
                let numbers = of_strip.unwrap_or_else(|| self.read_vector(op, operands));
                // A `bool` in memory is any byte.
                Spelled::tight(if ty == Scalar::Bool { quote!(simd.u32(0).lt(#numbers)) } else { numbers })
            }
            Op::WordAt { first, len } => {
                let words = [first, first + len].map(|word| index(word as usize));
                let positions = self.vector(&operands[0]);
                from_words(quote!(simd.read_shared(&uniforms[#(#words)..*], #positions)), ty)
            }
            Op::Strided(stride) => {
                let first = self.expr(&operands[0]);
                let stride = index(stride as usize);
                Spelled::tight(quote!(simd.strided(#first, #stride)))
            }
            Op::Call(function) => {
                let function = self.in_math(&format!("simd_{}", self.library.functions[&function].name));
                let arguments = operands.iter().map(|operand| self.vector(operand));
                Spelled::tight(quote!(#function(simd, #(#arguments),*)))
            }
            Op::Unary(Unary::Neg) if ty.is_float() => prefixed(quote!(-), first()),
            Op::Unary(Unary::Neg) => wrapped(ty, infix(splat(ty, quote!(0)), "-", first())),
            Op::Unary(Unary::Not) if ty == Scalar::Bool => prefixed(quote!(!), first()),
            Op::Unary(Unary::Not) => infix(first(), "^", splat(ty, all_ones(ty))),
            Op::Unary(Unary::Abs) => method("abs"),
            Op::Unary(Unary::Sqrt) => method("sqrt"),
            Op::Binary(op) => self.binary(op, ty, operands),
            Op::Compare(op) => self.compare(op, &operands[0], &operands[1]),
            Op::Fma { negate_product, negate_addend } => {
                let a = first();
                let a = if negate_product { quote!((-#a)) } else { a };
                let b = self.vector(&operands[1]);
                let c = match negate_addend {
                    true => prefixed(quote!(-), self.vector_operand(&operands[2])).code,
                    false => self.vector(&operands[2]),
                };
                Spelled::tight(quote!(#a.fma::<S>(#b, #c)))
            }
            // A branch on what all lanes share takes no vector unit, where making a mask of it takes several.
            Op::Select if !operands[0].varies && self.is_short => {
                let condition = self.expr(&operands[0]);
                let a = self.vector(&operands[1]);
                let b = self.vector(&operands[2]);
                Spelled::loose(quote!(if #condition { #a } else { #b }))
            }
            Op::Select if ty != Scalar::Bool && is_zero(&operands[2]) => {
                let mask = first();
                let kept = self.vector(&operands[1]);
                Spelled::tight(quote!(#mask.keep(#kept)))
            }
            Op::Select if ty != Scalar::Bool && is_zero(&operands[1]) => {
                let mask = first();
                let kept = self.vector(&operands[2]);
                Spelled::tight(quote!((!#mask).keep(#kept)))
            }
            Op::Select => match extreme(operands).filter(|_| ty.is_float()) {
                Some(extreme) => self.method(extreme, &operands[1..]),
                None => Spelled::tight(self.choose(first(), ty, self.vector(&operands[1]), self.vector(&operands[2]))),
            },
            Op::Cast => self.convert(&operands[0], ty),
            Op::Bitcast if ty.is_float() => method("to_float"),
            Op::Bitcast => method("to_bits"),
            _ if operands[0].varies => self.spell(&operands[0]),
            _ => Spelled::tight(self.vector(&operands[0])),
        }
    }

    fn method(&self, name: &str, operands: &[impl std::borrow::Borrow<Expr>]) -> Code {
        let receiver = self.vector_operand(operands[0].borrow());
        let name = ident(name);
        let rest = operands[1..].iter().map(|operand| self.vector(operand.borrow()));
        Spelled::tight(quote!(#receiver.#name(#(#rest),*)))
    }

    fn binary(&self, op: Binary, ty: Scalar, operands: &[Expr]) -> Code {
        let plain = || infix(self.vector_operand(&operands[0]), op.symbol(), self.vector_operand(&operands[1]));
        match op {
            Binary::Div | Binary::Rem if !ty.is_float() => {
                // No instruction set divides integers. A lane that is not running may have any divisor.
                let a = self.vector(&operands[0]);
                let b = self.vector(&operands[1]);
                let ty = value_type(ty);
                let divide = ident(if op == Binary::Div { "checked_div" } else { "checked_rem" });
                Spelled::tight(quote!(simd.zip::<#ty>(#a, #b, |a, b| a.#divide(b).unwrap_or(0))))
            }
            Binary::Shl => wrapped(ty, self.method("shl", operands)),
            Binary::Shr => self.method(if ty.is_signed() { "shr_signed" } else { "shr" }, operands),
            Binary::Add | Binary::Sub | Binary::Mul => wrapped(ty, plain()),
            _ => plain(),
        }
    }

    fn compare(&self, op: Compare, a: &Expr, b: &Expr) -> Code {
        let not = |code: Code| prefixed(quote!(!), bracketed(code));
        match op {
            Compare::Gt => self.compare(Compare::Lt, b, a),
            Compare::Ge => self.compare(Compare::Le, b, a),
            _ if a.ty == Scalar::Bool => {
                let a = self.vector_operand(a);
                let not_a = quote!(!#a);
                let b = self.vector_operand(b);
                match op {
                    Compare::Eq => infix(not_a, "^", b),
                    Compare::Ne => infix(a, "^", b),
                    Compare::Lt => infix(not_a, "&", b),
                    _ => infix(not_a, "|", b),
                }
            }
            Compare::Eq => self.method("eq", &[a, b]),
            Compare::Ne => not(self.method("eq", &[a, b])),
            Compare::Lt if a.ty.is_signed() => self.method("lt_signed", &[a, b]),
            Compare::Le if a.ty.is_signed() => not(self.method("lt_signed", &[b, a])),
            Compare::Lt => self.method("lt", &[a, b]),
            Compare::Le => self.method("le", &[a, b]),
        }
    }

    /// Rust's `as`, or a conversion between a half and `f32`.
    fn convert(&self, value: &Expr, to: Scalar) -> Code {
        let from = value.ty;
        let numbers = self.vector(value);
        let apply = |conversion: &str, numbers: TokenStream| {
            let conversion = ident(conversion);
            quote!(simd.#conversion(#numbers))
        };
        let widened = |numbers| match from {
            _ if from.size() == 8 => numbers,
            Scalar::I32 => apply("i32_to_u64", numbers),
            _ => apply("u32_to_u64", numbers),
        };
        let as_f64 = |numbers| apply(if from.is_signed() { "i64_to_f64" } else { "u64_to_f64" }, widened(numbers));
        let each_lane = |function: TokenStream| {
            let types = [from, to].map(value_type);
            quote!(simd.map::<#(#types),*>(#numbers, #function))
        };
        Spelled::tight(match (from, to) {
            (Scalar::Bool, _) if to != Scalar::Bool => {
                let [one, zero] = [1.0, 0.0].map(|number| match to.is_float() {
                    true => splat(to, constant(Number::float(to, number), false)),
                    false => splat(to, constant(Number::integer(to, number as i128), false)),
                });
                self.choose(self.vector_operand(value), to, one, zero)
            }
            _ if from == to => self.vector_operand(value),
            _ if from.is_half() || to.is_half() => {
                let convert = format_ident!("{}_to_{}", from.name(), to.name());
                each_lane(quote!(rt::#convert))
            }
            (Scalar::F32, Scalar::F64) => apply("f32_to_f64", numbers),
            (Scalar::F64, Scalar::F32) => apply("f64_to_f32", numbers),
            (_, Scalar::F64) => as_f64(numbers),
            // A 32-bit integer is exact as an `f64`, so it is rounded only once.
            (_, Scalar::F32) if from.size() < 8 => apply("f64_to_f32", as_f64(numbers)),
            _ if from.is_float() || to.is_float() => {
                let to = value_type(to);
                each_lane(quote!(|number| number as #to))
            }
            _ if lane_type(from) == lane_type(to) => return wrapped(to, Spelled::tight(self.vector_operand(value))),
            _ if to.size() == 8 => widened(numbers),
            _ => return wrapped(to, Spelled::tight(apply("u64_to_u32", numbers))),
        })
    }

    /// A read of memory: one load if all lanes are at the same position, and otherwise a gather.
    fn read_vector(&self, op: Op, operands: &[Expr]) -> TokenStream {
        let name = |argument: u32| ident(&self.parameters.arguments[argument as usize]);
        let position = || self.expr(&operands[0]);
        let positions = || self.vector(&operands[0]);
        let each_lane = |number: TokenStream| {
            let positions = positions();
            // The lanes of a strip are all in the one row of their tile.
            let lane = if self.has_vectors { quote!(lane) } else { quote!(_) };
            quote!(simd.read_each(#positions, |#lane, at| #number))
        };
        let gather = |table: TokenStream| {
            let entries = positions();
            let columns = self.vector(&operands[1]);
            quote!(simd.gather(#table, #entries, #columns))
        };
        let is_gathered = operands.iter().any(|operand| operand.varies);
        match op {
            Op::Input { argument, element } => {
                let name = name(argument);
                let element = index(element as usize);
                match self.argument(argument).is_some_and(|argument| argument.field.dims.is_empty()) {
                    true => quote!(simd.load(#name)),
                    false => quote!(simd.load(&#name[#element])),
                }
            }
            Op::InputAt(argument) if is_gathered => {
                let last = index(self.argument(argument).map_or(0, |argument| argument.field.count() - 1));
                let lane = self.lane_of(argument);
                let name = name(argument);
                each_lane(quote!(#name[at.min(#last)][#lane]))
            }
            Op::InputAt(argument) => {
                let name = name(argument);
                let position = position();
                quote!(simd.load(&#name[#position]))
            }
            Op::Load(table) if self.argument(table).is_some_and(Argument::is_own_table) => {
                let lane = self.lane_of(table);
                // A slice lends its entries, and a table of columns copies them.
                let borrow = self.argument(table).filter(|table| table.access == Access::Gather).map(|_| quote!(&));
                let table = name(table);
                if is_gathered {
                    return each_lane(quote!(#table.entry(at)[#lane]));
                }
                let entry = position();
                quote!(simd.load(#borrow #table.entry(#entry)))
            }
            Op::Load(table) => {
                let table = name(table);
                gather(quote!(#table))
            }
            Op::Lookup(table) => {
                let table = self.in_math(&format!("TABLE_{table}"));
                if operands[1].varies {
                    return gather(quote!(&#table));
                }
                // A row reads many columns of one entry. Plain loads share its address, which beats a gather for each.
                let column = self.expr(&operands[1]);
                each_lane(quote!(rt::look_up(&#table, at, #column)))
            }
            Op::Read(access) => {
                let slot = ident(&self.parameters.slots[access.array as usize]);
                let at = position();
                match (is_gathered, self.differs(access.array as usize)) {
                    (false, _) => quote!(simd.load(&#slot[#at])),
                    (true, true) => quote!(simd.read(#slot, #at)),
                    (true, false) => quote!(simd.read_shared(#slot, #at)),
                }
            }
            _ => unreachable!("only the operations above read memory"),
        }
    }

    /// The lanes that make a write; `None` if all or none do.
    fn writing_lanes(&self, write: &Write) -> Option<TokenStream> {
        match write.reached.as_ref().filter(|reached| reached.varies) {
            Some(reached) if self.is_masked => Some(infix(quote!(running), "&", self.operand(reached)).code),
            Some(reached) => Some(self.expr(reached)),
            None => self.is_masked.then(|| quote!(running)),
        }
    }

    /// A write's effect, under its condition unless that is in the mask of the writing lanes.
    fn if_all_reach(&self, write: &Write, effect: TokenStream) -> TokenStream {
        if write.reached.as_ref().is_some_and(|reached| reached.varies) {
            effect
        } else {
            self.if_reached(write, effect)
        }
    }

    /// A write to a slot in which each lane has its own numbers.
    pub(super) fn write_vector(&self, slot: &str, write: &Write) -> TokenStream {
        let slot = ident(slot);
        let at = self.expr(&write.position);
        let value = self.stored_vector(&write.value);
        let effect = match (self.writing_lanes(write), write.position.varies) {
            (None, false) => quote!(simd.store(&mut #slot[#at], #value);),
            (Some(lanes), false) => quote!(simd.store_if(#lanes, &mut #slot[#at], #value);),
            (None, true) => quote!(simd.write(simd.mask(true), #slot, #at, #value);),
            (Some(lanes), true) => quote!(simd.write(#lanes, #slot, #at, #value);),
        };
        self.if_all_reach(write, effect)
    }

    /// All lanes emit the same position together, so nothing here varies but the number.
    pub(super) fn emit_vector(&self, write: &Write) -> TokenStream {
        debug_assert!(!write.position.varies && self.writing_lanes(write).is_none(), "an emit varies");
        let output = ident(&self.parameters.outputs[write.slot]);
        let position = self.expr(&write.position);
        let value = self.vector(&write.value);
        let ty = storage(write.value.ty);
        self.if_reached(write, quote!(#output.set(#position, simd.to_array::<#ty, N>(#value));))
    }

    pub(super) fn scatter_vector(&self, write: &Write) -> TokenStream {
        let output = ident(&self.parameters.outputs[write.slot]);
        let lanes = self.writing_lanes(write).unwrap_or(quote!(simd.mask(true)));
        let positions = self.vector(&write.position);
        let value = self.vector(&write.value);
        let ty = storage(write.value.ty);
        let add = quote!(|lane, at, rj_number| #output.add(lane, at, rj_number));
        self.if_all_reach(write, quote!(simd.for_each::<#ty>(#lanes, #positions, #value, #add);))
    }
}

/// The method for a select that keeps the lesser or the greater of two numbers, which is one instruction on x86.
fn extreme(operands: &[Expr]) -> Option<&'static str> {
    let [Expr { form: Form::Apply(Op::Compare(order), compared), .. }, a, b] = operands else { return None };
    let is_same = |x: &Expr, y: &Expr| match (&x.form, &y.form) {
        (Form::Name(x), Form::Name(y)) => x == y,
        (Form::Constant(x), Form::Constant(y)) => x == y,
        (Form::Apply(x @ Op::Input { .. }, _), Form::Apply(y, _)) => x == y,
        _ => false,
    };
    let (less, greater) = match (order, &compared[..]) {
        (Compare::Lt, [less, greater]) | (Compare::Gt, [greater, less]) => (less, greater),
        _ => return None,
    };
    if is_same(a, less) && is_same(b, greater) {
        Some("if_less_than")
    } else {
        (is_same(a, greater) && is_same(b, less)).then_some("if_greater_than")
    }
}

/// A vector with the same number in every lane.
fn splat(ty: Scalar, number: TokenStream) -> TokenStream {
    let method = ident(if ty == Scalar::Bool { "mask" } else { lane_type(ty).name() });
    quote!(simd.#method(#number))
}

fn is_zero(expr: &Expr) -> bool {
    matches!(expr.form, Form::Constant(number) if number.to_bits() == 0)
}

fn all_ones(ty: Scalar) -> TokenStream {
    constant(Number::from_bits(lane_type(ty), Number::from_bits(ty, u64::MAX).to_bits()), false)
}

/// A result that may have outgrown its type, if that is narrower than its lanes.
fn wrapped(ty: Scalar, code: Code) -> Code {
    if ty == Scalar::U8 { infix(bracketed(code), "&", splat(ty, all_ones(ty))) } else { code }
}

/// Numbers from the low bits of uniform words.
fn from_words(words: TokenStream, ty: Scalar) -> Code {
    Spelled::tight(match ty {
        Scalar::Bool => quote!(simd.u64(0).lt(#words)),
        Scalar::F64 => quote!(#words.to_float()),
        Scalar::F32 => quote!(simd.u64_to_u32(#words).to_float()),
        _ if ty.size() == 8 => words,
        _ => quote!(simd.u64_to_u32(#words)),
    })
}

fn infix(a: TokenStream, symbol: &str, b: TokenStream) -> Code {
    let symbol = operator(symbol);
    Spelled::loose(quote!(#a #symbol #b))
}

fn prefixed(symbol: TokenStream, operand: TokenStream) -> Code {
    Spelled::loose(quote!(#symbol #operand))
}

fn bracketed(Spelled { code, is_tight }: Code) -> TokenStream {
    if is_tight { code } else { quote!((#code)) }
}
