//! A model's value, computed without a pass: its rows are stored by ordinary jobs, and added up here.
//!
//! The order of every operation is the one that the manual gives for a pass, so the bits must be the same.

use std::ops::Range;

use rowjet_abi::{Access, ElementType};

use super::array::HostArray;
use super::reductions;
use crate::array::{View, ViewMut};
use crate::base::Error;
use crate::device::Device;
use crate::job::{Arguments, Job, Work};
use crate::kernel::{Kernel, Operand, Words};
use crate::model::{Addend, Data, LEAF_ROWS, Model, Source};
use crate::reduce::Reduce;

/// The model must have a row, and all its data must be in host memory.
pub(super) fn sum_of_rows(model: &Model<'_>, device: &Device, coefficients: &[f64]) -> Result<f64, Error> {
    let rows = Rows::new(model, coefficients)?;
    let kernel = model.program.orders[0].kernel;
    // Each group is stored by itself, since its slices have a length of their own.
    let step = if model.program.has_groups { 1 } else { model.rows() };
    let mut values = Vec::new();
    for first in (0..model.rows()).step_by(step) {
        let outputs = rows.store(device, kernel, first..first + step).map_err(|error| match error {
            Error::Refused { kernel, row, message } => Error::Refused { kernel, row: row + first as u64, message },
            other => other,
        })?;
        values.extend(outputs[0].floats());
    }
    let leaf_sum = |leaf: &[f64]| leaf.iter().fold(0.0, |sum, value| sum + value).to_bits();
    let leaves: Vec<u64> = values.chunks(LEAF_ROWS).map(leaf_sum).collect();
    Ok(f64::from_bits(reductions::reference(ElementType::F64, Reduce::SUM, &leaves)))
}

/// A model's data at some coefficients. Its tables must be in host memory.
pub(super) struct Rows<'a> {
    model: &'a Model<'a>,
    /// A copy of each of the model's arrays.
    arrays: Vec<HostArray>,
    coefficients: &'a [f64],
    /// The coefficients that a pass takes as sparse.
    sparse: Vec<Range<usize>>,
}

impl<'a> Rows<'a> {
    pub fn new(model: &'a Model<'a>, coefficients: &'a [f64]) -> Result<Self, Error> {
        let kernel = model.program.orders[0].kernel;
        let arrays = model.arrays.iter().map(|array| HostArray::copy_of(&array.view(kernel)?));
        Ok(Self { model, arrays: arrays.collect::<Result<_, _>>()?, coefficients, sparse: model.sparse_ranges() })
    }

    /// What one of the program's kernels gives in some rows, or in one group. Any direction is all ones.
    pub fn store(&self, device: &Device, kernel: &'static Kernel, rows: Range<usize>) -> Result<Vec<HostArray>, Error> {
        let model = self.model;
        let sources = kernel.signature.inputs.iter().zip(&model.inputs);
        let mut inputs: Vec<HostArray> = sources.map(|(operand, source)| self.input(operand, source, &rows)).collect();
        for operand in &kernel.signature.inputs[inputs.len()..] {
            let variable =
                model.program.variables.iter().position(|&name| operand.name.strip_prefix("u_") == Some(name));
            let shape = self.shape(operand, variable.unwrap_or(0), &rows);
            inputs.push(HostArray::of_floats(ElementType::F64, &shape, |_| 1.0));
        }
        let inputs: Vec<View<'_>> = inputs.iter().map(HostArray::view).collect();
        let tables: Vec<View<'_>> = model.tables.iter().map(Data::view).collect();
        let arguments = Arguments::validate(kernel, &inputs, &tables)?;

        let mut words = Words::new();
        kernel.prepare_words(&model.uniform_numbers(self.coefficients), &mut words)?;
        let zeros = |output: &Operand| {
            HostArray::zeros(ElementType::F64, &[&arguments.shape[..], &arguments.output_dims(output)].concat())
        };
        let mut outputs: Vec<HostArray> = kernel.signature.outputs.iter().map(zeros).collect();
        let views: Vec<ViewMut<'_>> = outputs.iter_mut().map(HostArray::view_mut).collect();
        device.run(&Job::new(&arguments, &words, Work::Store, &views)?)?;
        drop(views);
        Ok(outputs)
    }

