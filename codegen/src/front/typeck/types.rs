//! Resolving types as they are written, and holding them to the limits on size.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::records::element_of_vec;
use super::vecs;
use super::{Checker, counted};
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::limits;
use crate::base::number::Scalar;
use crate::front::syntax::{name_of, refusals, span_of};
use crate::hir::{Generic, Signature, Type};

/// Where a type is written: its file, and the generic parameters and local constants in force.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Scope {
    pub file: usize,
    pub generics: Vec<(String, Generic)>,
}

impl Scope {
    pub fn generic(&self, name: &str) -> Option<&Generic> {
        self.generics.iter().rev().find(|(bound, _)| bound == name).map(|(_, generic)| generic)
    }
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
            syn::Type::Reference(reference) => match self.resolve(&reference.elem, scope) {
                function @ Type::Function(_) => function,
                referent => Type::Mutable(Rc::new(referent)),
            },
            syn::Type::FnPtr(function) => self.function_type(&function.inputs, &function.output, scope),
            syn::Type::ImplTrait(syn::TypeImplTrait { bounds, .. }) => {
                bounds.iter().find_map(|bound| self.type_of_bound(bound, scope)).ok_or_else(|| {
                    error("this `impl` type is not supported in declarations").help(
                        "only `impl Fn(..)` and `impl Iterator<Item = ..>` are: give the function a type parameter",
                    )
                })?
            }
            syn::Type::TraitObject(object) => {
                let is_allowed = self.items.is_standard(scope.file);
                let bound = object.bounds.first().filter(|_| is_allowed);
                bound.and_then(|bound| self.type_of_bound(bound, scope)).ok_or_else(|| {
                    error("`dyn` is not supported in declarations")
                        .help("write `impl Fn(..)`, a type parameter or an enum")
                })?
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
            syn::Type::Infer(_) => {
                let hole = self.next_hole.ok_or_else(|| error("`_` is not a type here").help("write the type out"))?;
                self.next_hole = Some(hole + 1);
                Type::Unknown(hole)
            }
            _ => return Err(error("this type is not supported in declarations").help(refusals::TYPES)),
        })
    }

    fn function_type(&mut self, inputs: &Inputs, output: &syn::ReturnType, scope: &Scope) -> Type {
        let params = inputs.iter().map(|input| self.resolve(&input.ty, scope)).collect();
        let result = match output {
            syn::ReturnType::Default => Type::unit(),
            syn::ReturnType::Type(_, ty) => self.resolve(ty, scope),
        };
        Type::Function(Rc::new(Signature { params, result }))
    }

    /// The one type that stands for all with a bound such as `Fn(f64) -> f64` or `Iterator<Item = f64>`.
    pub(super) fn type_of_bound(&mut self, bound: &syn::TypeParamBound, scope: &Scope) -> Option<Type> {
        let syn::TypeParamBound::Trait(bound) = bound else { return None };
        let last = bound.path.segments.last()?;
        match &last.arguments {
            syn::PathArguments::Parenthesized(call) => Some(self.function_type(&call.inputs, &call.output, scope)),
            syn::PathArguments::AngleBracketed(given) if name_of(&last.ident).ends_with("Iterator") => {
                let Some(syn::GenericArgument::AssocType(item)) = given.args.first() else { return None };
                Some(Type::Iterator(Rc::new(self.resolve(&item.ty, scope))))
            }
            _ => None,
        }
    }

    pub(super) fn type_path(&mut self, path: &syn::Path, scope: &Scope) -> Result<Type, Diagnostic> {
        let segments = self.items.expand(scope.file, path);
        let name = segments.last().map_or("", String::as_str);
        if let Some(Generic::Type(ty)) = scope.generic(&segments.join("::")).or(scope.generic(name)) {
            return Ok(ty.clone());
        }
        if let Some(scalar) = Scalar::named(name) {
            return Ok(Type::Scalar(scalar));
        }
        let span = span_of(scope.file, path);
        let Some(item) = self.items.find_any(&segments, span)?.filter(|&item| self.items.list[item].syntax.is_type())
        else {
            return Err(refusals::unknown_type(name, span, self.items.user_names(|syntax| syntax.is_type())));
        };
        let given = path.segments.last().and_then(generic_arguments);
        self.applied_type(item, given, scope, span)
    }

    /// The type that a struct, enum or alias declares for the generic arguments that are `given`.
    pub(super) fn applied_type(
        &mut self,
        item: usize,
        given: Option<&syn::AngleBracketedGenericArguments>,
        scope: &Scope,
        span: Span,
    ) -> Result<Type, Diagnostic> {
        let params = self.items.list[item].generic_params();
        let given = given.map(without_lifetimes).unwrap_or_default();
        if given.len() != params.len() {
            let title = format!("`{}` takes {}", self.items.list[item].name, counted(params.len(), "generic argument"));
            return Err(Diagnostic::new(span, title));
        }
        let arguments = given.into_iter().zip(params).map(|(given, param)| self.generic(given, param.is_const, scope));
        let arguments = arguments.collect::<Result<_, _>>()?;
        Ok(self.named_type(item, arguments))
    }

    /// The meaning of one generic argument.
    pub(super) fn generic(
        &mut self,
        written: &syn::GenericArgument,
        is_const: bool,
        scope: &Scope,
    ) -> Result<Generic, Diagnostic> {
        match (written, is_const) {
            (syn::GenericArgument::Type(ty), false) => Ok(Generic::Type(self.resolve(ty, scope))),
            (syn::GenericArgument::Const(value), true) => self.integer(value, scope).map(Generic::Integer),
            // A constant's name parses as a type.
            (syn::GenericArgument::Type(syn::Type::Path(name)), true) if name.qself.is_none() => {
                self.integer(&syn::parse_quote!(#name), scope).map(Generic::Integer)
            }
            _ => {
                let kind = if is_const { "an integer constant" } else { "a type" };
                Err(Diagnostic::new(span_of(scope.file, written), format!("this argument must be {kind}")))
            }
        }
    }
}

type Inputs = syn::punctuated::Punctuated<syn::NamedArg, syn::Token![,]>;

/// The `<..>` after a name in a path.
pub fn generic_arguments(segment: &syn::PathSegment) -> Option<&syn::AngleBracketedGenericArguments> {
    if let syn::PathArguments::AngleBracketed(given) = &segment.arguments { Some(given) } else { None }
}

pub fn without_lifetimes(given: &syn::AngleBracketedGenericArguments) -> Vec<&syn::GenericArgument> {
    given.args.iter().filter(|argument| !matches!(argument, syn::GenericArgument::Lifetime(_))).collect()
}

/// Refuses a type that is too large or too deep, or has elements that it cannot hold. `known` gives what has been
/// inferred about a part.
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
        Type::Slice(element) | Type::Vec(element) | Type::Iterator(element) | Type::Mutable(element) => {
            inner(&element)?
        }
        Type::Function(signature) => {
            signature.params.iter().chain([&signature.result]).map(inner).sum::<Option<usize>>()?
        }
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
