//! Models whose rows have sums of terms, sparse designs and factors.

use std::ops::Range;

use fastrand::Rng;
use rowjet_runtime::model::{LEAF_ROWS, MAX_COEFFICIENTS};
use rowjet_runtime::ndarray::{Array2, array};
use rowjet_runtime::{Binding, Device, Error, Model};
use rowjet_test_support::cpu;

use crate::errors::assert_says;
use crate::programs::{by_gradient, by_orders, by_products};
use crate::reference::{matrix, point};
use crate::structures::{Term, Unit, binding, check, check_leaves, numbers, terms};

across_devices!(random_terms, panels_of_dense_columns, a_program_with_only_a_gradient);

/// The data of a program of three variables.
struct Data {
    a: Vec<Term>,
    b: Vec<Term>,
    shared: usize,
    v: Vec<f64>,
    w: Vec<f64>,
}

impl Data {
    fn random(seed: u64, rows: usize) -> Self {
        let random = &mut Rng::with_seed(seed);
        let next = &mut 0;
        let a = terms(random, rows, next);
        let b = terms(random, rows, next);
        Self { a, b, shared: random.usize(..=*next), v: numbers(random, rows), w: numbers(random, rows) }
    }

    /// A model of some rows, from the program that has its derivatives whole or from the one that has only products.
    fn model(&self, rows: Range<usize>, has_orders: bool) -> Model<'_> {
        let a = binding(&self.a, rows.clone());
        let b = binding(&self.b, rows.clone());
        let shared = Binding::free(self.shared);
        let v = &self.v[rows.clone()];
        let w = &self.w[rows];
        match has_orders {
            true => by_orders::Bindings { shared, b, a, v, w }.model().unwrap(),
            false => by_products::Bindings { shared, b, a, v, w }.model().unwrap(),
        }
    }

    fn check(&self, devices: &[Device], has_orders: bool) {
        let shared = [Term::Free(self.shared)];
        let units =
            |row| vec![Unit(&self.a, row, self.v[row]), Unit(&self.b, row, self.w[row]), Unit(&shared, 0, 0.25)];
        check(devices, &self.model(0..self.v.len(), has_orders), units);
    }
}

fn random_terms(devices: &[Device]) {
    for seed in 0..40 {
        let rows = [0, 1, 2, 9, 70, 150, 300, 2 * LEAF_ROWS + 77][seed as usize / 2 % 8];
        Data::random(seed, rows).check(devices, seed % 2 == 0);
    }
}

fn panels_of_dense_columns(devices: &[Device]) {
    let rows = 40;
    let mut data = Data::random(1, rows);
    data.a = vec![Term::Linear { x: matrix(rows, 45, 1) / 4.0, first: 5 }, Term::Free(90)];
    data.b = vec![
        Term::Linear { x: matrix(rows, 38, 2) / 4.0, first: 40 },
        Term::Indexed { levels: (0..rows as u32).map(|row| row % 5).collect(), count: 5, first: 0 },
    ];
    data.shared = 91;
    data.check(devices, true);
}

fn a_program_with_only_a_gradient(devices: &[Device]) {
    for seed in 0..6 {
        let Data { a, v, .. } = Data::random(seed, 50);
        let model = by_gradient::Bindings { a: binding(&a, 0..50), v: &v }.model().unwrap();
        assert_eq!(model.order(), 1);
        check(devices, &model, |row| vec![Unit(&a, row, v[row])]);
        assert_says(
            model.order2(&devices[0], &point(model.coefficients())[0]),
            "by_gradient: this pass needs derivatives of order 2: add `order = 2` to the program's `#[row]`",
        );
    }
}

#[test]
fn leaves_merge_to_the_bits_of_the_whole() {
    let rows = 6 * LEAF_ROWS + 5;
    for seed in 0..6 {
        let data = Data::random(seed, rows);
        check_leaves(&cpu(), rows, |rows| data.model(rows, seed % 2 == 0));
    }
}

#[test]
fn check_passes() {
    for seed in 0..4 {
        let data = Data::random(seed, 20);
        let model = data.model(0..20, seed % 2 == 0);
        model.check(&point(model.coefficients())[0]).unwrap();
    }
}

