//! The kernels of `taylor(x)`: a row is one direction v, and gives the coefficients of f(x + εv) or what is made of them.
//!
//! After the program's own arguments they take those that [`Taylor::arguments`] lists, in the order that
//! `runtime/src/taylor/call.rs` passes them.

use crate::base::diagnostic::Diagnostic;
use crate::base::number::Scalar;
use crate::base::signature::{Argument, ArgumentKind, Field};
use crate::derive::Derivatives;
use crate::graph::{Binary, Compare, Graph, Id, Loop, Op};
use crate::kernel::{DirectionSource, Taylor};
use crate::lower::Lowered;

impl Taylor {
    /// The kernel's arguments after the program's own, for a vector of this type.
    pub fn arguments(self, ty: Scalar) -> Vec<Argument> {
        let mut all = vec![("direction", Scalar::Usize, ArgumentKind::Row)];
        all.extend(self.source().map(|source| match source {
            DirectionSource::Table => ("directions", ty, ArgumentKind::Table),
            DirectionSource::Seed => ("seed", Scalar::U64, ArgumentKind::Uniform),
        }));
        if matches!(self, Taylor::Samples(_)) {
            all.extend([("diagonal", ty, ArgumentKind::Table), ("centre", Scalar::F64, ArgumentKind::Uniform)]);
        }
        let argument =
            |(name, ty, kind): (&str, _, _)| Argument::new(Field { name: name.into(), ty, dims: Vec::new() }, kind);
        all.into_iter().map(argument).collect()
    }

    /// The kernel's named results.
    pub fn results(
        self,
        derivatives: &mut Derivatives,
        lowered: &Lowered,
    ) -> Result<Vec<(&'static str, Id)>, Diagnostic> {
        let (value, vector) = (lowered.results[0].1[0], lowered.graph.active_table.unwrap_or_default());
        let (field, first) = (&lowered.arguments[vector as usize].field, lowered.arguments.len() as u32);
        let direction = Direction::new(derivatives.graph(), self.source(), field, vector, first);
        let [slope, curvature] = derivatives.twice_along(value, |graph, entry, column| {
            let position = multiply_add(graph, entry, direction.width, column);
            direction.at(graph, position)
        })?;
        let graph = derivatives.graph();
        Ok(match self {
            Taylor::Coefficients(_) => {
                let half = graph.float(graph.ty(value), 0.5);
                vec![("c0", value), ("c1", slope), ("c2", graph.binary(Binary::Mul, curvature, half))]
            }
            Taylor::Samples(_) => samples(graph, &direction, [value, curvature], first + 2),
            Taylor::Diagonal => vec![("diagonal", curvature)],
        })
    }

    fn source(self) -> Option<DirectionSource> {
        match self {
            Taylor::Coefficients(source) | Taylor::Samples(source) => Some(source),
            Taylor::Diagonal => None,
        }
    }
}

/// What to sum over the directions, in `f64`. The arguments from `diagonal` on are the control variate and the centre.
///
/// The value and the control's trace are the same in every row. The first row alone gives their bits, as integers, which
/// a sum leaves exactly as they are.
fn samples(graph: &mut Graph, direction: &Direction, derivatives: [Id; 2], diagonal: u32) -> Vec<(&'static str, Id)> {
    let [value, curvature] = derivatives.map(|id| graph.cast(id, Scalar::F64));
    let (owner, count) = (graph.loops.len() as u32, graph.add(Op::Len(diagonal), Scalar::Usize, &[]));
    graph.loops.push(Loop { parent: None, count, stop: None });
    let (position, start) = (graph.add(Op::Counter(owner), Scalar::Usize, &[]), graph.constant(0usize));
    let weight = graph.add(Op::Load(diagonal), direction.ty, &[position, start]);
    let weight = graph.cast(weight, Scalar::F64);
    let weighted = match direction.source {
        // The square of a sign is 1.
        Some(DirectionSource::Seed) => weight,
        _ => {
            let number = direction.at(graph, position);
            let number = graph.cast(number, Scalar::F64);
            let once = graph.binary(Binary::Mul, weight, number);
            graph.binary(Binary::Mul, once, number)
        }
    };
    let [control, trace] = [weighted, weight].map(|term| {
        let zero = graph.float(Scalar::F64, 0.0);
        let carry = graph.carry(owner, zero);
        let sum = graph.add(Op::Carried(carry), Scalar::F64, &[]);
        graph.carries[carry as usize].next = graph.binary(Binary::Add, sum, term);
        graph.add(Op::Final(carry), Scalar::F64, &[])
    });
    let centre = graph.add(Op::Input { argument: diagonal + 1, element: 0 }, Scalar::F64, &[]);
    let sample = graph.binary(Binary::Sub, curvature, control);
    let deviation = graph.binary(Binary::Sub, sample, centre);
    let square = graph.binary(Binary::Mul, deviation, deviation);
    let (is_first, nothing) = (graph.compare(Compare::Eq, direction.number, start), graph.constant(0u64));
    let [value, trace] = [value, trace].map(|id| {
        let bits = graph.add(Op::Bitcast, Scalar::U64, &[id]);
        graph.select(is_first, bits, nothing)
    });
    vec![("deviation", deviation), ("square", square), ("value_bits", value), ("trace_bits", trace)]
}

