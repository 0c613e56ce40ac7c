//! `any`, `all` and `count`, of stored masks and fused with a predicate.

use fastrand::Rng;
use rowjet::ndarray::Array2;
use rowjet::{Device, Error, lt, mask};

use crate::within;

in_every_format!(a_stored_mask_reduces, of_nothing, a_predicate_is_fused, a_fused_predicate_names_its_lowest_bad_row);

/// Lengths around a GPU's group, warp and block, and one that takes each of its threads round the grid again.
const LENGTHS: [usize; 12] = [1, 2, 15, 16, 17, 63, 511, 513, 4095, 4096, 70_001, 5_000_003];

fn reduce(device: &Device, bytes: &[u8]) -> (bool, bool, u64) {
    let stored = mask::Inputs { mask: bytes };
    (*stored.any(device).unwrap(), *stored.all(device).unwrap(), *stored.count(device).unwrap())
}

fn a_stored_mask_reduces(device: &Device) {
    let rng = &mut Rng::with_seed(1);
    for len in LENGTHS.into_iter().filter(|&len| len < 100_000 || rowjet_test_support::is_gpu(device)) {
        let mut none = vec![0; len];
        let mut every = vec![200; len];
        let total = len as u64;
        assert_eq!(reduce(device, &none), (false, false, 0));
        assert_eq!(reduce(device, &every), (true, true, total));
        for at in [0, rng.usize(..len), len - 1] {
            (none[at], every[at]) = (2, 0);
            assert_eq!(reduce(device, &none), (true, len == 1, 1), "{at} of {len}");
            assert_eq!(reduce(device, &every), (len > 1, false, total - 1), "{at} of {len}");
            (none[at], every[at]) = (0, 200);
        }
    }
}

fn of_nothing(device: &Device) {
    assert_eq!(reduce(device, &[]), (false, true, 0));
    let empty = lt::Inputs { a: Array2::<i64>::zeros((3, 0)), b: 1 };
    assert_eq!((*empty.any(device).unwrap(), *empty.all(device).unwrap()), (false, true));
}

fn a_predicate_is_fused(device: &Device) {
    let rng = &mut Rng::with_seed(2);
    for len in LENGTHS {
        let [x, centre, radius] = [(); 3].map(|()| (0..len).map(|_| rng.f32()).collect::<Vec<_>>());
        let count = |radius: &dyn Fn(usize) -> f32| (0..len).filter(|&i| (x[i] - centre[i]).abs() <= radius(i)).count();
        let by_row = count(&|i| radius[i]) as u64;
        let shared = count(&|_| 0.25) as u64;
        assert_eq!(*within::Inputs { x: &x, centre: &centre, radius: &radius }.count(device).unwrap(), by_row);
        assert_eq!(*within::Inputs { x: &x, centre: &centre, radius: 0.25 }.count(device).unwrap(), shared);
        assert!(*within::Inputs { x: &x, centre: &centre, radius: 1.0 }.all(device).unwrap());
        assert!(!*within::Inputs { x: &x, centre: 3.0, radius: &radius }.any(device).unwrap());
        if rowjet_test_support::is_gpu(device) {
            let [x, centre, radius] = [x, centre, radius].map(|column| device.upload(&column).unwrap());
            assert_eq!(*within::Inputs { x: &x, centre: &centre, radius }.count(device).unwrap(), by_row);
            assert_eq!(*within::Inputs { x, centre, radius: 0.25 }.count(device).unwrap(), shared);
        }
    }
}

/// Earlier rows have already settled `any`, and a later row fails an earlier check.
fn a_fused_predicate_names_its_lowest_bad_row(device: &Device) {
    const LEN: usize = 10_003;
    let refused = |row: usize, message| Error::Refused { kernel: "within::order0", row: row as u64, message };
    for row in [0, 1, 2, 3, 4, 5000, LEN - 2] {
        let mut x = vec![0.0; LEN];
        let mut radius = vec![1.0; LEN];
        radius[row] = -1.0;
        x[row + 1..].fill(f32::NAN);
        let inputs = within::Inputs { x: &x, centre: &x, radius };
        assert_eq!(inputs.any(device).unwrap_err(), refused(row, "radius is negative"));
        assert_eq!(inputs.order0(device).unwrap_err(), refused(row, "radius is negative"));
        let broadcast = within::Inputs { x: &x, centre: 0.0, radius: 1.0 };
        assert_eq!(broadcast.all(device).unwrap_err(), refused(row + 1, "x is NaN"));
        assert_eq!(*within::Inputs { x: &x[..=row], centre: 0.0, radius: 1.0 }.count(device).unwrap(), row as u64 + 1);
    }
}
