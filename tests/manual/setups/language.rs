use crate::support::*;

// This brings in the page's programs too.
example!("fn main()");

#[test]
fn the_generated_module() -> Outcome {
    Ok(main()?)
}

#[test]
fn ragged_slices() -> Outcome {
    let device = cpu();
    example!("total::Inputs");
    assert_eq!(out.value, array![15, 0, 3].into_dyn());
    Ok(())
}

#[test]
fn records() -> Outcome {
    let device = cpu();
    let out = divisors::Inputs { n: [12, 7, 9] }.order0(&device)?;
    assert_eq!(out.value, array![false, true, false].into_dyn());
    assert_eq!(out.offsets, array![0, 4, 4, 5].into_dyn());
    assert_eq!(out.found, array![2, 3, 4, 6, 3].into_dyn());

    let a = [1.5];
    let b = [2.0];
    let levels = [1.0, 2.0, 3.0];
    example!("crossings::Inputs");
    assert_eq!(by_a_and_b.iter().collect::<Vec<_>>(), [&0.25; 2]);
    Ok(())
}

#[test]
fn a_custom_rule() -> Outcome {
    assert_near(fourth_root::row::order1(16.0)?.gradient[0], 1.0 / 32.0);
    Ok(())
}

#[test]
fn the_warning_of_a_slow_build() -> Outcome {
    let terms: String = (0..8000).map(|term| format!(" + (x - {term}.5).exp()")).collect();
    let source = format!("#[row]\npub fn sum(x: f64) -> f64 {{\n    x{terms}\n}}");
    let declarations = rowjet_codegen::Declarations::parse([("sum.rs", source)])?;
    assert_shows(text!("warning: rustc"), &declarations.programs()[0].warnings()[0]);
    Ok(())
}
