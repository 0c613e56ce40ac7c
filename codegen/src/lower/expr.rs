//! Lowering expressions, operators and bindings.

use super::arrays::{UnwrittenVec, Wanted};
use super::budget::COPIED_PER_STEP;
use super::doubts::tolerance;
use super::exits::Target;
use super::places::root;
use super::value::Value;
use super::{Flow, Lowering, Stop};
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::number::Scalar;
use crate::graph::{Binary, Compare, Id, Op, Unary};
use crate::hir::{Expr, Kind, Operator, Primitive, Role};

impl<'m> Lowering<'m> {
    pub(super) fn expr(&mut self, expr: &'m Expr) -> Flow {
        let value = self.locate(expr)?;
        if !self.arrays.use_memory() {
            return Ok(value);
        }
        let value = self.load(value)?;
        let is_stored_element = matches!((&expr.kind, &value), (Kind::Index(..), Value::Stored(_)));
        let has_backing = root(expr).is_some_and(|root| match root {
            Kind::Local(local) => self.frame.backing.contains_key(local) || self.frame.aliases.contains_key(local),
            _ => true,
        });
        if is_stored_element || has_backing { self.view(&value, expr) } else { Ok(value) }
    }

    /// An expression of which only a part may be wanted. What it names in memory is not yet read.
    fn locate(&mut self, expr: &'m Expr) -> Flow {
        self.counted(|this| this.dispatch(expr))
    }

    pub(super) fn scalar(&mut self, expr: &'m Expr) -> Flow<Id> {
        Ok(self.expr(expr)?.id())
    }

