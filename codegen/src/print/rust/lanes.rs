//! Turning a row's statements inside out, so that its loops run once for a whole tile.
//!
//! The compiler vectorises only innermost loops. So the loop over lanes goes inside the row's own loops, around each
//! *run* of statements that differ by lane, and what is the same in all lanes is computed once, outside it.
//!
//! A loop is *divergent* if its lanes may leave it at different times. It goes on until the last has left, and a lane that
//! has left computes on but changes nothing.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::number::{Number, Scalar};
use crate::graph::{Access, Binary, Compare, Op};
use crate::kernel::Kernel;
use crate::print::listing::{Expr, Form, Statement, Write};

pub enum Stage {
    /// A statement that is the same in every lane.
    Once(Statement),
    /// A run, in a loop over the lanes.
    Each(Vec<Statement>),
    /// A read or a write of scratch memory at one position, for all lanes as one array. The compiler would not see that
    /// the lanes' accesses are independent if they were in a run.
    Whole(Statement),
    /// A choice by whether a condition holds in every lane. A write that only some lanes make becomes a masked store, which
    /// is several times slower than a plain one on some processors.
    IfAll { condition: Expr, then: Box<Stage>, otherwise: Box<Stage> },
    /// With `ends`, the loop is divergent, and the array of that name has each lane's count.
    Loop { counter: String, count: Expr, ends: Option<String>, body: Vec<Stage> },
}

pub struct Staged {
    pub stages: Vec<Stage>,
    /// The variables that outlive their run, and so are arrays over the lanes.
    pub spread: FxHashSet<String>,
}

/// Stages a row in which every name is bound once. `None` if it is better run one lane at a time.
///
/// That is so when the lanes go very different ways: they read different entries of a table in a loop, or a divergent loop
/// holds another loop. But a row with scratch memory has enough other work in such loops to gain all the same.
pub fn stage(kernel: &Kernel, statements: Vec<Statement>) -> Option<Staged> {
    let mut stager = Stager {
        kernel,
        varying: FxHashSet::default(),
        binding_runs: FxHashMap::default(),
        spread: FxHashSet::default(),
        runs: 0,
    };
    loop {
        let known = stager.varying.len();
        stager.find_varying(&statements, false);
        if stager.varying.len() == known {
            break;
        }
    }
    let stages = stager.block(statements, false)?;
    Some(Staged { stages, spread: stager.spread })
}

struct Stager<'k> {
    kernel: &'k Kernel,
    /// The names whose values differ by lane.
    varying: FxHashSet<String>,
    /// The number of the run that binds each of those.
    binding_runs: FxHashMap<String, usize>,
    spread: FxHashSet<String>,
    runs: usize,
}

/// The stages of a block so far, and the statements that are held back to keep its runs long.
///
/// A statement that is the same in all lanes, or reads one position in all of them, goes straight to `stages`, and so
/// ahead of the open run. A write goes after it.
#[derive(Default)]
struct Block {
    stages: Vec<Stage>,
    run: Vec<Statement>,
    /// Whether the open run reads a slot that the lanes share. A write to such a slot must not go ahead of it.
    run_reads_shared_slot: bool,
    /// The writes that follow the open run.
    writes: Vec<Stage>,
    /// What ends a loop's body: its variables that all lanes share advance only once every lane has read them.
    last: Vec<Stage>,
}

