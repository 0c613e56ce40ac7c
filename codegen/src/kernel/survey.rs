//! A kernel's survey, with its facts as the runtime knows them.

use rowjet_abi::Fact;

use super::Kernel;
use super::operands::length_source;
use crate::graph::Op;
use crate::schedule::{Schedule, survey};

impl Kernel {
    /// What its survey reads, and its steps. A kernel whose cost is fixed, and which has no extents, has none.
    pub(crate) fn survey(&self) -> Option<(Vec<Fact>, Schedule)> {
        let first_need = self.columns().len() + 1;
        let survey = survey::of(&self.staged.row, first_need, &*self.library)?;
        let inputs = self.operands().input_arguments;
        let fact = |op| match op {
            Op::Word(word) => Fact::Word(word as usize),
            Op::Len(argument) => Fact::Length(length_source(&self.arguments, argument as usize)),
            Op::Input { argument, element } => {
                Fact::Input { input: inputs.partition_point(|&at| at < argument as usize), column: element as usize }
            }
            _ => unreachable!("a survey reads only words, lengths and inputs"),
        };
        Some((survey.facts.into_iter().map(fact).collect(), survey.schedule))
    }
}
