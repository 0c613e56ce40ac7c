//! The generated CUDA, compiled for the host by g++ behind `shim.h`. Undefined behaviour traps.

mod buffer;
mod launch;

use std::process::Command;

use libloading::Library;
use rowjet_abi::Member;
use rowjet_codegen::{Declarations, Kernel, Target, testing};

use crate::batch::Batch;
use crate::compare::{Outcome, Refusal};
use crate::operands::{Bits, Operands};
use launch::{Failure, Launch, Wrapper};

const OPTIONS: &str = "-std=c++17 -shared -fPIC -ffp-contract=off -fno-strict-aliasing \
                       -fsanitize=undefined,float-cast-overflow -fsanitize-undefined-trap-on-error";

/// Every kernel of some declarations.
pub struct HostBuild {
    library: Library,
}

/// What one kernel of a plan has written.
struct Written {
    outputs: Vec<Bits>,
    records: Vec<Bits>,
}

impl HostBuild {
    pub fn new(declarations: &Declarations) -> HostBuild {
        let kernels = declarations.programs().iter().flat_map(|program| program.kernels());
        let wrappers: String = kernels.flat_map(testing::plan).map(wrapper).collect();
        let folder = tempfile::tempdir().expect("a temporary folder");
        let [source, object] = ["kernels.cpp", "kernels.so"].map(|name| folder.path().join(name));
        let text = [include_str!("shim.h"), &declarations.emit(Target::Cuda), &wrappers].concat();
        std::fs::write(&source, text).expect("the folder can be written to");
        let mut command = Command::new("g++");
        let output =
            command.args(OPTIONS.split_whitespace()).arg(&source).arg("-o").arg(&object).output().expect("g++");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        // SAFETY: the library has no initialisers.
        HostBuild { library: unsafe { Library::new(&object) }.expect("the library just built") }
    }

    /// Runs a kernel's plan. Any kernel before the last counts records, and its counts are summed here.
    pub fn run(&self, kernel: &Kernel, batch: &Batch) -> Outcome {
        let operands = Operands { kernel, batch };
        let (last, earlier) = testing::plan(kernel).split_last().expect("a plan has a kernel");
        let mut offsets = vec![0];
        for count in earlier {
            for records in &self.launch(count, operands, &[])?.outputs[0] {
                offsets.push(offsets[offsets.len() - 1] + records);
            }
        }
        let Written { outputs, records } = self.launch(last, operands, &offsets)?;
        Ok(operands.rows(&outputs, &offsets, &records))
    }

    fn launch(&self, kernel: &Kernel, operands: Operands<'_>, offsets: &[u64]) -> Result<Written, Refusal> {
        testing::with_signature(kernel, |signature| {
            let mut launch = Launch::new(signature, operands, offsets);
            let name = format!("host_{}", testing::symbol(kernel));
            // SAFETY: that is the name of this kernel's wrapper, and its type.
            match unsafe { launch.run(*self.library.get::<Wrapper>(name).expect("a wrapper")) } {
                Ok(()) => Ok(Written { outputs: launch.outputs(), records: launch.records() }),
                Err(Failure { row, check }) => {
                    Err(Refusal { row, message: testing::messages(kernel)[check - 1].clone() })
                }
            }
        })
    }
}

/// The C++ of a kernel's [`Wrapper`], around the entry point that stores the rows of a contiguous batch.
fn wrapper(kernel: &Kernel) -> String {
    let symbol = testing::symbol(kernel);
    testing::with_signature(kernel, |signature| {
        let entry = if signature.is_block() { "grid_store_plain" } else { "map_contiguous" };
        let prepare = match signature.uniform_words {
            0 => String::new(),
            _ => format!("{symbol}_prepare(uniforms, words + {});", signature.offset(Member::Uniforms)),
        };
        format!(
            "extern \"C\" bool host_{symbol}(const rj_u64* uniforms, rj_u64* words, rj_u64 count) {{\n\
             {prepare} return launch({symbol}_{entry}, words, count);\n}}\n"
        )
    })
}
