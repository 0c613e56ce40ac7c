//! Lowering what `grad`, roots and integrals are built from. `math/src/solvers/inner.rs` says what each operation does.

use std::collections::VecDeque;
use std::rc::Rc;

use super::origins::IntegrandOrigin;
use super::value::Value;
use super::{Flow, Lowering};
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::number::Scalar;
use crate::derive::{self, Inner};
use crate::graph::{Id, Mark, Rule, Slope};
use crate::hir::{Expr, Intrinsic};

/// The highest derivative that a probe gives.
const PROBED_ORDERS: usize = 4;
/// An inner derivative looks at every node so far. This many count as one expression towards the limit.
const NODES_PER_STEP: usize = 64;

/// What the code being lowered is differentiated by.
#[derive(Clone, Default)]
pub struct Differentiation {
    /// How many times: the order of the kernel, and one for each inner derivative that is being taken.
    pub depth: usize,
    by_program: bool,
    /// How many inner derivatives are being taken, and by which nodes.
    inner_depth: usize,
    inner_variables: Vec<Id>,
}

/// What lowering has to remember of held code.
#[derive(Default)]
pub struct Solves {
    /// How often code that the program's own derivatives pass through has asked for their order.
    pub uses_of_order: usize,
    /// Where held results are noted, or taken from.
    memory: Option<Memory>,
    /// How many arrays there were when the running solver began, if that was outside any loop. Its own loops write none of them.
    complete_arrays: u32,
}

/// The held results in one call of a closure, so that lowering it a second time solves nothing again.
struct Memory {
    /// Results from inside a loop of the closure cannot be used outside it.
    innermost_loop: Option<u32>,
    /// Held code is reached in the same order whatever is differentiated.
    results: VecDeque<Value>,
    is_replayed: bool,
}

impl Differentiation {
    pub fn of_program(depth: usize) -> Differentiation {
        Differentiation { depth, by_program: depth > 0, ..Differentiation::default() }
    }
}

impl<'m> Lowering<'m> {
    pub(super) fn intrinsic(&mut self, intrinsic: Intrinsic, operands: &'m [Expr], span: Span) -> Flow {
        let operands = self.exprs(operands)?;
        if operands.iter().any(|operand| !self.cells(operand).is_empty()) {
            let error = Diagnostic::new(span, "this closure is called at many points, so it cannot change a variable");
            return Err(error.help("have it return the new value instead").into());
        }
        let outside = self.solves.complete_arrays;
        if self.loops.innermost().is_none() {
            self.solves.complete_arrays = self.graph.mark().arrays;
        }
        let value = self.carry_out(intrinsic, &operands, span);
        self.solves.complete_arrays = outside;
        value
    }

    fn carry_out(&mut self, intrinsic: Intrinsic, operands: &[Value], span: Span) -> Flow {
        Ok(match intrinsic {
            Intrinsic::Linearise => self.linearise(&operands[0], &operands[1], span)?,
            Intrinsic::Probe => self.probe(&operands[0], span)?,
            Intrinsic::Held => self.held_result(&operands[0], span)?,
            Intrinsic::ForDerivatives => self.for_derivatives(|this| this.call_and_load(&operands[0], &[], span))?,
            Intrinsic::Steered => Value::Scalar(self.steered(operands[0].id(), operands[1].id(), span)),
            Intrinsic::KnownFinite => {
                self.graph.take_as_finite(operands[0].id());
                operands[0].clone()
            }
            Intrinsic::Opaque => Value::Scalar(self.graph.opaque(operands[0].id())),
            Intrinsic::Varies => Value::Scalar(self.graph.constant(self.varies(operands[0].id()))),
            Intrinsic::IntegrandAt => self.integrand(&operands[0], &operands[1], span)?,
            Intrinsic::DerivativeOrder => {
                self.solves.uses_of_order += usize::from(self.differentiation.by_program);
                Value::Scalar(self.graph.constant(self.differentiation.depth))
            }
        })
    }

    /// Lowers code of which only the value is wanted.
    pub(super) fn for_value<T>(&mut self, code: impl FnOnce(&mut Self) -> T) -> T {
        let outside = std::mem::take(&mut self.differentiation);
        let result = code(self);
        self.differentiation = outside;
        result
    }

    /// Lowers code that only some orders have. So it may refuse no row, and leave no trace in the value.
    pub(super) fn for_derivatives<T>(&mut self, code: impl FnOnce(&mut Self) -> T) -> T {
        let were_dropped = std::mem::replace(&mut self.checks.are_dropped, true);
        let spent = self.iterations.spent.take();
        let memory = self.solves.memory.take();
        let result = code(self);
        self.solves.memory = memory;
        self.iterations.spent = spent;
        self.checks.are_dropped = were_dropped;
        result
    }

    fn varies(&self, id: Id) -> bool {
        let Differentiation { by_program, inner_variables, .. } = &self.differentiation;
        self.graph.is_active(id) && (*by_program || derive::may_vary_with(&self.graph, id, inner_variables))
    }

    /// Calls an integrand at a point that no other code shares, so that what depends on it can be told apart.
    fn integrand(&mut self, f: &Value, point: &Value, span: Span) -> Flow {
        if !self.differentiation.by_program {
            return self.apply(f, std::slice::from_ref(point), span);
        }
        let point = self.with_unit_slope(point.id(), point.id(), span);
        let value = self.apply(f, &[Value::Scalar(point)], span)?;
        self.origins.integrands.push(IntegrandOrigin { span: self.budget.origin, point, value: value.id() });
        Ok(value)
    }

    /// Calls a closure. Every number of the result is a node.
    fn call_and_load(&mut self, closure: &Value, arguments: &[Value], span: Span) -> Flow {
        let result = self.apply(closure, arguments, span)?;
        self.load_all(&result)
    }

