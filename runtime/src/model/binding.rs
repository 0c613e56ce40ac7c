//! What a differentiated argument of a model can be.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Add;
use std::sync::Arc;

use crate::array::{Input, View, view};

/// What one differentiated number of a program is in each row, in terms of a [`Model`](crate::Model)'s coefficients.
///
/// Bindings share coefficients by naming the same ones. Data can be any [`Input`], on the host or the GPU, lent or
/// given.
///
/// ```
/// use rowjet_runtime::Binding;
///
/// let (x, exposure) = ([[1.0, 0.3], [1.0, -1.2], [1.0, 0.8]], [0.0, 0.7, 1.1]);
/// let eta = Binding::linear(&x, 0).offset(&exposure); // x · coefficients[0..2] + exposure
/// let log_scale = Binding::free(2); // coefficients[2]
/// let slope = Binding::fixed(0.5);
/// ```
///
/// Bindings can be added. This one has dense covariates, an effect for each of 5,000 firms, and a sparse basis:
///
/// ```
/// # use rowjet_runtime::Binding;
/// let (x, firm) = ([[1.0, 0.3], [1.0, -1.2], [1.0, 0.8]], [17, 4999, 17]);
/// let (offsets, columns, values) = ([0, 2, 2, 3], [0, 1, 9], [0.4, 0.6, 1.0]);
/// let eta = Binding::linear(&x, 0) + Binding::indexed(firm, 5000, 2) + Binding::sparse(offsets, columns, values, 10, 5002);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Binding<'a> {
    /// There is at least one.
    pub(super) terms: Vec<Kind<'a>>,
    pub(super) offset: Option<Data<'a>>,
}

#[derive(Clone, Debug)]
pub(super) enum Kind<'a> {
    Linear {
        x: Data<'a>,
        first: usize,
    },
    /// Its offsets, columns and values.
    Sparse {
        arrays: [Data<'a>; 3],
        width: usize,
        first: usize,
    },
    Indexed {
        levels: Data<'a>,
        count: usize,
        first: usize,
    },
    Free(usize),
    Fixed(Data<'a>),
}

impl<'a> Binding<'a> {
    /// A row of the design matrix `x`, of shape `[rows, p]`, times the coefficients `first..first + p`.
    pub fn linear(x: impl Input<f64> + Send + Sync + 'a, first: usize) -> Self {
        Self::of(Kind::Linear { x: Data::new(x), first })
    }

    /// A row of a sparse design matrix in CSR form, times the coefficients `first..first + width`.
    ///
    /// Row `i` has the entries `offsets[i]..offsets[i + 1]`. Their columns may come in any order, and those that repeat add
    /// up. The model checks and copies all three arrays when it is made.
    pub fn sparse(
        offsets: impl Input<usize> + Send + Sync + 'a,
        columns: impl Input<u32> + Send + Sync + 'a,
        values: impl Input<f64> + Send + Sync + 'a,
        width: usize,
        first: usize,
    ) -> Self {
        Self::of(Kind::Sparse { arrays: [Data::new(offsets), Data::new(columns), Data::new(values)], width, first })
    }

    /// A factor of `count` levels: in row `i`, the coefficient `first + levels[i]`.
    ///
    /// A level that no row has is still a coefficient. The model checks and copies the levels when it is made.
    pub fn indexed(levels: impl Input<u32> + Send + Sync + 'a, count: usize, first: usize) -> Self {
        Self::of(Kind::Indexed { levels: Data::new(levels), count, first })
    }

    /// The coefficient `index` itself, in every row.
    pub fn free(index: usize) -> Self {
        Self::of(Kind::Free(index))
    }

    /// Data that no coefficient changes: a number for each row, or one for all.
    pub fn fixed(data: impl Input<f64> + Send + Sync + 'a) -> Self {
        Self::of(Kind::Fixed(Data::new(data)))
    }

    /// Sets what is added to a binding that is not fixed: a number for each row, or one for all.
    pub fn offset(self, offset: impl Input<f64> + Send + Sync + 'a) -> Self {
        Self { offset: Some(Data::new(offset)), ..self }
    }

    fn of(term: Kind<'a>) -> Self {
        Self { terms: vec![term], offset: None }
    }

    /// Its terms, and then its offset as one more.
    pub(super) fn into_terms(self) -> impl Iterator<Item = Kind<'a>> {
        self.terms.into_iter().chain(self.offset.map(Kind::Fixed))
    }
}

impl<'a> Add for Binding<'a> {
    type Output = Self;

    /// The sum of both, with both their offsets.
    fn add(self, other: Self) -> Self {
        Self { terms: self.into_terms().chain(other.into_terms()).collect(), offset: None }
    }
}

/// An [`Input`] with its type erased.
///
/// Each pass takes a new view of it, so that the pass waits for whatever GPU work is pending on the data by then.
#[derive(Clone)]
pub(crate) struct Data<'a>(Arc<dyn Viewable + Send + Sync + 'a>);

impl<'a> Data<'a> {
    pub fn new<T: 'static>(input: impl Input<T> + Send + Sync + 'a) -> Self {
        Self::of((input, PhantomData::<fn() -> T>))
    }

    pub fn of(array: impl Viewable + Send + Sync + 'a) -> Self {
        Self(Arc::new(array))
    }

    pub fn view(&self) -> View<'_> {
        self.0.view()
    }
}

impl fmt::Debug for Data<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let view = self.view();
        write!(f, "{} array of shape {:?}", if view.is_resident() { "resident" } else { "host" }, view.shape())
    }
}

/// What [`Data`] holds.
pub(crate) trait Viewable {
    fn view(&self) -> View<'_>;
}

/// The second member only names the element type, since one type can be an input of several.
impl<T, I: Input<T>> Viewable for (I, PhantomData<fn() -> T>) {
    fn view(&self) -> View<'_> {
        view(&self.0)
    }
}
