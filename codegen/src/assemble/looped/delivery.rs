//! Taking the parts of a derivative by one argument to the outputs, in the cheapest way that is right.
//!
//! | The parts | They are |
//! |---|---|
//! | Are at constant positions, and few numbers have none | Summed in registers |
//! | Reach each number once, in all rows alike | Emitted as they are found |
//! | Are at entries of a table that rows choose | Scattered |
//! | Are of any other kind | Summed in scratch memory, which a loop then emits |

use rowjet_abi::Streaming;

use super::by_column::Table;
use super::{Filled, Variables, tiling};
use crate::assemble::Assembler;
use crate::base::number::Scalar;
use crate::base::signature::Argument;
use crate::derive::{Derivatives, Part};
use crate::graph::{Access, Binary, Compare, Graph, Id, Loop, Op, Role, Size, Write};

/// Each number gets code of its own if there are no more than this, and this many more for each part.
const FEW_NUMBERS: usize = 32;
const NUMBERS_PER_PART: usize = 2;

/// An output that takes the derivatives by one argument.
pub struct Target<'a> {
    /// Its position among the derivatives.
    pub output: usize,
    /// Whether it takes them in this turn.
    pub is_wanted: Id,
    pub place: Place<'a>,
}

/// Where in the output each number of the argument has its derivative.
#[derive(Clone, Copy)]
pub enum Place<'a> {
    /// They follow each other, from `start` on.
    Run { start: Id, mirror: Option<Mirror> },
    /// Row `run` of a table says, from `offset` on.
    Columns { columns: &'a Table, run: Id, offset: Id },
}

/// A symmetric matrix, of which the run is one row. Its upper triangle is given for both, so that they agree to the bit.
#[derive(Clone, Copy)]
pub struct Mirror {
    /// Where the matrix starts.
    pub start: Id,
    pub row: Id,
    pub size: Id,
}

pub struct Delivery<'a> {
    derivatives: &'a mut Derivatives,
    arguments: &'a [Argument],
    ty: Scalar,
    variables: Variables,
    targets: Vec<Target<'a>>,
    filled: &'a mut [Filled],
    /// The array that stands for each target's output.
    streams: Vec<u32>,
    time: u32,
}

impl<'a> Delivery<'a> {
    pub(super) fn new(
        derivatives: &'a mut Derivatives,
        assembler: &'a Assembler,
        variables: Variables,
        targets: Vec<Target<'a>>,
        filled: &'a mut [Filled],
    ) -> Self {
        let arguments = &assembler.lowered.arguments;
        Delivery { derivatives, arguments, ty: assembler.ty, variables, targets, filled, streams: Vec::new(), time: 1 }
    }

    pub fn deliver(mut self, parts: &[Part]) {
        if self.targets.is_empty() {
            return;
        }
        if let Some(numbers) = self.sum_in_registers(parts) {
            return self.give_each(numbers);
        }
        if let Some(covered) = tiling::covered(self.derivatives.graph(), parts, self.variables.width, self.arguments) {
            return self.emit_as_found(parts, covered);
        }
        if self.is_scattered(parts) { self.scatter(parts) } else { self.sum_in_memory(parts) }
    }

    fn graph(&mut self) -> &mut Graph {
        self.derivatives.graph()
    }

    fn sum_in_registers(&mut self, parts: &[Part]) -> Option<Vec<Id>> {
        let Variables { argument, width, .. } = self.variables;
        if self.arguments[argument as usize].has_length() || width > FEW_NUMBERS + NUMBERS_PER_PART * parts.len() {
            return None;
        }
        let graph = self.derivatives.graph();
        let column = |part: &Part| graph.as_constant(part.site.column).filter(|_| part.scope == graph.outer());
        let columns: Vec<_> = parts.iter().map(column).collect::<Option<_>>()?;

        let always = graph.constant(true);
        let mut numbers = vec![graph.float(self.ty, 0.0); width];
        for (part, column) in parts.iter().zip(columns) {
            let sum = &mut numbers[column.to_bits() as usize];
            *sum = self.derivatives.add_part(*sum, part, always);
        }
        Some(numbers)
    }

