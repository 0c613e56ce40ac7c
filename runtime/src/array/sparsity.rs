//! Which derivative each column of a block holds, and reading a block by derivative.

use ndarray::{ArrayBase, ArrayD, ArrayViewD, Data, Dimension};
use smallvec::SmallVec;

use super::{Element, host};

/// The indices of one entry. Those of an output and four variables are held without allocating.
type Indices = SmallVec<[usize; 5]>;

/// The columns of a block of derivatives: one for each distinct entry that is not structurally zero.
///
/// An entry is a list of indices. If the program has several outputs, the first says which. The rest are positions in
/// the program's `VARIABLES`, in ascending order.
#[derive(Debug)]
pub struct Sparsity {
    /// How many outputs the program has, or `None` if an entry does not start with one.
    outputs: Option<usize>,
    /// How many variables the program has.
    variables: usize,
    entries: &'static [&'static [usize]],
}

impl Sparsity {
    /// For generated code. `entries` is sorted.
    #[doc(hidden)]
    pub const fn __new(outputs: Option<usize>, variables: usize, entries: &'static [&'static [usize]]) -> Sparsity {
        Sparsity { outputs, variables, entries }
    }

    /// How many outputs the program has, if an entry starts with the number of one.
    pub const fn outputs(&self) -> Option<usize> {
        self.outputs
    }

    /// The entry in each column.
    pub const fn entries(&self) -> &'static [&'static [usize]] {
        self.entries
    }

    /// The column that holds an entry, whose variables may come in any order; `None` if no column does.
    pub fn column(&self, entry: &[usize]) -> Option<usize> {
        let mut entry: Indices = entry.into();
        let first_variable = usize::from(self.outputs.is_some());
        entry.get_mut(first_variable..)?.sort_unstable();
        self.entries.binary_search(&&entry[..]).ok()
    }

    /// Which output a column differentiates, and by which variables.
    pub fn split(&self, column: usize) -> (usize, &'static [usize]) {
        let entry = self.entries[column];
        if self.outputs.is_some() { (entry[0], &entry[1..]) } else { (0, entry) }
    }

    /// The extents of the full tensor whose entries have `rank` variables.
    pub(crate) fn dims(&self, rank: usize) -> Indices {
        self.outputs.into_iter().chain(std::iter::repeat_n(self.variables, rank)).collect()
    }
}

/// A block of derivatives in host memory: an array of shape `[batch.., columns]`, or the `[T; N]` of a single row.
pub trait Block: sealed::Sealed {
    /// One derivative: a view with the shape of the batch, or a number for a single row.
    type Column<'a>
    where
        Self: 'a;

    /// The type of the numbers.
    type Element: Element;

    #[doc(hidden)]
    fn __column(&self, column: Option<usize>) -> Self::Column<'_>;

    #[doc(hidden)]
    fn __view(&self) -> ArrayViewD<'_, Self::Element>;
}

mod sealed {
    pub trait Sealed {}
}

impl<T: Element, S: Data<Elem = T>, D: Dimension> sealed::Sealed for ArrayBase<S, D, T> {}

impl<T: Element, S: Data<Elem = T>, D: Dimension> Block for ArrayBase<S, D, T> {
    type Column<'a>
        = ArrayViewD<'a, T>
    where
        Self: 'a;
    type Element = T;

    fn __column(&self, column: Option<usize>) -> ArrayViewD<'_, T> {
        host::column(self.__view(), column)
    }

    fn __view(&self) -> ArrayViewD<'_, T> {
        self.view().into_dyn()
    }
}

impl<T: Element, const N: usize> sealed::Sealed for [T; N] {}

impl<T: Element, const N: usize> Block for [T; N] {
    type Column<'a> = T;
    type Element = T;

    fn __column(&self, column: Option<usize>) -> T {
        column.map_or(T::default(), |column| self[column])
    }

    fn __view(&self) -> ArrayViewD<'_, T> {
        ndarray::aview1(self).into_dyn()
    }
}

/// One entry of a block, zero if it is structurally zero.
///
/// # Panics
///
/// If an index is out of range, as indexing an array does.
#[track_caller]
pub fn entry<'a, B: Block>(block: &'a B, sparsity: &Sparsity, entry: &[usize]) -> B::Column<'a> {
    let dims = sparsity.dims(entry.len() - usize::from(sparsity.outputs.is_some()));
    assert!(entry.iter().zip(&dims).all(|(index, extent)| index < extent), "index {entry:?} is outside {dims:?}");
    block.__column(sparsity.column(entry))
}

/// A block as full row-major tensors of `rank` variables.
pub fn tensors<B: Block>(block: &B, sparsity: &Sparsity, rank: usize) -> ArrayD<B::Element> {
    host::dense(block.__view(), &sparsity.dims(rank), |entry| sparsity.column(entry))
}
