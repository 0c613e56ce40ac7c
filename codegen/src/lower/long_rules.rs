//! Derivative rules of helpers that take or give long arrays, applied in loops.
//!
//! A `CustomDerivative` node lists its arguments' numbers, of which there would be thousands. So each argument's number gets a node
//! of its own, a zero with that number's partial for its slope. A loop sums them, and the result varies as the sum does.

use std::rc::Rc;

use super::length::Short;
use super::value::Value;
use super::{Flow, Lowering};
use crate::base::diagnostic::Span;
use crate::graph::{Binary, Id, Rule};
use crate::hir::{Expr, Function, Param, Type, partial_type};

/// A call of a helper with rules.
#[derive(Clone, Copy)]
struct Call<'a> {
    function: &'a Function,
    arguments: &'a [Value],
    span: Span,
}

pub fn has_long_arrays(short: Short, function: &Function, arguments: &[Value], value: &Value) -> bool {
    let is_long = |ty: &Type| ty.contains(&|ty| short.long_layout(ty).is_some());
    // A rule has the result's shape and its argument's, so it can be long where neither is.
    let gives_long = |param: &Param| param.rule.is_some() && is_long(&partial_type(&function.result, &param.ty));
    is_long(&function.result)
        || function.params.iter().any(|param| is_long(&param.ty) || gives_long(param))
        || arguments.iter().chain([value]).any(Value::is_indirect)
}

impl<'m> Lowering<'m> {
    /// `value`, the result of a call, as differentiated by the function's rules.
    pub(super) fn apply_rules(
        &mut self,
        function: &'m Function,
        arguments: &[Value],
        value: Value,
        span: Span,
    ) -> Flow {
        if self.rule_depth == 0 {
            return Ok(value);
        }
        let lower = |param: &'m Param| param.rule.as_ref().map(|rule| self.rule(function, arguments, rule)).transpose();
        let partials: Vec<Option<Value>> = function.params.iter().map(lower).collect::<Flow<_>>()?;
        self.mark(Call { function, arguments, span }, &function.result, value, &partials)
    }

    /// Marks a part of the result. `partials` has the same part of each rule.
    fn mark(&mut self, call: Call, ty: &Type, value: Value, partials: &[Option<Value>]) -> Flow {
        let mark_part = |this: &mut Self, index: Id| {
            let pick = |partial: &Option<Value>| partial.as_ref().map(|it| this.pick(it, index)).transpose();
            let partials: Vec<_> = partials.iter().map(pick).collect::<Flow<_>>()?;
            let part = this.pick(&value, index)?;
            this.mark(call, &this.part_type(ty, index), part, &partials)
        };
        match ty {
            Type::Scalar(scalar) if scalar.is_float() => {
                let [mut sum, one] = [0.0, 1.0].map(|number| self.graph.float(scalar.computed(), number));
                for ((param, argument), partial) in call.function.params.iter().zip(call.arguments).zip(partials) {
                    sum = self.add_slopes((call, param), &param.ty, argument, partial.as_ref(), sum)?;
                }
                let value = self.load(value)?.id();
                Ok(Value::Scalar(self.with_slope(call, value, (sum, Some(one)), None)))
            }
            Type::Array(_, length) if self.memory.short.long_layout(ty).is_some() => {
                let home = self.homes(ty, &call.function.name);
                self.repeat(*length, |this, index| {
                    let (place, marked) = (this.pick(&home, index)?, mark_part(this, index)?);
                    this.put(&place, &marked).map(drop)
                })?;
                // Nothing writes to it again, so no expression ever has to copy it.
                let never_outdated: &Expr = &call.function.body;
                self.view(&home, never_outdated)
            }
            Type::Scalar(_) | Type::Slice(_) => self.load(value),
            _ => {
                let part = |index: usize| {
                    let index = self.graph.constant(index);
                    mark_part(self, index)
                };
                (0..value.len()).map(part).collect::<Flow<_>>().map(Value::list)
            }
        }
    }

    /// Adds to `sum` a zero for each number in a part of an argument, with the same part of `partial` for its slope.
    fn add_slopes(
        &mut self,
        of: (Call, &Param),
        ty: &Type,
        part: &Value,
        partial: Option<&Value>,
        sum: Id,
    ) -> Flow<Id> {
        self.spend(1)?;
        let mut add_part = |this: &mut Self, sum: Id, index: Id| {
            let (part, partial) = (this.pick(part, index)?, partial.map(|it| this.pick(it, index)).transpose()?);
            this.add_slopes(of, &this.part_type(ty, index), &part, partial.as_ref(), sum)
        };
        match ty {
            Type::Scalar(_) => {
                let (number, zero) = (self.load(part.clone())?.id(), self.graph.float(self.graph.ty(sum), 0.0));
                let partial = partial.map(|partial| self.load(partial.clone())).transpose()?;
                let term = self.with_slope(of.0, zero, (number, partial.as_ref().map(Value::id)), Some(of.1));
                Ok(self.graph.binary(Binary::Add, sum, term))
            }
            _ if part.len() > self.memory.short.elements && matches!(ty, Type::Array(..) | Type::Slice(_)) => {
                self.fold(part.len(), sum, &mut add_part)
            }
            _ => (0..part.len()).try_fold(sum, |sum, index| {
                let index = self.graph.constant(index);
                add_part(self, sum, index)
            }),
        }
    }

    /// A node with this value and one partial, by a number of `param`.
    fn with_slope(&mut self, call: Call, value: Id, partial: (Id, Option<Id>), param: Option<&Param>) -> Id {
        let marked = self.graph.ruled(self.ruled_results, value, &[partial.0]);
        self.ruled_results += 1;
        let parameters = param.into_iter().map(|param| (call.function.name_of(param), param.span, 0)).collect();
        let (function, span, depth) = (call.function.name.clone(), call.span, self.rule_depth);
        let rule = Rule { function, builtin: false, span, depth, partials: vec![partial], parameters };
        self.graph.rules.insert(marked, Rc::new(rule));
        marked
    }

    fn part_type(&self, ty: &Type, index: Id) -> Type {
        match ty {
            Type::Array(element, _) | Type::Slice(element) => Type::clone(element),
            _ => ty.fields().unwrap_or_default().swap_remove(self.position(index)).1,
        }
    }
}
