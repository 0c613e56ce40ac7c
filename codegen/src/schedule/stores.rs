//! Rearranging the stores of a row's results, once its steps are in order.

use rustc_hash::FxHashMap;

use super::{Loop, Operand, Schedule, Step, Variable};
use crate::base::number::{Number, Scalar};
use crate::base::signature::{Access as ArgumentAccess, Argument};
use crate::graph::{Access, Binary, Op};

/// Fewer stores than this are left as they are.
const SHORTEST_RUN: usize = 8;

/// Moves the stores of updated arrays that come before the last read of any updated array to just after that read.
///
/// A scalar that is updated needs no such care: every target loads it before the row starts.
pub fn delay_updates(schedule: &mut Schedule, lengths: &[usize], arguments: &[Argument]) {
    let updated: Vec<(u32, &Argument)> =
        (0..).zip(arguments).filter(|(_, argument)| argument.access == ArgumentAccess::Update).collect();
    let arrays = updated.iter().filter(|(_, argument)| !argument.field.dims.is_empty());
    schedule.updated_arrays = arrays.map(|&(position, _)| position).collect();
    if schedule.updated_arrays.is_empty() {
        return;
    }
    let first_update = lengths[..lengths.len().saturating_sub(updated.len())].iter().sum();
    let updates = first_update..lengths.iter().sum();
    let reads = |step: &Step| matches!(step, Step::Let { op, .. } if schedule.reads_updated_array(*op));
    let reads_inside = |outer: &Step| {
        let mut found = false;
        outer.walk(&mut |step| found |= reads(step));
        found
    };
    let Some(last_read) = schedule.steps.iter().rposition(reads_inside) else { return };
    // The only stores inside loops are those that `roll_into_loops` has put at the very end.
    let after = schedule.steps.split_off(last_read + 1);
    let is_update = |step: &Step| matches!(step, Step::Store { root, .. } if updates.contains(root));
    let (delayed, before): (Vec<Step>, Vec<Step>) = schedule.steps.drain(..).partition(is_update);
    schedule.steps = before.into_iter().chain(delayed).chain(after).collect();
}

/// A result that is a number of an array in scratch memory, as the array is left at the end of the row.
#[derive(Clone, Copy)]
struct Copied {
    root: usize,
    position: u64,
}

/// What the stores in one loop must have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Source {
    access: Access,
    ty: Scalar,
    conversion: Option<Conversion>,
}

/// An operation between the read and the store: a cast, or the comparison with zero that makes a byte a `bool`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Conversion {
    op: Op,
    ty: Scalar,
    constant: Option<Number>,
}

/// The copies from one source to one output.
struct Group {
    source: Source,
    copies: Vec<Copied>,
}

/// Replaces each run of results that are read from evenly spaced positions in scratch memory by one loop, at the end.
///
/// The graph has a node for every number of a long result, and of its derivatives. This keeps the code short anyway.
pub fn roll_into_loops(schedule: &mut Schedule, lengths: &[usize]) {
    let mut is_rolled = vec![false; lengths.iter().sum()];
    let groups = find_copies(schedule, lengths);
    let steps = std::mem::take(&mut schedule.steps);
    for Group { source, mut copies } in groups {
        copies.sort_unstable_by_key(|copy| copy.root);
        let mut rest = &copies[..];
        while rest.len() >= SHORTEST_RUN {
            let run = first_run(rest);
            if run.len() < SHORTEST_RUN {
                rest = &rest[1..];
                continue;
            }
            append_loop(schedule, source, run);
            run.iter().for_each(|copy| is_rolled[copy.root] = true);
            rest = &rest[run.len()..];
        }
    }
    let loops = std::mem::replace(&mut schedule.steps, steps);
    if !loops.is_empty() {
        schedule.steps.retain(|step| !matches!(step, Step::Store { root, .. } if is_rolled.get(*root) == Some(&true)));
        remove_unused(schedule);
        schedule.steps.extend(loops);
    }
}

fn find_copies(schedule: &Schedule, lengths: &[usize]) -> Vec<Group> {
    let mut last_writes: FxHashMap<u32, u32> = FxHashMap::default();
    schedule.for_each_op(&mut |op, _, _| {
        if let Op::Write(access) = op {
            last_writes.insert(access.array, access.time);
        }
    });
    let output_of_root: Vec<usize> = (0..lengths.len()).flat_map(|output| vec![output; lengths[output]]).collect();
    // For each variable that a result could be copied from, its source and its position there.
    let mut known: FxHashMap<usize, (Source, u64)> = FxHashMap::default();
    let mut groups: Vec<Group> = Vec::new();
    let mut group_numbers = FxHashMap::default();
    for step in &schedule.steps {
        match step {
            Step::Let { target, op, operands } => {
                let ty = schedule.variables[*target].ty;
                let convert = |variable: usize, constant: Option<Number>| {
                    let &(source, position) = known.get(&variable).filter(|(source, _)| source.conversion.is_none())?;
                    Some((Source { conversion: Some(Conversion { op: *op, ty, constant }), ..source }, position))
                };
                let found = match (*op, &operands[..]) {
                    (Op::Read(access), [Operand::Constant(position)]) => {
                        let is_final = last_writes.get(&access.array).is_some_and(|&time| time < access.time);
                        let source = Source { access: Access { time: u32::MAX, ..access }, ty, conversion: None };
                        is_final.then_some((source, position.to_bits()))
                    }
                    (Op::Cast, &[Operand::Variable(read)]) => convert(read, None),
                    (Op::Compare(_), &[Operand::Variable(read), Operand::Constant(other)]) => {
                        convert(read, Some(other))
                    }
                    _ => None,
                };
                known.extend(found.map(|found| (*target, found)));
            }
            &Step::Store { root, value: Operand::Variable(variable), .. } => {
                let (Some(&(source, position)), Some(&output)) = (known.get(&variable), output_of_root.get(root))
                else {
                    continue;
                };
                let group = *group_numbers.entry((output, source)).or_insert_with(|| {
                    groups.push(Group { source, copies: Vec::new() });
                    groups.len() - 1
                });
                groups[group].copies.push(Copied { root, position });
            }
            _ => {}
        }
    }
    groups
}

