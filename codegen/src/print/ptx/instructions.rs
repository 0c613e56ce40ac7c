//! The instructions for each operation that depends on its operands alone.
//!
//! Every floating-point instruction names its rounding, which forbids the assembler to contract it, and none has
//! `.ftz`. A result is always a new register, never one of the operands: those of a loop's variables change.

use super::block::{Block, Value, bits, emit};
use crate::base::number::{Number, Scalar};
use crate::graph::{Binary, Compare, Op, Unary};

impl Block {
    /// The result, of type `ty`, of an operation for which [`Op::apply`] has one.
    pub fn apply(&mut self, op: Op, ty: Scalar, operands: &[Value]) -> Value {
        self.once(op, ty, operands, |block| match (op, operands) {
            (Op::Const(number), _) => block.copy(Value::Constant(number)),
            (Op::Unary(op), &[a]) => block.unary(op, a),
            (Op::Binary(op), &[a, b]) => block.binary(op, ty, a, b),
            (Op::Compare(op), &[a, b]) => block.compare(op, a, b),
            (Op::Fma { negate_product, negate_addend }, &[a, b, c]) => {
                let a = block.negated_if(negate_product, a);
                let c = block.negated_if(negate_addend, c);
                block.compute(ty, &["fma.rn", arithmetic(ty)], &[a, b, c])
            }
            (Op::Select, &[condition, a, b]) => block.select(condition, a, b),
            (Op::Cast, &[a]) => block.cast(a, ty),
            _ => {
                let source = block.in_register(operands[0]);
                block.compute(ty, &["mov", bits(ty)], &[source])
            }
        })
    }

    /// A new register with this value.
    pub fn copy(&mut self, value: Value) -> Value {
        let target = self.register(value.ty());
        self.assign(target, value);
        target
    }

    pub fn assign(&mut self, target: Value, value: Value) {
        emit!(self, "mov.{} {target}, {value}", moved(target.ty()));
    }

    /// For the places where PTX takes no literal.
    pub fn in_register(&mut self, value: Value) -> Value {
        if let Value::Constant(number) = value { self.apply(Op::Const(number), number.ty(), &[]) } else { value }
    }

    /// Emits the instruction whose name has these parts, into a new register.
    pub fn compute(&mut self, ty: Scalar, name: &[&str], operands: &[Value]) -> Value {
        let target = self.register(ty);
        let name = name.join(".");
        match operands {
            [a] => emit!(self, "{name} {target}, {a}"),
            [a, b] => emit!(self, "{name} {target}, {a}, {b}"),
            _ => emit!(self, "{name} {target}, {}", list(operands)),
        }
        target
    }

    fn negated_if(&mut self, negate: bool, a: Value) -> Value {
        if negate { self.apply(Op::Unary(Unary::Neg), a.ty(), &[a]) } else { a }
    }

    fn unary(&mut self, op: Unary, a: Value) -> Value {
        let ty = a.ty();
        let a = self.in_register(a);
        let name = match op {
            Unary::Neg if ty.is_integer() => return self.binary(Binary::Sub, ty, Value::Constant(Number::zero(ty)), a),
            Unary::Not if ty == Scalar::U8 => return self.binary(Binary::Xor, ty, a, Value::of(0xff)),
            Unary::Neg => ["neg", arithmetic(ty)],
            Unary::Not => ["not", bits(ty)],
            Unary::Abs => ["abs", arithmetic(ty)],
            Unary::Sqrt => ["sqrt.rn", arithmetic(ty)],
            Unary::Copy => return self.copy(a),
        };
        self.compute(ty, &name, &[a])
    }

    fn binary(&mut self, op: Binary, ty: Scalar, a: Value, b: Value) -> Value {
        let name = match (op, ty.is_float()) {
            (Binary::Add, true) => ["add.rn", arithmetic(ty)],
            (Binary::Sub, true) => ["sub.rn", arithmetic(ty)],
            (Binary::Mul, true) => ["mul.rn", arithmetic(ty)],
            (Binary::Div, true) => ["div.rn", arithmetic(ty)],
            (Binary::Add, _) => ["add", arithmetic(ty)],
            (Binary::Sub, _) => ["sub", arithmetic(ty)],
            (Binary::Mul, _) => ["mul.lo", arithmetic(ty)],
            (Binary::Div, _) => ["div", arithmetic(ty)],
            (Binary::Rem, _) => ["rem", arithmetic(ty)],
            (Binary::And, _) => ["and", bits(ty)],
            (Binary::Or, _) => ["or", bits(ty)],
            (Binary::Xor, _) => ["xor", bits(ty)],
            (Binary::Shl, _) => ["shl", bits(ty)],
            (Binary::Shr, _) => ["shr", arithmetic(ty)],
        };
        let operands = match (op, b) {
            _ if ty == Scalar::Bool => [self.in_register(a), self.in_register(b)],
            // The amount of a shift has 32 bits, whatever is shifted.
            (Binary::Shl | Binary::Shr, Value::Register(..)) if ty.size() == 8 => {
                [a, self.apply(Op::Cast, Scalar::U32, &[b])]
            }
            _ => [a, b],
        };
        let result = self.compute(ty, &name, &operands);
        let overflows = ty == Scalar::U8 && matches!(op, Binary::Add | Binary::Sub | Binary::Mul | Binary::Shl);
        if overflows { self.binary(Binary::And, ty, result, Value::of(0xff)) } else { result }
    }

