//! The options, and the way from a file to a report.

use std::error::Error;
use std::io::Write;
use std::path::PathBuf;

use clap::Parser;
use rowjet::Device;
use rowjet::fit::{self, Solution};
use rowjet::ndarray::{Array2, Axis, s};

use crate::model::{Data, Family};
use crate::{reader, report};

const TIMED: [(&str, &str); 3] = [("model", "weibull"), ("model", "lognormal"), ("model", "loglogistic")];
const COUNTED: [(&str, &str); 4] = [("model", "logit"), ("model", "probit"), ("model", "poisson"), ("model", "negbin")];
/// The most rows that a median is taken from.
const MEDIAN_ROWS: usize = 1024;

/// Fits a regression model with an intercept, by maximum likelihood.
///
/// Rows with a missing value (NA or empty) or a time that is not positive are dropped, and counted.
#[derive(Debug, Parser)]
#[command(name = "fit")]
pub struct Arguments {
    /// A CSV file with a header.
    pub file: PathBuf,
    /// The likelihood. The first three take --time and --event, and the others --response.
    #[arg(long)]
    pub model: Family,
    /// The column of times to the event or to censoring.
    #[arg(long, required_if_eq_any = TIMED)]
    pub time: Option<String>,
    /// The column that tells events from censoring.
    #[arg(long, required_if_eq_any = TIMED)]
    pub event: Option<String>,
    /// The number in that column that means an event; any other means censoring [default: 1]
    #[arg(long, allow_negative_numbers = true)]
    pub event_value: Option<f64>,
    /// The column of responses: 0 or 1 for logit and probit, and counts for poisson and negbin.
    #[arg(long, required_if_eq_any = COUNTED, conflicts_with_all = ["time", "event", "event_value"])]
    pub response: Option<String>,
    /// The columns of covariates, separated by commas.
    #[arg(long, value_delimiter = ',')]
    pub covariates: Vec<String>,
    /// Print the results as JSON.
    #[arg(long)]
    pub json: bool,
}

impl Arguments {
    pub fn covariates(&self) -> impl Iterator<Item = &str> {
        self.covariates.iter().map(|name| name.trim()).filter(|name| !name.is_empty())
    }
}

/// Writes the fit to `out`, and to `notes` what was made of the file.
pub fn run(arguments: &Arguments, out: &mut dyn Write, notes: &mut dyn Write) -> Result<(), Box<dyn Error>> {
    let (mut data, reader::Account { lines, remarks }) =
        reader::read(arguments).map_err(|error| format!("{}: {error}", arguments.file.display()))?;
    remarks.iter().try_for_each(|remark| writeln!(notes, "note: {remark}"))?;
    let family = arguments.model;
    let terms: Vec<&str> =
        ["(intercept)"].into_iter().chain(arguments.covariates()).chain(family.parameter()).collect();
    if data.x.nrows() < terms.len() {
        return Err(format!("too few rows: {} to use, for {} coefficients", data.x.nrows(), terms.len()).into());
    }

    let solution = fit_centred(family, &mut data).map_err(|error| match error {
        fit::Error::NotFiniteRow(row) => format!("the fit cannot start: {}", report::not_finite(&terms, &lines, &row)),
        other => other.to_string(),
    })?;
    let errors = solution.standard_errors().ok_or_else(|| report::failure(family, &terms, &lines, &solution))?;
    match arguments.json {
        true => Ok(report::json(out, &data, &solution, &errors)?),
        false => Ok(report::table(out, &terms, &data, &solution, &errors)?),
    }
}

/// Fits the covariates less their medians, and puts the medians back into the intercept.
///
/// A Hessian squares the ratio of a column's size to its spread, so a column of timestamps would otherwise cost the
/// standard errors most of their digits. A mean would not do: one far outlier carries it away from all the other rows.
fn fit_centred(family: Family, data: &mut Data) -> Result<Solution, fit::Error> {
    let sample = data.x.slice(s![..;data.x.nrows().div_ceil(MEDIAN_ROWS), ..]);
    let mut medians =
        sample.map_axis(Axis(0), |column| *column.to_vec().select_nth_unstable_by(column.len() / 2, f64::total_cmp).1);
    medians[0] = 0.0;
    data.x -= &medians;
    let mut solution = family.fit(&Device::from_env()?, data)?;
    let mut back = Array2::eye(solution.coefficients.len());
    back.slice_mut(s![0, ..medians.len()]).scaled_add(-1.0, &medians);
    solution.coefficients = back.dot(&solution.coefficients);
    solution.covariance = solution.covariance.map(|covariance| back.dot(&covariance).dot(&back.t()));
    Ok(solution)
}
