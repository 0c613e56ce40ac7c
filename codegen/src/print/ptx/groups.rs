//! Several consecutive rows at once, with one wide access to each column where its layout allows.
//!
//! Between memory and the rows a column's numbers are *packed*: those under 32 bits share registers. They are not
//! unpacked until every column's load has been issued, since that would wait for the load.

use super::block::{Block, Memory, Value, bits, emit, stored};
use super::instructions::list;
use super::parameter::{Column, Parameter};
use super::row;
use crate::base::number::Scalar;
use crate::graph::{Binary, Op};

/// In bytes.
const WIDEST_ACCESS: usize = 16;
const NARROWEST_REGISTER: usize = 4;

/// The code for `lanes` consecutive rows, from the entry's current one. Every operand is a scalar.
pub fn group(parameter: &Parameter, lanes: usize, strided: bool) -> String {
    let mut block = Block::default();
    let layout = |column| Layout { strides: parameter.strides(column), extents: parameter.extents() };
    let pack = |column| Pack { column, lanes, layout: strided.then(|| layout(column)) };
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
    /// It is `None` if the column is known to be contiguous and aligned.
    layout: Option<Layout>,
}

/// Where a column's strides and the batch's extents are among the words.
#[derive(Clone, Copy)]
struct Layout {
    strides: usize,
    extents: usize,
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
        self.wide_or_apart(block, true, wide, |block, addresses| {
            let loaded: Vec<Value> = addresses.iter().map(|&address| block.load(memory, self.ty(), address)).collect();
            let numbers: Vec<Value> = loaded.into_iter().cycle().take(self.lanes).collect();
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
        self.wide_or_apart(block, false, wide, |block, addresses| {
            addresses.iter().zip(numbers).for_each(|(&address, &number)| block.store(self.ty(), address, number));
        });
    }

    /// Runs `wide` if the numbers are adjacent and aligned, and otherwise `apart` with the address of each.
    ///
    /// If they `may_be_shared` and all have one address, `apart` is given only that.
    fn wide_or_apart(
        &self,
        block: &mut Block,
        may_be_shared: bool,
        wide: impl FnOnce(&mut Block),
        mut apart: impl FnMut(&mut Block, &[Value]),
    ) {
        let Some(Layout { strides, extents }) = self.layout else { return wide(block) };
        let at = self.column.at();
        let size = self.ty().size();
        let step = block.word(Scalar::U64, strides);

        // A lane that wraps from the end of the fastest axis to its start adds this to its step.
        let second_stride = block.word(Scalar::U64, strides + size_of::<u64>());
        let extent = block.word(Scalar::U64, extents);
        let line = block.apply(Op::Binary(Binary::Mul), Scalar::U64, &[extent, step]);
        let jump = block.apply(Op::Binary(Binary::Sub), Scalar::U64, &[second_stride, line]);
        let wraps = block.register(Scalar::U32);
        emit!(block, "mov.u32 {wraps}, %wraps");
        let has_wraps = block.compute(Scalar::Bool, &["setp.ne.u32"], &[wraps, Value::of(0)]);
        let has_jumps = block.compute(Scalar::Bool, &["setp.ne.and.u64"], &[jump, Value::of(0), has_wraps]);
        let lacks_step = |block: &mut Block, wanted: usize| {
            block.compute(Scalar::Bool, &["setp.ne.or.u64"], &[step, Value::of(wanted), has_jumps])
        };

        let low_bits = Value::of((self.lanes * size).min(WIDEST_ACCESS) - 1);
        let misalignment = block.apply(Op::Binary(Binary::And), Scalar::U64, &[at, low_bits]);
        let gaps = lacks_step(block, size);
        let scattered = block.compute(Scalar::Bool, &["setp.ne.or.u64"], &[misalignment, Value::of(0), gaps]);
        let [not_wide, singly, moved] = block.labels(["not_wide", "singly", "moved"]);
        let mark = block.mark();
        emit!(block, "@{scattered} bra {not_wide}");
        wide(block);
        emit!(block, "bra {moved}");
        block.forget(mark);
        block.label_here(&not_wide);
        if may_be_shared {
            let differ = lacks_step(block, 0);
            emit!(block, "@{differ} bra {singly}");
            apart(block, &[at]);
            emit!(block, "bra {moved}");
            block.forget(mark);
            block.label_here(&singly);
        }
        let long_step = block.apply(Op::Binary(Binary::Add), Scalar::U64, &[step, jump]);
        let mut addresses = vec![at];
        for lane in 1..self.lanes {
            let bit = block.compute(Scalar::U32, &["and.b32"], &[wraps, Value::of(1 << lane)]);
            let has_wrapped = block.compute(Scalar::Bool, &["setp.ne.u32"], &[bit, Value::of(0)]);
            let own_step = block.compute(Scalar::U64, &["selp.b64"], &[long_step, step, has_wrapped]);
            addresses.push(block.apply(Op::Binary(Binary::Add), Scalar::U64, &[addresses[lane - 1], own_step]));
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
