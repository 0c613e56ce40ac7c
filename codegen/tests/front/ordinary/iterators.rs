//! Iterators and slices.

fn total(terms: impl Iterator<Item = f64>) -> f64 {
    terms.sum()
}

fn weighted<I: IntoIterator<Item = f64>>(terms: I) -> f64 {
    terms.into_iter().fold(0.0, |sum, term| 0.5 * sum + term)
}

fn scale(v: &mut [f64], by: f64) {
    v.iter_mut().for_each(|entry| *entry *= by);
}

pub fn dot(x: f64, t: &[f64], _: usize, _: usize) -> f64 {
    let w = [x, x * x, 2.0];
    w.iter().zip(t).map(|(w, y)| w * y).sum::<f64>()
        + t.iter().zip(&t[t.len() / 2..]).map(|(&a, &b)| a * b * x).sum::<f64>()
}

pub fn long_array(x: f64, t: &[f64], _: usize, _: usize) -> f64 {
    let w: [f64; 40] = std::array::from_fn(|i| x * i as f64);
    let short: [f64; 20] = std::array::from_fn(|i| w[2 * i] * x);
    total(w.iter().zip(t).map(|(w, y)| w * y))
        + total(t.iter().zip(short).map(|(y, w)| w * y))
        + weighted(short.map(|y| y + 1.0))
}

pub fn empty_sum(x: f64, t: &[f64], _: usize, _: usize) -> f64 {
    1.0f64.copysign(t.iter().sum()) * x
}

pub fn indexed(x: f64, t: &[f64], n: usize, m: usize) -> f64 {
    weighted(t.iter().enumerate().skip(m).step_by(2).rev().take(9).map(|(i, y)| y * x + i as f64))
        + weighted((1..=n).rev().skip(1).map(|i| t[i - 1] * x))
}

pub fn filtered(x: f64, t: &[f64], _: usize, m: usize) -> f64 {
    weighted(
        t.iter().filter(|&&y| y > 0.0).enumerate().skip(1).step_by(2).take(m).map(|(i, y)| y.sqrt() * x + i as f64),
    ) + t.iter().filter(|y| **y < 0.0).count() as f64
        + weighted(t.iter().filter_map(|&y| (y > 0.1).then(|| (y * x).sqrt())).rev())
}

pub fn stopping(x: f64, t: &[f64], _: usize, _: usize) -> f64 {
    weighted(t.iter().copied().skip_while(|&y| y < 0.7).take_while(|&y| y > -0.9).map(|y| y * x))
        + weighted((1..).map(|k| x / k as f64).take_while(|&y| y > 0.031))
}

pub fn chained(x: f64, t: &[f64], _: usize, m: usize) -> f64 {
    let mut sum = 0.0;
    for (y, i) in std::iter::once(x).chain(t.iter().cloned()).chain([x, 2.0]).zip(0..m + 3) {
        if i == 5 {
            break;
        }
        sum = sum * x + y;
    }
    sum + weighted(t.iter().copied().chain(Some(x)).rev())
}

pub fn windows(x: f64, t: &[f64], _: usize, m: usize) -> f64 {
    total(t.windows(2).map(|w| (w[1] - w[0] * x) * x))
        + weighted(t.chunks(m + 1).map(|c| c.iter().sum::<f64>() * x + c.len() as f64))
        + weighted(t.chunks_exact(3).map(|c| c[2] * x))
        + weighted([x, 1.0, x * x].windows(2).map(|w| w[0] * w[1]))
}

pub fn flattened(x: f64, t: &[f64], n: usize, _: usize) -> f64 {
    weighted((0..n.min(9)).flat_map(|i| t[..i].iter().map(move |y| y * x + i as f64)))
        + weighted([[x, 1.0], [2.0, x * x]].into_iter().flatten())
        + weighted([Some(x), None, t.first().copied()].into_iter().flatten())
}

pub fn scanned(x: f64, t: &[f64], _: usize, _: usize) -> f64 {
    let sums: Vec<f64> = t
        .iter()
        .scan(x, |sum, y| {
            *sum += y * x;
            (*sum < 1.4).then_some(*sum)
        })
        .collect();
    weighted(sums.iter().copied()) + sums.len() as f64
}

pub fn collected(x: f64, t: &[f64], _: usize, _: usize) -> f64 {
    let mut v = t.iter().map(|y| y * x).collect::<Vec<_>>();
    let kept: Vec<f64> = v.iter().copied().filter(|&y| y > 0.1).collect();
    v.reverse();
    weighted(v) + weighted(kept)
}

pub fn searched(x: f64, t: &[f64], _: usize, m: usize) -> f64 {
    let flags = t.iter().any(|&y| y < -x) as u8
        + 2 * t.iter().all(|&y| y < 0.9) as u8
        + 4 * t.contains(&0.0) as u8
        + 8 * (0.0..1.0).contains(&x) as u8;
    t.iter().find(|&&y| y > x).map_or(1.0, |y| y * x)
        + t.iter().position(|&y| y < 0.0).unwrap_or(99) as f64
        + flags as f64
        + t.iter().map(|y| y * x).filter(|&y| y != 0.0).nth(m).unwrap_or(x)
}

