//! Models, their passes and their fits.

use std::ffi::c_char;
use std::sync::Arc;

use rowjet_fit::Solver;
use rowjet_runtime::ndarray::{self, Dimension, Ix1, Ix2, arr0};
use rowjet_runtime::{Binding, by_name};

use crate::array::{Array, named, typed};
use crate::device::Device;
use crate::failure::{Failure, Status, give};
use crate::listing::Library;
use crate::pointers::{list, required, text};
use crate::results::{Results, any};

/// The values of `rowjet_term_kind`.
const LINEAR: i32 = 0;
const FREE: i32 = 1;
const FIXED: i32 = 2;
const INDEXED: i32 = 3;
const SPARSE: i32 = 4;

/// `rowjet_term`.
#[repr(C)]
pub struct Term {
    variable: *const c_char,
    kind: i32,
    first: usize,
    count: usize,
    values: *const Array,
    indices: *const Array,
    offsets: *const Array,
}

/// `rowjet_model`.
pub struct Model {
    /// It borrows the caller's arrays, and for those on a GPU the stream that `device` keeps. So it is dropped first.
    model: rowjet_runtime::Model<'static>,
    device: Arc<Device>,
}

/// `rowjet_penalty`.
#[repr(C)]
struct Penalty {
    matrix: *const Array,
    first: usize,
    weight: f64,
}

/// `rowjet_fit_options`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct FitOptions {
    guess: *const Array,
    tolerance: f64,
    max_iterations: usize,
    penalties: *const Penalty,
    penalty_count: usize,
}

pub unsafe fn model_new(
    library: &Library,
    device: *const Device,
    program: *const c_char,
    terms: (*const Term, usize),
    data: (*const Array, usize),
    to: *mut *mut Model,
) -> Status {
    // SAFETY: as the caller promises. The device stays where it is for as long as the model has it.
    unsafe {
        give(to, || {
            let device = Arc::new(required("the device", device)?.clone());
            let lasting = &(*Arc::as_ptr(&device)).device;
            let mut bindings = by_name::find(library.programs, text("the program", program)?)?.bindings()?;
            for (variable, binding) in sum_terms(list("the list of terms", terms)?, lasting)? {
                bindings.bind(variable, binding)?;
            }
            for (name, array) in named("the list of data", data)? {
                bindings.data(name, array.view(name, lasting)?)?;
            }
            Ok(Model { model: bindings.model()?, device })
        })
    }
}

/// Each variable that some term names, with the sum of its terms.
unsafe fn sum_terms<'a>(
    terms: &[Term],
    device: &'a rowjet_runtime::Device,
) -> Result<Vec<(&'a str, Binding<'a>)>, Failure> {
    let mut sums: Vec<(&str, Binding<'a>)> = Vec::new();
    for term in terms {
        // SAFETY: as the caller promises.
        let variable = unsafe { text("the variable of a term", term.variable) }?;
        // SAFETY: as above.
        let binding = unsafe { term.binding(device) }.map_err(|failure| failure.about(variable))?;
        let sum = match sums.iter().position(|(known, _)| *known == variable) {
            Some(earlier) => sums.remove(earlier).1 + binding,
            None => binding,
        };
        sums.push((variable, sum));
    }
    Ok(sums)
}

impl Term {
    unsafe fn binding<'a>(&self, device: &'a rowjet_runtime::Device) -> Result<Binding<'a>, Failure> {
        // SAFETY: as the caller promises.
        unsafe {
            let values = || typed::<f64>("values", self.values, device);
            let indices = || typed::<u32>("indices", self.indices, device);
            let offsets = || typed::<usize>("offsets", self.offsets, device);
            Ok(match self.kind {
                LINEAR => Binding::linear(values()?, self.first),
                FREE => Binding::free(self.first),
                FIXED => Binding::fixed(values()?),
                INDEXED => Binding::indexed(indices()?, self.count, self.first),
                SPARSE => Binding::sparse(offsets()?, indices()?, values()?, self.count, self.first),
                other => return Err(Failure::invalid(format!("{other} is not a kind of term"))),
            })
        }
    }
}

pub unsafe fn model_coefficients(model: *const Model) -> usize {
    // SAFETY: as the caller promises.
    unsafe { model.as_ref() }.map_or(0, |model| model.model.coefficients())
}

