//! Derivatives that have the shapes of their arguments: an output for each ascending list of arguments.

use rowjet_abi::Length;

use super::delivery::{Mirror, Place, Target};
use super::{Layout, Ranks, Turn, Variables};
use crate::assemble::Assembler;
use crate::assemble::records::first_repeated;
use crate::base::diagnostic::Diagnostic;
use crate::base::limits;
use crate::base::number::Scalar;
use crate::base::signature::{Argument, Axes, Field};
use crate::derive::{DIRECTIONS, Site};
use crate::graph::{Binary, Compare, Graph, Id, Op};
use crate::kernel::{Output, Purpose, length_source};
use crate::lower::Lowered;

pub struct ByArgument<'a> {
    assembler: &'a Assembler<'a>,
    ranks: Ranks,
    /// How many outputs are taken in turn; `None` if cotangents weigh them.
    outputs_in_turn: Option<usize>,
    /// Each output, with its arguments as positions among those that are differentiated by.
    outputs: Vec<(Vec<usize>, Output)>,
    /// Known once the loop is open.
    output: Option<Id>,
    directions: Vec<Id>,
}

impl<'a> ByArgument<'a> {
    pub fn new(assembler: &'a Assembler<'a>, purpose: Purpose) -> Result<Self, Diagnostic> {
        let ranks = Ranks::of(purpose);
        let outputs_in_turn = (purpose != Purpose::VectorJacobian).then_some(assembler.differentiated.len());
        let mut layout =
            ByArgument { assembler, ranks, outputs_in_turn, outputs: Vec::new(), output: None, directions: Vec::new() };

        let arguments = assembler.lowered.differentiated.len();
        let mut lists = vec![Vec::new()];
        for rank in 1..=ranks.highest {
            let extend = |list: Vec<usize>| {
                (list.last().copied().unwrap_or(0)..arguments).map(move |next| [&list[..], &[next]].concat())
            };
            lists = lists.into_iter().flat_map(extend).take(limits::OPERANDS + 1).collect();
            for list in lists.iter().filter(|_| rank >= ranks.lowest) {
                layout.outputs.push((list.clone(), layout.describe(purpose, list)));
            }
        }
        layout.validate_names(purpose)?;
        Ok(layout)
    }

    fn describe(&self, purpose: Purpose, list: &[usize]) -> Output {
        let Assembler { lowered, shared, ty, .. } = self.assembler;
        let mut name = self.assembler.block_name(purpose, list.len(), &shared.result).to_owned();
        let mut dims: Vec<usize> = self.outputs_in_turn.filter(|_| !shared.result.is_scalar).into_iter().collect();
        let mut lengths = Vec::new();

        let by: Vec<usize> = list.iter().map(|&position| lowered.differentiated[position]).collect();
        for &position in &by {
            let argument = &lowered.arguments[position];
            name += &format!("_{}", argument.field.name);
            if argument.has_length() {
                lengths.push(Length { axis: dims.len(), source: length_source(&lowered.arguments, position) });
                dims.push(0);
            }
            dims.extend(&argument.field.dims);
        }
        let is_summed = by.iter().all(|&position| lowered.arguments[position].axes == Axes::None);
        Output { rank: Some(by.len()), by, lengths, is_summed, ..Output::values(Field { name, ty: *ty, dims }) }
    }

    /// The names that are made from the arguments' must differ from each other and from the user's.
    fn validate_names(&self, purpose: Purpose) -> Result<(), Diagnostic> {
        let Assembler { lowered, span, .. } = self.assembler;
        let results = lowered.results.iter().map(|(field, _)| field);
        let outputs = results.chain(self.outputs.iter().map(|(_, output)| &output.field)).map(|it| it.name.clone());
        let arguments = self.assembler.arguments(purpose).into_iter().map(|argument| argument.field.name);

        for names in [outputs.collect::<Vec<_>>(), arguments.collect()] {
            if names.len() > limits::OPERANDS {
                let title =
                    format!("`{}` is past the limit of {} arguments or results", purpose.name(), limits::OPERANDS);
                let help = "each choice of fields in `wrt` has a derivative of its own: join numbers in an array";
                return Err(Diagnostic::new(*span, title).help(help));
            }
            if let Some(name) = first_repeated(names) {
                let title = format!("two arguments or results of `{}` would be named `{name}`", purpose.name());
                let help = "rename one: derivatives, directions and cotangents are named after arguments and results";
                return Err(Diagnostic::new(*span, title).help(help));
            }
        }
        Ok(())
    }
}

