//! Derivatives and guards of arrays in scratch memory.
//!
//! An array has one more array for its derivatives along each direction. That is read and written at the same positions
//! and times as the first. A derivative whose guard is false is stored as -0, and any other zero as +0.
//!
//! The program's own numbers must keep their signs. So an array of those may have an array of bytes beside it, with the
//! guard of each. So has an array of derivatives whose guards are the same in all lanes, since one byte then serves them all.

use super::algebra::{Algebra, Term};
use super::forward::Zeros;
use super::guard::Guard;
use crate::base::number::{Number, Scalar};
use crate::graph::{Access, Binary, Compare, Id, Op, Write};

/// Each round of the search for arrays that may hold zeros follows them through one more array. After this many, every
/// array is taken to hold some, which is slower but never wrong.
const MOST_ROUNDS: usize = 8;

/// Where the guard of a number in an array comes from.
#[derive(Clone, Copy)]
pub enum StoredGuard {
    /// The byte at the same position of this array is not zero.
    Bytes(u32),
    /// The number itself is not zero. This serves for an array that depends on no variable.
    NotZero,
    /// The number is not -0. This serves for an array of derivatives.
    NotAbsent,
}

impl Algebra {
    /// Gives guards to each of the user's arrays that may hold a constant zero or one made by a branch, and lists those
    /// arrays. Such a zero then absorbs an infinite slope, as it would if the array were unrolled.
    pub(super) fn open_stored_guards(&mut self) -> Vec<u32> {
        let mut unguarded: Vec<u32> = (self.start.arrays..self.graph.arrays.len() as u32).collect();
        unguarded.retain(|&array| self.graph.array_type(array).is_float());
        let mut guarded = Vec::new();
        for round in 0..=MOST_ROUNDS {
            self.guards.clear();
            let (found, rest): (Vec<u32>, _) =
                unguarded.iter().partition(|&&array| round == MOST_ROUNDS || self.may_hold_zeros(array));
            if found.is_empty() {
                break;
            }
            for &array in &found {
                if self.graph.is_active(self.graph.arrays[array as usize].node) {
                    self.add_guard_bytes(array);
                } else {
                    self.stored_guards.insert(array, StoredGuard::NotZero);
                }
            }
            guarded.extend(found);
            unguarded = rest;
        }
        guarded
    }

    fn may_hold_zeros(&mut self, array: u32) -> bool {
        self.graph.writes_to(array).into_iter().any(|(_, _, Write { number, .. })| {
            self.is_zero(number) || self.is_looked_up(number) || !self.guard(number).always()
        })
    }

    /// Whether a number comes from a constant array, in which it may be a zero.
    fn is_looked_up(&self, number: Id) -> bool {
        matches!(self.graph.node(number).op, Op::Lookup(_))
    }

    /// Writes the guard of each number that is written to these arrays.
    pub(super) fn close_stored_guards(&mut self, arrays: &[u32]) {
        for &array in arrays {
            let StoredGuard::Bytes(bytes) = self.stored_guards[&array] else { continue };
            for (id, access, write) in self.graph.writes_to(array) {
                let guard = if self.graph.is_active(write.number) {
                    self.guard_node(write.number)
                } else {
                    self.is_not_zero(write.number)
                };
                let number = self.graph.cast(guard, Scalar::U8);
                self.graph.write(Access { array: bytes, ..access }, self.graph.scope(id), Write { number, ..write });
            }
        }
    }

    /// Adds an array for the derivatives of another along the direction `label`.
    pub fn derivative_array(&mut self, array: u32, label: &str, zeros: Zeros) -> u32 {
        let name = format!("{}_d_{label}", self.array_name(array));
        if zeros == Zeros::Guarded && !self.lanes_share_guards {
            return self.array_of_derivatives(array, &name);
        }
        let derivatives = self.graph.array_like(array, self.graph.array_type(array).computed(), &name);
        if zeros == Zeros::Guarded {
            self.add_guard_bytes(derivatives);
        }
        derivatives
    }

    /// Adds an array for the adjoints of another.
    pub fn adjoint_array(&mut self, array: u32) -> u32 {
        self.array_of_derivatives(array, &format!("d_{}", self.array_name(array)))
    }

    fn array_of_derivatives(&mut self, array: u32, name: &str) -> u32 {
        let derivatives = self.graph.array_like(array, self.graph.array_type(array).computed(), name);
        self.stored_guards.insert(derivatives, StoredGuard::NotAbsent);
        derivatives
    }

