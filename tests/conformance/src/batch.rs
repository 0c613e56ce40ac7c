//! Random batches for a kernel, drawn from the descriptions of its arguments.

use fastrand::Rng;
use rowjet_codegen::testing::{self, Access, Axes};
use rowjet_codegen::{Argument, Kernel, Number, Scalar};
use rowjet_runtime::half::{bf16, f16};

/// The numbers of each argument, or of each output.
pub type Row = Vec<Vec<Number>>;

/// Tables and slices have fewer entries than this, unless their type fixes their length.
const ENTRIES: usize = 5;
/// An ordinary integer is below this.
const INTEGERS: i64 = 6;

/// What kind of numbers rows hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Numbers {
    /// Small and finite, with enough round ones to make ties.
    Ordinary,
    /// Those, and zeros of both signs, subnormals, limits, infinities, NaN and arbitrary bits. Tables may be empty.
    Hostile,
    /// Hostile floats and ordinary integers, for programs that trust an integer to bound a loop.
    HostileFloats,
}

/// The rows of one call, as the interpreter takes them. An argument is repeated along any axis that it does not vary over.
/// Of a ragged slice a row has only its own entries, so its offsets are 0 and their number.
pub struct Batch {
    /// Each row's arguments, in row-major order.
    pub rows: Vec<Row>,
    /// The columns of a block. Any other batch has one.
    pub width: usize,
}

impl Batch {
    /// Draws a batch of one column. Kernels of one program get the same arguments from the same seed, directions aside.
    pub fn random(kernel: &Kernel, rows: usize, numbers: Numbers, seed: u64) -> Batch {
        Batch::random_block(kernel, rows, 1, numbers, seed)
    }

    /// Batches that cover ordinary and `hostile` numbers, each with a whole tile of the widest kind and a remainder. For a block
    /// they are as wide as whole tiles, a part of one, and one column.
    pub fn assorted(kernel: &Kernel, hostile: Numbers) -> [Batch; 3] {
        let hostile = |width, seed| Batch::of_width(kernel, width, hostile, seed);
        [Batch::ordinary(kernel, 1), hostile(5, 2), hostile(1, 3)]
    }

    /// A batch like the first of [`assorted`](Self::assorted).
    pub fn ordinary(kernel: &Kernel, seed: u64) -> Batch {
        Batch::of_width(kernel, 16, Numbers::Ordinary, seed)
    }

    fn of_width(kernel: &Kernel, width: usize, numbers: Numbers, seed: u64) -> Batch {
        const ROWS: usize = 75;
        // A second derivative by a ragged slice has a number for each pair of entries of all the rows.
        const ROWS_OF_RAGGED_HESSIANS: usize = 19;
        let rows = if ragged_axes(kernel) > 1 { ROWS_OF_RAGGED_HESSIANS } else { ROWS };
        let width = if is_block(kernel) { width } else { 1 };
        Batch::random_block(kernel, rows.div_ceil(width), width, numbers, seed)
    }

    fn random_block(kernel: &Kernel, height: usize, width: usize, numbers: Numbers, seed: u64) -> Batch {
        let mut rng = Rng::with_seed(seed);
        let mut batch = Batch { rows: vec![Row::new(); height * width], width };
        // The fields of a table of structs are separate arguments, so all tables get one length.
        let shortest = usize::from(numbers == Numbers::Ordinary);
        let table_length = rng.usize(shortest..ENTRIES);
        for (position, argument) in kernel.arguments().iter().enumerate() {
            let mut rng = rng.fork();
            let offsets = offsets_of(kernel, position);
            let common_length = match testing::access(argument) {
                Access::Gather => needed_length(kernel, argument, &batch.rows[0]).unwrap_or(table_length),
                Access::Slice => match moved_by(kernel, position) {
                    Some(slice) => batch.rows[0][slice].len(),
                    None => rng.usize(shortest..ENTRIES),
                },
                _ => 1,
            };
            // The fields of a ragged slice and its offsets all draw the same lengths.
            let mut ragged_lengths = offsets.map(|offsets| Rng::with_seed(seed << 16 | offsets as u64));
            let field = argument.field();
            let mut draw = || -> Vec<Number> {
                let length = ragged_lengths.as_mut().map_or(common_length, |rng| rng.usize(shortest..ENTRIES));
                match testing::access(argument) {
                    Access::Offsets => vec![0_usize.into(), length.into()],
                    _ => (0..length * field.count()).map(|_| number(&mut rng, field.ty(), numbers)).collect(),
                }
            };
            let mut values: Vec<Vec<Number>> = Vec::new();
            for number in 0..batch.rows.len() {
                let own = batch.owner(varies_over(kernel, position), number);
                if own == values.len() {
                    values.push(draw());
                }
                batch.rows[number].push(values[own].clone());
            }
        }
        batch
    }

