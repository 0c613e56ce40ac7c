//! This module's arrays and their views as the operands of a call.

use super::{Array, ArrayView, ArrayViewMut, DeviceArray, DeviceView, DeviceViewMut};
use crate::array::input::{Seal, input, output};
use crate::array::{Element, Input, Output, View, ViewMut, view, view_mut};

/// Lets arrays that store one type serve as operands of another.
macro_rules! operands {
    ([$($generics:tt)*] $stored:ty as $seen:ty) => {
        input!([$($generics)*] DeviceArray<$stored> as $seen, |array| array.view().erase());
        output!([$($generics)*] DeviceArray<$stored> as $seen, |array| array.view_mut().erase());
        input!([$($generics)*] Array<$stored> as $seen, |array| match array {
            Array::Host(array) => view::<$seen, _>(array),
            Array::Device(array) => view::<$seen, _>(array),
        });
        output!([$($generics)*] Array<$stored> as $seen, |array| match array {
            Array::Host(array) => view_mut::<$seen, _>(array),
            Array::Device(array) => view_mut::<$seen, _>(array),
        });
        views!([$($generics)*] DeviceView, DeviceViewMut, $stored as $seen);
        views!([$($generics)*] ArrayView, ArrayViewMut, $stored as $seen);
    };
}

macro_rules! views {
    ([$($generics:tt)*] $view:ident, $view_mut:ident, $stored:ty as $seen:ty) => {
        input!([$($generics)*] $view<'_, $stored> as $seen, |view| view.clone().erase());
        input!([$($generics)*] $view_mut<'_, $stored> as $seen, |view| view.view().erase());
        output!([$($generics)*] $view_mut<'_, $stored> as $seen, |view| view.view_mut().erase());
    };
}

operands!([T: Element,] T as T);
operands!([] u8 as bool);
