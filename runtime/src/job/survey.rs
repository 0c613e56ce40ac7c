//! Running a kernel's survey on a few rows of a batch, to guess what its rows will cost and need.

use rowjet_abi::{Fact, LengthSource};
use smallvec::SmallVec;

use crate::array::Bound;
use crate::kernel::{Kernel, Needs};

/// One row in so many is sampled, within these limits. So a survey takes a small part of even a tiny call's time.
const ROWS_PER_SAMPLE: usize = 8;
const FEWEST_SAMPLES: usize = 2;
const MOST_SAMPLES: usize = 16;

/// A row that costs this much is worth a thread of its own many times over. The limit keeps sums of costs from overflowing.
pub(crate) const GREATEST_COST: u64 = u32::MAX as u64;

/// What is expected of a batch's rows.
pub(crate) struct Forecast {
    /// The mean machine operations for one row.
    pub cost: u64,
    /// The greatest need of each extent.
    pub needs: Needs,
}

/// A kernel's arguments, as a survey reads them.
pub(crate) trait Surveyed {
    /// The array of an input that holds integers or `bool`s, or is a slice.
    fn input(&self, position: usize) -> Option<Bound<'_>>;

    fn table_length(&self, position: usize) -> usize;
}

impl Forecast {
    #[inline]
    pub fn new(kernel: &Kernel, words: &[u64], arguments: &impl Surveyed, rows: usize) -> Forecast {
        let usual = Forecast { cost: kernel.cost, needs: Needs::new() };
        // The cost of a lone row decides nothing.
        let has_use = rows > 1 || (rows == 1 && !kernel.signature.extents.is_empty());
        let Some(survey) = kernel.survey.filter(|_| has_use) else { return usual };

        let inputs = survey.facts.iter().filter_map(|fact| match *fact {
            Fact::Input { input, .. } => arguments.input(input),
            _ => None,
        });
        let is_hidden = inputs.clone().any(Bound::is_resident);
        let varies = !is_hidden && inputs.flat_map(Bound::batch_shape).any(|&extent| extent > 1);
        let samples = if varies { (rows / ROWS_PER_SAMPLE).clamp(FEWEST_SAMPLES, MOST_SAMPLES) } else { 1 };

        let mut total = 0;
        let mut needs = Needs::from_elem(0, kernel.signature.extents.len());
        let mut guesses = SmallVec::<[u64; 16]>::from_elem(0, 1 + needs.len());
        for number in 0..samples {
            let sample = Sample { number, of: samples };
            let facts: SmallVec<[u64; 16]> =
                survey.facts.iter().map(|&fact| sample.read(fact, words, arguments)).collect();
            (survey.guess)(&facts, &mut guesses);
            total += guesses[0].min(GREATEST_COST);
            for (need, &guess) in needs.iter_mut().zip(&guesses[1..]) {
                *need = usize::try_from(guess).unwrap_or(usize::MAX).max(*need);
            }
        }
        // Inputs on the GPU have been taken as zeros, which leaves their loops out.
        let least = if is_hidden { usual.cost } else { 1 };
        Forecast { cost: (total / samples as u64).max(least), needs }
    }
}

/// One of some rows that are evenly spread along the batch's diagonal, from its first row to its last.
#[derive(Clone, Copy)]
struct Sample {
    number: usize,
    of: usize,
}

impl Sample {
    fn read(self, fact: Fact, words: &[u64], arguments: &impl Surveyed) -> u64 {
        match fact {
            Fact::Word(word) => words[word],
            Fact::Length(LengthSource::Table(table)) => arguments.table_length(table) as u64,
            Fact::Length(LengthSource::Input(slice)) => arguments.input(slice).map_or(0, Bound::columns) as u64,
            Fact::Input { input, column } => arguments.input(input).and_then(|it| self.bits(it, column)).unwrap_or(0),
        }
    }

    /// The bits of one number of this row, if the host can read it.
    fn bits(self, input: Bound<'_>, column: usize) -> Option<u64> {
        if input.is_resident() || column >= input.columns() {
            return None;
        }
        let mut address = input.column(column);
        for (axis, &extent) in input.batch_shape().iter().enumerate() {
            let last = extent.checked_sub(1)?;
            let index = (last.saturating_mul(self.number) / (self.of - 1).max(1)).min(last);
            address = address.wrapping_offset(input.view.stride(axis).wrapping_mul(index as isize));
        }
        // SAFETY: every index is within the view, which is in host memory and has aligned elements of this size.
        unsafe {
            match input.view.size() {
                1 => Some(address.read().into()),
                4 => Some(address.cast::<u32>().read().into()),
                8 => Some(address.cast::<u64>().read()),
                _ => None,
            }
        }
    }
}
