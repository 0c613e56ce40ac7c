//! The accesses of a loop that takes strips, where the lanes of a vector are iterations of one row.
//!
//! That row is lane 0 of a tile of one, so a slot that has an array for the lanes is as flat as one that does not.

use proc_macro2::TokenStream;
use quote::quote;

use super::Body;
use crate::base::number::Scalar;
use crate::base::signature::Argument;
use crate::graph::Op;
use crate::print::listing::{Expr, Form, Write};
use crate::print::rust::{ident, index, value_type};

/// Evenly spaced positions.
struct Strided {
    first: TokenStream,
    stride: proc_macro2::Literal,
    /// How many lanes are in use.
    lanes: TokenStream,
}

impl Body<'_> {
    fn strided(&self, positions: &Expr) -> Option<Strided> {
        let Form::Apply(Op::Strided(stride), operands) = &positions.form else { return None };
        Some(Strided {
            first: self.expr(&operands[0]),
            stride: index(*stride as usize),
            lanes: self.expr(&operands[1]),
        })
    }

    /// A read of a slot, or of a table at evenly spaced entries. Others are as in a tile of rows.
    pub(super) fn read_strip(&self, op: Op, operands: &[Expr]) -> Option<TokenStream> {
        let strided = self.strided(operands.first()?);
        match op {
            Op::Read(access) => {
                let slot = access.array as usize;
                let name = ident(&self.parameters.slots[slot]);
                let numbers = if self.differs(slot) { quote!(#name.as_flattened()) } else { quote!(#name) };
                let Some(Strided { first, stride, .. }) = strided else {
                    let positions = self.expr(&operands[0]);
                    return Some(quote!(simd.read_shared(#numbers, #positions)));
                };
                Some(quote!(simd.load_strip(#numbers, #first, #stride)))
            }
            Op::Load(table) if !operands[1].varies && !self.argument(table).is_some_and(Argument::is_own_table) => {
                let Strided { first, stride, .. } = strided?;
                let table = ident(&self.parameters.arguments[table as usize]);
                let column = self.expr(&operands[1]);
                Some(quote!(simd.load_entries(#table, #first, #stride, #column)))
            }
            _ => None,
        }
    }

    pub(super) fn write_strip(&self, write: &Write) -> TokenStream {
        let Strided { first, stride, lanes } = self.strided(&write.position).expect("a strip writes evenly");
        let name = ident(&self.parameters.slots[write.slot]);
        let numbers = if self.differs(write.slot) { quote!(#name.as_flattened_mut()) } else { quote!(#name) };
        let value = self.stored_vector(&write.value);
        quote!(simd.store_strip(#numbers, #first, #stride, #lanes, #value);)
    }

    /// One lane of a vector.
    pub(super) fn lane(&self, vector: &Expr, lane: &Expr) -> TokenStream {
        let lane = self.expr(lane);
        if vector.ty == Scalar::Bool {
            let mask = self.operand(vector);
            return quote!(#mask.holds_in(#lane));
        }
        let ty = value_type(vector.ty);
        let vector = self.expr(vector);
        quote!(simd.lane::<#ty>(#vector, #lane))
    }
}
