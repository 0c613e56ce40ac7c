//! Checking assignments, and the references that types do not carry.

use super::body::{Body, Holds, Typed};
use super::expr::Checked;
use super::items::Syntax;
use crate::base::diagnostic::{Diagnostic, Span};
use crate::front::syntax::{attributes, name_of, refusals};
use crate::hir::{Expr, Kind, Operator, Type};

/// What is about to happen to a place.
#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    /// `=`, which may give a local its first value.
    Store,
    /// `+=` and the like.
    Update,
    Borrow,
}

impl Body<'_, '_> {
    pub fn assign(&mut self, assign: &syn::ExprAssign) -> Checked {
        let (value, ty) = self.expr(&assign.right);
        self.store(&assign.left, value, ty)
    }

    fn store(&mut self, target: &syn::Expr, value: Expr, ty: Type) -> Checked {
        let span = refusals::locate(self.scope.file, target);
        let (targets, types) = match (target, self.infer.known(&ty)) {
            (syn::Expr::Infer(_), _) => (Vec::new(), Vec::new()),
            (syn::Expr::Tuple(tuple), Type::Tuple(types)) if tuple.elems.len() == types.len() => {
                (tuple.elems.iter().collect(), types.to_vec())
            }
            (syn::Expr::Array(array), Type::Array(element, length)) if array.elems.len() == length => {
                (array.elems.iter().collect(), vec![(*element).clone(); length])
            }
            (syn::Expr::Tuple(_) | syn::Expr::Array(_), _) => {
                let label = |ty| format!("these are not the parts of `{ty}`");
                return self.refuse(&ty, |ty| Diagnostic::new(span, "mismatched types").label(label(ty)));
            }
            _ => {
                let through_reference = self.bare_name(target).is_none();
                let (target, expected) = self.place(target, Change::Store)?;
                if through_reference
                    && matches!((&target.kind, self.infer.known(&expected)), (Kind::Local(_), Type::Slice(_)))
                {
                    let error = Diagnostic::new(target.span, "cannot assign to a whole slice, whose length is unknown");
                    return Err(error.help("assign one element at a time, in a `for` loop"));
                }
                // A local that waits for its type must not be reported as still without a value.
                if let (Kind::Local(local), Type::Error) = (&target.kind, &ty) {
                    self.locals[*local].ty = Type::Error;
                }
                return Ok(assignment(target, None, self.coerce((value, ty), &expected)));
            }
        };
        let (binding, local) = self.temporary(value, &ty);
        let mut statements = vec![binding];
        for (position, (target, ty)) in targets.into_iter().zip(types).enumerate() {
            let part = Kind::Field(Box::new(Expr { kind: Kind::Local(local), span }), position);
            statements.push(self.store(target, Expr { kind: part, span }, ty)?.0);
        }
        Ok((Expr { kind: Kind::Block(statements), span }, Type::unit()))
    }

    /// Checks something that is about to be changed.
    pub fn place(&mut self, written: &syn::Expr, change: Change) -> Checked {
        if let (Some((name, span)), Change::Store) = (self.bare_name(written), change) {
            match self.lookup(&name) {
                Some(local) if self.locals[local].deferred && self.constant_from.is_none_or(|first| first <= local) => {
                    self.checker.vet(self.scope.file, attributes::of_expression(written));
                    return self.first_value(local, span);
                }
                None if name.starts_with(char::is_lowercase) => {
                    let error = Diagnostic::new(span, format!("cannot find value `{name}` in this scope"));
                    let error = error.suggest(&name, self.visible_names());
                    self.declare(&name, Type::Error, span, true);
                    return Err(error.or_help(format!("introduce it with `let {name} = ..`")));
                }
                _ => {}
            }
        }
        let (place, ty) = self.expr(written);
        let Some((number, _)) = path_of(&place).filter(|&(local, _)| !self.locals[local].constant) else {
            return self.refuse(&ty, |_| {
                Diagnostic::new(place.span, "cannot change this expression").help("copy it into a `let mut` first")
            });
        };
        let (local, whole) = (&self.locals[number], self.bare_name(written).is_some());
        let name = &local.name;
        let help = match local.holds {
            Holds::Unique if whole && change != Change::Borrow => {
                let error = Diagnostic::new(place.span, format!("cannot assign to the reference `{name}` itself"));
                return Err(error.help(format!("write `*{name}`")));
            }
            Holds::Shared if !(whole && local.mutable) => {
                "what is behind a `&` cannot change: copy what you need into a `let mut`".into()
            }
            Holds::Value if !local.mutable => format!("declare it as `mut {name}`"),
            _ => {
                self.note_assignment(number);
                return Ok((place, ty));
            }
        };
        let verb = if change == Change::Borrow { "borrow" } else { "assign to" };
        let error = Diagnostic::new(place.span, format!("cannot {verb} `{name}`, which is not mutable"));
        Err(error.also(local.span, "declared here").help(help))
    }

    /// A local that was declared without a value, as the target of `=`.
    fn first_value(&mut self, local: usize, span: Span) -> Checked {
        if !self.locals[local].mutable {
            if self.given.iter().any(|&(given, _)| given == local) {
                return Err(self.assigned_twice(local, span));
            }
            self.given.push((local, span));
        }
        self.note_assignment(local);
        Ok((Expr { kind: Kind::Local(local), span }, self.locals[local].ty.clone()))
    }

