//! Programs that are listed and called by name at run time, with typed, checked operands.
//!
//! This is what a binding to another language is built on: it needs no code for any particular program. Each generated
//! module describes itself in a constant `PROGRAM`, and [`list_programs!`](crate::list_programs) lists those.
//!
//! ```
//! use rowjet_runtime::by_name::{self, AnyView, Program};
//! use rowjet_runtime::{Device, Error, Location, Reduce};
//!
//! /// The total of any program over some columns of numbers.
//! fn total(programs: &'static [Program], name: &str, columns: &[(&str, Vec<f64>)]) -> Result<f64, Error> {
//!     let mut call = by_name::find(programs, name)?.method("order0", None)?.call();
//!     for (name, column) in columns {
//!         call.argument(name, AnyView::of(column))?;
//!     }
//!     call.reduce(Reduce::SUM)?;
//!     let results = call.run(&Device::from_env()?, Location::Host)?;
//!     let value = results.get("value").and_then(|value| value.view().typed::<f64>());
//!     Ok(value.map_or(Ok(f64::NAN), |value| value.to_host().map(|value| value.sum()))?)
//! }
//! ```

mod arguments;
mod array;
mod bindings;
mod call;
mod description;
mod overlap;
mod results;
mod taylor;
mod view;

pub use array::AnyArray;
pub use bindings::Bindings;
pub use call::Call;
pub use description::{Field, FieldKind, Method, Parameter, ParameterKind, Program, Runs};
pub use results::Results;
pub use rowjet_abi::{Axes, ElementType};
pub use view::{AnyView, AnyViewMut, RawArray};

use crate::base::Error;

/// The program of this name.
pub fn find(programs: &'static [Program], name: &str) -> Result<&'static Program, Error> {
    Ok(&programs[position("rowjet", "program", programs.iter().map(|program| program.name), name)?])
}

/// Where a name is in a list, or an error that gives the list. `what` says what the names are of.
fn position(
    owner: &'static str,
    what: &'static str,
    names: impl Iterator<Item = &'static str> + Clone,
    name: &str,
) -> Result<usize, Error> {
    names.clone().position(|known| known == name).ok_or_else(|| unknown(owner, what, names, name))
}

#[cold]
fn unknown(owner: &'static str, what: &'static str, names: impl Iterator<Item = &'static str>, name: &str) -> Error {
    Error::UnknownName { owner, what, name: name.to_owned(), known: names.collect() }
}
