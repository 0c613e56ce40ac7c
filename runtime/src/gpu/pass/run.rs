//! Running an admitted pass: for each band, pack, copy in, launch, copy out and merge.
//!
//! A band's staging memory holds its host arrays, the pass's constants, the status, and last the band's record.

use std::ops::Range;

use cudarc::driver::result;
use cudarc::driver::sys::CUstream;

use super::{AdmittedPass, CHILDREN, Cut, source};
use crate::gpu::function::Function;
use crate::gpu::staging::{Slot, Staging, in_pieces, pipeline};
use crate::job::check_status;
use crate::kernel::BLOCK_THREADS;
use crate::model::{LEAF_ROWS, Source};
use crate::placement::evaluated;
use crate::{Error, Evaluated, KernelFormat, Placement};

impl AdmittedPass<'_> {
    /// Runs the pass and waits for it. The result is the record of all rows.
    pub fn run(self) -> Result<Evaluated<Vec<f64>>, Error> {
        let (&Cut { pass, band_rows, .. }, context) = (&self.cut, &*self.gpu.context);
        let (rows, record, stream) = (pass.model.rows(), pass.record(self.cpu_path), self.gpu.stream.cu_stream());
        self.gpu.wait_for_others(pass.arrays().chain(pass.tables()))?;
        let sums = Staging::with(context, |Staging { slots, words, tables, tree }| {
            words.clear();
            words.extend([0, 0].iter().chain(&pass.uniforms));
            self.gpu.push_tables(pass.tables(), words, tables, (slots, self.threads))?;
            tree.clear();
            let (shared, constants) = (words.len(), Constants::new(&self.cut));
            let start = |index: usize, slot: &mut Slot, stream| {
                words.truncate(shared);
                self.start_band(index * band_rows..rows.min((index + 1) * band_rows), &constants, slot, stream, words)
            };
            let finish = |index: usize, slot: &mut Slot| {
                // SAFETY: the status and the record after it have been copied back, and that has been waited for.
                let returned =
                    unsafe { std::slice::from_raw_parts(slot.host.at(constants.status).cast(), 1 + record.words()) };
                check_status(pass.kernel, returned[0], index * band_rows)?;
                tree.next(record)?.copy_from_slice(&returned[1..]);
                tree.push(record, 0);
                Ok(())
            };
            pipeline(context, slots, stream, rows.div_ceil(band_rows), start, finish)?;
            Ok(tree.finish(record)?.iter().copied().map(f64::from_bits).collect())
        })?;
        Ok(evaluated(sums, Placement::Gpu { ordinal: context.ordinal, name: context.name, format: KernelFormat::Cuda }))
    }

    /// Queues everything for one band. `words` are those that all bands share.
    fn start_band(
        &self,
        band: Range<usize>,
        constants: &Constants<'_>,
        slot: &mut Slot,
        stream: CUstream,
        words: &mut Vec<u64>,
    ) -> Result<(), Error> {
        let (&Cut { pass, geometry, ref places, .. }, context) = (&self.cut, &*self.gpu.context);
        let (returned, [chain_bytes, parent_bytes]) =
            (constants.status..constants.status + 8 + 8 * pass.plan.entries, self.cut.scratch());
        slot.reserve(context, returned.end)?;
        slot.scratch.reserve(context, chain_bytes + parent_bytes, 1, stream)?;
        let (pinned, staging, [chains, _]) = (&slot.host, slot.device.address, slot.scratch.addresses());
        // SAFETY: the slot has just been given room for a whole band.
        in_pieces(context, self.threads, places.bytes, |piece| unsafe { places.pack(&band, piece, pinned) })?;
        // SAFETY: as above, and the pipeline waits before the slot is used again.
        unsafe {
            constants.write(pinned.at(0));
            pinned.send(context, constants.status + 8, staging, stream)?;
        }

        let [coefficients, direction, tiles, starts, sources] = constants.offsets.map(|offset| staging + offset as u64);
        words[..2].copy_from_slice(&[band.len() as u64, staging + constants.status as u64]);
        self.push_arrays(band.start, staging, words);
        words.extend([coefficients, direction, tiles, chains]);
        let mut children = band.len().div_ceil(LEAF_ROWS);
        let blocks = children.div_ceil(geometry.teams) * geometry.sheets;
        self.launch(self.leaves, [blocks, geometry.threads], stream, words)?;

        let (entries, mut from, mut spare) = (pass.plan.entries, chains, chains + chain_bytes as u64);
        let (mut pitch, mut map) = (self.cut.chains(), [starts, sources]);
        loop {
            let parents = children.div_ceil(CHILDREN);
            let to = if parents == 1 { staging + returned.start as u64 + 8 } else { spare };
            let (threads, mut words) =
                (BLOCK_THREADS as usize, [children as u64, entries as u64, pitch as u64, from, to, map[0], map[1]]);
            self.launch(self.climb, [(parents * entries).div_ceil(threads), threads], stream, &mut words)?;
            if parents == 1 {
                // SAFETY: as for the copy in.
                return unsafe { pinned.receive(context, returned.clone(), staging + returned.start as u64, stream) };
            }
            (children, pitch, map, from, spare) = (parents, entries, [0; 2], to, from);
        }
    }

    /// The words of `rj_pass` from the job's operands to the sources. What is never in memory has zeros.
    fn push_arrays(&self, first_row: usize, staging: u64, words: &mut Vec<u64>) {
        let Cut { pass, places, .. } = &self.cut;
        let inputs = pass.model.inputs.iter().map(|source| match source {
            Source::Array(array) => Some(&places.arrays[*array]),
            Source::Variables(_) => None,
        });
        let operands = pass.kernel.inputs.iter().chain(pass.kernel.outputs);
        for (operand, place) in operands.zip(inputs.clone().chain(std::iter::repeat(None))) {
            words.push(place.map_or(0, |place| place.address(first_row, staging)));
            words.extend((0..operand.dims.len()).map(|axis| place.map_or(0, |place| place.across[axis] as u64)));
        }
        // C++ has no empty arrays, so each of these has one more item than is used.
        words.extend(inputs.map(|place| place.map_or(0, |place| place.down as u64)).chain([0]));
        for place in source::sources(pass).map(|array| &places.arrays[array]) {
            let across = place.across.first().copied().unwrap_or(0);
            words.extend([place.address(first_row, staging), place.down as u64, across as u64]);
        }
        words.extend([0; 3]);
    }

    fn launch(&self, function: Function, sizes: [usize; 2], stream: CUstream, words: &mut [u64]) -> Result<(), Error> {
        let ([blocks, threads], mut parameters) = (sizes.map(|size| size as u32), [words.as_mut_ptr().cast()]);
        // SAFETY: the words are the entry's parameter, and reach only the model's arrays and this band's staging.
        let launched = unsafe {
            result::launch_kernel(
                function.handle,
                (blocks, 1, 1),
                (threads, 1, 1),
                function.shared_bytes,
                stream,
                &mut parameters,
            )
        };
        self.gpu.context.check(launched, format_args!("launching {}", self.cut.pass.kernel.name))
    }
}

