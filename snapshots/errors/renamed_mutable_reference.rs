fn clear(x: &mut [f64; 2]) {
    let mut y = x;
    y[0] = 0.0;
}
