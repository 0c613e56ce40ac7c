use crate::language::weibull;
use crate::support::*;

include_programs!();

#[test]
fn a_pass() -> Outcome {
    let device = cpu();
    let Cohort { x, log_time, event } = Cohort::new(20);
    example!("let p = x.ncols()");
    assert_eq!(at.hessian.shape(), [3, 3]);
    Ok(())
}

#[test]
fn why_a_program_is_not_a_model() {
    // The compiler's error has the same words as that of a call by name.
    let Err(error) = squares::PROGRAM.bindings() else { panic!("it is a model") };
    assert_shows(text!("cannot be a model"), format!("error[E0277]: {error}"));
}

#[test]
fn shared_coefficients_and_arrays() -> Outcome {
    use rowjet::marginal_slope;

    let Cohort { x, log_time: z, event } = Cohort::new(20);
    let p = x.ncols();
    let [at_entry, at_exit, derivative] = [x.clone(), x.clone(), x.clone()];
    let no_entry = [f64::NEG_INFINITY; 20];
    let counts = [[1.0, 0.0, 2.0]; 20];
    example!("choice::Bindings");
    assert_eq!(shared.model()?.coefficients(), p + 1);
    assert_near(classes.model()?.order0(&cpu(), &[0.0; 4])?.value, 60.0 * f64::ln(3.0));
    Ok(())
}

#[test]
fn a_factor_and_its_clusters() -> Outcome {
    use rowjet::poisson;

    let device = cpu();
    let x = Array2::<f64>::ones((3, 16));
    let firm = [41_u32, 7, 41];
    let count = [0.0, 1.0, 2.0];
    let coefficients = vec![0.0; 100_016];
    example!("order2_sparse");
    assert_eq!(at.hessian.get(3, 16 + 41), 2.0);

    let model = poisson::Bindings { eta: Binding::free(0), count: [0.0, 1.0, 4.0] }.model()?;
    let coefficients = [0.0];
    let inverse_hessian = array![[0.5]];
    example!("outer_products");
    assert_near(covariance[[0, 0]], 1.0);
    Ok(())
}

#[test]
fn groups() -> Outcome {
    let x = [[1.0]; 3];
    let p = 1;
    let y = [0.0, 2.0, 1.0];
    let offsets = [0_usize, 2, 3];
    example!("frailty::Bindings");
    // With a shape of 1 and means of 1, the groups have probabilities 2!/3³ and 1!/2², less the counts' factorials.
    assert_near(model.order2(&cpu(), &[0.0, 0.0])?.value, f64::ln(54.0));
    Ok(())
}

#[test]
fn merging_parts() -> Outcome {
    let device = cpu();
    let coefficients = [0.1, 0.2];
    let Cohort { log_time, .. } = Cohort::new(1500);
    let model_of = |log_time| {
        weibull::Bindings { eta: Binding::free(0), log_scale: Binding::free(1), log_time, event: 1.0 }.model()
    };
    let parts = [model_of(&log_time[..1024])?, model_of(&log_time[1024..])?];
    example!("model::Merge");
    assert_eq!(whole.hessian, model_of(&log_time)?.order2(&device, &coefficients)?.hessian);
    Ok(())
}
