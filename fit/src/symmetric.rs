//! Symmetric matrices, dense or sparse.

use std::sync::Arc;

use rowjet_runtime::ndarray::{Array1, Array2, ArrayRef1};

/// A symmetric matrix with a row and a column for each coefficient. It is stored densely or sparsely.
#[derive(Clone, Debug)]
pub struct Symmetric(pub(crate) Storage);

#[derive(Clone, Debug)]
pub(crate) enum Storage {
    Dense(Array2<f64>),
    Sparse(Sparse),
}

impl Symmetric {
    /// The number of rows, and of columns.
    pub fn size(&self) -> usize {
        match &self.0 {
            Storage::Dense(matrix) => matrix.nrows(),
            Storage::Sparse(matrix) => matrix.pattern.size(),
        }
    }

    /// One entry, stored or not.
    ///
    /// # Panics
    /// If an index is out of range.
    pub fn get(&self, row: usize, column: usize) -> f64 {
        match &self.0 {
            Storage::Dense(matrix) => matrix[[row, column]],
            Storage::Sparse(matrix) => matrix.pattern.position(row, column).map_or(0.0, |at| matrix.values[at]),
        }
    }

    /// The entries on the diagonal.
    pub fn diagonal(&self) -> Array1<f64> {
        Array1::from_shape_fn(self.size(), |i| self.get(i, i))
    }

    /// A copy with every entry, which takes 8·[`size`](Self::size)² bytes.
    pub fn to_dense(&self) -> Array2<f64> {
        Array2::from_shape_fn([self.size(); 2], |(row, column)| self.get(row, column))
    }

    /// The matrix itself, if it is dense.
    pub fn as_dense(&self) -> Option<&Array2<f64>> {
        match &self.0 {
            Storage::Dense(matrix) => Some(matrix),
            Storage::Sparse(_) => None,
        }
    }

    /// If it is sparse, its upper triangle in compressed columns: the offsets of the columns, the rows, and the values.
    pub fn upper_triangle(&self) -> Option<(&[usize], &[usize], &[f64])> {
        match &self.0 {
            Storage::Dense(_) => None,
            Storage::Sparse(Sparse { pattern, values }) => Some((&pattern.offsets, &pattern.rows, values)),
        }
    }

    pub(crate) fn is_finite(&self) -> bool {
        match &self.0 {
            Storage::Dense(matrix) => matrix.iter().all(|x| x.is_finite()),
            Storage::Sparse(matrix) => matrix.values.iter().all(|x| x.is_finite()),
        }
    }

    pub(crate) fn times(&self, vector: &Array1<f64>) -> Array1<f64> {
        match &self.0 {
            Storage::Dense(matrix) => matrix.rows().into_iter().map(|row| row.dot(vector)).collect(),
            Storage::Sparse(matrix) => matrix.times(vector),
        }
    }

    /// Sets some rows and the same columns to zero. They are in rising order.
    pub(crate) fn clear(&mut self, lines: &[usize]) {
        let clear = |((row, column), value): ((usize, usize), &mut f64)| {
            if lines.binary_search(&row).is_ok() || lines.binary_search(&column).is_ok() {
                *value = 0.0;
            }
        };
        match &mut self.0 {
            Storage::Dense(matrix) => matrix.indexed_iter_mut().for_each(clear),
            Storage::Sparse(Sparse { pattern, values }) => pattern.positions().zip(values).for_each(clear),
        }
    }

    /// Adds a matrix, for each of whose entries this one has a place.
    pub(crate) fn add(&mut self, other: &Sparse) {
        for Entry { row, column, value } in other.entries() {
            match &mut self.0 {
                Storage::Dense(matrix) => {
                    matrix[[row, column]] += value;
                    if row != column {
                        matrix[[column, row]] += value;
                    }
                }
                Storage::Sparse(matrix) => {
                    let position = matrix.pattern.position(row, column).expect("the pattern was widened to hold it");
                    matrix.values[position] += value;
                }
            }
        }
    }
}

/// The positions that are stored of an upper triangle, in compressed columns. The rows of a column ascend.
#[derive(Clone, Debug)]
pub(crate) struct Pattern {
    pub offsets: Vec<usize>,
    pub rows: Vec<usize>,
}

impl Pattern {
    pub fn size(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The rows that are stored of a column.
    pub fn column(&self, column: usize) -> &[usize] {
        &self.rows[self.offsets[column]..self.offsets[column + 1]]
    }

    /// Where an entry or its mirror image is stored.
    pub fn position(&self, row: usize, column: usize) -> Option<usize> {
        let last = row.max(column);
        Some(self.offsets[last] + self.column(last).binary_search(&row.min(column)).ok()?)
    }

    /// The row and the column of each position, in order.
    pub fn positions(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.size()).flat_map(|column| self.column(column).iter().map(move |&row| (row, column)))
    }

    /// The positions of either pattern.
    pub fn union(&self, other: &Self) -> Self {
        let mut offsets = vec![0];
        let mut rows = Vec::with_capacity(self.rows.len());
        let mut merged = Vec::new();
        for column in 0..self.size() {
            merged.extend(self.column(column).iter().chain(other.column(column)));
            merged.sort();
            merged.dedup();
            rows.append(&mut merged);
            offsets.push(rows.len());
        }
        Self { offsets, rows }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry {
    pub row: usize,
    pub column: usize,
    pub value: f64,
}

/// A symmetric matrix of which some of the upper triangle is stored.
#[derive(Clone, Debug)]
pub(crate) struct Sparse {
    pub pattern: Arc<Pattern>,
    pub values: Vec<f64>,
}

impl Sparse {
    /// The sum of entries of the upper triangle. Those at one position are added in the order given.
    pub fn sum(size: usize, mut entries: Vec<Entry>) -> Self {
        entries.sort_by_key(|entry| (entry.column, entry.row));
        let mut offsets = vec![0; size + 1];
        let mut rows = Vec::new();
        let mut values = Vec::new();
        for repeats in entries.chunk_by(|a, b| (a.column, a.row) == (b.column, b.row)) {
            offsets[repeats[0].column + 1] += 1;
            rows.push(repeats[0].row);
            values.push(repeats.iter().map(|entry| entry.value).sum());
        }
        for column in 0..size {
            offsets[column + 1] += offsets[column];
        }
        Self { pattern: Arc::new(Pattern { offsets, rows }), values }
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        self.pattern.positions().zip(&self.values).map(|((row, column), &value)| Entry { row, column, value })
    }

    pub fn times(&self, vector: &ArrayRef1<f64>) -> Array1<f64> {
        let mut product = Array1::zeros(vector.len());
        for Entry { row, column, value } in self.entries() {
            product[row] += value * vector[column];
            if row != column {
                product[column] += value * vector[row];
            }
        }
        product
    }

    /// The sum over both triangles of `term`, which is symmetric in the row and the column.
    pub fn total(&self, term: impl Fn(Entry) -> f64) -> f64 {
        self.entries().map(|entry| if entry.row == entry.column { term(entry) } else { 2.0 * term(entry) }).sum()
    }
}
