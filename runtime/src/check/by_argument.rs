//! Derivatives by argument, against differences of the order below.
//!
//! A table may have far too many entries to move each in turn. So all the arguments in `wrt` are taken as one vector, which
//! moves along a few [lines](Line).

use rowjet_abi::ElementType;

use super::array::HostArray;
use super::differences::{Claim, Estimate};
use super::host_call::{HostCall, Stored};
use super::kernel::{Place, Purpose, TestedKernel};
use super::line::{Line, judge};
use super::number::{Bits, Spacing, filler, label, labels, magnitude, spread};
use super::outcome::Reason;
use super::sample::Sample;
use super::suspects::Suspects;
use super::{Check, CheckError, Checked, devices};
use crate::device::Device;

/// The most numbers of one output whose slopes are judged along each line.
const SLOPES: usize = 32;

pub(super) fn compare(check: &Check<'_>, sample: &Sample, checked: &mut Checked) -> Result<(), CheckError> {
    for kernel in check.kernels.iter().filter(|kernel| kernel.is_by_argument()) {
        let rows = sample.size.len();
        let Some(lower) = with_order_below(kernel, check.kernels) else {
            checked.tally(Reason::NoOrderBelow, rows, || format!("those of {}", kernel.name()));
            continue;
        };
        let samples = [kernel, lower].map(|kernel| sample.for_kernel(kernel, None));
        let vector = Vector::new(check, &samples[0].one_element(kernel, 0));
        let comparison = Comparison::new(check, &vector, kernel, lower)?;
        let lines = Line::chosen(vector.len(), checked);
        for row in 0..rows {
            let upper = samples[0].one_element(kernel, row);
            let lower = samples[1].one_element(lower, row);
            let others = sample.magnitude.max(magnitude(upper.inputs.iter().flat_map(HostArray::floats)));
            let first = sample.one_element(&check.kernels[0], row);
            let row = Row { number: row, upper: &upper, lower: &lower, first: &first, others };
            let mut suspects = Suspects::default();
            for &line in &lines {
                comparison.judge_line(row, line, &mut suspects, checked)?;
            }
            suspects.finish()?;
        }
    }
    Ok(())
}

/// The kernel that gives what a kernel's derivatives are the slopes of.
fn with_order_below<'a>(kernel: &'a TestedKernel, all: &'a [TestedKernel]) -> Option<&'a TestedKernel> {
    let with_purpose = |purpose| all.iter().find(|other| other.purpose == purpose);
    match kernel.purpose {
        Purpose::Order(_) | Purpose::VectorJacobian => Some(kernel),
        Purpose::Contraction(4) => with_purpose(Purpose::Contraction(3)).or(with_purpose(Purpose::Order(3))),
        Purpose::Contraction(order) => with_purpose(Purpose::Order(order - 1)),
        _ => None,
    }
}

/// The numbers of all the arguments that a kernel differentiates by, one argument after another.
struct Vector {
    fields: Vec<Field>,
}

struct Field {
    place: Place,
    name: &'static str,
    ty: ElementType,
    shape: Vec<usize>,
    /// The position in the vector of its first number.
    first: usize,
    len: usize,
}

impl Vector {
    /// From a call of one row.
    fn new(check: &Check<'_>, call: &HostCall<'_>) -> Self {
        let signature = call.kernel.takes();
        let mut vector = Self { fields: Vec::new() };
        for &place in call.kernel.by.iter().copied().flatten() {
            let (name, ty, shape) = match place {
                _ if vector.fields.iter().any(|field| field.place == place) => continue,
                Place::Input(at) => (signature.inputs[at].name, call.inputs[at].ty(), call.inputs[at].shape()),
                Place::Table(at) => (signature.tables[at].name, call.tables[at].ty(), call.tables[at].shape()),
                Place::Uniform(first) => {
                    let uniform = check.uniform_at(first);
                    (uniform.name, uniform.ty, uniform.dims)
                }
            };
            let len = shape.iter().product();
            vector.fields.push(Field { place, name, ty, shape: shape.into(), first: vector.len(), len });
        }
        vector
    }

