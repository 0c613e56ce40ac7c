//! Arrays in a row's scratch memory, the one part of the graph that is not pure.
//!
//! Every access has a *time*, which orders it in the schedule, and stays in the loop where it was made. A read depends on
//! its array's `Stored` node, and that on all the array's writes, so an array that nothing reads costs nothing.

use super::{Binary, Graph, Id, Loop, Node, Op};
use crate::base::number::Scalar;

#[derive(Clone)]
pub struct Array {
    /// Its `Stored` node, which has the type and the name of its numbers.
    pub node: Id,
    pub size: Size,
    pub role: Role,
    /// In the order of their times.
    pub writes: Vec<Id>,
}

/// How many numbers an array has: `numbers`, or that many for each entry of an extent.
#[derive(Clone, Copy, PartialEq)]
pub struct Size {
    pub numbers: usize,
    pub extent: Option<u32>,
}

/// What an array is for. The accesses to all locals are in one order of time, and any other array has an order of its own.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// It holds a local of the program, or derivatives of one.
    Local,
    /// It has a number for each iteration of a loop, for the reverse sweep. Tapes of one size may be interleaved.
    Tape,
    /// It holds sums, or stands for a streamed output.
    Result,
}

impl Size {
    pub fn fixed(numbers: usize) -> Size {
        Size { numbers, extent: None }
    }
}

/// Reads with no write between them may share a time. The access to a derivative has the time of the value's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub array: u32,
    pub time: u32,
}

/// The operands of an `Op::Write`, in order.
#[derive(Clone, Copy)]
pub struct Write {
    pub position: Id,
    pub number: Id,
    /// The write happens only where this holds.
    pub reached: Id,
}

impl Graph {
    /// Adds an array, whose numbers are unspecified until they are written.
    pub fn array(&mut self, ty: Scalar, size: Size, role: Role, name: &str) -> u32 {
        let array = self.arrays.len() as u32;
        let node = self.add(Op::Stored(array), ty, &[]);
        self.suggest_name(node, || name.into());
        self.arrays.push(Array { node, size, role, writes: Vec::new() });
        array
    }

    /// Adds an array with the size and the role of another.
    pub fn array_like(&mut self, other: u32, ty: Scalar, name: &str) -> u32 {
        let Array { size, role, .. } = self.arrays[other as usize];
        self.array(ty, size, role, name)
    }

    /// The type of an array's numbers.
    pub fn array_type(&self, array: u32) -> Scalar {
        self.ty(self.arrays[array as usize].node)
    }

    /// Each write to an array: its node, its access and its operands.
    pub fn writes_to(&self, array: u32) -> Vec<(Id, Access, Write)> {
        let parts = |&id: &Id| {
            let (access, write) = self.write_parts(id);
            (id, access, write)
        };
        self.arrays[array as usize].writes.iter().map(parts).collect()
    }

    pub fn write_parts(&self, id: Id) -> (Access, Write) {
        let node = self.node(id);
        match (node.op, node.operands()) {
            (Op::Write(access), &[position, number, reached]) => (access, Write { position, number, reached }),
            _ => unreachable!("an array lists only writes"),
        }
    }

    /// The time of an access.
    pub fn time(&self, access: Id) -> u32 {
        self.node(access).op.access().expect("only an access has a time").time
    }

    /// The time of the last access so far.
    pub fn latest_time(&self) -> u32 {
        let entries = if self.arrays.is_empty() { &[] } else { &self.entries[..] };
        entries.iter().filter_map(|entry| entry.node.op.access()).map(|access| access.time).max().unwrap_or(0)
    }

    /// Whether one access can happen after another: it has a later time, or a loop holds both.
    pub fn may_follow(&self, access: Id, other: Id) -> bool {
        let outermost = |id: Id| self.loops_from(self.scope(id)).filter(|&owner| Some(owner) != self.outer).last();
        self.time(access) > self.time(other) || (outermost(access).is_some() && outermost(access) == outermost(other))
    }

    /// The earliest read of an array that is read.
    pub fn first_read(&self, array: u32) -> Id {
        let is_read = |&id: &Id| matches!(self.node(id).op, Op::Read(access) if access.array == array);
        (0..self.len()).map(Id::new).filter(is_read).min_by_key(|&id| self.time(id)).expect("the array is read")
    }

    /// A position, or the last of an array if it is past that.
    pub fn within(&mut self, array: u32, position: Id) -> Id {
        let Size { numbers, extent } = self.arrays[array as usize].size;
        let mut len = self.constant(numbers);
        if let Some(extent) = extent {
            let capacity = self.capacity(extent);
            len = self.times(capacity, len);
        }
        let one = self.constant(1usize);
        let last = self.binary(Binary::Sub, len, one);
        self.lesser(position, last)
    }

    /// Adds a loop that sets all the numbers that an array needs, as far as it has room for them.
    pub fn fill(&mut self, array: u32, number: Id, time: u32) {
        let Size { numbers, extent } = self.arrays[array as usize].size;
        let mut count = self.constant(numbers);
        if let Some(extent) = extent {
            let need = self.need(extent, self.outer);
            let capacity = self.capacity(extent);
            let entries = self.lesser(need, capacity);
            count = self.times(entries, count);
        }
        let owner = self.add_loop(Loop::new(self.outer, count));
        let write = Write { position: self.counter(owner), number, reached: self.constant(true) };
        self.write(Access { array, time }, Some(owner), write);
    }

    /// A read in each iteration of the loop `scope`.
    pub fn read(&mut self, access: Access, scope: Option<u32>, position: Id) -> Id {
        self.access(Op::Read(access), access, scope, &[position])
    }

    /// A write in each iteration of the loop `scope`.
    pub fn write(&mut self, access: Access, scope: Option<u32>, Write { position, number, reached }: Write) {
        if self.as_bool(reached) != Some(false) {
            let write = self.access(Op::Write(access), access, scope, &[position, number, reached]);
            self.set_active(write, self.is_active(number));
            self.arrays[access.array as usize].writes.push(write);
        }
    }

    /// Takes back every write from this time on.
    pub fn forget_writes(&mut self, time: u32) {
        self.forget_demands(time);
        for Array { writes, .. } in &mut self.arrays {
            let is_earlier = |id: &Id| self.entries[id.index()].node.op.access().is_some_and(|it| it.time < time);
            writes.truncate(writes.partition_point(is_earlier));
        }
    }

    /// The nodes that a loop variable or a number in memory gets its value from, which are not its operands. `None` for any
    /// other node.
    pub fn indirect_sources(&self, id: Id) -> Option<Vec<Id>> {
        let node = self.node(id);
        Some(match node.op {
            Op::Carried(carry) | Op::Final(carry) => {
                vec![self.carries[carry as usize].init, self.carries[carry as usize].next]
            }
            Op::Stored(array) => self.arrays[array as usize].writes.clone(),
            Op::Read(access) => vec![self.arrays[access.array as usize].node],
            Op::Write(_) => vec![node.operands()[1]],
            _ => return None,
        })
    }

    fn access(&mut self, op: Op, access: Access, scope: Option<u32>, operands: &[Id]) -> Id {
        let array = self.arrays[access.array as usize].node;
        // Depending on the counter keeps the access inside its loop, even at a fixed position.
        let counter = scope.map(|owner| self.add(Op::Counter(owner), Scalar::Usize, &[]));
        let sources: Vec<Id> = operands.iter().copied().chain(counter).chain([array]).collect();
        self.intern(Node::new(op, self.ty(array), operands), &sources)
    }
}
