//! The library `rowjet-codegen`: declarations in memory, the interpreter, and the errors of a build.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::path::PathBuf;

use rowjet_codegen::{
    Argument, ArgumentKind, Build, Declarations, Entry, Error, EvaluationError, Field, Kernel, Number, Output, Program,
    Scalar, Target,
};
use rowjet_runtime::half::{bf16, f16};

use crate::{Outcome, Scratch, assert_close, programs};

implements!(Build: Clone + Debug + Default + Send + Sync);
implements!(Declarations: Debug + Send + Sync);
implements!(Program: Debug + Send + Sync);
implements!(Kernel: Debug + Send + Sync);
implements!(Argument: Clone + Debug + Send + Sync);
implements!(Field: Clone + Debug + Send + Sync);
implements!(Output: Debug + Send + Sync);
implements!(Entry: Clone + Debug + Eq + Send + Sync);
implements!(ArgumentKind: Copy + Debug + Eq + Send + Sync);
implements!(Target: Copy + Debug + Eq + Send + Sync);
implements!(Scalar: Copy + Debug + Display + Eq + Hash + Send + Sync);
implements!(Number: Copy + Debug + Display + Eq + Hash + Send + Sync);
implements!(Error: std::error::Error + Send + Sync);
implements!(EvaluationError: std::error::Error + Clone + Eq + Send + Sync);
variants!(Error:
    Declarations { 0: String }
    Read { path: PathBuf, source: std::io::Error }
    EmptyFolder { path: PathBuf }
    Template { path: PathBuf, problem: String }
    Write { path: PathBuf, source: std::io::Error }
    NotABuildScript {}
    Thread { 0: std::io::Error }
);
variants!(EvaluationError: Arguments { 0: String } Refused { 0: String });

fn options() -> Declarations {
    Declarations::parse([("options.rs", include_str!("../programs/options.rs"))]).unwrap()
}

fn kernel<'d>(declarations: &'d Declarations, program: &str) -> &'d Kernel {
    declarations.program(program).unwrap().highest_order()
}

#[test]
fn programs_list_their_kernels() {
    let declarations = options();
    let all: &[Program] = declarations.programs();
    assert_eq!(all[0].name(), "weibull");
    assert_eq!(all[0].order(), 2);
    assert!(all[0].has_ptx());
    assert!(declarations.program("absent").is_none());
    assert_eq!(all[0].kernels().iter().map(Kernel::name).collect::<Vec<&str>>(), ["order0", "order1", "order2"]);
    let names: Vec<&str> = all[1].kernels().iter().map(Kernel::name).collect();
    for name in ["order4", "hessian_vector", "third_contracted", "fourth_contracted", "partials"] {
        assert!(names.contains(&name), "{names:?}");
    }
    assert!(all[0].highest_order().operations() > 0_usize);
    assert_eq!(all[0].highest_order().element(), None);
    assert_eq!(kernel(&declarations, "residual").element(), Some(Scalar::F32));
}

#[test]
fn kernels_describe_their_arguments_and_outputs() {
    let declarations = options();
    let kinds = |program| kernel(&declarations, program).arguments().iter().map(Argument::kind).collect::<Vec<_>>();
    assert_eq!(kinds("least_squares")[1..], [ArgumentKind::Row, ArgumentKind::Uniform, ArgumentKind::Table]);
    assert_eq!(kinds("own_polynomial"), [ArgumentKind::Row, ArgumentKind::Slice]);
    assert_eq!(kinds("scaled"), [ArgumentKind::Row, ArgumentKind::Row, ArgumentKind::Row, ArgumentKind::Uniform]);
    let x: &Field = kernel(&declarations, "squares").arguments()[0].field();
    assert_eq!(x.name(), "x");
    assert_eq!(x.ty(), Scalar::F64);
    assert_eq!(x.dims(), [2_usize]);
    assert_eq!(x.count(), 2_usize);

    let pair = kernel(&declarations, "pair");
    let variables: &[String] = pair.variables();
    assert_eq!(variables, ["y", "x"]);
    let differentiated: &[String] = pair.differentiated();
    assert_eq!(differentiated, ["value[0]", "value[1]"]);
    let outputs: &[Output] = pair.outputs();
    assert_eq!(outputs[0].rank(), Some(0));
    assert_eq!(outputs[0].entries(), None);
    assert_eq!(outputs[1].field().name(), "jacobian");
    assert_eq!(outputs[1].rank(), Some(1));
    let entries: &[Entry] = outputs[1].entries().unwrap();
    assert_eq!(entries[2].output(), 1);
    assert_eq!(entries[2].variables(), [0_usize]);

    assert_eq!(kernel(&declarations, "add_where").outputs()[0].updates(), Some(0));
    let records: &[Field] = kernel(&declarations, "rises").records();
    assert_eq!(records.iter().map(Field::name).collect::<Vec<_>>(), ["found_at", "found_ends"]);
}