    /// One of the kernel's inputs, for some rows.
    fn input(&self, operand: &Operand, source: &Source, rows: &Range<usize>) -> HostArray {
        match source {
            &Source::Array(position) => {
                let array = &self.arrays[position];
                match array.shape().strip_suffix(&self.model.arrays[position].dims[..]) {
                    Some([] | [1]) => array.clone(),
                    _ => array.select(&[rows.len()], |row| rows.start + row),
                }
            }
            Source::Variables(variables) => {
                let first_unit = self.model.predictors[variables[0]].units(rows.clone()).start;
                HostArray::of_floats(ElementType::F64, &self.shape(operand, variables[0], rows), |position| {
                    self.variable(variables[position % variables.len()], first_unit + position / variables.len())
                })
            }
        }
    }

    /// The shape of an input that is differentiated by, or of its direction. That of a slice is its variable's.
    fn shape(&self, operand: &Operand, variable: usize, rows: &Range<usize>) -> Vec<usize> {
        match operand.access {
            Access::Slice => vec![1, self.model.predictors[variable].units(rows.clone()).len()],
            _ => [&[rows.len()], operand.dims].concat(),
        }
    }

    /// A variable in one row or observation: its dense terms, then its sparse terms, then its fixed ones.
    pub fn variable(&self, variable: usize, unit: usize) -> f64 {
        let addends = &self.model.predictors[variable].addends;
        let mut terms: Vec<(usize, f64)> = Vec::new();
        for addend in addends {
            let products = self.entries(addend, unit).map(|(coefficient, x)| (x, self.coefficients[coefficient]));
            terms.push(match *addend {
                Addend::Fixed(array) => (2, self.number(array, unit)),
                _ if addend.is_sparse(&self.sparse) => (1, running_sums::<1>(products)[0] + 0.0),
                Addend::Free(index) if self.model.is_fused(0) => (0, self.coefficients[index]),
                _ => {
                    let sums = running_sums::<4>(products);
                    (0, ((sums[0] + sums[1]) + (sums[2] + sums[3])) + 0.0)
                }
            });
        }
        terms.sort_by_key(|&(rank, _)| rank);
        terms.into_iter().map(|(_, term)| term).reduce(|sum, term| sum + term).unwrap_or_default()
    }

    /// The coefficients that a term has in one row or observation, each with the number that multiplies it.
    pub fn entries(&self, addend: &Addend, unit: usize) -> impl Iterator<Item = (usize, f64)> + use<> {
        let entries: Vec<(usize, f64)> = match *addend {
            Addend::Linear { array, first, width } => {
                (0..width).map(|column| (first + column, self.number(array, unit * width + column))).collect()
            }
            Addend::Sparse(ref term) => {
                term.items(unit..unit + 1).iter().map(|item| (item.position as usize, item.value)).collect()
            }
            Addend::Free(index) => vec![(index, 1.0)],
            Addend::Fixed(_) => Vec::new(),
        };
        entries.into_iter()
    }

    /// A number by its row-major position over all rows. An array that has only one row serves them all.
    fn number(&self, array: usize, position: usize) -> f64 {
        let array = &self.arrays[array];
        array.float(position % array.len())
    }
}

/// `N` running sums, which take the products in turn.
fn running_sums<const N: usize>(products: impl Iterator<Item = (f64, f64)>) -> [f64; N] {
    let mut sums = [0.0; N];
    for (position, (x, coefficient)) in products.enumerate() {
        sums[position % N] = rowjet_abi::fma_f64(x, coefficient, sums[position % N]);
    }
    sums
}
