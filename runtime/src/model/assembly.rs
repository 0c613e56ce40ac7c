//! Assembling a model from a program's bindings, and validating all that does not depend on the coefficients.

use rowjet_abi::{Access, ElementType};

use super::binding::{Binding, Data, Kind};
use super::indices::{Fault, indexed_term, sparse_term};
use super::parts::{Addend, Array, FreeUniform, Matrix, Order, Predictor, Program, Source, Term, Variable};
use super::sums::{PANEL, row_numbers};
use super::{MAX_COEFFICIENTS, MAX_WIDTH, Model, shapes};
use crate::array::{Input, Shape, Sparsity, View};
use crate::base::Error;
use crate::job::{validate_table, validate_types};
use crate::kernel::{Operand, Plan, Signature, Step};

/// A kernel's plan, and the sparsity of each of its blocks of derivatives.
type Derivatives = (Plan, &'static [Sparsity]);

/// What generated code tells a model of its program.
#[derive(Clone, Copy, Debug)]
pub struct ModelCode {
    /// The program's name.
    pub name: &'static str,
    /// Each number or slice that takes a binding.
    pub variables: &'static [&'static str],
    /// The kernels from order 0 on. There are at least two.
    pub orders: &'static [Derivatives],
    /// The kernels that take the second and the third derivative along directions.
    pub contractions: [Option<Derivatives>; 2],
    /// Whether some variable is a slice.
    pub has_groups: bool,
}

/// A builder for a model. Generated code gives it the program's arguments in the order of their declaration.
pub struct Assembly<'a> {
    model: Model<'a>,
    /// The first fault so far.
    error: Option<Error>,
}

impl<'a> Assembly<'a> {
    /// Starts with no arguments.
    pub fn new(code: &ModelCode) -> Self {
        let ModelCode { name, variables, has_groups, .. } = *code;
        let order = |(plan, patterns): Derivatives| Order {
            kernel: plan.last(),
            derivatives: patterns.iter().flat_map(Sparsity::entries).copied().collect(),
        };
        let orders: Vec<Order> = code.orders.iter().copied().map(order).collect();
        let mut plans = code.orders.iter().chain(code.contractions.iter().flatten());
        let signature = &orders[0].kernel.signature;
        let is_usable = plans.all(|(plan, _)| matches!(plan.steps(), [Step::Compute(_)]))
            && (has_groups || orders.iter().all(|order| suits_a_pass(order, signature)));
        let error = (!is_usable).then(|| orders[0].kernel.mismatch());
        let contractions = code.contractions.map(|contraction| contraction.map(order));
        let model = Model {
            program: Program { name, variables, orders, contractions, has_groups },
            rows: 1,
            coefficients: 0,
            arrays: Vec::new(),
            predictors: vec![Predictor::default(); variables.len()],
            fused_orders: 0,
            matrices: Vec::new(),
            variables: Vec::new(),
            inputs: Vec::new(),
            tables: Vec::new(),
            uniforms: Vec::new(),
            free_uniforms: Vec::new(),
            has_resident_indices: false,
            least_cost: 0,
            plans: Default::default(),
            staged_plan: Default::default(),
        };
        Self { model, error }
    }