/// A row's direction.
struct Direction {
    /// `None` for a basis vector.
    source: Option<DirectionSource>,
    ty: Scalar,
    /// The numbers in one entry of the vector.
    width: Id,
    number: Id,
    /// The argument that holds the table or the seed.
    argument: u32,
    /// Where it starts in the table, or its key.
    origin: Id,
}

impl Direction {
    fn new(graph: &mut Graph, source: Option<DirectionSource>, field: &Field, vector: u32, first: u32) -> Direction {
        let number = graph.add(Op::Input { argument: first, element: 0 }, Scalar::Usize, &[]);
        let (width, argument) = (graph.constant(field.count()), first + 1);
        let (name, origin) = match source {
            Some(DirectionSource::Table) => {
                let entries = graph.add(Op::Len(vector), Scalar::Usize, &[]);
                let variables = graph.binary(Binary::Mul, entries, width);
                ("direction_start", graph.binary(Binary::Mul, number, variables))
            }
            Some(DirectionSource::Seed) => {
                let (seed, zero) =
                    (graph.add(Op::Input { argument, element: 0 }, Scalar::U64, &[]), graph.constant(0u64));
                // Scrambled first, so that no two seeds that people choose give the same keys in another order.
                let state = splitmix(graph, seed, zero);
                ("direction_key", splitmix(graph, state, number))
            }
            None => ("direction", number),
        };
        graph.suggest_name(origin, || name.into());
        Direction { source, ty: field.ty, width, number, argument, origin }
    }

    /// Its number at a position in the flattened vector.
    fn at(&self, graph: &mut Graph, position: Id) -> Id {
        match self.source {
            Some(DirectionSource::Table) => {
                let (entry, column) = (graph.binary(Binary::Add, self.origin, position), graph.constant(0usize));
                graph.add(Op::Load(self.argument), self.ty, &[entry, column])
            }
            Some(DirectionSource::Seed) => self.sign(graph, position),
            // As a branch, so that the zeros absorb an infinite slope in another variable.
            None => {
                let (one, zero) = (graph.float(self.ty, 1.0), graph.float(self.ty, 0.0));
                let here = graph.compare(Compare::Eq, position, self.number);
                graph.select(here, one, zero)
            }
        }
    }

    /// −1 if the direction's key and the position's share an odd number of bits, and otherwise 1.
    ///
    /// Over a uniform key, the signs of any positions whose keys are linearly independent are exactly independent. And
    /// all the multiplying is in the two keys, each of which serves many signs.
    fn sign(&self, graph: &mut Graph, position: Id) -> Id {
        let zero = graph.constant(0u64);
        let key = splitmix(graph, zero, position);
        let mut bits = graph.binary(Binary::And, self.origin, key);
        for shift in [32, 16, 8, 4, 2, 1] {
            bits = xor_shifted(graph, bits, Binary::Shl, shift);
        }
        let (top, one) = (graph.constant(1u64 << 63), graph.constant(1f64.to_bits()));
        let parity = graph.binary(Binary::And, bits, top);
        let bits = graph.binary(Binary::Or, parity, one);
        let sign = graph.add(Op::Bitcast, Scalar::F64, &[bits]);
        let sign = graph.cast(sign, self.ty);
        graph.suggest_name(sign, || "sign".into());
        sign
    }
}

/// The output numbered `index`, from 0, of the generator SplitMix64 with this seed.
fn splitmix(graph: &mut Graph, seed: Id, index: Id) -> Id {
    let (index, step) = (graph.cast(index, Scalar::U64), graph.constant(0x9e37_79b9_7f4a_7c15_u64));
    let first = graph.binary(Binary::Add, seed, step);
    let mut bits = multiply_add(graph, index, step, first);
    for (shift, factor) in [(30, 0xbf58_476d_1ce4_e5b9_u64), (27, 0x94d0_49bb_1331_11eb)] {
        let (mixed, factor) = (xor_shifted(graph, bits, Binary::Shr, shift), graph.constant(factor));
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
