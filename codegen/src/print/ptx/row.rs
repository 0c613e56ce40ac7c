//! One row of a kernel: its schedule, with the math functions that it calls written out in place.

use std::cmp::Ordering;

use rowjet_abi::CHECK_BITS;

use super::block::{Block, Memory, Value, emit, stored};
use super::parameter::{Column, Parameter, STATUS, UNIFORMS, WORD};
use crate::base::number::{Number, Scalar};
use crate::graph::{Access, Binary, Compare, Op};
use crate::kernel::Output;
use crate::print::gpu::WARP;
use crate::schedule::{Loop, Operand, Schedule, Step};

/// The code for the entry's current row, from its loads to its stores.
pub fn single(parameter: &Parameter) -> String {
    let mut block = Block::default();
    // Scalars are read first, so that all of them are in flight together.
    let load = |column: &Column| {
        column
            .field
            .dims
            .is_empty()
            .then(|| block.load(Memory::of_operands(parameter.kernel), column.field.ty, column.at()))
    };
    let inputs: Vec<Option<Value>> = parameter.columns[..parameter.inputs].iter().map(load).collect();
    let results = parameter.kernel.columns();
    compute(&mut block, parameter, 0, &inputs, &mut |block, result, value| {
        let (output, position) = results[result.root];
        match parameter.columns.get(parameter.inputs + output) {
            Some(column) => {
                let address = match result.offset {
                    Some(offset) => {
                        let position =
                            block.apply(Op::Binary(Binary::Add), Scalar::Usize, &[offset, Value::of(position)]);
                        element_at(block, column, position)
                    }
                    None => element(block, column, position),
                };
                block.store(column.field.ty, address, value);
            }
            None => count(block, &[value]),
        }
    });
    block.finish()
}

/// Computes the row that is `lane` past the entry's current one, and reports its check.
///
/// `inputs` has each scalar input, and `store` is given each result with its position, all as they are stored.
pub fn compute(block: &mut Block, parameter: &Parameter, lane: usize, inputs: &[Option<Value>], store: &mut Results) {
    let check_root: usize = parameter.kernel.outputs.iter().map(Output::roots).sum();
    let mut give = |block: &mut Block, result: ResultPosition, value| {
        let value = block.encode(value);
        match result.root.cmp(&check_root) {
            Ordering::Less => store(block, result, value),
            Ordering::Equal => report(block, lane, value),
            Ordering::Greater => report_need(block, parameter, result.root - check_root - 1, value),
        }
    };
    Frame::new(parameter, &parameter.kernel.staged.row, Arguments::Row(inputs)).run(block, &mut give);
}

/// Adds results, each 0 or 1, to the thread's count.
pub fn count(block: &mut Block, results: &[Value]) {
    let add = |sum, result| block.apply(Op::Binary(Binary::Add), Scalar::U32, &[sum, result]);
    if let Some(sum) = results.iter().copied().reduce(add) {
        let sum = block.apply(Op::Cast, Scalar::U64, &[sum]);
        emit!(block, "add.u64 %count, %count, {sum}");
    }
}

/// The lowest refused row wins, whichever thread gets there first.
fn report(block: &mut Block, lane: usize, check: Value) {
    let refused = block.apply(Op::Compare(Compare::Ne), Scalar::Bool, &[check, Value::of(0)]);
    let [passed] = block.labels(["passed"]);
    emit!(block, "@!{refused} bra {passed}");
    let mark = block.mark();
    let check = block.apply(Op::Cast, Scalar::U64, &[check]);
    let status = block.word(Scalar::U64, STATUS);
    let row = block.compute(Scalar::U64, &["add.u64"], &[Value::Row, Value::of(lane)]);
    let refusal = block.offset(check, row, Value::of(1 << CHECK_BITS));
    emit!(block, "red.global.min.u64 [{status}], {refusal}");
    block.forget(mark);
    block.label_here(&passed);
}

