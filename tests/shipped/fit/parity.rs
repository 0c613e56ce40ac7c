//! A fit has the same bits however and wherever its passes run.

use rowjet::fit::{Error, Objective, Solution, Solver};
use rowjet::ndarray::{Array1, Axis};
use rowjet::runtime::{Binding, CpuPath, Model};
use rowjet::{Device, Policy, weibull};

use crate::model::{Data, Family};
use crate::{cpu, simulate};

fn bits(solution: &Solution) -> (usize, Vec<u64>) {
    let numbers = solution.coefficients.iter().chain(solution.covariance.as_ref().unwrap());
    (solution.passes, numbers.chain([&solution.log_likelihood]).map(|x| x.to_bits()).collect())
}

fn parts(Data { x, y, event }: &Data, rows: usize) -> Vec<Model<'_>> {
    let chunks = x.axis_chunks_iter(Axis(0), rows).zip(y.axis_chunks_iter(Axis(0), rows));
    let bindings = chunks.zip(event.axis_chunks_iter(Axis(0), rows)).map(|((x, log_time), event)| weibull::Bindings {
        eta: Binding::linear(x, 0),
        log_scale: Binding::free(4),
        log_time,
        event,
    });
    bindings.map(|bindings| bindings.model().unwrap()).collect()
}

#[test]
fn threads_paths_and_parts_give_the_same_bits() {
    let data = simulate(Family::Weibull, 5000);
    let want = bits(&Family::Weibull.fit(&cpu(), &data).unwrap());
    for (&path, threads) in CpuPath::available().iter().zip([1, 3, 2]) {
        let device = Device::builder().policy(Policy::Off).cpu_path(path).threads(threads).build().unwrap();
        assert_eq!(bits(&Family::Weibull.fit(&device, &data).unwrap()), want);
    }
    let guess = Family::Weibull.guess(&data);
    for rows in [2048, 777] {
        let solution = Solver::new().guess(&guess).solve(&cpu(), Objective::parts(&parts(&data, rows)));
        assert_eq!(bits(&solution.unwrap()), want);
    }
}

#[test]
fn bad_parts_are_errors() {
    let mut data = simulate(Family::Weibull, 3000);
    let error = |data: &Data, rows| Solver::new().solve(&cpu(), Objective::parts(&parts(data, rows))).unwrap_err();
    data.event[2500] = 2.0;
    assert!(matches!(error(&data, 1000), Error::Runtime(rowjet::Error::Refused { row: 2500, .. })));
    data.event = Array1::zeros(0);
    assert!(matches!(error(&data, 1024), Error::NoCoefficients));
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_fit_has_the_bits_of_the_cpu() {
    let gpu = rowjet_test_support::gpu();
    let check = |family: Family, data: &Data, solution: Solution| {
        assert!(solution.placement.unwrap().is_gpu());
        assert_eq!(bits(&solution), bits(&family.fit(&cpu(), data).unwrap()), "{family:?}");
    };
    for family in [Family::Weibull, Family::Negbin] {
        let data = simulate(family, 5000);
        check(family, &data, family.fit(&gpu, &data).unwrap());
    }
    let data = simulate(Family::Weibull, 5000);
    let x = gpu.upload(&data.x).unwrap();
    let [log_time, event] = [&data.y, &data.event].map(|it| gpu.upload(it).unwrap());
    let bindings = weibull::Bindings { eta: Binding::linear(&x, 0), log_scale: Binding::free(4), log_time, event };
    let solution = Solver::new().guess(&Family::Weibull.guess(&data)).solve(&gpu, &bindings.model().unwrap());
    check(Family::Weibull, &data, solution.unwrap());
}