    fn held_result(&mut self, code: &Value, span: Span) -> Flow {
        let mut memory = self.solves.memory.take();
        let usable = memory.as_mut().filter(|memory| memory.innermost_loop == self.loops.innermost());

        let solve = |this: &mut Self| -> Flow {
            let result = this.for_value(|this| this.call_and_load(code, &[], span))?;
            Ok(result.map(&mut |id| this.graph.hold(id)))
        };
        let result = match usable {
            None => solve(self),
            Some(Memory { results, is_replayed: true, .. }) => Ok(results.pop_front().expect("it was noted")),
            Some(Memory { results, .. }) => solve(self).inspect(|result| results.push_back(result.clone())),
        };
        self.solves.memory = memory;
        result
    }

    /// A node with the value of one and the derivatives of another.
    fn steered(&mut self, value: Id, moving: Id, span: Span) -> Id {
        if !self.graph.is_active(moving) {
            return self.graph.hold(value);
        }
        self.with_unit_slope(value, moving, span)
    }

    fn with_unit_slope(&mut self, value: Id, source: Id, span: Span) -> Id {
        let id = self.graph.custom_derivative(self.rules.fresh_number(), value, &[source]);
        let slopes = vec![Slope { source, partial: Some(self.graph.float(self.graph.ty(value), 1.0)) }];
        let function = self.frame.function.name.clone();
        let rule = Rule { function, builtin: false, span, depth: usize::MAX, slopes, parameters: Rc::default() };
        self.graph.rules.insert(id, Rc::new(rule));
        id
    }

    /// The value and the Jacobian of `f` at `x`.
    ///
    /// How a root or an integral is differentiated depends on the kernel's order, and so do the last bits of the result.
    /// But this result may be part of the program's value, which is the same at every order. So it is then formed twice:
    /// once for its own derivatives, and once, as a kernel of order 0 would form it, for its bits.
    fn linearise(&mut self, f: &Value, x: &Value, span: Span) -> Flow {
        let x = self.load_all(x)?;
        if !self.differentiation.by_program {
            return self.value_and_jacobian(f, &x, span);
        }
        let uses_of_order = self.solves.uses_of_order;
        let innermost_loop = self.loops.innermost();
        let outside =
            self.solves.memory.replace(Memory { innermost_loop, results: VecDeque::new(), is_replayed: false });
        let moving = self.value_and_jacobian(f, &x, span);
        let mut memory = std::mem::replace(&mut self.solves.memory, outside).expect("it was put there above");
        let moving = moving?;
        if let Some(outside) = self.solves.memory.as_mut().filter(|outside| outside.innermost_loop == innermost_loop) {
            outside.results.extend(memory.results.iter().cloned());
        }
        if self.solves.uses_of_order == uses_of_order {
            return Ok(moving);
        }

        memory.is_replayed = true;
        let outside = self.differentiation.clone();
        self.differentiation.depth = outside.inner_depth.min(outside.depth);
        self.differentiation.by_program = false;
        let value = self.for_derivatives(|this| {
            this.solves.memory = Some(memory);
            this.value_and_jacobian(f, &x, span)
        });
        self.differentiation = outside;
        let value = value?;
        let numbers: Vec<Id> =
            value.leaves().into_iter().zip(moving.leaves()).map(|(a, b)| self.steered(a, b, span)).collect();
        Ok(value.with_leaves(numbers))
    }

    fn value_and_jacobian(&mut self, f: &Value, x: &Value, span: Span) -> Flow {
        let start = self.graph.mark();

        let x = x.map(&mut |number| {
            let variable = self.with_unit_slope(number, number, span);
            self.graph.set_active(variable, true);
            variable
        });
        let inputs = x.leaves();
        let outside = self.differentiation.clone();
        self.differentiation.depth += 1;
        self.differentiation.inner_depth += 1;
        self.differentiation.inner_variables.extend(&inputs);
        let value = self.call_and_load(f, &[x], span);
        let variables = std::mem::replace(&mut self.differentiation, outside).inner_variables;
        let value = value?;

        self.spend(self.graph.len() / NODES_PER_STEP)?;
        self.note_inner_doubts(start, &inputs, &value.leaves());
        let rows = self.inner(start, &variables).jacobian(&inputs, &value.leaves())?;
        Ok(Value::list(vec![value, Value::list(rows.into_iter().map(list_of).collect())]))
    }

    fn inner<'g>(&'g mut self, start: Mark, variables: &'g [Id]) -> Inner<'g> {
        Inner {
            graph: &mut self.graph,
            start,
            open_loop: self.loops.innermost(),
            complete_arrays: self.solves.complete_arrays,
            variables,
            origin: self.budget.origin,
        }
    }

    fn probe(&mut self, code: &Value, span: Span) -> Flow {
        let start = self.graph.mark();
        let value = self.call_and_load(code, &[], span)?.id();
        let Differentiation { depth, by_program, ref inner_variables, .. } = self.differentiation.clone();
        let mut watched = vec![value];
        if depth > 0 {
            self.spend(self.graph.len() / NODES_PER_STEP)?;
            let inner = self.inner(start, inner_variables);
            watched.extend(inner.along_any_direction(value, depth.min(PROBED_ORDERS), by_program)?);
        }
        watched.resize(PROBED_ORDERS + 1, self.graph.float(Scalar::F64, 0.0));
        let watched = watched.into_iter().map(|id| self.graph.hold(id)).collect();
        Ok(Value::list(vec![Value::Scalar(value), list_of(watched)]))
    }
}

fn list_of(numbers: Vec<Id>) -> Value {
    Value::list(numbers.into_iter().map(Value::Scalar).collect())
}
