//! Gauss-Hermite quadrature for the standard normal distribution.

/// Enough to find a node to its last bit.
const BISECTIONS: usize = 64;

pub struct Quadrature {
    pub nodes: Vec<f64>,
    /// They sum to 1.
    pub weights: Vec<f64>,
}

impl Quadrature {
    pub fn gauss_hermite(points: usize) -> Self {
        let nodes: Vec<f64> = (0..points).map(|index| node(points, index)).collect();
        let weight = |&node: &f64| 1.0 / hermite(node).take(points).map(|value| value * value).sum::<f64>();
        Self { weights: nodes.iter().map(weight).collect(), nodes }
    }
}

/// A zero of the polynomial of this degree, counted from the highest.
///
/// The polynomials up to that degree change sign, from one to the next, once for each zero above their argument.
fn node(degree: usize, index: usize) -> f64 {
    let mut upper = 2.0 * (degree as f64).sqrt();
    let mut lower = -upper;
    for _ in 0..BISECTIONS {
        let middle = 0.5 * (lower + upper);
        let values: Vec<f64> = hermite(middle).take(degree + 1).collect();
        let zeros_above = values.windows(2).filter(|pair| (pair[0] < 0.0) != (pair[1] < 0.0)).count();
        if zeros_above > index {
            lower = middle;
        } else {
            upper = middle;
        }
    }
    upper
}

/// The orthonormal Hermite polynomials at `x`, from degree 0 up.
fn hermite(x: f64) -> impl Iterator<Item = f64> {
    let mut previous = 0.0;
    let mut current = 1.0;
    (0..).map(move |degree: u32| {
        let next = (x * current - f64::from(degree).sqrt() * previous) / f64::from(degree + 1).sqrt();
        previous = std::mem::replace(&mut current, next);
        previous
    })
}
