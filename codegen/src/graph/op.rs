//! The operations of the graph, and what each computes.
//!
//! Every operation is total and, but for those on memory, has one result for given operands. So it may be moved, shared
//! or computed on a side that is not taken.

use rowjet_abi::{fma_f32, fma_f64};

use super::memory::Access;
use crate::base::number::{Number, Scalar};

/// What a node does with its operands. Halves take part only in `Cast` (to and from `f32`), `Select` and loads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Const(Number),
    /// One number of an argument, counted row-major.
    Input {
        argument: u32,
        element: u32,
    },
    /// The number of an array argument at a row-major position that is known only at run time, and is in range.
    InputAt(u32),
    /// The low bits of one of the 64-bit words in which uniform values travel. Appears only in schedules.
    Word(u32),
    /// The word at a position, which is in range, among the `len` from `first`. Appears only in schedules.
    WordAt {
        first: u32,
        len: u32,
    },
    /// The length of a table argument.
    Len(u32),
    /// `table[row][column]` of a table argument, or zero if there is no such row. The column is in range.
    Load(u32),
    /// `table[row][column]` of a constant table. Both are in range.
    Lookup(u32),
    /// Sets one number of the next record to its second operand. It gives back its first, the token that orders stores.
    Put {
        field: u32,
        element: u32,
    },
    /// Adds one field of the next record to the row's, if its second operand holds. It too gives back the token.
    Push(u32),
    Unary(Unary),
    Binary(Binary),
    Compare(Compare),
    /// `±(a * b) ± c`, rounded once.
    Fma {
        negate_product: bool,
        negate_addend: bool,
    },
    /// `if a { b } else { c }`.
    Select,
    /// Rust's `as`, or a conversion between a half and `f32`.
    Cast,
    /// The same bits as another type of the same size.
    Bitcast,
    /// A named function of the math library.
    Call(u32),
    /// Its operand, differentiated by the rule that the graph has for this node. The number keeps different calls apart. Never in schedules.
    CustomDerivative(u32),
    /// The number at a position, which is in range, of an array in the row's scratch memory.
    Read(Access),
    /// Writes to such an array, with the operands of a [`Write`](super::Write). It has no value.
    Write(Access),
    /// Gives one number of the streamed output in position `array`, with the operands of a `Write`. Appears only in
    /// schedules, as does the next.
    Emit(Access),
    /// Adds to one number of such an output.
    Scatter(Access),
    /// The entries that scratch memory has room for in an extent.
    Capacity(u32),
    /// Whether the row is run only to find its needs, and so must update nothing.
    Rehearsal,
    /// True if its operand is. It may also be true because the operand is true in a row that is computed alongside.
    Any {
        /// Whether it must be the same in all rows that sum their streamed outputs together.
        is_exact: bool,
    },
    /// How many iterations of a loop are computed at once. Appears only in schedules with strips, as do the next two.
    StripLanes,
    /// Its first operand in a strip's first lane, and this much more in each further one. The second is the lanes in use.
    Strided(u32),
    /// The number that its first operand has in one lane of a strip.
    Lane,
    /// All that is ever written to an array. Never in schedules.
    Stored(u32),
    /// The iteration of a loop, from 0. Never a step of a schedule, nor are the next two.
    Counter(u32),
    /// A carried variable at the start of an iteration.
    Carried(u32),
    /// A carried variable after its loop.
    Final(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    /// Floats and integers.
    Neg,
    /// Integers and `bool`.
    Not,
    /// Floats.
    Abs,
    /// Floats.
    Sqrt,
    /// The operand itself. Appears only in schedules.
    Copy,
}

