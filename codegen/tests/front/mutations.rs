//! Files with a few tokens changed are refused or compiled, and never panic.
//!
//! `ROWJET_MUTATIONS=FIRST..LAST` runs other seeds than the quick default.

use std::ops::Range;

use rowjet_codegen::{Declarations, EvaluationError, Number, Target};

use crate::{accepted, assert_rust_parses, evaluate, program};

const SPELLINGS: &str = include_str!("../../../tests/features/spellings/declarations.rs");

const RICH: &str = r#"
struct P { a: f64, b: [f32; 2], n: u8 }
fn bump(x: &mut f64, by: f64) { if by < 0.0 { return; } *x *= by; }
#[derivative(x = [3.0 * x[0], 1.0])]
fn cube(x: [f64; 2]) -> f64 { x[0] * x[0] * x[1] }
#[row(wrt(p, x), uniform(k), order = 2, contract(third), partials((x, x)))]
fn mixed(p: P, x: f64, t: &[[f64; 2]], k: i32) -> (f64, bool, [f64; 2]) {
    let mut sum = p.a;
    let mut pair = (x, [x; 2]);
    for i in 0..t.len() { sum = sum * x + t[i][(k & 1) as usize]; if sum > 1e6 { return (cube([sum, x]), false, pair.1); } }
    for _ in 0..p.n { bump(&mut pair.1[k as usize], x.abs()); }
    let m = match k / 3 { 0 => 1.0, 1 | 2 if x > 0.0 => 2.0, _ => [1.5, 2.5][k as usize % 2] };
    assert!(m > 0.0 && k != 7, "text");
    (sum * m, true, [p.b[0] as f64 * pair.1[0], p.b[1].sqrt() as f64])
}"#;

const INSERTIONS: [&str; 40] = [
    "return",
    "(return x)",
    "{ return x; }",
    "(return 1.0, 2.0)",
    "[return x; 0]",
    "[return x]",
    "()",
    "[]",
    "{}",
    "_",
    "x",
    "n",
    "0",
    "1",
    "-1",
    "0.0",
    "true",
    "&",
    "&mut",
    "*",
    "-",
    "!",
    "mut",
    "..",
    ".0",
    "[0]",
    ".len()",
    ".abs()",
    "as u8",
    "as f32",
    "f16",
    "f32",
    "bool",
    "usize",
    "u8",
    "&[f64]",
    "[f64; 0]",
    ";",
    "let x;",
    "é",
];

#[test]
fn mutants_never_panic() {
    let mistakes: Vec<String> = crate::errors::mistakes().into_iter().map(|(_, source)| source).collect();
    let valid = valid_programs();
    let mut compiled = 0;
    let mut panicked = Vec::new();
    for seed in range(0..300) {
        let mut random = fastrand::Rng::with_seed(seed);
        let source = match seed % 4 {
            0 => RICH,
            1 => random.choice(&mistakes).unwrap(),
            _ => random.choice(&valid).unwrap(),
        };
        let mutant = if seed % 8 < 2 { mutate(source, &mut random) } else { mutate_operand(source, &mut random) };
        match std::panic::catch_unwind(|| exercise(&mutant)) {
            Ok(accepted) => compiled += usize::from(accepted),
            Err(_) => panicked.push(format!("seed {seed}: {mutant}")),
        }
    }
    println!("{compiled} mutants compiled");
    assert!(panicked.is_empty(), "{}", panicked.join("\n"));
    assert!(compiled > 0);
}

pub fn range(default: Range<u64>) -> Range<u64> {
    let Ok(seeds) = std::env::var("ROWJET_MUTATIONS") else { return default };
    let (first, last) = seeds.split_once("..").unwrap();
    first.parse().unwrap()..last.parse().unwrap()
}

/// Each program of the valid file, with the items before it that it may need.
fn valid_programs() -> Vec<String> {
    let (head, rest) = SPELLINGS.split_once("#[row]").unwrap();
    let rest = format!("#[row]{rest}");
    let head: String = head.lines().filter(|line| !line.contains("//")).flat_map(|line| [line, "\n"]).collect();
    let mut programs = Vec::new();
    let mut helpers = String::new();
    for item in rest.split_inclusive("\n}\n") {
        helpers += item;
        if item.contains("#[row") {
            programs
                .push(format!("{head}{}", std::mem::take(&mut helpers)).replace("#[row]", "#[row(wrt(x), order = 2)]"));
        }
    }
    programs
}

