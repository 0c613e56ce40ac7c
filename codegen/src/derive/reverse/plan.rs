//! What is decided before a sweep starts: its order, and how each loop and each array is to be treated.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Future;
use super::order::{self, Item};
use crate::base::diagnostic::Diagnostic;
use crate::derive::Deriver;
use crate::derive::forward::Forward;
use crate::derive::rules::Edge;
use crate::graph::{Binary, Graph, Id, Op};

/// A loop that takes no more active numbers than this is differentiated forwards, which needs no tape.
const FEW_INPUTS: usize = 2;
/// How many times a loop is taken to run, when accesses in loops are weighed against each other.
const TYPICAL_COUNT: f64 = 16.0;
/// Undoing a write takes twice the accesses that taping a read does.
const UNDO_WEIGHT: f64 = 2.0;

/// A carried variable that derivatives pass through.
#[derive(Clone, Copy)]
pub struct ActiveCarry {
    pub number: u32,
    /// Whether its loop only adds to it. Its adjoint is then the same in every iteration.
    pub is_sum: bool,
}

#[derive(Default)]
pub struct Plan {
    /// For each loop that is reversed, and for the code outside any.
    blocks: FxHashMap<Option<u32>, Vec<Item>>,
    edges: FxHashMap<Id, Rc<[Edge]>>,
    /// The results of the loops that are differentiated forwards.
    pub forward_results: FxHashSet<Id>,
    carries: BTreeMap<u32, Vec<ActiveCarry>>,
    /// The arrays that derivatives pass through.
    pub active_arrays: Vec<u32>,
    /// The arrays whose writes are undone, so that the sweep can read from them what the forward code read.
    pub undone_arrays: BTreeSet<u32>,
    /// The writes that reset an adjoint, and those that are undone.
    pub resets: FxHashSet<Id>,
    pub undone_writes: FxHashSet<Id>,
    /// A time after every forward access.
    pub end_of_time: u32,
    /// The nodes in loops that some edge has as a factor, and the slopes that those replace.
    pub factors: FxHashSet<Id>,
    /// For each node, how many others have it as an operand. It is empty if no loop is reversed.
    pub uses: Vec<u32>,
    /// For each node, whether it differs between rows. It is empty likewise.
    pub differs: Vec<bool>,
}

impl Plan {
    pub fn new(deriver: &mut Deriver, roots: &[Id], future: Future) -> Result<Plan, Diagnostic> {
        let mut plan = Plan::default();
        let mut nodes = deriver.active_sources(roots, |_| false)?;
        plan.differentiate_loops_forwards(deriver, &mut nodes)?;
        for &id in &nodes {
            if let Entry::Vacant(edges) = plan.edges.entry(id) {
                edges.insert(deriver.reverse_edges(id)?);
            }
        }

        let graph = &deriver.algebra.graph;
        let factors = plan.edges.values().flat_map(|edges| edges.iter()).flat_map(Edge::factor_nodes);
        let factors = factors.flat_map(|id| std::iter::successors(Some(id), |&id| before_replacement(graph, id)));
        plan.factors = factors.filter(|&id| graph.block(id).is_some()).collect();
        plan.end_of_time = graph.latest_time() + 1;
        plan.find_carries(graph, &nodes, roots);
        plan.choose_writes(graph, &nodes, future);
        plan.blocks = order::blocks(graph, &plan, &nodes);

        if plan.blocks.keys().any(Option::is_some) {
            let live = graph.live(roots.iter().copied());
            plan.differs = graph.differing(&live, &deriver.arguments);
            plan.uses = vec![0; graph.len()];
            for operand in (0..graph.len()).flat_map(|id| graph.node(Id::new(id)).operands().to_vec()) {
                plan.uses[operand.index()] += 1;
            }
        }
        Ok(plan)
    }

    pub fn items(&self, block: Option<u32>) -> &[Item] {
        self.blocks.get(&block).map_or(&[], Vec::as_slice)
    }

    pub fn edges(&self, id: Id) -> &[Edge] {
        &self.edges[&id]
    }

    pub fn carries(&self, owner: u32) -> &[ActiveCarry] {
        self.carries.get(&owner).map_or(&[], Vec::as_slice)
    }

    /// Whether any adjoint changes from one iteration to the next.
    pub fn has_recurrences(&self) -> bool {
        self.carries.values().flatten().any(|carry| !carry.is_sum)
    }

