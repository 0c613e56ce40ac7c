//! `intrinsic!(name, operands..)`, by which a library function asks for something that lowering does itself.
//!
//! It is the function's whole body, and has the type of its result. Its operands are not checked against anything.

use super::body::{Body, Typed};
use super::expr::{Checked, list};
use super::finish::Literal;
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::number::Scalar;
use crate::front::syntax::span_of;
use crate::hir::{Adaptor, Intrinsic, Kind, Primitive};

const PRIMITIVES: &[(&str, Primitive)] = &[
    ("element", Primitive::Element),
    ("items", Primitive::Items),
    ("most_items", Primitive::MostItems),
    ("has_length", Primitive::HasLength),
    ("windows", Primitive::Iterator(Adaptor::Windows)),
    ("chunks", Primitive::Iterator(Adaptor::Chunks)),
    ("chunks_exact", Primitive::Iterator(Adaptor::ChunksExact)),
    ("rev", Primitive::Iterator(Adaptor::Rev)),
    ("enumerate", Primitive::Iterator(Adaptor::Enumerate)),
    ("zip", Primitive::Iterator(Adaptor::Zip)),
    ("chain", Primitive::Iterator(Adaptor::Chain)),
    ("skip", Primitive::Iterator(Adaptor::Skip)),
    ("take", Primitive::Iterator(Adaptor::Take)),
    ("step_by", Primitive::Iterator(Adaptor::StepBy)),
    ("map", Primitive::Iterator(Adaptor::Map)),
    ("filter_map", Primitive::Iterator(Adaptor::FilterMap)),
    ("map_while", Primitive::Iterator(Adaptor::MapWhile)),
    ("skip_while", Primitive::Iterator(Adaptor::SkipWhile)),
    ("flat_map", Primitive::Iterator(Adaptor::FlatMap)),
    ("scan", Primitive::Iterator(Adaptor::Scan)),
    ("linearise", Primitive::Inner(Intrinsic::Linearise)),
    ("derivative_order", Primitive::Inner(Intrinsic::DerivativeOrder)),
    ("varies", Primitive::Inner(Intrinsic::Varies)),
    ("held", Primitive::Inner(Intrinsic::Held)),
    ("for_derivatives", Primitive::Inner(Intrinsic::ForDerivatives)),
    ("steered", Primitive::Inner(Intrinsic::Steered)),
    ("probe", Primitive::Inner(Intrinsic::Probe)),
    ("integrand_at", Primitive::Inner(Intrinsic::IntegrandAt)),
    ("known_finite", Primitive::Inner(Intrinsic::KnownFinite)),
    ("opaque", Primitive::Inner(Intrinsic::Opaque)),
];

impl Body<'_, '_> {
    pub fn intrinsic(&mut self, arguments: &[syn::Expr], span: Span) -> Checked {
        let unknown = || Diagnostic::new(span, "there is no such intrinsic");
        let (name, operands) = arguments.split_first().ok_or_else(unknown)?;
        let name = self.text(span_of(self.scope.file, name));
        let operands = operands.iter().map(|operand| self.expr(operand).expr).collect();
        let ty = self.result.clone();
        let is_float = self.infer.scalar(&ty).is_some_and(Scalar::is_float);
        let number =
            |float: &str, integer| if is_float { Literal::Float(float.into()) } else { Literal::Integer(integer) };
        let kind = match &*name {
            "empty_sum" => return Ok(self.literal(number("-0.0", 0), ty, span)),
            "empty_product" => return Ok(self.literal(number("1.0", 1), ty, span)),
            "zero" => Kind::Zero(self.type_number(&ty)),
            "fields" => list(operands),
            _ => {
                let &(_, primitive) = PRIMITIVES.iter().find(|(known, _)| *known == name).ok_or_else(unknown)?;
                Kind::Primitive(primitive, operands)
            }
        };
        Ok(Typed::new(kind, span, ty))
    }
}