    fn dispatch(&mut self, expr: &'m Expr) -> Flow {
        Ok(match &expr.kind {
            Kind::Literal(literal) => Value::Scalar(self.graph.constant(self.frame.function.literals[*literal])),
            Kind::Local(local) if !self.frame.aliases.contains_key(local) => {
                self.frame.locals[*local].clone().ok_or_else(|| self.unset(*local, expr.span))?
            }
            Kind::Local(_) | Kind::Deref(_) => {
                let place = self.place(expr)?;
                self.find(&place)?
            }
            Kind::Borrow(place) => {
                let place = self.place(place)?;
                // Rust checks the indices here, even if the reference is never used.
                self.find(&place)?;
                self.reference(&place)
            }
            Kind::Closure(number, captures) => self.closure(*number, captures)?,
            Kind::Apply(closure, arguments) => {
                let closure = self.expr(closure)?;
                let arguments = self.exprs(arguments)?;
                self.apply(&closure, &arguments, expr.span)?
            }
            Kind::Zero(ty) => self.zero(&self.frame.function.types[*ty])?,
            Kind::Equal(ty, sides) => {
                let sides = self.exprs(sides.as_slice())?;
                Value::Scalar(self.equal(&self.frame.function.types[*ty], &sides[0], &sides[1], expr.span)?)
            }
            Kind::Primitive(Primitive::Inner(intrinsic), operands) => {
                self.intrinsic(*intrinsic, operands, expr.span)?
            }
            Kind::Primitive(Primitive::Element, operands) => {
                let operands = self.exprs(operands)?;
                self.vec_element(&operands[0], operands[1].id(), Wanted::Perhaps)?
            }
            Kind::Primitive(Primitive::Iterator(adaptor), parts) => {
                let parts = self.exprs(parts)?;
                self.iterator(*adaptor, parts, expr.span)?
            }
            Kind::Primitive(asked @ (Primitive::Items | Primitive::MostItems | Primitive::HasLength), operands) => {
                let iterator = self.expr(&operands[0])?;
                Value::Scalar(self.measure(*asked, &iterator, expr.span)?)
            }
            Kind::Call(callee, arguments) => self.call(self.frame.function.callees[*callee], arguments, expr.span)?,
            Kind::Primitive(Primitive::Len, operands) => {
                let sequence = self.locate(&operands[0])?;
                Value::Scalar(self.length(&sequence))
            }
            Kind::Primitive(Primitive::Filled, operands) => {
                let element = self.expr(&operands[0])?;
                UnwrittenVec::filled(element, self.scalar(&operands[1])?)
            }
            Kind::Primitive(Primitive::ToVec, operands) => UnwrittenVec::copy_of(self.expr(&operands[0])?, expr.span)?,
            Kind::Primitive(Primitive::Push, operands) => {
                self.expr(&operands[0])?;
                let record = self.expr(&operands[1])?;
                let record = self.load_all(&record)?;
                self.push(&record)?
            }
            Kind::Primitive(Primitive::Pushed, operands) => {
                self.expr(&operands[0])?;
                Value::Scalar(self.record_count())
            }
            Kind::Primitive(primitive, operands) => {
                let operands = operands.iter().map(|operand| self.scalar(operand)).collect::<Flow<Vec<_>>>()?;
                Value::Scalar(self.primitive(*primitive, &operands))
            }
            Kind::Unary(op, operand) => {
                let operand = self.scalar(operand)?;
                let ty = self.graph.ty(operand);
                let wide = self.widen(operand);
                let result = self.graph.unary(*op, wide);
                Value::Scalar(self.graph.cast(result, ty))
            }
            Kind::Chain(first, links) => {
                let mut left = self.scalar(first)?;
                for (operator, right) in links {
                    let linked = self.link(left, *operator, right)?;
                    let is_equality = matches!(operator, Operator::Compare(Compare::Eq | Compare::Ne));
                    if is_equality || tolerance::nearly_zero(&self.graph, linked).is_some() {
                        self.note_equality(linked, left, first.span.to(right.span));
                    }
                    left = linked;
                }
                Value::Scalar(left)
            }
            Kind::Cast(operand, to) => {
                let operand = self.scalar(operand)?;
                let from_bool = self.graph.ty(operand) == Scalar::Bool && to.is_float();
                let operand = if from_bool { self.graph.cast(operand, Scalar::U32) } else { operand };
                Value::Scalar(self.graph.cast(operand, *to))
            }
            Kind::List(parts) => {
                let mut values = vec![self.placeholder(); parts.len()];
                for (position, part) in parts {
                    values[*position] = self.expr(part)?;
                }
                Value::list(values)
            }
            Kind::Repeat(element, length) => {
                self.spend(length / COPIED_PER_STEP)?;
                Value::list(vec![self.expr(element)?; *length])
            }
            Kind::Field(base, position) => {
                let value = self.locate(base)?;
                self.part(&value, *position)?
            }
            // Rust reads an array only once it has the index, which may have changed it.
            Kind::Index(base, index) if root(base).is_some() && self.may_assign(index) => {
                let place = self.place(expr)?;
                self.find(&place)?
            }
            Kind::Index(base, index) => {
                let value = self.locate(base)?;
                let index = self.scalar(index)?;
                self.element(&value, index, self.name_of(base), expr.span)?
            }
            Kind::Subslice(written) => {
                let whole = self.expr(&written.base)?;
                let window = self.window(written, &whole)?;
                self.subslice(&whole, window)
            }
            Kind::Block(statements) => {
                self.in_block(|this| statements.iter().try_fold(Value::unit(), |_, statement| this.expr(statement)))?
            }
            Kind::Matches(pattern, value) => {
                let value = self.expr(value)?;
                let matches = self.test(pattern, &value)?;
                if self.graph.as_bool(matches) != Some(false) {
                    self.bind(pattern, Some(&value))?;
                }
                Value::Scalar(matches)
            }
            Kind::Let(pattern, value) => {
                let value = value.as_ref().map(|value| self.expr(value)).transpose()?;
                self.bind(pattern, value.as_ref())?;
                Value::unit()
            }
            Kind::Assign(target, operator, value) => self.assign(target, *operator, value)?,
            Kind::Swap(targets) => self.swap(targets)?,
            Kind::If(branch) => self.conditional(branch, expr.span)?,
            Kind::For(written) => self.for_loop(written, expr.span)?,
            Kind::Loop(written) => self.open_ended_loop(written, expr.span)?,
            Kind::Labelled(block) => {
                self.labelled(Target::Label(block.label), &block.assigned, expr.span, |this| this.expr(&block.body))?
            }
            Kind::Break(label, value) => {
                let value = self.expr(value)?;
                return Err(self.leave(Target::Label(*label), value));
            }
            Kind::Panic(message) => {
                let never = self.graph.constant(false);
                self.require(never, |_| message.clone())?;
                return Err(Stop::Returned);
            }
            Kind::Return(value) => {
                let value = self.expr(value)?;
                return Err(self.exit(value));
            }
            Kind::Assert(condition, message) => {
                let condition = self.scalar(condition)?;
                self.require(condition, |_| message.clone())?;
                self.learn(condition);
                Value::unit()
            }
        })
    }

    pub(super) fn exprs(&mut self, exprs: &'m [Expr]) -> Flow<Vec<Value>> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    pub(super) fn unset(&self, local: usize, span: Span) -> Diagnostic {
        let name = self.frame.name_of(local);
        Diagnostic::new(span, format!("`{name}` may have no value here")).help("give it one on every path")
    }

    /// Gives the whole of a local a value.
    pub(super) fn set(&mut self, local: usize, value: &Value) -> Flow<()> {
        if let Value::Scalar(id) = value {
            self.name(*id, local);
        }
        // A `Vec` that keeps its length needs no more memory than it has.
        let is_own_vec = |old: &&Value| matches!(old, Value::Stored(stored) if stored.is_own_vec());
        let own_vec = self.frame.locals[local].as_ref().filter(is_own_vec);
        let value = match own_vec.or(self.frame.backing.get(&local)).cloned() {
            Some(backing) => self.overwrite(&backing, value)?,
            None => value.clone(),
        };
        self.frame.locals[local] = Some(value);
        Ok(())
    }

