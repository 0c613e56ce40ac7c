//! docs/language.md: declarations, and the items of a generated module.

use std::fmt::Debug;

use rowjet_runtime::half::{bf16, f16};
use rowjet_runtime::ndarray::{ArrayD, ArrayViewD, array};
use rowjet_runtime::{Block, DeviceArray, Error, Evaluated, Input, Placement, Sparsity};

use crate::programs::*;
use crate::{Outcome, assert_all_close, assert_close, cpu, flat, gpu, statements};

// A uniform of a fixed type has no parameter. Any other field has one, in declared order.
implements!(weibull::Inputs<f64, &'static [f64], [f64; 2]>: Clone + Copy + Debug + Send + Sync);
fields!(weibull::Inputs<u8, u16, u32> { eta: u8, log_scale: f64, log_time: u16, event: u32 });
fields!(residual::Inputs<u8, u16, u32> { w: u8, x: u16, target: u32 });
fields!(stretched::Inputs<u8, u16> { line_slope: u8, line_shift: u16, matrix: [[f64; 2]; 2] });
implements!(weibull::Order2: Clone + Debug + PartialEq + Send + Sync);
implements!(tilted::Order1<f64, [f64; 2]>: Copy);
fields!(weibull::Order2 { value: ArrayD<f64>, gradient: ArrayD<f64>, hessian: ArrayD<f64> });
fields!(tilted::Order4<u8, u16, u32, u64, i8> { value: u8, gradient: u16, hessian: u32, third: u64, fourth: i8 });
fields!(tilted::Partials<u8, u16> { value: u8, partials: u16 });
fields!(tilted::HessianVector { product: ArrayD<f64> });
fields!(tilted::ThirdContracted { matrix: ArrayD<f64> });
fields!(tilted::FourthContracted { matrix: ArrayD<f64> });
fields!(squares::Dense { partials: ArrayD<f64> });
implements!(divisors::Order0: Clone + Debug + PartialEq + Send + Sync);
fields!(divisors::Order0 { value: ArrayD<bool>, offsets: ArrayD<usize>, found: ArrayD<u32> });
fields!(divisors::Order0<u8, u16, u32> { value: u8, offsets: u16, found: u32 });
implements!(Sparsity: Debug + Send + Sync);
implements!(ArrayD<f64>: Block<Element = f64>);
implements!([f32; 3]: Block<Element = f32>);

/// At these rows `tilted` is 1.
const LEVEL: tilted::Inputs<[f64; 2], [f64; 2]> = tilted::Inputs { x: [0.0, 2.0], y: [0.0, -1.0] };

#[test]
fn a_batch_and_a_row_give_the_closed_form() -> Outcome {
    let inputs = weibull::Inputs { eta: [0.0, 0.5], log_scale: 0.0, log_time: [0.0, 0.5], event: [1.0, 0.0] };
    let out: Evaluated<weibull::Order2> = inputs.order2(&cpu())?;
    assert_all_close(&out.value, &[1.0, 1.0]);
    let slope: ArrayViewD<'_, f64> = out.gradient(0);
    assert_all_close(slope, &[0.0, -1.0]);
    assert_all_close(out.hessian(0, 1), &[0.0, 1.0]);
    let dense: ArrayD<f64> = out.dense_hessian();
    assert_eq!(dense.shape(), [2, 2, 2]);
    assert_all_close(&out.dense_gradient(), &[0.0, 1.0, -1.0, 0.0]);

    let first = weibull::row::order2(0.0, 0.0, 0.0, 1.0)?;
    assert_eq!(first.value, out.value[0]);
    let curvature: f64 = first.hessian(0, 0);
    assert_close(curvature, 1.0);
    assert_eq!(first.dense_hessian().shape(), [2, 2]);
    let names: [&str; 2] = weibull::VARIABLES;
    assert_eq!(names, ["eta", "log_scale"]);
    Ok(())
}

#[test]
fn every_order_has_a_kernel() -> Outcome {
    let device = cpu();
    assert_all_close(&LEVEL.order0(&device)?.value, &[1.0; 2]);
    assert_all_close(&LEVEL.order1(&device)?.gradient, &[1.0, 2.0, 1.0, 2.0]);
    assert_all_close(LEVEL.order2(&device)?.hessian(1, 1), &[4.0; 2]);
    assert_all_close(LEVEL.order3(&device)?.third(1, 0, 1), &[4.0; 2]);
    let out = LEVEL.order4(&device)?;
    assert_all_close(out.fourth(1, 1, 0, 1), &[8.0; 2]);
    assert_eq!(out.dense_third().shape(), [2; 4]);
    assert_eq!(out.dense_fourth().shape(), [2; 5]);

    let row: tilted::Order3<f64, [f64; 2], [f64; 3], [f64; 4]> = tilted::row::order3(0.0, 0.0)?;
    let tilted::Order3 { value, gradient, hessian, third } = row;
    assert_close(value, 1.0);
    assert_all_close(&gradient, &[1.0, 2.0]);
    assert_all_close(&hessian, &[1.0, 2.0, 4.0]);
    assert_all_close(&third, &[1.0, 2.0, 4.0, 8.0]);
    assert_eq!(product::row::order0(2.0, 3.0)?, product::Order0 { value: 6.0 });
    Ok(())
}

#[test]
fn sparsity_says_what_each_column_holds() -> Outcome {
    const HESSIAN: Sparsity = tilted::Order2::HESSIAN;
    const ENTRIES: &[&[usize]] = HESSIAN.entries();
    assert_eq!(ENTRIES, [[0, 0], [0, 1], [1, 1]]);
    assert_eq!(HESSIAN.column(&[1, 0]), Some(1));
    assert_eq!(tilted::Order1::GRADIENT.entries().len(), 2);
    assert_eq!(tilted::Order3::THIRD.entries().len(), 4);
    assert_eq!(tilted::Order4::FOURTH.entries().len(), 5);
    assert_eq!(tilted::HessianVector::PRODUCT.entries().len(), 2);
    assert_eq!(tilted::ThirdContracted::MATRIX.entries().len(), 3);

    fn mixed<V, G, H: Block>(out: &squares::Order2<V, G, H>) -> H::Column<'_> {
        out.hessian(0, 1)
    }
    let out = squares::Inputs { x: [[1.0, 2.0]] }.order2(&cpu())?;
    assert_eq!(flat(mixed(&*out)), [0.0]);
    let column = squares::Order2::HESSIAN.column(&[1, 1]).unwrap();
    assert_close(out.hessian[[0, column]], 6.0);
    assert_eq!(squares::VARIABLES, ["x[0]", "x[1]"]);
    Ok(())
}

