use crate::support::*;

#[test]
fn comparing_selecting_and_counting() -> Outcome {
    example!("let small");
    assert_eq!(small.value, array![true, false, false].into_dyn());
    assert_eq!(kept.value, array![0.2, 0.0, 0.0].into_dyn());
    assert_eq!(how_many, 1);
    assert!(any_small);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn expanding_a_mask() -> Outcome {
    use rowjet::mask;

    let device = gpu();
    example!("broadcast(&[1000, 3])");
    assert_eq!(*mask::Inputs { mask: &matrix.value }.count(&device)?, 2000);
    Ok(())
}
