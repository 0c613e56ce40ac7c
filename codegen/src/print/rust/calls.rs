//! The `Inputs` struct, its methods, and the functions for one row.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::interface::{Method, Slot};
use super::{ident, index, nested, user_name};
use crate::base::signature::{ArgumentKind, Axes};
use crate::kernel::{Program, Purpose};
use crate::print::names::Names;

/// Whether a field of `Inputs` has a type parameter. A uniform of a fixed type is simply that type.
fn is_held(slot: &Slot) -> bool {
    slot.kind != ArgumentKind::Uniform || slot.is_generic()
}

/// The type of one row's value.
fn row_type(slot: &Slot) -> TokenStream {
    nested(&slot.ty, &slot.field.dims)
}

/// What must hold of whatever is passed for an argument.
fn bound(slot: &Slot) -> TokenStream {
    let (holder, ty, value) = (&slot.holder, &slot.ty, row_type(slot));
    if slot.kind == ArgumentKind::Uniform {
        quote!(#holder: ::core::borrow::Borrow<#value>)
    } else if slot.updated {
        quote!(#holder: Output<#ty>)
    } else {
        quote!(#holder: Input<#ty>)
    }
}

pub fn inputs(program: &Program, methods: &[Method]) -> TokenStream {
    let slots = &methods[0].arguments;
    let holders = slots.iter().filter(|slot| is_held(slot)).map(|slot| &slot.holder);
    let fields = slots.iter().map(|slot| {
        let (name, holder) = (user_name(&slot.field.name), &slot.holder);
        let value = slot.field.dims.iter().rev().fold(slot.ty.to_string(), |inner, dim| format!("[{inner}; {dim}]"));
        let unit = if methods[0].kernel.is_block() { "element of the block" } else { "row" };
        let docs = match (slot.kind, slot.axes) {
            (ArgumentKind::Uniform, _) => format!(" One `{value}` for the whole batch."),
            (ArgumentKind::Slice, _) => format!(" A slice of `{value}` for each row: shape `[batch.., len]`."),
            (ArgumentKind::Table, Axes::Columns) => {
                format!(" A table of `{value}` for each column: shape `[len, columns]`.")
            }
            (ArgumentKind::Table, _) => format!(" A table of `{value}` that all rows share."),
            (_, Axes::Rows) => format!(" One `{value}` for each row of the block."),
            (_, Axes::Columns) => format!(" One `{value}` for each column of the block."),
            _ => format!(" One `{value}` for each {unit}{}.", if slot.updated { ", updated in place" } else { "" }),
        };
        let ty = if is_held(slot) { quote!(#holder) } else { row_type(slot) };
        quote!(#[doc = #docs] pub #name: #ty)
    });
    let docs = format!(" The arguments of `{}` for a batch of rows. Their shapes broadcast as in NumPy.", program.name);
    quote! {
        #[doc = #docs]
        #[derive(Clone, Copy, Debug)]
        pub struct Inputs<#(#holders),*> { #(#fields),* }
    }
}

pub fn batch_methods(methods: &[Method]) -> TokenStream {
    implementation(&methods[0], |bounds| methods.iter().map(|method| batch_method(method, bounds)).collect())
}

/// An `impl` of `Inputs`, from the value's method. `functions` is given the bounds that depend on the element type.
pub fn implementation(value: &Method, functions: impl FnOnce(&[TokenStream]) -> TokenStream) -> TokenStream {
    let held: Vec<&Slot> = value.arguments.iter().filter(|slot| is_held(slot)).collect();
    let holders: Vec<_> = held.iter().map(|slot| &slot.holder).collect();
    let parameters =
        held.iter().zip(&holders).map(|(slot, holder)| if slot.is_generic() { quote!(#holder) } else { bound(slot) });
    let bounds: Vec<TokenStream> = held.iter().filter(|slot| slot.is_generic()).map(|slot| bound(slot)).collect();
    let functions = functions(&bounds);
    quote!(impl<#(#parameters),*> Inputs<#(#holders),*> { #functions })
}

fn summary(method: &Method) -> String {
    match method.kernel.purpose {
        Purpose::Order(0) => "the value".into(),
        Purpose::Order(1) => "the value and its first derivatives".into(),
        Purpose::Order(order) => format!("the value and its derivatives to order {order}"),
        Purpose::Contraction(2) => "the Hessian times the direction `u`".into(),
        Purpose::Contraction(3) => "the third derivative contracted with the direction `u`".into(),
        Purpose::Contraction(_) => "the fourth derivative contracted with the directions `u` and `v`".into(),
        Purpose::Chosen => "the value and the chosen partials".into(),
        Purpose::Dense => "the listed partials".into(),
        Purpose::Taylor(_) => unreachable!("these kernels have methods of their own"),
    }
}

fn batch_method(method: &Method, bounds: &[TokenStream]) -> TokenStream {
    let (result, element, code) = (method.result(), method.element(), method.code());
    let own = method.arguments.len() - method.kernel.purpose.directions();
    let directions = method.arguments[own..].iter().map(|slot| {
        let (name, ty) = (ident(&slot.field.name), &slot.ty);
        quote!(#name: impl Input<#ty>,)
    });
    let directions: TokenStream = directions.collect();
    let of_kind = |kind| method.arguments.iter().enumerate().filter(move |(_, slot)| slot.kind == kind);
    let pair = |position: usize| {
        let name = format_ident!("updated_{position}");
        (quote!(#name.0), quote!(#name.1), name)
    };
    let updated = || method.arguments.iter().enumerate().filter(|(_, slot)| slot.updated);
    let borrows = updated().map(|(position, Slot { ty, field, .. })| {
        let (name, field) = (pair(position).2, user_name(&field.name));
        quote!(let #name = rt::updated::<#ty, _>(&mut self.#field);)
    });
    let receiver = if method.kernel.updates() > 0 { quote!(&mut self) } else { quote!(&self) };
    let views = |kind| {
        of_kind(kind).map(|(position, slot)| {
            let (name, ty) = (user_name(&slot.field.name), &slot.ty);
            match (slot.updated, position < own) {
                (true, _) => pair(position).0,
                (_, true) => quote!(rt::view::<#ty, _>(&self.#name)),
                (_, false) => quote!(rt::view::<#ty, _>(&#name)),
            }
        })
    };
    let (inputs, tables) = (views(ArgumentKind::Row).chain(views(ArgumentKind::Slice)), views(ArgumentKind::Table));
    let words = uniform_words(method);
    if !method.ragged.is_empty() {
        let arguments = quote!(let (numbers, inputs, tables) = (#words, [#(#inputs),*], [#(#tables),*]););
        return super::ragged::methods(method, bounds, &arguments);
    }
    let call = quote! {
        let words = <#code as rt::Compiled>::prepare(&#words);
        #(#borrows)*
        let call = rt::Call {
            kernel: <#code as rt::Compiled>::kernel(),
            inputs: &[#(#inputs),*],
            tables: &[#(#tables),*],
            uniforms: words.as_ref(),
        };
    };
    let (holders, types): (Vec<_>, Vec<_>) = method.outputs.iter().map(|slot| (&slot.holder, &slot.ty)).unzip();
    let fields = method.outputs.iter().map(|slot| user_name(&slot.field.name));
    let updates = updated().map(|(position, _)| pair(position).1);
    let outputs = quote!(&mut [#(rt::view_mut::<#types, _>(&mut out.#fields),)* #(#updates),*]);
    // A method that allocates its results, and its twin that fills the caller's.
    let twins = |name: String, docs: String, parameter: TokenStream, shape: TokenStream, run: TokenStream| {
        let (name, into) = (ident(&name), format_ident!("{name}_into"));
        let into_docs = format!("{docs}, into the caller's buffers on the host or the device.");
        let docs = format!("{docs}, into new arrays on the host.");
        quote! {
            #[doc = #docs]
            pub fn #name<#element>(#receiver, device: &Device, #directions #parameter)
                -> Result<Evaluated<#result<#(ArrayD<#types>),*>>, Error> where #(#bounds),*
            {
                #call
                let mut out = #result::zeros(&#shape?)?;
                let placement = #run?;
                Ok(rt::evaluated(out, placement))
            }
            #[doc = #into_docs]
            pub fn #into<#element #(#holders: Output<#types>),*>(
                #receiver, device: &Device, #directions #parameter out: &mut #result<#(#holders),*>
            ) -> Result<Placement, Error> where #(#bounds),*
            {
                #call
                #run
            }
        }
    };
    let (name, what) = (&method.kernel.name, summary(method));
    let stored = twins(
        name.clone(),
        format!(" Computes {what} for every row"),
        quote!(),
        quote!(call.batch()),
        quote!(call.run(device, #outputs)),
    );
    let reduced = (!method.outputs.is_empty()).then(|| {
        let docs = format!(" Reduces {what} over the rows, without storing them");
        let (shape, run) = (quote!(call.reduced_batch(reduce)), quote!(call.reduce(device, reduce, #outputs)));
        twins(format!("{name}_reduced"), docs, quote!(reduce: Reduce,), shape, run)
    });
    let reductions = [
        ("count", " Counts the rows that are true, without storing them.", quote!(u64), quote!(call.count(device))),
        (
            "any",
            " Whether any row is true; false if there are none.",
            quote!(bool),
            quote!(Ok(call.count(device)?.map(|count| count > 0))),
        ),
        ("all", " Whether every row is true; true if there are none.", quote!(bool), quote!(rt::all(&call, device))),
    ];
    let reductions = reductions.into_iter().filter(|_| method.kernel.is_countable()).map(|(name, docs, ty, body)| {
        let name = ident(name);
        quote! {
            #[doc = #docs]
            pub fn #name<#element>(&self, device: &Device) -> Result<Evaluated<#ty>, Error> where #(#bounds),* { #call #body }
        }
    });
    quote!(#stored #reduced #(#reductions)*)
}

/// The numbers of the uniform arguments in `self`.
pub fn uniform_words(method: &Method) -> TokenStream {
    let uniforms = method.arguments.iter().filter(|slot| slot.kind == ArgumentKind::Uniform);
    gathered("words", uniforms.map(|slot| (slot, borrowed_uniform(slot))).collect())
}

/// A reference to the value of a uniform argument in `self`.
pub fn borrowed_uniform(slot: &Slot) -> TokenStream {
    let name = user_name(&slot.field.name);
    if slot.is_generic() { quote!(::core::borrow::Borrow::borrow(&self.#name)) } else { quote!(&self.#name) }
}

/// An array with one item for each number of some references.
fn gathered(start: &str, values: Vec<(&Slot, TokenStream)>) -> TokenStream {
    let (start, count) = (ident(start), index(values.iter().map(|(slot, _)| slot.field.count()).sum()));
    let (types, values): (Vec<_>, Vec<_>) = values.into_iter().map(|(slot, value)| (row_type(slot), value)).unzip();
    quote!(rt::#start::<#count>()#(.with::<#types>(#values))*.items)
}

pub fn row_functions(methods: &[Method]) -> TokenStream {
    let functions = methods.iter().map(row_function);
    quote! {
        /// The same computations for a single row, on the calling thread.
        pub mod row {
            use super::*;
            #(#functions)*
        }
    }
}

fn row_function(method: &Method) -> TokenStream {
    let mut names = Names::default();
    let named: Vec<_> = method.arguments.iter().map(|slot| (slot, ident(&names.fresh(&slot.field.name)))).collect();
    let parameters = named.iter().map(|(slot, name)| {
        let ty = row_type(slot);
        match slot.kind {
            ArgumentKind::Table | ArgumentKind::Slice => quote!(#name: &[#ty]),
            _ if slot.updated => quote!(#name: &mut #ty),
            _ => quote!(#name: #ty),
        }
    });
    let of_kind = |kind| named.iter().filter(move |(slot, _)| slot.kind == kind);
    // An update reads a copy, so that nothing is borrowed both ways.
    let reference =
        |slot: &Slot, name: proc_macro2::Ident| if slot.updated { quote!(&{ *#name }) } else { quote!(&#name) };
    let references = |kind| of_kind(kind).map(|(slot, name)| (*slot, reference(slot, name.clone()))).collect();
    let updates = named.iter().filter(|(slot, _)| slot.updated).map(|(slot, name)| (*slot, quote!(#name)));
    let (words, inputs) =
        (gathered("words", references(ArgumentKind::Uniform)), gathered("sources", references(ArgumentKind::Row)));
    let slices: Vec<_> = of_kind(ArgumentKind::Slice).map(|(_, name)| name).collect();
    let inputs =
        if slices.is_empty() { inputs } else { quote!([#inputs.to_vec() #(, rt::addresses(#slices))*].concat()) };
    let tables = of_kind(ArgumentKind::Table)
        .chain(of_kind(ArgumentKind::Slice))
        .map(|(_, name)| quote!((#name.as_ptr().cast(), #name.len())));
    let fields: Vec<_> = method.outputs.iter().map(|slot| user_name(&slot.field.name)).collect();
    let outputs = gathered(
        "targets",
        method.outputs.iter().zip(&fields).map(|(slot, name)| (slot, quote!(&mut out.#name))).chain(updates).collect(),
    );
    let zeros = method.outputs.iter().map(|Slot { ty, field, .. }| nested(quote!(#ty::default()), &field.dims));
    let types = method.outputs.iter().map(row_type);
    let (name, result, element, code) = (ident(&method.kernel.name), method.result(), method.element(), method.code());
    let docs = format!(" Computes {}.", summary(method));
    quote! {
        #[doc = #docs]
        #[inline]
        pub fn #name<#element>(#(#parameters),*) -> Result<#result<#(#types),*>, Error> {
            let mut out = #result { #(#fields: #zeros),* };
            rt::one_row::<#code>(&#words, &[#(#tables),*], &#inputs, &#outputs)?;
            Ok(out)
        }
    }
}
