#[row]
pub fn f<T: Real>(x: T) -> T {
    x * x
}
