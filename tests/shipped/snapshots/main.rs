//! The generated text. Review a change with `cargo insta review`.

use rowjet_codegen::{Declarations, Target};

const WEIBULL: &str = r#"
/// Negative log-likelihood of one right-censored Weibull observation.
#[row(wrt(eta, log_scale), uniform(log_scale), order = 2)]
pub fn weibull(eta: f64, log_scale: f64, log_time: f64, event: f64) -> f64 {
    assert!(event == 0.0 || event == 1.0, "event must be 0 or 1");
    let z = (log_time - eta) * (-log_scale).exp();
    z.exp() - event * (z - log_scale - log_time)
}
"#;

/// Rust without the GPU sources that it embeds, which have snapshots of their own.
fn without_gpu_source(rust: &str) -> String {
    let mut parts = rust.split("r#\"");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |kept, part| kept + "\"..\"" + part.split_once("\"#").map_or("", |(_, rest)| rest))
}

#[test]
fn generated_source() {
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path("../../../snapshots");
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    let _bound = settings.bind_to_scope();
    for (name, source) in [("survival", include_str!("../../../programs/survival.rs")), ("weibull", WEIBULL)] {
        let emit = |target| Declarations::parse([(name, source)]).unwrap().emit(target);
        assert_eq!(emit(Target::Rust), emit(Target::Rust), "the output depends on the input alone");
        insta::assert_snapshot!(format!("{name}.rs"), without_gpu_source(&emit(Target::Rust)));
        insta::assert_snapshot!(format!("{name}.cu"), emit(Target::Cuda));
    }
}
