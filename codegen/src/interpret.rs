//! Running a schedule for one row.

use rowjet_abi::{Extent, Streaming};

use crate::base::number::{Number, Scalar};
use crate::base::signature::{ArgumentKind, Field};
use crate::graph::{Binary, Node, Op};
use crate::kernel::{Kernel, Output};
use crate::schedule::{Loop, Operand, Schedule, Slot, Step};

/// Why [`Kernel::evaluate`] has no result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EvaluationError {
    /// The arguments are not what the kernel takes.
    #[error("{0}")]
    Arguments(String),
    /// The row failed a check, which has this message.
    #[error("the row was refused: {0}")]
    Refused(String),
    /// The row's arrays and tapes would hold this many numbers, which is more than the interpreter takes.
    #[error("the row needs memory for {0} numbers, which is past the interpreter's limit of {MOST_NUMBERS}")]
    TooLarge(usize),
}

/// The most numbers in a row's scratch memory and streamed outputs.
const MOST_NUMBERS: usize = 1 << 28;

impl Kernel {
    /// Computes one row with the interpreter, to the same bits as the generated code.
    ///
    /// Each argument is given as its numbers in row-major order, a table as one entry after another, and a
    /// `per_column` table as the row's own column. So is each output. After the outputs comes each field of the
    /// [`records`](Self::records), as one record after another.
    pub fn evaluate(&self, arguments: &[impl AsRef<[Number]>]) -> Result<Vec<Vec<Number>>, EvaluationError> {
        evaluate(self, &arguments.iter().map(AsRef::as_ref).collect::<Vec<_>>())
    }
}

fn evaluate(kernel: &Kernel, arguments: &[&[Number]]) -> Result<Vec<Vec<Number>>, EvaluationError> {
    validate(kernel, arguments).map_err(EvaluationError::Arguments)?;
    let mut results = Vec::new();
    for step in kernel.printed() {
        results = run_row(step, arguments)?;
    }
    Ok(results)
}

/// The outputs and records of one kernel of a plan.
fn run_row(kernel: &Kernel, arguments: &[&[Number]]) -> Result<Vec<Vec<Number>>, EvaluationError> {
    let words = words(kernel, arguments);
    let columns: usize = kernel.outputs.iter().map(Output::roots).sum();
    let mut capacities = vec![Extent::CAPACITY_STEP; kernel.staged.row.extents.len()];
    loop {
        let machine = Machine { kernel, arguments, words: &words, capacities: &capacities };
        let mut state = State::new(machine)?;

        // After the outputs come the number of the failed check or 0, and the needs.
        let mut results = machine.run(&kernel.staged.row, columns + 1 + capacities.len(), &mut state);
        let needs: Vec<usize> = results[columns + 1..].iter().map(|&need| index(need)).collect();
        if needs.iter().zip(&capacities).any(|(need, capacity)| need > capacity) {
            capacities = needs.into_iter().zip(capacities).map(|(need, capacity)| need.max(capacity)).collect();
            continue;
        }
        if let Some(check) = results[columns].to_bits().checked_sub(1) {
            return Err(EvaluationError::Refused(kernel.shared.messages[check as usize].clone()));
        }

        let numbers = |(output, streamed): (&Output, Vec<Number>)| match output.streaming {
            Some(_) => streamed,
            None => results.drain(..output.roots()).collect(),
        };
        let outputs = kernel.outputs.iter().zip(state.streamed).map(numbers);
        return Ok(outputs.chain(state.records.into_iter().map(|field| field.pushed)).collect());
    }
}

/// The words that the row reads, which depend only on the uniform arguments.
pub fn words(kernel: &Kernel, arguments: &[&[Number]]) -> Vec<Number> {
    let uniforms: Vec<Number> =
        kernel.arguments_of(ArgumentKind::Uniform).flat_map(|(at, _)| arguments[at]).copied().collect();
    let machine = Machine { kernel, arguments, words: &uniforms, capacities: &[] };
    machine.run(&kernel.staged.prepare, kernel.staged.words, &mut State::default())
}

/// How many steps a row takes, with those of the functions that it calls. It must have no extents.
pub fn steps_taken(kernel: &Kernel, arguments: &[&[Number]]) -> u64 {
    let machine = Machine { kernel, arguments, words: &words(kernel, arguments), capacities: &[] };
    let Ok(mut state) = State::new(machine) else { return 0 };
    machine.run(&kernel.staged.row, kernel.columns().len() + 1, &mut state);
    state.steps_taken
}

