//! `while`, `loop`, `break` and `continue`.

fn first_above(t: &[f64], level: f64) -> f64 {
    let mut i = 0;
    loop {
        if i == t.len() {
            return level;
        }
        if t[i] > level {
            return t[i] * level;
        }
        i += 1;
    }
}

pub fn counted(x: f64, _: &[f64], n: usize, _: usize) -> f64 {
    let mut y = x;
    let mut i = 0;
    while i * i < n {
        y *= 1.0 + x;
        i += 1;
    }
    y + i as f64
}

pub fn with_a_value(x: f64, _: &[f64], n: usize, _: usize) -> f64 {
    let mut y = x;
    let found = loop {
        y += x * x;
        if y > n as f64 {
            break y * 2.0;
        }
    };
    found + y
}

pub fn returning(x: f64, t: &[f64], _: usize, _: usize) -> f64 {
    first_above(t, x)
}

pub fn skipping(x: f64, t: &[f64], _: usize, m: usize) -> f64 {
    let mut sum = 0.0;
    for &y in t {
        if y < 0.0 {
            continue;
        }
        sum += y * x;
        if sum > m as f64 {
            break;
        }
        sum *= 0.9;
    }
    sum
}

pub fn unrolled(x: f64, _: &[f64], n: usize, m: usize) -> f64 {
    let mut sum = x;
    for i in 0..5 {
        if i == m {
            break;
        }
        if i == n {
            continue;
        }
        sum *= x + i as f64;
    }
    sum
}

pub fn labels(x: f64, t: &[f64], n: usize, m: usize) -> f64 {
    let mut sum = x;
    'rows: for i in 0..n {
        let mut j = 0;
        while j < n {
            j += 1;
            sum += x * t[i];
            if j > m {
                continue 'rows;
            }
            if i + j == 9 {
                break 'rows;
            }
            if i * j == 4 {
                break;
            }
            if i == 6 && m == 2 {
                return -sum;
            }
            sum *= 0.9;
        }
        sum += 1.0;
    }
    sum * x
}

pub fn block(x: f64, t: &[f64], n: usize, _: usize) -> f64 {
    let mut y = x;
    let z = 'done: {
        if n == 0 {
            break 'done x;
        }
        y *= x;
        for &entry in t {
            if entry < 0.0 {
                break 'done entry * y;
            }
            y += entry;
        }
        y * y
    };
    y + z
}

pub fn given_in_a_loop(x: f64, _: &[f64], _: usize, m: usize) -> f64 {
    let found;
    let mut y = x;
    loop {
        y *= 2.0;
        if y > m as f64 {
            found = y * x;
            break;
        }
    }
    found
}

pub fn nested(x: f64, _: &[f64], n: usize, _: usize) -> f64 {
    let mut sum = 0.0;
    let mut i = n;
    while i > 0 {
        let mut k = i;
        while k > 1 {
            k /= 2;
            sum += x * x;
        }
        i -= 1;
    }
    sum
}

pub fn with_memory(x: f64, t: &[f64], n: usize, m: usize) -> f64 {
    let mut v = vec![x; n + 1];
    let mut i = 0;
    while i < n {
        v[i + 1] = v[i] * x + t[i];
        if i == m {
            break;
        }
        i += 1;
    }
    v[i] + v[n]
}

pub fn endless_range(x: f64, _: &[f64], n: usize, _: usize) -> f64 {
    let mut y = x;
    for k in 1.. {
        y += x / k as f64;
        if k > n {
            break;
        }
    }
    y
}

pub fn refusing(x: f64, t: &[f64], n: usize, m: usize) -> f64 {
    let mut y = x;
    let mut i = 0;
    while y < 1.0 {
        y += t[i].abs() * x;
        i += 1;
    }
    debug_assert!(y > 0.0, "{y} is {}", "negative");
    assert_ne!(n, 7);
    match m {
        3 => unreachable!(),
        _ => y,
    }
}
