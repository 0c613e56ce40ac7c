//! What `taylor(x)` asks of a program: one vector in, one number out, and nothing else that varies by row.

use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::number::Scalar;
use crate::hir::{Options, Type};

/// Checks a program that may have `taylor(..)`. `result` is its result's type and place.
pub fn vet(params: &[(String, Type, Span)], options: &Options, result: (&Type, Span)) -> Result<(), Diagnostic> {
    let Some(vector) = options.taylor else { return Ok(()) };
    let (name, ty, span) = &params[vector];
    if !matches!(ty, Type::Slice(entry) | Type::Array(entry, _) if is_real_block(entry)) && *ty != Type::Error {
        let error =
            Diagnostic::new(*span, format!("`taylor` takes a vector of `f32` or `f64`, and `{name}` is not one"));
        return Err(error.help("declare it as `&[f64]`, `[f64; 100]`, or either with arrays for entries"));
    }
    if !matches!(result.0, Type::Scalar(Scalar::F32 | Scalar::F64) | Type::Error) {
        let error = Diagnostic::new(result.1, "a program with `taylor` must return one `f32` or `f64`");
        return Err(error.help("for several outputs, declare a program for each that calls a common helper"));
    }
    let is_shared = |position: usize, ty: &Type| {
        position == vector || options.uniform.contains(&position) || matches!(ty, Type::Slice(_) | Type::Error)
    };
    match params.iter().enumerate().find(|(position, (_, ty, _))| !is_shared(*position, ty)) {
        Some((_, (name, _, span))) => {
            let error =
                Diagnostic::new(*span, format!("`{name}` cannot vary by row: with `taylor`, a row is a direction"));
            Err(error.help(format!("list it in `uniform({name})`, or make it a table")))
        }
        None => Ok(()),
    }
}

fn is_real_block(ty: &Type) -> bool {
    match ty {
        Type::Array(element, _) => is_real_block(element),
        _ => matches!(ty, Type::Scalar(Scalar::F32 | Scalar::F64) | Type::Error),
    }
}
