//! Aggregates at the boundary, and the ways to read derivatives.

use rowjet_runtime::Error;
use rowjet_runtime::ndarray::{arr0, array};

use crate::generated::*;
use crate::{assert_close, cpu, refusal};

#[test]
fn a_hessian_reads_the_same_by_entry_by_column_and_dense() -> Result<(), Error> {
    let matrix = [[1.0, 2.0, 0.0], [4.0, 5.0, 6.0], [7.0, 8.0, 9.0]];
    let x = [[1.0, 0.0, 0.0], [1.0, -2.0, 3.0]];
    let out = quadratic_form::Inputs { x, matrix }.order2(&cpu())?;
    let dense = out.dense_hessian();
    let pattern = &quadratic_form::Order2::HESSIAN;
    assert_eq!((dense.shape(), pattern.entries().len()), (&[2, 3, 3][..], 6));
    for (row, i, j) in (0..18).map(|at| (at / 9, at / 3 % 3, at % 3)) {
        let by_column = out.hessian[[row, pattern.column(&[i, j]).unwrap()]];
        assert_eq!([out.hessian(i, j)[row], by_column, dense[[row, i, j]]], [matrix[i][j] + matrix[j][i]; 3]);
    }
    assert_eq!(out.dense_gradient(), array![[2.0, 6.0, 7.0], [11.0, 28.0, 33.0]].into_dyn());
    Ok(())
}

#[test]
fn a_vector_result_has_a_jacobian() -> Result<(), Error> {
    let r = 2.0;
    let (sin, cos) = 0.7_f64.sin_cos();
    let out = polar::row::order2(r, 0.7)?;
    out.dense_jacobian().iter().zip([cos, -r * sin, sin, r * cos]).for_each(|(&got, want)| assert_close(got, want));
    let hessians = [0.0, -sin, -sin, -r * cos, 0.0, cos, cos, -r * sin];
    out.dense_hessian().iter().zip(hessians).for_each(|(&got, want)| assert_close(got, want));
    assert_eq!(polar::Order2::HESSIAN.entries(), [[0, 0, 1], [0, 1, 1], [1, 0, 1], [1, 1, 1]]);
    Ok(())
}

#[test]
fn structs_and_tuples_split_into_fields() -> Result<(), Error> {
    let out = moments::Inputs { point_x: [2.0, -1.0], point_y: 3.0, pair_0: 5.0, pair_1: 7 }.order1(&cpu())?;
    assert_eq!(moments::VARIABLES, ["pair_0", "point_x", "point_y"]);
    assert_eq!(moments::OUTPUTS, ["mean", "powers[0]", "powers[1]"]);
    assert_eq!((&out.mean, &out.positive), (&array![31.0, 16.0].into_dyn(), &array![true, false].into_dyn()));
    let jacobians = array![
        [[2.0, 5.0, 7.0], [0.0, 0.0, 6.0], [0.0, 1.0, 0.0]],
        [[-1.0, 5.0, 7.0], [0.0, 0.0, 6.0], [0.0, 0.0, 0.0]]
    ];
    assert_eq!(out.dense_jacobian(), jacobians.into_dyn());
    assert_eq!(moments::Order1::JACOBIAN.column(&[1, 0]), None);
    Ok(())
}

#[test]
fn an_array_of_structs_is_an_array_for_each_field() -> Result<(), Error> {
    let out = area::row::order2([0.0, 4.0, 0.0], [0.0, 0.0, 3.0])?;
    assert_eq!((out.value_0, out.value_1), (6.0, 1));
    assert_eq!(area::VARIABLES[..3], ["corners_x[0]", "corners_y[0]", "corners_x[1]"]);
    assert_eq!(out.gradient, [-1.5, -2.0, 1.5, 0.0, 0.0, 2.0]);
    assert_eq!([out.hessian(0, 3), out.hessian(1, 2), out.hessian(0, 2)], [0.5, -0.5, 0.0]);
    Ok(())
}

#[test]
fn tables_are_indexed_with_checks() -> Result<(), Error> {
    let slopes = [10.0, 20.0, 30.0];
    let lines = [[8.0_f32, 16.0]];
    let run = |group: [usize; 3], side: [u8; 3]| look_up::Inputs { x: 2.0, group, slopes, lines, side }.order1(&cpu());
    let out = run([2, 0, 1], [0, 1, 1])?;
    assert_eq!((&out.value, out.gradient(0)[0]), (&array![64.0, 22.0, 44.0].into_dyn(), 30.0));
    assert_eq!(refusal(run([2, 3, usize::MAX], [0; 3])), (1, "index out of range for the table `slopes`"));
    assert_eq!(refusal(run([0, 0, 3], [0, 2, 0])), (1, "index out of range for an array"));
    assert_eq!(refusal(look_up::row::order0(2.0, 0, &slopes, &[], 0)).1, "index out of range for the table `lines`");
    Ok(())
}

#[test]
fn a_table_of_structs_needs_fields_of_one_length() -> Result<(), Error> {
    let out = spline::row::order2(3.0, &[1.0, 2.0, f64::INFINITY], &[3, 2, 3])?;
    assert_eq!((out.value, out.gradient, out.hessian), (9.0, [14.0], [14.0]));
    assert_eq!(refusal(spline::row::order0(3.0, &[1.0], &[])).1, "the fields of the table `knots` differ in length");
    Ok(())
}

#[test]
fn a_helper_updates_an_element_chosen_by_the_row() -> Result<(), Error> {
    let out = scale_one::row::order1([2.0, 3.0, 5.0], 1, 7.0)?;
    assert_eq!((out.value_0, out.value_1), ([2.0, 21.0, 5.0], true));
    assert_eq!(
        out.dense_jacobian(),
        array![[1.0, 0.0, 0.0, 0.0], [0.0, 7.0, 0.0, 3.0], [0.0, 0.0, 1.0, 0.0]].into_dyn()
    );
    assert_eq!(scale_one::row::order1([2.0, 3.0, 5.0], 1, -7.0)?.jacobian(1, 3), 0.0);
    Ok(())
}

#[test]
fn a_batch_may_have_no_axes_or_no_rows() -> Result<(), Error> {
    let out = only_uniforms::Inputs { a: 3.0, b: [5.0, 1.0] }.order2(&cpu())?;
    assert_eq!((&out.value, out.hessian(0, 0).to_owned()), (&arr0(46.0).into_dyn(), arr0(10.0).into_dyn()));
    let out = polar::Inputs { r: [0.0; 0], angle: 1.0 }.order1(&cpu())?;
    assert_eq!(out.dense_jacobian().shape(), [0, 2, 2]);
    Ok(())
}
