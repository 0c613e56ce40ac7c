//! Merging the results of chunks.

use rowjet_runtime::ndarray::{Axis, Slice, arr0};
use rowjet_runtime::{Error, Merge, Reduce};

use crate::programs::same;
use crate::reference::{assert_same, expected, random};

#[test]
fn aligned_chunks_merge_to_the_bits_of_the_whole() {
    let device = &rowjet_test_support::cpus()[0];
    let cuts: [&[usize]; 6] =
        [&[1; 77], &[64, 64, 64, 64, 64, 9], &[512, 256, 128, 0, 128, 1024, 1], &[4, 4, 7, 0], &[1000], &[0]];
    for (lengths, op) in cuts.iter().flat_map(|cut| [Reduce::SUM, Reduce::MIN, Reduce::MAX].map(|op| (cut, op))) {
        let x = random::<f32>(&[lengths.iter().sum(), 2, 5], 1);
        let reduce = op.per_column();
        let mut merge = Merge::<f32>::new(reduce).unwrap();
        for &rows in *lengths {
            let first = merge.rows() as usize;
            let chunk = x.slice_axis(Axis(0), Slice::from(first..first + rows));
            merge.push(rows, &same::Inputs { x: chunk }.order0_reduced::<f32>(device, reduce).unwrap().value).unwrap();
        }
        assert_same(&merge.finish().unwrap(), &expected(&x, 0, reduce), (lengths, reduce));
    }
}

#[test]
fn a_chunk_that_is_no_subtree_is_refused_and_changes_nothing() {
    let mut merge = Merge::<f64>::new(Reduce::SUM).unwrap();
    merge.push(8, &1.0).unwrap();
    merge.push(4, &2.0).unwrap();
    let error = merge.push(5, &100.0).unwrap_err();
    assert!(matches!(error, Error::UnalignedChunk { first_row: 12, rows: 5, most: 4, .. }));
    assert!(error.to_string().contains("power of two"));
    assert!(
        matches!(merge.push(4, &[100.0]), Err(Error::MergeShape { shape, expected, .. }) if shape == [1] && expected.is_empty())
    );
    merge.push(3, &4.0).unwrap();
    assert!(matches!(merge.push(1, &100.0), Err(Error::UnalignedChunk { first_row: 15, rows: 1, most: 0, .. })));
    assert_eq!(merge.finish().unwrap(), arr0(7.0).into_dyn());

    let mut huge = Merge::<u8>::new(Reduce::MAX).unwrap();
    assert!(matches!(huge.push(usize::MAX, &1), Err(Error::UnalignedChunk { .. })));
    huge.push(1 << 63, &1).unwrap();
    assert!(matches!(huge.push(1 << 63, &1), Err(Error::UnalignedChunk { most: 0, .. })));
    assert_eq!(Merge::<f64>::new(Reduce::SUM.strict()).unwrap_err(), Error::StrictMerge);
}

#[test]
fn nothing_merges_to_the_identity_and_bytes_to_a_bool() {
    assert_eq!(Merge::<f32>::new(Reduce::MIN).unwrap().finish().unwrap()[[]], f32::INFINITY);
    let mut all = Merge::<bool>::new(Reduce::MIN).unwrap();
    all.push(1, &[2_u8, 0]).unwrap();
    assert_eq!(all.finish().unwrap().mapv(u8::from).as_slice(), Some(&[1, 0][..]));
}
