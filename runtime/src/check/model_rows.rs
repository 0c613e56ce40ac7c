//! A model's value, computed without a pass: its rows are stored by an ordinary job, and added up here.
//!
//! The order of every operation is the one that the manual gives for a pass, so the bits must be the same.

use rowjet_abi::ElementType;

use super::array::HostArray;
use super::reductions;
use crate::array::{View, ViewMut};
use crate::base::Error;
use crate::device::Device;
use crate::job::{Arguments, Job, Work};
use crate::kernel::{Operand, Words};
use crate::model::{Data, LEAF_ROWS, Model, Source, Term, Variable};
use crate::reduce::Reduce;

/// The model must have a row, and all its data must be in host memory.
pub(super) fn sum_of_rows(model: &Model<'_>, device: &Device, coefficients: &[f64]) -> Result<f64, Error> {
    let values: Vec<f64> = Rows::new(model, coefficients)?.store(device, 0)?[0].floats().collect();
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
}

impl<'a> Rows<'a> {
    pub fn new(model: &'a Model<'a>, coefficients: &'a [f64]) -> Result<Self, Error> {
        let kernel = model.program.orders[0].kernel;
        let arrays = model.arrays.iter().map(|array| HostArray::copy_of(&array.view(kernel)?));
        Ok(Self { model, arrays: arrays.collect::<Result<_, _>>()?, coefficients })
    }

    /// What the kernel of this order gives in each row: the value, and then any derivatives.
    pub fn store(&self, device: &Device, order: usize) -> Result<Vec<HostArray>, Error> {
        let model = self.model;
        let kernel = model.program.orders[order].kernel;
        let sources = kernel.signature.inputs.iter().zip(&model.inputs);
        let inputs: Vec<HostArray> = sources.map(|(operand, source)| self.input(operand, source)).collect();
        let inputs: Vec<View<'_>> = inputs.iter().map(HostArray::view).collect();
        let tables: Vec<View<'_>> = model.tables.iter().map(Data::view).collect();
        let arguments = Arguments::validate(kernel, &inputs, &tables)?;

        let mut words = Words::new();
        kernel.prepare_words(&model.uniform_numbers(self.coefficients), &mut words)?;
        let zeros =
            |output: &Operand| HostArray::zeros(ElementType::F64, &[&arguments.shape[..], output.dims].concat());
        let mut outputs: Vec<HostArray> = kernel.signature.outputs.iter().map(zeros).collect();
        let views: Vec<ViewMut<'_>> = outputs.iter_mut().map(HostArray::view_mut).collect();
        device.run(&Job::new(&arguments, &words, Work::Store, &views)?)?;
        drop(views);
        Ok(outputs)
    }

    /// One of the kernel's inputs, for every row.
    fn input(&self, operand: &Operand, source: &Source) -> HostArray {
        match *source {
            Source::Array(array) => self.arrays[array].clone(),
            Source::Variables(variables) => {
                let shape = [&[self.model.rows()], operand.dims].concat();
                HostArray::of_floats(ElementType::F64, &shape, |position| {
                    let variable = self.model.variables[variables[position % variables.len()]];
                    self.variable(variable, position / variables.len())
                })
            }
        }
    }

    pub fn variable(&self, variable: Variable, row: usize) -> f64 {
        let term = match variable.term {
            Term::Linear { matrix, first } => Some(self.linear_predictor(matrix, first, row)),
            Term::Free(coefficient) => Some(self.coefficients[coefficient]),
            Term::Fixed => None,
        };
        let offset = variable.offset.map(|array| self.number(array, row));
        term.into_iter().chain(offset).reduce(|term, offset| term + offset).unwrap_or_default()
    }

    /// Four fma chains, each over every fourth column, and then their sum.
    fn linear_predictor(&self, matrix: usize, first_coefficient: usize, row: usize) -> f64 {
        let matrix = self.model.matrices[matrix];
        let mut chains = [0.0; 4];
        for column in 0..matrix.width {
            let x = self.number(matrix.array, row * matrix.width + column);
            let chain = &mut chains[column % 4];
            *chain = x.mul_add(self.coefficients[first_coefficient + column], *chain);
        }
        ((chains[0] + chains[1]) + (chains[2] + chains[3])) + 0.0
    }

    /// A number by its row-major position over all rows. An array that has only one row serves them all.
    pub fn number(&self, array: usize, position: usize) -> f64 {
        let array = &self.arrays[array];
        array.float(position % array.len())
    }
}