    fn len(&self) -> usize {
        self.fields.last().map_or(0, |field| field.first + field.len)
    }

    fn field(&self, place: Place) -> &Field {
        self.fields.iter().find(|field| field.place == place).expect("each kernel has the same arguments in `wrt`")
    }

    fn label(&self, variable: usize) -> String {
        let field = self.fields.iter().find(|field| variable < field.first + field.len).expect("the variable exists");
        label(field.name, &field.shape, variable - field.first)
    }

    fn point(&self, call: &HostCall<'_>) -> Vec<f64> {
        let numbers =
            |field: &Field| (0..field.len).map(|at| call.float(field.place, field.ty, at)).collect::<Vec<_>>();
        self.fields.iter().flat_map(numbers).collect()
    }

    /// The position in the vector of one of an argument's numbers.
    fn position(&self, &(place, at): &(Place, usize)) -> usize {
        self.field(place).first + at
    }

    /// Sets one of a contraction's directions: 0 for `u` and 1 for `v`.
    fn set_direction(&self, call: &mut HostCall<'_>, which: usize, component: impl Fn(usize) -> f64) {
        let kernel = call.kernel;
        for &(of, direction) in kernel.direction_places.iter().skip(which * self.fields.len()).take(self.fields.len()) {
            let Field { ty, first, len, .. } = *self.field(of);
            (0..len).for_each(|at| call.set_float(direction, ty, at, component(first + at)));
        }
    }

    /// Puts a call's arguments at a point.
    fn set(&self, call: &mut HostCall<'_>, point: &[f64]) {
        for field in &self.fields {
            (0..field.len).for_each(|at| call.set_float(field.place, field.ty, at, point[field.first + at]));
        }
    }
}

/// One number that a kernel gives: a float of the result, differentiated by some variables or by none.
struct Number {
    float: usize,
    /// An argument, and a position among its numbers, for each variable.
    variables: Vec<(Place, usize)>,
}

/// One row's arguments, for the kernel under test, for the one with the order below, and for that of order 0.
#[derive(Clone, Copy)]
struct Row<'a> {
    number: usize,
    upper: &'a HostCall<'a>,
    lower: &'a HostCall<'a>,
    first: &'a HostCall<'a>,
    /// The largest finite magnitude among those arguments, or 1.
    others: f64,
}

/// How one kernel is checked.
struct Comparison<'a> {
    check: &'a Check<'a>,
    vector: &'a Vector,
    device: Device,
    kernel: &'a TestedKernel,
    lower: &'a TestedKernel,
    /// The label of each float of the result.
    floats: Vec<String>,
    /// The numbers of `lower` whose slopes are judged. A vector-Jacobian product has one slope, of the weighted sum of them.
    numbers: Vec<Number>,
}

impl<'a> Comparison<'a> {
    fn new(
        check: &'a Check<'a>,
        vector: &'a Vector,
        kernel: &'a TestedKernel,
        lower: &'a TestedKernel,
    ) -> Result<Self, CheckError> {
        let results = check.kernels[0].gives().results().iter().filter(|field| field.ty.is_float());
        let floats: Vec<String> = results.flat_map(|field| labels(field.name, field.dims)).collect();
        let orders = match kernel.purpose {
            Purpose::Order(order) => 0..order,
            // A Hessian's product is a vector, and the higher contractions are matrices.
            Purpose::Contraction(2) => 1..2,
            Purpose::Contraction(_) => 2..3,
            _ => 0..1,
        };
        let derivatives = lower.by.iter().copied().filter(|by| !by.is_empty());
        let mut numbers = Vec::new();
        for by in [&[][..]].into_iter().chain(derivatives).filter(|by| orders.contains(&by.len())) {
            let count = by.iter().map(|&place| vector.field(place).len).product::<usize>() * floats.len();
            let most = if kernel.purpose == Purpose::VectorJacobian { count } else { SLOPES };
            numbers.extend(spread(count, most).map(|position| Number::at(vector, by, position)));
        }
        numbers.sort_by_key(|number| number.variables.len());
        Ok(Self { check, vector, device: devices::fastest_core()?, kernel, lower, floats, numbers })
    }

