//! Lowering calls, by expanding the function in place.

use super::budget::COPIED_PER_STEP;
use super::exits::Target;
use super::references::as_reference;
use super::value::Value;
use super::{Flow, Frame, Lowering, Stop, scalar};
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::number::Scalar;
use crate::graph::{Id, Op};
use crate::hir::{Callee, Expr, Function, Param, Pattern, Role};

/// What a call gives back.
pub struct Returned {
    pub value: Value,
    /// The last value of each `&mut` parameter.
    pub updates: Vec<Value>,
}

impl<'m> Lowering<'m> {
    pub(super) fn call(&mut self, callee: Callee, written: &'m [Expr], span: Span) -> Flow {
        let function = &self.module.functions[callee.function];
        if function.role == Role::Constant {
            return self.constant(callee.function);
        }
        let mut arguments = Vec::new();
        let mut updated_places = Vec::new();
        for (argument, param) in written.iter().zip(&function.params) {
            if param.updated {
                let place = self.place(argument)?;
                // A subslice cannot be written back as a whole, so the helper changes it where it is.
                if place.window.is_some() {
                    arguments.push(self.reference(&place));
                    continue;
                }
                arguments.push(self.read(&place)?);
                updated_places.push(place);
            } else {
                let value = self.expr(argument)?;
                arguments.push(if callee.widen { self.convert(&value, Scalar::F32, Scalar::F64) } else { value });
            }
        }
        self.is_side_cold |= function.is_cold;
        let value = if function.role == Role::Named {
            let operands: Vec<Id> = arguments.iter().map(Value::id).collect();
            let id = self.graph.add(Op::Call(callee.function as u32), scalar(&function.result), &operands);
            self.attach_rules(function, &arguments, &Value::Scalar(id), span)?;
            Value::Scalar(id)
        } else if function.has_rules {
            self.call_with_rules(callee.function, &arguments, span)?
        } else {
            let first_loop = self.origins.loops.len();
            let returned = match self.expand(function, &arguments) {
                Err(stop) if function.role.hides_its_source() => return Err(stop.moved_out_of(function, span)),
                outcome => outcome?,
            };
            self.place_standard_loops(first_loop, span);
            for (place, update) in updated_places.iter().zip(returned.updates) {
                self.write(place, update)?;
            }
            returned.value
        };
        Ok(if callee.widen { self.convert(&value, Scalar::F64, Scalar::F32) } else { value })
    }

    fn convert(&mut self, value: &Value, from: Scalar, to: Scalar) -> Value {
        value.map(&mut |id| if self.graph.ty(id) == from { self.graph.cast(id, to) } else { id })
    }

    /// The value of a `const`. Its arrays are always unrolled, so that its arithmetic folds.
    fn constant(&mut self, number: usize) -> Flow {
        if let Some(value) = self.constants.get(&number) {
            return Ok(value.clone());
        }
        let function = &self.module.functions[number];
        let threshold = self.arrays.threshold.take();
        let returned = self.expand(function, &[]);
        self.arrays.threshold = threshold;
        let value = returned?.value;
        if value.leaves().into_iter().any(|id| self.graph.as_constant(id).is_none()) {
            let error = Diagnostic::new(function.span, "a constant can hold only arithmetic on other constants");
            return Err(error.help("write its digits, or make it a helper function").into());
        }
        self.constants.insert(number, value.clone());
        Ok(value)
    }

    /// Runs a function's body in place.
    pub(super) fn expand(&mut self, function: &'m Function, arguments: &[Value]) -> Flow<Returned> {
        self.enter(function, arguments, None, &function.body)
    }

    /// Runs `code`, which is a function's body or one of its derivative rules, in a new frame of that function. A rule
    /// is given the `result` of the body.
    pub(super) fn enter(
        &mut self,
        function: &'m Function,
        arguments: &[Value],
        result: Option<&Value>,
        code: &'m Expr,
    ) -> Flow<Returned> {
        self.in_new_frame(function, arguments, |this| {
            function.params.iter().zip(arguments).try_for_each(|(param, argument)| this.pass(param, argument))?;
            if let Some(local) = function.result_local {
                this.frame.locals[local] = result.cloned();
            }
            this.expr(code)
        })
    }

    /// Runs `code` in a new frame of a function. It can change what the values that it is `given` refer to.
    pub(super) fn in_new_frame(
        &mut self,
        function: &'m Function,
        given: &[Value],
        code: impl FnOnce(&mut Self) -> Flow,
    ) -> Flow<Returned> {
        self.spend(function.locals.len() / COPIED_PER_STEP)?;
        let reached = self.live();
        self.frames += 1;
        let mut frame = Frame::new(&mut self.graph, self.frames, function, reached);
        for cell in given.iter().flat_map(|value| self.cells(value)) {
            frame.borrow_from(&self.frame, cell);
        }
        frame.labels.push((Target::Caller, frame.shared.clone()));
        let caller = std::mem::replace(&mut self.frame, frame);
        // The value of the last expression leaves as if by `return`.
        let stop = match code(self) {
            Ok(value) => self.exit(value),
            Err(stop) => stop,
        };
        let exit = match stop {
            Stop::Returned => self.take_exits(0, Target::Caller, function.span),
            stop => Err(stop),
        };
        let callee = std::mem::replace(&mut self.frame, caller);
        let exit = exit?.ok_or(Stop::Returned)?;
        for ((cell, _), (_, value)) in callee.borrowed.into_iter().zip(exit.locals) {
            let local = self.frame.local_of(cell).expect("the callee borrowed it from here");
            self.frame.locals[local] = value;
        }
        let mut values = self.parts(&exit.value)?;
        let value = values.remove(0);
        Ok(Returned { value, updates: values })
    }

    /// Binds a parameter. One that is `&mut` writes straight to its argument's backing arrays.
    fn pass(&mut self, param: &Param, argument: &Value) -> Flow<()> {
        let (true, &Pattern::Bind(local)) = (param.updated, &param.pattern) else {
            return self.bind(&param.pattern, Some(argument));
        };
        if as_reference(argument).is_some() {
            self.frame.aliases.insert(local, argument.clone());
            return Ok(());
        }
        self.frame.updated.push(local);
        if self.arrays.use_memory() {
            self.frame.backing.insert(local, argument.clone());
        }
        self.set(local, argument)
    }
}
