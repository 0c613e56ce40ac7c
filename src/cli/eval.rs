//! `rowjet eval`: one row through the interpreter.

use std::collections::HashMap;

use clap::Args;
use rowjet_codegen::{Field, Kernel, Number, Output, Program};
use serde_json::{Map, Value};

use crate::check::{distinct, key};
use crate::{Outcome, unknown};

/// Past this, listing the zeros helps nobody.
const MOST_PARTIALS: u128 = 1_000_000;

#[derive(Args)]
pub struct Options {
    /// Each argument, as in `x=1.5 y=-inf`; an array or table as in `x=1,2,3`; a field as in `p.a=1`
    #[arg(value_name = "NAME=VALUE", value_parser = assignment)]
    arguments: Vec<(String, String)>,
    /// A kernel other than that of the declared order, such as `order1` or `hessian_vector`
    #[arg(long)]
    kernel: Option<String>,
    /// Which of a generic program's types, if not the first
    #[arg(long = "type", value_name = "TYPE")]
    element: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE, with no space around the `=`")?;
    Ok((name.trim().replace('.', "_"), value.into()))
}

pub fn run(program: &Program, options: &Options) -> Outcome {
    let kernel = choose(program, options)?;
    let results =
        kernel.evaluate(&arguments(kernel, &options.arguments)?).map_err(|error| format!("error: {error}"))?;
    let (updates, outputs): (Vec<_>, Vec<_>) =
        kernel.outputs().iter().zip(&results).partition(|(output, _)| output.updates().is_some());
    let (values, blocks): (Vec<_>, Vec<_>) = outputs.into_iter().partition(|(output, _)| output.entries().is_none());
    // A contraction has no value of its own, and its entries take the shape of the program's.
    let fields: Vec<&Field> =
        program.kernels()[0].outputs().iter().filter(|output| output.updates().is_none()).map(Output::field).collect();
    let mut report = Map::new();
    if !values.is_empty() {
        report.insert(
            "value".into(),
            shaped(&fields, fields.len(), &mut values.iter().flat_map(|(_, numbers)| numbers.iter().copied())),
        );
    }
    if !updates.is_empty() {
        let updated = updates.iter().map(|(output, numbers)| (output.field().name(), as_json(numbers[0])));
        report.insert("updated".into(), updated.collect());
    }
    if !kernel.records().is_empty() {
        report.insert("records".into(), records(kernel.records(), &results[kernel.outputs().len()..]));
    }
    let floats: Vec<&Field> = fields.iter().copied().filter(|field| field.ty().is_float()).collect();
    let mut derivatives = Map::new();
    for (output, numbers) in blocks {
        let entries = output.entries().unwrap_or_default();
        let stored: HashMap<_, _> =
            entries.iter().map(|entry| (entry.output(), entry.variables())).zip(numbers).collect();
        let listed = match output.rank() {
            Some(rank) => ascending(kernel.variables().len(), rank)?,
            None => entries.iter().map(|entry| entry.variables().to_vec()).collect(),
        };
        for variables in listed {
            let mut numbers =
                (0..).map(|output| stored.get(&(output, &variables[..])).map_or(0.0.into(), |&&number| number));
            derivatives.insert(key(kernel, &variables), shaped(&floats, fields.len(), &mut numbers));
        }
    }
    if options.json {
        report.insert("derivatives".into(), derivatives.into());
        return Ok(format!("{:#}\n", Value::from(report)));
    }
    let lines: Vec<(String, Value)> =
        report.into_iter().chain(derivatives.into_iter().map(|(key, value)| (format!("d/d({key})"), value))).collect();
    let width = lines.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    Ok(lines.iter().map(|(name, value)| format!("{name:<width$}  {}\n", value.to_string().replace('"', ""))).collect())
}

