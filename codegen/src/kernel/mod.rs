//! One generated function of a program, and what it takes and gives.

pub mod library;
mod operands;
mod program;
mod purpose;
mod support;
mod survey;

use std::sync::Arc;

use rowjet_abi::{Length, Streaming};

pub use operands::{Operands, length_source};
pub use program::Program;
pub use purpose::{DirectionSource, Purpose, Taylor};
pub use support::{ModelKernels, Service};

use crate::base::number::Scalar;
use crate::base::signature::{Argument, ArgumentKind, Field};
use crate::kernel::library::Library;
use crate::schedule::strips::{self, Hardware};
use crate::schedule::{Staged, branches};

/// A program at one order, or one of its contractions, for one element type.
pub struct Kernel {
    pub(crate) name: String,
    /// What its names in GPU code start with; no other kernel of the same declarations has it.
    pub(crate) symbol: String,
    pub(crate) purpose: Purpose,
    pub(crate) shared: Arc<Shared>,
    pub(crate) arguments: Vec<Argument>,
    pub(crate) outputs: Vec<Output>,
    /// Whether a row can be refused. The number of the failed check is then the schedule's last result.
    pub(crate) checked: bool,
    pub(crate) operations: usize,
    pub(crate) staged: Staged,
    pub(crate) library: Arc<Library>,
    /// The field of each of `record_outputs`.
    pub(crate) records: Vec<Field>,
    pub(crate) record_outputs: Vec<Output>,
    /// If it pushes records, the kernels that run in its place: the count, and then the fill.
    pub(crate) plan: Vec<Kernel>,
}

/// What the kernels of one instance of a program have in common.
pub struct Shared {
    pub program: String,
    /// How many of a kernel's arguments are the program's own. Directions and cotangents follow them.
    pub declared_arguments: usize,
    pub element: Option<Scalar>,
    /// The label of each number; or if derivatives are by argument, the name of each argument.
    pub variables: Vec<String>,
    /// Whether derivatives have the shapes of their arguments, because `wrt` names a table or a slice.
    pub is_by_argument: bool,
    /// The position of each argument that is differentiated by, in the order of `wrt`.
    pub wrt: Vec<usize>,
    pub result: Differentiated,
    pub record: Differentiated,
    pub messages: Vec<String>,
    /// The argument that Taylor directions move.
    pub vector: Option<usize>,
    /// Whether the program rounds to whole numbers, so that its value may be a staircase.
    pub rounds: bool,
    pub doubts: Vec<crate::lower::Doubt>,
}

/// The floating-point numbers of the result or of one record, which are what has derivatives.
pub struct Differentiated {
    pub labels: Vec<String>,
    /// Whether they are a lone number, so that derivatives need no index for it.
    pub is_scalar: bool,
}

/// A field of the result or of a record, a block of derivatives, or the new value of a `&mut` argument; they come in
/// that order.
#[derive(Clone, Debug)]
pub struct Output {
    pub(crate) field: Field,
    pub(crate) rank: Option<usize>,
    pub(crate) entries: Option<Vec<Entry>>,
    pub(crate) updates: Option<usize>,
    /// For a derivative by argument, the position of each argument that it is by. It has their shapes, one after another,
    /// after an axis over the result's floats if there are several.
    pub(crate) by: Vec<usize>,
    /// The axes of the field that are as long as a table or a slice. They are 0 in the field.
    pub(crate) lengths: Vec<Length>,
    /// `None` if each of its numbers is a root of the schedule.
    pub(crate) streaming: Option<Streaming>,
    /// Whether every call sums it over the rows. Such outputs come before all others.
    pub(crate) is_summed: bool,
}

/// Which derivative a column holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub(crate) output: usize,
    pub(crate) variables: Vec<usize>,
}

impl Kernel {
    /// The name of its method in generated code, such as `order2` or `hessian_vector`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Which of the types in `types(..)` it is for.
    pub fn element(&self) -> Option<Scalar> {
        self.shared.element
    }

    /// The program's arguments, then the directions of a contraction.
    pub fn arguments(&self) -> &[Argument] {
        &self.arguments
    }

    /// What it computes.
    pub fn outputs(&self) -> &[Output] {
        &self.outputs
    }

    /// The fields of the records that a row pushes and then their blocks of derivatives, with the dimensions of one
    /// record; none for most programs.
    pub fn records(&self) -> &[Field] {
        &self.records
    }

    /// What each of [`records`](Self::records) holds.
    pub fn record_outputs(&self) -> &[Output] {
        &self.record_outputs
    }

    /// Each number that is differentiated by, in the order of `wrt`: `x`, `beta[2]`. If `wrt` names a table or a
    /// slice, these are whole arguments instead: see [`Output::by`].
    pub fn variables(&self) -> &[String] {
        &self.shared.variables
    }

    /// The position among the [`arguments`](Self::arguments) of each that is differentiated by, in the order of `wrt`.
    pub fn wrt(&self) -> &[usize] {
        &self.shared.wrt
    }

    /// Each floating-point number of the result, which is what is differentiated: `value`, `value[1]`.
    pub fn differentiated(&self) -> &[String] {
        &self.shared.result.labels
    }

    /// Each floating-point number of a record, which is differentiated too: `found`, `found_x[1]`.
    pub fn differentiated_in_records(&self) -> &[String] {
        &self.shared.record.labels
    }

    /// Operations for one row, counting a builtin call as one, an fma as two and a loop's body once.
    pub fn operations(&self) -> usize {
        self.operations
    }

