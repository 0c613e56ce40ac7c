//! The `Bindings` struct, which makes a program into a model. The pass itself is the runtime's.

use proc_macro2::TokenStream;
use quote::quote;
use rustc_hash::FxHashMap;

use super::interface::Method;
use super::{ident, index, kernels, nested, user_name};
use crate::base::number::Scalar;
use crate::base::signature::{ArgumentKind, Field};
use crate::kernel::{Kernel, Program, Purpose};

/// Nothing, unless the program or its `f64` instance can be a model.
pub fn items(program: &Program, methods: &[Method]) -> Vec<TokenStream> {
    let Some(orders) = orders(program).filter(|orders| !orders[0].is_ragged()) else { return Vec::new() };
    let arguments = || orders[2].arguments.iter().map(|argument| &argument.field).zip(&methods[0].arguments);
    let positions: FxHashMap<&str, usize> = orders[2].variables().iter().map(String::as_str).zip(0..).collect();
    let variables = |field: &Field| -> Vec<usize> {
        (0..field.count()).filter_map(|number| positions.get(&*field.label(number)).copied()).collect()
    };
    if positions.is_empty() || arguments().any(|(field, _)| field.ty != Scalar::F64 && !variables(field).is_empty()) {
        return Vec::new();
    }

    let (mut fields, mut holders, mut bounds, mut steps) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (field, slot) in arguments() {
        let (name, ty, holder) = (user_name(&field.name), ident(field.ty.name()), &slot.holder);
        let own: Vec<_> = variables(field).into_iter().map(index).collect();
        let (docs, field_type) = if !own.is_empty() {
            let uniform = slot.kind == ArgumentKind::Uniform;
            let method = ident(if uniform { "bound_uniform" } else { "bound" });
            let flattens = field.dims.iter().map(|_| quote!(.flatten()));
            steps.push(quote!(.#method(&[#(#own),*], [self.#name].into_iter() #(#flattens)*)));
            let docs = if uniform { " Free, or one fixed number." } else { " Linear, free or fixed." };
            (docs, nested(quote!(::rowjet_runtime::Binding<'a>), &field.dims))
        } else if slot.kind == ArgumentKind::Uniform {
            let (count, value) = (index(field.count()), nested(&ty, &field.dims));
            steps.push(quote!(.uniform(&rt::words::<#count>().with::<#value>(&self.#name).items)));
            (" As in [`Inputs`].", value)
        } else {
            let method = ident(if slot.kind == ArgumentKind::Table { "table" } else { "input" });
            steps.push(quote!(.#method::<#ty>(self.#name)));
            holders.push(holder);
            bounds.push(quote!(#holder: Input<#ty> + ::core::marker::Send + ::core::marker::Sync + 'a));
            (" As in [`Inputs`].", quote!(#holder))
        };
        fields.push(quote!(#[doc = #docs] pub #name: #field_type));
    }
    let (name, modules) = (&program.name, orders.map(|kernel| ident(&kernels::module_name(kernel))));
    let docs = format!(" The arguments of `{name}` as a model, with those in `wrt` bound to coefficients.");
    let declaration = quote! {
        #[doc = #docs]
        #[derive(Clone, Debug)]
        pub struct Bindings<'a, #(#holders),*> { #(#fields),* }
    };
    let implementation = quote! {
        impl<'a, #(#bounds),*> Bindings<'a, #(#holders),*> {
            /// Checks the bindings and the shapes, and gives the total over the rows as a function of the coefficients.
            #[inline]
            pub fn model(self) -> Result<::rowjet_runtime::Model<'a>, Error> {
                let derivatives = [&[Order1::GRADIENT][..], &[Order2::GRADIENT, Order2::HESSIAN]];
                rt::Assembly::new::<#(kernels::#modules::Code),*>(#name, &VARIABLES, derivatives) #(#steps)* .finish()
            }
        }
    };
    vec![declaration, implementation]
}

/// The kernels of orders 0 to 2, of a row-wise program whose only result is one `f64`.
fn orders(program: &Program) -> Option<[&Kernel; 3]> {
    let own = || program.kernels.iter().filter(|kernel| kernel.element().is_none_or(|element| element == Scalar::F64));
    let of = |order| own().find(|kernel| kernel.purpose == Purpose::Order(order));
    let orders = [of(0)?, of(1)?, of(2)?];
    let [result] = &orders[0].outputs[..] else { return None };
    let is_scalar = result.field.ty == Scalar::F64 && result.field.dims.is_empty() && result.updates.is_none();
    (is_scalar && !orders[0].is_block()).then_some(orders)
}
