//! docs/reductions.md: the tree, merging, and deferred calls.

use std::fmt::Debug;
use std::hash::Hash;

use rowjet_runtime::ndarray::{ArrayD, array};
use rowjet_runtime::{Device, Error, Evaluated, Merge, Placement, Reduce};

use crate::programs::{add_where, advance, product, scaled, squares, tilted, weibull, within};
use crate::{Outcome, assert_all_close, cpu, flat, gpu};

implements!(Reduce: Copy + Debug + Eq + Hash + Send + Sync);
implements!(Merge<f64>: Clone + Debug + Send + Sync);

fn reduced(x: &[f64], reduce: Reduce) -> f64 {
    product::Inputs { x, y: 1.0 }.order0_reduced(&cpu(), reduce).unwrap().value[[]]
}

/// Numbers whose sum depends on its order.
fn uneven(rows: usize) -> Vec<f64> {
    (1..=rows).map(|row| (row * row % 1009) as f64 / 7.0 - 1e6 / row as f64).collect()
}

fn tree(x: &[f64]) -> f64 {
    if let [only] = x {
        return *only;
    }
    let (left, right) = x.split_at(x.len().next_power_of_two() / 2);
    tree(left) + tree(right)
}

#[test]
fn a_sum_follows_the_tree_unless_it_is_strict() {
    const STRICT: Reduce = Reduce::SUM.strict();
    let x = uneven(5003);
    let in_order = x.iter().fold(0.0, |sum, x| sum + x);
    assert_ne!(tree(&x), in_order);
    assert_eq!(reduced(&x, Reduce::SUM), tree(&x));
    assert_eq!(reduced(&x, STRICT), in_order);
}

#[test]
fn extremes_and_empty_batches() -> Outcome {
    assert_eq!(reduced(&[2.0, -1.0, 3.0], Reduce::MIN), -1.0);
    assert_eq!(reduced(&[2.0, -1.0, 3.0], Reduce::MAX), 3.0);
    assert!(reduced(&[2.0, f64::NAN], Reduce::MIN).is_nan());
    assert!(reduced(&[0.0, -0.0], Reduce::MIN).is_sign_negative());
    assert!(reduced(&[-0.0], Reduce::SUM).is_sign_positive());
    assert_eq!(reduced(&[], Reduce::SUM), 0.0);
    assert_eq!(reduced(&[], Reduce::MIN), f64::INFINITY);
    assert_eq!(reduced(&[], Reduce::MAX), f64::NEG_INFINITY);

    let mask = within::Inputs { x: [0.0_f32, 2.0], centre: 0.0_f32, radius: 1.0_f32 };
    assert!(mask.order0_reduced(&cpu(), Reduce::SUM)?.value[[]]);
    assert!(!mask.order0_reduced(&cpu(), Reduce::MIN)?.value[[]]);
    Ok(())
}

#[test]
fn every_kernel_has_a_reduced_form() -> Outcome {
    let device = cpu();
    let inputs = tilted::Inputs { x: [0.0; 3], y: 0.0 };
    let u = [1.0, 1.0];
    let total: Evaluated<tilted::Order2> = inputs.order2_reduced(&device, Reduce::SUM)?;
    assert!(total.value.shape().is_empty());
    assert_all_close(&total.gradient, &[3.0, 6.0]);
    assert_all_close(&total.dense_hessian(), &[3.0, 6.0, 6.0, 12.0]);
    assert_all_close(inputs.order4_reduced(&device, Reduce::MAX)?.fourth(1, 1, 1, 1), &[16.0]);
    assert_all_close(&inputs.partials_reduced(&device, Reduce::SUM)?.partials, &[6.0, 6.0]);
    assert_all_close(&inputs.hessian_vector_reduced(&device, u, Reduce::SUM)?.product, &[9.0, 18.0]);
    assert_all_close(inputs.third_contracted_reduced(&device, u, Reduce::SUM)?.matrix(0, 0), &[9.0]);
    assert_all_close(inputs.fourth_contracted_reduced(&device, u, u, Reduce::SUM)?.matrix(0, 0), &[27.0]);
    let dense = squares::Inputs { x: [[0.0; 2]; 2] }.dense_reduced(&device, Reduce::SUM)?;
    assert_all_close(&dense.partials, &[4.0, 0.0, 12.0]);

    let mut out = tilted::Order1 { value: 0.0, gradient: [0.0; 2] };
    let _: Placement = inputs.order1_reduced_into(&device, Reduce::SUM, &mut out)?;
    assert_all_close(&out.gradient, &[3.0, 6.0]);
    let mut out = tilted::HessianVector::zeros(&[])?;
    inputs.hessian_vector_reduced_into(&device, u, Reduce::SUM, &mut out)?;
    assert_all_close(&out.product, &[9.0, 18.0]);
    Ok(())
}

