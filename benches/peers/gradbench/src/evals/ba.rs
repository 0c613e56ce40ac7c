use rowjet_runtime::Device;
use rowjet_runtime::ndarray::{Array2, ArrayViewMut2, ArrayViewMut3, ShapeBuilder};
use serde_json::{Value, json};

use crate::programs::{reprojection_error, weight_error};
use crate::request::{Request, Result};

const CAMERA: usize = 11;
const POINT: usize = 3;
/// The entries in each of an observation's two rows of the Jacobian: by its camera, its point and its weight.
const ROW_ENTRIES: usize = CAMERA + POINT + 1;
/// The protocol takes this many numbers from the start of each list, and the last one.
const REPORTED: usize = 2 * ROW_ENTRIES;

pub fn evaluate(request: &mut Request<'_>, device: &Device) -> Result<Value> {
    let cameras = vec![request.get::<[f64; CAMERA]>("/cam")?; request.get("/n")?];
    let points = vec![request.get::<[f64; POINT]>("/x")?; request.get("/m")?];
    let weight = vec![request.get::<f64>("/w")?; request.get("/p")?];
    let observations = weight.len();
    if cameras.is_empty() || points.is_empty() || observations == 0 {
        return Err("`n`, `m` and `p` must be positive".into());
    }
    let feature: [f64; 2] = request.get("/feat")?;
    let in_turn = |count: usize| (0..observations).map(|observation| (observation % count) as u32).collect::<Vec<_>>();
    let errors = reprojection_error::Inputs {
        camera: in_turn(cameras.len()),
        point: in_turn(points.len()),
        weight: &weight,
        feature: Array2::from_shape_fn((observations, 2).f(), |(_, axis)| feature[axis]),
        cameras: &cameras,
        points: &points,
        camera_step: [0.0; CAMERA],
        point_step: [0.0; POINT],
    };
    let weights = weight_error::Inputs { weight: &weight };

    match request.function {
        "objective" => {
            let mut of_errors = reprojection_error::Order0::zeros(&[observations])?;
            let mut of_weights = weight_error::Order0::zeros(&[observations])?;
            request.time(|| {
                errors.order0_into(device, &mut of_errors)?;
                Ok(weights.order0_into(device, &mut of_weights)?)
            })?;
            Ok(json!({
                "reproj_error": { "elements": [of_errors.value[[0, 0]], of_errors.value[[0, 1]]], "repeated": observations },
                "w_err": { "element": of_weights.value[0], "repeated": observations },
            }))
        }
        "jacobian" => {
            let mut jacobian = Jacobian::new(observations);
            request.time(|| {
                jacobian.set_pattern(&errors.camera, &errors.point, cameras.len(), points.len());
                let (of_errors, of_weights) = jacobian.values.split_at_mut(2 * ROW_ENTRIES * observations);
                let by_row = ArrayViewMut3::from_shape((observations, 2, ROW_ENTRIES), of_errors)?;
                let partials = by_row.permuted_axes([0, 2, 1]);
                errors.dense_into(device, &mut reprojection_error::Dense { partials })?;
                let partials = ArrayViewMut2::from_shape((observations, 1), of_weights)?;
                Ok(weights.dense_into(device, &mut weight_error::Dense { partials })?)
            })?;
            let Jacobian { starts, columns, values } = &jacobian;
            Ok(json!({ "rows": reported(starts), "cols": reported(columns), "vals": reported(values) }))
        }
        _ => request.unknown_function(),
    }
}

/// Compressed sparse rows: two for each observation's error, and then one for each weight's.
struct Jacobian {
    starts: Vec<u32>,
    columns: Vec<u32>,
    values: Vec<f64>,
}

impl Jacobian {
    fn new(observations: usize) -> Jacobian {
        let entries = (2 * ROW_ENTRIES + 1) * observations;
        Jacobian { starts: vec![0; 3 * observations + 1], columns: vec![0; entries], values: vec![0.0; entries] }
    }

    /// The columns are those of all the cameras, then of all the points, and then of the weights.
    fn set_pattern(&mut self, camera: &[u32], point: &[u32], cameras: usize, points: usize) {
        let first_point = CAMERA * cameras;
        let first_weight = first_point + POINT * points;
        let error_rows = 2 * camera.len();
        for (row, start) in self.starts.iter_mut().enumerate() {
            *start = (ROW_ENTRIES * row.min(error_rows) + row.saturating_sub(error_rows)) as u32;
        }

        let (of_errors, of_weights) = self.columns.split_at_mut(ROW_ENTRIES * error_rows);
        for (observation, both_rows) in of_errors.chunks_exact_mut(2 * ROW_ENTRIES).enumerate() {
            let weight = (first_weight + observation) as u32;
            let row: [u32; ROW_ENTRIES] = std::array::from_fn(|entry| match entry.checked_sub(CAMERA) {
                None => CAMERA as u32 * camera[observation] + entry as u32,
                Some(axis @ ..POINT) => (first_point + axis) as u32 + POINT as u32 * point[observation],
                Some(_) => weight,
            });
            both_rows.copy_from_slice([row; 2].as_flattened());
            of_weights[observation] = weight;
        }
    }
}

fn reported<T: Copy>(numbers: &[T]) -> Vec<T> {
    numbers.iter().take(REPORTED).chain(numbers.last()).copied().collect()
}
