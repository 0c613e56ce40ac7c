//! The options, and the way from a file to a report.

use std::error::Error;
use std::io::Write;
use std::path::PathBuf;

use clap::Parser;
use rowjet::Device;
use rowjet::fit;
use rowjet::ndarray::s;

use crate::model::{Data, Family};
use crate::support::dataset::{self, Dataset, Outcome};
use crate::support::{self, centring, report};
use crate::{dispersion, failure};

const TIMED: [(&str, &str); 3] = [("model", "weibull"), ("model", "lognormal"), ("model", "loglogistic")];
const COUNTED: [(&str, &str); 4] = [("model", "logit"), ("model", "probit"), ("model", "poisson"), ("model", "negbin")];

/// Fits a regression model with an intercept, by maximum likelihood.
///
/// Rows with a missing value (NA, NaN or empty) or a time that is not positive are dropped, and counted.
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
    /// The data, and the line of each of its rows. `notes` is told what was made of the file.
    pub fn read(&self, notes: &mut dyn Write) -> Result<(Data, Vec<u64>), Box<dyn Error>> {
        let [time, event, response] = [&self.time, &self.event, &self.response].map(|it| it.as_deref().unwrap_or(""));
        let outcome = match self.model {
            Family::Weibull | Family::Lognormal | Family::Loglogistic => {
                Outcome::Time { time, event, event_value: self.event_value }
            }
            Family::Logit | Family::Probit => Outcome::Binary(response),
            Family::Poisson | Family::Negbin => Outcome::Count(response),
        };
        let Dataset { x, y, event, lines, .. } = dataset::read(&self.file, outcome, &self.covariates, None, notes)?;
        Ok((Data { x, y: if self.time.is_some() { y.ln() } else { y }, event }, lines))
    }
}

/// Writes the fit to `out`, and to `notes` what was made of the file.
pub fn run(arguments: &Arguments, out: &mut dyn Write, notes: &mut dyn Write) -> Result<(), Box<dyn Error>> {
    let (mut data, lines) = arguments.read(notes)?;
    let family = arguments.model;
    let covariates = support::names(&arguments.covariates);
    let names: Vec<String> =
        [report::INTERCEPT].into_iter().chain(covariates).chain(family.parameter()).map(String::from).collect();
    if lines.len() < names.len() {
        return Err(format!("too few rows: {} to use, for {} coefficients", lines.len(), names.len()).into());
    }

    let device = Device::from_env()?;
    let medians = centring::centre(data.x.slice_mut(s![.., 1..]));
    let mut solution = family.fit(&device, &data).map_err(|error| match error {
        fit::Error::NotFiniteRow(row) => format!("the fit cannot start: {}", failure::not_finite(&names, &lines, &row)),
        other => other.to_string(),
    })?;
    if family == Family::Negbin {
        solution = dispersion::highest_maximum(&device, &data, solution)?;
    }
    solution.names = names;
    centring::restore(&mut solution, &medians);
    let errors = solution.standard_errors().ok_or_else(|| failure::explain(family, &lines, &solution))?;

    let events = if data.event.is_empty() { String::new() } else { format!(" with {} events", data.event.sum()) };
    match arguments.json {
        true => Ok(report::json(out, &solution, &errors, lines.len())?),
        false => Ok(report::table(out, &solution, &errors, &format!("{} rows{events}", lines.len()))?),
    }
}
