//! The interface of a program that pushes records: its methods, and the struct that holds what they give.

use proc_macro2::TokenStream;
use quote::quote;

use super::calls::Call;
use super::interface::{Method, Slot};
use super::{index, user_name};

fn dims(slot: &Slot) -> TokenStream {
    let dims = slot.field.dims.iter().map(|&dim| index(dim));
    quote!(&[#(#dims),*])
}

pub fn methods(method: &Method, bounds: &[TokenStream]) -> TokenStream {
    let (result, element) = (method.result(), method.element());
    let all = || method.outputs.iter().chain(&method.ragged);
    let (holders, types): (Vec<_>, Vec<_>) = all().map(|slot| (&slot.holder, &slot.ty)).unzip();
    let views = |slots: &[Slot]| {
        let view = |Slot { ty, field, .. }: &Slot| {
            let name = user_name(&field.name);
            quote!(rt::view_mut::<#ty, _>(&mut out.#name))
        };
        let views = slots.iter().map(view);
        quote!(&mut [#(#views),*])
    };
    let offsets = quote!(rt::view_mut::<usize, _>(&mut out.offsets));
    let (records, outputs) = (views(&method.ragged[1..]), views(&method.outputs));
    let call = Call::new(method).statements;
    let allocating = |empty: TokenStream, allocate: TokenStream, device: TokenStream| {
        let names = method.ragged[1..].iter().map(|slot| user_name(&slot.field.name));
        let dims = method.ragged[1..].iter().map(dims);
        quote! {
            #call
            let mut out = #result::#empty?;
            let counted = call.count_records(device, #offsets)?;
            let total = counted.records();
            #(out.#names = #allocate(#device total, #dims)?;)*
            let placement = counted.fill(#records, #outputs)?;
            Ok(rt::evaluated(out, placement))
        }
    };
    let host = allocating(quote!(zeros(call.batch(), 0)), quote!(rt::host_records), quote!());
    let resident = allocating(quote!(resident(device, call.batch(), 0)), quote!(rt::resident_records), quote!(device,));
    quote! {
        /// Computes every row and its records, into new arrays on the host.
        pub fn order0<#element>(&self, device: &Device) -> Result<Evaluated<#result<#(ArrayD<#types>),*>>, Error>
        where #(#bounds),*
        { #host }
        /// Computes every row and its records, into new arrays on the GPU.
        pub fn order0_resident<#element>(&self, device: &Device)
            -> Result<Evaluated<#result<#(DeviceArray<#types>),*>>, Error> where #(#bounds),*
        { #resident }
        /// Computes every row and its records, into the caller's buffers on the host or the device, and gives the
        /// number of records. Their buffers must be row-major, and may have room for more.
        pub fn order0_into<#element #(#holders: Output<#types>),*>(
            &self, device: &Device, out: &mut #result<#(#holders),*>
        ) -> Result<Evaluated<usize>, Error> where #(#bounds),*
        {
            #call
            let counted = call.count_records(device, #offsets)?;
            let total = counted.records();
            Ok(rt::evaluated(total, counted.fill(#records, #outputs)?))
        }
    }
}

pub fn results(method: &Method) -> Vec<TokenStream> {
    let (result, all) = (method.result(), || method.outputs.iter().chain(&method.ragged));
    let (holders, types): (Vec<_>, Vec<_>) = all().map(|slot| (&slot.holder, &slot.ty)).unzip();
    let names: Vec<_> = all().map(|slot| user_name(&slot.field.name)).collect();
    let generic = all().any(Slot::is_generic);
    let element = method.element().filter(|_| generic);
    let defaults = types.iter().map(|ty| (!generic).then(|| quote!(= ArrayD<#ty>)));
    let shape = |slot: &Slot| slot.field.dims.iter().map(|dim| format!(", {dim}")).collect::<String>();
    let (outputs, records) = (&method.outputs, &method.ragged[1..]);
    let docs =
        (outputs.iter().map(|it| format!(" The program's result: `{}` of shape `[batch..{}]`.", it.ty, shape(it))))
            .chain([" One more than there are rows: row `i` has the records `offsets[i]..offsets[i + 1]`.".into()])
            .chain(records.iter().map(|it| format!(" The records: `{}` of shape `[records{}]`.", it.ty, shape(it))));
    let (output_dims, record_dims): (Vec<_>, Vec<_>) =
        (outputs.iter().map(dims).collect(), records.iter().map(dims).collect());
    let (output_names, record_names) = (&names[..outputs.len()], &names[outputs.len() + 1..]);
    vec![
        quote! {
            /// What [`Inputs::order0`] computes. Each field can be any [`Output`].
            #[derive(Clone, Copy, Debug, PartialEq)]
            pub struct #result<#(#holders #defaults),*> { #(#[doc = #docs] pub #names: #holders),* }
        },
        quote! {
            impl<#element> #result<#(ArrayD<#types>),*> {
                /// Zeros on the host for a batch of this shape, with room for this many records.
                pub fn zeros(batch: &[usize], records: usize) -> Result<Self, Error> {
                    Ok(Self {
                        #(#output_names: rt::host_output(batch, #output_dims)?,)*
                        offsets: rt::host_records(rt::offset_count(batch)?, &[])?,
                        #(#record_names: rt::host_records(records, #record_dims)?,)*
                    })
                }
            }
        },
        quote! {
            impl<#element> #result<#(DeviceArray<#types>),*> {
                /// Zeros on the GPU for a batch of this shape, with room for this many records.
                pub fn resident(device: &Device, batch: &[usize], records: usize) -> Result<Self, Error> {
                    Ok(Self {
                        #(#output_names: rt::resident_output(device, batch, #output_dims)?,)*
                        offsets: rt::resident_records(device, rt::offset_count(batch)?, &[])?,
                        #(#record_names: rt::resident_records(device, records, #record_dims)?,)*
                    })
                }
                /// Copies every field to the host.
                pub fn to_host(&self) -> Result<#result<#(ArrayD<#types>),*>, Error> {
                    Ok(#result { #(#names: self.#names.to_host()?),* })
                }
            }
        },
    ]
}
