//! `Model::first_not_finite`: the first row that spoils the sums, and what is wrong in it.

use rowjet_runtime::model::NotFiniteRow;
use rowjet_runtime::ndarray::{Array1, Array2};
use rowjet_runtime::{Binding, CpuPath, Device, Policy};

use crate::points::rooted;

const ROWS: usize = 2500;

/// Every row has `eta` = 1, and is finite until it is spoilt.
struct Data {
    x: Array2<f64>,
    y: Array1<f64>,
    shift: Array1<f64>,
    /// Two for each row, of which it adds the first.
    terms: Array1<f64>,
}

const COEFFICIENTS: [f64; 3] = [1.0, 0.0, 0.5];

fn spoilt(spoil: impl FnOnce(&mut Data)) -> Data {
    let zeros = Array1::zeros(ROWS);
    let mut data = Data { x: Array2::ones((ROWS, 2)), y: zeros.clone(), shift: zeros, terms: Array1::zeros(2 * ROWS) };
    spoil(&mut data);
    data
}

fn search(device: &Device, data: &Data) -> Option<NotFiniteRow> {
    let bindings = rooted::Bindings {
        eta: Binding::linear(&data.x, 0),
        shift: Binding::free(2).offset(&data.shift),
        y: &data.y,
        terms: &data.terms,
        terms_offsets: (0..=ROWS).map(|row| 2 * row).collect::<Vec<_>>(),
    };
    bindings.model().unwrap().first_not_finite(device, &COEFFICIENTS).unwrap()
}

fn assert_rows_are_named(device: &Device) {
    let assert_named = |data: Data, row: u64, variable: Option<&str>, cause: &str| {
        let found = search(device, &data).unwrap();
        assert_eq!((found.row, found.variable), (row, variable), "{found}");
        assert_eq!(found.to_string(), format!("rooted: in row {row}, {cause}"));
    };
    let twice = spoilt(|data| {
        data.y[1030] = 1.0;
        data.y[2000] = 2.0;
    });
    assert_named(twice, 1030, Some("eta"), "∂value/∂eta is inf, where eta = 1.0, shift = 0.5");
    let cause = "the value is NaN and ∂value/∂shift is NaN, where eta = 1.0, shift = NaN";
    assert_named(spoilt(|data| data.shift[0] = f64::NAN), 0, Some("shift"), cause);
    let cause = "the value is inf, where eta = 1.0, shift = 0.5";
    assert_named(spoilt(|data| data.terms[2 * 2499] = f64::INFINITY), 2499, None, cause);
    let cause = "column 1 of the design matrix of eta is NaN";
    assert_named(spoilt(|data| data.x[[7, 1]] = f64::NAN), 7, Some("eta"), cause);
    let cause = "column 1 of the design matrix of eta is 1e200, and its products with the derivatives overflow";
    assert_named(spoilt(|data| data.x[[7, 1]] = 1e200), 7, Some("eta"), cause);

    assert_eq!(search(device, &spoilt(|_| {})), None);
    let mut overflowing = spoilt(|data| data.terms.iter_mut().take(4).for_each(|term| *term = f64::MAX));
    assert_eq!(search(device, &overflowing), None);
    overflowing.y[900] = 1.0;
    assert_eq!(search(device, &overflowing).unwrap().row, 900);
}

#[test]
fn the_first_row_and_its_variable_are_named() {
    for (path, threads) in [(CpuPath::Portable, 1), (CpuPath::best(), 3)] {
        assert_rows_are_named(&Device::builder().policy(Policy::Off).cpu_path(path).threads(threads).build().unwrap());
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_gpu_names_the_same_rows() {
    let gpu = rowjet_test_support::gpu();
    assert_rows_are_named(&gpu);
    let data = spoilt(|data| data.y[1031] = 1.0);
    let x = gpu.upload(&data.x).unwrap();
    let y = gpu.upload(&data.y).unwrap();
    let terms = gpu.upload(&data.terms).unwrap();
    let terms_offsets = gpu.upload(&(0..=ROWS).map(|row| 2 * row).collect::<Vec<_>>()).unwrap();
    let eta = Binding::linear(&x, 0);
    let bindings =
        rooted::Bindings { eta, shift: Binding::free(2), y: &y, terms: &terms, terms_offsets: &terms_offsets };
    assert_eq!(bindings.model().unwrap().first_not_finite(&gpu, &COEFFICIENTS).unwrap(), search(&gpu, &data));
}
