//! Reverse accumulation: the derivatives of one number by everything, in one *sweep* backwards through the graph.
//!
//! Each loop gets a reverse loop, whose counter runs down (`loops`). What that needs of the forward loop is computed again
//! or read from a tape (`recall`, `tape`). An array in memory has another for its adjoints (`memory`).

mod loops;
mod memory;
mod order;
mod plan;
mod recall;
mod tape;

use rustc_hash::{FxHashMap, FxHashSet};

use super::algebra::Term;
use super::{Deriver, Part, Site};
use crate::base::diagnostic::Diagnostic;
use crate::graph::{Id, Op};
use loops::GuardClasses;
use memory::AdjointArrays;
use order::Item;
use plan::Plan;
pub use tape::Tapes;

/// Each sweep searches the whole graph, which counts towards the limit on products at this rate.
const NODES_SEARCHED_PER_PRODUCT: usize = 64;

/// What a sweep finds.
#[derive(Default)]
pub struct Gradient {
    /// By each variable that is a node of its own, with its position among those. They are in ascending order.
    pub variables: Vec<(u32, Term)>,
    /// By the numbers that are read at computed positions, in the order of the sweep. A number may occur many times.
    pub elements: Vec<Part>,
}

/// What else will be done with the graph.
#[derive(Clone, Copy)]
pub struct Future {
    /// Whether the sweep's results are differentiated again.
    pub is_differentiated: bool,
    /// Whether other sweeps may run, so that this one must leave the row's arrays as they are.
    pub has_other_sweeps: bool,
}

struct Sweep<'s> {
    deriver: &'s mut Deriver,
    plan: &'s Plan,
    future: Future,
    classes: &'s mut GuardClasses,
    /// The code outside any loop, and then each loop that is being reversed, outermost first.
    frames: Vec<Frame>,
    arrays: AdjointArrays,
    /// The time of the next read of memory.
    time: u32,
    /// The nodes that depend on a tape. In a row that has no use for them they may be anything at all.
    from_tape: FxHashSet<Id>,
    /// The loops that the sweep has added.
    reverse_loops: Vec<u32>,
    gradient: Gradient,
}

/// A block of the program, and its reversal so far.
struct Frame {
    /// The forward loop, unless this is the code outside any.
    forward: Option<u32>,
    /// The scope of the reversal.
    reverse: Option<u32>,
    /// Whether the row has a use for the reversal.
    reached: Id,
    /// The terms of each node's adjoint, for the nodes of this block and for those outside it that it uses.
    adjoints: FxHashMap<Id, Vec<Term>>,
    /// For a node of this block, the node that has its value in the reversal.
    recalled: FxHashMap<Id, Id>,
    /// The forward writes from this time on have been reversed.
    reversed_from: u32,
    /// The time of a read just before the reverse loop.
    time_before: u32,
}

impl Deriver {
    /// The sum of the derivatives of some nodes outside loops, each times its seed.
    pub(super) fn sweep(&mut self, seeds: &[(Id, Term)], future: Future) -> Result<Gradient, Diagnostic> {
        let roots: Vec<Id> = seeds.iter().map(|&(root, _)| root).collect();
        let plan = Plan::new(self, &roots, future)?;
        self.algebra.products += self.algebra.graph.len() / NODES_SEARCHED_PER_PRODUCT;

        let mut classes = GuardClasses::default();
        loop {
            let before = plan.has_recurrences().then(|| self.clone());
            let gradient = Sweep::new(self, &plan, future, &mut classes).run(seeds)?;
            match before.filter(|_| classes.end_attempt()) {
                Some(before) => *self = before,
                None => return Ok(gradient),
            }
        }
    }
}

impl<'s> Sweep<'s> {
    fn new(deriver: &'s mut Deriver, plan: &'s Plan, future: Future, classes: &'s mut GuardClasses) -> Self {
        let graph = &mut deriver.algebra.graph;
        let outermost = Frame {
            forward: None,
            reverse: graph.outer(),
            reached: graph.constant(true),
            adjoints: FxHashMap::default(),
            recalled: FxHashMap::default(),
            reversed_from: plan.end_of_time,
            time_before: 0,
        };
        Sweep {
            time: plan.end_of_time,
            deriver,
            plan,
            future,
            classes,
            frames: vec![outermost],
            arrays: AdjointArrays::default(),
            from_tape: FxHashSet::default(),
            reverse_loops: Vec::new(),
            gradient: Gradient::default(),
        }
    }

