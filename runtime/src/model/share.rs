//! A model as one part of a whole, whose passes give partial results.

use rowjet_abi::ElementType;

use super::{Edge, HessianVector, LEAF_ROWS, Model, Order0, Order1, Order2, Sums};
use crate::array::{Input, Packed};
use crate::base::{Error, Evaluated, PartError, evaluated};
use crate::device::Device;
use crate::reduce::part::format::Writer;
use crate::reduce::part::{Field, Subject, covering_subtrees, rows_within};
use crate::reduce::{Op, Part, Whole};

const LEAF: u64 = LEAF_ROWS as u64;

/// The leaves of a whole that start within one part of its rows, from [`Model::share`] or [`shares`].
///
/// Each pass gives a [`Part`]. Those of all the shares join to the bits of one model over all the rows, and a refused
/// row has its number in the whole.
///
/// ```
/// use rowjet_runtime::model::{Order2, Share};
/// use rowjet_runtime::{Device, Error};
///
/// fn order2(shares: &[Share<'_>], device: &Device, coefficients: &[f64]) -> Result<Order2, Error> {
///     let mut joined = shares[0].order2(device, coefficients)?.into_inner();
///     for share in &shares[1..] {
///         joined.join(share.order2(device, coefficients)?.into_inner())?;
///     }
///     joined.finish(shares[0].total_rows())?.sums()
/// }
/// ```
#[derive(Debug)]
pub struct Share<'a> {
    program: &'static str,
    total_rows: u64,
    /// In order. If it has no rows, there is one that is empty.
    subtrees: Vec<Subtree<'a>>,
}

#[derive(Debug)]
struct Subtree<'a> {
    first_row: u64,
    model: Model<'a>,
}

/// The share of each of some models, whose rows follow one another and make up a whole.
pub fn shares<'a>(parts: &[Model<'a>]) -> Result<Vec<Share<'a>>, Error> {
    let mut total_rows = 0;
    let mut edges = Vec::new();
    for part in parts {
        edges.push(part.edge(total_rows)?);
        total_rows += part.rows() as u64;
    }
    let share = |(position, part): (usize, &Model<'a>)| {
        let first_row = edges[position].rows().start;
        let later = &edges[position + 1..];
        let leaf_end = (first_row + part.rows() as u64).next_multiple_of(LEAF);
        let share =
            part.share(first_row, total_rows, &later[..later.partition_point(|it| it.rows().start < leaf_end)])?;
        // Parts that share no leaf may be of different programs, since the caller has put them together.
        Ok(Share { program: parts[0].program.name, ..share })
    };
    parts.iter().enumerate().map(share).collect()
}

impl<'a> Model<'a> {
    /// This model as the rows from `first_row` on, of a whole that has `total_rows`. It copies at most one leaf.
    ///
    /// If its rows end within a leaf, it takes the rest of that leaf from the [`edge`](Self::edge)s of the parts after
    /// it. Any other edges are ignored.
    pub fn share(&self, first_row: u64, total_rows: u64, edges: &[Edge]) -> Result<Share<'a>, Error> {
        let end = rows_within(first_row, self.rows(), total_rows)?.end;
        let start = first_row.next_multiple_of(LEAF).min(end);
        let ends_the_whole = end == total_rows;
        let whole_leaves_end = if ends_the_whole { end } else { (end - end % LEAF).max(start) };

        let mut subtrees = Vec::new();
        for rows in covering_subtrees(start..whole_leaves_end, ends_the_whole) {
            let own = (rows.start - first_row) as usize..(rows.end - first_row) as usize;
            subtrees.push(Subtree { first_row: rows.start, model: self.some_rows(own)? });
        }
        if whole_leaves_end < end {
            let leaf = whole_leaves_end..total_rows.min(whole_leaves_end + LEAF);
            subtrees.push(Subtree { first_row: leaf.start, model: self.complete_leaf(first_row, leaf, edges)? });
        }
        if subtrees.is_empty() {
            subtrees.push(Subtree { first_row, model: self.some_rows(0..0)? });
        }
        Ok(Share { program: self.program.name, total_rows, subtrees })
    }
}

