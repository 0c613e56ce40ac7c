pub enum Link {
    Log,
    Logit,
}

#[row]
pub fn f(links: &[Link]) -> usize {
    links.len()
}
