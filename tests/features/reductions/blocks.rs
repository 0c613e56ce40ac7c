//! Block programs, stored and reduced, at widths that do and do not suit the tiles.

use rowjet_runtime::ndarray::{ArrayD, s};
use rowjet_runtime::{Device, Error, Reduce};

use crate::programs::{apply, below, update};
use crate::reference::{assert_same, expected, random};

across_devices!(
    per_row_and_per_column_inputs,
    gathers_from_a_block,
    scalars_serve_every_row_of_a_block,
    counts_an_outer_comparison
);

const SHAPES: [[usize; 2]; 14] = [
    [0, 4],
    [4, 0],
    [1, 1],
    [1, 8],
    [5001, 1],
    [3001, 2],
    [1501, 3],
    [1501, 4],
    [700, 7],
    [700, 24],
    [1100, 32],
    [67, 256],
    [3, 2056],
    [3, 2051],
];

const REDUCTIONS: [Reduce; 4] =
    [Reduce::SUM.per_column(), Reduce::SUM, Reduce::MAX.per_column(), Reduce::SUM.per_column().strict()];

/// A diagonal plus CSR entries, in rows of very uneven length.
pub struct Operator {
    pub diagonal: ArrayD<f64>,
    pub offsets: Vec<usize>,
    pub neighbours: Vec<u32>,
    pub values: ArrayD<f64>,
}

impl Operator {
    pub fn new(rows: usize) -> Self {
        let mut draw = fastrand::Rng::with_seed(1);
        let mut offsets = vec![0];
        let mut neighbours = Vec::new();
        for row in 0..rows {
            let len = if row == rows / 2 { 200 } else { draw.usize(..4) };
            neighbours.extend((0..len).map(|_| draw.u32(..rows as u32)));
            offsets.push(neighbours.len());
        }
        Self { diagonal: random(&[rows], 2), values: random(&[neighbours.len()], 3), offsets, neighbours }
    }

    pub fn times(&self, p: &ArrayD<f64>) -> ArrayD<f64> {
        ArrayD::from_shape_fn(p.shape(), |at| {
            let term = |k: usize| self.values[k] * p[[self.neighbours[k] as usize, at[1]]];
            (self.offsets[at[0]]..self.offsets[at[0] + 1]).fold(self.diagonal[at[0]] * p[&at], |sum, k| sum + term(k))
        })
    }
}

macro_rules! apply_inputs {
    ($operator:expr, $ap:expr, $p:expr) => {
        apply::Inputs {
            ap: $ap,
            p: $p,
            diagonal: &$operator.diagonal,
            start: &$operator.offsets[..$operator.diagonal.len()],
            end: &$operator.offsets[1..],
            neighbours: &$operator.neighbours,
            values: &$operator.values,
            block: $p,
        }
    };
}

fn per_row_and_per_column_inputs(devices: &[Device]) {
    for [m, t] in SHAPES {
        let start = random::<f64>(&[m, t], 4);
        let ap = random::<f64>(&[t, m], 5).reversed_axes();
        let weight = random::<f64>(&[2 * m], 6);
        let alpha = random::<f64>(&[t], 7);
        let active = random::<bool>(&[t], 8);
        let weight = weight.slice(s![..;2]);
        let after = ArrayD::from_shape_fn(start.shape(), |at| match active[at[1]] {
            true => start[&at] - alpha[at[1]] * ap[&at],
            false => start[&at],
        });
        let values = ArrayD::from_shape_fn(&[m, t, 2][..], |at| {
            after[[at[0], at[1]]] * if at[2] == 0 { after[[at[0], at[1]]] } else { weight[at[0]] }
        });
        for device in devices {
            for reduce in REDUCTIONS.map(Some).into_iter().chain([None]) {
                let mut r = start.clone();
                let mut inputs = update::Inputs { r: &mut r, ap: &ap, weight, alpha: &alpha, active: &active };
                let (found, expected) = match reduce {
                    Some(reduce) => (inputs.order0_reduced(device, reduce), expected(&values, 1, reduce)),
                    None => (inputs.order0(device), values.clone()),
                };
                assert_same(&found.unwrap().value, &expected, (m, t, reduce, device));
                assert_same(&r, &after, (m, t, reduce, device));
            }
        }
    }
}

fn gathers_from_a_block(devices: &[Device]) {
    for [m, t] in SHAPES {
        let mut operator = Operator::new(m);
        let p = random::<f64>(&[m, t], 9);
        let product = operator.times(&p);
        let mut ap = p.clone();
        let values = &p * &product;
        for device in devices {
            for reduce in REDUCTIONS.map(Some).into_iter().chain([None]) {
                ap.fill(f64::NAN);
                let mut inputs = apply_inputs!(operator, &mut ap, &p);
                let (found, expected) = match reduce {
                    Some(reduce) => (inputs.order0_reduced(device, reduce), expected(&values, 0, reduce)),
                    None => (inputs.order0(device), values.clone()),
                };
                assert_same(&found.unwrap().value, &expected, (m, t, reduce, device));
                assert_same(&ap, &product, (m, t, reduce, device));
            }
        }
        if m * t > 0 {
            operator.neighbours[operator.offsets[m / 2] + 100] = m as u32;
            for device in devices {
                let error = apply_inputs!(operator, &mut ap, &p).order0_reduced(device, REDUCTIONS[0]).unwrap_err();
                assert!(matches!(error, Error::Refused { row, .. } if row as usize == m / 2 * t), "{m} × {t}: {error}");
            }
        }
    }
}

fn scalars_serve_every_row_of_a_block(devices: &[Device]) {
    for [m, t] in [[1, 1], [1, 8], [5, 1], [5, 8]] {
        let p = random::<f64>(&[m, t], 12);
        let product = ArrayD::from_shape_fn(p.shape(), |at| 2.0 * p[&at] + 0.5 * p[[0, at[1]]]);
        for device in devices {
            let mut ap = p.clone();
            let mut inputs = apply::Inputs {
                ap: &mut ap,
                p: &p,
                diagonal: 2.0,
                start: 0_usize,
                end: 1_usize,
                neighbours: &[0_u32],
                values: &[0.5],
                block: &p,
            };
            assert_same(&inputs.order0(device).unwrap().value, &(&p * &product), (m, t, device));
            assert_same(&ap, &product, (m, t, device));
        }
    }
}

fn counts_an_outer_comparison(devices: &[Device]) {
    for [m, t] in SHAPES {
        let row = random::<f64>(&[m], 10);
        let column = random::<f64>(&[t], 11);
        let mask = ArrayD::from_shape_fn(&[m, t][..], |at| row[at[0]] < column[at[1]]);
        for device in devices {
            let inputs = below::Inputs { row: &row, column: &column };
            assert_same(&inputs.order0(device).unwrap().value, &mask, (m, t, device));
            assert_eq!(*inputs.count(device).unwrap() as usize, mask.iter().filter(|&&it| it).count(), "{m} × {t}");
        }
    }
}
