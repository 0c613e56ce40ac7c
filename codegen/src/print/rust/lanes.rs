//! Choosing how a kernel's CPU code takes the rows of a tile.

use crate::base::number::Scalar;
use crate::base::signature::{Access, Axes};
use crate::graph::{Binary, Op};
use crate::kernel::{Kernel, Output};
use crate::schedule::interleave::interleaved;
use crate::schedule::strips::{self, Hardware, Stripped};
use crate::schedule::{Schedule, Step, Varying};

/// The rows in a tile of vector code. The runtime has the same number.
const VECTOR_LANES: usize = 8;
const CACHE_LINE: usize = 64;
/// The most that a tile's results may take on the stack.
const MOST_TILE_BYTES: usize = 64 << 10;
/// The most results of a row that is not rolled into loops, for it to be worth compiling as vector code too.
const MOST_UNROLLED_OUTPUTS: usize = 1024;

/// The most columns, and the greatest cost, of a row in a plain loop. LLVM stops vectorising at about 30 outputs.
const MOST_PLAIN_OUTPUTS: usize = 16;
const MOST_PLAIN_INPUTS: usize = 16;
const GREATEST_PLAIN_COST: u64 = 1000;
/// The cost from which AVX2's few registers make loading constants a large part of a row's time.
const REGISTER_BOUND: u64 = 400;
/// The cost from which the compiler leaves even a loop over four lanes to its vectoriser.
const HEAVY: u64 = 150;

/// The most steps of vector code in a build without optimisation, where each takes some hundreds of bytes of stack.
const MOST_UNOPTIMISED_STEPS: usize = 400;

/// The most steps of a row of `f32` that is given twice the lanes. A longer one keeps a processor busy as it is.
const MOST_DOUBLED_STEPS: usize = 1000;

/// The most steps of a row whose loop of one lane is compiled a second time, for contiguous operands.
const MOST_SHORT_STEPS: usize = 64;

pub enum Lanes {
    /// Scalar code in a loop over the lanes, for a short row that has no loops and reads only its own columns. The
    /// compiler vectorises that, with up to 64 lanes and with the instructions that each narrow type has.
    Plain {
        /// The rows in a tile with the widest vectors, and with those of 32 bytes.
        wide: usize,
        narrow: usize,
        /// Present if AVX2 takes vector code instead, in which the two halves of a vector share each constant.
        avx2: Option<Box<Interleaved>>,
    },
    /// An operation on whole vectors for each step that varies.
    Vectors(Varying),
    /// Scalar code for one row.
    One,
}

/// A straight row with its calls expanded, in the order that a processor should meet its steps.
pub struct Interleaved {
    pub row: Schedule,
    pub varying: Varying,
}

impl Lanes {
    pub fn of(kernel: &Kernel) -> Lanes {
        if !kernel.records.is_empty() || tile_bytes(kernel) > MOST_TILE_BYTES || is_vast(kernel) {
            return Lanes::One;
        }
        if is_plain(kernel) {
            return plain(kernel);
        }
        let row = &kernel.staged.row;
        let varying = varying_between_rows(kernel, row);
        // The schedule shares no slot that lanes write differently. If it did, one lane would still be right.
        let is_consistent = shared_slots_are_uniform(row, &varying, &row.steps, false);
        debug_assert!(is_consistent, "a shared slot varies in `{}`", kernel.path());
        let work = Work::of(kernel, &varying, &row.steps);
        // A row that reads only tables and uniforms is the only one of its batch.
        let reads_rows = kernel.arguments.iter().any(|argument| argument.axes != Axes::None);
        if !is_consistent || !reads_rows || work.is_sparse_walk() { Lanes::One } else { Lanes::Vectors(varying) }
    }

