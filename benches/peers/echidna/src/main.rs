//! The Laplacian of Rosenbrock's function of 100 variables along 65,536 directions, in rowjet and in echidna.
//!
//! Both take the same signs from host memory, made before the clock starts; rowjet also makes them from a seed. echidna's
//! tape is recorded and uploaded beforehand, and its CPU estimator runs on one thread. Arguments choose among `cpu` and `gpu`.

#[path = "../../../support/mod.rs"]
mod support;

use std::error::Error;

use echidna::bytecode_tape::BtapeThreadLocal;
use echidna::gpu::{CudaContext, GpuBackend, GpuTapeData, stde_gpu};
use echidna::{BReverse, BytecodeTape, Float, stde};
use rowjet_runtime::ndarray::Array2;
use rowjet_runtime::{Device, Directions, Input, Policy};
use support::{median, report, wanted};

rowjet_runtime::include_programs!();

const VARIABLES: usize = 100;
const DIRECTIONS: usize = 65_536;
const SEED: u64 = 1;

/// The workload in one element type.
struct Problem<T> {
    name: &'static str,
    x: Vec<T>,
    signs: Array2<T>,
    /// How closely the two must agree, relative to the estimate.
    tolerance: f64,
}

fn main() -> Result<(), Box<dyn Error>> {
    let wide = Problem::new("f64", 1e-12, |x| x);
    let narrow = Problem::new("f32", 1e-3, |x| x as f32);
    if wanted("cpu") {
        wide.on_the_cpu()?;
        narrow.on_the_cpu()?;
    }
    if !wanted("gpu") {
        return Ok(());
    }
    let gpu = match Device::new(Policy::Required) {
        Ok(gpu) => gpu,
        Err(error) => return Ok(eprintln!("passing over the GPU: {error}")),
    };
    let peer = CudaContext::new().ok_or("echidna could not open the GPU")?;

    let tape = peer.upload_tape(&GpuTapeData::from_tape(&narrow.tape())?);
    let rows = narrow.rows();
    narrow.on_the_gpu(&gpu, || stde_gpu::laplacian_gpu(&peer, &tape, &narrow.x, &rows).unwrap().estimate.into())?;

    // echidna's estimator is for f32 alone. In f64 it has the batched kernel, which takes a copy of x for each row.
    let tape = peer.upload_tape_f64(&wide.tape())?;
    let copies = wide.x.repeat(DIRECTIONS);
    wide.on_the_gpu(&gpu, || {
        let jets = peer.taylor_forward_2nd_batch_f64(&tape, &copies, wide.signs.as_slice().unwrap(), DIRECTIONS as u32);
        2.0 * jets.unwrap().c2s.iter().sum::<f64>() / DIRECTIONS as f64
    })
}

impl<T: rosenbrock::Element + Float + BtapeThreadLocal + Into<f64>> Problem<T> {
    fn new(name: &'static str, tolerance: f64, of: fn(f64) -> T) -> Self {
        let splitmix = |seed: u64, index: usize| {
            let z = seed.wrapping_add((index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
            let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
            z ^ (z >> 31)
        };
        let sign = |(k, j)| 1.0 - 2.0 * f64::from((splitmix(splitmix(SEED, 0), k) & splitmix(0, j)).count_ones() % 2);
        let x = (0..VARIABLES).map(|j| of(1.2 * (j as f64).sin())).collect();
        Self { name, x, signs: Array2::from_shape_fn((DIRECTIONS, VARIABLES), sign).mapv(of), tolerance }
    }

    fn tape(&self) -> BytecodeTape<T> {
        let constant = |value: f64| BReverse::constant(T::from_f64(value).unwrap());
        let term = |pair: &[BReverse<T>]| {
            let valley = pair[1] - pair[0] * pair[0];
            let offset = constant(1.0) - pair[0];
            constant(100.0) * valley * valley + offset * offset
        };
        let (mut tape, _) =
            echidna::record(|x| x.windows(2).map(term).reduce(|sum, term| sum + term).unwrap(), &self.x);
        tape.optimize();
        tape
    }

    fn rows(&self) -> Vec<&[T]> {
        self.signs.as_slice().unwrap().chunks(VARIABLES).collect()
    }

    fn on_the_cpu(&self) -> Result<(), Box<dyn Error>> {
        let tape = self.tape();
        let rows = self.rows();
        let want = self.time_peer("cpu", || stde::laplacian_with_stats(&tape, &self.x, &rows).estimate.into());
        let every = Device::new(Policy::Off)?;
        for (threads, device) in
            [("1 thread", Device::builder().policy(Policy::Off).threads(1).build()?), ("all threads", every)]
        {
            self.time(
                &format!("cpu, seeded, {threads}"),
                &device,
                &self.x,
                &Directions::rademacher(SEED, DIRECTIONS),
                want,
            );
            self.time(&format!("cpu, given, {threads}"), &device, &self.x, &Directions::given(&self.signs), want);
        }
        Ok(())
    }

    fn on_the_gpu(&self, gpu: &Device, peer: impl FnMut() -> f64) -> Result<(), Box<dyn Error>> {
        let want = self.time_peer("gpu", peer);
        let x = gpu.upload::<T>(&self.x)?;
        let signs = gpu.upload::<T>(&self.signs)?;
        self.time("gpu, seeded", gpu, &self.x, &Directions::rademacher(SEED, DIRECTIONS), want);
        self.time("gpu, given on the host", gpu, &self.x, &Directions::given(&self.signs), want);
        self.time("gpu, given and resident", gpu, &x, &Directions::given(&signs), want);
        Ok(())
    }

    fn time_peer(&self, place: &str, mut peer: impl FnMut() -> f64) -> f64 {
        let mut estimate = 0.0;
        report(format!("laplacian {} {place}, echidna", self.name), 1e3 * median(|| estimate = peer()), "ms");
        estimate
    }

    fn time(&self, how: &str, device: &Device, x: &impl Input<T>, directions: &Directions<'_, T>, want: f64) {
        let mut got = 0.0;
        let seconds = median(|| got = rosenbrock::Inputs { x }.laplacian(device, directions).unwrap().estimate);
        assert!((got - want).abs() <= self.tolerance * want.abs(), "{how}: {got} against {want}");
        report(format!("laplacian {} {how}", self.name), 1e3 * seconds, "ms");
    }
}
