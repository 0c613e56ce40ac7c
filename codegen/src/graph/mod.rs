//! The expression graph: typed, interned, operands before their users.
//!
//! Building a node folds only what leaves every bit unchanged. Branches are selects. A loop is the one cycle: its
//! carried variables name their next values in a side table.

mod count;
mod differing;
mod enclosing;
mod extents;
mod fold;
mod loops;
mod memory;
mod op;

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::base::diagnostic::Span;
use crate::base::number::{Number, Scalar};
pub use count::operations;
use extents::Extent;
pub use loops::{Carry, Loop};
use memory::Array;
pub use memory::{Access, Role, Size, Write};
pub use op::{Binary, Compare, Op, Unary};

#[derive(Clone, Default)]
pub struct Graph {
    entries: Vec<Entry>,
    interned: FxHashMap<Node, Id>,
    pub loops: Vec<Loop>,
    pub carries: Vec<Carry>,
    pub arrays: Vec<Array>,
    extents: Vec<Extent>,
    /// How to differentiate each `Call` and `CustomDerivative` node.
    pub rules: FxHashMap<Id, Rc<Rule>>,
    /// The arguments that are differentiated by, wherever they are read.
    pub active_arguments: Vec<u32>,
    /// Whether lowering has differentiated a part of it. Its nodes are then not numbered in the order of the program.
    pub has_inner_derivatives: bool,
    /// The conditions that few rows meet, since their sides call a `#[cold]` helper.
    pub rare_conditions: Vec<Id>,
    /// The constant tables that hold an infinity.
    pub infinite_tables: Vec<u32>,
    /// The loop that the whole program has been put inside, if it has.
    outer: Option<u32>,
}

/// The number of a node. Its operands have lower ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(u32);

/// How much a graph held at some moment. All that has been added since has these numbers or higher ones.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    pub nodes: usize,
    pub carries: u32,
    pub arrays: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node {
    pub op: Op,
    pub ty: Scalar,
    arity: u8,
    operands: [Id; 3],
}

#[derive(Clone)]
struct Entry {
    node: Node,
    /// The innermost loop in which the value changes.
    scope: Option<u32>,
    /// Whether it may depend on something differentiated by.
    active: bool,
    /// Whether it repeats the user's arithmetic, and so must not be fused.
    is_as_written: bool,
    /// Whether a solver wants its derivatives only where it is finite.
    is_known_finite: bool,
    name: Option<Rc<str>>,
}

/// The declared derivatives of one call.
pub struct Rule {
    pub function: Rc<str>,
    pub builtin: bool,
    pub span: Span,
    /// How many further orders of rules the partials carry, plus one.
    pub depth: usize,
    /// One for each number among the arguments.
    pub slopes: Vec<Slope>,
    pub parameters: Rc<[RuleParameter]>,
}

/// How a call's result changes with one number of its arguments.
#[derive(Clone, Copy)]
pub struct Slope {
    pub source: Id,
    /// `None` unless a rule is declared and was needed.
    pub partial: Option<Id>,
}

/// A parameter of a function with rules, for the error that says it has none.
pub struct RuleParameter {
    pub name: Rc<str>,
    pub span: Span,
    /// The position of its first number in [`Rule::slopes`].
    pub first: usize,
}

impl Rule {
    /// The name of a builtin, whatever its type. A derivative such as `ndtr_d2` goes with its function.
    pub fn builtin_family(&self) -> Option<&str> {
        let name = self.function.trim_end_matches("_f32");
        let derived_from = name.rsplit_once("_d").filter(|(_, order)| order.parse::<u32>().is_ok());
        self.builtin.then(|| derived_from.map_or(name, |(function, _)| function))
    }
}

impl Id {
    pub fn new(index: usize) -> Id {
        Id(index as u32)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Node {
    pub const MAX_OPERANDS: usize = 3;

    pub fn new(op: Op, ty: Scalar, operands: &[Id]) -> Node {
        let mut node = Node { op, ty, arity: operands.len() as u8, operands: [Id(0); 3] };
        node.operands[..operands.len()].copy_from_slice(operands);
        node
    }

    pub fn operands(&self) -> &[Id] {
        &self.operands[..self.arity as usize]
    }

    pub fn operands_mut(&mut self) -> &mut [Id] {
        &mut self.operands[..self.arity as usize]
    }
}

// The derived hash visits a dozen fields, which dominates the generator's time in an unoptimised build script.
impl std::hash::Hash for Node {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        let [a, b, c] = self.operands;
        self.op.hash(state);
        // The limit on nodes lets three of their numbers fit in one word.
        const BITS: u32 = u64::BITS / 3;
        state.write_u64((a.0 as u64) | ((b.0 as u64) << BITS) | ((c.0 as u64) << (2 * BITS)));
    }
}

impl Graph {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn mark(&self) -> Mark {
        Mark { nodes: self.len(), carries: self.carries.len() as u32, arrays: self.arrays.len() as u32 }
    }

