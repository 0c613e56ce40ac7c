//! `rowjet eval`: one row through the interpreter.

use std::collections::{BTreeSet, HashMap};

use clap::Args;
use rowjet_codegen::{Field, Kernel, Number, Output, Program};
use serde_json::{Map, Value};

use crate::by_argument::Variables;
use crate::check::{distinct, key};
use crate::{Outcome, unknown};

/// The most partials of one order that are listed. All of them are, zeros included, so the list can be vast.
const MOST_PARTIALS: u128 = 1_000_000;

#[derive(Args)]
pub struct Options {
    /// Each argument, as in `x=1.5 y=-inf`; an array or table as in `x=1,2,3`; a field as in `p.a=1`
    #[arg(value_name = "NAME=VALUE", value_parser = assignment)]
    arguments: Vec<Assignment>,
    /// A kernel other than that of the declared order, such as `order1`, `hessian_vector` or `vector_jacobian`
    #[arg(long)]
    kernel: Option<String>,
    /// Which of a generic program's types, if not the first
    #[arg(long = "type", value_name = "TYPE")]
    element: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// `NAME=VALUE` on the command line.
#[derive(Clone)]
struct Assignment {
    /// The name of the operand, in which `p.a` has become `p_a`.
    name: String,
    value: String,
}

/// One output of a kernel, with the numbers that the row gave it.
struct Computed<'k> {
    output: &'k Output,
    numbers: &'k [Number],
}

fn assignment(text: &str) -> Result<Assignment, &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE, with no space around the `=`")?;
    Ok(Assignment { name: name.trim().replace('.', "_"), value: value.into() })
}

pub fn run(program: &Program, options: &Options) -> Outcome {
    let kernel = choose(program, options)?;
    let arguments = arguments(kernel, &options.arguments)?;
    let results = kernel.evaluate(&arguments).map_err(|error| format!("error: {error}"))?;
    let mut values = Vec::new();
    let mut updates = Vec::new();
    let mut partials = Vec::new();
    let mut by_argument = Vec::new();
    for (output, numbers) in kernel.outputs().iter().zip(&results) {
        let computed = Computed { output, numbers };
        if output.updates().is_some() {
            updates.push(computed);
        } else if output.entries().is_some() {
            partials.push(computed);
        } else if !output.by().is_empty() {
            by_argument.push(computed);
        } else {
            values.push(computed);
        }
    }
    // Derivatives are shown in the shape of the program's result. That shape is taken from the first kernel, because
    // the kernel of a contraction does not return the result.
    let fields: Vec<&Field> =
        program.kernels()[0].outputs().iter().filter(|output| output.updates().is_none()).map(Output::field).collect();
    let mut report = Map::new();
    // The kernels of `taylor` have outputs of their own, such as `c0` and `c1`, in place of the result.
    let is_result = values.iter().map(|value| value.output.field().name()).eq(fields.iter().map(|field| field.name()));
    if !is_result {
        for Computed { output, numbers } in values {
            report.insert(output.field().name().into(), shaped(&[output.field()], 1, &mut numbers.iter().copied()));
        }
    } else if !values.is_empty() {
        let mut numbers = values.iter().flat_map(|value| value.numbers.iter().copied());
        report.insert("value".into(), shaped(&fields, fields.len(), &mut numbers));
    }
    if !updates.is_empty() {
        let updated = updates.iter().map(|update| {
            let field = update.output.field();
            (field.name(), shaped(&[field], 1, &mut update.numbers.iter().copied()))
        });
        report.insert("updated".into(), updated.collect());
    }
    let records = Records::new(program, kernel, &results[kernel.outputs().len()..]);
    report.extend(records.values().map(|values| ("records".into(), values)));
    let mut derivatives = derivatives(kernel, &fields, &partials)?;
    derivatives.extend(derivatives_by_argument(kernel, &Variables::new(kernel, &arguments), &fields, &by_argument)?);
    let record_derivatives = records.derivatives(kernel)?;
    if options.json {
        report.insert("derivatives".into(), derivatives.into());
        if !record_derivatives.is_empty() {
            report.insert("record_derivatives".into(), record_derivatives.into());
        }
        return Ok(format!("{:#}\n", Value::from(report)));
    }
    let mut lines: Vec<(String, Value)> = report.into_iter().collect();
    lines.extend(derivatives.into_iter().map(|(key, value)| (format!("d/d({key})"), value)));
    lines.extend(record_derivatives.into_iter().map(|(key, value)| (format!("records d/d({key})"), value)));
    let width = lines.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    Ok(lines.iter().map(|(name, value)| format!("{name:<width$}  {}\n", value.to_string().replace('"', ""))).collect())
}

/// Each derivative, by the names of its variables, in the shape of a result with these `fields`.
fn derivatives(kernel: &Kernel, fields: &[&Field], partials: &[Computed]) -> Result<Map<String, Value>, String> {
    let floats: Vec<&Field> = fields.iter().copied().filter(|field| field.ty().is_float()).collect();
    let mut derivatives = Map::new();
    for &Computed { output, numbers } in partials {
        let entries = output.entries().unwrap_or_default();
        let stored: HashMap<_, _> =
            entries.iter().map(|entry| (entry.output(), entry.variables())).zip(numbers).collect();
        let listed = match output.rank() {
            Some(rank) => ascending(kernel.variables().len(), rank)?,
            None => entries.iter().map(|entry| entry.variables().to_vec()).collect(),
        };
        for variables in listed {
            // A partial that is not stored is always zero.
            let mut numbers =
                (0..).map(|output| stored.get(&(output, &variables[..])).map_or(0.0.into(), |&&number| number));
            derivatives.insert(key(kernel, &variables), shaped(&floats, fields.len(), &mut numbers));
        }
    }
    Ok(derivatives)
}

