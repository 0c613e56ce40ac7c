//! What a user's own kernel is passed.

use rowjet_abi::ElementType;

use crate::array::numbers::words;
use crate::array::{Element, Input, Output, View, view, view_mut};

/// One argument of [`CudaTemplate::launch`](crate::CudaTemplate::launch).
///
/// An array must be on the GPU, and arrives as the address of its first element. The kernel has to know its strides:
/// [`Device::upload`](crate::Device::upload) makes them row-major.
#[derive(Debug)]
#[cfg_attr(not(feature = "cuda"), expect(dead_code))]
pub struct KernelArgument<'a>(pub(crate) Passed<'a>);

/// An argument with its type erased. The element type is the one that the kernel takes it as.
#[derive(Debug)]
#[cfg_attr(not(feature = "cuda"), expect(dead_code))]
pub(crate) enum Passed<'a> {
    /// A number, as its bits extended with zeros.
    Value(ElementType, u64),
    Input(ElementType, View<'a>),
    Output(ElementType, View<'a>),
    Status,
}

impl<'a> KernelArgument<'a> {
    /// A number, for a parameter such as `double`.
    pub fn value<T: Element>(value: T) -> Self {
        let [bits] = words().with(&value).items;
        Self(Passed::Value(T::TYPE, bits))
    }

    /// An array to read, for a parameter such as `const double*`.
    pub fn input<T: Element>(array: &'a (impl Input<T> + ?Sized)) -> Self {
        Self(Passed::Input(T::TYPE, view(array)))
    }

    /// An array to read and write, for a parameter such as `double*`.
    pub fn output<T: Element>(array: &'a mut (impl Output<T> + ?Sized)) -> Self {
        Self(Passed::Output(T::TYPE, view_mut(array).0))
    }

    /// For a parameter `rowjet::Status`, to which the kernel reports refused rows.
    pub fn status() -> Self {
        Self(Passed::Status)
    }
}
