//! Computing a single row on the calling thread, straight from and to the caller's own values.

use super::{
    Allowance, Capacities, Compiled, CpuArray, CpuCode, CpuFn, CpuRows, CpuTable, Kernel, Runner, ScatterSink,
    Scattered, TileLoop, add_bits,
};
use crate::array::numbers::{read_bits, write_bits};
use crate::base::{CpuPath, DEFAULT_SCRATCH_LIMIT, Error, with_standard_floats};

/// One row's operands, listed as in [`CpuRows`].
#[derive(Debug)]
pub struct OneRow<'a> {
    /// The numbers of the uniform arguments.
    pub uniforms: &'a [u64],
    /// Every table. One that varies over the columns of a block is this row's own column.
    pub tables: &'a [CpuTable],
    /// Every input.
    pub inputs: &'a [CpuArray],
    /// Every output. One that is scattered to must start as zeros.
    pub outputs: &'a [CpuArray],
}

/// Computes one row on the calling thread.
///
/// # Safety
///
/// The row must match the kernel's signature, as [`CpuRows`] describes.
#[inline]
pub unsafe fn one_row<K: Compiled>(row: &OneRow<'_>) -> Result<(), Error> {
    // SAFETY: as the caller promises.
    with_standard_floats(|| unsafe { compute::<K>(row) })
}

/// # Safety
///
/// As for [`one_row`].
#[inline(always)]
unsafe fn compute<K: Compiled>(row: &OneRow<'_>) -> Result<(), Error> {
    let kernel = K::kernel();
    let words = K::prepare(row.uniforms);
    let OneRow { tables, inputs, outputs, .. } = *row;
    let rows = CpuRows { uniforms: words.as_ref(), tables, inputs, outputs, ..CpuRows::ONE };
    let code = const { CpuCode::one_lane::<K>() };
    let function = if CpuPath::available().contains(&CpuPath::Avx2) { code.avx2 } else { code.portable };
    // SAFETY: the processor has the function's instructions, and the caller vouches for the row.
    unsafe {
        if kernel.signature.scratch_bytes == 0 && kernel.signature.extents.is_empty() {
            function(&rows).map_err(|refusal| kernel.refused(refusal))
        } else {
            with_scratch(kernel, function, &rows)
        }
    }
}

/// # Safety
///
/// As for [`Runner::run`], with a function of this kernel that has one lane.
unsafe fn with_scratch(kernel: &'static Kernel, function: CpuFn, rows: &CpuRows<'_>) -> Result<(), Error> {
    let capacities = Capacities::first(kernel, &[], DEFAULT_SCRATCH_LIMIT)?;
    let allowance = Allowance::new(DEFAULT_SCRATCH_LIMIT);
    let mut runner = Runner::new(kernel, TileLoop { function, lanes: 1 }, None, capacities, &allowance)?;
    let sink = OwnOutputs { kernel, outputs: rows.outputs };
    // SAFETY: as the caller promises.
    unsafe { runner.run(&CpuRows { sink: Some(&sink), ..*rows }, 0) }.map_err(|failure| *failure.error)
}

/// Adds what a row scatters to its own outputs, which nothing else has access to.
#[derive(Debug)]
struct OwnOutputs<'a> {
    kernel: &'static Kernel,
    outputs: &'a [CpuArray],
}

impl ScatterSink for OwnOutputs<'_> {
    fn add(&self, output: usize, _: usize, logs: &[&[Scattered]]) {
        let ty = self.kernel.signature.outputs[output].ty;
        let size = ty.size();
        let CpuArray { address, columns, column_stride, .. } = self.outputs[output];
        for &Scattered { position, bits } in logs[0] {
            assert!(position < columns);
            // SAFETY: this is one of the output's numbers, which have that size.
            unsafe {
                let number = address.offset(position as isize * column_stride * size as isize);
                write_bits(number, size, add_bits(ty, read_bits(number, size), bits));
            }
        }
    }
}
