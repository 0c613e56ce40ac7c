//! A kernel's module: its CPU code and its description for the runtime. And the math functions that it calls.

use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};
use rowjet_templates::rust as templates;
use rustc_hash::FxHashMap;

use super::body::{Body, constant};
use super::{ident, index, items, storage, value_type};
use crate::base::signature::{Argument, ArgumentKind, Axes, Field};
use crate::kernel::library::{Function, Library};
use crate::kernel::{Kernel, Program};
use crate::print::listing::Results;
use crate::print::names::Parameters;
use crate::print::splice::fill;
use crate::print::{cuda, gpu, ptx};

pub fn module_name(kernel: &Kernel) -> String {
    kernel.element().map_or(kernel.name.clone(), |element| format!("{}_{element}", kernel.name))
}

/// A kernel's module. If it pushes records that is the fill's, and the count has a second.
pub fn modules(kernel: &Kernel) -> String {
    let name = module_name(kernel);
    let [count, fill] = &kernel.passes[..] else { return module(kernel, &name) };
    let link = format!("impl rt::Ragged for {name}::Code {{\n    type Count = {name}_count::Code;\n}}\n");
    [module(count, &format!("{name}_count")), module(fill, &name), link].join("\n")
}

fn module(kernel: &Kernel, name: &str) -> String {
    let of_kind = |kind| {
        kernel.arguments_of(kind).map(|(at, field)| {
            (
                field,
                match kernel.arguments[at].axes {
                    Axes::Rows => "Row",
                    Axes::Columns => "Column",
                    _ => "Both",
                }
                .to_string(),
            )
        })
    };
    let slices = kernel.arguments_of(ArgumentKind::Slice).map(|(_, field)| (field, "Slice".into()));
    let records =
        kernel.records.iter().zip(gpu::staging(kernel)).map(|(field, it)| (field, format!("Records({})", it.bytes)));
    let (code, side_by_side) = code(kernel);
    let (lanes, narrow_lanes) = if side_by_side { (lanes(kernel), narrow_lanes(kernel)) } else { (1, 1) };
    let any_width = if tiles_keep_to_a_row(kernel) { "1, 1".into() } else { format!("{lanes}, {narrow_lanes}") };
    let checks: Vec<String> =
        kernel.shared.messages.iter().map(|message| Literal::string(message).to_string()).collect();
    let texts = [
        ("summary", &*format!("/// {} operations.", kernel.operations)),
        ("name", name),
        ("code", &code),
        ("path", &Literal::string(&kernel.path()).to_string()),
        ("inputs", &operands(of_kind(ArgumentKind::Row).chain(slices))),
        ("tables", &operands(of_kind(ArgumentKind::Table).chain(records))),
        ("outputs", &operands(kernel.outputs.iter().map(|output| (&output.field, "Both".into())))),
        ("updates", &kernel.updates().to_string()),
        ("checks", &slice(if kernel.records.is_empty() { &checks } else { &[] })),
        ("cost", &kernel.library.cost(&kernel.staged.row).to_string()),
        ("memory", &kernel.staged.row.scratch_bytes().to_string()),
        ("lanes", &lanes.to_string()),
        ("narrow_lanes", &narrow_lanes.to_string()),
        (
            "block",
            &if kernel.is_block() { format!("Some(rt::CpuCode::of::<Code, {any_width}>())") } else { "None".into() },
        ),
        ("cuda", &gpu_code(kernel, &cuda::code(kernel))),
        (
            "ptx",
            &if kernel.is_block() || kernel.is_ragged() {
                "None".into()
            } else {
                format!("Some({})", gpu_code(kernel, &ptx::code(kernel)))
            },
        ),
    ];
    fill(templates::KERNEL, &texts)
}

/// Whether the lanes of a tile share the loops and table reads of one row of a block. Without those a tile can start
/// anywhere, so that a block of any width is vectorised.
pub fn tiles_keep_to_a_row(kernel: &Kernel) -> bool {
    let has_tables = kernel.arguments_of(ArgumentKind::Table).next().is_some();
    kernel.is_block() && (kernel.staged.row.has_loops() || has_tables || lanes(kernel) == 1)
}

/// Whether the CPU code is given one value of an argument for a whole tile, and not one for each lane.
pub fn is_shared_by_tile(kernel: &Kernel, argument: &Argument) -> bool {
    argument.axes == Axes::Rows && tiles_keep_to_a_row(kernel)
}

/// Rows in a tile: a cache line of the narrowest column, which is also the widest vector.
fn lanes(kernel: &Kernel) -> usize {
    const CACHE_LINE: usize = 64;
    const MOST_TILE_BYTES: usize = 64 << 10;
    let fields = || kernel.outputs.iter().map(|output| &output.field);
    let narrowest = fields().map(|field| field.ty.size()).min().unwrap_or(CACHE_LINE);
    let row_bytes: usize = fields().map(|field| field.count() * field.ty.size()).sum();
    // A block's width may have to be a multiple of the lanes for them to be used.
    let lanes = if kernel.is_block() { 8 } else { CACHE_LINE / narrowest };
    if lanes * row_bytes <= MOST_TILE_BYTES { lanes } else { 1 }
}

