fn double(x: &mut f64) {
    x *= 2.0;
}
