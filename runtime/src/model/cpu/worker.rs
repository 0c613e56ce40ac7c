//! One thread's part in a pass: from the rows of a leaf to its record.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::{__m256d, __m512d};
use std::ops::Range;

use super::panels::{Chains, Column, Panel, RUN, accumulate, predict};
use super::prefetch::Lines;
use super::vectors::Vector;
use crate::array::{Bound, walk};
use crate::base::CpuPath;
use crate::cpu::Tables;
use crate::kernel::{CpuRows, Refusal};
use crate::model::pass::Pass;
use crate::model::sums::{Derived, PANEL};
use crate::model::tiling::Tiling;
use crate::model::{Matrix, Source, Term, Variable};

pub(super) struct Worker<'a> {
    pass: &'a Pass<'a>,
    path: CpuPath,
    tiling: &'a Tiling,
    lines: Lines,
    tables: &'a Tables,
    /// Where the rows of a tile keep their long arrays.
    scratch: Vec<u64>,
    /// The staged rows, and one more panel of scratch.
    panels: Vec<Panel>,
    chains: Vec<Chains>,
    /// Each variable, and its step along the direction.
    values: Vec<Column>,
    steps: Vec<Column>,
    /// The kernel's input columns, with room for those of data that cannot be read in place; and its output columns.
    inputs: Vec<*const u8>,
    gathered: Vec<Column>,
    outputs: Vec<Column>,
    output_addresses: Vec<*mut u8>,
}

impl<'a> Worker<'a> {
    /// The processor must have `path`.
    pub fn new(pass: &'a Pass<'a>, path: CpuPath, tables: &'a Tables) -> Self {
        let tiling = pass.plan.tiling(PANEL);
        let columns = |count: usize| vec![[0.0; RUN]; count];
        let data_columns =
            |source: &Source| if let Source::Array(array) = *source { pass.array(array).columns() } else { 0 };
        Self {
            pass,
            path,
            tiling,
            lines: Lines::new(pass),
            tables,
            scratch: vec![0; pass.kernel.signature.scratch_bytes * pass.kernel.cpu.lanes / size_of::<u64>()],
            panels: vec![Panel::ZERO; pass.plan.columns / PANEL + 1],
            chains: vec![Chains::default(); tiling.tiles.len()],
            values: columns(pass.model.variables.len()),
            steps: columns(pass.model.variables.len()),
            inputs: Vec::new(),
            gathered: columns(pass.model.inputs.iter().map(data_columns).sum()),
            outputs: columns(pass.outputs()),
            output_addresses: Vec::new(),
        }
    }

