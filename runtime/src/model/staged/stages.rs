//! The first and the last stage of a pass: products with the Jacobian of the variables, and with its transpose.

use std::ops::Range;

use super::design::DenseTerm;
use super::machine::{Machine, Memory, Placed};
use super::operations::{Address, Cross, Mode, Predict, Spread, Stack, Strided};
use super::plan::Plan;
use crate::array::View;
use crate::base::Error;
use crate::model::{LEAF_ROWS, Model};

/// A model at some coefficients, with its data where a machine can read it.
pub(super) struct Stages<'a> {
    pub model: &'a Model<'a>,
    pub plan: &'a Plan,
    pub machine: &'a Machine<'a>,
    pub uniforms: Vec<u64>,
    pub coefficients: Memory<'a>,
    /// One for each of the model's arrays. The inputs of groups are not needed, since the plan has copies.
    arrays: Vec<Option<Placed<'a>>>,
    tables: Vec<Placed<'a>>,
    /// For each variable of groups, its units' slots; and if it is a slice, its bounds.
    slots: Vec<Memory<'a>>,
    bounds: Vec<Option<Memory<'a>>>,
    one: Memory<'static>,
}

/// A row of numbers for each slot. It has the spare numbers that operations need.
pub(super) struct Slots {
    pub memory: Memory<'static>,
    pub width: usize,
}

impl<'a> Stages<'a> {
    pub fn new(
        model: &'a Model<'a>,
        plan: &'a Plan,
        machine: &'a Machine<'a>,
        coefficients: &'a [f64],
    ) -> Result<Self, Error> {
        assert_eq!(coefficients.len(), model.coefficients);
        let arrays = model.arrays.iter().map(|array| {
            let is_needed = array.operand.is_none() || plan.buckets.is_none();
            is_needed.then(|| machine.place(array.data.view())).transpose()
        });
        let slots = plan.buckets.iter().flat_map(|buckets| &buckets.slots);
        let bounds = plan.design.jacobians.iter().map(|it| it.bounds.as_ref().map(|it| it.on(machine)).transpose());
        Ok(Self {
            model,
            plan,
            machine,
            uniforms: model.uniform_numbers(coefficients),
            coefficients: machine.send(coefficients)?,
            arrays: arrays.collect::<Result<_, _>>()?,
            tables: model.tables.iter().map(|table| machine.place(table.view())).collect::<Result<_, _>>()?,
            slots: slots.map(|slots| slots.on(machine)).collect::<Result<_, _>>()?,
            bounds: bounds.collect::<Result<_, _>>()?,
            one: machine.send(&[1.0])?,
        })
    }

    pub fn rows(&self) -> usize {
        self.plan.design.rows
    }

    pub fn variables(&self) -> Range<usize> {
        0..self.plan.design.jacobians.len()
    }

