//! What the generator accepts and refuses, through its public interface.

mod branches;
mod build;
mod errors;
mod fuzz;
mod limits;
mod mutations;
mod ordinary;
mod reverse;
mod stored;
mod text;
mod vecs;
mod warnings;

use rowjet_codegen::{Declarations, Number};

fn program(body: &str) -> String {
    format!("#[row] fn f(x: f64) -> f64 {{ {body} }}")
}

#[track_caller]
fn accepted(source: &str) -> Declarations {
    match Declarations::parse([("a.rs", source)]) {
        Ok(declarations) => declarations,
        Err(error) => panic!("{error}"),
    }
}

#[track_caller]
fn refused(source: &str) -> String {
    match Declarations::parse([("a.rs", source)]) {
        Ok(_) => panic!("accepted: {source:.200}"),
        Err(error) => error.to_string(),
    }
}

/// The first number of each output of the first program, which takes one `f64`.
fn evaluate(declarations: &Declarations, x: f64) -> Vec<f64> {
    let outputs = declarations.programs()[0].highest_order().evaluate(&[[Number::from(x)]]).unwrap();
    outputs.iter().map(|output| output.first().map_or(0.0, |number| number.to_f64())).collect()
}
