//! Checking assignments and references.
//!
//! A *place* is what Rust lets one assign to: a local, or a field or element of a place. Shared references are
//! erased from types, so whether an expression is one is worked out here from how it is written.

use super::body::{BindingMode, Body, Initialization, Typed};
use super::expr::{Checked, Temporary};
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
    /// `&mut`, in a call.
    Borrow,
}

/// An argument that is passed by reference.
pub struct Borrow<'e> {
    pub place: &'e Expr,
    pub mutable: bool,
}

impl Body<'_, '_> {
    pub fn assign(&mut self, assign: &syn::ExprAssign) -> Checked {
        let hint = self.type_of_place(&assign.left);
        let Typed { expr: value, ty } = self.hinted(&assign.right, hint);
        self.store(&assign.left, value, ty)
    }

    /// The type of a simple place, found without checking it.
    fn type_of_place(&mut self, written: &syn::Expr) -> Option<Type> {
        let ty = match written {
            syn::Expr::Unary(unary) => self.type_of_place(&unary.expr)?,
            syn::Expr::Index(index) => self.type_of_place(&index.expr).and_then(|base| self.item_type(&base))?,
            syn::Expr::Field(field) => {
                let base = self.type_of_place(&field.base)?;
                self.member(&base, &field.member).ok()?.ty
            }
            _ => self.locals[self.lookup(&self.bare_name(written)?.0)?].ty.clone(),
        };
        Some(if let Type::Mutable(referent) = self.infer.resolve_shallow(&ty) { (*referent).clone() } else { ty })
    }

