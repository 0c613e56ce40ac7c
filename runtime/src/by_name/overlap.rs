//! Whether arrays share memory. Rust's borrows rule that out, but nothing does for the arrays of another language.
//!
//! The exact question is an integer program. These tests never miss an overlap, and are exact for the views that
//! slicing and permuting one array give along a single axis.

use smallvec::SmallVec;

use crate::array::{Layout, View};

/// Whether two positions of a layout may be one element.
pub(super) fn reaches_an_element_twice(layout: &Layout) -> bool {
    if layout.len() == 0 {
        return false;
    }
    let mut axes: SmallVec<[(usize, usize); 12]> =
        layout.strides.iter().map(|stride| stride.unsigned_abs()).zip(layout.shape.iter().copied()).collect();
    axes.sort_unstable();
    // Each axis must step over all that the faster ones reach.
    let mut reach = 0;
    axes.into_iter().filter(|&(_, extent)| extent > 1).any(|(stride, extent)| {
        let is_too_short = stride <= reach;
        reach += stride * (extent - 1);
        is_too_short
    })
}

/// Whether two views may have a byte in common.
pub(super) fn may_overlap(a: &View<'_>, b: &View<'_>) -> bool {
    if a.is_resident() != b.is_resident() || a.layout.len() == 0 || b.layout.len() == 0 {
        return false;
    }
    let whole = [a, b].map(|view| Interval::of(view, |_| true));
    if whole[0].end() <= whole[1].start || whole[1].end() <= whole[0].start {
        return false;
    }
    // Interleaved views, such as two columns of a matrix, are apart once addresses are taken modulo some stride.
    let are_apart_modulo = |period: i128| {
        let [a, b] = [a, b].map(|view| Interval::of(view, |stride| stride % period != 0));
        let distance = (b.start - a.start).rem_euclid(period);
        a.bytes <= distance && distance + b.bytes <= period
    };
    !axes(a).chain(axes(b)).map(|(_, stride)| stride.abs()).filter(|&period| period > 0).any(are_apart_modulo)
}

/// Consecutive addresses.
struct Interval {
    start: i128,
    bytes: i128,
}

impl Interval {
    /// What a view reaches along the axes whose strides, in bytes, are chosen.
    fn of(view: &View<'_>, is_chosen: impl Fn(i128) -> bool) -> Self {
        let mut interval = Self { start: view.origin().addr() as i128, bytes: view.size() as i128 };
        for (extent, stride) in axes(view).filter(|&(_, stride)| is_chosen(stride)) {
            let reach = (extent - 1) * stride;
            interval.start += reach.min(0);
            interval.bytes += reach.abs();
        }
        interval
    }

    fn end(&self) -> i128 {
        self.start + self.bytes
    }
}

/// The extent of each axis, and its stride in bytes.
fn axes<'v>(view: &'v View<'_>) -> impl Iterator<Item = (i128, i128)> + 'v {
    view.shape().iter().enumerate().map(|(axis, &extent)| (extent as i128, view.stride(axis) as i128))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use ndarray::{Array2, s};

    use super::*;
    use crate::array::view;

    fn positions(layout: &Layout) -> Vec<isize> {
        let along = |axis: usize| (0..layout.shape[axis] as isize).map(move |index| index * layout.strides[axis]);
        along(0).flat_map(|first| along(1).map(move |second| layout.offset + first + second)).collect()
    }

    #[test]
    fn no_overlap_is_missed() {
        let mut random = fastrand::Rng::with_seed(1);
        let buffer = [0.0; 200];
        let mut layout = || Layout {
            shape: (0..2).map(|_| random.usize(0..5)).collect(),
            strides: (0..2).map(|_| random.isize(-9..10)).collect(),
            offset: random.isize(90..110),
        };
        for _ in 0..5000 {
            let [a, b] = [layout(), layout()].map(|layout| View { layout, ..view::<f64, _>(&buffer) });
            let in_a: BTreeSet<isize> = positions(&a.layout).into_iter().collect();
            assert!(reaches_an_element_twice(&a.layout) || in_a.len() == a.layout.len(), "{a:?}");
            assert!(may_overlap(&a, &b) || !positions(&b.layout).iter().any(|at| in_a.contains(at)), "{a:?} {b:?}");
        }
    }

    #[test]
    fn parts_of_one_matrix_are_apart() {
        let matrix = Array2::<f64>::zeros([6, 5]);
        let pairs = [(s![.., ..2], s![.., 2..]), (s![..;2, ..], s![1..;2, ..]), (s![..;-1, 4..], s![.., ..4])];
        for (a, b) in pairs.map(|(a, b)| (matrix.slice(a), matrix.slice(b))) {
            assert!(!may_overlap(&view(&a), &view(&b)));
            assert!(may_overlap(&view(&a), &view(&matrix)));
            assert!(!reaches_an_element_twice(&view(&a).layout));
        }
    }
}
