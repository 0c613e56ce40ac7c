//! Symbolic differentiation. It only adds nodes, so the value keeps the bits that the user wrote.

mod activity;
mod algebra;
mod dense;
mod directional;
mod forward;
mod functions;
mod guard;
mod inner;
mod pattern;
mod pins;
mod poles;
mod reverse;
mod rules;
mod stored;
mod zeros;

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::limits;
use crate::base::number::Scalar;
use crate::base::signature::Argument;
use crate::graph::{Binary, Graph, Id, Mark, Op, Unary};
pub use activity::{reached_from, refine_activity};
use algebra::{Algebra, Term};
pub use directional::{Part, Site};
use forward::Forward;
pub use inner::{Inner, may_vary_with};
use pins::{Pins, Scope};
use reverse::{Future, Tapes};

/// A program that is to be differentiated.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub graph: &'a Graph,
    pub variables: &'a [Variable],
    pub arguments: &'a [Argument],
    /// The number of the check that fails.
    pub check: Option<Id>,
    /// Whether a zero that a branch has made is still known for one after it has been in memory.
    pub guards_stored_values: bool,
}

/// A number that is differentiated by.
pub struct Variable {
    pub label: String,
    pub id: Id,
    /// Its argument's position in `wrt`.
    pub group: usize,
}

/// How the first derivatives are accumulated. Higher ones are always forward derivatives of those.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Forward,
    Reverse,
}

/// One derivative that is not structurally zero.
#[derive(Clone)]
pub struct Partial {
    /// Which of the differentiated results.
    pub output: usize,
    /// Which variables, in ascending order.
    pub variables: Vec<usize>,
    pub id: Id,
}

/// The derivatives of one program in one mode, made as they are asked for.
pub struct Derivatives {
    deriver: Deriver,
    mode: Mode,
    /// The highest order that will be asked for.
    depth: usize,
    variables: Vec<Id>,
    /// Derivatives by each variable.
    partial: Forward,
    /// Derivatives along the first and second per-row direction.
    directional: Vec<Forward>,
    /// The partials of each order so far, from order 0.
    orders: Vec<Vec<Partial>>,
    /// What the sweep for each output has found. It may have undone writes, so it cannot be made again.
    gradients: FxHashMap<usize, Vec<(u32, Term)>>,
}

/// What forward and reverse accumulation share.
#[derive(Clone)]
struct Deriver {
    algebra: Algebra,
    /// The edges of each node, once they have been asked for.
    edges: Vec<Option<Rc<[rules::Edge]>>>,
    /// For the nodes that were there at the start, whether each is held fixed although it is active.
    fixed: Vec<bool>,
    /// Whether a slope that has no rule is taken as zero, and not refused.
    ignores_missing_rules: bool,
    /// The position of each variable.
    directions: FxHashMap<Id, u32>,
    arguments: Rc<[Argument]>,
    /// The number of the check that fails.
    check: Option<Id>,
    pins: Pins,
    tapes: Tapes,
    /// Nodes from here on are the generator's own.
    first_derived: usize,
    /// The program's name, where a limit is reported.
    origin: Span,
    most_nodes: usize,
    most_products: usize,
}

/// The modes worth trying, the preferred one first.
///
/// Forward accumulation goes through the graph once for each variable, and reverse once for each output. For a few of
/// each, shared work decides, so both are tried. Within a sweep, a loop that few numbers enter is still taken forwards.
pub fn modes(subject: Subject, outputs: &[Id]) -> Vec<Mode> {
    /// Variables for each output.
    const FEW: usize = 12;
    const TOO_FEW_FOR_A_TAPE: usize = 3;
    /// Nodes in the graph.
    const QUICK_TO_TRY: usize = 4096;

    let variables = subject.variables.len();
    let forward_up_to = if may_need_tape(subject.graph) { TOO_FEW_FOR_A_TAPE } else { 1 };
    if !can_sweep(subject.graph, outputs) || variables <= forward_up_to * outputs.len() {
        vec![Mode::Forward]
    } else if variables <= FEW * outputs.len() && subject.graph.len() <= QUICK_TO_TRY {
        vec![Mode::Forward, Mode::Reverse]
    } else {
        vec![Mode::Reverse]
    }
}

/// Whether a variable reaches a loop's result or an array in memory.
pub fn may_need_tape(graph: &Graph) -> bool {
    (0..graph.len())
        .map(Id::new)
        .any(|id| graph.is_active(id) && matches!(graph.node(id).op, Op::Final(_) | Op::Read(_)))
}

/// A sweep starts after all loops, so it cannot be made for an output that is inside one, as a record may be.
pub fn can_sweep(graph: &Graph, outputs: &[Id]) -> bool {
    outputs.iter().all(|&output| graph.scope(output).is_none())
}

