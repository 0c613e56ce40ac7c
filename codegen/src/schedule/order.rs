//! Ordering steps so that few values are alive at once.
//!
//! The walk is depth first from each result, the taller operand first. Between its steps, anything that has become
//! ready and frees a value (or is only stored) goes at once. So a sum over neighbouring variables gives up its
//! derivatives as it goes, instead of holding every term until the value is done.

use std::collections::BTreeMap;

use super::computation::Computation;
use super::{Carried, Condition, Loop, Operand, Schedule, Step, Variable};
use crate::base::number::{Number, Scalar};
use crate::graph::{self, Access, Graph, Id, Op, Role, Unary};

/// A sum this long starts as soon as it can. Its first step frees nothing if another sum shares its terms, but until
/// that step is taken every later term waits.
const LONG_SUM: usize = 32;

const NO_VARIABLE: usize = usize::MAX;

pub fn schedule(computation: &Computation) -> Schedule {
    let mut orderer = Orderer::new(computation);
    let mut steps = Vec::new();
    for (root, &id) in computation.roots.iter().enumerate() {
        match computation.nodes[id.index()].op {
            Op::Const(number) => steps.push(Step::Store { root, offset: None, value: Operand::Constant(number) }),
            _ => orderer.items[id.index()].stores.push(root),
        }
    }
    orderer.block(&computation.roots, &mut steps);
    orderer.reach_accesses(None, &mut steps);
    let rare_conditions = computation.graph.rare_conditions.iter().filter_map(|&id| orderer.condition(id)).collect();
    Schedule { steps, variables: orderer.variables, rare_conditions, ..Schedule::default() }
}

/// Something to be scheduled: a node, or a whole loop. The loops are numbered after the nodes. An item's `needs` and
/// `users` are all in the same loop body as it is.
#[derive(Clone, Default)]
struct Item {
    needs: Vec<usize>,
    users: Vec<usize>,
    /// How many of `needs` are not scheduled yet.
    waiting: usize,
    /// How many of `users` are not scheduled yet.
    wanted: usize,
    /// The length of the longest chain of operands below it.
    height: usize,
    /// How many steps follow that each take the one before as their tallest operand, and are its only user.
    followers: usize,
    /// Whether the walk has gone on to its needs.
    is_expanded: bool,
    done: bool,
    /// The roots that it is the value of.
    stores: Vec<usize>,
    /// The variable that holds its value, once it is done.
    variable: usize,
}

/// The accesses that keep their order of time among themselves.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum AccessOrder {
    Locals,
    Array(u32),
}

struct Orderer<'c> {
    computation: &'c Computation<'c>,
    items: Vec<Item>,
    /// The live carried variables of each loop.
    carries: Vec<Vec<u32>>,
    /// The schedule's variable for each carried variable of the graph; `NO_VARIABLE` for one that is not live.
    carried_variables: Vec<usize>,
    /// The schedule's variable for each loop's counter.
    counters: Vec<Option<usize>>,
    /// For each loop's body, or the code outside any, the last item of each order of accesses.
    last_accesses: BTreeMap<(Option<u32>, AccessOrder), usize>,
    variables: Vec<Variable>,
}

