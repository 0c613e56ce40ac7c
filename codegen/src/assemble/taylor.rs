//! The kernels of `taylor(x)`. Each takes one row of data and one direction v, and gives the coefficients of f(x + εv) or
//! what is made of them. The runtime pairs rows with directions by broadcasting.

use rowjet_abi::TaylorArgument;

use crate::base::diagnostic::Diagnostic;
use crate::base::number::Scalar;
use crate::base::signature::{Argument, ArgumentKind, Field};
use crate::derive::Derivatives;
use crate::graph::{Binary, Compare, Graph, Id, Loop, Op};
use crate::kernel::{DirectionSource, Taylor};
use crate::lower::Lowered;

impl Taylor {
    /// The kernel's arguments after the program's `own`, of which the one at `vector` is `x`.
    pub fn arguments(self, own: &[Argument], vector: usize) -> Vec<Argument> {
        let vector_type = own[vector].field.ty;
        let has_rows = own.iter().any(|argument| matches!(argument.kind(), ArgumentKind::Row | ArgumentKind::Slice));
        let argument = |added: TaylorArgument| {
            let new = |ty, kind| Argument::new(Field { name: added.name().into(), ty, dims: Vec::new() }, kind);
            match added {
                TaylorArgument::Direction => new(Scalar::Usize, ArgumentKind::Row),
                TaylorArgument::Directions => new(vector_type, ArgumentKind::Table),
                TaylorArgument::Seed => new(Scalar::U64, ArgumentKind::Uniform),
                TaylorArgument::Diagonal if has_rows => new(vector_type, ArgumentKind::Slice),
                TaylorArgument::Diagonal => new(vector_type, ArgumentKind::Table),
                TaylorArgument::Centre => new(Scalar::F64, ArgumentKind::Row),
            }
        };
        self.added_arguments().into_iter().map(argument).collect()
    }

    /// The kernel's named results.
    pub fn results(
        self,
        derivatives: &mut Derivatives,
        lowered: &Lowered,
    ) -> Result<Vec<(&'static str, Id)>, Diagnostic> {
        let (_, numbers) = &lowered.results[0];
        let value = numbers[0];
        let added = Added { first: lowered.arguments.len(), arguments: self.added_arguments() };
        let direction = Direction::new(derivatives.graph(), self.source(), lowered, &added);
        let [slope, curvature] = derivatives.twice_along(value, |graph, site| {
            let position = site.position(graph, direction.entry_width);
            direction.at(graph, position)
        })?;
        let graph = derivatives.graph();
        Ok(match self {
            Taylor::Coefficients(_) => {
                let half = graph.float(graph.ty(value), 0.5);
                vec![("c0", value), ("c1", slope), ("c2", graph.binary(Binary::Mul, curvature, half))]
            }
            Taylor::Samples(_) => samples(graph, &direction, &added, value, curvature),
            Taylor::Diagonal => vec![("diagonal", curvature)],
        })
    }

    fn added_arguments(self) -> Vec<TaylorArgument> {
        let mut added = vec![TaylorArgument::Direction];
        match self.source() {
            Some(DirectionSource::Table) => added.push(TaylorArgument::Directions),
            Some(DirectionSource::Seed) => added.push(TaylorArgument::Seed),
            None => {}
        }
        if matches!(self, Taylor::Samples(_)) {
            added.extend([TaylorArgument::Diagonal, TaylorArgument::Centre]);
        }
        added
    }

    /// `None` for the basis vectors.
    fn source(self) -> Option<DirectionSource> {
        match self {
            Taylor::Coefficients(source) | Taylor::Samples(source) => Some(source),
            Taylor::Diagonal => None,
        }
    }
}

/// The arguments that a kernel takes after the program's own.
struct Added {
    /// The position of the first among all arguments.
    first: usize,
    arguments: Vec<TaylorArgument>,
}

impl Added {
    /// The position of one among all arguments.
    fn position(&self, wanted: TaylorArgument) -> u32 {
        let own = self.arguments.iter().position(|&argument| argument == wanted);
        (self.first + own.expect("a kernel reads only the arguments that it adds")) as u32
    }

