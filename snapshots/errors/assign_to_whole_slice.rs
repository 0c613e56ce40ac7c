fn copy(to: &mut [f64], from: &[f64]) {
    *to = *from;
}