impl<'c> Orderer<'c> {
    fn new(computation: &'c Computation<'c>) -> Self {
        let graph = computation.graph;
        let mut orderer = Orderer {
            computation,
            items: vec![Item::default(); computation.nodes.len() + graph.loops.len()],
            carries: vec![Vec::new(); graph.loops.len()],
            carried_variables: vec![NO_VARIABLE; graph.carries.len()],
            counters: vec![None; graph.loops.len()],
            last_accesses: BTreeMap::new(),
            variables: Vec::new(),
        };
        let live = computation.live();
        for &id in &live {
            let node = &computation.nodes[id.index()];
            for &operand in node.operands() {
                orderer.link(Some(id.index()), graph.scope(id), operand);
            }
            if let Op::Carried(carry) | Op::Final(carry) = node.op {
                orderer.add_carry(id, carry);
            }
            let tallest = node.operands().iter().map(|operand| orderer.items[operand.index()].height).max();
            orderer.items[id.index()].height = tallest.map_or(0, |height| height + 1);
        }
        orderer.order_accesses(&live);
        for item in live.iter().map(|id| id.index()).chain(computation.nodes.len()..orderer.items.len()) {
            let mut needs = std::mem::take(&mut orderer.items[item].needs);
            needs.sort_unstable_by_key(|&need| (orderer.items[need].height, std::cmp::Reverse(need)));
            needs.dedup();
            for &need in &needs {
                orderer.items[need].users.push(item);
                orderer.items[need].wanted += 1;
            }
            orderer.items[item].waiting = needs.len();
            orderer.items[item].needs = needs;
        }
        for user in live.iter().rev().map(|id| id.index()) {
            if let Some(&tallest) = orderer.items[user].needs.last().filter(|&&need| orderer.items[need].wanted == 1) {
                orderer.items[tallest].followers = orderer.items[user].followers + 1;
            }
        }
        orderer
    }

    /// Notes that `user`, in the loop `scope`, needs `operand`. With no user, the operand is needed until the end of the
    /// loop's body. An operand from outside the loop is needed by the loop as a whole.
    fn link(&mut self, mut user: Option<usize>, mut scope: Option<u32>, operand: Id) {
        let graph = self.computation.graph;
        let operand = self.computation.values[operand.index()];
        if matches!(self.computation.nodes[operand.index()].op, Op::Const(_)) {
            return;
        }
        while let Some(inner) = scope.filter(|_| scope != graph.scope(operand)) {
            user = Some(self.loop_item(inner));
            scope = graph.loops[inner as usize].parent;
        }
        match user {
            Some(user) => self.items[user].needs.push(operand.index()),
            None => self.items[operand.index()].wanted += 1,
        }
    }

    fn add_carry(&mut self, id: Id, number: u32) {
        let graph = self.computation.graph;
        let carry = graph.carries[number as usize];
        let item = self.loop_item(carry.owner);
        let owner = &graph.loops[carry.owner as usize];
        if self.computation.nodes[id.index()].op == Op::Final(number) {
            self.items[id.index()].needs.push(item);
        }
        if self.carried_variables[number as usize] != NO_VARIABLE {
            return;
        }
        self.carried_variables[number as usize] = self.variable(graph.ty(id), graph.name(id));
        self.counter(carry.owner);
        self.carries[carry.owner as usize].push(number);
        self.link(Some(item), owner.parent, carry.init);
        self.link(None, Some(carry.owner), carry.next);
    }

    /// A loop's counter. Asking for it the first time adds what drives the loop.
    fn counter(&mut self, number: u32) -> usize {
        self.counters[number as usize].unwrap_or_else(|| {
            let owner = &self.computation.graph.loops[number as usize];
            let counter = self.variable(Scalar::Usize, Some("step"));
            self.link(Some(self.loop_item(number)), owner.parent, owner.count);
            owner.stop.into_iter().for_each(|stop| self.link(None, Some(number), stop));
            *self.counters[number as usize].insert(counter)
        })
    }

    /// Has each access to memory, and each loop with one inside, need the one before it in its block and its order.
    fn order_accesses(&mut self, live: &[Id]) {
        let graph = self.computation.graph;
        let timed = |&id: &Id| self.computation.nodes[id.index()].op.access().map(|it| (it.time, id, it.array));
        let mut accesses: Vec<(u32, Id, u32)> = live.iter().filter_map(timed).collect();
        accesses.sort_unstable();
        for (_, id, array) in accesses {
            let is_local = graph.arrays[array as usize].role == Role::Local;
            let order = if is_local { AccessOrder::Locals } else { AccessOrder::Array(array) };
            let mut item = id.index();
            for scope in graph.loops_from(graph.scope(id)).map(Some).chain([None]) {
                let previous = self.last_accesses.insert((scope, order), item);
                self.items[item].needs.extend(previous.filter(|&previous| previous != item));
                if let Some(owner) = scope {
                    self.counter(owner);
                    item = self.loop_item(owner);
                }
            }
        }
    }

