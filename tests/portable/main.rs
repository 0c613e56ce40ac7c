//! Prints a digest of each kernel's results on seeded rows, its reductions, and a model's passes.
//!
//! `scripts/check_release.py emulated` runs it on other processors, and compares the lines with this one's. The conformance tests
//! compare with the interpreter on the same processor, and have no reductions, models or changed floating-point modes.

use std::error::Error;

use fastrand::Rng;
use rowjet_runtime::by_name::{AnyArray, AnyView, ElementType, Method, Parameter, ParameterKind, Program};
use rowjet_runtime::ndarray::{Array1, Array2, ArrayD};
use rowjet_runtime::{Binding, CpuPath, Device, Location, Policy, Reduce};
use xxhash_rust::xxh3::Xxh3;

rowjet_runtime::include_programs!();

const PROGRAMS: &[Program] = rowjet_runtime::list_programs!();

/// No number of lanes divides these.
const ROWS: usize = 501;
const TABLE_LEN: usize = 37;

type Outcome<T> = Result<T, Box<dyn Error>>;

#[derive(Clone, Copy, Debug)]
enum Floats {
    Ordinary,
    /// Zeros, subnormals, infinities and NaN, among numbers of every size.
    Hostile,
}

fn main() -> Outcome<()> {
    let device = |path, threads| Device::builder().policy(Policy::Off).cpu_path(path).threads(threads).build();
    let lines = digests(&device(CpuPath::best(), 2)?)?;
    for &path in CpuPath::available().iter().filter(|&&path| path != CpuPath::best()) {
        if let Some((_, line)) = digests(&device(path, 1)?)?.iter().zip(&lines).find(|(one, other)| one != other) {
            return Err(format!("{path} differs in {line}").into());
        }
    }
    println!("{}", lines.join("\n"));
    Ok(())
}

fn digests(device: &Device) -> Outcome<Vec<String>> {
    let mut lines = Vec::new();
    for method in PROGRAMS.iter().flat_map(|program| program.methods) {
        let reductions = [("sum", Reduce::SUM), ("max", Reduce::MAX)].map(|(name, reduce)| (name, Some(reduce)));
        let ways = if method.can_reduce() { 1 + reductions.len() } else { 1 };
        for floats in [Floats::Ordinary, Floats::Hostile] {
            for (way, reduce) in [("rows", None)].into_iter().chain(reductions).take(ways) {
                let digest = run(device, method, floats, reduce)?;
                lines.push(format!("{} {:?} {floats:?} {way} {digest:016x}", method.path(), method.element));
            }
        }
    }
    lines.push(format!("model {:016x}", passes(device)?));
    Ok(lines)
}

fn run(device: &Device, method: &'static Method, floats: Floats, reduce: Option<Reduce>) -> Outcome<u64> {
    let mut random = Rng::with_seed(1);
    let arguments = method.parameters.iter().map(|parameter| argument(device, parameter, floats, &mut random));
    let arguments = arguments.collect::<Outcome<Vec<_>>>()?;
    let mut call = method.call();
    for (parameter, argument) in method.parameters.iter().zip(&arguments) {
        call.argument(parameter.name, argument.view())?;
    }
    if let Some(reduce) = reduce {
        call.reduce(reduce)?;
    }

    let mut digest = Xxh3::new();
    for (field, array) in with_flush_to_zero(|| call.run(device, Location::Host))?.into_inner().into_arrays() {
        macro_rules! numbers {
            ($ty:ty) => {
                array.into_typed::<$ty>().ok_or("the field has another type")?.into_host()?
            };
        }
        match field.element {
            ElementType::F64 => add_floats(&mut digest, numbers!(f64)),
            ElementType::F32 => add_floats(&mut digest, numbers!(f32).mapv(f64::from)),
            other => return Err(format!("no program here gives {other:?}").into()),
        }
    }
    Ok(digest.digest())
}

/// Turns on AArch64's flush-to-zero for some work. `tests/features/guest` does the same on x86-64.
fn with_flush_to_zero<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "aarch64")]
    // SAFETY: the work is one call, which must set its own mode.
    unsafe {
        std::arch::asm!("msr fpcr, {}", in(reg) 1_u64 << 24)
    };
    let result = work();
    #[cfg(target_arch = "aarch64")]
    // SAFETY: this is the standard mode.
    unsafe {
        std::arch::asm!("msr fpcr, xzr")
    };
    result
}

/// Integers are small enough to be indices.
fn argument(device: &Device, parameter: &Parameter, floats: Floats, random: &mut Rng) -> Outcome<AnyArray> {
    let batch: &[usize] = match parameter.kind {
        ParameterKind::Uniform => &[],
        ParameterKind::Table => &[TABLE_LEN],
        _ => &[ROWS],
    };
    let shape = [batch, parameter.dims].concat();
    macro_rules! filled {
        ($number:expr) => {
            AnyArray::copy_of(device, Location::Host, AnyView::of(&ArrayD::from_shape_simple_fn(shape, || $number)))?
        };
    }
    Ok(match parameter.element {
        ElementType::F64 => filled!(floats.draw(random, 1100)),
        ElementType::F32 => filled!(floats.draw(random, 150) as f32),
        ElementType::U8 => {
            let bytes = ArrayD::from_shape_simple_fn(shape, || random.u8(..8));
            AnyArray::copy_of(device, Location::Host, AnyView::of::<u8>(&bytes))?
        }
        ElementType::U32 => filled!(random.u32(..32)),
        other => return Err(format!("no program here takes {other:?}").into()),
    })
}

impl Floats {
    /// A hostile number is doubled or halved up to `doublings` times.
    fn draw(self, random: &mut Rng, doublings: i32) -> f64 {
        const EDGES: [f64; 8] = [0.0, -0.0, 1.0, -1.0, 2.5, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
        let ordinary = 4.0 * random.f64() - 1.5;
        match self {
            Self::Ordinary => ordinary,
            Self::Hostile if random.u8(..8) == 0 => EDGES[random.u32(..8) as usize],
            Self::Hostile => {
                let most = if random.bool() { doublings / 2 } else { 6 };
                let factor = f64::from_bits(((1023 + random.i32(-most..=most)) as u64) << 52);
                ordinary * factor * factor
            }
        }
    }
}

/// A logistic regression's Hessian, and its product with a vector.
fn passes(device: &Device) -> Outcome<u64> {
    const COLUMNS: usize = 19;
    let mut random = Rng::with_seed(2);
    let x = Array2::from_shape_simple_fn((5 * ROWS, COLUMNS), || random.f64() - 0.5);
    let y = Array1::from_shape_simple_fn(5 * ROWS, || f64::from(random.bool()));
    let coefficients: Vec<f64> = (0..COLUMNS).map(|_| random.f64()).collect();
    let model = logistic::Bindings { eta: Binding::linear(&x, 0), y: &y }.model()?;
    let sums = model.order2(device, &coefficients)?.into_inner();
    let product = model.hessian_vector(device, &coefficients, &coefficients)?.into_inner().product;

    let mut digest = Xxh3::new();
    add_floats(&mut digest, sums.gradient.into_iter().chain(sums.hessian).chain(product).chain([sums.value]));
    Ok(digest.digest())
}

/// Any NaN counts as equal to any other.
fn add_floats(digest: &mut Xxh3, numbers: impl IntoIterator<Item = f64>) {
    for number in numbers {
        digest.update(&if number.is_nan() { f64::NAN } else { number }.to_le_bytes());
    }
}
