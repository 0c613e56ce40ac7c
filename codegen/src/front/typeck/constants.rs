//! Constants: the integers in lengths and patterns, and `const` items inside a function.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use rustc_hash::FxHashMap;

use super::Checker;
use super::body::Body;
use super::items::{ConstantSyntax, Syntax, defined_twice};
use super::types::{Scope, too_large};
use crate::base::diagnostic::Diagnostic;
use crate::base::limits;
use crate::base::number::Number;
use crate::front::syntax::{name_of, refusals, span_of};
use crate::hir::{Expr, Generic, Kind, Pattern, Type};

/// A top-level constant.
pub(super) struct Constant<'a> {
    /// Its position among the items.
    item: usize,
    syntax: ConstantSyntax<'a>,
}

impl<'a> Checker<'a> {
    /// The length of an array.
    pub(super) fn length(&mut self, written: &syn::Expr, scope: &Scope) -> Result<usize, Diagnostic> {
        let length = self.integer(written, scope)?;
        let span = refusals::locate(scope.file, written);
        match usize::try_from(length) {
            Ok(length) if length <= limits::VALUE_SIZE => Ok(length),
            _ if length < 0 => Err(Diagnostic::new(span, format!("an array cannot have length {length}"))),
            _ => Err(too_large(span)),
        }
    }

    /// The value of integer arithmetic on literals and constants.
    pub(super) fn integer(&mut self, written: &syn::Expr, scope: &Scope) -> Result<i128, Diagnostic> {
        self.nested(|| refusals::locate(scope.file, written), |checker| checker.try_integer(written, scope))
    }

    fn try_integer(&mut self, written: &syn::Expr, scope: &Scope) -> Result<i128, Diagnostic> {
        let error = |title: &str| Diagnostic::new(refusals::locate(scope.file, written), title);
        let not_constant =
            || error("expected an integer constant").help("use integer literals, `const` items and arithmetic on them");
        match written {
            syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(literal), .. }) => {
                literal.base10_parse().map_err(|_| error("integer literal is too large"))
            }
            syn::Expr::Paren(inner) => self.integer(&inner.expr, scope),
            syn::Expr::Block(block) => match &*block.block.stmts {
                [syn::Stmt::Expr(inner, None)] => self.integer(inner, scope),
                _ => Err(not_constant()),
            },
            syn::Expr::Unary(unary) if matches!(unary.op, syn::UnOp::Neg(_)) => {
                Ok(self.integer(&unary.expr, scope)?.wrapping_neg())
            }
            syn::Expr::Cast(cast) => match self.resolve(&cast.ty, scope) {
                Type::Scalar(ty) if ty.is_integer() => {
                    Ok(Number::integer(ty, self.integer(&cast.expr, scope)?).to_i128())
                }
                _ => Err(not_constant()),
            },
            syn::Expr::Binary(binary) => {
                let a = self.integer(&binary.left, scope)?;
                let b = self.integer(&binary.right, scope)?;
                let shift = u32::try_from(b).ok().filter(|&amount| amount < u64::BITS);
                let result = match binary.op {
                    syn::BinOp::Add(_) => a.checked_add(b),
                    syn::BinOp::Sub(_) => a.checked_sub(b),
                    syn::BinOp::Mul(_) => a.checked_mul(b),
                    syn::BinOp::Div(_) => a.checked_div(b),
                    syn::BinOp::Rem(_) => a.checked_rem(b),
                    syn::BinOp::Shl(_) => shift.and_then(|amount| a.checked_mul(1 << amount)),
                    syn::BinOp::Shr(_) => shift.map(|amount| a >> amount),
                    syn::BinOp::BitAnd(_) => Some(a & b),
                    syn::BinOp::BitOr(_) => Some(a | b),
                    syn::BinOp::BitXor(_) => Some(a ^ b),
                    _ => return Err(not_constant()),
                };
                result.ok_or_else(|| error("this constant overflows or divides by zero"))
            }
            syn::Expr::MethodCall(call) if call.method == "len" && call.args.is_empty() => {
                let syn::Expr::Path(array) = &*call.receiver else { return Err(not_constant()) };
                let Constant { item, syntax: constant } =
                    self.constant(&array.path, scope)?.ok_or_else(not_constant)?;
                match self.resolve(constant.ty, &self.scope_of(item)) {
                    Type::Array(_, length) => Ok(length as i128),
                    _ => Err(not_constant()),
                }
            }
            syn::Expr::Path(path) => {
                let segments = self.items.expand(scope.file, &path.path);
                match path.path.get_ident().and_then(|name| scope.generic(&name_of(name))) {
                    Some(Generic::Integer(value)) => return Ok(*value),
                    Some(_) => return Err(not_constant()),
                    None => {}
                }
                if let Some(number) = super::paths::standard_constant(&segments).filter(|n| n.ty().is_integer()) {
                    return Ok(number.to_i128());
                }
                let found = self.constant(&path.path, scope)?;
                let constants = || self.items.user_names(|syntax| matches!(syntax, Syntax::Constant(_)));
                let unknown = || not_constant().suggest(segments.last().map_or("", String::as_str), constants());
                let Constant { item, syntax: constant } = found.ok_or_else(unknown)?;
                if let Some(known) = self.integers.get(&item) {
                    return known.ok_or_else(not_constant);
                }
                self.integers.insert(item, None);
                let scope = self.with_self(item, self.scope_of(item));
                let value = self.integer(constant.expr, &scope)?;
                self.integers.insert(item, Some(value));
                Ok(value)
            }
            _ => Err(not_constant()),
        }
    }

    /// The top-level constant that a path names.
    pub(super) fn constant(&mut self, path: &syn::Path, scope: &Scope) -> Result<Option<Constant<'a>>, Diagnostic> {
        let segments = self.items.expand(scope.file, path);
        let item = match self.associated_constant(&segments, scope)? {
            None => self.items.find(&segments, span_of(scope.file, path))?,
            found => found,
        };
        Ok(item.and_then(|item| match self.items.list[item].syntax {
            Syntax::Constant(syntax) => Some(Constant { item, syntax }),
            _ => None,
        }))
    }

    /// The item that a path such as `Self::N` names, in an `impl` block that is not generic.
    fn associated_constant(&mut self, segments: &[String], scope: &Scope) -> Result<Option<usize>, Diagnostic> {
        let [.., owner, name] = segments else { return Ok(None) };
        let owner = match scope.generic(owner) {
            Some(Generic::Type(Type::Struct(declared))) => &declared.name,
            _ => owner,
        };
        let mut candidates = self.items.associated(name)?.into_iter();
        Ok(candidates
            .find(|&item| self.items.list[item].generic_params().is_empty() && self.is_in_impl_of(item, owner)))
    }

    /// Whether an item is in an `impl` block for the type of this name.
    pub(super) fn is_in_impl_of(&self, item: usize, name: &str) -> bool {
        let Some(syn::Type::Path(owner)) = self.items.list[item].owner.map(|owner| &*owner.self_ty) else {
            return false;
        };
        owner.path.segments.last().is_some_and(|last| name_of(&last.ident) == name)
    }

    /// The scope in which a top-level item is written.
    fn scope_of(&self, item: usize) -> Scope {
        Scope { file: self.items.list[item].span.file, generics: Vec::new() }
    }
}

