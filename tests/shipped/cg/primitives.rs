//! Each primitive and fused pass against a plain scalar loop, bit for bit.

use rowjet::ndarray::{Array2, ArrayD, Axis};
use rowjet::runtime::Reduce;
use rowjet::{Device, cg_apply, cg_apply_dot, cg_dot, cg_update_p, cg_update_r, cg_update_xp, cg_update_xr};

use crate::system::System;
use crate::{bits, cpus, gpu};

const SHAPES: [(usize, usize); 7] = [(1, 1), (1500, 1), (70, 3), (257, 4), (300, 8), (45, 33), (130, 32)];

#[test]
fn primitives_equal_scalar_loops() {
    cpus().iter().for_each(check);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_primitives_equal_scalar_loops() {
    check(&gpu());
}

fn check(device: &Device) {
    for (rows, columns) in SHAPES {
        let case = Case::new(rows, columns);
        case.products(device);
        case.updates(device);
        case.fused_updates(device);
    }
}

struct Case {
    system: System,
    blocks: [Array2<f64>; 4],
    alpha: Vec<f64>,
    beta: Vec<f64>,
    active: Vec<bool>,
}

impl Case {
    fn new(rows: usize, columns: usize) -> Self {
        let mut random = fastrand::Rng::with_seed(3);
        let mut number = || (random.f64() - 0.5) * 2f64.powi(random.i32(-8..8));
        let blocks = [(); 4].map(|()| Array2::from_shape_simple_fn((rows, columns), &mut number));
        let active: Vec<bool> = (0..columns).map(|c| c % 3 != 1).collect();
        // An inactive column must be left alone whatever its coefficients.
        let [alpha, beta] = [(); 2].map(|()| active.iter().map(|&on| if on { number() } else { f64::NAN }).collect());
        Self { system: System::random(rows, rows / 2), blocks, alpha, beta, active }
    }

    fn products(&self, device: &Device) {
        let System { diagonal, offsets, neighbours, values } = &self.system;
        let [p, ..] = &self.blocks;
        let start = &offsets[..p.nrows()];
        let end = &offsets[1..];
        let expected = self.system.apply(p.view());
        let applied =
            cg_apply::Inputs { p, diagonal, start, end, neighbours, values, block: p }.order0(device).unwrap();
        assert_eq!(bits(&applied.value), bits(&expected));

        let dot = |reduce| cg_dot::Inputs { a: p, b: &expected }.order0_reduced(device, reduce).unwrap().into_inner();
        assert_eq!(bits(&dot(Reduce::SUM.per_column().strict()).value), bits(&fold(&(p * &expected))));

        let mut ap = Array2::zeros(p.dim());
        let fused = cg_apply_dot::Inputs { ap: &mut ap, p, diagonal, start, end, neighbours, values, block: p }
            .order0_reduced(device, Reduce::SUM.per_column())
            .unwrap();
        assert_eq!(bits(&ap), bits(&expected));
        assert_eq!(bits(&fused.value), bits(&dot(Reduce::SUM.per_column()).value));
    }

    fn updates(&self, device: &Device) {
        let Self { alpha, beta, active, .. } = self;
        let [x0, r0, p0, ap] = &self.blocks;
        let mut x = x0.clone();
        let mut r = r0.clone();
        let mut p = p0.clone();
        cg_update_xr::Inputs { x: &mut x, r: &mut r, p: p0, ap, alpha, active }.order0(device).unwrap();
        cg_update_p::Inputs { p: &mut p, r: r0, beta, active }.order0(device).unwrap();
        assert_eq!(bits(&x), bits(&self.masked(x0, |at| x0[at] + alpha[at.1] * p0[at])));
        assert_eq!(bits(&r), bits(&self.masked(r0, |at| r0[at] + -alpha[at.1] * ap[at])));
        assert_eq!(bits(&p), bits(&self.masked(p0, |at| r0[at] + beta[at.1] * p0[at])));
    }

    fn fused_updates(&self, device: &Device) {
        let Self { alpha, beta, active, .. } = self;
        let [x0, r0, p0, ap] = &self.blocks;
        let mut x = x0.clone();
        let mut r = r0.clone();
        let mut p = p0.clone();
        let weight = &self.system.diagonal;
        let sums: ArrayD<f64> = cg_update_r::Inputs { r: &mut r, ap, weight, alpha, active }
            .order0_reduced(device, Reduce::SUM.per_column().strict())
            .unwrap()
            .into_inner()
            .value;
        assert_eq!(bits(&r), bits(&self.masked(r0, |at| r0[at] + -alpha[at.1] * ap[at])));
        let z = Array2::from_shape_fn(r.dim(), |at| weight[at.0] * r[at]);
        assert_eq!(bits(sums.index_axis(Axis(1), 0)), bits(&fold(&(&r * &r))));
        assert_eq!(bits(sums.index_axis(Axis(1), 1)), bits(&fold(&(&r * &z))));

        cg_update_xp::Inputs { x: &mut x, p: &mut p, r: &r, weight, alpha, beta, active }.order0(device).unwrap();
        assert_eq!(bits(&x), bits(&self.masked(x0, |at| x0[at] + alpha[at.1] * p0[at])));
        assert_eq!(bits(&p), bits(&self.masked(p0, |at| z[at] + beta[at.1] * p0[at])));
    }

    fn masked(&self, old: &Array2<f64>, new: impl Fn((usize, usize)) -> f64) -> Array2<f64> {
        Array2::from_shape_fn(old.dim(), |at| if self.active[at.1] { new(at) } else { old[at] })
    }
}

/// The sum of each column, first to last.
fn fold(terms: &Array2<f64>) -> Vec<f64> {
    terms.columns().into_iter().map(|column| column.iter().fold(0.0, |sum, term| sum + term)).collect()
}
