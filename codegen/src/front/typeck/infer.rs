//! Type inference within one function, by unification.

use std::rc::Rc;

use crate::base::limits;
use crate::base::number::Scalar;
use crate::hir::{Generic, Signature, Struct, Type};

/// The type variables of a function. `Type::Unknown` holds a position among them.
#[derive(Default)]
pub struct Inference {
    unknowns: Vec<Unknown>,
    /// Each variable that has been solved, in order, with the family that it had. This lets an attempt be undone.
    solved: Vec<(usize, Family)>,
}

#[derive(Clone)]
enum Unknown {
    Open(Family),
    Solved(Type),
}

/// What is known of a type before it is solved.
#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    Any,
    /// An integer or a float.
    Number,
    Integer,
    Float,
}

impl Inference {
    /// A new type variable.
    pub fn fresh(&mut self, family: Family) -> Type {
        self.unknowns.push(Unknown::Open(family));
        Type::Unknown(self.unknowns.len() - 1)
    }

    /// How many type variables there are.
    pub fn count(&self) -> usize {
        self.unknowns.len()
    }

    /// Where inference stands, for [`Inference::undo`].
    pub fn checkpoint(&self) -> usize {
        self.solved.len()
    }

    /// Forgets what has been learned since a checkpoint.
    pub fn undo(&mut self, checkpoint: usize) {
        for (index, family) in self.solved.drain(checkpoint..).rev() {
            self.unknowns[index] = Unknown::Open(family);
        }
    }

    /// Makes two types equal if they can be, and otherwise learns nothing.
    pub fn try_to_unify(&mut self, a: &Type, b: &Type) {
        let checkpoint = self.checkpoint();
        if !self.unify(a, b) {
            self.undo(checkpoint);
        }
    }

    /// Makes a type that is still open the type of an error, since what should have decided it was one.
    pub fn give_up_on(&mut self, ty: &Type) {
        if let (Type::Unknown(index), true) = (self.resolve_shallow(ty), self.is_open(ty)) {
            self.unknowns[index] = Unknown::Solved(Type::Error);
        }
    }

    /// Requires a type to be of a family, and says whether it can be.
    pub fn restrict(&mut self, ty: &Type, family: Family) -> bool {
        let member = self.fresh(family);
        self.unify(ty, &member)
    }

    /// What a `&mut` refers to; any other type as it is.
    pub fn referent(&self, ty: &Type) -> Type {
        match self.resolve_shallow(ty) {
            Type::Mutable(referent) => self.referent(&referent),
            other => other,
        }
    }

    /// Whether too little is known of a type even to give it a default.
    pub fn is_open(&self, ty: &Type) -> bool {
        matches!(self.resolve_shallow(ty), Type::Unknown(_)) && self.scalar(ty).is_none()
    }

    /// Replaces a type variable by its solution, if it has one. Variables inside the type stay as they are.
    pub fn resolve_shallow(&self, ty: &Type) -> Type {
        let mut ty = ty;
        while let Type::Unknown(index) = ty {
            match &self.unknowns[*index] {
                Unknown::Solved(solution) => ty = solution,
                Unknown::Open(_) => break,
            }
        }
        ty.clone()
    }

    /// The scalar that a type is, or would be if nothing more were learned.
    pub fn scalar(&self, ty: &Type) -> Option<Scalar> {
        match self.resolve_shallow(ty) {
            Type::Scalar(scalar) => Some(scalar),
            Type::Unknown(index) => match self.family(index) {
                Family::Integer => Some(Scalar::I32),
                Family::Float => Some(Scalar::F64),
                Family::Any | Family::Number => None,
            },
            _ => None,
        }
    }

    /// Whether this is the type of an error or of a `return`, about which nothing more should be reported.
    pub fn is_error_or_never(&self, ty: &Type) -> bool {
        matches!(self.resolve_shallow(ty), Type::Error | Type::Never)
    }

