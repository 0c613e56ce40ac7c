//! The middle stage of a pass whose rows are groups: the program's kernels, bucket by bucket.
//!
//! A group's own Hessian is formed only if that is small. Otherwise a kernel multiplies it by each column of the design. A
//! kernel's batch is a bucket's groups by the directions, so even one group has work for several lanes and threads.

use rowjet_abi::{Access, ElementType};

use super::buckets::{Bucket, Buckets, SortedInput};
use super::machine::{Memory, Operands};
use super::operations::{Apply, Mode, Stack};
use super::stages::{Slots, Stages};
use super::structure::Structure;
use super::{Curvature, Derivatives};
use crate::array::{Layout, View};
use crate::base::Error;
use crate::kernel::{Kernel, Operand};
use crate::model::Source;

/// A model's groups, with their variables formed.
pub(super) struct Groups<'a> {
    stages: &'a Stages<'a>,
    buckets: &'a Buckets,
    values: Slots,
    /// One for each of the buckets' inputs.
    inputs: Vec<Option<Memory<'a>>>,
    /// The inputs that are differentiated by, in the order of `wrt`: the first variable of each, and its operand.
    arguments: Vec<(usize, &'static Operand)>,
}

/// A row of numbers for each slot, as a kernel reads or writes them.
#[derive(Clone, Copy)]
enum Numbers<'m> {
    Even(&'m Slots),
    /// The buckets' [`level_numbers`](Buckets::level_numbers).
    ByLevel(&'m Memory<'m>),
    /// A square matrix for each group of one bucket, of its [height](Bucket::height).
    Squares(&'m Memory<'m>),
    /// One such matrix, which all the groups share.
    SharedSquare(&'m Memory<'m>),
}

/// The Hessian in each group, or its derivative along some tangents.
struct Products<'a> {
    groups: &'a Groups<'a>,
    kernel: &'static Kernel,
    tangents: Option<&'a Slots>,
}

/// The same, with the matrices of small groups formed.
struct Matrices<'a> {
    products: Products<'a>,
    /// Each bucket of small groups, with its [`Numbers::Squares`].
    small: Vec<(&'a Bucket, Memory<'static>)>,
}

impl<'a> Groups<'a> {
    pub fn new(stages: &'a Stages<'a>, buckets: &'a Buckets) -> Result<Self, Error> {
        let values = stages.slots(1)?;
        for variable in stages.variables() {
            // SAFETY: the stack has a slot for each unit.
            unsafe { stages.predict(variable, stages.stack(&values, variable)) }?;
        }
        let inputs =
            buckets.inputs.iter().map(|input| input.as_ref().map(|it| it.words.on(stages.machine)).transpose());
        let operands = stages.model.program.orders[0].kernel.signature.inputs;
        let argument = |(source, operand): (&Source, _)| match source {
            Source::Variables(variables) => Some((variables[0], operand)),
            Source::Array(_) => None,
        };
        let mut arguments: Vec<_> = stages.model.inputs.iter().zip(operands).filter_map(argument).collect();
        arguments.sort_by_key(|&(first, _)| first);
        Ok(Self { stages, buckets, values, inputs: inputs.collect::<Result<_, _>>()?, arguments })
    }

    /// Runs the kernel of an order, and gives the sum of its values.
    fn evaluate(&self, order: usize, gradient: Option<&Slots>) -> Result<f64, Error> {
        let values = self.stages.machine.numbers(self.stages.rows())?;
        let kernel = self.stages.model.program.orders[order].kernel;
        for bucket in &self.buckets.list {
            self.run(kernel, bucket, &[], Some(&values), gradient.map(Numbers::Even))?;
        }
        let positions = self.buckets.positions.on(self.stages.machine)?;
        // SAFETY: each group has a value, at its position in the sorted order.
        unsafe { self.stages.total(Stack { address: values.at(0), slots: positions.at(0), width: 1 }) }
    }

