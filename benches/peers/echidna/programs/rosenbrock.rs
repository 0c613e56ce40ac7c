use rowjet_runtime::prelude::*;

/// Rosenbrock's function of any number of variables.
#[row(types(f32, f64), taylor(x))]
pub fn rosenbrock<T: Real>(x: &[T]) -> T {
    let mut sum = T::of(0.0);
    for i in 1..x.len() {
        let valley = x[i] - x[i - 1] * x[i - 1];
        let offset = T::of(1.0) - x[i - 1];
        sum += T::of(100.0) * valley * valley + offset * offset;
    }
    sum
}
