//! The options, and the way from a file to a report.

use std::error::Error;
use std::f64::consts::TAU;
use std::io::Write;
use std::path::PathBuf;

use rowjet_runtime::Device;
use rowjet_runtime::ndarray::Array1;
use serde_json::json;

use super::{Basis, Family, Regression, Smooth};
use crate::support::dataset::{self, Dataset, Outcome};
use crate::support::report::significant;

/// How many points of the curve the table shows.
const SHOWN: usize = 11;

/// Fits a response by a cubic spline in one covariate, with a penalty on roughness whose weight is chosen by REML.
///
/// Rows with a missing value (NA, NaN or empty) are dropped, and counted.
#[derive(Debug, clap::Parser)]
#[command(name = "spline")]
pub struct Arguments {
    /// A CSV file with a header.
    file: PathBuf,
    /// The likelihood.
    #[arg(long)]
    model: Family,
    /// The column of responses.
    #[arg(long)]
    response: String,
    /// The column that the spline is a function of.
    #[arg(long)]
    covariate: String,
    /// How many B-splines to use, from 4 to 200. Their knots are equally spaced over the covariate's range.
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u8).range(4..=200))]
    basis: u8,
    /// Print the results as JSON.
    #[arg(long)]
    json: bool,
}

/// Writes the fit to `out`, and to `notes` what was made of the file.
pub fn run(arguments: &Arguments, out: &mut dyn Write, notes: &mut dyn Write) -> Result<(), Box<dyn Error>> {
    let Arguments { file, model: family, response, covariate, basis, json } = arguments;
    let outcome = match family {
        Family::Gaussian => Outcome::Real(response),
        Family::Logit => Outcome::Binary(response),
        Family::Poisson => Outcome::Count(response),
    };
    let Dataset { x, y, .. } = dataset::read(file, outcome, std::slice::from_ref(covariate), None, notes)?;
    let x = x.column(1);
    let low = x.fold(f64::INFINITY, |low, &x| low.min(x));
    let high = x.fold(f64::NEG_INFINITY, |high, &x| high.max(x));
    if !x.iter().any(|&x| low < x && x < high) {
        return Err(format!("`{covariate}` has fewer than three different values, which a curve needs").into());
    }
    if y.iter().all(|&other| other == y[0]) {
        return Err(format!("`{response}` is always {}, so there is nothing to fit", y[0]).into());
    }

    // A normal response is standardised, which changes neither λ nor the degrees of freedom.
    let origin = if *family == Family::Gaussian { y.mean().unwrap_or(0.0) } else { 0.0 };
    let unit = if *family == Family::Gaussian { y.std(0.0) } else { 1.0 };
    let y = (y - origin) / unit;
    let basis = Basis { size: usize::from(*basis), low, high };
    let Smooth { solution, log_lambda, dispersion, .. } =
        Regression::new(*family, basis, &x, &y)?.fit(&Device::from_env()?)?;
    let rows = y.len();
    let variance = dispersion * unit * unit;
    let coefficients = &solution.coefficients * unit + origin;
    let covariance = solution.covariance.as_ref().ok_or_else(|| solution.explanation())? * variance;
    let degrees_of_freedom = solution.degrees_of_freedom().ok_or_else(|| solution.explanation())?;
    let log_likelihood = match family {
        Family::Gaussian => solution.log_likelihood / dispersion - 0.5 * rows as f64 * (TAU * variance).ln(),
        Family::Logit | Family::Poisson => solution.log_likelihood,
    };

    if *json {
        let results = json!({
            "coefficients": coefficients.to_vec(),
            "standard_errors": covariance.diag().sqrt().to_vec(),
            "log_likelihood": log_likelihood,
            "rows_used": rows,
            "smoothing_parameter": log_lambda.exp(),
            "degrees_of_freedom": degrees_of_freedom,
        });
        return Ok(writeln!(out, "{results}")?);
    }
    let points = Array1::linspace(low, high, SHOWN);
    writeln!(out, "{covariate:>13}  {:>13}  {:>13}", "predictor", "std. error")?;
    for (&point, row) in points.iter().zip(basis.design(&points).rows()) {
        let numbers = [point, row.dot(&coefficients), row.dot(&covariance.dot(&row)).sqrt()];
        let [point, predictor, error] = numbers.map(|number| significant((number, 6)));
        writeln!(out, "{point:>13}  {predictor:>13}  {error:>13}")?;
    }
    let lambda = significant((log_lambda.exp(), 6));
    writeln!(out, "\nsmoothing parameter {lambda}, for {degrees_of_freedom:.4} degrees of freedom")?;
    Ok(writeln!(out, "log-likelihood {log_likelihood:.6} on {rows} rows")?)
}
