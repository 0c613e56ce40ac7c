//! Lowering calls, and attaching their derivative rules.
//!
//! A rule is lowered along with its call, as deep as the program's order needs, so that differentiation sees a graph
//! and nothing else.

use std::rc::Rc;

use super::long_rules::has_long_arrays;
use super::value::Value;
use super::{Flow, Frame, Lowering, Stop, scalar};
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::number::Scalar;
use crate::graph::{Id, Op, Rule};
use crate::hir::{Callee, Expr, Function, Param, Pattern, Role};

/// What makes two results of ruled calls the same node.
#[derive(PartialEq, Eq, Hash)]
pub struct RuledCall {
    function: usize,
    /// The arguments' numbers, and the lengths of their tables.
    arguments: Vec<Id>,
    /// A user's rule may hold a loop or use memory, which belongs to the place and time where it was lowered.
    site: Option<(Id, Option<u32>, u32)>,
}

impl<'m> Lowering<'m> {
    pub(super) fn call(&mut self, callee: Callee, written: &'m [Expr], span: Span) -> Flow {
        let function = &self.module.functions[callee.function];
        if function.role == Role::Constant {
            return self.constant(callee.function);
        }
        let (mut arguments, mut places) = (Vec::new(), Vec::new());
        for (argument, param) in written.iter().zip(&function.params) {
            arguments.push(if param.updated {
                let place = self.place(argument)?;
                let value = self.read(&place)?;
                places.push(place);
                value
            } else {
                let value = self.expr(argument)?;
                if callee.widen { self.convert(&value, Scalar::F32, Scalar::F64) } else { value }
            });
        }
        let value = if function.role == Role::Named {
            let operands: Vec<Id> = arguments.iter().map(Value::id).collect();
            let id = self.graph.add(Op::Call(callee.function as u32), scalar(&function.result), &operands);
            self.attach_rules(function, &arguments, &[id], span)?;
            Value::Scalar(id)
        } else if function.has_rules {
            self.ruled(callee.function, arguments, span)?
        } else {
            let (value, updates) = self.expand(function, arguments)?;
            places.iter().zip(updates).try_for_each(|(place, update)| self.write(place, update))?;
            value
        };
        Ok(if callee.widen { self.convert(&value, Scalar::F64, Scalar::F32) } else { value })
    }

    fn convert(&mut self, value: &Value, from: Scalar, to: Scalar) -> Value {
        value.map(&mut |id| if self.graph.ty(id) == from { self.graph.cast(id, to) } else { id })
    }

    fn constant(&mut self, number: usize) -> Flow {
        if let Some(value) = self.constants.get(&number) {
            return Ok(value.clone());
        }
        let function = &self.module.functions[number];
        let has_memory = std::mem::take(&mut self.memory.allowed);
        let expanded = self.expand(function, Vec::new());
        self.memory.allowed = has_memory;
        let value = expanded?.0;
        if value.leaves().into_iter().any(|id| self.graph.as_constant(id).is_none()) {
            let error = Diagnostic::new(function.span, "a constant can hold only arithmetic on other constants");
            return Err(error.help("write its digits, or make it a helper function").into());
        }
        self.constants.insert(number, value.clone());
        Ok(value)
    }

    /// Runs a function's body in place; gives its value, and the last values of its `&mut` parameters.
    pub(super) fn expand(&mut self, function: &'m Function, arguments: Vec<Value>) -> Flow<(Value, Vec<Value>)> {
        self.enter(function, &arguments, &function.body)
    }

    fn enter(&mut self, function: &'m Function, arguments: &[Value], code: &'m Expr) -> Flow<(Value, Vec<Value>)> {
        self.spend(function.locals.len() / 16)?;
        let reached = self.live();
        let caller = std::mem::replace(&mut self.frame, Frame::new(&mut self.graph, function, reached));
        let bound = function.params.iter().zip(arguments).try_for_each(|(param, argument)| self.pass(param, argument));
        let leaving = match bound.and_then(|()| self.expr(code)).map_or_else(|stop| stop, |value| self.exit(value)) {
            Stop::Returned => self.first_exit(0, function.span),
            stop => Err(stop),
        };
        self.frame = caller;
        let (_, leaving) = leaving?.ok_or(Stop::Returned)?;
        let mut updates = self.parts(&leaving)?;
        Ok((updates.remove(0), updates))
    }

    /// Binds a parameter. One that is `&mut` is lent its argument's homes.
    fn pass(&mut self, param: &Param, argument: &Value) -> Flow<()> {
        match param.pattern {
            Pattern::Bind(local) if param.updated && self.memory.allowed => {
                self.frame.homes.insert(local, argument.clone());
                self.set(local, argument)
            }
            _ => self.bind(&param.pattern, Some(argument)),
        }
    }