fn choose<'p>(program: &'p Program, options: &Options) -> Result<&'p Kernel, String> {
    let default = program.highest_order();
    let element = |kernel: &Kernel| kernel.element().map(|element| element.name());
    let wanted = options.element.as_deref().or(element(default));
    let of_type: Vec<&Kernel> = program.kernels().iter().filter(|kernel| element(kernel) == wanted).collect();
    if of_type.is_empty() {
        let types = program.kernels().iter().filter(|kernel| kernel.name() == default.name()).filter_map(element);
        return Err(unknown("type", wanted.unwrap_or_default(), types));
    }
    let name = options.kernel.as_deref().unwrap_or(default.name());
    let found = of_type.iter().copied().find(|kernel| kernel.name() == name);
    found.ok_or_else(|| unknown("kernel", name, of_type.iter().map(|kernel| kernel.name())))
}

fn arguments(kernel: &Kernel, given: &[(String, String)]) -> Result<Vec<Vec<Number>>, String> {
    let fields = || kernel.arguments().iter().map(|argument| argument.field());
    for (position, (name, _)) in given.iter().enumerate() {
        let (taken, earlier) = (fields().filter(|field| field.name() == name).count(), &given[..position]);
        if taken == 0 {
            return Err(unknown("argument", name, fields().map(Field::name)));
        }
        if earlier.iter().filter(|(other, _)| other == name).count() >= taken {
            return Err(format!("error: `{name}` is given twice"));
        }
    }
    let (mut unused, mut missing, mut arguments) = (given.to_vec(), Vec::new(), Vec::new());
    for field in fields() {
        match unused.iter().position(|(name, _)| name == field.name()) {
            Some(found) => arguments.push(numbers(field, &unused.remove(found).1)?),
            None => missing.push(format!("`{}`", field.name())),
        }
    }
    if missing.is_empty() { Ok(arguments) } else { Err(format!("error: no value is given for {}", missing.join(", "))) }
}

fn numbers(field: &Field, text: &str) -> Result<Vec<Number>, String> {
    let bare = text.replace(['[', ']'], "");
    let number = |word: &str| {
        let error = || format!("error: `{}` takes `{}`, and `{word}` is not one", field.name(), field.ty());
        Number::parse(field.ty(), word).ok_or_else(error)
    };
    if bare.trim().is_empty() { Ok(Vec::new()) } else { bare.split(',').map(str::trim).map(number).collect() }
}

/// Every ascending list of `rank` variables.
fn ascending(variables: usize, rank: usize) -> Result<Vec<Vec<usize>>, String> {
    if distinct(variables, rank) > MOST_PARTIALS {
        return Err(format!(
            "error: there are more than {MOST_PARTIALS} partials of order {rank}; choose a lower one with --kernel"
        ));
    }
    let extend = |list: Vec<usize>| {
        (list.last().copied().unwrap_or(0)..variables).map(move |next| [&list[..], &[next]].concat())
    };
    Ok((0..rank).fold(vec![Vec::new()], |lists, _| lists.into_iter().flat_map(extend).collect()))
}

/// Numbers in the shape of a result that has `all` fields: a number, nested lists, or an object of those.
fn shaped(fields: &[&Field], all: usize, numbers: &mut dyn Iterator<Item = Number>) -> Value {
    fn nested(dims: &[usize], numbers: &mut dyn Iterator<Item = Number>) -> Value {
        match dims.split_first() {
            Some((&length, inner)) => (0..length).map(|_| nested(inner, numbers)).collect(),
            None => numbers.next().map_or(Value::Null, as_json),
        }
    }
    match fields {
        [only] if all == 1 => nested(only.dims(), numbers),
        _ => fields.iter().map(|field| (field.name(), nested(field.dims(), numbers))).collect(),
    }
}

/// A list of records, given the numbers of each of their fields.
fn records(fields: &[Field], numbers: &[Vec<Number>]) -> Value {
    let record = |at: usize| {
        let parts = fields.iter().zip(numbers).flat_map(|(field, all)| &all[at * field.count()..][..field.count()]);
        shaped(&fields.iter().collect::<Vec<_>>(), fields.len(), &mut parts.copied())
    };
    (0..numbers[0].len() / fields[0].count()).map(record).collect()
}

fn as_json(number: Number) -> Value {
    let text = number.to_string();
    match number.to_f64() {
        _ if !number.ty().is_float() => text.parse().unwrap_or(Value::Null),
        value if value.is_finite() => value.into(),
        _ => text.to_lowercase().into(),
    }
}
