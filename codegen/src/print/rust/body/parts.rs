//! Cutting long vector code into parts, each of which is compiled as a function of its own.
//!
//! The time of several of the compiler's passes grows as the square of a function's length. A value that outlives its part
//! is *kept* in an array on the stack. In code this long it would have left the registers anyway.

use std::cell::RefCell;
use std::ops::Range;

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};
use rustc_hash::FxHashMap;

use super::Body;
use crate::base::number::{Number, Scalar};
use crate::graph::Op;
use crate::print::listing::{Expr, Form, Statement};
use crate::print::rust::{ident, index};

/// The steps in a part, with calls inlined.
const PART_STEPS: usize = 1000;
/// A loop of up to this many steps lies in one part, so that its variables stay in registers.
const MOST_LOOP_STEPS: usize = 2500;

/// The values that have outlived their parts.
#[derive(Default)]
pub struct Kept {
    arrays: Vec<Array>,
    places: FxHashMap<String, Place>,
}

/// The kept values of one type.
struct Array {
    ty: Scalar,
    varies: bool,
    len: usize,
    /// The positions whose values are dead.
    free: Vec<usize>,
}

#[derive(Clone, Copy)]
struct Place {
    array: usize,
    position: usize,
}

impl Kept {
    fn take_place(&mut self, &Expr { ty, varies, .. }: &Expr) -> Place {
        let found = self.arrays.iter().position(|array| array.ty == ty && array.varies == varies);
        let number = found.unwrap_or_else(|| {
            self.arrays.push(Array { ty, varies, len: 0, free: Vec::new() });
            self.arrays.len() - 1
        });
        let array = &mut self.arrays[number];
        let position = array.free.pop().unwrap_or_else(|| {
            array.len += 1;
            array.len - 1
        });
        Place { array: number, position }
    }

    fn release(&mut self, name: &str) {
        if let Some(Place { array, position }) = self.places.remove(name) {
            self.arrays[array].free.push(position);
        }
    }

