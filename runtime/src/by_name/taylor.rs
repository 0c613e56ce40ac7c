//! The methods of a program with `taylor(x)`, called by name.

use ndarray::ArrayD;
use rowjet_abi::ElementType;

use super::call::Operands;
use super::results::Destinations;
use super::{AnyArray, AnyView, Results, Runs};
use crate::array::Element;
use crate::base::{Error, Evaluated, evaluated};
use crate::resident::Array;
use crate::taylor::{Directions, Laplacian, Source, TaylorCall};

/// Directions of any element type.
#[derive(Debug)]
pub(super) enum AnyDirections<'a> {
    Given(Box<AnyView<'a>>),
    Rademacher { seed: u64, count: usize },
}

impl<'a> AnyDirections<'a> {
    pub fn given(&self) -> Option<&AnyView<'a>> {
        if let Self::Given(view) = self { Some(view) } else { None }
    }

    fn source(self) -> Source<'a> {
        match self {
            Self::Given(view) => Source::Given(view.0),
            Self::Rademacher { seed, count } => Source::Rademacher { seed, count },
        }
    }
}

/// The batch of the program's own data.
pub(super) fn batch(runs: Runs, operands: &Operands<'_>) -> Result<Vec<usize>, Error> {
    let mut shape = taylor_call(runs, operands).stored_shape(&Source::Basis)?;
    shape.pop();
    Ok(shape.to_vec())
}

pub(super) fn run(
    runs: Runs,
    operands: &Operands<'_>,
    directions: Option<AnyDirections<'_>>,
    control: Option<AnyView<'_>>,
    mut destinations: Destinations<'_>,
) -> Result<Evaluated<Results>, Error> {
    let Destinations { method, device, .. } = destinations;
    let call = taylor_call(runs, operands);
    let source = match directions {
        Some(directions) => directions.source(),
        None if method.takes_directions() => return Err(Error::NoDirections { kernel: method.path() }),
        None => Source::Basis,
    };
    if matches!(runs, Runs::Laplacian(..)) {
        let control = control.map(|diagonal| diagonal.0);
        let estimates = match method.vector().map(|vector| vector.element) {
            Some(ElementType::F32) => call.laplacians(device, &Directions::<f32>::of(source), control)?,
            Some(ElementType::F64) => call.laplacians(device, &Directions::<f64>::of(source), control)?,
            _ => return Err(method.kernel().mismatch()),
        };
        return Ok(estimates.map(|estimates| destinations.finish_with(fields(&estimates))));
    }
    let shape = call.stored_shape(&source)?;
    // SAFETY: the views are last used before `destinations` is finished.
    let outputs = method.fields.iter().map(|field| unsafe { destinations.take(field.name, &shape, &[]) });
    let placement = call.store(device, &source, &mut outputs.collect::<Result<Vec<_>, _>>()?)?;
    Ok(evaluated(destinations.finish(None), placement))
}

fn taylor_call<'a>(runs: Runs, operands: &'a Operands<'a>) -> TaylorCall<'a> {
    let (Runs::Coefficients(kernels, vector)
    | Runs::HessianDiagonal(kernels, vector)
    | Runs::Laplacian(kernels, vector)) = runs
    else {
        unreachable!("a plan is run as an ordinary call")
    };
    let Operands { inputs, tables, uniforms, .. } = operands;
    TaylorCall { kernels: *kernels, inputs, tables, uniforms, vector }
}

/// An array for each field of the estimates, in the order of the struct.
fn fields(estimates: &ArrayD<Laplacian>) -> [AnyArray; 5] {
    fn field<T: Element>(estimates: &ArrayD<Laplacian>, get: fn(&Laplacian) -> T) -> AnyArray {
        Array::Host(estimates.map(get)).into()
    }
    [
        field(estimates, |row| row.value),
        field(estimates, |row| row.estimate),
        field(estimates, |row| row.variance),
        field(estimates, |row| row.standard_error),
        field(estimates, |row| row.samples),
    ]
}
