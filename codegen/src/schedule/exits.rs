//! Deciding how rows leave a loop that they have no use for: one on a side not taken, or after a failed check.
//!
//! If the loop runs alike in all rows, then such a row goes along for as long as any row beside it needs the loop. That
//! costs nothing, and the lanes of a tile stay together. Otherwise the row leaves at once.

use std::borrow::Cow;

use super::Wanted;
use crate::base::number::Scalar;
use crate::base::signature::Argument;
use crate::graph::{Graph, Id, Op};

/// Folds the exits of each loop into its count and its `stop`.
pub fn settle(graph: &mut Cow<Graph>, roots: &[Id], wanted: &Wanted, arguments: &[Argument]) {
    if graph.loops.iter().all(|header| header.exits().next().is_none()) {
        return;
    }
    let live = graph.live(roots.iter().copied().chain(wanted.sinks(graph)));
    let differs = graph.differing(&live, arguments);

    let mut holds_emits = vec![false; graph.loops.len()];
    for stream in wanted.streams.iter().filter(|stream| stream.log.is_none()) {
        for &write in &graph.arrays[stream.array as usize].writes {
            graph.loops_from(graph.scope(write)).for_each(|owner| holds_emits[owner as usize] = true);
        }
    }

    let graph = graph.to_mut();
    for (owner, is_exact) in holds_emits.into_iter().enumerate() {
        let header = graph.loops[owner].clone();
        let is_alike = !header.stop.into_iter().chain([header.count]).any(|id| differs[id.index()]);
        // `is_exact` is needed even for a condition that is alike: a refused row may have left the loop that gave it.
        let needs_any = is_alike && (is_exact || header.exits().any(|id| differs[id.index()]));
        let any = |graph: &mut Graph, condition: Id| match needs_any {
            true => graph.add(Op::Any { is_exact }, Scalar::Bool, &[condition]),
            false => condition,
        };

        let mut runs = header.reached.unwrap_or_else(|| graph.constant(true));
        if let Some(failed) = header.failed {
            let passed = graph.not(failed);
            runs = graph.and(runs, passed);
        }
        let starts = any(graph, runs);
        let zero = graph.constant(0usize);
        let count = graph.select(starts, header.count, zero);

        let mut stop = header.stop;
        if let Some(failing) = header.failing {
            let passing = graph.not(failing);
            let is_useful = if needs_any { graph.and(runs, passing) } else { passing };
            let goes_on = any(graph, is_useful);
            let leaves = graph.not(goes_on);
            stop = Some(stop.map_or(leaves, |stop| graph.or(stop, leaves)));
        }

        let settled = &mut graph.loops[owner];
        settled.count = count;
        settled.stop = stop;
        settled.stops_only_when_void = header.stop.is_none();
        settled.reached = None;
        settled.failed = None;
        settled.failing = None;
    }
}