/// Both operands have the result's type. Integers wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    /// An integer divisor is never 0, nor -1 under the least dividend.
    Div,
    /// Integers, with the divisor of `Div`.
    Rem,
    And,
    Or,
    Xor,
    /// The amount is less than the type's width.
    Shl,
    /// Arithmetic for signed types, with the amount of `Shl`.
    Shr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compare {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl Op {
    pub const FMA: Op = Op::Fma { negate_product: false, negate_addend: false };

    pub fn access(self) -> Option<Access> {
        if let Op::Read(access) | Op::Write(access) = self { Some(access) } else { None }
    }

    /// The result, of type `ty`, for an operation that depends on its operands alone.
    pub fn apply(self, ty: Scalar, operands: &[Number]) -> Option<Number> {
        Some(match (self, operands) {
            (Op::Const(number), _) => number,
            (Op::Unary(op), &[a]) => op.apply(a),
            (Op::Binary(op), &[a, b]) => op.apply(a, b),
            (Op::Compare(op), &[a, b]) => op.apply(a, b).into(),
            (Op::Fma { negate_product, negate_addend }, &[a, b, c]) => {
                let signed = |number: Number, negate: bool| if negate { -number.to_f64() } else { number.to_f64() };
                let a = signed(a, negate_product);
                let b = b.to_f64();
                let c = signed(c, negate_addend);
                if ty == Scalar::F32 { fma_f32(a as f32, b as f32, c as f32).into() } else { fma_f64(a, b, c).into() }
            }
            (Op::Select, &[condition, a, b]) => {
                if condition.to_bits() != 0 {
                    a
                } else {
                    b
                }
            }
            (Op::Any { .. }, &[a]) => a,
            (Op::Cast, &[a]) => cast(a, ty),
            (Op::Bitcast, &[a]) => Number::from_bits(ty, a.to_bits()),
            _ => return None,
        })
    }
}

impl Unary {
    fn apply(self, a: Number) -> Number {
        let ty = a.ty();
        let sign = 1 << (8 * ty.size() - 1);
        match self {
            Unary::Neg if ty.is_float() => Number::from_bits(ty, a.to_bits() ^ sign),
            Unary::Neg => Number::integer(ty, -a.to_i128()),
            Unary::Not => Number::from_bits(ty, !a.to_bits()),
            Unary::Abs => Number::from_bits(ty, a.to_bits() & !sign),
            Unary::Sqrt => Number::float(ty, a.to_f64().sqrt()),
            Unary::Copy => a,
        }
    }
}

impl Binary {
    /// The operator in both Rust and C.
    pub fn symbol(self) -> &'static str {
        match self {
            Binary::Add => "+",
            Binary::Sub => "-",
            Binary::Mul => "*",
            Binary::Div => "/",
            Binary::Rem => "%",
            Binary::And => "&",
            Binary::Or => "|",
            Binary::Xor => "^",
            Binary::Shl => "<<",
            Binary::Shr => ">>",
        }
    }

    pub fn commutes(self) -> bool {
        matches!(self, Binary::Add | Binary::Mul | Binary::And | Binary::Or | Binary::Xor)
    }

    fn apply(self, a: Number, b: Number) -> Number {
        let ty = a.ty();
        if ty.is_float() {
            // An f64 has more than twice the digits of an f32, so for these operations (and the square root) rounding
            // twice gives the correctly rounded f32.
            let a = a.to_f64();
            let b = b.to_f64();
            let exact = match self {
                Binary::Add => a + b,
                Binary::Sub => a - b,
                Binary::Mul => a * b,
                _ => a / b,
            };
            return Number::float(ty, exact);
        }
        let a = a.to_i128();
        let b = b.to_i128();
        let wide = match self {
            Binary::Add => a + b,
            Binary::Sub => a - b,
            Binary::Mul => a.wrapping_mul(b),
            Binary::Div => a / b,
            Binary::Rem => a % b,
            Binary::And => a & b,
            Binary::Or => a | b,
            Binary::Xor => a ^ b,
            Binary::Shl => a << b,
            Binary::Shr => a >> b,
        };
        Number::integer(ty, wide)
    }
}

impl Compare {
    /// The operator in both Rust and C.
    pub fn symbol(self) -> &'static str {
        match self {
            Compare::Eq => "==",
            Compare::Ne => "!=",
            Compare::Lt => "<",
            Compare::Le => "<=",
            Compare::Gt => ">",
            Compare::Ge => ">=",
        }
    }

    fn apply(self, a: Number, b: Number) -> bool {
        let order =
            if a.ty().is_float() { a.to_f64().partial_cmp(&b.to_f64()) } else { Some(a.to_i128().cmp(&b.to_i128())) };
        let Some(order) = order else { return self == Compare::Ne };
        match self {
            Compare::Eq => order.is_eq(),
            Compare::Ne => order.is_ne(),
            Compare::Lt => order.is_lt(),
            Compare::Le => order.is_le(),
            Compare::Gt => order.is_gt(),
            Compare::Ge => order.is_ge(),
        }
    }
}

fn cast(a: Number, to: Scalar) -> Number {
    match (a.ty().is_float(), to) {
        (false, Scalar::F32) => Number::from(a.to_i128() as f32),
        (_, to) if to.is_float() => Number::float(to, a.to_f64()),
        (true, to) => {
            let (least, greatest) = to.range();
            Number::integer(to, (a.to_f64() as i128).clamp(least, greatest))
        }
        (false, to) => Number::integer(to, a.to_i128()),
    }
}
