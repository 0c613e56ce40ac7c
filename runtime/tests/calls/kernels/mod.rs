//! Small kernels written by hand to the contract in `kernel.rs`, and calls in the manner of generated code.

use rowjet_runtime::__private::*;
use rowjet_runtime::ndarray::ArrayD;
use rowjet_runtime::{Device, Error, Evaluated, Input, Output, Placement};

/// CUDA for one kernel: `row(p, at)` computes a row, finding column `c` of operand `o` with `at.of<T>(o, c)`.
macro_rules! cuda {
    ($layout:literal, $row:literal, count: $count:expr) => {
        GpuCode {
            common: concat!($layout, "\n", include_str!("skeleton.cu"), $row),
            map: Some(entries!("0")),
            count: $count,
            grid: None,
        }
    };
}

macro_rules! entries {
    ($counting:literal) => {
        GpuEntries {
            contiguous: GpuEntry {
                symbol: "contiguous",
                source: concat!("ENTRY(contiguous, 0, ", $counting, ", 4)"),
                rows_per_thread: 4,
            },
            strided: GpuEntry {
                symbol: "strided",
                source: concat!("ENTRY(strided, 1, ", $counting, ", 1)"),
                rows_per_thread: 1,
            },
        }
    };
}

const fn cpu(lanes: usize, code: CpuFn) -> CpuCode {
    CpuCode { lanes, portable: code, avx2: code, avx512: code }
}

const fn scalar(name: &'static str, size: usize) -> Operand {
    Operand {
        name,
        size,
        dims: &[],
        ty: match size {
            1 => ElementType::Bool,
            4 => ElementType::F32,
            _ => ElementType::F64,
        },
        axis: Axis::Both,
    }
}

fn input<'a, T>(block: &CpuBlock<'a>, column: usize) -> &'a [T] {
    // SAFETY: the contract of `CpuBlock`.
    unsafe { std::slice::from_raw_parts(block.inputs[column].cast(), block.rows) }
}

fn output<'a, T>(block: &CpuBlock<'a>, column: usize) -> &'a mut [T] {
    // SAFETY: the contract of `CpuBlock`, and no kernel here holds one column twice.
    unsafe { std::slice::from_raw_parts_mut(block.outputs[column].cast(), block.rows) }
}

/// `a * scale + b`, refusing a negative `a` or `b`. Its cost is overstated, so that small batches use threads.
pub static AXPY: Kernel = Kernel {
    name: "axpy",
    inputs: &[scalar("a", 8), scalar("b", 8)],
    tables: &[],
    outputs: &[scalar("value", 8)],
    updates: 0,
    block: None,
    checks: &["a must not be negative", "b must not be negative"],
    cost: 2000,
    memory: 0,
    cpu: cpu(8, |block| {
        assert!(block.rows.is_multiple_of(8));
        let (a, b, value) = (input::<f64>(block, 0), input::<f64>(block, 1), output::<f64>(block, 0));
        for row in 0..block.rows {
            if a[row] < 0.0 || b[row] < 0.0 {
                return Err(Refusal { row, check: if a[row] < 0.0 { 1 } else { 2 } });
            }
            value[row] = a[row] * f64::from_bits(block.uniforms[0]) + b[row];
        }
        Ok(())
    }),
    cuda: cuda!(
        "#define FIRST 3\n#define INPUTS 2\n#define OUTPUTS 1\n#define DIMS 0",
        "template <class At> __device__ int row(const word* p, At at, word& count) {
            double a = at.template of<double>(0), b = at.template of<double>(1);
            if (a < 0 || b < 0) return a < 0 ? 1 : 2;
            at.template of<double>(2) = __dadd_rn(__dmul_rn(a, __longlong_as_double(p[2])), b);
            return 0;
        }\n",
        count: None
    ),
    ptx: None,
};

pub fn axpy_into(
    device: &Device,
    a: impl Input<f64>,
    b: impl Input<f64>,
    mut value: impl Output<f64>,
) -> Result<Placement, Error> {
    let inputs = [view::<f64, _>(&a), view::<f64, _>(&b)];
    let call = Call { kernel: &AXPY, inputs: &inputs, tables: &[], uniforms: &[1000_f64.to_bits()] };
    call.run(device, &mut [view_mut::<f64, _>(&mut value)])
}

pub fn axpy(device: &Device, a: impl Input<f64>, b: impl Input<f64>) -> Result<Evaluated<ArrayD<f64>>, Error> {
    let batch = Call { kernel: &AXPY, inputs: &[view(&a), view(&b)], tables: &[], uniforms: &[] }.batch()?;
    let mut value = host_output(&batch, &[])?;
    axpy_into(device, &a, &b, &mut value).map(|placement| evaluated(value, placement))
}