impl Layout for ByArgument<'_> {
    fn open(&mut self, graph: &mut Graph, variables: &[Variables]) -> Turn {
        let zero = graph.constant(0usize);
        let directions = self.ranks.highest - 1;
        let outputs = self.outputs_in_turn.unwrap_or(1);
        self.output = self.outputs_in_turn.map(|_| zero);

        if directions > 0 || outputs > 1 {
            // The values are wanted even if there is no variable.
            let total = variables.last().map_or(zero, |last| graph.plus(last.offset, last.size));
            let one = graph.constant(1usize);
            let total = graph.greater(total, one);
            let output_count = graph.constant(outputs);
            let count = (0..directions).fold(output_count, |count, _| graph.times(count, total));

            let outer = graph.enclose(count, &self.assembler.differentiated);
            let mut rest = graph.counter(outer);
            for earlier in (0..directions).rev() {
                let is_slowest = earlier == 0 && outputs == 1;
                self.directions.insert(0, if is_slowest { rest } else { graph.binary(Binary::Rem, rest, total) });
                rest = if is_slowest { zero } else { graph.binary(Binary::Div, rest, total) };
            }
            self.output = Some(rest);
        }
        Turn { output: self.output, directions: self.directions.clone() }
    }

    fn given(&self, graph: &mut Graph, direction: usize, site: Site) -> Id {
        let Assembler { lowered, ty, .. } = self.assembler;
        let argument = direction_argument(lowered, direction, site.argument as usize);
        let Some(entry) = site.entry else { return graph.input_at(argument, *ty, site.column) };
        graph.add(Op::Load(argument), *ty, &[entry, site.column])
    }

    fn outputs(&self) -> Vec<Output> {
        self.outputs.iter().map(|(_, output)| output.clone()).collect()
    }

    fn targets(&self, graph: &mut Graph, variables: &[Variables], rank: usize, last: usize) -> Vec<Target<'_>> {
        let zero = graph.constant(0usize);
        // A lower rank is the same along all later directions, so it is given with the first of those.
        let mut is_first = graph.constant(true);
        for &later in &self.directions[rank - 1..] {
            let is_zero = graph.compare(Compare::Eq, later, zero);
            is_first = graph.and(is_first, is_zero);
        }

        let mut targets = Vec::new();
        for (output, (list, _)) in self.outputs.iter().enumerate() {
            if list.len() != rank || list[rank - 1] != last {
                continue;
            }
            let mut is_wanted = is_first;
            let mut start = self.output.unwrap_or(zero);
            let mut mirror = None;
            for (&earlier, &direction) in list[..rank - 1].iter().zip(&self.directions) {
                let Variables { size, offset, .. } = variables[earlier];
                let within = graph.binary(Binary::Sub, direction, offset);
                let is_inside = graph.compare(Compare::Lt, within, size);
                is_wanted = graph.and(is_wanted, is_inside);

                let first = graph.times(start, size);
                if rank == 2 && earlier == last {
                    mirror = Some(Mirror { start: graph.times(first, size), row: within, size });
                }
                start = graph.plus(first, within);
            }
            let start = graph.times(start, variables[last].size);
            targets.push(Target { output, is_wanted, place: Place::Run { start, mirror } });
        }
        targets
    }
}

/// The position among a kernel's arguments of one direction's part for the argument at `position`.
fn direction_argument(lowered: &Lowered, direction: usize, position: usize) -> u32 {
    let own = lowered.differentiated.iter().position(|&other| other == position).expect("a site is a variable");
    (lowered.arguments.len() + direction * lowered.differentiated.len() + own) as u32
}

/// The cotangents, or the directions by argument, that a kernel takes after the program's own arguments.
pub fn added_arguments(lowered: &Lowered, purpose: Purpose, ty: Scalar) -> Vec<Argument> {
    let beside = |prefix: &str, field: &Field| Field { name: format!("{prefix}_{}", field.name), ty, ..field.clone() };
    if purpose == Purpose::VectorJacobian {
        let floats = lowered.results.iter().map(|(field, _)| field).filter(|field| field.ty.is_float());
        return floats.map(|field| Argument::per_row(beside(DIRECTIONS[0], field))).collect();
    }

    let mut added = Vec::new();
    for prefix in &DIRECTIONS[..purpose.directions()] {
        for argument in lowered.differentiated.iter().map(|&position| &lowered.arguments[position]) {
            let field = beside(prefix, &argument.field);
            added.push(if argument.has_length() {
                Argument { field, is_ragged: false, ..argument.clone() }
            } else {
                Argument::per_row(field)
            });
        }
    }
    added
}

/// What a row is told if a direction is not as long as this table or slice.
pub fn direction_message(argument: &Argument) -> String {
    format!("a direction for `{0}` must be as long as `{0}`", argument.field.name)
}

impl Assembler<'_> {
    /// The number of the first check to fail, among those of the directions' lengths and then the program's own.
    pub(super) fn check_with_directions(&self, purpose: Purpose, graph: &mut Graph) -> Option<Id> {
        let mut check = self.lowered.check;
        for &position in self.lowered.differentiated.iter().rev().filter(|_| purpose.directions() > 0) {
            let message = direction_message(&self.lowered.arguments[position]);
            let Some(earlier) = self.shared.messages.iter().position(|known| *known == message) else { continue };
            let number = graph.constant(earlier as u32 + 1);
            for direction in 0..purpose.directions() {
                let [wanted, given] = [position as u32, direction_argument(self.lowered, direction, position)]
                    .map(|argument| graph.add(Op::Len(argument), Scalar::Usize, &[]));
                let differs = graph.compare(Compare::Ne, wanted, given);
                let otherwise = check.unwrap_or_else(|| graph.constant(0u32));
                check = Some(graph.select(differs, number, otherwise));
            }
        }
        check
    }
}
