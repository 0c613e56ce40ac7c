//! docs/cells.md: the partition and its partials.

use std::fmt::Debug;
use std::hash::Hash;
use std::ops::Range;

use rowjet::cells::{Array, ArrayMut, Cell, Error, Index, Partition, Rows, Slots, Span, Spline, Status};
use rowjet::ndarray::{Array2, Array3, ArrayD, ArrayView1, ArrayViewMut2, array, s};
use rowjet::runtime::{DeviceView, DeviceViewMut, Evaluated, Input, Output};
use rowjet::{Device, DeviceArray};

use crate::{Outcome, assert_all_close, cpu, flat, gpu};

type Resident = Partition<DeviceArray<f64>, DeviceArray<usize>, DeviceArray<u8>>;

implements!(Spline: Clone + Debug + Send + Sync);
implements!(Index: Clone + Debug + Send + Sync);
implements!(Rows<f64, &'static [f64]>: Copy + Debug + Send + Sync);
implements!(Slots: Clone + Debug + Eq + Send + Sync);
implements!(Partition: Clone + Debug + PartialEq + Send + Sync);
implements!(Partition<&'static [f64], &'static [usize], ()>: Copy);
implements!(Resident: Debug + Send + Sync);
implements!(Cell: Copy + Debug + PartialEq + Send + Sync);
implements!(Span: Copy + Debug + PartialEq + Send + Sync);
implements!(Status: Copy + Debug + Eq + Hash + Send + Sync);
implements!(Error: std::error::Error + Send + Sync + From<rowjet::Error>);
implements!(Vec<usize>: Array<usize>);
implements!(ArrayView1<'static, usize>: Array<usize>);
implements!(ArrayD<f64>: Array<f64> + ArrayMut<f64>);
implements!(ArrayViewMut2<'static, f64>: ArrayMut<f64>);
implements!(DeviceArray<f64>: Array<f64> + ArrayMut<f64>);
implements!(DeviceView<'static, usize>: Array<usize>);
implements!(DeviceViewMut<'static, f64>: ArrayMut<f64>);
fields!(Partition { cells: ArrayD<f64>, offsets: ArrayD<usize>, status: ArrayD<u8> });
fields!(Partition<u8, u16, u32> { cells: u8, offsets: u16, status: u32 });
fields!(Cell { left: f64, right: f64, eta: [f64; 4], h: Span, w: Span });
fields!(Span { left: f64, right: f64, cubic: [f64; 4] });
variants!(Error:
    TooFewKnots { knots: usize }
    NonFiniteKnot { position: usize, knot: f64 }
    KnotOrder { position: usize, knot: f64, previous: f64 }
    BasisShape { shape: [usize; 3], knots: usize }
    NonFiniteBasis { function: usize, span: usize, number: f64 }
    TooLarge { functions: usize, knots: usize }
    Scale { scale: f64 }
    RowShape { name: &'static str, shape: Vec<usize> }
    CoefficientShape { spline: &'static str, shape: Vec<usize>, functions: usize }
    OffsetShape { shape: Vec<usize>, name: &'static str, rows: Vec<usize> }
    Slots { name: &'static str, slots: Range<usize>, needed: usize, count: usize }
    SharedSlot { first: &'static str, second: &'static str, slot: usize }
    PartialsShape { shape: Vec<usize>, cells: usize, width: usize }
    Runtime { 0: rowjet::Error }
);

const PARAMETERS: usize = 3;
const WIDTH: usize = 12 + 40 * PARAMETERS;
const CELLS: usize = 7;

/// One function, which rises from 0 to 1 over one span.
fn ramp() -> Array3<f64> {
    array![[[0.0, 1.0, 0.0, 0.0]]]
}

fn index() -> Index {
    let spline = Spline::new(&[0.0, 1.0], &ramp()).unwrap();
    assert_eq!(spline.functions(), 1);
    Index::new(1.0, Some(&spline), Some(&spline)).unwrap()
}

/// The first row is cut at 0, 0.5 and 1, and the second at h's knots alone.
fn rows() -> Rows<[f64; 2], Vec<f64>, [f64; 1], Array2<f64>> {
    let bare: Rows<[f64; 2], Vec<f64>> = Rows::new([0.0, 0.5], vec![2.0, 0.0]);
    let with_h: Rows<_, _, [f64; 1], [f64; 0]> = bare.h::<[f64; 1]>([0.5]);
    with_h.w(array![[0.25], [0.25]])
}

fn slots() -> Slots {
    Slots::new(PARAMETERS, 0).h(1..2).w(2..3)
}

/// Code that is generic over the buffers needs these bounds and no others.
fn partition_into<A: Input<f64>, B: Input<f64>, H: Input<f64>, W: Input<f64>>(
    device: &Device,
    rows: &Rows<A, B, H, W>,
    out: &mut Partition<impl Output<f64>, impl Output<usize>, impl Output<u8>>,
) -> Result<Evaluated<usize>, Error> {
    index().partition_into::<A, B, H, W>(device, rows, out)
}

/// The coefficients and the statuses are not read, so they need no bound.
fn partials_into<A: Input<f64>, B: Input<f64>, H, W, S>(
    device: &Device,
    rows: &Rows<A, B, H, W>,
    partition: &Partition<impl Input<f64>, impl Array<usize>, S>,
    out: &mut impl ArrayMut<f64>,
) -> Result<Evaluated<usize>, Error> {
    index().partials_into::<A, B, H, W, S>(device, rows, partition, &slots(), out)
}

#[test]
fn each_cell_has_its_cubic() -> Outcome {
    let partition: Evaluated<Partition> = index().partition(&cpu(), &rows())?;
    assert_eq!(partition.cells.shape(), [CELLS, 18]);
    assert_eq!(flat(&partition.offsets), [0, 4, CELLS]);
    assert_eq!(partition.row(1).len(), 3);
    let cells: Vec<Cell> = partition.row(0).collect();
    assert_eq!(cells.iter().map(|cell| cell.left).collect::<Vec<_>>(), [f64::NEG_INFINITY, 0.0, 0.5, 1.0]);
    assert_eq!(cells[3].right, f64::INFINITY);
    assert_all_close(&cells[2].eta, &[0.25, 3.0, 0.0, 0.0]);
    assert_all_close(&cells[1].h.cubic, &[0.0, 0.5, 0.0, 0.0]);
    assert_eq!([cells[2].w.left, cells[2].w.right], [1.0, 1.0]);

    let second = partition.cells.slice(s![1, ..]);
    assert_all_close(second.slice(s![..6]), &[0.0, 0.5, 0.0, 3.5, 0.0, 0.0]);
    assert_all_close(second.slice(s![6..12]), &[0.0, 1.0, 0.0, 0.5, 0.0, 0.0]);
    assert_all_close(second.slice(s![12..]), &[0.0, 1.0, 0.0, 0.25, 0.0, 0.0]);
    Ok(())
}

#[test]
fn each_row_has_a_status() -> Outcome {
    let plain = Index::new(2.0, None, None)?;
    let partition = plain.partition(&cpu(), &Rows::new([1.0, f64::NAN, f64::MAX], 3.0))?;
    assert_eq!(flat(&partition.status), [0, 1, 2]);
    assert_eq!(flat(&partition.offsets), [0, 1, 1, 2]);
    assert_all_close(&partition.row(0).next().unwrap().eta, &[2.0, 6.0, 0.0, 0.0]);
    for (number, status) in [(0, Status::Ok), (1, Status::NonFiniteRow), (2, Status::NonFiniteCell)] {
        assert_eq!(Status::from_number(number), Some(status));
        assert_eq!(status as u8, number);
    }
    assert!(plain.partition(&cpu(), &Rows::new(1.0, 3.0))?.status.shape().is_empty());
    Ok(())
}

#[test]
fn a_partition_fills_the_callers_buffers() -> Outcome {
    let expected: Partition = index().partition(&cpu(), &rows())?.into_inner();
    let mut roomy = Partition::zeros(&[2], 2 * index().most_cells())?;
    assert_eq!(*partition_into(&cpu(), &rows(), &mut roomy)?, CELLS);
    assert!(roomy.row(1).eq(expected.row(1)));

    let mut offsets = [0_usize; 3];
    let mut own = Partition { cells: vec![[0.0; 18]; CELLS], offsets: &mut offsets[..], status: [9_u8; 2] };
    assert_eq!(*partition_into(&cpu(), &rows(), &mut own)?, CELLS);
    let Partition { cells, offsets, status } = own;
    assert_eq!(cells.concat(), flat(&expected.cells));
    assert_eq!(offsets, [0, 4, CELLS]);
    assert_eq!(status, [0, 0]);
    Ok(())
}

#[test]
fn partials_have_their_layout() -> Outcome {
    let partition = index().partition(&cpu(), &rows())?;
    let partials: Evaluated<ArrayD<f64>> = index().partials(&cpu(), &rows(), &partition, &slots())?;
    assert_eq!(slots().width(), WIDTH);
    assert_eq!(partials.shape(), [CELLS, WIDTH]);

    // On this cell η = a + b·z + b·h·z + w·(a + b·z), with h = 0.5 and w = 0.25.
    let column = |block: usize, slot: usize, power: usize| 12 + 4 * (PARAMETERS * block + slot) + power;
    let mut expected = [0.0; WIDTH];
    expected[0] = 1.25;
    expected[column(0, 0, 1)] = 1.75;
    expected[column(0, 1, 1)] = 2.0;
    expected[column(0, 2, 1)] = 2.0;
    expected[column(1, 2, 0)] = 1.0;
    expected[column(2, 1, 1)] = 1.0;
    expected[column(2, 2, 1)] = 1.0;
    assert_all_close(partials.slice(s![1, ..]), &expected);

    let mut out = Array2::zeros((CELLS, WIDTH));
    let some = Partition { cells: &partition.cells, offsets: partition.offsets.slice(s![1..=2]), status: () };
    assert_eq!(*partials_into(&cpu(), &Rows::new(&[0.5][..], &[0.0][..]), &some, &mut out)?, 3);
    assert_eq!(out.slice(s![..3, ..]), partials.slice(s![4.., ..]));
    let all = Partition { cells: partition.cells.view(), offsets: vec![0, 4, CELLS], status: "unread" };
    assert_eq!(*partials_into(&cpu(), &rows(), &all, &mut out.view_mut())?, CELLS);
    assert_eq!(out.into_dyn(), *partials);
    Ok(())
}

#[test]
fn each_mistake_has_its_own_error() -> Outcome {
    assert!(matches!(Spline::new(&[0.0], &ramp()), Err(Error::TooFewKnots { knots: 1, .. })));
    assert!(matches!(Spline::new(&[0.0, f64::NAN], &ramp()), Err(Error::NonFiniteKnot { position: 1, .. })));
    assert!(matches!(Spline::new(&[1.0, 0.0], &ramp()), Err(Error::KnotOrder { position: 1, .. })));
    assert!(matches!(Spline::new(&[0.0, 1.0, 2.0], &ramp().view()), Err(Error::BasisShape { knots: 3, .. })));
    assert!(matches!(Spline::new(&[0.0, 1.0], &(ramp() * f64::NAN)), Err(Error::NonFiniteBasis { .. })));
    assert!(matches!(Index::new(f64::NAN, None, None), Err(Error::Scale { .. })));
    let error = index().partition(&cpu(), &rows().h([0.0; 2])).unwrap_err();
    assert!(matches!(error, Error::CoefficientShape { spline: "h", functions: 1, .. }), "{error:?}");

    let partition = index().partition(&cpu(), &rows())?;
    let with = |slots: Slots| index().partials(&cpu(), &rows(), &partition, &slots);
    assert!(matches!(with(slots().h(3..4)), Err(Error::Slots { .. })));
    assert!(matches!(with(slots().h(2..3)), Err(Error::SharedSlot { slot: 2, .. })));
    let mut short = Array2::zeros((1, WIDTH));
    let error = partials_into(&cpu(), &rows(), &partition, &mut short).unwrap_err();
    assert!(matches!(error, Error::PartialsShape { cells: CELLS, width: WIDTH, .. }), "{error:?}");
    let error = partials_into(&cpu(), &Rows::new([0.0; 3], 1.0), &partition, &mut short).unwrap_err();
    assert!(matches!(error, Error::OffsetShape { name: "a", .. }), "{error:?}");
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn cells_and_partials_stay_on_the_gpu() -> Outcome {
    let device = gpu();
    let expected: Partition = index().partition(&cpu(), &rows())?.into_inner();
    let expected_partials = index().partials(&cpu(), &rows(), &expected, &slots())?.into_inner();

    let partition: Evaluated<Resident> = index().partition_resident(&device, &rows())?;
    assert_eq!(partition.to_host()?, expected);
    let partials: Evaluated<DeviceArray<f64>> = index().partials_resident(&device, &rows(), &partition, &slots())?;
    assert_eq!(partials.to_host()?, expected_partials);

    let mut own: Resident = Partition::resident(&device, &[2], CELLS)?;
    assert_eq!(*partition_into(&device, &rows(), &mut own)?, CELLS);
    let viewed = Partition { cells: &own.cells, offsets: own.offsets.view(), status: () };
    let mut out = DeviceArray::<f64>::zeros(&device, &[CELLS, WIDTH])?;
    assert_eq!(*partials_into(&device, &rows(), &viewed, &mut out)?, CELLS);
    assert_eq!(out.to_host()?, expected_partials);
    Ok(())
}
