//! A schedule as statements and small expressions, for the languages that people read.
//!
//! A value that has no name and one use is written where it is used. That changes the spelling and not the order of
//! any operations that depend on each other.

use super::names::Names;
use crate::base::number::{Number, Scalar};
use crate::graph::Op;
use crate::schedule::{Operand, Schedule, Step};

/// The most operations in an operand that is written in place.
const OPERAND_SIZE: usize = 2;
/// Past this many variables their names are reused: each `let` opens a scope, and rustc recurses through scopes.
pub const MOST_BINDINGS: usize = 1500;

pub enum Statement {
    Let { name: String, mutable: bool, value: Expr },
    Assign { name: String, value: Expr },
    Store { root: usize, value: Expr },
    Write { room: usize, position: Expr, value: Expr, reached: Option<Expr> },
    Loop { counter: String, count: Expr, body: Vec<Statement> },
    BreakIf(Expr),
}

#[derive(Clone)]
pub struct Expr {
    pub ty: Scalar,
    pub form: Form,
}

#[derive(Clone)]
pub enum Form {
    Name(String),
    Constant(Number),
    Apply(Op, Vec<Expr>),
}

impl Statement {
    /// The expression that it evaluates itself; for a write, the number that it writes.
    pub fn value(&self) -> &Expr {
        match self {
            Statement::Let { value, .. } | Statement::Assign { value, .. } | Statement::Store { value, .. } => value,
            Statement::Loop { count: value, .. } | Statement::BreakIf(value) | Statement::Write { value, .. } => value,
        }
    }
}

impl Expr {
    /// Whether `test` holds for this or any expression inside it.
    pub fn any(&self, test: &mut impl FnMut(&Expr) -> bool) -> bool {
        test(self) || matches!(&self.form, Form::Apply(_, operands) if operands.iter().any(|operand| operand.any(test)))
    }
}

/// Where a function's results go.
pub enum Results {
    /// There is one, and it is returned.
    Return,
    /// Each becomes a uniform word.
    Words,
    /// Each goes to a position in an output, and one more is the check.
    Columns(Vec<(usize, usize)>),
}

/// An unsigned literal without a suffix. A large one is most likely a bit pattern.
pub fn unsigned(bits: u64) -> String {
    if bits < 1 << 16 { bits.to_string() } else { format!("{bits:#x}") }
}

/// Lists a schedule. `is_leaf` picks operations that are written out at every use, such as reading a parameter.
pub fn list(schedule: &Schedule, names: Names, is_leaf: impl Fn(Op) -> bool) -> Vec<Statement> {
    let variables = schedule.variables.iter().map(|_| State::default()).collect();
    let mut lister = Lister { schedule, names, is_leaf, variables, spare: Vec::new(), blocks: 0 };
    lister.count_uses(&schedule.steps, 0);
    lister.block(&schedule.steps)
}

#[derive(Default)]
struct State {
    block: usize,
    /// Uses that are not yet written.
    uses: usize,
    /// Whether it is used by a loop, or from inside one that it is outside of.
    pinned: bool,
    /// Whether it is a side of a select. Written there, it could become a branch.
    chosen: bool,
    name: String,
    leaf: Option<Op>,
    /// Its operation, operands and size, while it waits to be written in place.
    pending: Option<(Op, Vec<Operand>, usize)>,
}

struct Lister<'s, F> {
    schedule: &'s Schedule,
    names: Names,
    is_leaf: F,
    variables: Vec<State>,
    /// Names of the current block whose values are dead.
    spare: Vec<(Scalar, String)>,
    blocks: usize,
}

