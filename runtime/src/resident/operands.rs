//! Resident arrays and their views as the operands of a call.

use super::{DeviceArray, DeviceView, DeviceViewMut};
use crate::array::input::{Seal, input, output};
use crate::array::{Element, Input, Output, View, ViewMut};

/// Lets arrays that store one type serve as operands of another.
macro_rules! operands {
    ([$($generics:tt)*] $stored:ty as $seen:ty) => {
        input!([$($generics)*] DeviceArray<$stored> as $seen, |array| array.view().erase());
        output!([$($generics)*] DeviceArray<$stored> as $seen, |array| array.view_mut().erase());
        input!([$($generics)*] DeviceView<'_, $stored> as $seen, |view| view.clone().erase());
        input!([$($generics)*] DeviceViewMut<'_, $stored> as $seen, |view| view.view().erase());
        output!([$($generics)*] DeviceViewMut<'_, $stored> as $seen, |view| view.view_mut().erase());
    };
}

operands!([T: Element,] T as T);
operands!([] u8 as bool);
