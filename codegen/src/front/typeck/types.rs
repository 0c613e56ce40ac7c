//! Resolving types as they are written, and holding them to the limits on size.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Checker;
use super::items::Syntax;
use super::records::element_of_vec;
use super::vecs;
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::limits;
use crate::base::number::Scalar;
use crate::front::syntax::{name_of, refusals, span_of};
use crate::hir::{Struct, Type};

/// Where a type is written: its file, and the generic parameters and local constants in force.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Scope {
    pub file: usize,
    pub generics: Vec<(String, Generic)>,
}

/// What a generic parameter or a local constant stands for.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Generic {
    Type(Type),
    Integer(i128),
    /// A local constant that cannot be a length or a pattern.
    Opaque,
}

impl Scope {
    pub fn generic(&self, name: &str) -> Option<&Generic> {
        self.generics.iter().rev().find(|(bound, _)| bound == name).map(|(_, generic)| generic)
    }
}

/// The type and const parameters of a function.
pub fn generic_names(signature: &syn::Signature) -> impl Iterator<Item = String> {
    signature.generics.params.iter().filter_map(|param| match param {
        syn::GenericParam::Type(param) => Some(name_of(&param.ident)),
        syn::GenericParam::Const(param) => Some(name_of(&param.ident)),
        syn::GenericParam::Lifetime(_) => None,
    })
}

impl Checker<'_> {
    /// The meaning of a written type; an error is recorded, and gives [`Type::Error`].
    pub(super) fn resolve(&mut self, written: &syn::Type, scope: &Scope) -> Type {
        if self.has_enough_errors() {
            return Type::Error;
        }
        let span = || span_of(scope.file, written);
        let resolved = self.nested(span, |checker| checker.try_resolve(written, scope));
        resolved.and_then(|ty| within_limits(&ty, &|ty| ty.clone(), span).map(|()| ty)).unwrap_or_else(|error| {
            self.errors.push(error);
            Type::Error
        })
    }

    /// Runs `inner` one level deeper, unless that is past the limit on nesting.
    pub(super) fn nested<T>(
        &mut self,
        span: impl Fn() -> Span,
        inner: impl FnOnce(&mut Self) -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostic> {
        if self.depth == limits::NESTING {
            return Err(refusals::too_deep(span()));
        }
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        result
    }

    fn try_resolve(&mut self, written: &syn::Type, scope: &Scope) -> Result<Type, Diagnostic> {
        let error = |title: &str| Diagnostic::new(span_of(scope.file, written), title);
        Ok(match written {
            syn::Type::Paren(inner) => self.resolve(&inner.elem, scope),
            syn::Type::Reference(reference) if reference.mutability.is_none() => self.resolve(&reference.elem, scope),
            syn::Type::Reference(_) => {
                return Err(error("`&mut` is supported only as the type of a helper's parameter"));
            }
            syn::Type::Slice(slice) => Type::Slice(Rc::new(self.resolve(&slice.elem, scope))),
            syn::Type::Tuple(tuple) => Type::Tuple(tuple.elems.iter().map(|ty| self.resolve(ty, scope)).collect()),
            syn::Type::Array(array) => {
                Type::Array(Rc::new(self.resolve(&array.elem, scope)), self.length(&array.len, scope)?)
            }
            syn::Type::Path(path) if path.qself.is_none() => match element_of_vec(written) {
                Some(element) => Type::Vec(Rc::new(self.resolve(element, scope))),
                None => self.type_path(&path.path, scope)?,
            },
            syn::Type::Infer(_) => return Err(error("`_` is not supported as a type").help("write the type out")),
            _ => return Err(error("this type is not supported in declarations").help(refusals::TYPES)),
        })
    }

    pub(super) fn type_path(&mut self, path: &syn::Path, scope: &Scope) -> Result<Type, Diagnostic> {
        let segments = self.items.expand(scope.file, path);
        let name = segments.last().map_or("", String::as_str);
        if let Some(Generic::Type(ty)) = scope.generic(name) {
            return Ok(ty.clone());
        }
        if let Some(scalar) = Scalar::named(name) {
            return Ok(Type::Scalar(scalar));
        }
        let span = span_of(scope.file, path);
        let is_type = |syntax: Syntax| matches!(syntax, Syntax::Struct(_) | Syntax::Alias(_));
        match self.items.find(&segments, span)? {
            Some(item) if is_type(self.items.list[item].syntax) => Ok(self.named_type(item)),
            _ => Err(refusals::unknown_type(name, span, self.items.user_names(is_type))),
        }
    }

    /// The type that a struct or alias item declares.
    pub fn named_type(&mut self, item: usize) -> Type {
        let name = self.items.list[item].name.clone();
        let span = self.items.list[item].span;
        match self.types.get(&item) {
            Some(Some(ty)) => return ty.clone(),
            Some(None) => {
                self.errors.push(Diagnostic::new(span, format!("recursive type `{name}` has infinite size")));
                return Type::Error;
            }
            None => self.types.insert(item, None),
        };
        let scope = Scope { file: span.file, generics: Vec::new() };
        let is_generic = |generics: &syn::Generics| generics.params.len() > generics.lifetimes().count();
        let ty = match self.items.list[item].syntax {
            Syntax::Alias(alias) if !is_generic(&alias.generics) => self.resolve(&alias.ty, &scope),
            Syntax::Struct(written) if !is_generic(&written.generics) => {
                let mut fields: Vec<(String, Type)> = Vec::new();
                let mut seen = rustc_hash::FxHashSet::default();
                for (index, field) in written.fields.iter().enumerate() {
                    self.validate_attributes(span.file, &field.attrs);
                    let name = field.ident.as_ref().map_or(index.to_string(), name_of);
                    let is_new = seen.insert(name.clone());
                    if !is_new {
                        let title = format!("field `{name}` is already declared");
                        self.errors.push(Diagnostic::new(span_of(span.file, &field.ident), title));
                    }
                    fields.push((name, self.resolve(&field.ty, &scope)));
                }
                let ty = Type::Struct(Rc::new(Struct { name, item, fields }));
                within_limits(&ty, &Type::clone, || span).map(|()| ty).unwrap_or_else(|error| {
                    self.errors.push(error);
                    Type::Error
                })
            }
            _ => {
                let error = Diagnostic::new(span, "a struct or alias cannot have type parameters");
                self.errors.push(error.help("write its element types out, or use a tuple or an array"));
                Type::Error
            }
        };
        self.types.insert(item, Some(ty.clone()));
        ty
    }
}

