//! Inferring the generic arguments of a call or of a constructor.
//!
//! A type parameter is a type variable, which may be solved anywhere in the function. A const parameter must be known
//! at once, since the lengths of arrays are part of their types, and is read off the types of the arguments.

use super::body::Body;
use super::counted;
use super::infer::Family;
use super::records::element_of_vec;
use super::types::{Scope, generic_arguments, without_lifetimes};
use crate::base::diagnostic::{Diagnostic, Span};
use crate::front::syntax::{name_of, span_of};
use crate::hir::{Generic, Type};

/// The generic parameters of an item, with what one use has shown them to be so far.
pub struct Generics {
    pub item: usize,
    /// `None` for a const parameter that is not known yet.
    params: Vec<(String, Option<Generic>)>,
}

/// One bound on a type parameter.
struct Bound<'a> {
    ty: Type,
    written: &'a syn::TypeParamBound,
}

impl Generics {
    /// The name of a const parameter that is not known yet.
    pub fn missing(&self) -> Option<&str> {
        self.params.iter().find(|(_, value)| value.is_none()).map(|(name, _)| &**name)
    }

    /// Those that are known.
    pub fn known(&self) -> Vec<(String, Generic)> {
        self.params.iter().filter_map(|(name, value)| Some((name.clone(), value.clone()?))).collect()
    }

    /// Gives a const parameter its value, if `path` names one that has none.
    fn learn(&mut self, path: &syn::Path, value: &Generic) {
        if let Some((_, unknown @ None)) = self.params.iter_mut().find(|(name, _)| path.is_ident(name)) {
            *unknown = Some(value.clone());
        }
    }
}

