//! The struct that holds a method's results: its fields, how to allocate it, and how to read a derivative.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::interface::{Method, Slot};
use super::{ident, index, user_name};
use crate::kernel::{Entry, Output, Purpose};

pub fn items(method: &Method) -> Vec<TokenStream> {
    if !method.ragged.is_empty() {
        return super::ragged::results(method);
    }
    let is_dense = method.kernel.purpose == Purpose::Dense;
    let result = method.result();
    let holders: Vec<_> = method.outputs.iter().map(|slot| &slot.holder).collect();
    let types: Vec<_> = method.outputs.iter().map(|slot| &slot.ty).collect();
    let names: Vec<_> = method.outputs.iter().map(|slot| user_name(&slot.field.name)).collect();
    let dims = method.outputs.iter().map(|slot| {
        let dims = slot.field.dims.iter().map(|&dim| index(dim));
        quote!(&[#(#dims),*])
    });
    let dims: Vec<_> = dims.collect();
    let generic = method.outputs.iter().any(Slot::is_generic);
    let element = method.element().filter(|_| generic);
    let defaults = types.iter().map(|ty| (!generic).then(|| quote!(= ArrayD<#ty>)));
    let outputs = || method.outputs.iter().zip(&method.kernel.outputs);
    let field_docs = outputs().map(|(slot, output)| {
        let shape: String = slot.field.dims.iter().map(|dim| format!(", {dim}")).collect();
        let what = match output.entries {
            Some(_) if is_dense => "The partials that `dense` lists, in that order".into(),
            Some(_) => format!("A column for each entry of [`{}::{}`]", result, slot.field.name.to_uppercase()),
            None => "The program's result".into(),
        };
        format!(" {what}: `{}` of shape `[batch..{shape}]`.", slot.ty)
    });
    let docs = format!(" What [`Inputs::{}`] computes. Each field can be any [`Output`].", method.kernel.name);
    let blocks =
        || outputs().filter(|_| !is_dense).filter_map(|(slot, output)| Some((slot, output, output.entries()?)));
    let patterns: Vec<_> = blocks().map(|(slot, _, entries)| sparsity(method, slot, entries)).collect();
    let accessors: Vec<_> = blocks().map(|(slot, output, _)| accessors(method, slot, output)).collect();
    // The patterns hang on one instance of the struct, so that `Order2::HESSIAN` needs no type arguments.
    let units = holders.iter().map(|_| quote!(()));
    let mut items = vec![
        quote! {
            #[doc = #docs]
            #[derive(Clone, Copy, Debug, PartialEq)]
            pub struct #result<#(#holders #defaults),*> { #(#[doc = #field_docs] pub #names: #holders),* }
        },
        quote! {
            impl<#element> #result<#(ArrayD<#types>),*> {
                /// Zeros on the host for a batch of this shape, with each column contiguous.
                pub fn zeros(batch: &[usize]) -> Result<Self, Error> {
                    Ok(Self { #(#names: rt::host_output(batch, #dims)?),* })
                }
            }
        },
        quote! {
            impl<#element> #result<#(DeviceArray<#types>),*> {
                /// Zeros on the GPU for a batch of this shape, with each column contiguous.
                pub fn resident(device: &Device, batch: &[usize]) -> Result<Self, Error> {
                    Ok(Self { #(#names: rt::resident_output(device, batch, #dims)?),* })
                }
                /// Copies every field to the host.
                pub fn to_host(&self) -> Result<#result<#(ArrayD<#types>),*>, Error> {
                    Ok(#result { #(#names: self.#names.to_host()?),* })
                }
            }
        },
    ];
    if !patterns.is_empty() {
        items.push(quote!(impl #result<#(#units),*> { #(#patterns)* }));
        items.push(quote!(impl<#(#holders),*> #result<#(#holders),*> { #(#accessors)* }));
    }
    items
}

fn sparsity(method: &Method, slot: &Slot, entries: &[Entry]) -> TokenStream {
    let (name, docs) =
        (ident(&slot.field.name.to_uppercase()), format!(" Which entry each column of `{}` holds.", slot.field.name));
    let pattern = pattern(method, entries);
    quote!(#[doc = #docs] pub const #name: Sparsity = #pattern;)
}

/// The `Sparsity` of some entries.
pub fn pattern(method: &Method, entries: &[Entry]) -> TokenStream {
    let shared = &method.kernel.shared;
    let (variables, outputs) = (index(shared.variables.len()), index(shared.differentiated.len()));
    let outputs = if shared.scalar { quote!(None) } else { quote!(Some(#outputs)) };
    let entries = entries.iter().map(|entry| {
        let indices =
            (!shared.scalar).then_some(&entry.output).into_iter().chain(&entry.variables).map(|&at| index(at));
        quote!(&[#(#indices),*])
    });
    quote!(Sparsity::__new(#outputs, #variables, &[#(#entries),*]))
}

fn accessors(method: &Method, slot: &Slot, output: &Output) -> TokenStream {
    let (result, holder, field) = (method.result(), &slot.holder, ident(&slot.field.name));
    let pattern = ident(&slot.field.name.to_uppercase());
    let Some(rank) = output.rank else {
        return quote! {
            /// One of the chosen partials, by its indices; `None` if it was not chosen or is structurally zero.
            pub fn partial(&self, entry: &[usize]) -> Option<#holder::Column<'_>> where #holder: Block {
                #result::#pattern.column(entry).map(|_| rt::entry(&self.#field, &#result::#pattern, entry))
            }
        };
    };
    let which = (!method.kernel.shared.scalar).then_some("output");
    let indices: Vec<_> = which.into_iter().chain(["i", "j", "k", "l"].into_iter().take(rank)).map(ident).collect();
    let (dense, rank) = (format_ident!("dense_{field}"), index(rank));
    quote! {
        /// One entry for every row; zero if it is structurally zero. Like indexing, it panics outside the tensor.
        pub fn #field(&self, #(#indices: usize),*) -> #holder::Column<'_> where #holder: Block {
            rt::entry(&self.#field, &#result::#pattern, &[#(#indices),*])
        }
        /// Every entry, as a row-major array with the batch's axes first.
        pub fn #dense(&self) -> ArrayD<#holder::Element> where #holder: Block {
            rt::tensors(&self.#field, &#result::#pattern, #rank)
        }
    }
}
