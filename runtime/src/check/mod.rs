//! `Inputs::check`: a program's derivatives against differences, and its devices against each other.

mod batch;
mod derivatives;
mod devices;
mod differences;
mod line;
mod number;
mod outcome;
mod partials;
mod row;
mod sample;
mod taylor;

pub use outcome::{CheckError, Checked};
use sample::Sample;

use crate::array::numbers::Numbers;
use crate::array::{Sparsity, View};
use crate::base::Error;
use crate::kernel::{Compiled, Kernel, OneRow, Plan, one_row};
use rowjet_abi::ElementType;

/// A program and the sample that it is to be checked on.
#[derive(Debug)]
pub struct Check<'a> {
    /// The program's name.
    pub program: &'static str,
    /// Every kernel of one element type: the orders from 0, and then any others.
    pub kernels: &'a [Subject],
    /// The label of each variable, which is that of one number of an input or a uniform.
    pub variables: &'a [&'static str],
    /// Whether the program rounds to whole numbers, which from afar looks like a slope.
    pub rounds: bool,
    /// One view for each input of the first kernel.
    pub inputs: &'a [View<'a>],
    /// One view for each table.
    pub tables: &'a [View<'a>],
    /// The uniform arguments.
    pub uniforms: &'a [Uniform],
}

impl Check<'_> {
    /// Compares the devices first, since differences mean little on one that is wrong.
    pub fn run(&self) -> Result<Checked, CheckError> {
        let sample = Sample::new(self)?;
        if sample.len() == 0 {
            return Err(CheckError::NoRows { program: self.program });
        }
        let mut checked = Checked::new(self.program, sample.len(), self.kernels);
        devices::compare(self, &sample, &mut checked)?;
        derivatives::compare(self, &sample, &mut checked)?;
        taylor::compare(self, &sample, &mut checked)?;
        Ok(checked)
    }
}

/// One kernel, with what its derivatives mean.
#[derive(Debug)]
pub struct Subject {
    plan: Plan,
    purpose: Purpose,
    /// One for each block of derivatives; those are its last outputs, short of the updates.
    blocks: Vec<&'static Sparsity>,
    one_row: unsafe fn(&OneRow<'_>) -> Result<(), Error>,
}

impl Subject {
    /// The kernel that `K` is the code of.
    pub fn of<K: Compiled>(purpose: Purpose, blocks: &[&'static Sparsity]) -> Self {
        Self { plan: Plan::of::<K>(), purpose, blocks: blocks.to_vec(), one_row: one_row::<K> }
    }

    /// The kernel that takes the program's own arguments.
    fn kernel(&self) -> &'static Kernel {
        self.plan.first()
    }

    /// How many directions it takes, after the program's own inputs.
    fn directions(&self) -> usize {
        if let Purpose::Contraction(order) = self.purpose { order / 2 } else { 0 }
    }
}

/// What a kernel computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The value and every partial up to this order.
    Order(usize),
    /// The derivative of this order, contracted with one direction, or with two if it is the fourth.
    Contraction(usize),
    /// Some partials, with or without the value.
    Chosen,
    /// One of the kernels of `taylor(..)`, of which the first gives the coefficients along given directions.
    Taylor {
        /// Which table is the vector.
        vector: usize,
    },
}

/// A uniform argument.
#[derive(Debug)]
pub struct Uniform {
    name: &'static str,
    ty: ElementType,
    dims: &'static [usize],
    numbers: Vec<u64>,
}

impl Uniform {
    /// Copies a value whose array dimensions are `dims`.
    pub fn of<V: Numbers>(name: &'static str, dims: &'static [usize], value: &V) -> Self {
        let numbers =
            value.flat().iter().map(|number| crate::array::numbers::words::<1>().with(number).items[0]).collect();
        Self { name, ty: <V::Element as crate::array::Sealed>::TYPE, dims, numbers }
    }
}

/// Each number of an array as it would be written: `x[1][0]`.
fn labels(name: &str, dims: &[usize]) -> impl Iterator<Item = String> {
    use ndarray::Dimension;
    let label = move |index: ndarray::IxDyn| index.slice().iter().fold(name.into(), |all, at| format!("{all}[{at}]"));
    ndarray::indices(dims).into_iter().map(label)
}