    /// Each form that the kernel's row is printed in, with what varies in it.
    pub fn forms<'a>(&'a self, kernel: &'a Kernel) -> Vec<(&'a Schedule, Varying)> {
        let row = &kernel.staged.row;
        let scalar = (row, Varying::nothing(row));
        match self {
            Lanes::Vectors(varying) => vec![(row, varying.clone())],
            Lanes::Plain { avx2: Some(avx2), .. } => vec![scalar, (&avx2.row, avx2.varying.clone())],
            _ => vec![scalar],
        }
    }

    /// The expression for the kernel's `CpuCode`.
    pub fn cpu_code(&self, kernel: &Kernel) -> String {
        match self {
            Lanes::Plain { wide, narrow, avx2 } => {
                let plain = format!("rt::CpuCode::of::<Code, {wide}, {narrow}>()");
                let mixed = format!("rt::CpuCode::with_avx2_vectors::<Code, {narrow}>()");
                if avx2.is_some() {
                    format!("if cfg!(debug_assertions) {{ {plain} }} else {{ {mixed} }}")
                } else {
                    plain
                }
            }
            Lanes::One => "rt::CpuCode::one_lane::<Code>()".into(),
            Lanes::Vectors(varying) => {
                let row = &kernel.staged.row;
                let steps = kernel.library.inlined_size(row);
                // A block's width must be a multiple of the lanes.
                let may_double =
                    !kernel.is_block() && steps <= MOST_DOUBLED_STEPS && 2 * tile_bytes(kernel) <= MOST_TILE_BYTES;
                let doubles = may_double && Work::of(kernel, varying, &row.steps).is_mostly_f32();
                let vectors = format!("rt::CpuCode::{}vectors::<Code>()", if doubles { "double_" } else { "" });
                if steps <= MOST_UNOPTIMISED_STEPS {
                    return vectors;
                }
                format!("if cfg!(debug_assertions) {{ rt::CpuCode::one_lane::<Code>() }} else {{ {vectors} }}")
            }
        }
    }
}

/// What differs between the lanes of a tile.
fn varying_between_rows(kernel: &Kernel, row: &Schedule) -> Varying {
    let keeps_to_a_row = tiles_keep_to_a_row(kernel);
    row.varying(|op| match op {
        Op::Input { argument, .. } | Op::InputAt(argument) | Op::Load(argument) => {
            let argument = &kernel.arguments[argument as usize];
            argument.differs_by_lane() || (argument.axes == Axes::Rows && !keeps_to_a_row)
        }
        Op::Read(access) => row.slots[access.array as usize].differs,
        _ => false,
    })
}

/// The kernel's row for a tile of one lane, if some of its loops can take strips there.
pub fn strips(kernel: &Kernel) -> Option<Stripped> {
    strips::mine(&kernel.staged.row, Hardware::Vector, |op| kernel.library.size_of(op))
}

/// How often a row does each kind of varying step, roughly.
#[derive(Default)]
struct Work {
    f64_arithmetic: f64,
    f32_arithmetic: f64,
    /// Reads of a table at a position that varies.
    gathers: f64,
    has_divergent_loop: bool,
}

impl Work {
    fn of(kernel: &Kernel, varying: &Varying, steps: &[Step]) -> Work {
        let mut work = Work::default();
        work.add(kernel, varying, steps, 1.0);
        work
    }

    fn add(&mut self, kernel: &Kernel, varying: &Varying, steps: &[Step], times: f64) {
        const UNKNOWN_LENGTH: u64 = 32;
        for step in steps {
            match step {
                Step::Let { op: Op::Load(_), operands, .. } if varying.operand(operands[0]) => self.gathers += times,
                &Step::Let { target, op, .. } if varying.variable(target) => {
                    let operations = match op {
                        Op::Call(function) => kernel.library.inlined_size(&kernel.library.functions[&function].body),
                        Op::Fma { .. } | Op::Binary(Binary::Div) => 2,
                        Op::Binary(_) | Op::Unary(_) => 1,
                        _ => 0,
                    };
                    match kernel.staged.row.variables[target].ty {
                        Scalar::F64 => self.f64_arithmetic += times * operations as f64,
                        Scalar::F32 => self.f32_arithmetic += times * operations as f64,
                        _ => {}
                    }
                }
                Step::Loop(inner) => {
                    self.has_divergent_loop |= varying.is_divergent(inner);
                    self.add(kernel, varying, &inner.body, times * inner.length.unwrap_or(UNKNOWN_LENGTH) as f64);
                }
                _ => {}
            }
        }
    }

    /// Whether rows walk through tables, each as far as it likes, with less arithmetic than reading: a sparse product, say.
    /// A gather is no faster than its loads, so lanes would only wait for the longest row.
    fn is_sparse_walk(&self) -> bool {
        self.has_divergent_loop && self.gathers > self.f64_arithmetic + self.f32_arithmetic
    }

    fn is_mostly_f32(&self) -> bool {
        self.f32_arithmetic > 2.0 * self.f64_arithmetic
    }
}

