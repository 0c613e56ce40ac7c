//! Recognising parts of a derivative that reach each number of their argument once, as `w[k * d + j]` does in loops over
//! `k` and over `j` in `0..d`. They need not be summed, so they need no memory.

use std::collections::BTreeMap;

use crate::base::signature::{Argument, Axes};
use crate::derive::Part;
use crate::graph::{Binary, Graph, Id, Op};

/// How many operations deep a position is taken apart, and how many a count may have.
const DEEPEST_POSITION: usize = 12;
const LARGEST_COUNT: usize = 256;

/// A constant times some nodes from outside the program's loops.
#[derive(Clone, PartialEq)]
struct Product {
    constant: u64,
    /// In ascending order.
    nodes: Vec<Id>,
}

/// A position: a constant, plus each of some loops' counters times its stride.
#[derive(Default)]
struct Affine {
    constant: u64,
    strides: BTreeMap<u32, Product>,
}

/// If the parts are at the positions from 0 to some end, once each and in all rows alike, gives that end.
pub fn covered(graph: &mut Graph, parts: &[Part], width: usize, arguments: &[Argument]) -> Option<Id> {
    let Some(first) = parts.first() else { return Some(graph.constant(0usize)) };
    let position = |part: &Part| {
        let position = part.site.position(graph, width);
        Affine::of(graph, position, DEEPEST_POSITION).filter(|_| part.scope == first.scope)
    };
    let mut positions: Vec<Affine> = parts.iter().map(position).collect::<Option<_>>()?;
    positions.sort_by_key(|position| position.constant);
    let strides = &positions[0].strides;
    if !positions
        .iter()
        .zip(0..)
        .all(|(position, constant)| position.constant == constant && position.strides == *strides)
    {
        return None;
    }

    // The parts cover a run. One of the loops must step by just that run, another by what those two cover, and so on.
    let mut loops: Vec<u32> = graph.loops_from(first.scope).filter(|&owner| Some(owner) != graph.outer()).collect();
    let mut covered = Product { constant: parts.len() as u64, nodes: Vec::new() };
    while !loops.is_empty() {
        let next = loops.iter().position(|owner| strides.get(owner) == Some(&covered))?;
        let header = &graph.loops[loops.swap_remove(next) as usize];
        let count = header.full_count.unwrap_or(header.count);
        let is_alike = [header.count, count].into_iter().all(|count| is_same_in_all_rows(graph, count, arguments));
        if header.reached.is_some() || header.stop.is_some() || graph.block(count).is_some() || !is_alike {
            return None;
        }
        covered = covered.times(&Product::of(graph, count, DEEPEST_POSITION))?;
    }

    let constant = graph.constant(covered.constant as usize);
    Some(covered.nodes.into_iter().fold(constant, |product, node| graph.times(product, node)))
}

/// Whether a node is plain arithmetic on what all rows share. The result of a loop is not: a refused row may have left it.
fn is_same_in_all_rows(graph: &Graph, id: Id, arguments: &[Argument]) -> bool {
    let mut pending = vec![id];
    for _ in 0..LARGEST_COUNT {
        let Some(next) = pending.pop() else { return true };
        let node = graph.node(next);
        match node.op {
            Op::Input { argument, .. } | Op::InputAt(argument) | Op::Load(argument)
                if arguments[argument as usize].axes != Axes::None =>
            {
                return false;
            }
            Op::Carried(_) | Op::Final(_) | Op::Read(_) | Op::Any { .. } => return false,
            _ => {}
        }
        pending.extend(node.operands());
    }
    false
}

impl Product {
    fn of(graph: &Graph, id: Id, depth: usize) -> Product {
        let node = graph.node(id);
        let of_factors = match (node.op, node.operands()) {
            (Op::Const(number), _) => Some(Product { constant: number.to_bits(), nodes: Vec::new() }),
            (Op::Binary(Binary::Mul), &[a, b]) if depth > 0 => {
                Product::of(graph, a, depth - 1).times(&Product::of(graph, b, depth - 1))
            }
            _ => None,
        };
        of_factors.unwrap_or(Product { constant: 1, nodes: vec![id] })
    }

    /// `None` if the constant overflows.
    fn times(&self, other: &Product) -> Option<Product> {
        let mut nodes = [&self.nodes[..], &other.nodes].concat();
        nodes.sort_unstable();
        Some(Product { constant: self.constant.checked_mul(other.constant)?, nodes })
    }
}

impl Affine {
    fn of(graph: &Graph, id: Id, depth: usize) -> Option<Affine> {
        let node = graph.node(id);
        let inner = |operand: Id| Affine::of(graph, operand, depth.checked_sub(1)?);
        match (node.op, node.operands()) {
            (Op::Const(number), _) => Some(Affine { constant: number.to_bits(), ..Affine::default() }),
            (Op::Counter(owner), _) => {
                Some(Affine { constant: 0, strides: [(owner, Product { constant: 1, nodes: Vec::new() })].into() })
            }
            (Op::Binary(Binary::Add), &[a, b]) => inner(a)?.plus(inner(b)?),
            (Op::Binary(Binary::Mul), &[a, b]) if graph.block(b).is_none() => {
                inner(a)?.times(&Product::of(graph, b, depth))
            }
            (Op::Binary(Binary::Mul), &[a, b]) if graph.block(a).is_none() => {
                inner(b)?.times(&Product::of(graph, a, depth))
            }
            _ => None,
        }
    }

    /// `None` if a counter is in both.
    fn plus(mut self, other: Affine) -> Option<Affine> {
        self.constant = self.constant.checked_add(other.constant)?;
        other.strides.into_iter().all(|(owner, stride)| self.strides.insert(owner, stride).is_none()).then_some(self)
    }

    fn times(self, factor: &Product) -> Option<Affine> {
        if self.constant != 0 && !factor.nodes.is_empty() {
            return None;
        }
        let scaled = |(owner, stride): (u32, Product)| Some((owner, stride.times(factor)?));
        let strides = self.strides.into_iter().map(scaled).collect::<Option<_>>()?;
        Some(Affine { constant: self.constant.checked_mul(factor.constant)?, strides })
    }
}
