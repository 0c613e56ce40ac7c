//! Several consecutive rows at once, with one wide access to each column where its layout allows.
//!
//! Between memory and the rows a column's numbers are *packed*: those under 32 bits share registers. They are not
//! unpacked until every column's load has been issued, since that would wait for the load.

use super::block::{Block, Memory, Value, bits, emit, stored};
use super::instructions::list;
use super::parameter::{Column, Parameter};
use super::row;
use crate::base::number::Scalar;
use crate::graph::{Binary, Compare, Op};

/// In bytes.
const WIDEST_ACCESS: usize = 16;
const NARROWEST_REGISTER: usize = 4;

/// The code for `lanes` rows along the fastest axis, from the entry's current one. Every operand is a scalar.
pub fn group(parameter: &Parameter, lanes: usize, strided: bool) -> String {
    let mut block = Block::default();
    let pack = |column| Pack { column, lanes, strides: strided.then(|| parameter.strides(column)) };
    let (inputs, outputs) = parameter.columns.split_at(parameter.inputs);
    let packed: Vec<Vec<Value>> =
        inputs.iter().map(|column| pack(column).load(&mut block, Memory::of_operands(parameter.kernel))).collect();
    let mut results = vec![Vec::new(); parameter.kernel.outputs.len()];
    for lane in 0..lanes {
        let number = |(column, packed): (_, &Vec<Value>)| Some(pack(column).extract(&mut block, packed, lane));
        let numbers: Vec<Option<Value>> = inputs.iter().zip(&packed).map(number).collect();
        row::compute(&mut block, parameter, lane, &numbers, &mut |_, result, value| results[result.root].push(value));
    }
    outputs.iter().zip(&results).for_each(|(column, numbers)| pack(column).store(&mut block, numbers));
    if parameter.counts {
        row::count(&mut block, &results[0]);
    }
    block.finish()
}

/// One column's part of a group.
struct Pack<'a> {
    column: &'a Column<'a>,
    lanes: usize,
    /// Where the column's strides are among the words, or `None` if it is known to be contiguous and aligned.
    strides: Option<usize>,
}

/// The parts of one load or store instruction, as text.
struct WideAccess {
    ty: String,
    address: String,
    registers: String,
}

impl Pack<'_> {
    fn ty(&self) -> Scalar {
        stored(self.column.field.ty)
    }

    fn per_register(&self) -> usize {
        (NARROWEST_REGISTER / self.ty().size()).clamp(1, self.lanes)
    }

    fn load(&self, block: &mut Block, memory: Memory) -> Vec<Value> {
        let packed: Vec<Value> = (0..self.lanes / self.per_register()).map(|_| block.register(self.ty())).collect();
        let load = memory.load();
        let wide = |block: &mut Block| {
            for WideAccess { ty, address, registers } in self.accesses(&packed) {
                emit!(block, "{load}.{ty} {registers}, {address}");
            }
        };
        self.wide_or_apart(block, wide, |block, addresses| {
            let numbers: Vec<Value> = addresses.iter().map(|&address| block.load(memory, self.ty(), address)).collect();
            packed.iter().zip(self.pack(block, &numbers)).for_each(|(&target, value)| block.assign(target, value));
        });
        packed
    }

    fn store(&self, block: &mut Block, numbers: &[Value]) {
        let wide = |block: &mut Block| {
            for WideAccess { ty, address, registers } in self.accesses(&self.pack(block, numbers)) {
                emit!(block, "st.global.{ty} {address}, {registers}");
            }
        };
        self.wide_or_apart(block, wide, |block, addresses| {
            addresses.iter().zip(numbers).for_each(|(&address, &number)| block.store(self.ty(), address, number));
        });
    }

    /// Runs `wide` if the numbers are adjacent and aligned, and otherwise `apart` with the address of each.
    fn wide_or_apart(
        &self,
        block: &mut Block,
        wide: impl FnOnce(&mut Block),
        apart: impl FnOnce(&mut Block, &[Value]),
    ) {
        let Some(strides) = self.strides else { return wide(block) };
        let at = self.column.at();
        let size = self.ty().size();
        let step = block.word(Scalar::U64, strides);
        let low_bits = Value::of((self.lanes * size).min(WIDEST_ACCESS) - 1);
        let misalignment = block.apply(Op::Binary(Binary::And), Scalar::U64, &[at, low_bits]);
        let gaps = block.apply(Op::Compare(Compare::Ne), Scalar::Bool, &[step, Value::of(size)]);
        let scattered = block.compute(Scalar::Bool, &["setp.ne.or.u64"], &[misalignment, Value::of(0), gaps]);
        let [singly, moved] = block.labels(["singly", "moved"]);
        let mark = block.mark();
        emit!(block, "@{scattered} bra {singly}");
        wide(block);
        emit!(block, "bra {moved}");
        block.forget(mark);
        block.label_here(&singly);
        let mut addresses = vec![at];
        for lane in 1..self.lanes {
            addresses.push(block.apply(Op::Binary(Binary::Add), Scalar::U64, &[addresses[lane - 1], step]));
        }
        apart(block, &addresses);
        block.forget(mark);
        block.label_here(&moved);
    }

    /// The wide accesses that move these registers.
    fn accesses(&self, packed: &[Value]) -> Vec<WideAccess> {
        let at = self.column.at();
        let bytes = self.per_register() * self.ty().size();
        let access = |(position, registers): (usize, &[Value])| {
            let address =
                if position == 0 { format!("[{at}]") } else { format!("[{at}+{}]", position * WIDEST_ACCESS) };
            match registers {
                [only] => WideAccess { ty: format!("u{}", 8 * bytes), address, registers: only.to_string() },
                _ => WideAccess {
                    ty: format!("v{}.{}", registers.len(), bits(self.ty())),
                    address,
                    registers: format!("{{{}}}", list(registers)),
                },
            }
        };
        packed.chunks(WIDEST_ACCESS / bytes).enumerate().map(access).collect()
    }

    fn pack(&self, block: &mut Block, numbers: &[Value]) -> Vec<Value> {
        let width = 8 * self.ty().size();
        let register = |numbers: &[Value]| {
            numbers.iter().enumerate().skip(1).fold(numbers[0], |below, (slot, &number)| {
                block.compute(self.ty(), &["mad.lo.u32"], &[number, Value::of(1 << (slot * width)), below])
            })
        };
        numbers.chunks(self.per_register()).map(register).collect()
    }

    fn extract(&self, block: &mut Block, packed: &[Value], lane: usize) -> Value {
        let register = packed[lane / self.per_register()];
        let slot = lane % self.per_register();
        if self.per_register() == 1 {
            return register;
        }
        let width = 8 * self.ty().size();
        block.compute(self.ty(), &["bfe.u32"], &[register, Value::of(slot * width), Value::of(width)])
    }
}
