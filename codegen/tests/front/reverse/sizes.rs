//! The size of generated code follows the size of the source.

use rowjet_codegen::testing;

use super::kernel;
use crate::accepted;

/// Ten times the variables take no more operations, in the kernel `name`.
#[track_caller]
fn does_not_grow(name: &str, n: usize, source: impl Fn(usize) -> String) {
    let [small, large] = [n, 10 * n].map(|n| kernel(&accepted(&source(n)), name).operations());
    assert!(large <= small + 10 && large < 400, "{small} and {large} operations");
}

#[test]
fn a_gradient_through_a_stencil() {
    does_not_grow("order1", 400, |n| {
        format!(
            "#[row(wrt(x))] fn f(x: [f64; {n}], steps: u32) -> f64 {{
                let mut u = x;
                for _ in 0..steps {{
                    let v = u;
                    for i in 1..{n} - 1 {{ u[i] += 0.1 * (v[i - 1] - 2.0 * v[i] + v[i + 1]) - 0.01 * v[i] * v[i]; }}
                }}
                let mut s = 0.0;
                for i in 0..{n} {{ s += u[i] * u[i]; }}
                s
            }}"
        )
    });
}

#[test]
fn a_hessian_through_a_loop() {
    does_not_grow("order2", 33, |n| {
        format!(
            "#[row(wrt(w), uniform(w), slices(x), order = 2)] fn f(w: [f64; {n}], x: &[f64]) -> f64 {{
                let mut s = 0.0;
                for i in 0..x.len() {{ s += w[i] * x[i]; }}
                softplus(s)
            }}"
        )
    });
}

#[test]
fn a_sum_needs_no_tape_and_its_gradient_no_memory() {
    let source = "#[row(wrt(w), slices(x))] fn f(w: &[[f64; 2]], x: &[f64]) -> f64 {
        let mut s = 0.0;
        for i in 0..x.len() { s += w[i][0] * x[i] + w[i][1]; }
        softplus(s) }";
    assert_eq!(memory(source), (0, 0));
}

#[test]
fn a_loop_that_one_number_enters_needs_no_tape() {
    let source = "#[row(wrt(w))] fn f(w: [f64; 20], n: usize) -> f64 {
        let mut a = 0.0;
        for i in 0..20 { a += w[i] * w[i]; }
        let mut x = 1.0;
        for _ in 0..n { x = (x * a).cos(); }
        x }";
    assert_eq!(memory(source), (0, 0));
    assert!(kernel(&accepted(source), "order1").operations() < 120);
}

/// The fixed bytes and the extents that a gradient takes.
fn memory(source: &str) -> (usize, usize) {
    testing::with_signature(kernel(&accepted(source), "order1"), |it| (it.scratch_bytes, it.extents.len()))
}