    fn compare(&mut self, op: Compare, a: Value, b: Value) -> Value {
        let [a, b] = [a, b].map(|value| if value.ty() == Scalar::Bool { self.encode(value) } else { value });
        let test = match op {
            Compare::Eq => "eq",
            // The plain `ne` is false for a NaN.
            Compare::Ne if a.ty().is_float() => "neu",
            Compare::Ne => "ne",
            Compare::Lt => "lt",
            Compare::Le => "le",
            Compare::Gt => "gt",
            Compare::Ge => "ge",
        };
        self.compute(Scalar::Bool, &["setp", test, arithmetic(a.ty())], &[a, b])
    }

    fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        let ty = a.ty();
        let condition = self.in_register(condition);
        if ty != Scalar::Bool {
            return self.compute(ty, &["selp", moved(ty)], &[a, b, condition]);
        }
        let otherwise = self.apply(Op::Unary(Unary::Not), ty, &[condition]);
        let a = self.binary(Binary::And, ty, condition, a);
        let b = self.binary(Binary::And, ty, otherwise, b);
        self.binary(Binary::Or, ty, a, b)
    }

    fn cast(&mut self, a: Value, to: Scalar) -> Value {
        let from = a.ty();
        let a = self.in_register(a);
        let zero = |ty| Value::Constant(Number::zero(ty));
        let conversion = match (from, to) {
            (Scalar::Bool, _) => {
                let one = if to.is_float() { Number::float(to, 1.0) } else { Number::integer(to, 1) };
                return self.select(a, Value::Constant(one), zero(to));
            }
            (_, Scalar::Bool) => return self.compare(Compare::Ne, a, zero(from)),
            (Scalar::Bf16, _) => return self.compute(to, &["shl.b32"], &[a, Value::of(16)]),
            (_, Scalar::Bf16) => return self.round_to_bf16(a),
            _ if from.is_float() && to.is_integer() => {
                // The conversion saturates as Rust's does, but can turn a NaN into the least integer.
                let mut whole = self.compute(to, &["cvt.rzi", arithmetic(to), arithmetic(from)], &[a]);
                if to == Scalar::U8 {
                    whole = self.compute(to, &["min.u32"], &[whole, Value::of(0xff)]);
                }
                let is_nan = self.apply(Op::Compare(Compare::Ne), Scalar::Bool, &[a, a]);
                return self.select(is_nan, zero(to), whole);
            }
            _ if to.is_float() && (from.is_integer() || to.size() < from.size()) => "cvt.rn",
            _ => "cvt",
        };
        self.compute(to, &[conversion, if to == Scalar::U8 { "u8" } else { arithmetic(to) }, arithmetic(from)], &[a])
    }

    /// To nearest, ties to even. The instruction for this would need `sm_80`.
    fn round_to_bf16(&mut self, a: Value) -> Value {
        let ty = Scalar::Bf16;
        let odd = self.compute(ty, &["bfe.u32"], &[a, Value::of(16), Value::of(1)]);
        let bias = self.compute(ty, &["add.u32"], &[odd, Value::of(0x7fff)]);
        let biased = self.compute(ty, &["add.u32"], &[a, bias]);
        let rounded = self.compute(ty, &["shr.u32"], &[biased, Value::of(16)]);
        let is_nan = self.apply(Op::Compare(Compare::Ne), Scalar::Bool, &[a, a]);
        self.select(is_nan, Value::Constant(Number::from_bits(ty, 0x7fc0)), rounded)
    }
}

/// Operands with commas between them.
pub fn list(values: &[Value]) -> String {
    values.iter().map(Value::to_string).collect::<Vec<_>>().join(", ")
}

/// The type that arithmetic on a number is done in.
fn arithmetic(ty: Scalar) -> &'static str {
    match ty {
        Scalar::I32 => "s32",
        Scalar::I64 => "s64",
        Scalar::U8 => "u32",
        Scalar::Usize => "u64",
        _ => ty.name(),
    }
}

/// The type for moving a number that may be a literal.
fn moved(ty: Scalar) -> &'static str {
    if matches!(ty, Scalar::F64 | Scalar::F32) { ty.name() } else { bits(ty) }
}
