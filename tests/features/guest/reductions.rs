//! Parts of reductions, against one call over all the rows.

use rowjet_runtime::half::f16;
use rowjet_runtime::ndarray::{Array2, s};
use rowjet_runtime::{Device, Error, Part, PartError, Reduce};
use rowjet_test_support::{assert_same_bits, bits, cpu};

use crate::{advance, cause, cut, join, lookup, numbers, same, window};

on_every_device!(
    every_type_and_operation_joins_to_the_whole,
    each_row_is_updated_once,
    a_block_joins_by_rows_or_by_elements,
    a_gradient_by_a_table_joins_to_the_whole,
    a_refused_row_has_its_number_in_the_whole,
);

fn every_type_and_operation_joins_to_the_whole(device: &Device) {
    let mut random = fastrand::Rng::with_seed(1);
    macro_rules! check {
        ($ty:ty, $x:expr) => {
            for reduce in [Reduce::SUM, Reduce::MIN, Reduce::MAX] {
                for rows in [0, 1, 7, 64, 1000, 3001] {
                    let x: Vec<$ty> = numbers(rows, 2).into_iter().map($x).collect();
                    let parts = cut(rows, &mut random).into_iter().map(|own| {
                        let first_row = own.start as u64;
                        same::Inputs { x: &x[own] }.order0_part::<$ty>(device, reduce, first_row).unwrap().into_inner()
                    });
                    let joined = join(parts.collect(), rows, &mut random).output::<$ty>("value").unwrap();
                    let whole = same::Inputs { x: &x }.order0_reduced::<$ty>(&cpu(), reduce).unwrap().into_inner();
                    assert_eq!(format!("{joined:?}"), format!("{:?}", whole.value), "{reduce:?} of {rows} rows");
                }
            }
        };
    }
    check!(f64, |x| x);
    check!(f16, f16::from_f64);
    check!(i32, |x| (x * 1e6) as i32);
    check!(bool, |x| x > 900.0);
}

fn each_row_is_updated_once(device: &Device) {
    let mut random = fastrand::Rng::with_seed(3);
    let rows = 40_000;
    let by = numbers(rows, 4);
    let mut whole_x = numbers(rows, 5);
    let mut x = whole_x.clone();
    let whole = advance::Inputs { x: &mut whole_x, by: &by, scale: 0.3 }.order0_reduced(&cpu(), Reduce::SUM).unwrap();
    let parts = [0..1, 1..12_345, 12_345..rows].map(|own| {
        let mut inputs = advance::Inputs { x: &mut x[own.clone()], by: &by[own.clone()], scale: 0.3 };
        inputs.order0_part(device, Reduce::SUM, own.start as u64).unwrap().into_inner()
    });
    assert_same_bits(&join(parts.into(), rows, &mut random).output("value").unwrap(), &whole.value);
    assert_eq!(bits(&x), bits(&whole_x));
}

fn a_block_joins_by_rows_or_by_elements(device: &Device) {
    let mut random = fastrand::Rng::with_seed(6);
    let rows = 211;
    // A multiple of the lanes makes the CPU keep each tile within a row.
    for columns in [3, 24] {
        let x = Array2::from_shape_vec((columns, rows), numbers(rows * columns, 7)).unwrap().reversed_axes();
        let block = Array2::from_shape_vec((5, columns), numbers(5 * columns, 8)).unwrap();
        let start: Vec<usize> = (0..rows).map(|row| row % 6).collect();
        for (reduce, counted) in [(Reduce::SUM.per_column(), 1), (Reduce::SUM, columns)] {
            let parts = cut(rows, &mut random).into_iter().chain(std::iter::once(rows..rows)).map(|own| {
                let first_row = (own.start * counted) as u64;
                let inputs = window::Inputs { x: x.slice(s![own.clone(), ..]), start: &start[own], block: &block };
                inputs.order0_part(device, reduce, first_row).unwrap().into_inner()
            });
            let joined = join(parts.collect(), rows * counted, &mut random);
            let whole = window::Inputs { x: &x, start: &start, block: &block }.order0_reduced(&cpu(), reduce).unwrap();
            assert_same_bits(&joined.output("value").unwrap(), &whole.value);
        }
        let within_a_row = window::Inputs { x: &x, start: &start, block: &block }.order0_part(device, Reduce::SUM, 1);
        assert!(matches!(cause(within_a_row), PartError::SplitBlock { first_row: 1, .. }));
    }
}

