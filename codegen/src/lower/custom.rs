//! Custom derivatives: attaching a function's rules to its calls.
//!
//! A rule is lowered along with its call, as deep as the program's order needs, so that differentiation sees a graph
//! and nothing else. A builtin and a user's helper are treated alike.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::value::Value;
use super::{Flow, Lowering, Stop};
use crate::base::diagnostic::{Diagnostic, Span};
use crate::graph::{Id, Op, Rule, RuleParameter, Slope};
use crate::hir::{Expr, Function, Role};

/// The calls so far of functions with rules.
#[derive(Default)]
pub struct Rules {
    /// The number in the `CustomDerivative` node of each call's first result.
    calls: FxHashMap<CallKey, u32>,
    /// How many such numbers are taken.
    numbers: u32,
}

/// What two calls must have in common for their results to be the same nodes.
#[derive(PartialEq, Eq, Hash)]
struct CallKey {
    function: usize,
    /// The arguments' numbers, and the lengths of their tables.
    arguments: Vec<Id>,
    /// `None` for a builtin.
    context: Option<Context>,
}

/// Where a call was lowered. A user's rule may hold a loop or use memory, and is then right only there.
#[derive(PartialEq, Eq, Hash)]
struct Context {
    running: Id,
    innermost_loop: Option<u32>,
    time: u32,
}

impl Rules {
    /// A number that no other `CustomDerivative` node has.
    pub fn fresh_number(&mut self) -> u32 {
        self.numbers += 1;
        self.numbers - 1
    }

    /// The first of the numbers for a call's results. Each has its own, since two may have one value and different rules.
    fn first_number(&mut self, call: CallKey, results: usize) -> u32 {
        *self.calls.entry(call).or_insert_with(|| {
            let first = self.numbers;
            self.numbers += results as u32;
            first
        })
    }
}

impl<'m> Lowering<'m> {
    /// The partials that a rule gives for these arguments. It may use the function's `result`.
    pub(super) fn rule(&mut self, function: &'m Function, arguments: &[Value], result: &Value, rule: &'m Expr) -> Flow {
        self.differentiation.depth -= 1;
        let returned = self.for_derivatives(|this| this.enter(function, arguments, Some(result), rule));
        self.differentiation.depth += 1;
        match returned {
            Err(Stop::Returned) => Err(Diagnostic::new(rule.span, "this derivative rule never gives a value").into()),
            outcome => Ok(outcome?.value),
        }
    }

    /// Expands a function that has rules, and marks its results as differentiated by them.
    pub(super) fn call_with_rules(&mut self, number: usize, arguments: &[Value], span: Span) -> Flow {
        let function = &self.module.functions[number];
        if arguments.iter().any(|argument| !self.cells(argument).is_empty()) {
            let title =
                format!("`{}` has derivative rules, so what it is given cannot change a variable", function.name);
            return Err(Diagnostic::new(span, title).help("return the new value instead").into());
        }
        // The body gives only the value, so calls inside it need no rules.
        let value = self.for_value(|this| this.expand(function, arguments))?.value;

        let lengths: Vec<Id> = arguments.iter().flat_map(Value::tables).map(|table| table.len).collect();
        let is_vector = |&length: &Id| Some(self.graph.node(length).op) == self.vector.map(Op::Len);
        if lengths.iter().any(is_vector) {
            let title = format!("`{}` has derivative rules, so it cannot take the table of `taylor`", function.name);
            return Err(Diagnostic::new(span, title).help("pass it the entries that it needs").into());
        }
        let takes_active_table = arguments.iter().any(|argument| self.has_active_table(argument));
        if takes_active_table || self.arrays.are_long_in_call(function, arguments, &value) {
            return self.apply_rules_in_loops(function, arguments, value, span);
        }
        let sources: Vec<Id> = arguments.iter().flat_map(Value::leaves).collect();
        let results = value.leaves();
        let builtin = function.role != Role::User;
        // A builtin is marked even where nothing varies, so that it counts as one operation.
        let is_counted = builtin && results.iter().any(|&id| self.graph.as_constant(id).is_none());
        if !is_counted && !sources.iter().any(|&id| self.graph.is_active(id)) {
            return Ok(value);
        }
        self.spend(sources.len() * results.len())?;
        let context = (!builtin).then(|| Context {
            running: self.running(),
            innermost_loop: self.loops.innermost(),
            time: if self.arrays.use_memory() { self.arrays.time } else { 0 },
        });
        let key = CallKey { function: number, arguments: [sources.clone(), lengths].concat(), context };
        let first = self.rules.first_number(key, results.len());
        let anchors: Vec<Id> = sources.iter().copied().chain(self.anchor().filter(|_| !builtin)).collect();
        let mark = |(&id, number)| self.graph.custom_derivative(number, id, &anchors);
        let marked: Vec<Id> = results.iter().zip(first..).map(mark).collect();
        let value = value.with_leaves(marked);
        self.attach_rules(function, arguments, &value, span)?;
        Ok(value)
    }

    /// A node that keeps a call in the current loop. A user's rule may hold a loop or read memory, and is then there too.
    pub(super) fn anchor(&mut self) -> Option<Id> {
        self.loops.innermost().map(|owner| self.graph.counter(owner))
    }

    /// Lowers the rules that a call needs, and records them in the graph for each of its results.
    pub(super) fn attach_rules(
        &mut self,
        function: &'m Function,
        arguments: &[Value],
        result: &Value,
        span: Span,
    ) -> Flow<()> {
        let depth = self.differentiation.depth;
        let results = &result.leaves();
        if results.iter().all(|id| self.graph.rules.get(id).is_some_and(|rule| rule.depth >= depth)) {
            return Ok(());
        }
        let sources: Vec<Vec<Id>> = arguments.iter().map(Value::leaves).collect();
        let mut parameters = Vec::new();
        let mut unknown = Vec::new();
        for (param, sources) in function.params.iter().zip(&sources) {
            parameters.push(RuleParameter { name: function.name_of(param), span: param.span, first: unknown.len() });
            unknown.extend(sources.iter().map(|&source| Slope { source, partial: None }));
        }
        let parameters: Rc<[RuleParameter]> = parameters.into();
        let attach = |this: &mut Self, slopes: Vec<Vec<Slope>>| {
            for (&id, slopes) in results.iter().zip(slopes) {
                let builtin = function.role != Role::User;
                let parameters = parameters.clone();
                let rule = Rule { function: function.name.clone(), builtin, span, depth, slopes, parameters };
                this.graph.rules.insert(id, Rc::new(rule));
            }
        };
        let mut slopes = vec![unknown; results.len()];
        // A rule may call its own function. It then finds these, and does not recurse.
        attach(self, slopes.clone());
        for ((param, sources), parameter) in function.params.iter().zip(&sources).zip(parameters.iter()) {
            let is_needed = depth > 0 && sources.iter().any(|&id| self.graph.is_active(id));
            let Some(rule) = param.rule.as_ref().filter(|_| is_needed) else { continue };
            let partials = self.rule(function, arguments, result, rule).inspect_err(|_| {
                for id in results {
                    self.graph.rules.remove(id);
                }
            })?;
            for (position, partial) in partials.leaves().into_iter().enumerate() {
                let result = position / sources.len();
                slopes[result][parameter.first + position % sources.len()].partial = Some(partial);
            }
        }
        attach(self, slopes);
        Ok(())
    }
}
