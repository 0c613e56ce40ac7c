use rowjet_runtime::Device;
use rowjet_runtime::ndarray::{Array2, Array3, ShapeBuilder, s};
use serde_json::{Value, json};

use super::list;
use crate::programs::{bone_transform, moved_point_error, moved_vertex, point_error, vertex};
use crate::request::{Request, Result};

/// `theta` has a rotation, a translation, and then the joints' angles.
const POSE: usize = 6;
const ANGLES: usize = 20;
/// A point's own coordinates on its triangle.
const COORDINATES: usize = 2;

pub fn evaluate(request: &mut Request<'_>, device: &Device) -> Result<Value> {
    let theta: [f64; POSE + ANGLES] = request.get("/theta")?;
    let pose_rotation = [theta[0], theta[1], theta[2]];
    let pose_translation = [theta[3], theta[4], theta[5]];
    let pose_is_mirrored = request.get("/data/model/is_mirrored")?;
    let parents: Vec<i32> = request.get("/data/model/parents")?;
    let bones = bone_transform::Inputs {
        bone: Vec::from_iter(0..parents.len()),
        angles: theta[POSE..].try_into()?,
        parents: &parents,
        relatives: affine_maps(request, "/data/model/base_relatives")?,
        inverses: affine_maps(request, "/data/model/inverse_base_absolutes")?,
    };
    let homogeneous = request.matrix::<f64>("/data/model/base_positions")?;
    let base = homogeneous.slice(s![.., ..homogeneous.ncols().min(3)]);
    let weights = request.matrix::<f64>("/data/model/weights")?;
    let point = request.matrix::<f64>("/data/points")?;
    let Places { triangle, u, has_coordinates } = Places::new(request)?;

    match request.function {
        "objective" => {
            let errors = request.time(|| {
                let transforms = bones.order0(device)?.into_inner().value;
                let vertices =
                    vertex::Inputs { base, weights: &weights, transforms }.order0(device)?.into_inner().value;
                let errors = point_error::Inputs {
                    point: &point,
                    triangle: &triangle,
                    u: &u,
                    pose_rotation,
                    pose_translation,
                    pose_is_mirrored,
                    vertices,
                };
                Ok(errors.order0(device)?)
            })?;
            Ok(json!(list(&errors.value)))
        }
        "jacobian" => {
            // Each of these is a table for the next stage, so it is row-major.
            let mut transforms = bone_transform::Dense { partials: Array3::zeros((parents.len(), 1 + ANGLES, 12)) };
            let mut vertices = moved_vertex::Dense { partials: Array3::zeros((base.nrows(), 1 + ANGLES, 3)) };
            let mut errors = moved_point_error::Dense::zeros(&[point.nrows()])?;
            let step = [0.0; ANGLES];
            request.time(|| {
                bones.dense_into(device, &mut transforms)?;
                let skinned = moved_vertex::Inputs { base, weights: &weights, transforms: &transforms.partials, step };
                skinned.dense_into(device, &mut vertices)?;
                let points = moved_point_error::Inputs {
                    point: &point,
                    triangle: &triangle,
                    u: &u,
                    pose_rotation,
                    pose_translation,
                    pose_is_mirrored,
                    vertices: &vertices.partials,
                    step,
                };
                Ok(points.dense_into(device, &mut errors)?)
            })?;
            let first = if has_coordinates { 0 } else { COORDINATES };
            let row = |row: usize| json!(errors.partials.slice(s![row / 3, first.., row % 3]).to_vec());
            Ok((0..3 * point.nrows()).map(row).collect())
        }
        _ => request.unknown_function(),
    }
}

/// Where on the hand each point belongs.
struct Places {
    triangle: Array2<u32>,
    u: Array2<f64>,
    /// If not, each point belongs at a vertex, which is taken as a triangle with three equal corners.
    has_coordinates: bool,
}

impl Places {
    fn new(request: &Request<'_>) -> Result<Places> {
        let places: Vec<u32> = request.get("/data/correspondences")?;
        let triangles: Vec<[u32; 3]> = request.get("/data/model/triangles")?;
        let u = request.matrix("/us")?;
        let has_coordinates = !u.is_empty();
        let corners =
            |&place: &u32| if has_coordinates { triangles.get(place as usize).copied() } else { Some([place; 3]) };
        let corners: Vec<_> = places.iter().map(corners).collect::<Option<_>>().ok_or("there is no such triangle")?;
        Ok(Places {
            triangle: Array2::from_shape_fn((places.len(), 3).f(), |(point, corner)| corners[point][corner]),
            u: if has_coordinates { u } else { Array2::zeros((1, COORDINATES)) },
            has_coordinates,
        })
    }
}

/// Homogeneous matrices without their last rows.
fn affine_maps(request: &Request<'_>, pointer: &str) -> Result<Vec<[[f64; 4]; 3]>> {
    Ok(request.get::<Vec<[[f64; 4]; 4]>>(pointer)?.into_iter().map(|[x, y, z, _]| [x, y, z]).collect())
}
