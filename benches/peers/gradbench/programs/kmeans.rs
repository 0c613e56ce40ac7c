//! The cost of some centroids. A row is one point.

use rowjet_runtime::prelude::*;

/// The centroids that are compared with a point together, so that their sums overlap.
const GROUP: usize = 4;

/// `groups` has an entry for each coordinate of each group of centroids.
#[row(slices(point))]
pub fn nearest_centroid(point: &[f64], groups: &[[f64; GROUP]]) -> usize {
    let mut nearest = 0;
    let mut least = f64::INFINITY;
    for group in 0..groups.len() / point.len() {
        let mut distances = [0.0; GROUP];
        for j in 0..point.len() {
            for member in 0..GROUP {
                let difference = point[j] - groups[group * point.len() + j][member];
                distances[member] += difference * difference;
            }
        }
        for member in 0..GROUP {
            if distances[member] < least {
                least = distances[member];
                nearest = group * GROUP + member;
            }
        }
    }
    nearest
}

/// `centroids` has the coordinates of one after another.
#[row(wrt(centroids), slices(point), contract(hessian))]
pub fn squared_distance(point: &[f64], centroid: usize, centroids: &[f64]) -> f64 {
    let mut sum = 0.0;
    for j in 0..point.len() {
        let difference = point[j] - centroids[centroid * point.len() + j];
        sum += difference * difference;
    }
    sum
}
