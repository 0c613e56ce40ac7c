//! A device, and the caller's way to cancel its calls.

use std::ffi::{c_char, c_void};

use rowjet_runtime::Cancel;

use crate::failure::{Status, give};
use crate::pointers::optional_text;

type ShouldStop = unsafe extern "C" fn(*mut c_void) -> bool;

/// `rowjet_device_options`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct DeviceOptions {
    policy: *const c_char,
    threads: usize,
    gpu: usize,
    should_stop: Option<ShouldStop>,
    context: *mut c_void,
}

/// `rowjet_device`.
#[derive(Clone)]
pub struct Device {
    pub(crate) device: rowjet_runtime::Device,
    should_stop: Option<ShouldStop>,
    /// The address that `should_stop` is given, with its provenance exposed.
    context: usize,
}

impl Device {
    /// The device for one call from C. Cancelling that leaves later calls alone.
    pub(crate) fn for_one_call(&self) -> rowjet_runtime::Device {
        let Self { should_stop, context, .. } = *self;
        let Some(should_stop) = should_stop else { return self.device.clone() };
        // SAFETY: it is called as the header says: during a call, on the thread that made it.
        let ask = move || unsafe { should_stop(std::ptr::with_exposed_provenance_mut(context)) };
        self.device.with_cancel(&Cancel::asking(ask))
    }
}

pub unsafe fn device_new(options: *const DeviceOptions, to: *mut *mut Device) -> Status {
    // SAFETY: as the caller promises.
    unsafe {
        give(to, || {
            let options = options.as_ref().copied().unwrap_or_default();
            let mut builder = rowjet_runtime::Device::builder().gpu(options.gpu);
            if let Some(policy) = optional_text("the policy", options.policy)? {
                builder = builder.policy(policy.parse()?);
            }
            if options.threads > 0 {
                builder = builder.threads(options.threads);
            }
            let context = options.context.expose_provenance();
            Ok(Device { device: builder.build()?, should_stop: options.should_stop, context })
        })
    }
}
