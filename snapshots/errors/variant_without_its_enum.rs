pub enum Link {
    Log,
    Logit,
}

#[row]
pub fn f(link: Link, x: f64) -> f64 {
    match link {
        Log => x.exp(),
        Link::Logit => sigmoid(x),
    }
}