    fn spell(&self, Place { array, position }: Place) -> TokenStream {
        let array = self.arrays[array].name();
        let position = index(position);
        quote!(#array[#position])
    }
}

impl Array {
    fn name(&self) -> Ident {
        format_ident!("rj_kept_{}{}", self.ty.name(), if self.varies { "_lanes" } else { "" })
    }
}

impl Body<'_> {
    /// A whole function. Each name in it must be bound once.
    pub(super) fn function_in_parts(&self, statements: &[Statement]) -> TokenStream {
        let kept = RefCell::default();
        let body = Body { kept: Some(&kept), ..*self }.block(statements);
        let declare = |array: &Array| {
            let zero = Expr { ty: array.ty, varies: false, form: Form::Constant(Number::zero(array.ty)) };
            let zero = if array.varies { self.vector(&zero) } else { self.receiver(&zero) };
            let name = array.name();
            let len = index(array.len);
            quote!(let mut #name = [#zero; #len];)
        };
        let arrays: TokenStream = kept.borrow().arrays.iter().map(declare).collect();
        quote!(#arrays #body)
    }

    /// A variable, in the part that defines it or after that.
    pub(super) fn variable(&self, name: &str) -> TokenStream {
        let place = self.kept.map(RefCell::borrow).and_then(|kept| Some(kept.spell(*kept.places.get(name)?)));
        place.unwrap_or_else(|| ident(name).into_token_stream())
    }

    /// A block that is not inside a part.
    pub(super) fn in_parts(&self, statements: &[Statement], kept: &RefCell<Kept>) -> TokenStream {
        let mut last_uses = FxHashMap::default();
        for (position, statement) in statements.iter().enumerate() {
            statement.for_each_expr(&mut |expr| {
                if let Form::Name(name) = &expr.form {
                    last_uses.insert(name.as_str(), position);
                }
            });
        }

        let mut printed = TokenStream::new();
        let mut alive: Vec<&str> = Vec::new();
        for Stretch { range, is_part } in self.stretches(statements) {
            let outlives = |name: &str| last_uses.get(name).is_some_and(|&used| used >= range.end);
            let stretch = &statements[range.clone()];
            if is_part {
                printed.extend(self.part(stretch, outlives, kept));
            } else {
                printed.extend(stretch.iter().map(|statement| self.outside_parts(statement, kept)));
            }
            alive.extend(stretch.iter().filter_map(binding).map(|(name, _)| name));
            alive.extract_if(.., |name| !outlives(name)).for_each(|name| kept.borrow_mut().release(name));
        }
        printed
    }

    /// The carried variables of a long loop are kept too. A part would otherwise capture the address of each.
    fn outside_parts(&self, statement: &Statement, kept: &RefCell<Kept>) -> TokenStream {
        let Some((name, value)) = binding(statement) else { return self.statement(statement) };
        let place = kept.borrow_mut().take_place(value);
        kept.borrow_mut().places.insert(name.to_owned(), place);
        let place = self.variable(name);
        let value = self.expr(value);
        quote!(#place = #value;)
    }

    /// Each value is kept as soon as it is known, so that it need not wait in a register.
    fn part(&self, statements: &[Statement], outlives: impl Fn(&str) -> bool, kept: &RefCell<Kept>) -> TokenStream {
        let inside = Body { is_in_part: true, ..*self };
        let mut body = TokenStream::new();
        let mut places = Vec::new();
        for unit in units(statements) {
            body.extend(inside.block(unit));
            for (name, value) in unit.iter().filter_map(binding).filter(|(name, _)| outlives(name)) {
                let place = kept.borrow_mut().take_place(value);
                places.push((name.to_owned(), place));
                let place = kept.borrow().spell(place);
                let name = ident(name);
                body.extend(quote!(#place = #name;));
            }
        }
        kept.borrow_mut().places.extend(places);
        quote!(simd.apart(#[inline(always)] || { #body });)
    }

    /// Cuts a block. Outside the parts are long loops, with their carried variables, and what ends a loop's body.
    fn stretches(&self, statements: &[Statement]) -> Vec<Stretch> {
        let mut stretches: Vec<Stretch> = Vec::new();
        let mut steps_in_last = 0;
        for unit in units(statements) {
            let steps: usize = unit.iter().map(|statement| self.steps(statement)).sum();
            let is_part = match unit.last() {
                Some(Statement::Carry { .. } | Statement::BreakIf(_)) => false,
                Some(Statement::Loop { .. }) => steps <= MOST_LOOP_STEPS,
                _ => true,
            };
            match stretches.last_mut() {
                Some(last) if last.is_part && is_part && steps_in_last + steps <= PART_STEPS => {
                    last.range.end += unit.len();
                    steps_in_last += steps;
                }
                last => {
                    let start = last.map_or(0, |last| last.range.end);
                    stretches.push(Stretch { range: start..start + unit.len(), is_part });
                    steps_in_last = steps;
                }
            }
        }
        stretches
    }

    fn steps(&self, statement: &Statement) -> usize {
        let mut steps = 0;
        statement.for_each_expr(&mut |expr: &Expr| match expr.form {
            Form::Apply(Op::Call(function), _) => {
                steps += self.library.inlined_size(&self.library.functions[&function].body)
            }
            Form::Apply(..) => steps += 1,
            _ => {}
        });
        steps.max(1)
    }
}

/// Consecutive statements of a block.
struct Stretch {
    range: Range<usize>,
    is_part: bool,
}

/// Each statement by itself, but a loop together with the declarations of its carried variables.
fn units(statements: &[Statement]) -> impl Iterator<Item = &[Statement]> {
    statements.split_inclusive(|statement| !matches!(statement, Statement::Let { mutable: true, .. }))
}

fn binding(statement: &Statement) -> Option<(&str, &Expr)> {
    if let Statement::Let { name, value, .. } = statement { Some((name, value)) } else { None }
}
