//! Forward accumulation, in all directions at once and only where a derivative is not structurally zero.
//!
//! A loop variable or an array in memory is read before all that it is given has been differentiated. So each is first
//! *opened*, which adds a variable or an array for every direction that can reach it, and *closed* at the end, which
//! fills those in.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Deriver;
use super::algebra::{Algebra, Term};
use crate::base::diagnostic::Diagnostic;
use crate::base::number::Scalar;
use crate::graph::{Access, Id, Op};

/// Merging this many directions into a set counts as one product towards the limit.
const DIRECTIONS_PER_PRODUCT: usize = 4;

/// A node's derivatives, each with its direction, in ascending order of those.
pub type Tangent = Rc<[(u32, Term)]>;

/// Derivatives along one set of directions. They are kept from one order to the next.
pub struct Forward {
    /// For each node that has been differentiated.
    tangents: Vec<Option<Tangent>>,
    /// For each loop variable that has been opened, the loop variables of its derivatives.
    carries: Vec<Option<Vec<Derived>>>,
    /// For each array that has been opened, the arrays of its derivatives.
    arrays: FxHashMap<u32, Vec<Derived>>,
    /// The name of each direction.
    labels: Vec<String>,
    zeros: Zeros,
}

/// How a derivative that is zero keeps an infinite slope from making it NaN.
#[derive(Clone, Copy, PartialEq)]
pub enum Zeros {
    /// It has a guard, which goes with it through products, loops and memory.
    Guarded,
    /// It is compared with 0 before the slope of a quotient, a root or a function multiplies it. That takes half the work.
    ///
    /// It serves only for the last of several derivatives. A product with an infinite factor, or an infinite slope behind a
    /// number that only happens to be 0, has then made an earlier one NaN.
    Compared,
}

/// The loop variable or the array that holds another's derivative along one direction.
#[derive(Clone, Copy)]
struct Derived {
    direction: u32,
    number: u32,
}

impl Forward {
    /// `seeds` gives each variable's derivative along one of the directions that `labels` name.
    pub fn new(seeds: impl IntoIterator<Item = (Id, u32, Term)>, labels: Vec<String>) -> Forward {
        let mut forward = Forward::unseeded(labels, Zeros::Guarded);
        for (variable, direction, term) in seeds {
            forward.seed(variable, Some((direction, term)));
        }
        forward
    }

    pub fn unseeded(labels: Vec<String>, zeros: Zeros) -> Forward {
        Forward { tangents: Vec::new(), carries: Vec::new(), arrays: FxHashMap::default(), labels, zeros }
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
        let nodes = deriver.active_sources(roots, |id| self.has_reached(id))?;
        self.tangents.resize(deriver.algebra.graph.len(), None);
        let directions = self.reaching_directions(deriver, &nodes)?;
        let carries = self.open_carries(deriver, &nodes, &directions)?;
        let arrays = self.open_arrays(deriver, &nodes, &directions)?;
        for &id in &nodes {
            self.tangents[id.index()] = Some(self.differentiate(deriver, id)?.into());
            deriver.validate_size()?;
        }
        for carry in carries {
            self.close_carry(&mut deriver.algebra, carry);
        }
        for array in arrays {
            self.close_array(deriver, array)?;
        }
        Ok(())
    }

