//! Which of a model's parameters each slot of the partials is.

use std::ops::Range;

use super::Error;

/// The coefficients of a cubic.
pub(super) const POWERS: usize = 4;
/// The partials by `a` alone, which come first: ∂a, ∂aa and ∂aaa.
pub(super) const PARTIALS_BY_A: usize = 3;
/// The partials that involve any one parameter.
pub(super) const PARTIALS_BY_PARAMETER: usize = 10;

/// The number of a basis function that no spline has.
const NO_FUNCTION: u32 = u32::MAX;

/// Where b and the splines' coefficients are among a model's parameters. The other slots have zeros for partials.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slots {
    pub(super) count: usize,
    pub(super) b: usize,
    h: Option<Range<usize>>,
    w: Option<Range<usize>>,
}

/// The slots that are given to b or to a spline.
struct Given {
    name: &'static str,
    slots: Range<usize>,
    needed: usize,
}

impl Slots {
    /// `count` parameters, of which the one in slot `b` is b.
    pub fn new(count: usize, b: usize) -> Self {
        Self { count, b, h: None, w: None }
    }

    /// These slots hold the coefficients of h. Without them h is held fixed.
    pub fn h(self, slots: Range<usize>) -> Self {
        Self { h: Some(slots), ..self }
    }

    /// These slots hold the coefficients of w. Without them w is held fixed.
    pub fn w(self, slots: Range<usize>) -> Self {
        Self { w: Some(slots), ..self }
    }

    /// The partials of one cell: 12 + 40 for each parameter.
    pub fn width(&self) -> usize {
        self.count.saturating_mul(PARTIALS_BY_PARAMETER * POWERS).saturating_add(PARTIALS_BY_A * POWERS)
    }

    /// For each slot, the basis function of h that it holds the coefficient of, or one that h does not have.
    pub(super) fn h_functions(&self) -> Vec<u32> {
        self.functions(self.h.clone().unwrap_or_default())
    }

    /// The same for w.
    pub(super) fn w_functions(&self) -> Vec<u32> {
        self.functions(self.w.clone().unwrap_or_default())
    }

    fn functions(&self, slots: Range<usize>) -> Vec<u32> {
        let function = |slot: usize| if slots.contains(&slot) { (slot - slots.start) as u32 } else { NO_FUNCTION };
        (0..self.count).map(function).collect()
    }

    /// Whether the slots suit splines with these numbers of basis functions.
    pub(super) fn validate(&self, h_functions: usize, w_functions: usize) -> Result<(), Error> {
        let mut given = vec![Given { name: "b", slots: self.b..self.b.saturating_add(1), needed: 1 }];
        given.extend(self.h.clone().map(|slots| Given { name: "h", slots, needed: h_functions }));
        given.extend(self.w.clone().map(|slots| Given { name: "w", slots, needed: w_functions }));
        for (position, &Given { name, ref slots, needed }) in given.iter().enumerate() {
            if slots.start > slots.end || slots.end > self.count || slots.len() != needed {
                return Err(Error::Slots { name, slots: slots.clone(), needed, count: self.count });
            }
            for earlier in &given[..position] {
                let shared = earlier.slots.start.max(slots.start)..earlier.slots.end.min(slots.end);
                if !shared.is_empty() {
                    return Err(Error::SharedSlot { first: earlier.name, second: name, slot: shared.start });
                }
            }
        }
        Ok(())
    }
}