    /// The extent of its first axis.
    pub fn height(&self) -> usize {
        self.rows.len() / self.width
    }

    /// The rows as a call sees them, in which a ragged slice is a part of the one table that all rows share.
    pub fn with_whole_tables(&self, kernel: &Kernel) -> Vec<Row> {
        let mut rows = self.rows.clone();
        for (position, argument) in kernel.arguments().iter().enumerate() {
            let Some(offsets) = offsets_of(kernel, position) else { continue };
            let owner = |row: usize| self.owner(varies_over(kernel, position), row);
            let mut whole = Vec::new();
            let mut ends = vec![0];
            for (number, row) in self.rows.iter().enumerate() {
                if owner(number) + 1 == ends.len() {
                    whole.extend(&row[position]);
                    ends.push(ends[ends.len() - 1] + row[offsets][1].to_bits() as usize);
                }
            }
            for (number, row) in rows.iter_mut().enumerate() {
                row[position] = match testing::access(argument) {
                    Access::Offsets => vec![ends[owner(number)].into(), ends[owner(number) + 1].into()],
                    _ => whole.clone(),
                };
            }
        }
        rows
    }

    /// Which of the different values of an argument that varies over these axes a row has.
    fn owner(&self, axes: Axes, row: usize) -> usize {
        match axes {
            Axes::None => 0,
            Axes::Rows => row / self.width,
            Axes::Columns => row % self.width,
            Axes::All => row,
        }
    }

    /// The batch at these positions along its first axis and its second.
    pub fn select(&self, along_first: &[usize], along_second: &[usize]) -> Batch {
        let line =
            |&first: &usize| along_second.iter().map(move |second| self.rows[first * self.width + second].clone());
        Batch { rows: along_first.iter().flat_map(line).collect(), width: along_second.len() }
    }
}

/// Whether some argument varies over only one of two axes.
pub fn is_block(kernel: &Kernel) -> bool {
    kernel.arguments().iter().any(|argument| matches!(testing::axes(argument), Axes::Rows | Axes::Columns))
}

/// The position of the offsets, if the argument in this position is a field of a ragged slice, the direction of such a
/// field, or those offsets.
pub fn offsets_of(kernel: &Kernel, position: usize) -> Option<usize> {
    let position = moved_by(kernel, position).unwrap_or(position);
    let from_here = &kernel.arguments()[position..];
    let distance = from_here.iter().position(|argument| testing::access(argument) != Access::Gather)?;
    let next = Some(&from_here[distance]).filter(|&next| testing::access(next) == Access::Offsets)?;
    let slice = next.field().name().strip_suffix("_offsets").expect("offsets are named after their slice");
    is_field_of(from_here[0].field().name(), slice).then_some(position + distance)
}

/// If the argument in this position is a direction such as `u_x` for a table or a slice, the position of `x`.
fn moved_by(kernel: &Kernel, position: usize) -> Option<usize> {
    let direction = &kernel.arguments()[position];
    let name = direction.field().name().strip_prefix(['u', 'v'])?.strip_prefix('_')?;
    let is_moved = |argument: &Argument| argument.field().name() == name && argument.kind() == direction.kind();
    kernel.arguments()[..position].iter().position(is_moved)
}

