//! Local arrays whose length is known only at run time.
//!
//! A `Vec` is a value like a long array: making or cloning one costs nothing, and a local that changes has a backing
//! array that values are copied into. That array belongs to an extent, whose capacity the runtime chooses. Giving the
//! local a length raises the extent's need, and a row whose need is past the capacity is *short*. Its results are
//! void, but it runs on beside other rows, so no position may rely on the length alone.
//!
//! A `Vec` of `Vec`s is one rectangular, row-major array.

use std::rc::Rc;

use rowjet_abi::Extent;
use rustc_hash::FxHashMap;

use super::Stored;
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::signature::ArgumentKind;
use crate::graph::{Binary, Compare, Id};
use crate::hir::Type;
use crate::lower::boundary::{self, Layout};
use crate::lower::value::{LongLists, Value, Window};
use crate::lower::{Flow, Lowering, Stop};

/// The `Vec`s that have memory, in one attempt at lowering.
#[derive(Default)]
pub struct Vecs {
    /// By the number of the backing array.
    memory: FxHashMap<usize, Memory>,
    /// `Vec`s that start with the same number of elements share an extent, and so can use each other's slots in turn.
    extents: FxHashMap<Id, u32>,
    /// For each loop that asks for memory, the carried variable that says whether an earlier iteration refused the row.
    refusals: FxHashMap<u32, u32>,
}

struct Memory {
    extent: u32,
    /// The number that the next loop would have had when the length was last set.
    resized_before_loop: u32,
}

/// The size of a `Vec` in memory.
#[derive(Clone, PartialEq)]
pub struct Shape {
    /// Its own length, and then that of each level of `Vec`s inside it.
    pub lengths: Vec<Id>,
    /// Whether the backing array has room for all its elements. If not, only position 0 may be accessed.
    fits: Id,
    /// Whether it is an element of another `Vec`, which fixes its length.
    is_inner: bool,
}

/// A `Vec` whose elements are found where they came from.
pub enum UnwrittenVec {
    Filled {
        element: Value,
        length: Id,
    },
    /// Of a table or an array.
    CopyOf(Value),
    /// A subslice of an array, a table or a `Vec`.
    Part {
        source: Value,
        window: Window,
    },
}

/// Whether the rows that compute an element use it.
#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Always,
    /// It belongs to one side of a choice. A row that chooses the other may never have made this `Vec`.
    Perhaps,
}

impl Shape {
    /// The nodes that it is made of, in the order that [`Shape::map`] visits them.
    pub fn nodes(&self) -> impl Iterator<Item = Id> {
        self.lengths.iter().copied().chain([self.fits])
    }

    pub fn map(&self, replace: &mut impl FnMut(Id) -> Id) -> Shape {
        let lengths = self.lengths.iter().map(|&length| replace(length)).collect();
        Shape { lengths, fits: replace(self.fits), is_inner: self.is_inner }
    }
}

impl UnwrittenVec {
    /// `vec![element; length]`.
    pub fn filled(element: Value, length: Id) -> Value {
        Value::Unwritten(Rc::new(UnwrittenVec::Filled { element, length }))
    }

    /// `source.to_vec()`.
    pub fn copy_of(source: Value, span: Span) -> Result<Value, Diagnostic> {
        match &source {
            _ if source.is_vec() => Ok(source),
            Value::List(parts) if parts.is_empty() => {
                Err(Diagnostic::new(span, "cannot make a `Vec` from an empty array").help("write `vec![0.0; 0]`"))
            }
            _ => Ok(Value::Unwritten(Rc::new(UnwrittenVec::CopyOf(source)))),
        }
    }
}

