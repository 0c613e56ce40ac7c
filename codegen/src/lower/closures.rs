//! Closures. One holds the values that it has captured, and a call of it is expanded like any other.
//!
//! A copy serves for a capture by `&`, because Rust lets nothing change the variable while the closure is in use.

use super::value::{ObjectKind, Value};
use super::{Flow, Lowering};
use crate::base::diagnostic::Span;
use crate::hir::Expr;

impl<'m> Lowering<'m> {
    /// Makes the closure with this number in the current function.
    pub(super) fn closure(&mut self, closure: usize, captures: &'m [Expr]) -> Flow {
        let captured = captures.iter().map(|capture| self.expr(capture)).collect::<Flow<_>>()?;
        self.counted_object(ObjectKind::Closure { function: self.frame.function.number, closure }, captured)
    }

    /// Calls a closure. A helper's name that is used as a value is a closure too.
    pub(super) fn apply(&mut self, closure: &Value, arguments: &[Value], span: Span) -> Flow {
        let Value::Object(object) = closure else { unreachable!("the checker found a closure here") };
        let ObjectKind::Closure { function, closure: number } = object.kind else {
            return self.apply_chosen(closure, &object.parts, arguments, span);
        };
        let function = &self.module.functions[function];
        let code = &function.closures[number];
        let given = [arguments, &object.parts].concat();
        let returned = self.in_new_frame(function, &given, |this| {
            for (capture, value) in code.captures.iter().zip(&object.parts) {
                if capture.is_changed {
                    this.frame.aliases.insert(capture.local, value.clone());
                } else {
                    this.frame.locals[capture.local] = Some(value.clone());
                }
            }
            for (pattern, argument) in code.params.iter().zip(arguments) {
                this.bind(pattern, Some(argument))?;
            }
            this.expr(&code.body)
        });
        match function.role.hides_its_source() {
            true => returned.map_err(|stop| stop.moved_out_of(function, span)),
            false => returned,
        }
        .map(|returned| returned.value)
    }

    /// Calls each of the two closures of a choice, on its own side of a branch.
    fn apply_chosen(&mut self, choice: &Value, parts: &[Value], arguments: &[Value], span: Span) -> Flow {
        let [condition, a, b] = parts else { unreachable!("the checker found a closure here") };
        self.in_block(|this| {
            arguments.iter().chain([choice]).for_each(|value| this.share(value));
            let then = |this: &mut Self| this.apply(a, arguments, span);
            this.branch(condition.id(), &[], span, then, |this| this.apply(b, arguments, span))
        })
    }
}
