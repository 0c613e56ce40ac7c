//! The statements of a Rust function.

mod expressions;
mod loops;
mod parts;
mod strips;
mod vectors;

use std::cell::RefCell;

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::lanes::{self, Lanes};
use super::tile::is_shared_by_tile;
use super::{ident, index, value_type};
use crate::base::number::Scalar;
use crate::base::signature::Argument;
use crate::graph::Op;
use crate::kernel::Kernel;
use crate::kernel::library::Library;
use crate::print::listing::{self, Expr, Form, Results, Statement, Write};
use crate::print::names::Parameters;
use crate::schedule::interleave::keeps_its_place;
use crate::schedule::strips::Stripped;
use crate::schedule::{Schedule, Varying};
pub use expressions::constant;
use expressions::is_typed;
use parts::Kept;
pub use vectors::vector_type;

/// Vector code of more steps than this, with calls inlined, is cut into parts.
const MOST_STEPS: usize = 3000;
const MOST_STEPS_WITH_BRANCHES: usize = 1000;

/// Prints one function.
#[derive(Clone, Copy)]
pub struct Body<'a> {
    library: &'a Library,
    /// `None` for a function that takes plain values; a kernel takes columns.
    kernel: Option<&'a Kernel>,
    parameters: &'a Parameters,
    results: &'a Results,
    /// Whether it computes all the rows of a tile at once. If not, a kernel reads and writes its columns at `lane`.
    has_vectors: bool,
    /// Whether the statements are in a divergent loop, where the mask `running` has the lanes that they are for.
    is_masked: bool,
    /// The counter of the innermost loop, if that is divergent.
    divergent_loop: Option<&'a str>,
    /// Present if the function is cut into parts.
    kept: Option<&'a RefCell<Kept>>,
    is_in_part: bool,
    /// Whether it may branch freely. The compiler's time grows as the product of a function's branches and its values.
    is_short: bool,
    /// Whether the schedule is interleaved, so that the compiler is to keep its order.
    is_interleaved: bool,
}

impl<'a> Body<'a> {
    pub fn new(
        library: &'a Library,
        kernel: Option<&'a Kernel>,
        parameters: &'a Parameters,
        results: &'a Results,
    ) -> Self {
        Body {
            library,
            kernel,
            parameters,
            results,
            has_vectors: false,
            is_masked: false,
            divergent_loop: None,
            kept: None,
            is_in_part: false,
            is_short: true,
            is_interleaved: false,
        }
    }

    /// Scalar code.
    pub fn print(&self, schedule: &Schedule) -> TokenStream {
        self.block(&listing::list(schedule, self.parameters.names.clone(), is_leaf))
    }

    /// Code in which what varies is a vector of the instruction set `simd`.
    pub fn print_vectors(&self, schedule: &Schedule, varying: &Varying) -> TokenStream {
        let is_long = schedule.bindings() > listing::MOST_BINDINGS || self.library.inlined_size(schedule) > MOST_STEPS;
        let body = Body { has_vectors: true, is_short: schedule.size() <= MOST_STEPS_WITH_BRANCHES, ..*self };
        let statements = listing::list_lanes(schedule, self.parameters.names.clone(), is_leaf, varying);
        if is_long && self.kernel.is_some() { body.function_in_parts(&statements) } else { body.block(&statements) }
    }

