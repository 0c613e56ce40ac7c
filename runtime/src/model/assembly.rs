//! From a program's bindings to a model: everything that can be checked without coefficients is checked here.

use rowjet_abi::{Access, CHECK_BITS, ElementType};

use super::binding::{Binding, Data, Kind};
use super::sums::{PANEL, row_numbers};
use super::{MAX_WIDTH, Model};
use crate::array::{Input, Shape, Sparsity, View};
use crate::base::Error;
use crate::job::{pair_offsets, validate_table, validate_types};
use crate::kernel::{Kernel, Operand, Plan, Signature, Step};

/// Takes a program's arguments in the order of its declaration.
pub struct Assembly<'a> {
    model: Model<'a>,
    error: Option<Error>,
}

/// What a model needs of generated code.
#[derive(Clone)]
pub(crate) struct Program {
    pub name: &'static str,
    pub variables: &'static [&'static str],
    /// Orders 0, 1 and 2.
    pub orders: [Order; 3],
}

#[derive(Clone)]
pub(crate) struct Order {
    pub kernel: &'static Kernel,
    /// The variables that each output column after the value is a derivative by.
    pub derivatives: Vec<&'static [usize]>,
}

/// Data with a value of shape `dims` for each row, or one for all.
pub(crate) struct Array<'a> {
    pub name: &'static str,
    pub dims: Shape,
    pub data: Data<'a>,
    /// The kernel's input that it is passed for, unless it is a design matrix or an offset.
    pub(super) operand: Option<&'static Operand>,
}

/// A uniform number that is one of the coefficients.
#[derive(Clone)]
pub(crate) struct FreeUniform {
    /// Among the uniform numbers.
    pub position: usize,
    pub coefficient: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Matrix {
    pub array: usize,
    pub width: usize,
    /// Where it starts in a staged row: at a multiple of [`PANEL`].
    pub column: usize,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Variable {
    pub term: Term,
    /// The array that is added to the term, or that a fixed variable is. A uniform has none.
    pub offset: Option<usize>,
}

#[derive(Clone, Copy, Default)]
pub(crate) enum Term {
    Linear {
        matrix: usize,
        first: usize,
    },
    Free(usize),
    #[default]
    Fixed,
}

/// Where one of the kernel's inputs comes from.
#[derive(Clone)]
pub(crate) enum Source {
    Array(usize),
    /// The variable in each of its columns.
    Variables(&'static [usize]),
}

impl<'a> Assembly<'a> {
    /// `plans` are those of orders 0 to 2, and `derivatives` has the pattern of each block of derivatives at orders 1 and 2.
    pub fn new(
        name: &'static str,
        variables: &'static [&'static str],
        plans: [Plan; 3],
        derivatives: [&[Sparsity]; 2],
    ) -> Self {
        let order = |plan: Plan, blocks: &[Sparsity]| Order {
            kernel: plan.last(),
            derivatives: blocks.iter().flat_map(Sparsity::entries).copied().collect(),
        };
        let orders = [order(plans[0], &[]), order(plans[1], derivatives[0]), order(plans[2], derivatives[1])];
        let is_one_step = |plan: &Plan| matches!(plan.steps(), [Step::Compute(_)]);
        let suits =
            plans.iter().all(is_one_step) && orders.iter().all(|order| order.suits(&orders[0].kernel.signature));
        let error = (!suits).then(|| orders[0].kernel.mismatch());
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
                    self.model
                        .free_uniforms
                        .push(FreeUniform { position: self.model.uniforms.len(), coefficient: index });
                    self.model.variables[variable].term = Term::Free(index);
                    self.uses(index, 1);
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
        let widths = [("coefficients", model.coefficients), ("numbers in a row", row_numbers(&model))];
        if let Some((what, count)) = widths.into_iter().find(|&(_, count)| count > MAX_WIDTH) {
            return Err(Error::ModelTooWide { kernel: model.program.name, what, count, limit: MAX_WIDTH });
        }
        if model.inputs.len() != kernel.signature.inputs.len()
            || model.uniforms.len() != kernel.signature.uniform_numbers
        {
            return Err(kernel.mismatch());
        }
        model.rows = rows(&model.program, &model.arrays)?;
        let tables: Vec<View<'_>> = model.tables.iter().map(Data::view).collect();
        validate_types(kernel, kernel.signature.tables, &tables)?;
        kernel
            .signature
            .tables
            .iter()
            .zip(&tables)
            .try_for_each(|(operand, table)| validate_table(kernel, operand, table, 1))?;
        drop(tables);
        Ok(model)
    }

    /// The kernel's next input, if numbers of this type can be passed for it: `count` of them in a row, if that is known.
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

    fn variable(&mut self, name: &'static str, Binding { kind, offset }: Binding<'a>) -> Result<Variable, String> {
        let (term, offset) = match kind {
            Kind::Fixed(_) if offset.is_some() => return Err("fixed data takes no offset".into()),
            Kind::Fixed(data) => (Term::Fixed, Some(data)),
            Kind::Free(index) => {
                self.uses(index, 1);
                (Term::Free(index), offset)
            }
            Kind::Linear { x, first } => {
                let lengths = [Some(&x), offset.as_ref()].map(|data| data?.view().shape().first().copied());
                let matrix = self.matrix(name, x)?;
                if let [Some(rows @ (0 | 2..)), Some(own @ (0 | 2..))] = lengths
                    && rows != own
                {
                    return Err(format!("its design matrix has {rows} rows, and its offset has {own}"));
                }
                self.uses(first, self.model.matrices[matrix].width);
                (Term::Linear { matrix, first }, offset)
            }
        };
        Ok(Variable { term, offset: offset.map(|data| self.array(name, &[], data)) })
    }

    /// The position of a design matrix, which is added unless another variable has the same one.
    fn matrix(&mut self, name: &'static str, x: Data<'a>) -> Result<usize, String> {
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
        let array = self.array(name, &[width], x);
        self.model.matrices.push(Matrix { array, width, column });
        Ok(self.model.matrices.len() - 1)
    }

    fn array(&mut self, name: &'static str, dims: &[usize], data: Data<'a>) -> usize {
        self.model.arrays.push(Array { name, dims: dims.into(), data, operand: None });
        self.model.arrays.len() - 1
    }

    fn uses(&mut self, first: usize, count: usize) {
        self.model.coefficients = self.model.coefficients.max(first.saturating_add(count));
    }

    fn refuse(&mut self, variable: usize, cause: String) {
        let Program { name: kernel, variables, .. } = self.model.program;
        self.error.get_or_insert(Error::InvalidBinding { kernel, argument: variables[variable], cause });
    }
}

impl Order {
    /// Whether a pass can run this kernel on arguments that were checked against `first`, and sum what it gives.
    fn suits(&self, first: &Signature) -> bool {
        let own = &self.kernel.signature;
        let is_sum = |output: &Operand| output.ty == ElementType::F64 && output.access == Access::Write;
        let columns: usize = own.outputs.iter().map(Operand::count).sum();
        let has_same_arguments = own.inputs == first.inputs && own.tables == first.tables;
        has_same_arguments && !own.is_block() && own.outputs.iter().all(is_sum) && columns == 1 + self.derivatives.len()
    }
}

impl Array<'_> {
    /// The data as the kernel takes it.
    pub fn view(&self, kernel: &Kernel) -> Result<View<'_>, Error> {
        let mut view = self.data.view();
        if let Some(operand) = self.operand {
            pair_offsets(kernel, operand, &mut view)?;
        }
        Ok(view)
    }
}

