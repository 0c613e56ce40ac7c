//! Nests of loops whose state depends smoothly on all that came before. Reverse mode must recover each value of it.

use crate::code::Range;
use crate::types::{FLOATS, Type};
use crate::{Code, Helper, Local, Writer};

/// The most loops in a nest, counting those around it.
const DEEPEST: u32 = 3;
/// The most iterations of a loop that has another around it.
const LONGEST: i128 = 5;
/// The fuel of each statement in a nest.
const STATEMENT_FUEL: i32 = 16;

/// What the loops of one nest share.
struct Nest {
    /// Every counter is below this.
    size: Code,
    /// A sequence of at least that many elements.
    sequence: Option<Local>,
    matrix: Option<Matrix>,
    /// Outermost first.
    counters: Vec<Code>,
}

/// A square matrix of floats.
struct Matrix {
    code: Code,
    float: &'static str,
    /// Whether it is one `Vec` and not a `Vec` of rows.
    is_flat: bool,
}

impl Writer {
    /// A nest, after the declarations of its size and its state. Only a float of that state stays in scope.
    pub(super) fn nest(&mut self) -> Vec<Code> {
        let outer_fuel = self.fuel;
        self.fuel = STATEMENT_FUEL;
        let float = self.float_type();
        let mut statements = vec![self.binding(Type::Scalar(float), true)];
        let total = self.latest();
        let outer_locals = self.locals.len();

        let sequences: Vec<Local> = self.locals.iter().filter(|it| it.ty.element().is_some()).cloned().collect();
        let sequence = self.chance(75).then(|| self.pick(&sequences));
        // A nest of constant size would be unrolled, into a great deal of code.
        let size = match &sequence {
            Some(sequence) if sequence.ty.is_unsized() => sequence.code.clone().len(),
            Some(sequence) => Code::method("usize", "min", vec![self.counter().below(7), sequence.code.clone().len()]),
            None => Code::binary("usize", self.counter().below(4), "+", usize_of(2)),
        };
        statements.push(self.bind(Code::method("usize", "min", vec![size, usize_of(LONGEST)]), usize_type(), false));
        let size = self.locals.pop().expect("it was just bound").code;
        let mut nest = Nest { size, sequence, matrix: None, counters: Vec::new() };
        if self.vec.is_some() && self.chance(60) {
            statements.push(self.matrix(&mut nest, float));
        }

        statements.push(self.nested_loop(&mut nest));
        if let Some(matrix) = &nest.matrix {
            let [i, j] = [(); 2].map(|()| Code::local(&self.fresh_name()));
            let halved = Code::binary(float, total.clone(), "*", Code::float(float, 0.5));
            let add = Code::assignment("", total, "", Code::binary(float, halved, "+", matrix.at(&i, &j, &nest.size)));
            let all = || Range::upward(usize_of(0), nest.size.clone());
            let row = Code::repetition(&j.rust, all(), Code::block(vec![add]));
            statements.push(Code::repetition(&i.rust, all(), Code::block(vec![row])));
        }
        self.locals.truncate(outer_locals);
        self.has_sweep = true;
        self.fuel = outer_fuel - STATEMENT_FUEL;
        statements
    }

    /// Declares the matrix of a nest. It is in scope only through the elements that the counters name.
    fn matrix(&mut self, nest: &mut Nest, float: &'static str) -> Code {
        let is_flat = self.rng.bool();
        let element = self.scalar(float, 1);
        let size = || nest.size.clone();
        let value = match is_flat {
            true => element.filled(Code::binary("usize", size(), "*", size())),
            false => element.filled(size()).filled(size()),
        };
        let binding = self.bind(value, Type::unit(), true);
        let code = self.locals.pop().expect("it was just bound").code;
        nest.matrix = Some(Matrix { code, float, is_flat });
        binding
    }

    fn nested_loop(&mut self, nest: &mut Nest) -> Code {
        let range = self.nested_range(nest);
        let outer_locals = self.locals.len();
        let name = self.declare(usize_type(), false);
        let counter = Code::local(&name);
        self.name_elements(nest, &counter);
        nest.counters.push(counter);
        self.loops += 1;
        let count = self.rng.usize(2..5);
        let inner =
            (self.loops < DEEPEST && self.chance(70 - 20 * (self.loops as u8 - 1))).then(|| self.rng.usize(..count));
        let written = self.counted_loop(&name, range, |writer| {
            let statement = |position| match inner == Some(position) {
                true if writer.chance(25) => Code::only_if(writer.scalar("bool", 1), writer.nested_loop(nest)),
                true => writer.nested_loop(nest),
                false => writer.nested_statement(position + 1 == count),
            };
            Code::block((0..count).map(statement).collect())
        });
        self.loops -= 1;
        nest.counters.pop();
        self.locals.truncate(outer_locals);
        written
    }

