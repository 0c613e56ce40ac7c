//! The strong directions of a sparse Hessian, from its Cholesky factor.

use std::sync::Arc;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::LltRegularization;
use faer::sparse::linalg::cholesky::supernodal::SupernodalLltRef;
use faer::sparse::linalg::cholesky::{
    LltRef, SymbolicCholesky, SymbolicCholeskyRaw, SymmetricOrdering, factorize_symbolic_cholesky,
};
use faer::sparse::{SparseColMatRef, SymbolicSparseColMatRef};
use faer::{Conj, MatMut, MatRef, Side};
use rowjet_runtime::ndarray::{Array1, ArrayRef1};

use crate::algebra::SEQUENTIAL;
use crate::symmetric::{Pattern, Sparse};

/// A pivot that is not above this is weak. Its rounding error grows with the number of columns that it depends on.
const WEAK: f64 = 1e-7;
/// What replaces a weak pivot. It is so large that the factor is that of the matrix without this row and column.
const LEFT_OUT: f64 = 1e60;
/// The most numbers in a factor, which then takes 1 GiB.
pub(crate) const MOST_ENTRIES: usize = 1 << 27;

/// The order of elimination and the pattern of the factor, which serve every point of a fit.
#[derive(Clone)]
pub(crate) struct Analysis(Arc<SymbolicCholesky<usize>>);

impl Analysis {
    /// `None` if the factor would have too many entries.
    pub fn new(pattern: &Pattern) -> Option<Self> {
        let symbolic =
            factorize_symbolic_cholesky(view(pattern), Side::Upper, SymmetricOrdering::Amd, Default::default());
        symbolic.ok().filter(|symbolic| symbolic.len_val() <= MOST_ENTRIES).map(|symbolic| Self(Arc::new(symbolic)))
    }
}

/// The factor of a matrix with a unit diagonal, less the coefficients whose pivots are weak.
pub(super) struct Cholesky {
    symbolic: Arc<SymbolicCholesky<usize>>,
    values: Vec<f64>,
}

/// Consecutive columns of a factor that have the same rows below their own.
pub(super) struct Supernode<'a> {
    pub first_column: usize,
    pub rows_below: &'a [usize],
    /// The columns' own lower triangle, and then those rows.
    pub values: MatRef<'a, f64>,
    /// Where those start among the factor's, column by column.
    pub first_value: usize,
}

impl Cholesky {
    /// `None` if the factorisation overflows.
    pub fn new(Analysis(symbolic): &Analysis, matrix: &Sparse) -> Option<Self> {
        let mut values = vec![0.0; symbolic.len_val()];
        let scratch = symbolic.factorize_numeric_llt_scratch::<f64>(SEQUENTIAL, Default::default());
        let factored = symbolic.factorize_numeric_llt(
            &mut values,
            SparseColMatRef::new(view(&matrix.pattern), &matrix.values),
            Side::Upper,
            LltRegularization { dynamic_regularization_delta: LEFT_OUT, dynamic_regularization_epsilon: WEAK },
            SEQUENTIAL,
            MemStack::new(&mut MemBuffer::new(scratch)),
            Default::default(),
        );
        factored.ok()?;
        Some(Self { symbolic: symbolic.clone(), values })
    }

    pub fn solve(&self, vector: &ArrayRef1<f64>) -> Array1<f64> {
        let mut solution = vector.to_vec();
        let scratch = self.symbolic.solve_in_place_scratch::<f64>(1, SEQUENTIAL);
        LltRef::new(&self.symbolic, &self.values).solve_in_place_with_conj(
            Conj::No,
            MatMut::from_column_major_slice_mut(&mut solution, vector.len(), 1),
            SEQUENTIAL,
            MemStack::new(&mut MemBuffer::new(scratch)),
        );
        solution.into()
    }

    /// The pivot of each coefficient, or `None` for one that is left out.
    pub fn pivots(&self) -> Vec<Option<f64>> {
        let roots = self.supernodes().flat_map(|node| node.values.diagonal().column_vector().iter());
        let pivots: Vec<f64> = roots.map(|root| root * root).collect();
        self.columns().iter().map(|&column| Some(pivots[column]).filter(|&pivot| pivot < 0.5 * LEFT_OUT)).collect()
    }

    /// The column of the factor that each coefficient has.
    pub fn columns(&self) -> &[usize] {
        self.symbolic.perm().expect("an ordering was asked for").arrays().1
    }

    pub fn entries(&self) -> usize {
        self.values.len()
    }

    /// From the first column to the last. In a simplicial factor each column is one.
    pub fn supernodes(&self) -> impl Iterator<Item = Supernode<'_>> {
        let count = match self.symbolic.raw() {
            SymbolicCholeskyRaw::Simplicial(symbolic) => symbolic.ncols(),
            SymbolicCholeskyRaw::Supernodal(symbolic) => symbolic.n_supernodes(),
        };
        (0..count).map(|index| match self.symbolic.raw() {
            SymbolicCholeskyRaw::Simplicial(symbolic) => {
                let stored = symbolic.col_ptr()[index]..symbolic.col_ptr()[index + 1];
                Supernode {
                    first_column: index,
                    rows_below: &symbolic.row_idx()[stored.start + 1..stored.end],
                    values: MatRef::from_column_major_slice(&self.values[stored.clone()], stored.len(), 1),
                    first_value: stored.start,
                }
            }
            SymbolicCholeskyRaw::Supernodal(symbolic) => {
                let node = SupernodalLltRef::new(symbolic, &self.values).supernode(index);
                Supernode {
                    first_column: node.start(),
                    rows_below: node.pattern(),
                    values: node.val(),
                    first_value: symbolic.col_ptr_for_val()[index],
                }
            }
        })
    }
}

fn view(pattern: &Pattern) -> SymbolicSparseColMatRef<'_, usize> {
    SymbolicSparseColMatRef::new_checked(pattern.size(), pattern.size(), &pattern.offsets, None, &pattern.rows)
}
