//! The generated text of each shipped family of programs. Review a change with `cargo insta review`.

mod prelude;

use rowjet_codegen::{Declarations, Target};

use prelude::Prelude;

const SURVIVAL: &str = include_str!("../../../programs/survival.rs");
const REGRESSION: &str = include_str!("../../../programs/regression.rs");
const CG: &str = include_str!("../../../programs/cg.rs");
const SOLVER: &str = include_str!("../../../programs/cg/solver.rs");
const MASKS: &str = include_str!("../../../programs/masks.rs");
const CELLS: &str = include_str!("../../../programs/cells/index.rs");
const OTHERS: &str = include_str!("declarations.rs");

#[test]
fn generated_rust() {
    let emit = |source, program| parse(&[("programs.rs", source)]).program(program).unwrap().emit(Target::Rust);
    for (name, source, program) in [("survival", SURVIVAL, "marginal_slope"), ("weibull", OTHERS, "weibull")] {
        let rust = emit(source, program);
        assert_eq!(rust, emit(source, program), "the output depends on the input alone");
        assert_snapshot("rust", &format!("{name}.rs"), &without_gpu_source(&rust));
    }
}

#[test]
fn generated_cuda() {
    let cuda = |files: &[(&str, &str)]| parse(files).emit(Target::Cuda);
    let masks = MASKS.replace("types(f32, f64, f16, bf16, i32, i64)", "types(f32)");
    assert_ne!(masks, MASKS, "one element type shows how a generic program is printed");
    let families = [
        ("survival.cu", cuda(&[("survival.rs", SURVIVAL)])),
        ("regression.cu", cuda(&[("regression.rs", REGRESSION)])),
        ("cg.cu", cuda(&[("cg.rs", CG), ("solver.rs", SOLVER)])),
        ("comparisons.cu", cuda(&[("masks.rs", &masks)])),
        ("cells.cu", cuda(&[("index.rs", CELLS)])),
        ("taylor.cu", parse(&[("others.rs", OTHERS)]).program("smoothed").unwrap().emit(Target::Cuda)),
        #[cfg(feature = "cuda")]
        ("model_pass.cu", model_pass()),
    ];
    let mut prelude = Prelude::default();
    for (name, source) in families {
        assert_snapshot("cuda", name, &prelude.take_from(&source));
    }
    assert_snapshot("cuda", "prelude_math.cu", &prelude.math());
    // Some templates appear only in a model's pass.
    if cfg!(feature = "cuda") {
        assert_snapshot("cuda", "prelude_templates.cu", &prelude.templates());
    }
}

/// The modules that give a Weibull regression's Hessian on a GPU with tensor cores.
#[cfg(feature = "cuda")]
fn model_pass() -> String {
    use rowjet::{Binding, weibull};
    use rowjet_runtime::__private::{Hardware, pass_modules};

    const HOPPER: Hardware = Hardware { shared_memory: 227 << 10, tensor_cores: true };
    const ORDER: usize = 2;

    let design = [[1.0; 20]; 2];
    let bindings = weibull::Bindings {
        eta: Binding::linear(design, 0),
        log_scale: Binding::free(20),
        log_time: [0.0; 2],
        event: [1.0; 2],
    };
    pass_modules(&bindings.model().unwrap(), HOPPER).unwrap()[ORDER].join("\n")
}

fn parse(files: &[(&str, &str)]) -> Declarations {
    Declarations::parse(files.iter().copied()).unwrap_or_else(|error| panic!("{error}"))
}

/// Rust without the CUDA and PTX that it embeds, which have snapshots of their own.
fn without_gpu_source(rust: &str) -> String {
    let mut parts = rust.split("r#\"");
    let mut kept = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (_, after) = part.split_once("\"#").expect("the end of the string");
        kept += "\"..\"";
        kept += after;
    }
    assert!(!kept.contains("__global__") && !kept.contains(".entry "), "GPU source is embedded in another way");
    kept
}

fn assert_snapshot(folder: &str, name: &str, text: &str) {
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(format!("../../../snapshots/{folder}"));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(name, text));
}