    /// The value of one that is a single number.
    fn read(&self, graph: &mut Graph, wanted: TaylorArgument, ty: Scalar) -> Id {
        graph.add(Op::Input { argument: self.position(wanted), element: 0 }, ty, &[])
    }
}

/// What to sum over the directions, in `f64`.
///
/// The value and the control's trace are the same for every direction. The first direction alone gives their bits, as
/// integers, which a sum leaves exactly as they are.
fn samples(
    graph: &mut Graph,
    direction: &Direction,
    added: &Added,
    value: Id,
    curvature: Id,
) -> Vec<(&'static str, Id)> {
    let value = graph.cast(value, Scalar::F64);
    let curvature = graph.cast(curvature, Scalar::F64);
    let control = Control::new(graph, direction, added.position(TaylorArgument::Diagonal));
    let centre = added.read(graph, TaylorArgument::Centre, Scalar::F64);
    let sample = graph.binary(Binary::Sub, curvature, control.curvature);
    let deviation = graph.binary(Binary::Sub, sample, centre);
    let square = graph.binary(Binary::Mul, deviation, deviation);

    let first = graph.constant(0usize);
    let is_first = graph.compare(Compare::Eq, direction.number, first);
    let nothing = graph.constant(0u64);
    let mut bits_if_first = |number| {
        let bits = graph.add(Op::Bitcast, Scalar::U64, &[number]);
        graph.select(is_first, bits, nothing)
    };
    let value_bits = bits_if_first(value);
    let trace_bits = bits_if_first(control.trace);
    vec![("deviation", deviation), ("square", square), ("value_bits", value_bits), ("trace_bits", trace_bits)]
}

/// The control variate that a guess d at the Hessian's diagonal gives.
struct Control {
    /// Σ dⱼ·vⱼ², along the direction v.
    curvature: Id,
    /// Σ dⱼ.
    trace: Id,
}

impl Control {
    /// Builds a loop over the argument at `diagonal`.
    fn new(graph: &mut Graph, direction: &Direction, diagonal: u32) -> Control {
        let own_loop = graph.loops.len() as u32;
        let count = graph.add(Op::Len(diagonal), Scalar::Usize, &[]);
        graph.loops.push(Loop::new(None, count));
        let position = graph.add(Op::Counter(own_loop), Scalar::Usize, &[]);
        let column = graph.constant(0usize);
        let weight = graph.add(Op::Load(diagonal), direction.ty, &[position, column]);
        let weight = graph.cast(weight, Scalar::F64);
        let weighted = match direction.kind {
            // The square of a sign is 1.
            DirectionKind::Signs { .. } => weight,
            _ => {
                let number = direction.at(graph, position);
                let number = graph.cast(number, Scalar::F64);
                let once = graph.binary(Binary::Mul, weight, number);
                graph.binary(Binary::Mul, once, number)
            }
        };
        let mut sum_of = |term| {
            let zero = graph.float(Scalar::F64, 0.0);
            let carry = graph.carry(own_loop, zero);
            let sum = graph.add(Op::Carried(carry), Scalar::F64, &[]);
            graph.carries[carry as usize].next = graph.binary(Binary::Add, sum, term);
            graph.add(Op::Final(carry), Scalar::F64, &[])
        };
        Control { curvature: sum_of(weighted), trace: sum_of(weight) }
    }
}

/// The direction that a kernel differentiates along.
struct Direction {
    kind: DirectionKind,
    ty: Scalar,
    /// The numbers in one entry of the vector.
    entry_width: usize,
    /// Which direction it is, counting from 0.
    number: Id,
}

#[derive(Clone, Copy)]
enum DirectionKind {
    /// It is in the argument `table`, from the entry `start` on.
    Given { table: u32, start: Id },
    /// Random signs, which are made from its key.
    Signs { key: Id },
    /// The basis vector that has its number.
    Basis,
}

