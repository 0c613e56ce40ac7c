//! Names that mean something else in C++, PTX, Rust or generated code.

use rowjet_runtime::prelude::*;

pub struct Error {
    pub r#type: f64,
    pub out: f64,
    pub zeros: i32,
}

const NULL: f64 = 2.0;

fn printf(unsigned: f64) -> f64 {
    NULL * unsigned
}

#[row(wrt(double, r#fn), uniform(template), order = 2)]
pub fn r#match(double: f64, r#fn: f64, template: f64, threadIdx: f64, __global__: i32, _x: f64) -> Error {
    let (int, r#loop, NAN) = (double * r#fn, printf(template), threadIdx - _x);
    Error { r#type: int * r#loop, out: NAN * int, zeros: __global__ }
}

#[row(wrt(σ, größe), order = 2)]
pub fn dichte_ä(σ: f64, μ: f64, größe: f64, 数: &[f64]) -> f64 {
    let (λ, β) = (σ * größe, μ * σ);
    λ * β + 数.len() as f64
}

#[row(wrt(u, v), uniform(words, uniforms), order = 1, contract(fourth))]
pub fn kernels(u: f64, v: f64, words: f64, uniforms: f64, lane: f64, device: f64, call: f64, N: f64) -> f64 {
    let (t1, t2, check, checks) = (u * u, v * v, words + uniforms, lane + device);
    let (value, gradient, rt, math) = (t1 * t2, check * checks, call - N, t1 + t2);
    value * gradient + rt * math
}

#[row(wrt(x, X), order = 1)]
pub fn main(x: f64, X: f64, x_2: f64, value: f64, gradient: f64, step: u8, rj_exp: f64, main_order0: f64) -> f64 {
    let mut x_d_x = x * X;
    for step in 0..step % 4 {
        x_d_x = x_d_x * x_2 + step as f64;
    }
    x_d_x + value * gradient + sigmoid(rj_exp) * main_order0
}

/// Its arguments are named as types, and as what a kernel's own functions call.
#[row(wrt(f64), order = 1)]
pub fn row(f64: f64, u32: u32, usize: &[f32], rows: f64, tile: f64, fabs: f64, job: f64, default: bool) -> f64 {
    let (f32, i64) = (f64 * rows, tile.abs() + fabs);
    if default { f32 * i64 + job } else { u32 as f64 + usize.len() as f64 }
}

#[row]
pub fn awkward_message(x: f64) -> f64 {
    assert!(x > 0.0, "a \"quote\"#, a \\, {{braces}}, */ /*@name*/ %d and é\n");
    x
}

/// The modules of these two stand beside code that names the crates.
#[row(types(f32, f64), uniform(c))]
pub fn core<T: Real>(x: T, c: T) -> T {
    x * c
}

#[row]
pub fn std(x: f64) -> f64 {
    x + 1.0
}
