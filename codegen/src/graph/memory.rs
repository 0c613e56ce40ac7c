//! Arrays in a row's scratch memory, the one part of the graph that is not pure.
//!
//! Every access has a *time*, which orders it in the schedule, and stays in the loop where it was made. A read depends on
//! its array's `Stored` node, and that on all the array's writes, so an array that nothing reads costs nothing.

use super::{Graph, Id, Node, Op};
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
            let node = self.node(id);
            match (node.op, node.operands()) {
                (Op::Write(access), &[position, number, reached]) => (id, access, Write { position, number, reached }),
                _ => unreachable!("an array lists only writes"),
            }
        };
        self.arrays[array as usize].writes.iter().map(parts).collect()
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