    fn give_each(mut self, numbers: Vec<Id>) {
        let scope = self.graph().outer();
        if let [Target { output, place: Place::Run { .. }, .. }] = self.targets[..]
            && scope.is_none()
            && !self.filled[output].output.is_summed
        {
            self.filled[output].numbers = numbers;
            return;
        }

        self.open_streams(|_| None);
        let always = self.graph().constant(true);
        for (position, number) in numbers.into_iter().enumerate() {
            let position = self.graph().constant(position);
            self.give(scope, Write { position, number, reached: always });
        }
    }

    /// The parts are at the positions below `covered`, once each. The numbers after those are zero.
    fn emit_as_found(mut self, parts: &[Part], covered: Id) {
        self.open_streams(|_| None);
        for part in parts {
            let (number, _) = self.derivatives.number_and_guard(part);
            let (position, reached) = self.locate(part);
            self.give(part.scope, Write { position, number, reached });
        }

        let size = self.variables.size;
        let graph = self.derivatives.graph();
        let first = graph.lesser(covered, size);
        if first != size {
            let count = graph.binary(Binary::Sub, size, first);
            let owner = graph.add_loop(Loop::new(graph.outer(), count));
            let counter = graph.counter(owner);
            let position = graph.plus(first, counter);
            let write = Write { position, number: graph.float(self.ty, 0.0), reached: graph.constant(true) };
            self.give(Some(owner), write);
        }
    }

    fn is_scattered(&mut self, parts: &[Part]) -> bool {
        if !self.targets.iter().all(|target| self.filled[target.output].output.is_summed) {
            return false;
        }
        let graph = self.derivatives.graph();
        let entries: Vec<Id> = parts.iter().filter_map(|part| part.site.entry).collect();
        let differs = graph.differing(&graph.live(entries.iter().copied()), self.arguments);
        entries.iter().any(|entry| differs[entry.index()])
    }

    fn scatter(mut self, parts: &[Part]) {
        let graph = self.derivatives.graph();
        // A mirrored number is added twice.
        let is_mirrored = |target: &Target| matches!(target.place, Place::Run { mirror: Some(_), .. });
        let copies = if self.targets.iter().any(is_mirrored) { 2 } else { 1 };
        let mut additions = graph.constant(0usize);
        for alike in parts.chunk_by(|a, b| a.scope == b.scope) {
            let each = graph.constant(copies * alike.len());
            let all = graph.fold_over_loops(each, alike[0].scope, None, Graph::plus);
            additions = graph.plus(additions, all);
        }
        self.open_streams(|graph| {
            let log = graph.extent();
            graph.require_entries(log, additions, None, 0);
            Some(log)
        });

        for part in parts {
            let (number, guard) = self.derivatives.number_and_guard(part);
            let (position, exists) = self.locate(part);
            let reached = self.graph().and(guard, exists);
            self.give(part.scope, Write { position, number, reached });
        }
    }

    fn sum_in_memory(mut self, parts: &[Part]) {
        let (sums, count, is_short) = self.open_sums();
        for part in parts {
            let (position, exists) = self.locate(part);
            let graph = self.derivatives.graph();
            let first = graph.constant(0usize);
            let mut position = graph.select(exists, position, first);
            if part.scope == graph.outer() {
                position = graph.within(sums, position);
            } else {
                graph.skip_loops(part.scope, is_short);
            }

            let so_far = graph.read(Access { array: sums, time: self.time }, part.scope, position);
            let number = self.derivatives.add_part(so_far, part, exists);
            let graph = self.derivatives.graph();
            let write = Write { position, number, reached: graph.constant(true) };
            graph.write(Access { array: sums, time: self.time + 1 }, part.scope, write);
            self.time += 2;
        }

        self.open_streams(|_| None);
        let graph = self.derivatives.graph();
        let owner = graph.add_loop(Loop::new(graph.outer(), count));
        let position = graph.counter(owner);
        let number = graph.read(Access { array: sums, time: self.time }, Some(owner), position);
        let reached = graph.constant(true);
        self.give(Some(owner), Write { position, number, reached });
    }

