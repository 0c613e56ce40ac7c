//! What a build script is told about a template that is wrong.

use std::process::Command;

use rowjet_codegen::Build;

/// `Build` reads `OUT_DIR`, so this runs again in a process that has it.
#[test]
fn markers_must_match_programs() {
    let Some(folder) = std::env::var_os("ROWJET_TEST_FOLDER").map(std::path::PathBuf::from) else {
        let folder = tempfile::tempdir().unwrap();
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.args(["templates::markers_must_match_programs", "--exact"]);
        let child = child.envs(["ROWJET_TEST_FOLDER", "OUT_DIR"].map(|name| (name, folder.path()))).output().unwrap();
        assert!(child.status.success() && folder.path().join("programs.rs").exists(), "{child:?}");
        return;
    };
    let declarations = folder.join("a.rs");
    let template = folder.join("a.cu");
    std::fs::write(
        &declarations,
        "#[row] fn f(x: f64) -> f64 { x } #[row] fn g(x: f64) -> f64 { x } #[row] fn r(v: &mut Vec<u8>) { v.push(1); }",
    )
    .unwrap();
    let build = Build::new().path(declarations).cuda_template(&template);
    assert!(build.run().unwrap_err().to_string().starts_with("error: cannot read"));
    for (text, problem) in [
        ("int x;", "the template has no marker: write `/*@name*/` for one of the programs f, g, r"),
        ("/*@f*/\n/*@g*/ /*@f*/", "the template has the marker `f` more than once"),
        ("/*@f*/\n/*@h*/", "the template has an unknown marker `h`; the programs are f, g, r"),
        ("/*@r*/", "`r` has no `__device__` function: it pushes records, which only the runtime can hold"),
        ("/*@ f */", "the template has an unknown marker ` f `; the programs are f, g, r"),
    ] {
        std::fs::write(&template, text).unwrap();
        assert_eq!(build.run().unwrap_err().to_string(), format!("error: {}: {problem}", template.display()));
    }
    std::fs::write(&template, "/*@g*/").unwrap();
    let twice = build.clone().cuda_template(&template).run().unwrap_err().to_string();
    assert!(twice.contains("another template is also named `A_CU`"), "{twice}");
    build.run().unwrap();
}
