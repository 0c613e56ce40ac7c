//! Taylor directions and Laplacian estimates, against closed forms and exact statistics.

mod coefficients;
mod errors;
mod estimates;
mod parity;
mod rows;
mod stored;

mod programs {
    rowjet_runtime::include_programs!("taylor");
}

#[allow(missing_docs, dead_code, clippy::needless_range_loop)]
mod declarations;

use rowjet_runtime::ndarray::Array2;
use rowjet_test_support::{assert_close, cpu, gpu};

/// Numbers in (−1, 1).
fn uniform(seed: u64, len: usize) -> Vec<f64> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| 2.0 * rng.f64() - 1.0).collect()
}

fn matrix(seed: u64, rows: usize, columns: usize) -> Array2<f64> {
    Array2::from_shape_vec((rows, columns), uniform(seed, rows * columns)).unwrap()
}

/// The signs as the manual defines them.
fn signs(seed: u64, count: usize, variables: usize) -> Array2<f64> {
    let splitmix = |seed: u64, index: usize| {
        let z = seed.wrapping_add((index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    };
    assert_eq!(splitmix(0, 0), 0xe220_a839_7b1d_cdaf, "the published first output of SplitMix64");
    Array2::from_shape_fn((count, variables), |(k, j)| {
        if (splitmix(splitmix(seed, 0), k) & splitmix(0, j)).count_ones() % 2 == 1 { -1.0 } else { 1.0 }
    })
}

/// The gradient of Rosenbrock's function, and its Hessian's diagonal and the entries beside that.
fn rosenbrock_derivatives(x: &[f64]) -> [Vec<f64>; 3] {
    let [mut gradient, mut diagonal, mut beside] = [x.len(), x.len(), x.len() - 1].map(|len| vec![0.0; len]);
    for (i, pair) in x.windows(2).enumerate() {
        let a = pair[0];
        let b = pair[1];
        gradient[i] += -400.0 * a * (b - a * a) - 2.0 * (1.0 - a);
        gradient[i + 1] += 200.0 * (b - a * a);
        diagonal[i] += 1200.0 * a * a - 400.0 * b + 2.0;
        diagonal[i + 1] += 200.0;
        beside[i] = -400.0 * a;
    }
    [gradient, diagonal, beside]
}
