//! Every rule about which options, arguments and results a program may combine.
//!
//! A rule is a function that is named for what must hold, with the reason in its comment. The `check_` functions list
//! the rules in the order in which they are tried. To lift a rule, delete its function and the line that calls it.
//!
//! `Type::Error` stands for a type that has been reported already, so the rules accept it wherever they can.

use super::options::Written;
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::number::Scalar;
use crate::hir::{Options, Struct, Type};

type Verdict = Result<(), Diagnostic>;

/// The rules for the type of any parameter. They are tried before the options are known.
pub fn check_type(param: &Parameter) -> Verdict {
    argument_is_data(param)?;
    argument_has_no_vec(param)?;
    table_has_no_enum(param)?;
    updated_argument_has_no_table(param)?;
    table_is_not_nested(param)?;
    table_holds_numbers(param)
}

/// The rules for the options that accompany `taylor(..)`.
pub fn check_taylor_options(written: &Written) -> Verdict {
    taylor_names_one_argument(written)?;
    taylor_has_no_wrt(written)?;
    taylor_is_not_in_a_block(written)
}

/// The rules for a parameter in `wrt(..)`, where `name` is the word that lists it.
pub fn check_wrt(written: &Written, name: &syn::Ident, param: &Parameter) -> Verdict {
    wrt_has_a_float(written, name, param)
}

/// The rules for how arguments go with the options and with each other.
pub fn check_arguments(signature: &Signature) -> Verdict {
    let options = signature.options;
    for &position in options.uniform.iter().chain(&options.per_row).chain(&options.per_column) {
        let param = &signature.params[position];
        shared_argument_is_not_updated(param)?;
        per_row_argument_has_no_table(param)?;
        per_column_table_is_flat(param)?;
    }
    for param in signature.params.iter().filter(|param| param.listed.wrt && has_table(&param.ty)) {
        differentiated_table_is_not_per_column(param)?;
        listed_partials_are_not_by_a_table(param, options)?;
    }
    for &position in &options.slices {
        slice_is_flat(&signature.params[position])?;
    }
    for &position in &options.ragged {
        ragged_argument_is_a_table(&signature.params[position])?;
    }
    if let Some(records) = signature.params.iter().find(|param| matches!(param.ty, Type::Records(_))) {
        there_is_one_vec(signature)?;
        records_have_fixed_derivatives(records, signature)?;
        records_are_not_in_a_block(records, signature)?;
    }
    Ok(())
}

/// The rules for the result.
pub fn check_result(signature: &Signature) -> Verdict {
    result_is_data(signature)?;
    result_has_no_table(signature)?;
    result_has_no_vec(signature)?;
    program_has_an_effect(signature)?;
    differentiated_result_has_a_float(signature)
}

/// The rules for the arguments and result of a program with `taylor(..)`.
pub fn check_taylor(signature: &Signature) -> Verdict {
    let Some(vector) = signature.options.taylor else { return Ok(()) };
    taylor_argument_is_a_vector(&signature.params[vector])?;
    taylor_vector_is_not_ragged(signature, vector)?;
    taylor_result_is_one_number(signature)?;
    signature.params.iter().try_for_each(taylor_updates_nothing)
}

/// A program's options, parameters and result, with generic types filled in.
pub struct Signature<'a> {
    pub params: &'a [Parameter],
    pub options: &'a Options,
    pub result: &'a Type,
    /// The return type, or the program's name if none is written.
    pub result_span: Span,
}

impl Signature<'_> {
    /// Whether the program runs on a block of rows by columns.
    fn is_block(&self) -> bool {
        self.params.iter().any(|param| param.listed.per_row || param.listed.per_column)
    }

    fn has_wrt(&self) -> bool {
        self.params.iter().any(|param| param.listed.wrt)
    }
}

/// One parameter of a program.
pub struct Parameter {
    pub name: String,
    pub ty: Type,
    pub span: Span,
    /// Whether it is `&mut`.
    pub updated: bool,
    pub listed: Listed,
}