#[test]
fn contractions_take_a_direction_for_each_row() -> Outcome {
    let device = cpu();
    let u = [[1.0, 0.0], [0.0, 1.0]];
    let v = [1.0, 1.0];
    assert_all_close(LEVEL.hessian_vector(&device, &u)?.product(1), &[2.0, 4.0]);
    assert_all_close(&LEVEL.hessian_vector(&device, u)?.dense_product(), &[1.0, 2.0, 2.0, 4.0]);
    assert_all_close(LEVEL.third_contracted(&device, &u)?.matrix(1, 0), &[2.0, 4.0]);
    assert_eq!(LEVEL.third_contracted(&device, &u)?.dense_matrix().shape(), [2, 2, 2]);
    assert_all_close(LEVEL.fourth_contracted(&device, &u, &v)?.matrix(0, 0), &[3.0, 6.0]);
    assert_all_close(&tilted::row::hessian_vector(0.0, 0.0, v)?.product, &[3.0, 6.0]);
    assert_close(tilted::row::third_contracted(0.0, 0.0, v)?.matrix(1, 1), 12.0);
    assert_close(tilted::row::fourth_contracted(0.0, 0.0, v, v)?.matrix(1, 1), 36.0);
    Ok(())
}

#[test]
fn partials_and_dense_give_what_is_listed() -> Outcome {
    let chosen = LEVEL.partials(&cpu())?;
    assert_all_close(&chosen.value, &[1.0; 2]);
    assert_all_close(chosen.partial(&[0, 1, 0]).unwrap(), &[2.0; 2]);
    assert!(chosen.partial(&[0]).is_none());
    assert!(tilted::Partials::PARTIALS.column(&[1]).is_some());
    assert_close(tilted::row::partials(0.0, 0.0)?.partial(&[1]).unwrap(), 2.0);

    let dense = squares::Inputs { x: [[1.0, 2.0]] }.dense(&cpu())?;
    assert_eq!(dense.partials.shape(), [1, 3]);
    assert_all_close(&dense.partials, &[2.0, 0.0, 6.0]);
    let row: squares::Dense<[f64; 3]> = squares::row::dense([1.0, 2.0])?;
    assert_all_close(&row.partials, &[2.0, 0.0, 6.0]);

    let several = pair::Inputs { x: [2.0], y: [3.0] }.dense(&cpu())?;
    assert_eq!(several.partials.shape(), [1, 2, 2]);
    assert_all_close(&several.partials, &[3.0, 1.0, 1.0, 0.0]);
    Ok(())
}

