//! Each limit: what is just inside works, and what is past it is refused by name.

#[path = "../../src/base/limits.rs"]
#[allow(dead_code)]
mod limit;

use rowjet_codegen::Target;

use crate::{accepted, evaluate, program, refused};

fn each(count: usize, piece: impl Fn(usize) -> String) -> String {
    (0..count).map(piece).collect()
}

#[track_caller]
fn is_refused(source: &str, words: &str) {
    let error = refused(source);
    assert!(error.lines().next().unwrap().contains(words), "{error:.600}");
}

/// `source(inside)` is accepted, and `source(past)` is refused with `words`.
#[track_caller]
fn boundary(inside: usize, past: usize, words: &str, source: impl Fn(usize) -> String) {
    assert_eq!(accepted(&source(inside)).programs().len(), 1);
    is_refused(&source(past), words);
}

#[test]
fn file_size() {
    let source = |bytes: usize| format!("{}//{}", program("x"), "a".repeat(bytes - program("x").len() - 2));
    boundary(limit::FILE_BYTES, limit::FILE_BYTES + 1, "limit of 4 MiB", source);
}

#[test]
fn brackets() {
    for (open, close) in [("(", ")"), ("{", "}"), ("[", "][0]"), ("if x > 0.0 {", "} else { x }")] {
        let source = |depth: usize| program(&format!("{}x{}", open.repeat(depth), close.repeat(depth)));
        let inside = if open == "[" { limit::TYPE_NESTING } else { limit::BRACKETS - 1 };
        boundary(inside, limit::BRACKETS, "brackets nest deeper", source);
    }
    is_refused(&program(&format!("{}x{}", "(".repeat(20_000), ")".repeat(20_000))), "brackets nest deeper");
}

#[test]
fn nesting() {
    let chains: [fn(usize) -> String; 6] = [
        |n| format!("{}x", "-".repeat(n)),
        |n| format!("x{}", ".abs()".repeat(n)),
        |n| format!("x{}", " as f64".repeat(n)),
        |n| format!("{}x", "return ".repeat(n)),
        |n| format!("{}{{ x }}", each(n, |i| format!("if x > {i}.0 {{ {i}.0 }} else "))),
        |n| format!("match x as i32 {{ {} _ => x }}", each(n, |i| format!("{i} => {i}.0,"))),
    ];
    for chain in chains {
        boundary(limit::NESTING - 8, limit::NESTING + 1, "nests deeper than the limit of 1024", |n| program(&chain(n)));
    }
    for link in ["|a| ", "|| ", "a = ", "&", "*", "a..", "if ", "match ", "if { a } + ", "if a {} else {} = ", "a::<"] {
        is_refused(&program(&format!("{}x", link.repeat(2 * limit::NESTING))), "nests deeper");
    }
    for link in ["A<", "A<u8, ", "&", "&mut ", "fn() -> ", "*const "] {
        is_refused(&format!("type T = {}f64;", link.repeat(2 * limit::NESTING)), "nests deeper");
    }
    let constants = each(2 * limit::NESTING, |i| format!("const C{i}: usize = C{};", i + 1));
    is_refused(&format!("type T = [f64; C0]; {constants} const C2048: usize = 1;"), "nests deeper");
}

#[test]
fn paths() {
    let flat = |names: usize| format!("use {}b; {}", "a::".repeat(names - 1), program("x"));
    boundary(limit::PATH, limit::PATH + 1, "limit of 32 names", flat);
    let grouped =
        |names: usize| format!("use {}b{}; {}", "a::{".repeat(names - 1), "}".repeat(names - 1), program("x"));
    boundary(limit::PATH, limit::PATH + 1, "limit of 32 names", grouped);
}

#[test]
fn statement_length() {
    let source = |tokens: usize| program(&format!("x{}", "+x".repeat(tokens / 2)));
    boundary(limit::STATEMENT_TOKENS - 1, limit::STATEMENT_TOKENS, "limit of 400000 tokens", source);
}

#[test]
fn call_depth() {
    let source = |depth: usize| {
        let helpers = each(depth, |i| format!("fn g{i}(x: f64) -> f64 {{ g{}(x) }}\n", i + 1));
        format!("{helpers} fn g{depth}(x: f64) -> f64 {{ x }} {}", program("g0(x)"))
    };
    // A call and the block of its function are a level each.
    boundary(limit::EXPANDED_NESTING / 2 - 4, limit::EXPANDED_NESTING / 2, "nested calls", source);
}