    fn run(mut self, seeds: &[(Id, Term)]) -> Result<Gradient, Diagnostic> {
        self.open_adjoint_arrays();
        for (root, seed) in seeds {
            self.contribute(*root, Some(seed.clone()));
        }
        self.reverse_block()?;
        // An adjoint that is left over would be a derivative that is silently missing.
        assert!(self.frame().adjoints.is_empty(), "the sweep passed a node before one of its users");

        self.skip_loops_when_void();
        self.gradient.variables.sort_by_key(|&(variable, _)| variable);
        Ok(self.gradient)
    }

    /// Reverses the block of the innermost frame.
    fn reverse_block(&mut self) -> Result<(), Diagnostic> {
        let plan = self.plan;
        for &item in plan.items(self.frame().forward).iter().rev() {
            match item {
                Item::Node(id) => self.reverse_node(id)?,
                Item::Write(id) => self.reverse_write(id),
                Item::Loop(owner) => self.reverse_loop(owner)?,
            }
            self.deriver.validate_size()?;
        }
        Ok(())
    }

    fn reverse_node(&mut self, id: Id) -> Result<(), Diagnostic> {
        let Some(adjoint) = self.take_adjoint(id) else { return Ok(()) };
        if let Some(name) = self.deriver.algebra.graph.name(id).map(str::to_owned) {
            self.deriver.suggest_name(&adjoint, || format!("d_{name}"));
        }

        for edge in self.plan.edges(id).iter() {
            let term = self.recall_edge(edge).and_then(|edge| {
                let to = self.deriver.algebra.graph.ty(edge.source);
                self.deriver.follow(&edge, &adjoint, to)
            });
            self.contribute(edge.source, term);
        }

        let node = self.deriver.algebra.graph.node(id);
        match (node.op, node.operands()) {
            (Op::Read(access), &[position]) => self.add_to_array(access.array, position, &adjoint),
            (Op::Load(argument), &[entry, column]) => self.add_element(argument, Some(entry), column, adjoint),
            (Op::InputAt(argument), &[column]) => self.add_element(argument, None, column, adjoint),
            _ => self.gradient.variables.extend(self.deriver.directions.get(&id).map(|&variable| (variable, adjoint))),
        }
        Ok(())
    }

    fn add_element(&mut self, argument: u32, entry: Option<Id>, column: Id, term: Term) {
        let entry = entry.map(|entry| self.recall(entry));
        let column = self.recall_column(argument, column);
        let scope = self.frame().reverse;
        self.gradient.elements.push(Part { site: Site { argument, entry, column }, scope, term });
    }

    /// Adds a term to a node's adjoint.
    fn contribute(&mut self, id: Id, term: Option<Term>) {
        if let Some(term) = term.filter(|_| self.deriver.algebra.graph.is_active(id)) {
            self.frame_mut().adjoints.entry(id).or_default().push(term);
        }
    }

    fn take_adjoint(&mut self, id: Id) -> Option<Term> {
        let terms = self.frame_mut().adjoints.remove(&id)?;
        self.total(terms)
    }

    /// Summed in the order of the value's own work, so that a long sum need not hold its terms until the last.
    ///
    /// In a loop most terms have the guard of some carried adjoint. Those with the same guard are summed first, which takes
    /// one select for all of them.
    fn total(&mut self, terms: Vec<Term>) -> Option<Term> {
        let algebra = &mut self.deriver.algebra;
        let mut sums: Vec<Term> = Vec::new();
        for term in terms.into_iter().rev() {
            let alike = sums.iter().rposition(|sum| self.frames.len() == 1 || sum.has_guard_of(&term));
            let earlier = alike.map(|position| sums.remove(position));
            sums.extend(algebra.add(earlier, Some(term)));
        }
        sums.into_iter().fold(None, |total, sum| algebra.add(total, Some(sum)))
    }

    fn frame(&self) -> &Frame {
        &self.frames[self.frames.len() - 1]
    }

    fn frame_mut(&mut self) -> &mut Frame {
        let innermost = self.frames.len() - 1;
        &mut self.frames[innermost]
    }
}
