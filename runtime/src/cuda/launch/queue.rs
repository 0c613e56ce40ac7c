//! Launches that nobody has waited for yet, and their refusals.

use std::sync::atomic::Ordering::Release;
use std::sync::{Mutex, OnceLock};

use cudarc::driver::result;

use crate::base::Error;
use crate::cuda::Gpu;
use crate::cuda::driver::lock;
use crate::cuda::memory::Staging;
use crate::kernel::Kernel;

/// Launches that can be refused, between two waits. Each has a status word of its own.
const STATUS_WORDS: usize = 4096;

const WORD_BYTES: usize = size_of::<u64>();

/// A status word that is filled with this byte says that no row has been refused.
const NO_REFUSAL_BYTE: u8 = 0xff;

/// The launches of one [`Device::deferred`](crate::Device::deferred).
///
/// They are made under its lock and into one stream, so they can share one staging, which nothing else uses meanwhile.
#[derive(Default)]
pub(crate) struct Queue(Mutex<State>);

#[derive(Default)]
struct State {
    ended: bool,
    /// Taken at the first launch. Its first slot's buffers hold the status words.
    staging: Option<Staging>,
    /// The kernel of each status word in use.
    checked: Vec<&'static Kernel>,
    refusal: Option<Error>,
}

impl Queue {
    /// Calls `launch` with staging and the address of a status, unless the queue has ended. Says whether it did.
    pub(super) fn add(
        &self,
        gpu: &Gpu,
        kernel: &'static Kernel,
        launch: impl FnOnce(&mut Staging, u64) -> Result<(), Error>,
    ) -> Result<bool, Error> {
        let state = &mut *lock(&self.0);
        let context = gpu.context();
        if state.ended {
            return Ok(false);
        }
        if state.checked.len() == STATUS_WORDS {
            state.collect(gpu)?;
        }
        let staging = state.staging.get_or_insert_with(|| {
            gpu.shared.busy_queues.fetch_add(1, Release);
            gpu.shared.staging.take()
        });
        let slot = &mut staging.slots[0];
        let word = state.checked.len();
        if !kernel.checks.is_empty() {
            if word == 0 {
                let bytes = STATUS_WORDS * WORD_BYTES;
                slot.reserve(context, bytes)?;
                let stream = gpu.stream.cu_stream();
                // SAFETY: the words have just been reserved, and no launch in flight has any of them.
                let cleared = unsafe { result::memset_d8_async(slot.device.address, NO_REFUSAL_BYTE, bytes, stream) };
                context.check(cleared, "clearing the status")?;
            }
            state.checked.push(kernel);
        }
        let status = slot.device.address + (word * WORD_BYTES) as u64;
        launch(staging, status).map(|()| true)
    }

    /// Waits for every launch, and gives the first refusal. Later jobs are not taken.
    ///
    /// `gpu` is read under the lock, because until then another thread may still open it and launch.
    pub fn end(&self, gpu: &OnceLock<Gpu>) -> Result<(), Error> {
        let state = &mut *lock(&self.0);
        state.ended = true;
        let Some(gpu) = gpu.get().filter(|_| state.staging.is_some()) else { return Ok(()) };
        let callers = gpu.context().enter();
        let waited = callers.as_ref().map_err(Error::clone).and_then(|_| state.collect(gpu));
        gpu.shared.busy_queues.fetch_sub(1, Release);
        // After a failed wait the staging may still be in use, so no later call gets it.
        let staging = state.staging.take();
        if let Some(staging) = staging.filter(|_| waited.is_ok()) {
            gpu.shared.staging.put_back(staging);
        }
        state.refusal.take().map_or(waited, Err)
    }
}

impl State {
    /// Waits for the launches so far, and frees their status words.
    fn collect(&mut self, gpu: &Gpu) -> Result<(), Error> {
        let context = gpu.context();
        let stream = gpu.stream.cu_stream();
        let Some(Staging { slots: [slot, ..], .. }) = &self.staging else { return Ok(()) };
        let bytes = self.checked.len() * WORD_BYTES;
        // SAFETY: both buffers were reserved before the first word was used, and the copy is waited for.
        let copied = unsafe { slot.host.receive(context, 0..bytes, slot.device.address, stream) };
        context.wait(stream).and(copied)?;
        for (word, kernel) in self.checked.drain(..).enumerate() {
            // SAFETY: that word has just been copied.
            let status = unsafe { slot.host.at(word * WORD_BYTES).cast::<u64>().read() };
            if self.refusal.is_none() {
                self.refusal = kernel.check_status(status, 0).err();
            }
        }
        Ok(())
    }
}