    /// An argument that varies by row, and is not differentiated by.
    pub fn input<T: 'static>(mut self, input: impl Input<T> + Send + Sync + 'a) -> Self {
        let data = Data::new(input);
        let Some(operand) = self.next_input(data.view().ty, None) else { return self };
        let dims = match operand.access {
            Access::Slice => data.view().shape().last().into_iter().copied().collect(),
            _ => Shape::from_slice(operand.dims),
        };
        if operand.access == Access::Slice && dims.is_empty() {
            self.error.get_or_insert(Error::SliceShape { kernel: self.model.program.name, argument: operand.name });
        }
        let array = self.model.arrays.len();
        self.model.arrays.push(Array { name: operand.name, dims, data, is_observed: false, operand: Some(operand) });
        self.model.inputs.push(Source::Array(array));
        self
    }

    /// A table.
    pub fn table<T: 'static>(mut self, table: impl Input<T> + Send + Sync + 'a) -> Self {
        self.model.tables.push(Data::new(table));
        self
    }

    /// The bits of a uniform argument that is not differentiated by.
    pub fn uniform(mut self, words: &[u64]) -> Self {
        self.model.uniforms.extend(words);
        self
    }

    /// An argument that varies by row, whose numbers are these variables; or a slice, which is one variable.
    pub fn bound(mut self, variables: &[usize], bindings: impl IntoIterator<Item = Binding<'a>>) -> Self {
        let operand = self.next_input(ElementType::F64, Some(variables.len()));
        let is_slice = operand.is_some_and(|operand| operand.access == Access::Slice);
        for (&variable, binding) in variables.iter().zip(bindings) {
            // The bounds of a slice are known once all the arguments are.
            self.model.predictors[variable].bounds = is_slice.then(Vec::new);
            match self.bind(variable, binding) {
                Ok(()) => {}
                Err(Fault::Invalid(cause)) => self.refuse(variable, cause),
                Err(Fault::Other(error)) => self.error = self.error.or(Some(error)),
            }
        }
        self.model.inputs.push(Source::Variables(variables.to_vec()));
        self
    }

    /// A uniform argument whose numbers are these variables.
    pub fn bound_uniform(mut self, variables: &[usize], bindings: impl IntoIterator<Item = Binding<'a>>) -> Self {
        // The kernels of groups take it for each row.
        if self.model.program.has_groups {
            return self.bound(variables, bindings);
        }
        for (&variable, Binding { terms, offset }) in variables.iter().zip(bindings) {
            let word = match (&terms[..], offset) {
                (&[Kind::Free(index)], None) => {
                    let position = self.model.uniforms.len();
                    self.model.free_uniforms.push(FreeUniform { position, coefficient: index });
                    self.model.predictors[variable].addends.push(Addend::Free(index));
                    // Each pass replaces this with the coefficient.
                    Some(0)
                }
                ([Kind::Fixed(data)], None) => lone_number(&data.view()),
                _ => None,
            };
            if word.is_none() {
                let cause = "it is uniform, so it must be free or one fixed number in host memory, without an offset";
                self.refuse(variable, cause.into());
            }
            self.model.uniforms.push(word.unwrap_or(0));
        }
        self
    }

    /// The model, or what is wrong with the first argument that has a fault.
    pub fn finish(self) -> Result<Model<'a>, Error> {
        let mut model = self.error.map_or(Ok(self.model), Err)?;
        let kernel = model.program.orders[0].kernel;
        let addends = || model.predictors.iter().flat_map(|predictor| &predictor.addends);
        model.coefficients = addends().map(|addend| addend.coefficients().end).max().unwrap_or(0);
        let limit = if model.is_sparse() { MAX_COEFFICIENTS } else { MAX_WIDTH };
        model.expect_at_most("coefficients", model.coefficients, limit)?;
        if let Some((matrices, variables)) = fused(&model) {
            model = Model { matrices, variables, fused_orders: model.program.orders.len().min(3), ..model };
            model.expect_at_most("numbers in a row", row_numbers(&model), MAX_WIDTH)?;
        }
        let signature = &kernel.signature;
        if model.inputs.len() != signature.inputs.len() || model.uniforms.len() != signature.uniform_numbers {
            return Err(kernel.mismatch());
        }
        model.rows = shapes::rows(&model)?;
        let tables: Vec<View<'_>> = model.tables.iter().map(Data::view).collect();
        validate_types(kernel, signature.tables, &tables)?;
        // A model is not a block program, so its rows count as one column.
        let block_width = 1;
        for (operand, table) in signature.tables.iter().zip(&tables) {
            validate_table(kernel, operand, table, block_width)?;
        }
        drop(tables);
        if model.program.has_groups {
            shapes::divide_observations(&mut model)?;
        }
        if model.fused_orders == 0 {
            model.staged_plan()?;
        }
        Ok(model)
    }

    /// The kernel's next input. It is a fault unless that takes numbers of this type, and `count` of them if that is
    /// given.
    fn next_input(&mut self, ty: ElementType, count: Option<usize>) -> Option<&'static Operand> {
        let kernel = self.model.program.orders[0].kernel;
        let bound = if self.model.program.has_groups { &[Access::Read, Access::Slice][..] } else { &[Access::Read] };
        let has_count = |operand: &Operand, count| bound.contains(&operand.access) && operand.count() == count;
        let matches =
            |operand: &&Operand| ty.stands_for(operand.ty) && count.is_none_or(|count| has_count(operand, count));
        let operand = kernel.signature.inputs.get(self.model.inputs.len()).filter(matches);
        if operand.is_none() {
            self.error.get_or_insert(kernel.mismatch());
        }
        operand
    }

    /// Gives a variable the terms of its binding.
    fn bind(&mut self, variable: usize, binding: Binding<'a>) -> Result<(), Fault> {
        match (&binding.terms[..], &binding.offset) {
            ([Kind::Fixed(_)], Some(_)) => return Err(String::from("fixed data takes no offset").into()),
            ([Kind::Linear { x, .. }], Some(offset)) if x.view().shape().len() == 2 => {
                if let (Some(rows), Some(offsets)) = (own_rows(x), own_rows(offset))
                    && rows != offsets
                {
                    return Err(format!("its design matrix has {rows} rows, and its offset has {offsets}").into());
                }
            }
            _ => {}
        }
        for term in binding.into_terms() {
            let addend = match term {
                Kind::Linear { x, first } => self.linear(variable, x, first)?,
                Kind::Sparse { arrays, width, first } => {
                    self.take_indices(&arrays, first.saturating_add(width))?;
                    Addend::Sparse(sparse_term(&arrays, width, first)?)
                }
                Kind::Indexed { levels, count, first } => {
                    self.take_indices(std::slice::from_ref(&levels), first.saturating_add(count))?;
                    Addend::Sparse(indexed_term(&levels, count, first)?)
                }
                Kind::Free(index) => Addend::Free(index),
                Kind::Fixed(data) => Addend::Fixed(self.add_array(variable, &[], data)),
            };
            self.model.predictors[variable].addends.push(addend);
        }
        Ok(())
    }

    /// A linear term. Its design matrix is added to the arrays unless another term has the same one.
    fn linear(&mut self, variable: usize, x: Data<'a>, first: usize) -> Result<Addend, String> {
        let view = x.view();
        let &[_, width] = view.shape() else {
            return Err(format!("its design matrix has shape {:?}, but must be [rows, columns]", view.shape()));
        };
        let is_observed = self.model.predictors[variable].bounds.is_some();
        let is_known = |known: &Array<'_>| {
            let is_matrix = known.operand.is_none() && known.dims.len() == 1;
            is_matrix && known.is_observed == is_observed && is_same(&known.data.view(), &view)
        };
        let known = self.model.arrays.iter().position(is_known);
        drop(view);
        Ok(Addend::Linear { array: known.unwrap_or_else(|| self.add_array(variable, &[width], x)), first, width })
    }

    /// Notes where the arrays of a sparse term are, and checks how many coefficients it needs.
    fn take_indices(&mut self, arrays: &[Data<'_>], coefficients: usize) -> Result<(), Error> {
        self.model.has_resident_indices |= arrays.iter().any(|array| array.view().is_resident());
        self.model.expect_at_most("coefficients", coefficients, MAX_COEFFICIENTS)
    }

    /// Adds a variable's design matrix or offset to the model's arrays, and gives its position.
    fn add_array(&mut self, variable: usize, dims: &[usize], data: Data<'a>) -> usize {
        let name = self.model.program.variables[variable];
        let is_observed = self.model.predictors[variable].bounds.is_some();
        self.model.arrays.push(Array { name, dims: dims.into(), data, is_observed, operand: None });
        self.model.arrays.len() - 1
    }

    /// Notes a fault in a variable's binding, unless there is an earlier one.
    fn refuse(&mut self, variable: usize, cause: String) {
        let Program { name: kernel, variables, .. } = self.model.program;
        self.error.get_or_insert(Error::InvalidBinding { kernel, argument: variables[variable], cause });
    }
}