pub fn mutate(source: &str, random: &mut fastrand::Rng) -> String {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let characters: Vec<char> = source.chars().collect();
    let joined = |&a: &char, &b: &char| {
        b == ' ' || is_word(a) && is_word(b) || a.is_numeric() && b == '.' || a == '.' && b.is_numeric()
    };
    let mut tokens: Vec<String> = characters.chunk_by(joined).map(String::from_iter).collect();
    for _ in 0..random.usize(1..=2) {
        // A bracket without its pair would end nearly every run in the lexer.
        let loose: Vec<usize> =
            (0..tokens.len()).filter(|&at| !tokens[at].contains(['(', ')', '[', ']', '{', '}', '\n'])).collect();
        let (Some(&at), Some(&other)) = (random.choice(&loose), random.choice(&loose)) else { break };
        let kind = |at: usize| tokens[at].chars().next().map(|c| (c.is_numeric(), is_word(c)));
        let alike: Vec<usize> = loose.iter().copied().filter(|&other| kind(other) == kind(at)).collect();
        let insertion = random.choice(INSERTIONS).unwrap();
        tokens[at] = match random.u8(0..8) {
            0 => String::new(),
            1 => tokens[other].clone(),
            2 => format!(" {insertion} {}", tokens[at]),
            3 | 4 => format!(" {insertion} "),
            5 => format!("(if x > 0.0 {{ {insertion} }} else {{ {} }})", tokens[at]),
            _ => format!("{} ", tokens[*random.choice(&alike).unwrap()]),
        };
    }
    tokens.concat()
}

/// Changes one name or number that follows an operator, which more often leaves a program to be lowered.
pub fn mutate_operand(source: &str, random: &mut fastrand::Rng) -> String {
    let length = |at: usize| source[at..].find(|c: char| !c.is_alphanumeric() && c != '_' && c != '.').unwrap_or(0);
    let operand =
        |at: usize| Some(at..at + length(at)).filter(|word| source[word.end..].starts_with([' ', ';', ')', ']', ',']));
    let operands: Vec<_> = ["= ", "+ ", "* ", "< ", "> ", "return "]
        .into_iter()
        .flat_map(|operator| source.match_indices(operator).map(|(at, found)| at + found.len()))
        .filter(|&at| !source[..at].ends_with("-> "))
        .filter_map(operand)
        .collect();
    let (Some(word), Some(other)) = (random.choice(&operands), random.choice(&operands)) else { return source.into() };
    let wrappers = [
        "$b",
        "(return $a)",
        "(return $b)",
        "(if $a > $b { $a } else { return x })",
        "[$a, $b][($a > $b) as usize]",
        "($a, return $b).0",
        "{ let mut t = $a; for _ in 0..20 { t += $a; if t > $b { return x; } } t }",
        "($a / $b)",
        "{ let t; match $a as i32 { 0 => return x, _ => t = $a } t }",
        "($a as u8 as f32 as f64)",
        "[$a; 0][0]",
    ];
    let wrapper = random.choice(wrappers).unwrap();
    let replacement = wrapper.replace("$a", &source[word.clone()]).replace("$b", &source[other.clone()]);
    format!("{}{replacement}{}", &source[..word.start], &source[word.end..])
}

/// Whether the source compiled.
pub fn exercise(source: &str) -> bool {
    let Ok(declarations) = Declarations::parse([("a.rs", source)]) else { return false };
    let mut kernels = declarations.programs().iter().flat_map(|program| program.kernels());
    assert!(declarations.emit(Target::Ptx).contains(".entry") || !kernels.any(rowjet_codegen::testing::has_ptx));
    assert!(declarations.programs().is_empty() || declarations.emit(Target::CudaHeader).contains("__device__"));
    assert_rust_parses(&declarations);
    // A mutant's loop may run for as long as it likes.
    let loops = source.contains("for ") && (source.contains("-1 as") || source.contains("MAX"));
    for kernel in declarations.programs().iter().flat_map(|program| program.kernels()).filter(|_| !loops) {
        let fields = kernel.arguments().iter().map(|argument| argument.field());
        let one = |ty| Number::parse(ty, "1").unwrap_or(true.into());
        let arguments: Vec<Vec<Number>> = fields.map(|field| vec![one(field.ty()); field.count()]).collect();
        assert!(matches!(kernel.evaluate(&arguments), Ok(_) | Err(EvaluationError::Refused(_))));
    }
    true
}

#[test]
fn a_return_may_stand_for_any_value() {
    let places = [
        "(return x) + 1.0",
        "1.0 + return x",
        "-(return x)",
        "(return x) as f64",
        "(return x).exp()",
        "x.max(return x)",
        "sigmoid(return x)",
        "f64::from(return x)",
        "[return x][0]",
        "[return x; 2][1]",
        "[1.0][return x]",
        "(return x, 1.0).1",
        "(return x).0",
        "{ let (a, b) = return x; a + b }",
        "{ let a: f64 = return x; a }",
        "if (return x) { 1.0 } else { 2.0 }",
        "{ for _ in 0..(return x) {} 1.0 }",
        "{ assert!(return x); 1.0 }",
        "{ let mut a = 1.0; a += return x; a }",
        "{ for _ in 0..100 { return x; } 1.0 }",
        "(if x > 0.0 { (return x, 1.0) } else { ((2.0, 3.0), 4.0) }).0.1",
        "(if x > 0.0 { [return x; 1] } else { [[2.0]] })[0][0]",
    ];
    for place in places {
        assert_eq!(evaluate(&accepted(&program(&format!("let y: f64 = {place}; y + 1.0"))), 5.0), [5.0], "{place}");
    }
}
