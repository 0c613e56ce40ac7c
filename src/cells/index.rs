//! The index and its rows, and the calls that partition them.

use super::programs::cell_partition;
use super::{Error, Partition, Spline};
use crate::runtime::{Evaluated, Input, Output, shape_of};
use crate::{Device, DeviceArray};

/// What all rows share of η(z) = scale·(a + b·z + b·h(z) + w(a + b·z)): the scale, and the bases of h and w.
#[derive(Clone, Debug)]
pub struct Index {
    pub(super) scale: f64,
    pub(super) h: Size,
    pub(super) w: Size,
    /// The pieces of both, in one set of tables.
    pub(super) pieces: Spline,
}

/// How many knots and basis functions a spline has. An absent one has none.
#[derive(Clone, Copy, Debug)]
pub(super) struct Size {
    pub knots: u32,
    pub functions: usize,
}

/// Each row's `a` and `b`, and its coefficients of h and of w. Each is any [`Input`], on the host or the device.
#[derive(Clone, Copy, Debug)]
pub struct Rows<A, B, H = [f64; 0], W = [f64; 0]> {
    pub(super) a: A,
    pub(super) b: B,
    h: H,
    w: W,
}

impl<A: Input<f64>, B: Input<f64>> Rows<A, B> {
    /// Rows with no coefficients yet. `a` and `b` each have shape `[n]`, or are one number for all rows.
    pub fn new(a: A, b: B) -> Self {
        Self { a, b, h: [], w: [] }
    }
}

impl<A, B, H, W> Rows<A, B, H, W> {
    /// The coefficients of h: shape `[functions]` for all rows, or `[n, functions]`.
    pub fn h<C: Input<f64>>(self, h: C) -> Rows<A, B, C, W> {
        Rows { a: self.a, b: self.b, h, w: self.w }
    }

    /// The coefficients of w: shape `[functions]` for all rows, or `[n, functions]`.
    pub fn w<C: Input<f64>>(self, w: C) -> Rows<A, B, H, C> {
        Rows { a: self.a, b: self.b, h: self.h, w }
    }
}

type Inputs<'a, A, B, H, W> =
    cell_partition::Inputs<&'a A, &'a B, &'a H, &'a W, &'a [[f64; 2]], &'a [[u32; 3]], &'a [[f64; 4]]>;

impl Index {
    /// An index with the score warp `h` and the link deviation `w`, either of which may be absent.
    pub fn new(scale: f64, h: Option<&Spline>, w: Option<&Spline>) -> Result<Self, Error> {
        if !scale.is_finite() {
            return Err(Error::Scale { scale });
        }
        let absent = Spline::absent();
        let h = h.unwrap_or(&absent);
        let w = w.unwrap_or(&absent);
        let mut pieces = h.clone();
        pieces.ends.extend(&w.ends);
        pieces.bands.extend(w.bands.iter().map(|&[first, count, start]| [first, count, start + h.cubics.len() as u32]));
        pieces.cubics.extend(&w.cubics);
        let size = |spline: &Spline| Size { knots: spline.ends.len() as u32 - 1, functions: spline.functions };
        Ok(Self { scale, h: size(h), w: size(w), pieces })
    }

    /// The most cells that a row can have.
    pub fn most_cells(&self) -> usize {
        (self.h.knots + self.w.knots + 1) as usize
    }

    /// Cuts the real line into each row's cells, in new arrays on the host.
    pub fn partition<A: Input<f64>, B: Input<f64>, H: Input<f64>, W: Input<f64>>(
        &self,
        device: &Device,
        rows: &Rows<A, B, H, W>,
    ) -> Result<Evaluated<Partition>, Error> {
        Ok(self.inputs(rows)?.order0(device)?.map(Partition::from_program))
    }

    /// The same, in new arrays on the GPU.
    #[allow(clippy::type_complexity, reason = "it is the one resident partition")]
    pub fn partition_resident<A: Input<f64>, B: Input<f64>, H: Input<f64>, W: Input<f64>>(
        &self,
        device: &Device,
        rows: &Rows<A, B, H, W>,
    ) -> Result<Evaluated<Partition<DeviceArray<f64>, DeviceArray<usize>, DeviceArray<u8>>>, Error> {
        Ok(self.inputs(rows)?.order0_resident(device)?.map(Partition::from_program))
    }

    /// The same, in the caller's buffers on the host or the device. It gives the number of cells.
    ///
    /// The buffer of cells must be row-major, and may have space for more.
    pub fn partition_into<A: Input<f64>, B: Input<f64>, H: Input<f64>, W: Input<f64>>(
        &self,
        device: &Device,
        rows: &Rows<A, B, H, W>,
        out: &mut Partition<impl Output<f64>, impl Output<usize>, impl Output<u8>>,
    ) -> Result<Evaluated<usize>, Error> {
        let Partition { cells, offsets, status } = out;
        Ok(self.inputs(rows)?.order0_into(device, &mut cell_partition::Order0 { cells, offsets, value: status })?)
    }

    pub(super) fn validate_coefficients(&self, h: &impl Input<f64>, w: &impl Input<f64>) -> Result<(), Error> {
        for (spline, shape, functions) in [("h", shape_of(h), self.h.functions), ("w", shape_of(w), self.w.functions)] {
            if shape.len() > 2 || shape.last() != Some(&functions) {
                return Err(Error::CoefficientShape { spline, shape, functions });
            }
        }
        Ok(())
    }

    fn inputs<'a, A: Input<f64>, B: Input<f64>, H: Input<f64>, W: Input<f64>>(
        &'a self,
        Rows { a, b, h, w }: &'a Rows<A, B, H, W>,
    ) -> Result<Inputs<'a, A, B, H, W>, Error> {
        for (name, shape) in [("a", shape_of(a)), ("b", shape_of(b))] {
            if shape.len() > 1 {
                return Err(Error::RowShape { name, shape });
            }
        }
        self.validate_coefficients(h, w)?;
        Ok(cell_partition::Inputs {
            a,
            b,
            scale: self.scale,
            h,
            w,
            h_knots: self.h.knots,
            w_knots: self.w.knots,
            pieces_ends: &self.pieces.ends[..],
            pieces_bands: &self.pieces.bands[..],
            pieces_cubics: &self.pieces.cubics[..],
        })
    }
}
