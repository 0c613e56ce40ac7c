//! A schedule as statements and small expressions, for the languages that people read.
//!
//! A value that has no name and one use is written where it is used. That changes the spelling and not the order of
//! any operations that depend on each other.

use super::names::Names;
use crate::base::number::{Number, Scalar};
use crate::graph::{Op, Unary};
use crate::schedule::{Operand, Schedule, Step, Varying};

/// The most operations in an operand that is written in place.
const OPERAND_SIZE: usize = 2;
/// Past this many variables their names are reused: each `let` opens a scope, and rustc recurses through scopes.
pub const MOST_BINDINGS: usize = 1500;

pub enum Statement {
    Let {
        name: String,
        mutable: bool,
        value: Expr,
    },
    /// Gives a new value to a name whose old one is dead.
    Assign {
        name: String,
        value: Expr,
    },
    /// Gives a loop's carried variable its next value.
    Carry {
        name: String,
        value: Expr,
    },
    /// Gives the result at the position `root`, or `offset` further on within the same output.
    Store {
        root: usize,
        offset: Option<Expr>,
        value: Expr,
    },
    Write(Write),
    /// Gives a number of the streamed output whose position is `slot`.
    Emit(Write),
    /// Adds to a number of such an output.
    Scatter(Write),
    Loop {
        counter: String,
        count: Expr,
        descending: bool,
        body: Vec<Statement>,
    },
    BreakIf(Expr),
}

/// A write to scratch memory.
pub struct Write {
    pub slot: usize,
    pub position: Expr,
    pub value: Expr,
    /// The condition under which it happens, unless it always does.
    pub reached: Option<Expr>,
}

#[derive(Clone)]
pub struct Expr {
    pub ty: Scalar,
    /// Whether it is a vector, with a number for each lane.
    pub varies: bool,
    pub form: Form,
}

#[derive(Clone)]
pub enum Form {
    Name(String),
    Constant(Number),
    Apply(Op, Vec<Expr>),
}

impl Statement {
    /// Calls `visit` with every expression in it, however deep.
    pub fn for_each_expr<'s>(&'s self, visit: &mut impl FnMut(&'s Expr)) {
        match self {
            Statement::Let { value, .. }
            | Statement::Assign { value, .. }
            | Statement::Carry { value, .. }
            | Statement::BreakIf(value) => value.walk(visit),
            Statement::Store { offset, value, .. } => offset.iter().chain([value]).for_each(|expr| expr.walk(visit)),
            Statement::Write(write) | Statement::Emit(write) | Statement::Scatter(write) => {
                write.reached.iter().chain([&write.position, &write.value]).for_each(|expr| expr.walk(visit));
            }
            Statement::Loop { count, body, .. } => {
                count.walk(visit);
                body.iter().for_each(|statement| statement.for_each_expr(visit));
            }
        }
    }
}

impl Expr {
    fn walk<'s>(&'s self, visit: &mut impl FnMut(&'s Expr)) {
        visit(self);
        if let Form::Apply(_, operands) = &self.form {
            operands.iter().for_each(|operand| operand.walk(visit));
        }
    }
}

/// An expression in some language.
pub struct Spelled<Code> {
    pub code: Code,
    /// Whether it binds tighter than every operator, and so needs no brackets as an operand.
    pub is_tight: bool,
}

impl<Code> Spelled<Code> {
    pub fn tight(code: Code) -> Self {
        Spelled { code, is_tight: true }
    }