/// The most axes that any output has along ragged slices.
pub fn ragged_axes(kernel: &Kernel) -> usize {
    let ragged = |by: &[usize]| by.iter().filter(|&&position| offsets_of(kernel, position).is_some()).count();
    kernel.outputs().iter().map(|output| ragged(output.by())).max().unwrap_or(0)
}

/// The axes over which rows see different numbers of the argument in this position.
pub fn varies_over(kernel: &Kernel, position: usize) -> Axes {
    testing::axes(&kernel.arguments()[offsets_of(kernel, position).unwrap_or(position)])
}

/// A row's arguments as the declaration takes them, which is without offsets.
pub fn without_offsets(kernel: &Kernel, row: &[Vec<Number>]) -> Row {
    let arguments = kernel.arguments().iter().zip(row);
    arguments.filter(|(argument, _)| testing::access(argument) != Access::Offsets).map(|(_, it)| it.clone()).collect()
}

fn is_field_of(field: &str, parameter: &str) -> bool {
    field.strip_prefix(parameter).is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
}

/// The entries that a table needs for rows to be accepted and to read more than zeros, given the arguments before it.
fn needed_length(kernel: &Kernel, table: &Argument, earlier: &Row) -> Option<usize> {
    let field = table.field().name();
    // A Taylor kernel's table holds a direction, as long as the vector, for each ordinary integer.
    if field == "directions" {
        return earlier.iter().map(|numbers| numbers.len() * INTEGERS as usize).max();
    }
    // An array that is passed as a table has a check of its length.
    testing::messages(kernel).iter().find_map(|message| {
        let (name, length) =
            message.strip_prefix('`')?.split_once("` must have the length that it is declared with, ")?;
        is_field_of(field, name).then(|| length.parse().expect("a length"))
    })
}

fn number(rng: &mut Rng, ty: Scalar, numbers: Numbers) -> Number {
    const ROUND: [f64; 6] = [0.0, 1.0, -1.0, 0.5, 2.0, 1.0];
    const EDGES: [f64; 15] = [
        0.0,
        5e-324,
        f64::MIN_POSITIVE,
        1e-160,
        1e-40,
        3e-8,
        255.5,
        65520.0,
        2147483648.0,
        9.3e18,
        3e38,
        1e160,
        f64::MAX,
        f64::INFINITY,
        f64::NAN,
    ];
    let may_be_hostile = numbers == Numbers::Hostile || (numbers == Numbers::HostileFloats && ty.is_float());
    let hostile = may_be_hostile && rng.u8(..4) == 0;
    if !ty.is_float() {
        let least = if matches!(ty, Scalar::I32 | Scalar::I64) { -3 } else { 0 };
        let bits = [u64::MAX, 1 << 31, (1 << 31) - 1, 1 << 63, (1 << 63) - 1, rng.u64(..)];
        return Number::from_bits(
            ty,
            if hostile { bits[rng.usize(..bits.len())] } else { rng.i64(least..INTEGERS) as u64 },
        );
    }
    let value = match (hostile, rng.u8(..4)) {
        (false, 0) => ROUND[rng.usize(..ROUND.len())],
        (false, _) => 5.0 * rng.f64() - 2.0,
        // Arithmetic makes a signalling NaN quiet; Rust's `max` treats the two differently on some platforms.
        (true, 0) => f64::from_bits(rng.u64(..)) + 0.0,
        (true, _) => EDGES[rng.usize(..EDGES.len())] * if rng.bool() { 1.0 } else { -1.0 },
    };
    match ty {
        Scalar::F32 => (value as f32).into(),
        Scalar::F16 => f16::from_f64(value).into(),
        Scalar::Bf16 => bf16::from_f64(value).into(),
        _ => value.into(),
    }
}