    /// Solves every variable in a type. One that is still open gets Rust's default: `i32`, `f64` or `()`.
    pub fn resolve_fully(&mut self, ty: &Type) -> Type {
        match self.resolve_shallow(ty) {
            Type::Array(element, length) => Type::Array(Rc::new(self.resolve_fully(&element)), length),
            Type::Slice(element) => Type::Slice(Rc::new(self.resolve_fully(&element))),
            Type::Vec(element) => Type::Vec(Rc::new(self.resolve_fully(&element))),
            Type::Tuple(types) => Type::Tuple(types.iter().map(|ty| self.resolve_fully(ty)).collect()),
            Type::Records(record) => Type::Records(Rc::new(self.resolve_fully(&record))),
            Type::Iterator(item) => Type::Iterator(Rc::new(self.resolve_fully(&item))),
            Type::Mutable(referent) => Type::Mutable(Rc::new(self.resolve_fully(&referent))),
            Type::Function(signature) => Type::Function(Rc::new(Signature {
                params: signature.params.iter().map(|ty| self.resolve_fully(ty)).collect(),
                result: self.resolve_fully(&signature.result),
            })),
            Type::Struct(item) if !item.arguments.is_empty() => Type::Struct(Rc::new(Struct {
                arguments: item.arguments.iter().map(|argument| self.resolve_generic(argument)).collect(),
                fields: item.fields.iter().map(|(name, ty)| (name.clone(), self.resolve_fully(ty))).collect(),
                ..Struct::clone(&item)
            })),
            Type::Unknown(index) => {
                let number = (self.family(index) == Family::Number).then_some(Scalar::F64);
                let default = self.scalar(ty).or(number).map_or(Type::unit(), Type::Scalar);
                self.unknowns[index] = Unknown::Solved(default.clone());
                default
            }
            solved => solved,
        }
    }

    pub fn resolve_generic(&mut self, generic: &Generic) -> Generic {
        if let Generic::Type(ty) = generic { Generic::Type(self.resolve_fully(ty)) } else { generic.clone() }
    }

    /// Makes two types equal, if they can be.
    pub fn unify(&mut self, a: &Type, b: &Type) -> bool {
        match (self.resolve_shallow(a), self.resolve_shallow(b)) {
            (Type::Error | Type::Never, _) | (_, Type::Error | Type::Never) => true,
            (Type::Unknown(a), Type::Unknown(b)) if a == b => true,
            // The later unknown points at the earlier, which keeps the chains in a long sum short.
            (Type::Unknown(a), Type::Unknown(b)) => {
                let first = a.min(b);
                let second = a.max(b);
                self.solve(second, Type::Unknown(first)) || self.solve(first, Type::Unknown(second))
            }
            (Type::Unknown(index), ty) | (ty, Type::Unknown(index)) => self.solve(index, ty),
            (Type::Scalar(a), Type::Scalar(b)) => a == b,
            (Type::Array(a, m), Type::Array(b, n)) => m == n && self.unify(&a, &b),
            (Type::Slice(a), Type::Slice(b)) | (Type::Vec(a), Type::Vec(b)) | (Type::Records(a), Type::Records(b)) => {
                self.unify(&a, &b)
            }
            (Type::Tuple(a), Type::Tuple(b)) if Rc::ptr_eq(&a, &b) => true,
            (Type::Tuple(a), Type::Tuple(b)) => a.len() == b.len() && a.iter().zip(&*b).all(|(a, b)| self.unify(a, b)),
            (Type::Struct(a), Type::Struct(b)) => {
                a.item == b.item
                    && a.arguments.iter().zip(&b.arguments).all(|pair| match pair {
                        (Generic::Type(a), Generic::Type(b)) => self.unify(a, b),
                        (a, b) => a == b,
                    })
            }
            (Type::Iterator(a), Type::Iterator(b)) | (Type::Mutable(a), Type::Mutable(b)) => self.unify(&a, &b),
            (Type::Function(a), Type::Function(b)) => {
                a.params.len() == b.params.len()
                    && a.params.iter().zip(&b.params).all(|(a, b)| self.unify(a, b))
                    && self.unify(&a.result, &b.result)
            }
            _ => false,
        }
    }

