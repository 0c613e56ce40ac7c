//! The partials of each cell's cubic: the calls that compute them, and where each call's results go.

use super::partition::SPANS;
use super::programs::{cell_by_a, cell_by_b, cell_by_coefficient, locate_cells};
use super::slots::{PARTIALS_BY_A, PARTIALS_BY_PARAMETER, POWERS};
use super::{Error, Index, Partition, Rows, Slots};
use crate::ndarray::ArrayD;
use crate::runtime::{Array, ArrayView, ArrayViewMut, Evaluated, Input, Location};
use crate::{Device, DeviceArray, Policy};

/// The cells of some rows, each with what its partials depend on. Every array has one entry for each cell.
struct Located<'a> {
    a: Array<f64>,
    b: Array<f64>,
    h_piece: Array<u32>,
    w_piece: Array<u32>,
    /// A view of the partition's own numbers.
    spans: ArrayView<'a, f64>,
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
        partition: &Partition<impl Input<f64>, impl super::Array<usize>, S>,
        slots: &Slots,
    ) -> Result<Evaluated<ArrayD<f64>>, Error> {
        slots.validate(self.h.functions, self.w.functions)?;
        let cells = self.locate(device, rows, partition, Location::Host)?;
        let mut out = Array::zeros(device, Location::Host, &[cells.len(), slots.width()])?.into_host()?;
        self.differentiate(device, &cells, slots, ArrayViewMut::of(&mut out))?;
        Ok(cells.map(|_| out))
    }

    /// The same, in a new array on the GPU.
    pub fn partials_resident<A: Input<f64>, B: Input<f64>, H, W, S>(
        &self,
        device: &Device,
        rows: &Rows<A, B, H, W>,
        partition: &Partition<impl Input<f64>, impl super::Array<usize>, S>,
        slots: &Slots,
    ) -> Result<Evaluated<DeviceArray<f64>>, Error> {
        slots.validate(self.h.functions, self.w.functions)?;
        let cells = self.locate(device, rows, partition, Location::Device)?;
        let mut out = DeviceArray::zeros(device, &[cells.len(), slots.width()])?;
        self.differentiate(device, &cells, slots, ArrayViewMut::of(&mut out))?;
        Ok(cells.map(|_| out))
    }

    /// The same, in the caller's array on the host or the device. It gives the number of cells.
    ///
    /// The array must be row-major, and may have space for more cells.
    pub fn partials_into<A: Input<f64>, B: Input<f64>, H, W, S>(
        &self,
        device: &Device,
        rows: &Rows<A, B, H, W>,
        partition: &Partition<impl Input<f64>, impl super::Array<usize>, S>,
        slots: &Slots,
        out: &mut impl super::ArrayMut<f64>,
    ) -> Result<Evaluated<usize>, Error> {
        slots.validate(self.h.functions, self.w.functions)?;
        let out = ArrayViewMut::of(out);
        let cells = self.locate(device, rows, partition, out.location())?;
        self.differentiate(device, &cells, slots, out)?;
        Ok(cells.map(|cells| cells.len()))
    }

    /// Finds the rows' cells, for partials that go to `destination`.
    ///
    /// Its arrays are resident if any array of the call is, or if the policy requires the GPU. Every later kernel
    /// reads them, so all run in one location.
    fn locate<'a, A: Input<f64>, B: Input<f64>, H, W, S>(
        &self,
        device: &Device,
        rows: &Rows<A, B, H, W>,
        partition: &'a Partition<impl Input<f64>, impl Input<usize>, S>,
        destination: Location,
    ) -> Result<Evaluated<Located<'a>>, Error> {
        let a = ArrayView::of(&rows.a);
        let b = ArrayView::of(&rows.b);
        let cells = ArrayView::of(&partition.cells);
        let offsets = ArrayView::of(&partition.offsets);
        validate_offsets(offsets.shape(), "a", a.shape())?;
        validate_offsets(offsets.shape(), "b", b.shape())?;
        let locations = [a.location(), b.location(), cells.location(), offsets.location(), destination];
        let inputs = locate_cells::Inputs {
            a,
            b,
            start: offsets.clone().slice_axis(0, ..-1)?,
            end: offsets.clone().slice_axis(0, 1..)?,
            h_knots: self.h.knots,
            w_knots: self.w.knots,
            ends: &self.pieces.ends,
            cells: &cells,
        };
        let found = match locations.contains(&Location::Device) || device.policy() == Policy::Required {
            true => inputs.order0_resident(device)?.map(into_arrays),
            false => inputs.order0(device)?.map(into_arrays),
        };
        // The offsets have been found to rise, so the rows' cells are one run of the partition's.
        let count = found.located_a.shape()[0];
        let first = if count == 0 { 0 } else { offsets.slice_axis(0, ..1)?.to_host()?[0] };
        let spans = cells.slice_axis(0, first..first + count)?.slice_axis(1, SPANS)?;
        Ok(found.map(|found| Located {
            a: found.located_a,
            b: found.located_b,
            h_piece: found.located_h_piece,
            w_piece: found.located_w_piece,
            spans,
        }))
    }

    fn differentiate(
        &self,
        device: &Device,
        cells: &Located<'_>,
        slots: &Slots,
        out: ArrayViewMut<'_, f64>,
    ) -> Result<(), Error> {
        let width = slots.width();
        let fits = matches!(*out.shape(), [height, own_width] if height >= cells.len() && own_width == width);
        if !(fits && out.is_row_major()) {
            return Err(Error::PartialsShape { shape: out.shape().to_vec(), cells: cells.len(), width });
        }
        if cells.len() == 0 {
            return Ok(());
        }
        let device = &device.without_streaming();
        let Located { a, b, h_piece, w_piece, spans } = cells;
        let scale = self.scale;
        let mut out = out.slice_axis(0, ..cells.len())?;

        let by_a = out.view_mut().slice_axis(1, ..PARTIALS_BY_A * POWERS)?.split_axis(1, PARTIALS_BY_A, POWERS)?;
        cell_by_a::Inputs { a, b, scale, spans }.dense_into(device, &mut cell_by_a::Dense { partials: by_a })?;

        // The rest of a cell is stored by partial, slot and power. The programs give it by slot, partial and power.
        let mut by_slot = out
            .slice_axis(1, PARTIALS_BY_A * POWERS..)?
            .split_axis(1, PARTIALS_BY_PARAMETER, slots.count * POWERS)?
            .split_axis(2, slots.count, POWERS)?
            .permuted_axes(&[0, 2, 1, 3])?;
        // One call fills every slot, with zeros where there is no coefficient. So it must come before the call for b.
        cell_by_coefficient::Inputs {
            a,
            b,
            scale,
            h_piece,
            w_piece,
            h_function: slots.h_functions(),
            w_function: slots.w_functions(),
            pieces_ends: &self.pieces.ends,
            pieces_bands: &self.pieces.bands,
            pieces_cubics: &self.pieces.cubics,
        }
        .dense_into(device, &mut cell_by_coefficient::Dense { partials: by_slot.view_mut() })?;

        let by_b = by_slot.index_axis(1, slots.b)?.permuted_axes(&[0, 2, 1])?;
        let power: [usize; POWERS] = std::array::from_fn(|power| power);
        cell_by_b::Inputs { a, b, scale, spans, power }.dense_into(device, &mut cell_by_b::Dense { partials: by_b })?;
        Ok(())
    }
}

impl Located<'_> {
    fn len(&self) -> usize {
        self.a.shape()[0]
    }
}

/// There must be one more offset than there are rows, unless `a` or `b`, which `name` says, is one number for all.
fn validate_offsets(offsets: &[usize], name: &'static str, rows: &[usize]) -> Result<(), Error> {
    match (offsets, rows) {
        (&[1..=usize::MAX], [] | [1]) => Ok(()),
        (&[offsets], &[rows]) if offsets == rows + 1 => Ok(()),
        _ => Err(Error::OffsetShape { shape: offsets.to_vec(), name, rows: rows.to_vec() }),
    }
}

type Found<Offsets, Numbers, Pieces> = locate_cells::Order0<Offsets, Numbers, Numbers, Pieces, Pieces>;

/// Forgets from the type where the results are.
fn into_arrays<O, N: Into<Array<f64>>, P: Into<Array<u32>>>(
    found: Found<O, N, P>,
) -> Found<(), Array<f64>, Array<u32>> {
    Found {
        offsets: (),
        located_a: found.located_a.into(),
        located_b: found.located_b.into(),
        located_h_piece: found.located_h_piece.into(),
        located_w_piece: found.located_w_piece.into(),
    }
}
