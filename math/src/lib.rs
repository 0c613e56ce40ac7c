//! rowjet's math library, written in its declaration language.
//!
//! rustc compiles the files under `library/` as they stand, and the generator reads the same text from [`SOURCES`] and
//! prints it for each target. They use only correctly rounded operations, so every target gives the same bits.
//!
//! To the generator those files are one flat namespace of `fn` and `const` items, in which:
//!
//! - a `pub fn` is printed as a named function unless it is `#[inline(always)]`. Any other is expanded at each call,
//!   where conditions on constant arguments fold away;
//! - both sides of every other `if` are computed, so a side not taken must not panic, whatever its operands;
//! - `#[derivative]` gives the partial derivatives. Higher orders come from differentiating the rule, so a rule that
//!   would then cancel or overflow calls a function with a rule of its own (`log_ndtr_d1`, `log_ndtr_d2`, ...);
//! - `name_f32` is the single-precision `name`. Without one, the argument is widened and the result rounded;
//! - the sign and payload of a NaN, on which machines disagree, never reach a result that is not NaN.
//!
//! The files under `solvers/` share that namespace. They are lowered as a user's code is: their loops stay loops, and
//! their checks refuse rows.

mod real;
pub mod special;
mod stand_ins;

pub use library::*;

/// The body of a function that the generator carries out itself.
macro_rules! intrinsic {
    ($name:ident $(, $argument:ident)*) => {
        crate::stand_ins::$name($($argument),*)
    };
}

/// Declares each file of the library once, for both of its readers.
macro_rules! library {
    (public: $($public:ident)*; private: $($private:ident)*; solvers: $($solver:ident)*;) => {
        // The spellings that these lints prefer are not in the declaration language.
        #[allow(clippy::approx_constant, clippy::manual_range_contains, clippy::needless_range_loop)]
        mod library {
            $(mod $public; pub use $public::*;)*
            $(mod $private; pub(crate) use $private::*;)*
        }

        #[allow(clippy::manual_range_contains, clippy::needless_range_loop, clippy::neg_cmp_op_on_partial_ord)]
        mod solvers {
            use crate::library::*;
            pub(crate) use crate::real::Real;
            $(mod $solver; pub(crate) use $solver::*;)*
        }

        /// The name and text of each file of the library.
        pub const SOURCES: &[(&str, &str)] = &[
            $(library!("library/", $public),)* $(library!("library/", $private),)* $(library!("solvers/", $solver),)*
        ];
    };
    ($folder:literal, $file:ident) => {
        (concat!($folder, stringify!($file), ".rs"), include_str!(concat!($folder, stringify!($file), ".rs")))
    };
}

library! {
    public: erf exact exact_f32 exp gamma gamma_ratio hyperbolic inverse_trig ln logistic normal normal_interval polar
        pow quantile remainder removable single trig;
    private: extended fitted_elementary fitted_gamma fitted_inverse fitted_normal fitted_stirling;
    solvers: adaptive bessel bivariate bracket coefficients incomplete_beta incomplete_gamma inner integral matrix newton
        nodes student tail;
}