impl Lowering<'_> {
    /// The length of an array, a table or a `Vec`.
    pub fn length(&mut self, value: &Value) -> Id {
        self.lengths(value)[0]
    }

    /// The same, followed by the length of each level of `Vec`s inside it.
    fn lengths(&mut self, value: &Value) -> Vec<Id> {
        match value {
            Value::Table(table) => vec![table.len],
            Value::Stored(stored) if value.is_vec() => shape_of(stored).lengths.clone(),
            Value::Unwritten(vec) => match &**vec {
                UnwrittenVec::Filled { element, length } if element.is_vec() => {
                    [vec![*length], self.lengths(element)].concat()
                }
                UnwrittenVec::Filled { length, .. } => vec![*length],
                UnwrittenVec::CopyOf(source) => self.lengths(source),
                UnwrittenVec::Part { source, window } => [&[window.length], &self.lengths(source)[1..]].concat(),
            },
            Value::Either(condition, sides) if value.is_vec() => {
                let [a, b] = sides.each_ref().map(|side| self.lengths(side));
                a.into_iter().zip(b).map(|(a, b)| self.graph.select(*condition, a, b)).collect()
            }
            _ => vec![self.graph.constant(value.len())],
        }
    }

    /// An empty `Vec` of this type, with a new backing array. `first` is the value that it will be given, if known.
    pub(super) fn allocate_vec(&mut self, ty: &Type, name: &str, first: Option<&Value>) -> Value {
        let mut innermost = ty;
        let mut levels = 0;
        while let Type::Vec(element) = innermost {
            innermost = element;
            levels += 1;
        }
        let layout = Layout::new(innermost, boundary::blank(""), ArgumentKind::Row, &mut Vec::new());
        self.new_vec(&layout, levels, name, first)
    }

    /// The same, from the layout of the innermost elements and the levels of `Vec`s around them.
    pub(super) fn new_vec(&mut self, layout: &Layout, levels: usize, name: &str, first: Option<&Value>) -> Value {
        let extent = match first.map(|first| self.lengths(first)) {
            Some(lengths) => {
                let entries = self.entries(&lengths);
                *self.arrays.vecs.extents.entry(entries).or_insert_with(|| self.graph.extent())
            }
            None => self.graph.extent(),
        };
        let stored = self.new_stored(layout, Some(extent), name);
        self.arrays.vecs.memory.insert(stored.backing, Memory { extent, resized_before_loop: 0 });
        let lengths = vec![self.graph.constant(0usize); levels];
        let shape = Shape { lengths, fits: self.graph.constant(true), is_inner: false };
        Value::Stored(Rc::new(Stored { shape: Some(shape), ..stored }))
    }

    /// How many entries of its extent a `Vec` needs, or the greatest `usize` if that is too few.
    ///
    /// An empty level of a nested `Vec` counts as one element, since a bad index into it is replaced by 0.
    fn entries(&mut self, lengths: &[Id]) -> Id {
        if let &[length] = lengths {
            return length;
        }
        let graph = &mut self.graph;
        let one = graph.constant(1usize);
        let greatest = graph.constant(usize::MAX);
        lengths.iter().fold(one, |product, &length| {
            let is_positive = graph.compare(Compare::Ge, length, one);
            let factor = graph.select(is_positive, length, one);
            if product == one {
                return factor;
            }
            let limit = graph.binary(Binary::Div, greatest, factor);
            let is_exact = graph.compare(Compare::Le, product, limit);
            let wrapped = graph.binary(Binary::Mul, product, factor);
            graph.select(is_exact, wrapped, greatest)
        })
    }

    /// Assigns `value` to the `Vec` at a place, and gives what the place then holds.
    pub(super) fn overwrite_vec(&mut self, old: &Stored, value: &Value) -> Flow {
        // A helper gives back the very backing array that it took as `&mut`.
        if matches!(value, Value::Stored(same) if same.is_own_vec() && same.backing == old.backing) {
            return Ok(value.clone());
        }
        let lengths = self.lengths(value);
        let mut new = old.clone();
        let shape = shape_of(old);
        if shape.is_inner {
            for (&length, &fixed) in lengths.iter().zip(&shape.lengths).filter(|(length, fixed)| length != fixed) {
                let agrees = self.graph.compare(Compare::Eq, length, fixed);
                self.require(agrees, |_| "the `Vec`s inside a `Vec` must all have one length".into())?;
            }
        } else if lengths != shape.lengths {
            new.shape = Some(self.resize(old.backing, lengths)?);
        }
        self.copy_vec(&new, value)?;
        Ok(Value::Stored(Rc::new(new)))
    }

    /// Asks for the memory that a backing array needs for these lengths, in the rows that get here.
    fn resize(&mut self, backing: usize, lengths: Vec<Id>) -> Flow<Shape> {
        let entries = self.entries(&lengths);
        // No capacity is less than one step. The need still says how much of the memory is in use.
        if self.is_always_below(entries, Extent::CAPACITY_STEP + 1) {
            let extent = self.arrays.vecs.memory[&backing].extent;
            self.graph.require_entries(extent, entries, self.loops.innermost(), self.arrays.time);
            return Ok(Shape { lengths, fits: self.graph.constant(true), is_inner: false });
        }
        let memory = self.arrays.vecs.memory.get_mut(&backing).expect("every stored `Vec` has memory");
        memory.resized_before_loop = self.graph.loops.len() as u32;
        let extent = memory.extent;
        let running = self.running();
        let refused = self.refused_in_earlier_iterations();
        let unrefused = self.graph.not(refused);
        let running = self.graph.and(running, unrefused);
        let zero = self.graph.constant(0usize);
        let need = self.graph.select(running, entries, zero);
        self.graph.require_entries(extent, need, self.loops.innermost(), self.arrays.time);
        let capacity = self.graph.capacity(extent);
        let fits = self.graph.compare(Compare::Le, entries, capacity);
        // This takes a short row out of its loops. The runtime then computes it again, so no caller sees the message.
        self.require(fits, |_| "a `Vec` needs more scratch memory".into())?;
        Ok(Shape { lengths, fits, is_inner: false })
    }

    /// A refused row may go on through a loop beside others. The lengths that it computes there mean nothing.
    fn refused_in_earlier_iterations(&mut self) -> Id {
        let never = self.graph.constant(false);
        self.loops.open.iter().fold(never, |refused, &owner| {
            let carry = *self.arrays.vecs.refusals.entry(owner).or_insert_with(|| self.graph.carry(owner, never));
            let in_this_loop = self.graph.carried(carry);
            self.graph.or(refused, in_this_loop)
        })
    }

    /// Tells the next iterations of the loop `owner` that this one `refuses` the row.
    pub fn pass_on_refusal(&mut self, owner: u32, refuses: Id) {
        if let Some(&carry) = self.arrays.vecs.refusals.get(&owner) {
            let earlier = self.graph.carried(carry);
            self.graph.carries[carry as usize].next = self.graph.or(earlier, refuses);
        }
    }

    /// Writes the elements of `value` to a `Vec` that has its length.
    pub(super) fn copy_vec(&mut self, target: &Stored, value: &Value) -> Flow<()> {
        self.for_each_below(shape_of(target).lengths[0], |this, index| {
            let part = this.pick(value, index)?;
            let element = this.stored_element(target, index, Wanted::Always);
            this.copy(&element, &part)
        })
    }

    /// `value[index]` of a `Vec`, or of what a `Vec` was made from or is chosen beside. Any index is safe.
    pub fn vec_element(&mut self, value: &Value, index: Id, wanted: Wanted) -> Flow {
        match value {
            Value::Stored(stored) if value.is_vec() => Ok(self.stored_element(stored, index, wanted)),
            Value::Unwritten(vec) => match &**vec {
                UnwrittenVec::Filled { element, .. } => Ok(element.clone()),
                UnwrittenVec::CopyOf(source) => self.vec_element(source, index, wanted),
                UnwrittenVec::Part { source, window } => {
                    let index = self.graph.binary(Binary::Add, window.start, index);
                    self.vec_element(source, index, wanted)
                }
            },
            Value::Either(condition, sides) if value.is_vec() => {
                self.spend(1)?;
                let element = |side| self.vec_element(side, index, Wanted::Perhaps).and_then(|part| self.load(part));
                let [a, b] = sides.each_ref().map(element);
                self.select(*condition, &a?, &b?, LongLists::Defer)
            }
            Value::Table(_) => self.pick(value, index),
            // An empty array has no element, so no row that asks for one gets here.
            _ if value.len() == 0 => Err(Stop::Returned),
            _ if self.is_always_below(index, value.len()) => self.pick(value, index),
            _ => {
                let length = self.graph.constant(value.len());
                let always = self.graph.constant(true);
                let index = self.clamped(index, length, always);
                self.pick(value, index)
            }
        }
    }

    /// An element of a `Vec` in memory. It is not read yet.
    fn stored_element(&mut self, vec: &Stored, index: Id, wanted: Wanted) -> Value {
        let Shape { lengths, fits, .. } = shape_of(vec);
        // A row that is short may skip a loop only if it was short before the loop.
        let resized_before_loop = self.arrays.vecs.memory[&vec.backing].resized_before_loop;
        let is_settled = self.loops.innermost().is_some_and(|innermost| resized_before_loop <= innermost);
        let is_safe = wanted == Wanted::Always && is_settled && self.guard_access(index, lengths[0], *fits);
        let index = if is_safe { index } else { self.clamped(index, lengths[0], *fits) };
        let first = self.graph.binary(Binary::Mul, vec.position, lengths[0]);
        let position = self.graph.binary(Binary::Add, first, index);
        let shape = (lengths.len() > 1).then(|| Shape { lengths: lengths[1..].to_vec(), fits: *fits, is_inner: true });
        Value::Stored(Rc::new(Stored { position, shape, ..vec.clone() }))
    }

    /// `index` where it is below `length` and `fits` holds, and elsewhere 0.
    fn clamped(&mut self, index: Id, length: Id, fits: Id) -> Id {
        let zero = self.graph.constant(0usize);
        let usable = self.graph.select(fits, length, zero);
        let inside = self.graph.compare(Compare::Lt, index, usable);
        self.graph.select(inside, index, zero)
    }
}

fn shape_of(vec: &Stored) -> &Shape {
    vec.shape.as_ref().expect("the checker found a `Vec` here")
}
