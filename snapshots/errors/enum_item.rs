pub enum Link {
    Log,
    Logit,
}

#[row]
pub fn f(x: f64, link: Link) -> f64 {
    x
}
