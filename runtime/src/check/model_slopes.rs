//! Comparing a model's derivatives with differences of the order below, along lines through its coefficients.

use rowjet_abi::ElementType;

use super::differences::{Claim, Estimate};
use super::line::{Line, judge};
use super::model::Pass;
use super::number::{Spacing, magnitude, spread};
use super::suspects::Suspects;
use super::{CheckError, Checked, devices};
use crate::base::Error;
use crate::device::Device;
use crate::model::{Addend, Model, SparseHessian, SparseOrder2};

/// The most coefficients of sparse terms that are moved, and whose derivatives are compared.
const MOST_SPARSE_COEFFICIENTS: usize = 256;

/// A group cannot be cut short. With more observations than this, only one line is tried.
const MOST_TERMS_FOR_AXES: usize = 1 << 16;

/// One slope along a line that a pass gives.
#[derive(Clone, Copy)]
struct Slope {
    pass: Pass,
    /// Which of the moved coefficients has the derivative that it is the slope of; `None` for the value.
    ///
    /// That derivative is the gradient's entry, or for the Hessian's derivative the Hessian's diagonal entry.
    of: Option<usize>,
}

pub(super) fn compare_derivatives(
    model: &Model<'_>,
    passes: &[Pass],
    coefficients: &[f64],
    data_magnitude: f64,
    checked: &mut Checked,
) -> Result<(), CheckError> {
    let device = devices::fastest_core()?;
    let moved = moved_coefficients(model, checked);
    let of_value = passes.iter().filter(|pass| matches!(pass, Pass::Order1 | Pass::Order2));
    let mut slopes: Vec<Slope> = of_value.map(|&pass| Slope { pass, of: None }).collect();
    for &pass in passes.iter().filter(|pass| !matches!(pass, Pass::Order0 | Pass::Order1)) {
        slopes.extend((0..moved.len()).map(|entry| Slope { pass, of: Some(entry) }));
    }
    let differences = Differences { model, device: &device, passes, slopes: &slopes, coefficients, moved: &moved };
    let start: Vec<f64> = moved.iter().map(|&coefficient| coefficients[coefficient]).collect();
    let start = &start[..];
    let order2_here = differences.order2(start)?;
    let values_here = differences.values(start)?;
    // A sum can swallow whatever is small beside its terms together.
    let terms = model.predictors.iter().map(|it| it.units(0..model.rows()).len()).fold(model.rows(), usize::max);
    let others = magnitude(coefficients.iter().copied().chain([data_magnitude, terms as f64]));
    let spacing = Spacing::widest([ElementType::F64]);

    let lines = if terms > MOST_TERMS_FOR_AXES && start.len() > 1 {
        checked.pass_over(format!("the coefficients one at a time, with {terms} observations, but moved all at once"));
        vec![Line::Oblique]
    } else {
        Line::chosen(start.len(), checked)
    };
    let mut suspects = Suspects::default();
    for line in lines {
        let x = line.coordinate(start);
        let found = differences.slopes(line, start, order2_here.as_ref())?;
        // A model does not know whether its program rounds to whole numbers, so it allows for that.
        let claim = |number: usize| {
            let repeats = line.repeats(slopes[number].by());
            Claim { slope: found[number], x, value: values_here[number], spacing, others, rounds: true, repeats }
        };
        let refused = |_| vec![f64::NAN; slopes.len()];
        let slopes_at = |point: &[f64]| differences.slopes(line, point, differences.order2(point)?.as_ref());
        let results_at = |point: &[f64]| Ok(vec![model.order0(&device, &differences.at(point))?.value; slopes.len()]);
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
                derivative: slope.name(line, &moved),
                found: found[number],
                expected: estimate.slope,
                error: estimate.error,
            };
            let is_product = matches!(slope.pass, Pass::HessianVector | Pass::HessianDerivative);
            // The Hessians of groups, and of a program that has only their products, are formed along directions.
            let is_made_of_products = slope.of.is_some() && model.program.orders.len() <= 2;
            suspects.note(
                verdict,
                1 + slope.by().count(),
                line == Line::Oblique || is_product || is_made_of_products,
                error,
            );
            checked
                .count_verdict(verdict, || format!("{} in {}", slope.name(line, &moved), slope.pass.name()))
                .map_err(error)?;
        }
    }
    suspects.finish()
}

/// All the coefficients; or if some term is sparse, those of the other terms and a few that the rows' sparse terms use.
fn moved_coefficients(model: &Model<'_>, checked: &mut Checked) -> Vec<usize> {
    if !model.is_sparse() {
        return (0..model.coefficients()).collect();
    }
    let mut sparse = Vec::new();
    let mut moved = Vec::new();
    for predictor in &model.predictors {
        for addend in &predictor.addends {
            match addend {
                Addend::Sparse(term) => {
                    sparse.extend(term.items(predictor.units(0..model.rows())).iter().map(|it| it.position as usize));
                }
                _ => moved.extend(addend.coefficients()),
            }
        }
    }
    sparse.sort_unstable();
    sparse.dedup();
    if sparse.len() > MOST_SPARSE_COEFFICIENTS {
        let left_out = sparse.len() - MOST_SPARSE_COEFFICIENTS;
        checked.pass_over(format!("differences by {left_out} of the {} sparse coefficients in use", sparse.len()));
    }
    moved.extend(spread(sparse.len(), MOST_SPARSE_COEFFICIENTS).map(|position| sparse[position]));
    moved.sort_unstable();
    moved.dedup();
    moved
}