    /// Runs a kernel on one bucket. `values` has room for a number for each group.
    ///
    /// The last direction is as wide as `derivatives`, and any other has one column.
    fn run(
        &self,
        kernel: &'static Kernel,
        bucket: &Bucket,
        directions: &[Numbers<'_>],
        values: Option<&Memory<'_>>,
        derivatives: Option<Numbers<'_>>,
    ) -> Result<(), Error> {
        let Stages { model, machine, uniforms, .. } = self.stages;
        let by_argument = |numbers| {
            self.arguments.iter().map(move |&(first, operand)| self.argument(numbers, bucket, first, operand))
        };
        let mut inputs = Vec::new();
        for (position, (source, operand)) in model.inputs.iter().zip(kernel.signature.inputs).enumerate() {
            inputs.push(match (source, &self.buckets.inputs[position], &self.inputs[position]) {
                (Source::Variables(own), ..) => self.argument(Numbers::Even(&self.values), bucket, own[0], operand),
                // SAFETY: the memory holds the input's words.
                (_, Some(input), Some(memory)) => unsafe { memory.view(input.ty, input.layout(bucket)) },
                _ => return Err(kernel.mismatch()),
            });
        }
        inputs.extend(directions.iter().copied().flat_map(by_argument));

        let layout = Layout { offset: bucket.groups.start as isize, ..Layout::row_major(&[bucket.groups.len(), 1]) };
        // SAFETY: there is a value for each group.
        let values = values.map(|values| unsafe { values.view(ElementType::F64, layout) });
        let outputs = values.into_iter().chain(derivatives.into_iter().flat_map(by_argument));
        // SAFETY: each variable has slots of its own, and no input is in the same memory.
        let outputs = outputs.map(|view| unsafe { view.assume_exclusive() }).collect();
        machine.call(kernel, &Operands { inputs, tables: self.stages.tables(), uniforms, outputs })
    }

    /// The part of some numbers that belongs to one argument in one bucket. Its batch is the groups by the columns.
    fn argument<'m>(&self, numbers: Numbers<'m>, bucket: &Bucket, first: usize, operand: &Operand) -> View<'m> {
        let width = numbers.width(bucket);
        let slots = bucket.slots[first]..bucket.slots[first + operand.count()];
        let height = slots.len() / bucket.groups.len();
        let mut layout = match operand.access {
            Access::Slice => Layout::row_major(&[height]),
            _ => Layout::row_major(operand.dims),
        };
        assert_eq!(layout.len(), height);
        let groups = if matches!(numbers, Numbers::SharedSquare(_)) { 1 } else { bucket.groups.len() };
        layout.strides.iter_mut().for_each(|stride| *stride *= (groups * width) as isize);
        layout.shape.insert_from_slice(0, &[groups, width]);
        layout.strides.insert_from_slice(0, &[width as isize, 1]);
        let (memory, offset) = match numbers {
            Numbers::Even(even) => (&even.memory, slots.start * width),
            Numbers::ByLevel(memory) => (memory, bucket.level_number(slots.start)),
            Numbers::Squares(memory) => (memory, (slots.start - bucket.slots[0]) * width),
            Numbers::SharedSquare(memory) => (memory, (slots.start - bucket.slots[0]) / bucket.groups.len() * width),
        };
        // SAFETY: the layout reaches just the rows of those slots.
        unsafe { memory.view(ElementType::F64, Layout { offset: offset as isize, ..layout }) }
    }

    fn products<'s>(&'s self, order: usize, tangents: Option<&'s Slots>) -> Result<Products<'s>, Error> {
        Ok(Products { groups: self, kernel: self.stages.model.program.contraction(order)?.kernel, tangents })
    }
}

impl Derivatives for Groups<'_> {
    fn value(&self) -> Result<f64, Error> {
        self.evaluate(0, None)
    }

    fn gradient(&self) -> Result<(f64, Slots), Error> {
        let gradient = self.stages.slots(1)?;
        Ok((self.evaluate(1, Some(&gradient))?, gradient))
    }

    fn hessian(&self) -> Result<(f64, Slots, Box<dyn Curvature + '_>), Error> {
        let (value, gradient) = self.gradient()?;
        Ok((value, gradient, Box::new(self.products(2, None)?.with_matrices()?)))
    }

    fn hessian_vector(&self, tangents: &Slots) -> Result<Slots, Error> {
        let products = self.stages.slots(1)?;
        let hessians = self.products(2, None)?;
        for bucket in &self.buckets.list {
            hessians.multiply(bucket, Numbers::Even(tangents), Numbers::Even(&products))?;
        }
        Ok(products)
    }

    fn hessian_derivative<'s>(&'s self, tangents: &'s Slots) -> Result<Box<dyn Curvature + 's>, Error> {
        Ok(Box::new(self.products(3, Some(tangents))?.with_matrices()?))
    }
}

