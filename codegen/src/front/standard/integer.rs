//! Methods of the integers. Their operators wrap, and `T::MIN == 0` tells an unsigned type from a signed one.

impl<T: Integer> T {
    fn checked_add(self, other: T) -> Option<T> {
        let sum = self + other;
        ((sum < self) == is_negative(other)).then_some(sum)
    }

    fn checked_sub(self, other: T) -> Option<T> {
        let difference = self - other;
        let fits = if T::MIN == 0 { self >= other } else { (difference > self) == is_negative(other) };
        fits.then_some(difference)
    }

    fn checked_mul(self, other: T) -> Option<T> {
        let product = self * other;
        let fits = self == 0 || (!negates_the_least(other, self) && product / self == other);
        fits.then_some(product)
    }

    fn checked_div(self, other: T) -> Option<T> {
        (other != 0 && !negates_the_least(self, other)).then(|| self / other)
    }

    fn checked_rem(self, other: T) -> Option<T> {
        (other != 0 && !negates_the_least(self, other)).then(|| self % other)
    }

    fn saturating_add(self, other: T) -> T {
        self.checked_add(other).unwrap_or(if is_negative(other) { T::MIN } else { T::MAX })
    }

    fn saturating_sub(self, other: T) -> T {
        self.checked_sub(other).unwrap_or(if is_negative(other) { T::MAX } else { T::MIN })
    }

    fn saturating_mul(self, other: T) -> T {
        self.checked_mul(other).unwrap_or(if is_negative(self) == is_negative(other) { T::MAX } else { T::MIN })
    }

    fn pow(self, exponent: u32) -> T {
        let mut power: T = 1;
        let mut square = self;
        for bit in 0..exponent.min(u32::BITS) {
            if (exponent >> bit) & 1 == 1 {
                power *= square;
            }
            square *= square;
        }
        power
    }

    fn rem_euclid(self, other: T) -> T {
        let remainder = self % other;
        if !is_negative(remainder) {
            remainder
        } else if is_negative(other) {
            remainder - other
        } else {
            remainder + other
        }
    }

    fn div_ceil(self, other: T) -> T {
        let remainder = self % other;
        self / other + (remainder != 0 && is_negative(remainder) == is_negative(other)) as T
    }

    fn is_multiple_of(self, other: T) -> bool {
        if other == 0 { self == 0 } else { self % other == 0 }
    }

    fn cmp(self, other: T) -> Ordering {
        if self < other {
            Ordering::Less
        } else if self > other {
            Ordering::Greater
        } else {
            Ordering::Equal
        }
    }
}

fn is_negative<T>(number: T) -> bool {
    T::MIN != 0 && number < 0
}

/// Whether `number` times or over `factor` is minus the least integer, which does not fit.
fn negates_the_least<T>(number: T, factor: T) -> bool {
    T::MIN != 0 && number == T::MIN && factor + 1 == 0
}
