//! Derivatives with a column for each entry that is not always zero, as a program with fixed variables has them.
//!
//! The entries that differ only in their last variable make a *run*, which one turn gives. Constant tables say what each
//! turn is for, and which column each of its numbers goes to.

use std::collections::BTreeMap;

use super::delivery::{Place, Target};
use super::{Layout, Ranks, Turn, Variables};
use crate::assemble::Assembler;
use crate::base::number::{Number, Scalar};
use crate::derive::Site;
use crate::graph::{Compare, Graph, Id, Op};
use crate::kernel::{Entry, Output};
use crate::lower::ConstantTable;

/// The most numbers in a table of columns.
const LARGEST_TABLE: usize = 1 << 18;
/// In a table, where there is no run or no column.
const NONE: u32 = u32::MAX;

pub struct ByColumn<'a> {
    assembler: &'a Assembler<'a>,
    ranks: Ranks,
    blocks: Vec<Block>,
    /// For each turn: its output, its directions, and then the run that it gives of each block.
    turns: Table,
    /// The variable at each position among the numbers of all the arguments that are differentiated by.
    variables: Table,
    /// The position of the first number of each argument among those.
    offsets: BTreeMap<u32, usize>,
    /// Known once the loop is open.
    turn: Option<Id>,
}

struct Block {
    output: Output,
    /// For each run, the column of the number at each position. `None` if the block has no entries.
    columns: Option<Table>,
}

/// A constant table of positions.
pub struct Table {
    numbers: Vec<u32>,
    width: usize,
    /// Its number in the library, unless it is one row that counts up from 0.
    stored: Option<u32>,
}

impl Table {
    fn new(numbers: Vec<u32>, width: usize, library: &mut Vec<ConstantTable>) -> Table {
        let counts_up = numbers.len() == width && numbers.iter().copied().eq(0..width as u32);
        let constant =
            || ConstantTable { width, numbers: numbers.iter().map(|&number| Number::from(number)).collect() };
        let stored = (!counts_up).then(|| constant().add_to(library));
        Table { numbers, width, stored }
    }

    /// A number, and whether it is other than [`NONE`]. If not it is given as 0.
    fn get(&self, graph: &mut Graph, row: Id, column: Id) -> (Id, Id) {
        let Some(stored) = self.stored else { return (column, graph.constant(true)) };
        let known = |id: Id| graph.as_constant(id).map(|number| number.to_bits() as usize);
        let (number, may_be_none) = match (known(row), known(column)) {
            (Some(row), Some(column)) => (graph.constant(self.numbers[row * self.width + column]), true),
            (_, known_column) => {
                let (first, step) = known_column.map_or((0, 1), |column| (column, self.width));
                let mut possible = self.numbers[first..].iter().step_by(step);
                match possible.clone().all(|&number| number == self.numbers[first]) {
                    true => (graph.constant(self.numbers[first]), true),
                    false => {
                        (graph.add(Op::Lookup(stored), Scalar::U32, &[row, column]), possible.any(|&it| it == NONE))
                    }
                }
            }
        };

        let none = graph.constant(NONE);
        let exists = if may_be_none { graph.compare(Compare::Ne, number, none) } else { graph.constant(true) };
        let number = graph.cast(number, Scalar::Usize);
        let zero = graph.constant(0usize);
        (graph.select(exists, number, zero), exists)
    }

    /// Where the number at `offset + position` of a row says to go, and whether it says so.
    pub fn column(&self, graph: &mut Graph, row: Id, offset: Id, position: Id) -> (Id, Id) {
        let position = graph.plus(offset, position);
        self.get(graph, row, position)
    }
}

