//! Loops.
//!
//! A divergent loop goes on until the last of its lanes has left. A lane that is not running computes on, but changes no
//! carried variable and no memory. Some lane runs each iteration, so a position that does not vary is always in range.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::Body;
use crate::print::listing::{Expr, Statement};
use crate::print::rust::ident;

impl Body<'_> {
    pub(super) fn repeat(&self, counter: &str, count: &Expr, descending: bool, body: &[Statement]) -> TokenStream {
        let lanes_stop = matches!(body.last(), Some(Statement::BreakIf(stop)) if stop.varies);
        let counter = ident(counter);
        if !count.varies && !lanes_stop {
            let iterations = range(self.operand(count), descending);
            let body = self.block(body);
            return quote!(for #counter in #iterations { #body });
        }

        let counts = format_ident!("rj_counts_{counter}");
        let mut first_counts = self.vector(count);
        if self.is_masked {
            first_counts = quote!(running.select(#first_counts, simd.u64(0)));
        }
        let iterations = range(quote!(simd.greatest(#counts)), descending);
        let running = match lanes_stop {
            true => quote! {
                let running = simd.u64(#counter as u64).lt(#counts);
                if !running.any() { break; }
            },
            false => quote!(let running = simd.running(#counter, #counts);),
        };
        let masked = Body { is_masked: true, ..*self };
        let body = body.iter().map(|statement| masked.in_divergent_loop(statement, &counts));
        let mutable = lanes_stop.then(|| quote!(mut));
        quote! {
            let #mutable #counts = #first_counts;
            for #counter in #iterations { #running #(#body)* }
        }
    }

    /// A statement that is directly in a divergent loop. A lane stops by setting its count to 0.
    fn in_divergent_loop(&self, statement: &Statement, counts: &Ident) -> TokenStream {
        match statement {
            Statement::Carry { name, value } => {
                let name = ident(name);
                let next = self.choose(quote!(running), value.ty, self.vector(value), quote!(#name));
                quote!(#name = #next;)
            }
            Statement::BreakIf(stop) if stop.varies => {
                let stop = self.operand(stop);
                quote!(#counts = #stop.select(simd.u64(0), #counts);)
            }
            _ => self.statement(statement),
        }
    }
}

fn range(count: TokenStream, descending: bool) -> TokenStream {
    if descending { quote!((0usize..#count).rev()) } else { quote!(0usize..#count) }
}
