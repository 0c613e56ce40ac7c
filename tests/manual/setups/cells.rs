use crate::support::*;

const ROWS: usize = 200;

/// Ten functions on two spans.
fn basis() -> Array3<f64> {
    Array3::from_shape_fn((10, 2, 4), |(function, span, power)| 0.01 / (1 + function + span + power) as f64)
}

#[test]
fn a_partition_and_its_partials() -> Outcome {
    use rowjet::cells::Partition;

    let device = cpu();
    let [h_knots, w_knots] = [[-1.0, 0.0, 1.0], [-0.5, 0.2, 2.0]];
    let [h_basis, w_basis] = [basis(), basis()];
    let [h_coefficients, w_coefficients] = [[0.1; 10], [0.2; 10]];
    let a = vec![0.3; ROWS];
    let b = vec![0.8; ROWS];
    example!("let partition");
    assert_eq!(partition.row(0).len(), 6);

    let slots = Slots::new(22, 1).h(2..12).w(12..22);
    let mut out = Array2::<f64>::zeros((100 * index.most_cells(), slots.width()));
    example!("partials_into");
    assert_eq!(out.slice(s![..*cells, ..]), partials.slice(s![..*cells, ..]));
    Ok(())
}

#[test]
#[cfg(feature = "flexible")]
fn the_flexible_survival_row() -> Outcome {
    use rowjet::cells::{Index, Spline};

    let device = cpu();
    let h = Spline::new(&[-1.0, 0.0, 1.0], &basis())?;
    let w = Spline::new(&[-0.5, 0.2, 2.0], &basis())?;
    let index = Index::new(0.7, Some(&h), Some(&w))?;
    let [h_coefficients, w_coefficients] = [[0.0; 10]; 2];
    let n = 1;
    let [q0, q1, qd, b, event, z] = [[-0.6], [0.5], [1.1], [0.4], [1.0], [0.3]];
    example!("Subjects {");
    Ok(())
}
