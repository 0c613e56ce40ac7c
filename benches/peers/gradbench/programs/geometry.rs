//! Rotations and affine maps, for `ba` and `ht`.

/// The three rows of a matrix, each followed by its part of a translation.
pub type Affine = [[f64; 4]; 3];

pub fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

pub fn cross(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

/// Rotates a point about an axis, by an angle that is the axis's length and is not 0.
pub fn rotate(axis: [f64; 3], point: [f64; 3]) -> [f64; 3] {
    let angle = dot(axis, axis).sqrt();
    let inverse = 1.0 / angle;
    let unit = [axis[0] * inverse, axis[1] * inverse, axis[2] * inverse];
    let across = cross(unit, point);
    let along = dot(unit, point) * (1.0 - angle.cos());
    let mut rotated = [0.0; 3];
    for i in 0..3 {
        rotated[i] = point[i] * angle.cos() + across[i] * angle.sin() + unit[i] * along;
    }
    rotated
}

/// The map that applies `inner` and then `outer`.
pub fn compose(outer: Affine, inner: Affine) -> Affine {
    let mut both = [[0.0; 4]; 3];
    for i in 0..3 {
        for j in 0..4 {
            both[i][j] = outer[i][0] * inner[0][j] + outer[i][1] * inner[1][j] + outer[i][2] * inner[2][j];
        }
        both[i][3] += outer[i][3];
    }
    both
}

pub fn apply(map: Affine, point: [f64; 3]) -> [f64; 3] {
    let mut image = [0.0; 3];
    for i in 0..3 {
        image[i] = map[i][0] * point[0] + map[i][1] * point[1] + map[i][2] * point[2] + map[i][3];
    }
    image
}
