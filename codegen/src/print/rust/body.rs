//! The statements of a Rust function.

use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};
use rustc_hash::FxHashSet;

use super::lanes::{self, Stage};
use super::tile::{is_shared_by_tile, tiles_keep_to_a_row};
use super::{ident, index, value_type};
use crate::base::number::{Number, Scalar};
use crate::base::signature::Argument;
use crate::graph::{Binary, Op, Unary};
use crate::kernel::Kernel;
use crate::kernel::library::Library;
use crate::print::listing::{self, Expr, Form, Results, Statement, Write};
use crate::print::names::Parameters;
use crate::schedule::Schedule;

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
            Statement::Loop { counter, count, body } => {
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

    fn expr(&self, expr: &Expr) -> TokenStream {
        self.spell(expr).0
    }

    /// An expression that any operator can be applied to.
    fn operand(&self, expr: &Expr) -> TokenStream {
        match self.spell(expr) {
            (tokens, true) => tokens,
            (tokens, false) => quote!((#tokens)),
        }
    }

    /// An operand whose type rustc knows without looking further.
    fn receiver(&self, expr: &Expr) -> TokenStream {
        match expr.form {
            Form::Constant(number) => {
                let literal = constant(number, true);
                if number.to_f64().is_sign_negative() { quote!((#literal)) } else { literal }
            }
            _ if is_typed(expr) => self.operand(expr),
            _ => {
                let ty = value_type(expr.ty);
                let value = self.expr(expr);
                quote!(::core::convert::identity::<#ty>(#value))
            }
        }
    }

    /// An expression, and whether it binds tighter than every operator.
    fn spell(&self, expr: &Expr) -> (TokenStream, bool) {
        let (op, operands) = match &expr.form {
            Form::Name(name) => return (self.variable(name), true),
            Form::Constant(number) => return (constant(*number, false), !number.to_f64().is_sign_negative()),
            Form::Apply(op, operands) => (*op, operands),
        };
        let ty = expr.ty;
        let name = |argument: u32| ident(&self.parameters.arguments[argument as usize]);
        let all = || operands.iter().map(|operand| self.expr(operand)).collect::<Vec<_>>();
        let method = |method: &str| {
            let receiver = self.receiver(&operands[0]);
            let method = ident(method);
            let rest = operands[1..].iter().map(|operand| self.expr(operand));
            (quote!(#receiver.#method(#(#rest),*)), true)
        };
        let infix = |symbol: TokenStream| {
            let a = self.operand(&operands[0]);
            let b = self.operand(&operands[1]);
            (quote!(#a #symbol #b), false)
        };
        let negated = |operand: &Expr| {
            let operand = self.receiver(operand);
            quote!(-#operand)
        };
        // A `bool` in memory is any byte.
        let loaded =
            |tokens: TokenStream| if ty == Scalar::Bool { (quote!(#tokens != 0), false) } else { (tokens, true) };
        let from_word = |word: TokenStream| match ty {
            Scalar::F64 => (quote!(f64::from_bits(uniforms[#word])), true),
            Scalar::F32 => (quote!(f32::from_bits(uniforms[#word] as u32)), true),
            Scalar::Bool => loaded(quote!(uniforms[#word])),
            _ => {
                let to = value_type(ty);
                (quote!(uniforms[#word] as #to), false)
            }
        };
        match op {
            Op::Input { argument, element } => {
                let name = name(argument);
                let element = index(element as usize);
                let lane = self.lane_of(argument);
                match self.kernel.map(|kernel| kernel.arguments[argument as usize].field.dims.is_empty()) {
                    None => (quote!(#name), true),
                    Some(true) => loaded(quote!(#name[#lane])),
                    Some(false) => loaded(quote!(#name[#element][#lane])),
                }
            }
            Op::InputAt(argument) => {
                let count = self.argument(argument).map_or(1, |argument| argument.field.count());
                let position = self.clamped(&operands[0], count);
                let lane = self.lane_of(argument);
                let name = name(argument);
                loaded(quote!(#name[#position][#lane]))
            }
            Op::Word(word) => from_word(self.plus(word as usize, None)),
            Op::WordAt { first, len } => {
                let first = index(first as usize);
                let position = self.clamped(&operands[0], len as usize);
                from_word(quote!(#first + #position))
            }
            Op::Len(table) => {
                let table = name(table);
                (quote!(#table.len()), true)
            }
            Op::Load(table) if self.argument(table).is_some_and(Argument::is_own_table) => {
                let lane = self.lane_of(table);
                let table = name(table);
                let entry = self.expr(&operands[0]);
                loaded(quote!(#table.entry(#entry)[#lane]))
            }
            Op::Load(table) => {
                let table = name(table);
                let at = all();
                loaded(quote!(rt::load(#table, #(#at),*)))
            }
            Op::Put { field, element } => {
                let writer = ident(&self.parameters.records[field as usize]);
                let element = index(element as usize);
                let operands = all();
                (quote!(#writer.put::<#element>(#(#operands),*)), true)
            }
            Op::Push(field) => {
                let writer = ident(&self.parameters.records[field as usize]);
                let operands = all();
                (quote!(#writer.push(#(#operands),*)), true)
            }
            Op::Read(access) => (self.in_scratch(access.array as usize, &operands[0]), true),
            Op::Lookup(table) => {
                let table = self.in_math(&format!("TABLE_{table}"));
                let at = all();
                (quote!(rt::look_up(&#table, #(#at),*)), true)
            }
            Op::Call(function) => {
                let function = self.in_math(&self.library.functions[&function].name);
                let arguments = all();
                (quote!(#function(#(#arguments),*)), true)
            }
            Op::Unary(Unary::Neg) if ty.is_float() => (negated(&operands[0]), false),
            Op::Unary(Unary::Neg) => method("wrapping_neg"),
            Op::Unary(Unary::Not) => {
                let operand = self.operand(&operands[0]);
                (quote!(!#operand), false)
            }
            Op::Unary(Unary::Abs) => method("abs"),
            Op::Unary(Unary::Sqrt) => method("sqrt"),
            Op::Binary(Binary::Add) if !ty.is_float() => method("wrapping_add"),
            Op::Binary(Binary::Sub) if !ty.is_float() => method("wrapping_sub"),
            Op::Binary(Binary::Mul) if !ty.is_float() => method("wrapping_mul"),
            // A shift's type is its left operand's alone.
            Op::Binary(op @ (Binary::Shl | Binary::Shr)) => {
                let a = self.receiver(&operands[0]);
                let symbol = operator(op.symbol());
                let b = self.operand(&operands[1]);
                (quote!(#a #symbol #b), false)
            }
            Op::Binary(op) => infix(operator(op.symbol())),
            Op::Compare(op) => infix(operator(op.symbol())),
            Op::Fma { negate_product, negate_addend } => {
                let a = if negate_product { negated(&operands[0]) } else { self.receiver(&operands[0]) };
                let a = if negate_product { quote!((#a)) } else { a };
                let b = self.expr(&operands[1]);
                let c = if negate_addend { negated(&operands[2]) } else { self.expr(&operands[2]) };
                (quote!(#a.mul_add(#b, #c)), true)
            }
            Op::Select => {
                let operands = all();
                (quote!(select(#(#operands),*)), true)
            }
            Op::Cast if operands[0].ty.is_half() || ty.is_half() => {
                let convert = format_ident!("{}_to_{}", operands[0].ty.name(), ty.name());
                let value = all();
                (quote!(rt::#convert(#(#value)*)), true)
            }
            Op::Cast => (self.cast(&operands[0], ty), false),
            Op::Bitcast if ty.is_float() => {
                let to = value_type(ty);
                let bits = all();
                (quote!(#to::from_bits(#(#bits)*)), true)
            }
            Op::Bitcast => method("to_bits"),
            _ => self.spell(&operands[0]),
        }
    }

    fn cast(&self, value: &Expr, to: Scalar) -> TokenStream {
        let value = self.receiver(value);
        let to = value_type(to);
        quote!(#value as #to)
    }

    fn in_math(&self, name: &str) -> TokenStream {
        let name = ident(name);
        if matches!(self.results, Results::Return) { quote!(#name) } else { quote!(math::#name) }
    }
}

/// Whether rustc can tell an expression's type from the expression alone.
fn is_typed(expr: &Expr) -> bool {
    match &expr.form {
        _ if expr.ty == Scalar::Bool => true,
        Form::Constant(_) => false,
        Form::Apply(Op::Select, operands) => operands[1..].iter().any(is_typed),
        // With a bare literal on its left, an operator's type stays open until the end of the function.
        Form::Apply(Op::Binary(_), operands) => is_typed(&operands[0]),
        _ => true,
    }
}

pub fn constant(number: Number, suffixed: bool) -> TokenStream {
    let ty = number.ty();
    let value = number.to_f64();
    let name = value_type(number.ty());
    let digits = match ty {
        Scalar::Bool => return if number.to_bits() != 0 { quote!(true) } else { quote!(false) },
        Scalar::F16 | Scalar::Bf16 => format!("{:#x}", number.to_bits()),
        _ if value.is_nan() => return quote!(#name::NAN),
        _ if value == f64::INFINITY => return quote!(#name::INFINITY),
        _ if value == f64::NEG_INFINITY => return quote!(#name::NEG_INFINITY),
        _ if ty.is_float() || ty.is_signed() => number.to_string(),
        _ => listing::unsigned(number.to_bits()),
    };
    let suffix = if suffixed { format!("_{name}") } else { String::new() };
    let magnitude: Literal =
        format!("{}{suffix}", digits.trim_start_matches('-')).parse().expect("digits are a literal");
    if digits.starts_with('-') { quote!(-#magnitude) } else { quote!(#magnitude) }
}

fn operator(symbol: &str) -> TokenStream {
    symbol.parse().expect("an operator is a token")
}