    /// A kernel's row for every lane.
    pub fn print_tile(&self, kernel: &Kernel, lanes: &Lanes) -> TokenStream {
        let row = &kernel.staged.row;
        let in_strips = lanes::strips(kernel).map(|Stripped { schedule, varying, .. }| {
            let statements = listing::list_lanes(&schedule, self.parameters.names.clone(), is_leaf, &varying);
            let statements = self.block(&statements);
            quote!(let lane = 0; let simd = simd.along(); #statements)
        });
        match (lanes, in_strips) {
            (Lanes::Vectors(varying), Some(in_strips)) => {
                let side_by_side = self.print_vectors(row, varying);
                quote!(if const { N == 1 } { #in_strips } else { #side_by_side })
            }
            (Lanes::Vectors(varying), None) => self.print_vectors(row, varying),
            (Lanes::Plain { avx2: Some(avx2), .. }, _) => {
                let side_by_side = Body { is_interleaved: true, ..*self }.print_vectors(&avx2.row, &avx2.varying);
                let statements = self.print(row);
                quote!(if const { S::LANES > 1 } { #side_by_side } else { for lane in 0..N { #statements } })
            }
            (Lanes::One, Some(in_strips)) => in_strips,
            _ => {
                let statements = self.print(row);
                quote!(for lane in 0..N { #statements })
            }
        }
    }

    fn argument(&self, position: u32) -> Option<&Argument> {
        self.kernel.map(|kernel| &kernel.arguments[position as usize])
    }

    /// Which lane of an argument to read. One that the whole tile shares has only lane 0.
    fn lane_of(&self, position: u32) -> TokenStream {
        let is_shared =
            self.kernel.zip(self.argument(position)).is_some_and(|(kernel, it)| is_shared_by_tile(kernel, it));
        if is_shared { quote!(0) } else { quote!(lane) }
    }

    /// Whether each lane has its own numbers in a slot of scratch memory.
    fn differs(&self, slot: usize) -> bool {
        self.kernel.is_some_and(|kernel| kernel.staged.row.slots[slot].differs)
    }

    fn block(&self, statements: &[Statement]) -> TokenStream {
        match self.kept {
            Some(kept) if !self.is_in_part => self.in_parts(statements, kept),
            _ => statements.iter().map(|statement| self.statement(statement)).collect(),
        }
    }

    fn statement(&self, statement: &Statement) -> TokenStream {
        match statement {
            Statement::Let { name, mutable, value } => {
                // Literals carry no suffix, so a value made of them alone needs its type said.
                let ty = value_type(value.ty);
                let annotation = (!is_typed(value)).then(|| quote!(: #ty));
                let name = ident(name);
                let mutable = mutable.then(|| quote!(mut));
                let is_slow = matches!(value.form, Form::Apply(op, _) if keeps_its_place(op, value.ty));
                let stays = self.is_interleaved && value.varies && is_slow;
                let value = self.expr(value);
                let value = if stays { quote!(simd.in_order(#value)) } else { value };
                quote!(let #mutable #name #annotation = #value;)
            }
            Statement::Carry { name, value } => self.carry(name, value),
            Statement::Assign { name, value } => {
                let name = ident(name);
                let value = self.expr(value);
                quote!(#name = #value;)
            }
            Statement::Store { root, offset, value } => self.store(*root, offset.as_ref(), value),
            Statement::Write(write) if self.has_vectors && self.differs(write.slot) => {
                self.write_vector(&self.parameters.slots[write.slot], write)
            }
            Statement::Write(write) if write.position.varies => self.write_strip(write),
            Statement::Write(write) => {
                let place = self.in_scratch(write.slot, &write.position);
                let value = self.stored(&write.value);
                self.if_reached(write, quote!(#place = #value;))
            }
            Statement::Emit(write) if self.has_vectors => self.emit_vector(write),
            Statement::Scatter(write) if self.has_vectors => self.scatter_vector(write),
            Statement::Emit(write) | Statement::Scatter(write) => {
                let output = ident(&self.parameters.outputs[write.slot]);
                let position = self.expr(&write.position);
                let value = self.stored(&write.value);
                let effect = match statement {
                    Statement::Emit(_) => quote!(#output.set_lane(#position, lane, #value);),
                    _ => quote!(#output.add(lane, #position, #value);),
                };
                self.if_reached(write, effect)
            }
            Statement::BreakIf(stop) => self.stop(stop),
            Statement::Loop { counter, count, descending, body } => self.repeat(counter, count, *descending, body),
        }
    }

    /// A write's effect under its condition, which does not vary.
    fn if_reached(&self, write: &Write, effect: TokenStream) -> TokenStream {
        match write.reached.as_ref().map(|reached| self.expr(reached)) {
            Some(reached) => quote!(if #reached { #effect }),
            None => effect,
        }
    }

    /// A number as it is held in memory, where a `bool` is a byte.
    fn stored(&self, value: &Expr) -> TokenStream {
        if value.ty == Scalar::Bool { self.cast(value, Scalar::U8) } else { self.expr(value) }
    }

    /// One number in a slot of scratch memory.
    fn in_scratch(&self, slot: usize, position: &Expr) -> TokenStream {
        let name = ident(&self.parameters.slots[slot]);
        let position = self.expr(position);
        if self.differs(slot) { quote!(#name[#position][lane]) } else { quote!(#name[#position]) }
    }

    /// `first + offset`.
    fn plus(&self, first: usize, offset: Option<&Expr>) -> TokenStream {
        let literal = index(first);
        match offset {
            Some(offset) if first == 0 => self.expr(offset),
            Some(offset) => {
                let offset = self.operand(offset);
                quote!(#literal + #offset)
            }
            None => quote!(#literal),
        }
    }

    fn store(&self, root: usize, offset: Option<&Expr>, value: &Expr) -> TokenStream {
        let root_index = self.plus(root, offset);
        match self.results {
            Results::Return if self.has_vectors => self.vector(value),
            Results::Return => self.expr(value),
            Results::Words => {
                let typed = self.receiver(value);
                let unsigned = format_ident!("u{}", 8 * value.ty.size());
                match value.ty {
                    Scalar::F64 => quote!(words[#root_index] = #typed.to_bits();),
                    Scalar::F32 => quote!(words[#root_index] = #typed.to_bits() as u64;),
                    _ => quote!(words[#root_index] = #typed as #unsigned as u64;),
                }
            }
            Results::Columns(columns) if root > columns.len() => {
                let extent = index(root - columns.len() - 1);
                let need = self.expr(value);
                let need = if value.varies { quote!(simd.greatest(#need)) } else { need };
                quote!(needs[#extent] = needs[#extent].max(#need);)
            }
            Results::Columns(columns) => {
                let lanes = columns.get(root).map_or(quote!(checks), |&(output, position)| {
                    let output = ident(&self.parameters.outputs[output]);
                    let position = self.plus(position, offset);
                    quote!(#output[#position])
                });
                if self.has_vectors {
                    let stored = self.stored_vector(value);
                    return quote!(simd.store(&mut #lanes, #stored););
                }
                let stored = self.stored(value);
                quote!(#lanes[lane] = #stored;)
            }
        }
    }
}

/// Whether an operation is written out at every use.
fn is_leaf(op: Op) -> bool {
    matches!(op, Op::Input { .. } | Op::Len(_) | Op::Capacity(_) | Op::Rehearsal | Op::StripLanes)
}