#[test]
fn every_kernel_fills_the_callers_buffers() -> Outcome {
    let device = cpu();
    let u = [1.0, 1.0];
    let mut order2 = tilted::Order2::zeros(&[2])?;
    let placement: Placement = LEVEL.order2_into(&device, &mut order2)?;
    assert!(!placement.is_gpu());
    assert_eq!(order2, *LEVEL.order2(&device)?);

    let mut value = [0.0; 2];
    let mut order1 = tilted::Order1 { value: &mut value, gradient: vec![[0.0; 2]; 2] };
    LEVEL.order1_into(&device, &mut order1)?;
    assert_all_close(&order1.gradient[1], &[1.0, 2.0]);
    assert_all_close(&value, &[1.0; 2]);

    let mut product = tilted::HessianVector::zeros(&[2])?;
    LEVEL.hessian_vector_into(&device, &u, &mut product)?;
    assert_all_close(product.product(0), &[3.0; 2]);
    let mut third = tilted::ThirdContracted::zeros(&[2])?;
    LEVEL.third_contracted_into(&device, &u, &mut third)?;
    assert_all_close(third.matrix(0, 0), &[3.0; 2]);
    let mut fourth = tilted::FourthContracted::zeros(&[2])?;
    LEVEL.fourth_contracted_into(&device, &u, &u, &mut fourth)?;
    assert_all_close(fourth.matrix(0, 0), &[9.0; 2]);
    let mut chosen = tilted::Partials::zeros(&[2])?;
    LEVEL.partials_into(&device, &mut chosen)?;
    assert_all_close(&chosen.partials, &[2.0; 4]);
    let mut dense = squares::Dense { partials: [[9.0; 3]] };
    squares::Inputs { x: [[1.0, 2.0]] }.dense_into(&device, &mut dense)?;
    assert_all_close(&dense.partials[0], &[2.0, 0.0, 6.0]);
    Ok(())
}

#[test]
fn several_results_have_a_jacobian() -> Outcome {
    assert_eq!(pair::VARIABLES, ["y", "x"]);
    assert_eq!(pair::OUTPUTS, ["value[0]", "value[1]"]);
    let inputs = pair::Inputs { x: [2.0], y: [3.0] };
    let out: pair::Order1 = inputs.order1(&cpu())?.into_inner();
    assert_eq!(out.value, array![[6.0, 5.0]].into_dyn());
    assert_all_close(out.jacobian(0, 1), &[3.0]);
    assert_all_close(&out.dense_jacobian(), &[2.0, 3.0, 1.0, 1.0]);
    assert_close(out.jacobian[[0, pair::Order1::JACOBIAN.column(&[0, 0]).unwrap()]], 2.0);
    assert_all_close(inputs.hessian_vector(&cpu(), [5.0, 7.0])?.product(0, 0), &[7.0]);

    let out = moments::Inputs { x: [3.0] }.order1(&cpu())?;
    assert_eq!(flat(&out.mean), [6.0]);
    assert_eq!(flat(&out.powers), [9.0, 27.0]);
    assert_eq!(flat(&out.positive), [true]);
    assert_all_close(&out.dense_jacobian(), &[2.0, 6.0, 27.0]);
    Ok(())
}

