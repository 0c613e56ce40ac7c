//! The method `check`, which only describes the program to the runtime.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use rowjet_abi::LengthSource;

use super::calls::borrowed_uniform;
use super::interface::{Exposed, Method};
use super::results::pattern;
use super::{index, nested, taylor, user_name};
use crate::base::signature::ArgumentKind;
use crate::kernel::{Differentiated, Kernel, Output, Purpose, Taylor, length_source};

/// From all of a program's methods, of which the first is that of its value.
pub fn method(methods: &[Method], bounds: &[TokenStream]) -> TokenStream {
    let value = &methods[0];
    let shared = &value.kernel.shared;
    let element = value.element();
    let receiver = value.receiver();
    let program = &shared.program;
    let kernels = methods.iter().map(tested_kernel);
    let variables = if shared.variables.is_empty() { quote!([]) } else { quote!(VARIABLES) };
    let vector = taylor::vector(value.kernel).map_or(quote!(None), |vector| quote!(Some(#vector)));
    let rounds = shared.rounds;
    let of_kind = |kind| value.arguments.iter().filter(move |exposed| exposed.kind == kind);
    let inputs = value.arguments.iter().filter(|exposed| exposed.is_input()).map(view);
    let tables = of_kind(ArgumentKind::Table).map(view);
    let uniforms = of_kind(ArgumentKind::Uniform).map(uniform);
    quote! {
        /// Tests the program on these rows: each derivative against differences of the order below, each reduction
        /// against the stored rows, and every available device against the others, bit for bit. It changes no argument.
        #[inline]
        pub fn check<#element>(#receiver) -> Result<::rowjet_runtime::Checked, ::rowjet_runtime::CheckError>
            where #(#bounds),*
        {
            rt::Check {
                program: #program,
                kernels: &[#(#kernels),*],
                variables: &#variables,
                vector: #vector,
                rounds: #rounds,
                inputs: &[#(#inputs),*],
                tables: &[#(#tables),*],
                uniforms: &[#(#uniforms),*],
            }
            .run()
        }
    }
}

fn tested_kernel(method: &Method) -> TokenStream {
    let code = method.code();
    let purpose = purpose(method.kernel.purpose);
    let kernel = method.kernel;
    let of_result = blocks(method, &kernel.outputs, &kernel.shared.result);
    let of_record = blocks(method, &kernel.record_outputs, &kernel.shared.record);
    let with_records = (!of_record.is_empty()).then(|| quote!(.with_record_blocks(&[#(#of_record),*])));
    let by_argument = by_argument(kernel);
    quote!(rt::TestedKernel::of::<#code>(rt::Purpose::#purpose, &[#(#of_result),*]) #with_records #by_argument)
}

/// For a kernel with derivatives by argument, the call that says what each output is by, and where its directions are.
fn by_argument(kernel: &Kernel) -> Option<TokenStream> {
    if kernel.outputs.iter().all(|output| output.by.is_empty()) {
        return None;
    }
    let by = kernel.outputs.iter().take_while(|output| output.updates.is_none()).map(|output| {
        let places = output.by.iter().map(|&argument| place(kernel, argument));
        quote!(&[#(#places),*])
    });
    let with_direction = |prefix: &str, argument: usize| {
        let name = format!("{prefix}_{}", kernel.arguments[argument].field.name);
        let mut added = kernel.shared.declared_arguments..kernel.arguments.len();
        let direction = added.find(|&direction| kernel.arguments[direction].field.name == name)?;
        let places = [argument, direction].map(|argument| place(kernel, argument));
        Some(quote!((#(#places),*)))
    };
    let has_directions = matches!(kernel.purpose, Purpose::Contraction(_));
    let prefixes = ["u", "v"].into_iter().filter(|_| has_directions);
    let directions = prefixes
        .flat_map(|prefix| kernel.shared.wrt.iter().filter_map(move |&argument| with_direction(prefix, argument)));
    Some(quote!(.by_argument(&[#(#by),*], &[#(#directions),*])))
}

/// The runtime's `Place` of the argument at this position.
fn place(kernel: &Kernel, argument: usize) -> TokenStream {
    if kernel.arguments[argument].kind() == ArgumentKind::Uniform {
        let earlier = kernel.arguments_of(ArgumentKind::Uniform).take_while(|&(position, _)| position < argument);
        let first = index(earlier.map(|(_, field)| field.count()).sum());
        return quote!(rt::Place::Uniform(#first));
    }
    let (variant, position) = match length_source(&kernel.arguments, argument) {
        LengthSource::Table(position) => (quote!(Table), index(position)),
        LengthSource::Input(position) => (quote!(Input), index(position)),
    };
    quote!(rt::Place::#variant(#position))
}

/// The variant of the runtime's `Purpose`.
fn purpose(purpose: Purpose) -> TokenStream {
    match purpose {
        Purpose::Order(order) => {
            let order = index(order);
            quote!(Order(#order))
        }
        Purpose::Contraction(order) => {
            let order = index(order);
            quote!(Contraction(#order))
        }
        Purpose::VectorJacobian => quote!(VectorJacobian),
        Purpose::Chosen | Purpose::Dense => quote!(Chosen),
        Purpose::Taylor(Taylor::Coefficients(_) | Taylor::Diagonal) => quote!(Coefficients),
        Purpose::Taylor(Taylor::Samples(_)) => quote!(Samples),
        Purpose::ThirdVector => unreachable!("only a model runs it"),
    }
}

/// A reference to the `Sparsity` of each block of derivatives among some outputs, which differentiate `floats`.
fn blocks(method: &Method, outputs: &[Output], floats: &Differentiated) -> Vec<TokenStream> {
    let result = method.result();
    let block = |output: &Output| {
        let entries = output.entries()?;
        // The results of `dense` have no constant for their entries.
        if method.kernel.purpose == Purpose::Dense {
            let pattern = pattern(method, floats, entries);
            return Some(quote!(&const { #pattern }));
        }
        let name = format_ident!("{}", output.field.name.to_uppercase());
        Some(quote!(&#result::#name))
    };
    outputs.iter().filter_map(block).collect()
}

fn view(exposed: &Exposed) -> TokenStream {
    let name = user_name(&exposed.field.name);
    let ty = &exposed.ty;
    if exposed.is_updated() {
        quote!(rt::view_of_output::<#ty, _>(&mut self.#name))
    } else {
        quote!(rt::view::<#ty, _>(&self.#name))
    }
}

fn uniform(exposed: &Exposed) -> TokenStream {
    let name = &exposed.field.name;
    let ty = nested(&exposed.ty, &exposed.field.dims);
    let dims = exposed.field.dims.iter().map(|&dim| index(dim));
    let value = borrowed_uniform(exposed);
    quote!(rt::Uniform::of::<#ty>(#name, &[#(#dims),*], #value))
}