    pub fn assigned_twice(&self, local: usize, span: Span) -> Diagnostic {
        let name = &self.locals[local].name;
        Diagnostic::new(span, format!("cannot assign twice to immutable variable `{name}`"))
            .also(self.locals[local].span, "declared here")
            .help(format!("declare it as `mut {name}`"))
    }

    /// Checks one side of a choice. The first values that it gives go to `given`, unseen by the other sides.
    pub fn alternative(&mut self, given: &mut Vec<(usize, Span)>, side: impl FnOnce(&mut Self) -> Typed) -> Typed {
        let before = self.given.len();
        let (expr, ty) = side(self);
        given.extend(self.given.drain(before..).filter(|_| ty != Type::Never));
        (expr, ty)
    }

    pub fn dereference(&mut self, written: &syn::Expr, star: Span) -> Checked {
        let (operand, ty) = self.expr(written);
        let span = star.to(operand.span);
        match self.holds(written) {
            Holds::Value => self.refuse(&ty, |ty| {
                Diagnostic::new(span, format!("type `{ty}` cannot be dereferenced")).help("remove the `*`")
            }),
            _ => Ok((Expr { span, ..operand }, ty)),
        }
    }

    /// Whether an expression is a reference, as far as its spelling shows.
    pub fn holds(&mut self, written: &syn::Expr) -> Holds {
        let tail = |body: &mut Self, block: &syn::Block| match block.stmts.last() {
            Some(syn::Stmt::Expr(tail, None)) => body.holds(tail),
            _ => Holds::Value,
        };
        match written {
            syn::Expr::Reference(_) => Holds::Shared,
            syn::Expr::Paren(inner) => self.holds(&inner.expr),
            syn::Expr::Block(block) => tail(self, &block.block),
            syn::Expr::If(branch) => tail(self, &branch.then_branch),
            syn::Expr::Match(choice) => choice.arms.first().map_or(Holds::Value, |arm| self.holds(&arm.body)),
            syn::Expr::Call(call) if self.returns_reference(&call.func) => Holds::Shared,
            _ => {
                let local = self.bare_name(written).and_then(|(name, _)| self.lookup(&name));
                local.map_or(Holds::Value, |local| self.locals[local].holds)
            }
        }
    }

    fn returns_reference(&mut self, function: &syn::Expr) -> bool {
        let syn::Expr::Path(function) = function else { return false };
        let (segments, span) = (self.segments(&function.path), self.at(proc_macro2::Span::call_site()));
        let item = self.checker.items.find(&segments, span).ok().flatten();
        let Some(Syntax::Function(function)) = item.map(|item| self.checker.items.list[item].syntax) else {
            return false;
        };
        matches!(&function.sig.output, syn::ReturnType::Type(_, ty) if matches!(**ty, syn::Type::Reference(_)))
    }

    fn bare_name(&self, written: &syn::Expr) -> Option<(String, Span)> {
        let syn::Expr::Path(path) = written else { return None };
        path.path.get_ident().map(|ident| (name_of(ident), self.at(ident.span())))
    }

    /// Refuses a `&mut` argument that overlaps another reference: a helper works on copies, and would not see it.
    pub fn refuse_aliases(&mut self, references: &[(&Expr, Holds)]) {
        let paths: Vec<_> = references.iter().map(|(expr, _)| path_of(expr)).collect();
        for first in (0..references.len()).filter(|&first| references[first].1 == Holds::Unique) {
            let Some((local, path)) = &paths[first] else { continue };
            let overlaps = |&other: &usize| {
                other != first
                    && (other > first || references[other].1 != Holds::Unique)
                    && paths[other].as_ref().is_some_and(|(l, p)| l == local && p.iter().zip(path).all(|(a, b)| a == b))
            };
            if let Some(other) = (0..references.len()).find(overlaps) {
                let title = format!("cannot borrow `{}` twice when one borrow is `&mut`", self.locals[*local].name);
                let error = Diagnostic::new(references[other].0.span, title);
                return self.report(
                    error
                        .also(references[first].0.span, "borrowed as `&mut` here")
                        .help("pass a copy, or pass the whole array once with the positions as arguments"),
                );
            }
        }
    }
}

/// The local that a place is in, and the field of each step from it. As in Rust, all elements of an array are one.
fn path_of(mut place: &Expr) -> Option<(usize, Vec<Option<usize>>)> {
    let mut path = Vec::new();
    loop {
        let (base, step) = match &place.kind {
            Kind::Local(local) => return Some((*local, path.into_iter().rev().collect())),
            Kind::Field(base, position) => (base, Some(*position)),
            Kind::Index(base, _) => (base, None),
            _ => return None,
        };
        path.push(step);
        place = base;
    }
}

pub fn assignment(target: Expr, operator: Option<Operator>, value: Expr) -> Typed {
    let span = target.span.to(value.span);
    (Expr { kind: Kind::Assign(Box::new(target), operator, Box::new(value)), span }, Type::unit())
}
