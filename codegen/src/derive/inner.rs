//! Inner derivatives: those that a declaration itself asks for, taken while it is being lowered.
//!
//! They become ordinary nodes of the program, which are differentiated again like any others.

use std::collections::BTreeMap;

use super::Deriver;
use super::activity::reached_from;
use super::algebra::{Algebra, Term};
use super::forward::{Forward, Zeros};
use super::pins::{InnerScope, Scope};
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::number::Scalar;
use crate::graph::{self, Binary, Graph, Id, Mark, Op, Unary};

/// A gradient by more numbers than this is taken in reverse, if no loop or memory is in the way.
const MOST_FORWARD_INPUTS: usize = 3;

/// The part of a graph that lowering one call of a closure has added.
pub struct Inner<'g> {
    pub graph: &'g mut Graph,
    /// Where it starts. Its loops are complete, but those that were open before it may still be.
    pub start: Mark,
    /// The innermost of those.
    pub open_loop: Option<u32>,
    /// The arrays with lower numbers than this are written by none of those loops.
    pub complete_arrays: u32,
    /// The variables of the inner derivatives that are being taken, this one's included.
    pub variables: &'g [Id],
    /// Where a limit is reported.
    pub origin: Span,
}

impl Inner<'_> {
    /// For each of the `outputs`, its derivative by each of the `inputs`. Those are active nodes of this part.
    pub fn jacobian(self, inputs: &[Id], outputs: &[Id]) -> Result<Vec<Vec<Id>>, Diagnostic> {
        let reached = reached_from(self.graph, self.start.nodes, inputs.iter().copied());
        let is_straight = reached.iter().all(|&id| self.graph.indirect_sources(id).is_none());
        let is_reversed = is_straight && inputs.len() > MOST_FORWARD_INPUTS * outputs.len();
        self.differentiate(&reached, inputs, outputs, |deriver| {
            let mut forward = forward_from(&mut deriver.algebra, inputs);
            let mut rows = Vec::new();
            for &output in outputs {
                let terms = match is_reversed {
                    true => straight_sweep(deriver, inputs, output)?,
                    false => tangents(deriver, &mut forward, inputs.len(), output)?,
                };
                let ty = deriver.algebra.graph.ty(output).computed();
                let slope = |term| {
                    let slope = number(&mut deriver.algebra, term, ty);
                    deriver.unless_infinite(output, slope)
                };
                rows.push(terms.into_iter().map(slope).collect());
            }
            Ok(rows)
        })
    }

    /// The first `orders` derivatives of `output`, along one arbitrary direction in all that it varies with.
    ///
    /// That is the inner variables, and with `program_varies` whatever else is active.
    pub fn along_any_direction(self, output: Id, orders: usize, program_varies: bool) -> Result<Vec<Id>, Diagnostic> {
        let inner_variables = self.variables;
        let graph = &*self.graph;
        let is_end = |id: Id| is_outside(graph, self.start, id) || inner_variables.contains(&id);
        let upstream = graph::reachable(graph.len(), [output], |id, next| {
            if graph.is_active(id) && !is_end(id) {
                next.extend(graph.varies_with(id));
            }
        });
        let mut ends: Vec<Id> = upstream.into_iter().filter(|&id| graph.is_active(id) && is_end(id)).collect();
        ends.retain(|&id| program_varies || may_vary_with(graph, id, inner_variables));
        let reached = reached_from(graph, 0, ends.iter().copied());
        let start = self.start;
        let is_within = |id: &Id| !is_outside(graph, start, *id) || ends.contains(id);
        let reached: Vec<Id> = reached.into_iter().filter(is_within).collect();

        self.differentiate(&reached, &ends, &[output], |deriver| {
            deriver.ignores_missing_rules = true;
            let mut forward = Forward::unseeded(vec!["probe".into()], Zeros::Guarded);
            for (rank, &end) in ends.iter().enumerate() {
                let component = arbitrary_component(&mut deriver.algebra.graph, end, rank);
                let component = deriver.algebra.graph.hold(component);
                forward.seed(end, deriver.algebra.term(component).map(|term| (0, term)));
            }
            let ty = deriver.algebra.graph.ty(output).computed();
            let mut derivatives = Vec::new();
            let mut latest = output;
            for _ in 0..orders {
                let term = tangents(deriver, &mut forward, 1, latest)?.remove(0);
                latest = number(&mut deriver.algebra, term, ty);
                derivatives.push(latest);
            }
            Ok(derivatives)
        })
    }

    /// Lends the graph to a deriver in which, of the nodes so far, only those that are `reached` from its `ends` vary.
    fn differentiate<T>(self, reached: &[Id], ends: &[Id], outputs: &[Id], work: impl FnOnce(&mut Deriver) -> T) -> T {
        let mut fixed = vec![true; self.graph.len()];
        reached.iter().for_each(|id| fixed[id.index()] = false);
        self.graph.has_inner_derivatives = true;
        let algebra = Algebra::new(std::mem::take(self.graph), self.start, true);
        let mut passes_through: Vec<bool> = (0..algebra.graph.len()).map(|id| fixed.get(id) == Some(&false)).collect();
        ends.iter().for_each(|id| passes_through[id.index()] = false);
        let Inner { start, variables, open_loop, complete_arrays, .. } = self;
        let inner = InnerScope { start, passes_through: &passes_through, variables, open_loop, complete_arrays };
        let scope = Scope { outputs, check: None, inner: Some(inner) };
        let mut deriver = Deriver { fixed, ..Deriver::new(algebra, scope, self.origin) };
        let result = work(&mut deriver);
        *self.graph = deriver.algebra.graph;
        result
    }
}

