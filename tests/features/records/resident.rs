//! Records and offsets that stay on the GPU.

use rowjet_runtime::ndarray::Slice;
use rowjet_runtime::{Device, DeviceArray, Error, KernelFormat, Policy};

use crate::records::{expected, flat};
use crate::{divisors, gpu, repeat};

#[test]
#[ignore = "needs a GPU"]
fn resident_results_are_the_hosts() {
    let device = &Device::new(Policy::Auto).unwrap();
    for rows in [0, 1, 2047, 2048, 5000] {
        let n: Vec<u32> = (0..rows).map(|row| row * 7 % 361).collect();
        let resident = device.upload(&n).unwrap();
        let out = divisors::Inputs { n: &resident, most: 100 }.order0_resident(device).unwrap();
        assert!(out.placement().is_gpu());
        assert_eq!(flat(&out.to_host().unwrap()), expected(&n, 100));
        assert_eq!(flat(&divisors::Inputs { n: &resident, most: 100 }.order0(device).unwrap()), expected(&n, 100));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn views_at_any_alignment_are_filled_and_no_further() {
    let device = &gpu();
    let n = Vec::from_iter(300..400);
    let wanted = expected(&n, 100);
    for skipped in 0..5 {
        let mut found = device.upload(&vec![77_u32; wanted.found.len() + 20]).unwrap();
        let mut offsets = device.upload(&[77_usize; 202]).unwrap();
        let mut out = divisors::Order0 {
            value: [false; 100],
            offsets: offsets.view_mut().slice_axis(0, Slice::new(0, None, -2)).unwrap(),
            found: found.view_mut().slice_axis(0, skipped..).unwrap(),
        };
        device.deferred(|device| divisors::Inputs { n: &n, most: 100 }.order0_into(device, &mut out)).unwrap();
        assert!(out.offsets.view().to_host().unwrap().iter().eq(&wanted.offsets));
        let whole = [&[77; 20][..skipped], &wanted.found, &[77; 20][skipped..]].concat();
        assert!(found.to_host().unwrap().iter().eq(&whole));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn large_scans_carry_between_segments() {
    let device = &rowjet_test_support::gpu();
    let rows = 2048 * 2048 + 5000;
    let times: Vec<u8> = (0..rows).map(|row| if row % 1001 == 0 { 40 } else { (row % 5 == 0).into() }).collect();
    let out = repeat::Inputs { x: 0.5, times: &times }.order0_resident(device).unwrap().to_host().unwrap();
    let offsets = out.offsets.as_slice().unwrap();
    assert!(offsets[0] == 0 && offsets.windows(2).map(|pair| pair[1] - pair[0]).eq(times.iter().map(|&n| n as usize)));
    let copies = times.iter().flat_map(|&times| (0..times).flat_map(|copy| [0.5, copy.into()]));
    assert!(out.copies.as_slice().unwrap().iter().copied().eq(copies));
}

#[test]
#[ignore = "needs a GPU"]
fn records_have_no_ptx() {
    let device = &rowjet_test_support::gpu_with_format(KernelFormat::Ptx);
    let n = DeviceArray::<u32>::zeros(device, &[3]).unwrap();
    assert!(matches!(divisors::Inputs { n, most: 1 }.order0(device), Err(Error::NoPtx { .. })));
}
