//! Choosing, for each kernel, between unrolling its arrays and keeping the long ones in memory.
//!
//! Unrolled code holds its numbers in registers, folds constants, hoists uniform work, drops what is not needed and can
//! use reverse accumulation. Code with arrays in memory is short. Which is faster shows only once both are built, so the
//! unrolled kernels come first, and each is replaced only by one that is much shorter and no slower.

use super::{Assembler, Request};
use crate::base::diagnostic::Diagnostic;
use crate::kernel::Kernel;
use crate::kernel::library::Library;
use crate::lower::Storage;

/// A row of more steps than this is large: it does not fit in a processor's instruction caches, and if it has a loop, the
/// CPU cannot run its lanes side by side.
const LARGE: usize = 1500;
/// How much longer a large row takes than its estimate, which counts only operations.
const LARGE_SLOWDOWN: f64 = 2.0;
/// A small row is replaced only if that clearly pays: on a GPU, scratch memory is much further away than registers.
const SMALL_SPEEDUP: f64 = 2.0;
/// What a GPU thread can give to arrays, of its 255 registers of 4 bytes.
const REGISTER_BYTES: usize = 800;
/// Derivatives in memory are given up when they have added this many nodes for each step of the largest unrolled
/// kernel, and these few more. They could not be the shorter.
const NODES_PER_STEP: usize = 2;
const SPARE_NODES: usize = 4096;

/// The kernels of one instance of a program, each with its arrays where they serve it best.
pub fn best_kernels(request: Request, library: &mut Library) -> Result<Vec<Kernel>, Diagnostic> {
    // The long arguments of a program with `taylor` are tables, and it has no sparsity and no reverse accumulation.
    if request.program.options.taylor.is_some() {
        return request.kernels(Storage::Long, library);
    }
    let in_memory = Storage::in_memory(request.module, request.function);
    let mut kernels = match request.kernels(Storage::Unrolled, library) {
        Err(error) if error.is_costly() && in_memory != Storage::Unrolled => {
            return request.kernels(in_memory, library);
        }
        unrolled => unrolled?,
    };
    let is_worth_trying = match in_memory {
        Storage::Unrolled => false,
        Storage::Compact => kernels.iter().any(is_large),
        Storage::Long => true,
    };
    if is_worth_trying {
        replace_where_better(request, in_memory, &mut kernels, library)?;
    }
    Ok(kernels)
}

/// Replaces unrolled kernels by better ones with their arrays in memory. What cannot be built that way stays unrolled.
fn replace_where_better(
    request: Request,
    storage: Storage,
    kernels: &mut [Kernel],
    library: &mut Library,
) -> Result<(), Diagnostic> {
    // All kernels of a program share one list of messages, so the new checks are numbered after the old.
    let Ok(lowered) = request.lower(storage, &kernels[0].shared.messages, library) else { return Ok(()) };
    let assembler = Assembler::new(request, &lowered);
    let mut candidates = assembler.candidates();
    let largest = kernels.iter().map(size).max().unwrap_or(0);
    for candidate in &mut candidates {
        candidate.derivatives.give_up_after(NODES_PER_STEP * largest + SPARE_NODES);
    }
    let mut has_replaced = false;
    for unrolled in kernels.iter_mut() {
        let Ok(kernel) = assembler.kernel(unrolled.purpose, &mut candidates, Some(unrolled)) else { break };
        if is_better(&kernel, unrolled, storage) {
            request.add_functions(&kernel, library)?;
            *unrolled = kernel;
            has_replaced = true;
        }
    }
    if has_replaced {
        for kernel in kernels {
            kernel.shared = assembler.shared.clone();
            kernel.plan.iter_mut().for_each(|step| step.shared = assembler.shared.clone());
        }
    }
    Ok(())
}

fn is_better(in_memory: &Kernel, unrolled: &Kernel, storage: Storage) -> bool {
    // A GPU can keep short arrays in registers however long the code is.
    let fits_in_registers = storage == Storage::Compact || in_memory.staged.row.scratch_bytes() <= REGISTER_BYTES;
    let allowance = match (is_large(unrolled), fits_in_registers) {
        (false, _) => 1.0 / SMALL_SPEEDUP,
        (true, true) => 1.0,
        (true, false) => LARGE_SLOWDOWN,
    };
    size(in_memory) <= size(unrolled) / 2
        && in_memory.staged.row.estimated_time() <= allowance * unrolled.staged.row.estimated_time()
}

fn size(kernel: &Kernel) -> usize {
    kernel.staged.prepare.size() + kernel.staged.row.size()
}

fn is_large(kernel: &Kernel) -> bool {
    kernel.staged.row.size() > LARGE
}
