//! `Model::check`: each pass between devices, against the sum of the rows, and against differences of the order below.

use ndarray::{Array1, ArrayD, arr0};
use rowjet_abi::ElementType;

use super::array::HostArray;
use super::differences::{Claim, Estimate};
use super::line::{Line, judge};
use super::model_rows::sum_of_rows;
use super::number::{Bits, Spacing, filler, label, magnitude};
use super::suspects::Suspects;
use super::{CheckError, Checked, devices};
use crate::array::{Input, View};
use crate::base::{Error, Evaluated};
use crate::device::Device;
use crate::model::{Data, LEAF_ROWS, Model, Order2, Viewable};

/// The most rows that are checked: four leaves and part of a fifth, which make an uneven tree and work for three threads.
const MOST_ROWS: usize = 4 * LEAF_ROWS + 515;

impl Model<'_> {
    /// Tests the model at these coefficients, on a copy of its first few thousand rows.
    ///
    /// Every pass must have the same bits on every available device, and its value must be the sum of the rows. The
    /// gradient, the Hessian and the Hessian-vector product are compared with differences of the order below.
    pub fn check(&self, coefficients: &(impl Input<f64> + ?Sized)) -> Result<Checked, CheckError> {
        let coefficients = self.vector("coefficients", &coefficients)?;
        let program = self.program.name;
        let rows = self.rows().min(MOST_ROWS);
        if rows == 0 {
            return Err(CheckError::NoRows { program });
        }
        let mut data_magnitude = 1.0_f64;
        let model = self.some_rows(0..rows)?.copied(|view| {
            let copy = HostArray::copy_of(view)?;
            data_magnitude = data_magnitude.max(magnitude(copy.floats()));
            Ok(Data::of(copy))
        })?;
        let mut checked = Checked::new(program, rows, Pass::ALL.map(Pass::name).into());
        if rows < self.rows() {
            checked.pass_over(format!("the last {} of {} rows", self.rows() - rows, self.rows()));
        }
        compare_values(&model, &coefficients, &mut checked)?;
        compare_devices(&model, &coefficients, &mut checked)?;
        compare_derivatives(&model, &coefficients, data_magnitude, &mut checked)?;
        Ok(checked)
    }
}

impl Viewable for HostArray {
    fn view(&self) -> View<'_> {
        HostArray::view(self)
    }
}

#[derive(Clone, Copy)]
enum Pass {
    Order0,
    Order1,
    Order2,
    HessianVector,
}

/// One field of what a pass returns.
struct Field {
    name: &'static str,
    numbers: ArrayD<f64>,
}

impl Pass {
    const ALL: [Pass; 4] = [Pass::Order0, Pass::Order1, Pass::Order2, Pass::HessianVector];

    fn name(self) -> &'static str {
        match self {
            Pass::Order0 => "order0",
            Pass::Order1 => "order1",
            Pass::Order2 => "order2",
            Pass::HessianVector => "hessian_vector",
        }
    }

    fn run(self, model: &Model<'_>, device: &Device, coefficients: &[f64]) -> Result<Evaluated<Vec<Field>>, Error> {
        let value = |value: f64| Field { name: "value", numbers: arr0(value).into_dyn() };
        let gradient = |gradient: Array1<f64>| Field { name: "gradient", numbers: gradient.into_dyn() };
        Ok(match self {
            Pass::Order0 => model.order0(device, coefficients)?.map(|sums| vec![value(sums.value)]),
            Pass::Order1 => {
                model.order1(device, coefficients)?.map(|sums| vec![value(sums.value), gradient(sums.gradient)])
            }
            Pass::Order2 => model.order2(device, coefficients)?.map(|sums| {
                let hessian = Field { name: "hessian", numbers: sums.hessian.into_dyn() };
                vec![value(sums.value), gradient(sums.gradient), hessian]
            }),
            Pass::HessianVector => {
                let direction: Vec<f64> = (0..coefficients.len()).map(filler).collect();
                let sums = model.hessian_vector(device, coefficients, &direction)?;
                sums.map(|sums| vec![Field { name: "product", numbers: sums.product.into_dyn() }])
            }
        })
    }
}

/// Holds the value of each pass to the sum of the rows.
fn compare_values(model: &Model<'_>, coefficients: &[f64], checked: &mut Checked) -> Result<(), CheckError> {
    let device = devices::reference()?;
    let expected = sum_of_rows(model, &device, coefficients)?;
    for pass in [Pass::Order0, Pass::Order1, Pass::Order2] {
        let value = &pass.run(model, &device, coefficients)?[0];
        let found = value.numbers[[]];
        if !same(found, expected) {
            return Err(CheckError::PassValue { program: model.program.name, pass: pass.name(), found, expected });
        }
        checked.confirm_reduction();
    }
    Ok(())
}

fn same(a: f64, b: f64) -> bool {
    ElementType::F64.same(a.to_bits(), b.to_bits())
}

