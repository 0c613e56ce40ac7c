//! The struct that holds a method's results: its fields, how to allocate it, and how to read a derivative.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};

use super::interface::{Exposed, Method};
use super::{ident, index, user_name};
use crate::kernel::{Differentiated, Entry, Output, Purpose};
use crate::print::names::plain;

/// A field of the struct.
struct Member<'m> {
    exposed: &'m Exposed<'m>,
    output: &'m Output,
    extent: Extent,
}

/// What the first axes of a field run over.
#[derive(Clone, Copy, PartialEq)]
enum Extent {
    Batch,
    /// There are none: every call sums it over the rows.
    Summed,
    /// The start of each row's records, and the end of the last.
    Offsets,
    Records,
}

pub fn items(method: &Method) -> Vec<TokenStream> {
    let members = members(method);
    let mut items = vec![declaration(method, &members)];
    items.extend(constructors(method, &members));
    // Dense partials are in the order in which they were listed, so they need no pattern.
    let blocks: Vec<&Member> = members.iter().filter(|member| member.output.entries.is_some()).collect();
    if !blocks.is_empty() && method.kernel.purpose != Purpose::Dense {
        let result = method.result();
        let holders: Vec<_> = members.iter().map(|member| &member.exposed.holder).collect();
        // The patterns hang on one instance of the struct, so that `Order2::HESSIAN` needs no type arguments.
        let units = members.iter().map(|_| quote!(()));
        let patterns = blocks.iter().map(|member| sparsity(method, member));
        let accessors = blocks.iter().map(|member| accessors(method, member));
        items.push(quote!(impl #result<#(#units),*> { #(#patterns)* }));
        items.push(quote!(impl<#(#holders),*> #result<#(#holders),*> { #(#accessors)* }));
    }
    items
}

/// In the order of [`Method::fields`].
fn members<'m>(method: &'m Method) -> Vec<Member<'m>> {
    let kernel = method.kernel;
    let results =
        method.results().map(|(_, output)| (output, if output.is_summed { Extent::Summed } else { Extent::Batch }));
    let offsets = kernel.offsets().map(|output| (output, Extent::Offsets));
    let records = kernel.record_outputs.iter().map(|output| (output, Extent::Records));
    let outputs = results.chain(offsets).chain(records);
    method.fields().zip(outputs).map(|(exposed, (output, extent))| Member { exposed, output, extent }).collect()
}

fn declaration(method: &Method, members: &[Member]) -> TokenStream {
    let result = method.result();
    let docs = format!(" What [`Inputs::{}`] computes. Each field can be any [`Output`].", method.kernel.name);
    let is_generic = method.fields().any(Exposed::is_generic);
    let parameters = method.fields().map(|Exposed { holder, ty, .. }| match is_generic {
        true => quote!(#holder),
        false => quote!(#holder = ArrayD<#ty>),
    });
    let fields = members.iter().map(|member| {
        let docs = field_docs(method, member);
        let name = user_name(&member.exposed.field.name);
        let holder = &member.exposed.holder;
        quote!(#[doc = #docs] pub #name: #holder)
    });
    quote! {
        #[doc = #docs]
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub struct #result<#(#parameters),*> { #(#fields),* }
    }
}

fn field_docs(method: &Method, Member { exposed, output, extent }: &Member) -> String {
    let (values, first_axes) = match extent {
        Extent::Batch => ("The program's result", Some("batch..")),
        Extent::Summed => ("The program's result", None),
        Extent::Records => ("The records", Some("records")),
        Extent::Offsets => {
            return " One more than there are rows: row `i` has the records `offsets[i]..offsets[i + 1]`.".into();
        }
    };
    let what = match output.entries {
        None if !output.by.is_empty() => by_argument(method, output),
        None => values.into(),
        Some(_) if method.kernel.purpose == Purpose::Dense => "The partials that `dense` lists, in that order".into(),
        Some(_) => format!("A column for each entry of [`{}::{}`]", method.result(), exposed.field.name.to_uppercase()),
    };
    let dims = method.dims(output, |dim| dim.to_string(), |argument| length_name(method, argument));
    let shape: Vec<String> = first_axes.map(String::from).into_iter().chain(dims).collect();
    format!(" {what}: `{}` of shape `[{}]`.", exposed.ty, shape.join(", "))
}

/// What a derivative by argument is.
fn by_argument(method: &Method, output: &Output) -> String {
    let names: Vec<String> = output.by.iter().map(|&by| format!("`{}`", method.arguments[by].field.name)).collect();
    let what = match method.kernel.purpose {
        Purpose::Order(_) => "The derivative by",
        _ => "The part of the product for",
    };
    format!("{what} {}{}", names.join(" and "), if output.is_summed { ", summed over all rows" } else { "" })
}

/// The parameter of a constructor that has the length of the table or the slice at this position.
fn length_name(method: &Method, argument: usize) -> String {
    let name = |position: usize| plain(&method.arguments[position].field.name);
    let is_ambiguous = method.lengths().into_iter().any(|other| other != argument && name(other) == name(argument));
    if is_ambiguous { format!("{}_len_{argument}", name(argument)) } else { format!("{}_len", name(argument)) }
}

/// `zeros` on the host, and `resident` and `to_host` on the GPU.
fn constructors(method: &Method, members: &[Member]) -> [TokenStream; 2] {
    let result = method.result();
    let element = method.element().filter(|_| method.fields().any(Exposed::is_generic));
    let types: Vec<_> = method.fields().map(|exposed| &exposed.ty).collect();
    let names: Vec<_> = method.fields().map(|exposed| user_name(&exposed.field.name)).collect();
    let zeros = |location: &str, device: TokenStream| -> Vec<TokenStream> {
        let output = format_ident!("{location}_output");
        let records = format_ident!("{location}_records");
        let allocate = |member: &Member| {
            let length = |argument| ident(&length_name(method, argument)).into_token_stream();
            let dims = method.dims(member.output, |dim| index(dim).into_token_stream(), length);
            let dims = quote!(&[#(#dims),*]);
            match member.extent {
                Extent::Summed => quote!(rt::#output(#device &[], #dims)?),
                Extent::Batch => quote!(rt::#output(#device batch, #dims)?),
                Extent::Offsets => quote!(rt::#records(#device rt::offset_count(batch)?, #dims)?),
                Extent::Records => quote!(rt::#records(#device records, #dims)?),
            }
        };
        members.iter().map(allocate).collect()
    };
    let on_host = zeros("host", quote!());
    let on_gpu = zeros("resident", quote!(device,));
    let records = method.offsets.is_some().then(|| quote!(records: usize));
    let lengths: Vec<_> = method.lengths().into_iter().map(|argument| ident(&length_name(method, argument))).collect();
    let detail = if records.is_some() {
        "and for this many records"
    } else if lengths.is_empty() {
        "with each column contiguous"
    } else {
        "and for tables and slices of these lengths"
    };
    let host_docs = format!(" Zeros on the host for a batch of this shape, {detail}.");
    let gpu_docs = format!(" Zeros on the GPU for a batch of this shape, {detail}.");
    [
        quote! {
            impl<#element> #result<#(ArrayD<#types>),*> {
                #[doc = #host_docs]
                pub fn zeros(batch: &[usize], #(#lengths: usize,)* #records) -> Result<Self, Error> {
                    Ok(Self { #(#names: #on_host),* })
                }
            }
        },
        quote! {
            impl<#element> #result<#(DeviceArray<#types>),*> {
                #[doc = #gpu_docs]
                pub fn resident(device: &Device, batch: &[usize], #(#lengths: usize,)* #records) -> Result<Self, Error> {
                    Ok(Self { #(#names: #on_gpu),* })
                }
                /// Copies every field to the host.
                pub fn to_host(&self) -> Result<#result<#(ArrayD<#types>),*>, Error> {
                    Ok(#result { #(#names: self.#names.to_host()?),* })
                }
            }
        },
    ]
}

/// The dimensions of one row's value, or of one record, as a slice.
pub fn dims(exposed: &Exposed) -> TokenStream {
    let dims = exposed.field.dims.iter().map(|&dim| index(dim));
    quote!(&[#(#dims),*])
}

impl Member<'_> {
    /// The numbers that a block has the derivatives of.
    fn differentiated<'k>(&self, method: &Method<'k>) -> &'k Differentiated {
        let shared = &method.kernel.shared;
        if self.extent == Extent::Records { &shared.record } else { &shared.result }
    }
}

fn sparsity(method: &Method, member: &Member) -> TokenStream {
    let field = &member.exposed.field.name;
    let name = ident(&field.to_uppercase());
    let docs = format!(" Which entry each column of `{field}` holds.");
    let pattern = pattern(method, member.differentiated(method), member.output.entries().unwrap_or_default());
    quote!(#[doc = #docs] pub const #name: Sparsity = #pattern;)
}

/// The `Sparsity` of some entries, which are derivatives of `floats`.
pub fn pattern(method: &Method, floats: &Differentiated, entries: &[Entry]) -> TokenStream {
    let variables = index(method.kernel.variables().len());
    let count = index(floats.len());
    let outputs = if floats.is_scalar { quote!(None) } else { quote!(Some(#count)) };
    let entries = entries.iter().map(|entry| {
        let output = (!floats.is_scalar).then_some(&entry.output);
        let indices = output.into_iter().chain(&entry.variables).map(|&position| index(position));
        quote!(&[#(#indices),*])
    });
    quote!(Sparsity::__new(#outputs, #variables, &[#(#entries),*]))
}

fn accessors(method: &Method, member: &Member) -> TokenStream {
    let result = method.result();
    let holder = &member.exposed.holder;
    let name = &member.exposed.field.name;
    let field = ident(name);
    let pattern = ident(&name.to_uppercase());
    let Some(rank) = member.output.rank else {
        // The field `partials` is read by the method `partial`.
        let singular = ident(name.strip_suffix('s').unwrap_or(name));
        return quote! {
            /// One of the chosen partials, by its indices; `None` if it was not chosen or is structurally zero.
            pub fn #singular(&self, entry: &[usize]) -> Option<#holder::Column<'_>> where #holder: Block {
                #result::#pattern.column(entry).map(|_| rt::entry(&self.#field, &#result::#pattern, entry))
            }
        };
    };
    let output = (!member.differentiated(method).is_scalar).then_some("output");
    let indices: Vec<_> = output.into_iter().chain(["i", "j", "k", "l"].into_iter().take(rank)).map(ident).collect();
    let dense = format_ident!("dense_{field}");
    let rank = index(rank);
    let (unit, first_axes) = match member.extent {
        Extent::Records => ("record", "records' axis"),
        _ => ("row", "batch's axes"),
    };
    let entry_docs = format!(
        " One entry for every {unit}; zero if it is structurally zero. Like indexing, it panics outside the tensor."
    );
    let dense_docs = format!(" Every entry, as a row-major array with the {first_axes} first.");
    quote! {
        #[doc = #entry_docs]
        pub fn #field(&self, #(#indices: usize),*) -> #holder::Column<'_> where #holder: Block {
            rt::entry(&self.#field, &#result::#pattern, &[#(#indices),*])
        }
        #[doc = #dense_docs]
        pub fn #dense(&self) -> ArrayD<#holder::Element> where #holder: Block {
            rt::tensors(&self.#field, &#result::#pattern, #rank)
        }
    }
}
