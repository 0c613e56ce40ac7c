//! The options, and the way from a file to a report.

use std::error::Error;
use std::io::Write;
use std::path::PathBuf;

use rowjet_fit::Stop;
use rowjet_runtime::Device;
use rowjet_runtime::ndarray::s;

use super::{Family, Grouped};
use crate::support::dataset::{self, Dataset, Outcome};
use crate::support::{self, centring, report};

/// Fits a regression with an intercept, and a normal random intercept for each group, by maximum likelihood.
///
/// Rows with a missing value (NA, NaN or empty) are dropped, and counted.
#[derive(Debug, clap::Parser)]
#[command(name = "mixed")]
pub struct Arguments {
    /// A CSV file with a header.
    file: PathBuf,
    /// The likelihood.
    #[arg(long)]
    model: Family,
    /// The column of responses.
    #[arg(long)]
    response: String,
    /// The columns of covariates, separated by commas.
    #[arg(long, value_delimiter = ',')]
    covariates: Vec<String>,
    /// The column that names each row's group, in any text. A group's rows need not be together.
    #[arg(long)]
    group: String,
    /// The points of adaptive Gauss-Hermite quadrature, up to 100. One is Laplace's approximation.
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=100))]
    points: u8,
    /// Print the results as JSON.
    #[arg(long)]
    json: bool,
}

/// Writes the fit to `out`, and to `notes` what was made of the file.
pub fn run(arguments: &Arguments, out: &mut dyn Write, notes: &mut dyn Write) -> Result<(), Box<dyn Error>> {
    let Arguments { file, model, response, covariates, group, points, json } = arguments;
    let outcome = match model {
        Family::Logit => Outcome::Binary(response),
        Family::Poisson => Outcome::Count(response),
    };
    let Dataset { mut x, y, groups, lines, .. } = dataset::read(file, outcome, covariates, Some(group), notes)?;
    let names: Vec<String> = [report::INTERCEPT]
        .into_iter()
        .chain(support::names(covariates))
        .chain(["log_sigma"])
        .map(String::from)
        .collect();
    if y.len() < names.len() {
        return Err(format!("too few rows: {} to use, for {} coefficients", y.len(), names.len()).into());
    }
    let medians = centring::centre(x.slice_mut(s![.., 1..]));
    let grouped = Grouped::new(&x, &y, &groups);
    let group_count = grouped.groups();
    if group_count == 1 {
        return Err(format!("`{group}` has only one group, so the variance between groups cannot be estimated").into());
    }
    if group_count == y.len() && *model == Family::Logit {
        return Err(format!("each group of `{group}` has one binary response, which cannot show their variance").into());
    }

    let mut solution = grouped.fit(&Device::from_env()?, *model, usize::from(*points))?;
    solution.names = names;
    centring::restore(&mut solution, &medians);
    let Some(errors) = solution.standard_errors() else {
        let log_sigma = x.ncols();
        if solution.stop == (Stop::Separation { coefficients: vec![log_sigma] })
            && solution.coefficients[log_sigma] < 0.0
        {
            return Err(
                "the fit does not converge: sigma goes to zero, as the groups differ no more than chance would have \
                        them; use the example `fit`, without groups"
                    .into(),
            );
        }
        let lines: Vec<u64> = grouped.order.iter().map(|&row| lines[row]).collect();
        return Err(report::failure(&solution, &lines).into());
    };
    match json {
        true => Ok(report::json(out, &solution, &errors, y.len())?),
        false => Ok(report::table(out, &solution, &errors, &format!("{} rows in {group_count} groups", y.len()))?),
    }
}