impl Derivatives {
    /// No order past `depth` may be asked for.
    pub fn new(subject: Subject, outputs: &[Id], mode: Mode, depth: usize, origin: Span) -> Derivatives {
        let mut algebra = Algebra::new(subject.graph.clone(), Mark::default(), subject.guards_stored_values);
        let variables: Vec<Id> = subject.variables.iter().map(|variable| variable.id).collect();
        let seed = |(&id, direction)| (id, direction, algebra.one(subject.graph.ty(id).computed()));
        let labels = subject.variables.iter().map(|variable| variable.label.clone()).collect();
        let partial = Forward::new(variables.iter().zip(0..).map(seed), labels);
        let scope = Scope { outputs, check: subject.check, inner: None };
        let deriver = Deriver {
            directions: variables.iter().copied().zip(0..).collect(),
            arguments: subject.arguments.into(),
            check: subject.check,
            ..Deriver::new(algebra, scope, origin)
        };
        let values = outputs.iter().enumerate().map(|(output, &id)| Partial { output, variables: Vec::new(), id });
        Derivatives {
            deriver,
            mode,
            depth,
            variables,
            partial,
            directional: Vec::new(),
            orders: vec![values.collect()],
            gradients: FxHashMap::default(),
        }
    }

    /// Has differentiation given up soon after it has added this many more nodes; or with `None`, only at the limits.
    pub fn give_up_after(&mut self, nodes: Option<usize>) {
        const PRODUCTS_PER_NODE: usize = limits::DERIVATIVE_STEPS / limits::NODES;

        let nodes = nodes.unwrap_or(limits::NODES);
        let deriver = &mut self.deriver;
        deriver.most_nodes = limits::NODES.min(deriver.algebra.graph.len() + nodes);
        deriver.most_products = limits::DERIVATIVE_STEPS.min(deriver.algebra.products + PRODUCTS_PER_NODE * nodes);
    }

    pub fn graph(&mut self) -> &mut Graph {
        &mut self.deriver.algebra.graph
    }

    /// Every distinct partial of one order.
    pub fn order(&mut self, order: usize) -> Result<Vec<Partial>, Diagnostic> {
        while self.orders.len() <= order {
            let next = self.differentiate(&self.orders[self.orders.len() - 1].clone(), |_| true)?;
            self.orders.push(next);
        }
        Ok(self.orders[order].clone())
    }

    /// The partials whose variables, mapped by `group`, are one of `wanted`; lower orders first.
    pub fn chosen(
        &mut self,
        wanted: &[Vec<usize>],
        group: impl Fn(usize) -> usize,
    ) -> Result<Vec<Partial>, Diagnostic> {
        let groups = |variables: &[usize]| variables.iter().map(|&variable| group(variable)).collect::<Vec<_>>();
        let mut level = self.orders[0].clone();
        let mut chosen = Vec::new();
        for order in 1..=wanted.iter().map(Vec::len).max().unwrap_or(0) {
            // Only a partial that a wanted one starts with is differentiated further.
            let leads_on =
                |variables: &[usize]| wanted.iter().any(|w| w.len() >= order && w.starts_with(&groups(variables)));
            level = self.differentiate(&level, leads_on)?;
            chosen.extend(level.iter().filter(|partial| wanted.contains(&groups(&partial.variables))).cloned());
        }
        Ok(chosen)
    }

    /// The derivative of each partial along a per-row direction: the argument numbered `argument`, of type `ty`.
    pub fn along(
        &mut self,
        partials: Vec<Partial>,
        direction: usize,
        argument: u32,
        ty: Scalar,
    ) -> Result<Vec<Partial>, Diagnostic> {
        if self.directional.len() == direction {
            let algebra = &mut self.deriver.algebra;
            let seed = |(&id, element)| {
                let input = algebra.graph.add(Op::Input { argument, element }, ty, &[]);
                let input = algebra.graph.cast(input, algebra.graph.ty(id).computed());
                Some((id, 0, algebra.term(input)?))
            };
            let labels = vec![DIRECTIONS[direction].to_owned()];
            self.directional.push(Forward::new(self.variables.iter().zip(0..).filter_map(seed), labels));
        }
        let forward = &mut self.directional[direction];
        forward.extend(&mut self.deriver, &partials.iter().map(|partial| partial.id).collect::<Vec<_>>())?;
        let derive = |partial: Partial| {
            let (_, term) = forward.tangent(partial.id).first()?;
            Some(Partial { id: self.deriver.algebra.node(term), ..partial })
        };
        Ok(partials.into_iter().filter_map(derive).collect())
    }

    /// Where many of `roots` are negated products with a factor in common, negates that factor once instead.
    pub fn share_negations(&mut self, roots: &mut [Id]) {
        let first_derived = self.deriver.first_derived;
        let graph = &mut self.deriver.algebra.graph;
        let factors = |graph: &Graph, root: Id| {
            let negation = Some(graph.node(root)).filter(|node| node.op == Op::Unary(Unary::Neg))?;
            let product = Some(negation.operands()[0]).filter(|product| product.index() >= first_derived)?;
            let product = Some(graph.node(product)).filter(|node| node.op == Op::Binary(Binary::Mul))?;
            Some([product.operands()[0], product.operands()[1]])
        };
        let mut uses: FxHashMap<Id, usize> = FxHashMap::default();
        for factor in roots.iter().filter_map(|&root| factors(graph, root)).flatten() {
            *uses.entry(factor).or_default() += 1;
        }
        for root in roots {
            let Some(mut pair) = factors(graph, *root) else { continue };
            pair.sort_by_key(|factor| uses[factor]);
            if uses[&pair[1]] > 1 {
                let negated = graph.unary(Unary::Neg, pair[1]);
                *root = graph.binary(Binary::Mul, pair[0], negated);
            }
        }
    }

