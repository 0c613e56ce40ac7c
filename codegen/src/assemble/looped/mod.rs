//! Derivatives whose code does not grow with the number of variables.
//!
//! One sweep gives a gradient. Each further order is the derivative of that along one direction, and a loop around the
//! whole program takes the outputs and the basis directions in turn. The results are streamed as they are found.

mod by_argument;
mod by_column;
mod delivery;
mod tiling;

use super::outputs::Draft;
use super::{Assembler, Expected};
use crate::base::diagnostic::Diagnostic;
use crate::base::number::Scalar;
use crate::derive::{DIRECTIONS, Derivatives, Mode, Part, Site};
use crate::graph::{Compare, Graph, Id, Op};
use crate::kernel::{Output, Purpose};
use crate::lower::{ConstantTable, Lowered};
use crate::schedule::Stream;
use by_argument::ByArgument;
pub use by_argument::{added_arguments, direction_message};
use by_column::ByColumn;
use delivery::{Delivery, Target};

/// The derivatives that a kernel of some purpose gives.
#[derive(Clone, Copy)]
struct Ranks {
    /// How many variables index each number, in the lowest and the highest block.
    lowest: usize,
    highest: usize,
    /// The directions that the caller gives.
    given: usize,
}

/// An argument that is differentiated by.
#[derive(Clone, Copy)]
struct Variables {
    argument: u32,
    /// The numbers in the argument, or in one of its entries.
    width: usize,
    /// The numbers in all of it, and in all such arguments before it.
    size: Id,
    offset: Id,
}

/// What one iteration of the loop around the program computes.
struct Turn {
    /// The number of the output, unless cotangents weigh all of them.
    output: Option<Id>,
    /// The basis direction for each order after the first: a position among the numbers of all [`Variables`].
    directions: Vec<Id>,
}

/// Where a kernel's derivatives go.
trait Layout {
    /// Puts the program inside its loop, if it needs one.
    fn open(&mut self, graph: &mut Graph, variables: &[Variables]) -> Turn;

    /// The number at a site of the direction at this position among those that the caller gives.
    fn given(&self, graph: &mut Graph, direction: usize, site: Site) -> Id;

    /// The outputs, in order of rank.
    fn outputs(&self) -> Vec<Output>;

    /// Where this turn's derivatives of one rank go, whose last variable is in the argument `variables[last]`.
    fn targets(&self, graph: &mut Graph, variables: &[Variables], rank: usize, last: usize) -> Vec<Target<'_>>;
}

/// An output with its numbers, or with the arrays that stream them.
struct Filled {
    output: Output,
    numbers: Vec<Id>,
    /// Each array with the extent of its log, if it has one.
    streams: Vec<(u32, Option<u32>)>,
}

impl Ranks {
    fn of(purpose: Purpose) -> Ranks {
        match purpose {
            Purpose::Order(order) => Ranks { lowest: 1, highest: order, given: 0 },
            Purpose::Contraction(_) | Purpose::ThirdVector => {
                let given = purpose.directions();
                let rank = purpose.order() - given;
                Ranks { lowest: rank, highest: rank, given }
            }
            _ => Ranks { lowest: 1, highest: 1, given: 0 },
        }
    }
}

