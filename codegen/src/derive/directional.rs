//! Derivatives by numbers that are read at computed positions: those of tables, slices and long arrays.
//!
//! Nothing here is as long as the argument. A direction's number is made where the argument's is read, so a loop over it
//! stays a loop. A gradient is a list of the places in the code at which it is added to.

use super::algebra::Term;
use super::forward::{Forward, Zeros};
use super::reverse::Future;
use super::{Derivatives, Deriver, Partial};
use crate::base::diagnostic::Diagnostic;
use crate::graph::{Compare, Graph, Id, Op};

/// One number of an argument.
#[derive(Clone, Copy)]
pub struct Site {
    pub argument: u32,
    /// Which entry of a table or slice. There may be no such entry: it then reads as zero, and has no derivative.
    pub entry: Option<Id>,
    /// The row-major position within that entry, or within an array. It is in range.
    pub column: Id,
}

/// A part of the derivative by one number. The derivative is the sum of all its parts.
#[derive(Clone)]
pub struct Part {
    pub site: Site,
    /// The loop in each of whose iterations there is such a part.
    pub scope: Option<u32>,
    pub(super) term: Term,
}

impl Site {
    /// The number that a node reads, if it reads one of an argument.
    pub(super) fn of(graph: &mut Graph, id: Id) -> Option<Site> {
        let node = graph.node(id);
        match (node.op, node.operands()) {
            (Op::Load(argument), &[entry, column]) => Some(Site { argument, entry: Some(entry), column }),
            (Op::InputAt(argument), &[column]) => Some(Site { argument, entry: None, column }),
            (Op::Input { argument, element }, _) => {
                Some(Site { argument, entry: None, column: graph.constant(element as usize) })
            }
            _ => None,
        }
    }

    /// Its row-major position in the whole argument, whose entries have `width` numbers.
    pub fn position(self, graph: &mut Graph, width: usize) -> Id {
        let Some(entry) = self.entry else { return self.column };
        let width = graph.constant(width);
        let first = graph.times(entry, width);
        graph.plus(first, self.column)
    }

    /// Whether the argument has such a number.
    pub fn exists(self, graph: &mut Graph) -> Id {
        let Some(entry) = self.entry else { return graph.constant(true) };
        let len = graph.add(Op::Len(self.argument), graph.ty(entry), &[]);
        graph.compare(Compare::Lt, entry, len)
    }
}

impl Derivatives {
    /// The first and second derivatives of `value` along the direction whose number at each site `direction` gives.
    pub fn twice_along(
        &mut self,
        value: Id,
        mut direction: impl FnMut(&mut Graph, Site) -> Id,
    ) -> Result<[Id; 2], Diagnostic> {
        let mut forward = Forward::unseeded(vec!["v".into()], Zeros::Guarded);
        let deriver = &mut self.deriver;
        deriver.algebra.lanes_share_guards = true;
        let mut differentiate = |root: Id| {
            deriver.extend_along(&mut forward, &[root], &mut direction)?;
            let ty = deriver.algebra.graph.ty(root);
            let slope = forward.tangent(root).first().map(|(_, term)| term);
            Ok(deriver.algebra.node_and_guard(slope, ty).0)
        };
        let first = differentiate(value)?;
        Ok([first, differentiate(first)?])
    }

    /// The gradient of the sum of the outputs, each times its weight, by one sweep. The parts are in the order of the sweep.
    pub fn weighted_gradient(&mut self, weights: &[Id]) -> Result<Vec<Part>, Diagnostic> {
        let algebra = &mut self.deriver.algebra;
        let seed = |(output, &weight): (&Partial, &Id)| {
            let term = algebra.term(weight)?;
            Some((output.id, algebra.convert(term, algebra.graph.ty(output.id).computed())))
        };
        let seeds: Vec<(Id, Term)> = self.orders[0].iter().zip(weights).filter_map(seed).collect();
        let future = Future { is_differentiated: self.depth > 1, has_other_sweeps: false };
        let mut gradient = self.deriver.sweep(&seeds, future)?;

        let graph = &mut self.deriver.algebra.graph;
        for (variable, term) in gradient.variables {
            let site = Site::of(graph, self.variables[variable as usize]).expect("a variable is an input");
            gradient.elements.push(Part { site, scope: graph.outer(), term });
        }
        Ok(gradient.elements)
    }

    /// The derivative of each part along a direction, if that is not zero. That is of this `order`, and `label` names the direction.
    pub fn parts_along(
        &mut self,
        parts: &[Part],
        order: usize,
        label: &str,
        mut direction: impl FnMut(&mut Graph, Site) -> Id,
    ) -> Result<Vec<Part>, Diagnostic> {
        let roots: Vec<Id> = parts.iter().map(|part| self.deriver.algebra.node(&part.term)).collect();
        let zeros = if order == self.depth { Zeros::Compared } else { Zeros::Guarded };
        let mut forward = Forward::unseeded(vec![label.into()], zeros);
        self.deriver.extend_along(&mut forward, &roots, &mut direction)?;
        let derivative = |(part, root): (&Part, Id)| {
            forward.tangent(root).first().map(|(_, term)| Part { term: term.clone(), ..*part })
        };
        Ok(parts.iter().zip(roots).filter_map(derivative).collect())
    }

    /// A part as a number, and the condition under which it may be other than zero.
    pub fn number_and_guard(&mut self, part: &Part) -> (Id, Id) {
        let algebra = &mut self.deriver.algebra;
        (algebra.plain_number(&part.term), algebra.guard_of(&part.term))
    }

    /// `sum` plus a part, where `condition` holds.
    pub fn add_part(&mut self, sum: Id, part: &Part, condition: Id) -> Id {
        let algebra = &mut self.deriver.algebra;
        let term = algebra.convert(part.term.clone(), algebra.graph.ty(sum));
        algebra.when(condition, term).map_or(sum, |term| algebra.accumulate(sum, &term))
    }
}

impl Deriver {
    /// Differentiates `roots` along one direction, whose number at each site `direction` gives.
    fn extend_along(
        &mut self,
        forward: &mut Forward,
        roots: &[Id],
        direction: &mut impl FnMut(&mut Graph, Site) -> Id,
    ) -> Result<(), Diagnostic> {
        for id in self.active_sources(roots, |id| forward.has_reached(id))? {
            let graph = &mut self.algebra.graph;
            if let Some(site) = Site::of(graph, id) {
                let number = direction(graph, site);
                let ty = graph.ty(id).computed();
                let term = self.algebra.term(number).map(|term| self.algebra.convert(term, ty));
                forward.seed(id, term.map(|term| (0, term)));
            }
        }
        forward.extend(self, roots)
    }
}
