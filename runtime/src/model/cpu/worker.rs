//! One thread's part in a pass: from the rows of a leaf to its partial result.
//!
//! Each *step* takes [`STEP_ROWS`] rows. It copies their design matrices, forms their variables, runs the program's
//! kernel on them, and adds their products to the leaf's running sums.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::{__m256d, __m512d};
use std::ops::Range;

use super::panels::{Column, PREFETCHES_PER_TILE, Panel, STEP_ROWS, TileSums, accumulate, predict};
use super::prefetch::CacheLines;
use super::vectors::Vector;
use crate::array::walk::Walk;
use crate::array::{Bound, Buffer};
use crate::base::{CpuPath, Error};
use crate::cpu::{Setup, Tables};
use crate::kernel::{CpuArray, CpuRows, Failure, Runner};
use crate::model::pass::Pass;
use crate::model::sums::{Derived, HessianTerm, PANEL};
use crate::model::tiling::Tiling;
use crate::model::{Matrix, Source, Term, Variable};

/// One thread's buffers, which it reuses for every leaf.
pub(super) struct Worker<'a> {
    pass: &'a Pass<'a>,
    path: CpuPath,
    tiling: &'a Tiling,
    cache_lines: CacheLines,
    tables: &'a Tables,
    runner: Runner<'a>,
    /// The staged rows, and then one panel of scratch memory.
    panels: Vec<Panel>,
    tile_sums: Vec<TileSums>,
    /// Each variable's values.
    values: Vec<Column>,
    /// Each variable's derivatives along the direction of a Hessian-vector product.
    tangents: Vec<Column>,
    /// Each of the kernel's inputs.
    inputs: Vec<CpuArray>,
    /// One for each input column, which is copied here if the kernel cannot read it where it is.
    gathered: Vec<Column>,
    /// The kernel's output columns, and those of each output.
    outputs: Vec<Column>,
    output_arrays: Vec<CpuArray>,
}

impl<'a> Worker<'a> {
    pub fn new(pass: &'a Pass<'a>, setup: &'a Setup, tables: &'a Tables) -> Result<Self, Error> {
        let tiling = pass.plan.tiling(PANEL);
        let columns = |count: usize| vec![[0.0; STEP_ROWS]; count];
        let input_columns = |source: &Source| match *source {
            Source::Array(array) => pass.array(array).columns(),
            Source::Variables(ref variables) => variables.len(),
        };
        Ok(Self {
            pass,
            path: setup.path,
            tiling,
            cache_lines: CacheLines::new(pass),
            tables,
            runner: setup.runner()?,
            panels: vec![Panel::ZERO; pass.plan.columns / PANEL + 1],
            tile_sums: vec![TileSums::default(); tiling.tiles.len()],
            values: columns(pass.model.variables.len()),
            tangents: columns(pass.model.variables.len()),
            inputs: Vec::new(),
            gathered: columns(pass.model.inputs.iter().map(input_columns).sum()),
            outputs: columns(pass.outputs()),
            output_arrays: Vec::new(),
        })
    }

