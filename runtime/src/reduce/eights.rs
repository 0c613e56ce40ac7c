//! Three levels of the tree in one pass over memory, for the sums of floats that gradients spend their time in.

use std::ops::Add;

use crate::base::CpuPath;

/// The values that one pass makes into one.
pub(super) const EIGHT: usize = 8;

/// Sums each eight neighbours of `from` into one number of `to`.
pub(super) type SumNeighbours = unsafe fn(from: &[f64], to: &mut [f64]);

/// The loop for an instruction set, which the processor must have; `None` if the compiler's own is as good.
pub(super) fn sum_neighbours(path: CpuPath) -> Option<SumNeighbours> {
    match path {
        #[cfg(target_arch = "x86_64")]
        CpuPath::Avx512 => Some(x86::sum_neighbours_avx512),
        #[cfg(target_arch = "x86_64")]
        CpuPath::Avx2 => Some(x86::sum_neighbours_avx2),
        _ => None,
    }
}

/// Sums eight rows that are each as long as `sums`, and leaves them zero.
///
/// # Safety
///
/// The processor must have `path`.
pub(super) unsafe fn drain_rows<T: Copy + Default + Add<Output = T>>(path: CpuPath, rows: &mut [T], sums: &mut [T]) {
    match path {
        // SAFETY: the caller vouches for the processor.
        #[cfg(target_arch = "x86_64")]
        CpuPath::Avx512 => unsafe { x86::drain_rows_avx512(rows, sums) },
        // SAFETY: the same.
        #[cfg(target_arch = "x86_64")]
        CpuPath::Avx2 => unsafe { x86::drain_rows_avx2(rows, sums) },
        _ => drain(rows, sums),
    }
}

/// The columns that are drained together. A row's length must be a multiple of this.
pub(super) const DRAINED_COLUMNS: usize = 8;

#[inline(always)]
fn drain<T: Copy + Default + Add<Output = T>>(rows: &mut [T], sums: &mut [T]) {
    let rows = rows.as_chunks_mut::<DRAINED_COLUMNS>().0;
    let sums = sums.as_chunks_mut::<DRAINED_COLUMNS>().0;
    let width = sums.len();
    let rows = &mut rows[..EIGHT * width];
    for (panel, sums) in sums.iter_mut().enumerate() {
        let mut taken = [[T::default(); DRAINED_COLUMNS]; EIGHT];
        for (row, taken) in taken.iter_mut().enumerate() {
            std::mem::swap(taken, &mut rows[row * width + panel]);
        }
        *sums = tree(taken, |mut left, right| {
            left.iter_mut().zip(right).for_each(|(left, right)| *left = *left + right);
            left
        });
    }
}

#[inline(always)]
fn tree<T>([a, b, c, d, e, f, g, h]: [T; EIGHT], add: impl Fn(T, T) -> T) -> T {
    add(add(add(a, b), add(c, d)), add(add(e, f), add(g, h)))
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    use super::{Add, EIGHT, drain, tree};

    #[target_feature(enable = "avx512f")]
    pub fn drain_rows_avx512<T: Copy + Default + Add<Output = T>>(rows: &mut [T], sums: &mut [T]) {
        drain(rows, sums);
    }

    #[target_feature(enable = "avx2")]
    pub fn drain_rows_avx2<T: Copy + Default + Add<Output = T>>(rows: &mut [T], sums: &mut [T]) {
        drain(rows, sums);
    }

    #[target_feature(enable = "avx512f")]
    pub fn sum_neighbours_avx512(from: &[f64], to: &mut [f64]) {
        let evens = _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14);
        let odds = _mm512_setr_epi64(1, 3, 5, 7, 9, 11, 13, 15);
        // The sums of the pairs of one vector, and then those of another.
        let pairs = |a, b| _mm512_add_pd(_mm512_permutex2var_pd(a, evens, b), _mm512_permutex2var_pd(a, odds, b));
        // SAFETY: a vector is as many numbers, and any bits are either.
        sum_in_groups(from, to, |group| unsafe {
            transmute::<__m512d, [f64; 8]>(tree(transmute::<[[f64; EIGHT]; 8], [__m512d; 8]>(*group), pairs))
        });
    }

    #[target_feature(enable = "avx2")]
    pub fn sum_neighbours_avx2(from: &[f64], to: &mut [f64]) {
        // The first pair of `a`, the first of `b`, the second of `a` and the second of `b`.
        let pairs = |a, b| _mm256_add_pd(_mm256_unpacklo_pd(a, b), _mm256_unpackhi_pd(a, b));
        // The sum of each of four vectors.
        let fours = |[a, b, c, d]: [__m256d; 4]| {
            let [low, high] = [pairs(a, b), pairs(c, d)];
            _mm256_add_pd(_mm256_permute2f128_pd::<0x21>(low, high), _mm256_blend_pd::<0b1100>(low, high))
        };
        // SAFETY: a vector is as many numbers, and any bits are either.
        sum_in_groups(from, to, |group| unsafe {
            let [a, b, c, d] = transmute::<[[f64; EIGHT]; 4], [[__m256d; 2]; 4]>(*group);
            let sums = _mm256_add_pd(fours([a[0], b[0], c[0], d[0]]), fours([a[1], b[1], c[1], d[1]]));
            transmute::<__m256d, [f64; 4]>(sums)
        });
    }

    /// `sum` makes a vector of `LANES` sums at a time. Any that are left over are made one by one.
    #[inline(always)]
    fn sum_in_groups<const LANES: usize>(
        from: &[f64],
        to: &mut [f64],
        sum: impl Fn(&[[f64; EIGHT]; LANES]) -> [f64; LANES],
    ) {
        let (groups, rest) = from.as_chunks::<EIGHT>().0[..to.len()].as_chunks::<LANES>();
        let (vectors, last) = to.as_chunks_mut::<LANES>();
        for (vector, group) in vectors.iter_mut().zip(groups) {
            *vector = sum(group);
        }
        for (total, &eight) in last.iter_mut().zip(rest) {
            *total = tree(eight, f64::add);
        }
    }
}
