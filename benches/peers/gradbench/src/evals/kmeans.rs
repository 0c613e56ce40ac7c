use rowjet_runtime::{Device, Reduce};
use serde_json::{Value, json};

use super::lists;
use crate::programs::{nearest_centroid, squared_distance};
use crate::request::{Request, Result};

/// As in the declarations.
const GROUP: usize = 4;

pub fn evaluate(request: &mut Request<'_>, device: &Device) -> Result<Value> {
    let points = request.matrix::<f64>("/points")?;
    let centroids = request.flat("/centroids")?;
    if points.is_empty() || !centroids.len().is_multiple_of(points.ncols()) {
        return Err("there must be points, with as many coordinates as the centroids".into());
    }
    let distances = || -> Result<_> {
        let groups = in_groups(&centroids, points.ncols());
        let nearest = nearest_centroid::Inputs { point: &points, groups }.order0(device)?;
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
            Ok(json!(lists(&direction, centroids.len() / points.ncols())))
        }
        _ => request.unknown_function(),
    }
}

/// Each coordinate of each group of centroids. The last group is filled up with centroids at infinity.
fn in_groups(centroids: &[f64], dimensions: usize) -> Vec<[f64; GROUP]> {
    let mut groups = Vec::new();
    for group in centroids.chunks(GROUP * dimensions) {
        let coordinate = |member: usize, j: usize| group.get(member * dimensions + j).copied().unwrap_or(f64::INFINITY);
        groups.extend((0..dimensions).map(|j| std::array::from_fn(|member| coordinate(member, j))));
    }
    groups
}
