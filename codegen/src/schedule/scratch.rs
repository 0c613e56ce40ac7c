//! Laying out a row's scratch memory. Arrays whose lives do not overlap share a slot, and the tapes of a loop are interleaved.

use std::collections::BTreeMap;

use rowjet_abi::Extent;

use super::computation::Computation;
use super::{Operand, Schedule, Step, Stream, Variable};
use crate::base::number::Scalar;
use crate::base::signature::Argument;
use crate::graph::{Access, Binary, Graph, Op, Role};

/// Each slot starts on a cache line, however many rows lie side by side in it.
const ALIGNMENT: usize = 64;

/// The memory of one array, or of several in turn.
///
/// With an extent, `len` and `offset` are for one entry: both are to be multiplied by the capacity, and the offset counts
/// from the start of that extent's memory.
pub struct Slot {
    pub ty: Scalar,
    pub len: usize,
    /// A position in [`Schedule::extents`].
    pub extent: Option<u32>,
    /// Whether its numbers differ between rows. If not, the lanes of a tile share one copy.
    pub differs: bool,
    pub name: String,
    /// The bytes of a row's scratch memory that come before it.
    pub offset: usize,
}

impl Slot {
    pub fn end(&self) -> usize {
        let bytes = self.len * self.ty.size();
        // A capacity is a multiple of the alignment.
        self.offset + if self.extent.is_some() { bytes } else { bytes.next_multiple_of(ALIGNMENT) }
    }
}

/// The first and the last step through which an array must keep its numbers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Life {
    start: usize,
    end: usize,
}

/// Arrays that take a slot together, number by number. Only tapes do so with others.
struct Bundle {
    life: Life,
    arrays: Vec<u32>,
    differs: bool,
}

/// What becomes of the accesses to an array of the graph.
#[derive(Clone, Copy)]
enum Home {
    /// The array is number `member` of the `members` that are interleaved in a slot.
    Slot {
        slot: u32,
        member: usize,
        members: usize,
    },
    Stream(Stream),
}

/// Gives a slot to each array that a row uses, and changes its accesses to name that slot, or a streamed output.
///
/// `extents` has the graph's number for each of the row's extents.
pub fn arrange(
    computation: &Computation,
    arguments: &[Argument],
    streams: &[Stream],
    extents: &[u32],
    row: &mut Schedule,
) {
    let graph = computation.graph;
    if graph.arrays.is_empty() && extents.is_empty() {
        return;
    }
    let differs = graph.differing(&graph.live(computation.roots.iter().chain(&computation.sinks).copied()), arguments);
    let mut survey = Survey::default();
    survey.block(&row.steps);
    survey.uses.retain(|&array, _| streams.iter().all(|stream| stream.array != array));

    let mut homes: BTreeMap<u32, Home> = streams.iter().map(|&stream| (stream.array, Home::Stream(stream))).collect();
    let mut taken_until = Vec::new();
    for Bundle { life, arrays, differs } in bundles(graph, &survey, &differs) {
        let first = &graph.arrays[arrays[0] as usize];
        let wanted = Slot {
            ty: graph.ty(first.node),
            len: first.size.numbers * arrays.len(),
            extent: first.size.extent.map(|extent| position_of(extent, extents)),
            differs,
            name: graph.name(first.node).unwrap_or("stored").into(),
            offset: 0,
        };
        let slot = take_slot(&mut row.slots, &mut taken_until, wanted, life);
        for (member, &array) in arrays.iter().enumerate() {
            homes.insert(array, Home::Slot { slot, member, members: arrays.len() });
        }
    }

    let mut ends: BTreeMap<Option<u32>, usize> = BTreeMap::new();
    for slot in &mut row.slots {
        let end = ends.entry(slot.extent).or_default();
        slot.offset = *end;
        *end = slot.end();
    }
    let describe = |(position, &extent): (u32, &u32)| match streams.iter().any(|stream| stream.log == Some(extent)) {
        true => Extent::LOG,
        false => Extent { entry_bytes: ends.get(&Some(position)).copied().unwrap_or(0) },
    };
    row.extents = (0..).zip(extents).map(describe).collect();

    let steps = std::mem::take(&mut row.steps);
    row.steps = Renumbering { homes, extents, variables: &mut row.variables }.block(steps);
}

fn position_of(extent: u32, extents: &[u32]) -> u32 {
    extents.iter().position(|&used| used == extent).expect("every extent in use has a need") as u32
}

/// In the order in which their lives start.
///
/// An iteration then writes one run of memory, through one pointer, however many numbers it puts on tape.
fn bundles(graph: &Graph, survey: &Survey, differs: &[bool]) -> Vec<Bundle> {
    let mut lives: Vec<_> = survey.uses.iter().map(|(&array, uses)| (survey.life(uses), array)).collect();
    lives.sort_unstable();

    let mut bundles: Vec<Bundle> = Vec::new();
    for (life, number) in lives {
        let array = &graph.arrays[number as usize];
        let differs = differs[array.node.index()];
        let is_alike = |bundle: &&mut Bundle| {
            let other = &graph.arrays[bundle.arrays[0] as usize];
            other.role == Role::Tape
                && other.size == array.size
                && graph.ty(other.node) == graph.ty(array.node)
                && bundle.differs == differs
        };
        let same_life = bundles.iter_mut().rev().take_while(|bundle| bundle.life == life);
        match same_life.filter(|_| array.role == Role::Tape).find(is_alike) {
            Some(bundle) => bundle.arrays.push(number),
            None => bundles.push(Bundle { life, arrays: vec![number], differs }),
        }
    }
    bundles
}