impl Body<'_, '_> {
    /// Statements that bind the constants of a block, each after those that it mentions.
    pub fn local_constants(&mut self, block: &syn::Block) -> Vec<Expr> {
        let constants = block.stmts.iter().filter_map(|statement| match statement {
            syn::Stmt::Item(syn::Item::Const(constant)) => Some(constant),
            _ => None,
        });
        let mut unvisited = FxHashMap::default();
        for constant in constants.clone() {
            let name = name_of(&constant.ident);
            let earlier = unvisited.insert(name.clone(), constant);
            if let Some(earlier) = earlier
                && name != "_"
            {
                self.report(defined_twice(&name, self.at(constant.ident.span()), self.at(earlier.ident.span())));
            }
        }
        // A depth-first search, with a stack of its own because a chain of constants may be very long.
        let mut statements = Vec::new();
        let mut stack: Vec<Step> = constants.rev().map(Step::Visit).collect();
        while let Some(step) = stack.pop() {
            match step {
                Step::Bind(constant) => statements.push(self.local_constant(constant)),
                Step::Visit(constant) => {
                    let is_first_visit = unvisited.remove(&name_of(&constant.ident)).is_some();
                    if is_first_visit {
                        stack.push(Step::Bind(constant));
                        let mut visit = |name: String| stack.extend(unvisited.get(&name).copied().map(Step::Visit));
                        mentions(constant.to_token_stream(), &mut visit);
                    }
                }
            }
        }
        statements
    }

    fn local_constant(&mut self, constant: &syn::ItemConst) -> Expr {
        let name = name_of(&constant.ident);
        let span = self.at(constant.ident.span());
        let ty = self.checker.resolve(&constant.ty, &self.scope);
        let outside = self.constant_from.replace(self.locals.len());
        let value = self.expect(&constant.expr, &ty);
        self.constant_from = outside;
        let integer = self.checker.integer(&constant.expr, &self.scope);
        self.scope.generics.push((name.clone(), integer.map_or(Generic::Opaque, Generic::Integer)));
        let local = self.declare(&name, ty, span, false);
        self.locals[local].constant = true;
        Expr { kind: Kind::Let(Pattern::Bind(local), Some(Box::new(value))), span }
    }
}

/// A step in putting the constants of a block in order.
enum Step<'a> {
    /// Queue the constants that this one mentions, to be bound before it.
    Visit(&'a syn::ItemConst),
    Bind(&'a syn::ItemConst),
}

/// Calls `visit` with every name among some tokens.
fn mentions(tokens: TokenStream, visit: &mut impl FnMut(String)) {
    for token in tokens {
        match token {
            TokenTree::Ident(ident) => visit(name_of(&ident)),
            TokenTree::Group(group) => mentions(group.stream(), visit),
            _ => {}
        }
    }
}