    /// Appends the steps that find where a loop writes its tapes. Each number then goes there as soon as it is computed.
    fn reach_tape_positions(&mut self, owner: u32, steps: &mut Vec<Step>) {
        let graph = self.computation.graph;
        let orders = (Some(owner), AccessOrder::Array(0))..=(Some(owner), AccessOrder::Array(u32::MAX));
        let nodes = self.last_accesses.range(orders).filter_map(|(_, &item)| self.computation.nodes.get(item));
        let is_tape = |access: Access| graph.arrays[access.array as usize].role == Role::Tape;
        let writes = nodes.filter(|node| matches!(node.op, Op::Write(access) if is_tape(access)));
        let positions: Vec<Id> = writes.map(|write| write.operands()[0]).collect();
        self.block(&positions, steps);
    }

    /// Appends the steps for every access in one block, as far as they are not there yet.
    fn reach_accesses(&mut self, scope: Option<u32>, steps: &mut Vec<Step>) {
        let orders = (scope, AccessOrder::Locals)..=(scope, AccessOrder::Array(u32::MAX));
        self.reach(self.last_accesses.range(orders).rev().map(|(_, &item)| item).collect(), steps);
    }

    /// A `bool` node as a condition on a variable, if one holds it.
    fn condition(&self, id: Id) -> Option<Condition> {
        let node = &self.computation.nodes[id.index()];
        let (id, value) = if node.op == Op::Unary(Unary::Not) { (node.operands()[0], false) } else { (id, true) };
        let item = &self.items[id.index()];
        item.done.then_some(Condition { variable: item.variable, value })
    }

    fn loop_item(&self, owner: u32) -> usize {
        self.computation.nodes.len() + owner as usize
    }

    fn variable(&mut self, ty: Scalar, name: Option<&str>) -> usize {
        self.variables.push(Variable { ty, name: name.map(str::to_owned) });
        self.variables.len() - 1
    }

    /// Appends the steps that compute `roots`, as far as they are not computed yet.
    fn block(&mut self, roots: &[Id], steps: &mut Vec<Step>) {
        let computed = |id: &&Id| !matches!(self.computation.nodes[id.index()].op, Op::Const(_));
        self.reach(roots.iter().rev().filter(computed).map(|id| id.index()).collect(), steps);
    }

    /// Appends the steps for these items and all that they need, starting from the last of them.
    fn reach(&mut self, mut pending: Vec<usize>, steps: &mut Vec<Step>) {
        while let Some(&top) = pending.last() {
            let item = &self.items[top];
            if !item.done && item.waiting > 0 {
                assert!(!item.is_expanded, "the steps of a schedule depend on one another in a cycle");
                pending.extend(&item.needs);
                self.items[top].is_expanded = true;
                continue;
            }
            pending.pop();
            let mut ready = vec![top];
            while let Some(next) = ready.pop() {
                if !self.items[next].done {
                    self.emit(next, steps);
                    self.release(next, &mut ready);
                }
            }
        }
    }

    /// Marks an item done, and lists what may now follow without holding more values.
    fn release(&mut self, done: usize, ready: &mut Vec<usize>) {
        self.items[done].done = true;
        let mut candidates = self.items[done].users.clone();
        candidates.iter().for_each(|&user| self.items[user].waiting -= 1);
        for position in 0..self.items[done].needs.len() {
            let need = self.items[done].needs[position];
            self.items[need].wanted -= 1;
            if self.items[need].wanted == 1 {
                candidates.extend(self.items[need].users.iter().find(|&&user| !self.items[user].done));
            }
        }
        let frees = |item: &Item| item.wanted == 0 || item.needs.iter().any(|&need| self.items[need].wanted == 1);
        let goes = |item: &Item| item.waiting == 0 && (item.followers >= LONG_SUM || frees(item));
        ready.extend(
            candidates.into_iter().rev().filter(|&user| goes(&self.items[user]) && !self.replaces_an_input(user)),
        );
    }