    /// Takes out of `nodes` the inside of each loop that few active numbers enter. Forward accumulation gives the
    /// derivatives of its results by those numbers, and the sweep takes them as edges.
    fn differentiate_loops_forwards(&mut self, deriver: &mut Deriver, nodes: &mut Vec<Id>) -> Result<(), Diagnostic> {
        let mut removed: FxHashSet<u32> = FxHashSet::default();
        // An outer loop has a lower number than those inside it.
        for (owner, survey) in survey_loops(deriver, nodes)? {
            let is_inside_removed = deriver.algebra.graph.loops_from(Some(owner)).any(|it| removed.contains(&it));
            if is_inside_removed || survey.uses_memory || survey.inputs.len() > FEW_INPUTS {
                continue;
            }
            removed.insert(owner);

            let inputs: Vec<Id> = survey.inputs.into_iter().collect();
            let algebra = &mut deriver.algebra;
            let labels = inputs.iter().map(|&input| algebra.graph.name(input).unwrap_or("input").to_owned()).collect();
            let seed = |(&input, direction)| (input, direction, algebra.one(algebra.graph.ty(input).computed()));
            let mut forward = Forward::new(inputs.iter().zip(0..).map(seed), labels);
            forward.extend(deriver, &survey.results)?;
            for result in survey.results {
                self.forward_results.insert(result);
                let edge = |(direction, slope): &(u32, _)| Edge::new(inputs[*direction as usize], Clone::clone(slope));
                self.edges.insert(result, forward.tangent(result).iter().map(edge).collect());
            }
        }
        let graph = &deriver.algebra.graph;
        nodes.retain(|&id| !graph.loops_from(graph.scope(id)).any(|owner| removed.contains(&owner)));
        Ok(())
    }

    fn find_carries(&mut self, graph: &Graph, nodes: &[Id], roots: &[Id]) {
        let mut carries: BTreeMap<u32, Option<Id>> = BTreeMap::new();
        for &id in nodes.iter().filter(|&&id| !self.forward_results.contains(&id)) {
            match graph.node(id).op {
                Op::Carried(carry) => drop(carries.insert(carry, Some(id))),
                Op::Final(carry) => drop(carries.entry(carry).or_default()),
                _ => {}
            }
        }
        if carries.is_empty() {
            return;
        }

        let mut users = Users::default();
        for &id in nodes {
            // An edge may skip the nodes between its ends, so both kinds of use count.
            let sources = self.edges[&id].iter().map(|edge| edge.source).chain(graph.node(id).operands().to_vec());
            for source in sources.collect::<BTreeSet<Id>>() {
                users.0.entry(source).or_default().push(User::Node(id));
            }
        }
        for &root in roots {
            users.0.entry(root).or_default().push(User::Root);
        }
        for &number in carries.keys() {
            let carry = graph.carries[number as usize];
            users.0.entry(carry.init).or_default().push(User::Init(number));
            users.0.entry(carry.next).or_default().push(User::Next(number));
        }

        // An inner loop's variables come after those of the loops around it.
        let mut sums = FxHashSet::default();
        for (&number, &carried) in carries.iter().rev() {
            let is_sum = carried.is_some_and(|carried| users.only_add_to(graph, number, carried, &sums));
            sums.extend(is_sum.then_some(number));
            let owner = graph.carries[number as usize].owner;
            self.carries.entry(owner).or_default().insert(0, ActiveCarry { number, is_sum });
        }
    }

    fn choose_writes(&mut self, graph: &Graph, nodes: &[Id], future: Future) {
        for &id in nodes {
            let Op::Stored(array) = graph.node(id).op else { continue };
            self.active_arrays.push(array);
            let writes = &graph.arrays[array as usize].writes;
            let Some(&first_active) = writes.iter().find(|&&write| graph.is_active(write)) else { continue };
            self.resets
                .extend(writes.iter().filter(|&&write| write == first_active || graph.may_follow(write, first_active)));
        }
        if future.has_other_sweeps {
            return;
        }

        let mut reads: BTreeMap<u32, BTreeSet<Id>> = BTreeMap::new();
        for &factor in &self.factors {
            if let Op::Read(access) = graph.node(factor).op {
                reads.entry(access.array).or_default().insert(factor);
            }
        }
        let weight = |&id: &Id| TYPICAL_COUNT.powi(graph.loops_from(graph.scope(id)).count() as i32);
        for (array, reads) in reads {
            let first_read = graph.first_read(array);
            let writes = graph.arrays[array as usize].writes.iter().copied();
            let overwrites: Vec<Id> = writes.filter(|&write| graph.may_follow(write, first_read)).collect();
            let undoing = UNDO_WEIGHT * overwrites.iter().map(weight).sum::<f64>();
            if !overwrites.is_empty() && undoing < reads.iter().map(weight).sum() {
                self.undone_arrays.insert(array);
                self.undone_writes.extend(overwrites);
            }
        }
    }
}

