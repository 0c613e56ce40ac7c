//! The CPU path.

use rayon::prelude::*;
use rowjet_runtime::__private::{column, dense, host_output};
use rowjet_runtime::ndarray::{ArcArray1, array};
use rowjet_runtime::{CpuPath, Device, Placement, Policy};
use rowjet_test_support::cpu_with_threads;

use crate::kernels::*;
use crate::scenarios;

macro_rules! at_each_thread_count {
    ($($name:ident $(($argument:expr))?),*) => {$(
        #[test]
        fn $name() {
            [1, 2, 7].into_iter().for_each(|threads| scenarios::$name(&cpu_with_threads(threads) $(, $argument)?));
        }
    )*};
}

scenarios::give_all_to!(at_each_thread_count);

#[test]
fn small_batches_stay_on_the_calling_thread() {
    for &path in CpuPath::available() {
        let device = Device::builder().policy(Policy::Off).cpu_path(path).threads(3).build().unwrap();
        let placement = |n| axpy(&device, vec![1.0; n], 1.0).unwrap().placement();
        assert_eq!(placement(8).to_string(), format!("CPU ({path}, 1 thread)"));
        assert!(matches!(placement(100_000), Placement::Cpu { threads: 3, .. }));
    }
}

#[test]
fn auto_keeps_small_host_batches_on_the_cpu() {
    assert!(!axpy(&Device::new(Policy::Auto).unwrap(), vec![1.0; 1000], 1.0).unwrap().placement().is_gpu());
}

#[test]
fn calls_nest_inside_rayon() {
    let device = cpu_with_threads(4);
    (0..16).into_par_iter().for_each(|_| scenarios::counts_are_exact(&device));
}

#[test]
fn outputs_too_large_for_the_cache_are_right() {
    let n = 360_001;
    let (x, table, expected) = scenarios::wide_case(n);
    for threads in [1, 3] {
        let mut y = host_output::<f64>(&[n], &[12]).unwrap();
        wide_into(&cpu_with_threads(threads), &x, &table, &mut y).unwrap();
        assert_eq!(y, expected);
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "needs an optimised build")]
fn batches_can_exceed_32_bits() {
    let (n, zero) = ((1_usize << 32) + 5, array![0.0_f32]);
    assert_eq!(*count_less(&cpu_with_threads(2), zero.broadcast(n).unwrap(), 1.0).unwrap(), n as u64);
}

#[test]
fn a_shared_output_is_unshared_first() {
    let original = ArcArray1::<f64>::zeros(3);
    let mut value = original.clone();
    axpy_into(&cpu_with_threads(1), [1.0; 3], 0.0, &mut value).unwrap();
    assert_eq!((original[0], value[0]), (0.0, 1000.0));
}

#[test]
fn result_columns_are_contiguous_and_avoid_cache_conflicts() {
    let block = host_output::<f64>(&[8, 512], &[3]).unwrap();
    assert_eq!((block.shape(), &block.strides()[..2]), (&[8, 512, 3][..], &[512, 1][..]));
    assert_ne!(block.strides()[2] * 8 % 4096, 0);
    assert_eq!(host_output::<f64>(&[5], &[0]).unwrap().shape(), [5, 0]);
}

#[test]
fn blocks_expand_to_columns_and_dense_arrays() {
    let block = array![[1.0, 2.0], [3.0, 4.0]].into_dyn();
    assert_eq!(column(block.view(), Some(1)), array![2.0, 4.0].into_dyn());
    assert_eq!(column(block.view(), None), array![0.0, 0.0].into_dyn());
    let diagonal = |index: &[usize]| (index[0] == index[1]).then_some(index[0]);
    let expected = array![[[1.0, 0.0], [0.0, 2.0]], [[3.0, 0.0], [0.0, 4.0]]].into_dyn();
    assert_eq!(dense(block.view(), &[2, 2], diagonal), expected);

    for (batch, columns) in [(&[][..], 2), (&[0], 2), (&[3, 0], 2), (&[3], 0)] {
        let block = host_output::<f64>(batch, &[columns]).unwrap();
        assert_eq!(column(block.view(), None).shape(), batch);
        assert_eq!(dense(block.view(), &[2, 2], |_| None).shape(), [batch, &[2, 2]].concat());
    }
}
