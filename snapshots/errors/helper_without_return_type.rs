fn square(x: f64) {
    x * x
}