/// The same for the derivatives by whole arguments.
fn derivatives_by_argument(
    kernel: &Kernel,
    variables: &Variables,
    fields: &[&Field],
    outputs: &[Computed],
) -> Result<Map<String, Value>, String> {
    let floats: Vec<&Field> = fields.iter().copied().filter(|field| field.ty().is_float()).collect();
    let orders: BTreeSet<usize> = outputs.iter().map(|computed| computed.output.by().len()).collect();
    let mut derivatives = Map::new();
    for order in orders {
        for listed in ascending(variables.len(), order)? {
            let found = outputs.iter().find_map(|it| variables.partials(&listed, it.output, it.numbers));
            let mut numbers = found.into_iter().flatten().chain(std::iter::repeat(0.0.into()));
            // A cotangent has summed over the result's floats.
            let value = match kernel.name() {
                "vector_jacobian" => numbers.next().map_or(Value::Null, as_json),
                _ => shaped(&floats, fields.len(), &mut numbers),
            };
            derivatives.insert(variables.key(&listed), value);
        }
    }
    Ok(derivatives)
}

/// The kernel that `--kernel` and `--type` ask for.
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

/// The numbers of each of a kernel's arguments, in order.
fn arguments(kernel: &Kernel, given: &[Assignment]) -> Result<Vec<Vec<Number>>, String> {
    let fields = || kernel.arguments().iter().map(|argument| argument.field());
    for (position, Assignment { name, .. }) in given.iter().enumerate() {
        // Two operands can have one name, as the field `p.a` and an argument `p_a` do. They take their values in turn.
        let operands = fields().filter(|field| field.name() == name).count();
        if operands == 0 {
            return Err(unknown("argument", name, fields().map(Field::name)));
        }
        let given_before = given[..position].iter().filter(|earlier| earlier.name == *name).count();
        if given_before >= operands {
            return Err(format!("error: `{name}` is given twice"));
        }
    }
    let mut unused = given.to_vec();
    let mut missing = Vec::new();
    let mut arguments = Vec::new();
    for field in fields() {
        match unused.iter().position(|assignment| assignment.name == field.name()) {
            Some(found) => arguments.push(numbers(field, &unused.remove(found).value)?),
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

/// Arranges numbers in the shape of `fields`, which are some or all of a result's `field_count` fields.
///
/// A result of one field is a number or nested lists. Any other is an object of those, by field name.
fn shaped(fields: &[&Field], field_count: usize, numbers: &mut dyn Iterator<Item = Number>) -> Value {
    fn nested(dims: &[usize], numbers: &mut dyn Iterator<Item = Number>) -> Value {
        match dims.split_first() {
            Some((&length, inner)) => (0..length).map(|_| nested(inner, numbers)).collect(),
            None => numbers.next().map_or(Value::Null, as_json),
        }
    }
    match fields {
        [only] if field_count == 1 => nested(only.dims(), numbers),
        _ => fields.iter().map(|field| (field.name(), nested(field.dims(), numbers))).collect(),
    }
}

/// The records that the row pushed.
struct Records<'k> {
    /// The fields of one record, which the kernel of a contraction does not return.
    fields: Vec<&'k Field>,
    /// For each record, its part of every one of the kernel's record outputs; `None` if the kernel has no such output.
    records: Option<Vec<Vec<Computed<'k>>>>,
    has_values: bool,
}

impl<'k> Records<'k> {
    /// `numbers` has those of all the records, for each of the kernel's record outputs.
    fn new(program: &'k Program, kernel: &'k Kernel, numbers: &'k [Vec<Number>]) -> Self {
        let outputs = || kernel.record_outputs().iter().zip(numbers);
        let count = outputs().find_map(|(output, all)| all.len().checked_div(output.field().count()));
        let record = |position: usize| {
            let part = |(output, all): (&'k Output, &'k Vec<Number>)| {
                let width = output.field().count();
                Computed { output, numbers: &all[position * width..][..width] }
            };
            outputs().map(part).collect()
        };
        Records {
            fields: program.kernels()[0].records().iter().collect(),
            records: count.map(|count| (0..count).map(record).collect()),
            has_values: kernel.record_outputs().iter().any(|output| output.entries().is_none()),
        }
    }

    /// A list with an item for each record.
    fn values(&self) -> Option<Value> {
        let value = |record: &Vec<Computed>| {
            let mut numbers = record.iter().flat_map(|part| part.numbers.iter().copied());
            shaped(&self.fields, self.fields.len(), &mut numbers)
        };
        Some(self.records.as_ref().filter(|_| self.has_values)?.iter().map(value).collect())
    }

    /// Each derivative, by the names of its variables, as a list with an item for each record.
    fn derivatives(&self, kernel: &Kernel) -> Result<Map<String, Value>, String> {
        let first_block = if self.has_values { self.fields.len() } else { 0 };
        let mut lists = Map::new();
        for record in self.records.iter().flatten() {
            for (key, value) in derivatives(kernel, &self.fields, &record[first_block..])? {
                if let Value::Array(list) = lists.entry(key).or_insert(Value::Array(Vec::new())) {
                    list.push(value);
                }
            }
        }
        Ok(lists)
    }
}

/// JSON has no infinity or NaN, so those become strings.
fn as_json(number: Number) -> Value {
    let text = number.to_string();
    match number.to_f64() {
        _ if !number.ty().is_float() => text.parse().unwrap_or(Value::Null),
        value if value.is_finite() => value.into(),
        _ => text.to_lowercase().into(),
    }
}
