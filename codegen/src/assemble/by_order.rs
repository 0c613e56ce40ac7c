//! The kernels of a program that takes inner derivatives, as `grad` and the roots do, or that integrates.
//!
//! Such a program is lowered again for each order, since a root takes a step and an integral watches a derivative for each.
//! And all its kernels store their arrays in one way, since that decides the last bits of an inner derivative, which is part
//! of the value.

use std::sync::Arc;

use super::method::Workbench;
use super::{Assembler, Request};
use crate::base::diagnostic::Diagnostic;
use crate::kernel::library::Library;
use crate::kernel::{Kernel, Shared};
use crate::lower::Storage;

pub fn kernels(request: Request, storage: Option<Storage>, library: &mut Library) -> Result<Vec<Kernel>, Diagnostic> {
    let storage = match storage {
        Some(storage) => storage,
        None => best_storage(request, library)?,
    };
    let purposes = request.purposes();
    let mut kernels: Vec<Option<Kernel>> = purposes.iter().map(|_| None).collect();
    let mut shared: Option<Arc<Shared>> = None;

    // The highest order comes first. It has every check, and every reason for a warning.
    for depth in (0..=request.depth).rev() {
        let own: Vec<usize> = (0..purposes.len()).filter(|&at| request.depth_of(purposes[at]) == depth).collect();
        if own.is_empty() {
            continue;
        }
        let request = Request { depth, ..request };
        let messages = shared.as_ref().map_or(&[][..], |shared| &shared.messages);
        let lowered = request.lower(storage, messages, library)?;
        let mut assembler = Assembler::new(request, &lowered);
        assembler.shared = shared.get_or_insert(assembler.shared).clone();
        let mut workbench = Workbench::default();
        for at in own {
            let kernel = assembler.kernel(purposes[at], None, &mut workbench, library)?;
            request.add_functions(&kernel, library)?;
            kernels[at] = Some(kernel);
        }
    }
    Ok(kernels.into_iter().flatten().collect())
}

/// Long arrays are in memory if that halves the code of the value.
fn best_storage(request: Request, library: &mut Library) -> Result<Storage, Diagnostic> {
    if request.program.options.taylor.is_some() {
        return Ok(Storage::Long);
    }
    let in_memory = Storage::in_memory(request.module, request.function);
    if in_memory == Storage::Unrolled {
        return Ok(in_memory);
    }
    let value = Request { depth: 0, ..request };
    let unrolled = match value.lower(Storage::Unrolled, &[], library) {
        Err(error) if error.is_costly() => return Ok(in_memory),
        lowered => lowered?,
    };
    let is_shorter = value.lower(in_memory, &[], library).is_ok_and(|it| it.operations() <= unrolled.operations() / 2);
    Ok(if is_shorter { in_memory } else { Storage::Unrolled })
}
