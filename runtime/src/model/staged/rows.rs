//! The middle stage of a pass whose variables are single numbers: the program's kernels, with a column for each output.

use rowjet_abi::ElementType;

use super::machine::{Memory, Operands};
use super::operations::{Address, Mode, Spread, Stack, Strided};
use super::stages::{Slots, Stages};
use super::structure::Structure;
use super::{Curvature, Derivatives};
use crate::array::{Bound, Layout, View};
use crate::base::Error;
use crate::job::pair_offsets;
use crate::model::Source;
use crate::model::parts::Order;

/// A model's rows, with their variables formed.
pub(super) struct Rows<'a> {
    stages: &'a Stages<'a>,
    /// For each of the kernel's inputs that is made of variables, its columns.
    inputs: Vec<Option<Memory<'static>>>,
}

/// What a kernel gave: a column for any value, and then one for each derivative.
struct Outputs<'a> {
    memory: Memory<'static>,
    rows: usize,
    first_derivative: usize,
    derivatives: &'a [&'static [usize]],
}

/// A symmetric matrix in each row, as a column for each of the program's pairs of variables.
struct Weights<'a> {
    stages: &'a Stages<'a>,
    memory: Memory<'static>,
    first_column: usize,
    pairs: Vec<[usize; 2]>,
}

impl<'a> Rows<'a> {
    pub fn new(stages: &'a Stages<'a>) -> Result<Self, Error> {
        let rows = stages.rows();
        let input = |source: &Source| {
            let Source::Variables(variables) = source else { return Ok(None) };
            let columns = stages.machine.numbers(variables.len() * rows)?;
            for (column, &variable) in variables.iter().enumerate() {
                // SAFETY: the column has a number for each row.
                unsafe { stages.predict(variable, Stack::in_order(columns.at(column * rows), 1)) }?;
            }
            Ok(Some(columns))
        };
        Ok(Self { stages, inputs: stages.model.inputs.iter().map(input).collect::<Result<_, Error>>()? })
    }