#[test]
fn integers_wrap_and_halves_round() -> Outcome {
    let inputs = integers::Inputs { a: [i32::MAX], b: -4_i64, c: 100_u8, d: 0_u32, e: u64::MAX, f: 7_usize };
    let out = inputs.order0(&cpu())?;
    assert_eq!(out.value_0[0], i32::MIN);
    assert_eq!(out.value_1[0], -8_i64);
    assert_eq!(out.value_2[0], 44_u8);
    assert_eq!(out.value_3[0], u32::MAX);
    assert_eq!(out.value_4[0], u64::MAX - 1);
    assert_eq!(out.value_5[0], 3_usize);

    let b = bf16::from_f32(1.0078125);
    let out = halves::Inputs { a: [f16::from_f32(1.5)], b }.order0(&cpu())?;
    assert_eq!(out.value_0[0], f16::from_f32(3.0));
    assert_eq!(out.value_1[0], bf16::from_f32(1.5));
    assert_eq!(out.value_2[0], 1.015625_f32);
    Ok(())
}

#[test]
fn tuples_and_structs_are_split_into_fields() -> Outcome {
    let inputs = parts::Inputs {
        q_0: [1.0],
        q_1: [1_u8],
        p_a: [2.0],
        p_b: [[0.0_f32, 4.0]],
        ps_a: [[0.0, 0.0, 8.0]],
        ps_b: [[[0.0_f32, 0.0], [16.0, 0.0], [0.0, 0.0]]],
        t: [[0.0, 0.0], [0.0, 32.0]],
    };
    let out = inputs.order0(&cpu())?;
    assert_eq!(flat(&out.value_0), [63.0]);
    assert_eq!(flat(&out.value_1), [true]);
    let row = parts::row::order0(1.0, 0, 2.0, [0.0; 2], [0.0; 3], [[0.0; 2]; 3], &[[0.0, 4.0]])?;
    assert_eq!(row, parts::Order0 { value_0: 7.0, value_1: false });

    let matrix = [[1.0, 2.0], [3.0, 4.0]];
    let out = stretched::Inputs { line_slope: [1.0], line_shift: [1.0], matrix }.order1(&cpu())?;
    assert_all_close(&out.dense_gradient(), &[2.0, 3.0]);
    assert_eq!(stretched::VARIABLES, ["line_slope", "line_shift"]);
    let out = transposed::Inputs { m: [matrix] }.order0(&cpu())?;
    assert_eq!(out.value, array![[[1.0, 3.0], [2.0, 4.0]]].into_dyn());
    Ok(())
}

#[test]
fn statements_mean_what_they_mean_to_rustc() -> Outcome {
    macro_rules! compare {
        ($($name:ident)*) => {$(
            for x in [-1.5, 0.25, 3.0, 300.0] {
                let numbers: Vec<i32> = (-4..7).collect();
                let expected: Vec<f64> = numbers.iter().map(|&n| statements::$name(x, n)).collect();
                let found = $name::Inputs { x, n: &numbers }.order0(&cpu())?;
                assert_eq!(flat(&found.value), expected, "{} at {x}", stringify!($name));
            }
        )*};
    }
    compare!(bindings operators choices loops constants integer_methods generics);
    Ok(())
}

