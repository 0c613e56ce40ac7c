//! Each field of derivatives by argument, against a formula.

use rowjet_runtime::ndarray::{Array1, Array2, Array3, Axis, arr0, s};
use rowjet_runtime::{Device, Error, Reduce};

use crate::{assert_near, chosen, log_sum, logistic, numbers, offsets, positions};

on_every_device!(
    by_a_table_a_uniform_and_a_slice,
    the_hessian_times_a_direction_for_each_argument,
    by_entries_that_rows_choose,
    by_a_ragged_slice,
    tables_and_batches_may_be_empty,
    mistakes_are_named,
);

const BIAS: f64 = 0.3;

/// A logistic regression, with the first two derivatives of each row's loss by its predictor.
struct Regression {
    w: Array1<f64>,
    x: Array2<f64>,
    y: Array1<f64>,
    slope: Array1<f64>,
    curvature: Array1<f64>,
}

impl Regression {
    fn new(rows: usize, width: usize) -> Self {
        let w = numbers(width, 1);
        let x = numbers((rows, width), 2);
        let y = numbers(rows, 3).mapv(|number| f64::from(number > 0.0));
        let probability = (x.dot(&w) + BIAS).mapv(|eta| 1.0 / (1.0 + (-eta).exp()));
        Self { slope: &probability - &y, curvature: &probability * (1.0 - &probability), w, x, y }
    }

    fn inputs(&self) -> logistic::Inputs<&Array1<f64>, &Array2<f64>, &Array1<f64>> {
        logistic::Inputs { w: &self.w, bias: BIAS, x: &self.x, y: &self.y }
    }
}

fn by_a_table_a_uniform_and_a_slice(device: &Device) {
    for (rows, width) in [(1, 1), (2, 9), (75, 5)] {
        let regression = Regression::new(rows, width);
        let Regression { w, x, slope, curvature, .. } = &regression;
        let out = regression.inputs().order2(device).unwrap();
        let by_row_and_entry =
            |number: &dyn Fn(usize, usize) -> f64| Array2::from_shape_fn(x.dim(), |(r, i)| number(r, i));

        assert_near(&out.gradient_w, &slope.dot(x));
        assert_near(&out.gradient_bias, &arr0(slope.sum()));
        assert_near(&out.gradient_x, &by_row_and_entry(&|row, i| slope[row] * w[i]));
        assert_near(&out.hessian_w_w, &by_row_and_entry(&|row, i| curvature[row] * x[[row, i]]).t().dot(x));
        assert_near(&out.hessian_w_bias, &curvature.dot(x));
        assert_near(&out.hessian_bias_bias, &arr0(curvature.sum()));
        assert_near(&out.hessian_bias_x, &by_row_and_entry(&|row, i| curvature[row] * w[i]));
        let mixed = |(row, i, j)| curvature[row] * x[[row, i]] * w[j] + if i == j { slope[row] } else { 0.0 };
        assert_near(&out.hessian_w_x, &Array3::from_shape_fn((rows, width, width), mixed));
        let own = |(row, i, j): (usize, usize, usize)| curvature[row] * w[i] * w[j];
        assert_near(&out.hessian_x_x, &Array3::from_shape_fn((rows, width, width), own));
    }
}

fn the_hessian_times_a_direction_for_each_argument(device: &Device) {
    let regression = Regression::new(75, 11);
    let Regression { w, x, slope, curvature, .. } = &regression;
    let u_w = numbers(11, 4);
    let u_bias = -0.7;
    let u_x = numbers((75, 11), 5);
    let out = regression.inputs().hessian_vector(device, &u_w, u_bias, &u_x).unwrap();

    let change_in_slope = curvature * (x.dot(&u_w) + u_bias + u_x.dot(w));
    assert_near(&out.product_w, &(change_in_slope.dot(x) + slope.dot(&u_x)));
    assert_near(&out.product_bias, &arr0(change_in_slope.sum()));
    let by_x = |(row, i): (usize, usize)| change_in_slope[row] * w[i] + slope[row] * u_w[i];
    assert_near(&out.product_x, &Array2::from_shape_fn((75, 11), by_x));

    let short = regression.inputs().hessian_vector(device, u_w.slice(s![1..]), u_bias, &u_x);
    assert!(matches!(short, Err(Error::Refused { row: 0, .. })), "{short:?}");
}