impl Share<'_> {
    /// How many coefficients it takes.
    pub fn coefficients(&self) -> usize {
        self.subtrees[0].model.coefficients()
    }

    /// The rows of the whole.
    pub fn total_rows(&self) -> u64 {
        self.total_rows
    }

    /// Its part of [`Model::order0`].
    pub fn order0(&self, device: &Device, coefficients: &(impl Input<f64> + ?Sized)) -> Result<Evaluated<Part>, Error> {
        self.pass(&[("coefficients", &coefficients)], |model| model.order0(device, coefficients))
    }

    /// Its part of [`Model::order1`].
    pub fn order1(&self, device: &Device, coefficients: &(impl Input<f64> + ?Sized)) -> Result<Evaluated<Part>, Error> {
        self.pass(&[("coefficients", &coefficients)], |model| model.order1(device, coefficients))
    }

    /// Its part of [`Model::order2`].
    pub fn order2(&self, device: &Device, coefficients: &(impl Input<f64> + ?Sized)) -> Result<Evaluated<Part>, Error> {
        self.pass(&[("coefficients", &coefficients)], |model| model.order2(device, coefficients))
    }

    /// Its part of [`Model::hessian_vector`].
    pub fn hessian_vector(
        &self,
        device: &Device,
        coefficients: &(impl Input<f64> + ?Sized),
        u: &(impl Input<f64> + ?Sized),
    ) -> Result<Evaluated<Part>, Error> {
        self.pass(&[("coefficients", &coefficients), ("u", &u)], |model| model.hessian_vector(device, coefficients, u))
    }

    /// Runs a pass on each subtree. `vectors` are what the pass is given, with their names.
    fn pass<S: Joinable>(
        &self,
        vectors: &[(&'static str, &dyn Input<f64>)],
        run: impl Fn(&Model<'_>) -> Result<Evaluated<S>, Error>,
    ) -> Result<Evaluated<Part>, Error> {
        let subject = Subject {
            program: self.program.into(),
            method: S::PASS.into(),
            op: Op::Sum,
            fingerprint: self.fingerprint(vectors)?,
            outputs: S::outputs(self.coefficients()),
        };
        let mut part = Part::empty(subject);
        let mut placements = Vec::new();
        for Subtree { first_row, model } in &self.subtrees {
            let sums = run(model).map_err(|error| error.after_rows(*first_row))?;
            placements.push((model.rows(), sums.placement()));
            if model.rows() > 0 {
                part.insert(*first_row..first_row + model.rows() as u64, sums.pack(self.coefficients())?);
            }
        }
        let (_, of_the_largest) = placements.into_iter().max_by_key(|&(rows, _)| rows).expect("there is a subtree");
        Ok(evaluated(part, of_the_largest))
    }

    /// What keeps apart the parts of two passes, such as a late answer to an earlier step of a fit.
    fn fingerprint(&self, vectors: &[(&'static str, &dyn Input<f64>)]) -> Result<u64, Error> {
        let mut writer = Writer::new(*b"rjt-pass");
        writer.word(self.total_rows);
        for &(name, vector) in vectors {
            writer.list(&self.subtrees[0].model.vector(name, vector)?, |writer, x| writer.word(x.to_bits()));
        }
        Ok(writer.checksum())
    }
}

impl Whole {
    /// The result of a model's pass, such as [`Order2`]. It must be the pass that the parts came from.
    pub fn sums<S: Joinable>(&self) -> Result<S, Error> {
        PartError::expect_same("the reduction or pass", S::PASS, &self.subject.method)?;
        // The second output, if there is one, has a number for each coefficient.
        let coefficients = self.results.get(1).map_or(0, Packed::len);
        PartError::expect_same("the outputs", &S::outputs(coefficients), &self.subject.outputs)?;
        Ok(S::unpack(&self.results, coefficients))
    }
}

/// The result of a pass that a [`Share`] has. It cannot be implemented outside this crate.
#[expect(private_bounds, reason = "it is sealed")]
pub trait Joinable: Outputs {}

impl<S: Outputs> Joinable for S {}

/// A result as the outputs of a [`Part`].
trait Outputs: Sized {
    /// The name of the pass.
    const PASS: &str;

    fn outputs(coefficients: usize) -> Vec<Field>;

    fn pack(&self, coefficients: usize) -> Result<Vec<Packed>, Error>;

    /// The arrays must match the [`outputs`](Self::outputs).
    fn unpack(results: &[Packed], coefficients: usize) -> Self;
}

/// A result that is the list of its entries, cut into the value, a vector and a triangle, as far as it has names.
trait Dense: Sums {
    const PASS: &str;
    const NAMES: &[&str];
}

impl Dense for Order0 {
    const PASS: &str = "order0";
    const NAMES: &[&str] = &["value"];
}

impl Dense for Order1 {
    const PASS: &str = "order1";
    const NAMES: &[&str] = &["value", "gradient"];
}

impl Dense for Order2 {
    const PASS: &str = "order2";
    const NAMES: &[&str] = &["value", "gradient", "hessian"];
}

impl Dense for HessianVector {
    const PASS: &str = "hessian_vector";
    const NAMES: &[&str] = &["unused", "product"];
}

impl<S: Dense> Outputs for S {
    const PASS: &str = S::PASS;

    fn outputs(coefficients: usize) -> Vec<Field> {
        let shapes = [vec![], vec![coefficients], vec![coefficients.saturating_mul(coefficients + 1) / 2]];
        S::NAMES
            .iter()
            .zip(shapes)
            .map(|(&name, shape)| Field { name: name.into(), ty: ElementType::F64, shape })
            .collect()
    }

    fn pack(&self, coefficients: usize) -> Result<Vec<Packed>, Error> {
        let mut entries = self.to_entries().into_iter();
        let pack = |output: Field| {
            let mut packed = Packed::zeros(output.ty, &output.shape)?;
            packed.words_mut().iter_mut().zip(&mut entries).for_each(|(word, entry)| *word = entry.to_bits());
            Ok(packed)
        };
        Self::outputs(coefficients).into_iter().map(pack).collect()
    }

    fn unpack(results: &[Packed], coefficients: usize) -> Self {
        let entries: Vec<f64> = results.iter().flat_map(Packed::words).copied().map(f64::from_bits).collect();
        S::from_entries(&entries, coefficients)
    }
}