#[test]
fn tables_are_shared_and_slices_are_a_rows_own() -> Outcome {
    let out = polynomial::Inputs { x: [2.0, 3.0], coefficients: vec![1.0, 0.0, 1.0] }.order1(&cpu())?;
    assert_eq!(flat(&out.value), [5.0, 10.0]);
    assert_all_close(out.gradient(0), &[4.0, 6.0]);
    assert_eq!(polynomial::row::order0(2.0, &[1.0, 1.0])?.value, 3.0);

    let out = own_polynomial::Inputs { x: 2.0, coefficients: array![[1.0, 1.0], [0.0, 5.0]] }.order1(&cpu())?;
    assert_eq!(flat(&out.value), [3.0, 10.0]);
    assert_all_close(out.gradient(0), &[1.0, 5.0]);
    let shared = own_polynomial::Inputs { x: [2.0, 3.0], coefficients: [1.0, 1.0] }.order0(&cpu())?;
    assert_eq!(flat(&shared.value), [3.0, 4.0]);
    assert_eq!(own_polynomial::row::order0(2.0, &[1.0, 1.0])?.value, 3.0);
    Ok(())
}

#[test]
fn records_come_with_offsets() -> Outcome {
    let inputs = divisors::Inputs { n: [12_u32, 7, 9] };
    let out: Evaluated<divisors::Order0> = inputs.order0(&cpu())?;
    assert_eq!(flat(&out.value), [false, true, false]);
    assert_eq!(flat(&out.offsets), [0, 4, 4, 5]);
    assert_eq!(flat(&out.found), [2, 3, 4, 6, 3]);

    let mut roomy = divisors::Order0::zeros(&[3], 8)?;
    let count: Evaluated<usize> = inputs.order0_into(&cpu(), &mut roomy)?;
    assert_eq!(*count, 5);
    assert_eq!(flat(&roomy.found)[..5], [2, 3, 4, 6, 3]);
    let mut short = divisors::Order0 { value: [false; 3], offsets: vec![0_usize; 4], found: [0_u32; 2] };
    let error = inputs.order0_into(&cpu(), &mut short).unwrap_err();
    assert!(matches!(error, Error::TooManyRecords { output: "found", records: 5, room: 2, .. }), "{error:?}");

    let out = rises::Inputs { x: [[1.0, 3.0, 2.0], [3.0, 2.0, 4.0]] }.order0(&cpu())?;
    assert_eq!(flat(&out.offsets), [0, 1, 2]);
    assert_eq!(flat(&out.found_at), [1, 2]);
    assert_eq!(out.found_ends, array![[1.0, 3.0], [2.0, 4.0]].into_dyn());
    Ok(())
}

#[test]
fn arguments_are_updated_in_place() -> Outcome {
    let mut x = [1.0, 2.0];
    let mut inputs = add_where::Inputs { x: &mut x, step: 0.5, active: [true, false] };
    let _: Evaluated<add_where::Order0> = inputs.order0(&cpu())?;
    inputs.order0_into(&cpu(), &mut add_where::Order0 {})?;
    assert_eq!(x, [2.0, 2.0]);
    add_where::row::order0(&mut x[0], 1.0, true)?;
    assert_eq!(x, [3.0, 2.0]);

    let mut inputs = advance::Inputs { state_0: vec![1.0], state_1: vec![0_u32], step: 2.0 };
    assert_all_close(inputs.order1(&cpu())?.gradient(0), &[5.0]);
    assert_eq!(inputs.state_0, [3.0]);
    assert_eq!(inputs.state_1, [1]);
    Ok(())
}

#[test]
fn blocks_have_rows_and_columns() -> Outcome {
    let inputs = sparse_product::Inputs {
        start: [0_usize, 2],
        end: [2_usize, 3],
        columns: [0_u32, 1, 1],
        values: [1.0, 2.0, 3.0],
        x: array![[1.0, 10.0], [2.0, 20.0]],
    };
    assert_eq!(inputs.order0(&cpu())?.value, array![[5.0, 50.0], [6.0, 60.0]].into_dyn());
    assert_eq!(sparse_product::row::order0(0, 1, &[1], &[3.0], &[1.0, 2.0])?.value, 6.0);

    let out = scaled::Inputs { x: [[1.0; 3]; 2], d: [1.0, 2.0], alpha: [1.0, 2.0, 3.0], shift: 1.0 }.order1(&cpu())?;
    assert_eq!(out.value, array![[2.0, 3.0, 4.0], [3.0, 5.0, 7.0]].into_dyn());
    assert_all_close(out.gradient(0), &[1.0, 2.0, 3.0, 2.0, 4.0, 6.0]);
    Ok(())
}

