//! The GPU path.

use std::sync::{Mutex, MutexGuard, PoisonError};

use rowjet_runtime::__private::{compile_cuda, resident_output};
use rowjet_runtime::cudarc::driver::CudaContext;
use rowjet_runtime::half::f16;
use rowjet_runtime::ndarray::{Array1, Array2, Slice, array};
use rowjet_runtime::{Device, DeviceArray, DeviceView, Error, KernelFormat, Policy};
use rowjet_test_support::{gpu, gpu_builder};

use crate::allocation::allocations_when_hot;
use crate::kernels::*;
use crate::scenarios::{self, Disguised};

/// Tests take turns, because one of them fills the GPU.
pub fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Devices that take a test's batch whole, and in many chunks.
fn devices() -> [Device; 2] {
    [gpu(), gpu_builder().chunk_bytes(6000).threads(3).build().unwrap()]
}

macro_rules! whole_and_in_chunks {
    ($($name:ident $(($argument:expr))?),*) => {$(
        #[test]
        #[ignore = "needs a GPU"]
        fn $name() {
            let _turn = turn();
            devices().iter().for_each(|device| scenarios::$name(device $(, $argument)?));
        }
    )*};
}

scenarios::give_all_to!(whole_and_in_chunks);

#[test]
#[ignore = "needs NVRTC"]
fn cuda_compiles_without_a_gpu() {
    for code in [&AXPY.cuda, &LESS.cuda, &WIDE.cuda, &NOT.cuda] {
        for entry in code.count.iter().chain(&code.map).flat_map(|entries| [&entries.contiguous, &entries.strided]) {
            let (cubin, log) = compile_cuda(&(code.common.text() + &entry.source.text()), "sm_90").unwrap();
            assert!(cubin.starts_with(b"\x7fELF") && log.contains("registers"), "{log}");
        }
    }
    assert!(matches!(compile_cuda("not C++", "sm_90"), Err(Error::Compile { log, .. }) if log.contains("error")));
    assert!(matches!(compile_cuda("", "sm_1"), Err(Error::Compile { .. })));
}

/// Slices and permutes a view of the stored array as its disguise says.
macro_rules! disguise {
    ($view:expr, $disguised:expr) => {{
        let slices = $disguised.slices.iter().enumerate();
        let view = slices.fold($view, |view, (axis, &slice)| view.slice_axis(axis, slice).unwrap());
        view.permuted_axes(&$disguised.permutation).unwrap()
    }};
}

