//! The statements of a Rust function.

mod expressions;

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use rustc_hash::FxHashSet;

use super::lanes::{self, Stage};
use super::tile::{is_shared_by_tile, tiles_keep_to_a_row};
use super::{ident, index, value_type};
use crate::base::number::Scalar;
use crate::base::signature::Argument;
use crate::graph::Op;
use crate::kernel::Kernel;
use crate::kernel::library::Library;
use crate::print::listing::{self, Expr, Form, Results, Statement, Write};
use crate::print::names::Parameters;
use crate::schedule::Schedule;
pub use expressions::constant;
use expressions::is_typed;

/// Prints one function.
pub struct Body<'a> {
    library: &'a Library,
    /// `None` for a function that takes plain values; a kernel takes columns, and reads them at `lane`.
    kernel: Option<&'a Kernel>,
    parameters: &'a Parameters,
    results: &'a Results,
    /// Whether the statements being printed are outside any loop over lanes, and so access scratch memory for all at once.
    all_lanes: bool,
    /// The variables that are arrays over the lanes.
    spread: FxHashSet<String>,
}

impl<'a> Body<'a> {
    pub fn new(
        library: &'a Library,
        kernel: Option<&'a Kernel>,
        parameters: &'a Parameters,
        results: &'a Results,
    ) -> Self {
        Body { library, kernel, parameters, results, all_lanes: false, spread: FxHashSet::default() }
    }

    pub fn print(&self, schedule: &Schedule) -> TokenStream {
        self.block(&self.list(schedule))
    }

