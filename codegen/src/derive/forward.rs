//! Forward accumulation, in all directions at once and only where a derivative is not structurally zero.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Deriver;
use super::algebra::{Algebra, Term};
use crate::base::diagnostic::Diagnostic;
use crate::base::number::Scalar;
use crate::graph::{Id, Op};

/// A node's derivatives, sorted by direction.
pub type Tangent = Rc<[(u32, Term)]>;

/// Derivatives along one set of directions. They are kept from one order to the next.
pub struct Forward {
    tangents: Vec<Option<Tangent>>,
    /// For each loop variable, the loop variable of each of its derivatives.
    carries: Vec<Option<Vec<(u32, u32)>>>,
    /// The same for each array in memory.
    arrays: FxHashMap<u32, Vec<(u32, u32)>>,
    labels: Vec<String>,
}

impl Forward {
    /// `seeds` gives each variable's derivative along one of the directions that `labels` name.
    pub fn new(seeds: impl IntoIterator<Item = (Id, u32, Term)>, labels: Vec<String>) -> Forward {
        let mut forward = Forward { tangents: Vec::new(), carries: Vec::new(), arrays: FxHashMap::default(), labels };
        seeds.into_iter().for_each(|(variable, direction, term)| forward.seed(variable, Some((direction, term))));
        forward
    }

    /// Gives a variable its derivative along one direction, or none.
    pub fn seed(&mut self, variable: Id, derivative: Option<(u32, Term)>) {
        self.tangents.resize(self.tangents.len().max(variable.index() + 1), None);
        self.tangents[variable.index()] = Some(derivative.into_iter().collect());
    }

    pub fn has_reached(&self, id: Id) -> bool {
        matches!(self.tangents.get(id.index()), Some(Some(_)))
    }

    /// The derivatives of a node that [`Forward::extend`] has reached.
    pub fn tangent(&self, id: Id) -> &[(u32, Term)] {
        self.tangents[id.index()].as_deref().unwrap_or_default()
    }

    /// Differentiates `roots` and all that they depend on.
    pub fn extend(&mut self, deriver: &mut Deriver, roots: &[Id]) -> Result<(), Diagnostic> {
        let cone = deriver.cone(roots, |id| self.has_reached(id))?;
        self.tangents.resize(deriver.algebra.graph.len(), None);
        let reach = self.reach(deriver, &cone)?;
        let carries = self.open_carries(&mut deriver.algebra, &cone, &reach);
        let arrays = self.open_arrays(&mut deriver.algebra, &cone, &reach);
        for &id in &cone {
            self.tangents[id.index()] = Some(self.differentiate(deriver, id)?.into());
            deriver.vet_size()?;
        }
        carries.into_iter().for_each(|carry| self.close_carry(&mut deriver.algebra, carry));
        arrays.into_iter().for_each(|array| self.close_array(&mut deriver.algebra, array));
        Ok(())
    }

    fn differentiate(&self, deriver: &mut Deriver, id: Id) -> Result<Vec<(u32, Term)>, Diagnostic> {
        let node = deriver.algebra.graph.node(id);
        let mut sum: Vec<(u32, Term)> = Vec::new();
        if let Op::Carried(carry) | Op::Final(carry) = node.op {
            for &(direction, derived) in self.carries[carry as usize].iter().flatten() {
                let op = if node.op == Op::Carried(carry) { Op::Carried(derived) } else { Op::Final(derived) };
                let derivative = deriver.algebra.graph.add(op, node.ty.computed(), &[]);
                sum.extend(deriver.algebra.term(derivative).map(|term| (direction, term)));
            }
        }
        if let Op::Read(access) = node.op {
            for &(direction, derived) in self.arrays.get(&access.array).into_iter().flatten() {
                let derivative = deriver.algebra.read_beside(id, access, derived);
                sum.extend(deriver.algebra.term(derivative).map(|term| (direction, term)));
            }
        }
        for edge in deriver.edges(id)?.iter() {
            let mut earlier = std::mem::take(&mut sum).into_iter().peekable();
            for (direction, term) in self.tangent(edge.source) {
                while let Some(entry) = earlier.next_if(|(other, _)| other < direction) {
                    sum.push(entry);
                }
                let before = earlier.next_if(|(other, _)| other == direction).map(|(_, term)| term);
                let term = deriver.follow(edge, term, node.ty);
                sum.extend(deriver.algebra.add(before, term).map(|term| (*direction, term)));
            }
            sum.extend(earlier);
            deriver.algebra.products += sum.len();
        }
        if let Some(name) = deriver.algebra.graph.name(id).map(str::to_owned) {
            for (direction, term) in &sum {
                deriver.suggest_name(term, || format!("{name}_d_{}", self.labels[*direction as usize]));
            }
        }
        Ok(sum)
    }

