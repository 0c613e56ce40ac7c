//! Names used as values: locals, constants, variants and functions.

use super::associated::Owner;
use super::body::{Body, Typed};
use super::builtins;
use super::calls::{Arguments, WrittenCall, may_be_builtin};
use super::expr::Checked;
use super::finish::{Literal, Target};
use super::items::Syntax;
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::number::{Number, Scalar};
use crate::front::syntax::{name_of, span_of};
use crate::hir::{Generic, Kind, Type};

impl Body<'_, '_> {
    pub fn value_path(&mut self, written: &syn::ExprPath, hint: Option<Type>) -> Checked {
        if written.qself.is_some() {
            let error = Diagnostic::new(span_of(self.scope.file, written), "qualified paths are not supported");
            return Err(error.help("leave out the angle brackets: `f64::MAX`"));
        }
        if let Some(ident) = written.path.get_ident() {
            let name = name_of(ident);
            let span = self.at(ident.span());
            if let Some(local) = self.lookup(&name) {
                return self.read(local, span);
            }
            if let Some(&Generic::Integer(value)) = self.scope.generic(&name) {
                let declared = self.const_params.iter().find(|(param, _)| *param == name);
                let ty = declared.map_or(Type::USIZE, |(_, ty)| ty.clone());
                return Ok(self.literal(Literal::Integer(value), ty, span));
            }
        }
        let span = span_of(self.scope.file, &written.path);
        let segments = self.segments(&written.path);
        let name = segments.last().cloned().unwrap_or_default();
        if let Some(number) = self.imports.iter().rev().find_map(|imports| imports.standard_constant(&segments)) {
            return Ok(self.exact(number, span));
        }
        if let Some(constructor) = self.constructor(&written.path, &segments, span)? {
            return match self.written_fields(&constructor) {
                Some(syn::Fields::Unnamed(fields)) => self.function_value(written, fields.unnamed.len(), hint),
                _ => self.constructor_call(
                    constructor,
                    &Arguments::new(),
                    WrittenCall { name: &name, name_span: span, span },
                    hint,
                ),
            };
        }
        if let Some(owner) = self.path_owner(&written.path, &segments, span)?
            && standard_constant(&segments).is_none()
        {
            return self.value_of_type(&owner, written, &name, hint);
        }
        if let Some(item) = self.free_function(&segments, span)? {
            if let Syntax::Function(function) = self.checker.items.list[item].syntax {
                return self.function_value(written, function.signature.inputs.len(), hint);
            }
            let Some(constant) = self.checker.instance(item, Vec::new()) else { return Ok(Typed::error(span)) };
            let ty = self.checker.instances[constant].result.clone();
            return Ok(Typed { expr: self.call(Target::Function(constant), Vec::new(), span), ty });
        }
        let globbed = || self.checker.items.imports(self.scope.file).standard_constant(&segments);
        if let Some(number) = standard_constant(&segments).or_else(globbed) {
            return Ok(self.exact(number, span));
        }
        match builtins::free_function(&name).filter(|_| may_be_builtin(&segments)) {
            Some(builtin) => self.function_value(written, builtin.arity, hint),
            None => Err(self.unknown_value(&name, span)),
        }
    }

    /// `Type::name`: an associated constant, or a function such as `f64::exp`.
    fn value_of_type(&mut self, owner: &Owner, written: &syn::ExprPath, name: &str, hint: Option<Type>) -> Checked {
        let span = span_of(self.scope.file, &written.path);
        if let Owner::Type(Type::Scalar(scalar)) = owner
            && builtins::is_function_of(*scalar, name)
        {
            let arity = builtins::methods(*scalar).find(|method| method.name == name).map_or(0, |method| method.arity);
            return self.function_value(written, 1 + arity, hint);
        }
        let Some(&item) = self.associated_items(owner, name)?.first() else {
            return match owner {
                Owner::Type(ty @ Type::Scalar(_)) if builtins::may_mean_a_method(name) => {
                    Err(self.no_method(ty, WrittenCall { name, name_span: span, span }))
                }
                Owner::Type(Type::Scalar(_)) => Err(self.unknown_value(name, span)),
                _ => self.no_associated_item(owner, name, span),
            };
        };
        match self.checker.items.list[item].syntax {
            Syntax::Function(function) => self.function_value(written, function.signature.inputs.len(), hint),
            _ => self.associated_constant(item, owner, span),
        }
    }

    fn unknown_value(&self, name: &str, span: Span) -> Diagnostic {
        let error = Diagnostic::new(span, format!("cannot find value `{name}` in this scope")).label("not found");
        if let Some(local) = self.locals.iter().rfind(|local| &*local.name == name) {
            let error = error.also(local.span, "this one ends with its block");
            return error.help(format!("give the block a value: `let {name} = if .. {{ a }} else {{ b }};`"));
        }
        if matches!(name, "True" | "TRUE" | "False" | "FALSE") {
            return error.help(format!("write `{}`", name.to_lowercase()));
        }
        let upper = name.to_uppercase();
        let limit = if upper == "INF" { "INFINITY" } else { &upper };
        let constants = self.checker.items.user_names(|syntax| matches!(syntax, Syntax::Constant(_)));
        let error = error.suggest(name, self.visible_names().chain(constants));
        match (mathematical(&upper), float_limit(limit)) {
            (Some(_), _) => error.or_help(format!("write `std::f64::consts::{upper}`")),
            (_, Some(_)) => error.or_help(format!("write `f64::{limit}`")),
            _ => error,
        }
    }