impl Assembler<'_> {
    /// A kernel with looped derivatives, and its graph. `None` if they are so sparse that the tables of their columns
    /// would be too large.
    pub(super) fn looped(
        &self,
        purpose: Purpose,
        expected: Option<&Expected>,
        tables: &mut Vec<ConstantTable>,
    ) -> Result<Option<(Draft, Derivatives)>, Diagnostic> {
        let ranks = Ranks::of(purpose);
        let mut layout: Box<dyn Layout> = if self.shared.is_by_argument || purpose == Purpose::VectorJacobian {
            Box::new(ByArgument::new(self, purpose)?)
        } else {
            let outputs = match expected {
                Some(expected) => expected.outputs.clone(),
                None => self.expected(purpose)?.outputs,
            };
            match ByColumn::new(self, ranks, outputs, tables) {
                Some(layout) => Box::new(layout),
                None => return Ok(None),
            }
        };

        let depth = ranks.highest + ranks.given;
        let mut derivatives =
            Derivatives::new(self.lowered.subject(), &self.differentiated, Mode::Reverse, depth, self.program.span);
        let variables = variables(derivatives.graph(), self.lowered);
        let turn = layout.open(derivatives.graph(), &variables);
        let weights = self.weights(derivatives.graph(), turn.output);
        let mut parts = derivatives.weighted_gradient(&weights)?;
        for (direction, label) in DIRECTIONS.into_iter().enumerate().take(ranks.given) {
            parts = derivatives
                .parts_along(&parts, direction + 2, label, |graph, site| layout.given(graph, direction, site))?;
        }

        let empty = |output| Filled { output, numbers: Vec::new(), streams: Vec::new() };
        let mut filled: Vec<Filled> = layout.outputs().into_iter().map(empty).collect();
        for rank in 1..=ranks.highest {
            if rank > 1 {
                let direction = turn.directions[rank - 2];
                let basis = |graph: &mut Graph, site| basis_vector(graph, &variables, direction, site);
                parts = derivatives.parts_along(&parts, ranks.given + rank, ["i", "j", "k"][rank - 2], basis)?;
            }
            for (last, &own) in variables.iter().enumerate().filter(|_| rank >= ranks.lowest) {
                let targets = layout.targets(derivatives.graph(), &variables, rank, last);
                let parts: Vec<Part> =
                    parts.iter().filter(|part| part.site.argument == own.argument).cloned().collect();
                Delivery::new(&mut derivatives, self, own, targets, &mut filled).deliver(&parts);
            }
        }

        let draft = self.with_values(purpose, filled, derivatives.graph());
        Ok(Some((draft, derivatives)))
    }

    /// The weight of each differentiated number: 1 for the one numbered `output`, or else the caller's cotangent.
    fn weights(&self, graph: &mut Graph, output: Option<Id>) -> Vec<Id> {
        let Some(output) = output else {
            let floats = self.lowered.results.iter().filter(|(field, _)| field.ty.is_float());
            let numbers = floats.zip(self.lowered.arguments.len() as u32..).flat_map(|((field, _), argument)| {
                (0..field.count() as u32).map(move |element| Op::Input { argument, element })
            });
            return numbers.map(|input| graph.add(input, self.ty, &[])).collect();
        };
        let weight = |number: usize| {
            let number = graph.constant(number);
            let is_chosen = graph.compare(Compare::Eq, output, number);
            indicator(graph, is_chosen, self.ty)
        };
        (0..self.differentiated.len()).map(weight).collect()
    }

    /// The whole kernel: the summed derivatives, the result, the other derivatives, and the updates.
    fn with_values(&self, purpose: Purpose, derivatives: Vec<Filled>, graph: &mut Graph) -> Draft {
        let mut draft = Draft::default();
        let (summed, others): (Vec<Filled>, _) = derivatives.into_iter().partition(|filled| filled.output.is_summed);
        summed.into_iter().for_each(|filled| draft.push(filled));
        if purpose.directions() == 0 {
            self.add_values(&mut draft);
        }
        others.into_iter().for_each(|filled| draft.push(filled));
        self.add_updates(&mut draft);
        draft.wanted.check = self.check_with_directions(purpose, graph);

        // Every turn computes the same values, and a row that is refused in one has no use for the rest.
        if let Some(outer) = graph.outer() {
            if let Some(check) = draft.wanted.check {
                let none = graph.constant(0u32);
                graph.loops[outer as usize].failing = Some(graph.compare(Compare::Ne, check, none));
            }
            for id in draft.wanted.numbers.iter_mut().chain(&mut draft.wanted.check) {
                if graph.scope(*id).is_some() {
                    *id = graph.last_value(outer, *id);
                }
            }
        }
        draft
    }
}

impl Draft {
    fn push(&mut self, Filled { output, numbers, streams }: Filled) {
        let position = self.outputs.len();
        self.wanted.streams.extend(streams.into_iter().map(|(array, log)| Stream { array, output: position, log }));
        self.wanted.numbers.extend(numbers);
        self.outputs.push(output);
    }
}

fn variables(graph: &mut Graph, lowered: &Lowered) -> Vec<Variables> {
    let mut end = graph.constant(0usize);
    let describe = |&position: &usize| {
        let argument = &lowered.arguments[position];
        let width = argument.field.count();
        let mut size = graph.constant(width);
        if argument.has_length() {
            let entries = graph.add(Op::Len(position as u32), Scalar::Usize, &[]);
            size = graph.times(entries, size);
        }
        let offset = end;
        end = graph.plus(offset, size);
        Variables { argument: position as u32, width, size, offset }
    };
    lowered.differentiated.iter().map(describe).collect()
}

/// The number at a site of the basis vector that is 1 at the position `direction`.
fn basis_vector(graph: &mut Graph, variables: &[Variables], direction: Id, site: Site) -> Id {
    let own = variables.iter().find(|own| own.argument == site.argument).expect("an active site is a variable");
    let position = site.position(graph, own.width);
    let position = graph.plus(own.offset, position);
    let is_here = graph.compare(Compare::Eq, position, direction);
    let exists = site.exists(graph);
    let is_here = graph.and(is_here, exists);
    indicator(graph, is_here, Scalar::F64)
}

/// 1 or 0, as a branch, so that the zero absorbs an infinite slope.
fn indicator(graph: &mut Graph, condition: Id, ty: Scalar) -> Id {
    let one = graph.float(ty, 1.0);
    let zero = graph.float(ty, 0.0);
    graph.select(condition, one, zero)
}
