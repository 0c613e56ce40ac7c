//! What the solvers' generic code can do with a number, as rustc sees it. The generator knows these names already.

use crate::special::Float;

/// It is apart from [`Float`], whose users have a trait with the same names in scope.
pub trait Real: Copy {
    const EPSILON: Self;

    fn of(value: f64) -> Self;
    fn to_f64(self) -> f64;
}

impl<T: Float> Real for T {
    const EPSILON: T = T::MACHINE_EPSILON;

    fn of(value: f64) -> T {
        T::rounded_from_double(value)
    }

    fn to_f64(self) -> f64 {
        self.widened_to_double()
    }
}