    /// Writes the partial result of one leaf, or stops at its first row that fails.
    pub fn sum_leaf(&mut self, rows: Range<usize>, partial: &mut [u64]) -> Result<(), Failure> {
        self.tile_sums.fill(TileSums::default());
        // SAFETY: a device holds only a path that the processor has.
        unsafe {
            match self.path {
                #[cfg(target_arch = "x86_64")]
                CpuPath::Avx2 => self.avx2(rows),
                #[cfg(target_arch = "x86_64")]
                CpuPath::Avx512 => self.avx512(rows),
                _ => self.sum_steps::<[f64; 4], [f64; 4]>(rows),
            }?;
        }
        let Tiling { starts, positions, .. } = self.tiling;
        let running_sum = |&position: &u32| {
            let tile = position as usize / (PANEL * PANEL);
            let within_tile = position as usize % (PANEL * PANEL);
            self.tile_sums[tile].0.as_flattened()[within_tile]
        };
        for (entry, bounds) in partial.iter_mut().zip(starts.windows(2)) {
            let own = &positions[bounds[0] as usize..bounds[1] as usize];
            *entry = own.iter().map(running_sum).fold(0.0, |total, sum| total + sum).to_bits();
        }
        Ok(())
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,fma")]
    fn avx2(&mut self, rows: Range<usize>) -> Result<(), Failure> {
        // SAFETY: this function is compiled for these vectors' instructions, and runs only where they exist.
        unsafe { self.sum_steps::<__m256d, __m256d>(rows) }
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,fma,avx512f,avx512dq,avx512vl,avx512bw")]
    fn avx512(&mut self, rows: Range<usize>) -> Result<(), Failure> {
        // SAFETY: this function is compiled for these vectors' instructions, and runs only where they exist.
        unsafe { self.sum_steps::<__m256d, __m512d>(rows) }
    }

    /// Adds some rows to the running sums. Vectors of `Four` lanes form the predictors, and the `Widest` do the rest.
    ///
    /// # Safety
    ///
    /// The processor must have the instructions of both vectors.
    #[inline(always)]
    unsafe fn sum_steps<Four: Vector, Widest: Vector>(&mut self, rows: Range<usize>) -> Result<(), Failure> {
        for first in rows.clone().step_by(STEP_ROWS) {
            let step = first..rows.end.min(first + STEP_ROWS);
            self.stage(&step);
            // SAFETY: the caller vouches for the instructions.
            unsafe { self.form_variables::<Four>(&step) };
            self.evaluate(&step)?;
            self.derive::<Widest>();
            let (scaled, panels) = self.panels.split_last_mut().expect("there is a panel of scratch");
            let tiles = &self.tiling.tiles;
            let one = self.pass.plan.one;
            let prefetch = self.cache_lines.in_parts(PREFETCHES_PER_TILE * tiles.len(), step.end);
            // SAFETY: the caller vouches for the instructions.
            unsafe { accumulate::<Widest>(tiles, &mut self.tile_sums, panels, step.len(), one, scaled, prefetch) };
        }
        Ok(())
    }

    /// Copies the design matrices' rows to the panels.
    #[inline(always)]
    fn stage(&mut self, step: &Range<usize>) {
        for &Matrix { array, width, column } in &self.pass.model.matrices {
            let view = self.pass.array(array).view;
            let down = view.stride(0);
            let across = view.stride(1);
            for (panel, first) in self.panels[column / PANEL..].iter_mut().zip((0..width).step_by(PANEL)) {
                let from = view.origin().wrapping_offset(step.start as isize * down + first as isize * across);
                // SAFETY: these rows and columns are the matrix's own, in host memory.
                unsafe { panel.fill(from.cast(), down, across, step.len(), PANEL.min(width - first)) };
            }
        }
    }

    /// Gives each variable its values and tangents. A short step's values are padded with the last.
    ///
    /// # Safety
    ///
    /// The processor must have the instructions of `Four`.
    #[inline(always)]
    unsafe fn form_variables<Four: Vector>(&mut self, step: &Range<usize>) {
        let pass = self.pass;
        let mut offsets = [0.0; STEP_ROWS];
        let variables = pass.model.variables.iter().zip(&mut self.values).zip(&mut self.tangents);
        for ((&Variable { term, offset }, values), tangents) in variables {
            for (vector, into) in [(&pass.coefficients, &mut *values), (&pass.direction, tangents)] {
                match term {
                    // A pass without a direction has no tangents.
                    _ if vector.len() < pass.coefficients.len() => {}
                    Term::Linear { matrix, first } => {
                        let Matrix { width, column, .. } = pass.model.matrices[matrix];
                        // SAFETY: the caller vouches for the instructions.
                        unsafe { predict::<Four>(&self.panels[column / PANEL..], &vector[first..first + width], into) };
                    }
                    Term::Free(index) => into.fill(vector[index]),
                    Term::Fixed => {}
                }
            }
            match (term, offset) {
                (_, None) => {}
                (Term::Fixed, Some(array)) => gather(pass.array(array), step, std::slice::from_mut(values)),
                (_, Some(array)) => {
                    gather(pass.array(array), step, std::slice::from_mut(&mut offsets));
                    (0..STEP_ROWS).for_each(|row| values[row] += offsets[row]);
                }
            }
            let last = values[step.len() - 1];
            values[step.len()..].fill(last);
        }
    }

    /// Runs the kernel. A short step is padded with its last row, so the padding is refused only if that row is.
    fn evaluate(&mut self, step: &Range<usize>) -> Result<(), Failure> {
        let pass = self.pass;
        let mut gathered = &mut self.gathered[..];
        self.inputs.clear();
        for source in &pass.model.inputs {
            self.inputs.push(match *source {
                Source::Variables(ref variables) => {
                    let copy = gathered.split_off_mut(..variables.len()).expect("each input column has room");
                    side_by_side(&self.values, variables).unwrap_or_else(|| {
                        copy.iter_mut().zip(variables).for_each(|(copy, &variable)| *copy = self.values[variable]);
                        as_array(copy, size_of::<f64>())
                    })
                }
                Source::Array(array) => {
                    let array = pass.array(array);
                    let copy = gathered.split_off_mut(..array.columns()).expect("each input column has room");
                    in_place(array, step).unwrap_or_else(|| {
                        gather(array, step, copy);
                        as_array(copy, array.view.size())
                    })
                }
            });
        }
        let mut columns = &mut self.outputs[..];
        self.output_arrays.clear();
        self.output_arrays.extend(pass.kernel.signature.outputs.iter().map(|output| {
            as_array(columns.split_off_mut(..output.count()).expect("each output has room"), size_of::<f64>())
        }));
        let rows = CpuRows {
            count: step.len(),
            uniforms: &pass.uniforms,
            tables: &self.tables.tables,
            inputs: &self.inputs,
            outputs: &self.output_arrays,
            ..CpuRows::ONE
        };
        // SAFETY: the processor has the path. The model's arguments match the kernel, whose outputs are all `f64`, and
        // each column above has a whole step of contiguous elements.
        unsafe { self.runner.run(&rows, step.start) }
    }

    /// Completes the staged rows with their derived numbers.
    #[inline(always)]
    fn derive<V: Vector>(&mut self) {
        let mut product;
        for (column, derived) in (self.pass.plan.first_derived..).zip(&self.pass.plan.derived) {
            let numbers = match derived {
                Derived::One => &[1.0; STEP_ROWS],
                Derived::Output(output) => &self.outputs[*output],
                Derived::HessianRow(terms) => {
                    product = [0.0; STEP_ROWS];
                    for &HessianTerm { output, variable } in terms {
                        let hessian = &self.outputs[output];
                        let tangents = &self.tangents[variable];
                        (0..STEP_ROWS).for_each(|row| product[row] = V::fma(hessian[row], tangents[row], product[row]));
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

/// The values of an argument's variables, if they follow each other. Those of a field in an array of structs do not.
fn side_by_side(values: &[Column], variables: &[usize]) -> Option<CpuArray> {
    let first = *variables.first()?;
    let buffer = Buffer { address: values[first..].as_ptr().cast_mut().cast(), pitch: size_of::<Column>() };
    let is_consecutive = variables.iter().copied().eq(first..first + variables.len());
    is_consecutive.then(|| CpuArray::of_buffer(buffer, variables.len(), size_of::<f64>()))
}

/// A whole step's rows of an array, if the kernel can read them where they are.
fn in_place(array: Bound<'_>, step: &Range<usize>) -> Option<CpuArray> {
    let size = array.view.size();
    let down = array.stride_from_last(0);
    let across = array.column_stride().filter(|_| step.len() == STEP_ROWS && down == size as isize)?;
    Some(CpuArray::strided(array.view.origin().wrapping_add(step.start * size), array.columns(), across, down, size))
}

/// Copies a step's rows of each column of an array, and pads them with the last. The elements may be of any type.
fn gather(array: Bound<'_>, step: &Range<usize>, into: &mut [Column]) {
    assert_eq!(array.columns(), into.len());
    let size = array.view.size();
    let walk = Walk::new(size, [(step.end, array.stride_from_last(0))].into_iter());
    let buffer = as_buffer(into);
    // SAFETY: the rows are the array's own, in host memory. No element is larger than an `f64`, so a step's fit `into`.
    unsafe {
        array.gather(&walk, step.clone(), buffer);
        buffer.pad(size, into.len(), step.len(), STEP_ROWS);
    }
}

fn as_buffer(columns: &mut [Column]) -> Buffer {
    Buffer { address: columns.as_mut_ptr().cast(), pitch: size_of::<Column>() }
}

/// Columns whose elements have `size` bytes.
fn as_array(columns: &mut [Column], size: usize) -> CpuArray {
    CpuArray::of_buffer(as_buffer(columns), columns.len(), size)
}