/// Whether one of some inner variables may reach a node.
pub fn may_vary_with(graph: &Graph, id: Id, inner_variables: &[Id]) -> bool {
    let first = inner_variables.iter().min().map_or(graph.len(), |id| id.index());
    let mut is_reached = false;
    graph::reachable(graph.len(), [id], |id, next| {
        if graph.is_active(id) && id.index() >= first {
            // A loop that is still open may come to carry one.
            is_reached |= inner_variables.contains(&id) || graph.indirect_sources(id).is_some();
            next.extend(graph.varies_with(id));
        }
    });
    is_reached
}

/// Whether a node's number comes from an argument, or from a loop or an array that is older than `start`.
fn is_outside(graph: &Graph, start: Mark, id: Id) -> bool {
    match graph.node(id).op {
        Op::Input { .. } | Op::InputAt(_) | Op::Load(_) => true,
        Op::Carried(carry) | Op::Final(carry) => carry < start.carries,
        Op::Read(access) => access.array < start.arrays,
        _ => false,
    }
}

/// A number of about the size of a node's, or of 1 if that is more. It differs with the `rank`, and with the position that
/// the node reads, so that no two terms of a directional derivative cancel by symmetry.
fn arbitrary_component(graph: &mut Graph, id: Id, rank: usize) -> Id {
    /// 2³² divided by the golden ratio.
    const MULTIPLIER: u32 = 0x9E37_79B9;

    let node = graph.node(id);
    let ty = node.ty.computed();
    let multiplier = graph.constant(MULTIPLIER);
    let mut hash = graph.constant((rank as u32 + 1).wrapping_mul(MULTIPLIER));
    if matches!(node.op, Op::InputAt(_) | Op::Load(_) | Op::Read(_)) {
        for &position in node.operands() {
            let position = graph.cast(position, Scalar::U32);
            let mixed = graph.binary(Binary::Xor, hash, position);
            hash = graph.times(mixed, multiplier);
        }
    }
    let hash = graph.cast(hash, ty);
    let unit = graph.float(ty, 1.0 / f64::from(u32::MAX));
    let half = graph.float(ty, 0.5);
    let factor = graph.add(Op::FMA, ty, &[hash, unit, half]);

    let value = graph.cast(id, ty);
    let size = graph.unary(Unary::Abs, value);
    let one = graph.float(ty, 1.0);
    let infinity = graph.float(ty, f64::INFINITY);
    let is_large = graph.compare(graph::Compare::Gt, size, one);
    let is_finite = graph.compare(graph::Compare::Lt, size, infinity);
    let is_kept = graph.and(is_large, is_finite);
    let size = graph.select(is_kept, size, one);
    graph.binary(Binary::Mul, factor, size)
}

fn forward_from(algebra: &mut Algebra, inputs: &[Id]) -> Forward {
    let labels = inputs.iter().map(|&input| algebra.graph.name(input).unwrap_or("x").to_owned()).collect();
    let seed = |(&input, direction)| (input, direction, algebra.one(algebra.graph.ty(input).computed()));
    Forward::new(inputs.iter().zip(0..).map(seed), labels)
}

/// A node's derivative along each of the directions.
fn tangents(
    deriver: &mut Deriver,
    forward: &mut Forward,
    directions: usize,
    output: Id,
) -> Result<Vec<Option<Term>>, Diagnostic> {
    forward.extend(deriver, &[output])?;
    let mut terms = vec![None; directions];
    for (direction, term) in forward.tangent(output) {
        terms[*direction as usize] = Some(term.clone());
    }
    Ok(terms)
}

/// A gradient by reverse accumulation, where no derivative passes through a loop or memory.
fn straight_sweep(deriver: &mut Deriver, inputs: &[Id], output: Id) -> Result<Vec<Option<Term>>, Diagnostic> {
    let one = deriver.algebra.one(deriver.algebra.graph.ty(output).computed());
    let mut adjoints = BTreeMap::from([(output, one)]);
    let mut found = BTreeMap::new();
    while let Some((id, adjoint)) = adjoints.pop_last() {
        if inputs.contains(&id) {
            found.insert(id, adjoint);
            continue;
        }
        for edge in deriver.reverse_edges(id)?.iter() {
            let term = deriver.follow(edge, &adjoint, deriver.algebra.graph.ty(edge.source));
            let sum = deriver.algebra.add(adjoints.remove(&edge.source), term);
            adjoints.extend(sum.map(|sum| (edge.source, sum)));
        }
        deriver.validate_size()?;
    }
    Ok(inputs.iter().map(|input| found.remove(input)).collect())
}

/// A derivative as a node of type `ty`.
fn number(algebra: &mut Algebra, term: Option<Term>, ty: Scalar) -> Id {
    match term {
        Some(term) => {
            let term = algebra.convert(term, ty);
            algebra.plain_number(&term)
        }
        None => algebra.graph.float(ty, 0.0),
    }
}
