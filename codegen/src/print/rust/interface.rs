//! What a program's module shows its users, and how one interface serves several element types.

use std::collections::BTreeSet;

use heck::ToUpperCamelCase;
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use rowjet_abi::{Length, LengthSource};

use super::{bindings, calls, ident, index, items, kernels, results, row, taylor};
use crate::base::number::Scalar;
use crate::base::signature::{Access, Argument, ArgumentKind, Axes, Field};
use crate::kernel::{Kernel, Output, Program, Purpose, Service, Shared};
use crate::print::names::plain;

/// Type names that a generated module uses, which a type parameter must not hide.
const TAKEN: &str = "ArrayD Block Device DeviceArray Element Error Evaluated Input Inputs Ok Option Output Placement Reduce Result Self \
     Sparsity T Bindings";

/// One method of the interface: the same kernel for each element type.
pub struct Method<'p> {
    /// The kernel of the first type, which gives the names and shapes.
    pub kernel: &'p Kernel,
    pub arguments: Vec<Exposed<'p>>,
    /// Without the updates in place, which are arguments here.
    pub outputs: Vec<Exposed<'p>>,
    /// Both are absent unless it pushes records.
    pub offsets: Option<Exposed<'p>>,
    pub records: Vec<Exposed<'p>>,
}

/// An argument or an output, as the generated structs expose it.
pub struct Exposed<'p> {
    pub field: &'p Field,
    pub kind: ArgumentKind,
    pub axes: Axes,
    pub access: Access,
    /// Its element type: a scalar's name, or `T`.
    pub ty: Ident,
    /// The type parameter for whatever holds it.
    pub holder: Ident,
}

impl Exposed<'_> {
    pub fn is_generic(&self) -> bool {
        self.ty == "T"
    }

    /// Whether it is an argument that the kernel takes among its inputs.
    pub fn is_input(&self) -> bool {
        matches!(self.kind, ArgumentKind::Row | ArgumentKind::Slice)
    }

    pub fn is_updated(&self) -> bool {
        self.access == Access::Update
    }
}

/// Describes the fields of one method, given its kernel for each element type.
struct Describer<'p> {
    instances: Vec<&'p Kernel>,
    /// The names that a type parameter may no longer have.
    taken: Vec<String>,
}

impl<'p> Describer<'p> {
    /// An output, whose type in an instance `type_in` gives. `None` unless that is always the same, or always `T`.
    fn output(&mut self, field: &'p Field, type_in: impl Fn(&Kernel) -> Scalar) -> Option<Exposed<'p>> {
        let is_generic = self.instances.iter().all(|instance| Some(type_in(instance)) == instance.element());
        let is_fixed = self.instances.iter().all(|instance| type_in(instance) == field.ty);
        if !is_generic && !is_fixed {
            return None;
        }
        let mut holder = plain(&field.name).to_upper_camel_case();
        while self.taken.contains(&holder) {
            holder += "Data";
        }
        self.taken.push(holder.clone());
        Some(Exposed {
            field,
            kind: ArgumentKind::Row,
            axes: Axes::All,
            access: Access::Write,
            ty: ident(if is_generic { "T" } else { field.ty.name() }),
            holder: ident(&holder),
        })
    }

    fn argument(&mut self, position: usize, argument: &'p Argument) -> Option<Exposed<'p>> {
        let described = self.output(&argument.field, |instance| instance.arguments[position].field.ty)?;
        Some(Exposed { kind: argument.kind(), axes: argument.axes, access: argument.access, ..described })
    }
}

impl<'p> Method<'p> {
    /// `None` if the instances differ by more than one type parameter can say.
    fn new(program: &'p Program, kernel: &'p Kernel) -> Option<Method<'p>> {
        let instances: Vec<&Kernel> = program.kernels.iter().filter(|other| other.purpose == kernel.purpose).collect();
        let entries =
            |kernel: &'p Kernel| kernel.outputs.iter().chain(&kernel.record_outputs).map(|output| &output.entries);
        let has_same_derivatives =
            |other: &&'p Kernel| entries(other).eq(entries(kernel)) && other.variables() == kernel.variables();
        if !instances.iter().all(has_same_derivatives) {
            return None;
        }
        let result_structs = program.kernels.iter().map(|kernel| kernel.name.to_upper_camel_case());
        let taken = TAKEN.split(' ').map(String::from).chain(result_structs).collect();
        let mut describe = Describer { instances, taken };

        let mut method =
            Method { kernel, arguments: Vec::new(), outputs: Vec::new(), offsets: None, records: Vec::new() };
        for (position, argument) in kernel.arguments.iter().enumerate() {
            method.arguments.push(describe.argument(position, argument)?);
        }
        for (position, output) in kernel.outputs.iter().take_while(|output| output.updates.is_none()).enumerate() {
            method.outputs.push(describe.output(&output.field, |instance| instance.outputs[position].field.ty)?);
        }
        method.offsets = kernel.offsets().and_then(|offsets| describe.output(&offsets.field, |_| Scalar::Usize));
        for (position, field) in kernel.records.iter().enumerate() {
            method.records.push(describe.output(field, |instance| instance.records[position].ty)?);
        }
        Some(method)
    }

    /// The fields of the struct that holds its results.
    pub fn fields(&self) -> impl Iterator<Item = &Exposed<'p>> {
        self.results().map(|(exposed, _)| exposed).chain(&self.offsets).chain(&self.records)
    }

