//! Running a kernel's survey on a few rows of a batch, to guess what its rows will cost and need.

use rowjet_abi::{Access, Fact, LengthSource};
use smallvec::SmallVec;

use crate::array::Bound;
use crate::kernel::{Kernel, Needs};

/// One row in so many is sampled, within these limits. So a survey takes a small part of even a tiny call's time.
const ROWS_PER_SAMPLE: usize = 32;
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
        let mut forecast = Forecast { cost: kernel.cost, needs: Needs::new() };
        // The cost of a lone row decides nothing.
        let has_use = rows > 1 || (rows == 1 && !kernel.signature.extents.is_empty());
        let Some(survey) = kernel.survey.filter(|_| has_use) else { return forecast };

        let mut facts = SmallVec::<[u64; 8]>::new();
        let mut varying = SmallVec::<[Varying<'_>; 4]>::new();
        let mut is_hidden = false;
        for (position, &fact) in survey.facts.iter().enumerate() {
            facts.push(match fact {
                Fact::Word(word) => words[word],
                Fact::Length(LengthSource::Table(table)) => arguments.table_length(table) as u64,
                Fact::Length(LengthSource::Input(slice)) => arguments.input(slice).map_or(0, Bound::columns) as u64,
                Fact::Input { input, column } => {
                    let readable = arguments.input(input).and_then(|input| Varying::new(position, input, column));
                    is_hidden |= readable.is_none();
                    varying.extend(readable);
                    // A row whose offsets are hidden is taken to start at 0.
                    let is_end = kernel.signature.inputs[input].access == Access::Offsets && column == 1;
                    if is_end { ragged_length(kernel, arguments, input, rows) as u64 } else { 0 }
                }
            });
        }

        let samples = if varying.is_empty() { 1 } else { (rows / ROWS_PER_SAMPLE).clamp(FEWEST_SAMPLES, MOST_SAMPLES) };
        let spacing = 1.0 / (samples - 1).max(1) as f64;
        let mut total = 0;
        let mut guesses = SmallVec::<[u64; 9]>::from_elem(0, 1 + kernel.signature.extents.len());
        forecast.needs.resize(kernel.signature.extents.len(), 0);
        for sample in 0..samples {
            varying.iter().for_each(|input| facts[input.fact] = input.bits_at(sample as f64 * spacing));
            (survey.guess)(&facts, &mut guesses);
            total += guesses[0].min(GREATEST_COST);
            for (need, &guess) in forecast.needs.iter_mut().zip(&guesses[1..]) {
                *need = (guess as usize).max(*need);
            }
        }
        // Other inputs on the GPU have been taken as zeros, which leaves their loops out.
        let least = if is_hidden { kernel.cost } else { 1 };
        forecast.cost = (total / samples as u64).max(least);
        forecast
    }
}

/// A guess at the entries that a row has between some offsets, without reading those.
///
/// A model's groups are padded to the length of their slices, which none is much shorter than. Other rows get an equal share.
fn ragged_length(kernel: &Kernel, arguments: &impl Surveyed, offsets: usize, rows: usize) -> usize {
    let signature = &kernel.signature;
    let padded_slices = signature.inputs.iter().enumerate().filter(|(_, input)| input.offsets.is_some());
    let padded = |(position, _)| arguments.input(position).map_or(0, Bound::columns);
    let own_table = signature.tables.iter().position(|table| table.offsets == Some(offsets));
    let own_slice = padded_slices.clone().find(|(_, input)| input.offsets == Some(offsets));
    match own_table.map(|table| arguments.table_length(table)) {
        Some(entries) => padded_slices.map(padded).max().unwrap_or(entries / rows).min(entries),
        None => own_slice.map_or(0, padded),
    }
}

/// A fact that is one column of an input in host memory, which has at least one row.
struct Varying<'a> {
    /// Its position among the facts.
    fact: usize,
    input: Bound<'a>,
    first_row: *const u8,
}

impl<'a> Varying<'a> {
    fn new(fact: usize, input: Bound<'a>, column: usize) -> Option<Self> {
        let is_readable = !input.is_resident() && column < input.columns() && !input.batch_shape().contains(&0);
        is_readable.then(|| Varying { fact, input, first_row: input.column(column) })
    }

    /// The number in the row that lies this fraction of the way along every axis.
    fn bits_at(&self, fraction: f64) -> u64 {
        let mut address = self.first_row;
        for (axis, &extent) in self.input.batch_shape().iter().enumerate() {
            let index = ((fraction * extent as f64) as usize).min(extent - 1);
            address = address.wrapping_offset(self.input.view.stride(axis).wrapping_mul(index as isize));
        }
        // SAFETY: every index is within the view, which is in host memory and has aligned elements of this size.
        unsafe {
            match self.input.view.size() {
                8 => address.cast::<u64>().read(),
                4 => address.cast::<u32>().read().into(),
                _ => address.read().into(),
            }
        }
    }
}