/// Computes a number for each of some slopes. A *point* has a value for each of the moved coefficients.
struct Differences<'a> {
    model: &'a Model<'a>,
    device: &'a Device,
    passes: &'a [Pass],
    slopes: &'a [Slope],
    coefficients: &'a [f64],
    moved: &'a [usize],
}

impl Differences<'_> {
    /// All the coefficients at a point.
    fn at(&self, point: &[f64]) -> Vec<f64> {
        self.with_moved(self.coefficients.to_vec(), point.iter().copied())
    }

    fn with_moved(&self, mut vector: Vec<f64>, numbers: impl Iterator<Item = f64>) -> Vec<f64> {
        self.moved.iter().zip(numbers).for_each(|(&coefficient, number)| vector[coefficient] = number);
        vector
    }

    /// The result of a pass, if the model has that pass.
    fn run<R>(&self, pass: Pass, run: impl FnOnce() -> Result<R, Error>) -> Result<Option<R>, Error> {
        self.passes.contains(&pass).then(run).transpose()
    }

    fn order2(&self, point: &[f64]) -> Result<Option<SparseOrder2>, Error> {
        self.run(Pass::Order2, || Ok(self.model.order2_sparse(self.device, &self.at(point))?.into_inner()))
    }

    /// What each is the slope of.
    fn values(&self, point: &[f64]) -> Result<Vec<f64>, Error> {
        let order1 = self.model.order1(self.device, &self.at(point))?;
        let order2 = self.run(Pass::HessianDerivative, || self.order2(point))?.flatten();
        let value = |slope: &Slope| match (slope.pass, slope.of.map(|entry| self.moved[entry]), &order2) {
            (_, None, _) => order1.value,
            (Pass::HessianDerivative, Some(own), Some(order2)) => order2.hessian.get(own, own),
            (_, Some(own), _) => order1.gradient[own],
        };
        Ok(self.slopes.iter().map(value).collect())
    }

    /// Each slope, as its pass gives it. `order2` is at the same point, and is passed in because it serves every line.
    fn slopes(&self, line: Line, point: &[f64], order2: Option<&SparseOrder2>) -> Result<Vec<f64>, Error> {
        let Self { model, device, moved, .. } = *self;
        let at = self.at(point);
        let direction = self.with_moved(vec![0.0; at.len()], (0..point.len()).map(|entry| line.component(entry)));
        let order1 = model.order1(device, &at)?;
        let product = self.run(Pass::HessianVector, || model.hessian_vector(device, &at, &direction))?;
        let third = self.run(Pass::HessianDerivative, || model.hessian_derivative_sparse(device, &at, &direction))?;
        let along =
            |partial: &dyn Fn(usize) -> f64| line.slope(&moved.iter().map(|&it| partial(it)).collect::<Vec<_>>());
        let of_row = |hessian: &SparseHessian, own| match line {
            Line::Axis(axis) => hessian.get(own, moved[axis]),
            Line::Oblique => along(&|other| hessian.get(own, other)),
        };
        let slope = |slope: &Slope| match (slope.pass, slope.of.map(|entry| moved[entry])) {
            (Pass::Order2, None) => order2.map(|order2| along(&|own| order2.gradient[own])),
            (Pass::Order2, Some(own)) => order2.map(|order2| of_row(&order2.hessian, own)),
            (_, None) => Some(along(&|own| order1.gradient[own])),
            (Pass::HessianDerivative, Some(own)) => third.as_ref().map(|third| third.get(own, own)),
            (_, Some(own)) => product.as_ref().map(|product| product.product[own]),
        };
        Ok(self.slopes.iter().map(|own| slope(own).expect("only the model's passes have slopes")).collect())
    }
}

impl Slope {
    /// The moved coefficients that it is a derivative by, besides the line's.
    fn by(self) -> impl Iterator<Item = usize> {
        self.of.into_iter().chain(self.of.filter(|_| self.pass == Pass::HessianDerivative))
    }

    /// As in `∂²value/∂coefficients[0]∂coefficients[2]`.
    fn name(self, line: Line, moved: &[usize]) -> String {
        let coefficient = |entry: usize| format!("coefficients[{}]", moved[entry]);
        let order = ["", "²", "³"][self.by().count()];
        let by: String = self.by().map(|entry| format!("∂{}", coefficient(entry))).collect();
        line.derivative(coefficient, |along| format!("∂{order}value/{by}∂{along}"))
    }
}
