//! Every operation that reaches a printer, in every type that has it.

#[row(types(i32, i64, u8, u32, u64, usize))]
pub fn integers<T>(a: T, b: T, c: bool) -> [T; 13] {
    [a + b, a - b, a * b, a / b, a % b, a & b, a | b, a ^ b, a << b, a >> b, a << 3, !a, if c { a } else { b }]
}

#[row(types(i32, i64, f32, f64, f16, bf16))]
pub fn signed<T>(a: T, b: T) -> (T, T) {
    (-a, a * b - a / b + a)
}

#[row(uniform(b), types(f64, f32, f16, bf16, i32, i64, u8, u32, u64, usize))]
pub fn comparisons<T>(a: T, b: T, table: &[T], entry: usize) -> [bool; 6] {
    [a == b, a != b, a < b, a <= b, a > b, a >= table[entry]]
}

#[row(types(f64, f32, i32, i64, u8, u32, u64, usize))]
pub fn casts<T>(a: T) -> (f64, f32, i32, i64, u8, u32, u64, usize) {
    (a as f64, a as f32, a as i32, a as i64, a as u8, a as u32, a as u64, a as usize)
}

#[row(wrt(x, y), order = 2, types(f64, f32))]
pub fn functions<T>(x: T, y: T) -> T {
    x.sin() * y.powf(x) - x.abs().sqrt() * ln_gamma(y) + x.mul_add(y, x).copysign(y)
}

#[row(uniform(shared))]
pub fn flags(a: bool, b: [[bool; 2]; 2], shared: bool, table: &[bool], entry: usize) -> ([bool; 5], u8, i64) {
    let chosen = if a { b[0][1] } else { b[1][1] };
    ([chosen, a < shared, table[entry] == a, !a ^ b[1][0], true], a as u8, shared as i64)
}

#[row(wrt(x), order = 1)]
pub fn loops(x: f64, rounds: u32) -> f64 {
    let (mut a, mut b) = (x, 1.0);
    for round in 0..rounds {
        for _ in 0..round {
            let before = a;
            a = b;
            b = before;
        }
        a *= x.exp();
    }
    a - b
}

/// Its parameters pass the 4 KiB that older PTX allows.
#[row(uniform(weights))]
pub fn many_uniforms(x: f64, weights: [f64; 600]) -> f64 {
    let mut sum = 0.0;
    for i in 0..weights.len() {
        sum = sum * x + weights[i];
    }
    sum
}

#[row(uniform(x))]
pub fn no_columns(x: f32) -> bool {
    x > 0.0
}