/// Whether a row may run in tiles of one lane, and finding its operands would then take much of its time.
pub fn is_short(kernel: &Kernel) -> bool {
    let row = &kernel.staged.row;
    let uses_one_lane = row.has_loops() || tiles_keep_to_a_row(kernel);
    uses_one_lane && kernel.library.inlined_size(row) <= MOST_SHORT_STEPS
}

/// Whether the lanes of a tile share the loops and table reads of one row of a block. Without those a tile can start
/// anywhere, so that a block of any width is vectorised.
pub fn tiles_keep_to_a_row(kernel: &Kernel) -> bool {
    kernel.is_block() && (kernel.staged.row.has_loops() || has_tables(kernel))
}

fn has_tables(kernel: &Kernel) -> bool {
    kernel.arguments.iter().any(|argument| matches!(argument.access, Access::Gather | Access::Slice))
}

/// Whether a tile keeps an output in an array of its own until it is done.
///
/// A plain loop is vectorised only if it does, and the new value of an argument must not replace the old too soon. Any
/// other output of many numbers is written where it belongs, which saves zeroing it and copying it.
pub fn waits_on_the_stack(output: &Output) -> bool {
    output.streaming.is_none() && (output.field.count() <= MOST_PLAIN_OUTPUTS || output.updates.is_some())
}

/// The bytes that the results of a tile of vector code take on the stack.
fn tile_bytes(kernel: &Kernel) -> usize {
    let on_the_stack = kernel.outputs.iter().filter(|output| waits_on_the_stack(output));
    VECTOR_LANES * on_the_stack.map(|output| output.field.count() * output.field.ty.size()).sum::<usize>()
}

/// Whether a row has very many results, and code of its own for each.
fn is_vast(kernel: &Kernel) -> bool {
    let columns = kernel.columns().len();
    columns > MOST_UNROLLED_OUTPUTS && kernel.library.inlined_size(&kernel.staged.row) > columns
}

fn is_plain(kernel: &Kernel) -> bool {
    let row = &kernel.staged.row;
    let mut inputs = 0;
    let mut computes_positions = false;
    row.for_each_op(&mut |op, _, _| match op {
        Op::Input { .. } => inputs += 1,
        Op::InputAt(_) | Op::WordAt { .. } | Op::Load(_) | Op::Emit(_) | Op::Scatter(_) => computes_positions = true,
        _ => {}
    });
    let is_straight = !row.has_loops() && !kernel.has_memory() && !computes_positions && !tiles_keep_to_a_row(kernel);
    is_straight
        && inputs <= MOST_PLAIN_INPUTS
        && kernel.columns().len() <= MOST_PLAIN_OUTPUTS
        && kernel.library.cost(row) <= GREATEST_PLAIN_COST
}

/// A tile is a cache line of the narrowest column, which is also the widest vector.
fn plain(kernel: &Kernel) -> Lanes {
    let narrowest = kernel.outputs.iter().map(|output| output.field.ty.size()).min().unwrap_or(CACHE_LINE);
    // A block's width may have to be a multiple of the lanes for them to be used.
    let wide = if kernel.is_block() { VECTOR_LANES } else { CACHE_LINE / narrowest };
    // A tile of one vector stays in registers instead of being copied out, but the compiler would unroll so short a loop
    // around a light row, and then might not vectorise it.
    let cost = kernel.library.cost(&kernel.staged.row);
    let narrow = if cost >= HEAVY { wide.div_ceil(2) } else { wide };
    let avx2 = (cost >= REGISTER_BOUND && wide == VECTOR_LANES).then(|| {
        let row = interleaved(&kernel.staged.row, &*kernel.library);
        Box::new(Interleaved { varying: varying_between_rows(kernel, &row), row })
    });
    Lanes::Plain { wide, narrow, avx2 }
}

/// Whether nothing about any write to a slot that the lanes share varies.
fn shared_slots_are_uniform(row: &Schedule, varying: &Varying, steps: &[Step], in_divergent_loop: bool) -> bool {
    steps.iter().all(|step| match step {
        Step::Let { op: Op::Write(access), operands, .. } if !row.slots[access.array as usize].differs => {
            !in_divergent_loop && operands.iter().all(|&operand| !varying.operand(operand))
        }
        Step::Loop(inner) => {
            shared_slots_are_uniform(row, varying, &inner.body, in_divergent_loop || varying.is_divergent(inner))
        }
        _ => true,
    })
}