    pub fn loose(code: Code) -> Self {
        Spelled { code, is_tight: false }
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
    if bits <= u16::MAX.into() { bits.to_string() } else { format!("{bits:#x}") }
}

/// Lists a schedule. `is_leaf` picks operations that are written out at every use, such as reading a parameter.
pub fn list(schedule: &Schedule, names: Names, is_leaf: impl Fn(Op) -> bool) -> Vec<Statement> {
    let reuses_names = schedule.bindings() > MOST_BINDINGS;
    Lister::new(schedule, names, is_leaf, &Varying::nothing(schedule), reuses_names).block(&schedule.steps)
}

/// Lists a schedule in which what varies is a vector. A `Copy` makes a vector of what does not. Each name is bound once.
pub fn list_lanes(
    schedule: &Schedule,
    names: Names,
    is_leaf: impl Fn(Op) -> bool,
    varying: &Varying,
) -> Vec<Statement> {
    Lister::new(schedule, names, is_leaf, varying, false).block(&schedule.steps)
}

/// What is known of one variable.
#[derive(Default)]
struct State {
    /// The number of the loop body that defines it; 0 outside any.
    block: usize,
    /// Uses that are not yet written.
    uses: usize,
    /// Whether it is used by a loop, or from inside one that it is outside of.
    pinned: bool,
    /// If so and it were written in place, a compiler could turn the select into a branch.
    is_side_of_select: bool,
    name: String,
    /// Its operation, if that is written out at every use.
    leaf: Option<Op>,
    pending: Option<Pending>,
}

/// An operation that waits to be written at its only use.
struct Pending {
    op: Op,
    operands: Vec<Operand>,
    /// The operations in it, with those of its pending operands.
    size: usize,
}

/// Whether an operation is never written inside another expression: it is a select, or touches memory.
fn needs_own_statement(op: Op) -> bool {
    matches!(
        op,
        Op::Select
            | Op::Any { .. }
            | Op::Load(_)
            | Op::InputAt(_)
            | Op::WordAt { .. }
            | Op::Read(_)
            | Op::Put { .. }
            | Op::Push(_)
    )
}

struct Lister<'s, F> {
    schedule: &'s Schedule,
    varying: &'s Varying,
    names: Names,
    is_leaf: F,
    reuses_names: bool,
    variables: Vec<State>,
    /// Variables of the current block whose values are dead, and whose names are free.
    spare: Vec<usize>,
    blocks: usize,
}

impl<'s, F: Fn(Op) -> bool> Lister<'s, F> {
    fn new(schedule: &'s Schedule, names: Names, is_leaf: F, varying: &'s Varying, reuses_names: bool) -> Self {
        let variables = schedule.variables.iter().map(|_| State::default()).collect();
        let mut lister =
            Lister { schedule, varying, names, is_leaf, reuses_names, variables, spare: Vec::new(), blocks: 0 };
        lister.count_uses(&schedule.steps, 0);
        lister
    }

