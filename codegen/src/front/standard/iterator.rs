//! Iterators. An adaptor makes a value that `lower/iterators` knows how to run, and a consumer is a `for` loop.

impl<T> dyn Iterator<Item = T> {
    fn into_iter(self) -> Self {
        self
    }

    fn copied(self) -> Self {
        self
    }

    fn cloned(self) -> Self {
        self
    }

    fn rev(self) -> Self {
        intrinsic!(rev, self)
    }

    fn enumerate(self) -> impl Iterator<Item = (usize, T)> {
        intrinsic!(enumerate, self)
    }

    fn zip<U>(self, other: impl IntoIterator<Item = U>) -> impl Iterator<Item = (T, U)> {
        intrinsic!(zip, self, other)
    }

    fn chain(self, other: impl IntoIterator<Item = T>) -> Self {
        intrinsic!(chain, self, other)
    }

    fn skip(self, count: usize) -> Self {
        intrinsic!(skip, self, count)
    }

    fn take(self, count: usize) -> Self {
        intrinsic!(take, self, count)
    }

    fn step_by(self, step: usize) -> Self {
        intrinsic!(step_by, self, step)
    }

    fn map<U>(self, f: impl FnMut(T) -> U) -> impl Iterator<Item = U> {
        intrinsic!(map, self, f)
    }

    fn inspect(self, f: impl FnMut(T)) -> Self {
        self.map(move |item| {
            f(item);
            item
        })
    }

    fn filter(self, keeps: impl FnMut(T) -> bool) -> Self {
        self.filter_map(|item| some_if(keeps(item), item))
    }

    fn filter_map<U>(self, f: impl FnMut(T) -> Option<U>) -> impl Iterator<Item = U> {
        intrinsic!(filter_map, self, f)
    }

    fn take_while(self, keeps: impl FnMut(T) -> bool) -> Self {
        self.map_while(|item| some_if(keeps(item), item))
    }

    fn map_while<U>(self, f: impl FnMut(T) -> Option<U>) -> impl Iterator<Item = U> {
        intrinsic!(map_while, self, f)
    }

    fn skip_while(self, skips: impl FnMut(T) -> bool) -> Self {
        intrinsic!(skip_while, self, skips)
    }

    fn flat_map<U>(self, f: impl FnMut(T) -> impl Iterator<Item = U>) -> impl Iterator<Item = U> {
        intrinsic!(flat_map, self, f)
    }

    fn flatten<U>(self) -> impl Iterator<Item = U>
    where
        T: Yields<U>,
    {
        self.flat_map(|items| items)
    }

    fn scan<S, U>(self, first: S, f: impl FnMut(&mut S, T) -> Option<U>) -> impl Iterator<Item = U> {
        intrinsic!(scan, self, f, first)
    }
}

impl<T> dyn Iterator<Item = T> {
    fn for_each(self, f: impl FnMut(T)) {
        for item in self {
            f(item);
        }
    }

    fn fold<B>(self, first: B, f: impl FnMut(B, T) -> B) -> B {
        let mut folded = first;
        for item in self {
            folded = f(folded, item);
        }
        folded
    }

    fn try_fold<B>(self, first: B, f: impl FnMut(B, T) -> Option<B>) -> Option<B> {
        let mut folded = first;
        for item in self {
            folded = f(folded, item)?;
        }
        Some(folded)
    }

    fn reduce(self, f: impl FnMut(T, T) -> T) -> Option<T> {
        self.fold(None, |so_far: Option<T>, item| Some(so_far.map_or(item, |so_far| f(so_far, item))))
    }

    fn sum<S: Is<T>>(self) -> S
    where
        T: Number,
    {
        let mut sum = empty_sum::<T>();
        for term in self {
            sum += term;
        }
        sum
    }

    fn product<S: Is<T>>(self) -> S
    where
        T: Number,
    {
        let mut product = empty_product::<T>();
        for factor in self {
            product *= factor;
        }
        product
    }

    fn len(self) -> usize {
        intrinsic!(items, self)
    }

    fn count(self) -> usize {
        self.fold(0, |count, _| count + 1)
    }

    fn last(self) -> Option<T> {
        self.fold(None, |_, item| Some(item))
    }

    fn find_map<U>(self, f: impl FnMut(T) -> Option<U>) -> Option<U> {
        for item in self {
            if let Some(found) = f(item) {
                return Some(found);
            }
        }
        None
    }

