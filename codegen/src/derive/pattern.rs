//! Which partials are not structurally zero, found without forming them.

use super::Derivatives;
use crate::base::diagnostic::Diagnostic;
use crate::base::limits;
use crate::graph::Id;

/// The most nodes that a search may visit, counting each time.
const MOST_VISITS: usize = 20_000_000;

/// One partial: an output, and some variables in ascending order.
pub type Indices = (usize, Vec<usize>);

impl Derivatives {
    /// The partials of one order, from 1, that may be other than zero. Only the order below is formed.
    ///
    /// `None` if that, or the search, is past a limit. The error says that there are too many.
    pub fn pattern(&mut self, order: usize) -> Result<Option<Vec<Indices>>, Diagnostic> {
        let Ok(lower) = self.order(order - 1) else { return Ok(None) };
        let roots: Vec<Id> = lower.iter().map(|partial| partial.id).collect();
        let nodes = self.deriver.active_sources(&roots, |_| false)?;

        // There is a search from each of the partials below, or from each variable if those are fewer.
        let is_from_variables = self.variables.len() < roots.len();
        let (starts, ends) = if is_from_variables { (&self.variables, &roots) } else { (&roots, &self.variables) };
        let mut search = Search::new(self.deriver.algebra.graph.len(), ends);
        for id in nodes {
            for source in self.deriver.sources(id)? {
                let (from, to) = if is_from_variables { (source, id) } else { (id, source) };
                search.next[from.index()].push(to);
            }
        }

        let mut pattern = Vec::new();
        for (start, &id) in starts.iter().enumerate() {
            let Some(found) = search.ends_from(id) else { return Ok(None) };
            for end in found {
                let (partial, variable) = if is_from_variables { (&lower[end], start) } else { (&lower[start], end) };
                if partial.variables.last().is_none_or(|&last| last <= variable) {
                    pattern.push((partial.output, [&partial.variables[..], &[variable]].concat()));
                }
            }
            self.validate_count(pattern.len())?;
        }
        Ok(Some(pattern))
    }

    /// Every distinct partial of one order.
    pub fn full_pattern(&self, order: usize) -> Result<Vec<Indices>, Diagnostic> {
        let mut pattern: Vec<Indices> = (0..self.orders[0].len()).map(|output| (output, Vec::new())).collect();
        for _ in 0..order {
            let extend = |(output, variables): Indices| {
                let later = variables.last().copied().unwrap_or(0)..self.variables.len();
                later.map(move |next| (output, [&variables[..], &[next]].concat()))
            };
            pattern = pattern.into_iter().flat_map(extend).take(limits::VALUE_SIZE + 1).collect();
            self.validate_count(pattern.len())?;
        }
        Ok(pattern)
    }

    pub(super) fn validate_count(&self, partials: usize) -> Result<(), Diagnostic> {
        if partials > limits::VALUE_SIZE {
            return Err(self.deriver.too_large(limits::VALUE_SIZE, "partials of one order"));
        }
        Ok(())
    }
}

/// Repeated searches through one directed graph.
struct Search {
    /// For each node, those that it leads to.
    next: Vec<Vec<Id>>,
    /// For each node, its positions among the ends that are looked for.
    ends: Vec<Vec<usize>>,
    /// For each node, the value of `visits` when the last search that saw it began.
    seen: Vec<usize>,
    visits: usize,
}

impl Search {
    fn new(nodes: usize, ends: &[Id]) -> Search {
        let mut search =
            Search { next: vec![Vec::new(); nodes], ends: vec![Vec::new(); nodes], seen: vec![0; nodes], visits: 1 };
        ends.iter().enumerate().for_each(|(position, end)| search.ends[end.index()].push(position));
        search
    }

    /// The ends that can be reached from a node. `None` once the searches have taken too long.
    fn ends_from(&mut self, start: Id) -> Option<Vec<usize>> {
        let this_search = self.visits;
        let mut found = Vec::new();
        let mut pending = vec![start];
        while let Some(id) = pending.pop() {
            self.visits += 1;
            if self.seen[id.index()] != this_search {
                self.seen[id.index()] = this_search;
                found.extend_from_slice(&self.ends[id.index()]);
                pending.extend_from_slice(&self.next[id.index()]);
            }
        }
        (self.visits <= MOST_VISITS).then_some(found)
    }
}
