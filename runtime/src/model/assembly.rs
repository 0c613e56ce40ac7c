//! Assembling a model from a program's bindings, and validating all that does not depend on the coefficients.

use rowjet_abi::{Access, CHECK_BITS, ElementType};

use super::binding::{Binding, Data, Kind};
use super::parts::{Array, FreeUniform, Matrix, Order, Program, Source, Term, Variable};
use super::sums::{PANEL, row_numbers};
use super::{MAX_WIDTH, Model};
use crate::array::{Input, Shape, Sparsity, View};
use crate::base::Error;
use crate::job::{validate_table, validate_types};
use crate::kernel::{Operand, Plan, Signature, Step};

/// A builder for a model. Generated code gives it the program's arguments in the order of their declaration.
pub struct Assembly<'a> {
    model: Model<'a>,
    /// The first fault so far.
    error: Option<Error>,
}

impl<'a> Assembly<'a> {
    /// `plans` are those of orders 0 to 2. `derivatives` has the sparsity of the outputs after the value, at orders 1
    /// and 2.
    pub fn new(
        name: &'static str,
        variables: &'static [&'static str],
        plans: [Plan; 3],
        derivatives: [&[Sparsity]; 2],
    ) -> Self {
        let order = |plan: Plan, patterns: &[Sparsity]| Order {
            kernel: plan.last(),
            derivatives: patterns.iter().flat_map(Sparsity::entries).copied().collect(),
        };
        let orders = [order(plans[0], &[]), order(plans[1], derivatives[0]), order(plans[2], derivatives[1])];
        let is_one_kernel = |plan: &Plan| matches!(plan.steps(), [Step::Compute(_)]);
        let signature = &orders[0].kernel.signature;
        let is_usable = plans.iter().all(is_one_kernel) && orders.iter().all(|order| suits_a_pass(order, signature));
        let error = (!is_usable).then(|| orders[0].kernel.mismatch());
        let model = Model {
            program: Program { name, variables, orders },
            rows: 1,
            coefficients: 0,
            arrays: Vec::new(),
            matrices: Vec::new(),
            variables: vec![Variable::default(); variables.len()],
            inputs: Vec::new(),
            tables: Vec::new(),
            uniforms: Vec::new(),
            free_uniforms: Vec::new(),
            least_cost: 0,
            plans: Default::default(),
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
        self.model.arrays.push(Array { name: operand.name, dims, data, operand: Some(operand) });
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

    /// An argument that varies by row, whose numbers are these variables.
    pub fn bound(mut self, variables: &'static [usize], bindings: impl IntoIterator<Item = Binding<'a>>) -> Self {
        self.next_input(ElementType::F64, Some(variables.len()));
        for (&variable, binding) in variables.iter().zip(bindings) {
            match self.variable(self.model.program.variables[variable], binding) {
                Ok(bound) => self.model.variables[variable] = bound,
                Err(cause) => self.refuse(variable, cause),
            }
        }
        self.model.inputs.push(Source::Variables(variables));
        self
    }

    /// A uniform argument whose numbers are these variables.
    pub fn bound_uniform(mut self, variables: &[usize], bindings: impl IntoIterator<Item = Binding<'a>>) -> Self {
        for (&variable, Binding { kind, offset }) in variables.iter().zip(bindings) {
            let word = match kind {
                Kind::Free(index) if offset.is_none() => {
                    let position = self.model.uniforms.len();
                    self.model.free_uniforms.push(FreeUniform { position, coefficient: index });
                    self.model.variables[variable].term = Term::Free(index);
                    self.use_coefficients(index, 1);
                    // Each pass replaces this with the coefficient.
                    Some(0)
                }
                Kind::Fixed(data) if offset.is_none() => lone_number(&data.view()),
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
        validate_width(&model, "coefficients", model.coefficients)?;
        validate_width(&model, "numbers in a row", row_numbers(&model))?;
        let signature = &kernel.signature;
        if model.inputs.len() != signature.inputs.len() || model.uniforms.len() != signature.uniform_numbers {
            return Err(kernel.mismatch());
        }
        model.rows = broadcast_rows(&model.program, &model.arrays)?;
        let tables: Vec<View<'_>> = model.tables.iter().map(Data::view).collect();
        validate_types(kernel, signature.tables, &tables)?;
        // A model is not a block program, so its rows count as one column.
        let block_width = 1;
        for (operand, table) in signature.tables.iter().zip(&tables) {
            validate_table(kernel, operand, table, block_width)?;
        }
        drop(tables);
        Ok(model)
    }

    /// The kernel's next input. It is a fault unless that takes numbers of this type, and `count` of them if that is
    /// given.
    fn next_input(&mut self, ty: ElementType, count: Option<usize>) -> Option<&'static Operand> {
        let kernel = self.model.program.orders[0].kernel;
        let has_count = |operand: &Operand, count| operand.access == Access::Read && operand.count() == count;
        let matches =
            |operand: &&Operand| ty.stands_for(operand.ty) && count.is_none_or(|count| has_count(operand, count));
        let operand = kernel.signature.inputs.get(self.model.inputs.len()).filter(matches);
        if operand.is_none() {
            self.error.get_or_insert(kernel.mismatch());
        }
        operand
    }

    /// The variable that a binding describes, or what is wrong with the binding.
    fn variable(&mut self, name: &'static str, Binding { kind, offset }: Binding<'a>) -> Result<Variable, String> {
        let (term, offset) = match kind {
            Kind::Fixed(_) if offset.is_some() => return Err("fixed data takes no offset".into()),
            Kind::Fixed(data) => (Term::Fixed, Some(data)),
            Kind::Free(index) => {
                self.use_coefficients(index, 1);
                (Term::Free(index), offset)
            }
            Kind::Linear { x, first } => {
                let matrix_rows = own_rows(&x);
                let offset_rows = offset.as_ref().and_then(own_rows);
                let matrix = self.add_matrix(name, x)?;
                if let Some(matrix_rows) = matrix_rows
                    && let Some(offset_rows) = offset_rows
                    && matrix_rows != offset_rows
                {
                    return Err(format!("its design matrix has {matrix_rows} rows, and its offset has {offset_rows}"));
                }
                self.use_coefficients(first, self.model.matrices[matrix].width);
                (Term::Linear { matrix, first }, offset)
            }
        };
        Ok(Variable { term, offset: offset.map(|data| self.add_array(name, &[], data)) })
    }

    /// The position of a design matrix, which is added unless another variable has the same one.
    fn add_matrix(&mut self, name: &'static str, x: Data<'a>) -> Result<usize, String> {
        let Model { matrices, arrays, .. } = &self.model;
        let view = x.view();
        let &[_, width] = view.shape() else {
            return Err(format!("its design matrix has shape {:?}, but must be [rows, columns]", view.shape()));
        };
        if let Some(known) = matrices.iter().position(|known| is_same(&arrays[known.array].data.view(), &view)) {
            return Ok(known);
        }
        drop(view);
        let column = matrices.last().map_or(0, |last| last.column.saturating_add(last.width.next_multiple_of(PANEL)));
        let array = self.add_array(name, &[width], x);
        self.model.matrices.push(Matrix { array, width, column });
        Ok(self.model.matrices.len() - 1)
    }

    /// Adds a design matrix or an offset to the model's arrays, and gives its position.
    fn add_array(&mut self, name: &'static str, dims: &[usize], data: Data<'a>) -> usize {
        self.model.arrays.push(Array { name, dims: dims.into(), data, operand: None });
        self.model.arrays.len() - 1
    }

    /// Notes that a binding uses `count` coefficients from `first` on.
    fn use_coefficients(&mut self, first: usize, count: usize) {
        self.model.coefficients = self.model.coefficients.max(first.saturating_add(count));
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

fn validate_width(model: &Model<'_>, what: &'static str, count: usize) -> Result<(), Error> {
    if count > MAX_WIDTH {
        return Err(Error::ModelTooWide { kernel: model.program.name, what, count, limit: MAX_WIDTH });
    }
    Ok(())
}

/// The length of an array's first axis, unless the array is broadcast over the rows.
fn own_rows(data: &Data<'_>) -> Option<usize> {
    data.view().shape().first().copied().filter(|&rows| rows != 1)
}

/// The rows that all arrays broadcast to.
fn broadcast_rows(program: &Program, arrays: &[Array<'_>]) -> Result<usize, Error> {
    let kernel = program.name;
    // The name and the rows of the first array that is not broadcast.
    let mut known: Option<(&str, usize)> = None;
    for array in arrays {
        let view = array.view(program.orders[0].kernel)?;
        let rows = match view.shape().strip_suffix(&array.dims[..]) {
            Some([] | [1]) => continue,
            Some(&[rows]) => rows,
            _ => {
                let shape = view.shape().to_vec();
                return Err(Error::ColumnShape { kernel, argument: array.name, shape, dims: array.dims.to_vec() });
            }
        };
        let (first, expected) = *known.get_or_insert((array.name, rows));
        if rows != expected {
            return Err(Error::Broadcast {
                kernel,
                first,
                first_shape: vec![expected],
                second: array.name,
                second_shape: vec![rows],
            });
        }
    }
    let rows = known.map_or(1, |(_, rows)| rows);
    // A refusal is one word, which has the row's number and the number of the check that failed.
    let row_bits = u64::BITS - CHECK_BITS;
    if rows >> row_bits == 0 { Ok(rows) } else { Err(Error::TooLarge { shape: vec![rows] }) }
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
