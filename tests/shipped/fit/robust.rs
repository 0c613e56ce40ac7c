//! Sandwich and clustered errors, against survreg's. `scripts/model_fits.R` wrote the data and the answers.

use rowjet::fit::{Method, Solver};
use rowjet::ndarray::Array1;
use serde_json::Value;

use crate::model::{Data, Family};
use crate::support::dataset::{self, Dataset, Outcome};
use crate::{cpu, largest};

#[test]
fn robust_and_clustered_errors_are_those_of_survreg() {
    let answers: Value = serde_json::from_str(include_str!("../../data/models.json")).unwrap();
    let outcome = Outcome::Time { time: "time", event: "event", event_value: None };
    let file = "tests/data/models.csv".as_ref();
    let read = dataset::read(file, outcome, &["a".into(), "b".into()], Some("group"), &mut Vec::new());
    let Dataset { x, y, event, groups, .. } = read.unwrap();
    let data = Data { x, y: y.ln(), event };
    let model = Family::Weibull.model(&data, 1).unwrap();
    let [dense, sparse] =
        [Method::Dense, Method::Sparse].map(|it| Solver::new().method(it).solve(&cpu(), &model).unwrap());

    let scores = model.scores(&cpu(), &dense.coefficients).unwrap().into_inner();
    let clusters: Vec<u32> = groups.iter().map(|group| group.trim_start_matches('g').parse().unwrap()).collect();
    for (name, scores) in [("weibull_clustered", scores.clustered(&clusters).unwrap()), ("weibull_robust", scores)] {
        let want: Array1<f64> =
            answers[name]["standard_errors"].as_array().unwrap().iter().flat_map(Value::as_f64).collect();
        let whole = dense.robust_covariance(&scores).unwrap().diag().sqrt();
        let [of_dense, of_sparse] = [&dense, &sparse].map(|fit| fit.robust_standard_errors(&scores, 0..4).unwrap());
        for errors in [whole, of_dense, of_sparse] {
            assert!(largest(&errors / &want - 1.0) < 1e-6, "{name}: {errors}, not {want}");
        }
        assert!(dense.robust_standard_errors(&scores, [4]).is_err() && sparse.robust_covariance(&scores).is_err());
    }
}