    /// A use of the local with this number.
    fn read(&mut self, number: usize, span: Span) -> Checked {
        let local = &self.locals[number];
        if !local.constant && self.constant_from.is_some_and(|first| number < first) {
            let error = Diagnostic::new(span, format!("a constant cannot use the variable `{}`", local.name));
            return Err(error.help("write `let` instead of `const`"));
        }
        if local.deferred && self.infer.is_open(&local.ty) {
            let error = Diagnostic::new(span, format!("`{}` is used before it has a value", local.name));
            let error = error.also(local.span, "declared here");
            self.locals[number].ty = Type::Error;
            return Err(error);
        }
        self.reads.push(number);
        Ok(Typed::new(Kind::Local(number), span, local.ty.clone()))
    }

    /// The names in a path, with imports expanded. In `T::MAX`, a type parameter or alias is replaced by its scalar
    /// type.
    pub fn segments(&mut self, path: &syn::Path) -> Vec<String> {
        let mut segments = path.segments.iter().map(|segment| name_of(&segment.ident)).collect();
        self.imports.iter().rev().for_each(|imports| imports.expand(&mut segments));
        self.checker.items.imports(self.scope.file).expand(&mut segments);
        if let (2, Some(first)) = (path.segments.len(), path.segments.first())
            && self.names_a_type(&first.ident)
            && let Ok(Type::Scalar(scalar)) = self.checker.type_path(&first.ident.clone().into(), &self.scope)
        {
            segments.splice(..segments.len() - 1, [scalar.name().to_owned()]);
        }
        segments
    }

    /// Whether a name may be a type's. It saves resolving a module's name as a type, which would fail slowly, after a
    /// search of every item for a suggestion.
    fn names_a_type(&mut self, ident: &syn::Ident) -> bool {
        let path = self.checker.items.expand(self.scope.file, &ident.clone().into());
        let item = self.checker.items.find(&path, Span::new(self.scope.file, ident.span()));
        self.scope.generic(&name_of(ident)).is_some()
            || matches!(item, Ok(Some(item)) if self.checker.items.list[item].syntax.is_type())
    }
}

/// The value of a path such as `f64::INFINITY` or `std::f32::consts::PI`.
pub fn standard_constant(path: &[String]) -> Option<Number> {
    let (ty, values) = match path {
        [.., ty, module, name] if module == "consts" => (Scalar::named(ty)?, mathematical(name)?),
        [.., ty, name] => match Scalar::named(ty)? {
            ty if ty.is_integer() => {
                let (least, greatest) = ty.range();
                return match &**name {
                    "MIN" => Number::checked(ty, least),
                    "MAX" => Number::checked(ty, greatest),
                    "BITS" => Some(Number::from(u8::BITS * ty.size() as u32)),
                    _ => None,
                };
            }
            // `Real` has the mathematical constants too.
            ty => (ty, float_limit(name).or_else(|| mathematical(name))?),
        },
        _ => return None,
    };
    match ty {
        Scalar::F64 => Some(values.double),
        Scalar::F32 => Some(values.single),
        _ => None,
    }
}

/// The value of a constant for `f64` and for `f32`.
struct FloatConstant {
    double: Number,
    single: Number,
}

/// Defines a function that finds a constant by name, given where `f64` and `f32` keep it and a list of the names.
macro_rules! constants {
    ($function:ident: $($double:ident)::+, $($single:ident)::+; $($name:ident)*) => {
        fn $function(name: &str) -> Option<FloatConstant> {
            use {$($double)::+ as double, $($single)::+ as single};
            match name {
                $(stringify!($name) => {
                    Some(FloatConstant { double: double::$name.into(), single: single::$name.into() })
                })*
                _ => None,
            }
        }
    };
}

constants! {
    mathematical: std::f64::consts, std::f32::consts;
    PI TAU E SQRT_2 LN_2 LN_10 LOG2_E LOG2_10 LOG10_E LOG10_2
    FRAC_PI_2 FRAC_PI_3 FRAC_PI_4 FRAC_PI_6 FRAC_PI_8 FRAC_1_PI FRAC_2_PI FRAC_2_SQRT_PI FRAC_1_SQRT_2
}

constants! {
    float_limit: std::primitive::f64, std::primitive::f32;
    INFINITY NEG_INFINITY NAN EPSILON MAX MIN MIN_POSITIVE
    RADIX MANTISSA_DIGITS DIGITS MIN_EXP MAX_EXP MIN_10_EXP MAX_10_EXP
}