fn validate(kernel: &Kernel, arguments: &[&[Number]]) -> Result<(), String> {
    if arguments.len() != kernel.arguments.len() {
        return Err(format!("`{}` takes {} arguments, not {}", kernel.path(), kernel.arguments.len(), arguments.len()));
    }
    for (declared, given) in kernel.arguments.iter().zip(arguments) {
        let name = &declared.field.name;
        let ty = declared.field.ty;
        let count = declared.field.count();
        if let Some(wrong) = given.iter().find(|number| number.ty() != ty) {
            return Err(format!("`{name}` takes `{ty}`, not `{}`", wrong.ty()));
        }
        match declared.kind() {
            ArgumentKind::Table if given.len() % count != 0 => {
                return Err(format!("`{name}` takes a multiple of {count} numbers, not {}", given.len()));
            }
            ArgumentKind::Row | ArgumentKind::Uniform if given.len() != count => {
                let numbers = if count == 1 { "one number".to_owned() } else { format!("{count} numbers") };
                return Err(format!("`{name}` takes {numbers}, not {}", given.len()));
            }
            _ => {}
        }
    }
    Ok(())
}

/// What a schedule can read.
#[derive(Clone, Copy)]
struct Machine<'a> {
    kernel: &'a Kernel,
    arguments: &'a [&'a [Number]],
    words: &'a [Number],
    capacities: &'a [usize],
}

/// What a row's steps change, apart from its variables.
#[derive(Default)]
struct State {
    /// For each field of the records.
    records: Vec<RecordField>,
    /// For each slot.
    scratch: Vec<Vec<Number>>,
    /// For each output, its numbers if it is streamed.
    streamed: Vec<Vec<Number>>,
    steps_taken: u64,
}

struct RecordField {
    /// The record that is being filled in.
    next: Vec<Number>,
    pushed: Vec<Number>,
}

/// One run of a schedule.
struct Frame<'s> {
    schedule: &'s Schedule,
    variables: Vec<Number>,
    results: Vec<Number>,
}

const UNSET: Number = Number::zero(Scalar::U32);

impl State {
    fn new(machine: Machine) -> Result<State, EvaluationError> {
        let Kernel { staged, outputs, records, .. } = machine.kernel;
        let slot_size =
            |slot: &Slot| slot.len.saturating_mul(slot.extent.map_or(1, |extent| machine.capacities[extent as usize]));
        let streamed_size = |output: &Output| output.streaming.map_or(0, |_| machine.output_size(output));
        let sizes = staged.row.slots.iter().map(slot_size).chain(outputs.iter().map(streamed_size));
        let total = sizes.fold(0, usize::saturating_add);
        if total > MOST_NUMBERS {
            return Err(EvaluationError::TooLarge(total));
        }

        // On a device, memory starts with any bits at all. These are NaNs and huge indices, so that a result that depended
        // on them would show it.
        let anything = |ty| Number::from_bits(ty, u64::MAX);
        let streamed = |output: &Output| {
            let is_added_to = matches!(output.streaming, Some(Streaming::Scatter { .. }));
            let ty = output.field.ty;
            vec![if is_added_to { Number::zero(ty) } else { anything(ty) }; streamed_size(output)]
        };
        let field = |field: &Field| RecordField { next: vec![UNSET; field.count()], pushed: Vec::new() };
        Ok(State {
            records: records.iter().map(field).collect(),
            scratch: staged.row.slots.iter().map(|slot| vec![anything(slot.ty); slot_size(slot)]).collect(),
            streamed: outputs.iter().map(streamed).collect(),
            steps_taken: 0,
        })
    }
}

impl Frame<'_> {
    fn read(&self, operand: Operand) -> Number {
        match operand {
            Operand::Variable(variable) => self.variables[variable],
            Operand::Constant(number) => number,
        }
    }
}

