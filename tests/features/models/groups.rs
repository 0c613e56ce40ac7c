//! Models whose rows are groups of observations.

use std::ops::Range;

use fastrand::Rng;
use rowjet_runtime::model::LEAF_ROWS;
use rowjet_runtime::{Binding, Device, Error, Model};
use rowjet_test_support::cpu;

use crate::errors::assert_says;
use crate::programs::{group, panel};
use crate::reference::{matrix, point};
use crate::structures::{Term, Unit, binding, check, check_leaves, numbers, offsets, terms};

across_devices!(
    uneven_groups,
    small_groups_with_a_wide_design,
    one_large_group,
    groups_of_one_length,
    the_lowest_refused_group_is_named
);

/// One ragged slice: its terms and weights over all observations, and its offsets.
struct Slice {
    terms: Vec<Term>,
    weights: Vec<f64>,
    offsets: Vec<usize>,
}

struct Data {
    a: Slice,
    b: Slice,
    pair: [Vec<Term>; 2],
    shared: Vec<Term>,
    is_valid: Vec<bool>,
}

impl Slice {
    fn random(random: &mut Rng, lengths: Vec<usize>, next: &mut usize) -> Self {
        let offsets = offsets(lengths.iter().copied());
        let observations = offsets[lengths.len()];
        let scales = lengths.iter().flat_map(|&len| vec![1.0 / len as f64; len]);
        let weights = numbers(random, observations).into_iter().zip(scales).map(|(w, scale)| w * scale).collect();
        Self { terms: terms(random, observations, next), weights, offsets }
    }

    fn binding(&self) -> Binding<'_> {
        binding(&self.terms, 0..self.weights.len())
    }

    fn units(&self, group: usize) -> impl Iterator<Item = Unit<'_>> {
        (self.offsets[group]..self.offsets[group + 1]).map(|at| Unit(&self.terms, at, self.weights[at]))
    }
}

impl Data {
    /// Most groups are short, many are empty, and a few have up to `longest` observations.
    fn random(seed: u64, groups: usize, longest: usize) -> Self {
        let random = &mut Rng::with_seed(seed);
        let next = &mut 0;
        let mut slice = || {
            let length = |_| if random.usize(..8) == 0 { random.usize(..=longest) } else { random.usize(..3) };
            let lengths = (0..groups).map(length).collect();
            Slice::random(random, lengths, next)
        };
        let a = slice();
        let b = slice();
        let pair = [terms(random, groups, next), vec![Term::Free(*next)]];
        Self { a, b, pair, shared: vec![Term::Free(*next + 1)], is_valid: vec![true; groups] }
    }

    fn model(&self, groups: Range<usize>) -> Result<Model<'_>, Error> {
        let a_offsets = &self.a.offsets[groups.start..=groups.end];
        let b_offsets = &self.b.offsets[groups.start..=groups.end];
        group::Bindings {
            shared: binding(&self.shared, groups.clone()),
            pair: self.pair.each_ref().map(|terms| binding(terms, groups.clone())),
            a: self.a.binding(),
            a_offsets,
            v: &self.a.weights,
            v_offsets: a_offsets,
            b: self.b.binding(),
            b_offsets,
            w: &self.b.weights,
            w_offsets: b_offsets,
            is_valid: &self.is_valid[groups],
        }
        .model()
    }

    fn whole(&self) -> Model<'_> {
        self.model(0..self.is_valid.len()).unwrap()
    }

    fn check(&self, devices: &[Device]) {
        check(devices, &self.whole(), |group| {
            let numbers = self.pair.iter().chain([&self.shared]).map(|terms| Unit(terms, group, 0.25));
            self.a.units(group).chain(self.b.units(group)).chain(numbers).collect()
        });
    }
}

fn uneven_groups(devices: &[Device]) {
    for seed in 0..12 {
        Data::random(seed, [0, 1, 2, 7, 20, 40][seed as usize % 6], 40).check(devices);
    }
}

/// Most of these have their own Hessians formed, and the longest do not.
fn wide_data(seed: u64, groups: usize) -> Data {
    let mut data = Data::random(seed, groups, 40);
    data.a.terms.push(Term::Linear { x: matrix(data.a.weights.len(), 33, seed) / 4.0, first: 70 });
    data
}

