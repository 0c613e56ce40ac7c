//! Batches whose rows cannot be numbered in 32 bits. The test needs 9 GB on the GPU, and as much on the host.

use fastrand::Rng;
use rayon::prelude::*;
use rowjet::ndarray::{Array2, arr0};
use rowjet::runtime::{DeviceView, KernelFormat};
use rowjet::{Device, Error, xor};
use rowjet_test_support::gpu_with_format;

use crate::within;

const LEN: usize = (1 << 32) + 5;
/// Between the two operands, which share a buffer. It keeps both aligned.
const SHIFT: usize = 16;
const PIECE: usize = 1 << 20;

#[test]
#[ignore = "needs a GPU"]
fn every_element_past_32_bits_is_right() {
    let mut bytes = vec![0_u8; LEN + SHIFT];
    bytes.par_chunks_mut(PIECE).enumerate().for_each(|(seed, piece)| {
        Rng::with_seed(seed as u64).fill(piece);
        piece.iter_mut().for_each(|byte| *byte &= 0x10);
    });
    let resident = gpu_with_format(KernelFormat::Ptx).upload::<u8>(&bytes).unwrap();
    let part = |start: usize, len: usize| resident.view().slice_axis(0, start..start + len).unwrap();
    // With two axes, finding a row takes a 64-bit division.
    let lines = |start| part(start, LEN).shaped(&[3, LEN / 3]).unwrap();
    let from_last_line = |row: usize| row % (LEN / 3) + (2 - row / (LEN / 3)) * (LEN / 3);
    for device in [KernelFormat::Cuda, KernelFormat::Ptx].map(gpu_with_format) {
        check(&device, part(0, LEN), part(SHIFT, LEN), |row| bytes[row] != bytes[SHIFT + row]);
        let reordered = lines(SHIFT).invert_axis(0).unwrap();
        check(&device, lines(0), reordered, |row| bytes[row] != bytes[SHIFT + from_last_line(row)]);
    }
}

fn check(device: &Device, a: DeviceView<u8>, b: DeviceView<u8>, expected: impl Fn(usize) -> bool + Sync) {
    let mut value = device.upload::<u8>(&arr0(7).broadcast(a.shape()).unwrap()).unwrap();
    let inputs = xor::Inputs { a, b };
    inputs.order0_into(device, &mut xor::Order0 { value: &mut value }).unwrap();
    let value = value.to_host().unwrap();
    assert_eq!(value.len(), LEN);
    let count = |(piece, bytes): (usize, &[u8])| {
        let wrong = (piece * PIECE..).zip(bytes).find(|&(row, &byte)| byte != u8::from(expected(row)));
        assert_eq!(wrong, None);
        bytes.iter().map(|&byte| u64::from(byte)).sum::<u64>()
    };
    let count: u64 = value.as_slice().unwrap().par_chunks(PIECE).enumerate().map(count).sum();
    assert_eq!(*inputs.count(device).unwrap(), count);
}

#[test]
#[ignore = "needs a GPU"]
fn counts_and_refused_rows_pass_32_bits() {
    let x = vec![0.0_f32; 1 << 16];
    let mut radius = Array2::<f32>::ones(((1 << 16) + 2, 1));
    for device in [KernelFormat::Cuda, KernelFormat::Ptx].map(gpu_with_format) {
        radius[[(1 << 16) + 1, 0]] = 1.0;
        let count = within::Inputs { x: &x, centre: 0.0, radius: &radius }.count(&device).unwrap();
        assert_eq!(*count, (1 << 32) + (2 << 16));
        radius[[(1 << 16) + 1, 0]] = -1.0;
        let refused = within::Inputs { x: &x, centre: 0.0, radius: &radius }.all(&device).unwrap_err();
        assert!(matches!(refused, Error::Refused { row, .. } if row == (1 << 32) + (1 << 16)), "{refused}");
    }
}
