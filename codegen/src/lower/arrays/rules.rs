//! Custom derivatives of helpers that take or give long arrays, applied in loops.
//!
//! The rule of a `CustomDerivative` node lists every number of its arguments, and here there would be thousands. So
//! the chain rule is spelled out instead. For each number xᵢ of the arguments, a node zᵢ has the value 0 and the slope
//! ∂f/∂xᵢ by xᵢ. A loop sums them. The result keeps the value that the helper's body gave, and has the slope 1 by that
//! sum, so its derivative is Σ ∂f/∂xᵢ · dxᵢ.

use std::rc::Rc;

use super::Arrays;
use crate::base::diagnostic::Span;
use crate::graph::{Binary, Id, Rule, RuleParameter, Slope};
use crate::hir::{Expr, Function, Param, Type, partial_type};
use crate::lower::value::Value;
use crate::lower::{Flow, Lowering};

/// A call of a helper with rules.
#[derive(Clone, Copy)]
struct Call<'a> {
    function: &'a Function,
    arguments: &'a [Value],
    span: Span,
}

/// An argument of a call, or a part of one, with the partials of one number of the result by it.
struct ArgumentPart<'a> {
    param: &'a Param,
    ty: Type,
    value: Value,
    /// `None` if the parameter has no rule.
    partials: Option<Value>,
}

impl Arrays {
    /// Whether a call of a function with rules has a long array in its arguments, its result or its partials.
    pub fn are_long_in_call(&self, function: &Function, arguments: &[Value], result: &Value) -> bool {
        if !self.use_memory() {
            return arguments.iter().any(Value::is_indirect);
        }
        let is_long = |ty: &Type| ty.contains(&|ty| self.long_layout(ty).is_some());
        // A rule has the result's shape and its argument's, so it can be long where neither is.
        let rule_is_long = |param: &Param| param.rule.is_some() && is_long(&partial_type(&function.result, &param.ty));
        is_long(&function.result)
            || function.params.iter().any(|param| is_long(&param.ty) || rule_is_long(param))
            || arguments.iter().chain([result]).any(Value::is_indirect)
    }
}

impl<'m> Lowering<'m> {
    /// Marks the `result` of a call as differentiated by the function's rules.
    pub fn apply_rules_in_loops(
        &mut self,
        function: &'m Function,
        arguments: &[Value],
        result: Value,
        span: Span,
    ) -> Flow {
        if self.differentiation.depth == 0 {
            return Ok(result);
        }
        // A rule that names the result needs it with derivatives of one order less.
        let mut named = result.clone();
        if function.result_local.is_some() {
            self.differentiation.depth -= 1;
            let marked = self.apply_rules_in_loops(function, arguments, named, span);
            self.differentiation.depth += 1;
            named = marked?;
        }
        let lower =
            |param: &'m Param| param.rule.as_ref().map(|rule| self.rule(function, arguments, &named, rule)).transpose();
        let partials: Vec<Option<Value>> = function.params.iter().map(lower).collect::<Flow<_>>()?;
        self.mark(Call { function, arguments, span }, &function.result, result, &partials)
    }

    /// Whether a value holds a table that is differentiated by. Its numbers are not among the value's leaves.
    pub fn has_active_table(&self, value: &Value) -> bool {
        let mut fields = value.tables().into_iter().flat_map(|table| table.entry.owners());
        fields.any(|field| self.graph.active_arguments.contains(&(field as u32)))
    }

