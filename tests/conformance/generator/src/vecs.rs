//! Local `Vec`s, and the slices through which helpers see them.

use serde_json::json;

use crate::code::Range;
use crate::types::Type;
use crate::{Code, Local, Writer};

/// More entries than the runtime first gives a `Vec`, so that some rows are computed twice.
const PAST_FIRST_CAPACITY: i128 = 65;

impl Writer {
    /// A new `Vec` of `element`: a copy of a table or an array, a list, or one value repeated.
    pub(super) fn new_vec(&mut self, element: &Type, number: &mut dyn FnMut(&mut Self, &'static str) -> Code) -> Code {
        match (self.rng.u8(..100), self.sequence_of(element)) {
            (0..40, Some(source)) => Code { rust: format!("{}.to_vec()", source.code.rust), ..source.code },
            (0..55, _) => {
                let listed = Type::array(element.clone(), self.rng.usize(1..4));
                let array = self.build(&listed, number);
                Code { rust: format!("vec!{}", array.rust), ..array }
            }
            _ => self.build(element, number).filled(self.vec_length()),
        }
    }

    fn vec_length(&mut self) -> Code {
        let plus = |a: Code, b: i128| Code::binary("usize", a, "+", Code::integer("usize", b));
        let sequences: Vec<Local> = self.locals.iter().filter(|local| local.ty.is_unsized()).cloned().collect();
        match self.rng.u8(..100) {
            0..30 if !sequences.is_empty() => self.pick(&sequences).code.len(),
            30..42 if self.loops == 0 => {
                let long = Code::integer("usize", PAST_FIRST_CAPACITY);
                plus(Code::binary("usize", self.counter().below(2), "*", long), 2)
            }
            42..50 if self.choices.checks => self.counter().below(4),
            _ => plus(self.counter().below(4), 1),
        }
    }

    /// A table, an array or a `Vec` in scope that has these elements.
    fn sequence_of(&mut self, element: &Type) -> Option<Local> {
        let found: Vec<Local> = self.locals.iter().filter(|it| it.ty.element() == Some(element)).cloned().collect();
        (!found.is_empty()).then(|| self.pick(&found))
    }

    /// The argument of a parameter `&[element]`. It borrows nothing that changes if the call `updates` something.
    pub(super) fn slice_argument(&mut self, element: &Type, updates: bool) -> Code {
        match self.sequence_of(element).filter(|local| !(updates && local.mutable)) {
            Some(local) => Code { rust: format!("&{}[..]", local.code.rust), ..local.code },
            None => {
                let vec = self.value(&Type::vec(element.clone()), 1);
                Code { rust: format!("&{}", vec.rust), ..vec }
            }
        }
    }

    /// `std::mem::swap` of two `Vec`s, if there are two that can change.
    pub(super) fn swap_vecs(&mut self) -> Option<Code> {
        let is_candidate = |local: &&Local| local.mutable && Some(&local.ty) == self.vec.as_ref();
        let mut vecs: Vec<Code> = self.locals.iter().filter(is_candidate).map(|local| local.code.clone()).collect();
        self.rng.shuffle(&mut vecs);
        let [a, b, ..] = &vecs[..] else { return None };
        let rust = format!("std::mem::swap(&mut {}, &mut {});", a.rust, b.rust);
        Some(Code { rust, tree: json!(["unpack", [a.tree, b.tree], [b.tree, a.tree]]) })
    }

    /// The range of a sweep over a `Vec`, and the index of a neighbour of the element at `counter`.
    pub(super) fn range_and_neighbour(&mut self, vec: &Code, counter: &Code) -> (Range, Code) {
        let number = |value| Code::integer("usize", value);
        let moved = |operator, by| Code::binary("usize", counter.clone(), operator, number(by));
        let length = vec.clone().len();
        match self.rng.u8(..3) {
            0 => (Range::upward(number(1), length), moved("-", 1)),
            // The end wraps if the `Vec` is empty. Only a check then ends the loop, and a rule has none.
            1 if !self.choices.checks => {
                (Range::upward(number(0), Code::binary("usize", length, "-", number(1))), moved("+", 1))
            }
            _ => (Range::upward(number(0), length.clone()), Code::binary("usize", moved("+", 2), "%", length)),
        }
    }
}
