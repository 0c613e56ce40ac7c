//! docs/models.md: bindings, passes, and merging them.

use std::fmt::Debug;

use rowjet_runtime::model::{self, Sums};
use rowjet_runtime::ndarray::{Array1, Array2};
use rowjet_runtime::{Binding, Error, Evaluated, Input, Model};

use crate::programs::{least_squares, residual, squares, weibull};
use crate::{Outcome, assert_all_close, assert_close, cpu, gpu};

implements!(model::Binding<'static>: Clone + Debug + Send + Sync);
implements!(model::Model<'static>: Debug + Send + Sync);
implements!(model::Merge<model::Order2>: Clone + Debug + Default + Send + Sync);
implements!(model::Order0: Sums + Clone + Debug + PartialEq + Send + Sync);
implements!(model::Order1: Sums + Clone + Debug + PartialEq + Send + Sync);
implements!(model::Order2: Sums + Clone + Debug + PartialEq + Send + Sync);
implements!(model::HessianVector: Sums + Clone + Debug + PartialEq + Send + Sync);
implements!(weibull::Bindings<'static, f64, Vec<f64>>: Clone + Debug + Send + Sync);
fields!(weibull::Bindings<'static, u8, u16> { eta: Binding<'static>, log_scale: Binding<'static>, log_time: u8, event: u16 });
fields!(model::Order0 { value: f64 });
fields!(model::Order1 { value: f64, gradient: Array1<f64> });
fields!(model::Order2 { value: f64, gradient: Array1<f64>, hessian: Array2<f64> });
fields!(model::HessianVector { product: Array1<f64> });

const X: [[f64; 2]; 3] = [[1.0, 0.0], [1.0, 1.0], [1.0, 2.0]];
const Y: [f64; 3] = [1.0, 2.0, 4.0];

fn regression<'a>(eta: Binding<'a>, y: impl Input<f64> + Send + Sync + 'a) -> Result<Model<'a>, Error> {
    least_squares::Bindings { eta, y, weight: 1.0, offsets: [0.0] }.model()
}

#[test]
fn each_pass_gives_the_normal_equations() -> Outcome {
    let model = regression(Binding::linear(&X, 0), &Y)?;
    assert_eq!(model.rows(), 3);
    assert_eq!(model.coefficients(), 2);
    let at = vec![0.0; model.coefficients()];
    let value: Evaluated<model::Order0> = model.order0(&cpu(), &at)?;
    assert_eq!(value.value, 10.5);
    let first: Evaluated<model::Order1> = model.order1(&cpu(), &at[..])?;
    assert_all_close(&first.gradient, &[-7.0, -10.0]);
    let second: Evaluated<model::Order2> = model.order2(&cpu(), &Array1::from(at.clone()))?;
    assert_all_close(&second.hessian, &[3.0, 3.0, 3.0, 5.0]);
    assert!(!second.placement().is_gpu());
    let product: Evaluated<model::HessianVector> = model.hessian_vector(&cpu(), &at, &[1.0, 1.0])?;
    assert_all_close(&product.product, &[6.0, 8.0]);
    Ok(())
}

#[test]
fn a_binding_is_linear_free_or_fixed() -> Outcome {
    let offset = regression(Binding::linear(X.to_vec(), 1).offset(Y), Y)?;
    assert_all_close(&offset.order1(&cpu(), &[9.0, 1.0, 0.0])?.gradient, &[0.0, 3.0, 3.0]);
    let free = regression(Binding::free(0).offset(1.0), Y)?;
    assert_all_close(&free.order1(&cpu(), &[0.0])?.gradient, &[-4.0]);
    let array = squares::Bindings { x: [Binding::fixed(&Y), Binding::free(0)] }.model()?;
    assert_eq!(array.order0(&cpu(), &[1.0])?.value, 30.0);

    for log_scale in [Binding::free(1), Binding::fixed(0.0)] {
        let model = weibull::Bindings { eta: Binding::free(0), log_scale, log_time: [0.0; 2], event: 1.0 }.model()?;
        assert_close(model.order2(&cpu(), &vec![0.0; model.coefficients()])?.hessian[[0, 0]], 2.0);
    }
    let shared = [Binding::free(0), Binding::free(0)];
    let generic = residual::Bindings { w: shared, x: [[1.0, 2.0]], target: 1.0 }.model()?;
    assert_all_close(&generic.order2(&cpu(), &[0.0])?.hessian, &[9.0]);
    Ok(())
}

#[test]
fn parts_merge_to_the_bits_of_the_whole() -> Outcome {
    fn merged<S: Sums>(parts: &[(usize, S)]) -> Result<S, Error> {
        let mut merge = model::Merge::<S>::new();
        for (rows, part) in parts {
            merge.push(*rows, part)?;
        }
        assert_eq!(merge.rows(), parts.iter().map(|(rows, _)| *rows as u64).sum::<u64>());
        merge.finish()
    }
    let pass = |y: &[f64]| regression(Binding::free(0), y).unwrap().order2(&cpu(), &[0.3]).unwrap().into_inner();
    let parts = |y: &[f64], rows| y.chunks(rows).map(|y| (y.len(), pass(y))).collect::<Vec<_>>();
    let y: Vec<f64> = (1..2500).map(|row| 1.0 / f64::from(row)).collect();
    assert_eq!(model::LEAF_ROWS, 1024);
    assert_eq!(merged(&parts(&y, model::LEAF_ROWS))?, pass(&y));
    assert!(matches!(merged(&parts(&y, 512)), Err(Error::SplitLeaf { leaf_rows: 1024, .. })));
    Ok(())
}

#[test]
fn a_wrong_model_has_its_own_error() -> Outcome {
    let error = regression(Binding::linear(&Y, 0), Y).unwrap_err();
    assert!(matches!(error, Error::InvalidBinding { argument: "eta", .. }), "{error:?}");
    let error = regression(Binding::free(0), X).unwrap_err();
    assert!(matches!(error, Error::ColumnShape { argument: "y", .. }), "{error:?}");
    let error = regression(Binding::free(0), Y)?.order0(&cpu(), &[0.0; 2]).unwrap_err();
    assert!(matches!(error, Error::CoefficientShape { expected: 1, .. }), "{error:?}");
    assert!(model::MAX_WIDTH >= 4096);
    let error = regression(Binding::free(model::MAX_WIDTH), Y).unwrap_err();
    assert!(matches!(error, Error::ModelTooWide { limit: model::MAX_WIDTH, .. }), "{error:?}");
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_model_takes_resident_data() -> Outcome {
    let device = gpu();
    let x = device.upload::<f64>(&X)?;
    let out = regression(Binding::linear(&x, 0), device.upload::<f64>(&Y)?)?.order2(&device, &[0.1, 0.2])?;
    assert!(out.placement().is_gpu());
    assert_eq!(*out, *regression(Binding::linear(X, 0), Y)?.order2(&cpu(), &[0.1, 0.2])?);
    Ok(())
}
