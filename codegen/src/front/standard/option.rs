//! `Option`, and the methods of other types that give one. The checker itself does `unwrap` and `expect`.

enum Option<T> {
    None,
    Some(T),
}

enum Ordering {
    Less = -1,
    Equal = 0,
    Greater = 1,
}

impl<T> Option<T> {
    fn is_some(self) -> bool {
        matches!(self, Some(_))
    }

    fn is_none(self) -> bool {
        matches!(self, None)
    }

    fn is_some_and(self, f: impl FnOnce(T) -> bool) -> bool {
        self.map_or(false, f)
    }

    fn is_none_or(self, f: impl FnOnce(T) -> bool) -> bool {
        self.map_or(true, f)
    }

    fn unwrap_or(self, default: T) -> T {
        if let Some(value) = self { value } else { default }
    }

    fn unwrap_or_else(self, f: impl FnOnce() -> T) -> T {
        if let Some(value) = self { value } else { f() }
    }

    fn unwrap_or_default(self) -> T
    where
        T: Number,
    {
        self.unwrap_or(zero::<T>())
    }

    fn map<U>(self, f: impl FnOnce(T) -> U) -> Option<U> {
        if let Some(value) = self { Some(f(value)) } else { None }
    }

    fn map_or<U>(self, default: U, f: impl FnOnce(T) -> U) -> U {
        if let Some(value) = self { f(value) } else { default }
    }

    fn map_or_else<U>(self, default: impl FnOnce() -> U, f: impl FnOnce(T) -> U) -> U {
        if let Some(value) = self { f(value) } else { default() }
    }

    fn and<U>(self, other: Option<U>) -> Option<U> {
        if self.is_some() { other } else { None }
    }

    fn and_then<U>(self, f: impl FnOnce(T) -> Option<U>) -> Option<U> {
        if let Some(value) = self { f(value) } else { None }
    }

    fn or(self, other: Option<T>) -> Option<T> {
        if self.is_some() { self } else { other }
    }

    fn or_else(self, f: impl FnOnce() -> Option<T>) -> Option<T> {
        if self.is_some() { self } else { f() }
    }

    fn filter(self, keeps: impl FnOnce(T) -> bool) -> Option<T> {
        if self.is_some_and(keeps) { self } else { None }
    }

    fn zip<U>(self, other: Option<U>) -> Option<(T, U)> {
        Some((self?, other?))
    }

    fn flatten<U>(self) -> Option<U>
    where
        T: Is<Option<U>>,
    {
        self?
    }

    fn take(&mut self) -> Option<T> {
        replace(self, None)
    }

    fn replace(&mut self, value: T) -> Option<T> {
        replace(self, Some(value))
    }

    fn copied(self) -> Option<T> {
        self
    }

    fn cloned(self) -> Option<T> {
        self
    }

    fn as_mut(&mut self) -> Option<&mut T> {
        if let Some(value) = self { Some(value) } else { None }
    }

    fn as_ref(self) -> Option<T> {
        self
    }

    fn iter(self) -> impl Iterator<Item = T> {
        self
    }

    fn into_iter(self) -> impl Iterator<Item = T> {
        self
    }
}

impl bool {
    fn then<T>(self, f: impl FnOnce() -> T) -> Option<T> {
        if self { Some(f()) } else { None }
    }

    fn then_some<T>(self, value: T) -> Option<T> {
        if self { Some(value) } else { None }
    }
}

impl<T: Number> T {
    fn partial_cmp(self, other: T) -> Option<Ordering> {
        if self < other {
            Some(Ordering::Less)
        } else if self > other {
            Some(Ordering::Greater)
        } else {
            (self == other).then_some(Ordering::Equal)
        }
    }
}

/// `std::mem::replace`.
pub fn replace<T>(place: &mut T, value: T) -> T {
    let old = *place;
    *place = value;
    old
}

/// `is_some.then_some(value)`, but with no select: a `None` keeps the value, which nothing reads.
fn some_if<T>(is_some: bool, value: T) -> Option<T> {
    intrinsic!(fields, is_some, value)
}

fn zero<T>() -> T {
    intrinsic!(zero)
}
