//! The documented order of the sums, and merging parts to it.

use rowjet_runtime::model::{LEAF_ROWS, Merge, Order0, Order1, Order2, Sums};
use rowjet_runtime::ndarray::s;
use rowjet_runtime::{Binding, Device, Error, Evaluated, Model};

use crate::programs::{entry, weibull};
use crate::reference::{column, events, matrix, point};
use crate::sums::weibull_model;

across_devices!(the_bits_are_those_documented, parts_merge_to_the_whole);

type Jet = weibull::Order2<f64, [f64; 2], [f64; 3]>;

fn tree(leaves: &[f64]) -> f64 {
    let (left, right) = leaves.split_at(leaves.len().next_power_of_two() / 2);
    if left.is_empty() { right[0] } else { tree(left) + tree(right) }
}

fn the_bits_are_those_documented(devices: &[Device]) {
    let rows = 6 * LEAF_ROWS + 77;
    let width = 6;
    let x = matrix(rows, width, 5);
    let log_time = column(rows, 4);
    let event = events(rows);
    let [at, _] = point(width + 1);
    let row = |i: usize| {
        let part = |k: usize| (k..width).step_by(4).fold(0.0, |sum, j| x[[i, j]].mul_add(at[j], sum));
        weibull::row::order2((part(0) + part(1)) + (part(2) + part(3)), at[width], log_time[i], event[i]).unwrap()
    };
    let jets: Vec<_> = (0..rows).map(row).enumerate().collect();
    let sum = |factors: &dyn Fn(usize, &Jet) -> (f64, f64)| {
        let chain = |leaf: &[(usize, _)]| {
            leaf.iter().map(|(i, jet)| factors(*i, jet)).fold(0.0, |sum, (a, b)| a.mul_add(b, sum))
        };
        tree(&jets.chunks(LEAF_ROWS).map(chain).collect::<Vec<_>>())
    };
    let expected = [
        sum(&|_, jet| (jet.value, 1.0)),
        sum(&|i, jet| (jet.gradient(0), x[[i, 5]])),
        sum(&|i, jet| (x[[i, 1]], jet.hessian(0, 0) * x[[i, 4]])),
        sum(&|i, jet| (jet.hessian(0, 1), x[[i, 2]])),
    ];
    for device in devices {
        let out = weibull_model(x.view()).order2(device, &at).unwrap();
        assert_eq!([out.value, out.gradient[5], out.hessian[[4, 1]], out.hessian[[6, 2]]], expected, "{device:?}");
    }
}

/// With shared coefficients, parts of several sizes, and each part on another device.
fn parts_merge_to_the_whole(devices: &[Device]) {
    let cuts = [0, 4096, 6144, 6144, 7168, 8192, 9500];
    let [x0, x1, xd] = [7, 8, 9].map(|seed| matrix(9500, 5, seed));
    let z = column(9500, 6);
    let model = |start: usize, end: usize| {
        let [q0, q1, qd] = [&x0, &x1, &xd].map(|x| Binding::linear(x.slice(s![start..end, ..]), 0));
        entry::Bindings { q0, q1, qd, slope: Binding::free(5), z: &z[start..end], event: true, scale: 0.7 }
            .model()
            .unwrap()
    };
    let whole = model(0, 9500);
    let [at, u] = point(6);
    let parts: Vec<_> = cuts.windows(2).map(|cut| model(cut[0], cut[1])).zip(devices.iter().cycle()).collect();

    fn compare<S: Sums + PartialEq + std::fmt::Debug>(
        whole: &Model<'_>,
        parts: &[(Model<'_>, &Device)],
        pass: impl Fn(&Model<'_>, &Device) -> Result<Evaluated<S>, Error>,
    ) {
        let mut merge = Merge::<S>::new();
        parts.iter().for_each(|(part, device)| merge.push(part.rows(), &pass(part, device).unwrap()).unwrap());
        assert_eq!(merge.rows(), whole.rows() as u64);
        assert_eq!(merge.finish().unwrap(), *pass(whole, parts[1].1).unwrap());
    }
    compare(&whole, &parts, |model, device| model.order0(device, &at));
    compare(&whole, &parts, |model, device| model.order1(device, &at));
    compare(&whole, &parts, |model, device| model.order2(device, &at));
    compare(&whole, &parts, |model, device| model.hessian_vector(device, &at, &u));
}

#[test]
fn parts_that_would_change_the_bits_are_refused() {
    let device = rowjet_test_support::cpu();
    let part =
        |width| weibull_model(matrix(3, width, 1).view()).order1(&device, &point(width + 1)[0]).unwrap().into_inner();
    let after = |rows| {
        let mut merge = Merge::<Order1>::new();
        merge.push(rows, &part(2)).map(|()| merge).unwrap()
    };
    assert!(matches!(after(512).push(512, &part(2)), Err(Error::SplitLeaf { first_row: 512, .. })));
    assert!(matches!(after(3072).push(1, &part(2)), Err(Error::UnalignedChunk { .. })));
    let mut merge = after(1024);
    assert!(matches!(merge.push(2048, &part(2)), Err(Error::UnalignedChunk { most: 1024, .. })));
    assert!(
        matches!(merge.push(1024, &part(3)), Err(Error::MergeShape { shape, expected, .. }) if shape == [4] && expected == [3])
    );
    assert_eq!(merge.finish().unwrap(), part(2));
    assert_eq!(Merge::<Order0>::new().finish().unwrap().value, 0.0);
    assert!(Merge::<Order2>::new().finish().unwrap().hessian.is_empty());
}
