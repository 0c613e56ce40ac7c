//! The bodies of the methods of a kernel that pushes records: count them, allocate, and fill them in.

use proc_macro2::TokenStream;
use quote::quote;

use super::calls::{Call, Destination, Function, views};
use super::interface::Method;
use super::results::dims;
use super::user_name;

pub fn methods(method: &Method, call: &Call, bounds: &[TokenStream]) -> TokenStream {
    let result = method.result();
    let names: Vec<_> = method.records.iter().map(|exposed| user_name(&exposed.field.name)).collect();
    let dims: Vec<_> = method.records.iter().map(dims).collect();
    let records = views(&method.records, &[]);
    let outputs = views(&method.outputs, &call.updates);
    let count = quote! {
        let counted = call.count_records(device, rt::view_mut::<usize, _>(&mut out.offsets))?;
        let total = counted.records();
    };
    let fill = quote!(let placement = counted.fill(#records, #outputs)?;);

    let on_host = quote! {
        let mut out = #result::zeros(call.batch(), 0)?;
        #count
        #(out.#names = rt::host_records(total, #dims)?;)*
        #fill
        Ok(rt::evaluated(out, placement))
    };
    let on_gpu = quote! {
        let mut out = #result::resident(device, call.batch(), 0)?;
        #count
        #(out.#names = rt::resident_records(device, total, #dims)?;)*
        #fill
        Ok(rt::evaluated(out, placement))
    };
    let in_buffers = quote! {
        #count
        #fill
        Ok(rt::evaluated(total, placement))
    };
    let function = Function {
        name: method.kernel.name.clone(),
        docs: format!(" Computes {} for every row and its records", method.kernel.summary()),
        parameter: quote!(),
    };
    let buffers = Destination::Buffers {
        returns: quote!(Evaluated<usize>),
        docs: " It gives the number of records. Their buffers must be row-major, and may be longer than needed.",
    };
    [(Destination::Host, on_host), (Destination::Gpu, on_gpu), (buffers, in_buffers)]
        .into_iter()
        .map(|(destination, body)| function.print(method, call, bounds, destination, body))
        .collect()
}
