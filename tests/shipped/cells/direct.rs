//! The index evaluated straight from its definition, and what any row's cells must satisfy.

use fastrand::Rng;
use rowjet::cells::{Cell, Index, Span, Spline};
use rowjet::ndarray::{Array2, Array3};

pub struct Basis {
    pub knots: Vec<f64>,
    pub table: Array3<f64>,
}

impl Basis {
    /// Functions that jump at every knot, so that a cell with a wrong span is far off. Some are zero on some spans.
    pub fn random(rng: &mut Rng, knots: &[f64], functions: usize) -> Self {
        let kept = Array2::from_shape_simple_fn((functions, knots.len() - 1), || rng.u8(..3) > 0);
        let number = |(function, span, _)| if kept[[function, span]] { rng.f64() - 0.5 } else { 0.0 };
        Self { knots: knots.to_vec(), table: Array3::from_shape_fn((functions, knots.len() - 1, 4), number) }
    }

    pub fn spline(&self) -> Spline {
        Spline::new(&self.knots, &self.table).unwrap()
    }

    fn value(&self, coefficients: &[f64], x: f64) -> f64 {
        let x = x.clamp(self.knots[0], self.knots[self.knots.len() - 1]);
        let span = self.knots[1..self.knots.len() - 1].iter().filter(|&&knot| knot <= x).count();
        let function = |f: usize| polynomial(std::array::from_fn(|k| self.table[[f, span, k]]), x - self.knots[span]);
        coefficients.iter().enumerate().map(|(f, coefficient)| coefficient * function(f)).sum()
    }
}

pub struct Model {
    pub scale: f64,
    pub h: Option<Basis>,
    pub w: Option<Basis>,
}

impl Model {
    pub fn index(&self) -> Index {
        let [h, w] = [&self.h, &self.w].map(|basis| basis.as_ref().map(Basis::spline));
        Index::new(self.scale, h.as_ref(), w.as_ref()).unwrap()
    }

    /// Panics unless the cells tile the line, end at every cut and nowhere else, and hold η, h and w.
    pub fn check(&self, (a, b): (f64, f64), [h, w]: [&[f64]; 2], cells: &[Cell]) {
        let first = cells[0];
        let last = cells[cells.len() - 1];
        let what = format!("a = {a:e}, b = {b:e}");
        assert_eq!((first.left, last.right), (f64::NEG_INFINITY, f64::INFINITY), "{what}");
        assert_eq!([&first.eta[2..], &last.eta[2..]], [[0.0; 2]; 2], "{what}");
        assert!(cells.windows(2).all(|pair| pair[0].right == pair[1].left), "{what}");
        assert!(cells.iter().all(|cell| cell.right - cell.left > 1e-12), "{what}");

        let knots = |basis: &Option<Basis>| basis.iter().flat_map(|basis| basis.knots.clone()).collect::<Vec<_>>();
        let crossings = knots(&self.w).into_iter().filter(|_| b.abs() > 1e-12).map(|knot| (knot - a) / b);
        let cuts: Vec<f64> = knots(&self.h).into_iter().chain(crossings).filter(|cut| cut.is_finite()).collect();
        assert!(cells[1..].iter().all(|cell| cuts.contains(&cell.left)), "{what}");
        assert!(cuts.iter().all(|cut| cells.iter().any(|cell| (cut - cell.left).abs() <= 1e-12)), "{what}");

        let value = |basis: &Option<Basis>, coefficients, x| basis.as_ref().map_or(0.0, |it| it.value(coefficients, x));
        for (cell, share) in cells.iter().flat_map(|cell| [0.1, 0.4, 0.6, 0.9].map(|share| (cell, share))) {
            let z = match (cell.left.is_finite(), cell.right.is_finite()) {
                (true, true) if cell.right - cell.left < 1e-10 => continue,
                (true, true) => cell.left + share * (cell.right - cell.left),
                (true, false) => cell.left + share * (5.0 + cell.left.abs()),
                (false, true) => cell.right - share * (5.0 + cell.right.abs()),
                (false, false) => 8.0 * (share - 0.5),
            };
            let h_of_z = value(&self.h, h, z);
            let w_of_z = value(&self.w, w, a + b * z);
            let eta = self.scale * (a + b * z + b * h_of_z + w_of_z);
            let size = 1.0 + a.abs() + b.abs() + polynomial(cell.eta.map(f64::abs), z.abs());
            assert!((polynomial(cell.eta, z) - eta).abs() <= 1e-13 * size, "{what}, z = {z:e}: {cell:?} is not {eta}");
            let holds = |span: Span, x: f64, value: f64| (polynomial(span.cubic, x - span.left) - value).abs() < 1e-12;
            assert!(holds(cell.h, z, h_of_z) && holds(cell.w, a + b * z, w_of_z), "{what}, z = {z:e}: {cell:?}");
        }
    }
}

fn polynomial(cubic: [f64; 4], x: f64) -> f64 {
    cubic.iter().rev().fold(0.0, |sum, coefficient| sum * x + coefficient)
}