    /// Writes the record of some rows, or stops at the first that is refused.
    pub fn leaf(&mut self, rows: Range<usize>, record: &mut [u64]) -> Result<(), Refusal> {
        self.chains.fill(Chains::default());
        // SAFETY: the processor has the worker's path.
        unsafe {
            match self.path {
                #[cfg(target_arch = "x86_64")]
                CpuPath::Avx2 => self.avx2(rows),
                #[cfg(target_arch = "x86_64")]
                CpuPath::Avx512 => self.avx512(rows),
                _ => self.runs::<[f64; 4], [f64; 4]>(rows),
            }?;
        }
        let Tiling { starts, chains, .. } = self.tiling;
        let chain = |&number: &u32| {
            let (tile, within) = (number as usize / (PANEL * PANEL), number as usize % (PANEL * PANEL));
            self.chains[tile].0.as_flattened()[within]
        };
        for (entry, own) in record.iter_mut().zip(starts.windows(2)) {
            *entry = chains[own[0] as usize..own[1] as usize].iter().map(chain).fold(0.0, |sum, x| sum + x).to_bits();
        }
        Ok(())
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,fma")]
    fn avx2(&mut self, rows: Range<usize>) -> Result<(), Refusal> {
        // SAFETY: this function has those instructions.
        unsafe { self.runs::<__m256d, __m256d>(rows) }
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,fma,avx512f,avx512dq,avx512vl,avx512bw")]
    fn avx512(&mut self, rows: Range<usize>) -> Result<(), Refusal> {
        // SAFETY: this function has those instructions.
        unsafe { self.runs::<__m256d, __m512d>(rows) }
    }

    /// # Safety
    ///
    /// The processor must have the instructions of both vectors.
    #[inline(always)]
    unsafe fn runs<Four: Vector, Widest: Vector>(&mut self, rows: Range<usize>) -> Result<(), Refusal> {
        for first in rows.clone().step_by(RUN) {
            let run = first..rows.end.min(first + RUN);
            self.stage(&run);
            // SAFETY: as the caller promises.
            unsafe { self.form_variables::<Four>(&run) };
            self.evaluate(&run)?;
            self.derive();
            let (scaled, panels) = self.panels.split_last_mut().expect("there is a panel of scratch");
            let (tiles, one) = (&self.tiling.tiles, self.pass.plan.one);
            let fetch = self.lines.in_parts(2 * tiles.len(), run.end);
            // SAFETY: as the caller promises.
            unsafe { accumulate::<Widest>((tiles, &mut self.chains), panels, run.len(), one, scaled, fetch) };
        }
        Ok(())
    }

    /// Copies the design matrices' rows.
    #[inline(always)]
    fn stage(&mut self, run: &Range<usize>) {
        for &Matrix { array, width, column } in &self.pass.model.matrices {
            let view = self.pass.array(array).view;
            let strides = [view.stride(0), view.stride(1)];
            for (panel, first) in self.panels[column / PANEL..].iter_mut().zip((0..width).step_by(PANEL)) {
                let from = view.origin().wrapping_offset(run.start as isize * strides[0] + first as isize * strides[1]);
                // SAFETY: these rows and columns are the matrix's own.
                unsafe { panel.fill(from.cast(), strides, run.len(), PANEL.min(width - first)) };
            }
        }
    }

    /// It is unsafe as [`predict`] is.
    #[inline(always)]
    unsafe fn form_variables<Four: Vector>(&mut self, run: &Range<usize>) {
        let (pass, mut offsets) = (self.pass, [0.0; RUN]);
        let variables = pass.model.variables.iter().zip(&mut self.values).zip(&mut self.steps);
        for ((&Variable { term, offset }, values), steps) in variables {
            for (vector, into) in [(&pass.coefficients, &mut *values), (&pass.direction, steps)] {
                match term {
                    // A pass without a direction has no steps.
                    _ if vector.len() < pass.coefficients.len() => {}
                    Term::Linear { matrix, first } => {
                        let Matrix { width, column, .. } = pass.model.matrices[matrix];
                        // SAFETY: as the caller promises.
                        unsafe { predict::<Four>(&self.panels[column / PANEL..], &vector[first..first + width], into) };
                    }
                    Term::Free(index) => into.fill(vector[index]),
                    Term::Fixed => {}
                }
            }
            match (term, offset) {
                (_, None) => {}
                (Term::Fixed, Some(array)) => gather(pass.array(array), 0, run, values),
                (_, Some(array)) => {
                    gather(pass.array(array), 0, run, &mut offsets);
                    (0..RUN).for_each(|row| values[row] += offsets[row]);
                }
            }
            let last = values[run.len() - 1];
            values[run.len()..].fill(last);
        }
    }

    /// Runs the kernel. A short run is padded with its last row, so the padding is refused only if that row is.
    fn evaluate(&mut self, run: &Range<usize>) -> Result<(), Refusal> {
        let pass = self.pass;
        let mut gathered = self.gathered.iter_mut();
        self.inputs.clear();
        for position in pass.kernel.cpu_input_order() {
            match pass.model.inputs[position] {
                Source::Variables(variables) => {
                    self.inputs.extend(variables.iter().map(|&variable| self.values[variable].as_ptr().cast::<u8>()));
                }
                Source::Array(array) => {
                    let array = pass.array(array);
                    let in_place = run.len() == RUN && array.stride_from_last(0) == array.view.size() as isize;
                    self.inputs.extend((0..array.columns()).zip(&mut gathered).map(|(column, scratch)| {
                        if in_place {
                            return array.column(column).wrapping_add(run.start * array.view.size()).cast_const();
                        }
                        gather(array, column, run, scratch);
                        scratch.as_ptr().cast()
                    }));
                }
            }
        }
        self.output_addresses.clear();
        self.output_addresses.extend(self.outputs.iter_mut().map(|column| column.as_mut_ptr().cast::<u8>()));
        let tiles = CpuRows {
            scratch: self.scratch.as_mut_ptr().cast(),
            count: run.len().next_multiple_of(pass.kernel.cpu.lanes),
            uniforms: &pass.uniforms,
            tables: &self.tables.tables,
            slice_lengths: &self.tables.slice_lengths,
            inputs: &self.inputs,
            outputs: &self.output_addresses,
            width: 1,
            first_column: 0,
        };
        // SAFETY: the processor has the path. The model's arguments match the kernel, whose outputs are all `f64`, and
        // each column above has a whole run of contiguous elements.
        unsafe { pass.kernel.cpu.for_path(self.path)(&tiles) }
            .map_err(|refusal| Refusal { row: run.start + refusal.row.min(run.len() - 1), ..refusal })
    }

    /// Completes the staged rows.
    #[inline(always)]
    fn derive(&mut self) {
        let mut product;
        for (column, derived) in (self.pass.plan.first_derived..).zip(&self.pass.plan.derived) {
            let numbers = match derived {
                Derived::One => &[1.0; RUN],
                Derived::Output(output) => &self.outputs[*output],
                Derived::Product(pairs) => {
                    product = [0.0; RUN];
                    for (hessian, steps) in pairs.iter().map(|&(output, by)| (&self.outputs[output], &self.steps[by])) {
                        (0..RUN).for_each(|row| product[row] = hessian[row].mul_add(steps[row], product[row]));
                    }
                    &product
                }
            };
            for (row, &number) in self.panels[column / PANEL].0.iter_mut().zip(numbers) {
                row[column % PANEL] = number;
            }
        }
    }
}

/// Copies a run of one of an array's columns, of elements of any size, and pads it with its last.
fn gather(array: Bound<'_>, column: usize, run: &Range<usize>, into: &mut Column) {
    let (size, stride, into) = (array.view.size(), array.stride_from_last(0), into.as_mut_ptr().cast::<u8>());
    // SAFETY: the rows are the array's own, and a column has room for a whole run of the largest element.
    unsafe {
        walk::copy(
            size,
            array.column(column).offset(run.start as isize * stride),
            stride,
            into,
            size as isize,
            run.len(),
        );
        walk::pad(size, into, run.len(), RUN);
    }
}