    pub fn node(&self, id: Id) -> Node {
        self.entries[id.index()].node
    }

    pub fn ty(&self, id: Id) -> Scalar {
        self.entries[id.index()].node.ty
    }

    pub fn scope(&self, id: Id) -> Option<u32> {
        self.entries[id.index()].scope
    }

    pub fn is_active(&self, id: Id) -> bool {
        self.entries[id.index()].active
    }

    pub fn set_active(&mut self, id: Id, active: bool) {
        self.entries[id.index()].active = active;
    }

    /// Notes that a node repeats the user's arithmetic, and must give the same bits.
    pub fn keep_as_written(&mut self, id: Id) {
        self.entries[id.index()].is_as_written = true;
    }

    pub fn is_kept_as_written(&self, id: Id) -> bool {
        self.entries[id.index()].is_as_written
    }

    pub fn take_as_finite(&mut self, id: Id) {
        self.entries[id.index()].is_known_finite = true;
    }

    pub fn is_known_finite(&self, id: Id) -> bool {
        self.entries[id.index()].is_known_finite
    }

    pub fn name(&self, id: Id) -> Option<&str> {
        self.entries[id.index()].name.as_deref()
    }

    /// Suggests a name for generated code; the first suggestion stands.
    pub fn suggest_name(&mut self, id: Id, name: impl FnOnce() -> Rc<str>) {
        self.entries[id.index()].name.get_or_insert_with(name);
    }

    pub fn as_constant(&self, id: Id) -> Option<Number> {
        match self.entries[id.index()].node.op {
            Op::Const(number) => Some(number),
            _ => None,
        }
    }

    pub fn as_bool(&self, id: Id) -> Option<bool> {
        self.as_constant(id).filter(|number| number.ty() == Scalar::Bool).map(|number| number.to_bits() != 0)
    }

    /// The node for an operation, folded if its operands are constants.
    pub fn add(&mut self, op: Op, ty: Scalar, operands: &[Id]) -> Id {
        if !operands.is_empty() && operands.iter().all(|&id| self.as_constant(id).is_some()) {
            let numbers: Vec<Number> = operands.iter().filter_map(|&id| self.as_constant(id)).collect();
            if let Some(number) = op.apply(ty, &numbers) {
                return self.constant(number);
            }
        }
        self.intern(Node::new(op, ty, operands), operands)
    }

    /// A `CustomDerivative` node: it has the value of `value`, and varies as `arguments` do.
    pub fn custom_derivative(&mut self, call: u32, value: Id, arguments: &[Id]) -> Id {
        let node = Node::new(Op::CustomDerivative(call), self.ty(value), &[value]);
        let id = self.intern(node, &[arguments, &[value]].concat());
        self.set_active(id, arguments.iter().any(|&argument| self.is_active(argument)));
        id
    }

    /// A node with the same value and no derivative, of which nothing else is known: it is not a constant.
    pub fn opaque(&mut self, value: Id) -> Id {
        /// No call has this number, and the node has no rule.
        const NO_CALL: u32 = u32::MAX;
        self.custom_derivative(NO_CALL, value, &[])
    }

    /// A node with the same value and no derivative.
    pub fn hold(&mut self, value: Id) -> Id {
        if self.is_active(value) { self.opaque(value) } else { value }
    }

    /// The number at a row-major position of an array argument.
    pub fn input_at(&mut self, argument: u32, ty: Scalar, position: Id) -> Id {
        match self.as_constant(position) {
            Some(element) => self.add(Op::Input { argument, element: element.to_bits() as u32 }, ty, &[]),
            None => self.add(Op::InputAt(argument), ty, &[position]),
        }
    }