    /// A kernel's row for every lane, and whether its lanes run side by side.
    pub fn print_lanes(mut self, kernel: &Kernel) -> (TokenStream, bool) {
        let row = &kernel.staged.row;
        // Staging needs each name to be bound once, and a longer row reuses its names.
        let wanted = (row.has_loops() || tiles_keep_to_a_row(kernel)) && row.bindings() <= listing::MOST_BINDINGS;
        let pushes = !kernel.records.is_empty();
        if let Some(staged) = (wanted && !pushes).then(|| lanes::stage(kernel, self.list(row))).flatten() {
            self.spread = staged.spread;
            return (self.stages(&staged.stages), true);
        }
        let statements = self.print(row);
        (quote!(for lane in 0..N { #statements }), !row.has_loops() && !pushes)
    }

    fn list(&self, schedule: &Schedule) -> Vec<Statement> {
        listing::list(schedule, self.parameters.names.clone(), |op| matches!(op, Op::Input { .. } | Op::Len(_)))
    }

    fn stages(&self, stages: &[Stage]) -> TokenStream {
        stages.iter().map(|stage| self.stage(stage)).collect()
    }

    fn stage(&self, stage: &Stage) -> TokenStream {
        match stage {
            Stage::Once(statement) | Stage::Whole(statement) => {
                self.for_all_lanes().block(std::slice::from_ref(statement))
            }
            Stage::Each(statements) => {
                let arrays = statements.iter().filter_map(|statement| match statement {
                    Statement::Let { name, value, .. } if self.spread.contains(name) => {
                        let name = ident(name);
                        let ty = value_type(value.ty);
                        Some(quote!(let mut #name = [#ty::default(); N];))
                    }
                    _ => None,
                });
                let statements = self.block(statements);
                quote!(#(#arrays)* for lane in 0..N { #statements })
            }
            Stage::IfAll { condition, then, otherwise } => {
                let condition = self.for_all_lanes().expr(condition);
                let then = self.stage(then);
                let otherwise = self.stage(otherwise);
                quote!(if #condition == [true; N] { #then } else { #otherwise })
            }
            Stage::Loop { counter, count, ends, body } => {
                let counter = ident(counter);
                let body = self.stages(body);
                match ends.as_deref().map(ident) {
                    Some(ends) => {
                        quote!(for #counter in 0usize.. { if rt::have_ended(&#ends, #counter) { break; } #body })
                    }
                    None => {
                        let count = self.operand(count);
                        quote!(for #counter in 0usize..#count { #body })
                    }
                }
            }
        }
    }

    /// A printer for code outside any loop over lanes, where a variable's name stands for its whole array.
    fn for_all_lanes(&self) -> Body<'a> {
        Body { all_lanes: true, spread: FxHashSet::default(), ..*self }
    }

    fn variable(&self, name: &str) -> TokenStream {
        let spread = self.spread.contains(name);
        let name = ident(name);
        if spread { quote!(#name[lane]) } else { quote!(#name) }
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

    fn block(&self, statements: &[Statement]) -> TokenStream {
        let statement = |statement: &Statement| match statement {
            Statement::Let { name, mutable, value } if !self.spread.contains(name) => {
                // Literals carry no suffix, so a value made of them alone needs its type said.
                let ty = value_type(value.ty);
                let annotation = (!is_typed(value)).then(|| quote!(: #ty));
                let name = ident(name);
                let mutable = mutable.then(|| quote!(mut));
                let value = self.expr(value);
                quote!(let #mutable #name #annotation = #value;)
            }
            Statement::Let { name, value, .. } | Statement::Assign { name, value } => {
                let name = self.variable(name);
                let value = self.expr(value);
                quote!(#name = #value;)
            }
            Statement::Store { root, offset, value } => self.store(*root, offset.as_ref(), value),
            Statement::Write(Write { slot, position, value, reached }) => {
                let place = self.in_scratch(*slot, position);
                let value = self.expr(value);
                match reached.as_ref().map(|reached| self.expr(reached)) {
                    Some(reached) => quote!(if #reached { #place = #value; }),
                    None => quote!(#place = #value;),
                }
            }
            Statement::BreakIf(condition) => {
                let condition = self.expr(condition);
                quote!(if #condition { break; })
            }
            Statement::Emit(_) | Statement::Scatter(_) => todo!(),
            Statement::Loop { counter, count, body, .. } => {
                let counter = ident(counter);
                let count = self.operand(count);
                let body = self.block(body);
                quote!(for #counter in 0usize..#count { #body })
            }
        };
        statements.iter().map(statement).collect()
    }

    /// A number in a slot of scratch memory; or outside a loop over lanes, the array of that number in all of them.
    fn in_scratch(&self, slot: usize, position: &Expr) -> TokenStream {
        let name = ident(&self.parameters.slots[slot]);
        let Some(kernel) = self.kernel.filter(|_| !self.all_lanes) else {
            let position = self.expr(position);
            return quote!(#name[#position]);
        };
        let slot = &kernel.staged.row.slots[slot];
        let position = self.clamped(position, slot.len);
        if slot.differs { quote!(#name[#position][lane]) } else { quote!(#name[#position]) }
    }

    /// A position, forced below `len`.
    ///
    /// It is in range already, except in a lane that has left a loop which other lanes are still in. Forcing it also
    /// spares the loop over lanes a bounds check, which would keep it from being vectorised.
    fn clamped(&self, position: &Expr, len: usize) -> TokenStream {
        if matches!(position.form, Form::Constant(_)) {
            return self.expr(position);
        }
        let position = self.receiver(position);
        let last = index(len - 1);
        quote!(#position.min(#last))
    }

    /// `first + offset`.
    fn plus(&self, first: usize, offset: Option<&Expr>) -> TokenStream {
        let literal = index(first);
        match offset.map(|offset| self.expr(offset)) {
            Some(offset) if first == 0 => offset,
            Some(offset) => quote!(#literal + #offset),
            None => quote!(#literal),
        }
    }

    fn store(&self, root: usize, offset: Option<&Expr>, value: &Expr) -> TokenStream {
        let plain = || self.expr(value);
        let root_index = self.plus(root, offset);
        match self.results {
            Results::Return => plain(),
            Results::Words => {
                let typed = self.receiver(value);
                let unsigned = format_ident!("u{}", 8 * value.ty.size());
                match value.ty {
                    Scalar::F64 => quote!(words[#root_index] = #typed.to_bits();),
                    Scalar::F32 => quote!(words[#root_index] = #typed.to_bits() as u64;),
                    _ => quote!(words[#root_index] = #typed as #unsigned as u64;),
                }
            }
            Results::Columns(columns) => {
                let stored = if value.ty == Scalar::Bool { self.cast(value, Scalar::U8) } else { plain() };
                let Some(&(output, position)) = columns.get(root) else { return quote!(checks[lane] = #stored;) };
                let output = ident(&self.parameters.outputs[output]);
                let position = self.plus(position, offset);
                quote!(#output[#position][lane] = #stored;)
            }
        }
    }
}