impl Machine<'_> {
    /// How many numbers an output has, given the lengths of the tables and slices.
    fn output_size(self, output: &Output) -> usize {
        let is_sized = |&&argument: &&usize| {
            matches!(self.kernel.arguments[argument].kind(), ArgumentKind::Table | ArgumentKind::Slice)
        };
        let entries =
            |&argument: &usize| self.arguments[argument].len() / self.kernel.arguments[argument].field.count();
        let fixed = output.field.dims.iter().copied().filter(|&dim| dim > 0 || output.lengths.is_empty());
        fixed.chain(output.by.iter().filter(is_sized).map(entries)).fold(1, usize::saturating_mul)
    }

    /// Runs a schedule that has this many results, and gives them.
    fn run(self, schedule: &Schedule, results: usize, state: &mut State) -> Vec<Number> {
        let variables = vec![UNSET; schedule.variables.len()];
        let mut frame = Frame { schedule, variables, results: vec![UNSET; results] };
        self.block(&schedule.steps, &mut frame, state);
        frame.results
    }

    fn block(self, steps: &[Step], frame: &mut Frame, state: &mut State) {
        state.steps_taken += steps.len() as u64;
        for step in steps {
            match step {
                Step::Let { target, op, operands } => {
                    let mut numbers = [UNSET; Node::MAX_OPERANDS];
                    numbers.iter_mut().zip(operands).for_each(|(number, &operand)| *number = frame.read(operand));
                    let ty = frame.schedule.variables[*target].ty;
                    frame.variables[*target] = self.apply(*op, ty, &numbers[..operands.len()], state);
                }
                Step::Store { root, offset, value } => {
                    let offset = offset.map_or(0, |offset| index(frame.read(offset)));
                    frame.results[root + offset] = frame.read(*value);
                }
                Step::Loop(inner) => self.repeat(inner, frame, state),
            }
        }
    }

    fn repeat(self, inner: &Loop, frame: &mut Frame, state: &mut State) {
        for carried in &inner.carried {
            frame.variables[carried.variable] = frame.read(carried.init);
        }
        let count = frame.read(inner.count).to_bits();
        for iteration in 0..count {
            let counter = if inner.descending { count - 1 - iteration } else { iteration };
            frame.variables[inner.counter] = Number::from_bits(Scalar::Usize, counter);
            self.block(&inner.body, frame, state);
            for carried in &inner.carried {
                frame.variables[carried.variable] = frame.read(carried.next);
            }
            if inner.stop.is_some_and(|stop| is_true(frame.read(stop))) {
                break;
            }
        }
    }

    fn apply(self, op: Op, ty: Scalar, operands: &[Number], state: &mut State) -> Number {
        let width = |argument: u32| self.kernel.arguments[argument as usize].field.count();
        let cell = |table: &[Number], width: usize| {
            let entry = table.chunks_exact(width).nth(index(operands[0]))?;
            entry.get(index(operands[1])).copied()
        };
        let result = match op {
            Op::Input { argument, element } => Some(self.arguments[argument as usize][element as usize]),
            Op::InputAt(argument) => Some(self.arguments[argument as usize][index(operands[0])]),
            Op::Word(word) => Some(self.words[word as usize]),
            Op::WordAt { first, len } => Some(self.words[first as usize..][..len as usize][index(operands[0])]),
            Op::Len(table) => Some((self.arguments[table as usize].len() / width(table)).into()),
            Op::Load(table) => cell(self.arguments[table as usize], width(table)),
            Op::Lookup(table) => {
                let table = &self.kernel.library.tables[table as usize];
                cell(&table.numbers, table.width)
            }
            Op::Put { field, element } => {
                state.records[field as usize].next[element as usize] = operands[1];
                Some(operands[0])
            }
            Op::Push(field) => {
                let RecordField { next, pushed } = &mut state.records[field as usize];
                if is_true(operands[1]) {
                    pushed.extend_from_slice(next);
                }
                Some(operands[0])
            }
            Op::Read(access) => Some(state.scratch[access.array as usize][index(operands[0])]),
            Op::Write(access) => {
                // The position is used even if nothing is written, since a tile's lanes may do so too.
                let number = &mut state.scratch[access.array as usize][index(operands[0])];
                if is_true(operands[2]) {
                    *number = operands[1];
                }
                None
            }
            Op::Emit(access) | Op::Scatter(access) if is_true(operands[2]) => {
                let number = &mut state.streamed[access.array as usize][index(operands[0])];
                let is_added = matches!(op, Op::Scatter(_));
                *number = if is_added { Op::Binary(Binary::Add).apply(ty, &[*number, operands[1]]) } else { None }
                    .unwrap_or(operands[1]);
                None
            }
            Op::Capacity(extent) => Some(self.capacities[extent as usize].into()),
            Op::Rehearsal => Some(false.into()),
            Op::Call(function) => {
                let arguments: [&[Number]; Node::MAX_OPERANDS] =
                    std::array::from_fn(|position| operands.get(position..=position).unwrap_or_default());
                let body = &self.kernel.library.functions[&function].body;
                Machine { arguments: &arguments, ..self }.run(body, 1, state).pop()
            }
            op => op.apply(ty, operands),
        };
        result.unwrap_or(Number::zero(ty))
    }
}

fn index(number: Number) -> usize {
    number.to_bits() as usize
}

fn is_true(number: Number) -> bool {
    number.to_bits() != 0
}
