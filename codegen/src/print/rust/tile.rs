//! A kernel's CPU code: the function `rows`, which computes one tile, and what the runtime's `Tile` passes to it.

use proc_macro2::TokenStream;
use quote::quote;
use rowjet_abi::Streaming;

use super::body::Body;
use super::lanes::{Lanes, tiles_keep_to_a_row, waits_on_the_stack};
use super::{ident, index, items, storage, value_type};
use crate::base::signature::{Access, Argument, Axes};
use crate::kernel::{Kernel, Operands};
use crate::print::listing::Results;
use crate::print::names::Parameters;

/// The texts of `kernel.rs` that make up the CPU code.
#[derive(Default)]
pub struct CpuCode {
    /// `rows` and `prepare`.
    pub functions: String,
    /// A line for each output's buffer, for each argument of `rows`, and for each buffer's store.
    pub buffers: String,
    pub passed: String,
    pub stores: String,
    /// The expression for its `rt::CpuCode`.
    pub loops: String,
    declared: Vec<TokenStream>,
}

impl CpuCode {
    pub fn new(kernel: &Kernel) -> CpuCode {
        let library = &*kernel.library;
        let parameters = Parameters::of_kernel(kernel);
        let operands = kernel.operands();
        let words = index(kernel.staged.words);
        let mut code = CpuCode::default();
        code.pass("uniforms", quote!(&[u64; #words]), "tile.uniforms()".into());
        code.pass_tables(kernel, &operands, &parameters);
        code.pass_inputs(kernel, &operands, &parameters);
        code.pass_scratch(kernel, &parameters);
        code.pass_outputs(kernel, &parameters);
        code.pass_extents(kernel);

        let results = Results::Columns(kernel.columns());
        let lanes = Lanes::of(kernel);
        let row = Body::new(library, Some(kernel), &parameters, &results).print_tile(kernel, &lanes);
        let prepare = Body::new(library, None, &Parameters::default(), &Results::Words).print(&kernel.staged.prepare);
        let declared = &code.declared;
        let functions = [
            quote! {
                #[inline(always)]
                fn rows<S: Simd, const N: usize>(simd: S, #(#declared),*) -> [u32; N] {
                    let mut checks = [0; N];
                    #row
                    checks
                }
            },
            quote! {
                #[inline]
                fn prepare<S: Simd>(uniforms: &[u64]) -> [u64; #words] {
                    let mut words = [0; #words];
                    #prepare
                    words
                }
            },
        ];
        CpuCode { functions: functions.map(items).join("\n"), loops: lanes.cpu_code(kernel), ..code }
    }

    /// Adds one parameter of `rows`, and the expression that is passed for it.
    fn pass(&mut self, name: &str, ty: TokenStream, passed: String) {
        let name = ident(name);
        self.declared.push(quote!(#name: #ty));
        self.passed += &format!("{passed},\n");
    }

    fn pass_tables(&mut self, kernel: &Kernel, operands: &Operands, parameters: &Parameters) {
        for (table, &position) in operands.table_arguments.iter().enumerate() {
            let Argument { field, axes, .. } = &kernel.arguments[position];
            let name = &parameters.arguments[position];
            let ty = storage(field.ty);
            let width = index(field.count());
            match axes {
                Axes::Columns => {
                    self.pass(name, quote!(&rt::Columns<'_, #ty, N>), format!("&tile.table_columns({table})"))
                }
                _ => self.pass(name, quote!(&[[#ty; #width]]), format!("tile.table({table})")),
            }
        }
    }

    /// The inputs, and the writers that the last of them gives their offsets.
    fn pass_inputs(&mut self, kernel: &Kernel, operands: &Operands, parameters: &Parameters) {
        for (input, &position) in operands.input_arguments.iter().enumerate() {
            let argument = &kernel.arguments[position];
            let name = &parameters.arguments[position];
            let ty = storage(argument.field.ty);
            let count = index(argument.field.count());
            let is_shared = is_shared_by_tile(kernel, argument);
            let lanes = if is_shared { quote!(1) } else { quote!(N) };
            if argument.access == Access::Slice {
                let method = if is_shared { "row_slice" } else { "slices" };
                self.pass(name, quote!(&rt::Slices<'_, #ty, #lanes>), format!("&tile.{method}({input})"));
            } else if argument.field.dims.is_empty() {
                let method = if is_shared { "row_value" } else { "column" };
                self.pass(name, quote!(&[#ty; #lanes]), format!("tile.{method}({input})"));
            } else {
                let method = if is_shared { "row_array" } else { "arrays" };
                self.pass(name, quote!(&rt::Arrays<'_, #ty, #lanes, #count>), format!("&tile.{method}({input})"));
            }
        }
        for (table, (field, name)) in
            (operands.table_arguments.len()..).zip(kernel.records.iter().zip(&parameters.records))
        {
            let ty = value_type(field.ty);
            let width = index(field.count());
            let offsets = operands.input_arguments.len() - 1;
            self.pass(name, quote!(&mut rt::Writer<'_, #ty, #width>), format!("&mut tile.writer({table}, {offsets})"));
        }
    }

    fn pass_scratch(&mut self, kernel: &Kernel, parameters: &Parameters) {
        for (slot, name) in kernel.staged.row.slots.iter().zip(&parameters.slots) {
            let ty = storage(slot.ty);
            let element = if slot.differs { quote!([#ty; N]) } else { quote!(#ty) };
            let len = index(slot.len);
            let offset = slot.offset;
            match slot.extent {
                None => self.pass(name, quote!(&mut [#element; #len]), format!("tile.scratch({offset})")),
                Some(extent) => {
                    let passed = format!("tile.slot(&KERNEL.signature, {extent}, {offset}, {len})");
                    self.pass(name, quote!(&mut [#element]), passed);
                }
            }
        }
    }

    /// The last parameters, if the kernel has extents. Their test goes before the stores, since a short tile makes none.
    fn pass_extents(&mut self, kernel: &Kernel) {
        if !kernel.staged.row.extents.is_empty() {
            let extents = index(kernel.staged.row.extents.len());
            self.buffers += &format!("let mut needs = [0; {extents}];\n");
            self.pass("capacities", quote!(&[usize; #extents]), "tile.capacities()".into());
            self.pass("needs", quote!(&mut [usize; #extents]), "&mut needs".into());
            self.stores.insert_str(0, "if tile.is_short(&needs) {\n    return [rt::SHORT; N];\n}\n");
        }
    }

    fn pass_outputs(&mut self, kernel: &Kernel, parameters: &Parameters) {
        for (position, (output, name)) in kernel.outputs.iter().zip(&parameters.outputs).enumerate() {
            let ty = storage(output.field.ty);
            let count = index(output.field.count());
            match output.streaming {
                None if !waits_on_the_stack(output) => {
                    let passed = format!("&mut tile.wide_output::<_, {count}>({position})");
                    self.pass(name, quote!(&mut rt::Emitted<'_, #ty, N>), passed);
                }
                None => {
                    self.buffers += &format!("let mut {name} = [[{ty}::default(); N]; {count}];\n");
                    self.pass(name, quote!(&mut [[#ty; N]; #count]), format!("&mut {name}"));
                    self.stores += &format!("tile.store({position}, &{name});\n");
                }
                Some(Streaming::Emit) => {
                    self.pass(name, quote!(&mut rt::Emitted<'_, #ty, N>), format!("&mut tile.emitted({position})"));
                }
                Some(Streaming::Scatter { log }) => {
                    self.buffers += &format!("let mut {name} = tile.scatters(&KERNEL.signature, {log});\n");
                    self.pass(name, quote!(&mut rt::Scatters<'_, #ty, N>), format!("&mut {name}"));
                    self.stores += &format!("tile.commit({position}, &{name});\n");
                }
            }
        }
    }
}

/// Whether the CPU code is given one value of an argument for a whole tile, and not one for each lane.
pub fn is_shared_by_tile(kernel: &Kernel, argument: &Argument) -> bool {
    argument.axes == Axes::Rows && tiles_keep_to_a_row(kernel)
}
