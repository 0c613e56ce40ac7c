//! A scope of PTX: its registers, its text, and the values that it has already computed.

use std::fmt::{self, Write};

use rustc_hash::FxHashMap;

use crate::base::number::{Number, Scalar};
use crate::graph::{Binary, Op};
use crate::kernel::Kernel;

/// Appends an instruction to a block.
macro_rules! emit {
    ($block:expr, $($format:tt)*) => {
        $block.instruction(format_args!($($format)*))
    };
}
pub(super) use emit;

#[derive(Default)]
pub struct Block {
    text: String,
    /// How many there are of each of [`CLASSES`].
    registers: [u32; 3],
    labels: u32,
    /// The values that are sure to have been computed by this point.
    known: FxHashMap<Key, Value>,
    /// The keys of `known`, oldest first.
    learned: Vec<Key>,
}

/// An operation, its type and its operands.
type Key = (Op, Scalar, [Option<Value>; 3]);

/// The types and names of registers. Numbers narrower than their register are extended with zeros.
const CLASSES: [Class; 3] =
    [Class { ty: "pred", prefix: "%p" }, Class { ty: "b32", prefix: "%r" }, Class { ty: "b64", prefix: "%d" }];

struct Class {
    ty: &'static str,
    prefix: &'static str,
}

/// An operand of an instruction.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Value {
    Register(Scalar, u32),
    Constant(Number),
    /// The entry's current row.
    Row,
    /// An operand's address at that row.
    At(u32),
}

/// Whether a kernel also writes the memory that a load reads.
#[derive(Clone, Copy)]
pub enum Memory {
    /// It does not, so the load goes through the non-coherent cache, and may be moved past any store.
    ReadOnly,
    Written,
}

impl Memory {
    /// For the memory that a kernel's caller provides. If it updates anything in place, all of that counts as written.
    pub fn of_operands(kernel: &Kernel) -> Memory {
        if kernel.updates() > 0 { Memory::Written } else { Memory::ReadOnly }
    }

    /// The instruction that loads from it, without its type.
    pub fn load(self) -> &'static str {
        match self {
            Memory::ReadOnly => "ld.global.nc",
            Memory::Written => "ld.global",
        }
    }
}

impl Block {
    pub fn instruction(&mut self, instruction: fmt::Arguments) {
        // Writing to a string cannot fail.
        let _ = writeln!(self.text, "    {instruction};");
    }

    /// Notes the user's name beside the last instruction, if that is where the value was made.
    pub fn annotate(&mut self, made_after: usize, name: &str) {
        if self.text.len() > made_after {
            self.text.pop();
            self.text.extend([" // ", &crate::print::plain(name), "\n"]);
        }
    }

    pub fn position(&self) -> usize {
        self.text.len()
    }

    pub fn register(&mut self, ty: Scalar) -> Value {
        let count = &mut self.registers[class(ty)];
        *count += 1;
        Value::Register(ty, *count - 1)
    }

    /// Labels that nothing else in the block has.
    pub fn labels<const N: usize>(&mut self, names: [&str; N]) -> [String; N] {
        self.labels += 1;
        names.map(|name| format!("{name}_{}", self.labels))
    }

    /// Puts a label before the next instruction.
    pub fn label_here(&mut self, label: &str) {
        self.text.extend([label, ":\n"]);
    }

    /// The value of an operation, which `make` emits unless the block has it already. This is what merges the work
    /// that a math function shares with its derivatives.
    pub fn once(&mut self, op: Op, ty: Scalar, operands: &[Value], make: impl FnOnce(&mut Block) -> Value) -> Value {
        let key = (op, ty, std::array::from_fn(|position| operands.get(position).copied()));
        if let Some(&value) = self.known.get(&key) {
            return value;
        }
        let value = make(self);
        self.known.insert(key, value);
        self.learned.push(key);
        value
    }

    /// Starts code that may not run. What it computes must be dropped with [`Block::forget`].
    pub fn mark(&self) -> usize {
        self.learned.len()
    }

    pub fn forget(&mut self, mark: usize) {
        for key in self.learned.drain(mark..) {
            self.known.remove(&key);
        }
    }

