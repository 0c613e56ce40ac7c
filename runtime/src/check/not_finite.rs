//! `Model::first_not_finite`: halving the rows until one is left, and then saying what is wrong in it.

use super::array::HostArray;
use super::devices;
use super::model_rows::Rows;
use crate::array::Input;
use crate::base::Error;
use crate::device::Device;
use crate::model::{Addend, Data, Model, NotFiniteRow};

/// The most passes in a search. It needs two for each halving, and more only where sums of finite rows overflow.
const MOST_PASSES: usize = 1024;

/// The most variables whose values a message gives.
const VARIABLES_SHOWN: usize = 8;

impl Model<'_> {
    /// Finds the first row or group that makes the value, the gradient or any Hessian infinite or NaN, and says why.
    ///
    /// It is `None` if the sums are finite, or if they overflow although the rows do not. The search takes about as long
    /// as three passes, and gives the same answer on every device.
    pub fn first_not_finite(
        &self,
        device: &Device,
        coefficients: &(impl Input<f64> + ?Sized),
    ) -> Result<Option<NotFiniteRow>, Error> {
        let coefficients = self.vector("coefficients", &coefficients)?;
        let mut pending = Vec::new();
        pending.push(0..self.rows());
        for _ in 0..MOST_PASSES {
            let Some(rows) = pending.pop() else { break };
            let model = self.some_rows(rows.clone())?;
            if has_finite_sums(&model, device, &coefficients)? {
                continue;
            }
            if rows.len() == 1 {
                return explain(&model, &coefficients, rows.start).map(Some);
            }
            let middle = rows.start.midpoint(rows.end);
            pending.extend([middle..rows.end, rows.start..middle]);
        }
        Ok(None)
    }
}

fn has_finite_sums(model: &Model<'_>, device: &Device, coefficients: &[f64]) -> Result<bool, Error> {
    let is_finite = |sum: &f64| sum.is_finite();
    if model.is_fused(2) {
        let sums = model.order2(device, coefficients)?;
        return Ok(sums.value.is_finite() && sums.gradient.iter().chain(&sums.hessian).all(is_finite));
    }
    let sums = model.order1(device, coefficients)?;
    let has_finite_gradient = sums.value.is_finite() && sums.gradient.iter().all(is_finite);
    if !has_finite_gradient || model.order() < 2 {
        return Ok(has_finite_gradient);
    }
    // The Hessian may be too large to form, but each of its entries is in the sum of its row.
    Ok(model.hessian_vector(device, coefficients, &vec![1.0; coefficients.len()])?.product.iter().all(is_finite))
}

/// One number of a design matrix.
struct Covariate {
    variable: usize,
    /// The observation that has it, if the variable is a slice.
    observation: Option<usize>,
    column: usize,
    value: f64,
}

/// One derivative of a row.
struct Derivative {
    /// The first variable that it is by.
    variable: usize,
    /// As in `∂²value/∂a∂b`.
    name: String,
    number: f64,
}

/// Says why the sums of a model of one row are not finite. `row` is that row's number in the whole.
fn explain(model: &Model<'_>, coefficients: &[f64], row: usize) -> Result<NotFiniteRow, Error> {
    let model = model.copied(|view| HostArray::copy_of(view).map(Data::of))?;
    let rows = Rows::new(&model, coefficients)?;
    let names = model.program.variables;
    let found = |variable: Option<usize>, column, cause| {
        let variable = variable.map(|variable| names[variable]);
        Ok(NotFiniteRow { program: model.program.name, row: row as u64, variable, column, cause })
    };
    let in_the_matrix = |&Covariate { variable, observation, column, value }: &Covariate, effect: &str| {
        let place = observation.map_or(String::new(), |observation| format!(" in observation {observation}"));
        let cause = format!("column {column} of the design matrix of {} is {value:?}{place}{effect}", names[variable]);
        found(Some(variable), Some(column), cause)
    };
    let worst = worst_covariate(&model, &rows);
    if let Some(covariate) = worst.as_ref().filter(|covariate| !covariate.value.is_finite()) {
        return in_the_matrix(covariate, "");
    }

    let (value, derivative) = first_derivative_not_finite(&model, &rows)?;
    let mut faults = Vec::new();
    if !value.is_finite() {
        faults.push(format!("the value is {value:?}"));
    }
    if let Some(Derivative { name, number, .. }) = &derivative {
        faults.push(format!("{name} is {number:?}"));
    }
    if faults.is_empty() {
        return match &worst {
            Some(largest) => in_the_matrix(largest, ", and its products with the derivatives overflow"),
            None => found(None, None, "the derivatives overflow where variables share a coefficient".into()),
        };
    }

    let values: Vec<_> = (0..names.len()).map(|variable| shown_value(&model, &rows, variable)).collect();
    let find = |is_wanted: fn(f64) -> bool| values.iter().position(|it| it.as_ref().is_some_and(|it| is_wanted(it.1)));
    // One NaN variable spoils the derivatives by all of them. An infinite one may well be meant.
    let variable = find(f64::is_nan).or(derivative.map(|it| it.variable)).or(find(f64::is_infinite));
    let shown = (0..names.len()).filter(|&other| names.len() <= VARIABLES_SHOWN || Some(other) == variable);
    let shown = shown.filter_map(|variable| values[variable].as_ref());
    let point: Vec<String> = shown.map(|(name, value)| format!("{name} = {value:?}")).collect();
    let mut cause = faults.join(" and ");
    if !point.is_empty() {
        cause = format!("{cause}, where {}", point.join(", "));
    }
    found(variable, None, cause)
}

