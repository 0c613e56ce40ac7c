//! Type inference within one function, for literals and for `let` without a value.

use std::rc::Rc;

use crate::base::limits;
use crate::base::number::Scalar;
use crate::hir::Type;

/// The type variables of a function. `Type::Unknown` holds a position among them.
#[derive(Default)]
pub struct Inference {
    unknowns: Vec<Unknown>,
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
    Integer,
    Float,
}

impl Inference {
    /// A new type variable.
    pub fn fresh(&mut self, family: Family) -> Type {
        self.unknowns.push(Unknown::Open(family));
        Type::Unknown(self.unknowns.len() - 1)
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
                Family::Any => None,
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
            Type::Unknown(index) => {
                let default = self.scalar(ty).map_or(Type::unit(), Type::Scalar);
                self.unknowns[index] = Unknown::Solved(default.clone());
                default
            }
            solved => solved,
        }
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
            (Type::Struct(a), Type::Struct(b)) => a.item == b.item,
            _ => false,
        }
    }

    /// Makes `ty` the solution of a variable, if its family allows, and says whether it did.
    fn solve(&mut self, index: usize, ty: Type) -> bool {
        let fits = match (self.family(index), &ty) {
            (Family::Any, ty) => !self.occurs(index, ty, 0),
            (family, Type::Unknown(other)) => family == self.family(*other),
            (Family::Integer, Type::Scalar(scalar)) => scalar.is_integer(),
            (Family::Float, Type::Scalar(scalar)) => matches!(scalar, Scalar::F32 | Scalar::F64),
            _ => false,
        };
        if fits {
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
            Type::Tuple(types) => types.iter().any(|ty| self.occurs(index, ty, depth + 1)),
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
            Type::Struct(item) => item.name.clone(),
            Type::Unknown(index) if self.family(index) == Family::Integer => "{integer}".into(),
            Type::Unknown(index) if self.family(index) == Family::Float => "{float}".into(),
            Type::Never => "!".into(),
            Type::Unknown(_) | Type::Error => "_".into(),
        }
    }
}
