//! A model's rows as plain arrays on the host, which can be sent elsewhere and joined to other rows.

use std::ops::Range;
use std::sync::Arc;

use rowjet_abi::{Access, ElementType};

use super::parts::SparseTerm;
use super::staged::{Item, Lists};
use super::{Addend, Array, Data, Model, Predictor, Source, Viewable};
use crate::array::{Packed, View};
use crate::base::{Error, PartError};
use crate::reduce::part::format::damaged;
use crate::resident::packed_on_host;

/// All that varies by row. Nothing is broadcast, and offsets are kept as counts, so rows are joined by concatenating.
///
/// | For each | There is |
/// |---|---|
/// | Variable that is a slice | Each row's count of observations |
/// | Sparse term of that variable | Each row's or observation's count of entries; their coefficients; their values |
/// | Array | Its value for each row or observation. For offsets, each row's count of entries |
/// | Table of a ragged slice | The rows' entries |
#[derive(Clone, Debug, Default)]
pub(super) struct Portable(pub Vec<Packed>);

impl Portable {
    /// Copies a model that has some rows. `first_row` is for messages.
    pub fn of(model: &Model<'_>, first_row: u64) -> Result<Self, Error> {
        let mut arrays = Vec::new();
        for predictor in &model.predictors {
            if let Some(bounds) = &predictor.bounds {
                arrays.push(counts(bounds.windows(2).map(|pair| pair[1] - pair[0])));
            }
            let units = predictor.units(0..model.rows);
            for term in predictor.sparse_terms() {
                let items = term.items(units.clone());
                arrays.push(counts(units.clone().map(|unit| term.items(unit..unit + 1).len())));
                arrays.push(counts(items.iter().map(|item| item.position as usize)));
                arrays
                    .push(Packed::of_words(ElementType::F64, items.iter().map(|item| item.value.to_bits()).collect()));
            }
        }

        // Each row's entries, for the arrays that are offsets.
        let mut ranges = vec![Vec::new(); model.arrays.len()];
        for (position, array) in model.arrays.iter().enumerate() {
            let copy = model.copy_array(position)?;
            if !array.is_offsets() {
                arrays.push(copy);
                continue;
            }
            let tables = (0..model.tables.len()).filter(|&table| model.offsets_of(table) == Some(position));
            let entries = tables.map(|table| model.tables[table].view().shape()[0]).min().unwrap_or(usize::MAX);
            let pairs = copy.words().as_chunks().0.iter();
            ranges[position] = pairs.map(|&[start, end]| start as usize..end as usize).collect();
            if let Some(row) = ranges[position].iter().position(|own| own.start > own.end || own.end > entries) {
                return Err(PartError::Offsets { argument: array.name, row: first_row + row as u64 }.into());
            }
            arrays.push(counts(ranges[position].iter().map(Range::len)));
        }
        for (table, data) in model.tables.iter().enumerate() {
            arrays.extend(model.offsets_of(table).map(|offsets| gather(&data.view(), &ranges[offsets])).transpose()?);
        }
        Ok(Self(arrays))
    }

    /// Adds the rows that follow these.
    pub fn append(&mut self, next: &Self) -> Result<(), Error> {
        PartError::expect_same("the number of arrays", &next.0.len(), &self.0.len())?;
        for (own, more) in self.0.iter_mut().zip(&next.0) {
            *own = concatenate(own, more)?;
        }
        Ok(())
    }

