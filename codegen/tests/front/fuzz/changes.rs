//! Changes that tend to leave a valid file, with features that its author did not combine. The program comes first.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use rowjet_codegen::{Declarations, Target};

const OPTIONS: &str = "wrt($a); wrt($a, $b), order = 2; wrt($a), order = 3; order = 0; uniform($a); uniform($a, $b); \
    per_row($a); per_column($a); per_row($a), per_column($b); taylor($a); partials(($a, $b)); contract(hessian); \
    slices($a); ragged($a); dense(($a), ($a, $b)); contract(third, fourth); types(f32, f64); types(f16, u8)";

const TYPES: &str = "f64|f32|f16|bool|u8|usize|i64|()|[f64; 0]|[f64; 1]|[f64; 3]|[[f32; 2]; 2]|[bool; 2]|(f64,)|\
    (f64, u8)|[(f64, f32); 2]|&[f64]|&[f32]|&[bool]|&[[f64; 2]]|&[(f64, u32)]|&[f64; 4]|&[[f64; 0]]|&mut f64|\
    &mut (f32, bool)|&mut Vec<u8>|&mut Vec<(f16, [bool; 3])>|&mut Vec<[f64; 0]>";

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_word(c)).filter(|word| word.starts_with(|c: char| !c.is_numeric()))
}

/// The names of arguments and fields, which a colon follows.
fn typed(text: &str) -> Vec<&str> {
    text.match_indices(": ").filter_map(|(at, _)| words(&text[..at]).last()).collect()
}

/// Adds an option to `#[row]`, or replaces them all.
pub fn options(source: &str, random: &mut Rng) -> String {
    let Some((before, rest)) = source.split_once("#[row") else { return source.into() };
    let Some((old, after)) = rest.split_once("]\n") else { return source.into() };
    let arguments = typed(after.split('{').next().unwrap());
    let [a, b] = [(); 2].map(|()| *random.choice(&arguments).unwrap_or(&"x"));
    let new = random.choice(OPTIONS.split("; ").collect::<Vec<_>>()).unwrap().replace("$a", a).replace("$b", b);
    let kept = old.strip_prefix('(').and_then(|old| old.strip_suffix(')')).filter(|_| random.u8(..4) > 0);
    format!("{before}#[row({new}, {})]\n{after}", kept.unwrap_or_default())
}

/// Adds an argument, changes a type throughout, or returns something more.
pub fn signature(source: &str, random: &mut Rng) -> String {
    let ty = random.choice(TYPES.split('|').collect::<Vec<_>>()).unwrap();
    let Some(open) = source.find("fn ").and_then(|at| Some(at + source[at..].find('(')?)) else { return source.into() };
    let (head, tail) = source.split_at(open + 1);
    match random.u8(..4) {
        0 => source.replace("f64", random.choice(["f32", "f16", "i64"]).unwrap()),
        1 if !ty.contains('&') => {
            let tail = tail.replacen("-> ", &format!("-> ({ty}, "), 1).replacen(" {\n", ") {\n(extra, {\n", 1);
            format!("{head}extra: {ty}, {}", tail.replacen("\n}\n", "\n})\n}\n", 1))
        }
        _ => format!("{head}extra: {ty}, {tail}"),
    }
}

/// Drops a statement, repeats it, or puts it in a branch or a loop.
pub fn statements(source: &str, random: &mut Rng) -> String {
    let lines: Vec<&str> = source.lines().filter(|line| line.starts_with(' ') && line.ends_with(';')).collect();
    let changing: Vec<&str> = lines.iter().copied().filter(|line| !line.contains("let ")).collect();
    let Some(line) = random.choice(if changing.is_empty() { lines } else { changing }) else { return source.into() };
    let name = *random.choice(&typed(source)).unwrap_or(&"x");
    let forms = [
        String::new(),
        format!("{line} {line}"),
        format!("if false {{ {line} }}"),
        format!("if {name} as f64 > 1.0 {{ {line} }}"),
        format!("for _ in 0..0 {{ {line} }}"),
        format!("for _ in 0..70 {{ {line} }}"),
        format!("for _ in 0..{name} as u8 {{ for _ in 0..{name} as u8 {{ {line} }} }}"),
        format!("{line} assert!({name} as f64 > 1.0);"),
        format!("{line} assert!(false);"),
    ];
    source.replacen(line, &random.choice(forms).unwrap(), 1)
}

/// Gives some of the author's names those that the generated code uses.
pub fn names(source: &str, random: &mut Rng) -> String {
    let Ok(Ok(declarations)) = std::panic::catch_unwind(|| Declarations::parse([("a.rs", source)])) else {
        return source.into();
    };
    let Ok(code) = std::panic::catch_unwind(|| declarations.emit(Target::Rust)) else { return source.into() };
    let taken: BTreeSet<&str> = words(source).collect();
    // Most clashes are with the interface, which comes first.
    let lines = code.lines().filter(|line| !line.contains("//")).take(*random.choice(&[150, 500, 9999]).unwrap());
    let theirs: BTreeSet<&str> = lines.flat_map(words).filter(|word| !taken.contains(word)).collect();
    let mut theirs: Vec<&str> = theirs.into_iter().filter(|word| syn::parse_str::<syn::Ident>(word).is_ok()).collect();
    random.shuffle(&mut theirs);

    let declared = ["fn ", "let ", "let mut ", "struct "].into_iter().flat_map(|keyword| source.split(keyword).skip(1));
    let mut ours = typed(source);
    ours.extend(declared.filter_map(|rest| words(rest).next()));
    ours.retain(|&name| name != "mut" && random.u8(..3) > 0);
    let renamed: BTreeMap<&str, &str> = ours.into_iter().zip(theirs).collect();
    let rename = |piece: &str| {
        let word = piece.trim_end_matches(|c| !is_word(c));
        format!("{}{}", renamed.get(word).unwrap_or(&word), &piece[word.len()..])
    };
    source.split_inclusive(|c| !is_word(c)).map(rename).collect()
}
