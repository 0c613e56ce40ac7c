//! The forward order of each block's nodes, writes and loops, which a sweep goes through backwards.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::plan::Plan;
use crate::graph::{Graph, Id, Op};

/// One step of a block.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Item {
    Node(Id),
    Write(Id),
    Loop(u32),
}

/// The items of each loop that is reversed, and of the code outside any. `nodes` are those that derivatives pass through.
pub fn blocks(graph: &Graph, plan: &Plan, nodes: &[Id]) -> FxHashMap<Option<u32>, Vec<Item>> {
    let is_placed = |&id: &Id| !matches!(graph.node(id).op, Op::Stored(_) | Op::Write(_));
    let writes = plan.resets.union(&plan.undone_writes).copied();
    let mut members: Vec<Id> = nodes.iter().copied().filter(is_placed).chain(writes).collect();
    members.sort_unstable();

    // Lowering numbers the nodes in the order of the program. So a loop goes where the last of its nodes is.
    let mut blocks: FxHashMap<Option<u32>, Vec<Item>> = FxHashMap::default();
    let mut placed = FxHashSet::default();
    for &id in members.iter().rev() {
        for (block, item) in holders(graph, plan, id) {
            if placed.insert(item) {
                blocks.entry(block).or_default().push(item);
            }
            if let Item::Loop(owner) = item {
                blocks.entry(Some(owner)).or_default();
            }
        }
    }
    blocks.values_mut().for_each(|items| items.reverse());

    // An inner derivative adds nodes to loops and writes to memory after others have used them.
    if graph.has_inner_derivatives {
        let constraints = Constraints::new(graph, plan, &members);
        blocks.values_mut().for_each(|items| *items = constraints.sorted(items));
    }
    blocks
}

/// The item that a node is, if any, and the loops that hold it, each with its block. The innermost comes first.
fn holders(graph: &Graph, plan: &Plan, id: Id) -> Vec<(Option<u32>, Item)> {
    let (own, innermost) = match graph.node(id).op {
        Op::Carried(_) => (None, graph.block(id)),
        Op::Final(carry) if !plan.forward_results.contains(&id) => (None, Some(graph.carries[carry as usize].owner)),
        Op::Write(_) => (Some(Item::Write(id)), graph.block(id)),
        _ => (Some(Item::Node(id)), graph.block(id)),
    };
    let is_inside = |owner: &u32| Some(*owner) != graph.outer();
    let in_parent = |owner: u32| (graph.loops[owner as usize].parent.filter(is_inside), Item::Loop(owner));
    let loops = graph.loops_from(innermost).filter(is_inside).map(in_parent);
    own.map(|item| (graph.block(id), item)).into_iter().chain(loops).collect()
}

/// What must come before what, within each block.
#[derive(Default)]
struct Constraints {
    /// The items whose values each item uses.
    sources: FxHashMap<Item, Vec<Item>>,
    /// The times of each item's first and last access to memory.
    times: FxHashMap<Item, (u32, u32)>,
}

/// What the search in [`Constraints::sorted`] visits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Vertex {
    Item(Item),
    /// All the items whose accesses have these times.
    Period((u32, u32)),
}

impl Constraints {
    fn new(graph: &Graph, plan: &Plan, members: &[Id]) -> Constraints {
        let mut constraints = Constraints::default();
        for &id in members {
            let own = holders(graph, plan, id);
            let sources = match graph.node(id).op {
                Op::Carried(_) | Op::Final(_) | Op::Write(_) if !plan.forward_results.contains(&id) => {
                    graph.indirect_sources(id).unwrap_or_default()
                }
                _ => plan.edges(id).iter().map(|edge| edge.source).collect(),
            };
            for source in sources.into_iter().filter(|source| members.binary_search(source).is_ok()) {
                for (block, earlier) in holders(graph, plan, source) {
                    let later = own.iter().find(|&&(other, item)| other == block && item != earlier);
                    if let Some(&(_, later)) = later {
                        constraints.sources.entry(later).or_default().push(earlier);
                    }
                }
            }
            if let Some(access) = graph.node(id).op.access() {
                for (_, item) in own {
                    let (first, last) = constraints.times.entry(item).or_insert((access.time, access.time));
                    *first = access.time.min(*first);
                    *last = access.time.max(*last);
                }
            }
        }
        constraints
    }

    /// The items of a block, each moved forward as far as the constraints make it.
    fn sorted(&self, items: &[Item]) -> Vec<Item> {
        let mut periods: BTreeMap<(u32, u32), Vec<Item>> = BTreeMap::new();
        for item in items {
            if let Some(&period) = self.times.get(item) {
                periods.entry(period).or_default().push(*item);
            }
        }
        let before = |vertex: Vertex| -> Vec<Vertex> {
            match vertex {
                Vertex::Period(period) => periods[&period].iter().copied().map(Vertex::Item).collect(),
                Vertex::Item(item) => {
                    let earlier = self.times.get(&item).and_then(|own| periods.range(..own).next_back());
                    let sources = self.sources.get(&item).into_iter().flatten().copied().map(Vertex::Item);
                    sources.chain(earlier.map(|(&period, _)| Vertex::Period(period))).collect()
                }
            }
        };

        let mut sorted = Vec::new();
        let mut seen = FxHashSet::default();
        // Each vertex comes up twice: to be searched from, and then to be placed.
        let mut pending: Vec<(Vertex, bool)> = items.iter().rev().map(|&item| (Vertex::Item(item), false)).collect();
        while let Some((vertex, is_searched)) = pending.pop() {
            match vertex {
                Vertex::Item(item) if is_searched => sorted.push(item),
                _ if !is_searched && seen.insert(vertex) => {
                    pending.push((vertex, true));
                    pending.extend(before(vertex).into_iter().rev().map(|earlier| (earlier, false)));
                }
                _ => {}
            }
        }
        sorted
    }
}
