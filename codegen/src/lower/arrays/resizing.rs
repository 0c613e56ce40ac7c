//! The lengths of `Vec`s in loops.
//!
//! A loop carries the shape of each `Vec` that it assigns to, like any other number of a local. But most loops write
//! only elements, or swap `Vec`s of one length, and a carried length would hide that `v[i]` is in range. So lowering
//! assumes that the shape stays, and is done again for a loop in which it does not.

use crate::graph::{Carry, Graph, Id, Op};
use crate::lower::Lowering;
use crate::lower::loops::Repetition;
use crate::lower::value::Value;

impl Lowering<'_> {
    /// At the start of a loop's body, gives its `Vec`s the shapes that they had before the loop.
    pub fn assume_lengths_stay(&mut self, written: &Repetition) {
        self.map_assumed_shapes(written, |graph, id| match graph.node(id).op {
            Op::Carried(carry) => Some(graph.carries[carry as usize].init),
            _ => Some(id),
        });
    }

    /// After the loop, does the same where the assumption held, and notes an exception where it did not.
    pub fn confirm_lengths_stayed(&mut self, written: &Repetition) {
        self.map_assumed_shapes(written, |graph, id| match graph.node(id).op {
            Op::Final(carry) => {
                let Carry { init, next, .. } = graph.carries[carry as usize];
                (init == next).then_some(init)
            }
            _ => Some(id),
        });
    }

    /// Replaces each node in the shapes that are assumed to stay. `None` says that one did not.
    fn map_assumed_shapes(&mut self, written: &Repetition, replace: impl Fn(&Graph, Id) -> Option<Id>) {
        for &local in &written.changed {
            let key = (std::ptr::from_ref(written.body), local);
            let Some(value) = &mut self.frame.locals[local] else { continue };
            if self.arrays.exceptions.resizing.contains(&key) {
                continue;
            }
            *value = map_own_vecs(value, &mut |id| {
                replace(&self.graph, id).unwrap_or_else(|| {
                    self.arrays.new_exceptions.resizing.insert(key);
                    id
                })
            });
        }
    }
}

fn map_own_vecs(value: &Value, replace: &mut impl FnMut(Id) -> Id) -> Value {
    match value {
        Value::Stored(stored) if stored.is_own_vec() => value.map(replace),
        Value::List(parts) if value.is_indirect() => {
            Value::list(parts.iter().map(|part| map_own_vecs(part, replace)).collect())
        }
        _ => value.clone(),
    }
}