    /// Assigns a value to a place, or takes it apart into a tuple or array of places.
    fn store(&mut self, target: &syn::Expr, value: Expr, ty: Type) -> Checked {
        let span = refusals::locate(self.scope.file, target);
        let (targets, types) = match (target, self.infer.resolve_shallow(&ty)) {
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
                let Typed { expr: target, ty: expected } = self.place(target, Change::Store)?;
                if through_reference
                    && matches!(
                        (&target.kind, self.infer.resolve_shallow(&expected)),
                        (Kind::Local(_) | Kind::Deref(_) | Kind::Subslice(_), Type::Slice(_))
                    )
                {
                    let error = Diagnostic::new(target.span, "cannot assign to a whole slice, whose length is unknown");
                    return Err(error.help("write `copy_from_slice`"));
                }
                // A local that waits for its type must not be reported as still without a value.
                if let (Kind::Local(local), Type::Error) = (&target.kind, &ty) {
                    self.locals[*local].ty = Type::Error;
                }
                return Ok(assignment(target, None, self.coerce(Typed { expr: value, ty }, &expected)));
            }
        };
        let Temporary { binding, local } = self.temporary(value, &ty);
        let mut statements = vec![binding];
        for (position, (target, ty)) in targets.into_iter().zip(types).enumerate() {
            let part = Kind::Field(Box::new(Expr { kind: Kind::Local(local), span }), position);
            statements.push(self.store(target, Expr { kind: part, span }, ty)?.expr);
        }
        Ok(Typed::new(Kind::Block(statements), span, Type::unit()))
    }

    /// Checks something that is about to be changed.
    pub fn place(&mut self, written: &syn::Expr, change: Change) -> Checked {
        if let (Some((name, span)), Change::Store) = (self.bare_name(written), change) {
            match self.lookup(&name) {
                Some(local) if self.locals[local].deferred && self.constant_from.is_none_or(|first| first <= local) => {
                    self.checker.validate_attributes(self.scope.file, attributes::of_expression(written));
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
        let place = self.expr(written);
        self.mutable(place, Some(written), change)
    }

    /// Requires a checked expression to be a place that may change. `written` is its syntax, if that is at hand.
    pub fn mutable(&mut self, place: Typed, written: Option<&syn::Expr>, change: Change) -> Checked {
        let Typed { expr: mut place, ty } = place;
        self.use_index_mut(&mut place)?;
        if ty == Type::Error || matches!(root(&place).kind, Kind::Deref(_)) {
            return Ok(Typed { expr: place, ty });
        }
        let Some(number) = PlacePath::of(&place).map(|path| path.local).filter(|&local| !self.locals[local].constant)
        else {
            return self.refuse(&ty, |_| {
                Diagnostic::new(place.span, "cannot change this expression").help("copy it into a `let mut` first")
            });
        };
        let local = &self.locals[number];
        let whole = written.is_some_and(|written| self.bare_name(written).is_some());
        let name = &local.name;
        let help = match local.mode {
            BindingMode::RefMut if whole && change != Change::Borrow => {
                let error = Diagnostic::new(place.span, format!("cannot assign to the reference `{name}` itself"));
                return Err(error.help(format!("write `*{name}`")));
            }
            BindingMode::Ref if !(whole && local.mutable) => {
                "what is behind a `&` cannot change: copy what you need into a `let mut`".into()
            }
            BindingMode::ValueOrRef if !local.mutable && matches!(written, Some(syn::Expr::Unary(_))) => {
                "only a `&mut` can be written through, such as an item of `iter_mut()` or a part of `&mut x`".into()
            }
            BindingMode::Value | BindingMode::ValueOrRef if !local.mutable => format!("declare it as `mut {name}`"),
            _ => {
                self.note_assignment(number);
                return Ok(Typed { expr: place, ty });
            }
        };
        let verb = if change == Change::Borrow { "borrow" } else { "assign to" };
        let error = Diagnostic::new(place.span, format!("cannot {verb} `{name}`, which is not mutable"));
        Err(error.also(local.span, "declared here").help(help))
    }

    /// A local that was declared without a value, as the target of `=`.
    fn first_value(&mut self, local: usize, span: Span) -> Checked {
        if !self.locals[local].mutable {
            if self.initialized.iter().any(|earlier| earlier.local == local) {
                return Err(self.assigned_twice(local, span));
            }
            self.initialized.push(Initialization { local, span });
        }
        self.note_assignment(local);
        Ok(Typed::new(Kind::Local(local), span, self.locals[local].ty.clone()))
    }

    pub fn assigned_twice(&self, local: usize, span: Span) -> Diagnostic {
        let name = &self.locals[local].name;
        Diagnostic::new(span, format!("cannot assign twice to immutable variable `{name}`"))
            .also(self.locals[local].span, "declared here")
            .help(format!("declare it as `mut {name}`"))
    }

    /// Checks code that may not run: one side of an `if` or a `match`, or the body of a loop.
    ///
    /// The locals that it initializes are moved to `initialized`, so that another side may initialize them too.
    pub fn alternative(
        &mut self,
        initialized: &mut Vec<Initialization>,
        side: impl FnOnce(&mut Self) -> Typed,
    ) -> Typed {
        let before = self.initialized.len();
        let checked = side(self);
        let by_this_side = self.initialized.drain(before..);
        // What a side that returns has assigned does not matter to the code after it.
        if checked.ty != Type::Never {
            initialized.extend(by_this_side);
        }
        checked
    }

    pub fn dereference(&mut self, written: &syn::Expr, star: Span) -> Checked {
        let Typed { expr: operand, ty } = self.expr(written);
        let span = star.to(operand.span);
        if let Type::Mutable(referent) = self.infer.resolve_shallow(&ty) {
            return Ok(Typed::new(Kind::Deref(Box::new(operand)), span, (*referent).clone()));
        }
        match self.binding_mode(written) {
            BindingMode::Value => self.refuse(&ty, |ty| {
                Diagnostic::new(span, format!("type `{ty}` cannot be dereferenced")).help("remove the `*`")
            }),
            _ => Ok(Typed { expr: Expr { span, ..operand }, ty }),
        }
    }

    /// What a `&mut` refers to. Any other value is left as it is.
    pub fn dereferenced(&mut self, typed: Typed) -> Typed {
        let Type::Mutable(referent) = self.infer.resolve_shallow(&typed.ty) else { return typed };
        let span = typed.expr.span;
        self.dereferenced(Typed::new(Kind::Deref(Box::new(typed.expr)), span, (*referent).clone()))
    }

    /// A `&mut` parameter as a value of [`Type::Mutable`]. Any other value is left as it is.
    pub fn reborrowed(&mut self, typed: Typed) -> Typed {
        let Typed { expr, ty } = typed;
        // `*x` is checked to the same expression as `x`, but is written otherwise.
        let is_bare = |local: usize| *self.text(expr.span) == *self.locals[local].name;
        match expr.kind {
            Kind::Local(local) if self.locals[local].mode == BindingMode::RefMut && is_bare(local) => {
                self.note_assignment(local);
                let span = expr.span;
                Typed::new(Kind::Borrow(Box::new(expr)), span, Type::Mutable(ty.into()))
            }
            _ => Typed { expr, ty },
        }
    }

    /// `&mut place`, as a value.
    pub fn mutable_reference(&mut self, written: &syn::ExprReference, hint: Option<Type>) -> Checked {
        let operand = self.hinted(&written.expr, hint);
        if matches!(self.infer.resolve_shallow(&operand.ty), Type::Function(_) | Type::Error) {
            return Ok(operand);
        }
        let Typed { expr: place, ty } = self.mutable(operand, Some(&written.expr), Change::Borrow)?;
        let span = self.at(written.and_token.span).to(place.span);
        Ok(Typed::new(Kind::Borrow(Box::new(place)), span, Type::Mutable(ty.into())))
    }

    /// The place that is the argument of a `&mut` parameter.
    pub fn borrowed(&mut self, written: &syn::Expr) -> Checked {
        if let syn::Expr::Reference(reference) = written
            && reference.mutability.is_some()
        {
            let place = self.value(&reference.expr);
            return self.mutable(place, Some(&reference.expr), Change::Borrow);
        }
        let mode = self.binding_mode(written);
        let given = self.expr(written);
        if mode == BindingMode::RefMut || matches!(self.infer.resolve_shallow(&given.ty), Type::Mutable(_)) {
            let place = self.dereferenced(given);
            return self.mutable(place, Some(written), Change::Borrow);
        }
        let shared = if mode == BindingMode::Ref { "&" } else { "" };
        self.refuse(&given.ty, |ty| {
            Diagnostic::new(given.expr.span, "mismatched types")
                .label(format!("expected `&mut {ty}`, found `{shared}{ty}`"))
                .help("the helper changes it, so pass it with `&mut`")
        })
    }

    /// Whether an expression is a reference, as far as its spelling shows.
    pub fn binding_mode(&mut self, written: &syn::Expr) -> BindingMode {
        let tail = |body: &mut Self, block: &syn::Block| match block.stmts.last() {
            Some(syn::Stmt::Expr(tail, None)) => body.binding_mode(tail),
            _ => BindingMode::Value,
        };
        match written {
            syn::Expr::Reference(_) => BindingMode::Ref,
            syn::Expr::Paren(inner) => self.binding_mode(&inner.expr),
            syn::Expr::Block(block) => tail(self, &block.block),
            syn::Expr::If(branch) => tail(self, &branch.then_branch),
            syn::Expr::Match(choice) => {
                choice.arms.first().map_or(BindingMode::Value, |arm| self.binding_mode(&arm.body))
            }
            syn::Expr::Call(call) if self.returns_reference(&call.func) => BindingMode::Ref,
            syn::Expr::MethodCall(_) | syn::Expr::Field(_) | syn::Expr::Try(_) => BindingMode::ValueOrRef,
            syn::Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), expr, .. }) => match self.binding_mode(expr) {
                BindingMode::ValueOrRef => BindingMode::ValueOrRef,
                _ => BindingMode::Value,
            },
            _ => {
                let local = self.bare_name(written).and_then(|(name, _)| self.lookup(&name));
                local.map_or(BindingMode::Value, |local| self.locals[local].mode)
            }
        }
    }

    fn returns_reference(&mut self, function: &syn::Expr) -> bool {
        let syn::Expr::Path(function) = function else { return false };
        let segments = self.segments(&function.path);
        let span = self.at(proc_macro2::Span::call_site());
        let item = self.checker.items.find(&segments, span).ok().flatten();
        let Some(Syntax::Function(function)) = item.map(|item| self.checker.items.list[item].syntax) else {
            return false;
        };
        matches!(&function.signature.output, syn::ReturnType::Type(_, ty) if matches!(**ty, syn::Type::Reference(_)))
    }

    /// The name and span of an expression that is only a name.
    fn bare_name(&self, written: &syn::Expr) -> Option<(String, Span)> {
        let syn::Expr::Path(path) = written else { return None };
        path.path.get_ident().map(|ident| (name_of(ident), self.at(ident.span())))
    }

    /// Refuses a `&mut` argument that overlaps another reference: a helper works on copies, and would not see it.
    pub fn refuse_aliases(&mut self, borrows: &[Borrow]) {
        let paths: Vec<_> = borrows.iter().map(|borrow| PlacePath::of(borrow.place)).collect();
        for first in (0..borrows.len()).filter(|&first| borrows[first].mutable) {
            let Some(path) = &paths[first] else { continue };
            let conflicts = |&other: &usize| {
                // A pair of `&mut` is looked at once, from the earlier of the two.
                let is_new_pair = other > first || !borrows[other].mutable;
                is_new_pair && paths[other].as_ref().is_some_and(|other| other.overlaps(path))
            };
            if let Some(other) = (0..borrows.len()).find(conflicts) {
                let title = format!("cannot borrow `{}` twice when one borrow is `&mut`", self.locals[path.local].name);
                let error = Diagnostic::new(borrows[other].place.span, title)
                    .also(borrows[first].place.span, "borrowed as `&mut` here")
                    .help("pass a copy, or pass the whole array once with the positions as arguments");
                return self.report(error);
            }
        }
    }
}

