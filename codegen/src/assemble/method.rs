//! Choosing how a kernel's derivatives are formed.
//!
//! *Spelled-out* derivatives have code for each partial, by forward or reverse accumulation. That shares all common work
//! and skips all zeros, so it is the faster until the code is long. *Looped* derivatives have code for one direction.

use super::outputs::Draft;
use super::{Assembler, Expected};
use crate::base::diagnostic::Diagnostic;
use crate::derive::{self, Derivatives, Mode};
use crate::graph::operations;
use crate::kernel::library::Library;
use crate::kernel::{Kernel, Purpose};

/// Reverse accumulation is the likelier of the two to underflow, so it must save a twelfth of the operations. With a tape
/// it must save a quarter, since that is memory which the other does without.
const FORWARD_WEIGHT: usize = 11;
const REVERSE_WEIGHT: usize = 12;
const TAPE_WEIGHT: usize = 15;

/// Derivatives by no more variables than this are always spelled out, if they can be.
const FEW_VARIABLES: usize = 8;
/// Others are given up when they have added this many nodes for each of the program's own, and at least a fixed number.
/// That is lower if they lie in loops, where a direction's own work soon outweighs what the directions share.
const NODES_PER_NODE: usize = 12;
const NODES_IN_LOOPS: usize = 6_000;
const NODES_OUTSIDE_LOOPS: usize = 30_000;

/// A way to form derivatives, for tests to choose.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    /// Code for each partial, by reverse accumulation for the first derivatives.
    Reverse,
    /// One sweep, in a loop over outputs and directions.
    Looped,
}

/// The spelled-out derivatives of one graph so far, which its kernels share.
#[derive(Default)]
pub struct Workbench {
    /// The modes that are still in the running. It is empty until they are needed, and after they have all failed.
    candidates: Vec<Candidate>,
    /// How many nodes they may add for one kernel, if fewer than the limits allow.
    pub most_nodes: Option<usize>,
}

struct Candidate {
    mode: Mode,
    derivatives: Derivatives,
}

impl Assembler<'_> {
    pub(super) fn kernel(
        &self,
        purpose: Purpose,
        expected: Option<&Expected>,
        workbench: &mut Workbench,
        library: &mut Library,
    ) -> Result<Kernel, Diagnostic> {
        if purpose == Purpose::Order(0) {
            // A sweep may have added writes to the program's arrays, so the value has a graph of its own.
            let draft = self.value_draft();
            return self.finish(purpose, draft, &mut self.lowered.graph.clone());
        }
        if purpose.order() == 0 || self.lowered.records.is_some() {
            return self.spelled_out(purpose, expected, workbench, None);
        }

        let must_loop = purpose == Purpose::VectorJacobian || self.lowered.indexes_variables();
        if !must_loop && self.method != Some(Method::Looped) {
            match self.spelled_out(purpose, expected, workbench, self.patience(purpose)) {
                Err(error) if error.is_costly() => {}
                outcome => return outcome,
            }
        }
        match self.looped(purpose, expected, &mut library.tables)? {
            Some((draft, mut derivatives)) => self.finish(purpose, draft, derivatives.graph()),
            None if must_loop => {
                let error = Diagnostic::new(self.program.span, "the derivatives of this program are past the limit");
                Err(error.help("pass its long arrays as slices").costly())
            }
            None => self.spelled_out(purpose, expected, workbench, None),
        }
    }

    /// The nodes that spelled-out derivatives may add before looped ones are taken to be better.
    fn patience(&self, purpose: Purpose) -> Option<usize> {
        let variables = self.lowered.variables.len();
        let outputs = self.differentiated.len();
        let is_one_sweep = purpose.order() - purpose.directions() == 1 && outputs == 1;
        if is_one_sweep || variables <= FEW_VARIABLES || variables < outputs || self.method.is_some() {
            return None;
        }
        let graph = &self.lowered.graph;
        let least = if derive::may_need_tape(graph) { NODES_IN_LOOPS } else { NODES_OUTSIDE_LOOPS };
        Some(least.max(NODES_PER_NODE * graph.len()))
    }

    pub(super) fn modes(&self) -> Vec<Mode> {
        if self.method.is_some() && derive::can_sweep(&self.lowered.graph, &self.differentiated) {
            return vec![Mode::Reverse];
        }
        derive::modes(self.lowered.subject(), &self.differentiated)
    }

    pub(super) fn derivatives(&self, mode: Mode) -> Derivatives {
        Derivatives::new(self.lowered.subject(), &self.differentiated, mode, self.depth, self.program.span)
    }

    /// Builds a kernel in the cheapest mode.
    fn spelled_out(
        &self,
        purpose: Purpose,
        expected: Option<&Expected>,
        workbench: &mut Workbench,
        patience: Option<usize>,
    ) -> Result<Kernel, Diagnostic> {
        let candidates = &mut workbench.candidates;
        if candidates.is_empty() {
            candidates
                .extend(self.modes().into_iter().map(|mode| Candidate { mode, derivatives: self.derivatives(mode) }));
        }
        let most_nodes = patience.into_iter().chain(workbench.most_nodes).min();
        candidates.iter_mut().for_each(|candidate| candidate.derivatives.give_up_after(most_nodes));

        let (cheapest, mut draft) = self.cheapest(purpose, candidates)?;
        let graph = candidates[cheapest].derivatives.graph();
        if let Some(expected) = expected {
            draft.conform(&expected.outputs, &expected.records, graph);
        }
        self.finish(purpose, draft, graph)
    }

    /// The position of the candidate that takes the fewest operations, and its draft. One that fails is removed.
    fn cheapest(&self, purpose: Purpose, candidates: &mut Vec<Candidate>) -> Result<(usize, Draft), Diagnostic> {
        let mut drafts = Vec::new();
        while let Some(candidate) = candidates.get_mut(drafts.len()) {
            match self.draft(purpose, &mut candidate.derivatives) {
                Ok(draft) => drafts.push(draft),
                Err(error) => {
                    candidates.remove(drafts.len());
                    if candidates.is_empty() {
                        return Err(error);
                    }
                }
            }
        }
        if drafts.len() == 1 {
            return Ok((0, drafts.swap_remove(0)));
        }

        let reverse_weight = if derive::may_need_tape(&self.lowered.graph) { TAPE_WEIGHT } else { REVERSE_WEIGHT };
        let cost = |&position: &usize| {
            let candidate = &mut candidates[position];
            let weight = if candidate.mode == Mode::Forward { FORWARD_WEIGHT } else { reverse_weight };
            weight * operations(candidate.derivatives.graph(), &drafts[position].stored())
        };
        let cheapest = (0..drafts.len()).min_by_key(cost).unwrap_or(0);
        Ok((cheapest, drafts.swap_remove(cheapest)))
    }
}
