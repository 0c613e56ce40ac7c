//! The example's options, its reading of files, and what it prints.

use clap::Parser;
use serde_json::Value;

use crate::command::{Arguments, run};

/// Two groups with mean counts of 2 and 6.
const COUNTS: &str = "y,g\n1,0\n3,0\n4,1\n8,1\n";
const POISSON: &str = "--model poisson --response y --covariates g";

/// Standard output and the notes, or the error without the file's name.
fn fit(text: impl AsRef<[u8]>, options: &str) -> Result<(String, String), String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let path = file.path().to_str().unwrap();
    let mut out = Vec::new();
    let mut notes = Vec::new();
    let arguments = Arguments::try_parse_from(["fit", path].into_iter().chain(options.split(' '))).unwrap();
    run(&arguments, &mut out, &mut notes).map_err(|error| error.to_string().replace(&format!("{path}: "), ""))?;
    Ok((String::from_utf8(out).unwrap(), String::from_utf8(notes).unwrap()))
}

#[track_caller]
fn assert_json(out: &str, coefficients: &[f64], errors: &[f64], log_likelihood: f64, rows: usize) {
    let out: Value = serde_json::from_str(out).unwrap();
    let keys: Vec<_> = out.as_object().unwrap().keys().collect();
    assert_eq!(keys, ["coefficients", "standard_errors", "log_likelihood", "rows_used"]);
    let got = [&out["coefficients"], &out["standard_errors"]].map(|list| list.as_array().unwrap().clone()).concat();
    assert_eq!((got.len(), &out["rows_used"]), (2 * errors.len(), &rows.into()));
    let wanted = coefficients.iter().chain(errors).chain([&log_likelihood]);
    for (got, want) in got.iter().chain([&out["log_likelihood"]]).zip(wanted) {
        assert!((got.as_f64().unwrap() / want - 1.0).abs() < 1e-5, "{got}, not {want}");
    }
}

#[test]
fn counts_give_their_closed_form() {
    let (out, notes) = fit(COUNTS, &format!("{POISSON} --json")).unwrap();
    let log_likelihood = 4.0 * 2f64.ln() + 12.0 * 6f64.ln() - 16.0 - (6.0 * 24.0 * 40320f64).ln();
    assert_json(&out, &[2f64.ln(), 3f64.ln()], &[0.5, 3f64.sqrt().recip()], log_likelihood, 4);
    assert_eq!(notes, "");
    let table = "                  estimate     std. error          z          p
(intercept)       0.693147       0.500000       1.39      0.166
g                  1.09861       0.577350       1.90     0.0571

log-likelihood -7.300714 on 4 rows, after ";
    let (out, _) = fit(COUNTS, POISSON).unwrap();
    assert!(out.starts_with(table), "{out}");

    let timestamps = COUNTS.replace(",1", ",1700000001").replace(",0", ",1700000000");
    let (out, _) = fit(timestamps, &format!("{POISSON} --json")).unwrap();
    let slope = 3f64.ln();
    let error = 3f64.sqrt().recip();
    assert_json(&out, &[-1.7e9 * slope, slope], &[1.7e9 * error, error], log_likelihood, 4);
}

/// Holds the last of a fit's coefficients and then its log-likelihood to the numbers given, of which NaN stands for any.
#[track_caller]
fn assert_fit(text: &str, options: &str, wanted: &[f64], tolerance: f64) {
    let (out, _) = fit(text, &format!("{options} --json")).unwrap();
    let out: Value = serde_json::from_str(&out).unwrap();
    let got = out["coefficients"].as_array().unwrap().iter().chain([&out["log_likelihood"]]);
    for (got, want) in got.rev().zip(wanted.iter().rev()).filter(|(_, want)| !want.is_nan()) {
        assert!((got.as_f64().unwrap() - want).abs() < tolerance, "{got}, not {want}");
    }
}

#[test]
fn counts_of_many_billions_are_fitted() {
    let counts = include_str!("../../data/large_counts.csv");
    let wanted = [25.110_185_0, 0.235_698_3, 2.665_510_6, -207.981_740_96];
    assert_fit(counts, "--model negbin --response y --covariates x", &wanted, 1e-6);
}

