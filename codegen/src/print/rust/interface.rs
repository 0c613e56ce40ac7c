//! What a program's module shows its users, and how one interface serves several element types.

use heck::ToUpperCamelCase;
use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::{bindings, calls, ident, index, items, kernels, results, row, taylor};
use crate::base::number::Scalar;
use crate::base::signature::{Access, ArgumentKind, Axes, Field};
use crate::kernel::{Kernel, Program, Purpose, Service, Shared};
use crate::print::names::plain;

/// Type names that a generated module uses, which a type parameter must not hide.
const TAKEN: &str = "ArrayD Block Device DeviceArray Element Error Evaluated Input Inputs Ok Option Output Placement Reduce Result Self \
     Sparsity T Bindings";

/// One method of the interface: the same kernel for each element type.
pub struct Method<'p> {
    /// The kernel of the first type, which gives the names and shapes.
    pub kernel: &'p Kernel,
    pub arguments: Vec<Slot<'p>>,
    /// Short of the updates in place.
    pub outputs: Vec<Slot<'p>>,
    /// Both are absent unless it pushes records.
    pub offsets: Option<Slot<'p>>,
    pub records: Vec<Slot<'p>>,
}

/// An argument or output as the interface sees it.
pub struct Slot<'p> {
    pub field: &'p Field,
    pub kind: ArgumentKind,
    pub axes: Axes,
    pub access: Access,
    /// Its element type: a scalar's name, or `T`.
    pub ty: Ident,
    /// The type parameter for whatever holds it.
    pub holder: Ident,
}

impl Slot<'_> {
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

impl<'p> Method<'p> {
    /// `None` if the instances differ by more than one type parameter can say.
    fn new(program: &'p Program, kernel: &'p Kernel) -> Option<Method<'p>> {
        let instances: Vec<&Kernel> = program.kernels.iter().filter(|other| other.purpose == kernel.purpose).collect();
        let entries =
            |kernel: &'p Kernel| kernel.outputs.iter().chain(&kernel.record_outputs).map(|output| &output.entries);
        if !instances.iter().all(|other| entries(other).eq(entries(kernel)) && other.variables() == kernel.variables())
        {
            return None;
        }
        let mut holders: Vec<String> = program.kernels.iter().map(|kernel| kernel.name.to_upper_camel_case()).collect();
        let mut slot = |field: &'p Field, kind, of: &dyn Fn(&Kernel) -> Scalar| {
            let generic = instances.iter().all(|instance| Some(of(instance)) == instance.element());
            let ty = ident(if generic { "T" } else { field.ty.name() });
            let mut holder = plain(&field.name).to_upper_camel_case();
            while TAKEN.split(' ').any(|taken| taken == holder) || holders.contains(&holder) {
                holder += "Data";
            }
            holders.push(holder.clone());
            (generic || instances.iter().all(|instance| of(instance) == field.ty)).then(|| Slot {
                field,
                kind,
                axes: Axes::All,
                access: Access::Write,
                ty,
                holder: ident(&holder),
            })
        };
        let argument = |(at, argument): (usize, &'p crate::base::signature::Argument)| {
            Some(Slot {
                axes: argument.axes,
                access: argument.access,
                ..slot(&argument.field, argument.kind(), &|k| k.arguments[at].field.ty)?
            })
        };
        let arguments = kernel.arguments.iter().enumerate().map(argument).collect::<Option<_>>()?;
        let output = |(at, output): (usize, &'p crate::kernel::Output)| {
            slot(&output.field, ArgumentKind::Row, &|k| k.outputs[at].field.ty)
        };
        let outputs = kernel
            .outputs
            .iter()
            .take_while(|output| output.updates.is_none())
            .enumerate()
            .map(output)
            .collect::<Option<_>>()?;
        let offsets = kernel.offsets().and_then(|offsets| slot(&offsets.field, ArgumentKind::Row, &|_| Scalar::Usize));
        let records =
            kernel.records.iter().enumerate().map(|(at, field)| slot(field, ArgumentKind::Row, &|k| k.records[at].ty));
        Some(Method { kernel, arguments, outputs, offsets, records: records.collect::<Option<_>>()? })
    }

    /// The fields of the struct that holds its results.
    pub fn fields(&self) -> impl Iterator<Item = &Slot<'p>> {
        self.outputs.iter().chain(&self.offsets).chain(&self.records)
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
        let (module, result) = (ident(&self.kernel.name), self.result());
        if self.kernel.element().is_some() { quote!(T::#result) } else { quote!(kernels::#module::Code) }
    }

    /// The plan that a call of it runs.
    pub fn plan(&self) -> TokenStream {
        let code = self.code();
        quote!(rt::Plan::of::<#code>())
    }

    /// `&mut self` if it updates an argument.
    pub fn receiver(&self) -> TokenStream {
        if self.arguments.iter().any(Slot::is_updated) { quote!(&mut self) } else { quote!(&self) }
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
        let (name, count) = (ident(name), index(labels.len()));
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