impl<'a> Products<'a> {
    /// Multiplies each small group's matrix by the identity.
    fn with_matrices(self) -> Result<Matrices<'a>, Error> {
        let machine = self.groups.stages.machine;
        let mut small = Vec::new();
        for bucket in self.groups.buckets.list.iter().filter(|bucket| bucket.is_small) {
            let height = bucket.height();
            let identity: Vec<f64> = (0..height * height).map(|at| f64::from(at / height == at % height)).collect();
            let squares = machine.numbers(bucket.groups.len() * height * height)?;
            self.multiply(bucket, Numbers::SharedSquare(&machine.send(&identity)?), Numbers::Squares(&squares))?;
            small.push((bucket, squares));
        }
        Ok(Matrices { products: self, small })
    }

    fn multiply(&self, bucket: &Bucket, directions: Numbers<'_>, products: Numbers<'_>) -> Result<(), Error> {
        if products.width(bucket) == 0 {
            return Ok(());
        }
        let directions: Vec<Numbers<'_>> = self.tangents.map(Numbers::Even).into_iter().chain([directions]).collect();
        self.groups.run(self.kernel, bucket, &directions, None, Some(products))
    }
}

impl Curvature for Matrices<'_> {
    fn along_columns(&self, first: usize, products: &Slots) -> Result<(), Error> {
        let Groups { stages, buckets, .. } = self.products.groups;
        let directions = stages.slots(products.width)?;
        for variable in stages.variables() {
            let to = stages.stack(&directions, variable);
            let mut mode = Mode::Replace;
            // SAFETY: the stack has a slot for each unit.
            unsafe {
                stages.spread(variable, first, 0, to, &mut mode)?;
                stages.zero_if_unwritten(variable, to, mode)?;
            }
        }
        for bucket in buckets.list.iter().filter(|bucket| !bucket.is_small) {
            self.products.multiply(bucket, Numbers::Even(&directions), Numbers::Even(products))?;
        }
        for (bucket, squares) in &self.small {
            let start = bucket.slots[0] * products.width;
            let apply = Apply {
                matrices: squares.at(0),
                from: directions.memory.at(start),
                to: products.memory.at(start),
                groups: bucket.groups.len(),
                height: bucket.height(),
                width: products.width,
            };
            // SAFETY: all three have a row of those widths for each of the bucket's slots.
            unsafe { stages.machine.run(apply) }?;
        }
        Ok(())
    }

    fn sparse_block(&self, structure: &Structure) -> Result<Vec<f64>, Error> {
        let Groups { stages: Stages { machine, .. }, buckets, .. } = self.products.groups;
        let directions = structure.directions.on(machine)?;
        let products = machine.numbers(buckets.level_numbers)?;
        for bucket in &buckets.list {
            self.products.multiply(bucket, Numbers::ByLevel(&directions), Numbers::ByLevel(&products))?;
        }
        // SAFETY: the items' positions are among those numbers.
        unsafe { structure.products.sum(machine, products.at(0), 1) }
    }
}

impl Numbers<'_> {
    fn width(self, bucket: &Bucket) -> usize {
        match self {
            Numbers::Even(slots) => slots.width,
            Numbers::ByLevel(_) => bucket.levels,
            Numbers::Squares(_) | Numbers::SharedSquare(_) => bucket.height(),
        }
    }
}

impl SortedInput {
    /// One bucket's rows, which every direction shares.
    fn layout(&self, bucket: &Bucket) -> Layout {
        if self.is_shared {
            return Layout::row_major(&self.dims);
        }
        let offset = bucket.groups.start * self.dims.iter().product::<usize>();
        Layout { offset: offset as isize, ..Layout::row_major(&[&[bucket.groups.len(), 1], &self.dims[..]].concat()) }
    }
}
