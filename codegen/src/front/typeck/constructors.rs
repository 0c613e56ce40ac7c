//! Making a struct, or a variant of an enum.

use std::rc::Rc;

use super::associated::Owner;
use super::body::{Body, Typed};
use super::calls::{Arguments, WrittenCall};
use super::expr::{Checked, Member, Temporary, member_name};
use super::item_calls::Argument;
use super::items::Syntax;
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::number::Number;
use crate::front::syntax::{name_of, span_of};
use crate::hir::{Expr, Kind, Struct, Type};

/// A struct, or one variant of an enum, as a path names it.
pub struct Constructor {
    owner: Owner,
    variant: Option<usize>,
}

/// The same, once the generic arguments of its type are known or stand for what will be.
pub struct Shape {
    pub declared: Rc<Struct>,
    pub variant: Option<usize>,
}

impl Shape {
    pub fn ty(&self) -> Type {
        Type::Struct(self.declared.clone())
    }

    pub fn name(&self) -> &str {
        self.variant.map_or(&self.declared.name, |variant| &self.declared.variants[variant].name)
    }

    /// Its fields, each by its name or its number.
    pub fn members(&self) -> Vec<(&str, Member)> {
        let fields = &self.declared.fields;
        let member = |position: usize| Member { position, ty: fields[position].1.clone() };
        match self.variant.map(|variant| &self.declared.variants[variant]) {
            Some(variant) => variant.fields.iter().map(String::as_str).zip(variant.positions().map(member)).collect(),
            None => fields.iter().enumerate().map(|(position, (name, _))| (&**name, member(position))).collect(),
        }
    }
}