/// The first row's value, and the first of its derivatives that is summed and is not finite.
fn first_derivative_not_finite(model: &Model<'_>, rows: &Rows<'_>) -> Result<(f64, Option<Derivative>), Error> {
    let device = devices::reference()?;
    let program = &model.program;
    let numbers = |kernel| -> Result<Vec<f64>, Error> {
        Ok(rows.store(&device, kernel, 0..1)?.iter().flat_map(HostArray::floats).collect())
    };
    // What each number of a group's gradient or product is by: a variable, and its label.
    let of_group = || (0..program.variables.len()).flat_map(|it| labels(model, it).map(move |label| (vec![it], label)));
    let labelled = |derivatives: &[&[usize]]| -> Vec<(Vec<usize>, String)> {
        let label = |by: &[usize]| by.iter().map(|&it| program.variables[it]).collect::<Vec<_>>().join("∂");
        if program.has_groups {
            of_group().collect()
        } else {
            derivatives.iter().map(|by| (by.to_vec(), label(by))).collect()
        }
    };
    // A pass sums no derivative by a fixed variable.
    let first = |derivatives, numbers: &[f64], is_product: bool| {
        let is_summed = |by: &[usize]| by.iter().all(|&variable| !model.predictors[variable].is_fixed());
        let mut all = labelled(derivatives).into_iter().zip(numbers.iter().copied());
        let ((by, label), number) = all.find(|((by, _), number)| is_summed(by) && !number.is_finite())?;
        let name = match by.len() {
            _ if is_product => format!("a second derivative by {label}"),
            1 => format!("∂value/∂{label}"),
            _ => format!("∂²value/∂{label}"),
        };
        Some(Derivative { variable: by[0], name, number })
    };

    let order = program.orders.get(2).unwrap_or(&program.orders[1]);
    let outputs = numbers(order.kernel)?;
    let mut derivative = first(&order.derivatives, &outputs[1..], false);
    if let (None, None, Ok(product)) = (&derivative, program.orders.get(2), program.contraction(2)) {
        derivative = first(&product.derivatives, &numbers(product.kernel)?, true);
    }
    Ok((outputs[0], derivative))
}

/// The name of each of a variable's numbers in the first row: `scale`, or `eta[0]`, `eta[1]` and so on.
fn labels(model: &Model<'_>, variable: usize) -> impl Iterator<Item = String> + use<> {
    let name = model.program.variables[variable];
    let predictor = &model.predictors[variable];
    let is_slice = predictor.bounds.is_some();
    (0..predictor.units(0..1).len()).map(move |entry| if is_slice { format!("{name}[{entry}]") } else { name.into() })
}

/// A variable's name and value in the first row. Of a slice, it is the first entry that is NaN, or else the largest.
///
/// A fixed uniform has none, since it is not among the rows' data.
fn shown_value(model: &Model<'_>, rows: &Rows<'_>, variable: usize) -> Option<(String, f64)> {
    let predictor = &model.predictors[variable];
    let values = predictor.units(0..1).map(|unit| rows.variable(variable, unit));
    let named = labels(model, variable).zip(values).filter(|_| !predictor.addends.is_empty());
    named.min_by(|a, b| b.1.abs().total_cmp(&a.1.abs()))
}

/// Among the design matrices' numbers in the first row, the first that is not finite, or else the last of the largest.
fn worst_covariate(model: &Model<'_>, rows: &Rows<'_>) -> Option<Covariate> {
    let mut worst: Option<Covariate> = None;
    for (variable, predictor) in model.predictors.iter().enumerate() {
        for unit in predictor.units(0..1) {
            let observation = predictor.bounds.is_some().then_some(unit);
            for addend in predictor.addends.iter().filter(|addend| !matches!(addend, Addend::Free(_))) {
                for (coefficient, value) in rows.entries(addend, unit) {
                    let covariate =
                        Covariate { variable, observation, column: coefficient - addend.coefficients().start, value };
                    if !value.is_finite() {
                        return Some(covariate);
                    }
                    worst = worst.filter(|worst| worst.value.abs() > value.abs()).or(Some(covariate));
                }
            }
        }
    }
    worst
}