fn a_gradient_by_a_table_joins_to_the_whole(device: &Device) {
    let mut random = fastrand::Rng::with_seed(9);
    let rows = 3000;
    let y = numbers(rows, 10);
    // Few levels are summed densely, and many entry by entry.
    for levels in [5, 500] {
        let effects = numbers(levels, 11);
        let level: Vec<usize> = (0..rows).map(|_| random.usize(..levels)).collect();
        let parts = [0..701, 701..2999, 2999..rows].map(|own| {
            let inputs = lookup::Inputs { effects: &effects, level: &level[own.clone()], y: &y[own.clone()] };
            inputs.order1_part(device, Reduce::SUM, own.start as u64).unwrap().into_inner()
        });
        let joined = join(parts.into(), rows, &mut random);
        let inputs = lookup::Inputs { effects: &effects, level: &level, y: &y };
        let whole = inputs.order1_reduced(&cpu(), Reduce::SUM).unwrap();
        assert_same_bits(&joined.output("value").unwrap(), &whole.value);
        assert_same_bits(&joined.output("gradient_effects").unwrap(), &whole.gradient_effects);
    }
}

fn a_refused_row_has_its_number_in_the_whole(device: &Device) {
    let mut by = Array2::from_elem((100, 3), 1.0);
    by[[41, 2]] = 7.0;
    by[[90, 0]] = 7.0;
    let mut x = by.clone();
    for (reduce, first_row) in [(Reduce::SUM, 3003), (Reduce::SUM.per_column(), 1001)] {
        let outcome = advance::Inputs { x: &mut x, by: &by, scale: 1.0 }.order0_part(device, reduce, first_row);
        assert!(matches!(outcome, Err(Error::Refused { row: 3128, .. })), "{outcome:?}");
    }
}

fn ones(rows: std::ops::Range<u64>, reduce: Reduce) -> Part {
    let x = vec![1.0; (rows.end - rows.start) as usize];
    same::Inputs { x }.order0_part::<f64>(&cpu(), reduce, rows.start).unwrap().into_inner()
}

#[test]
fn gaps_and_overlaps_are_named() {
    let mut part = ones(3..10, Reduce::SUM);
    assert!(matches!(cause(part.clone().finish(10)), PartError::Gap { start: 0, end: 3, .. }));
    part.join(ones(0..3, Reduce::SUM)).unwrap();
    part.join(ones(15..20, Reduce::SUM)).unwrap();
    assert!(matches!(cause(part.clone().finish(20)), PartError::Gap { start: 10, end: 15, .. }));
    assert!(matches!(cause(part.join(ones(10..17, Reduce::SUM))), PartError::Overlap { row: 15, .. }));
    assert!(matches!(cause(part.join(ones(5..6, Reduce::SUM))), PartError::Overlap { row: 5, .. }));
    assert_eq!(part.rows(), [0..10, 15..20]);
    part.join(ones(10..15, Reduce::SUM)).unwrap();
    assert!(matches!(cause(part.clone().finish(21)), PartError::Gap { start: 20, end: 21, .. }));
    assert!(matches!(cause(part.clone().finish(19)), PartError::PastTheEnd { end: 20, rows: 19, .. }));
    assert_eq!(part.finish(20).unwrap().output::<f64>("value").unwrap()[[]], 20.0);
}

#[test]
fn parts_of_something_else_are_refused() {
    let cpu = cpu();
    let differs_in = |mut part: Part, other: Part| match cause(part.join(other)) {
        PartError::Mismatch { what, .. } => what,
        other => panic!("{other}"),
    };
    let sum = || ones(0..2, Reduce::SUM);
    let program = advance::Inputs { x: &mut [1.0], by: 1.0, scale: 1.0 }.order0_part(&cpu, Reduce::SUM, 2).unwrap();
    assert_eq!(differs_in(sum(), program.into_inner()), "the program");
    assert_eq!(differs_in(sum(), ones(2..3, Reduce::MAX)), "the reduction or pass");
    let columns = same::Inputs { x: [[1.0, 2.0]] }.order0_part::<f64>(&cpu, Reduce::SUM.per_column(), 2).unwrap();
    assert_eq!(differs_in(ones(0..2, Reduce::SUM.per_column()), columns.into_inner()), "the shape of an output");

    let whole = sum().finish(2).unwrap();
    assert!(matches!(cause(whole.output::<f32>("value")), PartError::Mismatch { .. }));
    assert!(matches!(cause(whole.output::<f64>("gradient")), PartError::Mismatch { .. }));
    assert!(matches!(cause(whole.sums::<rowjet_runtime::model::Order0>()), PartError::Mismatch { .. }));

    let inputs = same::Inputs { x: [1.0] };
    assert_eq!(inputs.order0_part::<f64>(&cpu, Reduce::SUM.strict(), 0).unwrap_err(), Error::StrictMerge);
    assert!(matches!(cause(inputs.order0_part::<f64>(&cpu, Reduce::SUM, u64::MAX)), PartError::PastTheEnd { .. }));
}
