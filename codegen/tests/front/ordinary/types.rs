//! `impl` blocks, operators, generic structs, enums and `Option`.

use std::ops::{Add, AddAssign, Index, IndexMut, Mul, Neg};

#[derive(Clone, Copy, PartialEq)]
struct Point {
    a: f64,
    b: f64,
}

impl Point {
    const UNIT: Self = Self { a: 1.0, b: 0.0 };
    const PARTS: usize = 2;

    fn new(a: f64, b: f64) -> Self {
        Self { a, b }
    }

    fn norm(&self) -> f64 {
        self.a * self.a + self.b * self.b
    }

    fn turn(&mut self) {
        *self = Point::new(-self.b, self.a);
    }
}

impl Add for Point {
    type Output = Self;

    fn add(self, other: Self) -> Self::Output {
        Point::new(self.a + other.a, self.b + other.b)
    }
}

impl AddAssign for Point {
    fn add_assign(&mut self, other: Point) {
        *self = *self + other;
    }
}

impl Mul<f64> for Point {
    type Output = Point;

    fn mul(self, by: f64) -> Point {
        Point::new(self.a * by, self.b * by)
    }
}

impl Mul for Point {
    type Output = f64;

    fn mul(self, other: Point) -> f64 {
        self.a * other.a + self.b * other.b
    }
}

impl Mul<Point> for f64 {
    type Output = Point;

    fn mul(self, point: Point) -> Point {
        point * self
    }
}

impl Neg for Point {
    type Output = Point;

    fn neg(self) -> Point {
        self * -1.0
    }
}

struct Matrix<T, const N: usize>([[T; N]; N]);

impl<T: Copy, const N: usize> Matrix<T, N> {
    fn filled(entry: T) -> Self {
        Matrix([[entry; N]; N])
    }

    fn diagonal(&self) -> impl Iterator<Item = T> {
        (0..N).map(|i| self[(i, i)])
    }
}

impl<T, const N: usize> Index<(usize, usize)> for Matrix<T, N> {
    type Output = T;

    fn index(&self, (i, j): (usize, usize)) -> &T {
        &self.0[i][j]
    }
}

impl<T, const N: usize> IndexMut<(usize, usize)> for Matrix<T, N> {
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut T {
        &mut self.0[i][j]
    }
}

trait Area {
    fn area(&self) -> f64;
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Dot,
    Disc(f64),
    Ring(f64, f64),
    Frame { corner: Point, is_hollow: bool },
}

impl Area for Shape {
    fn area(&self) -> f64 {
        match self {
            Self::Dot | Self::Frame { is_hollow: true, .. } => 0.0,
            Self::Ring(inner, _) if *inner > 1.0 => *inner,
            Self::Disc(radius) | Self::Ring(_, radius) => radius.sqrt() / radius,
            Self::Frame { corner: Point { a, b }, .. } => a / b,
        }
    }
}

fn shape(x: f64, n: usize) -> Shape {
    use Shape::*;
    match n {
        0 => Dot,
        1 => Disc(x),
        2 | 64 => Ring(x * n as f64, 2.0 * x),
        _ => Frame { corner: Point::new(x * x, 1.0 + x), is_hollow: n == 7 },
    }
}

fn doubled_area<A: Area>(figure: &A) -> f64 {
    2.0 * figure.area()
}

#[derive(Clone, Copy, PartialEq)]
enum Link {
    Identity = 3,
    Square,
    Root = -1,
}

fn ratio(t: &[f64], i: usize) -> Option<f64> {
    Some(t.get(i)? / t.get(i.checked_sub(1)?).filter(|y| **y != 0.0)?)
}

pub fn methods(x: f64, _: &[f64], n: usize, _: usize) -> f64 {
    let mut p = Point::new(x, 2.0);
    for _ in 0..n {
        p.turn();
    }
    let parts = [p.a; Point::PARTS];
    p.norm() * parts[1] + Point::norm(&Point::UNIT)
}

pub fn operators(x: f64, t: &[f64], _: usize, _: usize) -> f64 {
    let mut p = Point::new(x, 0.5);
    for &y in t {
        p += -p * 0.5 + y * Point::UNIT;
    }
    p * p + (2.0 * p).a + (p == Point::new(x, 0.5)) as u8 as f64
}

pub fn generic(x: f64, _: &[f64], n: usize, m: usize) -> f64 {
    let mut a = Matrix::<f64, 3>::filled(x);
    a[(m % 3, 1)] *= x;
    a[(2, 2)] = 5.0;
    let b = Matrix([[1, 2], [3, 4]]);
    a.diagonal().product::<f64>() + b[(n % 2, 0)] as f64
}

pub fn variants(x: f64, _: &[f64], n: usize, m: usize) -> f64 {
    doubled_area(&shape(x, n))
        + (shape(x, n) != shape(x, m)) as u8 as f64
        + matches!(shape(x, m), Shape::Disc(r) if r > 0.0) as u8 as f64
}