    fn differentiate(&self, deriver: &mut Deriver, id: Id) -> Result<Vec<(u32, Term)>, Diagnostic> {
        let node = deriver.algebra.graph.node(id);
        let mut sum: Vec<(u32, Term)> = Vec::new();
        if let Op::Carried(carry) | Op::Final(carry) = node.op {
            for &Derived { direction, number } in self.carries[carry as usize].iter().flatten() {
                let op = if node.op == Op::Carried(carry) { Op::Carried(number) } else { Op::Final(number) };
                let derivative = deriver.algebra.graph.add(op, node.ty.computed(), &[]);
                sum.extend(deriver.algebra.term(derivative).map(|term| (direction, term)));
            }
        }
        if let Op::Read(access) = node.op {
            for &Derived { direction, number } in self.arrays.get(&access.array).into_iter().flatten() {
                let derivative = deriver.algebra.read_beside(id, access, number);
                sum.extend(deriver.algebra.term(derivative).map(|term| (direction, term)));
            }
        }
        for edge in deriver.edges(id)?.iter() {
            // Merges this edge's terms into the sum so far. Both are in ascending order of direction.
            let mut earlier = std::mem::take(&mut sum).into_iter().peekable();
            for (direction, term) in self.tangent(edge.source) {
                while let Some(entry) = earlier.next_if(|(other, _)| other < direction) {
                    sum.push(entry);
                }
                let before = earlier.next_if(|(other, _)| other == direction).map(|(_, term)| term);
                let term = match self.zeros {
                    Zeros::Guarded => deriver.follow(edge, term, node.ty),
                    Zeros::Compared => deriver.follow_compared(edge, term, id),
                };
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

    /// For each node of the graph, the directions that can reach it. It is empty if none of `nodes` must be opened.
    fn reaching_directions(&mut self, deriver: &mut Deriver, nodes: &[Id]) -> Result<Vec<Vec<u32>>, Diagnostic> {
        let graph = &deriver.algebra.graph;
        self.carries.resize(graph.carries.len(), None);
        let must_be_opened = |&id: &Id| match graph.node(id).op {
            Op::Carried(carry) | Op::Final(carry) => self.carries[carry as usize].is_none(),
            op => matches!(op, Op::Stored(_)),
        };
        if !nodes.iter().any(must_be_opened) {
            return Ok(Vec::new());
        }
        let known = |id: usize| self.tangent(Id::new(id)).iter().map(|&(direction, _)| direction).collect();
        let mut reaching: Vec<Vec<u32>> = (0..self.tangents.len()).map(known).collect();
        for (number, array) in (0..).zip(&graph.arrays) {
            let derived = self.arrays.get(&number).into_iter().flatten();
            reaching[array.node.index()].extend(derived.map(|derived| derived.direction));
        }
        loop {
            let mut has_grown = false;
            for &id in nodes {
                let sources = deriver.sources(id)?.into_iter();
                let mut directions: Vec<u32> = sources.flat_map(|it| reaching[it.index()].iter().copied()).collect();
                deriver.algebra.products += 1 + directions.len() / DIRECTIONS_PER_PRODUCT;
                directions.sort_unstable();
                directions.dedup();
                has_grown |= directions.len() > reaching[id.index()].len();
                // An array's node comes before its writes. Passing directions back to it at once saves a whole round
                // for each array in a long series.
                if let Op::Write(access) = deriver.algebra.graph.node(id).op {
                    let array = &mut reaching[deriver.algebra.graph.arrays[access.array as usize].node.index()];
                    if array.is_empty() {
                        array.clone_from(&directions);
                    }
                }
                reaching[id.index()] = directions;
                deriver.validate_size()?;
            }
            if !has_grown {
                return Ok(reaching);
            }
        }
    }

    /// Opens the loop variables among `nodes`, and lists them. A derivative may have a second variable, for its guard.
    fn open_carries(
        &mut self,
        deriver: &mut Deriver,
        nodes: &[Id],
        directions: &[Vec<u32>],
    ) -> Result<Vec<u32>, Diagnostic> {
        let mut opened = Vec::new();
        for &id in nodes {
            let algebra = &mut deriver.algebra;
            let (Op::Carried(carry) | Op::Final(carry)) = algebra.graph.node(id).op else { continue };
            if self.carries[carry as usize].is_some() {
                continue;
            }
            let owner = algebra.graph.carries[carry as usize].owner;
            let zero = algebra.graph.float(algebra.graph.ty(id).computed(), 0.0);
            let never = algebra.graph.constant(false);
            let derive = |&direction: &u32| {
                let number = algebra.graph.carry(owner, zero);
                if self.zeros == Zeros::Guarded {
                    let guard = algebra.graph.carry(owner, never);
                    algebra.graph.add(Op::Carried(guard), Scalar::Bool, &[]);
                    algebra.carried_guards.insert(number, guard);
                }
                Derived { direction, number }
            };
            self.carries[carry as usize] = Some(directions[id.index()].iter().map(derive).collect());
            opened.push(carry);
            deriver.validate_size()?;
        }
        Ok(opened)
    }

    /// Opens the arrays among `nodes`, and lists them.
    fn open_arrays(
        &mut self,
        deriver: &mut Deriver,
        nodes: &[Id],
        directions: &[Vec<u32>],
    ) -> Result<Vec<u32>, Diagnostic> {
        let mut opened = Vec::new();
        for &id in nodes {
            let Op::Stored(array) = deriver.algebra.graph.node(id).op else { continue };
            let derive = |&direction: &u32| {
                let number = deriver.algebra.derivative_array(array, &self.labels[direction as usize], self.zeros);
                Derived { direction, number }
            };
            self.arrays.insert(array, directions[id.index()].iter().map(derive).collect());
            opened.push(array);
            deriver.validate_size()?;
        }
        Ok(opened)
    }

    /// Fills in the first and next values of a loop variable's derivatives and of their guards. Where there is no
    /// derivative, they keep the zero and the `false` that they were opened with.
    fn close_carry(&self, algebra: &mut Algebra, carry: u32) {
        let value = algebra.graph.carries[carry as usize];
        for &Derived { direction, number } in self.carries[carry as usize].iter().flatten() {
            let derivative = number as usize;
            let guard = algebra.carried_guards.get(&number).map(|&guard| guard as usize);
            if let Some(term) = self.along(value.init, direction) {
                algebra.graph.carries[derivative].init = algebra.node(term);
                if let Some(guard) = guard {
                    algebra.graph.carries[guard].init = algebra.guard_of(term);
                }
            }
            if let Some(term) = self.along(value.next, direction) {
                algebra.graph.carries[derivative].next = algebra.node(term);
                if let Some(guard) = guard {
                    algebra.graph.carries[guard].next = algebra.guard_of(term);
                }
            }
        }
    }

    /// Writes the derivatives of each number that is written to an array.
    fn close_array(&self, deriver: &mut Deriver, array: u32) -> Result<(), Diagnostic> {
        for (id, access, write) in deriver.algebra.graph.writes_to(array) {
            let scope = deriver.algebra.graph.scope(id);
            for &Derived { direction, number } in &self.arrays[&array] {
                let derivative = self.along(write.number, direction);
                deriver.algebra.write_derivative(Access { array: number, ..access }, scope, write, derivative);
            }
            deriver.validate_size()?;
        }
        Ok(())
    }

    /// A node's derivative along one direction.
    fn along(&self, id: Id, direction: u32) -> Option<&Term> {
        let tangent = self.tangent(id);
        let (_, term) = &tangent[tangent.binary_search_by_key(&direction, |&(other, _)| other).ok()?];
        Some(term)
    }
}