    /// The arguments of one kind, each with its position among all.
    pub(crate) fn arguments_of(&self, kind: ArgumentKind) -> impl Iterator<Item = (usize, &Field)> {
        self.arguments
            .iter()
            .enumerate()
            .filter(move |(_, argument)| argument.kind() == kind)
            .map(|(at, a)| (at, &a.field))
    }

    /// The output and the position within it of each result of the row's schedule, short of the check. The need of each
    /// extent follows that.
    pub(crate) fn columns(&self) -> Vec<(usize, usize)> {
        let columns = |(at, output): (usize, &Output)| (0..output.roots()).map(move |position| (at, position));
        self.outputs.iter().enumerate().flat_map(columns).collect()
    }

    /// Whether its batch is a block of rows by columns, with arguments that vary along only one of them.
    pub(crate) fn is_block(&self) -> bool {
        self.operands().signature().is_block()
    }

    /// Whether a row keeps arrays in memory of its own.
    pub(crate) fn has_memory(&self) -> bool {
        !self.staged.row.slots.is_empty() || !self.staged.row.extents.is_empty()
    }

    /// If it pushes records, the output that says where each row's records start.
    pub(crate) fn offsets(&self) -> Option<&Output> {
        self.plan.first().map(|count| &count.outputs[0])
    }

    /// The kernels that are printed for it, and that run in turn.
    pub(crate) fn printed(&self) -> &[Kernel] {
        if self.plan.is_empty() { std::slice::from_ref(self) } else { &self.plan }
    }

    /// Schedules its row for a whole warp, if that shares out most of the work. The row must have no branches yet,
    /// since one that holds a term of a sum would keep its loop from taking strips.
    pub(crate) fn add_warp_row(&mut self, library: &Library) {
        if self.supports(Service::WarpRows) {
            let stripped = strips::mine(&self.staged.row, Hardware::Warp, |op| library.size_of(op));
            self.staged.warp_row = stripped.filter(|it| it.is_mostly_shared).map(|it| it.schedule);
        }
    }

    /// Has its rows skip work of at least this cost where they do not need it. The library must have all that they call.
    pub(crate) fn add_branches(&mut self, library: &Library, least_cost: u64) {
        let printed = if self.plan.is_empty() { std::slice::from_mut(self) } else { &mut self.plan };
        printed.iter_mut().for_each(|kernel| branches::add(&mut kernel.staged.row, library, least_cost));
    }

    /// How many of its outputs, the last ones, are updates in place.
    pub(crate) fn updates(&self) -> usize {
        self.outputs.iter().filter(|output| output.updates.is_some()).count()
    }

    /// Whether its one output is a `bool`, whose true rows can be counted.
    #[doc(hidden)]
    pub fn is_countable(&self) -> bool {
        self.operands().signature().is_countable()
    }

    /// The name in messages: `weibull::order2`, `lt::order0::<f32>`.
    pub(crate) fn path(&self) -> String {
        let element = self.element().map_or(String::new(), |element| format!("::<{element}>"));
        format!("{}::{}{element}", self.shared.program, self.name)
    }
}

impl std::fmt::Debug for Kernel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Kernel").field(&self.path()).finish()
    }
}

impl Differentiated {
    pub fn new<'f>(fields: impl IntoIterator<Item = &'f Field>) -> Differentiated {
        let floats: Vec<&Field> = fields.into_iter().filter(|field| field.ty.is_float()).collect();
        let labels = floats.iter().flat_map(|field| (0..field.count()).map(|position| field.label(position)));
        Differentiated { labels: labels.collect(), is_scalar: matches!(floats[..], [only] if only.dims.is_empty()) }
    }

    pub fn len(&self) -> usize {
        self.labels.len()
    }

    pub fn is_empty(&self) -> bool {
        self.labels.is_empty()
    }
}

impl Output {
    /// One that holds values, and not derivatives.
    pub(crate) fn values(field: Field) -> Output {
        Output {
            field,
            rank: Some(0),
            entries: None,
            updates: None,
            by: Vec::new(),
            lengths: Vec::new(),
            streaming: None,
            is_summed: false,
        }
    }

    /// How many of the schedule's roots are its numbers.
    pub(crate) fn roots(&self) -> usize {
        if self.streaming.is_some() { 0 } else { self.field.count() }
    }

    /// For a derivative by argument, the position of each argument that it is by; and otherwise none.
    ///
    /// It has the shapes of those arguments in turn, after an axis over [`Kernel::differentiated`] unless the result is one
    /// number. The length of a table or a slice is 0 among the dimensions of its [`field`](Self::field).
    pub fn by(&self) -> &[usize] {
        &self.by
    }

    /// Whether every call sums it over the rows, as it does a gradient by a table.
    pub fn is_summed(&self) -> bool {
        self.is_summed
    }

    /// Its name, type and dimensions. A block of derivatives has one dimension, its entries.
    pub fn field(&self) -> &Field {
        &self.field
    }

    /// The position of the `&mut` argument whose new value this is.
    pub fn updates(&self) -> Option<usize> {
        self.updates
    }

    /// How many variables index each entry: 0 for a field of the result, and `None` for chosen partials.
    pub fn rank(&self) -> Option<usize> {
        self.rank
    }

    /// For a block of derivatives, what each column holds: every distinct entry that is not structurally zero.
    pub fn entries(&self) -> Option<&[Entry]> {
        self.entries.as_deref()
    }
}

impl Entry {
    /// A position in [`Kernel::differentiated`], or for records in [`Kernel::differentiated_in_records`].
    pub fn output(&self) -> usize {
        self.output
    }

    /// Positions in [`Kernel::variables`], in ascending order.
    pub fn variables(&self) -> &[usize] {
        &self.variables
    }
}