    /// Makes `ty` the solution of a variable, if its family allows, and says whether it did.
    fn solve(&mut self, index: usize, ty: Type) -> bool {
        let fits = match (self.family(index), &ty) {
            (Family::Any, ty) => !self.occurs(index, ty, 0),
            (Family::Number, Type::Unknown(other)) => self.family(*other) != Family::Any,
            (Family::Number, Type::Scalar(scalar)) => *scalar != Scalar::Bool,
            (family, Type::Unknown(other)) => family == self.family(*other),
            (Family::Integer, Type::Scalar(scalar)) => scalar.is_integer(),
            (Family::Float, Type::Scalar(scalar)) => matches!(scalar, Scalar::F32 | Scalar::F64),
            _ => false,
        };
        if fits {
            self.solved.push((index, self.family(index)));
            self.unknowns[index] = Unknown::Solved(ty);
        }
        fits
    }

    /// The occurs check: a variable cannot be solved by a type that contains it. A type that is too deep fails as well.
    fn occurs(&self, index: usize, ty: &Type, depth: usize) -> bool {
        match self.resolve_shallow(ty) {
            _ if depth > limits::TYPE_NESTING => true,
            Type::Unknown(other) => other == index,
            Type::Array(element, _) | Type::Slice(element) | Type::Vec(element) => {
                self.occurs(index, &element, depth + 1)
            }
            Type::Iterator(inner) | Type::Mutable(inner) => self.occurs(index, &inner, depth + 1),
            Type::Tuple(types) => types.iter().any(|ty| self.occurs(index, ty, depth + 1)),
            Type::Function(signature) => {
                signature.params.iter().chain([&signature.result]).any(|ty| self.occurs(index, ty, depth + 1))
            }
            Type::Struct(item) => item
                .arguments
                .iter()
                .any(|argument| matches!(argument, Generic::Type(ty) if self.occurs(index, ty, depth + 1))),
            _ => false,
        }
    }

    fn family(&self, index: usize) -> Family {
        match self.unknowns[index] {
            Unknown::Open(family) => family,
            Unknown::Solved(_) => Family::Any,
        }
    }

    /// The type as rustc would write it in a message.
    pub fn describe(&self, ty: &Type) -> String {
        match self.resolve_shallow(ty) {
            Type::Scalar(scalar) => scalar.name().into(),
            Type::Array(element, length) => format!("[{}; {length}]", self.describe(&element)),
            Type::Slice(element) => format!("&[{}]", self.describe(&element)),
            Type::Vec(element) | Type::Records(element) => format!("Vec<{}>", self.describe(&element)),
            Type::Tuple(types) => {
                let parts: Vec<String> = types.iter().map(|ty| self.describe(ty)).collect();
                format!("({}{})", parts.join(", "), if parts.len() == 1 { "," } else { "" })
            }
            Type::Struct(item) if item.arguments.is_empty() => item.name.clone(),
            Type::Struct(item) => {
                let describe = |argument: &Generic| match argument {
                    Generic::Type(ty) => self.describe(ty),
                    Generic::Integer(value) => value.to_string(),
                    Generic::Opaque => "_".into(),
                };
                format!("{}<{}>", item.name, item.arguments.iter().map(describe).collect::<Vec<_>>().join(", "))
            }
            Type::Function(signature) => {
                let params: Vec<String> = signature.params.iter().map(|ty| self.describe(ty)).collect();
                format!("impl Fn({}) -> {}", params.join(", "), self.describe(&signature.result))
            }
            Type::Iterator(item) => format!("impl Iterator<Item = {}>", self.describe(&item)),
            Type::Mutable(referent) => format!("&mut {}", self.describe(&referent).trim_start_matches('&')),
            Type::Unknown(index) if self.family(index) == Family::Integer => "{integer}".into(),
            Type::Unknown(index) if self.family(index) == Family::Float => "{float}".into(),
            Type::Never => "!".into(),
            Type::Unknown(_) | Type::Error => "_".into(),
        }
    }
}