    /// Runs a kernel. A contraction takes `tangents` as its direction.
    fn evaluate(&self, order: &'a Order, tangents: Option<&Slots>) -> Result<Outputs<'a>, Error> {
        let Stages { model, machine, uniforms, .. } = self.stages;
        let rows = self.stages.rows();
        let kernel = order.kernel;
        let mut inputs = Vec::new();
        for ((operand, source), columns) in kernel.signature.inputs.iter().zip(&model.inputs).zip(&self.inputs) {
            inputs.push(match (source, columns) {
                (&Source::Array(array), _) => {
                    let mut view = self.stages.array(array);
                    pair_offsets(kernel, operand, &mut view)?;
                    view
                }
                // SAFETY: the memory has a column for each variable.
                (Source::Variables(own), Some(columns)) if own.len() == operand.count() => unsafe {
                    self.columns(columns, 0, operand.dims)
                },
                _ => return Err(kernel.mismatch()),
            });
        }
        // SAFETY: the tangents have a column for each variable.
        inputs.extend(tangents.map(|it| unsafe { self.columns(&it.memory, 0, &[self.stages.variables().len()]) }));
        // The batch must have an axis of rows, even if only uniforms are differentiated by and no input has one.
        if let (Some(first), Some(operand)) = (inputs.first_mut(), kernel.signature.inputs.first()) {
            let dims = Bound::new(operand, first).dims;
            first.layout = first.layout.clone().broadcast(&[&[rows], dims].concat())?;
        }

        let count: usize = kernel.signature.outputs.iter().map(|output| output.count()).sum();
        let first_derivative = count.checked_sub(order.derivatives.len()).ok_or_else(|| kernel.mismatch())?;
        let memory = machine.numbers(count.saturating_mul(rows))?;
        let mut outputs = Vec::new();
        let mut column = 0;
        for output in kernel.signature.outputs {
            // SAFETY: the memory has these columns, and no other output does.
            let mut view = unsafe { self.columns(&memory, column, output.dims) };
            if inputs.is_empty() && rows == 1 {
                view.layout = view.layout.index_axis(0, 0)?;
            }
            // SAFETY: as above.
            outputs.push(unsafe { view.assume_exclusive() });
            column += output.count();
        }
        if rows > 0 {
            machine.call(kernel, &Operands { inputs, tables: self.stages.tables(), uniforms, outputs })?;
        } else {
            drop(outputs);
        }
        Ok(Outputs { memory, rows, first_derivative, derivatives: &order.derivatives })
    }

    /// An array of shape `[rows, dims..]`, made of the columns from `first` on.
    ///
    /// # Safety
    ///
    /// The memory must have those columns.
    unsafe fn columns<'m>(&self, memory: &'m Memory<'_>, first: usize, dims: &[usize]) -> View<'m> {
        let rows = self.stages.rows();
        let mut layout = Layout::row_major(dims);
        layout.strides.iter_mut().for_each(|stride| *stride *= rows as isize);
        layout.shape.insert(0, rows);
        layout.strides.insert(0, 1);
        layout.offset = (first * rows) as isize;
        // SAFETY: as the caller promises.
        unsafe { memory.view(ElementType::F64, layout) }
    }

    fn value_of(&self, outputs: &Outputs<'_>) -> Result<f64, Error> {
        // SAFETY: the kernel of an order has a column for the value, which comes first.
        unsafe { self.stages.total(Stack::in_order(outputs.memory.at(0), 1)) }
    }

    /// The outputs that are by one variable, in the slots of that variable.
    fn vector_of(&self, outputs: &Outputs<'_>) -> Result<Slots, Error> {
        let vector = self.stages.slots(1)?;
        for variable in self.stages.variables() {
            // SAFETY: the stack has a slot for each row.
            unsafe { self.copy(outputs.find(&[variable]), self.stages.stack(&vector, variable)) }?;
        }
        Ok(vector)
    }

    /// Copies a column, or zeros if there is none.
    ///
    /// # Safety
    ///
    /// The column and the stack must have a number for each row.
    unsafe fn copy(&self, column: Option<Address>, to: Stack) -> Result<(), Error> {
        let rows = self.stages.rows();
        let copy = |column| Spread::column(Strided::column(column), rows, to, Mode::Replace);
        // SAFETY: as the caller promises.
        unsafe { self.stages.machine.run(column.map_or(Spread::zeros(rows, to), copy)) }
    }

    /// Adds a column times a variable's tangents to a stack of width 1.
    ///
    /// # Safety
    ///
    /// The column and the stack must have a number for each row.
    unsafe fn add_product(
        &self,
        column: Address,
        (tangents, variable): (&Slots, usize),
        to: Stack,
        mode: &mut Mode,
    ) -> Result<(), Error> {
        let jacobian = &self.stages.plan.design.jacobians[variable];
        // The derivatives by a fixed variable may be infinite, and are never used.
        if jacobian.dense.is_empty() && jacobian.sparse.is_empty() {
            return Ok(());
        }
        let tangents = Strided::column(self.stages.stack(tangents, variable).address);
        let product = Spread { weights: column, ..Spread::column(tangents, self.stages.rows(), to, mode.take()) };
        // SAFETY: as the caller promises.
        unsafe { self.stages.machine.run(product) }
    }

    /// Weights whose columns are zeros.
    fn new_weights(&self) -> Result<Weights<'a>, Error> {
        let pairs = self.stages.model.program.pairs();
        let memory = self.stages.machine.zeros(pairs.len().saturating_mul(self.stages.rows()))?;
        Ok(Weights { stages: self.stages, memory, first_column: 0, pairs })
    }

    /// The second derivatives of a program that has them only along a direction: one variable's at a time.
    fn weights_by_products(&self, product: &'a Order) -> Result<Weights<'a>, Error> {
        let weights = self.new_weights()?;
        let one = self.stages.machine.send(&[1.0])?;
        for variable in self.stages.variables() {
            let basis = Slots { memory: self.stages.machine.zeros(self.stages.plan.slot_count)?, width: 1 };
            let to = self.stages.stack(&basis, variable);
            let ones = Spread::column(Strided::repeated(one.at(0)), self.stages.rows(), to, Mode::Replace);
            // SAFETY: the stack has a slot for each row.
            unsafe { self.stages.machine.run(ones) }?;
            let outputs = self.evaluate(product, Some(&basis))?;
            for (column, &[other, _]) in weights.columns().filter(|(_, pair)| pair[1] == variable) {
                // SAFETY: both columns have a number for each row.
                unsafe { self.copy(outputs.find(&[other]), Stack::in_order(column, 1)) }?;
            }
        }
        Ok(weights)
    }

    fn order(&self, order: usize) -> Option<&'a Order> {
        self.stages.model.program.orders.get(order)
    }

    fn contraction(&self, order: usize) -> Result<&'a Order, Error> {
        self.stages.model.program.contraction(order)
    }
}

