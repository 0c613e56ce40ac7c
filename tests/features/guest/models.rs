//! Shares of models, against one model over all the rows.

use std::ops::Range;

use rowjet_runtime::model::{Edge, HessianVector, Order0, Order1, Order2, Share, shares};
use rowjet_runtime::ndarray::{Array2, s};
use rowjet_runtime::{Binding, Device, Error, Evaluated, Model, Part, PartError};
use rowjet_test_support::{bits, cpu, is_gpu};

use crate::{cause, cut, join, loss, numbers};

on_every_device!(every_pass_joins_to_the_whole, a_refused_row_has_its_number_in_the_whole);

pub const COEFFICIENTS: [f64; 4] = [0.3, -0.2, 0.7, 1.1];

pub struct Rows {
    x: Array2<f64>,
    offsets: Vec<usize>,
    visits: Vec<f64>,
    weight: Vec<f32>,
    shift: f64,
    table: [f64; 3],
}

impl Rows {
    pub fn new(rows: usize) -> Self {
        let offsets: Vec<usize> = (0..=rows).map(|row| row + row / 2 + row / 7 - row / 3).collect();
        Self {
            x: Array2::from_shape_vec((3, rows), numbers(3 * rows, 1)).unwrap().reversed_axes(),
            visits: numbers(offsets[rows], 2),
            offsets,
            weight: numbers(rows, 3).into_iter().map(|weight| weight.abs() as f32).collect(),
            shift: 0.5,
            table: [1.0, 0.5, 0.25],
        }
    }

    /// A model that has only these rows' data, as a worker would, and keeps them on the device if that is a GPU.
    pub fn model(&self, rows: Range<usize>, device: &Device) -> Model<'_> {
        let location = device.choose_location(is_gpu(device)).unwrap();
        macro_rules! placed {
            ($data:expr) => {
                rowjet_runtime::Array::copy_of(device, location, &$data).unwrap()
            };
        }
        let offsets = &self.offsets[rows.start..=rows.end];
        let bindings = loss::Bindings {
            eta: Binding::linear(placed!(self.x.slice(s![rows.clone(), ..])), 0).offset(0.125),
            log_scale: Binding::free(3),
            shift: self.shift,
            visits: placed!(self.visits[offsets[0]..self.offsets[rows.end]]),
            visits_offsets: offsets.iter().map(|offset| offset.wrapping_sub(offsets[0])).collect::<Vec<_>>(),
            visits_weight: placed!(self.table),
            weight: &self.weight[rows],
        };
        bindings.model().unwrap()
    }

    fn edge(&self, rows: Range<usize>) -> Edge {
        self.model(rows.clone(), &cpu()).edge(rows.start as u64).unwrap()
    }

    /// The shares as separate processes would make them, with the edges sent as bytes.
    fn shares(&self, parts: &[Range<usize>], device: &Device) -> Vec<Share<'_>> {
        let models: Vec<_> = parts.iter().map(|rows| (rows.start as u64, self.model(rows.clone(), device))).collect();
        let sent = models.iter().rev().map(|(first_row, model)| model.edge(*first_row).unwrap().to_bytes());
        let edges: Vec<Edge> = sent.map(|bytes| Edge::from_bytes(&bytes).unwrap()).collect();
        let total_rows = self.weight.len() as u64;
        models.iter().map(|(first_row, model)| model.share(*first_row, total_rows, &edges).unwrap()).collect()
    }
}

pub fn order2_bits(sums: &Order2) -> Vec<u64> {
    bits([&sums.value].into_iter().chain(&sums.gradient).chain(&sums.hessian))
}

