use crate::support::*;

include_programs!();

#[test]
fn a_laplacian() -> Outcome {
    let device = cpu();
    let x = [1.0_f64, 1.0];
    example!("rosenbrock::Inputs");
    assert!((got.estimate - 1002.0).abs() < 4.0 * got.standard_error);
    Ok(())
}

#[test]
fn data_for_each_row() -> Outcome {
    let device = cpu();
    let points = Array2::<f64>::zeros((1000, 3));
    let rates = vec![0.5; 1000];
    example!("bump::Inputs");
    assert_near(exact[0], -3.0);
    assert_near(estimates[0].estimate, -3.0);
    Ok(())
}
