//! A model as one part of a whole, whose passes give partial results.

use super::joinable::Outputs;
use super::{Edge, LEAF_ROWS, Model};
use crate::array::Input;
use crate::base::{Error, Evaluated, evaluated};
use crate::device::Device;
use crate::reduce::part::format::Writer;
use crate::reduce::part::{Subject, covering_subtrees, rows_within};
use crate::reduce::{Op, Part};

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

    /// Its part of [`Model::order2_sparse`].
    pub fn order2_sparse(
        &self,
        device: &Device,
        coefficients: &(impl Input<f64> + ?Sized),
    ) -> Result<Evaluated<Part>, Error> {
        self.pass(&[("coefficients", &coefficients)], |model| model.order2_sparse(device, coefficients))
    }

    /// Its part of [`Model::hessian_derivative`].
    pub fn hessian_derivative(
        &self,
        device: &Device,
        coefficients: &(impl Input<f64> + ?Sized),
        u: &(impl Input<f64> + ?Sized),
    ) -> Result<Evaluated<Part>, Error> {
        self.pass(&[("coefficients", &coefficients), ("u", &u)], |model| {
            model.hessian_derivative(device, coefficients, u)
        })
    }

    /// Its part of [`Model::hessian_derivative_sparse`].
    pub fn hessian_derivative_sparse(
        &self,
        device: &Device,
        coefficients: &(impl Input<f64> + ?Sized),
        u: &(impl Input<f64> + ?Sized),
    ) -> Result<Evaluated<Part>, Error> {
        self.pass(&[("coefficients", &coefficients), ("u", &u)], |model| {
            model.hessian_derivative_sparse(device, coefficients, u)
        })
    }

    /// Runs a pass on each subtree. `vectors` are what the pass is given, with their names.
    fn pass<S: Outputs>(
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
