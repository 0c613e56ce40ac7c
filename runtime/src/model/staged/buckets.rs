//! Where each observation of a group lies, so that a kernel can take many groups side by side.
//!
//! Groups are sorted by length and cut into *buckets*, in which no group is twice as long as another. A bucket's slices
//! are padded to one length, and lie in columns: the first observation of each group, then the second, and so on. So vectors
//! and warps are full however uneven the groups are. Only kernels see this order. Sums take the groups as they were given.

use std::cmp::Reverse;
use std::ops::Range;

use rowjet_abi::ElementType;

use super::design::{Design, Supports};
use super::machine::Constant;
use crate::array::{Packed, Shape};
use crate::base::Error;
use crate::model::{Array, Model, Source};
use crate::resident::packed_on_host;

/// The most units of a [small](Bucket::is_small) group. Past this, multiplying by its Hessian costs more than a cheap kernel.
const MOST_SMALL_UNITS: usize = 64;

pub(super) struct Buckets {
    pub list: Vec<Bucket>,
    /// The position of each group in the sorted order.
    pub positions: Constant<u32>,
    /// For each variable, the slot of each of its units.
    pub slots: Vec<Constant<u32>>,
    pub slot_count: usize,
    /// The numbers in a stack that is as wide in each bucket as its [`levels`](Bucket::levels).
    pub level_numbers: usize,
    /// One for each of the kernel's inputs. That of a variable is `None`.
    pub inputs: Vec<Option<SortedInput>>,
    pub supports: Supports,
}

pub(super) struct Bucket {
    /// In the sorted order.
    pub groups: Range<usize>,
    /// Each variable's first slot, and the end of the last. A variable has a multiple of the groups.
    pub slots: Vec<usize>,
    /// Whether its groups have clearly fewer units than there are dense columns, so that a pass forms their own Hessians.
    ///
    /// That changes the last bits, so it depends on nothing but each group itself.
    pub is_small: bool,
    /// The most levels that one of its groups has.
    pub levels: usize,
    /// Where it starts among the [`level_numbers`](Buckets::level_numbers).
    pub first_level_number: usize,
}

/// A row-major copy of an input, with its rows in the sorted order.
pub(super) struct SortedInput {
    pub ty: ElementType,
    pub dims: Shape,
    /// Whether one value serves all the groups.
    pub is_shared: bool,
    pub words: Constant<u64>,
}

impl Buckets {
    pub fn new(model: &Model<'_>, design: &Design) -> Result<Self, Error> {
        let supports = design.supports();
        let jacobians = &design.jacobians;
        let slices = || jacobians.iter().filter(|jacobian| jacobian.bounds.is_some());
        let length = |group: usize| slices().map(|jacobian| jacobian.units_of(group).len()).sum::<usize>();
        let single_numbers = jacobians.len() - slices().count();
        let is_small = |group| length(group) + single_numbers <= MOST_SMALL_UNITS.min(design.dense.len() * 2 / 3);
        let class = |group| (is_small(group), [length(group), supports.of(group).len()].map(usize::next_power_of_two));
        let mut order: Vec<usize> = (0..design.rows).collect();
        order.sort_by_cached_key(|&group| Reverse((class(group), length(group))));

        let mut list: Vec<Bucket> = Vec::new();
        let mut slots: Vec<Vec<u32>> = jacobians.iter().map(|jacobian| vec![0; jacobian.units]).collect();
        let mut slot_count = 0;
        let mut level_numbers = 0_usize;
        for groups in order.chunk_by(|&a, &b| class(a) == class(b)) {
            let first_slot = slot_count;
            let mut firsts = vec![first_slot];
            for (jacobian, slots) in jacobians.iter().zip(&mut slots) {
                let mut longest = 0;
                for (position, &group) in groups.iter().enumerate() {
                    let own = &mut slots[jacobian.units_of(group)];
                    longest = longest.max(own.len());
                    for (entry, slot) in own.iter_mut().enumerate() {
                        *slot = (slot_count + entry * groups.len() + position) as u32;
                    }
                }
                slot_count += longest * groups.len();
                firsts.push(slot_count);
            }
            let first = list.last().map_or(0, |last| last.groups.end);
            let levels = groups.iter().map(|&group| supports.of(group).len()).max().unwrap_or(0);
            let is_small = is_small(groups[0]);
            let groups = first..first + groups.len();
            list.push(Bucket { groups, slots: firsts, is_small, levels, first_level_number: level_numbers });
            level_numbers = level_numbers.saturating_add((slot_count - first_slot) * levels);
        }

        let mut positions = vec![0; order.len()];
        order.iter().enumerate().for_each(|(position, &group)| positions[group] = position as u32);
        let input = |source: &Source| match *source {
            Source::Array(array) => SortedInput::new(model, &model.arrays[array], &order).map(Some),
            Source::Variables(_) => Ok(None),
        };
        let inputs = model.inputs.iter().map(input).collect::<Result<_, _>>()?;
        let slots = slots.into_iter().map(Constant::from).collect();
        Ok(Self { list, positions: positions.into(), slots, slot_count, level_numbers, inputs, supports })
    }

    pub fn bucket_of(&self, group: usize) -> &Bucket {
        &self.list[self.list.partition_point(|bucket| bucket.groups.end <= self.positions[group] as usize)]
    }
}

impl Bucket {
    /// The slots of each of its groups, with their padding.
    pub fn height(&self) -> usize {
        (self.slots[self.slots.len() - 1] - self.slots[0]) / self.groups.len()
    }

    /// Where one of its slots starts among the [`level_numbers`](Buckets::level_numbers).
    pub fn level_number(&self, slot: usize) -> usize {
        self.first_level_number + (slot - self.slots[0]) * self.levels
    }
}

impl SortedInput {
    fn new(model: &Model<'_>, array: &Array<'_>, order: &[usize]) -> Result<Self, Error> {
        let mut copy = packed_on_host(&array.view(model.program.orders[0].kernel)?)?;
        let is_shared = matches!(copy.shape().strip_suffix(&array.dims[..]), Some([] | [1]));
        if !is_shared && copy.len() > 0 {
            let mut sorted = Packed::zeros(copy.ty(), copy.shape())?;
            let row_bytes = copy.bytes().len() / order.len();
            for (row, &group) in sorted.bytes_mut().chunks_mut(row_bytes).zip(order) {
                row.copy_from_slice(&copy.bytes()[group * row_bytes..][..row_bytes]);
            }
            copy = sorted;
        }
        Ok(Self { ty: copy.ty(), dims: array.dims.clone(), is_shared, words: copy.words().to_vec().into() })
    }
}
