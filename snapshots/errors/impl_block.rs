pub struct P {
    mean: f64,
    scale: f64,
}

impl P {
    fn z(&self) -> f64 {
        self.mean / self.scale
    }
}

#[row]
pub fn f(p: P) -> f64 {
    p.z()
}
