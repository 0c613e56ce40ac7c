//! Comparisons and masks. `benches/peers/compare_torch.py` times the same GPU cases in PyTorch.
//!
//! The parts are `cpu` and `gpu`; name one to run it alone.

mod support;

use fastrand::Rng;
use rayon::prelude::*;
use rowjet::runtime::half::{bf16, f16};
use rowjet::runtime::{DeviceView, KernelFormat};
use rowjet::{Device, DeviceArray, Error, Policy, and, lt, mask, select};
use support::{median, report, wanted};

const SIDE: usize = 1 << 14;
const LEN: usize = SIDE * SIDE;

fn main() -> Result<(), Error> {
    if wanted("cpu") {
        on_the_cpu("f32", |x| x)?;
        on_the_cpu("f64", f64::from)?;
        on_the_cpu("f16", f16::from_f32)?;
        on_the_cpu("bf16", bf16::from_f32)?;
        on_the_cpu("i32", |x| (x * 1e9) as i32)?;
        on_the_cpu("i64", |x| (x * 1e18) as i64)?;
    }
    if wanted("gpu") {
        let gpu = |format| Device::builder().policy(Policy::Required).kernel_format(format).build();
        let devices = [(KernelFormat::Cuda, gpu(KernelFormat::Cuda)?), (KernelFormat::Ptx, gpu(KernelFormat::Ptx)?)];
        let gpus = Gpus(devices);
        gpus.compare("bf16", bf16::from_f32)?;
        gpus.compare("f64", f64::from)?;
        let (a, b) = gpus.compare("f32", |x| x)?;
        gpus.broadcast(&a, &b)?;
        gpus.reduce_and_select(&a, &b)?;
    }
    Ok(())
}

/// Numbers made from uniform ones in [0, 1).
fn random<T: Copy + Default + Send>(seed: u64, len: usize, number: fn(f32) -> T) -> Vec<T> {
    let mut numbers = vec![T::default(); len];
    numbers.par_chunks_mut(1 << 16).enumerate().for_each(|(piece, numbers)| {
        let mut rng = Rng::with_seed(seed << 32 | piece as u64);
        numbers.fill_with(|| number(rng.f32()));
    });
    numbers
}

/// One core with the data in its cache, beside a plain loop that is compiled for the target's baseline.
fn on_the_cpu<T: lt::Element + PartialOrd>(ty: &str, number: fn(f32) -> T) -> Result<(), Error> {
    const CACHED: usize = 1 << 14;
    const REPEATS: usize = 200;
    let device = &Device::builder().policy(Policy::Off).threads(1).build()?;
    let a = random(1, CACHED, number);
    let b = random(2, CACHED, number);
    let mut out = vec![false; CACHED];
    let rate = |name: &str, call: &mut dyn FnMut()| {
        let seconds = median(|| (0..REPEATS).for_each(|_| call()));
        report(format_args!("{name}, {ty}, one core"), (CACHED * REPEATS) as f64 / seconds / 1e9, "elements/ns");
    };
    let pairs = lt::Inputs { a: &a, b: &b };
    let scalar = lt::Inputs { a: &a, b: b[0] };
    rate("a < b", &mut || _ = pairs.order0_into(device, &mut lt::Order0 { value: &mut out }).unwrap());
    rate("a < scalar", &mut || _ = scalar.order0_into(device, &mut lt::Order0 { value: &mut out }).unwrap());
    rate("count(a < b)", &mut || _ = pairs.count(device).unwrap());
    rate("a < b in a plain loop", &mut || {
        std::hint::black_box(&mut out).iter_mut().zip(a.iter().zip(&b)).for_each(|(out, (a, b))| *out = a < b);
    });
    Ok(())
}

/// One GPU, running each kernel format.
struct Gpus([(KernelFormat, Device); 2]);

impl Gpus {
    fn device(&self) -> &Device {
        &self.0[0].1
    }

    fn time<T>(&self, name: &str, mut call: impl FnMut(&Device) -> Result<T, Error>) {
        for (format, device) in &self.0 {
            report(format_args!("{name}, {format}"), 1e3 * median(|| drop(call(device).unwrap())), "ms");
        }
    }

    /// Times `a < b` and `a < scalar`, and gives the arrays.
    fn compare<T: lt::Element>(
        &self,
        ty: &str,
        number: fn(f32) -> T,
    ) -> Result<(DeviceArray<T>, DeviceArray<T>), Error> {
        let upload = |seed| self.device().upload::<T>(&random(seed, LEN, number));
        let a = upload(1)?;
        let b = upload(2)?;
        let mut out = lt::Order0::resident(self.device(), &[LEN])?;
        self.time(&format!("a < b, {ty}"), |device| lt::Inputs { a: &a, b: &b }.order0_into(device, &mut out));
        let scalar = lt::Inputs { a: &a, b: number(0.5) };
        self.time(&format!("a < scalar, {ty}"), |device| scalar.order0_into(device, &mut out));
        Ok((a, b))
    }

    fn broadcast(&self, a: &DeviceArray<f32>, b: &DeviceArray<f32>) -> Result<(), Error> {
        let square = [SIDE, SIDE];
        let case = |name: &str, shape: &[usize], b: DeviceView<f32>| {
            let inputs = lt::Inputs { a: a.view().shaped(shape)?, b };
            let mut out = lt::Order0::resident(self.device(), shape)?;
            self.time(&format!("{name}, f32"), |device| inputs.order0_into(device, &mut out));
            Ok::<_, Error>(())
        };
        case("matrix < row", &square, b.view().shaped(&[SIDE])?)?;
        case("matrix < column", &square, b.view().shaped(&[SIDE, 1])?)?;
        case("matrix < row of 1001", &[LEN / 1001, 1001], b.view().shaped(&[1001])?)?;
        case("matrix < row of 3", &[LEN / 3, 3], b.view().shaped(&[3])?)?;
        case("matrix < transposed", &square, b.view().shaped(&square)?.reversed_axes())?;
        case("rank 4 < alternate axes", &[128; 4], b.view().shaped(&[128, 1, 128])?)
    }

    fn reduce_and_select(&self, a: &DeviceArray<f32>, b: &DeviceArray<f32>) -> Result<(), Error> {
        let negative = self.device().upload(&random(3, LEN, |x| -x))?;
        self.time("any(a < b), f32, never true", |device| {
            lt::Inputs { a, b: &negative }.any(device).inspect(|any| assert!(!**any))
        });
        self.time("count(a < b), f32", |device| lt::Inputs { a, b }.count(device));

        let new_mask = |seed| self.device().upload::<bool>(&random(seed, LEN, |x| x < 0.5));
        let p = new_mask(4)?;
        let q = new_mask(5)?;
        let mut both = and::Order0::resident(self.device(), &[LEN])?;
        self.time("p and q", |device| and::Inputs { a: &p, b: &q }.order0_into(device, &mut both));
        self.time("count(p)", |device| mask::Inputs { mask: &p }.count(device));
        let mut chosen = select::Order0::resident(self.device(), &[LEN])?;
        self.time("select, f32", |device| select::Inputs { mask: &p, a, b }.order0_into(device, &mut chosen));
        let mut expanded = mask::Order0::resident(self.device(), &[SIDE, SIDE])?;
        for (name, shape) in [("expand a row", [1, SIDE]), ("expand a column", [SIDE, 1])] {
            let inputs = mask::Inputs { mask: p.view().shaped(&shape)?.broadcast(&[SIDE, SIDE])? };
            self.time(name, |device| inputs.order0_into(device, &mut expanded));
        }
        Ok(())
    }
}