pub fn fieldless(x: f64, _: &[f64], n: usize, m: usize) -> f64 {
    let link = [Link::Identity, Link::Square, Link::Root][n % 3];
    let y = match (link, m > 1) {
        (Link::Identity, _) => x,
        (Link::Square, true) => x * x,
        (Link::Square | Link::Root, false) => -x,
        (Link::Root, true) => x.sqrt(),
    };
    y + link as i32 as f64
}

pub fn options(x: f64, t: &[f64], n: usize, m: usize) -> f64 {
    let a = (n > 1).then(|| (x * (n as f64 - 1.0)).sqrt());
    let b = ratio(t, m);
    a.map_or(x, |a| 1.0 / a)
        + b.or(a).unwrap_or(0.5)
        + a.zip(b).map(|(a, b)| a * b).unwrap_or_default()
        + a.and_then(|a| b.filter(|&b| b > a)).unwrap_or_else(|| x * x)
}

pub fn tested(x: f64, t: &[f64], n: usize, _: usize) -> f64 {
    let Some(first) = t.first() else {
        return x;
    };
    let mut best = None;
    let mut left = Some(n);
    while let Some(i) = left.and_then(|i| i.checked_sub(1)) {
        if best.is_none_or(|best| t[i] * x > best) {
            best = Some(t[i] * x);
        }
        left = Some(i);
    }
    if let Some(best) = best.take()
        && best > 0.1
    {
        best + first
    } else {
        *first
    }
}

pub fn unwrapped(x: f64, t: &[f64], _: usize, m: usize) -> f64 {
    x * t.get(m).unwrap() + t.last().expect("no entries")
}

pub fn optional_slice(x: f64, t: &[f64], _: usize, _: usize) -> f64 {
    match t.split_first() {
        Some((first, rest)) => first + x * rest.iter().sum::<f64>(),
        None => x,
    }
}

pub fn integers(x: f64, _: &[f64], n: usize, m: usize) -> f64 {
    let small = (n * 37) as u8;
    let signed = (n as i32 - 5).wrapping_mul(1 << 26);
    let other = m as i32 - 3;
    let bytes = [
        small.saturating_add(200),
        small.saturating_sub(70),
        small.saturating_mul(m as u8),
        small.checked_rem(m as u8).unwrap_or(9),
    ];
    let words = [
        signed.saturating_add(i32::MIN + 9),
        signed.saturating_sub(i32::MAX),
        signed.saturating_mul(other * 9),
        i32::MIN.checked_div(other).unwrap_or(1),
        i32::MIN.saturating_mul(other),
        other.pow(3),
        other.rem_euclid(-2),
    ];
    let sum = bytes.iter().fold(0.0, |sum, &byte| 3.0 * sum + byte as f64)
        + words.iter().fold(0.0, |sum, &word| 3.0 * sum + word as f64);
    sum + x * n.div_ceil(4) as f64
}

impl Shape {
    fn grow(&mut self, by: f64) {
        match self {
            Shape::Disc(radius) => *radius *= by,
            Shape::Ring(inner, outer) if *inner < 1.0 => *outer += *inner,
            Shape::Frame { corner, .. } => corner.turn(),
            _ => *self = Shape::Disc(by),
        }
    }
}

#[derive(Default)]
struct Totals {
    sum: f64,
    counts: [u32; 2],
    last: Option<f64>,
}

pub fn changed_in_place(x: f64, t: &[f64], n: usize, m: usize) -> f64 {
    let mut figure = shape(x, n);
    for _ in 0..m {
        figure.grow(1.0 + x);
    }
    let mut pairs = [(x, 1.0), (2.0, x)];
    for (a, b) in pairs.iter_mut() {
        *a *= *b + x;
    }
    let mut totals = Totals { sum: x, ..Default::default() };
    for &y in t {
        if let Some(last) = &mut totals.last {
            *last += y * x;
        } else {
            totals.last = Some(x);
        }
        if let Some(count) = totals.counts.get_mut(m) {
            *count += 1;
        }
    }
    if let Some(last) = totals.last.as_mut() {
        *last *= x;
    }
    figure.area() + pairs[0].0 * pairs[1].0 + totals.sum + totals.last.unwrap_or(0.0) + totals.counts[1] as f64
}

pub fn slice_patterns(x: f64, t: &[f64], _: usize, _: usize) -> f64 {
    let rises = t.windows(2).map(|pair| if let [a, b] = pair { b * x - a } else { unreachable!() });
    rises.sum::<f64>()
        + match t {
            [] => x,
            [only] => only + x * x,
            [_, second, ..] => second * x,
        }
}

pub fn optional_vec(x: f64, t: &[f64], _: usize, m: usize) -> f64 {
    let mut latest: Option<Vec<f64>> = None;
    for (i, &y) in t.iter().enumerate().take(m + 2) {
        if y > 0.0 {
            latest = Some(t[..i].iter().map(|entry| entry * x).collect());
        }
    }
    if let Some(entries) = &mut latest {
        entries.iter_mut().for_each(|entry| *entry += x * x);
    }
    latest.map_or(x, |entries| entries.iter().sum())
}
