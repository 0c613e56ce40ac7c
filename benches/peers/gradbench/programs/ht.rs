//! Hand tracking, in three stages: the transform of each bone, the position of each vertex, and the error of each point.
//!
//! For the Jacobian, each stage gives its *tangent*: its value and then its slopes by the joints' angles. The next stage
//! reads that as a function of a `step` in those angles, and is differentiated at a step of zero.

use crate::geometry::{Affine, apply, compose, dot, rotate};
use rowjet_runtime::prelude::*;

const FINGERS: usize = 5;
/// The bones of a finger. The second has two angles, and the last two have one each.
const FINGER_BONES: usize = 4;
const ANGLES: usize = 20;
/// A smaller rotation of the whole hand is taken to be none.
const LEAST_ROTATION: f64 = 1e-4;

type Angles = [f64; ANGLES];

#[row(wrt(angles), uniform(angles), order = 0, dense((), (angles)))]
pub fn bone_transform(
    bone: usize,
    angles: Angles,
    parents: &[i32],
    relatives: &[Affine],
    inverses: &[Affine],
) -> Affine {
    let mut transform = inverses[bone];
    let mut current = bone;
    for _ in 0..parents.len() {
        transform = compose(relatives[current], compose(joint(current, angles), transform));
        if parents[current] < 0 {
            return transform;
        }
        current = parents[current] as usize;
    }
    transform
}

/// The rotation of a bone about x and then about z.
fn joint(bone: usize, angles: Angles) -> Affine {
    let mut x = 0.0;
    let mut z = 0.0;
    for finger in 0..FINGERS {
        let first = FINGER_BONES * finger;
        if bone == first + 2 {
            x = angles[first];
            z = angles[first + 1];
        } else if bone == first + 3 {
            x = angles[first + 2];
        } else if bone == first + 4 {
            x = angles[first + 3];
        }
    }
    [
        [z.cos(), -z.sin() * x.cos(), z.sin() * x.sin(), 0.0],
        [z.sin(), z.cos() * x.cos(), -z.cos() * x.sin(), 0.0],
        [0.0, x.sin(), x.cos(), 0.0],
    ]
}

#[row(slices(weights))]
pub fn vertex(base: [f64; 3], weights: &[f64], transforms: &[Affine]) -> [f64; 3] {
    let mut position = [0.0; 3];
    for bone in 0..transforms.len() {
        add_scaled(&mut position, weights[bone], apply(transforms[bone], base));
    }
    position
}

#[row(wrt(step), uniform(step), slices(weights), order = 0, dense((), (step)))]
pub fn moved_vertex(base: [f64; 3], weights: &[f64], transforms: &[[[f64; 12]; ANGLES + 1]], step: Angles) -> [f64; 3] {
    let mut position = [0.0; 3];
    for bone in 0..transforms.len() {
        if weights[bone].abs() > 0.0 {
            let t = moved(transforms[bone], step);
            let transform = [[t[0], t[1], t[2], t[3]], [t[4], t[5], t[6], t[7]], [t[8], t[9], t[10], t[11]]];
            add_scaled(&mut position, weights[bone], apply(transform, base));
        }
    }
    position
}

/// Where the whole hand is.
pub struct Pose {
    pub rotation: [f64; 3],
    pub translation: [f64; 3],
    pub is_mirrored: bool,
}

/// A point's error from its place on a triangle, whose first two barycentric coordinates are `u`.
#[row(uniform(pose))]
pub fn point_error(point: [f64; 3], triangle: [u32; 3], u: [f64; 2], pose: Pose, vertices: &[[f64; 3]]) -> [f64; 3] {
    let corners = [vertices[triangle[0] as usize], vertices[triangle[1] as usize], vertices[triangle[2] as usize]];
    error_from(point, corners, u, pose)
}

#[row(wrt(u, pose, step), uniform(pose, step), order = 0, dense((u), (pose), (step)))]
pub fn moved_point_error(
    point: [f64; 3],
    triangle: [u32; 3],
    u: [f64; 2],
    pose: Pose,
    vertices: &[[[f64; 3]; ANGLES + 1]],
    step: Angles,
) -> [f64; 3] {
    let mut corners = [[0.0; 3]; 3];
    for corner in 0..3 {
        corners[corner] = moved(vertices[triangle[corner] as usize], step);
    }
    error_from(point, corners, u, pose)
}

fn error_from(point: [f64; 3], corners: [[f64; 3]; 3], u: [f64; 2], pose: Pose) -> [f64; 3] {
    let mut place = [0.0; 3];
    add_scaled(&mut place, u[0], corners[0]);
    add_scaled(&mut place, u[1], corners[1]);
    add_scaled(&mut place, 1.0 - u[0] - u[1], corners[2]);
    if pose.is_mirrored {
        place[0] = -place[0];
    }
    if dot(pose.rotation, pose.rotation).sqrt() >= LEAST_ROTATION {
        place = rotate(pose.rotation, place);
    }
    let mut error = point;
    add_scaled(&mut error, -1.0, place);
    add_scaled(&mut error, -1.0, pose.translation);
    error
}

/// An earlier stage's result after a step, to first order.
fn moved<const N: usize>(tangent: [[f64; N]; ANGLES + 1], step: Angles) -> [f64; N] {
    let mut value = tangent[0];
    for angle in 0..ANGLES {
        add_scaled(&mut value, step[angle], tangent[angle + 1]);
    }
    value
}

fn add_scaled<const N: usize>(sum: &mut [f64; N], scale: f64, term: [f64; N]) {
    for i in 0..N {
        sum[i] += scale * term[i];
    }
}