    fn count_uses(&mut self, steps: &[Step], block: usize) {
        for step in steps {
            match step {
                Step::Let { target, op, operands } => {
                    self.variables[*target].block = block;
                    for (position, &operand) in operands.iter().enumerate() {
                        self.note(operand, Some(block), *op == Op::Select && position > 0);
                    }
                }
                Step::Store { offset, value, .. } => {
                    offset.iter().chain([value]).for_each(|&operand| self.note(operand, Some(block), false));
                }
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

    /// Notes a use in this loop body, or with `None` a use by a loop's header.
    fn note(&mut self, operand: Operand, block: Option<usize>, is_side_of_select: bool) {
        if let Operand::Variable(variable) = operand {
            let state = &mut self.variables[variable];
            state.uses += 1;
            state.pinned |= block != Some(state.block);
            state.is_side_of_select |= is_side_of_select;
        }
    }

    fn block(&mut self, steps: &[Step]) -> Vec<Statement> {
        let outer = std::mem::take(&mut self.spare);
        let mut statements = Vec::new();
        for step in steps {
            match step {
                Step::Let {
                    op: op @ (Op::Write(access) | Op::Emit(access) | Op::Scatter(access)), operands, ..
                } => {
                    let [position, value, reached] = [0, 1, 2].map(|operand| self.expr(operands[operand]));
                    let always = matches!(reached.form, Form::Constant(number) if number.to_bits() != 0);
                    let reached = (!always).then_some(reached);
                    let write = Write { slot: access.array as usize, position, value, reached };
                    statements.push(match op {
                        Op::Emit(_) => Statement::Emit(write),
                        Op::Scatter(_) => Statement::Scatter(write),
                        _ => Statement::Write(write),
                    });
                }
                Step::Let { target, op, operands } => statements.extend(self.define(*target, *op, operands)),
                Step::Store { root, offset, value } => {
                    let offset = offset.map(|offset| self.expr(offset));
                    statements.push(Statement::Store { root: *root, offset, value: self.expr(*value) });
                }
                Step::Loop(inner) => {
                    for carried in &inner.carried {
                        let value = self.value_for(carried.variable, carried.init);
                        statements.push(Statement::Let { name: self.name(carried.variable), mutable: true, value });
                    }
                    let count = self.expr(inner.count);
                    let counter = self.name(inner.counter);
                    let mut body = self.block(&inner.body);
                    for carried in &inner.carried {
                        let name = self.variables[carried.variable].name.clone();
                        body.push(Statement::Carry { name, value: self.value_for(carried.variable, carried.next) });
                    }
                    body.extend(inner.stop.map(|stop| Statement::BreakIf(self.expr(stop))));
                    statements.push(Statement::Loop { counter, count, descending: inner.descending, body });
                }
            }
        }
        self.spare = outer;
        statements
    }

    /// The statement that defines a variable; `None` if its operation is written where it is used.
    fn define(&mut self, target: usize, op: Op, operands: &[Operand]) -> Option<Statement> {
        // Reads of an array that is updated in place must stay ahead of its stores.
        let must_stay = self.schedule.reads_updated_array(op);
        if (self.is_leaf)(op) && !must_stay {
            self.variables[target].leaf = Some(op);
            return None;
        }
        let size = 1 + operands.iter().map(|&operand| self.pending_size(operand)).sum::<usize>();
        let state = &mut self.variables[target];
        let declared = &self.schedule.variables[target];
        let is_simple = size <= OPERAND_SIZE && !needs_own_statement(op) && !must_stay;
        let fits = is_simple && !state.is_side_of_select && declared.name.is_none();
        // An access must see that its positions are evenly spaced.
        if (fits || matches!(op, Op::Strided(_))) && state.uses == 1 && !state.pinned {
            state.pending = Some(Pending { op, operands: operands.to_vec(), size });
            return None;
        }
        let value = self.apply(target, op, operands);
        if !self.reuses_names {
            return Some(Statement::Let { name: self.name(target), mutable: false, value });
        }
        if let Some(found) = self.spare.iter().rposition(|&spare| self.schedule.variables[spare].ty == declared.ty) {
            let name = self.variables[self.spare.remove(found)].name.clone();
            self.variables[target].name = name.clone();
            return Some(Statement::Assign { name, value });
        }
        let name = self.names.temporary();
        self.variables[target].name = name.clone();
        Some(Statement::Let { name, mutable: true, value })
    }

    fn pending_size(&self, operand: Operand) -> usize {
        match operand {
            Operand::Variable(variable) => self.variables[variable].pending.as_ref().map_or(0, |pending| pending.size),
            Operand::Constant(_) => 0,
        }
    }

    fn name(&mut self, variable: usize) -> String {
        let name = match &self.schedule.variables[variable].name {
            Some(wanted) => self.names.fresh(wanted),
            None => self.names.temporary(),
        };
        self.variables[variable].name = name.clone();
        name
    }

    /// The expression that defines a variable.
    fn apply(&mut self, variable: usize, op: Op, operands: &[Operand]) -> Expr {
        let operands = operands.iter().map(|&operand| self.expr(operand)).collect();
        self.typed_as(variable, Form::Apply(op, operands))
    }

    fn typed_as(&self, variable: usize, form: Form) -> Expr {
        Expr { ty: self.schedule.variables[variable].ty, varies: self.varying.variable(variable), form }
    }

    /// An operand as a value of a carried variable, which may vary though the operand does not.
    fn value_for(&mut self, carried: usize, operand: Operand) -> Expr {
        match self.varying.variable(carried) == self.varying.operand(operand) {
            true => self.expr(operand),
            false => self.apply(carried, Op::Unary(Unary::Copy), &[operand]),
        }
    }

    fn expr(&mut self, operand: Operand) -> Expr {
        let variable = match operand {
            Operand::Constant(number) => return Expr { ty: number.ty(), varies: false, form: Form::Constant(number) },
            Operand::Variable(variable) => variable,
        };
        let state = &mut self.variables[variable];
        if let Some(op) = state.leaf {
            return self.apply(variable, op, &[]);
        }
        if let Some(pending) = state.pending.take() {
            return self.apply(variable, pending.op, &pending.operands);
        }
        state.uses -= 1;
        if self.reuses_names && state.uses == 0 && !state.pinned {
            self.spare.push(variable);
        }
        self.typed_as(variable, Form::Name(self.variables[variable].name.clone()))
    }
}
