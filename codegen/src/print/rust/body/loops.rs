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
    pub(super) fn repeat(&self, name: &str, count: &Expr, descending: bool, body: &[Statement]) -> TokenStream {
        let lanes_stop = matches!(body.last(), Some(Statement::BreakIf(stop)) if stop.varies);
        let counter = ident(name);
        if !count.varies && !lanes_stop {
            let iterations = range(self.operand(count), descending);
            let body = Body { divergent_loop: None, ..*self }.block(body);
            return quote!(for #counter in #iterations { #body });
        }

        let counts = counts(name);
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
        let body = Body { is_masked: true, divergent_loop: Some(name), ..*self }.block(body);
        let mutable = lanes_stop.then(|| quote!(mut));
        quote! {
            let #mutable #counts = #first_counts;
            for #counter in #iterations { #running #body }
        }
    }

    /// Gives a carried variable its next value.
    pub(super) fn carry(&self, name: &str, value: &Expr) -> TokenStream {
        let name = self.variable(name);
        let next = match self.divergent_loop {
            Some(_) => self.choose(quote!(running), value.ty, self.vector(value), quote!(#name)),
            None => self.expr(value),
        };
        quote!(#name = #next;)
    }

    /// Ends the innermost loop if a condition holds. One lane stops by setting its count to 0.
    pub(super) fn stop(&self, stop: &Expr) -> TokenStream {
        match self.divergent_loop.filter(|_| stop.varies).map(counts) {
            Some(counts) => {
                let stop = self.operand(stop);
                quote!(#counts = #stop.select(simd.u64(0), #counts);)
            }
            None => {
                let stop = self.expr(stop);
                quote!(if #stop { break; })
            }
        }
    }
}

/// The vector with each lane's count, for the loop that has this counter.
fn counts(counter: &str) -> Ident {
    format_ident!("rj_counts_{counter}")
}

fn range(count: TokenStream, descending: bool) -> TokenStream {
    if descending { quote!((0usize..#count).rev()) } else { quote!(0usize..#count) }
}