    /// Whether an item only puts 1 in place of an input, as for an infinite slope. It can wait for its users, since a
    /// CPU leaves the input in memory until then.
    fn replaces_an_input(&self, item: usize) -> bool {
        let nodes = &self.computation.nodes;
        let Some((Op::Select, &[_, a, b])) = nodes.get(item).map(|node| (node.op, node.operands())) else {
            return false;
        };
        let sides = [a, b].map(|side| nodes[side.index()].op);
        matches!(sides, [Op::Const(one), Op::Input { .. }] if one.to_f64() == 1.0) && self.items[item].wanted > 0
    }

    fn emit(&mut self, item: usize, steps: &mut Vec<Step>) {
        let Some(node) = self.computation.nodes.get(item) else {
            let repeated = self.schedule_loop((item - self.computation.nodes.len()) as u32);
            return steps.push(Step::Loop(Box::new(repeated)));
        };
        let variable = match node.op {
            Op::Counter(owner) => self.counter(owner),
            Op::Carried(carry) | Op::Final(carry) => self.carried_variables[carry as usize],
            op => {
                let target = self.variable(node.ty, self.computation.graph.name(Id::new(item)));
                steps.push(Step::Let {
                    target,
                    op,
                    operands: node.operands().iter().map(|&id| self.operand(id)).collect(),
                });
                target
            }
        };
        self.items[item].variable = variable;
        steps.extend(self.items[item].stores.iter().map(|&root| Step::Store {
            root,
            offset: None,
            value: Operand::Variable(variable),
        }));
    }

    fn operand(&self, id: Id) -> Operand {
        let id = self.computation.values[id.index()];
        match self.computation.nodes[id.index()].op {
            Op::Const(number) => Operand::Constant(number),
            _ => Operand::Variable(self.items[id.index()].variable),
        }
    }

    fn schedule_loop(&mut self, owner: u32) -> Loop {
        let graph = self.computation.graph;
        let carries = std::mem::take(&mut self.carries[owner as usize]);
        let header = &graph.loops[owner as usize];
        let nexts = carries.iter().map(|&carry| graph.carries[carry as usize].next);
        let roots: Vec<Id> = nexts.chain(header.stop).map(|id| self.computation.values[id.index()]).collect();
        let mut body = Vec::new();
        self.reach_tape_positions(owner, &mut body);
        self.reach_accesses(Some(owner), &mut body);
        self.block(&roots, &mut body);
        // All carried variables advance at once, so one that is the next value of another is copied first.
        let mut settled = Vec::new();
        for id in roots {
            let node = self.computation.nodes[id.index()];
            let mut value = self.operand(id);
            if matches!(node.op, Op::Carried(_)) && graph.scope(id) == Some(owner) {
                let target = self.variable(node.ty, None);
                body.push(Step::Let { target, op: Op::Unary(Unary::Copy), operands: vec![value] });
                value = Operand::Variable(target);
            }
            settled.push(value);
        }
        let carried = carries.iter().zip(&settled).map(|(&carry, &next)| Carried {
            variable: self.carried_variables[carry as usize],
            init: self.operand(graph.carries[carry as usize].init),
            next,
        });
        let carried = carried.collect();
        let stop = settled.get(carries.len()).copied();
        let count = self.operand(header.count);
        let length = constant_length(graph, header.count);
        let graph::Loop { descending, stops_only_when_void, .. } = *header;
        Loop { counter: self.counter(owner), count, descending, length, carried, body, stop, stops_only_when_void }
    }
}

/// A loop's count, if it is a constant in the rows that reach the loop. In the others a select makes it 0.
fn constant_length(graph: &Graph, count: Id) -> Option<u64> {
    let node = graph.node(count);
    let constant = |id: Id| {
        graph.as_constant(id).map(Number::to_bits).filter(|&count| count != crate::graph::Loop::OPEN_ENDED as u64)
    };
    match (node.op, node.operands()) {
        (Op::Select, &[_, a, b]) => Some(constant(a)?.max(constant(b)?)).filter(|&length| length > 0),
        _ => constant(count),
    }
}
