//! What a check found.

use std::collections::BTreeMap;
use std::fmt;

use super::differences::{Estimate, Verdict};
use crate::base::{Error, Placement};

/// What a generated `Inputs::check`, or [`Model::check`](crate::Model::check), compared, and what it had to pass over. It
/// displays as a few lines.
#[derive(Clone, Debug)]
pub struct Checked {
    program: &'static str,
    rows: usize,
    /// The names of the methods that were run.
    methods: Vec<&'static str>,
    placements: Vec<Placement>,
    /// Each thing that was left out, and why.
    omitted: Vec<String>,
    /// How many reductions agreed with the rows.
    reductions: usize,
    /// How many derivatives agreed with differences.
    confirmed: usize,
    unconfirmed: BTreeMap<Reason, Unconfirmed>,
}

/// The derivatives that were passed over for one reason.
#[derive(Clone, Debug)]
struct Unconfirmed {
    count: usize,
    /// The name of the first.
    example: String,
}

/// Why a derivative was passed over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reason {
    Unresolved,
    NotFinite,
    NoOrderBelow,
}

impl Checked {
    /// The rows of the sample; for a block program, its elements; for a model, the rows that were checked.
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
        self.unconfirmed.values().map(|unconfirmed| unconfirmed.count).sum()
    }

    pub(super) fn new(program: &'static str, rows: usize, methods: Vec<&'static str>) -> Self {
        Self {
            program,
            rows,
            methods,
            placements: Vec::new(),
            omitted: Vec::new(),
            reductions: 0,
            confirmed: 0,
            unconfirmed: BTreeMap::new(),
        }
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

    pub(super) fn confirm_reduction(&mut self) {
        self.reductions += 1;
    }

    /// Counts the verdict on one derivative, which `name` names. If it is wrong, the error is the estimate that shows so.
    pub(super) fn count_verdict(&mut self, verdict: Verdict, name: impl FnOnce() -> String) -> Result<(), Estimate> {
        match verdict {
            Verdict::Confirmed => self.confirmed += 1,
            Verdict::Unresolved => self.tally(Reason::Unresolved, 1, name),
            Verdict::NotFinite(_) => self.tally(Reason::NotFinite, 1, name),
            Verdict::Wrong(estimate) => return Err(estimate),
        }
        Ok(())
    }

    /// Counts derivatives that were passed over.
    pub(super) fn tally(&mut self, reason: Reason, count: usize, example: impl FnOnce() -> String) {
        self.unconfirmed.entry(reason).or_insert_with(|| Unconfirmed { count: 0, example: example() }).count += count;
    }
}

impl fmt::Display for Checked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counted = |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        write!(f, "{}: checked {} on {}", self.program, self.methods.join(", "), counted(self.rows, "row"))?;
        let placements: Vec<String> = self.placements.iter().map(Placement::to_string).collect();
        write!(f, "\n  the same bits on {}", placements.join(", "))?;
        if self.reductions > 0 {
            write!(
                f,
                "\n  {} equal to the stored rows, reduced in the same order",
                counted(self.reductions, "reduction")
            )?;
        }
        if self.confirmed + self.unconfirmed() > 0 {
            write!(f, "\n  {} confirmed by differences", counted(self.confirmed, "derivative"))?;
        }
        for (reason, Unconfirmed { count, example }) in &self.unconfirmed {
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

/// Why a `check` failed. `Debug` prints the message too, so that `unwrap` and `?` in a test do.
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

    /// A reduction does not give what the stored rows give when they are reduced in the same order.
    #[error("{kernel}: with `{reduction}`, `{output}` is {found} on {placement}, but the stored rows give {expected}")]
    #[non_exhaustive]
    Reduction {
        /// The first kernel with such a reduction.
        kernel: &'static str,
        /// The reduction as it is written, such as `Reduce::MIN.per_column()` or `count`.
        reduction: &'static str,
        /// The first such number of the result, such as `hessian[2]`. Per column, the first index is the column.
        output: String,
        /// The device.
        placement: Box<Placement>,
        /// What the reduction gives.
        found: String,
        /// What the stored rows give.
        expected: String,
    },

    /// A derivative from a model's pass is not the slope of the order below.
    #[error(
        "{program}: in the pass {pass}, {derivative} is {found:?}, but differences give {expected:?} ± {error:.0e}; \
         look at the `#[derivative]` rules that it uses, and for overflow or cancellation"
    )]
    #[non_exhaustive]
    PassDerivative {
        /// The model's program.
        program: &'static str,
        /// The method, such as `order2`.
        pass: &'static str,
        /// Which derivative, such as `∂value/∂coefficients[2]`.
        derivative: String,
        /// What the pass gives.
        found: f64,
        /// What differences give.
        expected: f64,
        /// The estimated error of `expected`.
        error: f64,
    },

    /// Two devices give different bits for a model's pass.
    #[error(
        "{program}: in the pass {pass}, `{output}` is {:?} on {} but {:?} on {}",
        values[0], placements[0], values[1], placements[1]
    )]
    #[non_exhaustive]
    PassDevices {
        /// The model's program.
        program: &'static str,
        /// The method, such as `order2`.
        pass: &'static str,
        /// The first such number, such as `hessian[0][2]`.
        output: String,
        /// The two devices.
        placements: Box<[Placement; 2]>,
        /// What each gives.
        values: [f64; 2],
    },

    /// The value from a model's pass is not the sum of its rows.
    #[error("{program}: in the pass {pass}, `value` is {found:?}, but the rows add up to {expected:?}")]
    #[non_exhaustive]
    PassValue {
        /// The model's program.
        program: &'static str,
        /// The method, such as `order2`.
        pass: &'static str,
        /// What the pass gives.
        found: f64,
        /// What the rows give.
        expected: f64,
    },

    /// The sample is empty, or the model has no rows.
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
