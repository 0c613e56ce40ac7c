//! Resident operands and results, deferred calls, and compiling the grid entries.

use rowjet_runtime::__private::{Compiled, compile_cuda, grid_modules};
use rowjet_runtime::ndarray::{ArrayD, Slice, s};
use rowjet_runtime::{Device, DeviceArray, Error, KernelFormat, Reduce};
use rowjet_test_support::gpu;

use crate::blocks::Operator;
use crate::programs::{advance, apply, below, many, product, same, several, tally, update};
use crate::reference::{OPS, assert_same, expected, random};

const SUMS: Reduce = Reduce::SUM.per_column();

#[test]
#[ignore = "needs NVRTC"]
fn grid_entries_compile_and_the_plain_ones_do_not_spill() {
    let kernels = [
        same::kernels::order0_f16::Code::kernel(),
        same::kernels::order0_i32::Code::kernel(),
        several::kernels::order0::Code::kernel(),
        update::kernels::order0::Code::kernel(),
        apply::kernels::order0::Code::kernel(),
        below::kernels::order0::Code::kernel(),
    ];
    let wide_kernels = [many::kernels::order0::Code::kernel(), tally::kernels::order0::Code::kernel()];
    let wide_sums = wide_kernels.into_iter().flat_map(grid_modules).filter(|(symbol, _)| symbol.contains("wide_sum"));
    for (symbol, module) in kernels.into_iter().flat_map(grid_modules).chain(wide_sums) {
        let (_, log) = compile_cuda(&module, "sm_90").unwrap_or_else(|error| panic!("{symbol}: {error}"));
        println!("{log}");
        assert!(log.contains(&symbol) && !log.contains("warning"), "{log}");
        assert!(symbol.ends_with("nested") || log.contains(" 0 bytes spill stores"), "{log}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn resident_operands_and_results() {
    let device = gpu();
    let x = random::<f64>(&[2100, 4, 9], 1);
    let resident = device.upload(&x).unwrap();
    let part = |axis, slice| resident.view().slice_axis(axis, slice).unwrap();
    let views = [
        (resident.view(), x.view()),
        (part(0, Slice::new(0, None, -3)), x.slice(s![..;-3, .., ..]).into_dyn()),
        (part(2, Slice::new(1, Some(6), 2)), x.slice(s![.., .., 1..6;2]).into_dyn()),
        (part(0, Slice::new(0, Some(0), 1)), x.slice(s![..0, .., ..]).into_dyn()),
        (resident.view().reversed_axes(), x.t()),
    ];
    for (a, host) in views {
        for reduce in crate::sums::whole_and_per_column() {
            let inputs = product::Inputs { a: &a, b: 3.0 };
            let expected = expected(&(&host * 3.0), 0, reduce);
            assert_same(&inputs.order0_reduced(&device, reduce).unwrap().value, &expected, (host.shape(), reduce));
            if reduce.per_column() != OPS[3].per_column() {
                let mut out = product::Order0 { value: device.upload(&expected.mapv(|_| f64::NAN)).unwrap() };
                inputs.order0_reduced_into(&device, reduce, &mut out).unwrap();
                assert_same(&out.value.to_host().unwrap(), &expected, (host.shape(), reduce));
            }
        }
    }
    // Host and resident operands are streamed together.
    let streaming = &crate::gpus()[1];
    for (b, reduce) in [x.view(), x.slice(s![.., ..1, ..]).into_dyn()].iter().flat_map(|b| [(b, SUMS), (b, OPS[0])]) {
        let found = product::Inputs { a: &resident, b }.order0_reduced(streaming, reduce).unwrap();
        assert_same(&found.value, &expected(&(&x * b), 0, reduce), (b.shape(), reduce));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn huge_batches_climb_several_levels_of_tiles() {
    let device = gpu();
    let cpu = &rowjet_test_support::cpus().pop().unwrap();
    for [m, t] in [[40_000_003, 1], [1_500_001, 32], [90_001, 250]] {
        let x =
            ArrayD::from_shape_vec(&[m, t][..], (0..m * t).map(|i| (i * 7919 % 1009) as f64 / 7.0 - 72.0).collect());
        let x = x.unwrap();
        let mut out = same::Order0::<DeviceArray<f64>>::resident(&device, &[t]).unwrap();
        let expected = same::Inputs { x: &x }.order0_reduced::<f64>(cpu, SUMS).unwrap();
        let inputs = same::Inputs { x: device.upload(&x).unwrap() };
        for _ in 0..20 {
            inputs.order0_reduced_into::<f64, _>(&device, SUMS, &mut out).unwrap();
            assert_same(&out.value.to_host().unwrap(), &expected.value, (m, t));
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn rows_and_strides_can_exceed_32_bits() {
    let device = gpu();
    let rows = (1 << 32) + 5;
    let three = device.upload::<u64>(&[3]).unwrap();
    let sum = same::Inputs { x: three.view().broadcast(&[rows]).unwrap() }.order0_reduced::<u64>(&device, OPS[0]);
    assert_eq!(sum.unwrap().value[[]], 3 * rows as u64);

    let mut wide = DeviceArray::<f64>::zeros(&device, &[2, (1 << 28) + 1]).unwrap();
    let x = wide.view_mut().slice_axis(1, Slice::from(..2)).unwrap();
    let sums = advance::Inputs { x, by: [[1.0, 2.0], [3.0, 4.0]] }.order0_reduced(&device, SUMS).unwrap();
    assert_eq!(sums.value.as_slice(), Some(&[10.0, 20.0][..]));
    let second = wide.view().index_axis(0, 1).unwrap().slice_axis(0, Slice::from(..3)).unwrap();
    assert_eq!(second.to_host().unwrap().as_slice(), Some(&[3.0, 4.0, 0.0][..]));
}

#[test]
#[ignore = "needs a GPU"]
fn what_the_gpu_cannot_do_is_said_before_any_work() {
    let device = gpu();
    let host = random::<f64>(&[9, 2, 3], 2);
    let resident = device.upload(&host).unwrap();
    let mut results = DeviceArray::<f64>::zeros(&device, &[3, 2]).unwrap();
    let mut out = product::Order0 { value: DeviceArray::<f64>::zeros(&device, &[2, 3]).unwrap() };
    let mut crossed = product::Order0 { value: results.view_mut().reversed_axes() };
    let inputs = product::Inputs { a: &resident, b: 1.0 };
    let errors = [
        (inputs.order0_reduced_into(&device, SUMS.strict(), &mut out), "strict"),
        (product::Inputs { a: &host, b: 1.0 }.order0_reduced_into(&device, SUMS, &mut out), "varies by row"),
        (inputs.order0_reduced_into(&device, SUMS, &mut crossed), "evenly spaced"),
    ];
    for (outcome, words) in errors {
        assert!(matches!(outcome, Err(Error::ResidentResult { cause, .. }) if cause.contains(words)), "{outcome:?}");
    }
    let ptx = rowjet_test_support::gpu_with_format(KernelFormat::Ptx);
    assert!(matches!(inputs.order0_reduced(&ptx, SUMS), Err(Error::NoPtx { .. })));
    assert!(matches!(below::Inputs { row: 1.0, column: 2.0 }.order0(&ptx), Err(Error::NoPtx { .. })));
    assert!(matches!(ptx.check_gpu_compiler(), Err(Error::NoPtx { .. })));
    assert_eq!(device.check_gpu_compiler(), Ok(()));
}

#[test]
#[ignore = "needs a GPU"]
fn deferred_calls_run_in_order() {
    let device = gpu();
    let m = 3000;
    let operator = Operator::new(m);
    let diagonal = device.upload(&operator.diagonal).unwrap();
    let values = device.upload(&operator.values).unwrap();
    let start = device.upload(&operator.offsets[..m]).unwrap();
    let end = device.upload(&operator.offsets[1..]).unwrap();
    let neighbours = device.upload(&operator.neighbours).unwrap();
    let iterate = |t: usize| {
        let mut host = random::<f64>(&[m, t], 3);
        let mut p = device.upload(&host).unwrap();
        let mut ap = device.upload(&host).unwrap();
        let mut dots = apply::Order0::resident(&device, &[t]).unwrap();
        let mut terms = advance::Order0::resident(&device, &[m, t]).unwrap();
        let work = |device: &Device| {
            for round in 0..6 {
                let diagonal = &diagonal;
                let start = &start;
                let end = &end;
                let neighbours = &neighbours;
                let values = &values;
                apply::Inputs { ap: &mut ap, p: &p, diagonal, start, end, neighbours, values, block: &p }
                    .order0_reduced_into(device, SUMS, &mut dots)?;
                advance::Inputs { x: &mut p, by: &dots.value }.order0_into(device, &mut terms)?;
                host = &host + &expected(&(&host * &operator.times(&host)), 0, SUMS);
                if round == 2 {
                    let sums = same::Inputs { x: &p }.order0_reduced::<f64>(device, SUMS)?;
                    assert_same(&sums.value, &expected(&host, 0, SUMS), t);
                }
            }
            Ok::<_, Error>(())
        };
        device.deferred(work).unwrap();
        assert_same(&p.to_host().unwrap(), &host, t);
    };
    std::thread::scope(|scope| [1, 5, 40].map(|t| scope.spawn(move || iterate(t))).map(|it| it.join().unwrap()));
}

#[test]
#[ignore = "needs a GPU"]
fn the_first_deferred_refusal_is_reported_at_the_end() {
    let device = gpu();
    let [good, first, second] = [[1.0, 1.0], [1.0, 7.0], [7.0, 1.0]].map(|a| device.upload(&a).unwrap());
    let mut out = product::Order0::resident(&device, &[]).unwrap();
    let mut sum = |device: &Device, a| product::Inputs { a, b: &good }.order0_reduced_into(device, OPS[0], &mut out);
    // The longer run uses up the status words more than once.
    for calls in [1, 5000] {
        let mut escaped = None;
        let outcome = device.deferred(|device| {
            for a in std::iter::repeat_n(&good, calls).chain([&first, &second]).cycle().take(2 * calls + 4) {
                sum(device, a).expect("a deferred call does not report its refusal");
            }
            escaped = Some(device.clone());
            Err::<(), _>(Error::StrictMerge)
        });
        assert_eq!(outcome, Err(Error::Refused { kernel: "product::order0", row: 1, message: "a must not be 7" }));
        assert!(matches!(sum(&escaped.unwrap(), &second), Err(Error::Refused { row: 0, .. })));
        assert!(device.deferred(|device| sum(device, &good)).is_ok());
    }
}

/// The deferred calls are still running when their array is lent, unless lending waits for them.
#[test]
#[ignore = "needs a GPU"]
fn another_stream_sees_what_deferred_calls_wrote() {
    let device = gpu();
    let other = device.stream().unwrap().context().new_stream().unwrap();
    let rows = 1 << 24;
    let mut x = DeviceArray::<f64>::zeros(&device, &[rows, 1]).unwrap();
    let by = device.upload(&[1.0]).unwrap();
    let mut terms = advance::Order0::resident(&device, &[rows, 1]).unwrap();
    let work = |device: &Device| {
        for _ in 0..200 {
            advance::Inputs { x: &mut x, by: &by }.order0_into(device, &mut terms)?;
        }
        let seen = other.clone_dtoh(x.as_cuda_slice()).unwrap();
        other.synchronize().unwrap();
        Ok::<_, Error>(seen)
    };
    let seen = device.deferred(work).unwrap();
    assert!(seen[..rows].iter().all(|&x| x == 200.0));
}
