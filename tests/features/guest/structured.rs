//! Shares of models that have sparse terms, factors or groups.

use std::fmt::Debug;
use std::ops::Range;

use rowjet_runtime::model::{Edge, Share};
use rowjet_runtime::{Binding, Device, Model};
use rowjet_test_support::cpu;

use crate::{group, join, numbers, slow};

on_both_devices!(rows_with_sparse_terms_join_to_the_whole, groups_join_to_the_whole);

const ROWS: usize = 3200;
const PARTS: [Range<usize>; 5] = [0..700, 700..701, 701..701, 701..2100, 2100..ROWS];
pub const COEFFICIENTS: usize = 60;

/// A dense term, a factor whose levels follow the rows, and a sparse term. Each part has only some of the Hessian's entries.
fn predictor(units: Range<usize>) -> Binding<'static> {
    let x = numbers(2 * units.end, 1).as_chunks::<2>().0[units.clone()].to_vec();
    let levels: Vec<u32> = units.clone().map(|unit| unit as u32 / 150).collect();
    let entries = |unit: usize| (0..unit % 3).map(move |k| ((unit / 400 + 3 * k) as u32 % 8, x_of(unit + k)));
    let offsets = units.clone().scan(0, |end, unit| Some(std::mem::replace(end, *end + unit % 3)));
    let (columns, values): (Vec<u32>, Vec<f64>) = units.clone().flat_map(entries).unzip();
    let offsets: Vec<usize> = offsets.chain([values.len()]).collect();
    let terms =
        Binding::linear(x, 0) + Binding::indexed(levels, 48, 2) + Binding::sparse(offsets, columns, values, 8, 50);
    terms + Binding::fixed(0.25)
}

fn x_of(unit: usize) -> f64 {
    1.0 / (1 + unit % 17) as f64
}

/// Compares some passes of the parts with those of the whole. `Debug` prints every bit of a number, and the pattern.
macro_rules! assert_passes {
    ($device:expr, $model:expr, $($pass:ident($($vector:ident),*)),*) => {
        let models: Vec<Model<'_>> = PARTS.map($model).into();
        let parts = || models.iter().zip(PARTS.map(|rows| rows.start as u64));
        let sent = |(model, first_row): (&Model<'_>, u64)| model.edge(first_row).unwrap().to_bytes();
        let edges: Vec<Edge> = parts().map(|part| Edge::from_bytes(&sent(part)).unwrap()).collect();
        let shares: Vec<Share<'_>> = parts().map(|(it, row)| it.share(row, ROWS as u64, &edges).unwrap()).collect();
        let whole = $model(0..ROWS);
        $(
            let parts = shares.iter().map(|share| share.$pass($device, $(&$vector),*).unwrap().into_inner());
            let joined = join(parts.collect(), ROWS, &mut fastrand::Rng::with_seed(1)).sums().unwrap();
            assert_same(stringify!($pass), joined, whole.$pass(&cpu(), $(&$vector),*).unwrap().into_inner());
        )*
    };
}

fn assert_same<S: Debug + PartialEq>(pass: &str, joined: S, whole: S) {
    assert!(joined == whole && format!("{joined:?}") == format!("{whole:?}"), "{pass}");
}

fn rows_with_sparse_terms_join_to_the_whole(device: &Device) {
    let model = |rows| slow::Bindings { x: predictor(rows) + Binding::free(59), steps: 2 }.model().unwrap();
    let [at, u] = [2, 3].map(|seed| numbers(COEFFICIENTS, seed));
    assert_passes!(device, model, order0(at), order1(at), order2(at), order2_sparse(at), hessian_vector(at, u));
}

/// A model of some groups, which have up to three observations. Some have none. The files in `stored/` depend on it.
pub fn groups(groups: Range<usize>) -> Model<'static> {
    let first_observation = |group: usize| 6 * (group / 4) + [0, 2, 2, 5][group % 4];
    let observations = first_observation(groups.start)..first_observation(groups.end);
    let offsets: Vec<usize> =
        (groups.start..=groups.end).map(|it| first_observation(it) - observations.start).collect();
    let bindings = group::Bindings {
        eta: predictor(observations.clone()),
        eta_offsets: offsets.clone(),
        y: observations.map(x_of).collect::<Vec<_>>(),
        y_offsets: offsets,
        gain: Binding::free(59) + Binding::fixed(groups.map(x_of).collect::<Vec<_>>()),
    };
    bindings.model().unwrap()
}

fn groups_join_to_the_whole(device: &Device) {
    let [at, u] = [2, 3].map(|seed| numbers(COEFFICIENTS, seed));
    assert_passes!(
        device,
        groups,
        order1(at),
        order2_sparse(at),
        hessian_vector(at, u),
        hessian_derivative(at, u),
        hessian_derivative_sparse(at, u)
    );
}