pub unsafe fn model_pass(
    model: *const Model,
    pass: *const c_char,
    coefficients: *const Array,
    u: *const Array,
    to: *mut *mut Results,
) -> Status {
    // SAFETY: as the caller promises.
    unsafe {
        give(to, || {
            let Model { model, device } = required("the model", model)?;
            let device = &device.for_one_call();
            let at = &typed::<f64>("coefficients", coefficients, device)?;
            let value = |value: f64| ("value", any(arr0(value)));
            let arrays = match text("the pass", pass)? {
                "order0" => model.order0(device, at)?.map(|sums| vec![value(sums.value)]),
                "order1" => {
                    model.order1(device, at)?.map(|sums| vec![value(sums.value), ("gradient", any(sums.gradient))])
                }
                "order2" => model.order2(device, at)?.map(|sums| {
                    vec![value(sums.value), ("gradient", any(sums.gradient)), ("hessian", any(sums.hessian))]
                }),
                "hessian_vector" => {
                    let u = &typed::<f64>("u", u, device)?;
                    model.hessian_vector(device, at, u)?.map(|sums| vec![("product", any(sums.product))])
                }
                other => {
                    let message =
                        format!("there is no pass `{other}`; there are order0, order1, order2 and hessian_vector");
                    return Err(Failure::new(Status::UnknownName, message));
                }
            };
            let placement = arrays.placement();
            Results::new(arrays.into_inner(), placement)
        })
    }
}

pub unsafe fn model_fit(model: *const Model, options: *const FitOptions, to: *mut *mut Results) -> Status {
    // SAFETY: as the caller promises.
    unsafe { give(to, || fit(required("the model", model)?, options.as_ref().copied().unwrap_or_default())) }
}

unsafe fn fit(Model { model, device }: &Model, options: FitOptions) -> Result<Results, Failure> {
    let device = &device.for_one_call();
    // SAFETY: as the caller promises.
    let guess =
        (!options.guess.is_null()).then(|| unsafe { on_host::<Ix1>("guess", options.guess, device) }).transpose()?;
    let mut solver = guess.as_ref().map_or_else(Solver::new, |guess| Solver::new().guess(guess)).name_rows();
    if options.tolerance != 0.0 {
        solver = solver.tolerance(options.tolerance);
    }
    if options.max_iterations > 0 {
        solver = solver.max_iterations(options.max_iterations);
    }
    // SAFETY: as the caller promises.
    unsafe {
        for &Penalty { matrix, first, weight } in
            list("the list of penalties", (options.penalties, options.penalty_count))?
        {
            let penalty = match typed::<f64>("matrix", matrix, device)?.shape().len() {
                1 => rowjet_fit::Penalty::diagonal(&on_host::<Ix1>("matrix", matrix, device)?, first)?,
                _ => rowjet_fit::Penalty::dense(&on_host::<Ix2>("matrix", matrix, device)?, first)?,
            };
            solver = solver.penalty(penalty.weight(weight));
        }
    }

    let solution = solver.solve(device, model)?;
    let note = solution.explanation();
    let mut arrays = vec![
        ("converged", any(arr0(solution.converged()))),
        ("iterations", any(arr0(solution.iterations))),
        ("log_likelihood", any(arr0(solution.log_likelihood))),
    ];
    arrays.extend(solution.standard_errors().map(|errors| ("standard_errors", any(errors))));
    arrays.extend(solution.covariance.map(|covariance| ("covariance", any(covariance))));
    arrays.push(("coefficients", any(solution.coefficients)));
    Results::new(arrays, note)
}

/// A copy of an array that must have the axes of `D`.
unsafe fn on_host<D: Dimension>(
    name: &str,
    array: *const Array,
    device: &rowjet_runtime::Device,
) -> Result<ndarray::Array<f64, D>, Failure> {
    // SAFETY: as the caller promises.
    let copy = unsafe { typed::<f64>(name, array, device) }?.to_host()?;
    let wrong_axes = format!("`{name}` has shape {:?}, which has the wrong number of axes", copy.shape());
    copy.into_dimensionality().map_err(|_| Failure::invalid(wrong_axes))
}