    /// The array of bytes that guard an array's numbers, if it has one.
    pub fn guard_bytes(&self, array: u32) -> Option<u32> {
        if let Some(&StoredGuard::Bytes(bytes)) = self.stored_guards.get(&array) { Some(bytes) } else { None }
    }

    /// How a derivative is stored where its guard is false.
    pub fn absent(&mut self, ty: Scalar) -> Id {
        self.graph.float(ty, -0.0)
    }

    /// A term as a node, in which an absent derivative is +0.
    pub fn plain_number(&mut self, term: &Term) -> Id {
        let number = self.node(term);
        if !self.is_stored_derivative(term.core()) {
            return number;
        }
        let zero = self.graph.float(self.graph.ty(number), 0.0);
        self.graph.binary(Binary::Add, number, zero)
    }

    fn is_stored_derivative(&self, id: Id) -> bool {
        let guard = self.graph.node(id).op.access().and_then(|access| self.stored_guards.get(&access.array));
        matches!(guard, Some(StoredGuard::NotAbsent))
    }

    /// A stored derivative plus a term, as that is stored.
    pub fn add_to_stored(&mut self, stored: Id, term: &Term) -> Id {
        let is_copy = Algebra::named_part(term).is_some_and(|core| self.is_stored_derivative(core));
        let (sum, condition) = if self.is_zero(stored) && is_copy {
            (term.core(), self.explicit_guard(term))
        } else {
            // Adding +0 changes no number but -0.
            let sum = self.add_unguarded(stored, term);
            let zero = self.graph.float(self.graph.ty(stored), 0.0);
            (self.graph.binary(Binary::Add, sum, zero), self.guard_of(term))
        };
        self.graph.select(condition, sum, stored)
    }

    fn add_guard_bytes(&mut self, array: u32) {
        let name = format!("has_{}", self.array_name(array));
        let bytes = self.graph.array_like(array, Scalar::U8, &name);
        self.stored_guards.insert(array, StoredGuard::Bytes(bytes));
    }

    fn array_name(&self, array: u32) -> &str {
        self.graph.name(self.graph.arrays[array as usize].node).unwrap_or_default()
    }

    /// The number of `array` at the position and time of `read`, whose access is `access`.
    pub fn read_beside(&mut self, read: Id, access: Access, array: u32) -> Id {
        let graph = &mut self.graph;
        graph.read(Access { array, ..access }, graph.scope(read), graph.node(read).operands()[0])
    }

    /// The guard of a number that is read from memory.
    pub fn stored_guard(&mut self, read: Id, access: Access) -> Guard {
        let witness = match self.stored_guards.get(&access.array) {
            Some(&StoredGuard::Bytes(bytes)) => self.read_beside(read, access, bytes),
            Some(StoredGuard::NotZero) => read,
            Some(StoredGuard::NotAbsent) => return self.is_not_absent(read),
            None => return Guard::default(),
        };
        let holds = self.is_not_zero(witness);
        Guard::of(&self.graph, holds)
    }

    fn is_not_absent(&mut self, number: Id) -> Guard {
        let ty = self.graph.ty(number);
        let unsigned = if ty == Scalar::F64 { Scalar::U64 } else { Scalar::U32 };
        let absent = self.absent(ty);
        let [bits, absent] = [number, absent].map(|number| self.graph.add(Op::Bitcast, unsigned, &[number]));
        let holds = self.graph.compare(Compare::Ne, bits, absent);
        Guard::of(&self.graph, holds)
    }

    fn is_not_zero(&mut self, number: Id) -> Id {
        let number = self.graph.cast(number, self.graph.ty(number).computed());
        let zero = self.graph.constant(Number::zero(self.graph.ty(number)));
        self.graph.compare(Compare::Ne, number, zero)
    }

    /// Beside a write in the loop `scope`, writes its number's derivative. `access` names the array of derivatives.
    pub fn write_derivative(&mut self, access: Access, scope: Option<u32>, write: Write, derivative: Option<&Term>) {
        let ty = self.graph.array_type(access.array);
        if let Some(bytes) = self.guard_bytes(access.array) {
            let (_, guard) = self.node_and_guard(derivative, ty);
            let number = self.graph.cast(guard, Scalar::U8);
            self.graph.write(Access { array: bytes, ..access }, scope, Write { number, ..write });
        }
        let number = if matches!(self.stored_guards.get(&access.array), Some(StoredGuard::NotAbsent)) {
            let absent = self.absent(ty);
            derivative.map_or(absent, |term| self.add_to_stored(absent, term))
        } else {
            let zero = self.graph.float(ty, 0.0);
            derivative.map_or(zero, |term| self.node(term))
        };
        self.graph.write(access, scope, Write { number, ..write });
    }
}
