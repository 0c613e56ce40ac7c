//! The methods of a program with `taylor(x)`. They only name its kernels and arguments: the runtime arranges the calls.

use proc_macro2::{Literal, TokenStream};
use quote::quote;

use super::calls::{self, implementation};
use super::interface::Method;
use super::{index, user_name};
use crate::base::signature::ArgumentKind;

/// From the program's value, and its Taylor kernels in their order.
pub fn methods(value: &Method, kernels: &[Method]) -> Option<TokenStream> {
    let (first, vector) = (kernels.first()?, value.kernel.shared.vector?);
    let tables = value.arguments.iter().filter(|slot| slot.kind == ArgumentKind::Table).map(|slot| {
        let (name, ty) = (user_name(&slot.field.name), &slot.ty);
        quote!(rt::view::<#ty, _>(&self.#name))
    });
    let position = vector_table(value);
    let (codes, words) = (kernels.iter().map(Method::plan), calls::uniform_words(value));
    let call = quote! {
        let call = rt::TaylorCall {
            kernels: [#(#codes),*],
            tables: &[#(#tables),*],
            uniforms: &#words,
            vector: #position,
        };
    };
    let (x, y, element) = (&value.arguments[vector].ty, &first.outputs[0].ty, value.element());
    let directions = quote!(directions: &rt::Directions<'_, #x>);
    Some(implementation(value, |bounds| {
        quote! {
            /// Computes the coefficients of f(x + εv) to order 2 for each direction v, into new arrays on the host.
            pub fn taylor<#element>(&self, device: &Device, #directions)
                -> Result<Evaluated<rt::Taylor<ArrayD<#y>>>, Error> where #(#bounds),*
            { #call call.taylor(device, directions) }
            /// Computes those coefficients into the caller's buffers on the host or the device.
            pub fn taylor_into<#element>(&self, device: &Device, #directions, out: &mut rt::Taylor<impl Output<#y>>)
                -> Result<Placement, Error> where #(#bounds),*
            { #call call.taylor_into::<#x, #y>(device, directions, out) }
            /// Computes the second derivative in each variable, into a new array on the host.
            pub fn hessian_diagonal<#element>(&self, device: &Device)
                -> Result<Evaluated<ArrayD<#y>>, Error> where #(#bounds),*
            { #call call.hessian_diagonal(device) }
            /// Computes those derivatives into the caller's buffer on the host or the device.
            pub fn hessian_diagonal_into<#element>(&self, device: &Device, out: &mut (impl Output<#y> + ?Sized))
                -> Result<Placement, Error> where #(#bounds),*
            { #call call.hessian_diagonal_into::<#y>(device, out) }
            /// Estimates the Laplacian as the mean of the second derivatives along the directions.
            pub fn laplacian<#element>(&self, device: &Device, #directions)
                -> Result<Evaluated<rt::Laplacian>, Error> where #(#bounds),*
            { #call call.laplacian(device, directions, None) }
            /// Estimates the Laplacian with a guess at the Hessian's diagonal as control variate.
            pub fn laplacian_with_control<#element>(&self, device: &Device, #directions, diagonal: impl Input<#x>)
                -> Result<Evaluated<rt::Laplacian>, Error> where #(#bounds),*
            { #call call.laplacian(device, directions, Some(rt::view::<#x, _>(&diagonal))) }
        }
    }))
}

/// Which of a kernel's tables is the vector.
pub fn vector_table(Method { kernel, .. }: &Method) -> Literal {
    index(kernel.arguments_of(ArgumentKind::Table).take_while(|(at, _)| Some(*at) != kernel.shared.vector).count())
}