    fn judge_line(
        &self,
        row: Row<'_>,
        line: Line,
        suspects: &mut Suspects,
        checked: &mut Checked,
    ) -> Result<(), CheckError> {
        let point = self.vector.point(row.upper);
        let mut upper = row.upper.clone();
        let mut lower = row.lower.clone();
        // A contraction's last direction is along the line. The other of a fourth is the same in the order below.
        if self.kernel.directions() == 2 {
            self.vector.set_direction(&mut upper, 0, filler);
            self.vector.set_direction(&mut lower, 0, filler);
        }
        if let Some(last) = self.kernel.directions().checked_sub(1) {
            self.vector.set_direction(&mut upper, last, |variable| line.component(variable));
        }
        let moved = |call: &mut HostCall<'_>, step: f64| {
            self.vector.set(call, &line.moved(&point, step));
            call.store_one_row(&self.device)
        };
        let mut values_at = |step| self.values(row.upper, moved(&mut lower, step).as_ref());
        let mut slopes_at = |step| self.slopes(line, moved(&mut upper, step).as_ref());
        let results_at = |step| self.results(row.upper, moved(&mut row.first.clone(), step).as_ref());
        let values = values_at(0.0);
        let slopes = slopes_at(0.0);

        let x = line.coordinate(&point);
        let types = || self.vector.fields.iter().map(|field| field.ty);
        let spacing = Spacing::widest(types().chain(self.kernel.gives().results().iter().map(|output| output.ty)));
        let narrowest = types().min_by_key(|ty| ty.size()).unwrap_or(ElementType::F64);
        let others = row.others.max(magnitude(point.iter().copied()));
        let claim = |number: usize| {
            let repeats = line.repeats(self.numbers[number].variables.iter().map(|it| self.vector.position(it)));
            let rounds = self.check.rounds;
            Claim { slope: slopes[number], x, value: values[number], spacing, others, rounds, repeats }
        };
        let claims = (0..slopes.len()).map(claim).collect();
        let verdicts = judge(claims, x, narrowest, values_at, slopes_at, results_at);

