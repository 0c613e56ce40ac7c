//! What a check found.

use std::collections::BTreeMap;
use std::fmt;

use super::Subject;
use crate::base::{Error, Placement};

/// What a generated `Inputs::check` compared, and what it had to pass over. It displays as a few lines.
#[derive(Clone, Debug)]
pub struct Checked {
    program: &'static str,
    rows: usize,
    kernels: Vec<&'static str>,
    placements: Vec<Placement>,
    omitted: Vec<String>,
    confirmed: usize,
    /// How many derivatives for each reason, and the first.
    unconfirmed: BTreeMap<Reason, (usize, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reason {
    Unresolved,
    NotFinite,
    NoOrderBelow,
}

impl Checked {
    /// The rows of the sample; for a block program, its elements.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Everywhere that the kernels ran, with the same bits.
    pub fn placements(&self) -> &[Placement] {
        &self.placements
    }

    /// How many derivatives agreed with differences, counting each row, each kernel and each variable that was moved.
    pub fn confirmed(&self) -> usize {
        self.confirmed
    }

    /// How many derivatives were passed over, because differences could not judge them.
    pub fn unconfirmed(&self) -> usize {
        self.unconfirmed.values().map(|(count, _)| count).sum()
    }

    pub(super) fn new(program: &'static str, rows: usize, kernels: &[Subject]) -> Self {
        let kernels = kernels.iter().filter_map(|subject| subject.kernel().name.split("::").nth(1)).collect();
        let (placements, omitted, unconfirmed) = Default::default();
        Self { program, rows, kernels, placements, omitted, confirmed: 0, unconfirmed }
    }

    pub(super) fn ran_on(&mut self, placement: Placement) {
        if !self.placements.contains(&placement) {
            self.placements.push(placement);
        }
    }

    /// Notes something that was left out, and why.
    pub(super) fn pass_over(&mut self, what: String) {
        if !self.omitted.contains(&what) {
            self.omitted.push(what);
        }
    }

    pub(super) fn confirm(&mut self) {
        self.confirmed += 1;
    }

    pub(super) fn tally(&mut self, reason: Reason, count: usize, example: impl FnOnce() -> String) {
        self.unconfirmed.entry(reason).or_insert_with(|| (0, example())).0 += count;
    }
}

impl fmt::Display for Checked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counted = |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        write!(f, "{}: checked {} on {}", self.program, self.kernels.join(", "), counted(self.rows, "row"))?;
        let placements: Vec<String> = self.placements.iter().map(Placement::to_string).collect();
        write!(f, "\n  the same bits on {}", placements.join(", "))?;
        if self.confirmed + self.unconfirmed() > 0 {
            write!(f, "\n  {} confirmed by differences", counted(self.confirmed, "derivative"))?;
        }
        for (reason, (count, example)) in &self.unconfirmed {
            let reason = match reason {
                Reason::Unresolved => "at a kink, an edge or an infinity, or lost in rounding",
                Reason::NotFinite => "not finite",
                Reason::NoOrderBelow => "no kernel has the order below; raise `order`",
            };
            write!(f, "\n  passed over {} ({reason}), first {example}", counted(*count, "derivative"))?;
        }
        self.omitted.iter().try_for_each(|what| write!(f, "\n  passed over {what}"))
    }
}

/// Why a generated `Inputs::check` failed. `Debug` prints the message too, so that `unwrap` and `?` in a test do.
#[derive(Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum CheckError {
    /// A derivative is not the slope of the order below.
    #[error(
        "{kernel}: in row {row}, {derivative} is {found:?}, but differences give {expected:?} ± {error:.0e}; \
         look at the `#[derivative]` rules that it uses, and for overflow or cancellation"
    )]
    #[non_exhaustive]
    Derivative {
        /// The first kernel with such a row, such as `weibull::order1`.
        kernel: &'static str,
        /// The lowest such row, counted in row-major order of the batch.
        row: u64,
        /// Which derivative, such as `∂²value/∂eta∂log_scale`.
        derivative: String,
        /// What the kernel gives.
        found: f64,
        /// What differences give.
        expected: f64,
        /// The estimated error of `expected`.
        error: f64,
    },

    /// Two devices give different bits.
    #[error(
        "{kernel}: in row {row}, `{output}` is {} on {} but {} on {}",
        values[0], placements[0], values[1], placements[1]
    )]
    #[non_exhaustive]
    Devices {
        /// The first kernel with such a row.
        kernel: &'static str,
        /// The lowest such row, counted in row-major order of the batch.
        row: u64,
        /// The first such number of that row, such as `hessian[2]`.
        output: String,
        /// The two devices.
        placements: Box<[Placement; 2]>,
        /// What each gives.
        values: [String; 2],
    },

    /// The sample is empty.
    #[error("{program}: there are no rows to check")]
    #[non_exhaustive]
    NoRows {
        /// The program.
        program: &'static str,
    },

    /// A call failed, as it does if the sample's shapes are wrong or one of its rows is refused.
    #[error(transparent)]
    Call(#[from] Error),
}

impl fmt::Debug for CheckError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