/// The slot closest in size that is free for this life, or else a new one.
fn take_slot(slots: &mut Vec<Slot>, taken_until: &mut Vec<usize>, wanted: Slot, life: Life) -> u32 {
    let suits = |&slot: &usize| {
        let Slot { ty, extent, differs, .. } = slots[slot];
        taken_until[slot] < life.start && ty == wanted.ty && extent == wanted.extent && differs == wanted.differs
    };
    let Some(slot) = (0..slots.len()).filter(suits).min_by_key(|&slot| slots[slot].len.abs_diff(wanted.len)) else {
        slots.push(wanted);
        taken_until.push(life.end);
        return slots.len() as u32 - 1;
    };
    slots[slot].len = slots[slot].len.max(wanted.len);
    taken_until[slot] = life.end;
    slot as u32
}

/// Where each array is used. Steps are numbered in the order in which they are written.
#[derive(Default)]
struct Survey {
    /// For each step, the last step inside it, or itself.
    ends: Vec<usize>,
    /// The path to the current step: the loops around it, outermost first, and then the step.
    path: Vec<usize>,
    uses: BTreeMap<u32, Uses>,
}

/// The paths to an array's first and last access.
struct Uses {
    first: Vec<usize>,
    last: Vec<usize>,
}

impl Survey {
    fn block(&mut self, steps: &[Step]) {
        for step in steps {
            let number = self.ends.len();
            self.ends.push(number);
            self.path.push(number);
            match step {
                Step::Let { op: Op::Read(access) | Op::Write(access), .. } => {
                    let first_use = || Uses { first: self.path.clone(), last: Vec::new() };
                    self.uses.entry(access.array).or_insert_with(first_use).last.clone_from(&self.path);
                }
                Step::Loop(inner) => self.block(&inner.body),
                _ => {}
            }
            self.ends[number] = self.ends.len() - 1;
            self.path.pop();
        }
    }

    /// An array lives within the innermost loop that holds all its accesses. It need not outlast an iteration of that
    /// loop: the first write of a local is where it is declared, so the local is declared inside.
    fn life(&self, Uses { first, last }: &Uses) -> Life {
        let common_loops = first.iter().zip(last).take_while(|(a, b)| a == b).count().min(first.len() - 1);
        Life { start: first[common_loops], end: self.ends[last[common_loops]] }
    }
}

/// Replaces the graph's numbers for arrays and extents by the schedule's.
struct Renumbering<'a> {
    homes: BTreeMap<u32, Home>,
    extents: &'a [u32],
    variables: &'a mut Vec<Variable>,
}

impl Renumbering<'_> {
    fn block(&mut self, steps: Vec<Step>) -> Vec<Step> {
        let mut renumbered = Vec::with_capacity(steps.len());
        // Where each entry of a bundle starts, by the variable that holds its position and the bundle's members.
        let mut starts: BTreeMap<(usize, usize), Operand> = BTreeMap::new();
        for mut step in steps {
            match &mut step {
                Step::Let { op: Op::Capacity(extent), .. } => *extent = position_of(*extent, self.extents),
                Step::Let { op, operands, .. } => {
                    if let Some(access) = op.access() {
                        *op = self.rehomed(*op, access);
                        if let Home::Slot { member, members: members @ 2.., .. } = self.homes[&access.array] {
                            let mut multiply = |position| self.apply(Binary::Mul, position, members, &mut renumbered);
                            let start = match operands[0] {
                                Operand::Variable(variable) => {
                                    *starts.entry((variable, members)).or_insert_with(|| multiply(operands[0]))
                                }
                                constant => multiply(constant),
                            };
                            operands[0] = self.apply(Binary::Add, start, member, &mut renumbered);
                        }
                    }
                }
                Step::Loop(inner) => inner.body = self.block(std::mem::take(&mut inner.body)),
                _ => {}
            }
            renumbered.push(step);
        }
        renumbered
    }

    fn rehomed(&self, op: Op, access: Access) -> Op {
        match (self.homes[&access.array], op) {
            (Home::Slot { slot, .. }, Op::Read(_)) => Op::Read(Access { array: slot, ..access }),
            (Home::Slot { slot, .. }, _) => Op::Write(Access { array: slot, ..access }),
            (Home::Stream(Stream { output, log: None, .. }), _) => Op::Emit(Access { array: output as u32, ..access }),
            (Home::Stream(Stream { output, .. }), _) => Op::Scatter(Access { array: output as u32, ..access }),
        }
    }

    /// Appends the step for an operation on a position and a constant, unless the constant is 0.
    fn apply(&mut self, op: Binary, position: Operand, constant: usize, steps: &mut Vec<Step>) -> Operand {
        if constant == 0 {
            return position;
        }
        let target = self.variables.len();
        self.variables.push(Variable { ty: Scalar::Usize, name: None });
        steps.push(Step::Let {
            target,
            op: Op::Binary(op),
            operands: vec![position, Operand::Constant(constant.into())],
        });
        Operand::Variable(target)
    }
}
