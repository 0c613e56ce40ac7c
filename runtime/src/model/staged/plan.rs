//! What a staged pass works out from a model's bindings, once.

use super::buckets::Buckets;
use super::design::Design;
use super::lists::{Entries, Lists, sort_by_key};
use super::operations::Item;
use super::structure::Structure;
use crate::base::process::PerProcess;
use crate::base::{Error, with_standard_floats};
use crate::model::{LEAF_ROWS, Model};

/// An item's position is a `u32`.
pub(super) const MAX_POSITIONS: usize = u32::MAX as usize;

/// Everything about a staged pass that does not depend on the coefficients.
pub(crate) struct Plan {
    pub(super) design: Design,
    /// `None` unless the rows are groups. The slots are then each variable's rows in turn.
    pub(super) buckets: Option<Buckets>,
    pub(super) slot_count: usize,
    /// The sparse terms by level. Positions are slots.
    pub(super) transposed: Entries,
    /// One list, which adds up a matrix that has a row for each leaf.
    pub(super) leaves: Lists,
    structure: PerProcess<Result<Structure, Error>>,
}

impl Plan {
    pub fn new(model: &Model<'_>) -> Result<Self, Error> {
        let design = Design::new(model)?;
        let units = design.jacobians.iter().map(|jacobian| jacobian.units).fold(0, usize::saturating_add);
        model.expect_at_most("numbers that are differentiated by", units, MAX_POSITIONS)?;
        let buckets = model.program.has_groups.then(|| Buckets::new(model, &design)).transpose()?;
        let slot_count = buckets.as_ref().map_or(units, |buckets| buckets.slot_count);
        model.expect_at_most("numbers that are differentiated by, with padding", slot_count, MAX_POSITIONS)?;

        let leaf = |leaf| Item { value: 1.0, position: leaf, leaf };
        let leaves: Vec<Item> = (0..design.rows.div_ceil(LEAF_ROWS) as u32).map(leaf).collect();
        let mut plan = Self {
            design,
            buckets,
            slot_count,
            transposed: Entries::new(vec![0], Vec::new()),
            leaves: Lists::new(vec![0, leaves.len()], leaves),
            structure: PerProcess::new(),
        };
        if !plan.design.sparse.is_empty() {
            plan.transposed = plan.entries(plan.design.sparse.len(), |_, level| level);
        }
        Ok(plan)
    }

    /// Sorts the nonzeros into so many entries. `entry` gives that of a row and a level.
    pub(super) fn entries(&self, count: usize, entry: impl Fn(usize, usize) -> usize) -> Entries {
        let (starts, items) = sort_by_key(count, |add| {
            for row in 0..self.design.rows {
                self.design.for_each_nonzero(row, |nonzero| {
                    let position = self.slot(nonzero.variable, nonzero.unit) as u32;
                    add(entry(row, nonzero.level), Item { value: nonzero.value, position, leaf: leaf_of(row) });
                });
            }
        });
        Entries::new(starts, items)
    }

    /// The row of a stack that has one of a variable's units.
    #[inline]
    pub(super) fn slot(&self, variable: usize, unit: usize) -> usize {
        match &self.buckets {
            Some(buckets) => buckets.slots[variable][unit] as usize,
            None => variable * self.design.rows + unit,
        }
    }

    /// The Hessian's structure, which is found on first use.
    pub(super) fn structure(&self, model: &Model<'_>) -> Result<&Structure, Error> {
        self.structure
            .get_or_init(|| with_standard_floats(|| Structure::new(model, self)))
            .as_ref()
            .map_err(Error::clone)
    }
}

pub(super) fn leaf_of(row: usize) -> u32 {
    (row / LEAF_ROWS) as u32
}
