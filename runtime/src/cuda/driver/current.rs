//! A thread's current CUDA context, which belongs to the caller.
//!
//! PyTorch, CuPy and the CUDA runtime work in whichever context is current. So whatever makes ours current puts the
//! caller's back. It is saved and set rather than pushed and popped, because cudarc sets it too.

use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use cudarc::driver::sys::CUcontext;
use cudarc::driver::{CudaContext, DriverError, result};

use super::library;

/// The context that was current before, or null for none. Dropping this makes it current again.
#[must_use]
pub(crate) struct CallersContext(Option<CUcontext>);

impl CallersContext {
    /// Notes the current context, before something that may change it. The driver must have been started.
    pub fn save() -> Result<Self, DriverError> {
        Ok(Self(Some(result::ctx::get_current()?.unwrap_or(std::ptr::null_mut()))))
    }

    /// Makes `cuda` current until the result is dropped.
    pub fn replace(cuda: &CudaContext) -> Result<Self, DriverError> {
        let mut callers = Self::save()?;
        if callers.0 == Some(cuda.cu_ctx()) {
            callers.0 = None;
        } else {
            // SAFETY: the context is alive.
            unsafe { result::ctx::set_current(cuda.cu_ctx()) }?;
        }
        Ok(callers)
    }

    /// Leaves the new context current, if the thread had none before.
    pub fn keep_if_none(mut self) {
        self.0 = self.0.filter(|context| !context.is_null());
    }
}

impl Drop for CallersContext {
    fn drop(&mut self) {
        if let Some(context) = self.0 {
            // SAFETY: it was current on this thread a moment ago. Null leaves the thread with no context.
            let _ = unsafe { result::ctx::set_current(context) };
        }
    }
}

/// Something that is freed by the driver, in a context that it keeps alive. It can be dropped on any thread.
///
/// A forked child must not call the driver, so there it is leaked.
pub(crate) struct InContext<T>(ManuallyDrop<(T, Arc<CudaContext>)>);

impl<T> InContext<T> {
    pub fn new(value: T, cuda: &Arc<CudaContext>) -> Self {
        Self(ManuallyDrop::new((value, Arc::clone(cuda))))
    }

    /// The value, which must keep the context alive by itself.
    pub fn into_inner(self) -> T {
        // SAFETY: `self` is neither used nor dropped after this.
        unsafe { ManuallyDrop::take(&mut ManuallyDrop::new(self).0) }.0
    }
}

impl<T> Deref for InContext<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0.0
    }
}

impl<T> DerefMut for InContext<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0.0
    }
}

impl<T> Drop for InContext<T> {
    fn drop(&mut self) {
        if library::expect_not_forked().is_ok() {
            let _callers = CallersContext::replace(&self.0.1);
            // SAFETY: nothing uses it after this.
            unsafe { ManuallyDrop::drop(&mut self.0) };
        }
    }
}