/// Refuses a type that is too large or too deep, or has elements that it cannot hold. `known` gives what has been inferred about a part.
pub fn within_limits(ty: &Type, known: &dyn Fn(&Type) -> Type, span: impl Fn() -> Span) -> Result<(), Diagnostic> {
    size(ty, known, 0, &mut FxHashMap::default()).ok_or_else(|| too_large(span()))?;
    vecs::check_elements(ty, known, span)
}

/// How many numbers a type holds, or `None` if it is past the limits.
///
/// Nested pairs such as `(a, a)` share their parts, and would take exponential time to walk. So `measured` keeps the
/// size of each part, by its address and depth.
fn size(
    ty: &Type,
    known: &dyn Fn(&Type) -> Type,
    depth: usize,
    measured: &mut FxHashMap<(*const Type, usize), usize>,
) -> Option<usize> {
    let key = (std::ptr::from_ref(ty), depth);
    if let Some(&total) = measured.get(&key) {
        return Some(total);
    }
    let mut inner = |ty: &Type| size(ty, known, depth + 1, measured);
    let total = match known(ty) {
        _ if depth > limits::TYPE_NESTING => return None,
        Type::Array(element, length) => inner(&element)? * length,
        Type::Slice(element) | Type::Vec(element) => inner(&element)?,
        Type::Tuple(types) => types.iter().map(inner).sum::<Option<usize>>()?,
        Type::Struct(item) => item.fields.iter().map(|(_, ty)| inner(ty)).sum::<Option<usize>>()?,
        _ => return Some(1),
    };
    measured.insert(key, total.max(1));
    Some(total.max(1)).filter(|&total| total <= limits::VALUE_SIZE)
}

pub fn too_large(span: Span) -> Diagnostic {
    let numbers = limits::VALUE_SIZE;
    let levels = limits::TYPE_NESTING;
    Diagnostic::new(span, format!("this value is past the limit of {numbers} numbers or {levels} levels"))
        .help("pass large data as a table argument, `&[f64]`, and keep a large local in a `vec![0.0; n]`")
}
