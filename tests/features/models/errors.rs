//! Each bad input is an error that names its cause.

use rowjet_runtime::model::MAX_WIDTH;
use rowjet_runtime::ndarray::{Array2, Array3, aview0};
use rowjet_runtime::{Binding, Error, Input, Model};

use crate::programs::{choice, entry, weibull};
use crate::reference::matrix;
use crate::sums::weibull_model;

fn bind<'a>(
    eta: Binding<'a>,
    log_scale: Binding<'a>,
    log_time: impl Input<f64> + Send + Sync + 'a,
) -> Result<Model<'a>, Error> {
    weibull::Bindings { eta, log_scale, log_time, event: 1.0 }.model()
}

#[track_caller]
pub fn assert_says<T: std::fmt::Debug>(result: Result<T, Error>, message: &str) {
    assert_eq!(result.unwrap_err().to_string(), message);
}

#[test]
fn bindings_that_do_not_suit() {
    let x = matrix(3, 2, 1);
    let free = || Binding::free(2);
    let uniforms = [Binding::linear(&x, 0), free().offset(1.0), Binding::fixed([1.0; 3]), Binding::fixed([0.0; 0])];
    for log_scale in uniforms {
        assert_says(
            bind(Binding::linear(&x, 0), log_scale, 0.0),
            "weibull: `log_scale` cannot be bound so: it is uniform, so it must be free or one fixed number in host \
             memory, without an offset",
        );
    }
    assert_says(
        bind(Binding::linear([1.0, 2.0], 0), free(), 0.0),
        "weibull: `eta` cannot be bound so: its design matrix has shape [2], but must be [rows, columns]",
    );
    assert!(matches!(
        bind(Binding::linear(Array3::zeros((2, 2, 2)), 0), free(), 0.0),
        Err(Error::InvalidBinding { .. })
    ));
    assert_says(
        bind(Binding::fixed(1.0).offset(2.0), free(), 0.0),
        "weibull: `eta` cannot be bound so: fixed data takes no offset",
    );
}

#[test]
fn shapes_that_do_not_agree() {
    let x = matrix(3, 2, 1);
    let free = || Binding::free(2);
    let eta = || Binding::linear(&x, 0);
    assert_says(
        bind(eta(), free(), [0.0; 4]),
        "weibull: `eta` has batch shape [3] and `log_time` has [4], which do not broadcast",
    );
    assert_says(
        bind(eta().offset([0.0; 2]), free(), 0.0),
        "weibull: `eta` cannot be bound so: its design matrix has 3 rows, and its offset has 2",
    );
    assert_says(
        bind(eta(), free(), [[0.0; 1]; 3]),
        "weibull: `log_time` has shape [3, 1], but must be one value of shape [] or one axis of them",
    );
    let choose = |counts: Array2<f32>, weights: Array2<f64>| {
        choice::Bindings { eta: [eta(), Binding::linear([1.0], 0), free()], counts, group: 0_u32, weights }.model()
    };
    assert!(matches!(
        choose(Array2::zeros((3, 3)), matrix(1, 2, 1)),
        Err(Error::InvalidBinding { argument: "eta[1]", .. })
    ));
    let choose = |counts: Array2<f32>, weights: Array2<f64>| {
        choice::Bindings { eta: [eta(), eta(), free()], counts, group: 0_u32, weights }.model()
    };
    assert!(matches!(
        choose(Array2::zeros((3, 2)), matrix(1, 2, 1)),
        Err(Error::ColumnShape { argument: "counts", .. })
    ));
    assert!(matches!(choose(Array2::zeros((3, 3)), matrix(1, 3, 1)), Err(Error::TableShape { table: "weights", .. })));
    let no_weights = choose(Array2::zeros((3, 3)), matrix(0, 2, 1)).unwrap();
    assert!(matches!(no_weights.order1(&rowjet_test_support::cpu(), &[0.0; 3]), Err(Error::Refused { row: 0, .. })));
}

#[test]
fn coefficients_of_the_wrong_shape() {
    let device = rowjet_test_support::cpu();
    let x = matrix(3, 2, 1);
    let model = weibull_model(x.view());
    assert_says(
        model.order2(&device, &[0.0; 2]),
        "weibull: `coefficients` has shape [2], but the model has 3 coefficients",
    );
    assert_says(model.order0(&device, &0.0), "weibull: `coefficients` has shape [], but the model has 3 coefficients");
    assert_says(
        model.hessian_vector(&device, &[0.0; 3], &[[0.0; 3]]),
        "weibull: `u` has shape [1, 3], but the model has 3 coefficients",
    );
    let strided = model.order1(&device, &x.column(1)).unwrap();
    assert_eq!(*strided, *model.order1(&device, &x.column(1).to_vec()).unwrap());
}

#[test]
fn sizes_past_the_limits() {
    let zero = aview0(&0.0);
    let wide = |width: usize| Binding::linear(zero.broadcast((1, width)).unwrap(), 0);
    assert_says(
        bind(Binding::free(MAX_WIDTH), Binding::free(0), 0.0),
        "weibull: the model has 4097 coefficients, and the limit is 4096",
    );
    assert_says(
        entry::Bindings {
            q0: wide(1500),
            q1: wide(1500),
            qd: wide(1500),
            slope: Binding::fixed(0.0),
            z: 0.0,
            event: true,
            scale: 1.0,
        }
        .model(),
        "entry: the model has 4507 numbers in a row, and the limit is 4096",
    );
    for eta in [Binding::free(usize::MAX), Binding::linear([[1.0]], usize::MAX), wide(1 << 60)] {
        assert!(matches!(bind(eta, Binding::free(0), 0.0), Err(Error::ModelTooWide { .. })));
    }
    assert!(matches!(bind(wide(1), Binding::free(1), zero.broadcast(1 << 48).unwrap()), Err(Error::TooLarge { .. })));
    let widest = bind(wide(MAX_WIDTH - 6), Binding::free(MAX_WIDTH - 1), 0.0).unwrap();
    assert_eq!(widest.order1(&rowjet_test_support::cpu(), &vec![0.0; MAX_WIDTH]).unwrap().value, 1.0);
}

#[test]
fn slices_that_cannot_be_bound() {
    let reason = |options: &str, parameters: &str, body: &str| {
        let source = format!(
            "#[derive(Clone, Copy)] pub struct Mixed {{ pub a: f64, pub n: u32 }}
             #[derive(Clone, Copy)] pub struct Pair {{ pub a: f64, pub b: f64 }}
             #[row({options})] pub fn f({parameters}) -> f64 {{ {body} }}"
        );
        rowjet_codegen::Declarations::parse([("f.rs", source)]).unwrap().program("f").unwrap().why_not_a_model()
    };
    assert_eq!(reason("wrt(z), ragged(z)", "z: &[Pair]", "z[0].a * z[0].b"), None);
    assert!(reason("wrt(z)", "z: &[f64]", "z[0]").unwrap().contains("`Binding::indexed`"));
    assert!(reason("wrt(z), ragged(z)", "z: &[[f64; 2]]", "z[0][1]").unwrap().contains("one `f64`"));
    assert!(reason("wrt(z), ragged(z)", "z: &[Mixed]", "z[0].a").unwrap().contains("one `f64`"));
    let uniform = reason("wrt(z, u), ragged(z), uniform(u)", "z: &[f64], u: Mixed", "z[0] * u.a");
    assert!(uniform.unwrap().contains("not floats"));
}