/// The rows that all arrays broadcast to.
fn rows(program: &Program, arrays: &[Array<'_>]) -> Result<usize, Error> {
    let kernel = program.name;
    let mut longest: Option<(&str, usize)> = None;
    for array @ Array { name, dims, .. } in arrays {
        let view = array.view(program.orders[0].kernel)?;
        let rows = match view.shape().strip_suffix(&dims[..]) {
            Some([] | [1]) => continue,
            Some(&[rows]) => rows,
            _ => {
                return Err(Error::ColumnShape {
                    kernel,
                    argument: name,
                    shape: view.shape().to_vec(),
                    dims: dims.to_vec(),
                });
            }
        };
        let (first, expected) = *longest.get_or_insert((name, rows));
        if rows != expected {
            return Err(Error::Broadcast {
                kernel,
                first,
                first_shape: vec![expected],
                second: name,
                second_shape: vec![rows],
            });
        }
    }
    let rows = longest.map_or(1, |(_, rows)| rows);
    // A refused row's number shares a word with its check.
    if rows >> (u64::BITS - CHECK_BITS) == 0 { Ok(rows) } else { Err(Error::TooLarge { shape: vec![rows] }) }
}

/// The bits of a host array's only element.
fn lone_number(view: &View<'_>) -> Option<u64> {
    // SAFETY: the view has exactly this element, which is an `f64` in host memory.
    (!view.is_resident() && view.layout.len() == 1).then(|| unsafe { view.origin().cast::<u64>().read() })
}

fn is_same(a: &View<'_>, b: &View<'_>) -> bool {
    let stream = |view: &View<'_>| view.residence.map(|residence| std::ptr::from_ref(residence.stream));
    a.origin() == b.origin() && stream(a) == stream(b) && a.shape() == b.shape() && a.layout.strides == b.layout.strides
}
