//! `Model::check`: each pass between devices, against the sum of the rows, and against differences of the order below.

use ndarray::{Array1, ArrayD, arr0};
use rowjet_abi::ElementType;

use super::array::HostArray;
use super::model_rows::sum_of_rows;
use super::model_slopes::compare_derivatives;
use super::number::{Bits, filler, label, magnitude};
use super::{CheckError, Checked, devices};
use crate::array::{Input, View};
use crate::base::{Error, Evaluated};
use crate::device::Device;
use crate::model::{Data, LEAF_ROWS, Model, SparseHessian, Viewable};

/// The most rows that are checked: four leaves and part of a fifth, which make an uneven tree and work for three threads.
const MOST_ROWS: usize = 4 * LEAF_ROWS + 515;

/// Groups are checked up to the one that brings their observations to so many.
const MOST_OBSERVATIONS: usize = 1 << 15;

impl Model<'_> {
    /// Tests the model at these coefficients, on a copy of its first few thousand rows.
    ///
    /// Every pass must have the same bits on every available device, and its value must be the sum of the rows. The
    /// gradient, the Hessian and the products with second and third derivatives are compared with differences of the
    /// order below.
    pub fn check(&self, coefficients: &(impl Input<f64> + ?Sized)) -> Result<Checked, CheckError> {
        let coefficients = self.vector("coefficients", &coefficients)?;
        let program = self.program.name;
        let observations = |rows| self.predictors.iter().map(|it| it.units(0..rows).len()).max().unwrap_or(0);
        let most_rows = self.rows().min(MOST_ROWS);
        let rows = (0..most_rows).find(|&rows| observations(rows) >= MOST_OBSERVATIONS).unwrap_or(most_rows);
        if rows == 0 {
            return Err(CheckError::NoRows { program });
        }
        let mut data_magnitude = 1.0_f64;
        let model = self.some_rows(0..rows)?.copied(|view| {
            let copy = HostArray::copy_of(view)?;
            data_magnitude = data_magnitude.max(magnitude(copy.floats()));
            Ok(Data::of(copy))
        })?;
        let passes = Pass::of(&model);
        let mut checked = Checked::new(program, rows, passes.iter().map(|pass| pass.name()).collect());
        if rows < self.rows() {
            checked.pass_over(format!("the last {} of {} rows", self.rows() - rows, self.rows()));
        }
        if model.order() >= 2 && !passes.contains(&Pass::Order2) {
            checked.pass_over("the Hessian, which is too large to form".into());
        }
        compare_values(&model, &passes, &coefficients, &mut checked)?;
        compare_devices(&model, &passes, &coefficients, &mut checked)?;
        compare_derivatives(&model, &passes, &coefficients, data_magnitude, &mut checked)?;
        Ok(checked)
    }
}

impl Viewable for HostArray {
    fn view(&self) -> View<'_> {
        HostArray::view(self)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pass {
    Order0,
    Order1,
    Order2,
    HessianVector,
    HessianDerivative,
}

/// One field of what a pass returns.
struct Field {
    name: &'static str,
    numbers: ArrayD<f64>,
}

impl Pass {
    /// Those that a model has.
    fn of(model: &Model<'_>) -> Vec<Pass> {
        let has_hessian = model.is_fused(2) || model.hessian_pattern().is_ok();
        let mut passes = vec![Pass::Order0, Pass::Order1];
        passes.extend(has_hessian.then_some(Pass::Order2));
        passes.extend((model.order() >= 2).then_some(Pass::HessianVector));
        passes.extend((has_hessian && model.order() >= 3).then_some(Pass::HessianDerivative));
        passes
    }

    pub fn name(self) -> &'static str {
        match self {
            Pass::Order0 => "order0",
            Pass::Order1 => "order1",
            Pass::Order2 => "order2",
            Pass::HessianVector => "hessian_vector",
            Pass::HessianDerivative => "hessian_derivative",
        }
    }

    fn run(self, model: &Model<'_>, device: &Device, coefficients: &[f64]) -> Result<Evaluated<Vec<Field>>, Error> {
        let value = |value: f64| Field { name: "value", numbers: arr0(value).into_dyn() };
        let gradient = |gradient: Array1<f64>| Field { name: "gradient", numbers: gradient.into_dyn() };
        let entries =
            |hessian: SparseHessian| Field { name: "values", numbers: Array1::from(hessian.values).into_dyn() };
        let direction: Vec<f64> = (0..coefficients.len()).map(filler).collect();
        Ok(match self {
            Pass::Order0 => model.order0(device, coefficients)?.map(|sums| vec![value(sums.value)]),
            Pass::Order1 => {
                model.order1(device, coefficients)?.map(|sums| vec![value(sums.value), gradient(sums.gradient)])
            }
            Pass::Order2 if model.is_sparse() => model
                .order2_sparse(device, coefficients)?
                .map(|sums| vec![value(sums.value), gradient(sums.gradient), entries(sums.hessian)]),
            Pass::HessianDerivative => {
                model.hessian_derivative_sparse(device, coefficients, &direction)?.map(|sums| vec![entries(sums)])
            }
            Pass::Order2 => model.order2(device, coefficients)?.map(|sums| {
                let hessian = Field { name: "hessian", numbers: sums.hessian.into_dyn() };
                vec![value(sums.value), gradient(sums.gradient), hessian]
            }),
            Pass::HessianVector => {
                let sums = model.hessian_vector(device, coefficients, &direction)?;
                sums.map(|sums| vec![Field { name: "product", numbers: sums.product.into_dyn() }])
            }
        })
    }
}

/// Holds the value of each pass to the sum of the rows.
fn compare_values(
    model: &Model<'_>,
    passes: &[Pass],
    coefficients: &[f64],
    checked: &mut Checked,
) -> Result<(), CheckError> {
    let device = devices::reference()?;
    let expected = sum_of_rows(model, &device, coefficients)?;
    for &pass in passes.iter().filter(|pass| matches!(pass, Pass::Order0 | Pass::Order1 | Pass::Order2)) {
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
fn compare_devices(
    model: &Model<'_>,
    passes: &[Pass],
    coefficients: &[f64],
    checked: &mut Checked,
) -> Result<(), CheckError> {
    let program = model.program.name;
    let reference = devices::reference()?;
    let devices = devices::available(checked)?;
    for &pass in passes {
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
