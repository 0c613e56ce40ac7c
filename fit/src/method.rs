//! The ways of choosing a step.

use std::fmt;

/// What a fit asks of its objective, and how it finds each step. It displays as its name in lower case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub enum Method {
    /// The first of the others that suits the objective. A model with sparse or indexed terms and many coefficients
    /// begins at [`Sparse`](Self::Sparse).
    #[default]
    Auto,
    /// Newton's method, with an eigendecomposition of the dense Hessian.
    Dense,
    /// Newton's method, with a Cholesky factorisation of a model's sparse Hessian.
    Sparse,
    /// Newton's method, with conjugate gradients on Hessian-vector products. It forms no Hessian.
    Products,
    /// Limited-memory BFGS, which needs only gradients.
    Gradients,
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Auto => "auto",
            Self::Dense => "dense",
            Self::Sparse => "sparse",
            Self::Products => "products",
            Self::Gradients => "gradients",
        })
    }
}