impl Direction {
    fn new(graph: &mut Graph, source: Option<DirectionSource>, lowered: &Lowered, added: &Added) -> Direction {
        let vector = lowered.vector.unwrap_or_default();
        let field = &lowered.arguments[vector as usize].field;
        let number = added.read(graph, TaylorArgument::Direction, Scalar::Usize);
        let entry_width = field.count();
        let kind = match source {
            Some(DirectionSource::Table) => {
                let entries = graph.add(Op::Len(vector), Scalar::Usize, &[]);
                let width = graph.constant(entry_width);
                let variables = graph.binary(Binary::Mul, entries, width);
                let start = graph.binary(Binary::Mul, number, variables);
                graph.suggest_name(start, || "direction_start".into());
                DirectionKind::Given { table: added.position(TaylorArgument::Directions), start }
            }
            Some(DirectionSource::Seed) => {
                let seed = added.read(graph, TaylorArgument::Seed, Scalar::U64);
                let zero = graph.constant(0u64);
                // Scrambled first, so that no two seeds that people choose give the same keys in another order.
                let state = splitmix(graph, seed, zero);
                let key = splitmix(graph, state, number);
                graph.suggest_name(key, || "direction_key".into());
                DirectionKind::Signs { key }
            }
            None => {
                graph.suggest_name(number, || "direction".into());
                DirectionKind::Basis
            }
        };
        Direction { kind, ty: field.ty, entry_width, number }
    }

    /// Its component at a position in the flattened vector.
    fn at(&self, graph: &mut Graph, position: Id) -> Id {
        match self.kind {
            DirectionKind::Given { table, start } => {
                let entry = graph.binary(Binary::Add, start, position);
                let column = graph.constant(0usize);
                graph.add(Op::Load(table), self.ty, &[entry, column])
            }
            DirectionKind::Signs { key } => self.sign(graph, key, position),
            // As a branch, so that the zeros absorb an infinite slope in another variable.
            DirectionKind::Basis => {
                let one = graph.float(self.ty, 1.0);
                let zero = graph.float(self.ty, 0.0);
                let is_here = graph.compare(Compare::Eq, position, self.number);
                graph.select(is_here, one, zero)
            }
        }
    }

    /// −1 if the direction's key and the position's share an odd number of bits, and otherwise 1.
    ///
    /// Over a uniform key, the signs of any positions whose keys are linearly independent are exactly independent. And
    /// all the multiplying is in the two keys, each of which serves many signs.
    fn sign(&self, graph: &mut Graph, direction_key: Id, position: Id) -> Id {
        let zero = graph.constant(0u64);
        let position_key = splitmix(graph, zero, position);
        let mut bits = graph.binary(Binary::And, direction_key, position_key);
        // This leaves the parity of all 64 bits in the highest, which is where a float has its sign.
        for shift in [32, 16, 8, 4, 2, 1] {
            bits = xor_shifted(graph, bits, Binary::Shl, shift);
        }
        let sign_bit = graph.constant(1u64 << 63);
        let one = graph.constant(1f64.to_bits());
        let parity = graph.binary(Binary::And, bits, sign_bit);
        let bits = graph.binary(Binary::Or, parity, one);
        let sign = graph.add(Op::Bitcast, Scalar::F64, &[bits]);
        let sign = graph.cast(sign, self.ty);
        graph.suggest_name(sign, || "sign".into());
        sign
    }
}

/// The output numbered `index`, from 0, of the generator SplitMix64 with this seed. The constants are its own.
fn splitmix(graph: &mut Graph, seed: Id, index: Id) -> Id {
    let index = graph.cast(index, Scalar::U64);
    let step = graph.constant(0x9e37_79b9_7f4a_7c15_u64);
    let first = graph.binary(Binary::Add, seed, step);
    let mut bits = multiply_add(graph, index, step, first);
    for (shift, factor) in [(30, 0xbf58_476d_1ce4_e5b9_u64), (27, 0x94d0_49bb_1331_11eb)] {
        let mixed = xor_shifted(graph, bits, Binary::Shr, shift);
        let factor = graph.constant(factor);
        bits = graph.binary(Binary::Mul, mixed, factor);
    }
    xor_shifted(graph, bits, Binary::Shr, 31)
}

fn xor_shifted(graph: &mut Graph, bits: Id, shift: Binary, amount: u64) -> Id {
    let amount = graph.constant(amount);
    let shifted = graph.binary(shift, bits, amount);
    graph.binary(Binary::Xor, bits, shifted)
}

fn multiply_add(graph: &mut Graph, a: Id, b: Id, c: Id) -> Id {
    let product = graph.binary(Binary::Mul, a, b);
    graph.binary(Binary::Add, product, c)
}
