//! Calls by name give what the generated methods give, and refuse what Rust's types would have.

mod errors;
mod kinds;

use rowjet_runtime::by_name::{self, AnyView, Call, Program, Results};
use rowjet_runtime::ndarray::ArrayD;
use rowjet_runtime::{Device, Element, Evaluated, Location, Policy};

rowjet_runtime::include_programs!("by_name");

const PROGRAMS: &[Program] = rowjet_runtime::list_programs!("by_name");

fn cpu() -> Device {
    Device::new(Policy::Off).unwrap()
}

/// A call of `program.method`, with these arguments.
fn call<'a>(path: &str, arguments: impl IntoIterator<Item = (&'static str, AnyView<'a>)>) -> Call<'a> {
    let (program, method) = path.split_once('.').unwrap();
    let mut call = by_name::find(PROGRAMS, program).unwrap().method(method, None).unwrap().call();
    for (name, view) in arguments {
        call.argument(name, view).unwrap();
    }
    call
}

fn run(call: Call<'_>) -> Evaluated<Results> {
    call.run(&cpu(), Location::Host).unwrap()
}

fn field<T: Element>(results: &Results, name: &str) -> ArrayD<T> {
    results.get(name).unwrap().view().typed::<T>().unwrap().to_host().unwrap()
}

/// The views of some fields of an `Inputs`, each with its name.
#[macro_export]
macro_rules! views {
    ($inputs:ident: $($name:ident),*) => {
        [$((stringify!($name), rowjet_runtime::by_name::AnyView::of(&$inputs.$name))),*]
    };
}
