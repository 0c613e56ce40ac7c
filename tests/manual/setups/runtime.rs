use crate::language::weibull;
use crate::reductions::loss;
use crate::support::*;

include_programs!();

#[test]
fn a_call_and_buffers() -> Outcome {
    let Cohort { log_time: t, event: d, .. } = Cohort::new(20);
    let n = t.len();
    let eta = Array1::from_elem(n, 0.2);
    example!("weibull::Order2::zeros");
    assert_eq!(buffers.hessian, out.hessian);
    Ok(())
}

#[test]
fn buffers_for_derivatives_by_a_table() -> Outcome {
    let w = [1.0, 2.0];
    let x = array![[1.0, 1.0]];
    let n = x.nrows();
    example!("loss::Order1::zeros");
    loss::Inputs { w: &w, x: &x, y: 2.0 }.order1_into(&cpu(), &mut buffers)?;
    assert_eq!(buffers.gradient_x, array![[2.0, 4.0]].into_dyn());
    Ok(())
}

#[test]
fn the_limit_on_scratch_memory() -> Outcome {
    let inputs = stencil::Inputs { scale: 1.0, v: [0.0; 3], n: 1_usize << 30 };
    example!("scratch_limit");
    assert!(matches!(inputs.order1(&device), Err(Error::ScratchLimit { .. })));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn data_on_the_gpu() -> Outcome {
    let device = gpu();
    let Cohort { x, event, .. } = Cohort::new(20);
    let wanted = x.slice(s![..;2, ..]).to_owned();
    example!("upload_columns");
    assert_eq!(back, wanted.into_dyn());
    Ok(())
}

#[test]
fn data_in_either_location() -> Outcome {
    let device = cpu();
    let x = [1.0, 2.0, 3.0];
    let n = x.len();
    example!("choose_location");
    assert_eq!(squares, array![4.0, 9.0].into_dyn());
    Ok(())
}
