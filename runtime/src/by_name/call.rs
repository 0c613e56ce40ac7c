//! A call by name: gathering its operands, and running it as generated code would.

use rowjet_abi::Access;

use super::arguments::{parameter, push_uniform, take_as};
use super::overlap::may_overlap;
use super::results::Destinations;
use super::taylor::{self, AnyDirections};
use super::{AnyView, AnyViewMut, Method, ParameterKind, Results, Runs, position};
use crate::array::{View, ViewMut};
use crate::base::{Error, Evaluated, Location, evaluated};
use crate::call::offset_count;
use crate::device::Device;
use crate::kernel::Plan;
use crate::reduce::{Part, Reduce};

const NO_REDUCTION: &str = "this method has no results that can be reduced";

/// One call of a [`Method`]. Element types are checked as each operand is given, and shapes when it runs.
#[derive(Debug)]
pub struct Call<'a> {
    method: &'static Method,
    /// One for each parameter. Those that are updated are borrowed exclusively.
    arguments: Vec<Option<AnyView<'a>>>,
    /// One for each field.
    outputs: Vec<Option<AnyViewMut<'a>>>,
    reduce: Option<Reduce>,
    directions: Option<AnyDirections<'a>>,
    control: Option<AnyView<'a>>,
    is_row_major: bool,
}

/// A call's arguments as its first kernel takes them.
#[derive(Default)]
pub(super) struct Operands<'a> {
    pub inputs: Vec<View<'a>>,
    pub tables: Vec<View<'a>>,
    pub uniforms: Vec<u64>,
    /// Each input that is updated, again as an output.
    updates: Vec<ViewMut<'a>>,
}

impl<'a> Call<'a> {
    pub(super) fn new(method: &'static Method) -> Self {
        let arguments = method.parameters.iter().map(|_| None).collect();
        let outputs = method.fields.iter().map(|_| None).collect();
        Self { method, arguments, outputs, reduce: None, directions: None, control: None, is_row_major: false }
    }

    /// Passes an argument that is only read.
    pub fn argument(&mut self, name: &str, view: AnyView<'a>) -> Result<&mut Self, Error> {
        self.pass(name, view, false)
    }

    /// Passes an argument that is updated in place.
    pub fn update(&mut self, name: &str, view: AnyViewMut<'a>) -> Result<&mut Self, Error> {
        self.pass(name, AnyView(view.0.0), true)
    }

    /// Has a field written to the caller's buffer.
    pub fn output(&mut self, name: &str, mut view: AnyViewMut<'a>) -> Result<&mut Self, Error> {
        let kernel = self.method.path();
        let position = position(kernel, "result", self.method.fields.iter().map(|field| field.name), name)?;
        let field = &self.method.fields[position];
        if matches!(self.method.runs, Runs::Laplacian(..)) {
            return Err(self.invalid(field.name, "an estimate always goes to new arrays on the host"));
        }
        take_as(kernel, field.name, field.element, &mut view.0.0)?;
        self.outputs[position] = Some(view);
        Ok(self)
    }

    /// Has the results reduced over the rows, and not stored. The method must be one that [can](Method::can_reduce).
    pub fn reduce(&mut self, reduce: Reduce) -> Result<&mut Self, Error> {
        if !self.method.can_reduce() {
            return Err(self.invalid("reduce", NO_REDUCTION));
        }
        self.reduce = Some(reduce);
        Ok(self)
    }

    /// Gives the directions of `taylor` or `laplacian`, as [`Directions::given`](crate::Directions::given) does.
    pub fn directions(&mut self, mut view: AnyView<'a>) -> Result<&mut Self, Error> {
        self.take_as_vector("directions", self.method.takes_directions(), &mut view)?;
        self.directions = Some(AnyDirections::Given(Box::new(view)));
        Ok(self)
    }

    /// Gives random directions, as [`Directions::rademacher`](crate::Directions::rademacher) does.
    pub fn rademacher(&mut self, seed: u64, count: usize) -> Result<&mut Self, Error> {
        if !self.method.takes_directions() {
            return Err(self.invalid("directions", "this method takes none"));
        }
        self.directions = Some(AnyDirections::Rademacher { seed, count });
        Ok(self)
    }

    /// Gives `laplacian` a guess at the Hessian's diagonal, as a control variate.
    pub fn control(&mut self, mut diagonal: AnyView<'a>) -> Result<&mut Self, Error> {
        self.take_as_vector("diagonal", self.method.takes_control(), &mut diagonal)?;
        self.control = Some(diagonal);
        Ok(self)
    }

