//! The results of passes, as the outputs of a part.

use std::sync::Arc;

use rowjet_abi::ElementType;

use super::{
    HessianDerivative, HessianVector, MAX_COEFFICIENTS, Order0, Order1, Order2, Pattern, SparseHessian, SparseOrder2,
    Sums,
};
use crate::array::Packed;
use crate::base::{Error, PartError};
use crate::reduce::Whole;
use crate::reduce::part::format::damaged;
use crate::reduce::part::{Field, sparse};

impl Whole {
    /// The result of a model's pass, such as [`Order2`]. It must be the pass that the parts came from.
    pub fn sums<S: Joinable>(&self) -> Result<S, Error> {
        PartError::expect_same("the reduction or pass", S::PASS, &self.subject.method)?;
        // The first output that has an axis has the coefficients along it.
        let first_extent = self.subject.outputs.iter().find_map(|output| output.shape.first().copied());
        let coefficients = first_extent.unwrap_or(0).min(MAX_COEFFICIENTS);
        PartError::expect_same("the outputs", &S::outputs(coefficients), &self.subject.outputs)?;
        S::unpack(&self.results, coefficients)
    }
}

/// The result of a pass that a [`Share`](super::Share) has. It cannot be implemented outside this crate.
#[expect(private_bounds, reason = "it is sealed")]
pub trait Joinable: Outputs {}

impl<S: Outputs> Joinable for S {}

pub(super) trait Outputs: Sized {
    /// The name of the pass.
    const PASS: &str;

    fn outputs(coefficients: usize) -> Vec<Field>;

    fn pack(&self, coefficients: usize) -> Result<Vec<Packed>, Error>;

    /// The arrays must match the [`outputs`](Self::outputs).
    fn unpack(results: &[Packed], coefficients: usize) -> Result<Self, Error>;
}

/// A result that is the list of its entries, cut into the value, a vector and a triangle, as far as it has names.
trait Dense: Sums {
    const PASS: &str;
    const NAMES: &[&str];
}

macro_rules! dense {
    ($($result:ty: $pass:literal, $names:expr;)*) => {$(
        impl Dense for $result {
            const PASS: &str = $pass;
            const NAMES: &[&str] = &$names;
        }
    )*};
}

dense! {
    Order0: "order0", ["value"];
    Order1: "order1", ["value", "gradient"];
    Order2: "order2", ["value", "gradient", "hessian"];
    HessianVector: "hessian_vector", ["unused", "product"];
    HessianDerivative: "hessian_derivative", ["unused", "unused", "derivative"];
}

impl<S: Dense> Outputs for S {
    const PASS: &str = S::PASS;

    fn outputs(coefficients: usize) -> Vec<Field> {
        let shapes = [vec![], vec![coefficients], vec![coefficients * (coefficients + 1) / 2]];
        S::NAMES.iter().zip(shapes).map(|(name, shape)| Field::dense(name, ElementType::F64, shape)).collect()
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

    fn unpack(results: &[Packed], coefficients: usize) -> Result<Self, Error> {
        let entries: Vec<f64> = results.iter().flat_map(Packed::words).copied().map(f64::from_bits).collect();
        Ok(S::from_entries(&entries, coefficients, 1))
    }
}

/// An entry's position is its column times the number of coefficients, plus its row.
impl Outputs for SparseHessian {
    const PASS: &str = "hessian_derivative_sparse";

    fn outputs(coefficients: usize) -> Vec<Field> {
        vec![Field { is_sparse: true, ..Field::dense("hessian", ElementType::F64, vec![coefficients; 2]) }]
    }

    fn pack(&self, coefficients: usize) -> Result<Vec<Packed>, Error> {
        let positions = self.pattern.entries().map(|(row, column)| (column * coefficients + row) as u64);
        Ok(vec![sparse::pack(positions.zip(self.values.iter().copied()))])
    }

    fn unpack(results: &[Packed], coefficients: usize) -> Result<Self, Error> {
        // A whole of no rows has had no pass to give it the diagonal.
        let diagonal = sparse::pack((0..coefficients).map(|column| ((column * coefficients + column) as u64, 0.0)));
        let mut pattern = Pattern { offsets: vec![0], rows: Vec::new() };
        let mut values = Vec::new();
        for (position, value) in sparse::entries(&sparse::add(&results[0], &diagonal)) {
            let column = position as usize / coefficients;
            let row = position as usize % coefficients;
            if row > column {
                return Err(damaged("an entry is below the diagonal"));
            }
            pattern.rows.push(row);
            values.push(value);
            if row == column {
                pattern.offsets.push(values.len());
            }
        }
        Ok(Self { pattern: Arc::new(pattern), values })
    }
}

impl Outputs for SparseOrder2 {
    const PASS: &str = "order2_sparse";

    fn outputs(coefficients: usize) -> Vec<Field> {
        [Order1::outputs(coefficients), SparseHessian::outputs(coefficients)].concat()
    }

    fn pack(&self, coefficients: usize) -> Result<Vec<Packed>, Error> {
        let mut results = Order1 { value: self.value, gradient: self.gradient.clone() }.pack(coefficients)?;
        results.extend(self.hessian.pack(coefficients)?);
        Ok(results)
    }

    fn unpack(results: &[Packed], coefficients: usize) -> Result<Self, Error> {
        let (dense, hessian) = results.split_at(results.len() - 1);
        let Order1 { value, gradient } = Order1::unpack(dense, coefficients)?;
        Ok(Self { value, gradient, hessian: SparseHessian::unpack(hessian, coefficients)? })
    }
}
