//! Compiled branches, in tiles whose rows agree and in tiles whose rows do not.

use rowjet_runtime::Device;
use rowjet_test_support::assert_close;

use crate::{one_sided, sided};

on_every_device!(a_row_has_the_same_bits_whatever_its_neighbours_need);

fn a_row_has_the_same_bits_whatever_its_neighbours_need(device: &Device) {
    let is_costly = |row: usize| row < 128 || (row >= 256 && row.is_multiple_of(7));
    let x: Vec<f64> = (0..403).map(|row| (1.0 + row as f64 / 64.0) * if is_costly(row) { 1.0 } else { -1.0 }).collect();
    let got = sided::Inputs { x: &x }.order2(device).unwrap();
    let costly = one_sided::Inputs { x: &x }.order2(device).unwrap();
    for (row, &x) in x.iter().enumerate() {
        let found = [got.value[row], got.gradient[[row, 0]], got.hessian[[row, 0]]];
        let alone = sided::row::order2(x).unwrap();
        assert_eq!(found, [alone.value, alone.gradient[0], alone.hessian[0]]);
        if is_costly(row) {
            assert_eq!(found[0], costly.value[row]);
            assert_close(found[1], costly.gradient[[row, 0]], 1e-14);
            assert_close(found[2], costly.hessian[[row, 0]], 1e-14);
        } else {
            assert_eq!(found, [x * x, 2.0 * x, 2.0]);
        }
    }
}
