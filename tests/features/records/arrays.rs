//! `Array` and its views, as the operands and the records of calls in either location.

use rowjet_runtime::ndarray::{Array2, Slice, array, s};
use rowjet_runtime::{Array, ArrayView, ArrayViewMut, Device, Error, Location};

use crate::{divisors, repeat};

on_every_device!(views_are_read_and_written_in_place, copies_go_to_either_location, bytes_are_read_as_bools);

fn location(device: &Device) -> Location {
    device.choose_location(false).unwrap()
}

fn views_are_read_and_written_in_place(device: &Device) {
    let location = location(device);
    let x = Array::copy_of(device, location, &[[1.0, 2.0], [3.0, 4.0]]).unwrap();
    let times = Array::<u8>::copy_of(device, location, &[9_u8, 1, 2]).unwrap();
    let mut copies = Array::<f64>::zeros(device, location, &[10]).unwrap();
    let mut out = repeat::Order0 {
        offsets: Array::<usize>::zeros(device, location, &[3]).unwrap(),
        copies: copies.view_mut().slice_axis(0, 2..).unwrap().split_axis(0, 4, 2).unwrap(),
    };
    assert_eq!(out.copies.location(), location);
    let inputs = repeat::Inputs {
        x: x.view().index_axis(1, 1).unwrap().invert_axis(0).unwrap(),
        times: times.view().slice_axis(0, 1..).unwrap(),
    };
    let total = inputs.order0_into(device, &mut out).unwrap();
    assert_eq!(total.placement().is_gpu(), location == Location::Device);
    assert!(out.offsets.read().unwrap().iter().eq(&[0, 1, 3]));
    assert!(copies.into_host().unwrap().iter().eq(&[0.0, 0.0, 4.0, 0.0, 2.0, 0.0, 2.0, 1.0, 0.0, 0.0]));
}

fn copies_go_to_either_location(device: &Device) {
    let location = location(device);
    let host = Array2::from_shape_fn((5, 7), |(row, column)| (10 * row + column) as u32);
    let array = Array::copy_of(device, location, &host.t()).unwrap();
    assert_eq!(array.location(), location);
    assert_eq!(array.shape(), [7, 5]);
    assert!(array.view().is_row_major());

    let part = array.view().reversed_axes().slice_axis(1, Slice::new(1, None, -2)).unwrap();
    for destination in [Location::Host, location] {
        let copy = Array::copy_of(device, destination, &part).unwrap();
        assert_eq!(copy.location(), destination);
        assert_eq!(copy.into_host().unwrap(), host.slice(s![.., 1..;-2]).into_dyn());
    }
    let repeated = array.view().index_axis(0, 2).unwrap().broadcast(&[2, 5]).unwrap();
    assert_eq!(repeated.to_host().unwrap(), array![[2, 12, 22, 32, 42], [2, 12, 22, 32, 42]].into_dyn());
    assert_eq!(array.view().slice_axis(0, 3..3).unwrap().to_host().unwrap().shape(), [0, 5]);
}

fn bytes_are_read_as_bools(device: &Device) {
    let mut bytes = Array::<u8>::copy_of(device, location(device), &[0_u8, 7, 1]).unwrap();
    assert!(ArrayView::<bool>::of(&bytes).to_host().unwrap().iter().eq(&[false, true, true]));
    let mut out = divisors::Order0 { value: ArrayViewMut::<bool>::of(&mut bytes), offsets: [0; 4], found: [0; 9] };
    divisors::Inputs { n: [5, 5, 0], most: 9 }.order0_into(device, &mut out).unwrap();
    assert!(bytes.read().unwrap().iter().eq(&[1, 1, 0]));
}

#[test]
fn mistakes_are_errors() {
    let cpu = &rowjet_test_support::cpu();
    let too_large = Array::<f64>::zeros(cpu, Location::Host, &[1 << 40, 1 << 40]);
    assert!(matches!(too_large, Err(Error::TooLarge { .. })));
    assert!(matches!(Array::<u8>::zeros(cpu, Location::Host, &[1 << 62]), Err(Error::HostOutOfMemory { .. })));
    assert!(matches!(Array::<f64>::zeros(cpu, Location::Device, &[1]), Err(Error::NoGpu { .. })));
    let mut array = Array::from(array![1.0, 2.0]);
    assert!(matches!(array.view_mut().slice_axis(0, ..3), Err(Error::InvalidView { .. })));
}
