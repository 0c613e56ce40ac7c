//! A plan whose Rust is never compiled, so that hundreds of programs can be tried on a GPU.
//!
//! The runtime wants a kernel to live for ever, so everything here is leaked. With no CPU code to compute the uniform
//! words, the interpreter does, and the call passes those in place of the uniform numbers.

use rowjet_abi::{Operand, Signature};
use rowjet_codegen::{Kernel, Number, Target, testing};
use rowjet_runtime::__private as rt;

use crate::batch::Row;

/// The plan of a kernel.
pub fn plan(kernel: &Kernel) -> rt::Plan {
    let kernels = testing::plan(kernel);
    let all_words = kernels.iter().map(|kernel| testing::with_signature(kernel, |it| it.uniform_words)).sum();
    let (last, earlier) = kernels.split_last().expect("a plan has a kernel");
    let mut steps = Vec::new();
    for count in earlier {
        let take_first_words = |all: &[u64], own: &mut [u64]| own.copy_from_slice(&all[..own.len()]);
        steps.extend([rt::Step::Count(described(count, all_words, take_first_words)), rt::Step::Scan]);
    }
    let take_last_words = |all: &[u64], own: &mut [u64]| own.copy_from_slice(&all[all.len() - own.len()..]);
    steps.push(rt::Step::Compute(described(last, all_words, take_last_words)));
    // SAFETY: the generator printed each kernel's code for its signature, and put the kernels in this order.
    unsafe { rt::Plan::new(steps.leak()) }
}

/// The uniform words of each kernel of that plan in turn.
pub fn words(kernel: &Kernel, row: &Row) -> Vec<u64> {
    let arguments: Vec<&[Number]> = row.iter().map(Vec::as_slice).collect();
    testing::plan(kernel).iter().flat_map(|kernel| testing::words(kernel, &arguments)).collect()
}

fn described(kernel: &Kernel, all_words: usize, prepare: fn(&[u64], &mut [u64])) -> &'static rt::Kernel {
    fn no_code(_: &rt::CpuRows<'_>) -> Result<(), rt::Refusal> {
        panic!("a kernel for the GPU ran on the CPU")
    }
    let signature = testing::with_signature(kernel, |signature| Signature {
        uniform_numbers: all_words,
        uniform_words: signature.uniform_words,
        scratch_bytes: signature.scratch_bytes,
        extents: signature.extents.to_vec().leak(),
        inputs: operands(signature.inputs),
        tables: operands(signature.tables),
        outputs: operands(signature.outputs),
    });
    Box::leak(Box::new(rt::Kernel {
        name: format!("{kernel:?}").leak(),
        signature,
        checks: testing::messages(kernel).iter().map(|message| &*message.clone().leak()).collect::<Vec<_>>().leak(),
        cost: 1,
        survey: None,
        prepare,
        cpu: rt::CpuCode { lanes: 1, portable: no_code, avx2: no_code, avx512: no_code },
        cpu_one_lane: None,
        tiles_keep_to_a_row: false,
        cuda: code(testing::gpu_code(kernel, Target::Cuda).expect("every kernel has CUDA")),
        ptx: testing::gpu_code(kernel, Target::Ptx).map(code),
    }))
}

fn operands(operands: &[Operand<'_>]) -> &'static [Operand<'static>] {
    let leaked = |&Operand { name, ty, dims, axes, access, lengths, streaming, offsets }: &Operand<'_>| Operand {
        name: name.to_owned().leak(),
        ty,
        dims: dims.to_vec().leak(),
        axes,
        access,
        lengths: lengths.to_vec().leak(),
        streaming,
        offsets,
    };
    operands.iter().map(leaked).collect::<Vec<_>>().leak()
}

fn code(code: testing::GpuCode) -> rt::GpuCode {
    let source = |text: String| rt::SourceText(vec![&*text.leak()].leak());
    let entry = |entry: testing::GpuEntry| rt::GpuEntry {
        symbol: entry.symbol.leak(),
        source: source(entry.source),
        rows_per_thread: entry.rows_per_thread as u32,
    };
    let grid = |grid: testing::GridCode| rt::GridCode {
        job: grid.job.leak(),
        steps: grid.steps as u32,
        source: source(grid.source),
    };
    rt::GpuCode {
        common: source(code.common),
        map: code
            .map
            .map(|[contiguous, strided]| rt::GpuEntries { contiguous: entry(contiguous), strided: entry(strided) }),
        count: None,
        by_warps: code.by_warps.map(entry),
        grid: code.grid.map(grid),
        staged_record_bytes: code.staged_record_bytes as u32,
    }
}
