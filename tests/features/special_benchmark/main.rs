//! The values of special functions on one core: `cargo bench -p rowjet-test-features --features special --bench special`.
//!
//! The peer is `benches/peers/special_scipy.py`. It makes the same inputs, and both check their results.

#[allow(dead_code)]
#[path = "../../../benches/support/mod.rs"]
mod support;

use std::time::Duration;

use rowjet_runtime::{Device, Error, Policy};
use rustix::time::{ClockId, clock_gettime};

rowjet_runtime::include_programs!("special_benchmark");

/// Each function's name, the sum of its absolute values according to SciPy, and the bounds of each argument.
const CASES: &str = include_str!("../../../benches/peers/special_cases.txt");
const ROWS: u32 = 1 << 16;
/// Each argument steps through its range by the square root of one of these.
const PRIMES: [f64; 3] = [2.0, 3.0, 5.0];

fn main() -> Result<(), Error> {
    let device = Device::builder().policy(Policy::Off).threads(1).build()?;
    macro_rules! measure {
        ($($program:ident($($argument:ident),*))*) => {$(
            let name = stringify!($program).trim_end_matches("_value");
            let (total, [$($argument),*]) = case(name);
            let call = || $program::Inputs { $($argument: &$argument),* }.order0(&device);
            let found: f64 = call()?.value.iter().map(|value| value.abs()).sum();
            assert!((found / total - 1.0).abs() < 1e-9, "{name}: {found}, not {total}");
            support::report(format!("{name}, rowjet"), nanoseconds(|| drop(call())), "ns");
        )*};
    }
    measure! {
        asin_value(x)
        acos_value(x)
        asinh_value(x)
        acosh_value(x)
        atanh_value(x)
        ndtri_value(x)
        erfinv_value(x)
        logit_value(x)
        trigamma_value(x)
        ln_beta_value(x, y)
        ln_poch_value(x, y)
        exprel_value(x)
        ln_1p_rel_value(x)
        sinc_value(x)
        log1m_exp_value(x)
        log_diff_exp_value(x, y)
        log_ndtr_diff_value(x, y)
        log_gammainc_value(x, y)
        log_gammaincc_value(x, y)
        log_betainc_value(x, y, z)
        log_stdtr_value(x, y)
        log_bessel_i_value(x, y)
        log_bessel_k_value(x, y)
        log_ndtr2_value(x, y, z)
    }
    Ok(())
}

/// The right sum for a function, and its arguments.
fn case<const N: usize>(name: &str) -> (f64, [Vec<f64>; N]) {
    let line = CASES.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')).expect("each has a line");
    let numbers: Vec<f64> = line.split(' ').map(|number| number.parse().expect("a number")).collect();
    let column = |position: usize| {
        let low = numbers[1 + 2 * position];
        let high = numbers[2 + 2 * position];
        (1..=ROWS).map(|row| low + (high - low) * (f64::from(row) * PRIMES[position].sqrt()).fract()).collect()
    };
    (numbers[0], std::array::from_fn(column))
}

/// The median processor time for a row in 9 calls, after one to warm up.
fn nanoseconds(call: impl Fn()) -> f64 {
    // Only one thread works, but it need not be this one.
    let now = || Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).expect("the time is positive");
    let time = |_| {
        let start = now();
        call();
        now() - start
    };
    let mut times: Vec<_> = (0..10).map(time).collect();
    times[1..].sort();
    times[5].as_secs_f64() * 1e9 / f64::from(ROWS)
}
