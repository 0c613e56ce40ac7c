//! docs/masks.md: comparisons, masks, and counting.

use rowjet::runtime::half::{bf16, f16};
use rowjet::runtime::{Element, Evaluated};
use rowjet::{and, eq, ge, gt, le, lt, mask, ne, not, or, select, xor};

use crate::programs::within;
use crate::{Outcome, cpu, flat, gpu};

#[test]
fn every_type_is_compared_and_selected() -> Outcome {
    fn check<T>(low: T, high: T) -> Outcome
    where
        T: Element
            + eq::Element
            + ne::Element
            + lt::Element
            + le::Element
            + gt::Element
            + ge::Element
            + select::Element,
    {
        let a = [low, low, high];
        let b = [low, high, low];
        assert_eq!(flat(&eq::Inputs { a, b }.order0::<T>(&cpu())?.value), [true, false, false]);
        assert_eq!(flat(&ne::Inputs { a, b }.order0::<T>(&cpu())?.value), [false, true, true]);
        assert_eq!(flat(&lt::Inputs { a, b }.order0::<T>(&cpu())?.value), [false, true, false]);
        assert_eq!(flat(&le::Inputs { a, b }.order0::<T>(&cpu())?.value), [true, true, false]);
        assert_eq!(flat(&gt::Inputs { a, b }.order0::<T>(&cpu())?.value), [false, false, true]);
        assert_eq!(flat(&ge::Inputs { a, b }.order0::<T>(&cpu())?.value), [true, false, true]);
        let chosen = select::Inputs { mask: [true, false], a: low, b: high }.order0::<T>(&cpu())?;
        assert_eq!(flat(&chosen.value), [low, high]);
        Ok(())
    }
    check(1.0_f32, 2.0)?;
    check(1.0_f64, 2.0)?;
    check(f16::ZERO, f16::ONE)?;
    check(bf16::ZERO, bf16::ONE)?;
    check(1_i32, 2)?;
    check(i64::MAX - 1, i64::MAX)
}

#[test]
fn the_type_is_inferred() -> Outcome {
    let x = [0.2_f32, f32::NAN, 0.9];
    let small: Evaluated<lt::Order0> = lt::Inputs { a: &x, b: 0.5 }.order0(&cpu())?;
    let kept = select::Inputs { mask: &small.value, a: &x, b: 0.0 }.order0(&cpu())?;
    assert_eq!(flat(&kept.value), [0.2, 0.0, 0.0]);
    assert_eq!(*mask::Inputs { mask: &small.value }.count(&cpu())?, 1);
    assert!(*lt::Inputs { a: &x, b: 0.5 }.any(&cpu())?);
    assert!(!*eq::Inputs { a: &x, b: &x }.all::<f32>(&cpu())?);
    Ok(())
}

#[test]
fn masks_are_bools_or_bytes() -> Outcome {
    let a = [false, false, true, true];
    let b = [0_u8, 7, 0, 255];
    assert_eq!(flat(&and::Inputs { a, b }.order0(&cpu())?.value), [false, false, false, true]);
    assert_eq!(flat(&or::Inputs { a, b }.order0(&cpu())?.value), [false, true, true, true]);
    assert_eq!(flat(&xor::Inputs { a, b }.order0(&cpu())?.value), [false, true, true, false]);
    assert_eq!(flat(&not::Inputs { mask: a }.order0(&cpu())?.value), [true, true, false, false]);
    let mut out = mask::Order0 { value: [9_u8; 4] };
    mask::Inputs { mask: b }.order0_into(&cpu(), &mut out)?;
    assert_eq!(out.value, [0, 1, 0, 1]);
    Ok(())
}

#[test]
fn a_predicate_has_any_all_and_count() -> Outcome {
    let near = |x: &'static [f32]| within::Inputs { x, centre: 0.0_f32, radius: 1.0_f32 };
    let count: Evaluated<u64> = near(&[0.5, 2.0, -1.0]).count(&cpu())?;
    assert_eq!(*count, 2);
    let any: Evaluated<bool> = near(&[]).any(&cpu())?;
    assert!(!*any);
    let all: Evaluated<bool> = near(&[]).all(&cpu())?;
    assert!(*all);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_mask_is_expanded_on_the_gpu() -> Outcome {
    let device = gpu();
    let row = device.upload::<bool>(&[true, false, true])?;
    let mut matrix = mask::Order0::resident(&device, &[1000, 3])?;
    mask::Inputs { mask: row.view().broadcast(&[1000, 3])? }.order0_into(&device, &mut matrix)?;
    assert_eq!(*mask::Inputs { mask: &matrix.value }.count(&device)?, 2000);
    Ok(())
}