#[test]
fn size_of_a_value() {
    let words = "limit of 65536 numbers or 32 levels";
    boundary(limit::VALUE_SIZE, limit::VALUE_SIZE + 1, words, |n| program(&format!("[x; {n}][0]")));
    boundary(16, 17, words, |n| program(&format!("let a = x; {} x", "let a = (a, a);".repeat(n))));
    boundary(limit::TYPE_NESTING, limit::TYPE_NESTING + 1, words, |n| {
        program(&format!("let a = x; {} x", "let a = [a];".repeat(n)))
    });
    boundary(16, 100, words, |n| {
        format!("struct S0(f64); {} {}", each(n, |i| format!("struct S{}(S{i}, S{i});", i + 1)), program("x"))
    });
    is_refused(&program("[[x; 65536]; 65536][0][0]"), words);
    is_refused(&program("[x; 1 << 60][0]"), words);
}

#[test]
fn instances() {
    let calls = |n| each(n, |i| format!("g::<{i}>();"));
    let source = |n| format!("fn g<const N: usize>() {{}} {}", program(&format!("{} x", calls(n))));
    boundary(limit::INSTANCES, limit::INSTANCES + 10, "more instances", source);
}

#[test]
fn unrolling() {
    let source = |n| {
        let body = format!("let mut s = 0.0; for i in 0..{n} {{ s = a[i % 4096]; }} s");
        // Listed partials need each variable to be a node of its own.
        format!("#[row(wrt(a), partials((a)))] fn f(a: [f64; 4096]) -> f64 {{ {body} }}")
    };
    boundary(limit::UNROLL as usize, limit::UNROLL as usize + 1, "limit of 16384 for unrolling", source);
}

#[test]
fn an_array_in_memory_needs_no_unrolling() {
    let iterations = limit::UNROLL + 1;
    let body = format!("let mut a = [x; 4096]; for i in 0..{iterations} {{ a[i % 4096] += x; }} a[0] - a[1]");
    assert_eq!(evaluate(&accepted(&program(&body)), 3.0), [3.0]);
}

#[test]
fn expansion() {
    let doubling = |depth: usize| {
        let helpers = each(depth, |i| format!("fn g{}(x: f64) -> f64 {{ g{i}(g{i}(x)) }}\n", i + 1));
        format!("fn g0(x: f64) -> f64 {{ x }} {helpers} {}", program(&format!("g{depth}(x)")))
    };
    boundary(17, 60, "limit of 1000000 expressions", doubling);
    let twice = format!("{} #[row] fn second(x: f64) -> f64 {{ g60(x) }}", doubling(60));
    assert_eq!(refused(&twice).matches("error:").count(), 1, "the budget is spent once");
}

#[test]
fn nested_loops() {
    let source = |depth: usize| {
        let heads = each(depth, |i| format!("for i{i} in 0..33 {{"));
        let terms = each(depth, |i| format!("a[i{i}] + "));
        let body = format!("let mut s = 0.0; {heads} s = {terms} 1.0; {} s", "}".repeat(depth));
        format!("#[row(wrt(a), partials((a)))] fn f(a: [f64; 33]) -> f64 {{ {body} }}")
    };
    boundary(3, 8, "limit of 1000000 expressions", source);
}

#[test]
fn many_variables_in_memory() {
    let body = "let mut u = x.to_vec(); for _ in 0..steps { for i in 1..4000 { u[i] *= u[i - 1]; } } u[3999]";
    let source =
        |options: &str, ty: &str| format!("#[row(wrt(x), {options})] fn f(x: {ty}, steps: usize) -> f64 {{ {body} }}");
    accepted(&source("order = 1", "[f64; 4000]"));
    is_refused(&source("order = 2", "[f64; 4000]"), "past the limit of 65536 partials");
    // Each remedy that the error gives.
    accepted(&source("contract(hessian)", "[f64; 4000]"));
    accepted(&source("order = 2, slices(x)", "&[f64]"));
}

#[test]
fn derivatives() {
    let dense = |order: usize| {
        let body = "let mut s = 0.0; for i in 0..x.len() { s += x[i].exp(); } s.ln()";
        move |n| format!("#[row(wrt(x), order = {order})] fn f(x: [f64; {n}]) -> f64 {{ {body} }}")
    };
    boundary(12, 200, "the derivatives of this program are past the limit", dense(4));
    boundary(limit::ORDER, limit::ORDER + 1, "the order must be 0 to 4", |order| dense(order)(2));
}