/// What every band is sent after its arrays.
struct Constants<'a> {
    cut: &'a Cut<'a>,
    /// Four numbers for each `rj_tile`.
    tiles: Vec<u32>,
    /// Bytes into staging memory of each of the [`parts`](Self::parts), and of the status.
    offsets: [usize; 5],
    status: usize,
}

impl<'a> Constants<'a> {
    fn new(cut: &'a Cut<'a>) -> Self {
        let tiles = cut.tiling.tiles.iter().flat_map(|tile| [tile.left, tile.right, tile.weight, tile.height]);
        let mut own =
            Self { cut, tiles: tiles.map(|column| column as u32).collect(), offsets: [0; 5], status: cut.places.bytes };
        own.offsets = own.parts().map(|(_, bytes)| {
            let offset = own.status;
            own.status += bytes.next_multiple_of(8);
            offset
        });
        own
    }

    fn parts(&self) -> [(*const u8, usize); 5] {
        fn part<T>(numbers: &[T]) -> (*const u8, usize) {
            (numbers.as_ptr().cast(), size_of_val(numbers))
        }
        let Cut { pass, tiling, .. } = self.cut;
        [part(&pass.coefficients), part(&pass.direction), part(&self.tiles), part(&tiling.starts), part(&tiling.chains)]
    }

    /// # Safety
    ///
    /// `staging` must be aligned and writable as far as the end of the status.
    unsafe fn write(&self, staging: *mut u8) {
        // SAFETY: as the caller promises.
        unsafe {
            for ((from, bytes), offset) in self.parts().into_iter().zip(self.offsets) {
                staging.add(offset).copy_from_nonoverlapping(from, bytes);
            }
            staging.add(self.status).cast::<u64>().write(u64::MAX);
        }
    }
}