    /// Has new arrays made row-major. By default each of their columns is contiguous, which is faster to write.
    pub fn row_major(&mut self) -> &mut Self {
        self.is_row_major = true;
        self
    }

    /// The shape of the batch: the broadcast of the arguments' batch shapes.
    pub fn batch(&self) -> Result<Vec<usize>, Error> {
        let mut operands = self.operands()?;
        match self.method.runs {
            Runs::Plan(plan) => Ok(operands.call(plan)?.0.batch().to_vec()),
            runs => taylor::batch(runs, &operands),
        }
    }

    /// Runs the call. Each field that has no [`output`](Self::output) goes to a new array in this location.
    pub fn run(mut self, device: &Device, location: Location) -> Result<Evaluated<Results>, Error> {
        let mut operands = self.operands()?;
        let mut destinations = Destinations::new(self.method, device, location, std::mem::take(&mut self.outputs));
        destinations.is_row_major = self.is_row_major;
        match self.method.runs {
            Runs::Plan(plan) => run_plan(plan, &mut operands, self.reduce, destinations),
            runs => taylor::run(runs, &operands, self.directions, self.control, destinations),
        }
    }

    /// Reduces the rows as those of a whole from `first_row` on. The default is the sum. It takes no outputs.
    pub fn part(self, device: &Device, first_row: u64) -> Result<Evaluated<Part>, Error> {
        self.expect_no_outputs("a part holds its own results")?;
        match self.method.runs {
            Runs::Plan(plan) if self.method.can_reduce() => {
                let mut operands = self.operands()?;
                let (call, mut updates) = operands.call(plan)?;
                call.part(device, self.reduce.unwrap_or(Reduce::SUM), first_row, &mut updates)
            }
            _ => Err(self.invalid("reduce", NO_REDUCTION)),
        }
    }

    /// Counts the true rows without storing them. The method must be one that [can](Method::can_count).
    ///
    /// It takes no outputs and no reduction.
    pub fn count(self, device: &Device) -> Result<Evaluated<u64>, Error> {
        self.expect_no_outputs("a count stores nothing")?;
        if self.reduce.is_some() {
            return Err(self.invalid("reduce", "a count is always of all the rows"));
        }
        match self.method.runs {
            Runs::Plan(plan) if self.method.can_count() => self.operands()?.call(plan)?.0.count(device),
            _ => Err(self.invalid("count", "only a method whose one result is a `bool` can count")),
        }
    }

    fn pass(&mut self, name: &str, mut view: AnyView<'a>, is_exclusive: bool) -> Result<&mut Self, Error> {
        let kernel = self.method.path();
        let position = parameter(kernel, self.method.parameters, name)?;
        let parameter = &self.method.parameters[position];
        if parameter.kind == ParameterKind::Updated && !is_exclusive {
            return Err(self.invalid(parameter.name, "it is updated in place, so it must be writable"));
        }
        take_as(kernel, parameter.name, parameter.element, &mut view.0)?;
        self.arguments[position] = Some(view);
        Ok(self)
    }

    fn expect_no_outputs(&self, cause: &str) -> Result<(), Error> {
        let given = self.outputs.iter().position(Option::is_some);
        given.map_or(Ok(()), |position| Err(self.invalid(self.method.fields[position].name, cause)))
    }

    fn take_as_vector(&self, name: &'static str, is_taken: bool, view: &mut AnyView<'_>) -> Result<(), Error> {
        let vector = self.method.vector().filter(|_| is_taken);
        let vector = vector.ok_or_else(|| self.invalid(name, "this method takes none"))?;
        take_as(self.method.path(), name, vector.element, &mut view.0)
    }

