//! Two programs in a row, differentiated with no derivative written by hand.

use rowjet_runtime::ndarray::Array1;
use rowjet_runtime::{Device, Reduce};

use crate::{assert_near, bond, numbers, place, positions};

on_every_device!(through_a_gather_and_a_sum);

fn through_a_gather_and_a_sum(device: &Device) {
    const GROUPS: usize = 5;
    const POINTS: usize = 90;
    const BONDS: usize = 400;
    let radii = numbers(GROUPS, 1);
    let group = positions(POINTS, GROUPS, 2);
    let angle = numbers(POINTS, 3);
    let from = positions(BONDS, POINTS, 4);
    let to = positions(BONDS, POINTS, 5);

    let placing = place::Inputs { radii: &radii, group: &group, angle: &angle };
    let points = placing.order0(device).unwrap().into_inner().value;
    let energy = bond::Inputs { points: &points, from: &from, to: &to }.order1_reduced(device, Reduce::SUM).unwrap();
    let pulled_back = placing.vector_jacobian(device, &energy.gradient_points).unwrap();
    assert_eq!(pulled_back.value, points);

    // A bond is the product of the two radii and the cosine of the angle between.
    let mut by_radii = Array1::zeros(GROUPS);
    let mut by_angle = Array1::zeros(POINTS);
    for ends in from.iter().zip(&to).map(|(&from, &to)| [from as usize, to as usize]) {
        for [own, other] in [ends, [ends[1], ends[0]]] {
            let [own_radius, other_radius] = [own, other].map(|point| radii[group[point] as usize]);
            let between = angle[own] - angle[other];
            by_radii[group[own] as usize] += other_radius * between.cos();
            by_angle[own] -= own_radius * other_radius * between.sin();
        }
    }
    assert_near(&pulled_back.product_radii, &by_radii);
    assert_near(&pulled_back.product_angle, &by_angle);
}

#[test]
fn a_jacobian_has_an_axis_over_the_result_first() {
    let out = place::row::order1(&[2.0, 3.0, 5.0], 1, 0.0).unwrap();
    assert_eq!(out.jacobian_radii.shape(), [2, 3]);
    assert!(out.jacobian_radii.iter().eq(&[0.0, 1.0, 0.0, 0.0, 0.0, 0.0]));
    assert_eq!(out.jacobian_angle, [0.0, 3.0]);
}
