//! The verdict on small random data for Cox's model, against the exact one.

use fastrand::Rng;
use rowjet_fit::{Method, Solver, Stop};
use rowjet_model_examples::cox::Sorted;
use rowjet_runtime::ndarray::{Array1, Array2};
use rowjet_test_support::cpu;

/// Two covariates that are whole numbers, so that the exact verdict takes no rounding.
struct Subject {
    x: [i32; 2],
    time: i32,
    is_event: bool,
}

fn simulate(random: &mut Rng) -> Vec<Subject> {
    let kind = random.u8(..5);
    let ties = random.i32(1..4);
    let subject = |order: i32| {
        let is_exposed = random.u8(..3) == 0;
        let age = random.i32(50..70);
        let second = match kind {
            0 => order / ties,
            1 => order - age,
            2 => 3 * age + 1,
            _ => i32::from(is_exposed),
        };
        let is_event = order == 0 || random.u8(..4) > 0 && !(kind == 3 && is_exposed);
        Subject { x: [age, second], time: 1 + order / ties, is_event }
    };
    (0..4 * ties + 2).map(subject).collect()
}

/// The partial likelihood never falls along a direction in which each event's covariates are the highest in its risk set.
/// Those directions form a cone, whose edges are at right angles to differences between subjects.
fn exact_verdict(subjects: &[Subject]) -> Stop {
    let mut differences = Vec::new();
    for event in subjects.iter().filter(|subject| subject.is_event) {
        let at_risk = subjects.iter().filter(|other| other.time >= event.time && other.x != event.x);
        differences.extend(at_risk.map(|other| [event.x[0] - other.x[0], event.x[1] - other.x[1]]));
    }
    let gains = |[a, b]: [i32; 2]| differences.iter().map(move |[x, y]| a * x + b * y);
    let candidates = differences.iter().flat_map(|&[x, y]| [[-y, x], [y, -x], [x, y]]);
    let cone: Vec<[i32; 2]> = candidates.filter(|&direction| gains(direction).all(|gain| gain >= 0)).collect();
    let parts = |directions: &[[i32; 2]]| (0..2).filter(|&i| directions.iter().any(|it| it[i] != 0)).collect();
    match cone.iter().find(|&&direction| gains(direction).all(|gain| gain == 0)) {
        Some(&level) => Stop::Collinear { coefficients: parts(&[level]) },
        None if cone.is_empty() => Stop::Converged,
        None => Stop::Separation { coefficients: parts(&cone) },
    }
}

#[test]
fn each_method_gives_the_exact_verdict() {
    let device = cpu();
    let mut separated = 0;
    for seed in 0..60 {
        let subjects = simulate(&mut Rng::with_seed(seed));
        let x = Array2::from_shape_fn((subjects.len(), 2), |(row, column)| f64::from(subjects[row].x[column]));
        let time: Array1<f64> = subjects.iter().map(|subject| f64::from(subject.time)).collect();
        let event: Array1<f64> = subjects.iter().map(|subject| f64::from(subject.is_event)).collect();
        let sorted = Sorted::new(&x, &time, &event);
        let want = exact_verdict(&subjects);
        separated += usize::from(matches!(want, Stop::Separation { .. }));
        for method in [Method::Dense, Method::Sparse, Method::Products, Method::Gradients] {
            let got = Solver::new().method(method).solve(&device, &sorted.model().unwrap()).unwrap().stop;
            assert_eq!(got, want, "{method}, seed {seed}");
        }
    }
    assert!((15..45).contains(&separated), "{separated}");
}