#[test]
#[ignore = "slow without optimisation"]
fn partials_and_chain_rule() {
    let jacobian = |n: usize, body: &str| {
        let sum = format!("let mut s = 0.0; for i in 0..{n} {{ s += x[i]; }}");
        format!("#[row(wrt(x))] fn f(mut x: [f64; {n}]) -> [f64; {n}] {{ {sum} {body} }}")
    };
    boundary(256, 257, "limit of 65536 partials", |n| jacobian(n, &format!("[s; {n}]")));
    // Chosen partials are always spelled out. A whole Jacobian would become a loop instead.
    let chosen = |source: String| source.replace("wrt(x)", "wrt(x), order = 0, partials((x))");
    let steps = |n: usize| chosen(jacobian(500, &format!("x[0] = s{}; x", " + 1.0".repeat(n / 500))));
    boundary(limit::DERIVATIVE_STEPS - 200_000, limit::DERIVATIVE_STEPS, "applications of the chain rule", steps);
}

#[test]
fn uniforms_and_operands() {
    let uniform = |n| format!("#[row(uniform(a))] fn f(a: [f64; {n}], x: f64) -> f64 {{ a[0] * x }}");
    boundary(limit::UNIFORM_NUMBERS, limit::UNIFORM_NUMBERS + 1, "limit of 2048 numbers", uniform);
    let arguments = |n| format!("#[row] fn f({}) -> f64 {{ x0 }}", each(n, |i| format!("x{i}: f64,")));
    boundary(limit::OPERANDS, limit::OPERANDS + 1, "limit of 96 arguments", arguments);
    let results = |n: usize| format!("#[row] fn f(x: f64) -> ({}) {{ ({}) }}", "f64,".repeat(n), "x,".repeat(n));
    boundary(limit::OPERANDS, limit::OPERANDS + 1, "limit of 96 arguments or results", results);
}

#[test]
#[ignore = "slow without optimisation"]
fn checks_and_operations() {
    let checks = |n| program(&format!("let ok = x > 0.0; {} x", each(n, |i| format!("assert!(ok, \"{i}\");\n"))));
    boundary(limit::CHECKS, limit::CHECKS + 1, "limit of 65535 different checks", checks);
    let products = |n: usize| {
        let helper = format!("fn g(x: f64) -> f64 {{ x{} }}", " * x".repeat(1000));
        format!("{helper} {}", program(&format!("{} x", "let x = g(x);".repeat(n / 1000))))
    };
    boundary(limit::NODES - 1000, limit::NODES + 1000, "limit of 500000 operations", products);
}

#[test]
fn thousands_of_errors_give_a_short_report() {
    let lines = each(3000, |i| format!("fn f{i}(x: nothing) -> f64 {{ y }}\n"));
    let one_line = program(&format!("{} x", "y + ".repeat(20_000)));
    for source in [&lines, &one_line] {
        let error = refused(source);
        assert!(error.ends_with("more errors than the 50 shown") && error.len() < 20_000, "{error:.2000}");
    }
    let error = refused(&program(&format!("/*{}*/ y", "é".repeat(50_000))));
    assert!(error.contains("a.rs:1:50035") && error.contains("éé*/ y }"), "{error}");
}

/// Σ (x − 1)² over 10,000 terms, at x = 3 and order 2.
fn is_a_long_sum(body: &str, emitted: bool) {
    let declarations =
        accepted(&format!("#[row(wrt(x), order = 2)] fn f(x: f64) -> f64 {{ let d = x - 1.0; {body} }}"));
    assert_eq!(evaluate(&declarations, 3.0), [40_000.0, 40_000.0, 20_000.0]);
    assert!(!emitted || declarations.emit(Target::Cuda).lines().count() > 10_000);
}

#[test]
fn a_long_sum_as_one_expression() {
    is_a_long_sum(&format!("0.0{}", " + d * d".repeat(10_000)), true);
}

#[test]
fn a_long_sum_as_statements() {
    is_a_long_sum(&format!("let mut s = 0.0; {} s", "s += d * d;\n".repeat(10_000)), false);
}

#[test]
fn a_long_sum_of_branches() {
    let term = |i| match i % 2 {
        0 => format!(" + if x < {}.0 {{ d * d }} else {{ d }}", i + 4),
        _ => " + match 1 { 1 => d * d, _ => d }".to_owned(),
    };
    is_a_long_sum(&format!("0.0{}", each(10_000, term)), false);
}
