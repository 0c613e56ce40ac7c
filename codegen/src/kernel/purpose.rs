//! What each of a program's kernels computes.

use super::Kernel;

/// Which results a kernel gives.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// The value and every partial up to this order.
    Order(usize),
    /// The derivative of this order, contracted with per-row directions to a vector or a matrix.
    Contraction(usize),
    /// The third derivative, contracted with two directions to a vector. Only a model's groups have it.
    ThirdVector,
    /// The value, and a per-row cotangent times the Jacobian.
    VectorJacobian,
    /// The value and the partials that `partials(..)` lists.
    Chosen,
    /// The partials that `dense(..)` lists, in that order and with their zeros.
    Dense,
    /// One of the kernels of `taylor(..)`.
    Taylor(Taylor),
}

impl Purpose {
    /// The kernel's name in generated code and in messages.
    pub fn name(self) -> String {
        match self {
            Purpose::Order(order) => format!("order{order}"),
            Purpose::Contraction(2) => "hessian_vector".into(),
            Purpose::Contraction(3) => "third_contracted".into(),
            Purpose::Contraction(_) => "fourth_contracted".into(),
            Purpose::ThirdVector => "third_vector".into(),
            Purpose::VectorJacobian => "vector_jacobian".into(),
            Purpose::Chosen => "partials".into(),
            Purpose::Dense => "dense".into(),
            Purpose::Taylor(taylor) => taylor.name().into(),
        }
    }

    /// The order of an [`Order`](Self::Order) or a product, and 0 for any other.
    pub fn order(self) -> usize {
        match self {
            Purpose::Order(order) | Purpose::Contraction(order) => order,
            Purpose::ThirdVector => 3,
            Purpose::VectorJacobian => 1,
            _ => 0,
        }
    }

    /// How many directions a contraction takes: one, or two if it is two orders below its derivative.
    pub fn directions(self) -> usize {
        match self {
            Purpose::Contraction(order) => order / 2,
            Purpose::ThirdVector => 2,
            _ => 0,
        }
    }
}

impl Kernel {
    /// What it computes, as in "the value and its first derivatives".
    #[doc(hidden)]
    pub fn summary(&self) -> String {
        match self.purpose {
            Purpose::Order(0) => "the value".into(),
            Purpose::Order(1) => "the value and its first derivatives".into(),
            Purpose::Order(order) => format!("the value and its derivatives to order {order}"),
            Purpose::Contraction(2) if self.outputs.iter().any(|output| !output.by.is_empty()) => {
                "the Hessian times the direction that the `u_` arguments make up".into()
            }
            Purpose::Contraction(2) => "the Hessian times the direction `u`".into(),
            Purpose::Contraction(3) => "the third derivative contracted with the direction `u`".into(),
            Purpose::Contraction(_) => "the fourth derivative contracted with the directions `u` and `v`".into(),
            Purpose::VectorJacobian => "the value, and the cotangents times its Jacobian".into(),
            Purpose::Chosen => "the value and the chosen partials".into(),
            Purpose::Dense => "the listed partials".into(),
            Purpose::Taylor(_) => "derivatives along directions".into(),
            Purpose::ThirdVector => "a contraction of the third derivative, for a model".into(),
        }
    }
}

/// What a kernel of `taylor(x)` gives for each row and direction.
#[derive(Clone, Copy, PartialEq)]
pub enum Taylor {
    /// c0, c1 and c2.
    Coefficients(DirectionSource),
    /// A sample of the Laplacian less a centre, and the square of that: their sums give the mean and the variance.
    Samples(DirectionSource),
    /// 2·c2 along the basis vector that has the direction's number.
    Diagonal,
}

/// Where directions come from.
#[derive(Clone, Copy, PartialEq)]
pub enum DirectionSource {
    /// The caller gives them.
    Table,
    /// The kernel makes random signs.
    Seed,
}

impl Taylor {
    pub const ALL: [Taylor; 5] = [
        Taylor::Coefficients(DirectionSource::Table),
        Taylor::Coefficients(DirectionSource::Seed),
        Taylor::Samples(DirectionSource::Table),
        Taylor::Samples(DirectionSource::Seed),
        Taylor::Diagonal,
    ];

    /// The kernel's name, which is also that of its field in the runtime's `TaylorKernels`.
    pub fn name(self) -> &'static str {
        match self {
            Taylor::Coefficients(DirectionSource::Table) => "taylor",
            Taylor::Coefficients(DirectionSource::Seed) => "taylor_seeded",
            Taylor::Samples(DirectionSource::Table) => "laplacian",
            Taylor::Samples(DirectionSource::Seed) => "laplacian_seeded",
            Taylor::Diagonal => "hessian_diagonal",
        }
    }
}
