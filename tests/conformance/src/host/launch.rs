//! One launch of one thread block, with the parameter that `rowjet-abi` lays down.

use rowjet_abi::{Access, Axes, BLOCK_THREADS, CHECK_BITS, Extent, Member, Operand, Signature, WARP_THREADS};
use rowjet_runtime::ndarray::arr1;

use super::buffer::Buffer;
use crate::operands::{Bits, Operands, unwritten};

/// Computes the uniform words into the parameter and runs an entry point, unless the parameter has the wrong size.
pub type Wrapper = unsafe extern "C" fn(uniforms: *const u64, words: *mut u64, word_count: u64) -> bool;

/// The arrays of one kernel of a plan.
pub struct Launch<'a> {
    signature: Signature<'a>,
    operands: Operands<'a>,
    inputs: Vec<Buffer>,
    tables: Vec<Buffer>,
    /// The outputs that are not updates.
    results: Vec<Buffer>,
    scratch: Vec<u128>,
    status: [u64; 2],
    capacities: Vec<u64>,
    needs: Vec<u64>,
    is_rehearsal: bool,
}

/// A row that failed a check, which counts from 1.
pub struct Failure {
    pub row: usize,
    pub check: usize,
}

impl<'a> Launch<'a> {
    /// `offsets` are those of the records, if the kernel appends any. They are its last input.
    pub fn new(signature: Signature<'a>, operands: Operands<'a>, offsets: &[u64]) -> Self {
        let batch = operands.extents(Axes::All);
        let input = |(position, operand): (usize, &Operand<'_>)| {
            let is_records_offsets = !signature.appended().is_empty() && position + 1 == signature.inputs.len();
            let given = match is_records_offsets {
                true => arr1(offsets).into_dyn(),
                false => operands.input(position, operand),
            };
            let leading = operands.extents(operand.axes);
            let bits = if operand.access == Access::Offsets { starts_and_ends(&given, &leading) } else { given };
            Buffer::new(operand.ty, &bits, leading.len())
        };
        let table = |(position, operand): (usize, &Operand<'_>)| {
            let bits = match operand.access {
                Access::Append => unwritten(operand, &[offsets[offsets.len() - 1] as usize]),
                _ => operands.table(position, operand),
            };
            Buffer::new(operand.ty, &bits, bits.ndim())
        };
        let result = |operand: &Operand<'_>| {
            Buffer::new(operand.ty, &operands.unwritten_output(signature, operand, &batch), batch.len())
        };
        Launch {
            signature,
            operands,
            inputs: signature.inputs.iter().enumerate().map(input).collect(),
            tables: signature.tables.iter().enumerate().map(table).collect(),
            results: signature.results().iter().map(result).collect(),
            scratch: Vec::new(),
            status: [u64::MAX, 0],
            capacities: vec![Extent::CAPACITY_STEP as u64; signature.extents.len()],
            needs: vec![0; signature.extents.len()],
            is_rehearsal: false,
        }
    }

    /// Rehearses until no row is short, and then runs the kernel.
    ///
    /// # Safety
    ///
    /// The wrapper must be that of the kernel with this signature.
    pub unsafe fn run(&mut self, wrapper: Wrapper) -> Result<(), Failure> {
        self.is_rehearsal = !self.capacities.is_empty();
        while self.is_rehearsal {
            // SAFETY: as the caller promises. The last launch refuses any row that this does, unless that row is short.
            let _ = unsafe { self.launch(wrapper) };
            self.is_rehearsal = self.needs.iter().any(|&need| need > 0);
            for (capacity, need) in self.capacities.iter_mut().zip(&mut self.needs) {
                *capacity = std::mem::take(need).next_multiple_of(Extent::CAPACITY_STEP as u64).max(*capacity);
            }
        }
        // SAFETY: as the caller promises.
        unsafe { self.launch(wrapper) }
    }

    /// # Safety
    ///
    /// As for [`run`](Self::run).
    unsafe fn launch(&mut self, wrapper: Wrapper) -> Result<(), Failure> {
        let extents = self.signature.extents.iter().zip(&self.capacities);
        let extent_bytes: usize = extents.map(|(extent, &capacity)| extent.entry_bytes * capacity as usize).sum();
        let bytes = (self.signature.scratch_bytes + extent_bytes) * BLOCK_THREADS as usize;
        // Every float in it is a NaN, which shows if a row reads what it has not written.
        self.scratch = vec![u128::MAX; bytes / size_of::<u128>()];
        self.status = [u64::MAX, 0];
        let mut words: Vec<u64> = self.signature.members().flat_map(|member| self.words(member)).collect();
        if self.signature.is_block() {
            words.extend(self.grid_words());
        }
        // SAFETY: the words describe buffers that outlive the call.
        let has_run = unsafe { wrapper(self.operands.uniforms().as_ptr(), words.as_mut_ptr(), words.len() as u64) };
        assert!(has_run, "the parameter of {:?} does not have {} words", self.operands.kernel, words.len());
        match self.status[0] {
            u64::MAX => Ok(()),
            word => Err(Failure { row: (word >> CHECK_BITS) as usize, check: (word % (1 << CHECK_BITS)) as usize }),
        }
    }

    /// What each output holds.
    pub fn outputs(&mut self) -> Vec<Bits> {
        (0..self.signature.outputs.len()).map(|position| self.output(position).bits()).collect()
    }

    /// What each field of the records holds.
    pub fn records(&self) -> Vec<Bits> {
        self.tables[self.signature.gathered().len()..].iter().map(Buffer::bits).collect()
    }

    /// An update has the memory of the input with its name.
    fn output(&mut self, position: usize) -> &mut Buffer {
        let output = self.signature.outputs[position];
        let input = self.signature.inputs.iter().position(|input| input.name == output.name);
        match input.filter(|_| output.access == Access::Update) {
            Some(input) => &mut self.inputs[input],
            None => &mut self.results[position],
        }
    }

    fn words(&mut self, member: Member) -> Vec<u64> {
        let strided = |buffer: &mut Buffer| [vec![buffer.address()], buffer.column_strides()].concat();
        match member {
            Member::Rows => vec![self.operands.batch.height() as u64],
            Member::Status => vec![self.status.as_mut_ptr() as u64],
            Member::Uniforms => vec![0; self.signature.uniform_words],
            Member::Table(table) => vec![self.tables[table].address(), self.tables[table].shape()[0] as u64],
            Member::Scratch => vec![self.scratch.as_mut_ptr() as u64],
            Member::Extents => {
                [&[self.needs.as_mut_ptr() as u64, self.is_rehearsal.into()], &self.capacities[..]].concat()
            }
            Member::Input(input) => {
                let is_slice = self.signature.inputs[input].access == Access::Slice;
                let length = self.inputs[input].shape().last().filter(|_| is_slice).map(|&length| length as u64);
                strided(&mut self.inputs[input]).into_iter().chain(length).collect()
            }
            Member::Output(output) => strided(self.output(output)),
        }
    }

    /// The members of `rj_grid` in `grid.cu` that follow the arguments, for one tile of one panel in the plain layout.
    fn grid_words(&self) -> Vec<u64> {
        let columns = self.operands.batch.width;
        assert!(columns <= WARP_THREADS, "a warp spans the one panel");
        let first_row = 0;
        let shift = columns.next_power_of_two().ilog2() as usize;
        // A group has at least one row, so this gives the rows to the first two warps or fewer.
        let groups = self.operands.batch.height().div_ceil(2 * (WARP_THREADS >> shift));
        let [panels, tiles] = [1, 1];
        let [partials, counters] = [0, 0];
        let strides = self.signature.inputs.iter().chain(self.signature.outputs).flat_map(|operand| {
            let size = operand.ty.size();
            match operand.axes {
                Axes::None => [0, 0],
                Axes::Rows => [size, 0],
                Axes::Columns => [0, size],
                Axes::All => [columns * size, size],
            }
        });
        let geometry = [first_row, columns, shift, groups, panels, tiles, partials, counters];
        geometry.into_iter().chain(strides).map(|word| word as u64).collect()
    }
}

/// Each row's two offsets, as a kernel sees them.
fn starts_and_ends(offsets: &Bits, batch: &[usize]) -> Bits {
    let lines = offsets.rows().into_iter().map(|line| line.to_vec());
    let pairs = lines.flat_map(|line| line.windows(2).flatten().copied().collect::<Vec<_>>()).collect();
    Bits::from_shape_vec([batch, &[2]].concat(), pairs).expect("one more offset than rows")
}
