//! The types that `struct`, `enum` and `type` items declare.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::Checker;
use super::items::{Syntax, defined_twice};
use super::types::{Scope, within_limits};
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::number::Scalar;
use crate::front::syntax::{name_of, span_of};
use crate::hir::{Generic, Struct, Type, Variant};

impl Checker<'_> {
    /// The type that an item declares for these generic arguments.
    pub fn named_type(&mut self, item: usize, arguments: Vec<Generic>) -> Type {
        let key = (item, arguments);
        if let Some(ty) = self.types.get(&key) {
            return ty.clone();
        }
        let span = self.items.list[item].span;
        if !self.resolving.insert(item) {
            let name = &self.items.list[item].name;
            self.errors.push(Diagnostic::new(span, format!("recursive type `{name}` has infinite size")));
            return Type::Error;
        }
        let next_hole = self.next_hole.take();
        let ty = self.declare_type(item, &key.1);
        self.next_hole = next_hole;
        let ty = ty.and_then(|ty| within_limits(&ty, &Type::clone, || span).map(|()| ty)).unwrap_or_else(|error| {
            self.errors.push(error);
            Type::Error
        });
        self.resolving.remove(&item);
        self.types.insert(key, ty.clone());
        ty
    }

    /// `Option<value>`.
    pub(super) fn option(&mut self, value: Type) -> Type {
        let item = self.items.builtin("Option").ok().flatten().expect("the standard library has `Option`");
        self.named_type(item, vec![Generic::Type(value)])
    }

    /// The type inside an `Option`; `None` for any other type.
    pub(super) fn inside_option(&self, ty: &Type) -> Option<Type> {
        let Type::Struct(declared) = ty else { return None };
        let (_, value) = declared.fields.last()?;
        self.is_option(declared.item).then(|| value.clone())
    }

    fn is_option(&self, item: usize) -> bool {
        self.items.list[item].name == "Option" && self.items.is_standard(self.items.list[item].span.file)
    }

    fn declare_type(&mut self, item: usize, arguments: &[Generic]) -> Result<Type, Diagnostic> {
        let written = &self.items.list[item];
        let names = written.generic_params().into_iter().map(|param| param.name);
        let scope = Scope { file: written.span.file, generics: names.zip(arguments.iter().cloned()).collect() };
        let name = written.name.clone();
        let mut declared =
            Struct { name, item, arguments: arguments.to_vec(), fields: Vec::new(), variants: Vec::new() };
        match written.syntax {
            Syntax::Alias(alias) => return Ok(self.resolve(&alias.ty, &scope)),
            Syntax::Struct(written) => declared.fields = self.fields(&written.fields, &scope),
            Syntax::Enum(written) => self.add_variants(written, &scope, &mut declared)?,
            Syntax::Function(_) | Syntax::Constant(_) => unreachable!("only a type is declared"),
        }
        // These are the names of the columns of an `Option`: `x_is_some` and `x`.
        if self.is_option(item) {
            declared.fields[Struct::DISCRIMINANT] = ("is_some".into(), Type::BOOL);
            declared.fields[Struct::DISCRIMINANT + 1].0.clear();
        }
        Ok(Type::Struct(Rc::new(declared)))
    }

    fn fields(&mut self, written: &syn::Fields, scope: &Scope) -> Vec<(String, Type)> {
        let mut fields = Vec::new();
        let mut seen = FxHashSet::default();
        for (index, field) in written.iter().enumerate() {
            self.validate_attributes(scope.file, &field.attrs);
            let name = field.ident.as_ref().map_or(index.to_string(), name_of);
            let is_new = seen.insert(name.clone());
            if !is_new {
                let title = format!("field `{name}` is already declared");
                self.errors.push(Diagnostic::new(span_of(scope.file, &field.ident), title));
            }
            fields.push((name, self.resolve(&field.ty, scope)));
        }
        fields
    }

    fn add_variants(
        &mut self,
        written: &syn::ItemEnum,
        scope: &Scope,
        declared: &mut Struct,
    ) -> Result<(), Diagnostic> {
        let at = |ident: &syn::Ident| Span::new(scope.file, ident.span());
        if written.variants.is_empty() {
            return Err(Diagnostic::new(at(&written.ident), "an enum needs a variant"));
        }
        declared.fields.push((String::new(), Type::Scalar(Scalar::I32)));
        let mut next = 0;
        for variant in &written.variants {
            self.validate_attributes(scope.file, &variant.attrs);
            let name = name_of(&variant.ident);
            let span = at(&variant.ident);
            if let Some(earlier) = declared.variants.iter().position(|earlier| earlier.name == name) {
                return Err(defined_twice(&name, span, at(&written.variants[earlier].ident)));
            }
            let value = variant.discriminant.as_ref().map_or(Ok(next), |(_, value)| self.integer(value, scope))?;
            let is_free = |value: &i32| declared.variants.iter().all(|earlier| earlier.discriminant != *value);
            let discriminant = i32::try_from(value).ok().filter(is_free).ok_or_else(|| {
                Diagnostic::new(span, format!("the discriminant {value} is taken, or does not fit in `i32`"))
            })?;
            next = value + 1;
            let fields = self.fields(&variant.fields, scope);
            let first_field = declared.fields.len();
            let names = fields.iter().map(|(field, _)| field.clone()).collect();
            let prefix = name.to_lowercase();
            declared.fields.extend(fields.into_iter().map(|(field, ty)| (format!("{prefix}_{field}"), ty)));
            declared.variants.push(Variant { name, discriminant, first_field, fields: names });
        }
        Ok(())
    }
}
