//! The bound that lets rustc check a declaration written once for `f32` and `f64`.

use std::fmt::Debug;
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use rowjet_math::special::Float;

/// Declares the trait and both of its implementations from one list of what `std` provides.
///
/// A new method goes under `through_f64`, which gives it a body. cargo-semver-checks cannot see that another crate's
/// `Float` seals the trait, so it takes a new required method for a breaking change.
macro_rules! real {
    (
        limits: $($limit:ident)*;
        consts: $($constant:ident)*;
        through_f64: $($provided:ident($($operand:ident),*))*;
        $(fn $method:ident($($name:ident: $ty:ty),*) -> $result:ty;)*
    ) => {
        /// `f32` or `f64`, with the operators, methods and constants of the declaration language.
        ///
        /// ```
        /// use rowjet_runtime::prelude::*;
        ///
        /// #[row(types(f32, f64), wrt(x))]
        /// pub fn gelu<T: Real>(x: T) -> T {
        ///     T::of(0.5) * x * (T::of(1.0) + erf(x * T::FRAC_1_SQRT_2))
        /// }
        /// assert_eq!(gelu(0.0_f32), 0.0);
        /// ```
        ///
        /// No other type can implement it. Under rustc its methods are those of `std`, whose last bits may differ
        /// from those of generated code.
        pub trait Real:
            Float + Debug + PartialOrd + Neg<Output = Self>
            + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
            + AddAssign + SubAssign + MulAssign + DivAssign
        {
            $(#[doc = concat!("As [`f64::", stringify!($limit), "`].")] const $limit: Self;)*
            $(#[doc = concat!("As [`std::f64::consts::", stringify!($constant), "`].")] const $constant: Self;)*

            /// The nearest number of this type: how generic code writes a literal.
            fn of(value: f64) -> Self;
            /// As `as f32`.
            fn to_f32(self) -> f32;
            /// As `as f64`.
            fn to_f64(self) -> f64;
            $(#[doc = concat!("As [`f64::", stringify!($method), "`].")] fn $method(self, $($name: $ty),*) -> $result;)*
            $(
                #[doc = concat!("As [`f64::", stringify!($provided), "`], rounded to this type.")]
                fn $provided(self, $($operand: Self),*) -> Self {
                    Self::of(self.to_f64().$provided($($operand.to_f64()),*))
                }
            )*

            /// As [`f64::sin_cos`].
            fn sin_cos(self) -> (Self, Self) {
                (self.sin(), self.cos())
            }
        }

        real!(f32: $($limit)*; $($constant)*; $($method($($name: $ty),*) $result;)*);
        real!(f64: $($limit)*; $($constant)*; $($method($($name: $ty),*) $result;)*);
    };
    ($float:ident: $($limit:ident)*; $($constant:ident)*; $($method:ident($($name:ident: $ty:ty),*) $result:ty;)*) => {
        impl Real for $float {
            $(const $limit: Self = $float::$limit;)*
            $(const $constant: Self = std::$float::consts::$constant;)*

            fn of(value: f64) -> Self {
                value as $float
            }

            fn to_f32(self) -> f32 {
                self as f32
            }

            fn to_f64(self) -> f64 {
                self as f64
            }

            $(fn $method(self, $($name: $ty),*) -> $result {
                $float::$method(self, $($name),*)
            })*
        }
    };
}

real! {
    limits: INFINITY NEG_INFINITY NAN EPSILON MAX MIN MIN_POSITIVE;
    consts: PI TAU E SQRT_2 LN_2 LN_10 LOG2_E LOG2_10 LOG10_E LOG10_2
        FRAC_PI_2 FRAC_PI_3 FRAC_PI_4 FRAC_PI_6 FRAC_PI_8 FRAC_1_PI FRAC_2_PI FRAC_2_SQRT_PI FRAC_1_SQRT_2;
    through_f64: asin() acos() asinh() acosh() atanh() trunc() fract() rem_euclid(y) log(base);
    fn abs() -> Self;
    fn signum() -> Self;
    fn sqrt() -> Self;
    fn cbrt() -> Self;
    fn recip() -> Self;
    fn exp() -> Self;
    fn exp2() -> Self;
    fn exp_m1() -> Self;
    fn ln() -> Self;
    fn ln_1p() -> Self;
    fn log2() -> Self;
    fn log10() -> Self;
    fn sin() -> Self;
    fn cos() -> Self;
    fn tan() -> Self;
    fn atan() -> Self;
    fn sinh() -> Self;
    fn cosh() -> Self;
    fn tanh() -> Self;
    fn floor() -> Self;
    fn ceil() -> Self;
    fn round() -> Self;
    fn powi(n: i32) -> Self;
    fn powf(y: Self) -> Self;
    fn atan2(x: Self) -> Self;
    fn hypot(y: Self) -> Self;
    fn min(y: Self) -> Self;
    fn max(y: Self) -> Self;
    fn copysign(sign: Self) -> Self;
    fn mul_add(a: Self, b: Self) -> Self;
    fn clamp(min: Self, max: Self) -> Self;
    fn is_nan() -> bool;
    fn is_finite() -> bool;
}
