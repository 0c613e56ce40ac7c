//! The free functions of the declaration language, for declarations compiled by rustc.
//!
//! Each takes `f64` or `f32`, and gives the same bits as generated code.

/// `f32` or `f64`.
pub trait Float: Copy + sealed::Functions {}

impl Float for f32 {}
impl Float for f64 {}

/// Declares each function, with the name of its single-precision version if the library has one.
macro_rules! functions {
    ($($(#[$doc:meta])* fn $name:ident($($argument:ident),*) $(or $single:ident)?;)*) => {
        $(
            $(#[$doc])*
            pub fn $name<T: Float>($($argument: T),*) -> T {
                T::$name($($argument),*)
            }
        )*

        mod sealed {
            pub trait Functions {
                $(fn $name($($argument: Self),*) -> Self;)*
            }

            impl Functions for f64 {
                $(fn $name($($argument: f64),*) -> f64 {
                    crate::$name($($argument),*)
                })*
            }

            impl Functions for f32 {
                $(fn $name($($argument: f32),*) -> f32 {
                    single!($name($($argument),*) $($single)?)
                })*
            }
        }
    };
}

macro_rules! single {
    ($name:ident($($argument:ident),*)) => { crate::$name($(f64::from($argument)),*) as f32 };
    ($name:ident($($argument:ident),*) $single:ident) => { crate::$single($($argument),*) };
}

functions! {
    /// The error function.
    fn erf(x);
    /// 1 − erf(x).
    fn erfc(x);
    /// exp(x²)·erfc(x).
    fn erfcx(x);
    /// Φ(x), the standard normal distribution function.
    fn ndtr(x);
    /// ln Φ(x).
    fn log_ndtr(x);
    /// ln |Γ(x)|.
    fn ln_gamma(x);
    /// ψ(x), the derivative of ln |Γ(x)|.
    fn digamma(x);
    /// 1/(1 + e⁻ˣ).
    fn sigmoid(x) or sigmoid_f32;
    /// ln(1 + eˣ).
    fn softplus(x) or softplus_f32;
    /// ln(eᵃ + eᵇ).
    fn log_add_exp(a, b);
    /// x·ln y, and zero where x is zero and y is not NaN.
    fn xlogy(x, y);
}
