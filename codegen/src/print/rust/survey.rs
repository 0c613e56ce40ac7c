//! A kernel's survey: its function, and its description for the runtime.

use quote::quote;
use rowjet_abi::Fact;

use super::body::Body;
use super::items;
use crate::kernel::Kernel;
use crate::print::listing::Results;
use crate::print::names::Parameters;

/// The texts of `kernel.rs` for the survey.
pub struct SurveyCode {
    pub function: String,
    pub description: String,
}

impl SurveyCode {
    pub fn new(kernel: &Kernel) -> SurveyCode {
        let Some((facts, schedule)) = kernel.survey() else {
            return SurveyCode { function: String::new(), description: "None".into() };
        };
        let body = Body::new(&kernel.library, None, &Parameters::default(), &Results::Words).print(&schedule);
        let facts: Vec<String> = facts.into_iter().map(fact).collect();
        SurveyCode {
            function: format!("\n{}", items(quote!(fn survey<S: Simd>(uniforms: &[u64], words: &mut [u64]) { #body }))),
            description: format!("Some(rt::Survey {{ facts: &[{}], guess: survey::<OneLane> }})", facts.join(", ")),
        }
    }
}

fn fact(fact: Fact) -> String {
    match fact {
        Fact::Length(source) => format!("rt::Fact::Length(rt::LengthSource::{source:?})"),
        other => format!("rt::Fact::{other:?}"),
    }
}