    /// The partials that a rule gives for these arguments.
    pub(super) fn rule(&mut self, function: &'m Function, arguments: &[Value], rule: &'m Expr) -> Flow {
        let unchecked = std::mem::replace(&mut self.unchecked, true);
        self.rule_depth -= 1;
        let lowered = self.enter(function, arguments, rule);
        (self.unchecked, self.rule_depth) = (unchecked, self.rule_depth + 1);
        Ok(lowered?.0)
    }

    /// Expands a function that has a rule, and marks its results as differentiated by that rule.
    fn ruled(&mut self, number: usize, arguments: Vec<Value>, span: Span) -> Flow {
        let function = &self.module.functions[number];
        let depth = std::mem::take(&mut self.rule_depth);
        let expanded = self.enter(function, &arguments, &function.body);
        self.rule_depth = depth;
        let value = expanded?.0;
        let all = Value::list(arguments.clone());
        let is_vector = |&length: &Id| Some(self.graph.node(length).op) == self.graph.active_table.map(Op::Len);
        if table_lengths(&all).iter().any(is_vector) {
            let title = format!("`{}` has derivative rules, so it cannot take the table of `taylor`", function.name);
            return Err(Diagnostic::new(span, title).help("pass it the entries that it needs").into());
        }
        if self.memory.allowed && has_long_arrays(self.memory.short, function, &arguments, &value) {
            return self.apply_rules(function, &arguments, value, span);
        }
        let (sources, leaves, builtin) = (all.leaves(), value.leaves(), function.role != Role::User);
        let counted = builtin && leaves.iter().any(|&id| self.graph.as_constant(id).is_none());
        if !counted && !sources.iter().any(|&id| self.graph.is_active(id)) {
            return Ok(value);
        }
        self.spend(sources.len() * leaves.len())?;
        let time = if self.memory.allowed { self.memory.time } else { 0 };
        let site = (!builtin).then(|| (self.running(), self.open_loops.last().copied(), time));
        let key = RuledCall { function: number, arguments: [sources.clone(), table_lengths(&all)].concat(), site };
        // Each result takes its own number, since two may have one value and different rules.
        let fresh = self.ruled_results;
        let first = *self.ruled_calls.entry(key).or_insert(fresh);
        if first == fresh {
            self.ruled_results += leaves.len() as u32;
        }
        let marked: Vec<Id> =
            leaves.iter().zip(first..).map(|(&id, call)| self.graph.ruled(call, id, &sources)).collect();
        self.attach_rules(function, &arguments, &marked, span)?;
        Ok(value.with_leaves(marked))
    }

    fn attach_rules(&mut self, function: &'m Function, arguments: &[Value], results: &[Id], span: Span) -> Flow<()> {
        let depth = self.rule_depth;
        if results.iter().all(|id| self.graph.rules.get(id).is_some_and(|rule| rule.depth >= depth)) {
            return Ok(());
        }
        let (name, builtin) = (&function.name, function.role != Role::User);
        let sources: Vec<Vec<Id>> = arguments.iter().map(Value::leaves).collect();
        let parameter = |next: &mut usize, (param, sources): (&Param, &Vec<Id>)| {
            Some((function.name_of(param), param.span, std::mem::replace(next, *next + sources.len())))
        };
        let parameters: Rc<[_]> = function.params.iter().zip(&sources).scan(0, parameter).collect();
        let record = |this: &mut Self, partials: Vec<Vec<(Id, Option<Id>)>>| {
            for (&id, partials) in results.iter().zip(partials) {
                this.graph.rules.insert(
                    id,
                    Rc::new(Rule {
                        function: name.clone(),
                        builtin,
                        span,
                        depth,
                        partials,
                        parameters: parameters.clone(),
                    }),
                );
            }
        };
        let mut partials = vec![sources.iter().flatten().map(|&id| (id, None)).collect::<Vec<_>>(); results.len()];
        // A rule may call its own function, and finds this record when it does.
        record(self, partials.clone());
        let mut offset = 0;
        for (param, sources) in function.params.iter().zip(&sources) {
            let needed = depth > 0 && sources.iter().any(|&id| self.graph.is_active(id));
            if let Some(rule) = param.rule.as_ref().filter(|_| needed) {
                let lowered = self.rule(function, arguments, rule);
                let lowered = lowered.inspect_err(|_| results.iter().for_each(|id| drop(self.graph.rules.remove(id))));
                for (position, partial) in lowered?.leaves().into_iter().enumerate() {
                    partials[position / sources.len()][offset + position % sources.len()].1 = Some(partial);
                }
            }
            offset += sources.len();
        }
        record(self, partials);
        Ok(())
    }
}

fn table_lengths(value: &Value) -> Vec<Id> {
    match value {
        Value::Table(table) => vec![table.len],
        Value::List(parts) => parts.iter().flat_map(table_lengths).collect(),
        _ => Vec::new(),
    }
}
