//! The inputs of the survival row, one column each.

use rowjet_runtime::{Device, DeviceArray, Error};

use crate::marginal_slope::Inputs;

/// The columns, in the order of the declaration.
pub const COLUMNS: [&str; 8] = ["q0", "q1", "qd", "slope", "weight", "event", "z", "cov"];
pub const SCALE: f64 = 0.7;

#[derive(Clone, Default)]
pub struct Cohort<Column = Vec<f64>>(pub [Column; 8]);

impl<C> Cohort<C> {
    pub fn inputs(&self) -> Inputs<&C, &C, &C, &C, &C, &C, &C, &C> {
        let [q0, q1, qd, slope, weight, event, z, cov] = &self.0;
        Inputs { q0, q1, qd, slope, weight, event, z, cov, scale: SCALE }
    }
}

impl Cohort {
    /// Uniform inputs in ordinary ranges, a third of them events.
    pub fn simulate(rows: usize) -> Cohort {
        let mut random = fastrand::Rng::with_seed(1);
        let mut between = |low: f64, high: f64| low + (high - low) * random.f64();
        let mut cohort = Cohort(std::array::from_fn(|_| Vec::with_capacity(rows)));
        for _ in 0..rows {
            let q0 = between(-3.0, 1.0);
            let event = f64::from(between(0.0, 3.0) < 1.0);
            let q1 = q0 + between(0.0, 2.0);
            let qd = between(0.2, 2.0);
            let slope = between(-1.0, 1.0);
            cohort.push([q0, q1, qd, slope, between(0.5, 1.5), event, between(-2.0, 2.0), between(0.4, 1.0)]);
        }
        cohort
    }

    pub fn push(&mut self, row: [f64; 8]) {
        self.0.iter_mut().zip(row).for_each(|(column, value)| column.push(value));
    }

    pub fn len(&self) -> usize {
        self.0[0].len()
    }

    pub fn upload(&self, device: &Device) -> Result<Cohort<DeviceArray<f64>>, Error> {
        let [a, b, c, d, e, f, g, h] = self.0.each_ref().map(|column| device.upload(column));
        Ok(Cohort([a?, b?, c?, d?, e?, f?, g?, h?]))
    }
}
