//! Bundle adjustment. A row is one observation of a point by a camera.

use crate::geometry::{cross, dot, rotate};
use rowjet_runtime::prelude::*;

/// A rotation, a centre, a focal length, a principal point and two coefficients of radial distortion.
type Camera = [f64; 11];

/// The steps are zeros. They are added to the row's own camera and point, so the slopes by them are its block of the Jacobian.
#[row(
    wrt(camera_step, point_step, weight),
    uniform(camera_step, point_step),
    order = 0,
    allow(equality),
    dense((camera_step), (point_step), (weight))
)]
#[allow(clippy::too_many_arguments)]
pub fn reprojection_error(
    camera: u32,
    point: u32,
    weight: f64,
    feature: [f64; 2],
    cameras: &[Camera],
    points: &[[f64; 3]],
    camera_step: Camera,
    point_step: [f64; 3],
) -> [f64; 2] {
    let seen = project(add(cameras[camera as usize], camera_step), add(points[point as usize], point_step));
    [weight * (seen[0] - feature[0]), weight * (seen[1] - feature[1])]
}

#[row(wrt(weight), order = 0, dense((weight)))]
pub fn weight_error(weight: f64) -> f64 {
    1.0 - weight * weight
}

fn project(camera: Camera, point: [f64; 3]) -> [f64; 2] {
    let axis = [camera[0], camera[1], camera[2]];
    let offset = [point[0] - camera[3], point[1] - camera[4], point[2] - camera[5]];
    let local = if dot(axis, axis) == 0.0 { add(offset, cross(axis, offset)) } else { rotate(axis, offset) };
    let x = local[0] / local[2];
    let y = local[1] / local[2];
    let squared_radius = x * x + y * y;
    let scale = camera[6] * (1.0 + squared_radius * (camera[9] + camera[10] * squared_radius));
    [x * scale + camera[7], y * scale + camera[8]]
}

fn add<const N: usize>(a: [f64; N], b: [f64; N]) -> [f64; N] {
    let mut sum = a;
    for i in 0..N {
        sum[i] += b[i];
    }
    sum
}