        let kernel = self.kernel.name();
        for (claim, verdict) in verdicts.into_iter().enumerate() {
            let name = || self.name(claim, line);
            let error = |estimate: Estimate| estimate.against(kernel, row.number, name(), slopes[claim]);
            let is_along_a_direction = line == Line::Oblique || self.kernel.directions() > 0;
            suspects.note(verdict, self.order(claim), is_along_a_direction, error);
            checked
                .count_verdict(verdict, || format!("{} in row {} of {kernel}", name(), row.number))
                .map_err(error)?;
        }
        Ok(())
    }

    /// What the claims are the slopes of. `stored` is `None` if the row was refused.
    fn values(&self, upper: &HostCall<'_>, stored: Option<&Stored>) -> Vec<f64> {
        let read =
            |number: &Number| stored.and_then(|stored| self.read(self.lower, stored, number)).unwrap_or(f64::NAN);
        if (self.kernel.purpose, self.lower.purpose) == (Purpose::Contraction(4), Purpose::Order(3)) {
            return self.numbers.iter().map(|number| self.contract(number, filler, read)).collect();
        }
        self.for_each_claim(upper, self.numbers.iter().map(read))
    }

    /// The result that each claim is a derivative of, from what the kernel of order 0 stored.
    fn results(&self, upper: &HostCall<'_>, stored: Option<&Stored>) -> Vec<f64> {
        let arrays = stored.iter().flat_map(|stored| &stored.outputs).filter(|array| array.ty().is_float());
        let floats: Vec<f64> = arrays.flat_map(HostArray::floats).collect();
        let result = |number: &Number| floats.get(number.float).copied().unwrap_or(f64::NAN);
        self.for_each_claim(upper, self.numbers.iter().map(result))
    }

    /// Takes a value for each of `numbers`, and sums them with the cotangents if the kernel has any.
    fn for_each_claim(&self, upper: &HostCall<'_>, values: impl Iterator<Item = f64>) -> Vec<f64> {
        if self.kernel.purpose != Purpose::VectorJacobian {
            return values.collect();
        }
        let declared = self.check.kernels[0].takes().inputs.len();
        let cotangents = upper.inputs[declared..].iter().flat_map(HostArray::floats);
        vec![values.zip(cotangents).map(|(value, cotangent)| value * cotangent).sum()]
    }

    /// The claims themselves.
    fn slopes(&self, line: Line, stored: Option<&Stored>) -> Vec<f64> {
        let read =
            |number: &Number| stored.and_then(|stored| self.read(self.kernel, stored, number)).unwrap_or(f64::NAN);
        let along_the_line = |number: &Number| self.contract(number, |variable| line.component(variable), read);
        match self.kernel.purpose {
            Purpose::VectorJacobian => vec![along_the_line(&Number { float: 0, variables: Vec::new() })],
            // Its direction is the line, so the product is the slope.
            Purpose::Contraction(_) => self.numbers.iter().map(read).collect(),
            _ => self.numbers.iter().map(along_the_line).collect(),
        }
    }

    /// The derivative of a number along a direction, from the partials of the next order that `read` gives.
    fn contract(&self, number: &Number, direction: impl Fn(usize) -> f64, read: impl Fn(&Number) -> f64) -> f64 {
        let mut derivative = Number { float: number.float, variables: number.variables.clone() };
        let mut slope = 0.0;
        for field in &self.vector.fields {
            // A variable that does not move adds nothing, even with an infinite slope.
            for at in (0..field.len).filter(|at| direction(field.first + at) != 0.0) {
                derivative.variables.push((field.place, at));
                slope += direction(field.first + at) * read(&derivative);
                derivative.variables.pop();
            }
        }
        slope
    }

    /// The order of the derivative that a claim is.
    fn order(&self, claim: usize) -> usize {
        self.numbers[claim].variables.len() + self.kernel.directions().max(1)
    }

    /// One of the numbers that a kernel has stored for a row. Its variables may be in any order.
    fn read(&self, kernel: &TestedKernel, stored: &Stored, number: &Number) -> Option<f64> {
        let mut results = kernel.by.iter().zip(&stored.outputs);
        if number.variables.is_empty() {
            let values = results.filter(|(by, array)| by.is_empty() && array.ty().is_float());
            return values.flat_map(|(_, array)| array.floats()).nth(number.float);
        }
        results.find_map(|(by, array)| {
            let mut unused = Some(&number.variables).filter(|variables| variables.len() == by.len())?.clone();
            let position = by.iter().try_fold(number.float, |outer, &place| {
                let (_, at) = unused.remove(unused.iter().position(|&(own, _)| own == place)?);
                Some(outer * self.vector.field(place).len + at)
            })?;
            Some(array.float(position))
        })
    }

    /// As in `∂²value/∂w[0]∂w[3]`.
    fn name(&self, claim: usize, line: Line) -> String {
        let Number { float, variables } = &self.numbers[claim];
        let is_weighted = self.kernel.purpose == Purpose::VectorJacobian;
        let output = if is_weighted { "(u·value)" } else { &self.floats[*float] };
        let order = ["", "", "²", "³", "⁴"].get(self.order(claim)).unwrap_or(&"");
        let label = |variable| self.vector.label(self.vector.position(variable));
        let mut earlier: String = variables.iter().map(|variable| format!("∂{}", label(variable))).collect();
        if self.kernel.directions() == 2 {
            earlier.push_str("∂u");
        }
        line.derivative(|axis| self.vector.label(axis), |moved| format!("∂{order}{output}/{earlier}∂{moved}"))
    }
}

impl Number {
    /// The one at a row-major position in the derivative by some arguments.
    fn at(vector: &Vector, by: &[Place], mut position: usize) -> Self {
        let mut variables = Vec::new();
        for &place in by.iter().rev() {
            let len = vector.field(place).len;
            variables.insert(0, (place, position % len));
            position /= len;
        }
        Self { float: position, variables }
    }
}
