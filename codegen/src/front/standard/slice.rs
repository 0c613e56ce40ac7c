//! Methods of arrays, slices and `Vec`s. The checker itself does `len`, `is_empty` and `to_vec`.

impl<T> [T] {
    fn iter(&self) -> impl Iterator<Item = T> {
        self
    }

    fn into_iter(&self) -> impl Iterator<Item = T> {
        self
    }

    fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self
    }

    fn windows(&self, size: usize) -> impl Iterator<Item = &[T]> {
        intrinsic!(windows, self, size)
    }

    fn chunks(&self, size: usize) -> impl Iterator<Item = &[T]> {
        intrinsic!(chunks, self, size)
    }

    fn chunks_mut(&mut self, size: usize) -> impl Iterator<Item = &mut [T]> {
        intrinsic!(chunks, self, size)
    }

    fn chunks_exact(&self, size: usize) -> impl Iterator<Item = &[T]> {
        intrinsic!(chunks_exact, self, size)
    }

    fn chunks_exact_mut(&mut self, size: usize) -> impl Iterator<Item = &mut [T]> {
        intrinsic!(chunks_exact, self, size)
    }

    fn as_slice(&self) -> &[T] {
        self
    }

    fn get(&self, index: usize) -> Option<T> {
        if index < self.len() { Some(element(self, index)) } else { None }
    }

    fn get_mut(&mut self, index: usize) -> Option<&mut T> {
        if index < self.len() { Some(&mut self[index]) } else { None }
    }

    fn first(&self) -> Option<T> {
        self.get(0)
    }

    fn last(&self) -> Option<T> {
        if self.is_empty() { None } else { Some(element(self, self.len() - 1)) }
    }

    fn first_mut(&mut self) -> Option<&mut T> {
        self.get_mut(0)
    }

    fn last_mut(&mut self) -> Option<&mut T> {
        self.get_mut(self.len() - 1)
    }

    fn split_first(&self) -> Option<(T, &[T])> {
        Some((self.first()?, &self[1..]))
    }

    fn split_last(&self) -> Option<(T, &[T])> {
        Some((self.last()?, &self[..self.len() - 1]))
    }

    fn split_at(&self, middle: usize) -> (&[T], &[T]) {
        (&self[..middle], &self[middle..])
    }

    fn split_at_mut(&mut self, middle: usize) -> (&mut [T], &mut [T]) {
        (&mut self[..middle], &mut self[middle..])
    }

    fn swap(&mut self, a: usize, b: usize) {
        (self[a], self[b]) = (self[b], self[a]);
    }

    fn reverse(&mut self) {
        for i in 0..self.len() / 2 {
            self.swap(i, self.len() - 1 - i);
        }
    }

    fn rotate_left(&mut self, middle: usize) {
        self[..middle].reverse();
        self[middle..].reverse();
        self.reverse();
    }

    fn rotate_right(&mut self, count: usize) {
        self.rotate_left(self.len() - count);
    }

    fn is_sorted(&self) -> bool
    where
        T: Number,
    {
        self.windows(2).all(|pair| pair[0] <= pair[1])
    }

    /// A merge sort of positions, so that each number is moved once and a derivative has nothing more to follow.
    fn sort_by(&mut self, compare: impl FnMut(T, T) -> Ordering) {
        let items = self.to_vec();
        let length = self.len();
        let mut order: Vec<usize> = (0..length).collect();
        let mut merged = vec![0usize; length];
        for level in 0..usize::BITS {
            let width = 1usize << level;
            if width >= length {
                break;
            }
            for pair in 0..length.div_ceil(2 * width) {
                let start = 2 * width * pair;
                let middle = length.min(start + width);
                let end = length.min(middle + width);
                let mut left = start;
                let mut right = middle;
                for target in start..end {
                    let mut takes_right = left == middle;
                    if left < middle && right < end {
                        takes_right = compare(items[order[right]], items[order[left]]) == Ordering::Less;
                    }
                    merged[target] = order[if takes_right { right } else { left }];
                    left += !takes_right as usize;
                    right += takes_right as usize;
                }
            }
            order.copy_from_slice(merged);
        }
        for (element, position) in self.iter_mut().zip(order) {
            *element = items[position];
        }
    }

    fn sort_unstable_by(&mut self, compare: impl FnMut(T, T) -> Ordering) {
        self.sort_by(compare);
    }

    fn fill(&mut self, value: T) {
        for element in self {
            *element = value;
        }
    }

    fn copy_from_slice(&mut self, source: &[T]) {
        assert!(self.len() == source.len(), "`copy_from_slice` was given a slice of another length");
        for (element, value) in self.iter_mut().zip(source) {
            *element = value;
        }
    }

    fn clone_from_slice(&mut self, source: &[T]) {
        self.copy_from_slice(source);
    }

    fn contains(&self, value: T) -> bool {
        self.iter().any(|element| element == value)
    }

    /// A binary search, which asks about the same elements as Rust's does.
    fn partition_point(&self, is_before: impl FnMut(T) -> bool) -> usize {
        let mut size = self.len();
        let mut base = 0;
        for _ in 0..usize::BITS {
            if size <= 1 {
                break;
            }
            let half = size / 2;
            if is_before(element(self, base + half)) {
                base += half;
            }
            size -= half;
        }
        if self.is_empty() { 0 } else { base + is_before(element(self, base)) as usize }
    }
}

impl<T, const N: usize> [T; N] {
    fn map<U>(self, f: impl FnMut(T) -> U) -> [U; N] {
        from_fn(|i| f(self[i]))
    }
}

/// `std::array::from_fn`.
pub fn from_fn<T, const N: usize>(f: impl FnMut(usize) -> T) -> [T; N] {
    let mut array = [zero::<T>(); N];
    for i in 0..N {
        array[i] = f(i);
    }
    array
}

/// `slice[index]` with no check, for an index that is in range in the rows that get here.
fn element<T>(slice: &[T], index: usize) -> T {
    intrinsic!(element, slice, index)
}
