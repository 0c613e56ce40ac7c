//! Reading `#[row(..)]`, and matching the names in it with the function's parameters.

use syn::parse::ParseStream;
use syn::{Attribute, Ident, Token};

use super::rules::{self, Parameter};
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::limits;
use crate::base::number::Scalar;
use crate::front::syntax::name_of;
use crate::front::syntax::parse::syntax_error;
use crate::hir::{Generic, Options, Warning};

const OPTIONS: [&str; 15] = [
    "wrt",
    "uniform",
    "per_row",
    "per_column",
    "order",
    "contract",
    "partials",
    "dense",
    "slices",
    "ragged",
    "taylor",
    "types",
    "constants",
    "max_iterations",
    "allow",
];
/// What `contract(..)` may list, by rising order of the derivative.
const CONTRACTIONS: [&str; 4] = ["jacobian", "hessian", "third", "fourth"];

/// `#[row(..)]` as written, before its names are matched with parameters.
#[derive(Default)]
pub struct Written {
    file: usize,
    /// The name of each option, in the order written.
    pub keys: Vec<Ident>,
    pub wrt: Vec<Ident>,
    uniform: Vec<Ident>,
    per_row: Vec<Ident>,
    per_column: Vec<Ident>,
    slices: Vec<Ident>,
    ragged: Vec<Ident>,
    order: Option<syn::LitInt>,
    contract: Vec<Ident>,
    partials: Vec<Vec<Ident>>,
    dense: Vec<Vec<Ident>>,
    pub taylor: Vec<Ident>,
    pub types: Vec<Scalar>,
    constants: Vec<(Ident, i128)>,
    max_iterations: Option<syn::LitInt>,
    allow: Vec<Ident>,
}

impl Written {
    pub fn parse(file: usize, attribute: &Attribute) -> Result<Written, Diagnostic> {
        let mut written = Written { file, ..Written::default() };
        if matches!(attribute.meta, syn::Meta::Path(_)) {
            return Ok(written);
        }
        let mut types = Vec::new();
        let parsed = attribute.parse_args_with(|input: ParseStream| {
            while !input.is_empty() {
                let key: Ident = input.parse()?;
                written.keys.push(key.clone());
                match &*key.to_string() {
                    "wrt" => written.wrt = names(input)?,
                    "uniform" => written.uniform = names(input)?,
                    "per_row" => written.per_row = names(input)?,
                    "per_column" => written.per_column = names(input)?,
                    "slices" => written.slices = names(input)?,
                    "ragged" => written.ragged = names(input)?,
                    "contract" => written.contract = names(input)?,
                    "taylor" => written.taylor = names(input)?,
                    "types" => types = names(input)?,
                    "allow" => written.allow = names(input)?,
                    "constants" => written.constants = named_integers(input)?,
                    "max_iterations" => {
                        written.max_iterations = Some(input.parse::<Token![=]>().and_then(|_| input.parse())?);
                    }
                    "order" => written.order = Some(input.parse::<Token![=]>().and_then(|_| input.parse())?),
                    "partials" | "dense" => {
                        let list;
                        syn::parenthesized!(list in input);
                        let partials = if key == "dense" { &mut written.dense } else { &mut written.partials };
                        // In `dense`, the empty list stands for the value itself.
                        let partial = if key == "dense" { names_or_none } else { names };
                        *partials = list.parse_terminated(partial, Token![,])?.into_iter().collect();
                    }
                    _ => return Err(syn::Error::new(key.span(), format!("unknown option `{key}`"))),
                }
                if !input.is_empty() {
                    input.parse::<Token![,]>()?;
                }
            }
            Ok(())
        });
        if let Err(error) = parsed {
            let last = written.keys.last().map(name_of).filter(|key| !OPTIONS.contains(&&**key)).unwrap_or_default();
            let help = "the options are written `wrt(a, b), uniform(c), order = 2, contract(hessian), partials((a, b)), \
                        types(f32, f64)`";
            return Err(syntax_error(file, &error).suggest(&last, OPTIONS).or_help(help));
        }
        // An argument has one choice of axes, and one way to be sliced. A uniform can have neither.
        let axes = [&written.uniform[..], &written.per_row, &written.per_column].concat();
        let sliced = [&written.uniform[..], &written.slices, &written.ragged].concat();
        let constants = written.constants.iter().map(|(name, _)| name.clone()).collect();
        for list in [&constants, &written.keys, &written.wrt, &axes, &sliced, &written.contract, &types] {
            written.distinct(list)?;
        }
        for name in &types {
            let error = || written.error(name, format!("`{name}` is not an element type"));
            let unknown = || error().suggest(&name_of(name), Scalar::ALL.map(Scalar::name));
            let scalar = Scalar::named(&name_of(name)).ok_or_else(unknown)?;
            written.types.push(scalar);
        }
        Ok(written)
    }