fn bind(a: Binding<'_>) -> Result<Model<'_>, Error> {
    by_orders::Bindings { shared: Binding::fixed(0.0), b: Binding::fixed(0.0), a, v: [1.0; 3], w: 0.0 }.model()
}

#[test]
fn a_million_levels() {
    let count = 1_000_000;
    let model = bind(Binding::indexed([7, 999_999, 7], count, 0) + Binding::free(count)).unwrap();
    let at = vec![0.0; count + 1];
    let hessian = model.order2_sparse(&cpu(), &at).unwrap().into_inner().hessian;
    // Each row's second derivative is 2.
    assert_eq!(hessian.values.len(), count + 3);
    assert_eq!(
        [hessian.get(7, 7), hessian.get(8, 8), hessian.get(count, 999_999), hessian.get(count, count)],
        [4.0, 0.0, 2.0, 6.0]
    );
    assert_says(
        model.order2(&cpu(), &at),
        "by_orders: the model has 1000001 coefficients for a dense Hessian, so use `order2_sparse`, and the limit is 4096",
    );
    assert_eq!(model.design_entries(7).unwrap(), [(0, 1.0), (2, 1.0)]);
}

#[test]
fn a_hessian_of_too_many_products_is_refused() {
    let width = 30_000;
    let columns: Vec<u32> = (0..width as u32).collect();
    let model = bind(Binding::sparse([0, 0, width, width], columns, vec![1.0; width], width, 0)).unwrap();
    assert!(matches!(model.hessian_pattern(), Err(Error::ModelTooWide { count: 450_015_000, .. })));
    let product = model.hessian_vector(&cpu(), &vec![0.0; width], &vec![1.0; width]).unwrap();
    assert!(product.product.iter().all(|&entry| entry == 60_000.0));
}

#[test]
fn bad_indices_are_refused_before_any_pass() {
    let says = |a, cause: &str| assert_says(bind(a), &format!("by_orders: `a` cannot be bound so: {cause}"));
    let sparse = |offsets: &'static [usize], columns: &'static [u32]| Binding::sparse(offsets, columns, [1.0; 3], 4, 0);
    says(Binding::indexed([0, 5, 1], 5, 0), "row 1 has level 5, but there are 5 levels, counted from 0");
    says(Binding::indexed(0, 5, 0), "its levels have shape [], but must have one axis");
    says(sparse(&[0, 1, 1, 3], &[0, 1, 4]), "row 2 of its sparse design has column 4, but its width is 4");
    says(sparse(&[0, 2, 1, 3], &[0; 3]), "its offsets decrease in row 1, from 2 to 1");
    says(sparse(&[0, 1, 2, 4], &[0; 3]), "offset 3 is 4, which is past the 3 entries of its sparse design");
    says(sparse(&[], &[0; 3]), "it has no offsets, but needs one more than there are rows");
    says(sparse(&[0, 1, 2, 2], &[0; 2]), "its sparse design has 2 columns and 3 values");
    assert!(matches!(bind(Binding::indexed([0, 1], 5, 0)), Err(Error::Broadcast { second: "a", .. })));
    for first in [MAX_COEFFICIENTS, usize::MAX] {
        assert!(matches!(bind(Binding::indexed([0; 3], 1, first)), Err(Error::ModelTooWide { .. })));
    }
}

#[test]
fn a_sparse_entry_that_is_not_finite_is_named() {
    let design = Binding::sparse([0, 1, 3, 3], [0, 1, 3], [1.0, 1.0, f64::NAN], 4, 1);
    let model = bind(Binding::free(0) + design).unwrap();
    let found = model.first_not_finite(&cpu(), &[0.0; 5]).unwrap().unwrap();
    assert_eq!(found.to_string(), "by_orders: in row 1, column 3 of the design matrix of a is NaN");
}

#[test]
fn scores_give_sandwiches() {
    let model = bind(Binding::linear([[1.0], [2.0], [3.0]], 0) + Binding::indexed([1, 0, 1], 2, 1)).unwrap();
    let scores = model.scores(&cpu(), &[0.0; 3]).unwrap();
    let dense: Array2<f64> = array![[2.0, 0.0, 2.0], [4.0, 2.0, 0.0], [6.0, 0.0, 2.0]];
    assert_eq!(scores.to_dense(), dense);
    assert_eq!(scores.outer_products().unwrap(), dense.t().dot(&dense));
    assert_eq!(scores.dot(&[1.0, 10.0, 100.0]).unwrap(), array![202.0, 24.0, 206.0]);
    let clustered = scores.clustered(&[u32::MAX, u32::MAX, 7]).unwrap();
    assert_eq!(clustered.to_dense(), array![[6.0, 0.0, 2.0], [6.0, 2.0, 2.0]]);
    assert!(matches!(scores.clustered(&[0]), Err(Error::InvalidArgument { argument: "clusters", .. })));
    assert!(matches!(scores.dot(&[0.0]), Err(Error::InvalidArgument { argument: "vector", .. })));
}

#[cfg(feature = "cuda")]
#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_the_stages() {
    use rowjet_runtime::__private::{compile_cuda, stage_modules};

    for module in stage_modules() {
        compile_cuda(&module, "sm_90").unwrap();
    }
}
