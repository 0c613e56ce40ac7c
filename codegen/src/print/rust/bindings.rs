//! The `Bindings` struct, which makes a program into a model. The pass itself is the runtime's.

use proc_macro2::TokenStream;
use quote::quote;
use rustc_hash::FxHashMap;

use super::interface::Method;
use super::{ident, index, kernels, nested, user_name};
use crate::base::signature::{ArgumentKind, Field};
use crate::kernel::Program;

pub fn items(program: &Program, methods: &[Method]) -> Vec<TokenStream> {
    let orders = match program.model_kernels() {
        Ok(orders) => orders,
        Err(reason) => return unusable(program, &methods[0], reason),
    };
    let arguments = || orders[2].arguments.iter().map(|argument| &argument.field).zip(&methods[0].arguments);
    let positions: FxHashMap<&str, usize> = orders[2].variables().iter().map(String::as_str).zip(0..).collect();
    let variables = |field: &Field| -> Vec<usize> {
        (0..field.count()).filter_map(|number| positions.get(&*field.label(number)).copied()).collect()
    };

    let mut fields = Vec::new();
    let mut holders = Vec::new();
    let mut bounds = Vec::new();
    // The calls on the runtime's `Assembly`, one for each argument.
    let mut steps = Vec::new();
    for (field, exposed) in arguments() {
        let name = user_name(&field.name);
        let ty = ident(field.ty.name());
        let holder = &exposed.holder;
        let own: Vec<_> = variables(field).into_iter().map(index).collect();
        let (docs, field_type) = if !own.is_empty() {
            let uniform = exposed.kind == ArgumentKind::Uniform;
            let method = ident(if uniform { "bound_uniform" } else { "bound" });
            let flattens = field.dims.iter().map(|_| quote!(.flatten()));
            steps.push(quote!(.#method(&[#(#own),*], [self.#name].into_iter() #(#flattens)*)));
            let docs = if uniform { " Free, or one fixed number." } else { " Linear, free or fixed." };
            (docs, nested(quote!(::rowjet_runtime::Binding<'a>), &field.dims))
        } else if exposed.kind == ArgumentKind::Uniform {
            let count = index(field.count());
            let value = nested(&ty, &field.dims);
            steps.push(quote!(.uniform(&rt::words::<#count>().with::<#value>(&self.#name).items)));
            (" As in [`Inputs`].", value)
        } else {
            let method = ident(if exposed.kind == ArgumentKind::Table { "table" } else { "input" });
            steps.push(quote!(.#method::<#ty>(self.#name)));
            holders.push(holder);
            bounds.push(quote!(#holder: Input<#ty> + ::core::marker::Send + ::core::marker::Sync + 'a));
            (" As in [`Inputs`].", quote!(#holder))
        };
        fields.push(quote!(#[doc = #docs] pub #name: #field_type));
    }
    let name = &program.name;
    let modules = orders.map(|kernel| ident(&kernels::module_name(kernel)));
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
                let plans = [#(rt::Plan::of::<kernels::#modules::Code>()),*];
                rt::Assembly::new(#name, &VARIABLES, plans, derivatives) #(#steps)* .finish()
            }
        }
    };
    vec![declaration, implementation]
}

/// A `Bindings` that can be written but gives no model, so that the compiler's error says why.
fn unusable(program: &Program, value: &Method, reason: &str) -> Vec<TokenStream> {
    let message = format!("`{}` cannot be a model: {reason}", program.name);
    let docs = format!(" {message}.");
    let names = value.arguments.iter().map(|exposed| user_name(&exposed.field.name));
    let holders: Vec<_> = value.arguments.iter().map(|exposed| &exposed.holder).collect();
    vec![
        quote! {
            #[doc = #docs]
            #[allow(missing_docs, missing_debug_implementations)]
            pub struct Bindings<#(#holders),*> { #(pub #names: #holders),* }
        },
        quote! {
            #[doc(hidden)]
            #[diagnostic::on_unimplemented(message = #message, label = "this program gives no model")]
            pub trait __Model<'a> {}
        },
        quote! {
            impl<#(#holders),*> Bindings<#(#holders),*> {
                #[doc = #docs]
                pub fn model<'a>(self) -> Result<::rowjet_runtime::Model<'a>, Error> where Self: __Model<'a> {
                    unreachable!("nothing implements the trait")
                }
            }
        },
    ]
}
