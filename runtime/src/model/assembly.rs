//! From a program's bindings to a model: everything that can be checked without coefficients is checked here.

use super::binding::{Binding, Data, Kind};
use super::plan::{PANEL, row_numbers};
use super::{MAX_WIDTH, Model};
use crate::batch::{Batch, Bound};
use crate::call::Call;
use crate::generated::Compiled;
use crate::layout::Shape;
use crate::prepared::Prepared;
use crate::view::View;
use crate::{Error, Input, Sparsity};

/// Takes a program's arguments in the order of its declaration.
pub struct Assembly<'a> {
    model: Model<'a>,
    error: Option<Error>,
}

/// What a model needs of generated code.
pub(crate) struct Program {
    pub name: &'static str,
    pub variables: &'static [&'static str],
    /// Orders 0, 1 and 2.
    pub orders: [Order; 3],
}

pub(crate) struct Order {
    pub code: Prepared,
    /// The variables that each output column after the value is a derivative by.
    pub derivatives: Vec<&'static [usize]>,
}

/// Data with a value of shape `dims` for each row, or one for all.
pub(crate) struct Array<'a> {
    pub name: &'static str,
    pub dims: Shape,
    pub data: Data<'a>,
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
pub(crate) enum Source {
    Array(usize),
    /// The variable in each of its columns.
    Variables(&'static [usize]),
}

impl<'a> Assembly<'a> {
    /// `derivatives` has the pattern of each block of derivatives, at orders 1 and 2.
    pub fn new<K0: Compiled, K1: Compiled, K2: Compiled>(
        name: &'static str,
        variables: &'static [&'static str],
        derivatives: [&[Sparsity]; 2],
    ) -> Self {
        fn order<K: Compiled>(blocks: &[Sparsity]) -> Order {
            let derivatives = blocks.iter().flat_map(Sparsity::entries).copied().collect();
            Order { code: Prepared::of::<K>(), derivatives }
        }
        let orders = [order::<K0>(&[]), order::<K1>(derivatives[0]), order::<K2>(derivatives[1])];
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
        Self { model, error: None }
    }

    /// An argument that varies by row, and is not differentiated by.
    pub fn input<T: 'static>(mut self, input: impl Input<T> + Send + Sync + 'a) -> Self {
        let operand = &self.model.program.orders[0].code.kernel.inputs[self.model.inputs.len()];
        let array = self.array(operand.name, operand.dims, Data::new(input));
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
                    self.model.free_uniforms.push((self.model.uniforms.len(), index));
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
        let (kernel, limit) = (model.program.name, MAX_WIDTH);
        for (what, count) in [("coefficients", model.coefficients), ("numbers in a row", row_numbers(&model))] {
            if count > limit {
                return Err(Error::ModelTooWide { kernel, what, count, limit });
            }
        }
        model.rows = rows(kernel, &model.arrays)?;
        let call = Call { kernel: model.program.orders[0].code.kernel, inputs: &[], tables: &[], uniforms: &[] };
        for (operand, table) in call.kernel.tables.iter().zip(&model.tables) {
            call.check_table(operand, &table.view(), &[])?;
        }
        Ok(model)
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
        let (Model { matrices, arrays, .. }, view) = (&self.model, x.view());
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
        self.model.arrays.push(Array { name, dims: dims.into(), data });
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

/// The rows that all arrays broadcast to.
fn rows(kernel: &'static str, arrays: &[Array<'_>]) -> Result<usize, Error> {
    let mut longest: Option<(&str, usize)> = None;
    for Array { name, dims, data } in arrays {
        let view = data.view();
        let rows = match view.shape().strip_suffix(&dims[..]) {
            Some([] | [1]) => continue,
            Some(&[rows]) => rows,
            _ => {
                let (shape, dims) = (view.shape().to_vec(), dims.to_vec());
                return Err(Error::ColumnShape { kernel, argument: name, shape, dims });
            }
        };
        let (first, expected) = *longest.get_or_insert((name, rows));
        if rows != expected {
            let (first_shape, second_shape) = (vec![expected], vec![rows]);
            return Err(Error::Broadcast { kernel, first, first_shape, second: name, second_shape });
        }
    }
    Batch::new(&[longest.map_or(1, |(_, rows)| rows)], std::iter::empty::<Bound<'_>>()).map(|batch| batch.rows)
}

/// The bits of a host array's only element.
fn lone_number(view: &View<'_>) -> Option<u64> {
    // SAFETY: the view has exactly this element, which is an `f64` in host memory.
    (view.stream.is_none() && view.layout.len() == 1).then(|| unsafe { view.origin().cast::<u64>().read() })
}

fn is_same(a: &View<'_>, b: &View<'_>) -> bool {
    let stream = |view: &View<'_>| view.stream.map(std::ptr::from_ref);
    a.origin() == b.origin() && stream(a) == stream(b) && a.shape() == b.shape() && a.layout.strides == b.layout.strides
}