impl<'a> Body<'_, 'a> {
    /// The struct or the variant that a path names, if it does. `segments` are its expanded names.
    pub fn constructor(
        &mut self,
        path: &syn::Path,
        segments: &[String],
        span: Span,
    ) -> Result<Option<Constructor>, Diagnostic> {
        if let Some(owner) = self.owner(segments, path.segments.last(), span)? {
            return Ok((!matches!(owner, Owner::Type(Type::Scalar(_)))).then_some(Constructor { owner, variant: None }));
        }
        let Some((name, before)) = segments.split_last() else { return Ok(None) };
        let mut owners = Vec::from_iter(self.path_owner(path, segments, span)?);
        if before.is_empty() && matches!(self.checker.items.find(segments, span), Ok(None)) {
            let imports = self.imports.iter().rev().chain([self.checker.items.imports(self.scope.file)]);
            let mut globs: Vec<Vec<String>> = imports.flat_map(|imports| imports.globs.clone()).collect();
            if matches!(&**name, "Some" | "None") {
                globs.push(vec!["std".into(), "Option".into()]);
            }
            for glob in globs {
                owners.extend(self.owner(&glob, path.segments.last(), span)?);
            }
        }
        let position = |owner: &Owner| match self.declaration(owner)? {
            Syntax::Enum(written) => written.variants.iter().position(|variant| name_of(&variant.ident) == *name),
            _ => None,
        };
        Ok(owners.into_iter().find_map(|owner| Some(Constructor { variant: Some(position(&owner)?), owner })))
    }

    fn declaration(&self, owner: &Owner) -> Option<Syntax<'a>> {
        match owner {
            Owner::Item(item) => Some(self.checker.items.list[*item].syntax),
            Owner::Type(Type::Struct(declared)) => Some(self.checker.items.list[declared.item].syntax),
            Owner::Type(_) => None,
        }
    }

    /// The fields of a constructor as they are declared.
    pub fn written_fields(&self, constructor: &Constructor) -> Option<&'a syn::Fields> {
        match (self.declaration(&constructor.owner)?, constructor.variant) {
            (Syntax::Struct(written), _) => Some(&written.fields),
            (Syntax::Enum(written), Some(variant)) => Some(&written.variants[variant].fields),
            _ => None,
        }
    }

    /// Gives a constructor's type its generic arguments. Const parameters come from the `hint`, or else from the fields
    /// that are `given`, which are then checked. `None` after an error that has been reported.
    pub fn shape(
        &mut self,
        constructor: &Constructor,
        hint: Option<&Type>,
        given: &mut [(String, Argument)],
        span: Span,
    ) -> Result<Option<Shape>, Diagnostic> {
        let ty = match (&constructor.owner, hint) {
            (Owner::Type(ty), _) => ty.clone(),
            (Owner::Item(item), Some(hint @ Type::Struct(declared))) if declared.item == *item => hint.clone(),
            (Owner::Item(item), _) => {
                let mut generics = self.fresh_generics(*item);
                for (index, field) in self.written_fields(constructor).into_iter().flatten().enumerate() {
                    let name = field.ident.as_ref().map_or(index.to_string(), name_of);
                    let found = given.iter_mut().find(|(given, _)| *given == name);
                    if let (Some((_, argument)), Some(_)) = (found, generics.missing())
                        && let Argument::Written(written) = *argument
                    {
                        let checked = self.expr(written);
                        self.deduce(&field.ty, &checked.ty, &mut generics);
                        *argument = Argument::Checked(checked);
                    }
                }
                if let Some(missing) = generics.missing() {
                    let error = Diagnostic::new(span, format!("cannot infer `{missing}` for this value"));
                    return Err(error.help(format!("give it: `{}::<..>`", self.checker.items.list[*item].name)));
                }
                self.checker.named_type(*item, generics.known().into_iter().map(|(_, value)| value).collect())
            }
        };
        match ty {
            Type::Error => Ok(None),
            Type::Struct(declared) if declared.is_enum() == constructor.variant.is_some() => {
                Ok(Some(Shape { declared, variant: constructor.variant }))
            }
            Type::Struct(declared) => Err(Diagnostic::new(span, format!("`{}` is an enum", declared.name))
                .help(format!("name a variant: `{}::{}`", declared.name, declared.variants[0].name))),
            _ => Err(Diagnostic::new(span, format!("`{}` is not a struct", self.infer.describe(&ty)))),
        }
    }

    /// `Name(a, b)`, or `Name` alone if there are no `written` arguments.
    pub fn constructor_call(
        &mut self,
        constructor: Constructor,
        written: &Arguments,
        call: WrittenCall,
        hint: Option<Type>,
    ) -> Checked {
        if matches!(self.written_fields(&constructor), Some(syn::Fields::Named(fields)) if !fields.named.is_empty()) {
            let error = Diagnostic::new(call.name_span, format!("`{}` has named fields", call.name));
            return Err(error.help(format!("name the fields: `{} {{ a: .., b: .. }}`", call.name)));
        }
        let numbered = |(number, field): (usize, _)| (number.to_string(), Argument::Written(field));
        let mut given: Vec<_> = written.iter().enumerate().map(numbered).collect();
        let Some(shape) = self.shape(&constructor, hint.as_ref(), &mut given, call.name_span)? else {
            return Ok(Typed::error(call.span));
        };
        let members = shape.members();
        call.check_arity(members.len(), given.len())?;
        let parts =
            members.iter().zip(given).map(|((_, member), (_, value))| self.field_value(member, value)).collect();
        self.construct(&shape, parts, call.span)
    }

    pub fn struct_literal(&mut self, literal: &syn::ExprStruct, hint: Option<Type>) -> Checked {
        let name = span_of(self.scope.file, &literal.path);
        let span = name.to(self.at(literal.brace_token.span.close()));
        let constructor = self.required_constructor(&literal.path)?;
        let mut given: Vec<_> =
            literal.fields.iter().map(|field| (member_name(&field.member), Argument::Written(&field.expr))).collect();
        let Some(shape) = self.shape(&constructor, hint.as_ref(), &mut given, name)? else {
            return Ok(Typed::error(span));
        };
        let mut is_given = vec![false; shape.declared.fields.len()];
        let mut parts = Vec::new();
        for (field, (field_name, value)) in literal.fields.iter().zip(given) {
            self.checker.validate_attributes(self.scope.file, &field.attrs);
            let member = self.member_of(&shape, &field.member)?;
            if std::mem::replace(&mut is_given[member.position], true) {
                let title = format!("field `{field_name}` specified more than once");
                return Err(Diagnostic::new(span_of(self.scope.file, &field.member), title));
            }
            parts.push(self.field_value(&member, value));
        }
        let mut missing = shape.members().into_iter().filter(|(_, member)| !is_given[member.position]);
        let Some(rest) = literal.rest.as_ref().filter(|_| shape.variant.is_none()) else {
            let Some((field, _)) = missing.next() else { return self.construct(&shape, parts, span) };
            return Err(Diagnostic::new(name, format!("missing field `{field}` in initializer of `{}`", shape.name())));
        };
        let ty = shape.ty();
        let rest = self.expect(rest, &ty);
        let Temporary { binding, local } = self.temporary(rest, &ty);
        let base = || Box::new(Expr { kind: Kind::Local(local), span });
        parts.extend(
            missing.map(|(_, Member { position, .. })| (position, Expr { kind: Kind::Field(base(), position), span })),
        );
        Ok(Typed::new(Kind::Block(vec![binding, Expr { kind: Kind::List(parts), span }]), span, ty))
    }

    /// The constructor that a path must name.
    pub fn required_constructor(&mut self, path: &syn::Path) -> Result<Constructor, Diagnostic> {
        let span = span_of(self.scope.file, path);
        let segments = self.segments(path);
        if let Some(constructor) = self.constructor(path, &segments, span)? {
            return Ok(constructor);
        }
        let ty = match self.path_owner(path, &segments, span)? {
            Some(owner) => self.no_associated_item(&owner, &segments[segments.len() - 1], span)?.ty,
            None => self.checker.type_path(path, &self.scope)?,
        };
        Ok(Constructor { owner: Owner::Type(ty), variant: None })
    }

    /// The field of a struct or of a variant that has this name.
    pub fn member_of(&mut self, shape: &Shape, written: &syn::Member) -> Result<Member, Diagnostic> {
        if shape.variant.is_none() {
            return self.member(&shape.ty(), written);
        }
        let name = member_name(written);
        shape.members().into_iter().find(|(known, _)| *known == name).map(|(_, member)| member).ok_or_else(|| {
            let title = format!("the variant `{}` has no field `{name}`", shape.name());
            Diagnostic::new(span_of(self.scope.file, written), title)
                .suggest(&name, shape.members().into_iter().map(|(known, _)| known))
        })
    }

    fn field_value(&mut self, member: &Member, value: Argument) -> (usize, Expr) {
        let value = match value {
            Argument::Written(written) => self.hinted(written, Some(member.ty.clone())),
            Argument::Checked(checked) => checked,
        };
        if self.infer.is_error_or_never(&value.ty) {
            self.infer.give_up_on(&member.ty);
        }
        (member.position, self.coerce(value, &member.ty))
    }

    /// The value with these fields. An enum also gets its discriminant, and zeros for the fields of its other variants.
    pub fn construct(&mut self, shape: &Shape, mut parts: Vec<(usize, Expr)>, span: Span) -> Checked {
        let fields = &shape.declared.fields;
        if let Some(variant) = shape.variant.map(|variant| &shape.declared.variants[variant]) {
            let discriminant = match fields[Struct::DISCRIMINANT].1 == Type::BOOL {
                true => Number::from(variant.discriminant != 0),
                false => Number::from(variant.discriminant),
            };
            parts.push((Struct::DISCRIMINANT, self.exact(discriminant, span).expr));
            let others =
                (Struct::DISCRIMINANT + 1..fields.len()).filter(|position| !variant.positions().contains(position));
            parts
                .extend(others.map(|position| {
                    (position, Expr { kind: Kind::Zero(self.type_number(&fields[position].1)), span })
                }));
        }
        if shape.declared.arguments.is_empty() {
            return Ok(Typed::new(Kind::List(parts), span, shape.ty()));
        }
        self.compound(Kind::List(parts), shape.ty(), span)
    }
}