    /// Its [`outputs`](Self::outputs) as the struct lists them: by order, whether or not they are summed.
    pub fn results(&self) -> impl Iterator<Item = (&Exposed<'p>, &'p Output)> {
        let mut results: Vec<_> = self.outputs.iter().zip(&self.kernel.outputs).collect();
        results.sort_by_key(|(_, output)| output.by.len());
        results.into_iter()
    }

    /// The position of each table or slice that some result is as long as, in ascending order.
    pub fn lengths(&self) -> Vec<usize> {
        let sources = self.kernel.outputs.iter().flat_map(|output| &output.lengths);
        let arguments: BTreeSet<usize> = sources.map(|length| self.argument_of(length.source)).collect();
        arguments.into_iter().collect()
    }

    /// The dimensions of an output: each a number, or what `length` gives for the position of a table or a slice.
    pub fn dims<D>(&self, output: &Output, number: impl Fn(usize) -> D, length: impl Fn(usize) -> D) -> Vec<D> {
        let mut dims: Vec<D> = output.field.dims.iter().map(|&dim| number(dim)).collect();
        for Length { axis, source } in &output.lengths {
            dims[*axis] = length(self.argument_of(*source));
        }
        dims
    }

    fn argument_of(&self, source: LengthSource) -> usize {
        let operands = self.kernel.operands();
        match source {
            LengthSource::Table(table) => operands.table_arguments[table],
            LengthSource::Input(input) => operands.input_arguments[input],
        }
    }

    fn all(program: &'p Program) -> Option<Vec<Method<'p>>> {
        let first = program.kernels.iter().filter(|kernel| kernel.element() == program.kernels[0].element());
        first.map(|kernel| Method::new(program, kernel)).collect()
    }

    /// The name of the struct that holds its results.
    pub fn result(&self) -> Ident {
        ident(&self.kernel.name.to_upper_camel_case())
    }

    /// The type that implements `Compiled`.
    pub fn code(&self) -> TokenStream {
        let module = ident(&self.kernel.name);
        let result = self.result();
        if self.kernel.element().is_some() { quote!(T::#result) } else { quote!(kernels::#module::Code) }
    }

    /// The plan that a call of it runs.
    pub fn plan(&self) -> TokenStream {
        let code = self.code();
        quote!(rt::Plan::of::<#code>())
    }

    /// `&mut self` if it updates an argument.
    pub fn receiver(&self) -> TokenStream {
        if self.arguments.iter().any(Exposed::is_updated) { quote!(&mut self) } else { quote!(&self) }
    }

    /// `T: Element,` for a generic program.
    pub fn element(&self) -> Option<TokenStream> {
        self.kernel.element().map(|_| quote!(T: Element,))
    }
}

/// Whether all of a program's element types can share one interface.
pub fn has_one_interface(program: &Program) -> bool {
    Method::all(program).is_some()
}

pub fn print(program: &Program) -> String {
    let all = Method::all(program).unwrap_or_default();
    let (methods, directional) =
        all.split_at(all.partition_point(|it| !matches!(it.kernel.purpose, Purpose::Taylor(_))));
    let mut parts = vec![calls::inputs(program, methods), calls::batch_methods(methods)];
    parts.push(calls::implementation(&methods[0], |bounds| super::check::method(&all, bounds)));
    parts.extend(taylor::methods(&methods[0], directional));
    parts.extend(methods.iter().flat_map(results::items));
    parts.extend(bindings::items(program, methods));
    parts.extend(program.kernels[0].supports(Service::RowFunction).then(|| row::functions(methods)));
    parts.extend(labels(&program.kernels[0]));
    parts.extend(program.kernels[0].element().map(|_| element_trait(program, &all)));
    parts.into_iter().map(items).collect::<Vec<_>>().join("\n")
}

fn labels(kernel: &Kernel) -> Vec<TokenStream> {
    let list = |name: &str, docs: &str, labels: &[String]| {
        let name = ident(name);
        let count = index(labels.len());
        quote!(#[doc = #docs] pub const #name: [&str; #count] = [#(#labels),*];)
    };
    let mut lists = Vec::new();
    if !kernel.variables().is_empty() {
        lists.push(list(
            "VARIABLES",
            " What is differentiated by, in the order of a derivative's indices.",
            kernel.variables(),
        ));
        let docs = " What is differentiated, in the order of a derivative's first index.";
        let Shared { result, record, .. } = &*kernel.shared;
        lists.extend((!result.is_scalar).then(|| list("OUTPUTS", docs, &result.labels)));
        let docs = " What is differentiated in a record, in the order of a derivative's first index.";
        lists.extend((!record.is_scalar && !record.is_empty()).then(|| list("RECORD_OUTPUTS", docs, &record.labels)));
    }
    lists
}

fn element_trait(program: &Program, methods: &[Method]) -> TokenStream {
    let names: Vec<Ident> = methods.iter().map(Method::result).collect();
    let implementations = program.kernels.chunks(methods.len()).map(|kernels| {
        let ty = kernels[0].element().map(|element| ident(element.name()));
        let modules = kernels.iter().map(|kernel| ident(&kernels::module_name(kernel)));
        quote!(impl Element for #ty { #(type #names = kernels::#modules::Code;)* })
    });
    quote! {
        /// The element types that this program was generated for.
        pub trait Element: ::rowjet_runtime::Element {
            #(#[doc(hidden)] type #names: rt::Compiled;)*
        }
        #(#implementations)*
    }
}
