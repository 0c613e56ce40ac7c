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

use proc_macro2::TokenTree;
use rowjet_codegen::{Declarations, Number, Target};
use syn::{Item, ItemMacro, ItemMod};

fn program(body: &str) -> String {
    format!("#[row] fn f(x: f64) -> f64 {{ {body} }}")
}

/// Parses the generated Rust. syn keeps a macro's body as tokens, so that of `arithmetic!` is parsed by itself.
#[track_caller]
fn assert_rust_parses(declarations: &Declarations) {
    /// Gives the number of bodies among some items, at any depth.
    fn parse_bodies(items: &[Item]) -> usize {
        let parse = |item: &Item| match item {
            Item::Mod(ItemMod { content: Some((_, items)), .. }) => parse_bodies(items),
            Item::Macro(ItemMacro { ident: Some(name), mac, .. }) if name == "arithmetic" => {
                let Some(TokenTree::Group(body)) = mac.tokens.clone().into_iter().last() else { return 0 };
                syn::parse2::<syn::File>(body.stream()).unwrap();
                1
            }
            _ => 0,
        };
        items.iter().map(parse).sum()
    }

    let file = syn::parse_file(&declarations.emit(Target::Rust)).unwrap();
    assert_eq!(parse_bodies(&file.items), declarations.programs().len(), "each program has its arithmetic");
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