/// Whether a pass can run an order's kernel on arguments that were validated against `first`, and sum what it gives.
fn suits_a_pass(order: &Order, first: &Signature) -> bool {
    let own = &order.kernel.signature;
    let has_same_arguments = own.inputs == first.inputs && own.tables == first.tables;
    let can_be_summed = |output: &Operand| output.ty == ElementType::F64 && output.access == Access::Write;
    let columns: usize = own.outputs.iter().map(Operand::count).sum();
    let has_value_and_derivatives = columns == 1 + order.derivatives.len();
    has_same_arguments && !own.is_block() && own.outputs.iter().all(can_be_summed) && has_value_and_derivatives
}

/// The bindings as the fused pass takes them, if it can: each is at most one linear or free term and one fixed term.
fn fused(model: &Model<'_>) -> Option<(Vec<Matrix>, Vec<Variable>)> {
    if model.program.has_groups {
        return None;
    }
    let mut matrices: Vec<Matrix> = Vec::new();
    let mut variables = Vec::new();
    for predictor in &model.predictors {
        let mut variable = Variable::default();
        for addend in &predictor.addends {
            match (addend, variable.term) {
                (&Addend::Fixed(array), _) if variable.offset.is_none() => variable.offset = Some(array),
                (&Addend::Free(index), Term::Fixed) => variable.term = Term::Free(index),
                (&Addend::Linear { array, first, width }, Term::Fixed) => {
                    let matrix = matrices.iter().position(|known| known.array == array).unwrap_or(matrices.len());
                    if matrix == matrices.len() {
                        let column = matrices.last().map_or(0, |last| last.column + last.width.next_multiple_of(PANEL));
                        matrices.push(Matrix { array, width, column });
                    }
                    variable.term = Term::Linear { matrix, first };
                }
                _ => return None,
            }
        }
        variables.push(variable);
    }
    Some((matrices, variables))
}

/// The length of an array's first axis, unless the array is broadcast over the rows.
fn own_rows(data: &Data<'_>) -> Option<usize> {
    data.view().shape().first().copied().filter(|&rows| rows != 1)
}

/// The bits of a host array's only element.
fn lone_number(view: &View<'_>) -> Option<u64> {
    if view.is_resident() || view.layout.len() != 1 {
        return None;
    }
    // SAFETY: the view has exactly this element, in host memory, and a binding's elements are `f64`.
    Some(unsafe { view.origin().cast::<u64>().read() })
}

/// Whether two views are of the same elements, in the same order and the same location.
fn is_same(a: &View<'_>, b: &View<'_>) -> bool {
    let stream = |view: &View<'_>| view.residence.map(|residence| std::ptr::from_ref(residence.stream));
    let has_same_start = a.origin() == b.origin() && stream(a) == stream(b);
    has_same_start && a.shape() == b.shape() && a.layout.strides == b.layout.strides
}
