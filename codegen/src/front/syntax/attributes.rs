//! Finding and validating attributes, and reading `#[derivative(..)]` and doc comments.

use syn::parse::ParseStream;
use syn::{Attribute, Ident, Token};

use super::parse::syntax_error;
use super::{name_of, span_of};
use crate::base::diagnostic::Diagnostic;

/// The attributes of one name, whatever path leads to it.
pub fn find<'a>(attributes: &'a [Attribute], name: &str) -> impl Iterator<Item = &'a Attribute> {
    attributes.iter().filter(move |attribute| attribute.path().segments.last().is_some_and(|last| last.ident == name))
}

/// Refuses an attribute that the generator would otherwise pass over although it changes the meaning.
pub fn validate(file: usize, attribute: &Attribute, on_function: bool) -> Result<(), Diagnostic> {
    let segments = &attribute.path().segments;
    let name = segments.last().map(|last| name_of(&last.ident)).unwrap_or_default();
    let error = |title: String| Diagnostic::new(span_of(file, attribute.path()), title);
    match &*name {
        "row" | "derivative" if on_function => Ok(()),
        "row" | "derivative" => Err(error(format!("`#[{name}]` belongs on a function"))),
        "cfg" | "cfg_attr" => Err(error("conditional compilation is not supported in declarations".into())
            .help("choose between files in build.rs; only `#[cfg(test)]` on a top-level item is understood")),
        "doc" | "allow" | "expect" | "warn" | "deny" | "forbid" | "inline" | "cold" | "must_use" | "derive"
        | "repr" | "deprecated" | "non_exhaustive" | "track_caller" => Ok(()),
        _ if segments.first().is_some_and(|tool| tool.ident == "rustfmt" || tool.ident == "clippy") => Ok(()),
        _ => Err(error(format!("cannot find attribute `{name}`")).suggest(&name, ["row", "derivative", "inline"])),
    }
}

/// The attributes of any of the listed variants.
macro_rules! attributes_of {
    ($value:ident: $kind:ident::{$($variant:ident)*}) => {
        match $value {
            $(syn::$kind::$variant(inner) => &inner.attrs,)*
            _ => &[],
        }
    };
}

pub fn of_item(item: &syn::Item) -> &[Attribute] {
    attributes_of!(item: Item::{Const Enum ExternCrate Fn Impl Macro Mod Static Struct Trait Type Use})
}

/// The attributes of an expression. Those of an unsupported expression do not matter, because it is refused anyway.
pub fn of_expression(expr: &syn::Expr) -> &[Attribute] {
    attributes_of!(expr: Expr::{
        Array Assign Binary Block Break Call Cast Closure Continue Field ForLoop If Index Let Lit Loop Macro Match
        MethodCall Paren Path Range Reference Repeat Return Struct Try Tuple Unary While
    })
}

/// The lines of a doc comment.
pub fn docs(attributes: &[Attribute]) -> Vec<String> {
    let text = |attribute: &Attribute| match &attribute.meta.require_name_value().ok()?.value {
        syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }) => Some(text.value()),
        _ => None,
    };
    let texts: Vec<String> = find(attributes, "doc").filter_map(text).collect();
    // rustc refuses these in a comment: a bare carriage return, and whatever turns the direction of text.
    let refused = |c| matches!(c, '\r' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    texts.iter().flat_map(|text| text.split('\n')).map(|line| line.replace(refused, "")).collect()
}

pub fn is_inline_always(attributes: &[Attribute]) -> bool {
    find(attributes, "inline").any(|inline| inline.meta.require_list().is_ok_and(|l| l.tokens.to_string() == "always"))
}

/// The `name = expression` pairs of `#[derivative(..)]`.
pub fn rules(file: usize, attribute: &Attribute) -> Result<Vec<(Ident, syn::Expr)>, Diagnostic> {
    let rule = |input: ParseStream| {
        let name = input.parse()?;
        input.parse::<Token![=]>()?;
        Ok((name, input.parse()?))
    };
    match attribute.parse_args_with(|input: ParseStream| input.parse_terminated(rule, Token![,])) {
        Ok(rules) => Ok(rules.into_iter().collect()),
        Err(error) => {
            Err(syntax_error(file, &error).help("give each partial: `#[derivative(x = 2.0 * x * y, y = x * x)]`"))
        }
    }
}
