//! The generated CUDA, compiled for the host by g++ behind `shim.h`. Undefined behaviour traps.

use std::process::Command;

use libloading::Library;
use rowjet_codegen::{ArgumentKind, Declarations, Field, Kernel, Number, Target, testing};

use crate::batch::Row;
use crate::compare::{Outcome, Refusal};
use crate::device::{arguments, size, stored, uniform_bits};

const OPTIONS: &str = "-std=c++17 -shared -fPIC -ffp-contract=off -fno-strict-aliasing \
                       -fsanitize=undefined,float-cast-overflow -fsanitize-undefined-trap-on-error";

/// The threads that `launch` in `shim.h` runs.
const BLOCK_THREADS: usize = 256;

/// Every kernel of some declarations.
pub struct HostBuild {
    library: Library,
}

impl HostBuild {
    pub fn new(declarations: &Declarations) -> HostBuild {
        let kernels = declarations.programs().iter().flat_map(|program| program.kernels());
        let kernels = kernels.filter(|kernel| testing::is_plain(kernel));
        let cuda = declarations.emit(Target::Cuda);
        let wrapper = |kernel: &Kernel| {
            let entry = symbol(kernel);
            let prepare = format!("{}_prepare", entry.trim_end_matches("_map_contiguous"));
            let prepare = if cuda.contains(&format!(" {prepare}(")) {
                format!("{prepare}(uniforms, words + 2);")
            } else {
                String::new()
            };
            format!(
                "extern \"C\" void host_{entry}(const rj_u64* uniforms, rj_u64* words, rj_u64 count) {{\n\
                 {prepare} launch({entry}, words, count);\n}}\n"
            )
        };
        let folder = tempfile::tempdir().expect("a temporary folder");
        let [source, object] = ["kernels.cpp", "kernels.so"].map(|name| folder.path().join(name));
        let text = [include_str!("shim.h"), &cuda, &kernels.map(wrapper).collect::<String>()].concat();
        std::fs::write(&source, text).expect("room for the source");
        let mut command = Command::new("g++");
        let output =
            command.args(OPTIONS.split_whitespace()).arg(&source).arg("-o").arg(&object).output().expect("g++");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        // SAFETY: the library has no initialisers.
        HostBuild { library: unsafe { Library::new(&object) }.expect("the library just built") }
    }

    /// Runs the contiguous entry, with the parameter words that `runtime/src/kernel.rs` lays down.
    pub fn run(&self, kernel: &Kernel, rows: &[Row]) -> Outcome {
        let mut status = [u64::MAX, 0];
        let mut words = vec![rows.len() as u64, status.as_mut_ptr() as u64];
        let first: Vec<&[Number]> = rows[0].iter().map(Vec::as_slice).collect();
        words.resize(2 + testing::words(kernel, &first).len(), 0);
        let mut inputs = Vec::new();
        for (at, field) in arguments(kernel, ArgumentKind::Table) {
            let mut table = Columns::new(field, first[at].len());
            first[at].iter().enumerate().for_each(|(position, number)| table.set(0, position, *number));
            words.extend([table.address(), (first[at].len() / field.count()) as u64]);
            inputs.push(table);
        }
        // One thread block runs, and each of its threads has scratch memory if the kernel needs any.
        let mut scratch = vec![Chunk([0x5a; 16]); testing::memory(kernel) * BLOCK_THREADS / 16];
        if !scratch.is_empty() {
            words.push(scratch.as_mut_ptr() as u64);
        }
        for (at, field) in arguments(kernel, ArgumentKind::Row) {
            let mut input = Columns::new(field, rows.len());
            for (row, numbers) in rows.iter().enumerate() {
                numbers[at].iter().enumerate().for_each(|(column, number)| input.set(column, row, *number));
            }
            words.extend(input.words());
            inputs.push(input);
        }
        let mut outputs: Vec<Columns> =
            kernel.outputs().iter().map(|output| Columns::new(output.field(), rows.len())).collect();
        words.extend(outputs.iter_mut().flat_map(Columns::words));
        type Wrapper = unsafe extern "C" fn(*const u64, *mut u64, u64);
        // SAFETY: that is the wrapper's type, and the words describe buffers that outlive the call.
        unsafe {
            let wrapper = self.library.get::<Wrapper>(format!("host_{}", symbol(kernel))).expect("a wrapper");
            wrapper(uniform_bits(kernel, &rows[0]).as_ptr(), words.as_mut_ptr(), words.len() as u64);
        }
        match status[0] {
            u64::MAX => Ok((0..rows.len()).map(|row| outputs.iter().map(|output| output.row(row)).collect()).collect()),
            word => Err(Refusal {
                row: (word >> 16) as usize,
                message: testing::messages(kernel)[(word & 0xffff) as usize - 1].clone(),
            }),
        }
    }
}

fn symbol(kernel: &Kernel) -> String {
    testing::gpu_code(kernel, Target::Cuda).expect("CUDA is a GPU language").entries.swap_remove(0).0
}

/// An operand whose columns are contiguous, and aligned for the widest access.
struct Columns<'k> {
    field: &'k Field,
    /// Bytes from one column to the next.
    pitch: usize,
    chunks: Vec<Chunk>,
}

#[derive(Clone, Copy)]
#[repr(align(16))]
struct Chunk([u8; 16]);

impl<'k> Columns<'k> {
    fn new(field: &'k Field, rows: usize) -> Self {
        let pitch = (rows * size(field.ty())).next_multiple_of(16);
        Columns { field, pitch, chunks: vec![Chunk([0x5a; 16]); field.count() * pitch / 16] }
    }

    fn address(&mut self) -> u64 {
        self.chunks.as_mut_ptr() as u64
    }

    /// Its address, and its stride along each dimension.
    fn words(&mut self) -> Vec<u64> {
        let (dims, pitch) = (self.field.dims(), self.pitch);
        let strides = (1..=dims.len()).map(|inner| (dims[inner..].iter().product::<usize>() * pitch) as u64);
        [self.address()].into_iter().chain(strides).collect()
    }

    fn set(&mut self, column: usize, row: usize, number: Number) {
        let size = size(self.field.ty());
        let at = column * self.pitch + row * size;
        self.chunks[at / 16].0[at % 16..][..size].copy_from_slice(&number.to_bits().to_le_bytes()[..size]);
    }

    fn row(&self, row: usize) -> Vec<Number> {
        let size = size(self.field.ty());
        let number = |column: usize| {
            let (at, mut bytes) = (column * self.pitch + row * size, [0; 8]);
            bytes[..size].copy_from_slice(&self.chunks[at / 16].0[at % 16..][..size]);
            stored(self.field.ty(), u64::from_le_bytes(bytes))
        };
        (0..self.field.count()).map(number).collect()
    }
}
