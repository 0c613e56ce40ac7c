//! An owned array whose element type is known only at run time.

use std::any::Any;
use std::fmt::Debug;

use rowjet_abi::ElementType;

use super::{AnyView, AnyViewMut, RawArray};
use crate::array::host::host_output;
use crate::array::{Element, Layout, View, ViewMut, view, view_mut};
use crate::base::{Error, Location};
use crate::device::Device;
use crate::reduce::Whole;
use crate::resident::{Array, resident_output};

/// Evaluates an expression in which a name stands for the Rust type of an [`ElementType`].
macro_rules! with_element {
    ($element:expr, $T:ident => $body:expr) => {
        with_element!(@arms $element, $T, $body, F64 f64, F32 f32, F16 half::f16, Bf16 half::bf16, I32 i32, I64 i64,
            U8 u8, U32 u32, U64 u64, Usize usize, Bool bool)
    };
    (@arms $element:expr, $T:ident, $body:expr, $($name:ident $ty:ty),*) => {
        match $element {
            $(rowjet_abi::ElementType::$name => {
                type $T = $ty;
                $body
            })*
            _ => unreachable!("every element type is listed"),
        }
    };
}

pub(super) use with_element;

/// An array on the host or the device, of any element type.
#[derive(Debug)]
pub struct AnyArray {
    array: Box<dyn Erased>,
    /// That of the array, kept here so that its shape and strides can be lent.
    layout: Layout,
}

trait Erased: Any + Debug + Send + Sync {
    fn view(&self) -> View<'_>;

    fn view_mut(&mut self) -> ViewMut<'_>;
}

impl<T: Element> Erased for Array<T> {
    fn view(&self) -> View<'_> {
        view::<T, _>(self)
    }

    fn view_mut(&mut self) -> ViewMut<'_> {
        view_mut::<T, _>(self)
    }
}

impl AnyArray {
    /// A row-major copy of any view, wherever that is. A copy from a GPU to a GPU passes through the host.
    pub fn copy_of(device: &Device, location: Location, source: AnyView<'_>) -> Result<Self, Error> {
        with_element!(source.element(), T => {
            let source = source.typed::<T>().expect("a view has its own type");
            Array::<T>::copy_of(device, location, &source).map(Self::from)
        })
    }

    /// The output of this name among the results of parts that have been joined.
    pub fn of_whole(whole: &Whole, name: &str) -> Result<Self, Error> {
        // If there is no such output, asking for it in any type says so.
        let element =
            whole.names().position(|known| known == name).map_or(ElementType::F64, |at| whole.results[at].ty());
        with_element!(element, T => Ok(Array::<T>::Host(whole.output(name)?).into()))
    }

    /// Zeros of shape `batch` followed by `dims`, with each column contiguous.
    pub(super) fn zeros(
        device: &Device,
        location: Location,
        element: ElementType,
        batch: &[usize],
        dims: &[usize],
    ) -> Result<Self, Error> {
        with_element!(element, T => Ok(Self::from(match location {
            Location::Host => Array::<T>::Host(host_output(batch, dims)?),
            Location::Device => Array::<T>::Device(resident_output(device, batch, dims)?),
        })))
    }

    /// A view of the whole array.
    pub fn view(&self) -> AnyView<'_> {
        AnyView(self.array.view())
    }

    /// A mutable view of the whole array.
    pub fn view_mut(&mut self) -> AnyViewMut<'_> {
        AnyViewMut(self.array.view_mut())
    }

    /// Where its elements are, for another library to read and write. The address holds until the array is dropped.
    pub fn raw(&mut self) -> RawArray<'_> {
        RawArray::of(&self.array.view_mut().0, &self.layout)
    }

    /// The array with its type, if that is exactly `T`.
    pub fn into_typed<T: Element>(self) -> Option<Array<T>> {
        (self.array as Box<dyn Any>).downcast().ok().map(|array| *array)
    }
}

impl<T: Element> From<Array<T>> for AnyArray {
    fn from(array: Array<T>) -> Self {
        let layout = view::<T, _>(&array).layout;
        Self { array: Box::new(array), layout }
    }
}
