//! The `Inputs` struct, and its methods.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use rowjet_abi::LengthSource;

use super::interface::{Exposed, Method};
use super::{ident, index, nested, records, user_name};
use crate::base::signature::{Access, ArgumentKind, Axes};
use crate::kernel::{Program, Service, length_source};

/// Whether a field of `Inputs` has a type parameter. A uniform of a fixed type is simply that type.
fn is_held(exposed: &Exposed) -> bool {
    exposed.kind != ArgumentKind::Uniform || exposed.is_generic()
}

/// The type of one row's value.
pub fn row_type(exposed: &Exposed) -> TokenStream {
    nested(&exposed.ty, &exposed.field.dims)
}

/// What must hold of whatever is passed for an argument.
fn bound(exposed: &Exposed) -> TokenStream {
    let Exposed { holder, ty, .. } = exposed;
    let value = row_type(exposed);
    if exposed.kind == ArgumentKind::Uniform {
        quote!(#holder: ::core::borrow::Borrow<#value>)
    } else if exposed.is_updated() {
        quote!(#holder: Output<#ty>)
    } else {
        quote!(#holder: Input<#ty>)
    }
}

pub fn inputs(program: &Program, methods: &[Method]) -> TokenStream {
    let fields = &methods[0].arguments;
    let holders = fields.iter().filter(|exposed| is_held(exposed)).map(|exposed| &exposed.holder);
    let fields = fields.iter().map(|exposed| {
        let name = user_name(&exposed.field.name);
        let holder = &exposed.holder;
        let value =
            exposed.field.dims.iter().rev().fold(exposed.ty.to_string(), |inner, dim| format!("[{inner}; {dim}]"));
        let unit = match exposed.axes {
            Axes::Rows => "row of the block",
            Axes::Columns => "column of the block",
            _ if methods[0].kernel.is_block() => "element of the block",
            _ => "row",
        };
        let docs = match (exposed.kind, exposed.axes) {
            (ArgumentKind::Uniform, _) => format!(" One `{value}` for the whole batch."),
            _ if exposed.access == Access::Offsets => {
                format!(" Where the entries of each {unit} start, and where the last ends.")
            }
            (ArgumentKind::Slice, _) => format!(" A slice of `{value}` for each {unit}: shape `[batch.., len]`."),
            (ArgumentKind::Table, Axes::Columns) => {
                format!(" A table of `{value}` for each column: shape `[len, columns]`.")
            }
            (ArgumentKind::Table, _) => format!(" A table of `{value}` that all rows share."),
            _ => {
                format!(
                    " One `{value}` for each {unit}{}.",
                    if exposed.is_updated() { ", updated in place" } else { "" }
                )
            }
        };
        let ty = if is_held(exposed) { quote!(#holder) } else { row_type(exposed) };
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
    let held: Vec<&Exposed> = value.arguments.iter().filter(|exposed| is_held(exposed)).collect();
    let holders: Vec<_> = held.iter().map(|exposed| &exposed.holder).collect();
    let parameters = held
        .iter()
        .zip(&holders)
        .map(|(exposed, holder)| if exposed.is_generic() { quote!(#holder) } else { bound(exposed) });
    let bounds: Vec<TokenStream> =
        held.iter().filter(|exposed| exposed.is_generic()).map(|exposed| bound(exposed)).collect();
    let functions = functions(&bounds);
    quote!(impl<#(#parameters),*> Inputs<#(#holders),*> { #functions })
}

/// The statements that declare `call`, and the views of the updated arguments that follow its results.
pub struct Call {
    pub statements: TokenStream,
    pub updates: Vec<TokenStream>,
    /// The method's parameters for the directions or the cotangents of a contraction.
    pub directions: TokenStream,
}

impl Call {
    pub fn new(method: &Method) -> Call {
        let mut call = Call { statements: TokenStream::new(), updates: Vec::new(), directions: TokenStream::new() };
        let mut inputs = Vec::new();
        let mut tables = Vec::new();
        for (position, exposed) in
            method.arguments.iter().enumerate().filter(|(_, exposed)| exposed.kind != ArgumentKind::Uniform)
        {
            let name = user_name(&exposed.field.name);
            let ty = &exposed.ty;
            let view = if exposed.is_updated() {
                let pair = format_ident!("updated_{position}");
                call.statements
                    .extend(quote!(let #pair = rt::vouch!(unsafe { rt::updated::<#ty, _>(&mut self.#name) });));
                call.updates.push(quote!(#pair.1));
                quote!(#pair.0)
            } else if position < method.kernel.shared.declared_arguments {
                quote!(rt::view::<#ty, _>(&self.#name))
            } else {
                call.directions.extend(quote!(#name: impl Input<#ty>,));
                quote!(rt::view::<#ty, _>(&#name))
            };
            if exposed.is_input() { inputs.push(view) } else { tables.push(view) }
        }
        let uniforms = uniform_words(method);
        let plan = method.plan();
        call.statements.extend(quote! {
            let mut inputs = [#(#inputs),*];
            let tables = [#(#tables),*];
            let uniforms = #uniforms;
            let call = rt::Call::new(#plan, &mut inputs, &tables, &uniforms)?;
        });
        call
    }
}

/// Where a method puts its results.
pub enum Destination {
    Host,
    Gpu,
    /// The caller's own. The method then returns something else, which `docs` may explain.
    Buffers {
        returns: TokenStream,
        docs: &'static str,
    },
}

/// What the methods of one call have in common, wherever they put its results.
pub struct Function {
    pub name: String,
    /// A sentence that is to be ended by saying where the results go.
    pub docs: String,
    /// Any parameter after the device and the directions, with its comma.
    pub parameter: TokenStream,
}

impl Function {
    /// The method for one destination. Its `body` follows the statements of `call`.
    pub fn print(
        &self,
        method: &Method,
        call: &Call,
        bounds: &[TokenStream],
        destination: Destination,
        body: TokenStream,
    ) -> TokenStream {
        let result = method.result();
        let types: Vec<_> = method.fields().map(|exposed| &exposed.ty).collect();
        let holders: Vec<_> = method.fields().map(|exposed| &exposed.holder).collect();
        let mut name = self.name.clone();
        let mut docs = self.docs.clone();
        let mut generics = method.element().unwrap_or_default();
        let mut parameters = self.parameter.clone();
        let returns = match destination {
            Destination::Host => {
                docs += ", into new arrays on the host.";
                quote!(Evaluated<#result<#(ArrayD<#types>),*>>)
            }
            Destination::Gpu => {
                name += "_resident";
                docs += ", into new arrays on the GPU.";
                quote!(Evaluated<#result<#(DeviceArray<#types>),*>>)
            }
            Destination::Buffers { returns, docs: more } => {
                name += "_into";
                docs += ", into the caller's buffers on the host or the device.";
                docs += more;
                generics.extend(quote!(#(#holders: Output<#types>),*));
                parameters.extend(quote!(out: &mut #result<#(#holders),*>));
                returns
            }
        };
        let name = ident(&name);
        let receiver = method.receiver();
        let Call { statements, directions, .. } = call;
        quote! {
            #[doc = #docs]
            pub fn #name<#generics>(#receiver, device: &Device, #directions #parameters) -> Result<#returns, Error>
            where #(#bounds),*
            {
                #statements
                #body
            }
        }
    }
}

/// A mutable slice of the views of some fields of `out`, followed by `updates`.
pub fn views(fields: &[Exposed], updates: &[TokenStream]) -> TokenStream {
    let types = fields.iter().map(|exposed| &exposed.ty);
    let names = fields.iter().map(|exposed| user_name(&exposed.field.name));
    quote!(&mut [#(rt::view_mut::<#types, _>(&mut out.#names),)* #(#updates),*])
}

fn batch_method(method: &Method, bounds: &[TokenStream]) -> TokenStream {
    let call = Call::new(method);
    if method.offsets.is_some() {
        return records::methods(method, &call, bounds);
    }
    let result = method.result();
    let element = method.element();
    let outputs = views(&method.outputs, &call.updates);
    let length = |argument: usize| match length_source(&method.kernel.arguments, argument) {
        LengthSource::Table(table) => {
            let table = index(table);
            quote!(call.length(rt::LengthSource::Table(#table)))
        }
        LengthSource::Input(input) => {
            let input = index(input);
            quote!(call.length(rt::LengthSource::Input(#input)))
        }
    };
    let lengths: Vec<TokenStream> = method.lengths().into_iter().map(length).collect();
    // A method that allocates its results, and its twin that fills the caller's.
    let twins = |function: Function, shape: TokenStream, run: TokenStream| {
        let allocating = quote! {
            let mut out = #result::zeros(#shape #(, #lengths)*)?;
            let placement = #run?;
            Ok(rt::evaluated(out, placement))
        };
        let buffers = Destination::Buffers { returns: quote!(Placement), docs: "" };
        let mut methods = function.print(method, &call, bounds, Destination::Host, allocating);
        methods.extend(function.print(method, &call, bounds, buffers, run));
        methods
    };
    let name = &method.kernel.name;
    let what = method.kernel.summary();
    let function =
        Function { name: name.clone(), docs: format!(" Computes {what} for every row"), parameter: quote!() };
    let stored = twins(function, quote!(call.batch()), quote!(call.run(device, #outputs)));
    let reduced = method.kernel.supports(Service::Reduction).then(|| {
        let function = Function {
            name: format!("{name}_reduced"),
            docs: format!(" Reduces {what} over the rows, without storing them"),
            parameter: quote!(reduce: Reduce,),
        };
        let mut methods =
            twins(function, quote!(&call.reduced_batch(reduce)), quote!(call.reduce(device, reduce, #outputs)));
        methods.extend(part_method(method, &call, bounds));
        methods
    });
    let call = &call.statements;
    let reductions = [
        ("count", " Counts the rows that are true, without storing them.", quote!(u64), quote!(call.count(device))),
        (
            "any",
            " Whether any row is true; false if there are none.",
            quote!(bool),
            quote!(Ok(call.count(device)?.map(|count| count > 0))),
        ),
        ("all", " Whether every row is true; true if there are none.", quote!(bool), quote!(call.all(device))),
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

/// The method that reduces the rows as some of those of a larger whole.
fn part_method(method: &Method, call: &Call, bounds: &[TokenStream]) -> TokenStream {
    let name = ident(&format!("{}_part", method.kernel.name));
    let docs = format!(" Reduces {} over rows that start at `first_row` of a larger whole.", method.kernel.summary());
    let element = method.element();
    let receiver = method.receiver();
    let Call { statements, updates, directions } = call;
    quote! {
        #[doc = #docs]
        pub fn #name<#element>(#receiver, device: &Device, #directions reduce: Reduce, first_row: u64)
            -> Result<Evaluated<rt::Part>, Error>
        where #(#bounds),*
        {
            #statements
            call.part(device, reduce, first_row, &mut [#(#updates),*])
        }
    }
}

/// The numbers of the uniform arguments in `self`.
pub fn uniform_words(method: &Method) -> TokenStream {
    let uniforms = method.arguments.iter().filter(|exposed| exposed.kind == ArgumentKind::Uniform);
    words(uniforms.map(|exposed| (exposed, borrowed_uniform(exposed))).collect())
}

/// A reference to the value of a uniform argument in `self`.
pub fn borrowed_uniform(exposed: &Exposed) -> TokenStream {
    let name = user_name(&exposed.field.name);
    if exposed.is_generic() { quote!(::core::borrow::Borrow::borrow(&self.#name)) } else { quote!(&self.#name) }
}

/// An array with the bits of each number of some references.
pub fn words(values: Vec<(&Exposed, TokenStream)>) -> TokenStream {
    let count = index(values.iter().map(|(exposed, _)| exposed.field.count()).sum());
    let (types, values): (Vec<_>, Vec<_>) =
        values.into_iter().map(|(exposed, value)| (row_type(exposed), value)).unzip();
    quote!(rt::words::<#count>()#(.with::<#types>(#values))*.items)
}
