//! Turning a row's statements inside out, so that its loops run once for a whole tile.
//!
//! The compiler vectorises only innermost loops. So the loop over lanes goes inside the row's own loops, around each
//! run of statements that differ by lane, and what is the same in all lanes is computed once, outside it.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::number::{Number, Scalar};
use crate::graph::{Compare, Op};
use crate::kernel::Kernel;
use crate::print::listing::{Expr, Form, Statement};

pub enum Stage {
    /// The same in every lane.
    Once(Statement),
    /// For each lane.
    Each(Vec<Statement>),
    /// A read or a write of memory, for all lanes as one array. The compiler could not tell its lanes apart otherwise.
    Whole(Statement),
    /// With `ends`, each lane has its own count in the array of that name, and the loop runs to the greatest.
    Loop { counter: String, count: Expr, ends: Option<String>, body: Vec<Stage> },
}

pub struct Staged {
    pub stages: Vec<Stage>,
    /// The variables that outlive their run of statements, and so are arrays over the lanes.
    pub spread: FxHashSet<String>,
}

/// Stages a row in which every name is bound once. `None` if its lanes would go such different ways that one row at a
/// time is better: they have no memory to share and read different entries of a table in a loop, or leave a nest of
/// loops at different times.
pub fn stage(kernel: &Kernel, statements: Vec<Statement>) -> Option<Staged> {
    let mut stager = Stager {
        kernel,
        varying: FxHashSet::default(),
        homes: FxHashMap::default(),
        spread: FxHashSet::default(),
        runs: 0,
    };
    loop {
        let known = stager.varying.len();
        stager.mark(&statements, false);
        if stager.varying.len() == known {
            break;
        }
    }
    let stages = stager.block(statements, false)?;
    Some(Staged { stages, spread: stager.spread })
}

struct Stager<'k> {
    kernel: &'k Kernel,
    varying: FxHashSet<String>,
    /// The run that binds each varying name.
    homes: FxHashMap<String, usize>,
    spread: FxHashSet<String>,
    runs: usize,
}