impl Parameter {
    /// An error at this parameter, whose title is its name and then `complaint`.
    fn refuse(&self, complaint: &str, help: &str) -> Verdict {
        refuse(self.span, &format!("`{}` {complaint}", self.name), help)
    }
}

/// Which options list a parameter.
#[derive(Default)]
pub struct Listed {
    wrt: bool,
    per_row: bool,
    per_column: bool,
    /// In `slices` or in `ragged`.
    sliced: bool,
}

impl Listed {
    pub fn new(options: &Options, position: usize) -> Listed {
        Listed {
            wrt: options.wrt.contains(&position),
            per_row: options.per_row.contains(&position),
            per_column: options.per_column.contains(&position),
            sliced: options.slices.contains(&position) || options.ragged.contains(&position),
        }
    }
}

// The types of parameters.

/// A `Vec` lives in a row's scratch memory, which the caller cannot fill.
fn argument_has_no_vec(param: &Parameter) -> Verdict {
    if has_vec(&param.ty) {
        let help = "take a table, `&[f64]`, and copy it with `.to_vec()` if it must change";
        return refuse(param.span, "a program cannot take a `Vec`, except as `&mut Vec<T>` for its records", help);
    }
    Ok(())
}

/// A table is shared, so rows would race to write it. A slice may be too, if it is broadcast or its offsets overlap.
fn updated_argument_has_no_table(param: &Parameter) -> Verdict {
    if param.updated && has_table(&param.ty) {
        let help = "give it a fixed length, such as `&mut [f64; 8]`, or push the new entries as records";
        return refuse(param.span, "a program cannot update a table or a slice in place", help);
    }
    Ok(())
}

/// An operand is a strided array of numbers, so it cannot hold tables that each have a length of their own.
fn table_is_not_nested(param: &Parameter) -> Verdict {
    if param.ty.contains(&|ty| matches!(ty, Type::Array(entry, _) | Type::Slice(entry) if has_table(entry))) {
        let help = "pass one flat table, and a second that holds the offsets";
        return refuse(param.span, "a table cannot be inside an array or another table", help);
    }
    Ok(())
}

/// A table is passed as one operand for each field of its entries. With no field, nothing would carry its length.
fn table_holds_numbers(param: &Parameter) -> Verdict {
    if param.ty.contains(&|ty| matches!(ty, Type::Slice(entry) if !has_number(entry))) {
        return refuse(param.span, "the entries of this table hold no numbers", "pass its length as a `usize`");
    }
    Ok(())
}

// Derivatives.

/// Without `wrt(..)` there is no variable, so the option would silently do nothing.
pub fn derivatives_need_wrt(written: &Written, order: usize) -> Verdict {
    let asks_for_derivatives = |key: &&syn::Ident| {
        *key == "contract" || *key == "partials" || *key == "dense" || (*key == "order" && order > 0)
    };
    match written.keys.iter().find(asks_for_derivatives) {
        Some(key) if written.wrt.is_empty() => {
            let error = written.error(key, format!("`{key}` asks for derivatives, but nothing is differentiated by"));
            Err(error.help("name the arguments: `wrt(x, y)`"))
        }
        _ => Ok(()),
    }
}

/// A derivative by a table is summed over the whole batch, which would mix the tables of different columns.
fn differentiated_table_is_not_per_column(param: &Parameter) -> Verdict {
    if param.listed.per_column && !param.listed.sliced {
        let complaint = "is a `per_column` table, so it cannot be differentiated by";
        return param.refuse(complaint, "pass one flat table, and give each column the position of its own part");
    }
    Ok(())
}

/// Those kernels have a column for each partial, and the number of columns is fixed at build time.
fn listed_partials_are_not_by_a_table(param: &Parameter, options: &Options) -> Verdict {
    if !options.partials.is_empty() || !options.dense.is_empty() {
        let complaint = "has any length, so it cannot be in `wrt` beside `partials(..)` or `dense(..)`";
        return param.refuse(complaint, "use `order` or `contract(..)`, or give it a fixed length");
    }
    Ok(())
}