    /// A model of so many rows. The first of them must have been copied from `like`, and the others are checked here.
    pub fn into_model<'a>(self, like: &Model<'a>, rows: usize) -> Result<Model<'a>, Error> {
        let mut remaining = Remaining(self.0.into_iter());
        let predictors = like.predictors.iter().map(|predictor| remaining.predictor(predictor, rows));
        let predictors = predictors.collect::<Result<Vec<_>, _>>()?;

        let mut data = Vec::new();
        let mut entries = vec![0; like.arrays.len()];
        for (position, array) in like.arrays.iter().enumerate() {
            data.push(if array.is_offsets() {
                let offsets = remaining.offsets(rows)?;
                entries[position] = offsets[rows];
                Data::new::<usize>(offsets)
            } else {
                Data::of(remaining.take(units_of(position, &predictors, rows)?.len())?)
            });
        }
        let mut tables = like.tables.clone();
        for (position, table) in tables.iter_mut().enumerate() {
            if let Some(offsets) = like.offsets_of(position) {
                *table = Data::of(remaining.take(entries[offsets])?);
            }
        }
        let model = Model { rows, ..like.with_parts(data, tables, predictors) };
        // The offsets of a ragged variable are also its bounds.
        for (variable, predictor) in model.predictors.iter().enumerate() {
            if let Some(offsets) = model.offsets_of_variable(variable) {
                let offsets = packed_on_host(&model.arrays[offsets].data.view())?;
                let bounds = predictor.bounds.iter().flatten().map(|&bound| bound as u64);
                bounds.eq(offsets.words().iter().copied()).then_some(()).ok_or_else(inconsistent)?;
            }
        }
        Ok(model)
    }
}

/// The arrays that have yet to be made into a model.
struct Remaining(std::vec::IntoIter<Packed>);

impl Remaining {
    /// The next, which must have this length.
    fn take(&mut self, len: usize) -> Result<Packed, Error> {
        self.0.next().filter(|array| array.shape()[0] == len).ok_or_else(inconsistent)
    }

    /// The offsets that the next array's counts make.
    fn offsets(&mut self, len: usize) -> Result<Vec<usize>, Error> {
        let mut offsets = vec![0_usize];
        for &count in self.take(len)?.words() {
            offsets.push(offsets[offsets.len() - 1].checked_add(count as usize).ok_or_else(inconsistent)?);
        }
        Ok(offsets)
    }

    fn predictor(&mut self, like: &Predictor, rows: usize) -> Result<Predictor, Error> {
        let bounds = like.bounds.as_ref().map(|_| self.offsets(rows)).transpose()?;
        let units = bounds.as_ref().map_or(rows, |bounds| bounds[rows]);
        let addends = like.addends.iter().map(|addend| match addend {
            Addend::Sparse(term) => self.sparse_term(term.coefficients.clone(), units).map(Addend::Sparse),
            other => Ok(other.clone()),
        });
        Ok(Predictor { addends: addends.collect::<Result<_, _>>()?, bounds })
    }

    fn sparse_term(&mut self, coefficients: Range<usize>, units: usize) -> Result<SparseTerm, Error> {
        let starts = self.offsets(units)?;
        let positions = self.take(starts[units])?;
        let values = self.take(starts[units])?;
        if !positions.words().iter().all(|&position| coefficients.contains(&(position as usize))) {
            return Err(inconsistent());
        }
        let item =
            |(&position, &bits): (&u64, &u64)| Item { value: f64::from_bits(bits), position: position as u32, leaf: 0 };
        let items = positions.words().iter().zip(values.words()).map(item).collect();
        Ok(SparseTerm { rows: Arc::new(Lists::new(starts, items)), first_row: 0, coefficients })
    }
}

