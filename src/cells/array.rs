//! The bounds on the arrays that the partials take parts of.

use crate::runtime::{Input, Output};

/// An array on the host or the device. Every [`Input`] is one, and nothing else can be.
pub trait Array<T>: Input<T> {}

/// An array that can be written. Every [`Output`] is one, and nothing else can be.
pub trait ArrayMut<T>: Output<T> {}

impl<T, I: Input<T> + ?Sized> Array<T> for I {}

impl<T, O: Output<T> + ?Sized> ArrayMut<T> for O {}