/// Tells the runtime what a short row needs.
fn report_need(block: &mut Block, parameter: &Parameter, extent: usize, need: Value) {
    let capacity = block.word(Scalar::Usize, parameter.capacity(extent));
    let is_short = block.apply(Op::Compare(Compare::Gt), Scalar::Bool, &[need, capacity]);
    let needs = block.word(Scalar::U64, parameter.needs);
    emit!(block, "@{is_short} red.global.max.u64 [{needs}+{}], {need}", WORD * extent);
}

/// Stores a number where its row has `reached` the store. Gives the number as it is stored.
fn store_if(block: &mut Block, reached: Value, address: Value, number: Value) -> Value {
    let bits = 8 * number.ty().size();
    let number = block.encode(number);
    let reached = block.in_register(reached);
    emit!(block, "@{reached} st.global.u{bits} [{address}], {number}");
    number
}

/// The address of one number of an operand in the current row.
fn element(block: &mut Block, column: &Column, position: usize) -> Value {
    let indices = column.field.indices(position).into_iter().enumerate();
    indices.fold(column.at(), |address, (axis, index)| {
        let stride = block.word(Scalar::U64, column.origin + WORD * (1 + axis));
        block.offset(address, Value::of(index), stride)
    })
}

/// The same for a row-major position that is known only at run time.
fn element_at(block: &mut Block, column: &Column, position: Value) -> Value {
    // A position fits in 32 bits, and dividing those is much faster.
    let mut rest = block.apply(Op::Cast, Scalar::U32, &[position]);
    let mut address = column.at();
    for (axis, &dim) in column.field.dims.iter().enumerate().rev() {
        let mut index = rest;
        if axis > 0 {
            let operands = [rest, Value::Constant((dim as u32).into())];
            index = block.apply(Op::Binary(Binary::Rem), Scalar::U32, &operands);
            rest = block.apply(Op::Binary(Binary::Div), Scalar::U32, &operands);
        }
        let index = block.apply(Op::Cast, Scalar::U64, &[index]);
        let stride = block.word(Scalar::U64, column.origin + WORD * (1 + axis));
        address = block.offset(address, index, stride);
    }
    address
}

/// A schedule that is being printed, with the value of each of its variables.
struct Frame<'a> {
    parameter: &'a Parameter<'a>,
    schedule: &'a Schedule,
    arguments: Arguments<'a>,
    values: Vec<Value>,
}

