//! Derivatives inside a declaration, and the operations that only the generator can carry out.
//!
//! Under rustc nothing is being differentiated, so most of those do nothing there (`stand_ins.rs`).

use super::*;

/// The highest derivative that [`probe`] gives.
pub(crate) const PROBED_ORDERS: usize = 4;

/// The derivative of `f` at `x`.
pub fn grad<T: Real>(f: impl Fn(T) -> T, x: T) -> T {
    value_and_grad(f, x).1
}

/// The value and the derivative of `f` at `x`.
pub fn value_and_grad<T: Real>(f: impl Fn(T) -> T, x: T) -> (T, T) {
    let ([value], [[slope]]) = linearise::<T, 1, 1>(|[x]: [T; 1]| [f(x)], [x]);
    (value, slope)
}

/// The gradient of `f` at `x`.
pub fn grad_of_array<T: Real, const N: usize>(f: impl Fn([T; N]) -> T, x: [T; N]) -> [T; N] {
    value_and_grad_of_array(f, x).1
}

/// The value and the gradient of `f` at `x`.
pub fn value_and_grad_of_array<T: Real, const N: usize>(f: impl Fn([T; N]) -> T, x: [T; N]) -> (T, [T; N]) {
    let ([value], [gradient]) = linearise::<T, N, 1>(|x: [T; N]| [f(x)], x);
    (value, gradient)
}

/// The value and the Jacobian of `f` at `x`.
pub(crate) fn linearise<T: Real, const N: usize, const M: usize>(
    f: impl Fn([T; N]) -> [T; M],
    x: [T; N],
) -> ([T; M], [[T; N]; M]) {
    intrinsic!(linearise, f, x)
}

/// How many times the code at this point will be differentiated. It is a constant.
pub(crate) fn derivative_order() -> usize {
    intrinsic!(derivative_order)
}

/// Whether a number may have a derivative. It is a constant.
pub(crate) fn varies(x: f64) -> bool {
    intrinsic!(varies, x)
}

/// What `code` gives, with no derivative. Inside it, [`derivative_order`] starts again from 0.
pub(crate) fn held<R>(code: impl Fn() -> R) -> R {
    intrinsic!(held, code)
}

/// What `code` gives, for the sake of its derivatives alone. It refuses no row, so every order refuses the same ones.
pub(crate) fn for_derivatives<R>(code: impl Fn() -> R) -> R {
    intrinsic!(for_derivatives, code)
}

/// `value`, with the derivatives of `moving`.
pub(crate) fn steered(value: f64, moving: f64) -> f64 {
    intrinsic!(steered, value, moving)
}

/// What `code` gives; and that again with its derivatives along one arbitrary direction, all held. Those past
/// [`derivative_order`] are 0.
pub(crate) fn probe(code: impl Fn() -> f64) -> (f64, [f64; PROBED_ORDERS + 1]) {
    intrinsic!(probe, code)
}

/// `f(x)`. The generator warns if `f` has a kink in `x` that moves with a variable.
pub(crate) fn integrand_at(f: impl Fn(f64) -> f64, x: f64) -> f64 {
    intrinsic!(integrand_at, f, x)
}

/// `x`, whose derivatives are wanted only where it is finite. So no infinity is looked for in it.
pub(crate) fn known_finite(x: f64) -> f64 {
    intrinsic!(known_finite, x)
}

/// `count`, as a number that is not a constant. A loop of that length is not unrolled.
pub(crate) fn opaque(count: usize) -> usize {
    intrinsic!(opaque, count)
}
