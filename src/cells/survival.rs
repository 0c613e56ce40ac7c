//! The inputs of the flexible survival row, from an index and its subjects.

use super::{Error, Index};
use crate::flexible_survival::Inputs;
use crate::runtime::Input;

/// What each subject has. Each is any [`Input`], with a number for each subject or one for all.
#[derive(Clone, Copy, Debug)]
pub struct Subjects<Q0, Q1, Qd, B, H, W, Weight, Event, Z> {
    /// The baseline's probit index at entry; −∞ if there is no delayed entry.
    pub q0: Q0,
    /// The same at exit.
    pub q1: Q1,
    /// Its time derivative at exit.
    pub qd: Qd,
    /// The slope of the score.
    pub b: B,
    /// The coefficients of h: shape `[functions]` for all subjects, or `[n, functions]`.
    pub h: H,
    /// The coefficients of w, likewise.
    pub w: W,
    /// A subject of weight 0 adds exactly zero.
    pub weight: Weight,
    /// 1 for an event, and 0 for censoring.
    pub event: Event,
    /// The score.
    pub z: Z,
}

impl Index {
    /// The inputs of [`flexible_survival`](crate::flexible_survival) for some subjects.
    #[allow(clippy::type_complexity, reason = "each input has a type of its own")]
    pub fn survival<Q0, Q1, Qd, B, H: Input<f64>, W: Input<f64>, Weight, Event, Z>(
        &self,
        subjects: Subjects<Q0, Q1, Qd, B, H, W, Weight, Event, Z>,
    ) -> Result<Inputs<Q0, Q1, Qd, B, H, W, Weight, Event, Z, &[[f64; 2]], &[[u32; 3]], &[[f64; 4]]>, Error> {
        let Subjects { q0, q1, qd, b, h, w, weight, event, z } = subjects;
        self.validate_coefficients(&h, &w)?;
        Ok(Inputs {
            q0,
            q1,
            qd,
            b,
            h,
            w,
            weight,
            event,
            z,
            scale: self.scale,
            h_knots: self.h.knots,
            w_knots: self.w.knots,
            pieces_ends: &self.pieces.ends[..],
            pieces_bands: &self.pieces.bands[..],
            pieces_cubics: &self.pieces.cubics[..],
        })
    }
}