fn by_entries_that_rows_choose(device: &Device) {
    const ENTRIES: usize = 7;
    let w = numbers(ENTRIES, 1);
    let k = positions((41, 4), ENTRIES, 2);
    let scale = numbers(41, 3);
    let out = chosen::Inputs { w: &w, k: &k, scale: &scale }.order2(device).unwrap();

    let count = |(row, entry): (usize, usize)| k.row(row).iter().filter(|&&own| own as usize == entry).count() as f64;
    let counts = Array2::from_shape_fn((41, ENTRIES), count);
    let value = counts.dot(&w).mapv(f64::exp) * &scale;
    assert_near(&out.value, &value);
    assert_near(&out.gradient_w, &value.dot(&counts));
    assert_near(&out.hessian_w_w, &(&counts * &value.insert_axis(Axis(1))).t().dot(&counts));
}

fn by_a_ragged_slice(device: &Device) {
    const ROWS: usize = 19;
    let offsets = offsets(ROWS, 1);
    // The first entry and the last belong to no row.
    let entries = offsets[ROWS] + 1;
    let x = numbers(entries, 2);
    let t = numbers(ROWS, 3);
    let out = log_sum::Inputs { x: &x, x_offsets: &offsets, t: &t }.order2(device).unwrap();

    // Each entry's share of each row's sum.
    let mut shares = Array2::<f64>::zeros((ROWS, entries));
    for (row, mut shares) in shares.rows_mut().into_iter().enumerate() {
        (offsets[row]..offsets[row + 1]).for_each(|entry| shares[entry] = (t[row] * x[entry]).exp());
        shares /= 1.0 + shares.sum();
    }
    let mean = shares.dot(&x);
    assert_near(&out.gradient_x, &t.dot(&shares));
    assert_near(&out.gradient_t, &mean);
    let scaled = &shares * &t.view().insert_axis(Axis(1));
    assert_near(&out.hessian_x_x, &(Array2::from_diag(&t.dot(&scaled)) - scaled.t().dot(&scaled)));
    let mixed = |(row, entry): (usize, usize)| shares[[row, entry]] * (1.0 + t[row] * (x[entry] - mean[row]));
    assert_near(&out.hessian_x_t, &Array2::from_shape_fn((ROWS, entries), mixed));
    assert_near(&out.hessian_t_t, &(shares.dot(&(&x * &x)) - &mean * &mean));
}

fn tables_and_batches_may_be_empty(device: &Device) {
    let no_weights = Regression::new(20, 0);
    let out = no_weights.inputs().order2(device).unwrap();
    assert_eq!(out.gradient_w.shape(), [0]);
    assert_eq!(out.hessian_w_x.shape(), [20, 0, 0]);
    assert_near(&out.hessian_bias_bias, &arr0(no_weights.curvature.sum()));

    // Every number of a sum of no rows is written.
    let mut out = logistic::Order1::zeros(&[0], 3, 3).unwrap();
    out.gradient_w.fill(f64::NAN);
    Regression::new(0, 3).inputs().order1_into(device, &mut out).unwrap();
    assert_near(&out.gradient_w, &Array1::zeros(3));

    let mut out = chosen::Order1::zeros(&[0], 2).unwrap();
    out.gradient_w.fill(f64::NAN);
    chosen::Inputs { w: [1.0, 2.0], k: Array2::<u32>::zeros((0, 2)), scale: 1.0 }
        .order1_into(device, &mut out)
        .unwrap();
    assert_near(&out.gradient_w, &Array1::zeros(2));

    let nothing_chosen = chosen::Inputs { w: [0.0; 0], k: Array2::<u32>::zeros((9, 0)), scale: 2.0 }.order2(device);
    assert_near(&nothing_chosen.unwrap().value, &Array1::from_elem(9, 2.0));
}

fn mistakes_are_named(device: &Device) {
    let regression = Regression::new(20, 3);
    for reduce in [Reduce::MAX, Reduce::SUM.strict(), Reduce::SUM.per_column()] {
        let error = regression.inputs().order1_reduced(device, reduce).unwrap_err();
        assert!(matches!(error, Error::SummedOutput { output: "gradient_w", .. }), "{error}");
    }

    let mut too_long = logistic::Order1::zeros(&[20], 4, 3).unwrap();
    assert_eq!(
        regression.inputs().order1_into(device, &mut too_long).unwrap_err().to_string(),
        "logistic::order1: the output `gradient_w` has shape [4], but the result has shape [3]"
    );

    let mut k = positions((300, 2), 5, 1);
    k[[171, 1]] = 5;
    k[[260, 0]] = u32::MAX;
    let outside = chosen::Inputs { w: numbers(5, 2), k, scale: 1.0 }.order1(device);
    assert!(matches!(outside, Err(Error::Refused { row: 171, .. })), "{outside:?}");
}