#[test]
fn ill_conditioned_files_are_fitted() {
    let text = include_str!("../../data/fill_value.csv");
    assert_fit(text, "--model logit --response y --covariates x", &[0.357_982, 1.278_746, f64::NAN], 2e-6);
    let text = include_str!("../../data/sentinel_row.csv");
    let wanted = [0.260_906, 0.422_355, -0.422_355, -1.112_101, f64::NAN];
    assert_fit(text, "--model lognormal --time t --event e --covariates a,b", &wanted, 2e-6);
    let text = include_str!("../../data/cubic_in_year.csv");
    let options = "--model poisson --response y --covariates year,year2,year3";
    assert_fit(text, options, &[0.004_526_06, f64::NAN], 1e-8);
    assert_fit(text, options, &[-36.016_802], 1e-6);
}

#[test]
fn an_entry_that_hides_the_other_rows_is_named() {
    let text = include_str!("../../data/sentinel_row.csv").replace("99999999.0", "9.96921e36");
    let error = fit(text, "--model lognormal --time t --event e --covariates a,b").unwrap_err();
    assert!(error.starts_with("ill-conditioned: in line 5, `a` is so extreme"), "{error}");
}

#[test]
fn a_maximum_below_the_poisson_limit_is_no_fit() {
    let error =
        fit(include_str!("../../data/two_maxima.csv"), "--model negbin --response y --covariates x").unwrap_err();
    assert!(error.contains("Poisson limit has the log-likelihood -23.0798, above the -24.1312"), "{error}");
}

#[test]
fn files_from_r_are_read_as_r_means_them() {
    let options = "--model poisson --response y --covariates x";
    let named = include_str!("../../data/row_names.csv");
    for text in [named, &named.replace('"', ""), "\"y\",\"x\"\n\"a\",1,0\n\"b\",3,0\n\"c\",4,1\n"] {
        assert!(fit(text, options).unwrap_err().contains("name the first column if it has row names"), "{text}");
    }
    assert_fit(&format!("\"\",{named}"), options, &[1.737, -0.362, f64::NAN], 1e-3);
    assert_eq!(fit("g,y\n0,1,\n0,3,\n1,4,\n1,8,\n", POISSON), fit(COUNTS, POISSON));

    let text = include_str!("../../data/true_false.csv");
    assert_fit(text, "--model weibull --time time --event status --covariates age,dose", &[-133.650_802_283_1], 1e-8);
}

#[test]
fn a_far_outlier_is_not_separation() {
    // The last row's mean is zero at any negative slope, so it leaves the others' fit as it is.
    let (out, _) = fit("y,g\n4,0\n8,0\n1,1\n3,1\n0,999999999\n", &format!("{POISSON} --json")).unwrap();
    let log_likelihood = 4.0 * 2f64.ln() + 12.0 * 6f64.ln() - 16.0 - (6.0 * 24.0 * 40320f64).ln();
    assert_json(&out, &[6f64.ln(), -3f64.ln()], &[12f64.sqrt().recip(), 3f64.sqrt().recip()], log_likelihood, 5);
}

#[test]
fn unusable_rows_are_dropped_and_counted() {
    let text = "t,status,other\n1,2,NA\n100,2,text\nNaN,2,\n5,,\n0,2,\n-3,1,\n0,1,\n";
    let (out, notes) = fit(text, "--model lognormal --time t --event status --event-value 2 --json").unwrap();
    let spread = 10f64.ln();
    let log_likelihood = -std::f64::consts::TAU.ln() - 1.0 - 2.0 * spread.ln() - 2.0 * spread;
    assert_json(&out, &[spread, spread.ln()], &[spread / 2f64.sqrt(), 0.5], log_likelihood, 2);
    assert_eq!(
        notes,
        "note: dropped 2 rows with a missing value\nnote: dropped 3 rows with a time that is not positive\n"
    );

    let (_, notes) = fit("t,d\n1,1\n2,2\n3,1\n", "--model weibull --time t --event d").unwrap();
    assert_eq!(notes, "note: `d` = 1 is taken as an event and 2 as censoring; see --event-value\n");
}

