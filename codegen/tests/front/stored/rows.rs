//! Long arrays in a program with `wrt`, under every kind of derivative.

use rowjet_codegen::testing::{self, Storage};
use rowjet_codegen::{Declarations, Kernel, Number};

use super::cases::{CASES, HELPERS, body};
use super::{evaluate, kernel, wave};

const N: usize = 34;

/// A program that applies `body` to `x + a·v + b·w`.
fn source(options: &str, body: &str) -> String {
    format!(
        "const N: usize = {N}; {HELPERS}
        fn f(x: &V, k: usize) -> f64 {{ {body} }}
        #[row({options})] fn g(x: V, k: usize, along_a: V, along_b: V, a: f64, b: f64) -> f64 {{
            let mut moved = x;
            for i in 0..N {{ moved[i] += a * along_a[i] + b * along_b[i]; }}
            f(&moved, k)
        }}"
    )
}

fn parse(source: &str, storage: Storage) -> Declarations {
    testing::parse_with(source, storage).unwrap_or_else(|error| panic!("{source}\n{error}"))
}

/// Every kernel gives the same value in memory as unrolled, and the same derivatives to rounding.
fn agrees_with_unrolled(options: &str, statements: &str) {
    let source = source(options, &body(statements));
    let unrolled = parse(&source, Storage::Unrolled);
    for storage in [Storage::Long, Storage::Compact] {
        let in_memory = parse(&source, storage);
        for wanted in unrolled.programs()[0].kernels() {
            let got = kernel(&in_memory, wanted.name());
            assert!(testing::memory(got) > 0, "{statements}");
            for (step, k) in [(0.13, 31_usize), (0.71, 29)] {
                let mut arguments = vec![wave(N, step), vec![k.into()], wave(N, 1.3), wave(N, 2.1)];
                arguments.extend([0.01, -0.02].map(|variable| vec![Number::from(variable)]));
                let directions = [0.9, 1.7].map(|step| wave(wanted.variables().len(), step));
                arguments.extend(directions.into_iter().take(wanted.arguments().len() - arguments.len()));
                compare(got, wanted, &arguments, statements);
            }
        }
    }
}

fn compare(got: &Kernel, wanted: &Kernel, arguments: &[Vec<Number>], statements: &str) {
    let results = [got, wanted].map(|kernel| kernel.evaluate(arguments));
    let [Ok(got_numbers), Ok(wanted_numbers)] = &results else {
        return assert_eq!(results[0], results[1], "{statements}");
    };
    for (position, output) in got.outputs().iter().enumerate() {
        let Some(entries) = output.entries() else {
            assert_eq!(got_numbers[position], wanted_numbers[position], "{statements}");
            continue;
        };
        let wanted_entries = wanted.outputs()[position].entries().unwrap();
        assert!(wanted_entries.iter().all(|entry| entries.contains(entry)), "{statements}");
        // A derivative is a sum of terms of either sign, about as large as the largest result.
        let scale = wanted_numbers.iter().flatten().fold(0.0, |largest, it| it.to_f64().abs().max(largest));
        for (entry, got_number) in entries.iter().zip(&got_numbers[position]) {
            let column = wanted_entries.iter().position(|other| other == entry);
            let exact = column.map_or(0.0, |column| wanted_numbers[position][column].to_f64());
            let error = (got_number.to_f64() - exact).abs();
            assert!(error <= 1e-12 * scale, "{statements}: {got:?} has {got_number} for {entry:?}, not {exact}");
        }
    }
}

#[test]
fn gradients_and_hessians_agree_with_unrolled_ones() {
    for statements in CASES {
        agrees_with_unrolled("wrt(a, b), order = 2, contract(hessian)", statements);
    }
}

#[test]
fn fourth_derivatives_agree_with_unrolled_ones() {
    for statements in CASES {
        agrees_with_unrolled("wrt(a), uniform(along_a, k), order = 0, partials((a, a, a), (a, a, a, a))", statements);
    }
}

