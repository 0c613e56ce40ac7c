//! Which arrays count as long.

use crate::base::signature::ArgumentKind;
use crate::hir::{Function, Module, Type};
use crate::lower::boundary::{self, Layout};

/// How a program's arrays are lowered.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Storage {
    /// Every array dissolves into its numbers, and loops over it are unrolled. A `Vec` is still in memory.
    Unrolled,
    /// Arrays past the usual threshold are in memory. So are those past the compact one, if that saves much code.
    Long,
    /// Arrays past the compact threshold are in memory.
    Compact,
}

/// An array is long if it exceeds either size.
#[derive(Clone, Copy, PartialEq)]
pub struct Threshold {
    /// Along any one axis.
    pub elements: usize,
    /// In all.
    numbers: usize,
}

impl Storage {
    /// The way to keep a program's arrays in memory; `Unrolled` if none is long by any threshold.
    pub(crate) fn in_memory(module: &Module, function: &Function) -> Storage {
        let types = indexed_types(module, function);
        let has_long_arrays =
            |threshold: Threshold| types.iter().any(|ty| ty.contains(&|ty| threshold.long_layout(ty).is_some()));
        if has_long_arrays(Threshold::USUAL) {
            Storage::Long
        } else if has_long_arrays(Threshold::COMPACT) {
            Storage::Compact
        } else {
            Storage::Unrolled
        }
    }
}

/// The types of the parameters and the changing locals, in a function and in all that it calls.
fn indexed_types<'m>(module: &'m Module, function: &'m Function) -> Vec<&'m Type> {
    let types = |function: &'m Function| {
        function.params.iter().map(|param| &param.ty).chain(function.changing.iter().flatten())
    };
    module.reachable_from(function).into_iter().flat_map(types).collect()
}

impl Threshold {
    /// What is better in registers. This also decides which arguments of a program with `taylor` are tables, so users'
    /// code depends on it.
    pub const USUAL: Threshold = Threshold { elements: 32, numbers: 128 };
    /// For a program that the usual threshold would unroll into too much code.
    pub const COMPACT: Threshold = Threshold { elements: 4, numbers: 16 };
    /// For a program whose arrays are all unrolled, and which needs memory only for its `Vec`s.
    const UNREACHABLE: Threshold = Threshold { elements: usize::MAX, numbers: usize::MAX };

    /// The threshold of [`Storage::Unrolled`]; `None` if the function then keeps nothing in memory.
    pub fn unrolled(module: &Module, function: &Function) -> Option<Threshold> {
        let has_vec = |ty: &&Type| ty.contains(&|ty| matches!(ty, Type::Vec(_)));
        indexed_types(module, function).iter().any(has_vec).then_some(Threshold::UNREACHABLE)
    }

    /// The layout of a type, if it is a long array.
    pub fn long_layout(self, ty: &Type) -> Option<Layout> {
        let is_unsized = |ty: &Type| matches!(ty, Type::Slice(_) | Type::Records(_)) || ty.is_object();
        if !matches!(ty, Type::Array(..)) || ty.contains(&is_unsized) {
            return None;
        }
        let layout = Layout::new(ty, boundary::blank(""), ArgumentKind::Row, &mut Vec::new());
        self.is_long(&layout).then_some(layout)
    }

    /// Whether a layout is an array that is long, or has a long one inside.
    pub fn is_long(self, layout: &Layout) -> bool {
        let size = Size::of(layout);
        matches!(layout, Layout::Array(..)) && (size.longest_axis > self.elements || size.numbers > self.numbers)
    }
}

#[derive(Default)]
struct Size {
    /// Of the axes that hold any numbers.
    longest_axis: usize,
    numbers: usize,
}

impl Size {
    fn of(layout: &Layout) -> Size {
        match layout {
            Layout::Parts(parts) => parts.iter().map(Size::of).fold(Size::default(), |sum, part| Size {
                longest_axis: sum.longest_axis.max(part.longest_axis),
                numbers: sum.numbers + part.numbers,
            }),
            Layout::Array(element, length) => {
                let element = Size::of(element);
                let numbers = element.numbers * length;
                Size { longest_axis: if numbers == 0 { 0 } else { element.longest_axis.max(*length) }, numbers }
            }
            _ => Size { longest_axis: 0, numbers: 1 },
        }
    }
}
