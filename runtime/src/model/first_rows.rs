//! A model of the first rows of another, which `check` works on.

use super::{Array, Data, Model};
use crate::array::View;
use crate::base::Error;
use crate::job::GREATEST_COST;

impl Model<'_> {
    /// The same bindings over the first `rows` rows. `copy` makes the new model's data from each part of this one's.
    pub(crate) fn first_rows<'b>(
        &self,
        rows: usize,
        mut copy: impl FnMut(&View<'_>) -> Result<Data<'b>, Error>,
    ) -> Result<Model<'b>, Error> {
        let dropped = self.rows - rows;
        let mut arrays = Vec::new();
        for array in &self.arrays {
            let as_operand = array.view(self.program.orders[0].kernel)?;
            let has_rows = as_operand.shape().strip_suffix(&array.dims[..]) == Some(&[self.rows]);
            // Rows are dropped from the end, because the offsets of a ragged slice are one more than the rows.
            let view = array.data.view();
            let kept = if has_rows { view.rows(0..view.shape()[0] - dropped) } else { view.reborrow() };
            arrays.push(Array {
                name: array.name,
                dims: array.dims.clone(),
                data: copy(&kept)?,
                operand: array.operand,
            });
        }
        Ok(Model {
            program: self.program.clone(),
            rows,
            coefficients: self.coefficients,
            arrays,
            matrices: self.matrices.clone(),
            variables: self.variables.clone(),
            inputs: self.inputs.clone(),
            tables: self.tables.iter().map(|table| copy(&table.view())).collect::<Result<_, _>>()?,
            uniforms: self.uniforms.clone(),
            free_uniforms: self.free_uniforms.clone(),
            // Only costly rows are divided between threads, whose bits are to be compared.
            least_cost: GREATEST_COST,
            plans: Default::default(),
        })
    }
}
