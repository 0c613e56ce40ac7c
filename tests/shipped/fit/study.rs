//! A simulated marginal-slope study with delayed entry.

use rowjet::fit::{Solution, Solver};
use rowjet::marginal_slope;
use rowjet::ndarray::{Array2, arr1, array};
use rowjet::runtime::Binding;

use crate::{cpu, distance, normal};

/// The baseline index is `TRUTH[0] + TRUTH[1]·ln t + TRUTH[2]·group`, and `TRUTH[3]` is the slope of the score.
const TRUTH: [f64; 4] = [-2.0, 1.2, 0.4, 0.8];
const SCALE: f64 = 0.7;

struct Subject {
    entry: f64,
    exit: f64,
    event: f64,
    group: f64,
    z: f64,
}

/// Survival is Φ(−(q·c + scale·slope·z)), so that index is standard normal at the event. Those whose event comes before
/// their entry are never seen. A quarter are followed from time 0.
fn recruit(count: usize) -> Vec<Subject> {
    let random = &mut fastrand::Rng::with_seed(11);
    let c = (SCALE * TRUTH[3]).hypot(1.0);
    let candidates = std::iter::repeat_with(|| {
        let group = f64::from(random.bool());
        let z = normal(random);
        let entry = (8.0 * random.f64() - 2.0).max(0.0);
        let q = (normal(random) - SCALE * TRUTH[3] * z) / c;
        let time = ((q - TRUTH[0] - TRUTH[2] * group) / TRUTH[1]).exp();
        let end = entry + 12.0 * random.f64();
        Subject { entry, exit: time.min(end), event: f64::from(time <= end), group, z }
    });
    candidates.filter(|subject| subject.exit > subject.entry).take(count).collect()
}

fn fit(subjects: &[Subject], entry: fn(&Subject) -> f64) -> Solution {
    let design = |row: &dyn Fn(&Subject) -> [f64; 3]| Array2::from(subjects.iter().map(row).collect::<Vec<_>>());
    let column = |number: &dyn Fn(&Subject) -> f64| subjects.iter().map(number).collect::<Vec<_>>();
    let at_entry = design(&|it| if entry(it) > 0.0 { [1.0, entry(it).ln(), it.group] } else { [0.0; 3] });
    let bindings = marginal_slope::Bindings {
        q0: Binding::linear(at_entry, 0).offset(column(&|it| if entry(it) > 0.0 { 0.0 } else { f64::NEG_INFINITY })),
        q1: Binding::linear(design(&|it| [1.0, it.exit.ln(), it.group]), 0),
        qd: Binding::linear(design(&|it| [0.0, 1.0 / it.exit, 0.0]), 0),
        slope: Binding::free(3),
        weight: 1.0,
        event: column(&|it| it.event),
        z: column(&|it| it.z),
        cov: 1.0,
        scale: SCALE,
    };
    Solver::new().guess(&array![0.0, 1.0, 0.0, 0.0]).solve(&cpu(), &bindings.model().unwrap()).unwrap()
}

#[test]
fn a_study_with_delayed_entry_recovers_its_slope() {
    let subjects = recruit(8000);
    let truth = arr1(&TRUTH);
    let solution = fit(&subjects, |subject| subject.entry);
    assert!(distance(&solution, &truth) < 3.0, "{solution:?}");
    assert!(solution.standard_errors().unwrap()[3] < 0.04 * TRUTH[3]);
    assert!(distance(&fit(&subjects, |_| 0.0), &truth) > 10.0, "ignoring the delay gives another answer");
}