/// Holds each pass on every device to that on the reference device.
fn compare_devices(model: &Model<'_>, coefficients: &[f64], checked: &mut Checked) -> Result<(), CheckError> {
    let program = model.program.name;
    let reference = devices::reference()?;
    let devices = devices::available(checked)?;
    for pass in Pass::ALL {
        let expected = pass.run(model, &reference, coefficients)?;
        for device in &devices {
            let Some(found) = devices::note(pass.run(model, device, coefficients), checked)? else { continue };
            for (ours, theirs) in expected.iter().zip(&*found) {
                let mut pairs = ours.numbers.iter().zip(&theirs.numbers).map(|(&a, &b)| [a, b]).enumerate();
                if let Some((position, values)) = pairs.find(|&(_, [a, b])| !same(a, b)) {
                    let output = label(ours.name, ours.numbers.shape(), position);
                    let placements = Box::new([expected.placement(), found.placement()]);
                    return Err(CheckError::PassDevices { program, pass: pass.name(), output, placements, values });
                }
            }
        }
    }
    Ok(())
}

/// One slope along a line that a pass gives.
#[derive(Clone, Copy)]
struct Slope {
    pass: Pass,
    /// Which entry of the gradient it is the slope of; `None` for the value.
    of_gradient: Option<usize>,
}

fn compare_derivatives(
    model: &Model<'_>,
    start: &[f64],
    data_magnitude: f64,
    checked: &mut Checked,
) -> Result<(), CheckError> {
    let device = devices::fastest_core()?;
    let mut slopes =
        vec![Slope { pass: Pass::Order1, of_gradient: None }, Slope { pass: Pass::Order2, of_gradient: None }];
    for pass in [Pass::Order2, Pass::HessianVector] {
        slopes.extend((0..start.len()).map(|entry| Slope { pass, of_gradient: Some(entry) }));
    }
    let differences = Differences { model, device: &device, slopes: &slopes };
    let order2_here = model.order2(&device, start)?;
    let values_here = differences.values(start)?;
    // A sum can swallow whatever is small beside its terms together.
    let others = magnitude(start.iter().copied().chain([data_magnitude, model.rows() as f64]));
    let spacing = Spacing::widest([ElementType::F64]);

    let mut suspects = Suspects::default();
    for line in Line::chosen(start.len(), checked) {
        let x = line.coordinate(start);
        let found = differences.slopes(line, start, &order2_here)?;
        // A model does not know whether its program rounds to whole numbers, so it allows for that.
        let claim = |number: usize| {
            let repeats = line.repeats(slopes[number].of_gradient);
            Claim { slope: found[number], x, value: values_here[number], spacing, others, rounds: true, repeats }
        };
        let refused = |_| vec![f64::NAN; slopes.len()];
        let slopes_at = |point: &[f64]| differences.slopes(line, point, &*model.order2(&device, point)?);
        let results_at = |point: &[f64]| Ok(vec![model.order0(&device, point)?.value; slopes.len()]);
        let verdicts = judge(
            (0..slopes.len()).map(claim).collect(),
            x,
            ElementType::F64,
            |step| differences.values(&line.moved(start, step)).unwrap_or_else(refused),
            |step| slopes_at(&line.moved(start, step)).unwrap_or_else(refused),
            |step| results_at(&line.moved(start, step)).unwrap_or_else(refused),
        );
        for (number, verdict) in verdicts.into_iter().enumerate() {
            let slope = slopes[number];
            let error = |estimate: Estimate| CheckError::PassDerivative {
                program: model.program.name,
                pass: slope.pass.name(),
                derivative: slope.name(line),
                found: found[number],
                expected: estimate.slope,
                error: estimate.error,
            };
            let is_along_a_direction = line == Line::Oblique || matches!(slope.pass, Pass::HessianVector);
            suspects.note(verdict, 1 + slope.of_gradient.iter().len(), is_along_a_direction, error);
            checked
                .count_verdict(verdict, || format!("{} in {}", slope.name(line), slope.pass.name()))
                .map_err(error)?;
        }
    }
    suspects.finish()
}

/// Computes a number for each of some slopes, at any coefficients.
struct Differences<'a> {
    model: &'a Model<'a>,
    device: &'a Device,
    slopes: &'a [Slope],
}

impl Differences<'_> {
    /// What each is the slope of.
    fn values(&self, point: &[f64]) -> Result<Vec<f64>, Error> {
        let order1 = self.model.order1(self.device, point)?;
        let value = |slope: &Slope| slope.of_gradient.map_or(order1.value, |entry| order1.gradient[entry]);
        Ok(self.slopes.iter().map(value).collect())
    }

    /// Each slope, as its pass gives it. `order2` is at the same point, and is passed in because it serves every line.
    fn slopes(&self, line: Line, point: &[f64], order2: &Order2) -> Result<Vec<f64>, Error> {
        let direction: Vec<f64> = (0..point.len()).map(|variable| line.component(variable)).collect();
        let order1 = self.model.order1(self.device, point)?;
        let hessian_vector = self.model.hessian_vector(self.device, point, &direction)?;
        let slope = |slope: &Slope| match (slope.pass, slope.of_gradient) {
            (Pass::Order2, None) => line.slope(&order2.gradient),
            (Pass::Order2, Some(entry)) => line.slope(order2.hessian.row(entry)),
            (_, None) => line.slope(&order1.gradient),
            (_, Some(entry)) => hessian_vector.product[entry],
        };
        Ok(self.slopes.iter().map(slope).collect())
    }
}

impl Slope {
    /// As in `∂²value/∂coefficients[0]∂coefficients[2]`.
    fn name(self, line: Line) -> String {
        let coefficient = |index: usize| format!("coefficients[{index}]");
        line.derivative(coefficient, |moved| match self.of_gradient {
            None => format!("∂value/∂{moved}"),
            Some(entry) => format!("∂²value/∂{}∂{moved}", coefficient(entry)),
        })
    }
}
