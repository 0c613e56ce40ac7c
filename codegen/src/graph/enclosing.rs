//! Putting a whole program inside one more loop, which takes the directions of its derivatives in turn.

use super::{Graph, Id, Loop, Op, reachable};

/// The number of that loop. It must be below those of all others.
const OUTER: u32 = 0;

impl Graph {
    /// An empty graph for a program, which can later be put inside a loop.
    pub fn for_program() -> Graph {
        let mut graph = Graph::default();
        let once = graph.constant(1usize);
        graph.add_loop(Loop::new(None, once));
        graph
    }

    /// Puts every access to memory, and every loop that the derivatives of `results` pass through, inside a new loop.
    /// Returns the number of that. A loop that needs none of them, as the search for a root does not, stays before it.
    pub fn enclose(&mut self, count: Id, results: &[Id]) -> u32 {
        let enclosed = self.loops_to_enclose(results);
        self.outer = Some(OUTER);
        self.loops[OUTER as usize].count = count;
        for (header, _) in self.loops.iter_mut().zip(enclosed).skip(1).filter(|&(_, is_enclosed)| is_enclosed) {
            header.parent = self.outer;
        }
        self.enclose_demands();
        for id in (0..self.len()).map(Id::new) {
            let node = self.node(id);
            let arguments = self.rules.get(&id).into_iter().flat_map(|rule| &rule.slopes).map(|slope| slope.source);
            let inherited = node.operands().iter().copied().chain(arguments).map(|it| self.scope(it)).max().flatten();
            let own = match node.op {
                Op::Final(carry) => self.loops[self.carries[carry as usize].owner as usize].parent,
                Op::Read(_) | Op::Write(_) => self.outer,
                _ => None,
            };
            self.entries[id.index()].scope = self.scope(id).max(inherited).max(own);
        }
        OUTER
    }

    /// The scope of the program's outermost code.
    pub fn outer(&self) -> Option<u32> {
        self.outer
    }

    /// A node's scope within the program, which leaves out a loop that encloses the program.
    pub fn block(&self, id: Id) -> Option<u32> {
        self.scope(id).filter(|&owner| Some(owner) != self.outer)
    }

    /// For each loop, whether it is an outermost one that must be enclosed.
    fn loops_to_enclose(&self, results: &[Id]) -> Vec<bool> {
        let nodes = || (0..self.len()).map(Id::new);
        let outermost = |id: Id| match self.node(id).op {
            Op::Final(carry) => self.loops_from(Some(self.carries[carry as usize].owner)).last(),
            _ => self.loops_from(self.scope(id)).last(),
        };
        let passed = reachable(self.len(), results.iter().copied(), |id, next| {
            if self.is_active(id) {
                next.extend(self.varies_with(id));
                let slopes = self.rules.get(&id).into_iter().flat_map(|rule| &rule.slopes);
                next.extend(slopes.filter_map(|slope| slope.partial));
            }
        });
        let differentiated = passed.into_iter().filter(|&id| self.is_active(id) && outermost(id).is_some());
        let in_memory = nodes().filter(|&id| self.node(id).op.access().is_some());

        let mut users = vec![Vec::new(); self.len()];
        let mut members = vec![Vec::new(); self.loops.len()];
        for id in nodes() {
            self.needs(id, |source| users[source.index()].push(id));
            let slopes = self.rules.get(&id).into_iter().flat_map(|rule| &rule.slopes);
            slopes.for_each(|slope| users[slope.source.index()].push(id));
            outermost(id).into_iter().for_each(|owner| members[owner as usize].push(id));
        }
        let mut enclosed = vec![false; self.loops.len()];
        let seeds = differentiated.chain(in_memory).chain(self.demanding_counters());
        reachable(self.len(), seeds, |id, next| {
            next.extend(&users[id.index()]);
            if let Some(owner) = outermost(id) {
                enclosed[owner as usize] = true;
                next.append(&mut members[owner as usize]);
            }
        });
        enclosed
    }
}
