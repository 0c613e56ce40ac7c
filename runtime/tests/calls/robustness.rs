//! A device that is used for long, or after an error.

use rowjet_runtime::Error;
use rowjet_runtime::ndarray::array;
use rowjet_test_support::{cpu_with_threads, gpu_builder};

use crate::kernels::*;

#[test]
fn a_call_works_after_the_host_has_had_no_room() {
    let (device, one) = (cpu_with_threads(2), array![1.0]);
    let too_many = axpy(&device, one.broadcast(1 << 47).unwrap(), 1.0);
    assert!(matches!(too_many.unwrap_err(), Error::HostOutOfMemory { bytes, .. } if bytes == 8 << 47));
    assert_eq!(axpy(&device, &one, 2.0).unwrap()[0], 1002.0);
}

#[test]
#[cfg(all(feature = "cuda", target_os = "linux"))]
#[ignore = "needs a GPU"]
fn a_hundred_thousand_calls_take_no_more_memory() {
    use crate::gpu::turn;

    let _turn = turn();
    crate::process::alone(&[], || {
        let device = &gpu_builder().threads(1).build().unwrap();
        let (a, refused) = (vec![1.0; 1000], [1.0, -1.0]);
        let (resident, mut value) = (device.upload(&a).unwrap(), device.upload(&a).unwrap());
        let mut five_calls = || {
            axpy_into(device, &resident, &resident, &mut value).unwrap();
            device.deferred(|device| axpy_into(device, &resident, &resident, &mut value)).unwrap();
            assert_eq!(axpy(device, device.upload(&a).unwrap(), 2.0).unwrap()[999], 1002.0);
            assert!(matches!(axpy(device, refused, 1.0), Err(Error::Refused { row: 1, .. })));
            assert_eq!(*count_less(device, [0.0_f32, 2.0], 1.0).unwrap(), 1);
        };
        // What the process holds, the driver included, and what is free on the GPU.
        let memory = || {
            let status = std::fs::read_to_string("/proc/self/status").unwrap();
            let held = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.trim().strip_suffix(" kB"));
            device.stream().unwrap().synchronize().unwrap();
            let free = rowjet_runtime::cudarc::driver::result::mem_get_info().unwrap().0;
            (held.unwrap().parse::<usize>().unwrap() << 10, free)
        };
        (0..1000).for_each(|_| five_calls());
        let before = memory();
        let heap = allocation_counter::measure(|| (0..20_000).for_each(|_| five_calls()));
        let after = memory();
        assert_eq!(heap.bytes_current, 0);
        // The least allocation, made by one call in five, would come to more than this.
        assert!(after.0 < before.0 + (512 << 10) && after.1 >= before.1, "{before:?} became {after:?}");
    });
}