/// There is no derivative with respect to an integer or a `bool`.
fn wrt_has_a_float(written: &Written, name: &syn::Ident, param: &Parameter) -> Verdict {
    if !has_float(&param.ty) {
        return refuse_wrt(written, name, param, "not floating-point", "make it an `f64`, or take it out of `wrt(..)`");
    }
    Ok(())
}

// Arguments in `uniform`, `per_row` and `per_column`.

/// Rows run in parallel, so they would race to write it.
fn shared_argument_is_not_updated(param: &Parameter) -> Verdict {
    if param.updated {
        let help = "to add up a number over the rows, return it and reduce";
        return param.refuse("is shared between rows, so it cannot be `&mut`", help);
    }
    Ok(())
}

/// A table for each row is a slice, which `slices(..)` or `ragged(..)` declares.
fn per_row_argument_has_no_table(param: &Parameter) -> Verdict {
    if param.listed.per_row && !param.listed.sliced && has_table(&param.ty) {
        let help = "to give each row its own, list it in `slices` or `ragged` too";
        return param.refuse("is a table, so it cannot be `per_row`", help);
    }
    Ok(())
}

/// The tables of all columns are passed as one block of numbers, which has no axis left for larger entries.
fn per_column_table_is_flat(param: &Parameter) -> Verdict {
    if param.listed.per_column && !param.listed.sliced && has_table(&param.ty) && !is_flat_table(&param.ty) {
        let help = "write `&[f64]` and pass a block, or list it in `ragged` too";
        return param.refuse("is a `per_column` table, so its entries must be numbers", help);
    }
    Ok(())
}

// Arguments in `slices` and `ragged`.

/// The slices of all rows are passed as one array of numbers, whose last axis runs along a slice.
fn slice_is_flat(param: &Parameter) -> Verdict {
    if param.ty != Type::Error && !is_flat_table(&param.ty) {
        let help = "write `&[f64]`, or list it in `ragged`, whose entries may be arrays and structs";
        return param.refuse("is in `slices`, so it must be a slice of numbers", help);
    }
    Ok(())
}

/// One array of offsets divides one table.
fn ragged_argument_is_a_table(param: &Parameter) -> Verdict {
    if !matches!(param.ty, Type::Slice(_) | Type::Error) {
        return param
            .refuse("is in `ragged`, so it must be a slice", "write `&[f64]`, or a slice of arrays or structs");
    }
    Ok(())
}

// Programs that push records. `records` is the `&mut Vec<T>`.

/// A second `Vec` would need a count and offsets of its own.
fn there_is_one_vec(signature: &Signature) -> Verdict {
    match signature.params.iter().filter(|param| matches!(param.ty, Type::Records(_))).nth(1) {
        Some(second) => {
            let help = "push both kinds of record to one `Vec`, with a field that tells them apart";
            refuse(second.span, "a program cannot push records to more than one `Vec`", help)
        }
        None => Ok(()),
    }
}

/// A record has a fixed size, and so must its derivatives. A cotangent would be needed for each record, before their
/// number is known.
fn records_have_fixed_derivatives(records: &Parameter, signature: &Signature) -> Verdict {
    if let Some(table) = signature.params.iter().find(|param| param.listed.wrt && has_table(&param.ty)) {
        let complaint = "has any length, so a program that pushes records cannot be differentiated by it";
        return table.refuse(complaint, "give it a fixed length, such as `[f64; 8]`, and list it in `uniform(..)` too");
    }
    if signature.options.vector_jacobian {
        let help = "push where each record is, and compute its numbers in a second program with a row for each";
        return refuse(records.span, "a program that pushes records has no `contract(jacobian)`", help);
    }
    Ok(())
}

/// The kernels that count and write records walk a flat batch of rows.
fn records_are_not_in_a_block(records: &Parameter, signature: &Signature) -> Verdict {
    if signature.is_block() {
        let help = "broadcast the arguments to the block's shape";
        return refuse(records.span, "a program that pushes records cannot be a block program", help);
    }
    Ok(())
}