    /// Turns names into positions among the function's parameters. An option that is in error is left out.
    pub fn resolve(&self, params: &[Parameter], errors: &mut Vec<Diagnostic>) -> Options {
        let mut options = Options::default();
        let lists = [&self.wrt, &self.uniform, &self.per_row, &self.per_column, &self.slices, &self.ragged];
        if let Some(extra) = lists.iter().find_map(|list| list.get(limits::OPERANDS)) {
            errors.push(self.error(extra, format!("this is past the limit of {} arguments", limits::OPERANDS)));
            return options;
        }
        let position = |name: &Ident| {
            let text = name_of(name);
            params.iter().position(|param| param.name == text).ok_or_else(|| {
                let error = self.error(name, format!("there is no argument named `{text}`"));
                let names = || params.iter().map(|param| &*param.name);
                let listed = names().take(limits::OPERANDS).collect::<Vec<_>>().join("`, `");
                match params {
                    [] => error,
                    _ => error.suggest(&text, names()).or_help(format!("the arguments are `{listed}`")),
                }
            })
        };
        let mut positions = |names: &[Ident]| -> Vec<usize> {
            names.iter().filter_map(|name| position(name).map_err(|error| errors.push(error)).ok()).collect()
        };
        options.uniform = positions(&self.uniform);
        options.per_row = positions(&self.per_row);
        options.per_column = positions(&self.per_column);
        options.slices = positions(&self.slices);
        options.ragged = positions(&self.ragged);
        options.taylor = positions(&self.taylor[..self.taylor.len().min(1)]).pop();
        errors.extend(rules::check_taylor_options(self).err());
        for name in &self.wrt {
            let differentiable = position(name).and_then(|at| rules::check_wrt(self, name, &params[at]).map(|()| at));
            options.wrt.extend(differentiable.map_err(|error| errors.push(error)));
        }
        for name in &self.contract {
            match CONTRACTIONS.iter().position(|known| name == known) {
                Some(0) => options.vector_jacobian = true,
                Some(found) => options.contractions.push(found + 1),
                None => errors.push(
                    self.error(name, format!("unknown contraction `{name}`"))
                        .help("the contractions are `jacobian`, `hessian`, `third` and `fourth`"),
                ),
            }
        }
        options.contractions.sort_unstable();
        for partial in &self.partials {
            options.partials.extend(self.partial(partial).map_err(|error| errors.push(error)));
        }
        for partial in &self.dense {
            options.dense.extend(self.partial(partial).map_err(|error| errors.push(error)));
        }
        options.order = self.order().unwrap_or_else(|error| {
            errors.push(error);
            0
        });
        errors.extend(rules::derivatives_need_wrt(self, options.order).err());
        for name in &self.allow {
            match Warning::ALL.into_iter().find(|warning| name == warning.name()) {
                Some(warning) => options.allowed.push(warning),
                None => errors.push(self.error(name, format!("unknown warning `{name}`")).help(
                    "the warnings are `iteration`, `equality`, `comparison_only`, `moving_kink` and `slow_build`",
                )),
            }
        }
        options.max_iterations = self.max_iterations().map_err(|error| errors.push(error)).unwrap_or_default();
        options
    }