    /// All of the nest's size, or a triangle on either side of an outer counter.
    fn nested_range(&mut self, nest: &Nest) -> Range {
        let size = nest.size.clone();
        let outer = (!nest.counters.is_empty()).then(|| self.pick(&nest.counters));
        let range = match (self.rng.u8(..6), outer) {
            (0, Some(outer)) => Range::upward(usize_of(0), outer),
            (1, Some(outer)) => Range { inclusive: true, ..Range::upward(usize_of(0), outer) },
            (2, Some(outer)) => Range::upward(Code::binary("usize", outer, "+", usize_of(1)), size),
            (3, Some(outer)) => Range::upward(outer, size),
            _ => Range::upward(usize_of(0), size),
        };
        Range { reversed: self.chance(25), ..range }
    }

    /// Lets the elements that a new counter indexes be drawn as if they were locals.
    fn name_elements(&mut self, nest: &Nest, counter: &Code) {
        if let Some(Local { code, ty, mutable }) = nest.sequence.clone() {
            let ty = ty.element().expect("it is a sequence").clone();
            self.locals.push(Local { code: code.index(counter.clone()), ty, mutable });
        }
        if let Some(matrix) = &nest.matrix {
            let other = nest.counters.last().unwrap_or(counter);
            for code in [matrix.at(counter, other, &nest.size), matrix.at(other, counter, &nest.size)] {
                self.locals.push(Local { code, ty: Type::Scalar(matrix.float), mutable: true });
            }
        }
    }

    fn nested_statement(&mut self, is_last: bool) -> Code {
        self.fuel = STATEMENT_FUEL << self.loops;
        let drawn = match self.rng.u8(..100) {
            _ if is_last => None,
            0..20 => {
                let float = self.float_type();
                let value = self.scalar(float, 1);
                let mutable = self.chance(70);
                Some(self.bind(value, Type::Scalar(float), mutable))
            }
            20..30 => self.exit(),
            30..45 => Some(self.statement(1)),
            45..60 => Some(Code::only_if(self.scalar("bool", 1), self.recurrence())),
            60..80 => self.jump(),
            _ => None,
        };
        drawn.unwrap_or_else(|| self.recurrence())
    }

    /// Changes a float by a term that has a slope everywhere, and stays of ordinary size however often it is added.
    fn recurrence(&mut self) -> Code {
        let preferred = self.float_type();
        let mut floats = [preferred].into_iter().chain(FLOATS);
        let mut earlier = Vec::new();
        let found = floats.find_map(|ty| Some((ty, self.mutable_place(&Type::Scalar(ty), &mut earlier)?)));
        let (ty, place) = found.expect("a nest has a float that changes");
        let number = |value| Code::float(ty, value);
        let has_rule = |helper: &Helper| helper.has_rule && helper.result == Type::Scalar(ty);
        let source = match self.callable_helpers().into_iter().find(has_rule).filter(|_| self.chance(30)) {
            Some(helper) => Code::call(&helper.name, self.arguments(&helper)),
            None => self.scalar(ty, 2),
        };
        let squashed = Code::function(ty, "sigmoid", vec![source]);
        let assignment = match self.rng.u8(..4) {
            0 => Code::assignment(ty, place, "*", Code::binary(ty, squashed, "+", number(0.25))),
            1 => Code::assignment(ty, place, "+", Code::binary(ty, squashed, "-", number(0.5))),
            _ => {
                let kept = Code::binary(ty, self.scalar(ty, 0), "*", squashed);
                let old = Code::binary(ty, place.clone(), "*", number(0.5));
                Code::assignment(ty, place, "", Code::binary(ty, kept, "-", old))
            }
        };
        assignment.after(earlier)
    }
}

impl Matrix {
    fn at(&self, row: &Code, column: &Code, size: &Code) -> Code {
        if !self.is_flat {
            return self.code.clone().index(row.clone()).index(column.clone());
        }
        let start = Code::binary("usize", row.clone(), "*", size.clone());
        self.code.clone().index(Code::binary("usize", start, "+", column.clone()))
    }
}

fn usize_of(value: i128) -> Code {
    Code::integer("usize", value)
}

fn usize_type() -> Type {
    Type::Scalar("usize")
}