// Results.

/// The outputs are allocated before the rows run, so their size must be known.
fn result_has_no_table(signature: &Signature) -> Verdict {
    if has_table(signature.result) {
        let help = "return a fixed array, such as `[f64; 4]`";
        return refuse(signature.result_span, "a program cannot return a table", help);
    }
    Ok(())
}

/// Rows could return different lengths, which only records allow for.
fn result_has_no_vec(signature: &Signature) -> Verdict {
    if has_vec(signature.result) {
        let help = "add an argument `out: &mut Vec<f64>`, and `push` each element to it";
        return refuse(signature.result_span, "a program cannot return a `Vec`", help);
    }
    Ok(())
}

/// A program that neither returns a number nor updates an argument would have no output.
fn program_has_an_effect(signature: &Signature) -> Verdict {
    if !has_number(signature.result) && !signature.params.iter().any(|param| param.updated) {
        let help = "add a return type, such as `-> f64`";
        return refuse(signature.result_span, "a program must return something", help);
    }
    Ok(())
}

/// An integer or a `bool` has no derivative. The floats may be in the records instead.
fn differentiated_result_has_a_float(signature: &Signature) -> Verdict {
    let pushes_a_float = |param: &Parameter| matches!(&param.ty, Type::Records(record) if has_float(record));
    let has_derivatives = has_float(signature.result) || signature.params.iter().any(pushes_a_float);
    let asks_for_derivatives = signature.options.depth() > 0 || !signature.options.dense.is_empty();
    if signature.has_wrt() && asks_for_derivatives && !has_derivatives {
        let title = "cannot differentiate a result that is not floating-point";
        return refuse(signature.result_span, title, "return an `f64`, or remove `wrt(..)`");
    }
    Ok(())
}

// Programs with `taylor(x)`, which differentiate each row along directions in the space of `x`.

/// A direction is one vector, indexed as the argument is.
fn taylor_names_one_argument(written: &Written) -> Verdict {
    match written.taylor.get(1) {
        Some(second) => {
            Err(written.error(second, "`taylor` takes one argument".into()).help("join them in one vector"))
        }
        None => Ok(()),
    }
}

/// All of a program's kernels come from one graph, which marks one set of variables: the numbers that `wrt` lists, or
/// whatever is read from `x`.
fn taylor_has_no_wrt(written: &Written) -> Verdict {
    match written.keys.iter().find(|key| *key == "wrt") {
        Some(key) if !written.taylor.is_empty() => {
            let error = written.error(key, "`wrt` cannot go with `taylor`: a program has one set of variables".into());
            Err(error.help("declare a second program that calls this one"))
        }
        _ => Ok(()),
    }
}

/// A block has exactly two axes, and the directions would be a third.
fn taylor_is_not_in_a_block(written: &Written) -> Verdict {
    match written.keys.iter().find(|key| *key == "per_row" || *key == "per_column") {
        Some(key) if !written.taylor.is_empty() => {
            let title = format!("`{key}` cannot go with `taylor`: a block has no axis left for the directions");
            Err(written.error(key, title).help("leave it out, and broadcast shapes such as `[m, 1]` and `[n]`"))
        }
        _ => Ok(()),
    }
}

/// All rows take the same directions, and their diagonals make one array, so their vectors must be equally long.
fn taylor_vector_is_not_ragged(signature: &Signature, vector: usize) -> Verdict {
    if signature.options.ragged.contains(&vector) {
        let complaint = "is the vector of `taylor`, so it cannot be `ragged`: all rows take the same directions";
        return signature.params[vector].refuse(complaint, "list it in `slices`, and pad the shorter rows");
    }
    Ok(())
}

