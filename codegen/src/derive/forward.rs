//! Forward accumulation, in all directions at once and only where a derivative is not structurally zero.

use std::rc::Rc;

use super::Deriver;
use super::algebra::{Algebra, Term};
use crate::diagnostic::Diagnostic;
use crate::graph::{Id, Op};
use crate::number::Scalar;

/// A node's derivatives, sorted by direction.
pub type Tangent = Rc<[(u32, Term)]>;

/// Derivatives along one set of directions. They are kept from one order to the next.
pub struct Forward {
    tangents: Vec<Option<Tangent>>,
    /// For each loop variable, the loop variable of each of its derivatives.
    carries: Vec<Option<Vec<(u32, u32)>>>,
    labels: Vec<String>,
}

impl Forward {
    /// `seeds` gives each variable's derivative along one of the directions that `labels` name.
    pub fn new(seeds: impl IntoIterator<Item = (Id, u32, Term)>, labels: Vec<String>) -> Forward {
        let mut forward = Forward { tangents: Vec::new(), carries: Vec::new(), labels };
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
        let opened = self.open_carries(deriver, &cone)?;
        for &id in &cone {
            self.tangents[id.index()] = Some(self.differentiate(deriver, id)?.into());
            deriver.vet_size()?;
        }
        opened.into_iter().for_each(|carry| self.close_carry(&mut deriver.algebra, carry));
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

    /// Gives each loop variable in `cone` one more for every direction that can reach it, and lists those variables.
    fn open_carries(&mut self, deriver: &mut Deriver, cone: &[Id]) -> Result<Vec<u32>, Diagnostic> {
        let graph = &deriver.algebra.graph;
        self.carries.resize(graph.carries.len(), None);
        let carry_of = |&id: &Id| match graph.node(id).op {
            Op::Carried(carry) | Op::Final(carry) if self.carries[carry as usize].is_none() => Some((id, carry)),
            _ => None,
        };
        let variables: Vec<(Id, u32)> = cone.iter().filter_map(carry_of).collect();
        if variables.is_empty() {
            return Ok(Vec::new());
        }
        let mut reach: Vec<Vec<u32>> = (0..self.tangents.len())
            .map(|id| self.tangent(Id::new(id)).iter().map(|entry| entry.0).collect())
            .collect();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &id in cone {
                let mut directions: Vec<u32> =
                    deriver.sources(id)?.into_iter().flat_map(|source| reach[source.index()].iter().copied()).collect();
                deriver.algebra.products += 1 + directions.len() / 4;
                directions.sort_unstable();
                directions.dedup();
                changed |= directions.len() > reach[id.index()].len();
                reach[id.index()] = directions;
                deriver.vet_size()?;
            }
        }
        let mut opened = Vec::new();
        for (id, carry) in variables {
            if self.carries[carry as usize].is_none() {
                let algebra = &mut deriver.algebra;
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
        Ok(opened)
    }

    /// Fills in the first and next values of a loop variable's derivatives, which start as zero.
    fn close_carry(&self, algebra: &mut Algebra, carry: u32) {
        let primal = algebra.graph.carries[carry as usize];
        for &(direction, derived) in self.carries[carry as usize].iter().flatten() {
            let support = algebra.carried_supports[&derived] as usize;
            let zero = (algebra.graph.carries[derived as usize].init, algebra.graph.carries[support].init);
            let [init, next] = [primal.init, primal.next].map(|id| {
                let tangent = self.tangent(id);
                let term = tangent.binary_search_by_key(&direction, |entry| entry.0).map(|found| &tangent[found].1);
                term.map_or(zero, |term| (algebra.node(term), algebra.support_of(term)))
            });
            let carries = &mut algebra.graph.carries;
            (carries[derived as usize].init, carries[derived as usize].next) = (init.0, next.0);
            (carries[support].init, carries[support].next) = (init.1, next.1);
        }
    }
}