    /// The value that `constants(..)` gives each of a program's const parameters.
    pub fn constants(&self, signature: &syn::Signature) -> Result<Vec<(String, Generic)>, Diagnostic> {
        let declared = || signature.generics.const_params().map(|param| &param.ident);
        if let Some((name, _)) = self.constants.iter().find(|(name, _)| !declared().any(|param| param == name)) {
            let error = self.error(name, format!("there is no const parameter named `{name}`"));
            return Err(error.suggest(&name_of(name), declared().map(name_of)));
        }
        let value = |param: &Ident| match self.constants.iter().find(|(name, _)| name == param) {
            Some(&(_, value)) => Ok((name_of(param), Generic::Integer(value))),
            None => Err(self
                .error(param, format!("the const parameter `{param}` of a program needs a value"))
                .help(format!("give it one: `#[row(constants({param} = 3))]`"))),
        };
        declared().map(value).collect()
    }

    fn max_iterations(&self) -> Result<Option<usize>, Diagnostic> {
        let Some(literal) = &self.max_iterations else { return Ok(None) };
        let limit = literal.base10_parse::<isize>().ok().filter(|&limit| limit > 0).ok_or_else(|| {
            let title = format!("`max_iterations` must be 1 to {}", isize::MAX);
            Diagnostic::new(Span::new(self.file, literal.span()), title)
        })?;
        Ok(Some(limit.unsigned_abs()))
    }

    fn order(&self) -> Result<usize, Diagnostic> {
        let Some(literal) = &self.order else { return Ok(usize::from(!self.wrt.is_empty())) };
        literal.base10_parse().ok().filter(|&order| order <= limits::ORDER).ok_or_else(|| {
            Diagnostic::new(Span::new(self.file, literal.span()), format!("the order must be 0 to {}", limits::ORDER))
        })
    }

    fn partial(&self, names: &[Ident]) -> Result<Vec<usize>, Diagnostic> {
        if let Some(extra) = names.get(limits::ORDER) {
            return Err(self.error(extra, format!("a partial has at most {} arguments", limits::ORDER)));
        }
        let position = |name: &Ident| {
            let missing = || self.error(name, format!("`{name}` is not among the arguments of `wrt`"));
            self.wrt.iter().position(|listed| listed == name).ok_or_else(missing)
        };
        let mut positions = names.iter().map(position).collect::<Result<Vec<_>, _>>()?;
        positions.sort_unstable();
        Ok(positions)
    }

    fn distinct(&self, names: &[Ident]) -> Result<(), Diagnostic> {
        let mut seen = rustc_hash::FxHashSet::default();
        match names.iter().find(|name| !seen.insert(name_of(name))) {
            Some(name) => Err(self.error(name, format!("`{name}` is listed twice"))),
            None => Ok(()),
        }
    }

    /// An error that points at a word in the attribute.
    pub fn error(&self, name: &Ident, title: String) -> Diagnostic {
        Diagnostic::new(Span::new(self.file, name.span()), title)
    }
}

/// `(a, b)`.
fn names(input: ParseStream) -> syn::Result<Vec<Ident>> {
    let list;
    syn::parenthesized!(list in input);
    let names = listed_names(&list)?;
    if names.is_empty() { Err(list.error("expected a name")) } else { Ok(names) }
}

/// `(A = 1, B = 2)`.
fn named_integers(input: ParseStream) -> syn::Result<Vec<(Ident, i128)>> {
    let list;
    syn::parenthesized!(list in input);
    let pair = |input: ParseStream| {
        let name = input.parse()?;
        input.parse::<Token![=]>()?;
        Ok((name, input.parse::<syn::LitInt>()?.base10_parse()?))
    };
    Ok(list.parse_terminated(pair, Token![,])?.into_iter().collect())
}

/// `(a, b)` or `()`.
fn names_or_none(input: ParseStream) -> syn::Result<Vec<Ident>> {
    let list;
    syn::parenthesized!(list in input);
    listed_names(&list)
}

/// `a, b`.
fn listed_names(list: ParseStream) -> syn::Result<Vec<Ident>> {
    let name = |input: ParseStream| {
        let name: Ident = input.parse()?;
        match input.peek(Token![.]) || input.peek(syn::token::Bracket) {
            true => Err(input.error(format!("only a whole argument can be listed: write `{name}`"))),
            false => Ok(name),
        }
    };
    Ok(list.parse_terminated(name, Token![,])?.into_iter().collect())
}
