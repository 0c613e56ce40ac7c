//! Models made from another, which `check` and the search for a row that is not finite work on.

use std::ops::Range;

use super::{Addend, Array, Data, Model, Predictor, Viewable};
use crate::array::View;
use crate::base::Error;
use crate::job::GREATEST_COST;

impl<'a> Model<'a> {
    /// The same bindings over some of the rows, with none of their data copied.
    pub(crate) fn some_rows(&self, rows: Range<usize>) -> Result<Model<'a>, Error> {
        let dropped = self.rows - rows.end;
        let mut data = Vec::new();
        for array in &self.arrays {
            let as_operand = array.view(self.program.orders[0].kernel)?;
            let has_rows = !array.is_observed && as_operand.shape().strip_suffix(&array.dims[..]) == Some(&[self.rows]);
            data.push(if has_rows {
                // The end is counted backwards, because the offsets of a ragged slice are one more than the rows.
                let end = array.data.view().shape()[0] - dropped;
                Data::of(SomeRows { data: array.data.clone(), rows: rows.start..end })
            } else {
                array.data.clone()
            });
        }
        let predictors = self.predictors.iter().map(|predictor| predictor.some_rows(rows.clone())).collect();
        Ok(Model { rows: rows.len(), ..self.with_parts(data, self.tables.clone(), predictors) })
    }

    /// The same model, on the data that `copy` makes from each of its arrays and tables.
    pub(crate) fn copied<'b>(
        &self,
        mut copy: impl FnMut(&View<'_>) -> Result<Data<'b>, Error>,
    ) -> Result<Model<'b>, Error> {
        let data = self.arrays.iter().map(|array| copy(&array.data.view())).collect::<Result<_, _>>()?;
        let tables = self.tables.iter().map(|table| copy(&table.view())).collect::<Result<_, _>>()?;
        // Only costly rows are divided between threads, whose bits are to be compared.
        Ok(Model { least_cost: GREATEST_COST, has_resident_indices: false, ..self.with_data(data, tables) })
    }

    /// The same model, with other data for each of its arrays and tables.
    fn with_data<'b>(&self, data: Vec<Data<'b>>, tables: Vec<Data<'b>>) -> Model<'b> {
        self.with_parts(data, tables, self.predictors.clone())
    }

    pub(super) fn with_parts<'b>(
        &self,
        data: Vec<Data<'b>>,
        tables: Vec<Data<'b>>,
        predictors: Vec<Predictor>,
    ) -> Model<'b> {
        let array = |(array, data): (&Array<'_>, Data<'b>)| Array {
            name: array.name,
            dims: array.dims.clone(),
            data,
            is_observed: array.is_observed,
            operand: array.operand,
        };
        Model {
            program: self.program.clone(),
            rows: self.rows,
            coefficients: self.coefficients,
            arrays: self.arrays.iter().zip(data).map(array).collect(),
            predictors,
            fused_orders: self.fused_orders,
            matrices: self.matrices.clone(),
            variables: self.variables.clone(),
            inputs: self.inputs.clone(),
            tables,
            uniforms: self.uniforms.clone(),
            free_uniforms: self.free_uniforms.clone(),
            has_resident_indices: self.has_resident_indices,
            least_cost: self.least_cost,
            plans: Default::default(),
            staged_plan: Default::default(),
        }
    }
}

impl Predictor {
    /// The arrays of a slice stay whole, and its bounds say which observations are left.
    fn some_rows(&self, rows: Range<usize>) -> Self {
        if let Some(bounds) = &self.bounds {
            return Self { addends: self.addends.clone(), bounds: Some(bounds[rows.start..=rows.end].to_vec()) };
        }
        let addend = |addend: &Addend| match addend {
            Addend::Sparse(term) => Addend::Sparse(term.without_rows(rows.start)),
            other => other.clone(),
        };
        Self { addends: self.addends.iter().map(addend).collect(), bounds: None }
    }
}

/// A range of the first axis of some data.
struct SomeRows<'a> {
    data: Data<'a>,
    rows: Range<usize>,
}

impl Viewable for SomeRows<'_> {
    fn view(&self) -> View<'_> {
        let whole = self.data.view();
        let layout = whole.rows(self.rows.clone()).layout;
        View { layout, ..whole }
    }
}
