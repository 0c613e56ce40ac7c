//! Running a schedule for one row.

use std::cell::RefCell;

use crate::base::number::{Number, Scalar};
use crate::base::signature::ArgumentKind;
use crate::graph::Op;
use crate::kernel::Kernel;
use crate::schedule::{Operand, Schedule, Step};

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
}

impl Kernel {
    /// Computes one row with the interpreter, to the same bits as the generated code.
    ///
    /// Each argument is given as its numbers in row-major order, a table as one entry after another, and a `per_column` table as the row's own column. So is each output.
    /// After the outputs comes each field of the [`records`](Self::records), as one record after another.
    pub fn evaluate(&self, arguments: &[impl AsRef<[Number]>]) -> Result<Vec<Vec<Number>>, EvaluationError> {
        evaluate(self, &arguments.iter().map(AsRef::as_ref).collect::<Vec<_>>())
    }
}

fn evaluate(kernel: &Kernel, arguments: &[&[Number]]) -> Result<Vec<Vec<Number>>, EvaluationError> {
    vet(kernel, arguments).map_err(EvaluationError::Arguments)?;
    let words = words(kernel, arguments);
    let columns: usize = kernel.outputs.iter().map(|output| output.field.count()).sum();
    let next = kernel.records.iter().map(|field| (vec![UNSET; field.count()], Vec::new()));
    let records = RefCell::new(next.collect());
    let rooms = kernel.staged.row.slots.iter().map(|room| vec![Number::zero(room.ty); room.len]);
    let memory = &RefCell::new(rooms.collect());
    let mut results =
        Machine { kernel, arguments, words: &words, records: &records, memory }.run(&kernel.staged.row, columns + 1);
    if let Some(check) = results[columns].to_bits().checked_sub(1) {
        return Err(EvaluationError::Refused(kernel.shared.messages[check as usize].clone()));
    }
    let outputs = kernel.outputs.iter().map(|output| results.drain(..output.field.count()).collect());
    Ok(outputs.chain(records.take().into_iter().map(|(_, pushed)| pushed)).collect())
}

/// What depends only on the uniform arguments.
pub fn words(kernel: &Kernel, arguments: &[&[Number]]) -> Vec<Number> {
    let uniforms: Vec<Number> =
        kernel.arguments_of(ArgumentKind::Uniform).flat_map(|(at, _)| arguments[at]).copied().collect();
    Machine { kernel, arguments, words: &uniforms, records: &RefCell::default(), memory: &RefCell::default() }
        .run(&kernel.staged.prepare, kernel.staged.words)
}

fn vet(kernel: &Kernel, arguments: &[&[Number]]) -> Result<(), String> {
    if arguments.len() != kernel.arguments.len() {
        return Err(format!("`{}` takes {} arguments, not {}", kernel.path(), kernel.arguments.len(), arguments.len()));
    }
    for (declared, given) in kernel.arguments.iter().zip(arguments) {
        let (name, ty, count) = (&declared.field.name, declared.field.ty, declared.field.count());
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

#[derive(Clone, Copy)]
struct Machine<'a> {
    kernel: &'a Kernel,
    arguments: &'a [&'a [Number]],
    words: &'a [Number],
    /// For each field, the next record and those that are pushed.
    records: &'a RefCell<Vec<(Vec<Number>, Vec<Number>)>>,
    memory: &'a RefCell<Vec<Vec<Number>>>,
}

const UNSET: Number = Number::zero(Scalar::U32);

impl Machine<'_> {
    fn run(self, schedule: &Schedule, roots: usize) -> Vec<Number> {
        let (mut values, mut results) = (vec![UNSET; schedule.variables.len()], vec![UNSET; roots]);
        self.block(schedule, &schedule.steps, &mut values, &mut results);
        results
    }

    fn block(self, schedule: &Schedule, steps: &[Step], values: &mut [Number], results: &mut [Number]) {
        for step in steps {
            match step {
                Step::Let { target, op, operands } => {
                    let mut numbers = [UNSET; 3];
                    numbers.iter_mut().zip(operands).for_each(|(number, &operand)| *number = read(values, operand));
                    values[*target] = self.apply(*op, schedule.variables[*target].ty, &numbers[..operands.len()]);
                }
                Step::Store { root, value } => results[*root] = read(values, *value),
                Step::Loop(inner) => {
                    inner.carried.iter().for_each(|carried| values[carried.variable] = read(values, carried.init));
                    for iteration in 0..read(values, inner.count).to_bits() {
                        values[inner.counter] = Number::from_bits(Scalar::Usize, iteration);
                        self.block(schedule, &inner.body, values, results);
                        inner.carried.iter().for_each(|carried| values[carried.variable] = read(values, carried.next));
                        if inner.stop.is_some_and(|stop| read(values, stop).to_bits() != 0) {
                            break;
                        }
                    }
                }
            }
        }
    }

    fn apply(self, op: Op, ty: Scalar, operands: &[Number]) -> Number {
        let width = |argument: u32| self.kernel.arguments[argument as usize].field.count();
        let cell = |table: &[Number], width: usize| {
            let row = table.chunks_exact(width).nth(operands[0].to_bits() as usize)?;
            row.get(operands[1].to_bits() as usize).copied()
        };
        let result = match op {
            Op::Input { argument, element } => Some(self.arguments[argument as usize][element as usize]),
            Op::Word(word) => Some(self.words[word as usize]),
            Op::Len(table) => Some((self.arguments[table as usize].len() / width(table)).into()),
            Op::Load(table) => cell(self.arguments[table as usize], width(table)),
            Op::Lookup(table) => {
                let table = &self.kernel.library.tables[table as usize];
                cell(&table.numbers, table.width)
            }
            Op::Put { field, element } => {
                self.records.borrow_mut()[field as usize].0[element as usize] = operands[1];
                Some(operands[0])
            }
            Op::Push(field) => {
                let (next, pushed) = &mut self.records.borrow_mut()[field as usize];
                pushed.extend(next.iter().filter(|_| operands[1].to_bits() != 0));
                Some(operands[0])
            }
            Op::Read(access) => Some(self.memory.borrow()[access.array as usize][operands[0].to_bits() as usize]),
            Op::Write(access) => {
                if operands[2].to_bits() != 0 {
                    self.memory.borrow_mut()[access.array as usize][operands[0].to_bits() as usize] = operands[1];
                }
                None
            }
            Op::Call(function) => {
                let arguments = [0, 1, 2].map(|position| operands.get(position..=position).unwrap_or_default());
                Machine { arguments: &arguments, ..self }.run(&self.kernel.library.functions[&function].body, 1).pop()
            }
            op => op.apply(ty, operands),
        };
        result.unwrap_or(Number::zero(ty))
    }
}

fn read(values: &[Number], operand: Operand) -> Number {
    match operand {
        Operand::Variable(variable) => values[variable],
        Operand::Constant(number) => number,
    }
}