impl<'a> ByColumn<'a> {
    /// `outputs` are all those of the kernel. `None` if a table would be too large.
    pub fn new(
        assembler: &'a Assembler<'a>,
        ranks: Ranks,
        mut outputs: Vec<Output>,
        library: &mut Vec<ConstantTable>,
    ) -> Option<Self> {
        outputs.retain(|output| output.entries.is_some());
        let (offsets, positions) = positions(assembler);
        let count = positions.len();

        // Each turn is a run of the highest block, or one of a lower block that no such run starts with.
        let mut turns: Vec<Vec<u32>> = Vec::new();
        let mut blocks = Vec::new();
        let width = ranks.highest + outputs.len();
        for (block, output) in outputs.into_iter().enumerate().rev() {
            let entries = output.entries.as_deref().unwrap_or_default();
            let runs: Vec<&[Entry]> = entries.chunk_by(|a, b| run_of(a) == run_of(b)).collect();
            if runs.len() * count > LARGEST_TABLE {
                return None;
            }

            let rank = ranks.lowest + block;
            let first_turns: BTreeMap<Vec<u32>, usize> =
                turns.iter().enumerate().rev().map(|(turn, row)| (row[..rank].to_vec(), turn)).collect();
            let mut columns = vec![NONE; runs.len() * count];
            let mut next_column = 0..;
            for (run, entries) in runs.iter().enumerate() {
                let (output, earlier) = run_of(&entries[0]);
                let mut row: Vec<u32> =
                    [output as u32].into_iter().chain(earlier.iter().map(|&it| positions[it])).collect();
                let turn = first_turns.get(&row).copied().unwrap_or_else(|| {
                    row.resize(ranks.highest, 0);
                    row.resize(width, NONE);
                    turns.push(row);
                    turns.len() - 1
                });
                turns[turn][ranks.highest + block] = run as u32;
                for (entry, column) in entries.iter().zip(&mut next_column) {
                    columns[run * count + positions[entry.variables[rank - 1]] as usize] = column;
                }
            }
            let columns = (!columns.is_empty()).then(|| Table::new(columns, count, library));
            blocks.insert(0, Block { output, columns });
        }
        if turns.is_empty() {
            turns.push(vec![0; width]);
        }

        let mut variables = vec![0; count];
        positions.iter().zip(0..).for_each(|(&position, variable)| variables[position as usize] = variable);
        Some(ByColumn {
            assembler,
            ranks,
            blocks,
            turns: Table::new(turns.concat(), width, library),
            variables: Table::new(variables, count, library),
            offsets,
            turn: None,
        })
    }

    fn of_turn(&self, graph: &mut Graph, column: usize) -> (Id, Id) {
        let column = graph.constant(column);
        self.turns.get(graph, self.turn.expect("the loop is open"), column)
    }
}

impl Layout for ByColumn<'_> {
    fn open(&mut self, graph: &mut Graph, _: &[Variables]) -> Turn {
        let turns = self.turns.numbers.len() / self.turns.width;
        self.turn = Some(if turns == 1 {
            graph.constant(0usize)
        } else {
            let count = graph.constant(turns);
            let outer = graph.enclose(count, &self.assembler.differentiated);
            graph.counter(outer)
        });
        let (output, _) = self.of_turn(graph, 0);
        let directions = (1..self.ranks.highest).map(|column| self.of_turn(graph, column).0).collect();
        Turn { output: Some(output), directions }
    }

    fn given(&self, graph: &mut Graph, direction: usize, site: Site) -> Id {
        let row = graph.constant(0usize);
        let offset = graph.constant(self.offsets[&site.argument]);
        let (variable, _) = self.variables.column(graph, row, offset, site.column);
        graph.input_at((self.assembler.lowered.arguments.len() + direction) as u32, self.assembler.ty, variable)
    }

    fn outputs(&self) -> Vec<Output> {
        self.blocks.iter().map(|block| block.output.clone()).collect()
    }

    fn targets(&self, graph: &mut Graph, variables: &[Variables], rank: usize, last: usize) -> Vec<Target<'_>> {
        let block = rank - self.ranks.lowest;
        let Some(columns) = &self.blocks[block].columns else { return Vec::new() };
        let (run, is_wanted) = self.of_turn(graph, self.ranks.highest + block);
        vec![Target {
            output: block,
            is_wanted,
            place: Place::Columns { columns, run, offset: variables[last].offset },
        }]
    }
}

/// An entry's output, and all its variables but the last.
fn run_of(entry: &Entry) -> (usize, &[usize]) {
    (entry.output, &entry.variables[..entry.variables.len() - 1])
}

/// Lays the arguments that are differentiated by end to end. Gives where each starts, and where each variable is.
///
/// The two orders differ for an array of structs, whose variables go element by element and not field by field.
fn positions(assembler: &Assembler) -> (BTreeMap<u32, usize>, Vec<u32>) {
    let lowered = assembler.lowered;
    let mut offsets = BTreeMap::new();
    let mut end = 0;
    for &argument in &lowered.differentiated {
        offsets.insert(argument as u32, end);
        end += lowered.arguments[argument].field.count();
    }
    let position = |id: Id| match lowered.graph.node(id).op {
        Op::Input { argument, element } => offsets[&argument] as u32 + element,
        _ => unreachable!("a variable is an input"),
    };
    let positions = lowered.variables.iter().map(|variable| position(variable.id)).collect();
    (offsets, positions)
}
