//! The partials of each cell's cubic: which parameter each slot is, and where the programs' results go.

use std::ops::Range;

use super::array::{View, ViewMut};
use super::programs::{cell_cubic, cell_moved, cell_rows};
use super::{Array, ArrayMut, Error, Index, Partition, Rows};
use crate::ndarray::{ArrayD, ArrayViewMut, Axis, ShapeBuilder, Slice};
use crate::runtime::{Evaluated, Input, Output, shape_of};
use crate::{Device, DeviceArray, Policy};

/// The numbers of ∂a, ∂aa and ∂aaa, and the blocks that follow them.
const HEAD: usize = 12;
const BLOCKS: usize = 10;

/// Where b and the splines' coefficients are among a model's parameters. The other slots have zeros for partials.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slots {
    count: usize,
    b: usize,
    /// Of h and of w.
    splines: [Option<Range<usize>>; 2],
}

impl Slots {
    /// `count` parameters, of which the one in slot `b` is b.
    pub fn new(count: usize, b: usize) -> Self {
        Self { count, b, splines: [None, None] }
    }

    /// These slots hold the coefficients of h. Without them h is held fixed.
    pub fn h(mut self, slots: Range<usize>) -> Self {
        self.splines[0] = Some(slots);
        self
    }

    /// These slots hold the coefficients of w. Without them w is held fixed.
    pub fn w(mut self, slots: Range<usize>) -> Self {
        self.splines[1] = Some(slots);
        self
    }

    /// The partials of one cell: 12 + 40 for each parameter.
    pub fn width(&self) -> usize {
        self.count.saturating_mul(4 * BLOCKS).saturating_add(HEAD)
    }

    /// The slots of b, h and w, each with its name and what `cell_moved` calls it.
    fn taken(&self) -> impl Iterator<Item = (&'static str, u8, Range<usize>)> + Clone {
        let [h, w] = self.splines.clone();
        let all = [("b", 1, Some(self.b..self.b.saturating_add(1))), ("h", 2, h), ("w", 3, w)];
        all.into_iter().filter_map(|(name, target, slots)| Some((name, target, slots?)))
    }

    fn check(&self, [h, w]: [usize; 2]) -> Result<(), Error> {
        for (position, (name, target, slots)) in self.taken().enumerate() {
            let needed = [1, h, w][usize::from(target) - 1];
            if slots.start > slots.end || slots.end > self.count || slots.len() != needed {
                return Err(Error::Slots { name, slots, needed, count: self.count });
            }
            let shared = |other: &Range<usize>| other.start.max(slots.start)..other.end.min(slots.end);
            if let Some((first, _, other)) = self.taken().take(position).find(|other| !shared(&other.2).is_empty()) {
                return Err(Error::SharedSlot { first, second: name, slot: shared(&other).start });
            }
        }
        Ok(())
    }
}

impl Index {
    /// The partials of each cell's four coefficients, its spans held fixed, in a new array on the host.
    ///
    /// The shape is `[cells, 12 + 40·r]` for r parameters u. Each cell has ∂a, ∂aa and ∂aaa, and then ten blocks of r × 4:
    /// ∂u, ∂au, ∂bu, ∂aau, ∂abu, ∂bbu, ∂aaau, ∂aabu, ∂abbu and ∂bbbu.
    ///
    /// `partition` must be this index's for these rows, of which only `a` and `b` are read. To take some of the rows, give
    /// those with their part of the offsets, and all the cells.
    pub fn partials<A: Input<f64>, B: Input<f64>, H, W, S>(
        &self,
        device: &Device,
        rows: &Rows<A, B, H, W>,
        partition: &Partition<impl Input<f64>, impl Array<usize>, S>,
        slots: &Slots,
    ) -> Result<Evaluated<ArrayD<f64>>, Error> {
        slots.check(self.functions)?;
        let cells = cells(rows, partition)?.order0(device)?;
        // What generated code allocates records with. It asks for huge pages, and fails with an error.
        let mut out = crate::runtime::__private::host_records(cells.rows_a.len(), &[slots.width()])?;
        self.differentiate(device, &cells, slots, out.__view_mut())?;
        Ok(cells.map(|_| out))
    }

    /// The same, in a new array on the GPU.
    pub fn partials_resident<A: Input<f64>, B: Input<f64>, H, W, S>(
        &self,
        device: &Device,
        rows: &Rows<A, B, H, W>,
        partition: &Partition<impl Input<f64>, impl Array<usize>, S>,
        slots: &Slots,
    ) -> Result<Evaluated<DeviceArray<f64>>, Error> {
        slots.check(self.functions)?;
        let cells = cells(rows, partition)?.order0_resident(device)?;
        let mut out = DeviceArray::zeros(device, &[cells.rows_a.len(), slots.width()])?;
        self.differentiate(device, &cells, slots, out.__view_mut())?;
        Ok(cells.map(|_| out))
    }

    /// The same, in the caller's array on the host or the device. It gives the number of cells.
    ///
    /// The array must be row-major, and may have room for more cells.
    pub fn partials_into<A: Input<f64>, B: Input<f64>, H, W, S>(
        &self,
        device: &Device,
        rows: &Rows<A, B, H, W>,
        partition: &Partition<impl Input<f64>, impl Array<usize>, S>,
        slots: &Slots,
        out: &mut impl ArrayMut<f64>,
    ) -> Result<Evaluated<usize>, Error> {
        slots.check(self.functions)?;
        let (inputs, out) = (cells(rows, partition)?, out.__view_mut());
        if matches!(out, ViewMut::Resident(_)) {
            let cells = inputs.order0_resident(device)?;
            self.differentiate(device, &cells, slots, out)?;
            return Ok(cells.map(|cells| cells.rows_a.len()));
        }
        let cells = inputs.order0(device)?;
        self.differentiate(device, &cells, slots, out)?;
        Ok(cells.map(|cells| cells.rows_a.len()))
    }