    /// Checks that every argument is there, and sorts them by kind. The result aliases `self`.
    fn operands(&self) -> Result<Operands<'a>, Error> {
        let kernel = self.method.kernel();
        let mut operands = Operands::default();
        for (parameter, argument) in self.method.parameters.iter().zip(&self.arguments) {
            let missing = || Error::MissingArgument { kernel: kernel.name, argument: parameter.name };
            let argument = argument.as_ref().ok_or_else(missing)?;
            match parameter.kind {
                ParameterKind::Uniform => push_uniform(kernel.name, parameter, &argument.0, &mut operands.uniforms)?,
                ParameterKind::Table => operands.tables.push(argument.clone().0),
                ParameterKind::Updated => {
                    let operand = kernel.signature.inputs.get(operands.inputs.len());
                    operand.filter(|operand| operand.access == Access::Update).ok_or_else(|| kernel.mismatch())?;
                    operands.inputs.push(argument.clone().0);
                    // SAFETY: it was passed exclusively, and is the input and the output of one updated operand.
                    operands.updates.push(unsafe { argument.clone().0.assume_exclusive() });
                }
                _ => operands.inputs.push(argument.clone().0),
            }
        }
        self.validate_overlap()?;
        Ok(operands)
    }

    /// Checks that nothing which is written shares memory with any other operand.
    fn validate_overlap(&self) -> Result<(), Error> {
        struct Used<'v> {
            name: &'static str,
            view: &'v View<'v>,
            is_written: bool,
        }
        let arguments = self.method.parameters.iter().zip(&self.arguments).filter_map(|(parameter, view)| {
            // A uniform is copied before anything is written.
            let view = &view.as_ref().filter(|_| parameter.kind != ParameterKind::Uniform)?.0;
            Some(Used { name: parameter.name, view, is_written: parameter.kind == ParameterKind::Updated })
        });
        let outputs = self.method.fields.iter().zip(&self.outputs);
        let outputs = outputs
            .filter_map(|(field, view)| Some(Used { name: field.name, view: &view.as_ref()?.0.0, is_written: true }));
        let directions = self.directions.as_ref().and_then(AnyDirections::given);
        let directions = directions.map(|view| Used { name: "directions", view: &view.0, is_written: false });
        let all = || arguments.clone().chain(outputs.clone());
        for written in all().filter(|used| used.is_written) {
            let overlaps = |other: &Used<'_>| {
                !std::ptr::addr_eq(other.view, written.view) && may_overlap(written.view, other.view)
            };
            let other = all().find(overlaps).map(|other| other.name);
            if let Some(other) = other.or(directions.as_ref().filter(|used| overlaps(used)).map(|used| used.name)) {
                return Err(
                    self.invalid(written.name, &format!("it is written to, and may share memory with `{other}`"))
                );
            }
        }
        Ok(())
    }

    fn invalid(&self, argument: &'static str, cause: &str) -> Error {
        Error::InvalidArgument { kernel: self.method.path(), argument, cause: cause.into() }
    }
}

impl<'a> Operands<'a> {
    /// The checked call, and the outputs that follow its results. It can be made only once.
    fn call(&mut self, plan: Plan) -> Result<(crate::call::Call<'_>, Vec<ViewMut<'a>>), Error> {
        let call = crate::call::Call::new(plan, &mut self.inputs, &self.tables, &self.uniforms)?;
        Ok((call, std::mem::take(&mut self.updates)))
    }
}

fn run_plan<'a>(
    plan: Plan,
    operands: &mut Operands<'a>,
    reduce: Option<Reduce>,
    mut destinations: Destinations<'a>,
) -> Result<Evaluated<Results>, Error> {
    let device = destinations.device;
    let signature = &plan.last().signature;
    let (call, updates) = operands.call(plan)?;
    let batch = reduce.map_or(call.batch(), |reduce| reduce.kept(call.batch()));
    let summed = signature.summed().len();
    // SAFETY: every view is last used before `destinations` is finished.
    let mut take = |name: &str, batch: &[usize], dims: &[usize]| unsafe { destinations.take(name, batch, dims) };

    let mut outputs = Vec::with_capacity(signature.outputs.len());
    for (position, result) in signature.results().iter().enumerate() {
        let batch = if position < summed { &[] } else { batch };
        outputs.push(take(result.name, batch, &call.arguments().output_dims(result))?);
    }
    outputs.extend(updates);

    let mut records = None;
    let placement = if let Some(reduce) = reduce {
        call.reduce(device, reduce, &mut outputs)?
    } else if signature.appended().is_empty() {
        call.run(device, &mut outputs)?
    } else {
        let counted = call.count_records(device, take("offsets", &[offset_count(batch)?], &[])?)?;
        let count = *records.insert(counted.records());
        let fields = signature.appended().iter().map(|field| take(field.name, &[&[count], field.dims].concat(), &[]));
        counted.fill(&mut fields.collect::<Result<Vec<_>, _>>()?, &mut outputs)?
    };
    Ok(evaluated(destinations.finish(records), placement))
}