#[test]
fn every_kind_of_kernel_agrees_with_the_unrolled_one() {
    let options = "wrt(a, b), order = 4, contract(third, fourth), partials((a, b, b)), dense((b), (a, a, b))";
    for statements in [
        "for i in 1..N { if x[i] > 0.0 { y[i] = (0.3 * y[i - 1] * x[i]).exp(); } }",
        "fill(&mut z, x); y = spread(norm(&z, x[1], k));",
    ] {
        agrees_with_unrolled(options, statements);
    }
}

/// Reverse accumulation would be chosen for so many variables, and has no way through memory.
#[test]
fn a_gradient_through_memory_with_no_loop_result_is_not_zero() {
    let source = "#[row(wrt(x))] fn f(x: [f64; 20], k: usize) -> f64 {
        let mut y = [0.0; 100];
        for i in 0..20 { y[5 * i] = x[i] * x[i]; }
        y[k] }";
    let declarations = parse(source, Storage::Long);
    let x: Vec<Number> = (0..20).map(|i| Number::from(f64::from(i))).collect();
    let mut wanted = [0.0; 21];
    wanted[0] = 49.0;
    wanted[1 + 7] = 14.0;
    assert_eq!(evaluate(kernel(&declarations, "order1"), &[&x, &[35_usize.into()]]), wanted);
}

#[test]
fn a_zero_that_has_been_in_memory_still_absorbs_an_infinite_slope() {
    // In each, all but one of the square roots are of a zero. The other is of 4x, whose slope at 1 is 1.
    for statements in [
        "y[k] = 4.0;",
        "y[k] = 4.0 * x; scale = 1.0;",
        "for i in 0..40 { y[i] = if i == k { 4.0 * x } else { 0.0 }; } for i in 0..40 { y[i] /= x; }",
        "let mut z = [0.0; 40]; z[k] = x; let mut w = z; w[k] *= 4.0; y = w; y[k] /= x;",
        "y = ONE_HOT; y[k] *= 4.0 * x; scale = 1.0 / x; scale *= x;",
    ] {
        let source = format!(
            "const ONE_HOT: [f64; 40] = {{ let mut a = [0.0; 40]; a[7] = 1.0; a }};
            #[row(wrt(x), order = 2)] fn f(x: f64, k: usize) -> f64 {{
                let mut y = [0.0; 40];
                let mut scale = x;
                {statements}
                let mut s = 0.0;
                for i in 0..40 {{ s += (y[i] * scale).sqrt(); }}
                s
            }}"
        );
        let got = evaluate(kernel(&parse(&source, Storage::Long), "order2"), &[&[1.0.into()], &[7_usize.into()]]);
        assert_eq!(got, [2.0, 1.0, -0.5], "{statements}");
    }
}

#[test]
fn a_value_that_happens_to_be_zero_in_memory_keeps_its_derivatives() {
    let source = "#[row(wrt(x), order = 2)] fn f(x: f64, k: usize) -> f64 {
        let mut y = [0.0; 40];
        y[k] = x;
        let mut s = 0.0;
        for i in 0..40 { s += y[i] * x; }
        s }";
    let declarations = parse(source, Storage::Long);
    assert_eq!(evaluate(kernel(&declarations, "order2"), &[&[0.0.into()], &[7_usize.into()]]), [0.0, 0.0, 2.0]);
}

#[test]
fn an_index_is_checked_unless_it_cannot_be_out_of_range() {
    let messages = |index: &str| {
        let source = format!(
            "#[row] fn f(x: f64, k: usize, byte: u8) -> f64 {{
                let mut y = [x; 256];
                for i in 1..255 {{ for j in 0..=i {{ y[{index}] += x; }} }}
                y[0]
            }}"
        );
        testing::messages(kernel(&parse(&source, Storage::Long), "order0")).len()
    };
    for safe in ["i - 1", "i + 1", "j + 1", "255 - j", "i / 2 + 128", "k % 256", "k & 255", "byte as usize"] {
        assert_eq!(messages(safe), 0, "{safe}");
    }
    for unsafe_index in ["i - 2", "i + 2", "j - 1", "j + 2", "253 - j", "i + j", "k % 257", "byte as usize + 1", "k"] {
        assert_eq!(messages(unsafe_index), 1, "{unsafe_index}");
    }
}
