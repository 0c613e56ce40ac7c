//! The options, and the way from a file to a report.

use std::error::Error;
use std::io::Write;
use std::path::PathBuf;

use rowjet_runtime::Device;
use rowjet_runtime::ndarray::s;

use super::Sorted;
use crate::support::dataset::{self, Dataset, Outcome};
use crate::support::{self, centring, report};

/// Fits Cox's proportional hazards model, with Efron's ties and no intercept.
///
/// Rows with a missing value (NA, NaN or empty) or a time that is not positive are dropped, and counted.
#[derive(Debug, clap::Parser)]
#[command(name = "cox")]
pub struct Arguments {
    /// A CSV file with a header.
    file: PathBuf,
    /// The column of times to the event or to censoring.
    #[arg(long)]
    time: String,
    /// The column that tells events from censoring.
    #[arg(long)]
    event: String,
    /// The number in that column that means an event; any other means censoring [default: 1]
    #[arg(long, allow_negative_numbers = true)]
    event_value: Option<f64>,
    /// The columns of covariates, separated by commas.
    #[arg(long, value_delimiter = ',', required = true)]
    covariates: Vec<String>,
    /// Print the results as JSON.
    #[arg(long)]
    json: bool,
}

/// Writes the fit to `out`, and to `notes` what was made of the file.
pub fn run(arguments: &Arguments, out: &mut dyn Write, notes: &mut dyn Write) -> Result<(), Box<dyn Error>> {
    let Arguments { file, time, event, event_value, covariates, json } = arguments;
    let outcome = Outcome::Time { time, event, event_value: *event_value };
    let Dataset { x, y: time, event, lines, .. } = dataset::read(file, outcome, covariates, None, notes)?;
    let mut x = x.slice_move(s![.., 1..]);
    if x.nrows() <= x.ncols() {
        return Err(format!("too few rows: {} to use, for {} coefficients", x.nrows(), x.ncols()).into());
    }

    // The partial likelihood does not depend on the origin of a column.
    centring::centre(x.view_mut());
    let sorted = Sorted::new(&x, &time, &event);
    let mut solution = sorted.fit(&Device::from_env()?)?;
    solution.names = support::names(covariates).map(String::from).collect();
    let Some(errors) = solution.standard_errors() else {
        let lines: Vec<u64> = sorted.order.iter().map(|&row| lines[row]).collect();
        return Err(report::failure(&solution, &lines).into());
    };
    match json {
        true => Ok(report::json(out, &solution, &errors, x.nrows())?),
        false => {
            Ok(report::table(out, &solution, &errors, &format!("{} rows with {} events", x.nrows(), event.sum()))?)
        }
    }
}