    /// The low bits of the parameter's word at this offset.
    pub fn word(&mut self, ty: Scalar, offset: usize) -> Value {
        self.once(Op::Word(offset as u32), ty, &[], |block| {
            let stored = block.register(stored(ty));
            emit!(block, "ld.param.u{} {stored}, [words+{offset}]", 8 * ty.size());
            block.decode(ty, stored)
        })
    }

    /// The same for the word that is `position` words further on.
    pub fn word_at(&mut self, ty: Scalar, offset: usize, position: Value) -> Value {
        let parameter = self.register(Scalar::U64);
        emit!(self, "mov.u64 {parameter}, words");
        let address = self.offset(parameter, position, Value::of(size_of::<u64>()));
        let stored = self.register(stored(ty));
        emit!(self, "ld.param.u{} {stored}, [{address}+{offset}]", 8 * ty.size());
        self.decode(ty, stored)
    }

    /// Reads a number as it is stored.
    pub fn load(&mut self, memory: Memory, ty: Scalar, address: Value) -> Value {
        let stored = self.register(stored(ty));
        emit!(self, "{}.u{} {stored}, [{address}]", memory.load(), 8 * ty.size());
        stored
    }

    pub fn store(&mut self, ty: Scalar, address: Value, stored: Value) {
        emit!(self, "st.global.u{} [{address}], {stored}", 8 * ty.size());
    }

    /// From a number as it is stored to its value. A `bool` in memory is any byte.
    pub fn decode(&mut self, ty: Scalar, stored: Value) -> Value {
        if ty == Scalar::Bool { self.apply(Op::Cast, ty, &[stored]) } else { stored }
    }

    /// From a value to a register that holds it as it is stored.
    pub fn encode(&mut self, value: Value) -> Value {
        if value.ty() == Scalar::Bool { self.apply(Op::Cast, Scalar::U8, &[value]) } else { self.in_register(value) }
    }

    /// `base + index * stride`, in 64 bits.
    pub fn offset(&mut self, base: Value, index: Value, stride: Value) -> Value {
        if index == Value::of(0) {
            return base;
        }
        let product = self.apply(Op::Binary(Binary::Mul), Scalar::U64, &[stride, index]);
        self.apply(Op::Binary(Binary::Add), Scalar::U64, &[base, product])
    }

    pub fn finish(self) -> String {
        let used = CLASSES.iter().zip(self.registers).filter(|&(_, count)| count > 0);
        let declared: String =
            used.map(|(Class { ty, prefix }, count)| format!("    .reg .{ty} {prefix}<{count}>;\n")).collect();
        ["{\n", &declared, &self.text, "}\n"].concat()
    }
}

impl Value {
    /// A size, offset or index.
    pub fn of(number: usize) -> Value {
        Value::Constant(number.into())
    }

    pub fn ty(self) -> Scalar {
        match self {
            Value::Register(ty, _) => ty,
            Value::Constant(number) => number.ty(),
            Value::Row | Value::At(_) => Scalar::U64,
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Value::Register(ty, number) => write!(f, "{}{number}", CLASSES[class(ty)].prefix),
            Value::Constant(number) => match (number.ty(), number.to_bits()) {
                (Scalar::F64, bits) => write!(f, "0d{bits:016X}"),
                (Scalar::F32, bits) => write!(f, "0f{bits:08X}"),
                (ty, _) if ty.is_signed() => write!(f, "{number}"),
                (_, bits) => f.write_str(&crate::print::listing::unsigned(bits)),
            },
            Value::Row => f.write_str("%row"),
            Value::At(operand) => write!(f, "%at{operand}"),
        }
    }
}

/// The position in [`CLASSES`] of the registers that hold a type.
fn class(ty: Scalar) -> usize {
    match ty.size() {
        _ if ty == Scalar::Bool => 0,
        8 => 2,
        _ => 1,
    }
}

/// The type of a number in memory.
pub fn stored(ty: Scalar) -> Scalar {
    if ty == Scalar::Bool { Scalar::U8 } else { ty }
}

/// The type of the register that holds a number, for instructions that only move bits.
pub fn bits(ty: Scalar) -> &'static str {
    CLASSES[class(ty)].ty
}
