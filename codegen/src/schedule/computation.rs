//! The graph as it will be computed: `CustomDerivative` nodes dropped, products fused, uniform work cut off.

use crate::base::signature::{Argument, ArgumentKind};
use crate::graph::{self, Binary, Graph, Id, Node, Op};

#[derive(Clone)]
pub struct Computation<'g> {
    pub graph: &'g Graph,
    /// The nodes to compute, in place of the graph's own.
    pub nodes: Vec<Node>,
    /// For each node, the one that has its value: itself, unless it is a `CustomDerivative`.
    pub values: Vec<Id>,
    pub roots: Vec<Id>,
    /// The `Stored` nodes of the streamed outputs.
    pub sinks: Vec<Id>,
}

impl<'g> Computation<'g> {
    pub fn new(graph: &'g Graph, roots: &[Id], sinks: Vec<Id>) -> Computation<'g> {
        let mut nodes = Vec::with_capacity(graph.len());
        let mut values = Vec::<Id>::with_capacity(graph.len());
        for index in 0..graph.len() {
            let mut node = graph.node(Id::new(index));
            for operand in node.operands_mut() {
                *operand = values[operand.index()];
            }
            values.push(if matches!(node.op, Op::CustomDerivative(_)) { node.operands()[0] } else { Id::new(index) });
            nodes.push(folded(node, &nodes).unwrap_or(node));
        }
        let roots = roots.iter().map(|root| values[root.index()]).collect();
        Computation { graph, nodes, values, roots, sinks }
    }

    fn needs(&self, id: Id, mut visit: impl FnMut(Id)) {
        let node = &self.nodes[id.index()];
        match node.op {
            Op::Counter(_) | Op::Carried(_) | Op::Final(_) | Op::Read(_) | Op::Write(_) | Op::Stored(_) => {
                self.graph.needs(id, |id| visit(self.values[id.index()]))
            }
            _ => node.operands().iter().copied().for_each(visit),
        }
    }

    /// The nodes that the roots need, in ascending order.
    pub fn live(&self) -> Vec<Id> {
        graph::reachable(self.nodes.len(), self.roots.iter().chain(&self.sinks).copied(), |id, next| {
            self.needs(id, |id| next.push(id))
        })
    }

    /// For each node, whether it must be computed for each row, and cannot be hoisted to the host.
    ///
    /// A nest of loops is hoisted whole or not at all. Tables count as varying, because they may be on a device.
    pub fn varying(&self, arguments: &[Argument]) -> Vec<bool> {
        let graph = self.graph;
        // After the nodes comes a stand-in for each nest of loops, which every node in the nest uses and is used by.
        let first_nest = self.nodes.len();
        let mut users = vec![Vec::new(); first_nest + graph.loops.len()];
        let mut sources = Vec::new();
        for id in self.live() {
            self.needs(id, |operand| users[operand.index()].push(id));
            let op = self.nodes[id.index()].op;
            let is_source = match op {
                Op::Input { argument, .. } | Op::InputAt(argument) => {
                    arguments[argument as usize].kind() != ArgumentKind::Uniform
                }
                Op::Len(_) | Op::Load(_) | Op::Put { .. } | Op::Push(_) | Op::Write(_) | Op::Stored(_) => true,
                Op::Capacity(_) | Op::Rehearsal => true,
                _ => false,
            };
            if is_source {
                sources.push(id);
            }
            let innermost = match op {
                Op::Final(carry) => Some(graph.carries[carry as usize].owner),
                _ => graph.scope(id),
            };
            if let Some(outermost) = graph.loops_from(innermost).last() {
                let nest = first_nest + outermost as usize;
                users[id.index()].push(Id::new(nest));
                users[nest].push(id);
            }
        }
        let mut varying = vec![false; users.len()];
        for id in graph::reachable(users.len(), sources, |id, next| next.extend(&users[id.index()])) {
            varying[id.index()] = true;
        }
        varying
    }

    /// Folds each derived product that has one use, a derived sum, into that sum.
    pub fn fuse(&mut self, first_derived: usize, varying: &[bool]) {
        let live = self.live();
        let mut uses = vec![0u32; self.nodes.len()];
        self.roots.iter().for_each(|root| uses[root.index()] += 1);
        live.iter().for_each(|&id| self.needs(id, |operand| uses[operand.index()] += 1));
        let graph = self.graph;
        let is_derived = |id: Id| id.index() >= first_derived && !graph.is_kept_as_written(id);
        for id in live.into_iter().filter(|&id| is_derived(id) && graph.ty(id).is_float()) {
            let node = self.nodes[id.index()];
            let (Op::Binary(op @ (Binary::Add | Binary::Sub)), &[a, b]) = (node.op, node.operands()) else { continue };
            let is_own = |part: Id| {
                is_derived(part)
                    && uses[part.index()] == 1
                    && graph.scope(part) == graph.scope(id)
                    && varying[part.index()] == varying[id.index()]
            };
            let is_product = |part: Id| self.nodes[part.index()].op == Op::Binary(Binary::Mul) && is_own(part);
            let subtracts = op == Binary::Sub;
            let (product, addend, fma) = match (is_product(a), is_product(b)) {
                // Rounding one product and not the other would leave a residue where the two are equal and opposite.
                (true, true) if subtracts => continue,
                (_, true) => (b, a, Op::Fma { negate_product: subtracts, negate_addend: false }),
                (true, _) => (a, b, Op::Fma { negate_product: false, negate_addend: subtracts }),
                _ => {
                    if graph.block(id).is_some() {
                        self.fuse_pair(id, is_own);
                    }
                    continue;
                }
            };
            let factors = self.nodes[product.index()];
            let operands = [factors.operands()[0], factors.operands()[1], addend];
            self.replace(id, fma, &operands);
        }
    }

    /// Turns x ± (a·b + c·d), which is the derivative of adding a product, into two fused steps from x.
    ///
    /// It saves an operation and lengthens the chain through x. So it is not for a sum that a loop carries.
    fn fuse_pair(&mut self, sum: Id, is_own: impl Fn(Id) -> bool) {
        let node = self.nodes[sum.index()];
        let subtracts = node.op == Op::Binary(Binary::Sub);
        let [first, second] = [node.operands()[0], node.operands()[1]];
        for (x, pair) in [(first, second), (second, first)].into_iter().take(if subtracts { 1 } else { 2 }) {
            let outer = self.nodes[pair.index()];
            let (Op::FMA, &[a, b, product]) = (outer.op, outer.operands()) else { continue };
            let inner = self.nodes[product.index()];
            let (Op::Binary(Binary::Mul), &[c, d]) = (inner.op, inner.operands()) else { continue };
            if is_own(pair) && is_own(product) && !matches!(self.nodes[x.index()].op, Op::Carried(_)) {
                let fma = Op::Fma { negate_product: subtracts, negate_addend: false };
                self.replace(pair, fma, &[c, d, x]);
                return self.replace(sum, fma, &[a, b, pair]);
            }
        }
    }

    /// The nodes that are the same for every row, and that rows need directly.
    pub fn frontier(&self, varying: &[bool]) -> Vec<Id> {
        let mut needed = self.roots.clone();
        for id in self.live().into_iter().filter(|id| varying[id.index()]) {
            self.needs(id, |operand| needed.push(operand));
        }
        needed.retain(|&id| !varying[id.index()] && !matches!(self.nodes[id.index()].op, Op::Const(_)));
        needed.sort_unstable();
        needed.dedup();
        needed
    }

    /// Gives a node another operation, which takes these operands.
    pub fn replace(&mut self, id: Id, op: Op, operands: &[Id]) {
        self.nodes[id.index()] = Node::new(op, self.graph.ty(id), operands);
    }
}

/// Folds an operation on constants that `CustomDerivative` nodes hid, such as the `x.powi(0)` in the second
/// derivative of a square.
fn folded(node: Node, nodes: &[Node]) -> Option<Node> {
    let constant = |id: &Id| if let Op::Const(number) = nodes[id.index()].op { Some(number) } else { None };
    constant(node.operands().first()?)?;
    let numbers: Vec<_> = node.operands().iter().map(constant).collect::<Option<_>>()?;
    // The bits of a NaN depend on the machine that made it.
    let number = node.op.apply(node.ty, &numbers).filter(|number| !number.to_f64().is_nan())?;
    Some(Node::new(Op::Const(number), node.ty, &[]))
}
