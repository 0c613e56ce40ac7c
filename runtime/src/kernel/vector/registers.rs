//! Macros that implement the vector traits with an instruction set's intrinsics.
//!
//! The module that uses them defines `with_features!`, which gives a function that instruction set.

/// Trait methods whose bodies may use the instruction set. The first parameter of each stands for `self`.
///
/// A safe trait method cannot have target features, so each calls a function that does. An optimised build inlines both.
/// An unoptimised one does not, which keeps its code short.
macro_rules! methods {
    ($(fn $name:ident$(<$generic:ident>)?($this:tt: $this_ty:ty $(, $parameter:ident: $ty:ty)*) -> $result:ty $body:block)*) => {$(
        #[inline]
        fn $name$(<$generic: super::Simd>)?(self $(, $parameter: $ty)*) -> $result {
            with_features! {
                #[inline]
                fn inner($this: $this_ty $(, $parameter: $ty)*) -> $result $body
            }
            // SAFETY: `self` exists, so the processor has its instructions.
            unsafe { inner(self $(, $parameter)*) }
        }
    )*};
}

/// The items of [`Simd`](super::Simd) that are the same for every instruction set.
macro_rules! common_items {
    () => {
        type Along = Self;

        #[inline(always)]
        fn along(self) -> Self {
            self
        }

        #[inline(always)]
        fn apart(self, part: impl FnOnce()) {
            with_features! {
                #[inline(never)]
                fn run(part: impl FnOnce()) {
                    super::align_stack();
                    part()
                }
            }
            // SAFETY: `self` exists, so the processor has its instructions.
            unsafe { run(part) }
        }
    };
}

/// An array with the result of a function for each of some registers. The operands are arrays of registers.
macro_rules! each {
    ([$($at:tt)*] $function:expr, $a:expr) => {
        [$($function($a[$at])),*]
    };
    ([$($at:tt)*] $function:expr, $a:expr, $b:expr) => {
        [$($function($a[$at], $b[$at])),*]
    };
    ([$($at:tt)*] $function:expr, $a:expr, $b:expr, $c:expr) => {
        [$($function($a[$at], $b[$at], $c[$at])),*]
    };
}

/// Binary operators of a vector that is an array of registers, each applied register by register.
macro_rules! operators {
    ($vector:ident $registers:tt: $($operator:ident::$method:ident = $function:expr),* $(,)?) => {$(
        impl std::ops::$operator for $vector {
            type Output = $vector;

            methods! {
                fn $method(a: $vector, b: $vector) -> $vector { $vector(each!($registers $function, a.0, b.0)) }
            }
        }
    )*};
}

/// [`Float`](super::Float) and negation for such a vector.
macro_rules! float {
    ($vector:ident $registers:tt: bits = $bits:ident($to_bits:expr), mul_add = $mul_add:expr, lesser = $lesser:expr,
     greater = $greater:expr, neg = $neg:expr, abs = $abs:expr, sqrt = $sqrt:expr $(,)?) => {
        impl std::ops::Neg for $vector {
            type Output = $vector;

            methods! {
                fn neg(a: $vector) -> $vector { $vector(each!($registers $neg, a.0)) }
            }
        }

        impl super::Float for $vector {
            type Bits = $bits;

            methods! {
                fn fma<S>(a: $vector, b: $vector, c: $vector) -> $vector {
                    $vector(each!($registers $mul_add, a.0, b.0, c.0))
                }
                fn if_less_than(a: $vector, b: $vector) -> $vector { $vector(each!($registers $lesser, a.0, b.0)) }
                fn if_greater_than(a: $vector, b: $vector) -> $vector { $vector(each!($registers $greater, a.0, b.0)) }
                fn abs(a: $vector) -> $vector { $vector(each!($registers $abs, a.0)) }
                fn sqrt(a: $vector) -> $vector { $vector(each!($registers $sqrt, a.0)) }
                fn to_bits(a: $vector) -> $bits { $bits(each!($registers $to_bits, a.0)) }
            }
        }
    };
}

/// [`Vector`](super::Vector) for such a vector. `mask` makes a `Mask` from its registers, and `$registers_of` undoes that.
///
/// `keep` is a select whose second side is zero, and is given only where that has a cheaper instruction.
macro_rules! vector {
    ($vector:ident $registers:tt: lane = $lane:ty, mask = $mask:expr, $registers_of:ident, select = $select:expr,
     eq = $($comparisons:tt)*) => {
        vector!($vector $registers: lane = $lane, mask = $mask, $registers_of, select = $select,
            // SAFETY: any bits are a register.
            keep = |mask, a| $select(mask, a, unsafe { std::mem::zeroed() }),
            eq = $($comparisons)*);
    };
    ($vector:ident $registers:tt: lane = $lane:ty, mask = $mask:expr, $registers_of:ident, select = $select:expr,
     keep = $keep:expr, eq = $eq:expr, lt = $lt:expr, le = $le:expr $(,)?) => {
        // SAFETY: it is a transparent array of registers, which hold its lanes in order and nothing else.
        unsafe impl super::Vector for $vector {
            type Lane = $lane;
            type Mask = Mask;

            methods! {
                fn where_or(a: $vector, mask: Mask, b: $vector) -> $vector {
                    $vector(each!($registers $select, mask.$registers_of, a.0, b.0))
                }
                fn where_or_zero(a: $vector, mask: Mask) -> $vector {
                    $vector(each!($registers $keep, mask.$registers_of, a.0))
                }
                fn eq(a: $vector, b: $vector) -> Mask { $mask(each!($registers $eq, a.0, b.0)) }
                fn lt(a: $vector, b: $vector) -> Mask { $mask(each!($registers $lt, a.0, b.0)) }
                fn le(a: $vector, b: $vector) -> Mask { $mask(each!($registers $le, a.0, b.0)) }
            }
        }
    };
}

/// [`Integer`](super::Integer) for such a vector.
macro_rules! integer {
    ($vector:ident $registers:tt: float = $float:ident($to_float:expr), mask = $mask:expr, shl = $shl:expr,
     shr = $shr:expr, shr_signed = $shr_signed:expr, lt_signed = $lt_signed:expr $(,)?) => {
        impl super::Integer for $vector {
            type Float = $float;

            methods! {
                fn shl(a: $vector, b: $vector) -> $vector { $vector(each!($registers $shl, a.0, b.0)) }
                fn shr(a: $vector, b: $vector) -> $vector { $vector(each!($registers $shr, a.0, b.0)) }
                fn shr_signed(a: $vector, b: $vector) -> $vector { $vector(each!($registers $shr_signed, a.0, b.0)) }
                fn lt_signed(a: $vector, b: $vector) -> Mask { $mask(each!($registers $lt_signed, a.0, b.0)) }
                fn to_float(a: $vector) -> $float { $float(each!($registers $to_float, a.0)) }
            }
        }
    };
}

/// Declares vectors as arrays of registers.
macro_rules! registers {
    ($($vector:ident: $registers:ty;)*) => {$(
        #[derive(Clone, Copy, Debug)]
        #[repr(transparent)]
        pub struct $vector($registers);
    )*};
}
