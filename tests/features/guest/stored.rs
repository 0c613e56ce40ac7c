//! The bytes of parts and edges. The files in `stored/` were written by version 1, and must always be read.

use rowjet_runtime::model::{Edge, Order2, SparseOrder2};
use rowjet_runtime::{Error, Part, PartError, Reduce};
use rowjet_test_support::cpu;

use crate::models::{COEFFICIENTS, Rows, order2_bits};
use crate::structured::{self, groups};
use crate::{cause, numbers, same};

/// Rows 3 to 9 of `same`, each of which is its own number.
const REDUCTION: &[u8] = include_bytes!("stored/reduction.part");
/// The edge and the `order2` of rows 1020 to 1029, of 1,030.
const EDGE: &[u8] = include_bytes!("stored/model.edge");
const PASS: &[u8] = include_bytes!("stored/model.part");
/// The same for `order2_sparse` of groups with sparse terms: 1022 to 1024, of 1,025.
const SPARSE_EDGE: &[u8] = include_bytes!("stored/sparse.edge");
const SPARSE_PASS: &[u8] = include_bytes!("stored/sparse.part");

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
fn version_1_of_sparse_terms_and_groups_is_read_and_written() {
    let cpu = cpu();
    let at = numbers(structured::COEFFICIENTS, 2);
    assert_eq!(groups(1022..1025).edge(1022).unwrap().to_bytes(), SPARSE_EDGE);
    assert_eq!(Part::from_bytes(SPARSE_PASS).unwrap().to_bytes(), SPARSE_PASS);

    let share = groups(0..1022).share(0, 1025, &[Edge::from_bytes(SPARSE_EDGE).unwrap()]).unwrap();
    let mut pass = share.order2_sparse(&cpu, &at).unwrap().into_inner();
    pass.join(Part::from_bytes(SPARSE_PASS).unwrap()).unwrap();
    let whole = groups(0..1025).order2_sparse(&cpu, &at).unwrap();
    let joined: SparseOrder2 = pass.finish(1025).unwrap().sums().unwrap();
    // The last bits of a derivative may change between releases.
    let mut pairs = joined.hessian.to_dense().into_iter().zip(whole.hessian.to_dense());
    assert!(pairs.all(|(joined, whole)| (joined - whole).abs() <= 1e-12 * whole.abs()));
}

/// The bytes with some bits of one flipped, and a checksum that is right for the result.
fn miswritten(bytes: &[u8], position: usize, bits: u8) -> Vec<u8> {
    let mut changed = bytes[..bytes.len() - size_of::<u64>()].to_vec();
    changed[position] ^= bits;
    changed.extend(xxhash_rust::xxh3::xxh3_64(&changed).to_le_bytes());
    changed
}

/// Another program may write this format, and get it wrong before it adds the checksum.
#[test]
fn miswritten_bytes_give_a_result_or_an_error() {
    const TRIALS: usize = 200;
    let cpu = cpu();
    let at = numbers(structured::COEFFICIENTS, 2);
    let earlier = groups(0..1022);
    let share = |edge: &[u8]| earlier.share(0, 1025, &[Edge::from_bytes(edge)?]);
    let earlier_pass = share(SPARSE_EDGE).unwrap().order2_sparse(&cpu, &at).unwrap().into_inner();

    let use_edge = |bytes: &[u8]| share(bytes)?.order0(&cpu, &at).map(drop);
    let use_pass = |bytes: &[u8]| {
        let mut pass = Part::from_bytes(bytes)?;
        pass.join(earlier_pass.clone())?;
        pass.finish(1025)?.sums::<SparseOrder2>().map(drop)
    };
    let mut random = fastrand::Rng::with_seed(1);
    type Use<'u> = &'u dyn Fn(&[u8]) -> Result<(), Error>;
    for (bytes, use_bytes) in [(SPARSE_EDGE, &use_edge as Use<'_>), (SPARSE_PASS, &use_pass)] {
        let outcomes = (0..TRIALS).map(|_| {
            let position = random.usize(..bytes.len() - size_of::<u64>());
            use_bytes(&miswritten(bytes, position, 1 << random.u32(..8)))
        });
        let errors: Vec<Error> = outcomes.filter_map(Result::err).collect();
        // A change to one of the numbers is no error.
        assert!((1..TRIALS).contains(&errors.len()));
        for error in errors {
            assert!(matches!(error, Error::Part { .. }), "{error}");
        }
    }
}

#[test]
fn a_stored_bool_is_0_or_1() {
    let mut bytes = same::Inputs { x: [true] }.order0_part::<bool>(&cpu(), Reduce::SUM, 0).unwrap().to_bytes();
    bytes = miswritten(&bytes, bytes.len() - size_of::<u64>() - 1, 2);
    assert!(matches!(cause(Part::from_bytes(&bytes)), PartError::Damaged { .. }));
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