    /// The first derivatives of one output, by a sweep.
    fn gradient(&mut self, output: &Partial) -> Result<Vec<(u32, Term)>, Diagnostic> {
        if let Some(known) = self.gradients.get(&output.output) {
            return Ok(known.clone());
        }
        let algebra = &mut self.deriver.algebra;
        let one = algebra.one(algebra.graph.ty(output.id).computed());
        let future = Future { is_differentiated: self.depth > 1, has_other_sweeps: self.orders[0].len() > 1 };
        let gradient = self.deriver.sweep(&[(output.id, one)], future)?;
        assert!(gradient.elements.is_empty(), "a variable that is read at a computed position has no column");
        self.gradients.insert(output.output, gradient.variables.clone());
        Ok(gradient.variables)
    }

    /// The next order after `partials`, each distinct entry once, keeping the lists of variables that pass `keep`.
    fn differentiate(
        &mut self,
        partials: &[Partial],
        keep: impl Fn(&[usize]) -> bool,
    ) -> Result<Vec<Partial>, Diagnostic> {
        let reverse = self.mode == Mode::Reverse && partials.iter().all(|partial| partial.variables.is_empty());
        if !reverse {
            self.partial.extend(&mut self.deriver, &partials.iter().map(|partial| partial.id).collect::<Vec<_>>())?;
        }
        let mut next = Vec::new();
        for partial in partials {
            let tangent = if reverse { self.gradient(partial)? } else { self.partial.tangent(partial.id).to_vec() };
            for (direction, term) in tangent {
                let variables = [&partial.variables[..], &[direction as usize]].concat();
                if variables.is_sorted() && keep(&variables) {
                    next.push(Partial { output: partial.output, variables, id: self.deriver.algebra.node(&term) });
                }
            }
            self.validate_count(next.len())?;
        }
        Ok(next)
    }
}

/// The names of the per-row directions.
pub const DIRECTIONS: [&str; 2] = ["u", "v"];

impl Deriver {
    fn new(algebra: Algebra, scope: Scope, origin: Span) -> Deriver {
        Deriver {
            pins: Pins::new(&algebra.graph, scope),
            first_derived: algebra.graph.len(),
            algebra,
            edges: Vec::new(),
            fixed: Vec::new(),
            ignores_missing_rules: false,
            directions: FxHashMap::default(),
            arguments: Rc::default(),
            check: None,
            tapes: Tapes::default(),
            origin,
            most_nodes: limits::NODES,
            most_products: limits::DERIVATIVE_STEPS,
        }
    }

    /// Whether a node may have a derivative.
    fn varies(&self, id: Id) -> bool {
        self.algebra.graph.is_active(id) && self.fixed.get(id.index()) != Some(&true)
    }

    /// The active nodes that `roots` depend on, in ascending order. The search stops at nodes that are `done`.
    fn active_sources(&mut self, roots: &[Id], done: impl Fn(Id) -> bool) -> Result<Vec<Id>, Diagnostic> {
        let mut found = Vec::new();
        let mut seen = vec![false; self.algebra.graph.len()];
        let mut pending = roots.to_vec();
        while let Some(id) = pending.pop() {
            if self.varies(id) && !done(id) && !seen[id.index()] {
                seen[id.index()] = true;
                found.push(id);
                pending.extend(self.sources(id)?);
            }
        }
        found.sort_unstable();
        Ok(found)
    }

    /// What a node's derivative is made from.
    fn sources(&mut self, id: Id) -> Result<Vec<Id>, Diagnostic> {
        match self.algebra.graph.indirect_sources(id) {
            Some(sources) => Ok(sources),
            None => Ok(self.edges(id)?.iter().map(|edge| edge.source).collect()),
        }
    }

    fn suggest_name(&mut self, term: &Term, name: impl FnOnce() -> String) {
        if let Some(core) = Algebra::named_part(term).filter(|core| core.index() >= self.first_derived) {
            self.algebra.graph.suggest_name(core, || name().into());
        }
    }

    fn validate_size(&self) -> Result<(), Diagnostic> {
        if self.algebra.graph.len() > self.most_nodes {
            Err(self.too_large(self.most_nodes, "operations"))
        } else if self.algebra.products > self.most_products {
            Err(self.too_large(self.most_products, "applications of the chain rule"))
        } else {
            Ok(())
        }
    }

    fn too_large(&self, limit: usize, what: &str) -> Diagnostic {
        Diagnostic::new(self.origin, format!("the derivatives of this program are past the limit of {limit} {what}"))
            .help("lower the order, ask for less with `contract(..)` or `partials(..)`, or pass long arrays as slices")
            .costly()
    }
}
