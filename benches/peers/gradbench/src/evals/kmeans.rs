use rowjet_runtime::{Device, Reduce};
use serde_json::{Value, json};

use super::lists;
use crate::programs::{nearest_centroid, squared_distance};
use crate::request::{Request, Result};

pub fn evaluate(request: &mut Request<'_>, device: &Device) -> Result<Value> {
    let points = request.matrix::<f64>("/points")?;
    let centroids = request.flat("/centroids")?;
    let distances = || -> Result<_> {
        let nearest = nearest_centroid::Inputs { point: &points, centroids: &centroids }.order0(device)?;
        Ok(squared_distance::Inputs { point: &points, centroid: nearest.into_inner().value, centroids: &centroids })
    };
    match request.function {
        "cost" => request.time(|| Ok(json!(distances()?.order0_reduced(device, Reduce::SUM)?.value[[]]))),
        "dir" => {
            // The Hessian is diagonal, so its product with ones is that diagonal.
            let ones = vec![1.0; centroids.len()];
            let direction = request.time(|| {
                let distances = distances()?;
                let gradient = distances.order1_reduced(device, Reduce::SUM)?.into_inner().gradient_centroids;
                Ok(gradient / &distances.hessian_vector(device, &ones)?.product_centroids)
            })?;
            Ok(json!(lists(&direction, centroids.len() / points.ncols().max(1))))
        }
        _ => request.unknown_function(),
    }
}