impl Stager<'_> {
    fn varies(&self, expr: &Expr) -> bool {
        let differs_by_lane = |argument: u32| self.kernel.arguments[argument as usize].differs_by_lane();
        expr.any(&mut |part| match &part.form {
            Form::Name(name) => self.varying.contains(name),
            Form::Apply(Op::Input { argument, .. } | Op::Load(argument), _) => differs_by_lane(*argument),
            Form::Apply(Op::Read(access), _) => self.differs(access.array as usize),
            _ => false,
        })
    }

    /// Whether each lane has its own numbers in a room. They all use the same positions, in the same branches: only a
    /// Taylor kernel has memory, and its rows differ in nothing but derivatives.
    fn differs(&self, room: usize) -> bool {
        self.kernel.staged.row.slots[room].differs
    }

    /// Whether lanes may leave a loop at different times.
    fn is_ragged(&self, count: &Expr, body: &[Statement]) -> bool {
        self.varies(count) || matches!(body.last(), Some(Statement::BreakIf(stop)) if self.varies(stop))
    }

    fn mark(&mut self, statements: &[Statement], ragged: bool) {
        for statement in statements {
            match statement {
                Statement::Let { name, value, .. } if self.varies(value) => _ = self.varying.insert(name.clone()),
                Statement::Assign { name, value } if ragged || self.varies(value) => {
                    _ = self.varying.insert(name.clone())
                }
                Statement::Loop { count, body, .. } => self.mark(body, self.is_ragged(count, body)),
                _ => {}
            }
        }
    }

    fn block(&mut self, statements: Vec<Statement>, in_loop: bool) -> Option<Vec<Stage>> {
        // A loop's variables advance only once its lanes have read them.
        let (mut stages, mut run, mut last) = (Vec::new(), Vec::new(), Vec::new());
        // Writes wait for the end of their run, which they would otherwise cut short.
        let mut writes = Vec::new();
        for statement in statements {
            let scattered =
                |part: &Expr| matches!(&part.form, Form::Apply(Op::Load(_), at) if at.iter().any(|at| self.varies(at)));
            if in_loop && !self.kernel.has_memory() && statement.value().any(&mut { scattered }) {
                return None;
            }
            match statement {
                Statement::Let { ref name, .. } if !self.varying.contains(name) => stages.push(Stage::Once(statement)),
                Statement::Assign { ref name, .. } if !self.varying.contains(name) => last.push(Stage::Once(statement)),
                Statement::BreakIf(_) => last.push(Stage::Once(statement)),
                Statement::Let { ref name, value: Expr { form: Form::Apply(Op::Read(_), _), .. }, .. } => {
                    self.spread.insert(name.clone());
                    if !writes.is_empty() {
                        stages.extend(self.close(std::mem::take(&mut run)).into_iter().chain(writes.drain(..)));
                    }
                    stages.push(Stage::Whole(statement));
                }
                Statement::Write { room, .. } if !self.differs(room) => stages.push(Stage::Once(statement)),
                Statement::Write { room, position, value, reached } => {
                    let (name, ty) = (format!("rj_lanes_{}", self.spread.len()), value.ty);
                    self.spread.insert(name.clone());
                    run.push(Statement::Let { name: name.clone(), mutable: true, value });
                    let value = Expr { ty, form: Form::Name(name) };
                    writes.push(Stage::Whole(Statement::Write { room, position, value, reached }));
                }
                Statement::Loop { counter, count, mut body } => {
                    let ends = self.is_ragged(&count, &body).then(|| format!("rj_end_{counter}"));
                    if let Some(ends) = &ends {
                        self.varying.insert(ends.clone());
                        run.push(Statement::Let { name: ends.clone(), mutable: true, value: count.clone() });
                        body = masked(body, &counter, ends)?;
                    }
                    stages.extend(self.close(std::mem::take(&mut run)).into_iter().chain(writes.drain(..)));
                    stages.push(Stage::Loop { counter, count, ends, body: self.block(body, true)? });
                }
                _ => run.push(statement),
            }
        }
        stages.extend(self.close(run).into_iter().chain(writes).chain(last));
        Some(stages)
    }

    fn close(&mut self, run: Vec<Statement>) -> Option<Stage> {
        self.runs += 1;
        for statement in &run {
            statement.value().any(&mut |part| {
                if let Form::Name(name) = &part.form
                    && self.homes.get(name).is_some_and(|&home| home != self.runs)
                {
                    self.spread.insert(name.clone());
                }
                false
            });
            if let Statement::Let { name, mutable, .. } = statement {
                self.homes.insert(name.clone(), self.runs);
                self.spread.extend(mutable.then(|| name.clone()));
            }
        }
        (!run.is_empty()).then_some(Stage::Each(run))
    }
}

/// A loop's body in which a lane that is past its end keeps its variables, and stopping is ending.
fn masked(body: Vec<Statement>, counter: &str, ends: &str) -> Option<Vec<Statement>> {
    let name = |name: &str, ty| Expr { ty, form: Form::Name(name.into()) };
    let select = |condition, a: Expr, b| Expr { ty: a.ty, form: Form::Apply(Op::Select, vec![condition, a, b]) };
    let bounds = vec![name(counter, Scalar::Usize), name(ends, Scalar::Usize)];
    let running = Expr { ty: Scalar::Bool, form: Form::Apply(Op::Compare(Compare::Lt), bounds) };
    let mask = |statement| match statement {
        // A finished lane would give an inner loop a meaningless count.
        Statement::Loop { .. } => None,
        Statement::Assign { name: target, value } => {
            let kept = name(&target, value.ty);
            Some(Statement::Assign { name: target, value: select(running.clone(), value, kept) })
        }
        Statement::BreakIf(stop) => {
            let zero = Expr { ty: Scalar::Usize, form: Form::Constant(Number::zero(Scalar::Usize)) };
            Some(Statement::Assign { name: ends.into(), value: select(stop, zero, name(ends, Scalar::Usize)) })
        }
        other => Some(other),
    };
    body.into_iter().map(mask).collect()
}