#[test]
fn files_as_people_save_them_give_the_clean_result() {
    let texts = [
        format!("\u{feff}{}", COUNTS.replace('\n', "\r\n")).into_bytes(),
        COUNTS.replace('\n', "\r").into_bytes(),
        b"y,note,g\n1,\"two\r\nlines, quoted\",0\n3,,0\n4,,1\n8,,1\n".to_vec(),
        COUNTS.replace(',', ";").into_bytes(),
        b"y;g\n1.000;0\n3.0;0.000\n4;1\n8;1\n".to_vec(),
        COUNTS.replace(',', " \t").to_uppercase().into_bytes(),
        format!("A title\n\n{COUNTS},\n\n").into_bytes(),
        b"\"\",\"g\",\"Y\",\"y\"\n\"1\",0,\"caf\xe9, noir\",1\n2,0.0,,3\n3,1,NA,4.0\n4,1e0,x,8".to_vec(),
    ];
    for text in texts {
        assert_eq!(fit(&text, POISSON), Ok(fit(COUNTS, POISSON).unwrap()), "{}", text.escape_ascii());
    }
}

#[test]
fn errors_name_the_cause() {
    let logit = "--model logit --response y --covariates a,b";
    let cases = [
        ("", POISSON, "the file is empty"),
        ("y,group\n1,0\n", POISSON, "line 1: the header has no column `g`; it has y, group"),
        ("y,g\n1,0\n\nNA,male\n", POISSON, "line 4: `g` is \"male\", which is not a number"),
        ("y,g\r1,0\r\r2,male\r", POISSON, "line 4: `g` is \"male\""),
        ("A title\ncount;group\n1;0\n", POISSON, "line 2: the header has no column `y`; it has count, group"),
        ("y,g,note\n1,0,a\n3,0,b\n4,1,\"c\n8,1,d\n", POISSON, "line 4: a quote is not closed"),
        ("y,note,g\n1,\"a,0\n3,\"b,0\n4,c,1\n8,d,1\n", POISSON, "line 2: a quote is not closed"),
        ("y;g\n1;0,5\n", POISSON, "line 2: `g` is \"0,5\", which is not a number"),
        ("y;g\n1.0;950\n2;1.200\n", POISSON, "line 3: the point in \"1.200\" may mark decimals or thousands"),
        ("y,g\n1,inf\n", POISSON, "line 2: `g` is \"inf\", which is not a number"),
        ("y,g\n1,0\n2\n", POISSON, "line 3: `g` is past the end of the row"),
        ("y,g\n1.5,0\n", POISSON, "line 2: `y` is 1.5, but must be a whole number"),
        ("y,a,b\n2,0,0\n", logit, "line 2: `y` is 2, but must be 0 or 1"),
        ("y,g\n1,0\nNA,0\n2,1\n3,1e200\n4,0\n", POISSON, "cannot start: in line 5, `g` is so large"),
        ("y,g\nNA,1\n", POISSON, "too few rows: 0 to use, for 2 coefficients"),
        ("t,d\n1,0\n2,2\n", "--model weibull --time t --event d", "there are no events: `d` is never 1"),
        ("t,d\n2,1\n2,1\n", "--model weibull --time t --event d", "the scale goes to zero"),
        (
            "t,d,g\n2,1,0\n1,0,0\n5,1,1\n3,0,1\n",
            "--model lognormal --time t --event d --covariates g",
            "scale goes to zero",
        ),
        ("y,g\n1,0.1\n2,0.1\n4,0.1\n", POISSON, "collinear columns: `g` is constant"),
        ("y,a,b\n0,0,1\n1,0,1\n0,1,0\n1,1,0\n", logit, "collinear columns: one of `a`, `b` follows"),
        (
            "y,g\n0,0\n0,0\n4,1\n8,1\n",
            POISSON,
            "separation: some outcomes are predicted perfectly, so there is no finite estimate for `g`",
        ),
        ("y\n2\n3\n2\n3\n", "--model negbin --response y", "theta goes to infinity"),
    ];
    for (text, options, cause) in cases {
        let error = fit(text, options).unwrap_err();
        assert!(error.contains(cause), "{text:?}: {error}");
    }
}

#[test]
fn options_that_do_not_suit_the_model_are_usage_errors() {
    let lines = [
        "--model cox --response y",
        "--response y",
        "--model weibull --time t",
        "--model weibull --response y",
        "--model weibull --time t --event d --response y",
        "--model logit",
        "--model logit --time t --event d",
        "--model logit --response y --event-value 2",
    ];
    for line in lines {
        let parsed = Arguments::try_parse_from(["fit", "data.csv"].into_iter().chain(line.split(' ')));
        assert_eq!(parsed.map(|_| line).unwrap_err().exit_code(), 2);
    }
}
