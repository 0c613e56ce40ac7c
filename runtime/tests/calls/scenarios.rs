//! What must hold on any device, for operands in host memory.

use fastrand::Rng;
use rowjet_runtime::__private::host_output;
use rowjet_runtime::ndarray::{Array1, Array2, ArrayD, ArrayViewD, ArrayViewMutD, Axis, Slice, array};
use rowjet_runtime::{Device, Error};

use crate::kernels::*;

/// Gives every scenario to a macro that makes a test of each.
macro_rules! give_all_to {
    ($tests:ident) => {
        $tests!(
            broadcasting_matches_ndarray(300),
            every_short_length_works,
            the_lowest_refused_row_is_named,
            counts_are_exact,
            array_arguments_and_tables_work,
            bytes_serve_as_bools,
            threads_can_share_a_device
        );
    };
}

pub(crate) use give_all_to;

/// An array, and how to slice and permute it to get a given shape.
pub struct Disguised {
    pub stored: ArrayD<f64>,
    pub slices: Vec<Slice>,
    pub permutation: Vec<usize>,
}

impl Disguised {
    pub fn new(rng: &mut Rng, shape: &[usize]) -> Self {
        let mut permutation: Vec<usize> = (0..shape.len()).collect();
        let plain = rng.bool();
        if !plain {
            rng.shuffle(&mut permutation);
        }
        let (mut extents, mut slices) = (vec![0; shape.len()], vec![Slice::from(..); shape.len()]);
        for (&axis, &extent) in permutation.iter().zip(shape) {
            let (start, step) = if plain { (0, 1) } else { (rng.usize(..4) / 3, [1, 1, 1, -1, 2, -2][rng.usize(..6)]) };
            extents[axis] = start + extent * isize::unsigned_abs(step);
            slices[axis] = Slice::new(start as isize, None, step);
        }
        Self { stored: ArrayD::from_shape_simple_fn(extents, || f64::from(rng.u32(..1000))), slices, permutation }
    }

    pub fn view(&self) -> ArrayViewD<'_, f64> {
        self.stored.slice_each_axis(|axis| self.slices[axis.axis.0]).permuted_axes(self.permutation.clone())
    }

    pub fn view_mut(&mut self) -> ArrayViewMutD<'_, f64> {
        self.stored.slice_each_axis_mut(|axis| self.slices[axis.axis.0]).permuted_axes(self.permutation.clone())
    }
}

/// Operands of rank 0 to 8 for `axpy`, and what the whole of the output's storage must hold afterwards.
pub fn random_case(seed: u64) -> ([Disguised; 3], ArrayD<f64>) {
    let rng = &mut Rng::with_seed(seed);
    let rank = rng.usize(0..=8);
    let longest = [1, 5000, 150, 25, 10, 6, 4, 3, 3][rank];
    let shape: Vec<usize> = (0..rank).map(|_| if rng.u8(..60) == 0 { 0 } else { rng.usize(1..=longest) }).collect();
    let (mut a, mut b) = (shape.clone(), shape.clone());
    let (skip, broadcasts) = (rng.usize(..=rank) * rng.usize(..2), rng.u8(..4) > 0);
    for axis in (0..rank).filter(|_| broadcasts) {
        match rng.u8(..4) {
            0 if axis >= skip => a[axis] = 1,
            1 => b[axis] = 1,
            _ => {}
        }
    }
    let (a, b, mut value) = (Disguised::new(rng, &a), Disguised::new(rng, &b[skip..]), Disguised::new(rng, &shape));
    let before = value.stored.clone();
    value.view_mut().assign(&(&a.view() * 1000.0 + &b.view()));
    let expected = std::mem::replace(&mut value.stored, before);
    ([a, b, value], expected)
}

pub fn broadcasting_matches_ndarray(device: &Device, cases: u64) {
    for seed in 0..cases {
        let ([a, b, mut value], expected) = random_case(seed);
        axpy_into(device, a.view(), b.view(), value.view_mut()).unwrap();
        assert_eq!(value.stored, expected, "seed {seed}");
    }
}

pub fn every_short_length_works(device: &Device) {
    for n in 0..=130 {
        let a = Array1::from_iter((0..n).map(|i| i as f32));
        let mut value = vec![7_u8; n + 1];
        less_into(device, &a, 50.0, &mut value[..n]).unwrap();
        assert!(value[..n].iter().enumerate().all(|(i, &less)| less == u8::from(i < 50)) && value[n] == 7, "{n}");
        assert_eq!(*count_less(device, &a, vec![50.0; n]).unwrap(), n.min(50) as u64);
    }
}