pub fn extremes(x: f64, t: &[f64], n: usize, _: usize) -> f64 {
    let terms = || t.iter().map(|y| y * x);
    terms().fold(-1.0, f64::max)
        + terms().reduce(f64::min).unwrap_or(x)
        + terms().take_while(|&y| y >= 0.0).last().unwrap_or(2.0)
        + (0..n).map(|i| i * 7 % 5).max().unwrap_or(8) as f64
        + terms().enumerate().max_by(|a, b| a.1.partial_cmp(&b.1).unwrap()).map_or(0.0, |(i, y)| y * i as f64)
}

pub fn in_place(x: f64, t: &[f64], n: usize, m: usize) -> f64 {
    let mut v = vec![x; n];
    let mut a = [x, 2.0, 3.0];
    for (i, (entry, y)) in v.iter_mut().zip(t).enumerate() {
        if i != m {
            *entry += y * x;
        }
    }
    for entry in &mut a {
        *entry *= x;
    }
    scale(&mut v[n / 2..], x);
    scale(&mut a[1..], x);
    for chunk in v.chunks_mut(3) {
        chunk[0] *= 2.0;
    }
    a.swap(0, m % 3);
    weighted(v) + weighted(a)
}

pub fn copied(x: f64, t: &[f64], n: usize, m: usize) -> f64 {
    let mut v = vec![0.0; n + 2];
    v[1..=n].copy_from_slice(t);
    v[..m].fill(x);
    let (low, high) = v.split_at_mut(1);
    low[0] += high[0] * x;
    let before = v[1..].to_vec();
    v[1] = 7.0;
    let (left, right) = before.split_at(n / 2);
    weighted(v.clone()) + left.iter().sum::<f64>() - right.iter().sum::<f64>()
}

pub fn partitioned(x: f64, _: &[f64], n: usize, m: usize) -> f64 {
    let knots: Vec<f64> = (0..n).map(|i| 0.3 * i as f64).collect();
    x * knots.partition_point(|&knot| knot < m as f64) as f64 + [0.1, 0.3, 0.5].partition_point(|&knot| knot < x) as f64
}

pub fn counting_calls(x: f64, t: &[f64], _: usize, m: usize) -> f64 {
    let mut calls = 0.0;
    let sum: f64 = t
        .iter()
        .map(|y| {
            calls += x;
            y * calls
        })
        .filter(|&y| y != 0.0)
        .take(m + 1)
        .sum();
    sum + calls
}

pub fn nested_rows(x: f64, t: &[f64], n: usize, m: usize) -> f64 {
    let mut rows = vec![vec![x; m]; n];
    for (row, y) in rows.iter_mut().zip(t) {
        for entry in row.iter_mut() {
            *entry *= y + x;
        }
    }
    weighted(rows.iter().map(|row| row.iter().sum::<f64>()))
}

pub fn sorted(x: f64, t: &[f64], _: usize, m: usize) -> f64 {
    // Many keys are equal, so the order shows whether the sort is stable.
    let mut pairs: Vec<(usize, f64)> = t.iter().enumerate().map(|(i, y)| (7 * i % (m + 1), y * x)).collect();
    pairs.sort_by(|a, b| b.0.partial_cmp(&a.0).unwrap());
    let (_, mut values): (Vec<usize>, Vec<f64>) = pairs.iter().copied().unzip();
    let by_key = weighted(values.iter().copied());
    let was_sorted = values.is_sorted();
    values.sort_unstable_by(|a, b| a.partial_cmp(b).unwrap());
    let mut short = [x, 0.3, -x, 2.0 * x];
    short.sort_by(|a, b| a.partial_cmp(b).unwrap());
    assert!(values.is_sorted());
    by_key * weighted(values.iter().copied()) + weighted(short) + if was_sorted { x } else { 0.0 }
}

pub fn rotated(x: f64, t: &[f64], _: usize, m: usize) -> f64 {
    let mut lags: Vec<f64> = t.iter().map(|y| y * x).collect();
    lags.rotate_right(m);
    if let Some(newest) = lags.first_mut() {
        *newest += x;
    }
    lags.rotate_left(m / 2);
    if let Some(oldest) = lags.last_mut() {
        *oldest *= x;
    }
    weighted(lags.iter().copied())
}

pub fn successive(x: f64, t: &[f64], n: usize, m: usize) -> f64 {
    let powers = std::iter::successors(Some(1.0), |power| Some(power * x));
    let halves = std::iter::successors(Some(n), |&k| (k > 1).then_some(k / 2));
    let product = t.iter().inspect(|&&y| assert!(y < 2.0)).try_fold(x, |p, &y| (y > -0.9).then_some(p * (x + y)));
    let keyed = || t.iter().enumerate().map(|(i, y)| (i % (m + 1), y * x));
    let ends = [keyed().min_by_key(|pair| pair.0), keyed().max_by_key(|pair| pair.0)];
    let last = t.iter().rposition(|&y| y > x).unwrap_or(n);
    weighted(powers.zip(t).map(|(power, y)| power * y))
        + weighted(ends.into_iter().map(|end| end.map_or(x, |pair| pair.1)))
        + product.unwrap_or(x) * (halves.sum::<usize>() + last) as f64
}