/// Rows in a tile for 32-byte vectors. A tile of one vector stays in registers instead of being copied out, but the
/// compiler would unroll so short a loop around a light row, and then might not vectorise it.
fn narrow_lanes(kernel: &Kernel) -> usize {
    const HEAVY: u64 = 150;
    let (row, lanes) = (&kernel.staged.row, lanes(kernel));
    if !row.has_loops() && kernel.library.cost(row) >= HEAVY { lanes.div_ceil(2) } else { lanes }
}

/// The CPU code, and whether it gains from tiles of several rows.
fn code(kernel: &Kernel) -> (String, bool) {
    let (library, parameters) = (&*kernel.library, Parameters::of_kernel(kernel));
    let words = index(kernel.staged.words);
    let mut declared = vec![quote!(uniforms: &[u64; #words])];
    let mut passed = vec![quote!(tile.uniforms())];
    for (table, (position, field)) in kernel.arguments_of(ArgumentKind::Table).enumerate() {
        let (name, ty, width, table) =
            (ident(&parameters.arguments[position]), storage(field.ty), index(field.count()), index(table));
        let gathered = kernel.arguments[position].axes == Axes::Columns;
        declared.push(if gathered { quote!(#name: &rt::Columns<'_, #ty, N>) } else { quote!(#name: &[[#ty; #width]]) });
        passed.push(if gathered { quote!(&tile.gathered(#table)) } else { quote!(tile.table(#table)) });
    }
    let mut column = 0;
    for (position, field) in kernel.arguments_of(ArgumentKind::Row) {
        let (name, ty, count, first) =
            (ident(&parameters.arguments[position]), storage(field.ty), index(field.count()), index(column));
        let shared = is_shared_by_tile(kernel, &kernel.arguments[position]);
        let (lanes, one) = if shared { (quote!(1), ident("row_value")) } else { (quote!(N), ident("column")) };
        let several = format_ident!("{one}s");
        declared.push(if field.dims.is_empty() {
            quote!(#name: &[#ty; #lanes])
        } else {
            quote!(#name: &[&[#ty; #lanes]; #count])
        });
        passed.push(if field.dims.is_empty() { quote!(tile.#one(#first)) } else { quote!(&tile.#several(#first)) });
        column += field.count();
    }
    let tables = kernel.arguments_of(ArgumentKind::Table).count();
    for (slice, (position, field)) in kernel.arguments_of(ArgumentKind::Slice).enumerate() {
        let (name, ty) = (ident(&parameters.arguments[position]), storage(field.ty));
        let (first, lengths, slice) = (index(column), index(tables + kernel.records.len()), index(slice));
        declared.push(quote!(#name: &rt::Slices<'_, #ty, N>));
        passed.push(quote!(&tile.slices(#first, #lengths, #slice)));
    }
    for (position, (field, name)) in kernel.records.iter().zip(&parameters.records).enumerate() {
        let (name, ty, width) = (ident(name), value_type(field.ty), index(field.count()));
        let (table, bounds) = (index(tables + position), index(column - 2));
        declared.push(quote!(#name: &mut rt::Writer<'_, #ty, #width>));
        passed.push(quote!(&mut tile.writer(#table, #bounds)));
    }
    for (room, name) in kernel.staged.row.slots.iter().zip(&parameters.slots) {
        let (name, ty, len, offset) = (ident(name), storage(room.ty), index(room.len), index(room.offset));
        declared.push(if room.differs {
            quote!(#name: &mut [[#ty; N]; #len])
        } else {
            quote!(#name: &mut [#ty; #len])
        });
        passed.push(quote!(tile.room(#offset)));
    }
    let (mut tiles, mut stores, mut column) = (Vec::new(), Vec::new(), 0);
    for (output, name) in kernel.outputs.iter().zip(&parameters.outputs) {
        let (name, ty, count, first) =
            (ident(name), storage(output.field.ty), index(output.field.count()), index(column));
        declared.push(quote!(#name: &mut [[#ty; N]; #count]));
        tiles.push(quote!(let mut #name = [[#ty::default(); N]; #count];));
        passed.push(quote!(&mut #name));
        stores.push(quote!(tile.store(#first, &#name);));
        column += output.field.count();
    }
    let results = Results::Columns(kernel.columns());
    let (row, side_by_side) = Body::new(library, Some(kernel), &parameters, &results).print_lanes(kernel);
    let prepare = Body::new(library, None, &Parameters::default(), &Results::Words).print(&kernel.staged.prepare);
    let rows = quote! {
        #[inline(always)]
        fn rows<const N: usize>(#(#declared),*) -> [u32; N] {
            let mut checks = [0; N];
            #row
            checks
        }
    };
    let glue = quote! {
        impl rt::Compiled for Code {
            type Words = [u64; #words];
            fn kernel() -> &'static rt::Kernel { &KERNEL }
            #[inline]
            fn prepare(uniforms: &[u64]) -> Self::Words {
                let mut words = [0; #words];
                #prepare
                words
            }
            #[inline(always)]
            fn tile<const N: usize>(tile: &rt::Tile<'_, N>) -> [u32; N] {
                #(#tiles)*
                let checks = rows(#(#passed),*);
                #(#stores)*
                checks
            }
        }
    };
    ([items(rows), items(glue)].join("\n"), side_by_side)
}

fn operands<'f>(fields: impl Iterator<Item = (&'f Field, String)>) -> String {
    let operand = |(Field { name, ty, dims }, axis): (&Field, String)| {
        let (name, size) = (Literal::string(name), ty.size());
        format!(
            "rt::Operand {{ name: {name}, size: {size}, dims: &{dims:?}, ty: rt::ElementType::{ty:?}, axis: rt::Axis::{axis} }}"
        )
    };
    slice(&fields.map(operand).collect::<Vec<_>>())
}

/// A slice with one item to a line, as a field of the kernel's description.
fn slice(items: &[String]) -> String {
    let lines: String = items.iter().map(|item| format!("\n            {item},")).collect();
    format!("&[{lines}{}]", if items.is_empty() { "" } else { "\n        " })
}

/// GPU source holds no text of the user's, and nothing that would end a raw string.
fn gpu_code(kernel: &Kernel, code: &gpu::Code) -> String {
    let entry = |(entry, source): &(gpu::Entry, String)| {
        let (symbol, rows) = (entry.symbol(kernel), gpu::lanes(kernel, entry.strided));
        format!(
            "rt::GpuEntry {{\n                    symbol: {symbol:?},\n                    rows_per_thread: {rows},\n                    \
             source: r#\"\n{source}\"#,\n                }}"
        )
    };
    let pair = |pair: &[(gpu::Entry, String)]| {
        let (contiguous, strided) = (entry(&pair[0]), entry(&pair[1]));
        format!(
            "rt::GpuEntries {{\n                contiguous: {contiguous},\n                strided: {strided},\n            }}"
        )
    };
    let mut pairs = code.entries.chunks(2).map(|entries| format!("Some({})", pair(entries)));
    let (map, count) = (pairs.next().unwrap_or("None".into()), pairs.next().unwrap_or("None".into()));
    let grid = code.grid.as_ref().map_or("None".into(), |gpu::Grid { job, steps, source }| {
        format!("Some(rt::GridCode {{ job: {job:?}, steps: {steps}, source: r#\"\n{source}\"# }})")
    });
    let common = &code.common;
    format!(
        "rt::GpuCode {{\n            common: r#\"\n{common}\"#,\n            map: {map},\n            count: {count},\n            \
         grid: {grid},\n        }}"
    )
}

/// Prints each math function once, however many programs call it.
#[derive(Default)]
pub struct Math {
    printed: FxHashMap<u32, String>,
}

impl Math {
    pub fn functions(&mut self, program: &Program) -> String {
        let library = &*program.kernels[0].library;
        let needs =
            library.needs(program.kernels.iter().flat_map(|kernel| [&kernel.staged.prepare, &kernel.staged.row]));
        let mut parts: Vec<String> = needs.tables.iter().map(|&number| items(table(library, number))).collect();
        for number in needs.functions {
            let print = || items(function(library, &library.functions[&number]));
            parts.push(self.printed.entry(number).or_insert_with(print).clone());
        }
        parts.join("\n")
    }
}

fn table(library: &Library, number: u32) -> TokenStream {
    let table = &library.tables[number as usize];
    let (name, ty) = (format_ident!("TABLE_{number}"), value_type(table.numbers[0].ty()));
    let (len, width) = (index(table.numbers.len() / table.width), index(table.width));
    let entries = table.numbers.chunks(table.width).map(|entry| {
        let numbers = entry.iter().map(|&number| constant(number, false));
        quote!([#(#numbers),*])
    });
    quote!(pub static #name: [[#ty; #width]; #len] = [#(#entries),*];)
}

fn function(library: &Library, function: &Function) -> TokenStream {
    let parameters = Parameters::of_function(function);
    let (names, types) =
        (parameters.arguments.iter().map(|name| ident(name)), function.params.iter().map(|(_, ty)| value_type(*ty)));
    let body = Body::new(library, None, &parameters, &Results::Return).print(&function.body);
    let (name, result) = (ident(&function.name), value_type(function.result));
    quote! {
        #[inline(always)]
        pub fn #name(#(#names: #types),*) -> #result { #body }
    }
}
