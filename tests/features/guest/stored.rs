//! The bytes of parts and edges. The files in `stored/` were written by version 1, and must always be read.

use rowjet_runtime::model::{Edge, Order2};
use rowjet_runtime::{Error, Part, PartError, Reduce};
use rowjet_test_support::cpu;

use crate::models::{COEFFICIENTS, Rows, order2_bits};
use crate::{cause, same};

/// Rows 3 to 9 of `same`, each of which is its own number.
const REDUCTION: &[u8] = include_bytes!("stored/reduction.part");
/// The edge and the `order2` of rows 1020 to 1029, of 1,030.
const EDGE: &[u8] = include_bytes!("stored/model.edge");
const PASS: &[u8] = include_bytes!("stored/model.part");

#[test]
fn version_1_is_read() {
    let cpu = cpu();
    let mut sum = same::Inputs { x: [0, 1, 2] }.order0_part::<i32>(&cpu, Reduce::SUM, 0).unwrap().into_inner();
    sum.join(Part::from_bytes(REDUCTION).unwrap()).unwrap();
    assert_eq!(sum.finish(10).unwrap().output::<i32>("value").unwrap()[[]], 45);

    let data = Rows::new(1030);
    let share = data.model(0..1020, &cpu).share(0, 1030, &[Edge::from_bytes(EDGE).unwrap()]).unwrap();
    let mut pass = share.order2(&cpu, &COEFFICIENTS).unwrap().into_inner();
    pass.join(Part::from_bytes(PASS).unwrap()).unwrap();
    let whole = data.model(0..1030, &cpu).order2(&cpu, &COEFFICIENTS).unwrap();
    assert_eq!(order2_bits(&pass.finish(1030).unwrap().sums::<Order2>().unwrap()), order2_bits(&whole));
}

#[test]
fn version_1_is_written() {
    let cpu = cpu();
    let reduction = same::Inputs { x: [3, 4, 5, 6, 7, 8, 9] }.order0_part::<i32>(&cpu, Reduce::SUM, 3).unwrap();
    let data = Rows::new(1030);
    let model = data.model(1020..1030, &cpu);
    let pass = model.share(1020, 1030, &[]).unwrap().order2(&cpu, &COEFFICIENTS).unwrap();
    assert_eq!(reduction.to_bytes(), REDUCTION);
    assert_eq!(model.edge(1020).unwrap().to_bytes(), EDGE);
    assert_eq!(pass.to_bytes(), PASS);
}

#[test]
fn any_damage_is_an_error() {
    const VERSION_BYTES: std::ops::Range<usize> = 8..16;
    type Read = fn(&[u8]) -> Result<(), Error>;
    let read_part: Read = |bytes| Part::from_bytes(bytes).map(drop);
    let read_edge: Read = |bytes| Edge::from_bytes(bytes).map(drop);
    for (bytes, read, read_as_other) in [(PASS, read_part, read_edge), (EDGE, read_edge, read_part)] {
        for position in 0..bytes.len() {
            assert!(matches!(cause(read(&bytes[..position])), PartError::Damaged { .. }));
            let mut changed = bytes.to_vec();
            changed[position] ^= 0x10;
            match cause(read(&changed)) {
                PartError::Version { supported: 1, .. } => assert!(VERSION_BYTES.contains(&position)),
                found => assert!(matches!(found, PartError::Damaged { .. })),
            }
        }
        assert!(matches!(cause(read_as_other(bytes)), PartError::Damaged { .. }));
    }
}
