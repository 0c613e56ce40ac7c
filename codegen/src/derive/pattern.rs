//! Which partials are not structurally zero, found without forming them.

use super::Derivatives;
use crate::base::diagnostic::Diagnostic;
use crate::base::limits;

/// Searching this many nodes counts as one product towards the limit.
const NODES_PER_PRODUCT: usize = 4;

/// One partial: an output, and some variables in ascending order.
pub type Indices = (usize, Vec<usize>);

impl Derivatives {
    /// The partials of one order, from 1, that may be other than zero. Only the order below is formed.
    ///
    /// `None` if that, or the search, is past a limit. The error says that there are too many.
    pub fn pattern(&mut self, order: usize) -> Result<Option<Vec<Indices>>, Diagnostic> {
        let Ok(lower) = self.order(order - 1) else { return Ok(None) };
        let mut pattern = Vec::new();
        for partial in lower {
            let sources = self.deriver.active_sources(&[partial.id], |_| false)?;
            self.deriver.algebra.products += sources.len() / NODES_PER_PRODUCT;
            if self.deriver.validate_size().is_err() {
                return Ok(None);
            }

            let reached = sources.iter().filter_map(|id| self.deriver.directions.get(id)).map(|&it| it as usize);
            let mut later: Vec<usize> = reached.filter(|variable| Some(variable) >= partial.variables.last()).collect();
            later.sort_unstable();
            pattern.extend(later.into_iter().map(|next| (partial.output, [&partial.variables[..], &[next]].concat())));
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