pub fn the_lowest_refused_row_is_named(device: &Device) {
    let rng = &mut Rng::with_seed(1);
    for _ in 0..30 {
        let n = rng.usize(1..20_000);
        let (mut a, mut b) = (vec![1.0; n], vec![1.0; n]);
        let row = [0, n - 1, rng.usize(..n), rng.usize(..n)][rng.usize(..4)];
        (row + 1..n).filter(|_| rng.u8(..8) == 0).for_each(|later| a[later] = -1.0);
        b[row] = -1.0;
        let expected = Error::Refused { kernel: "axpy", row: row as u64, message: "b must not be negative" };
        assert_eq!(axpy(device, &a, &b).unwrap_err(), expected);
    }
    let error = axpy(device, array![[1.0], [1.0], [-1.0]], vec![1.0; 700]).unwrap_err();
    assert_eq!(error.to_string(), "axpy: row 1400 was refused: a must not be negative");
    assert_eq!(axpy(device, 1.0, 2.0).unwrap()[[]], 1002.0);
}

pub fn counts_are_exact(device: &Device) {
    let a = Array2::from_shape_fn((301, 1009), |(i, j)| ((i * 31 + j * 17) % 101) as f32);
    let b = Array1::from_shape_fn(1009, |j| (j % 97) as f32);
    let expected = a.indexed_iter().filter(|&((_, j), &a)| a < b[j]).count() as u64;
    assert_eq!(*count_less(device, &a, &b).unwrap(), expected);
    assert_eq!(*count_less(device, a.t(), b.view().insert_axis(Axis(1))).unwrap(), expected);
    assert_eq!(*count_less(device, &a, 1e9).unwrap(), a.len() as u64);
    assert_eq!(*count_less(device, Array2::zeros((3, 0)), 1.0).unwrap(), 0);
}

pub fn wide_case(n: usize) -> (Array2<f64>, Array2<f64>, ArrayD<f64>) {
    let x = Array2::from_shape_fn((n, 8), |(i, j)| (i * 8 + j) as f64);
    let table = array![[0.5, 0.25], [-1.5, -1.25], [2.5, 2.25]];
    let y = Array2::from_shape_fn((n, 12), |(i, j)| x[[i, j % 8]] + table[[j % 3, j % 2]]);
    (x, table, y.into_dyn())
}

pub fn array_arguments_and_tables_work(device: &Device) {
    for n in [0, 1, 5, 512, 20_001] {
        let (x, table, expected) = wide_case(n);
        let mut y = host_output::<f64>(&[n], &[12]).unwrap();
        wide_into(device, &x, &table, &mut y).unwrap();
        assert_eq!(y, expected);

        let rows: Vec<[f64; 8]> = x.rows().into_iter().map(|row| std::array::from_fn(|j| row[j])).collect();
        let transposed = Array2::from_shape_fn((2, 3), |(i, j)| table[[j, i]]);
        let mut y = vec![[0.0; 12]; n];
        wide_into(device, &rows, transposed.t(), &mut y).unwrap();
        assert_eq!(y.as_flattened(), expected.as_slice().unwrap());
    }
    let error = wide_into(device, [1.0; 8], Array2::zeros((0, 2)), [0.0; 12]).unwrap_err();
    assert_eq!(error, Error::Refused { kernel: "wide", row: 0, message: "index out of range" });
}

pub fn bytes_serve_as_bools(device: &Device) {
    let (mut bools, mut bytes) = ([false; 4], [9_u8; 2]);
    not_into(device, [0_u8, 1, 2, 255], &mut bools).unwrap();
    not_into(device, [true, false], &mut bytes).unwrap();
    assert_eq!((bools, bytes), ([true, false, false, false], [0, 1]));
}

/// Each thread must get its own results, counts and refusals, from batches on either side of the size that is split.
pub fn threads_can_share_a_device(device: &Device) {
    const THREADS: usize = 16;
    let start = &std::sync::Barrier::new(THREADS);
    std::thread::scope(|scope| {
        for thread in 0..THREADS {
            scope.spawn(move || {
                let mut a = vec![thread as f64; if thread % 4 == 0 { 60_000 } else { 100 + thread }];
                start.wait();
                for round in (0..5).map(f64::from) {
                    assert!(axpy(device, &a, round).unwrap().iter().all(|&value| value == a[0] * 1000.0 + round));
                    assert_eq!(*count_less(device, vec![0.0_f32; thread], 1.0).unwrap(), thread as u64);
                    a[thread + 1] = -1.0;
                    assert!(
                        matches!(axpy(device, &a, 1.0), Err(Error::Refused { row, .. }) if row == thread as u64 + 1)
                    );
                    a[thread + 1] = a[0];
                }
            });
        }
    });
}