impl<'a> Body<'_, 'a> {
    pub fn fresh_generics(&mut self, item: usize) -> Generics {
        let params = self.checker.items.list[item].generic_params().into_iter();
        let params =
            params.map(|param| (param.name, (!param.is_const).then(|| Generic::Type(self.infer.fresh(Family::Any)))));
        Generics { item, params: params.collect() }
    }

    /// Takes the function's own generic arguments from `name::<..>`.
    pub fn turbofish(
        &mut self,
        written: &syn::AngleBracketedGenericArguments,
        generics: &mut Generics,
    ) -> Result<(), Diagnostic> {
        let own = self.checker.items.list[generics.item].generics().pop();
        let count = own.map_or(0, |own| own.params.len() - own.lifetimes().count());
        let given = without_lifetimes(written);
        if given.len() != count {
            let title = format!("this function takes {}", counted(count, "generic argument"));
            return Err(Diagnostic::new(span_of(self.scope.file, written), title));
        }
        let first = generics.params.len() - count;
        for (argument, (_, value)) in given.into_iter().zip(&mut generics.params[first..]) {
            if !matches!(argument, syn::GenericArgument::Type(syn::Type::Infer(_))) {
                let is_const = !matches!(value, Some(Generic::Type(_)));
                *value = Some(self.with_holes(|checker, scope| checker.generic(argument, is_const, scope))?);
            }
        }
        Ok(())
    }

    /// Infers const parameters by matching a type as it is `declared` with the type that it is `given`.
    pub fn deduce(&self, declared: &syn::Type, given: &Type, generics: &mut Generics) {
        match (declared, self.infer.resolve_shallow(given)) {
            (syn::Type::Reference(reference), _) => self.deduce(&reference.elem, given, generics),
            (_, Type::Mutable(given)) => self.deduce(declared, &given, generics),
            (_, Type::Records(given) | Type::Vec(given)) if element_of_vec(declared).is_some() => {
                element_of_vec(declared).into_iter().for_each(|record| self.deduce(record, &given, generics));
            }
            (syn::Type::Path(path), _) if path.path.is_ident("Self") => {
                if let Some(owner) = self.checker.items.list[generics.item].owner
                    && !matches!(&*owner.self_ty, syn::Type::Path(path) if path.path.is_ident("Self"))
                {
                    self.deduce(&owner.self_ty, given, generics);
                }
            }
            (syn::Type::Path(path), Type::Struct(given)) => {
                let written = path.path.segments.last().and_then(generic_arguments).map(without_lifetimes);
                for pair in written.unwrap_or_default().into_iter().zip(&given.arguments) {
                    match pair {
                        (syn::GenericArgument::Type(declared), Generic::Type(given)) => {
                            self.deduce(declared, given, generics)
                        }
                        (syn::GenericArgument::Type(syn::Type::Path(name)), value) => generics.learn(&name.path, value),
                        _ => {}
                    }
                }
            }
            (syn::Type::Slice(slice), Type::Slice(element) | Type::Vec(element) | Type::Array(element, _)) => {
                self.deduce(&slice.elem, &element, generics);
            }
            (syn::Type::Array(array), Type::Array(element, length)) => {
                if let syn::Expr::Path(name) = &array.len {
                    generics.learn(&name.path, &Generic::Integer(length as i128));
                }
                self.deduce(&array.elem, &element, generics);
            }
            (syn::Type::Tuple(tuple), Type::Tuple(types)) => {
                tuple.elems.iter().zip(&*types).for_each(|(declared, given)| self.deduce(declared, given, generics));
            }
            _ => {}
        }
    }

    /// The scope in which the item's types are written. Every const parameter must be known.
    pub fn scope_of(&mut self, generics: &Generics) -> Scope {
        let file = self.checker.items.list[generics.item].span.file;
        self.checker.with_self(generics.item, Scope { file, generics: generics.known() })
    }

    /// Gives each type parameter with a bound such as `Fn(f64) -> f64` the type that stands for that bound.
    pub fn apply_structural_bounds(&mut self, item: usize, scope: &Scope) {
        for Bound { ty, written } in self.bounds(&self.checker.items.list[item].generics(), scope) {
            if let Some(structure) = self.checker.type_of_bound(written, scope) {
                self.infer.try_to_unify(&ty, &structure);
            }
        }
    }

    /// Applies the other bounds that say something of a type. Only those of the standard library can fail, since
    /// the user's are left to rustc.
    pub fn apply_bounds(&mut self, written: &[&'a syn::Generics], scope: &Scope, span: Span) -> Result<(), Diagnostic> {
        for Bound { ty, written } in self.bounds(written, scope) {
            let syn::TypeParamBound::Trait(bound) = written else { continue };
            let Some(last) = bound.path.segments.last() else { continue };
            let name = name_of(&last.ident);
            if !self.checker.items.is_standard(scope.file) {
                if name == "Real" && self.infer.is_open(&ty) {
                    self.infer.restrict(&ty, Family::Float);
                }
                continue;
            }
            let other = match generic_arguments(last).and_then(|given| given.args.first()) {
                Some(syn::GenericArgument::Type(other)) => self.checker.resolve(other, scope),
                _ => Type::Error,
            };
            let found = self.infer.describe(&ty);
            let (holds, wanted, help) = match &*name {
                "Integer" => (
                    self.infer.restrict(&ty, Family::Integer),
                    "integers".to_owned(),
                    "for floats write `fold(f64::INFINITY, f64::min)` or `fold(f64::NEG_INFINITY, f64::max)`",
                ),
                "Number" => (self.infer.restrict(&ty, Family::Number), "numbers".to_owned(), "use `fold`"),
                "Yields" => {
                    let item = self.item_type(&ty).or(self.infer.is_error_or_never(&ty).then_some(Type::Error));
                    (item.is_some_and(|item| self.infer.unify(&item, &other)), "items to iterate over".to_owned(), "")
                }
                _ => (self.infer.unify(&ty, &other), format!("`{}`", self.infer.describe(&other)), ""),
            };
            if !holds {
                let error = Diagnostic::new(span, format!("this method is for {wanted}, and not for `{found}`"));
                return Err(if help.is_empty() { error } else { error.help(help) });
            }
        }
        Ok(())
    }

    /// The bounds on type parameters, whether beside them or after `where`.
    fn bounds(&self, written: &[&'a syn::Generics], scope: &Scope) -> Vec<Bound<'a>> {
        let mut bounds = Vec::new();
        for generics in written {
            let beside = generics.type_params().map(|param| (&param.ident, &param.bounds));
            let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
            let after = predicates.filter_map(|predicate| match predicate {
                syn::WherePredicate::Type(syn::PredicateType { bounded_ty: syn::Type::Path(name), bounds, .. }) => {
                    Some((name.path.get_ident()?, bounds))
                }
                _ => None,
            });
            for (name, listed) in beside.chain(after) {
                if let Some(Generic::Type(ty)) = scope.generic(&name_of(name)) {
                    bounds.extend(listed.iter().map(|written| Bound { ty: ty.clone(), written }));
                }
            }
        }
        bounds
    }
}
