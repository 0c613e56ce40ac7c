//! Ragged slices: values with offsets.

use rowjet_runtime::{Device, Error, Reduce};

use crate::declarations::{self, Term};
use crate::{multiples, numbers, offsets, pick, quadratic, total};

in_every_format!(each_row_sees_its_own_entries, mistakes_are_named);
on_every_device!(slices_are_reduced, records_are_read_back_as_slices);

fn each_row_sees_its_own_entries(device: &Device) {
    for rows in [0, 1, 7, 3001] {
        let offsets = offsets(rows, 1);
        // The last entry belongs to no row.
        let entries = offsets[rows] + 1;
        let weight = numbers(entries, 2).mapv(|weight| weight as f32);
        let powers = numbers((entries, 2), 3);
        let x = numbers(rows, 4);
        let inputs = quadratic::Inputs { x: &x, terms_weight: &weight, terms_powers: &powers, terms_offsets: &offsets };
        let out = inputs.order2(device).unwrap();
        assert_eq!(out.value.len(), rows);
        for row in 0..rows {
            let term = |k: usize| Term { weight: weight[k], powers: [powers[[k, 0]], powers[[k, 1]]] };
            let terms: Vec<Term> = (offsets[row]..offsets[row + 1]).map(term).collect();
            let at = |x| declarations::quadratic(x, &terms);
            let x = x[row];
            assert_eq!(out.value[row], at(x));
            // Central differences of a quadratic are exact.
            assert_eq!(out.gradient(0)[row], (at(x + 1.0) - at(x - 1.0)) / 2.0);
            assert_eq!(out.hessian(0, 0)[row], at(x + 1.0) - 2.0 * at(x) + at(x - 1.0));
        }
    }
}

#[test]
fn a_row_function_takes_only_its_own_entries() {
    assert_eq!(total::row::order0(&[4, 5, 6]).unwrap().value, 15);
    let out = quadratic::row::order1(2.0, &[1.0, 3.0], &[[1.0, 0.0], [0.0, 1.0]]).unwrap();
    assert_eq!((out.value, out.gradient(0)), (14.0, 13.0));
}

fn mistakes_are_named(device: &Device) {
    let refusal = |entries_offsets: &[usize], index: usize| match (pick::Inputs {
        entries: [10, 20, 30, 40],
        entries_offsets,
        index,
    })
    .order0(device)
    {
        Err(Error::Refused { row, message, .. }) => (row, message),
        other => panic!("{other:?}"),
    };
    // The table has a second entry, but it is the next row's.
    assert_eq!(refusal(&[0, 2, 3, 4], 1), (1, "index out of range for the table `entries`"));
    assert_eq!(refusal(&[0, 3, 2, 4], 0), (1, "the offsets of `entries` decrease"));
    assert_eq!(refusal(&[0, 1, 2, 5], 0), (2, "an offset is past the end of `entries`"));
    // A loop over such a slice would never end.
    let endless = total::Inputs { entries: [1], entries_offsets: [0, usize::MAX, 0] }.order0(device);
    assert!(matches!(endless, Err(Error::Refused { row: 0, .. })));

    let none = total::Inputs { entries: [1], entries_offsets: Vec::<usize>::new() }.order0(device);
    assert!(matches!(none, Err(Error::OffsetsShape { argument: "entries_offsets", .. })));
    let too_few = pick::Inputs { entries: [1, 2, 3], entries_offsets: [0, 1, 2], index: [0; 3] }.order0(device);
    assert!(matches!(too_few, Err(Error::Broadcast { .. })));
}

fn slices_are_reduced(device: &Device) {
    let offsets = offsets(5000, 5);
    let entries = numbers(offsets[5000], 6).mapv(|entry| entry as i32);
    let sum = total::Inputs { entries: &entries, entries_offsets: &offsets }.order0_reduced(device, Reduce::SUM);
    assert_eq!(sum.unwrap().value[[]], entries.iter().skip(offsets[0]).sum::<i32>());
}

fn records_are_read_back_as_slices(device: &Device) {
    let count: Vec<i32> = (0..2000).map(|row| row % 9).collect();
    let expected: Vec<i32> = count.iter().map(|count| 3 * count * (count + 1) / 2).collect();
    let pushing = multiples::Inputs { step: 3, count: &count };
    let records = pushing.order0(device).unwrap();
    let sums = total::Inputs { entries: &records.found, entries_offsets: &records.offsets }.order0(device).unwrap();
    assert_eq!(sums.value.as_slice().unwrap(), expected);
    if rowjet_test_support::is_gpu(device) {
        let records = pushing.order0_resident(device).unwrap();
        let sums = total::Inputs { entries: &records.found, entries_offsets: &records.offsets }.order0(device).unwrap();
        assert_eq!(sums.value.as_slice().unwrap(), expected);
    }
}
