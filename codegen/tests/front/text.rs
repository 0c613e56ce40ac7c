//! A user's words stay words in generated code, and how a file was saved changes nothing.

use rowjet_codegen::{Declarations, EvaluationError, Number, Target};

use crate::{accepted, assert_rust_parses, refused};

/// What would end a comment, a string or a template marker in one of the targets.
const AWKWARD: [&str; 9] = [
    "*/ MARK /*",
    "\" MARK \"",
    "\"# MARK r#\"",
    "\nMARK\n",
    "\rMARK",
    "\\",
    "/*@name*/ MARK",
    "\0 MARK",
    "\u{202e} MARK",
];

fn has_word(tokens: proc_macro2::TokenStream, word: &str) -> bool {
    tokens.into_iter().any(|token| match token {
        proc_macro2::TokenTree::Group(group) => has_word(group.stream(), word),
        token => token.to_string() == word,
    })
}

#[test]
fn documentation_and_messages_never_become_code() {
    for text in AWKWARD {
        let source = format!("#[doc = {text:?}] #[row] fn f(x: f64) -> f64 {{ assert!(x > 0.0, {text:?}); x }}");
        let declarations = Declarations::parse([(text, source)]).unwrap();
        let rust = declarations.emit(Target::Rust);
        assert!(!has_word(rust.parse().unwrap(), "MARK"), "{text:?}");
        // rustc refuses a character that turns the direction of text, in a comment or a literal.
        assert!(!rust.contains('\u{202e}'), "{text:?}");
        for line in declarations.emit(Target::Cuda).lines() {
            let (code, comment) = line.split_once("//").unwrap_or((line, ""));
            assert!(!code.contains("MARK") && !comment.ends_with('\\') && !comment.contains(['\r', '\0']), "{line:?}");
        }
        let refusal = declarations.programs()[0].highest_order().evaluate(&[[Number::from(0.0)]]);
        assert_eq!(refusal, Err(EvaluationError::Refused(text.into())));
    }
}

#[test]
fn any_name_gives_valid_code() {
    for name in ["r#fn", "r#type", "σ", "größe", "_x", "double", "self_", "rt", "__global__", "threadIdx", "gen_"] {
        let declarations =
            accepted(&format!("#[row(wrt({name}))] fn {name}({name}: f64) -> f64 {{ {name} * {name} }}"));
        assert_rust_parses(&declarations);
        let cuda = declarations.emit(Target::Cuda);
        assert!(cuda.lines().all(|line| line.split("//").next().unwrap().is_ascii()), "{name}");
    }
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    let valid =
        "/// One.\n/** Two\nlines. */\n#[row]\nfn f(x: f64) -> f64 {\n    assert!(x > 0.0, \"a\nb\");\n    x\n}\n";
    let wrong = valid.replace("    x\n", "    y\n");
    for save in [|text: &str| text.replace('\n', "\r\n"), |text: &str| format!("\u{feff}{text}")] {
        assert_eq!(accepted(&save(valid)).emit(Target::Rust), accepted(valid).emit(Target::Rust));
        assert_eq!(refused(&save(&wrong)), refused(&wrong));
    }
}

#[test]
fn generated_rust_has_each_piece_of_gpu_source_once() {
    let source = "#[row(wrt(x), order = 2)] pub fn f(x: f64, y: f64) -> f64 { (x.exp() * y).ln_1p() }";
    let rust = accepted(source).emit(Target::Rust);
    assert_eq!(rust.matches("RJ_INLINE double rj_exp(").count(), 1);
    assert!(!rust.contains("struct rj_map_strided"), "fixed CUDA is left to the runtime");
    assert!(rust.len() < 90_000, "{} bytes", rust.len());
}