/// The way from a local to a place inside it.
struct PlacePath {
    local: usize,
    steps: Vec<Projection>,
}

#[derive(PartialEq)]
enum Projection {
    Field(usize),
    /// As for Rust's borrow checker, any two elements of an array may be the same one.
    Element,
}

impl PlacePath {
    /// `None` if the expression is not a place.
    fn of(mut place: &Expr) -> Option<PlacePath> {
        let mut steps = Vec::new();
        loop {
            match &place.kind {
                Kind::Local(local) => {
                    steps.reverse();
                    return Some(PlacePath { local: *local, steps });
                }
                Kind::Field(base, position) => {
                    steps.push(Projection::Field(*position));
                    place = base;
                }
                Kind::Index(base, _) => {
                    steps.push(Projection::Element);
                    place = base;
                }
                Kind::Subslice(subslice) => {
                    steps.clear();
                    steps.push(Projection::Element);
                    place = &subslice.base;
                }
                _ => return None,
            }
        }
    }

    /// Whether one of two places may be, or be inside, the other.
    fn overlaps(&self, other: &PlacePath) -> bool {
        self.local == other.local && self.steps.iter().zip(&other.steps).all(|(a, b)| a == b)
    }
}

/// What an expression is a field, an element or a subslice of, at any depth.
fn root(expr: &Expr) -> &Expr {
    match &expr.kind {
        Kind::Field(base, _) | Kind::Index(base, _) => root(base),
        Kind::Subslice(subslice) => root(&subslice.base),
        _ => expr,
    }
}

pub fn is_place(expr: &Expr) -> bool {
    matches!(root(expr).kind, Kind::Local(_) | Kind::Deref(_))
}

pub fn assignment(target: Expr, operator: Option<Operator>, value: Expr) -> Typed {
    let span = target.span.to(value.span);
    Typed::new(Kind::Assign(Box::new(target), operator, Box::new(value)), span, Type::unit())
}
