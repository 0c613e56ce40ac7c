//! Arrays that the partials need parts of, on the host or the device.

use crate::DeviceArray;
use crate::ndarray::{ArrayBase, ArrayViewD, ArrayViewMutD, Data, DataMut, Dimension};
use crate::runtime::{DeviceView, DeviceViewMut, Element};

/// An ndarray array or view, a `Vec`, or a [`DeviceArray`] or view of one. It cannot be implemented outside this crate.
pub trait Array<T> {
    #[doc(hidden)]
    fn __view(&self) -> View<'_, T>;
}

/// An [`Array`] that can be written.
pub trait ArrayMut<T> {
    #[doc(hidden)]
    fn __view_mut(&mut self) -> ViewMut<'_, T>;
}

pub enum View<'a, T> {
    Host(ArrayViewD<'a, T>),
    Resident(DeviceView<'a, T>),
}

pub enum ViewMut<'a, T> {
    Host(ArrayViewMutD<'a, T>),
    Resident(DeviceViewMut<'a, T>),
}

impl<T: Element, S: Data<Elem = T>, D: Dimension> Array<T> for ArrayBase<S, D, T> {
    fn __view(&self) -> View<'_, T> {
        View::Host(self.view().into_dyn())
    }
}

impl<T: Element> Array<T> for Vec<T> {
    fn __view(&self) -> View<'_, T> {
        View::Host(crate::ndarray::aview1(self).into_dyn())
    }
}

impl<T: Element> Array<T> for DeviceArray<T> {
    fn __view(&self) -> View<'_, T> {
        View::Resident(self.view())
    }
}

impl<T: Element> Array<T> for DeviceView<'_, T> {
    fn __view(&self) -> View<'_, T> {
        View::Resident(self.clone())
    }
}

impl<T: Element, S: DataMut<Elem = T>, D: Dimension> ArrayMut<T> for ArrayBase<S, D, T> {
    fn __view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut::Host(self.view_mut().into_dyn())
    }
}

impl<T: Element> ArrayMut<T> for DeviceArray<T> {
    fn __view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut::Resident(self.view_mut())
    }
}

impl<T: Element> ArrayMut<T> for DeviceViewMut<'_, T> {
    fn __view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut::Resident(self.view_mut())
    }
}
