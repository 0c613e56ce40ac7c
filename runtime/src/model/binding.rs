//! What a differentiated argument of a model can be.

use std::fmt;
use std::marker::PhantomData;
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
#[derive(Clone, Debug)]
#[must_use]
pub struct Binding<'a> {
    pub(super) kind: Kind<'a>,
    pub(super) offset: Option<Data<'a>>,
}

#[derive(Clone, Debug)]
pub(super) enum Kind<'a> {
    Linear { x: Data<'a>, first: usize },
    Free(usize),
    Fixed(Data<'a>),
}

impl<'a> Binding<'a> {
    /// A row of the design matrix `x`, of shape `[rows, p]`, times the coefficients `first..first + p`.
    pub fn linear(x: impl Input<f64> + Send + Sync + 'a, first: usize) -> Self {
        Self { kind: Kind::Linear { x: Data::new(x), first }, offset: None }
    }

    /// The coefficient `index` itself, in every row.
    pub fn free(index: usize) -> Self {
        Self { kind: Kind::Free(index), offset: None }
    }

    /// Data that no coefficient changes: a number for each row, or one for all.
    pub fn fixed(data: impl Input<f64> + Send + Sync + 'a) -> Self {
        Self { kind: Kind::Fixed(Data::new(data)), offset: None }
    }

    /// Sets what is added to a linear or free binding: a number for each row, or one for all.
    pub fn offset(self, offset: impl Input<f64> + Send + Sync + 'a) -> Self {
        Self { offset: Some(Data::new(offset)), ..self }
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