/// A direction is one operand of the vector's shape, so the vector cannot have fields, or more than one element type.
fn taylor_argument_is_a_vector(vector: &Parameter) -> Verdict {
    match &vector.ty {
        Type::Slice(entry) | Type::Array(entry, _) if is_real_or_array_of_reals(entry) => Ok(()),
        Type::Error => Ok(()),
        _ => {
            let title = format!("`taylor` takes a vector of `f32` or `f64`, and `{}` is not one", vector.name);
            refuse(vector.span, &title, "declare it as `&[f64]`, `[f64; 100]`, or either with arrays for entries")
        }
    }
}

/// The estimates, such as the trace of the Hessian, are defined for a function that returns a scalar.
fn taylor_result_is_one_number(signature: &Signature) -> Verdict {
    if !is_real(signature.result) {
        let help = "for several outputs, declare a program for each that calls a common helper";
        return refuse(signature.result_span, "a program with `taylor` must return one `f32` or `f64`", help);
    }
    Ok(())
}

/// A row runs once for each direction, so it would make its update, or push its records, that many times.
fn taylor_updates_nothing(param: &Parameter) -> Verdict {
    if param.updated {
        let complaint = "cannot be `&mut`: with `taylor`, a row runs once for each direction";
        return param.refuse(complaint, "update it in a second program");
    }
    Ok(())
}

// What the rules share.

fn refuse(span: Span, title: &str, help: &str) -> Verdict {
    Err(Diagnostic::new(span, title).help(help))
}

fn refuse_wrt(written: &Written, name: &syn::Ident, param: &Parameter, what: &str, help: &str) -> Verdict {
    let error = written.error(name, format!("cannot differentiate by `{name}`, which is {what}"));
    Err(error.also(param.span, "declared here").help(help))
}

fn has_number(ty: &Type) -> bool {
    ty.contains(&|ty| matches!(ty, Type::Scalar(_) | Type::Error))
}

fn has_float(ty: &Type) -> bool {
    ty.contains(&|ty| matches!(ty, Type::Error) || matches!(ty, Type::Scalar(scalar) if scalar.is_float()))
}

fn has_table(ty: &Type) -> bool {
    ty.contains(&|ty| matches!(ty, Type::Slice(_)))
}

fn has_vec(ty: &Type) -> bool {
    ty.contains(&|ty| matches!(ty, Type::Vec(_)))
}

/// Whether a type is a table of plain numbers, such as `&[f64]`.
fn is_flat_table(ty: &Type) -> bool {
    matches!(ty, Type::Slice(entry) if matches!(**entry, Type::Scalar(_) | Type::Error))
}

fn is_real(ty: &Type) -> bool {
    matches!(ty, Type::Scalar(Scalar::F32 | Scalar::F64) | Type::Error)
}

fn is_real_or_array_of_reals(ty: &Type) -> bool {
    match ty {
        Type::Array(element, _) => is_real_or_array_of_reals(element),
        _ => is_real(ty),
    }
}

/// Closures, iterators and references are used up while the program is generated.
fn argument_is_data(param: &Parameter) -> Verdict {
    let is_object =
        |ty: &Type| ty.is_object() || matches!(ty, Type::Records(record) if record.contains(&Type::is_object));
    if !param.ty.contains(&is_object) {
        return Ok(());
    }
    param.refuse("holds a closure, an iterator or a `&mut`", "take it in a helper, and call that from the program")
}

fn result_is_data(signature: &Signature) -> Verdict {
    if !signature.result.contains(&Type::is_object) {
        return Ok(());
    }
    refuse(signature.result_span, "a program cannot return a closure, an iterator or a `&mut`", "return numbers")
}

/// A discriminant is checked where it enters the program, and a row reads only some entries of a table. Any `bool` is a
/// discriminant of `Option`.
fn table_has_no_enum(param: &Parameter) -> Verdict {
    let needs_a_check = |ty: &Type| matches!(ty, Type::Struct(item) if item.is_enum() && item.fields[Struct::DISCRIMINANT].1 != Type::BOOL);
    if !param.ty.contains(&|ty| matches!(ty, Type::Slice(entry) if entry.contains(&needs_a_check))) {
        return Ok(());
    }
    param.refuse("is a table of enums", "pass a table of integers, and `match` on them")
}