    /// `cells` is where the partials are computed too, so that the call has one placement.
    fn differentiate<O, F: Input<f64>>(
        &self,
        device: &Device,
        cells: &Evaluated<cell_rows::Order0<O, F, F, F>>,
        slots: &Slots,
        out: ViewMut<'_, f64>,
    ) -> Result<(), Error> {
        let cell_rows::Order0 { rows_a: a, rows_b: b, rows_spans: spans, .. } = &**cells;
        // `Auto` would weigh each call afresh.
        let cpu =
            || Device::builder().policy(Policy::Off).threads(device.threads()).cpu_path(device.cpu_path()).build();
        let device =
            &if cells.placement().is_gpu() || device.policy() == Policy::Off { device.clone() } else { cpu()? };
        let (cells, r, width, scale) = (shape_of(a)[0], slots.count, slots.width(), self.scale);
        let (shape, strides) = match &out {
            ViewMut::Host(out) => (out.shape(), out.strides()),
            ViewMut::Resident(out) => (out.shape(), out.strides()),
        };
        let is_row_major = || shape[0] == 0 || (strides[1] == 1 && (shape[0] == 1 || strides[0] == width as isize));
        if !matches!(*shape, [room, own] if room >= cells && own == width && is_row_major()) {
            return Err(Error::PartialsShape { shape: shape.to_vec(), cells, width });
        }
        if cells == 0 {
            return Ok(());
        }
        let (mut target, mut function) = (vec![0_u8; r], vec![0_u32; r]);
        for (_, kind, range) in slots.taken() {
            range.zip(0..).for_each(|(slot, number)| (target[slot], function[slot]) = (kind, number));
        }
        let head = |partials: &mut dyn Output<f64>| {
            cell_cubic::Inputs { a, b, scale, spans }.dense_into(device, &mut cell_cubic::Dense { partials })
        };
        let ([h_knots, w_knots], pieces) = (self.knots, &self.pieces);
        let moved = cell_moved::Inputs {
            a,
            b,
            u: 0.0,
            scale,
            spans,
            target,
            function,
            h_knots,
            w_knots,
            pieces_ends: &pieces.ends,
            pieces_bands: &pieces.bands,
            pieces_cubics: &pieces.cubics,
        };
        let blocks = |partials: &mut dyn Output<f64>| moved.dense_into(device, &mut cell_moved::Dense { partials });
        match out {
            ViewMut::Host(out) => {
                const FITS: &str = "the array is row-major, and has room";
                let numbers = out.into_slice().expect(FITS);
                head(&mut ArrayViewMut::from_shape((cells, 3, 4).strides((width, 4, 1)), &mut *numbers).expect(FITS))?;
                let shape = (cells, r, BLOCKS, 4).strides((width, 4, 4 * r, 1));
                blocks(&mut ArrayViewMut::from_shape(shape, &mut numbers[HEAD..]).expect(FITS))?;
            }
            ViewMut::Resident(out) => {
                let mut out = out.slice_axis(0, ..cells)?;
                head(&mut out.view_mut().slice_axis(1, ..HEAD)?.split_axis(1, 3, 4)?)?;
                let rest = out.slice_axis(1, HEAD..)?.split_axis(1, BLOCKS, 4 * r)?.split_axis(2, r, 4)?;
                blocks(&mut rest.permuted_axes(&[0, 2, 1, 3])?)?;
            }
        }
        Ok(())
    }
}

type Bounds<'a> = Box<dyn Input<usize> + 'a>;

/// The call that gives each cell its row's `a` and `b`.
fn cells<'a, A: Input<f64>, B: Input<f64>, H, W, C: Input<f64>, S>(
    Rows { a, b, .. }: &'a Rows<A, B, H, W>,
    Partition { cells, offsets, .. }: &'a Partition<C, impl Array<usize>, S>,
) -> Result<cell_rows::Inputs<&'a A, &'a B, Bounds<'a>, Bounds<'a>, &'a C>, Error> {
    let shape = match offsets.__view() {
        View::Host(offsets) => offsets.shape().to_vec(),
        View::Resident(offsets) => offsets.shape().to_vec(),
    };
    for (name, own) in [("a", shape_of(a)), ("b", shape_of(b))] {
        let rows = if let [offsets] = shape[..] { offsets.checked_sub(1) } else { None };
        if !rows.is_some_and(|rows| own.is_empty() || own == [1] || own == [rows]) {
            return Err(Error::OffsetShape { shape, name, rows: own });
        }
    }
    let part = |slice: Slice| -> Result<Bounds<'a>, Error> {
        Ok(match offsets.__view() {
            View::Host(mut offsets) => {
                offsets.slice_axis_inplace(Axis(0), slice);
                Box::new(offsets)
            }
            View::Resident(offsets) => Box::new(offsets.slice_axis(0, slice)?),
        })
    };
    Ok(cell_rows::Inputs { a, b, start: part(Slice::from(..-1))?, end: part(Slice::from(1..))?, cells })
}