/// The slope in a node that has 1 in its place where it is infinite. An inner derivative leaves such nodes in the program too.
fn before_replacement(graph: &Graph, id: Id) -> Option<Id> {
    let node = graph.node(id);
    let (Op::Select, &[_, replacement, slope]) = (node.op, node.operands()) else { return None };
    (graph.as_constant(replacement)?.to_f64() == 1.0).then_some(slope)
}

/// How derivatives enter and leave a loop.
#[derive(Default)]
struct LoopSurvey {
    /// The active nodes outside it that it uses.
    inputs: BTreeSet<Id>,
    results: Vec<Id>,
    /// Whether any also pass through memory, or come from an argument at a position that changes.
    uses_memory: bool,
}

fn survey_loops(deriver: &mut Deriver, nodes: &[Id]) -> Result<BTreeMap<u32, LoopSurvey>, Diagnostic> {
    let mut surveys: BTreeMap<u32, LoopSurvey> = BTreeMap::new();
    for &id in nodes {
        let graph = &deriver.algebra.graph;
        let op = graph.node(id).op;
        let innermost = match op {
            Op::Final(carry) => Some(graph.carries[carry as usize].owner),
            _ => graph.block(id),
        };
        let Some(innermost) = innermost else { continue };
        if matches!(op, Op::Final(_)) {
            surveys.entry(innermost).or_default().results.push(id);
        }

        let sources = deriver.sources(id)?;
        let graph = &deriver.algebra.graph;
        for owner in graph.loops_from(Some(innermost)).filter(|&owner| Some(owner) != graph.outer()) {
            let survey = surveys.entry(owner).or_default();
            survey.uses_memory |= matches!(op, Op::Read(_) | Op::Write(_) | Op::Load(_) | Op::InputAt(_));
            let is_input = |&source: &Id| graph.is_active(source) && graph.scope(source) < Some(owner);
            survey.inputs.extend(sources.iter().copied().filter(is_input));
        }
    }
    Ok(surveys)
}

/// What uses each active node.
#[derive(Default)]
struct Users(FxHashMap<Id, Vec<User>>);

#[derive(Clone, Copy)]
enum User {
    Node(Id),
    /// A carried variable, as its first or its next value.
    Init(u32),
    Next(u32),
    Root,
}

impl Users {
    /// Whether the variable `number`, whose node is `carried`, goes nowhere but to its own next value, with a slope of
    /// exactly 1. On the way it may be added to, on either side of a branch, and by an inner loop as one of `sums`.
    fn only_add_to(&self, graph: &Graph, number: u32, carried: Id, sums: &FxHashSet<u32>) -> bool {
        let mut chain = FxHashSet::default();
        let mut pending = vec![carried];
        while let Some(id) = pending.pop() {
            if !chain.insert(id) {
                continue;
            }
            for &user in self.0.get(&id).into_iter().flatten() {
                match user {
                    User::Node(user) => pending.push(user),
                    User::Init(inner) if sums.contains(&inner) => pending.extend(graph.find_final(inner)),
                    User::Next(own) if own == number => {}
                    _ => return false,
                }
            }
            // Looking at each node as it is found keeps the search short where the answer is no.
            let is_additive = matches!(
                graph.node(id).op,
                Op::Binary(Binary::Add | Binary::Sub) | Op::Fma { .. } | Op::Select | Op::Final(_)
            );
            if id != carried && !is_additive {
                return false;
            }
        }

        let has_slope_one = |&id: &Id| {
            let node = graph.node(id);
            let on_chain: Vec<bool> = node.operands().iter().map(|operand| chain.contains(operand)).collect();
            match (node.op, &on_chain[..]) {
                (Op::Carried(_), _) => id == carried,
                (Op::Final(inner), _) => sums.contains(&inner) && chain.contains(&graph.carries[inner as usize].init),
                (Op::Binary(Binary::Add), [a, b]) => a != b,
                (Op::Binary(Binary::Sub), [true, false]) | (Op::Select, [_, true, true]) => true,
                (Op::Fma { negate_addend: false, .. }, [false, false, true]) => true,
                _ => false,
            }
        };
        chain.contains(&graph.carries[number as usize].next) && chain.iter().all(has_slope_one)
    }
}