/// `a < b` on `f32`.
pub static LESS: Kernel = Kernel {
    name: "less",
    inputs: &[scalar("a", 4), scalar("b", 4)],
    tables: &[],
    outputs: &[scalar("value", 1)],
    updates: 0,
    block: None,
    checks: &[],
    cost: 1,
    memory: 0,
    cpu: cpu(64, |block| {
        let (a, b, value) = (input::<f32>(block, 0), input::<f32>(block, 1), output::<u8>(block, 0));
        value.iter_mut().zip(a.iter().zip(b)).for_each(|(value, (a, b))| *value = u8::from(a < b));
        Ok(())
    }),
    cuda: cuda!(
        "#define FIRST 2\n#define INPUTS 2\n#define OUTPUTS 1\n#define DIMS 0",
        "template <class At> __device__ int row(const word* p, At at, word& count) {
            bool less = at.template of<float>(0) < at.template of<float>(1);
            if (At::counting) count += less; else at.template of<unsigned char>(2) = less;
            return 0;
        }\n",
        count: Some(entries!("1"))
    ),
    ptx: None,
};

pub fn less_into(
    device: &Device,
    a: impl Input<f32>,
    b: impl Input<f32>,
    mut value: impl Output<bool>,
) -> Result<Placement, Error> {
    let call = Call { kernel: &LESS, inputs: &[view(&a), view(&b)], tables: &[], uniforms: &[] };
    call.run(device, &mut [view_mut::<bool, _>(&mut value)])
}

pub fn count_less(device: &Device, a: impl Input<f32>, b: impl Input<f32>) -> Result<Evaluated<u64>, Error> {
    Call { kernel: &LESS, inputs: &[view(&a), view(&b)], tables: &[], uniforms: &[] }.count(device)
}

/// Eight columns in and twelve out: `y[j] = x[j % 8] + table[j % len][j % 2]`, refusing an empty table.
pub static WIDE: Kernel = Kernel {
    name: "wide",
    inputs: &[Operand { dims: &[8], ..scalar("x", 8) }],
    tables: &[Operand { dims: &[2], ..scalar("table", 8) }],
    outputs: &[Operand { dims: &[12], ..scalar("y", 8) }],
    updates: 0,
    block: None,
    checks: &["index out of range"],
    cost: 20,
    memory: 0,
    cpu: cpu(4, |block| {
        let (address, len) = block.tables[0];
        // SAFETY: the contract of `CpuBlock`.
        let table = unsafe { std::slice::from_raw_parts(address.cast::<[f64; 2]>(), len) };
        for j in 0..12 {
            let term = table.get(j % len.max(1)).ok_or(Refusal { row: 0, check: 1 })?[j % 2];
            output::<f64>(block, j).iter_mut().zip(input::<f64>(block, j % 8)).for_each(|(y, x)| *y = x + term);
        }
        Ok(())
    }),
    cuda: cuda!(
        "#define FIRST 4\n#define INPUTS 1\n#define OUTPUTS 1\n#define DIMS 1",
        "template <class At> __device__ int row(const word* p, At at, word& count) {
            if (p[3] == 0) return 1;
            for (unsigned j = 0; j < 12; j++) {
                double term = ((const double*)p[2])[j % (unsigned)p[3] * 2 + j % 2];
                at.template of<double>(1, j) = at.template of<double>(0, j % 8) + term;
            }
            return 0;
        }\n",
        count: None
    ),
    ptx: None,
};

pub fn wide_into(
    device: &Device,
    x: impl Input<f64>,
    table: impl Input<f64>,
    mut y: impl Output<f64>,
) -> Result<Placement, Error> {
    Call { kernel: &WIDE, inputs: &[view(&x)], tables: &[view(&table)], uniforms: &[] }
        .run(device, &mut [view_mut(&mut y)])
}

/// `!mask`, with PTX for contiguous columns. Its strided PTX traps, to stand for a device fault.
pub static NOT: Kernel = Kernel {
    name: "not",
    inputs: &[scalar("mask", 1)],
    tables: &[],
    outputs: &[scalar("value", 1)],
    updates: 0,
    block: None,
    checks: &[],
    cost: 1,
    memory: 0,
    cpu: cpu(64, |block| {
        output::<u8>(block, 0)
            .iter_mut()
            .zip(input::<u8>(block, 0))
            .for_each(|(not, &mask)| *not = u8::from(mask == 0));
        Ok(())
    }),
    cuda: cuda!(
        "#define FIRST 2\n#define INPUTS 1\n#define OUTPUTS 1\n#define DIMS 0",
        "template <class At> __device__ int row(const word* p, At at, word& count) {
            at.template of<unsigned char>(1) = !at.template of<unsigned char>(0);
            return 0;
        }\n",
        count: None
    ),
    ptx: Some(GpuCode {
        common: ".version 6.0\n.target sm_50\n.address_size 64\n",
        map: Some(GpuEntries {
            contiguous: GpuEntry { symbol: "negate", source: include_str!("not.ptx"), rows_per_thread: 1 },
            strided: GpuEntry {
                symbol: "fault",
                source: ".visible .entry fault(.param .align 8 .b8 words[328]) { trap; }\n",
                rows_per_thread: 1,
            },
        }),
        count: None,
        grid: None,
    }),
};

pub fn not_into(device: &Device, mask: impl Input<bool>, mut value: impl Output<bool>) -> Result<Placement, Error> {
    Call { kernel: &NOT, inputs: &[view::<bool, _>(&mask)], tables: &[], uniforms: &[] }
        .run(device, &mut [view_mut::<bool, _>(&mut value)])
}
