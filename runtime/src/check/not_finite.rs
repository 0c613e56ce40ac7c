//! `Model::first_not_finite`: halving the rows until one is left, and then saying what is wrong in it.

use super::array::HostArray;
use super::devices;
use super::model_rows::Rows;
use crate::array::Input;
use crate::base::Error;
use crate::device::Device;
use crate::model::{Data, Model, NotFiniteRow, Term};

/// The most passes in a search. It needs two for each halving, and more only where sums of finite rows overflow.
const MOST_PASSES: usize = 1024;

/// The most variables whose values a message gives.
const VARIABLES_SHOWN: usize = 8;

impl Model<'_> {
    /// Finds the first row that makes [`order2`](Self::order2) infinite or NaN at these coefficients, and says why.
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
            let sums = model.order2(device, &coefficients)?;
            if sums.value.is_finite() && sums.gradient.iter().chain(&sums.hessian).all(|sum| sum.is_finite()) {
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

/// One number in a row of a design matrix.
struct Covariate {
    variable: usize,
    column: usize,
    value: f64,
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
    let in_the_matrix = |&Covariate { variable, column, value }: &Covariate, effect: &str| {
        let cause = format!("column {column} of the design matrix of {} is {value:?}{effect}", names[variable]);
        found(Some(variable), Some(column), cause)
    };
    let covariates = covariates(&model, &rows);
    if let Some(covariate) = covariates.iter().find(|covariate| !covariate.value.is_finite()) {
        return in_the_matrix(covariate, "");
    }

    let outputs = rows.store(&devices::reference()?, 2)?;
    let numbers: Vec<f64> = outputs.iter().flat_map(HostArray::floats).collect();
    // A pass sums no derivative by a fixed variable.
    let is_summed = |by: &[usize]| by.iter().all(|&variable| !matches!(model.variables[variable].term, Term::Fixed));
    let mut derivatives = model.program.orders[2].derivatives.iter().copied().zip(&numbers[1..]);
    let derivative = derivatives.find(|(by, number)| is_summed(by) && !number.is_finite());

    let mut faults = Vec::new();
    if !numbers[0].is_finite() {
        faults.push(format!("the value is {:?}", numbers[0]));
    }
    if let Some((by, number)) = derivative {
        let order = if by.len() == 2 { "²" } else { "" };
        let by: String = by.iter().map(|&variable| format!("∂{}", names[variable])).collect();
        faults.push(format!("∂{order}value/{by} is {number:?}"));
    }
    if faults.is_empty() {
        return match covariates.iter().max_by(|a, b| a.value.abs().total_cmp(&b.value.abs())) {
            Some(largest) => in_the_matrix(largest, ", and its products with the derivatives overflow"),
            None => found(None, None, "the derivatives overflow where variables share a coefficient".into()),
        };
    }

    let values: Vec<f64> = model.variables.iter().map(|&variable| rows.variable(variable, 0)).collect();
    // A fixed uniform is not among the rows' data.
    let is_known = |variable: usize| is_summed(&[variable]) || model.variables[variable].offset.is_some();
    // One NaN variable spoils the derivatives by all of them. An infinite one may well be meant.
    let variable = values.iter().position(|value| value.is_nan()).or(derivative.map(|(by, _)| by[0]));
    let variable = variable.or(values.iter().position(|value| value.is_infinite()));
    let is_shown = |&other: &usize| is_known(other) && (names.len() <= VARIABLES_SHOWN || Some(other) == variable);
    let shown = (0..names.len()).filter(is_shown);
    let point: Vec<String> = shown.map(|variable| format!("{} = {:?}", names[variable], values[variable])).collect();
    let mut cause = faults.join(" and ");
    if !point.is_empty() {
        cause = format!("{cause}, where {}", point.join(", "));
    }
    found(variable, None, cause)
}

/// The first row of each variable's design matrix.
fn covariates(model: &Model<'_>, rows: &Rows<'_>) -> Vec<Covariate> {
    let mut covariates = Vec::new();
    for (variable, bound) in model.variables.iter().enumerate() {
        let Term::Linear { matrix, .. } = bound.term else { continue };
        let matrix = model.matrices[matrix];
        let covariate = |column| Covariate { variable, column, value: rows.number(matrix.array, column) };
        covariates.extend((0..matrix.width).map(covariate));
    }
    covariates
}
