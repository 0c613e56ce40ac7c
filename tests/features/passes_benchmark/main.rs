//! Times the passes of models with factors and groups, each at two sizes that differ tenfold.
//!
//! `cargo bench -p rowjet-test-features --no-default-features --features cuda --bench passes -- [cpu] [gpu] [MODEL..]`

#[path = "../../../benches/support/mod.rs"]
mod support;

mod programs {
    rowjet_runtime::include_programs!("passes_benchmark");
}

use std::time::Instant;

use fastrand::Rng;
use programs::{laplace, poisson, risk_sets};
use rowjet_runtime::ndarray::{Array1, Array2};
use rowjet_runtime::{Array, Binding, Device, Error, Location, Model, Policy};
use support::{median, report, wanted};

/// Makes a model of so many rows or observations.
type Make = fn(&Place, usize) -> Result<Model<'static>, Error>;

/// Each model's name, how it is made, and its larger size.
const MODELS: [(&str, Make, usize); 6] = [
    ("factor", factor, 1_000_000),
    ("sparse", sparse, 1_000_000),
    ("even_groups", even_groups, 500_000),
    ("uneven_groups", uneven_groups, 500_000),
    ("wide_groups", wide_groups, 500_000),
    ("one_group", one_group, 1_000_000),
];

/// A device, and where its data is kept.
struct Place {
    name: &'static str,
    device: Device,
    location: Location,
}

fn main() -> Result<(), Error> {
    let is_named = |name: &str| std::env::args().any(|argument| argument == name);
    let names_no_model = !MODELS.iter().any(|(name, ..)| is_named(name));
    let names_no_device = !is_named("cpu") && !is_named("gpu");
    for (name, policy, location) in [("cpu", Policy::Off, Location::Host), ("gpu", Policy::Required, Location::Device)]
    {
        if !names_no_device && !wanted(name) {
            continue;
        }
        let place = Place { name, device: Device::new(policy)?, location };
        if let (Location::Device, Err(error)) = (location, place.device.check_gpu_compiler()) {
            println!("skipped the GPU: {error}");
            continue;
        }
        for (name, make, size) in MODELS.into_iter().filter(|(name, ..)| names_no_model || wanted(name)) {
            // A GPU cannot share out a recurrence, so one long group takes it seconds.
            let size = if name == "one_group" && location == Location::Device { size / 100 } else { size };
            time(name, make, size / 10, &place)?;
            time(name, make, size, &place)?;
        }
    }
    Ok(())
}

fn time(name: &str, make: Make, size: usize, place: &Place) -> Result<(), Error> {
    let figure = |pass: &str, seconds: f64| report(format!("{name} {size} {pass} {}", place.name), seconds * 1e3, "ms");
    let model = make(place, size)?;
    let start = Instant::now();
    model.hessian_pattern()?;
    figure("hessian_pattern", start.elapsed().as_secs_f64());

    let device = &place.device;
    let at = Array1::from_elem(model.coefficients(), 0.1);
    figure("order1", median(|| drop(model.order1(device, &at).unwrap())));
    figure("hessian_vector", median(|| drop(model.hessian_vector(device, &at, &at).unwrap())));
    figure("order2_sparse", median(|| drop(model.order2_sparse(device, &at).unwrap())));
    Ok(())
}

impl Place {
    fn design(&self, rows: usize, columns: usize) -> Result<Binding<'static>, Error> {
        let mut random = Rng::with_seed(1);
        let x = Array2::from_shape_simple_fn((rows, columns), || random.f64() - 0.5);
        Ok(Binding::linear(Array::copy_of(&self.device, self.location, &x)?, 0))
    }

    /// Zeros and ones.
    fn responses(&self, rows: usize) -> Result<Array<f64>, Error> {
        let mut random = Rng::with_seed(2);
        let y = Array1::from_shape_simple_fn(rows, || f64::from(random.bool()));
        Array::copy_of(&self.device, self.location, &y)
    }
}

/// 16 columns, and a factor with a level for each 10 rows.
fn factor(place: &Place, rows: usize) -> Result<Model<'static>, Error> {
    let mut random = Rng::with_seed(3);
    let levels: Vec<u32> = (0..rows).map(|_| random.u32(..rows as u32 / 10)).collect();
    let eta = place.design(rows, 16)? + Binding::indexed(levels, rows / 10, 16);
    poisson::Bindings { eta, y: place.responses(rows)? }.model()
}

/// Four neighbouring columns of 200 in each row, as a cubic spline has.
fn sparse(place: &Place, rows: usize) -> Result<Model<'static>, Error> {
    let mut random = Rng::with_seed(4);
    let offsets: Vec<usize> = (0..=rows).map(|row| 4 * row).collect();
    let columns: Vec<u32> = (0..rows).map(|_| random.u32(..197)).flat_map(|first| first..first + 4).collect();
    let eta = Binding::sparse(offsets, columns, vec![0.25; 4 * rows], 200, 0);
    poisson::Bindings { eta, y: place.responses(rows)? }.model()
}

/// Groups of 10.
fn even_groups(place: &Place, observations: usize) -> Result<Model<'static>, Error> {
    groups(place, observations, 4, || 10)
}

/// Groups of 10, with 64 columns.
fn wide_groups(place: &Place, observations: usize) -> Result<Model<'static>, Error> {
    groups(place, observations, 64, || 10)
}

/// Groups of which half have one observation, and one in a thousand has more than 1,000.
fn uneven_groups(place: &Place, observations: usize) -> Result<Model<'static>, Error> {
    let mut random = Rng::with_seed(5);
    groups(place, observations, 4, || (1.0 / random.f64().max(5e-4)) as usize)
}

fn groups(
    place: &Place,
    observations: usize,
    columns: usize,
    mut length: impl FnMut() -> usize,
) -> Result<Model<'static>, Error> {
    let next = |&end: &usize| (end < observations).then(|| observations.min(end + length()));
    let offsets: Vec<usize> = std::iter::successors(Some(0), next).collect();
    laplace::Bindings {
        eta: place.design(observations, columns)?,
        eta_offsets: offsets.clone(),
        log_sigma: Binding::free(columns),
        y: place.responses(observations)?,
        y_offsets: offsets,
    }
    .model()
}

/// One group, with 16 columns.
fn one_group(place: &Place, subjects: usize) -> Result<Model<'static>, Error> {
    let eta = place.design(subjects, 16)?;
    let event = place.responses(subjects)?;
    risk_sets::Bindings { eta, eta_offsets: [0, subjects], event, event_offsets: [0, subjects] }.model()
}
