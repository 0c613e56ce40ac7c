//! Compiling random programs as they ask to be compiled. The build scripts include this file too.

use rowjet_codegen::testing::{self, Choices, Method, Storage};
use rowjet_codegen::{Declarations, Error};
use rowjet_random_programs::{Forcing, Mode};

pub fn parse(source: &str, forcing: Forcing) -> Result<Declarations, Error> {
    let storage = forcing.in_memory.then_some(Storage::Long);
    let method = match forcing.mode {
        Mode::AsChosen => None,
        Mode::Reverse => Some(Method::Reverse),
        Mode::Looped => Some(Method::Looped),
    };
    let mut declarations = testing::parse_choosing(source, Choices { storage, method })?;
    if forcing.branches {
        testing::branch_eagerly(&mut declarations);
    }
    Ok(declarations)
}