    /// Lets generated code call a node by a local's name.
    pub(super) fn name(&mut self, id: Id, local: usize) {
        let name = self.frame.name_of(local);
        if !name.is_empty() && (self.keeps_library_names || self.frame.function.role == Role::User) {
            self.graph.suggest_name(id, || name.into());
        }
    }

    /// Applies one operator of a chain. `&&` and `||` are branches, since their right side may hold a check.
    fn link(&mut self, left: Id, operator: Operator, right: &'m Expr) -> Flow<Id> {
        let decided = match operator {
            Operator::Both => false,
            Operator::Either => true,
            _ => {
                let right = self.scalar(right)?;
                return self.operate(left, operator, right);
            }
        };
        let span = right.span;
        let decided = Value::Scalar(self.graph.constant(decided));
        let right = |this: &mut Self| this.expr(right);
        let value = match operator {
            Operator::Both => self.branch(left, &[], span, right, |_| Ok(decided)),
            _ => self.branch(left, &[], span, |_| Ok(decided), right),
        };
        Ok(value?.id())
    }

    pub(super) fn operate(&mut self, a: Id, operator: Operator, b: Id) -> Flow<Id> {
        let ty = self.graph.ty(a);
        let a = self.widen(a);
        let mut b = self.widen(b);
        let op = match operator {
            // Not every target orders its booleans.
            Operator::Compare(op) if ty == Scalar::Bool => {
                let a = self.graph.cast(a, Scalar::U32);
                let b = self.graph.cast(b, Scalar::U32);
                return Ok(self.graph.compare(op, a, b));
            }
            Operator::Compare(op) => {
                let comparison = self.graph.compare(op, a, b);
                self.note_comparison(comparison, a);
                return Ok(comparison);
            }
            Operator::Binary(op) => op,
            Operator::Both => Binary::And,
            Operator::Either => Binary::Or,
        };
        match op {
            Binary::Div | Binary::Rem if ty.is_integer() => b = self.divisor(a, b)?,
            Binary::Shl | Binary::Shr => {
                let amount = self.graph.cast(b, ty);
                let mask = self.graph.integer(ty, 8 * ty.size() as i128 - 1);
                b = self.graph.and(amount, mask);
            }
            _ => {}
        }
        let result = self.graph.binary(op, a, b);
        Ok(self.graph.cast(result, ty))
    }

    /// Checks an integer division as Rust does, and gives a divisor that is safe even in a refused row.
    fn divisor(&mut self, a: Id, b: Id) -> Flow<Id> {
        let ty = self.graph.ty(b);
        let mut differs = |id, value| {
            let value = self.graph.integer(ty, value);
            self.graph.compare(Compare::Ne, id, value)
        };
        let mut safe = differs(b, 0);
        let (least, _) = ty.range();
        let not_least = differs(a, least);
        let not_minus_one = differs(b, -1);
        self.require(safe, |_| "attempt to divide by zero".into())?;
        if ty.is_signed() {
            let fits = self.graph.or(not_least, not_minus_one);
            self.require(fits, |_| "attempt to divide with overflow".into())?;
            safe = self.graph.and(safe, fits);
        }
        let one = self.graph.integer(ty, 1);
        Ok(self.graph.select(safe, b, one))
    }

    fn primitive(&mut self, primitive: Primitive, operands: &[Id]) -> Id {
        let a = self.widen(operands[0]);
        let ty = self.graph.ty(a);
        let graph = &mut self.graph;
        let mut ordered = |op, a, b| {
            let condition = graph.compare(op, a, b);
            graph.select(condition, a, b)
        };
        match primitive {
            Primitive::Min => ordered(Compare::Lt, a, operands[1]),
            Primitive::Max => ordered(Compare::Gt, a, operands[1]),
            Primitive::Abs if ty.is_float() => graph.unary(Unary::Abs, a),
            Primitive::Abs | Primitive::Signum => {
                let zero = graph.integer(ty, 0);
                let negative = graph.compare(Compare::Lt, a, zero);
                let nonzero = graph.compare(Compare::Ne, a, zero);
                let (below, above) = match primitive {
                    Primitive::Abs => (graph.unary(Unary::Neg, a), a),
                    _ => (graph.integer(ty, -1), graph.cast(nonzero, ty)),
                };
                graph.select(negative, below, above)
            }
            Primitive::Sqrt => graph.unary(Unary::Sqrt, a),
            Primitive::MulAdd => graph.add(Op::FMA, ty, operands),
            Primitive::IsNan => graph.compare(Compare::Ne, a, a),
            Primitive::IsFinite => {
                let magnitude = graph.unary(Unary::Abs, a);
                let infinity = graph.float(ty, f64::INFINITY);
                graph.compare(Compare::Lt, magnitude, infinity)
            }
            Primitive::Bitcast(to) => graph.add(Op::Bitcast, to, &[a]),
            _ => unreachable!("the other primitives do not take scalars"),
        }
    }

    /// A half as an `f32`, and anything else as it is.
    fn widen(&mut self, id: Id) -> Id {
        self.graph.cast(id, self.graph.ty(id).computed())
    }
}
