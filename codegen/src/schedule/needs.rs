//! Adding to a kernel's roots the need of each extent that it uses.

use std::borrow::Cow;

use super::Wanted;
use crate::base::number::Scalar;
use crate::base::signature::{Access, Argument};
use crate::graph::{Compare, Graph, Id, Op};

pub struct Roots {
    /// The numbers of the outputs, the check, and the needs. There is a check if there is any need.
    pub roots: Vec<Id>,
    /// The graph's number for the extent of each need.
    pub extents: Vec<u32>,
}

pub fn roots(graph: &mut Cow<Graph>, wanted: &Wanted, arguments: &[Argument]) -> Roots {
    let mut numbers = wanted.numbers.clone();
    let mut extents = Vec::new();
    let mut needs = Vec::new();

    // What a need is computed from may use further extents.
    while graph.has_extents() {
        let live = graph.live(wanted.nodes(graph).into_iter().chain(needs.iter().copied()));
        let logs = wanted.streams.iter().filter_map(|stream| stream.log);
        let used: Vec<u32> = live.into_iter().filter_map(|id| extent_of(graph, id)).chain(logs).collect();
        let known = extents.len();
        for extent in used {
            if !extents.contains(&extent) {
                extents.push(extent);
                needs.push(graph.to_mut().need(extent, None));
            }
        }
        if extents.len() == known {
            break;
        }
    }

    let mut check = wanted.check;
    if !extents.is_empty() {
        let graph = graph.to_mut();
        check.get_or_insert_with(|| graph.constant(0u32));
        let is_void = is_void(graph, &extents, &needs);
        keep_arguments(graph, &mut numbers, arguments, is_void);
    }
    Roots { roots: numbers.into_iter().chain(check).chain(needs).collect(), extents }
}

fn extent_of(graph: &Graph, id: Id) -> Option<u32> {
    match graph.node(id).op {
        Op::Capacity(extent) => Some(extent),
        Op::Stored(array) => graph.arrays[array as usize].size.extent,
        _ => None,
    }
}

/// Whether the row will be computed again.
fn is_void(graph: &mut Graph, extents: &[u32], needs: &[Id]) -> Id {
    let mut is_void = graph.add(Op::Rehearsal, Scalar::Bool, &[]);
    for (&extent, &need) in extents.iter().zip(needs) {
        let capacity = graph.capacity(extent);
        let is_short = graph.compare(Compare::Gt, need, capacity);
        is_void = graph.or(is_void, is_short);
    }
    is_void
}

/// Has the updated arguments, whose new values are the last `numbers`, keep their old ones where `is_void` holds.
fn keep_arguments(graph: &mut Graph, numbers: &mut [Id], arguments: &[Argument], is_void: Id) {
    let mut old = Vec::new();
    for (argument, updated) in (0..).zip(arguments).filter(|(_, argument)| argument.access == Access::Update) {
        let elements = 0..updated.field.count() as u32;
        old.extend(elements.map(|element| graph.add(Op::Input { argument, element }, updated.field.ty, &[])));
    }
    for (number, old) in numbers.iter_mut().rev().zip(old.into_iter().rev()) {
        *number = graph.select(is_void, old, *number);
    }
}