#[test]
#[ignore = "needs a GPU"]
fn resident_views_match_ndarray_and_mix_with_host_operands() {
    let _turn = turn();
    for device in &devices() {
        for seed in 0..400 {
            let ([a, b, mut value], expected) = scenarios::random_case(seed);
            let upload = |operand: &Disguised| device.upload(&operand.stored).unwrap();
            let (stored_a, stored_b, mut stored_value) = (upload(&a), upload(&b), upload(&value));
            let (on_a, on_b) = (disguise!(stored_a.view(), a), disguise!(stored_b.view(), b));
            let on_value = disguise!(stored_value.view_mut(), value);
            assert_eq!(on_a.to_host().unwrap(), a.view(), "seed {seed}");
            match seed % 4 {
                0 => axpy_into(device, on_a, on_b, on_value),
                1 => axpy_into(device, on_a, b.view(), on_value),
                2 => axpy_into(device, a.view(), b.view(), on_value),
                _ => axpy_into(device, a.view(), on_b, value.view_mut()),
            }
            .unwrap();
            let found = if seed % 4 == 3 { value.stored } else { stored_value.to_host().unwrap() };
            assert_eq!(found, expected, "seed {seed}");
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn blocks_and_tables_can_be_resident() {
    let _turn = turn();
    let device = &Device::new(Policy::Auto).unwrap();
    for n in [0, 1, 33, 400_001] {
        let (x, table, expected) = scenarios::wide_case(n);
        let resident_table = device.upload(&table).unwrap();
        for resident_x in [device.upload(&x).unwrap(), device.upload_columns(&x, 1).unwrap()] {
            assert_eq!(resident_x.to_host().unwrap(), x.view().into_dyn());
            let mut y = resident_output::<f64>(device, &[n], &[12]).unwrap();
            assert!(y.to_host().unwrap().iter().all(|&zero| zero == 0.0));
            assert!(wide_into(device, &resident_x, &resident_table, &mut y).unwrap().is_gpu());
            assert_eq!(y.to_host().unwrap(), expected);
        }
        let mut y = Array2::zeros((n, 12));
        wide_into(device, &x, &resident_table, &mut y).unwrap();
        assert_eq!(y.into_dyn(), expected);
    }
    let square = device.upload(&[[1.0; 2]; 2]).unwrap();
    let transposed = wide_into(device, [1.0; 8], square.view().reversed_axes(), [0.0; 12]);
    assert!(matches!(transposed, Err(Error::TableLayout { .. })));
}

#[test]
#[ignore = "needs a GPU"]
fn uploads_keep_their_values() {
    let _turn = turn();
    let device = gpu();
    assert_eq!(device.upload::<bool>(&[0_u8, 2]).unwrap().to_host().unwrap(), array![false, true].into_dyn());
    assert_eq!(device.upload(&f16::PI).unwrap().to_host().unwrap()[[]], f16::PI);
    let row = device.upload(&[1, 2, 3, 4_i32]).unwrap();
    let repeated = row.view().shaped(&[2, 1]).unwrap().broadcast(&[2, 2]).unwrap();
    assert_eq!(repeated.to_host().unwrap(), array![[1, 1], [2, 2]].into_dyn());
}

#[test]
#[ignore = "needs a GPU"]
fn cudarc_slices_are_used_in_place_and_in_order() {
    let _turn = turn();
    let context = CudaContext::new(0).unwrap();
    let (ours, theirs) = (context.new_stream().unwrap(), context.new_stream().unwrap());
    let device = Device::from_stream(ours.clone()).unwrap();
    assert_eq!(device.stream().unwrap(), &ours);

    let n = 1 << 24;
    let (zeros, ones) = (theirs.alloc_zeros::<f32>(n).unwrap(), theirs.clone_htod(&vec![1.0_f32; n]).unwrap());
    let mut a = theirs.alloc_zeros::<f32>(n).unwrap();
    for (source, expected) in [(&ones, 0), (&zeros, n as u64)] {
        // Only the last of a long queue of copies gives the right count.
        (0..50).for_each(|_| theirs.memcpy_dtod(if expected == 0 { &zeros } else { &ones }, &mut a).unwrap());
        theirs.memcpy_dtod(source, &mut a).unwrap();
        assert_eq!(*count_less(&device, &a, &ones).unwrap(), expected);
    }

    let mut mask = theirs.alloc_zeros::<u8>(8).unwrap();
    less_into(&device, a.slice(1..4), DeviceView::from(&ones).shaped(&[3]).unwrap(), mask.slice_mut(2..5)).unwrap();
    let mask = DeviceArray::from_cuda_slice(mask, &[2, 3]).unwrap();
    assert_eq!(mask.to_host().unwrap(), array![[0, 0, 1], [1, 1, 0]].into_dyn());
    let short = DeviceArray::from_cuda_slice(mask.into_cuda_slice(), &[3, 3]).unwrap_err();
    assert!(matches!(short, Error::ShortBuffer { len: 8, shape, needed: 9, .. } if shape == [3, 3]));
}

#[test]
#[ignore = "needs a GPU"]
fn ptx_runs_on_request() {
    let _turn = turn();
    let device = gpu_builder().kernel_format(KernelFormat::Ptx).build().unwrap();
    scenarios::bytes_serve_as_bools(&device);
    assert!(not_into(&device, true, false).unwrap().to_string().ends_with(", PTX)"));
    assert!(matches!(axpy(&device, 1.0, 1.0).unwrap_err(), Error::NoPtx { kernel: "axpy", .. }));
}

#[test]
#[ignore = "needs a GPU"]
fn batches_can_exceed_32_bits() {
    let _turn = turn();
    let (device, n) = (&gpu(), (1_usize << 32) + 5);
    let mut mask = DeviceArray::<u8>::zeros(device, &[n]).unwrap();
    let mut negated = DeviceArray::<u8>::zeros(device, &[n]).unwrap();
    not_into(device, false, mask.view_mut().index_axis(0, n - 2).unwrap()).unwrap();
    not_into(device, &mask, &mut negated).unwrap();
    let tail = negated.view().slice_axis(0, Slice::from(-7..)).unwrap().to_host().unwrap();
    assert_eq!(tail, array![1, 1, 1, 1, 1, 0, 1].into_dyn());
    assert_eq!(*count_less(device, array![0.0_f32].broadcast(n).unwrap(), 1.0).unwrap(), n as u64);
}

#[test]
#[ignore = "needs a GPU"]
fn a_hot_loop_allocates_nothing() {
    let _turn = turn();
    let device = &gpu_builder().threads(1).chunk_bytes(6000).build().unwrap();
    let (a, mut on_host) = (Array1::from_elem(2000, 1.0), Array1::zeros(2000));
    let (resident, mut value) = (device.upload(&a).unwrap(), DeviceArray::zeros(device, &[2000]).unwrap());
    let round = || {
        axpy_into(device, &resident, &resident, &mut value).unwrap();
        axpy_into(device, &a, 1.0, &mut on_host).unwrap();
    };
    assert_eq!(allocations_when_hot(round), 0);
}
