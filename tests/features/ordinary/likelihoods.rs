//! Each likelihood against rustc's compilation of it, over rows that take different ways through it.

use rowjet_runtime::Device;
use rowjet_runtime::ndarray::Array2;
use rowjet_test_support::{bits, cpu};

use crate::declarations::{self, Family};
use crate::{conway_maxwell, cox, dosed, glm, smoothed_softmax};

on_every_device!(
    an_enum_and_an_option_are_columns,
    rows_leave_a_series_at_different_times,
    a_scan_runs_backwards,
    labels_leave_nested_loops,
    a_closure_changes_a_collected_vec,
);

const ROWS: usize = 150;

/// A number for each row, between two bounds.
fn column(low: f64, high: f64, seed: u64) -> Vec<f64> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..ROWS).map(|_| low + (high - low) * rng.f64()).collect()
}

/// The entries and the offsets of slices of 0 to 6 numbers.
fn ragged() -> (Vec<f64>, Vec<usize>) {
    let mut offsets = vec![0];
    for row in 0..ROWS {
        offsets.push(offsets[row] + row % 7);
    }
    ((0..offsets[ROWS]).map(|k| (k as f64).sin()).collect(), offsets)
}

/// Holds a value and a slope to a function that rustc compiled, which is given a step from the row's own argument.
#[track_caller]
fn assert_agrees(value: f64, slope: f64, compiled: impl Fn(f64) -> f64) {
    const STEP: f64 = 1e-6;
    let difference = (compiled(STEP) - compiled(-STEP)) / (2.0 * STEP);
    assert!((value - compiled(0.0)).abs() <= 1e-13 * value.abs().max(1.0), "{value} is not {}", compiled(0.0));
    assert!((slope - difference).abs() <= 1e-7 * slope.abs().max(1.0), "{slope} is not {difference}");
}

fn an_enum_and_an_option_are_columns(device: &Device) {
    let families = [Family::Normal, Family::Poisson, Family::Bernoulli];
    let mut family: Vec<i32> = (0..ROWS).map(|row| families[row % 3] as i32).collect();
    let exposures: Vec<Option<f64>> = (0..ROWS).map(|row| (row % 4 != 0).then_some(0.5 + row as f64 / 100.0)).collect();
    let exposure_is_some: Vec<bool> = exposures.iter().map(Option::is_some).collect();
    let exposure: Vec<f64> = exposures.iter().map(|exposure| exposure.unwrap_or(f64::NAN)).collect();
    let beta = [0.3, -0.2, 0.5];
    let x = Array2::from_shape_fn((ROWS, 3), |(row, k)| ((3 * row + k) as f64).cos());
    let run = |family: &[i32]| {
        glm::Inputs { family, beta, x: &x, exposure_is_some: &exposure_is_some, exposure: &exposure, y: 1.0 }
            .order1(device)
    };
    let out = run(&family).unwrap();
    for row in 0..ROWS {
        let x = [0, 1, 2].map(|k| x[[row, k]]);
        let at =
            |step| declarations::glm(families[row % 3], [beta[0], beta[1] + step, beta[2]], x, exposures[row], 1.0);
        assert_agrees(out.value[row], out.gradient(1)[row], at);
    }
    family[97] = 2;
    let error = run(&family).unwrap_err().to_string();
    assert!(error.contains("97") && error.contains("no variant of `Family`"), "{error}");
}

fn rows_leave_a_series_at_different_times(device: &Device) {
    let rate = column(0.2, 6.0, 1);
    let decay = column(0.7, 2.0, 2);
    let run = |decay: &[f64], device| conway_maxwell::Inputs { rate: &rate, decay, y: 3 }.order1(device);
    let out = run(&decay, device).unwrap();
    for row in 0..ROWS {
        let at = |step| declarations::conway_maxwell(rate[row], decay[row] + step, 3);
        assert_agrees(out.value[row], out.gradient(1)[row], at);
    }
    let reference = cpu();
    assert_eq!(bits(&out.gradient), bits(&run(&decay, &reference).unwrap().gradient));
    // This series converges too slowly for the limit.
    let error = conway_maxwell::Inputs { rate: [0.5, 0.99], decay: 0.0, y: 3 }.order1(device).unwrap_err().to_string();
    assert!(error.contains("row 1") && error.contains("500 iterations"), "{error}");
}

fn a_scan_runs_backwards(device: &Device) {
    let slope = column(-1.0, 1.0, 3);
    let (x, offsets) = ragged();
    let out = cox::Inputs { slope: &slope, x: &x, x_offsets: &offsets, censored: 2 }.order1(device).unwrap();
    for row in 0..ROWS {
        let at = |step| declarations::cox(slope[row] + step, &x[offsets[row]..offsets[row + 1]], 2);
        assert_agrees(out.value[row], out.gradient(0)[row], at);
    }
}

fn labels_leave_nested_loops(device: &Device) {
    let absorption = column(0.5, 2.0, 4);
    let horizon = column(0.0, 4.0, 5);
    let samples = [[0.3, 0.2], [0.9, -1.0], [1.0, 0.5], [2.2, 0.4], [3.1, 0.1]];
    let table = Array2::from(samples.to_vec());
    let inputs = dosed::Inputs { absorption: &absorption, clearance: 0.4, horizon: &horizon, samples: &table };
    let out = inputs.order1(device).unwrap();
    for row in 0..ROWS {
        let at = |step| declarations::dosed(absorption[row] + step, 0.4, horizon[row], &samples);
        assert_agrees(out.value[row], out.gradient(0)[row], at);
    }
    assert_eq!(bits(&out.gradient), bits(&inputs.order1(&cpu()).unwrap().gradient));
}

fn a_closure_changes_a_collected_vec(device: &Device) {
    let temperature = column(0.5, 2.0, 6);
    let (scores, offsets) = ragged();
    let inputs =
        smoothed_softmax::Inputs { temperature: &temperature, scores: &scores, scores_offsets: &offsets, class: 2 };
    let out = inputs.order1(device).unwrap();
    for row in 0..ROWS {
        let own = &scores[offsets[row]..offsets[row + 1]];
        assert_agrees(out.value[row], out.gradient(0)[row], |step| {
            declarations::smoothed_softmax(temperature[row] + step, own, 2)
        });
    }
}
