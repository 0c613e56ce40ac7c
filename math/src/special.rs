//! The free functions of the declaration language, for declarations compiled by rustc.
//!
//! Each takes `f64` or `f32`, and gives the same bits as generated code. The exceptions are those that need a derivative,
//! which here comes from differences: [`grad`] has about 12 digits, and a root may differ in its last bits.

use std::ops::{Rem, RemAssign};

use crate::solvers;

/// `f32` or `f64`.
pub trait Float: Copy + Rem<Output = Self> + RemAssign + sealed::Functions {}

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
                const MACHINE_EPSILON: Self;

                fn rounded_from_double(value: f64) -> Self;
                fn widened_to_double(self) -> f64;
                $(fn $name($($argument: Self),*) -> Self;)*
            }

            impl Functions for f64 {
                conversions!(f64);
                $(fn $name($($argument: f64),*) -> f64 {
                    crate::$name($($argument),*)
                })*
            }

            impl Functions for f32 {
                conversions!(f32);
                $(fn $name($($argument: f32),*) -> f32 {
                    single!($name($($argument),*) $($single)?)
                })*
            }
        }
    };
}

macro_rules! conversions {
    ($float:ident) => {
        const MACHINE_EPSILON: $float = $float::EPSILON;

        fn rounded_from_double(value: f64) -> $float {
            value as $float
        }

        fn widened_to_double(self) -> f64 {
            self.into()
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
    /// The inverse of [`ndtr`].
    fn ndtri(p);
    /// The inverse of [`erf`].
    fn erfinv(x);
    /// ln(p/(1 − p)), the inverse of [`sigmoid`].
    fn logit(p);
    /// The derivative of [`digamma`].
    fn trigamma(x);
    /// ln B(a, b), for a, b ≥ 0.
    fn ln_beta(a, b);
    /// ln Γ(x + d) − ln Γ(x), for x ≥ 0 and x + d ≥ 0.
    fn ln_poch(x, d);
    /// (eˣ − 1)/x, and 1 at 0.
    fn exprel(x);
    /// ln(1 + x)/x, and 1 at 0.
    fn ln_1p_rel(x);
    /// sin(x)/x, and 1 at 0.
    fn sinc(x);
    /// ln(1 − eˣ), for x ≤ 0.
    fn log1m_exp(x);
    /// ln(eᵃ − eᵇ), for a ≥ b.
    fn log_diff_exp(a, b);
    /// ln(Φ(hi) − Φ(lo)), for lo ≤ hi.
    fn log_ndtr_diff(lo, hi);
}

/// Declares each function that iterates, and so has a range.
macro_rules! iterative_functions {
    ($($(#[$doc:meta])* fn $name:ident($($argument:ident),*);)*) => {$(
        $(#[$doc])*
        ///
        /// # Panics
        /// Where generated code refuses the row: outside the function's range.
        pub fn $name<T: Float>($($argument: T),*) -> T {
            solvers::$name($($argument),*)
        }
    )*};
}

iterative_functions! {
    /// ln P(a, x), of the regularised lower incomplete gamma function.
    fn log_gammainc(a, x);
    /// ln Q(a, x), of the regularised upper incomplete gamma function.
    fn log_gammaincc(a, x);
    /// ln Iₓ(a, b), of the regularised incomplete beta function.
    fn log_betainc(a, b, x);
    /// ln of Student's distribution function with `df` degrees of freedom.
    fn log_stdtr(df, t);
    /// ln I, of the modified Bessel function of the first kind.
    fn log_bessel_i(nu, x);
    /// ln K, of the modified Bessel function of the second kind.
    fn log_bessel_k(nu, x);
    /// ln P(X ≤ x, Y ≤ y), for standard normal variables with correlation `rho`.
    fn log_ndtr2(x, y, rho);
}

/// A float, or an array of floats.
pub trait Point: Copy + points::Solvers {}

impl<T: Float> Point for T {}
impl<T: Float, const N: usize> Point for [T; N] {}

/// A root of `f` near `guess`, by damped Newton steps.
///
/// # Panics
/// Where generated code refuses the row: if there is no convergence, or the Jacobian is singular.
pub fn find_root<X: Point>(f: impl Fn(X) -> X, guess: X) -> X {
    X::root_near(f, guess)
}

/// The root of `f`, which changes sign between `lo` and `hi`.
///
/// # Panics
/// Where generated code refuses the row: if the sign does not change, or does so at a jump or a pole.
pub fn find_root_between<T: Float>(f: impl Fn(T) -> T, lo: T, hi: T) -> T {
    solvers::find_root_between(f, lo, hi)
}

/// The integral of `f` from `a` to `b`, either of which may be infinite.
///
/// # Panics
/// Where generated code refuses the row: if the integral diverges or does not converge.
pub fn integrate<T: Float>(f: impl Fn(T) -> T, a: T, b: T) -> T {
    solvers::integrate(f, a, b)
}

/// The derivative or the gradient of `f` at `x`.
pub fn grad<X: Point>(f: impl Fn(X) -> X::Element, x: X) -> X {
    X::gradient_at(f, x)
}

/// `f(x)` and [`grad`], which generated code finds together.
pub fn value_and_grad<X: Point>(f: impl Fn(X) -> X::Element, x: X) -> (X::Element, X) {
    (f(x), X::gradient_at(f, x))
}

mod points {
    use super::{Float, solvers};

    pub trait Solvers: Sized {
        type Element;

        fn root_near(f: impl Fn(Self) -> Self, guess: Self) -> Self;
        fn gradient_at(f: impl Fn(Self) -> Self::Element, x: Self) -> Self;
    }

    impl<T: Float> Solvers for T {
        type Element = T;

        fn root_near(f: impl Fn(T) -> T, guess: T) -> T {
            solvers::find_root(f, guess)
        }

        fn gradient_at(f: impl Fn(T) -> T, x: T) -> T {
            solvers::grad(f, x)
        }
    }

    impl<T: Float, const N: usize> Solvers for [T; N] {
        type Element = T;

        fn root_near(f: impl Fn([T; N]) -> [T; N], guess: [T; N]) -> [T; N] {
            solvers::find_root_of_array(f, guess)
        }

        fn gradient_at(f: impl Fn([T; N]) -> T, x: [T; N]) -> [T; N] {
            solvers::grad_of_array(f, x)
        }
    }
}