    fn find(self, is_wanted: impl FnMut(T) -> bool) -> Option<T> {
        self.find_map(|item| some_if(is_wanted(item), item))
    }

    fn position(self, is_wanted: impl FnMut(T) -> bool) -> Option<usize> {
        self.enumerate().find_map(|(position, item)| some_if(is_wanted(item), position))
    }

    fn rposition(self, is_wanted: impl FnMut(T) -> bool) -> Option<usize> {
        self.enumerate().rev().find_map(|(position, item)| some_if(is_wanted(item), position))
    }

    fn any(self, holds: impl FnMut(T) -> bool) -> bool {
        for item in self {
            if holds(item) {
                return true;
            }
        }
        false
    }

    fn all(self, holds: impl FnMut(T) -> bool) -> bool {
        !self.any(|item| !holds(item))
    }

    fn next(self) -> Option<T> {
        self.find(|_| true)
    }

    fn nth(self, position: usize) -> Option<T> {
        self.skip(position).next()
    }

    fn min(self) -> Option<T>
    where
        T: Integer,
    {
        self.reduce(|a, b| a.min(b))
    }

    fn max(self) -> Option<T>
    where
        T: Integer,
    {
        self.reduce(|a, b| a.max(b))
    }

    fn min_by(self, compare: impl FnMut(T, T) -> Ordering) -> Option<T> {
        self.reduce(|a, b| if compare(a, b) == Ordering::Greater { b } else { a })
    }

    fn max_by(self, compare: impl FnMut(T, T) -> Ordering) -> Option<T> {
        self.reduce(|a, b| if compare(a, b) == Ordering::Greater { a } else { b })
    }

    fn min_by_key<K: Integer>(self, key: impl FnMut(T) -> K) -> Option<T> {
        Some(self.map(|item| (key(item), item)).min_by(|a, b| a.0.cmp(b.0))?.1)
    }

    fn max_by_key<K: Integer>(self, key: impl FnMut(T) -> K) -> Option<T> {
        Some(self.map(|item| (key(item), item)).max_by(|a, b| a.0.cmp(b.0))?.1)
    }

    fn unzip<A, B>(self) -> (Vec<A>, Vec<B>)
    where
        T: Is<(A, B)>,
    {
        let pairs: Vec<(A, B)> = self.collect();
        (pairs.iter().map(|pair| pair.0).collect(), pairs.iter().map(|pair| pair.1).collect())
    }

    fn collect<C: Is<Vec<T>>>(self) -> C {
        let mut items = vec![zero::<T>(); most_items(self)];
        if has_length(self) {
            for (position, item) in self.enumerate() {
                items[position] = item;
            }
            return items;
        }
        let mut count = 0;
        for item in self {
            items[count] = item;
            count += 1;
        }
        items[..count].to_vec()
    }
}

/// `std::iter::once`.
pub fn once<T>(item: T) -> impl Iterator<Item = T> {
    [item]
}

/// `std::iter::repeat`.
pub fn repeat<T>(item: T) -> impl Iterator<Item = T> {
    (0usize..).map(move |_| item)
}

/// `std::iter::repeat_n`.
pub fn repeat_n<T>(item: T, count: usize) -> impl Iterator<Item = T> {
    (0..count).map(move |_| item)
}

/// `std::iter::successors`.
pub fn successors<T>(first: Option<T>, next: impl FnMut(T) -> Option<T>) -> impl Iterator<Item = T> {
    (0usize..).scan(first, move |state: &mut Option<T>, _| {
        let item = *state;
        *state = next(item?);
        item
    })
}

/// `std::iter::zip`.
pub fn zip<T, U>(a: impl IntoIterator<Item = T>, b: impl IntoIterator<Item = U>) -> impl Iterator<Item = (T, U)> {
    a.zip(b)
}

/// Zero. For floats it is -0.0, which changes no number that is added to it.
fn empty_sum<T>() -> T {
    intrinsic!(empty_sum)
}

fn empty_product<T>() -> T {
    intrinsic!(empty_product)
}

fn most_items<T>(iterator: impl Iterator<Item = T>) -> usize {
    intrinsic!(most_items, iterator)
}

fn has_length<T>(iterator: impl Iterator<Item = T>) -> bool {
    intrinsic!(has_length, iterator)
}
