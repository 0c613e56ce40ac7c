//! What generated code tells `check` about each of its kernels.

use crate::array::Sparsity;
use crate::base::Error;
use crate::kernel::{Compiled, OneRow, Operand, Plan, Signature, one_row};

/// The plan of one generated method, and what its outputs mean.
#[derive(Debug)]
pub struct TestedKernel {
    pub(super) plan: Plan,
    pub(super) purpose: Purpose,
    /// The pattern of each block of derivatives of the result, and of a record. Blocks come after the values.
    result_blocks: Vec<&'static Sparsity>,
    record_blocks: Vec<&'static Sparsity>,
    /// For each output, the arguments that it is a derivative by. It is empty unless some output is such a derivative.
    pub(super) by: Vec<&'static [Place]>,
    /// Each of those arguments that the kernel takes a direction for, and that direction: every `u`, then any `v`.
    pub(super) direction_places: Vec<(Place, Place)>,
    /// Computes one row of the plan's last kernel, without the rest of a tile.
    pub(super) one_row: unsafe fn(&OneRow<'_>) -> Result<(), Error>,
}

/// Where a kernel takes an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The input in this position.
    Input(usize),
    /// The table in this position.
    Table(usize),
    /// The uniform numbers from this position on.
    Uniform(usize),
}

/// What a kernel computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The value and every partial up to this order.
    Order(usize),
    /// The derivative of this order, contracted with one direction, or with two if it is the fourth.
    Contraction(usize),
    /// The value, and a cotangent times the Jacobian.
    VectorJacobian,
    /// Some partials, with or without the value.
    Chosen,
    /// Taylor coefficients along a direction. The first such kernel gives c0, c1 and c2 along given directions.
    Coefficients,
    /// Samples of the Laplacian, which the runtime sums.
    Samples,
}

/// The two parts of what a row gives, each of which has values and then their derivatives.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Part {
    Result,
    Record,
}

impl TestedKernel {
    /// The plan that ends in the code `K`.
    pub fn of<K: Compiled>(purpose: Purpose, blocks: &[&'static Sparsity]) -> Self {
        let result_blocks = blocks.to_vec();
        Self {
            plan: Plan::of::<K>(),
            purpose,
            result_blocks,
            record_blocks: Vec::new(),
            by: Vec::new(),
            direction_places: Vec::new(),
            one_row: one_row::<K>,
        }
    }

    /// The same, for a kernel whose records have these blocks of derivatives.
    #[must_use]
    pub fn with_record_blocks(self, blocks: &[&'static Sparsity]) -> Self {
        Self { record_blocks: blocks.to_vec(), ..self }
    }

    /// The same, for a kernel with derivatives by argument: what each output is by, and each argument's direction.
    #[must_use]
    pub fn by_argument(self, by: &[&'static [Place]], directions: &[(Place, Place)]) -> Self {
        Self { by: by.to_vec(), direction_places: directions.to_vec(), ..self }
    }

    pub(super) fn is_by_argument(&self) -> bool {
        !self.by.is_empty()
    }

    /// The argument that one of the kernel's is the direction for.
    pub(super) fn directed_by(&self, direction: Place) -> Option<Place> {
        self.direction_places.iter().find(|(_, own)| *own == direction).map(|&(argument, _)| argument)
    }

    /// Its name in messages, such as `weibull::order2`.
    pub(super) fn name(&self) -> &'static str {
        self.plan.last().name
    }

    /// The name of its method, such as `order2`.
    pub(super) fn method(&self) -> &'static str {
        self.name().split("::").nth(1).unwrap_or_default()
    }

    /// The signature whose inputs and tables a caller passes.
    pub(super) fn takes(&self) -> &'static Signature {
        &self.plan.first().signature
    }

    /// The signature whose outputs and records a caller gets.
    pub(super) fn gives(&self) -> &'static Signature {
        &self.plan.last().signature
    }

    /// The operands of one part, without any updates.
    pub(super) fn fields(&self, part: Part) -> &'static [Operand] {
        match part {
            Part::Result => self.gives().results(),
            Part::Record => self.gives().appended(),
        }
    }

    /// The patterns of the last of those operands.
    pub(super) fn blocks(&self, part: Part) -> &[&'static Sparsity] {
        match part {
            Part::Result => &self.result_blocks,
            Part::Record => &self.record_blocks,
        }
    }

    pub(super) fn pushes_records(&self) -> bool {
        !self.fields(Part::Record).is_empty()
    }

    /// Whether any method reduces its results.
    pub(super) fn is_reduced(&self) -> bool {
        self.purpose != Purpose::Coefficients && !self.fields(Part::Result).is_empty() && !self.pushes_records()
    }

    /// How many directions a contraction takes. They are its last inputs.
    pub(super) fn directions(&self) -> usize {
        if let Purpose::Contraction(order) = self.purpose { order / 2 } else { 0 }
    }
}
