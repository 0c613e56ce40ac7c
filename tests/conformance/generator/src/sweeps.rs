//! Sweeps: loops over all of a long array, a `Vec` or a table, which write its elements or add them up.

use crate::code::Range;
use crate::types::{FLOATS, INTEGERS, Type};
use crate::{Code, Local, Writer};

/// The fuel that a sweep's body starts with at least.
const BODY_FUEL: i32 = 12;

impl Writer {
    /// A new long array or `Vec`, and a sweep that gives its elements different values.
    pub(super) fn filled_array(&mut self, ty: Type) -> [Code; 2] {
        let binding = self.binding(ty, true);
        let array = self.locals.last().expect("it was just bound").clone();
        [binding, self.sweep_over(&array)]
    }

    /// A sweep that writes one of the long arrays or `Vec`s in scope, if there is any. It may be repeated.
    pub(super) fn sweep(&mut self) -> Option<Code> {
        let arrays: Vec<Local> = self.locals.iter().filter(|it| it.mutable && it.ty.is_swept()).cloned().collect();
        let array = (!arrays.is_empty()).then(|| self.pick(&arrays))?;
        if self.chance(75) {
            return Some(self.sweep_over(&array));
        }
        let repeats = Range::upward(Code::integer("usize", 0), self.counter().below(3));
        let counter = self.fresh_name();
        Some(Code::repetition(&counter, repeats, Code::block(vec![self.sweep_over(&array)])))
    }

    /// Writes each element, or some, from its position and often from an element that the sweep has already changed.
    fn sweep_over(&mut self, array: &Local) -> Code {
        let element = array.ty.element().expect("only a sequence is swept");
        let counter = Code::local(&self.fresh_name());
        let (range, neighbour) = match array.ty {
            Type::Array(_, length) => {
                let start = Code::integer("usize", self.rng.i128(0..2));
                let end = Code::integer("usize", (length - self.rng.usize(..2)) as i128);
                let step = Code::integer("usize", self.pick(&[1, 1, length - 1, length - 1, 7]) as i128);
                (Range::upward(start, end), Code::binary("usize", counter.clone(), "+", step).below(length))
            }
            _ => self.range_and_neighbour(&array.code, &counter),
        };
        let range = Range { reversed: self.chance(25), ..range };
        self.sweep_with(&counter, range, |writer| {
            let mut statements = vec![writer.position_as_float(&counter)];
            if array.ty.is_unsized() || writer.chance(60) {
                statements.push(writer.bind(array.code.clone().index(neighbour), element.clone(), false));
            }
            if writer.chance(25) {
                statements.push(writer.statement(1));
            }
            let value = writer.build(element, &mut |writer, ty| writer.damped(ty));
            let write = Code::assignment("", array.code.clone().index(counter.clone()), "", value);
            statements.push(if writer.chance(30) { Code::only_if(writer.scalar("bool", 1), write) } else { write });
            statements
        })
    }

    /// A new float, and a sweep that adds to it a term for each element of an array or a table.
    pub(super) fn fold(&mut self, whole: &Local) -> [Code; 2] {
        let element = whole.ty.element().expect("only a sequence is swept");
        let ty = self.float_type();
        let binding = self.bind(Code::float(ty, 0.0), Type::Scalar(ty), true);
        let total = self.latest();
        // The total is out of the sweep's sight, since a term that used it could square it in every iteration.
        let hidden = self.locals.pop().expect("it was just bound");
        let range = Range::upward(Code::integer("usize", 0), whole.code.clone().len());
        let counter = Code::local(&self.fresh_name());
        let sweep = self.sweep_with(&counter, range, |writer| {
            let position = writer.position_as_float(&counter);
            let entry = Local { code: whole.code.clone().index(counter.clone()), ty: element.clone(), mutable: false };
            let number = writer.number_from(&entry, ty).expect("an element holds a number");
            let bound = writer.bind(number, Type::Scalar(ty), false);
            let number = writer.latest();
            let term = Code::binary(ty, number, "*", writer.scalar(ty, 1));
            vec![position, bound, Code::assignment(ty, total, "+", term)]
        });
        self.locals.push(hidden);
        [binding, sweep]
    }

    /// A loop over `range`, whose statements `body` draws with `counter` in scope.
    fn sweep_with(&mut self, counter: &Code, range: Range, body: impl FnOnce(&mut Self) -> Vec<Code>) -> Code {
        let outer_locals = self.locals.len();
        let outer_fuel = self.fuel;
        self.locals.push(Local { code: counter.clone(), ty: Type::Scalar("usize"), mutable: false });
        self.fuel = self.fuel.max(BODY_FUEL);
        self.loops += 1;
        let statements = body(self);
        self.loops -= 1;
        self.fuel = outer_fuel - BODY_FUEL / 2;
        self.locals.truncate(outer_locals);
        self.has_sweep = true;
        Code::repetition(&counter.rust, range, Code::block(statements))
    }

    /// Binds a float of ordinary size that differs between iterations.
    fn position_as_float(&mut self, counter: &Code) -> Code {
        let ty = self.float_type();
        let scaled = Code::binary(ty, counter.clone().cast(ty), "*", Code::float(ty, 0.0625));
        self.bind(Code::binary(ty, scaled, "-", Code::float(ty, 0.75)), Type::Scalar(ty), false)
    }

    /// A number made from the latest local and from others. A float stays of ordinary size, however often that is repeated.
    fn damped(&mut self, ty: &'static str) -> Code {
        let latest = self.locals.last().expect("a sweep has its counter").clone();
        let other = self.scalar(ty, 2);
        match self.number_from(&latest, ty) {
            Some(latest) if FLOATS.contains(&ty) => {
                let bounded = Code::method(ty, "clamp", vec![other, Code::float(ty, -4.0), Code::float(ty, 3.5)]);
                Code::binary(ty, Code::binary(ty, latest, "*", Code::float(ty, 0.5)), "+", bounded)
            }
            Some(latest) if INTEGERS.contains(&ty) => Code::binary(ty, latest, "+", other),
            _ => other,
        }
    }
}
