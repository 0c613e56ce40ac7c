//! Chosen partials in a layout that does not depend on which of them are zero.

use rustc_hash::FxHashMap;

use super::{Derivatives, Partial};
use crate::base::diagnostic::Diagnostic;
use crate::base::limits;
use crate::base::number::Scalar;

impl Derivatives {
    /// For each of `wanted` in turn and each ascending list of variables with those `groups`, the partial of every output.
    /// That of no variables is the output itself.
    pub fn dense(&mut self, wanted: &[Vec<usize>], groups: &[usize], ty: Scalar) -> Result<Vec<Partial>, Diagnostic> {
        let chosen = self.chosen(wanted, |variable| groups[variable])?;
        let values = self.orders[0].clone();
        let stored: FxHashMap<_, _> =
            values.iter().chain(&chosen).map(|it| ((it.output, &it.variables[..]), it.id)).collect();
        let zero = self.graph().float(ty, 0.0);
        let outputs = values.len();
        let mut dense = Vec::new();
        for partial in wanted {
            let mut lists = vec![Vec::new()];
            for &group in partial {
                let extend = |list: Vec<usize>| {
                    let later = list.last().copied().unwrap_or(0)..groups.len();
                    later.filter(move |&next| groups[next] == group).map(move |next| [&list[..], &[next]].concat())
                };
                lists = lists.into_iter().flat_map(extend).take(limits::VALUE_SIZE + 1).collect();
                if dense.len() + lists.len() * outputs > limits::VALUE_SIZE {
                    return Err(self.deriver.too_large(limits::VALUE_SIZE, "dense partials"));
                }
            }
            for (variables, output) in lists.iter().flat_map(|list| (0..outputs).map(move |output| (list, output))) {
                let id = stored.get(&(output, &variables[..])).copied().unwrap_or(zero);
                dense.push(Partial { output, variables: variables.clone(), id });
            }
        }
        Ok(dense)
    }
}
