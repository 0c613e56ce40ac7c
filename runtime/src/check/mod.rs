//! `Inputs::check` and `Model::check`: derivatives against differences, reductions against the rows that they reduce, and
//! every device against the others. `Model::first_not_finite` is here too, since it looks at single rows in the same way.

// What the comparisons are made from.
mod array;
mod differences;
mod host_call;
mod kernel;
mod line;
mod neighbours;
mod number;
mod outcome;
mod partials;
mod sample;
mod suspects;

// The comparisons.
mod by_argument;
mod derivatives;
mod devices;
mod model;
mod model_rows;
mod model_slopes;
mod not_finite;
mod reductions;
mod stored;
mod summed;
mod taylor;

pub use kernel::{Place, Purpose, TestedKernel};
pub use outcome::{CheckError, Checked};
use rowjet_abi::ElementType;
use sample::Sample;

use crate::array::numbers::{Numbers, words};
use crate::array::{Sealed, View};
use crate::taylor::Vector;

/// A program, and the sample of rows that it is to be checked on.
#[derive(Debug)]
pub struct Check<'a> {
    /// The program's name.
    pub program: &'static str,
    /// Every kernel of one element type: the orders from 0, and then any others.
    pub kernels: &'a [TestedKernel],
    /// The label of each variable, which is that of one number of an input or a uniform.
    pub variables: &'a [&'static str],
    /// The argument in `taylor(..)`, if there is one.
    pub vector: Option<Vector>,
    /// Whether the program rounds to whole numbers, so that long steps see a slope where its value is a staircase.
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
        let rows = sample.size.len();
        if rows == 0 {
            return Err(CheckError::NoRows { program: self.program });
        }
        let mut checked = Checked::new(self.program, rows, self.kernels.iter().map(TestedKernel::method).collect());
        stored::compare(self, &sample, &mut checked)?;
        derivatives::compare(self, &sample, &mut checked)?;
        by_argument::compare(self, &sample, &mut checked)?;
        taylor::compare(self, &sample, &mut checked)?;
        Ok(checked)
    }

    /// The uniform argument whose numbers start at this position among those of all.
    fn uniform_at(&self, first: usize) -> &Uniform {
        let mut end = 0;
        let ends_after = |uniform: &&Uniform| {
            end += uniform.numbers.len();
            end > first
        };
        self.uniforms.iter().find(ends_after).expect("generated code names one of its own uniforms")
    }
}

/// A uniform argument.
#[derive(Debug)]
pub struct Uniform {
    name: &'static str,
    ty: ElementType,
    dims: &'static [usize],
    /// The bits of each of its numbers.
    numbers: Vec<u64>,
}

impl Uniform {
    /// Copies a value whose array dimensions are `dims`.
    pub fn of<V: Numbers>(name: &'static str, dims: &'static [usize], value: &V) -> Self {
        let numbers = value.flat().iter().map(|number| words::<1>().with(number).items[0]).collect();
        Self { name, ty: V::Element::TYPE, dims, numbers }
    }
}