#[test]
fn columns_are_reduced_apart_and_updates_not_at_all() -> Outcome {
    const COLUMNS: Reduce = Reduce::SUM.per_column();
    let block = scaled::Inputs { x: array![[1.0, 2.0], [3.0, 4.0]], d: [1.0, 10.0], alpha: 1.0, shift: 0.0 };
    assert_eq!(flat(&block.order0_reduced(&cpu(), COLUMNS)?.value), [31.0, 42.0]);
    assert_eq!(flat(&block.order0_reduced(&cpu(), Reduce::SUM)?.value), [73.0]);

    let mut inputs = advance::Inputs { state_0: [1.0, 2.0], state_1: [0_u32; 2], step: 1.0 };
    assert_eq!(flat(&inputs.order0_reduced(&cpu(), Reduce::SUM)?.value), [5.0]);
    assert_eq!(inputs.state_0, [2.0, 3.0]);
    Ok(())
}

#[test]
fn chunks_merge_to_the_bits_of_the_whole() -> Outcome {
    let x = uneven(1000);
    let mut merge = Merge::<f64>::new(Reduce::SUM)?;
    for x in x.chunks(256) {
        merge.push(x.len(), &product::Inputs { x, y: 1.0 }.order0_reduced(&cpu(), Reduce::SUM)?.value)?;
    }
    assert_eq!(merge.rows(), 1000_u64);
    let total: ArrayD<f64> = merge.finish()?;
    assert_eq!(total[[]], tree(&x));

    let mut merge = Merge::<i32>::new(Reduce::MAX)?;
    merge.push(2, &[1, 2])?;
    assert!(matches!(merge.clone().push(4, &[1, 2]), Err(Error::UnalignedChunk { first_row: 2, rows: 4, .. })));
    assert!(matches!(merge.push(2, &[1, 2, 3]), Err(Error::MergeShape { .. })));
    assert!(matches!(Merge::<f64>::new(Reduce::SUM.strict()), Err(Error::StrictMerge { .. })));
    Ok(())
}

#[test]
fn deferred_calls_run_in_order_and_report_refusals() -> Outcome {
    let mut x = [1.0];
    let steps = cpu().deferred(|device: &Device| {
        for _ in 0..3 {
            add_where::Inputs { x: &mut x, step: 1.0, active: true }.order0(device)?;
        }
        Ok::<_, Error>(3)
    })?;
    assert_eq!(steps, 3);
    assert_eq!(x, [4.0]);

    let refused = weibull::Inputs { eta: 0.0, log_scale: 0.0, log_time: 0.0, event: 2.0 };
    let outcome: Outcome = cpu().deferred(|device| Ok(refused.order0(device).map(drop)?));
    assert!(matches!(outcome.unwrap_err().downcast_ref(), Some(Error::Refused { .. })));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_deferred_call_reads_a_resident_sum() -> Outcome {
    let device = gpu();
    let mut x = device.upload::<f64>(&[[1.0, 2.0], [3.0, 4.0]])?;
    let active = device.upload::<bool>(&[true, true])?;
    let mut norms = product::Order0::resident(&device, &[2])?;
    device.deferred(|device| {
        product::Inputs { x: &x, y: &x }.order0_reduced_into(device, Reduce::SUM.per_column(), &mut norms)?;
        add_where::Inputs { x: &mut x, step: &norms.value, active: &active }.order0(device)?;
        Ok::<_, Error>(())
    })?;
    assert_eq!(flat(&x.to_host()?), [11.0, 22.0, 13.0, 24.0]);
    Ok(())
}