    /// Marks a part of the result, of type `ty`. `partials` has the same part of each parameter's rule.
    fn mark(&mut self, call: Call, ty: &Type, value: Value, partials: &[Option<Value>]) -> Flow {
        let mark_part = |this: &mut Self, index: Id| {
            let partials: Vec<_> =
                partials.iter().map(|whole| this.pick_partials(whole, index)).collect::<Flow<_>>()?;
            let part = this.pick(&value, index)?;
            this.mark(call, &this.part_type(ty, index), part, &partials)
        };
        match ty {
            Type::Scalar(scalar) if scalar.is_float() => {
                let mut sum = self.graph.float(scalar.computed(), 0.0);
                let one = self.graph.float(scalar.computed(), 1.0);
                for ((param, argument), partials) in call.function.params.iter().zip(call.arguments).zip(partials) {
                    let whole = ArgumentPart {
                        param,
                        ty: param.ty.clone(),
                        value: argument.clone(),
                        partials: partials.clone(),
                    };
                    sum = self.add_slopes(call, &whole, sum)?;
                }
                let value = self.load(value)?.id();
                Ok(Value::Scalar(self.with_slope(call, value, Slope { source: sum, partial: Some(one) }, None)))
            }
            Type::Array(_, length) if self.arrays.long_layout(ty).is_some() => {
                let backing = self.allocate(ty, &call.function.name);
                self.for_each_index(*length, |this, index| {
                    let element = this.pick(&backing, index)?;
                    let marked = mark_part(this, index)?;
                    this.overwrite(&element, &marked).map(drop)
                })?;
                // Nothing writes to it again, so the view cannot go stale, and any expression can stand for it.
                let any_expression: &Expr = &call.function.body;
                self.view(&backing, any_expression)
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

    /// Adds to `sum` the node zᵢ of each number in a part of an argument.
    fn add_slopes(&mut self, call: Call, part: &ArgumentPart, sum: Id) -> Flow<Id> {
        self.spend(1)?;
        let mut add_inner = |this: &mut Self, sum: Id, index: Id| {
            let inner = ArgumentPart {
                param: part.param,
                ty: this.part_type(&part.ty, index),
                value: this.pick(&part.value, index)?,
                partials: this.pick_partials(&part.partials, index)?,
            };
            this.add_slopes(call, &inner, sum)
        };
        let length = part.value.len();
        let is_long = self.arrays.threshold.is_some_and(|threshold| length > threshold.elements)
            || part.value.is_vec()
            || self.has_active_table(&part.value);
        match part.ty {
            Type::Scalar(_) => {
                let source = self.load(part.value.clone())?.id();
                let zero = self.graph.float(self.graph.ty(sum), 0.0);
                let partial = part.partials.clone().map(|partial| self.load(partial)).transpose()?;
                let slope = Slope { source, partial: partial.as_ref().map(Value::id) };
                let term = self.with_slope(call, zero, slope, Some(part.param));
                Ok(self.graph.binary(Binary::Add, sum, term))
            }
            Type::Array(..) | Type::Slice(_) | Type::Vec(_) if is_long => {
                let length = self.length(&part.value);
                self.fold_indices(length, sum, &mut add_inner)
            }
            _ => (0..length).try_fold(sum, |sum, index| {
                let index = self.graph.constant(index);
                add_inner(self, sum, index)
            }),
        }
    }

    /// A node with this value and this one slope. `param` is named in the error if the slope has no partial.
    fn with_slope(&mut self, call: Call, value: Id, slope: Slope, param: Option<&Param>) -> Id {
        let anchors: Vec<Id> = [slope.source].into_iter().chain(self.anchor()).collect();
        let marked = self.graph.custom_derivative(self.rules.fresh_number(), value, &anchors);
        let parameter =
            |param: &Param| RuleParameter { name: call.function.name_of(param), span: param.span, first: 0 };
        let rule = Rule {
            function: call.function.name.clone(),
            builtin: false,
            span: call.span,
            depth: self.differentiation.depth,
            slopes: vec![slope],
            parameters: param.into_iter().map(parameter).collect(),
        };
        self.graph.rules.insert(marked, Rc::new(rule));
        marked
    }

    fn pick_partials(&mut self, partials: &Option<Value>, index: Id) -> Flow<Option<Value>> {
        partials.as_ref().map(|whole| self.pick(whole, index)).transpose()
    }

    fn part_type(&self, ty: &Type, index: Id) -> Type {
        match ty {
            Type::Array(element, _) | Type::Slice(element) | Type::Vec(element) => Type::clone(element),
            _ => {
                let (_, field) = ty.fields().unwrap_or_default().swap_remove(self.field_number(index));
                field
            }
        }
    }
}