impl<F: Fn(Op) -> bool> Lister<'_, F> {
    fn count_uses(&mut self, steps: &[Step], block: usize) {
        for step in steps {
            match step {
                Step::Let { target, op, operands } => {
                    self.variables[*target].block = block;
                    for (position, &operand) in operands.iter().enumerate() {
                        self.note(operand, Some(block), *op == Op::Select && position > 0);
                    }
                }
                Step::Store { value, .. } => self.note(*value, Some(block), false),
                Step::Loop(inner) => {
                    let own = inner.carried.iter().map(|carried| carried.variable).chain([inner.counter]);
                    let used = inner.carried.iter().flat_map(|carried| [carried.init, carried.next]);
                    let all = own.map(Operand::Variable).chain(used).chain([inner.count]).chain(inner.stop);
                    all.for_each(|operand| self.note(operand, None, false));
                    self.blocks += 1;
                    self.count_uses(&inner.body, self.blocks);
                }
            }
        }
    }

    fn note(&mut self, operand: Operand, block: Option<usize>, chosen: bool) {
        if let Operand::Variable(variable) = operand {
            let state = &mut self.variables[variable];
            state.uses += 1;
            state.pinned |= block != Some(state.block);
            state.chosen |= chosen;
        }
    }

    fn block(&mut self, steps: &[Step]) -> Vec<Statement> {
        let outer = std::mem::take(&mut self.spare);
        let mut statements = Vec::new();
        for step in steps {
            match step {
                Step::Let { op: Op::Write(access), operands, .. } => {
                    let [position, value, reached] = [0, 1, 2].map(|operand| self.expr(operands[operand]));
                    let always = matches!(reached.form, Form::Constant(number) if number.to_bits() != 0);
                    let (room, reached) = (access.array as usize, (!always).then_some(reached));
                    statements.push(Statement::Write { room, position, value, reached });
                }
                Step::Let { target, op, operands } => statements.extend(self.define(*target, *op, operands)),
                Step::Store { root, value } => {
                    statements.push(Statement::Store { root: *root, value: self.expr(*value) })
                }
                Step::Loop(inner) => {
                    for carried in &inner.carried {
                        let value = self.expr(carried.init);
                        statements.push(Statement::Let { name: self.name(carried.variable), mutable: true, value });
                    }
                    let (count, counter) = (self.expr(inner.count), self.name(inner.counter));
                    let mut body = self.block(&inner.body);
                    for carried in &inner.carried {
                        let name = self.variables[carried.variable].name.clone();
                        body.push(Statement::Assign { name, value: self.expr(carried.next) });
                    }
                    body.extend(inner.stop.map(|stop| Statement::BreakIf(self.expr(stop))));
                    statements.push(Statement::Loop { counter, count, body });
                }
            }
        }
        self.spare = outer;
        statements
    }

    fn define(&mut self, target: usize, op: Op, operands: &[Operand]) -> Option<Statement> {
        if (self.is_leaf)(op) {
            self.variables[target].leaf = Some(op);
            return None;
        }
        let size = |operand: &Operand| match operand {
            Operand::Variable(variable) => self.variables[*variable].pending.as_ref().map_or(0, |pending| pending.2),
            Operand::Constant(_) => 0,
        };
        let size = 1 + operands.iter().map(size).sum::<usize>();
        let (state, declared) = (&mut self.variables[target], &self.schedule.variables[target]);
        let simple = size <= OPERAND_SIZE
            && !matches!(op, Op::Select | Op::Load(_) | Op::Read(_) | Op::Put { .. } | Op::Push(_));
        if state.uses == 1 && !state.pinned && !state.chosen && declared.name.is_none() && simple {
            state.pending = Some((op, operands.to_vec(), size));
            return None;
        }
        let value = self.apply(declared.ty, op, operands);
        if !self.reuses() {
            return Some(Statement::Let { name: self.name(target), mutable: false, value });
        }
        let spare = self.spare.iter().rposition(|(ty, _)| *ty == declared.ty).map(|found| self.spare.remove(found).1);
        let (is_new, name) = (spare.is_none(), spare.unwrap_or_else(|| self.names.temporary()));
        self.variables[target].name = name.clone();
        Some(if is_new { Statement::Let { name, mutable: true, value } } else { Statement::Assign { name, value } })
    }

    fn reuses(&self) -> bool {
        self.variables.len() > MOST_BINDINGS
    }

    fn name(&mut self, variable: usize) -> String {
        let name = match &self.schedule.variables[variable].name {
            Some(wanted) => self.names.fresh(wanted),
            None => self.names.temporary(),
        };
        self.variables[variable].name = name.clone();
        name
    }

    fn apply(&mut self, ty: Scalar, op: Op, operands: &[Operand]) -> Expr {
        Expr { ty, form: Form::Apply(op, operands.iter().map(|&operand| self.expr(operand)).collect()) }
    }

    fn expr(&mut self, operand: Operand) -> Expr {
        let (ty, reuses) = (self.schedule.ty(operand), self.reuses());
        let state = match operand {
            Operand::Constant(number) => return Expr { ty, form: Form::Constant(number) },
            Operand::Variable(variable) => &mut self.variables[variable],
        };
        if let Some((op, operands, _)) = state.pending.take().or(state.leaf.map(|op| (op, Vec::new(), 0))) {
            return self.apply(ty, op, &operands);
        }
        state.uses -= 1;
        if reuses && state.uses == 0 && !state.pinned {
            self.spare.push((ty, state.name.clone()));
        }
        Expr { ty, form: Form::Name(state.name.clone()) }
    }
}