    pub fn array(&self, array: usize) -> View<'_> {
        self.arrays[array].as_ref().expect("only the inputs of groups are left out").view()
    }

    pub fn tables(&self) -> Vec<View<'_>> {
        self.tables.iter().map(Placed::view).collect()
    }

    /// Slots that may hold anything, except that any padding is zero.
    pub fn slots(&self, width: usize) -> Result<Slots, Error> {
        let count = self.plan.slot_count.saturating_mul(width);
        let units: usize = self.plan.design.jacobians.iter().map(|jacobian| jacobian.units).sum();
        let memory = if units < self.plan.slot_count { self.machine.zeros(count) } else { self.machine.numbers(count) };
        Ok(Slots { memory: memory?, width })
    }

    /// One variable's part of some slots.
    pub fn stack(&self, slots: &Slots, variable: usize) -> Stack {
        match self.slots.get(variable) {
            Some(own) => Stack { address: slots.memory.at(0), slots: own.at(0), width: slots.width },
            None => Stack::in_order(slots.memory.at(variable * self.rows() * slots.width), slots.width),
        }
    }

    /// Each variable's derivative along a vector of the coefficients.
    pub fn tangents(&self, direction: &[f64]) -> Result<Slots, Error> {
        assert_eq!(direction.len(), self.model.coefficients);
        let direction = self.machine.send(direction)?;
        let tangents = self.slots(1)?;
        for variable in self.variables() {
            let to = self.stack(&tangents, variable);
            // SAFETY: the direction has a number for each coefficient, and the stack a slot for each unit.
            unsafe {
                self.multiply(variable, &direction, to).and_then(|mode| self.zero_if_unwritten(variable, to, mode))
            }?;
        }
        Ok(tangents)
    }

    /// Gives a variable its values: its linear and free terms, then its sparse terms, then its fixed ones.
    ///
    /// # Safety
    ///
    /// `to` must have a slot of width 1 for each of its units.
    pub unsafe fn predict(&self, variable: usize, to: Stack) -> Result<(), Error> {
        let jacobian = &self.plan.design.jacobians[variable];
        // SAFETY: there is a number for each coefficient, each array has the variable's units, and so has `to`.
        unsafe {
            let mut mode = self.multiply(variable, &self.coefficients, to)?;
            for &array in &jacobian.fixed {
                self.machine.run(Spread::column(
                    self.matrix(variable, Some(array)),
                    jacobian.units,
                    to,
                    mode.take(),
                ))?;
            }
            self.zero_if_unwritten(variable, to, mode)
        }
    }

    /// Sums a variable's terms times a vector. It gives the mode for one more term.
    ///
    /// # Safety
    ///
    /// The vector must have a number for each coefficient, and `to` a slot of width 1 for each unit.
    unsafe fn multiply(&self, variable: usize, vector: &Memory<'_>, to: Stack) -> Result<Mode, Error> {
        let jacobian = &self.plan.design.jacobians[variable];
        let units = jacobian.units;
        let mut mode = Mode::Replace;
        for DenseTerm { array, coefficients, .. } in &jacobian.dense {
            let matrix = self.matrix(variable, *array);
            let vector = vector.at(coefficients.start);
            let predict = Predict { matrix, units, columns: coefficients.len(), vector, to, mode: mode.take() };
            // SAFETY: the matrix has these units and columns, and the caller vouches for the rest.
            unsafe { self.machine.run(predict) }?;
        }
        for term in &jacobian.sparse {
            let rows = term.first_row..term.first_row + units;
            // SAFETY: the term's positions are coefficients, and the caller vouches for the rest.
            unsafe { term.rows.gather(self.machine, rows, vector.at(0), to, mode.take()) }?;
        }
        Ok(mode)
    }

    /// Zeroes a variable's slots if `mode` shows that a sum had no terms.
    ///
    /// # Safety
    ///
    /// `to` must have a slot for each of its units.
    pub unsafe fn zero_if_unwritten(&self, variable: usize, to: Stack, mode: Mode) -> Result<(), Error> {
        let units = if mode == Mode::Replace { self.plan.design.jacobians[variable].units } else { 0 };
        // SAFETY: as the caller promises.
        unsafe { self.machine.run(Spread::zeros(units, to)) }
    }

    /// Adds to a stack a variable's derivatives by the dense columns from `first` on, times any weights.
    ///
    /// # Safety
    ///
    /// `to` must have a slot for each of its units, and any weights a number for each.
    pub unsafe fn spread(
        &self,
        variable: usize,
        first: usize,
        weights: Address,
        to: Stack,
        mode: &mut Mode,
    ) -> Result<(), Error> {
        let jacobian = &self.plan.design.jacobians[variable];
        for term in &jacobian.dense {
            let own = term.columns();
            let shared = own.start.max(first)..own.end.min(first + to.width);
            if shared.is_empty() {
                continue;
            }
            let spread = Spread {
                matrix: self.matrix(variable, term.array).at(0, shared.start - own.start),
                weights,
                units: jacobian.units,
                first: shared.start - first,
                end: shared.end - first,
                to,
                mode: mode.take(),
            };
            // SAFETY: the matrix has these units and columns, and the caller vouches for the rest.
            unsafe { self.machine.run(spread) }?;
        }
        Ok(())
    }

    /// The sum of a number for each row.
    ///
    /// # Safety
    ///
    /// `from` must have a slot of width 1 for each row, and spare numbers.
    pub unsafe fn total(&self, from: Stack) -> Result<f64, Error> {
        let sums = self.machine.zeros(self.rows().div_ceil(LEAF_ROWS))?;
        let cross = Cross {
            matrix: Strided::repeated(self.one.at(0)),
            columns: 1,
            from,
            bounds: 0,
            rows: self.rows(),
            segment_rows: LEAF_ROWS,
            sums: sums.at(0),
            segment_stride: 1,
        };
        // SAFETY: there is a sum for each leaf, and the caller vouches for the stack.
        unsafe {
            self.machine.run(cross)?;
            Ok(self.add_leaves(&sums, 1)?[0])
        }
    }

    /// The Jacobian's transpose times one number in each slot: a number for each coefficient.
    pub fn transpose(&self, slots: &Slots) -> Result<Vec<f64>, Error> {
        assert_eq!(slots.width, 1);
        let design = &self.plan.design;
        let mut vector = vec![0.0; self.model.coefficients];
        let dense = design.dense.iter().zip(self.transpose_dense(slots, design.dense.len())?);
        let sparse = design.sparse.iter().zip(self.transpose_sparse(slots)?);
        dense.chain(sparse).for_each(|(&coefficient, sum)| vector[coefficient] = sum);
        Ok(vector)
    }

    /// The rows of that product for the first dense columns. It is as wide as the slots.
    pub fn transpose_dense(&self, slots: &Slots, columns: usize) -> Result<Vec<f64>, Error> {
        let sums = self.segment_sums(slots, columns, LEAF_ROWS)?;
        // SAFETY: each leaf has so many sums.
        unsafe { self.add_leaves(&sums, columns * slots.width) }
    }

    /// The rows of that product for the levels.
    pub fn transpose_sparse(&self, slots: &Slots) -> Result<Vec<f64>, Error> {
        // SAFETY: the items' positions are slots.
        unsafe { self.plan.transposed.sum(self.machine, slots.memory.at(0), slots.width) }
    }

    /// The rows of that product for the first dense columns, for each segment of so many rows by itself.
    pub fn segment_sums(&self, slots: &Slots, columns: usize, segment_rows: usize) -> Result<Memory<'static>, Error> {
        let segment_stride = columns * slots.width;
        let sums = self.machine.zeros(self.rows().div_ceil(segment_rows).saturating_mul(segment_stride))?;
        for (variable, jacobian) in self.plan.design.jacobians.iter().enumerate() {
            for term in jacobian.dense.iter().filter(|term| term.first_column < columns) {
                let cross = Cross {
                    matrix: self.matrix(variable, term.array),
                    columns: term.columns().end.min(columns) - term.first_column,
                    from: self.stack(slots, variable),
                    bounds: self.bounds[variable].as_ref().map_or(0, |bounds| bounds.at(0)),
                    rows: self.rows(),
                    segment_rows,
                    sums: sums.at(term.first_column * slots.width),
                    segment_stride,
                };
                // SAFETY: the matrix and the stack have the units within the bounds, and each segment has these sums.
                unsafe { self.machine.run(cross) }?;
            }
        }
        Ok(sums)
    }

    /// # Safety
    ///
    /// `sums` must have `count` numbers for each leaf, and spare numbers.
    unsafe fn add_leaves(&self, sums: &Memory<'_>, count: usize) -> Result<Vec<f64>, Error> {
        let totals = self.machine.numbers(count)?;
        let to = Stack::in_order(totals.at(0), count);
        // SAFETY: the items' positions are the leaves, and there is room for the one list's result.
        unsafe {
            self.plan.leaves.gather(self.machine, 0..1, sums.at(0), to, Mode::Replace)?;
            self.machine.receive(&totals, count)
        }
    }

    /// A design matrix or an offset of a variable, from its first unit on. `None` stands for ones.
    fn matrix(&self, variable: usize, array: Option<usize>) -> Strided {
        let Some(view) = array.map(|array| self.array(array)) else { return Strided::repeated(self.one.at(0)) };
        let stride = |axis| if axis < view.shape().len() { view.stride(axis) } else { 0 };
        let whole = Strided { address: view.origin().expose_provenance(), down: stride(0), across: stride(1) };
        whole.at(self.plan.design.jacobians[variable].first_unit, 0)
    }
}