#[derive(Clone, Copy)]
enum Arguments<'a> {
    Row(&'a [Option<Value>]),
    Call(&'a [Value]),
}

/// Which result a store gives: the one at `root`, or `offset` further on within the same output.
#[derive(Clone, Copy)]
pub struct ResultPosition {
    pub root: usize,
    offset: Option<Value>,
}

/// What is done with each result.
type Results<'a> = dyn FnMut(&mut Block, ResultPosition, Value) + 'a;

impl<'a> Frame<'a> {
    fn new(parameter: &'a Parameter, schedule: &'a Schedule, arguments: Arguments<'a>) -> Frame<'a> {
        Frame { parameter, schedule, arguments, values: vec![Value::of(0); schedule.variables.len()] }
    }

    fn run(mut self, block: &mut Block, results: &mut Results) {
        self.steps(block, &self.schedule.steps, results);
    }

    fn steps(&mut self, block: &mut Block, steps: &[Step], results: &mut Results) {
        for step in steps {
            match step {
                Step::Let { target, op, operands } => {
                    let variable = &self.schedule.variables[*target];
                    let start = block.position();
                    let operands: Vec<Value> = operands.iter().map(|&operand| self.value(operand)).collect();
                    self.values[*target] = self.operation(block, *op, variable.ty, &operands);
                    if let (Some(name), Arguments::Row(_)) = (&variable.name, self.arguments) {
                        block.annotate(start, name);
                    }
                }
                Step::Store { root, offset, value } => {
                    let offset = offset.map(|offset| self.value(offset));
                    results(block, ResultPosition { root: *root, offset }, self.value(*value));
                }
                Step::Loop(inner) => self.repeat(block, inner, results),
            }
        }
    }

    fn value(&self, operand: Operand) -> Value {
        match operand {
            Operand::Variable(variable) => self.values[variable],
            Operand::Constant(number) => Value::Constant(number),
        }
    }

    fn repeat(&mut self, block: &mut Block, inner: &Loop, results: &mut Results) {
        for carried in &inner.carried {
            self.values[carried.variable] = block.copy(self.value(carried.init));
        }
        let count = self.value(inner.count);
        let counter = block.copy(if inner.descending { count } else { Value::of(0) });
        let [again, after] = block.labels(["again", "after"]);
        self.values[inner.counter] = counter;
        block.label_here(&again);
        let mark = block.mark();
        // The counter changes, so nothing that is computed from it here may be remembered.
        let done = match inner.descending {
            true => block.compute(Scalar::Bool, &["setp.eq.u64"], &[counter, Value::of(0)]),
            false => block.compute(Scalar::Bool, &["setp.ge.u64"], &[counter, count]),
        };
        emit!(block, "@{done} bra {after}");
        if inner.descending {
            emit!(block, "sub.u64 {counter}, {counter}, 1");
        }
        self.steps(block, &inner.body, results);
        for carried in &inner.carried {
            block.assign(self.values[carried.variable], self.value(carried.next));
        }
        if let Some(stop) = inner.stop {
            let stop = block.in_register(self.value(stop));
            emit!(block, "@{stop} bra {after}");
        }
        if !inner.descending {
            emit!(block, "add.u64 {counter}, {counter}, 1");
        }
        emit!(block, "bra {again}");
        block.forget(mark);
        block.label_here(&after);
    }

    fn operation(&self, block: &mut Block, op: Op, ty: Scalar, operands: &[Value]) -> Value {
        let parameter = self.parameter;
        let kernel = self.parameter.kernel;
        match op {
            Op::Input { argument, element: position } => match self.arguments {
                Arguments::Call(arguments) => arguments[argument as usize],
                Arguments::Row(inputs) => {
                    let column = parameter.input(argument);
                    let stored = inputs[column.position].unwrap_or_else(|| {
                        let address = element(block, column, position as usize);
                        block.load(Memory::of_operands(parameter.kernel), ty, address)
                    });
                    block.decode(ty, stored)
                }
            },
            Op::InputAt(argument) => {
                let column = parameter.input(argument);
                let address = element_at(block, column, operands[0]);
                let stored = block.load(Memory::of_operands(parameter.kernel), ty, address);
                block.decode(ty, stored)
            }
            Op::WordAt { first, .. } => block.word_at(ty, UNIFORMS + WORD * first as usize, operands[0]),
            Op::Word(word) => block.word(ty, UNIFORMS + WORD * word as usize),
            Op::Len(table) => block.word(ty, parameter.table_length(table)),
            Op::Load(table) => block.once(op, ty, operands, |block| {
                let width = kernel.arguments[table as usize].field.count();
                let first = block.word(Scalar::U64, parameter.table_address(table));
                let len = block.word(Scalar::Usize, parameter.table_length(table));
                let exists = block.apply(Op::Compare(Compare::Gt), Scalar::Bool, &[len, operands[0]]);
                let address = cell(block, first, ty, width, operands);
                let number = block.copy(Value::Constant(Number::zero(stored(ty))));
                emit!(
                    block,
                    "@{exists} {}.u{} {number}, [{address}]",
                    Memory::of_operands(kernel).load(),
                    8 * ty.size()
                );
                block.decode(ty, number)
            }),
            Op::Lookup(table) => block.once(op, ty, operands, |block| {
                let first = block.once(op, Scalar::U64, &[], |block| {
                    let first = block.register(Scalar::U64);
                    emit!(block, "mov.u64 {first}, rj_table_{table}");
                    first
                });
                let address = cell(block, first, ty, kernel.library.tables[table as usize].width, operands);
                let number = block.load(Memory::of_operands(kernel), ty, address);
                block.decode(ty, number)
            }),
            Op::Read(access) => {
                let address = in_scratch(block, parameter, access, operands[0]);
                let number = block.load(Memory::Written, ty, address);
                block.decode(ty, number)
            }
            Op::Write(access) => {
                let address = in_scratch(block, parameter, access, operands[0]);
                store_if(block, operands[2], address, operands[1])
            }
            Op::Emit(access) => {
                let address =
                    element_at(block, &parameter.columns[parameter.inputs + access.array as usize], operands[0]);
                store_if(block, operands[2], address, operands[1])
            }
            Op::Any { .. } => block.copy(operands[0]),
            Op::Capacity(extent) => block.word(ty, parameter.capacity(extent as usize)),
            Op::Rehearsal => block.word(ty, parameter.rehearsal()),
            Op::Call(function) => block.once(op, ty, operands, |block| {
                let mut result = Value::Constant(Number::zero(ty));
                let body = &kernel.library.functions[&function].body;
                Frame::new(parameter, body, Arguments::Call(operands)).run(block, &mut |_, _, value| result = value);
                if operands.contains(&result) { block.copy(result) } else { result }
            }),
            _ => block.apply(op, ty, operands),
        }
    }
}

/// The address of a number in the thread's scratch memory.
///
/// Each warp has its own part of that memory, in which its threads' numbers are interleaved, as in the CUDA.
fn in_scratch(block: &mut Block, parameter: &Parameter, access: Access, position: Value) -> Value {
    let row = &parameter.kernel.staged.row;
    let slot = &row.slots[access.array as usize];
    let thread = block.once(Op::Stored(0), Scalar::U64, &[], |block| {
        let thread = block.register(Scalar::U64);
        emit!(block, "cvt.u64.u32 {thread}, %thread");
        emit!(block, "mad.wide.u32 {thread}, %block, %threads, {thread}");
        thread
    });
    let lane = block.apply(Op::Binary(Binary::And), Scalar::U64, &[thread, Value::of(WARP - 1)]);
    let first = block.apply(Op::Binary(Binary::Sub), Scalar::U64, &[thread, lane]);
    let mut slot_start = Value::of(slot.offset);
    if let Some(extent) = slot.extent.map(|extent| extent as usize) {
        let capacity = block.word(Scalar::Usize, parameter.capacity(extent));
        let extent_start = bytes_before(block, parameter, extent);
        slot_start = block.offset(extent_start, slot_start, capacity);
    }
    let steps = [
        (first, bytes_before(block, parameter, row.extents.len())),
        (slot_start, Value::of(WARP)),
        (lane, Value::of(slot.ty.size())),
        (position, Value::of(WARP * slot.ty.size())),
    ];
    let scratch = block.word(Scalar::U64, parameter.scratch);
    steps.into_iter().fold(scratch, |address, (count, bytes)| block.offset(address, count, bytes))
}

/// The bytes of a row's scratch memory before an extent; or all of them, for one past the last.
fn bytes_before(block: &mut Block, parameter: &Parameter, extent: usize) -> Value {
    let row = &parameter.kernel.staged.row;
    row.extents[..extent].iter().enumerate().fold(Value::of(row.scratch_bytes()), |bytes, (position, earlier)| {
        let capacity = block.word(Scalar::Usize, parameter.capacity(position));
        block.offset(bytes, capacity, Value::of(earlier.entry_bytes))
    })
}

/// The address of `table[entry][column]`.
fn cell(block: &mut Block, first: Value, ty: Scalar, width: usize, indices: &[Value]) -> Value {
    let entry = block.offset(first, indices[0], Value::of(width * ty.size()));
    block.offset(entry, indices[1], Value::of(ty.size()))
}