impl Derivatives for Rows<'_> {
    fn value(&self) -> Result<f64, Error> {
        self.value_of(&self.evaluate(&self.stages.model.program.orders[0], None)?)
    }

    fn gradient(&self) -> Result<(f64, Slots), Error> {
        let outputs = self.evaluate(&self.stages.model.program.orders[1], None)?;
        Ok((self.value_of(&outputs)?, self.vector_of(&outputs)?))
    }

    fn hessian(&self) -> Result<(f64, Slots, Box<dyn Curvature + '_>), Error> {
        let Some(order) = self.order(2) else {
            let (value, gradient) = self.gradient()?;
            return Ok((value, gradient, Box::new(self.weights_by_products(self.contraction(2)?)?)));
        };
        let outputs = self.evaluate(order, None)?;
        let value = self.value_of(&outputs)?;
        let gradient = self.vector_of(&outputs)?;
        let pairs = self.stages.model.program.pairs();
        let first_column = outputs.first_derivative + outputs.derivatives.len() - pairs.len();
        Ok((value, gradient, Box::new(Weights { stages: self.stages, memory: outputs.memory, first_column, pairs })))
    }

    fn hessian_vector(&self, tangents: &Slots) -> Result<Slots, Error> {
        let Some(order) = self.order(2).filter(|_| self.contraction(2).is_err()) else {
            return self.vector_of(&self.evaluate(self.contraction(2)?, Some(tangents))?);
        };
        let outputs = self.evaluate(order, None)?;
        let products = self.stages.slots(1)?;
        for variable in self.stages.variables() {
            let to = self.stages.stack(&products, variable);
            let mut mode = Mode::Replace;
            // SAFETY: the columns and the stack have a number for each row.
            unsafe {
                for (column, other) in outputs.by_one_more(&[variable]) {
                    self.add_product(column, (tangents, other), to, &mut mode)?;
                }
                self.stages.zero_if_unwritten(variable, to, mode)?;
            }
        }
        Ok(products)
    }

    fn hessian_derivative<'s>(&'s self, tangents: &'s Slots) -> Result<Box<dyn Curvature + 's>, Error> {
        let weights = self.new_weights()?;
        let whole = self.order(3).filter(|_| self.contraction(3).is_err());
        let outputs = match whole {
            Some(order) => self.evaluate(order, None)?,
            None => self.evaluate(self.contraction(3)?, Some(tangents))?,
        };
        for (to, pair) in weights.columns() {
            let to = Stack::in_order(to, 1);
            // SAFETY: all the columns have a number for each row.
            unsafe {
                if whole.is_none() {
                    self.copy(outputs.find(pair), to)?;
                    continue;
                }
                for (column, other) in outputs.by_one_more(pair) {
                    self.add_product(column, (tangents, other), to, &mut Mode::Add)?;
                }
            }
        }
        Ok(Box::new(weights))
    }
}

impl Outputs<'_> {
    /// The column of the derivative by these variables, which are in ascending order, unless it is always zero.
    fn find(&self, variables: &[usize]) -> Option<Address> {
        self.derivatives.iter().position(|&by| by == variables).map(|position| self.column(position))
    }

    /// The column of each derivative by these variables and one more, with that one.
    fn by_one_more(&self, variables: &[usize]) -> impl Iterator<Item = (Address, usize)> {
        self.derivatives.iter().enumerate().filter_map(move |(position, by)| {
            let extra = by.iter().zip(variables).take_while(|(a, b)| a == b).count();
            let is_wanted = by.len() == variables.len() + 1 && by[extra + 1..] == variables[extra..];
            is_wanted.then(|| (self.column(position), by[extra]))
        })
    }

    fn column(&self, derivative: usize) -> Address {
        self.memory.at((self.first_derivative + derivative) * self.rows)
    }
}

impl Weights<'_> {
    fn columns(&self) -> impl Iterator<Item = (Address, &[usize; 2])> {
        (self.first_column..).map(|column| self.memory.at(column * self.stages.rows())).zip(&self.pairs)
    }
}

impl Curvature for Weights<'_> {
    fn along_columns(&self, first: usize, products: &Slots) -> Result<(), Error> {
        let mut modes = vec![Mode::Replace; self.stages.variables().len()];
        // SAFETY: the columns and the stacks have a number and a slot for each row.
        unsafe {
            for (weights, &[a, b]) in self.columns() {
                self.stages.spread(b, first, weights, self.stages.stack(products, a), &mut modes[a])?;
                if a != b {
                    self.stages.spread(a, first, weights, self.stages.stack(products, b), &mut modes[b])?;
                }
            }
            for (variable, mode) in modes.into_iter().enumerate() {
                self.stages.zero_if_unwritten(variable, self.stages.stack(products, variable), mode)?;
            }
        }
        Ok(())
    }

    fn sparse_block(&self, structure: &Structure) -> Result<Vec<f64>, Error> {
        let weights = self.memory.at(self.first_column * self.stages.rows());
        // SAFETY: the products' positions are rows of the pairs' columns.
        unsafe { structure.products.sum(self.stages.machine, weights, 1) }
    }
}
