//! Each example's fit has the same bits wherever its passes run.

use rowjet_fit::Solution;
use rowjet_model_examples::{cox, mixed, spline};
use rowjet_runtime::Device;
use rowjet_runtime::ndarray::{Array1, Axis, stack};
use rowjet_test_support::{bits, cpu, cpu_paths, gpu, is_gpu};

use crate::DATA;

/// A column of the data. A group's name is a letter and its number.
fn column(name: &str) -> Array1<f64> {
    let mut lines = DATA.lines().map(|line| line.split(','));
    let position = lines.next().unwrap().position(|cell| cell == name).unwrap();
    lines.map(|mut cells| cells.nth(position).unwrap().trim_start_matches('g').parse().unwrap()).collect()
}

fn cox(device: &Device) -> Solution {
    let x = stack![Axis(1), column("a"), column("b")];
    cox::Sorted::new(&x, &column("time"), &column("event")).fit(device).unwrap()
}

fn mixed(device: &Device, family: mixed::Family, response: &str, points: usize) -> Solution {
    let x = stack![Axis(1), column("a").mapv(|_| 1.0), column("a")];
    let groups = column("group").mapv(|group| group as usize).to_vec();
    mixed::Grouped::new(&x, &column(response), &groups).fit(device, family, points).unwrap()
}

fn mixed_logit(device: &Device) -> Solution {
    mixed(device, mixed::Family::Logit, "binary", 3)
}

fn mixed_poisson(device: &Device) -> Solution {
    mixed(device, mixed::Family::Poisson, "count", 1)
}

fn spline(device: &Device) -> Solution {
    let basis = spline::Basis { size: 8, low: 2.0, high: 9.0 };
    let y = column("poisson");
    spline::Regression::new(spline::Family::Poisson, basis, &column("x"), &y).unwrap().fit(device).unwrap().solution
}

#[track_caller]
fn assert_same_bits(device: &Device, fit: fn(&Device) -> Solution) {
    let [got, want] = [device, &cpu()].map(fit);
    assert_eq!(got.placement.unwrap().is_gpu(), is_gpu(device));
    let all =
        |it: &Solution| bits(it.coefficients.iter().chain(it.covariance.as_ref().unwrap()).chain([&it.log_likelihood]));
    assert_eq!(all(&got), all(&want));
}

#[test]
fn each_fit_has_the_same_bits_on_the_portable_path() {
    for fit in [cox, mixed_logit, mixed_poisson, spline] {
        assert_same_bits(cpu_paths().last().unwrap(), fit);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_cox_has_the_bits_of_the_cpu() {
    assert_same_bits(&gpu(), cox);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_mixed_has_the_bits_of_the_cpu() {
    assert_same_bits(&gpu(), mixed_logit);
    assert_same_bits(&gpu(), mixed_poisson);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_spline_has_the_bits_of_the_cpu() {
    assert_same_bits(&gpu(), spline);
}
