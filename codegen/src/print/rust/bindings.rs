//! The `Bindings` struct, which makes a program into a model. The pass itself is the runtime's.

use heck::ToUpperCamelCase;
use proc_macro2::TokenStream;
use quote::quote;
use rustc_hash::FxHashMap;

use super::interface::Method;
use super::{ident, index, kernels, nested, user_name};
use crate::base::signature::{ArgumentKind, Field};
use crate::kernel::{Kernel, ModelKernels, Program};

pub fn items(program: &Program, methods: &[Method]) -> Vec<TokenStream> {
    let kernels = match program.model_kernels() {
        Ok(kernels) => kernels,
        Err(reason) => return unusable(program, &methods[0], reason),
    };
    let value = kernels.orders[0];
    let arguments = || value.arguments.iter().map(|argument| &argument.field).zip(&methods[0].arguments);
    let labels = labels(value);
    let positions: FxHashMap<&str, usize> = labels.iter().map(String::as_str).zip(0..).collect();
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
            let docs = match exposed.kind {
                ArgumentKind::Uniform => " Free, or one fixed number.",
                ArgumentKind::Row => " Any binding over the rows.",
                _ => " Any binding over the observations of all groups.",
            };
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
                rt::Assembly::new(&MODEL) #(#steps)* .finish()
            }
        }
    };
    vec![declaration, implementation, code(name, &labels, &kernels)]
}

/// Each number or slice that takes a binding, in the order of `wrt`.
fn labels(value: &Kernel) -> Vec<String> {
    if !value.shared.is_by_argument {
        return value.variables().to_vec();
    }
    let fields = value.wrt().iter().map(|&position| &value.arguments[position].field);
    fields.flat_map(|field| (0..field.count()).map(|number| field.label(number))).collect()
}

/// The constant that tells the runtime of a model's kernels.
fn code(name: &str, labels: &[String], kernels: &ModelKernels<'_>) -> TokenStream {
    let describe = |kernel: &Kernel| {
        let module = ident(&kernels::module_name(kernel));
        let result = ident(&kernel.name.to_upper_camel_case());
        let blocks = kernel.outputs.iter().filter(|output| output.entries.is_some());
        let patterns = blocks.map(|output| ident(&output.field.name.to_uppercase()));
        quote!((rt::Plan::of::<kernels::#module::Code>(), &[#(#result::#patterns),*]))
    };
    let orders = kernels.orders.iter().copied().map(describe);
    let contractions =
        kernels.contractions.map(|kernel| kernel.map(describe).map_or(quote!(None), |it| quote!(Some(#it))));
    let has_groups = kernels.orders[0].shared.is_by_argument;
    quote! {
        const MODEL: rt::ModelCode = rt::ModelCode {
            name: #name,
            variables: &[#(#labels),*],
            orders: &[#(#orders),*],
            contractions: [#(#contractions),*],
            has_groups: #has_groups,
        };
    }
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
