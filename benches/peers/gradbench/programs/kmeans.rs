//! The cost of some centroids. A row is one point.

use rowjet_runtime::prelude::*;

/// `centroids` has the coordinates of one after another.
#[row(slices(point))]
pub fn nearest_centroid(point: &[f64], centroids: &[f64]) -> usize {
    let mut nearest = 0;
    let mut least = f64::INFINITY;
    for centroid in 0..centroids.len() / point.len() {
        let distance = squared_distance(point, centroid, centroids);
        if distance < least {
            least = distance;
            nearest = centroid;
        }
    }
    nearest
}

#[row(wrt(centroids), slices(point), contract(hessian))]
pub fn squared_distance(point: &[f64], centroid: usize, centroids: &[f64]) -> f64 {
    let mut sum = 0.0;
    for j in 0..point.len() {
        let difference = point[j] - centroids[centroid * point.len() + j];
        sum += difference * difference;
    }
    sum
}
