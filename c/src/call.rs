//! Calling a method, for every row or reduced.

use std::ffi::c_char;

use rowjet_runtime::by_name::{self, ElementType, Method, ParameterKind};
use rowjet_runtime::ndarray::arr0;
use rowjet_runtime::{Location, Reduce};

use crate::array::{Array, named};
use crate::device::Device;
use crate::failure::{Failure, Status, give};
use crate::listing::Library;
use crate::pointers::{optional_text, required, text};
use crate::results::{Results, any};

/// The values of `rowjet_reduction`.
const EACH_ROW: i32 = 0;
const SUM: i32 = 1;
const MIN: i32 = 2;
const MAX: i32 = 3;
const COUNT: i32 = 4;

/// `rowjet_request`.
#[repr(C)]
pub struct Request {
    program: *const c_char,
    method: *const c_char,
    element: *const c_char,
    arguments: *const Array,
    argument_count: usize,
    outputs: *const Array,
    output_count: usize,
    reduction: i32,
    is_per_column: u8,
    is_strict: u8,
    directions: *const Array,
    random_directions: usize,
    seed: u64,
    diagonal: *const Array,
}

pub unsafe fn call(library: &Library, device: *const Device, request: *const Request, to: *mut *mut Results) -> Status {
    // SAFETY: as the caller promises.
    unsafe {
        give(to, || required("the request", request)?.run(library, &required("the device", device)?.for_one_call()))
    }
}

impl Request {
    unsafe fn run(&self, library: &Library, device: &rowjet_runtime::Device) -> Result<Results, Failure> {
        // SAFETY: as the caller promises.
        let call = unsafe { self.prepare(self.method(library)?, device) }?;
        if self.reduction == COUNT {
            let count = call.count(device)?;
            return Results::new([("count", any(arr0(*count)))], count.placement());
        }
        let results = call.run(device, Location::Host)?;
        let placement = results.placement();
        Results::new(results.into_inner().into_arrays().map(|(field, array)| (field.name, array)), placement)
    }

    unsafe fn method(&self, library: &Library) -> Result<&'static Method, Failure> {
        let element_named = |name| {
            ElementType::from_name(name)
                .ok_or_else(|| Failure::new(Status::UnknownName, format!("`{name}` is not a type")))
        };
        // SAFETY: as the caller promises.
        unsafe {
            let program = by_name::find(library.programs, text("the program", self.program)?)?;
            let element = optional_text("the element type", self.element)?.map(element_named).transpose()?;
            Ok(program.method(text("the method", self.method)?, element)?)
        }
    }

    unsafe fn prepare<'a>(
        &self,
        method: &'static Method,
        device: &'a rowjet_runtime::Device,
    ) -> Result<by_name::Call<'a>, Failure> {
        let is_updated = |name| method.parameters.iter().any(|it| it.name == name && it.kind == ParameterKind::Updated);
        let mut call = method.call();
        // SAFETY: as the caller promises.
        unsafe {
            for (name, argument) in named("the list of arguments", (self.arguments, self.argument_count))? {
                match is_updated(name) {
                    true => call.update(name, argument.view_mut(name, device)?)?,
                    false => call.argument(name, argument.view(name, device)?)?,
                };
            }
            for (name, output) in named("the list of outputs", (self.outputs, self.output_count))? {
                call.output(name, output.view_mut(name, device)?)?;
            }
            match (self.directions.as_ref(), self.random_directions) {
                (None, 0) => {}
                (None, count) => _ = call.rademacher(self.seed, count)?,
                (Some(directions), 0) => _ = call.directions(directions.view("directions", device)?)?,
                (Some(_), _) => return Err(Failure::invalid("give `directions` or `random_directions`, and not both")),
            }
            if let Some(diagonal) = self.diagonal.as_ref() {
                call.control(diagonal.view("diagonal", device)?)?;
            }
        }
        if let Some(reduce) = self.reduce()? {
            call.reduce(reduce)?;
        }
        Ok(call)
    }

    fn reduce(&self) -> Result<Option<Reduce>, Failure> {
        let is_per_column = self.is_per_column != 0;
        let is_strict = self.is_strict != 0;
        let reduce = match self.reduction {
            SUM => Reduce::SUM,
            MIN => Reduce::MIN,
            MAX => Reduce::MAX,
            EACH_ROW | COUNT if is_per_column || is_strict => {
                return Err(Failure::invalid(
                    "`is_per_column` and `is_strict` need a sum, a least or a greatest value",
                ));
            }
            EACH_ROW | COUNT => return Ok(None),
            other => return Err(Failure::invalid(format!("{other} is not a reduction"))),
        };
        let reduce = if is_per_column { reduce.per_column() } else { reduce };
        Ok(Some(if is_strict { reduce.strict() } else { reduce }))
    }
}