#[test]
fn a_name_in_two_files_can_be_chosen() -> Outcome {
    assert_eq!(units::row::order0(1.0)?.value, [1.0, 0.3048]);
    Ok(())
}

#[test]
fn a_generic_program_takes_its_type_by_inference_or_by_name() -> Outcome {
    fn loss<T: residual::Element>(w: impl Input<T>, x: impl Input<T>, target: T) -> Result<ArrayD<T>, Error> {
        Ok(residual::Inputs { w, x, target }.order0::<T>(&cpu())?.into_inner().value)
    }
    assert_eq!(loss([[1.0_f32, 2.0]], [3.0_f32, 4.0], 9.0_f32)?[0], 2.0);

    let inputs = residual::Inputs { w: [[1.0_f64, 2.0]], x: [3.0_f64, 4.0], target: 9.0_f64 };
    assert_all_close(inputs.order2(&cpu())?.hessian(0, 1), &[12.0]);
    let mut out = residual::Order1::<ArrayD<f64>, ArrayD<f64>>::zeros(&[1])?;
    inputs.order1_into::<f64, _, _>(&cpu(), &mut out)?;
    assert_all_close(&out.dense_gradient(), &[6.0, 8.0]);
    assert_eq!(residual::row::order0::<f32>([1.0, 2.0], [3.0, 4.0], 9.0)?.value, 2.0);
    assert_eq!(residual::Order2::HESSIAN.entries().len(), 3);
    Ok(())
}

#[test]
fn derivative_rules_replace_the_body() -> Outcome {
    let out = fourth_root::row::order2(16.0)?;
    assert_close(out.value, 2.0);
    assert_close(out.gradient(0), 1.0 / 32.0);
    assert_close(out.hessian(0, 0), -3.0 / 2048.0);
    assert_all_close(&ruled::row::order1([2.0, 3.0, 4.0], 5.0)?.dense_gradient(), &[3.0, 2.0, 5.0, 0.0]);
    Ok(())
}

#[test]
fn a_failed_check_names_the_lowest_row() {
    let inputs = weibull::Inputs { eta: 0.0, log_scale: 0.0, log_time: 0.0, event: [1.0, 2.0, 3.0] };
    let error = inputs.order2(&cpu()).unwrap_err();
    assert!(matches!(error, Error::Refused { row: 1, message: "event must be 0 or 1", .. }), "{error:?}");

    let row = |at, divisor, high| refusals::row::order0(at, divisor, high, &[6, i32::MIN]);
    assert_eq!(row(0, 2, 1.0).unwrap().value, 3.5);
    for refused in [row(2, 2, 1.0), row(0, 0, 1.0), row(1, -1, 1.0), row(0, 2, -1.0)] {
        assert!(matches!(refused, Err(Error::Refused { row: 0, .. })), "{refused:?}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn results_and_records_stay_on_the_gpu() -> Outcome {
    let device = gpu();
    let mut out: tilted::Order1<DeviceArray<f64>, DeviceArray<f64>> = tilted::Order1::resident(&device, &[2])?;
    assert!(LEVEL.order1_into(&device, &mut out)?.is_gpu());
    assert_eq!(out.to_host()?, *LEVEL.order1(&cpu())?);

    let inputs = divisors::Inputs { n: [12_u32, 7, 9] };
    let expected = inputs.order0(&cpu())?.into_inner();
    let records: Evaluated<divisors::Order0<DeviceArray<bool>, DeviceArray<usize>, DeviceArray<u32>>> =
        inputs.order0_resident(&device)?;
    assert_eq!(records.to_host()?, expected);
    let mut records = divisors::Order0::resident(&device, &[3], 5)?;
    assert_eq!(*inputs.order0_into(&device, &mut records)?, 5);
    assert_eq!(records.to_host()?, expected);
    Ok(())
}