impl Stager<'_> {
    fn varies(&self, expr: &Expr) -> bool {
        let differs_by_lane = |argument: u32| self.kernel.arguments[argument as usize].differs_by_lane();
        expr.any(&mut |part| match &part.form {
            Form::Name(name) => self.varying.contains(name),
            Form::Apply(Op::Input { argument, .. } | Op::InputAt(argument) | Op::Load(argument), _) => {
                differs_by_lane(*argument)
            }
            Form::Apply(Op::Read(access), _) => !self.is_shared(access.array as usize),
            _ => false,
        })
    }

    /// Whether all lanes share one copy of a slot. Then nothing about any write to it differs by lane.
    fn is_shared(&self, slot: usize) -> bool {
        !self.kernel.staged.row.slots[slot].differs
    }

    fn is_divergent(&self, count: &Expr, body: &[Statement]) -> bool {
        self.varies(count) || matches!(body.last(), Some(Statement::BreakIf(stop)) if self.varies(stop))
    }

    /// Whether the lanes read different entries of a table.
    fn gathers_from_table(&self, expr: &Expr) -> bool {
        expr.any(&mut |part| matches!(&part.form, Form::Apply(Op::Load(_), at) if at.iter().any(|at| self.varies(at))))
    }

    fn find_varying(&mut self, statements: &[Statement], in_divergent_loop: bool) {
        for statement in statements {
            match statement {
                Statement::Let { name, value, .. } if self.varies(value) => {
                    self.varying.insert(name.clone());
                }
                Statement::Assign { name, value } if in_divergent_loop || self.varies(value) => {
                    self.varying.insert(name.clone());
                }
                Statement::Loop { count, body, .. } => self.find_varying(body, self.is_divergent(count, body)),
                _ => {}
            }
        }
    }

    fn block(&mut self, statements: Vec<Statement>, in_loop: bool) -> Option<Vec<Stage>> {
        let mut block = Block::default();
        for statement in statements {
            if in_loop && !self.kernel.has_memory() && self.gathers_from_table(statement.value()) {
                return None;
            }
            match statement {
                Statement::Let { ref name, .. } if !self.varying.contains(name) => {
                    block.stages.push(Stage::Once(statement));
                }
                Statement::Assign { ref name, .. } if !self.varying.contains(name) => {
                    block.last.push(Stage::Once(statement));
                }
                Statement::BreakIf(_) => block.last.push(Stage::Once(statement)),
                Statement::Let {
                    ref name, value: Expr { form: Form::Apply(Op::Read(access), ref at), .. }, ..
                } => {
                    if !block.writes.is_empty() {
                        self.close_run(&mut block);
                    }
                    if self.varies(&at[0]) {
                        block.run_reads_shared_slot |= self.is_shared(access.array as usize);
                        block.run.push(statement);
                    } else {
                        self.spread.insert(name.clone());
                        block.stages.push(Stage::Whole(statement));
                    }
                }
                Statement::Write(write) => self.write(write, &mut block)?,
                Statement::Loop { counter, count, body, .. } => self.nested_loop(counter, count, body, &mut block)?,
                _ => block.run.push(statement),
            }
        }
        self.close_run(&mut block);
        block.stages.append(&mut block.last);
        Some(block.stages)
    }

    fn write(&mut self, write: Write, block: &mut Block) -> Option<()> {
        let position_varies = self.varies(&write.position);
        let reached_varies = write.reached.as_ref().is_some_and(|reached| self.varies(reached));
        if self.is_shared(write.slot) {
            // The schedule shares no such slot. If it did, one lane at a time would still be right.
            if position_varies || reached_varies || self.varies(&write.value) {
                return None;
            }
            if block.run_reads_shared_slot {
                self.close_run(block);
            }
            block.stages.push(Stage::Once(Statement::Write(write)));
            return Some(());
        }
        let Write { slot, mut position, value, reached } = write;
        let value = self.keep_for_each_lane(value, block);
        if position_varies {
            position = self.keep_for_each_lane(position, block);
        }
        let write_of = |value, reached| Statement::Write(Write { slot, position: position.clone(), value, reached });
        let stage = match reached {
            Some(condition) if reached_varies => {
                // A lane that does not write stores the old number again, which needs no branch.
                let condition = self.keep_for_each_lane(condition, block);
                let read = Op::Read(Access { array: slot as u32, time: 0 });
                let old = Expr::apply(read, value.ty, vec![position.clone()]);
                let blend = Stage::Each(vec![write_of(Expr::select(condition.clone(), value.clone(), old), None)]);
                if position_varies {
                    blend
                } else {
                    let whole = Stage::Whole(write_of(value, None));
                    Stage::IfAll { condition, then: Box::new(whole), otherwise: Box::new(blend) }
                }
            }
            _ if position_varies => Stage::Each(vec![write_of(value, reached)]),
            _ => Stage::Whole(write_of(value, reached)),
        };
        block.writes.push(stage);
        Some(())
    }

    /// Computes a value in the open run, into an array over the lanes, and gives that array's name.
    fn keep_for_each_lane(&mut self, value: Expr, block: &mut Block) -> Expr {
        let name = format!("rj_lanes_{}", self.spread.len());
        let kept = Expr::name(&name, value.ty);
        self.spread.insert(name.clone());
        block.run.push(Statement::Let { name, mutable: true, value });
        kept
    }

    fn nested_loop(&mut self, counter: String, count: Expr, mut body: Vec<Statement>, block: &mut Block) -> Option<()> {
        let ends = self.is_divergent(&count, &body).then(|| format!("rj_end_{counter}"));
        if let Some(ends) = &ends {
            if !self.kernel.has_memory() && body.iter().any(|statement| matches!(statement, Statement::Loop { .. })) {
                return None;
            }
            self.varying.insert(ends.clone());
            block.run.push(Statement::Let { name: ends.clone(), mutable: true, value: count.clone() });
            body = self.mask(body, &counter, ends);
        }
        self.close_run(block);
        let body = self.block(body, true)?;
        block.stages.push(Stage::Loop { counter, count, ends, body });
        Some(())
    }

    /// The body of a divergent loop, changed so that a lane past its end changes nothing, and stopping sets a lane's end.
    fn mask(&self, body: Vec<Statement>, counter: &str, ends: &str) -> Vec<Statement> {
        let end = Expr::name(ends, Scalar::Usize);
        let bounds = vec![Expr::name(counter, Scalar::Usize), end.clone()];
        let running = Expr::apply(Op::Compare(Compare::Lt), Scalar::Bool, bounds);
        let mask = |statement| match statement {
            Statement::Assign { name, value } => {
                let old = Expr::name(&name, value.ty);
                Statement::Assign { name, value: Expr::select(running.clone(), value, old) }
            }
            Statement::BreakIf(stop) => {
                Statement::Assign { name: ends.into(), value: Expr::select(stop, no_iterations(), end.clone()) }
            }
            other => self.mask_effects(other, &running),
        };
        body.into_iter().map(mask).collect()
    }

    /// Keeps the lanes that are not `running` from writing to scratch memory in a statement, and from prolonging a loop.
    fn mask_effects(&self, statement: Statement, running: &Expr) -> Statement {
        match statement {
            Statement::Write(write) => {
                let reached = match write.reached {
                    Some(reached) => Expr::apply(Op::Binary(Binary::And), Scalar::Bool, vec![running.clone(), reached]),
                    None => running.clone(),
                };
                Statement::Write(Write { reached: Some(reached), ..write })
            }
            // This loop will be masked in its turn, so it is enough that such lanes have no iterations.
            Statement::Loop { counter, count, descending, body } if self.is_divergent(&count, &body) => {
                Statement::Loop {
                    counter,
                    count: Expr::select(running.clone(), count, no_iterations()),
                    descending,
                    body,
                }
            }
            Statement::Loop { counter, count, descending, body } => {
                let body = body.into_iter().map(|statement| self.mask_effects(statement, running)).collect();
                Statement::Loop { counter, count, descending, body }
            }
            other => other,
        }
    }

    /// Appends the open run and the writes that follow it, and notes the names that it takes from earlier runs.
    fn close_run(&mut self, block: &mut Block) {
        self.runs += 1;
        let run = std::mem::take(&mut block.run);
        for statement in &run {
            statement.value().any(&mut |part| {
                if let Form::Name(name) = &part.form
                    && self.binding_runs.get(name).is_some_and(|&run| run != self.runs)
                {
                    self.spread.insert(name.clone());
                }
                false
            });
            if let Statement::Let { name, mutable, .. } = statement {
                self.binding_runs.insert(name.clone(), self.runs);
                self.spread.extend(mutable.then(|| name.clone()));
            }
        }
        if !run.is_empty() {
            block.stages.push(Stage::Each(run));
        }
        block.stages.append(&mut block.writes);
        block.run_reads_shared_slot = false;
    }
}

fn no_iterations() -> Expr {
    Expr { ty: Scalar::Usize, form: Form::Constant(Number::zero(Scalar::Usize)) }
}