fn every_pass_joins_to_the_whole(device: &Device) {
    let mut random = fastrand::Rng::with_seed(4);
    let cpu = cpu();
    let u = [1.0, -3.0, 0.1, 2.0];
    for rows in [0, 1, 900, 2048, 3584, 7001] {
        let data = Rows::new(rows);
        let whole = data.model(0..rows, &cpu);
        let parts = cut(rows, &mut random);
        let shares = data.shares(&parts, device);
        let mut joined = |pass: &dyn Fn(&Share<'_>) -> Result<Evaluated<Part>, Error>| {
            join(shares.iter().map(|share| pass(share).unwrap().into_inner()).collect(), rows, &mut random)
        };
        let order0: Order0 = joined(&|share| share.order0(device, &COEFFICIENTS)).sums().unwrap();
        assert_eq!(order0, *whole.order0(&cpu, &COEFFICIENTS).unwrap(), "{parts:?}");
        let order1: Order1 = joined(&|share| share.order1(device, &COEFFICIENTS)).sums().unwrap();
        assert_eq!(order1, *whole.order1(&cpu, &COEFFICIENTS).unwrap(), "{parts:?}");
        let order2: Order2 = joined(&|share| share.order2(device, &COEFFICIENTS)).sums().unwrap();
        assert_eq!(order2_bits(&order2), order2_bits(&whole.order2(&cpu, &COEFFICIENTS).unwrap()), "{parts:?}");
        let product: HessianVector = joined(&|share| share.hessian_vector(device, &COEFFICIENTS, &u)).sums().unwrap();
        assert_eq!(product, *whole.hessian_vector(&cpu, &COEFFICIENTS, &u).unwrap(), "{parts:?}");
    }
}

fn a_refused_row_has_its_number_in_the_whole(device: &Device) {
    // The first is among the rows that move to the part before.
    for (row, refusing_share) in [(1600, 0), (3100, 1)] {
        let mut data = Rows::new(4000);
        data.weight[row] = -1.0;
        let outcome = data.shares(&[0..1500, 1500..4000], device)[refusing_share].order1(device, &COEFFICIENTS);
        assert!(matches!(outcome, Err(Error::Refused { row: found, .. }) if found == row as u64), "{outcome:?}");
    }
}

#[test]
fn many_short_models_in_one_process_join_to_the_whole() {
    let cpu = cpu();
    let data = Rows::new(3300);
    let models: Vec<_> = (0..3300).step_by(110).map(|start| data.model(start..start + 110, &cpu)).collect();
    let parts = shares(&models).unwrap().into_iter().map(|it| it.order2(&cpu, &COEFFICIENTS).unwrap().into_inner());
    let joined = join(parts.collect(), 3300, &mut fastrand::Rng::with_seed(5)).sums().unwrap();
    assert_eq!(order2_bits(&joined), order2_bits(&data.model(0..3300, &cpu).order2(&cpu, &COEFFICIENTS).unwrap()));
}

#[test]
fn a_leaf_takes_only_the_right_edges() {
    let data = Rows::new(2000);
    let first = data.model(0..500, &cpu());
    let refusal = |edges: &[Edge]| cause(first.share(0, 2000, edges));
    assert!(matches!(refusal(&[]), PartError::Gap { start: 500, end: 1024, .. }));
    assert!(matches!(refusal(&[data.edge(600..2000)]), PartError::Gap { start: 500, end: 600, .. }));
    assert!(matches!(refusal(&[data.edge(499..2000)]), PartError::Overlap { row: 499, .. }));
    assert!(matches!(cause(first.share(0, 600, &[data.edge(500..700)])), PartError::PastTheEnd { .. }));
    assert!(matches!(cause(first.share(0, 499, &[])), PartError::PastTheEnd { .. }));

    let differs_in = |other: Rows| match refusal(&[other.edge(500..2000)]) {
        PartError::Mismatch { what, .. } => what,
        other => panic!("{other}"),
    };
    assert_eq!(differs_in(Rows { shift: 1.0, ..Rows::new(2000) }), "the hash of the uniforms");
    assert_eq!(differs_in(Rows { table: [1.0; 3], ..Rows::new(2000) }), "the hash of the tables");

    let mut decreasing = Rows::new(2000);
    decreasing.offsets[701] = decreasing.offsets[699];
    assert!(matches!(cause(decreasing.model(500..2000, &cpu()).edge(500)), PartError::Offsets { row: 700, .. }));
}

#[test]
fn parts_of_two_passes_are_not_joined() {
    let cpu = cpu();
    let data = Rows::new(2000);
    let shares = data.shares(&[0..1024, 1024..2000], &cpu);
    let mut first = shares[0].order1(&cpu, &COEFFICIENTS).unwrap().into_inner();
    for other in [shares[1].order1(&cpu, &[0.0; 4]), shares[1].order2(&cpu, &COEFFICIENTS)] {
        assert!(matches!(cause(first.join(other.unwrap().into_inner())), PartError::Mismatch { .. }));
    }
    first.join(shares[1].order1(&cpu, &COEFFICIENTS).unwrap().into_inner()).unwrap();
    assert!(matches!(cause(first.finish(2000).unwrap().sums::<HessianVector>()), PartError::Mismatch { .. }));
}
