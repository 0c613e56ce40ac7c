//! Derivatives by argument, listed as those by a fixed array are: one name for each entry of a table or a slice.

use rowjet_codegen::{Argument, ArgumentKind, Kernel, Number, Output};

/// The numbers that a kernel differentiates by, for one row's arguments.
pub struct Variables {
    /// In the order of `wrt`.
    entries: Vec<Variable>,
    /// How many numbers each of the kernel's arguments has.
    counts: Vec<usize>,
}

struct Variable {
    argument: usize,
    /// Its row-major position among the numbers of that argument.
    position: usize,
    /// Such as `w[1][2]`.
    label: String,
}

impl Variables {
    pub fn new(kernel: &Kernel, arguments: &[Vec<Number>]) -> Self {
        let counts: Vec<usize> = arguments.iter().map(Vec::len).collect();
        let entries_of = |argument: usize| {
            let declared = &kernel.arguments()[argument];
            (0..counts[argument]).map(move |position| Variable { argument, position, label: label(declared, position) })
        };
        Self { entries: kernel.wrt().iter().copied().flat_map(entries_of).collect(), counts }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// The names of some variables, joined by commas.
    pub fn key(&self, variables: &[usize]) -> String {
        variables.iter().map(|&variable| &*self.entries[variable].label).collect::<Vec<_>>().join(",")
    }

    /// The derivative of each float of the result by these variables, if it is among the `numbers` of this output.
    pub fn partials<'n>(
        &self,
        variables: &[usize],
        output: &Output,
        numbers: &'n [Number],
    ) -> Option<impl Iterator<Item = Number> + use<'n>> {
        let variables = || variables.iter().map(|&variable| &self.entries[variable]);
        if !variables().map(|variable| &variable.argument).eq(output.by()) {
            return None;
        }
        let position =
            variables().fold(0, |outer, variable| outer * self.counts[variable.argument] + variable.position);
        let for_one_float: usize = variables().map(|variable| self.counts[variable.argument]).product();
        Some(numbers[position..].iter().step_by(for_one_float).copied())
    }
}

/// One number of an argument, as it would be written.
fn label(argument: &Argument, mut position: usize) -> String {
    let mut indices = String::new();
    for dim in argument.field().dims().iter().rev() {
        indices = format!("[{}]{indices}", position % dim);
        position /= dim;
    }
    let has_entries = matches!(argument.kind(), ArgumentKind::Table | ArgumentKind::Slice);
    let entry = if has_entries { format!("[{position}]") } else { String::new() };
    format!("{}{entry}{indices}", argument.field().name())
}