#[test]
fn the_interpreter_has_the_bits_of_the_generated_code() -> Outcome {
    let declarations = options();
    let weibull = kernel(&declarations, "weibull");
    let scalars = |numbers: [f64; 4]| numbers.map(|number| [Number::from(number)]);
    let outputs: Vec<Vec<Number>> = weibull.evaluate(&scalars([0.2, 0.1, 0.3, 1.0]))?;
    let expected = programs::weibull::row::order2(0.2, 0.1, 0.3, 1.0)?;
    assert_eq!(outputs[0], [Number::from(expected.value)]);
    assert_eq!(outputs[2], expected.hessian.map(Number::from));
    assert!(matches!(weibull.evaluate(&scalars([0.2, 0.1, 0.3, 2.0])), Err(EvaluationError::Refused(_))));
    assert!(matches!(weibull.evaluate(&[[Number::from(1.0)]]), Err(EvaluationError::Arguments(_))));

    let with_table = [vec![Number::from(2.0)], vec![Number::from(1.0); 3]];
    assert_close(kernel(&declarations, "polynomial").evaluate(&with_table)?[1][0].to_f64(), 5.0);
    let pushed = kernel(&declarations, "divisors").evaluate(&[[Number::from(6_u32)]])?;
    assert_eq!(pushed, [vec![Number::from(false)], vec![Number::from(2_u32), Number::from(3_u32)]]);
    Ok(())
}

#[test]
fn a_number_has_a_type() {
    let ones = [
        (Number::from(1_f64), Scalar::F64, "f64"),
        (Number::from(1_f32), Scalar::F32, "f32"),
        (Number::from(f16::ONE), Scalar::F16, "f16"),
        (Number::from(bf16::ONE), Scalar::Bf16, "bf16"),
        (Number::from(1_i32), Scalar::I32, "i32"),
        (Number::from(1_i64), Scalar::I64, "i64"),
        (Number::from(1_u8), Scalar::U8, "u8"),
        (Number::from(1_u32), Scalar::U32, "u32"),
        (Number::from(1_u64), Scalar::U64, "u64"),
        (Number::from(1_usize), Scalar::Usize, "usize"),
        (Number::from(true), Scalar::Bool, "bool"),
    ];
    for (one, scalar, name) in ones {
        assert_eq!(one.ty(), scalar);
        assert_eq!(one.to_f64(), 1.0);
        assert_eq!(scalar.name(), name);
        assert_eq!(scalar.is_float(), name.contains('f'));
        assert_eq!(Number::from_bits(scalar, one.to_bits()), one);
        assert_eq!(Number::parse(scalar, &one.to_string()), Some(one));
    }
    assert_eq!(Number::from(1.5).to_bits(), 1.5_f64.to_bits());
    assert_eq!(Number::parse(Scalar::U8, "256"), None);
}

#[test]
fn every_target_is_emitted() -> Outcome {
    let declarations = Declarations::parse([(String::from("a.rs"), "#[row] fn twice(x: f64) -> f64 { x + x }")])?;
    for target in [Target::Rust, Target::Cuda, Target::CudaHeader, Target::Ptx] {
        let all: String = declarations.emit(target);
        assert!(all.contains("twice"), "{target:?}");
        let one: String = declarations.programs()[0].emit(target);
        assert!(one.contains("twice"), "{target:?}");
    }
    Ok(())
}

#[test]
fn files_and_folders_are_read() -> Outcome {
    let scratch = Scratch::new("read");
    let folder = &scratch.0;
    assert!(matches!(Declarations::read([folder]), Err(Error::EmptyFolder { path, .. }) if path == *folder));
    assert!(matches!(Declarations::read([folder.join("a.rs")]), Err(Error::Read { .. })));
    // A byte order mark, CRLF, a missing `&` and a use after a move are all accepted.
    let first = "\u{feff}struct P { x: f64 }\r\n#[row]\r\nfn first(p: P) -> f64 { let q = p; get(p) + q.x }\r\n";
    std::fs::write(folder.join("a.rs"), first)?;
    std::fs::write(folder.join("b.rs"), "fn get(p: &P) -> f64 { p.x } #[row] fn second(x: f64) -> f64 { x }")?;
    let declarations = Declarations::read([folder])?;
    assert_eq!(declarations.programs().iter().map(Program::name).collect::<Vec<_>>(), ["first", "second"]);
    assert_eq!(kernel(&declarations, "first").evaluate(&[[Number::from(2.0)]])?, [[Number::from(4.0)]]);

    let wrong = Declarations::parse([("wrong.rs", "#[row] fn f(x: f64) -> f64 { y }")]);
    assert!(matches!(wrong, Err(Error::Declarations(text)) if text.starts_with("error:") && text.contains("wrong.rs")));
    Ok(())
}
