#[row]
pub fn f(t: &[()]) -> usize {
    t.len()
}
