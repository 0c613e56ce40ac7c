//! Finding a model's rows and its groups' observations from the shapes of its data, which must agree.

use rowjet_abi::{Access, CHECK_BITS};

use super::indices::{Fault, bounds};
use super::parts::{Addend, Array};
use super::{Model, Source};
use crate::base::Error;

/// The length of some data along its first axis, with its argument's name. Data that is broadcast has none.
type Length = (&'static str, usize);

/// The rows that all data has, or broadcasts to.
pub(super) fn rows(model: &Model<'_>) -> Result<usize, Error> {
    let mut lengths = Vec::new();
    for array in model.arrays.iter().filter(|array| !array.is_observed) {
        lengths.extend(length(model, array)?);
    }
    for variable in (0..model.predictors.len()).filter(|&variable| model.predictors[variable].bounds.is_none()) {
        lengths.extend(sparse_lengths(model, variable));
    }
    let rows = common(model, &lengths)?.unwrap_or(1);
    // A refusal is one word, which has the row's number and the number of the check that failed.
    let row_bits = u64::BITS - CHECK_BITS;
    if rows >> row_bits == 0 { Ok(rows) } else { Err(Error::TooLarge { shape: vec![rows] }) }
}

/// Gives each slice that is differentiated by its bounds, and checks the offsets of every ragged slice.
pub(super) fn divide_observations(model: &mut Model<'_>) -> Result<(), Error> {
    let kernel = model.program.name;
    let signature = &model.program.orders[0].kernel.signature;
    let invalid = |argument, fault| match fault {
        Fault::Invalid(cause) => Error::InvalidBinding { kernel, argument, cause },
        Fault::Other(error) => error,
    };
    let offsets = |model: &Model<'_>, input: usize, len: usize, things: &str| {
        let Source::Array(array) = model.inputs[input] else { return Err(model.program.orders[0].kernel.mismatch()) };
        let Array { name, data, .. } = &model.arrays[array];
        bounds(data, len, things).map_err(|fault| invalid(*name, fault))
    };
    for (operand, table) in signature.tables.iter().zip(&model.tables) {
        let things = format!("entries of `{}`", operand.name);
        operand.offsets.map(|input| offsets(model, input, table.view().shape()[0], &things)).transpose()?;
    }

    let rows = model.rows;
    for (position, operand) in signature.inputs.iter().enumerate().filter(|(_, it)| it.access == Access::Slice) {
        let Source::Variables(variables) = &model.inputs[position] else { continue };
        let variable = variables[0];
        let observations = observations(model, variable)?;
        let refuse = |cause: String| invalid(operand.name, cause.into());
        let own = match operand.offsets {
            Some(input) => {
                let things = format!("observations of `{}`", operand.name);
                offsets(model, input, observations.unwrap_or(usize::MAX), &things)?
            }
            None => {
                // Data of one row is broadcast, unless the one row can have no other observation.
                let is_one =
                    rows == 1 && model.predictors[variable].addends.iter().any(|it| !matches!(it, Addend::Free(_)));
                let Some(observations) = observations.or(is_one.then_some(1)) else {
                    return Err(refuse("none of its terms has a row for each observation, so it has no length".into()));
                };
                if !observations.is_multiple_of(rows) {
                    return Err(refuse(format!("its {observations} observations do not divide into {rows} rows")));
                }
                model.expect_at_most("groups", rows, u32::MAX as usize)?;
                (0..=rows).map(|row| row * (observations / rows.max(1))).collect()
            }
        };
        if own.len() != rows + 1 {
            return Err(refuse(format!("it has {} offsets, but needs one more than the {rows} rows", own.len())));
        }
        model.predictors[variable].bounds = Some(own);
    }
    Ok(())
}

/// The observations of a slice's terms; `None` if each has one value for all.
fn observations(model: &Model<'_>, variable: usize) -> Result<Option<usize>, Error> {
    let mut lengths = Vec::new();
    for addend in &model.predictors[variable].addends {
        if let Addend::Linear { array, .. } | Addend::Fixed(array) = *addend {
            lengths.extend(length(model, &model.arrays[array])?);
        }
    }
    lengths.extend(sparse_lengths(model, variable));
    common(model, &lengths)
}

fn length(model: &Model<'_>, array: &Array<'_>) -> Result<Option<Length>, Error> {
    let view = array.view(model.program.orders[0].kernel)?;
    match view.shape().strip_suffix(&array.dims[..]) {
        Some([] | [1]) => Ok(None),
        Some(&[rows]) => Ok(Some((array.name, rows))),
        _ => Err(Error::ColumnShape {
            kernel: model.program.name,
            argument: array.name,
            shape: view.shape().to_vec(),
            dims: array.dims.to_vec(),
        }),
    }
}

fn sparse_lengths(model: &Model<'_>, variable: usize) -> impl Iterator<Item = Length> {
    let name = model.program.variables[variable];
    model.predictors[variable].sparse_terms().map(move |term| (name, term.rows.len()))
}

/// The length that they all have.
fn common(model: &Model<'_>, lengths: &[Length]) -> Result<Option<usize>, Error> {
    let Some(&(first, expected)) = lengths.first() else { return Ok(None) };
    match lengths.iter().find(|&&(_, len)| len != expected) {
        None => Ok(Some(expected)),
        Some(&(second, len)) => Err(Error::Broadcast {
            kernel: model.program.name,
            first,
            first_shape: vec![expected],
            second,
            second_shape: vec![len],
        }),
    }
}