    /// The directions that can reach each node, if `cone` has loop variables or arrays, which must know theirs in advance.
    fn reach(&mut self, deriver: &mut Deriver, cone: &[Id]) -> Result<Vec<Vec<u32>>, Diagnostic> {
        let graph = &deriver.algebra.graph;
        self.carries.resize(graph.carries.len(), None);
        let is_new = |&id: &Id| match graph.node(id).op {
            Op::Carried(carry) | Op::Final(carry) => self.carries[carry as usize].is_none(),
            op => matches!(op, Op::Stored(_)),
        };
        if !cone.iter().any(is_new) {
            return Ok(Vec::new());
        }
        let mut reach: Vec<Vec<u32>> = (0..self.tangents.len())
            .map(|id| self.tangent(Id::new(id)).iter().map(|entry| entry.0).collect())
            .collect();
        for (array, stored) in (0..).zip(&graph.arrays) {
            reach[stored.node.index()].extend(self.arrays.get(&array).into_iter().flatten().map(|entry| entry.0));
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &id in cone {
                let mut directions: Vec<u32> =
                    deriver.sources(id)?.into_iter().flat_map(|source| reach[source.index()].iter().copied()).collect();
                deriver.algebra.products += 1 + directions.len() / 4;
                directions.sort_unstable();
                directions.dedup();
                changed |= directions.len() > reach[id.index()].len();
                // An array comes before its writes, and a pass for each of a long series of arrays would be slow.
                if let Op::Write(access) = deriver.algebra.graph.node(id).op {
                    let array = &mut reach[deriver.algebra.graph.arrays[access.array as usize].node.index()];
                    if array.is_empty() {
                        array.clone_from(&directions);
                    }
                }
                reach[id.index()] = directions;
                deriver.vet_size()?;
            }
        }
        Ok(reach)
    }

    /// Gives each loop variable in `cone` one more for every direction that can reach it, and lists those variables.
    fn open_carries(&mut self, algebra: &mut Algebra, cone: &[Id], reach: &[Vec<u32>]) -> Vec<u32> {
        let mut opened = Vec::new();
        for &id in cone {
            if let Op::Carried(carry) | Op::Final(carry) = algebra.graph.node(id).op
                && self.carries[carry as usize].is_none()
            {
                let (owner, ty) = (algebra.graph.carries[carry as usize].owner, algebra.graph.ty(id).computed());
                let (zero, nowhere) = (algebra.graph.float(ty, 0.0), algebra.graph.constant(false));
                let derive = |&direction: &u32| {
                    let (derived, support) = (algebra.graph.carry(owner, zero), algebra.graph.carry(owner, nowhere));
                    algebra.graph.add(Op::Carried(support), Scalar::Bool, &[]);
                    algebra.carried_supports.insert(derived, support);
                    (direction, derived)
                };
                self.carries[carry as usize] = Some(reach[id.index()].iter().map(derive).collect());
                opened.push(carry);
            }
        }
        opened
    }

    /// The same for arrays.
    fn open_arrays(&mut self, algebra: &mut Algebra, cone: &[Id], reach: &[Vec<u32>]) -> Vec<u32> {
        let open = |&id: &Id| {
            let Op::Stored(array) = algebra.graph.node(id).op else { return None };
            let derive = |&direction: &u32| (direction, algebra.derived_array(array, &self.labels[direction as usize]));
            self.arrays.insert(array, reach[id.index()].iter().map(derive).collect());
            Some(array)
        };
        cone.iter().filter_map(open).collect()
    }

    fn close_array(&self, algebra: &mut Algebra, array: u32) {
        for write in algebra.graph.arrays[array as usize].writes.clone() {
            let node = algebra.graph.node(write);
            let (Op::Write(access), &[_, number, _]) = (node.op, node.operands()) else { continue };
            for &(direction, derived) in &self.arrays[&array] {
                algebra.write_beside(write, access, derived, self.along(number, direction));
            }
        }
    }

    fn along(&self, id: Id, direction: u32) -> Option<&Term> {
        let tangent = self.tangent(id);
        tangent.binary_search_by_key(&direction, |entry| entry.0).ok().map(|found| &tangent[found].1)
    }

    /// Fills in the first and next values of a loop variable's derivatives, which start as zero.
    fn close_carry(&self, algebra: &mut Algebra, carry: u32) {
        let primal = algebra.graph.carries[carry as usize];
        for &(direction, derived) in self.carries[carry as usize].iter().flatten() {
            let support = algebra.carried_supports[&derived] as usize;
            let zero = (algebra.graph.carries[derived as usize].init, algebra.graph.carries[support].init);
            let [init, next] = [primal.init, primal.next].map(|id| {
                self.along(id, direction).map_or(zero, |term| (algebra.node(term), algebra.support_of(term)))
            });
            let carries = &mut algebra.graph.carries;
            (carries[derived as usize].init, carries[derived as usize].next) = (init.0, next.0);
            (carries[support].init, carries[support].next) = (init.1, next.1);
        }
    }
}