/// How far the second copy of a pair is from the first, among the roots and in memory.
fn spacing(pair: &[Copied]) -> (u64, u64) {
    ((pair[1].root - pair[0].root) as u64, pair[1].position.wrapping_sub(pair[0].position))
}

/// The longest evenly spaced start of `copies`, of which there are at least two.
fn first_run(copies: &[Copied]) -> &[Copied] {
    let steps = copies.windows(2).take_while(|pair| spacing(pair) == spacing(copies)).count();
    &copies[..=steps]
}

fn append_loop(schedule: &mut Schedule, source: Source, run: &[Copied]) {
    let (root_step, position_step) = spacing(run);
    let mut copy = CountedLoop::new(schedule, run.len());
    let position = copy.series(run[0].position, position_step);
    let mut number = copy.compute(Op::Read(source.access), source.ty, vec![position]);
    if let Some(Conversion { op, ty, constant }) = source.conversion {
        number = copy.compute(op, ty, [number].into_iter().chain(constant.map(Operand::Constant)).collect());
    }
    let offset = copy.series(0, root_step);
    copy.store(run[0].root, offset, number);
}

/// Removes the reads and conversions, outside any loop, that nothing uses any more.
fn remove_unused(schedule: &mut Schedule) {
    let mut is_used = vec![false; schedule.variables.len()];
    let mut kept = Vec::new();
    for step in std::mem::take(&mut schedule.steps).into_iter().rev() {
        if matches!(step, Step::Let { target, op: Op::Read(_) | Op::Cast | Op::Compare(_), .. } if !is_used[target]) {
            schedule.rolled_operations += 1;
            continue;
        }
        step.walk(&mut |step| {
            for operand in operands(step) {
                if let Operand::Variable(variable) = operand {
                    is_used[variable] = true;
                }
            }
        });
        kept.push(step);
    }
    kept.reverse();
    schedule.steps = kept;
}

/// What a step itself uses, leaving out the body of a loop.
fn operands(step: &Step) -> Vec<Operand> {
    match step {
        Step::Let { operands, .. } => operands.clone(),
        Step::Store { offset, value, .. } => offset.iter().chain([value]).copied().collect(),
        Step::Loop(inner) => {
            let carried = inner.carried.iter().flat_map(|carried| [carried.init, carried.next]);
            carried.chain([inner.count]).chain(inner.stop).collect()
        }
    }
}

/// A loop that is being added to the end of a schedule. Each of its iterations stores one result.
pub struct CountedLoop<'s> {
    schedule: &'s mut Schedule,
    counter: usize,
    count: usize,
    body: Vec<Step>,
}

impl<'s> CountedLoop<'s> {
    pub fn new(schedule: &'s mut Schedule, count: usize) -> CountedLoop<'s> {
        let counter = schedule.variables.len();
        schedule.variables.push(Variable { ty: Scalar::Usize, name: Some("step".into()) });
        CountedLoop { schedule, counter, count, body: Vec::new() }
    }

    pub fn counter(&self) -> Operand {
        Operand::Variable(self.counter)
    }

    pub fn compute(&mut self, op: Op, ty: Scalar, operands: Vec<Operand>) -> Operand {
        let target = self.schedule.variables.len();
        self.schedule.variables.push(Variable { ty, name: None });
        self.body.push(Step::Let { target, op, operands });
        Operand::Variable(target)
    }

    /// `first + counter * step`.
    fn series(&mut self, first: u64, step: u64) -> Operand {
        let constant = |bits| Operand::Constant(Number::from_bits(Scalar::Usize, bits));
        let mut term = self.counter();
        if step != 1 {
            term = self.compute(Op::Binary(Binary::Mul), Scalar::Usize, vec![term, constant(step)]);
        }
        if first != 0 {
            term = self.compute(Op::Binary(Binary::Add), Scalar::Usize, vec![term, constant(first)]);
        }
        term
    }

    /// Ends the body with its store, and appends the loop.
    pub fn store(mut self, root: usize, offset: Operand, value: Operand) {
        self.body.push(Step::Store { root, offset: Some(offset), value });
        self.schedule.steps.push(Step::Loop(Box::new(Loop {
            counter: self.counter,
            count: Operand::Constant(self.count.into()),
            descending: false,
            length: Some(self.count as u64),
            carried: Vec::new(),
            body: self.body,
            stop: None,
            stops_only_when_void: false,
        })));
    }
}