    /// Finds or adds a node. A new one takes its scope and its activity from `sources`.
    fn intern(&mut self, node: Node, sources: &[Id]) -> Id {
        let next = Id::new(self.entries.len());
        let id = *self.interned.entry(node).or_insert(next);
        if id == next {
            // The loops that a node can see form a chain, and an inner loop is numbered after an outer one.
            let mut scope = None;
            let mut active = false;
            for source in sources {
                let entry = &self.entries[source.index()];
                scope = scope.max(entry.scope);
                active |= entry.active;
            }
            let scope = match node.op {
                Op::Counter(owner) => Some(owner),
                Op::Carried(carry) => Some(self.carries[carry as usize].owner),
                Op::Final(carry) => self.loops[self.carries[carry as usize].owner as usize].parent,
                _ => scope,
            };
            let active = match node.op {
                // What will be carried or stored is not known yet. `derive::refine_activity` narrows this.
                Op::Carried(_) | Op::Final(_) | Op::Stored(_) => true,
                Op::Load(argument) | Op::InputAt(argument) => self.active_arguments.contains(&argument),
                _ => active,
            };
            let active = active && node.ty.is_float();
            self.entries.push(Entry { node, scope, active, is_as_written: false, is_known_finite: false, name: None });
        }
        id
    }

    pub fn constant(&mut self, number: impl Into<Number>) -> Id {
        let number: Number = number.into();
        // The bits of a NaN depend on the machine that made it.
        let number = if number.to_f64().is_nan() { Number::float(number.ty(), f64::NAN) } else { number };
        self.intern(Node::new(Op::Const(number), number.ty(), &[]), &[])
    }

    pub fn float(&mut self, ty: Scalar, value: f64) -> Id {
        self.constant(Number::float(ty, value))
    }

    pub fn integer(&mut self, ty: Scalar, value: i128) -> Id {
        self.constant(Number::integer(ty, value))
    }

    /// The values that must exist for `id` to be computed: its sources, and the exits of its loop.
    pub fn needs(&self, id: Id, visit: impl FnMut(Id)) {
        self.dependencies(id, true, visit);
    }

    /// What the value of `id` depends on: its operands, what drives its loop, and what it may read.
    pub fn sources(&self, id: Id, visit: impl FnMut(Id)) {
        self.dependencies(id, false, visit);
    }

    /// The nodes that a derivative can reach this one from.
    pub fn varies_with(&self, id: Id) -> Vec<Id> {
        self.indirect_sources(id).unwrap_or_else(|| match self.rules.get(&id) {
            Some(rule) => rule.slopes.iter().map(|slope| slope.source).collect(),
            None => self.node(id).operands().to_vec(),
        })
    }

    fn dependencies(&self, id: Id, with_exits: bool, mut visit: impl FnMut(Id)) {
        let node = self.node(id);
        node.operands().iter().copied().for_each(&mut visit);
        // The innermost loop that the node needs, and how many loops from there outwards.
        let (innermost, count) = match node.op {
            Op::Counter(owner) => (Some(owner), 1),
            Op::Carried(carry) | Op::Final(carry) => {
                let carry = self.carries[carry as usize];
                visit(carry.init);
                visit(carry.next);
                (Some(carry.owner), 1)
            }
            // Nothing else may need the loops around a write.
            Op::Write(_) => (self.scope(id), usize::MAX),
            Op::Read(access) => return visit(self.arrays[access.array as usize].node),
            Op::Stored(array) => return self.arrays[array as usize].writes.iter().copied().for_each(visit),
            _ => return,
        };
        for owner in self.loops_from(innermost).take(count).map(|owner| &self.loops[owner as usize]) {
            visit(owner.count);
            owner.stop.into_iter().chain(owner.exits().filter(|_| with_exits)).for_each(&mut visit);
        }
    }
}

/// Every node reachable from `roots`, in ascending order. `expand` pushes the nodes that one leads to.
pub fn reachable(len: usize, roots: impl IntoIterator<Item = Id>, mut expand: impl FnMut(Id, &mut Vec<Id>)) -> Vec<Id> {
    let mut seen = vec![false; len];
    let mut stack: Vec<Id> = roots.into_iter().collect();
    while let Some(id) = stack.pop() {
        if !seen[id.index()] {
            seen[id.index()] = true;
            expand(id, &mut stack);
        }
    }
    let mut found = Vec::new();
    for (index, seen) in seen.into_iter().enumerate() {
        if seen {
            found.push(Id::new(index));
        }
    }
    found
}