fn small_groups_with_a_wide_design(devices: &[Device]) {
    wide_data(5, 25).check(devices);
}

fn one_large_group(devices: &[Device]) {
    let mut data = Data::random(3, 1, 0);
    data.a = Slice::random(&mut Rng::with_seed(1), vec![300], &mut 0);
    data.a.terms = vec![Term::Linear { x: matrix(300, 35, 1) / 4.0, first: 30 }];
    data.check(devices);
}

fn groups_of_one_length(devices: &[Device]) {
    for (seed, (groups, len)) in (0..).zip([(1, 5), (13, 3), (4, 0), (LEAF_ROWS + 9, 2)]) {
        let mut slice = Slice::random(&mut Rng::with_seed(seed), vec![len; groups], &mut 0);
        slice.terms.push(Term::Fixed(vec![0.125; groups * len]));
        let v = rowjet_runtime::shaped(&slice.weights, &[groups, len]).unwrap();
        let model = panel::Bindings { a: slice.binding(), v }.model().unwrap();
        check(devices, &model, |group| slice.units(group).collect());
    }
}

fn the_lowest_refused_group_is_named(devices: &[Device]) {
    let mut data = Data::random(1, 30, 20);
    for lowest in [29, 22, 13, 4, 0] {
        data.is_valid[lowest] = false;
        let model = data.whole();
        for device in devices {
            let error = model.order2(device, &point(model.coefficients())[0]).unwrap_err();
            assert!(
                matches!(error, Error::Refused { row, message: "the group is not valid", .. } if row == lowest as u64)
            );
        }
    }
}

#[test]
fn leaves_of_groups_merge_to_the_bits_of_the_whole() {
    let groups = 2 * LEAF_ROWS + 5;
    let mut data = Data::random(2, groups, 3);
    let levels = (0..data.a.weights.len() as u32).map(|at| at % 3).collect();
    data.a.terms = vec![Term::Indexed { levels, count: 3, first: 40 }];
    data.b.terms = vec![Term::Linear { x: matrix(data.b.weights.len(), 2, 1), first: 43 }];
    check_leaves(&cpu(), groups, |groups| data.model(groups).unwrap());
}

#[test]
fn a_group_has_the_same_bits_beside_any_others() {
    let data = wide_data(5, 25);
    let at = &point(data.whole().coefficients())[0];
    let hessian = |data: &Data, groups| data.model(groups).unwrap().order2(&cpu(), at).unwrap().into_inner().hessian;
    // With no weight, the other groups add nothing to the entries of the wide design.
    for group in [0, 7, 24] {
        let mut alone = wide_data(5, 25);
        let own = alone.a.offsets[group]..alone.a.offsets[group + 1];
        alone
            .a
            .weights
            .iter_mut()
            .enumerate()
            .filter(|(at, _)| !own.contains(at))
            .for_each(|(_, weight)| *weight = 0.0);
        assert_eq!(hessian(&alone, 0..25).column(80), hessian(&data, group..group + 1).column(80));
    }
}

#[test]
fn check_passes() {
    let mut data = Data::random(4, 3, 5);
    data.pair = [vec![Term::Free(0)], vec![Term::Fixed(vec![0.5; 3])]];
    data.shared = vec![Term::Free(1)];
    data.a.terms = vec![Term::Linear { x: matrix(data.a.weights.len(), 2, 1), first: 2 }];
    data.b.terms = vec![Term::Indexed { levels: vec![1; data.b.weights.len()], count: 2, first: 4 }];
    data.whole().check(&point(6)[0]).unwrap();
}