    /// Adds an array of zeros like the argument. Gives it, how many numbers it holds, and whether that is too few.
    fn open_sums(&mut self) -> (u32, Id, Id) {
        let Variables { argument, width, size, .. } = self.variables;
        let declared = &self.arguments[argument as usize];
        let graph = self.derivatives.graph();

        let mut count = size;
        let mut is_short = graph.constant(false);
        let extent = declared.has_length().then(|| {
            let extent = graph.extent();
            let entries = graph.add(Op::Len(argument), Scalar::Usize, &[]);
            graph.require_entries(extent, entries, graph.outer(), 0);
            let capacity = graph.capacity(extent);
            is_short = graph.compare(Compare::Gt, entries, capacity);
            let none = graph.constant(0usize);
            count = graph.select(is_short, none, size);
            extent
        });

        let name = format!("d_{}", declared.field.name);
        let sums = graph.array(self.ty, Size { numbers: width, extent }, Role::Result, &name);
        let zero = graph.float(self.ty, 0.0);
        graph.fill(sums, zero, 0);
        (sums, count, is_short)
    }

    /// A part's position in its argument, and whether there is such a number.
    fn locate(&mut self, part: &Part) -> (Id, Id) {
        let graph = self.derivatives.graph();
        (part.site.position(graph, self.variables.width), part.site.exists(graph))
    }

    /// Adds an array that stands for each target. `log` gives each its log, if it is scattered to.
    fn open_streams(&mut self, mut log: impl FnMut(&mut Graph) -> Option<u32>) {
        let graph = self.derivatives.graph();
        for target in &self.targets {
            let filled = &mut self.filled[target.output];
            let array = graph.array(self.ty, Size::fixed(0), Role::Result, &filled.output.field.name);
            filled.streams.push((array, log(graph)));
            // The schedule says which kind it is, once it has numbered the logs.
            filled.output.streaming = Some(Streaming::Emit);
            self.streams.push(array);
        }
    }

    /// Gives each target the derivative by the number at `write.position` of the argument.
    fn give(&mut self, scope: Option<u32>, write: Write) {
        let graph = self.derivatives.graph();
        let number = graph.cast(write.number, self.ty);
        for (target, &array) in self.targets.iter().zip(&self.streams) {
            let is_wanted = graph.and(target.is_wanted, write.reached);
            for (position, is_there) in target.place.positions(graph, write.position) {
                let reached = graph.and(is_wanted, is_there);
                self.time += 1;
                graph.write(Access { array, time: self.time }, scope, Write { position, number, reached });
            }
        }
    }
}

impl Place<'_> {
    /// Each position in the output that the derivative by the number at `position` may go to, and whether it does.
    fn positions(self, graph: &mut Graph, position: Id) -> Vec<(Id, Id)> {
        match self {
            Place::Columns { columns, run, offset } => vec![columns.column(graph, run, offset, position)],
            Place::Run { start, mirror: None } => vec![(graph.plus(start, position), graph.constant(true))],
            Place::Run { start, mirror: Some(Mirror { start: matrix, row, size }) } => {
                let earlier_rows = graph.times(position, size);
                let mirrored_row = graph.plus(matrix, earlier_rows);
                vec![
                    (graph.plus(start, position), graph.compare(Compare::Ge, position, row)),
                    (graph.plus(mirrored_row, row), graph.compare(Compare::Gt, position, row)),
                ]
            }
        }
    }
}
