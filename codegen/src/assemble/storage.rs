//! Choosing, for each kernel, between unrolling its arrays and keeping the long ones in memory.
//!
//! Unrolled code holds its numbers in registers, folds constants, hoists uniform work and drops what is not needed. Code with
//! arrays in memory is short. Which is faster shows only once both are built, so the unrolled kernel comes first, and is
//! replaced only by one that is much shorter and no slower. It also says which derivatives are always zero.

use super::method::Workbench;
use super::{Assembler, Expected, Request};
use crate::base::diagnostic::Diagnostic;
use crate::kernel::library::Library;
use crate::kernel::{Kernel, Output, Purpose};
use crate::lower::{Lowered, Storage};

/// An unrolled value of more operations than this has derivatives that would take rustc too long. They are built only if
/// those in memory cannot be.
const MOST_DIFFERENTIATED_OPERATIONS: usize = 4000;
/// A row of more steps than this is large: it does not fit in a processor's instruction caches, and if it has a loop, the
/// CPU cannot run its lanes side by side.
const LARGE: usize = 1500;
/// How much longer a large row takes than its estimate, which counts only operations.
const LARGE_SLOWDOWN: f64 = 2.0;
/// A small row is replaced only if that clearly pays: on a GPU, scratch memory is much further away than registers.
const SMALL_SPEEDUP: f64 = 2.0;
/// What a GPU thread can give to arrays, of its 255 registers of 4 bytes.
const REGISTER_BYTES: usize = 800;
/// Derivatives in memory are given up when they have added this many nodes for each step of the unrolled
/// kernel, and these few more. They could not be the shorter.
const NODES_PER_STEP: usize = 2;
const SPARE_NODES: usize = 4096;

/// The kernels of one instance of a program, each with its arrays where they serve it best.
pub fn best_kernels(request: Request, library: &mut Library) -> Result<Vec<Kernel>, Diagnostic> {
    // The long arguments of a program with `taylor` are tables, and it has no sparsity and no reverse accumulation.
    if request.program.options.taylor.is_some() {
        return request.kernels(Storage::Long, library);
    }
    let storage = Storage::in_memory(request.module, request.function);
    if storage == Storage::Unrolled {
        return request.kernels(storage, library);
    }
    let unrolled = match request.lower(Storage::Unrolled, &[], library) {
        Err(error) if error.is_costly() => return request.kernels(storage, library),
        lowered => lowered?,
    };
    // All kernels of a program share one list of messages, so the new checks are numbered after the old.
    let Ok(in_memory) = request.lower(storage, &unrolled.messages, library) else {
        return request.kernels(Storage::Unrolled, library);
    };

    let mut choice = Choice::new(request, storage, &unrolled, &in_memory);
    let mut kernels = Vec::new();
    // The highest order comes first, so that a program past a limit is refused before anything is scheduled.
    for purpose in request.purposes().into_iter().rev() {
        let kernel = choice.best_kernel(purpose, library)?;
        request.add_functions(&kernel, library)?;
        kernels.insert(0, kernel);
    }
    if choice.has_used_memory {
        for kernel in &mut kernels {
            kernel.shared = choice.in_memory.shared.clone();
            kernel.plan.iter_mut().for_each(|step| step.shared = choice.in_memory.shared.clone());
        }
    }
    Ok(kernels)
}

/// The two graphs of a program.
struct Choice<'a> {
    storage: Storage,
    unrolled: Assembler<'a>,
    unrolled_workbench: Workbench,
    in_memory: Assembler<'a>,
    memory_workbench: Workbench,
    is_too_long_to_differentiate: bool,
    /// Whether any unrolled kernel so far is large.
    has_large_kernel: bool,
    has_used_memory: bool,
}

impl<'a> Choice<'a> {
    fn new(request: Request<'a>, storage: Storage, unrolled: &'a Lowered, in_memory: &'a Lowered) -> Choice<'a> {
        let operations = unrolled.operations();
        Choice {
            storage,
            unrolled: Assembler::new(request, unrolled),
            unrolled_workbench: Workbench::default(),
            in_memory: Assembler::new(request, in_memory),
            memory_workbench: Workbench::default(),
            is_too_long_to_differentiate: operations > MOST_DIFFERENTIATED_OPERATIONS
                && in_memory.operations() <= operations / 2
                && unrolled.records.is_none(),
            has_large_kernel: false,
            has_used_memory: false,
        }
    }

    fn best_kernel(&mut self, purpose: Purpose, library: &mut Library) -> Result<Kernel, Diagnostic> {
        let has_columns = !self.unrolled.shared.is_by_argument && purpose != Purpose::VectorJacobian;
        if self.is_too_long_to_differentiate && purpose.order() > 0 {
            let expected = has_columns.then(|| self.unrolled.expected(purpose)).transpose()?;
            if let Ok(kernel) = self.in_memory(purpose, expected.as_ref(), None, library) {
                self.has_used_memory = true;
                return Ok(kernel);
            }
        }

        let unrolled = match self.unrolled.kernel(purpose, None, &mut self.unrolled_workbench, library) {
            Err(error) if error.is_costly() => {
                self.has_used_memory = true;
                return self.in_memory(purpose, None, None, library);
            }
            outcome => outcome?,
        };
        self.has_large_kernel |= is_large(&unrolled);
        if self.storage == Storage::Compact && !self.has_large_kernel {
            return Ok(unrolled);
        }

        // How an output is given is each kernel's own affair.
        let plain = |output: &Output| Output { streaming: None, ..output.clone() };
        let outputs = unrolled.outputs.iter().map(plain).collect();
        let expected = Expected { outputs, records: unrolled.record_outputs.clone() };
        let most_nodes = NODES_PER_STEP * size(&unrolled) + SPARE_NODES;
        match self.in_memory(purpose, Some(&expected), Some(most_nodes), library) {
            Ok(kernel) if is_better(&kernel, &unrolled, self.storage) => {
                self.has_used_memory = true;
                Ok(kernel)
            }
            _ => Ok(unrolled),
        }
    }

    fn in_memory(
        &mut self,
        purpose: Purpose,
        expected: Option<&Expected>,
        most_nodes: Option<usize>,
        library: &mut Library,
    ) -> Result<Kernel, Diagnostic> {
        self.memory_workbench.most_nodes = most_nodes;
        self.in_memory.kernel(purpose, expected, &mut self.memory_workbench, library)
    }
}

fn is_better(in_memory: &Kernel, unrolled: &Kernel, storage: Storage) -> bool {
    // A GPU can keep short arrays in registers however long the code is.
    let fits_in_registers = storage == Storage::Compact || in_memory.staged.row.scratch_bytes() <= REGISTER_BYTES;
    // But it cannot keep many results there as well, unless they are streamed.
    let streams = |kernel: &Kernel| kernel.outputs.iter().any(|output| output.streaming.is_some());
    let stays_in_registers = fits_in_registers && (streams(unrolled) || !streams(in_memory));
    let allowance = match (is_large(unrolled), stays_in_registers) {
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
