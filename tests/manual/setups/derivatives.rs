use crate::support::*;

include_programs!();

#[test]
fn a_gradient_and_a_product() -> Outcome {
    let device = cpu();
    let w = [0.0, 0.0];
    let x = [[1.0, 2.0], [1.0, 4.0]];
    let y = [1.0, 0.0];
    example!("logistic::Inputs");
    assert_eq!(total.gradient_w, array![0.0, 1.0].into_dyn());

    let direction = [1.0, 0.0];
    example!("inputs.hessian_vector");
    assert_eq!(out.product_w, array![0.5, 1.5].into_dyn());
    Ok(())
}

#[test]
fn chaining_programs() -> Outcome {
    let device = cpu();
    let effects = [0.0, 0.0];
    let level = [0_u32, 1, 1];
    let y = [0.0, 1.0, 1.0];
    example!("gather::Inputs");
    assert_eq!(gradient, array![0.5, -1.0].into_dyn());
    Ok(())
}
