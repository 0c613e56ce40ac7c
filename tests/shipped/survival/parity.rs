//! Every device against the interpreter, bit for bit.

use rayon::prelude::*;
use rowjet::Device;
use rowjet::ndarray::{Array2, ArrayD, Axis, s};
use rowjet::runtime::CpuPath;
use rowjet_codegen::{Declarations, Kernel, Number};
use rowjet_test_support::same_bits;

use crate::cohort::{Cohort, SCALE};
use crate::{cpus, gpus};

const SPECIAL: [f64; 14] =
    [0.0, 5e-324, 1e-310, f64::MIN_POSITIVE, 1e-160, 1e-17, 1.0, 8.3, 26.5, 38.4, 1e5, 1e155, f64::MAX, f64::INFINITY];

/// A batch with two directions for each row.
struct Batch {
    cohort: Cohort,
    directions: [Array2<f64>; 2],
}

impl Batch {
    /// `ordinary` rows, then `hard` ones with tails, infinities and subnormals. None is refused.
    fn new(ordinary: usize, hard: usize) -> Batch {
        let mut cohort = Cohort::simulate(ordinary + hard);
        let mut random = fastrand::Rng::with_seed(2);
        for row in ordinary..ordinary + hard {
            for _ in 0..random.usize(1..4) {
                let magnitude = match random.u8(..3) {
                    0 => SPECIAL[random.usize(..SPECIAL.len())],
                    1 => 45.0 * random.f64(),
                    _ => f64::from_bits(random.u64(..f64::INFINITY.to_bits())),
                };
                cohort.0[random.usize(..8)][row] = if random.bool() { magnitude } else { -magnitude };
            }
            let [_, _, qd, _, _, event, _, cov] = &mut cohort.0;
            cov[row] = cov[row].abs();
            event[row] = if qd[row] > 0.0 { event[row] } else { 0.0 };
        }
        let directions = [(); 2].map(|()| Array2::from_shape_simple_fn((ordinary + hard, 4), || random.f64() - 0.5));
        Batch { cohort, directions }
    }

    /// The last `rows` rows.
    fn tail(&self, rows: usize) -> Batch {
        let first = self.cohort.len() - rows;
        let cohort = Cohort(self.cohort.0.each_ref().map(|column| column[first..].to_vec()));
        Batch { cohort, directions: self.directions.each_ref().map(|block| block.slice(s![first.., ..]).to_owned()) }
    }

    /// Every number of each row, one row after another.
    fn interpret(&self, kernel: &Kernel) -> Vec<f64> {
        let row = |row: usize| {
            let scalars = self.cohort.0.iter().map(|column| column[row]).chain([SCALE]).map(|value| vec![value.into()]);
            let directions = self.directions.iter().map(|block| block.row(row).iter().map(|&x| x.into()).collect());
            let arguments: Vec<Vec<Number>> = scalars.chain(directions).take(kernel.arguments().len()).collect();
            kernel.evaluate(&arguments).unwrap().into_iter().flatten().map(Number::to_f64)
        };
        (0..self.cohort.len()).into_par_iter().flat_map_iter(row).collect()
    }

    fn run(&self, kernel: &Kernel, device: &Device) -> Vec<ArrayD<f64>> {
        let inputs = self.cohort.inputs();
        let [u, v] = &self.directions;
        let blocks = match kernel.name() {
            "order0" => inputs.order0(device).map(|out| out.map(|out| vec![out.value])),
            "order1" => inputs.order1(device).map(|out| out.map(|out| vec![out.value, out.gradient])),
            "order2" => inputs.order2(device).map(|out| out.map(|out| vec![out.value, out.gradient, out.hessian])),
            "third_contracted" => inputs.third_contracted(device, u).map(|out| out.map(|out| vec![out.matrix])),
            _ => inputs.fourth_contracted(device, u, v).map(|out| out.map(|out| vec![out.matrix])),
        };
        let blocks = blocks.unwrap();
        assert_eq!(blocks.placement().is_gpu(), rowjet_test_support::is_gpu(device));
        blocks.into_inner()
    }

    fn run_resident(&self, device: &Device) -> Vec<ArrayD<f64>> {
        let mut out = rowjet::marginal_slope::Order2::resident(device, &[self.cohort.len()]).unwrap();
        self.cohort.upload(device).unwrap().inputs().order2_into(device, &mut out).unwrap();
        let out = out.to_host().unwrap();
        vec![out.value, out.gradient, out.hessian]
    }

    fn check(&self, kernel: &Kernel, devices: &[Device]) {
        let want = self.interpret(kernel);
        for device in devices {
            let context = format!("{} of {} rows on {device:?}", kernel.name(), self.cohort.len());
            assert_same(&self.run(kernel, device), &want, &context);
            if kernel.name() == "order2" && rowjet_test_support::is_gpu(device) {
                assert_same(&self.run_resident(device), &want, &context);
            }
        }
    }
}

fn assert_same(blocks: &[ArrayD<f64>], want: &[f64], context: &str) {
    assert_eq!(blocks.iter().map(ArrayD::len).sum::<usize>(), want.len(), "{context}");
    let width = want.len() / blocks[0].len_of(Axis(0)).max(1);
    let columns: Vec<_> = blocks.iter().flat_map(|block| block.lanes(Axis(0))).collect();
    columns.par_iter().enumerate().for_each(|(column, numbers)| {
        for (row, got) in numbers.iter().enumerate() {
            let want = want[row * width + column];
            assert!(same_bits(*got, want), "row {row}, column {column}: {got:e}, not {want:e}, in {context}");
        }
    });
}

fn declarations() -> Declarations {
    Declarations::parse([("survival.rs", include_str!("../../../programs/survival.rs"))]).unwrap()
}

fn check_every_length(devices: &[Device]) {
    let declarations = declarations();
    let batch = Batch::new(65, 65);
    (0..=130).for_each(|rows| batch.tail(rows).check(declarations.programs()[0].highest_order(), devices));
}

#[test]
fn cpu_paths_match_the_interpreter() {
    let declarations = declarations();
    let batch = Batch::new(1000, 3000);
    let threads = [1, 3, 16].map(rowjet_test_support::cpu_with_threads);
    let devices = [cpus(), threads.into()].concat();
    declarations.programs()[0].kernels().iter().for_each(|kernel| batch.check(kernel, &devices));
}

#[test]
fn cpu_paths_match_at_every_length() {
    check_every_length(&cpus());
}

#[test]
fn the_value_has_the_same_bits_at_every_order() {
    let declarations = declarations();
    let batch = Batch::new(1000, 3000);
    let device = rowjet_test_support::cpu();
    let kernels = declarations.programs()[0].kernels();
    let want = batch.interpret(&kernels[0]);
    kernels[1..3].iter().for_each(|kernel| assert_same(&batch.run(kernel, &device)[..1], &want, kernel.name()));
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_matches_at_every_length() {
    check_every_length(&gpus());
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_and_every_cpu_path_match_the_interpreter_on_a_large_batch() {
    println!("CPU paths: {:?}", CpuPath::available());
    let declarations = declarations();
    let devices = [gpus(), cpus()].concat();
    let large = Batch::new(10_000_000, 1_000_000);
    let small = Batch::new(200_000, 200_000);
    for kernel in declarations.programs()[0].kernels() {
        if kernel.name() == "order2" { &large } else { &small }.check(kernel, &devices);
    }
}
