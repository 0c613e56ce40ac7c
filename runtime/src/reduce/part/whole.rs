//! The result of parts that have all been joined.

use ndarray::ArrayD;

use super::Subject;
use crate::array::{Element, Packed};
use crate::base::{Error, PartError};

/// The result of all the rows, from [`Part::finish`](crate::Part::finish).
///
/// Take a reduction's results by [`output`](Self::output), and those of a model's pass by [`sums`](Self::sums).
#[derive(Clone, Debug)]
pub struct Whole {
    pub(crate) subject: Subject,
    /// One for each of the outputs.
    pub(crate) results: Vec<Packed>,
}

impl Whole {
    /// The names of the outputs. For a reduction they are the fields of what the `_reduced` method returns.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.subject.outputs.iter().map(|output| output.name.as_str())
    }

    /// The output of this name, whose elements must be `T`.
    pub fn output<T: Element>(&self, name: &str) -> Result<ArrayD<T>, Error> {
        let Some(position) = self.names().position(|known| known == name) else {
            let expected = format!("one of {:?}", Vec::from_iter(self.names()));
            return Err(
                PartError::Mismatch { what: "the name of an output", found: format!("{name:?}"), expected }.into()
            );
        };
        PartError::expect_same("whether an output is sparse", &false, &self.subject.outputs[position].is_sparse)?;
        let result = &self.results[position];
        PartError::expect_same("the type of an output", &T::TYPE, &result.ty())?;
        result.to_array()
    }
}
