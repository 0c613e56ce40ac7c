//! An array whose element type is known only at run time, as the runtime's views need it.

use rowjet_abi::ElementType;
use rowjet_runtime::__private as rt;
use rowjet_runtime::half::{bf16, f16};
use rowjet_runtime::ndarray::ArrayD;

use crate::operands::Bits;

/// Declares [`Array`], from each variant's element type and its conversions from and to bits.
macro_rules! array {
    ($($variant:ident: $ty:ty, $from_bits:expr, $to_bits:expr;)*) => {
        /// An operand of any element type. A `bool` is kept as a byte, so that any value a kernel writes shows.
        pub enum Array {
            $($variant(ArrayD<$ty>),)*
        }

        impl Array {
            pub fn new(ty: ElementType, bits: &Bits) -> Array {
                match ty {
                    $(ElementType::$variant => Array::$variant(bits.mapv($from_bits)),)*
                    ElementType::Bool => Array::new(ElementType::U8, bits),
                    _ => unreachable!("every element type is listed"),
                }
            }

            pub fn bits(&self) -> Bits {
                match self {
                    $(Array::$variant(array) => array.mapv($to_bits),)*
                }
            }

            pub fn view(&self) -> rt::View<'_> {
                match self {
                    $(Array::$variant(array) => rt::view::<$ty, _>(array),)*
                }
            }

            pub fn view_mut(&mut self) -> rt::ViewMut<'_> {
                match self {
                    $(Array::$variant(array) => rt::view_mut::<$ty, _>(array),)*
                }
            }

            /// # Safety
            ///
            /// The views must be used as the input and the output of one operand that a kernel updates.
            pub unsafe fn updated(&mut self) -> (rt::View<'_>, rt::ViewMut<'_>) {
                match self {
                    // SAFETY: the caller vouches for it.
                    $(Array::$variant(array) => unsafe { rt::updated::<$ty, _>(array) },)*
                }
            }
        }
    };
}

array! {
    F64: f64, f64::from_bits, f64::to_bits;
    F32: f32, |bits| f32::from_bits(bits as u32), |number: f32| number.to_bits().into();
    F16: f16, |bits| f16::from_bits(bits as u16), |number: f16| number.to_bits().into();
    Bf16: bf16, |bits| bf16::from_bits(bits as u16), |number: bf16| number.to_bits().into();
    I32: i32, |bits| bits as i32, |number: i32| (number as u32).into();
    I64: i64, |bits| bits as i64, |number: i64| number as u64;
    U8: u8, |bits| bits as u8, u64::from;
    U32: u32, |bits| bits as u32, u64::from;
    U64: u64, |bits| bits, |number| number;
    Usize: usize, |bits| bits as usize, |number: usize| number as u64;
}