impl Model<'_> {
    /// An array's value for each of the model's rows or observations. Offsets give a start and an end.
    fn copy_array(&self, position: usize) -> Result<Packed, Error> {
        let array = &self.arrays[position];
        let units = units_of(position, &self.predictors, self.rows)?;
        let mut view = array.view(self.program.orders[0].kernel)?;
        if let Some([] | [1]) = view.shape().strip_suffix(&array.dims[..]) {
            view.layout = view.layout.broadcast(&[&[units.end], &array.dims[..]].concat())?;
        }
        packed_on_host(&view.rows(units))
    }

    /// Which of the arrays has the offsets of a table, if that belongs to a ragged slice.
    pub(super) fn offsets_of(&self, table: usize) -> Option<usize> {
        self.array_of(self.program.orders[0].kernel.signature.tables[table].offsets?)
    }

    /// The same, for a variable.
    fn offsets_of_variable(&self, variable: usize) -> Option<usize> {
        let is_its_own = |source: &Source| matches!(source, Source::Variables(own) if own.contains(&variable));
        let input = self.inputs.iter().position(is_its_own)?;
        self.array_of(self.program.orders[0].kernel.signature.inputs[input].offsets?)
    }

    fn array_of(&self, input: usize) -> Option<usize> {
        if let Source::Array(array) = self.inputs[input] { Some(array) } else { None }
    }

    /// The observations that each row has, if a variable is a slice and is not ragged. The model must have a row.
    pub(super) fn slice_length(&self, variable: usize) -> Option<usize> {
        let predictor = &self.predictors[variable];
        (predictor.bounds.is_some() && self.offsets_of_variable(variable).is_none())
            .then(|| predictor.units(0..1).len())
    }
}

impl Array<'_> {
    fn is_offsets(&self) -> bool {
        self.operand.is_some_and(|operand| operand.access == Access::Offsets)
    }
}

impl Viewable for Packed {
    fn view(&self) -> View<'_> {
        Packed::view(self)
    }
}

/// Which of its rows an array has in use: those of the model, or the observations of the slices that it serves.
fn units_of(array: usize, predictors: &[Predictor], rows: usize) -> Result<Range<usize>, PartError> {
    let is_its_term =
        |addend: &Addend| matches!(*addend, Addend::Linear { array: it, .. } | Addend::Fixed(it) if it == array);
    let users = predictors.iter().filter(|predictor| predictor.addends.iter().any(is_its_term));
    let mut units = users.map(|predictor| predictor.units(0..rows));
    let first = units.next().unwrap_or(0..rows);
    units.try_for_each(|other| {
        PartError::expect_same("the observations of slices with one design matrix", &other, &first)
    })?;
    Ok(first)
}

fn inconsistent() -> Error {
    damaged("an edge's arrays do not agree with each other")
}

fn counts(counts: impl Iterator<Item = usize>) -> Packed {
    Packed::of_words(ElementType::Usize, counts.map(|count| count as u64).collect())
}

/// The entries of each row in turn. The ranges follow one another, or are all the same.
fn gather(entries: &View<'_>, ranges: &[Range<usize>]) -> Result<Packed, Error> {
    let start = ranges[0].start;
    let reached = packed_on_host(&entries.rows(start..ranges[ranges.len() - 1].end))?;
    let entry_shape = &entries.shape()[1..];
    let entry_bytes = entry_shape.iter().product::<usize>() * entries.size();
    let count = ranges.iter().map(Range::len).sum();
    let mut gathered = Packed::zeros(entries.ty, &[&[count], entry_shape].concat())?;
    let bytes =
        |range: &Range<usize>| &reached.bytes()[(range.start - start) * entry_bytes..][..range.len() * entry_bytes];
    gathered.bytes_mut().iter_mut().zip(ranges.iter().flat_map(bytes)).for_each(|(to, &from)| *to = from);
    Ok(gathered)
}

/// Joins two arrays along their first axis.
fn concatenate(first: &Packed, second: &Packed) -> Result<Packed, Error> {
    PartError::expect_same("the type of an argument", &second.ty(), &first.ty())?;
    let (count, dims) = second.shape().split_first().ok_or_else(inconsistent)?;
    PartError::expect_same("the shape of an argument in a row", dims, &first.shape()[1..])?;
    let mut joined = Packed::zeros(first.ty(), &[&[first.shape()[0] + count], dims].concat())?;
    let (left, right) = joined.bytes_mut().split_at_mut(first.bytes().len());
    left.copy_from_slice(first.bytes());
    right.copy_from_slice(second.bytes());
    Ok(joined)
}
