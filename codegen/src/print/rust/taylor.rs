//! The methods of a program with `taylor(x)`. They only name its kernels and arguments: the runtime arranges the calls.

use proc_macro2::TokenStream;
use quote::quote;

use super::calls::{self, implementation};
use super::interface::{Exposed, Method};
use super::{ident, index, user_name};
use crate::base::signature::ArgumentKind;
use crate::kernel::Kernel;

/// From the method of the program's value, and those of its Taylor kernels.
pub fn methods(value: &Method, kernels: &[Method]) -> Option<TokenStream> {
    let x = &value.arguments[value.kernel.shared.vector?].ty;
    let y = &value.outputs[0].ty;
    let element = value.element();
    let call = call(value, kernels)?;
    let directions = quote!(directions: &rt::Directions<'_, #x>);
    let has_rows = value.arguments.iter().any(Exposed::is_input);
    let estimate = if has_rows { quote!(laplacians) } else { quote!(laplacian) };
    let estimates = if has_rows { quote!(ArrayD<rt::Laplacian>) } else { quote!(rt::Laplacian) };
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
                -> Result<Evaluated<#estimates>, Error> where #(#bounds),*
            { #call call.#estimate(device, directions, None) }
            /// Estimates the Laplacian with a guess at the Hessian's diagonal as control variate.
            pub fn laplacian_with_control<#element>(&self, device: &Device, #directions, diagonal: impl Input<#x>)
                -> Result<Evaluated<#estimates>, Error> where #(#bounds),*
            { #call call.#estimate(device, directions, Some(rt::view::<#x, _>(&diagonal))) }
        }
    }))
}

/// The statement that declares `call`.
fn call(value: &Method, kernels: &[Method]) -> Option<TokenStream> {
    let view = |exposed: &Exposed| {
        let name = user_name(&exposed.field.name);
        let ty = &exposed.ty;
        quote!(rt::view::<#ty, _>(&self.#name))
    };
    let inputs = value.arguments.iter().filter(|exposed| exposed.is_input()).map(view);
    let tables = value.arguments.iter().filter(|exposed| exposed.kind == ArgumentKind::Table).map(view);
    let uniforms = calls::uniform_words(value);
    let vector = vector(value.kernel)?;
    let names = kernels.iter().map(|method| ident(&method.kernel.name));
    let plans = kernels.iter().map(Method::plan);
    Some(quote! {
        let call = rt::TaylorCall {
            kernels: rt::TaylorKernels { #(#names: #plans),* },
            inputs: &[#(#inputs),*],
            tables: &[#(#tables),*],
            uniforms: &#uniforms,
            vector: #vector,
        };
    })
}

/// Which operand is the `x` of `taylor(x)`, if the program has one.
pub fn vector(kernel: &Kernel) -> Option<TokenStream> {
    let argument = kernel.shared.vector?;
    let operands = kernel.operands();
    let position_in = |arguments: &[usize]| arguments.iter().position(|&other| other == argument).map(index);
    let table = position_in(&operands.table_arguments).map(|position| quote!(rt::Vector::Table(#position)));
    table.or_else(|| position_in(&operands.input_arguments).map(|position| quote!(rt::Vector::Input(#position))))
}