#[test]
fn an_observation_that_is_not_finite_is_named() {
    let not_finite = |a| {
        let model = panel::Bindings { a, v: [[1.0; 2]; 3] }.model().unwrap();
        model.first_not_finite(&cpu(), &[1.0]).unwrap().map(|found| found.to_string())
    };
    assert_eq!(not_finite(Binding::linear([[0.0]; 6], 0)), None);
    assert_eq!(
        not_finite(Binding::linear([[0.0], [0.0], [0.0], [f64::NAN], [0.0], [0.0]], 0)).unwrap(),
        "panel: in row 1, column 0 of the design matrix of a is NaN in observation 3"
    );
    assert_eq!(
        not_finite(Binding::free(0).offset([0.0, 0.0, 0.0, 0.0, 0.0, 999.0])).unwrap(),
        "panel: in row 2, the value is inf and ∂value/∂a[0] is inf, where a[1] = 1000.0"
    );
}

#[test]
fn bad_offsets_are_refused_before_any_pass() {
    let with_offsets = |offsets: [usize; 3], observations: usize| {
        let mut data = Data::random(0, 2, 0);
        data.a = Slice {
            terms: vec![Term::Fixed(vec![0.0; observations])],
            weights: vec![0.0; observations],
            offsets: offsets.into(),
        };
        data.model(0..2).map(drop)
    };
    assert_eq!(with_offsets([1, 1, 3], 4), Ok(()));
    assert_says(
        with_offsets([0, 3, 2], 4),
        "group: `v_offsets` cannot be bound so: its offsets decrease in row 1, from 3 to 2",
    );
    assert_says(
        with_offsets([0, 3, 5], 4),
        "group: `v_offsets` cannot be bound so: offset 2 is 5, which is past the 4 entries of `v`",
    );
    let with_design = |a| {
        let free = || Binding::free(0);
        let offsets = [0, 2, 5];
        group::Bindings {
            shared: free(),
            pair: [free(), free()],
            a,
            a_offsets: offsets,
            v: [0.0; 5],
            v_offsets: offsets,
            b: free(),
            b_offsets: offsets,
            w: [0.0; 5],
            w_offsets: offsets,
            is_valid: true,
        }
        .model()
    };
    assert_says(
        with_design(Binding::linear([[1.0]; 4], 0)),
        "group: `a_offsets` cannot be bound so: offset 2 is 5, which is past the 4 observations of `a`",
    );
    assert!(matches!(
        with_design(Binding::linear([[1.0]; 5], 0) + Binding::fixed([0.0; 6])),
        Err(Error::Broadcast { .. })
    ));
    assert_says(
        panel::Bindings { a: Binding::linear([[1.0]; 5], 0), v: [[1.0; 2]; 3] }.model(),
        "panel: `a` cannot be bound so: its 5 observations do not divide into 3 rows",
    );
    assert_says(
        panel::Bindings { a: Binding::free(0), v: [[1.0; 2]; 3] }.model(),
        "panel: `a` cannot be bound so: none of its terms has a row for each observation, so it has no length",
    );
}

#[cfg(feature = "cuda")]
#[test]
#[ignore = "needs a GPU"]
fn resident_groups() {
    use rowjet_runtime::{Input, Policy};

    use crate::structures::all_bits;

    fn bind<'a>(
        x: &'a (dyn Input<f64> + Sync),
        levels: &'a (dyn Input<u32> + Sync),
        v: &'a (dyn Input<f64> + Sync),
    ) -> Model<'a> {
        panel::Bindings { a: Binding::linear(x, 0) + Binding::indexed(levels, 7, 3), v }.model().unwrap()
    }
    let gpu = rowjet_test_support::gpu();
    let x = matrix(200, 3, 1);
    let levels: Vec<u32> = (0..200).map(|at| at % 7).collect();
    let v = matrix(50, 4, 2);
    let expected = all_bits(&bind(&x, &levels, &v), &cpu());
    let own_x = gpu.upload_columns(&x, 1).unwrap();
    let own_levels = gpu.upload(&levels).unwrap();
    let own_v = gpu.upload(&v).unwrap();
    for model in [bind(&own_x, &own_levels, &own_v), bind(&own_x, &levels, &v), bind(&x, &own_levels, &v)] {
        assert!(all_bits(&model, &gpu) == expected);
        assert!(model.order0(&Device::new(Policy::Auto).unwrap(), &[0.0; 10]).unwrap().placement().is_gpu());
        assert_eq!(model.first_not_finite(&gpu, &[0.0; 10]), Ok(None));
    }
}
