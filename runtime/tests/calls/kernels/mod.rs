//! Small kernels written by hand to the contract in the runtime's `kernel/`, and calls in the manner of generated code.

use rowjet_runtime::__private::*;
use rowjet_runtime::ndarray::ArrayD;
use rowjet_runtime::{Device, Error, Evaluated, Input, Output, Placement};

/// CUDA for one kernel: `row(p, at)` computes a row, finding column `c` of operand `o` with `at.of<T>(o, c)`.
macro_rules! cuda {
    ($layout:literal, $row:literal, count: $count:expr) => {
        GpuCode {
            common: SourceText(&[concat!($layout, "\n", include_str!("skeleton.cu"), $row)]),
            map: Some(entries!("0")),
            count: $count,
            by_warps: None,
            grid: None,
            staged_record_bytes: 0,
        }
    };
}

macro_rules! entries {
    ($counting:literal) => {
        GpuEntries {
            contiguous: GpuEntry {
                symbol: "contiguous",
                source: SourceText(&[concat!("ENTRY(contiguous, 0, ", $counting, ", 4)")]),
                rows_per_thread: 4,
            },
            strided: GpuEntry {
                symbol: "strided",
                source: SourceText(&[concat!("ENTRY(strided, 1, ", $counting, ", 1)")]),
                rows_per_thread: 1,
            },
        }
    };
}

const fn cpu(lanes: usize, code: CpuFn) -> CpuCode {
    CpuCode { lanes, portable: code, avx2: code, avx512: code }
}

const fn operand(name: &'static str, ty: ElementType, access: Access) -> Operand {
    let axes = if matches!(access, Access::Gather) { Axes::None } else { Axes::All };
    Operand::new(name, ty, &[], axes, access)
}

const NO_OPERANDS: Signature = Signature {
    uniform_numbers: 0,
    uniform_words: 0,
    scratch_bytes: 0,
    extents: &[],
    inputs: &[],
    tables: &[],
    outputs: &[],
};

/// The plan of one of the kernels here.
macro_rules! plan {
    ($kernel:ident) => {{
        static STEPS: [Step; 1] = [Step::Compute(&$kernel)];
        // SAFETY: each kernel here accesses only what its signature describes.
        unsafe { Plan::new(&STEPS) }
    }};
}

/// The plan of [`AXPY`].
pub fn axpy_plan() -> Plan {
    plan!(AXPY)
}

/// The first row of a column, counting through the columns of all the arrays.
fn start_of<T>(arrays: &[CpuArray], column: usize) -> *mut T {
    let mut starts = arrays.iter().flat_map(|array| {
        (0..array.columns as isize).map(|own| array.address.cast::<T>().wrapping_offset(own * array.column_stride))
    });
    starts.nth(column).expect("the kernel has that column")
}

fn input<'a, T>(rows: &CpuRows<'a>, column: usize) -> &'a [T] {
    // SAFETY: the contract of `CpuRows`.
    unsafe { std::slice::from_raw_parts(start_of::<T>(rows.inputs, column), rows.count) }
}

fn output<'a, T>(rows: &CpuRows<'a>, column: usize) -> &'a mut [T] {
    // SAFETY: the contract of `CpuRows`, and no kernel here holds one column twice.
    unsafe { std::slice::from_raw_parts_mut(start_of::<T>(rows.outputs, column), rows.count) }
}

/// `a * scale + b`, refusing a negative `a` or `b`. Its cost is overstated, so that small batches use threads.
pub static AXPY: Kernel = Kernel {
    name: "axpy",
    signature: Signature {
        uniform_numbers: 1,
        uniform_words: 1,
        inputs: &[operand("a", ElementType::F64, Access::Read), operand("b", ElementType::F64, Access::Read)],
        outputs: &[operand("value", ElementType::F64, Access::Write)],
        ..NO_OPERANDS
    },
    cpu_one_lane: None,
    tiles_keep_to_a_row: false,
    checks: &["a must not be negative", "b must not be negative"],
    cost: 2000,
    survey: None,
    prepare: |numbers, words| words.copy_from_slice(numbers),
    cpu: cpu(8, |rows| {
        assert!(rows.count.is_multiple_of(8));
        let (a, b, value) = (input::<f64>(rows, 0), input::<f64>(rows, 1), output::<f64>(rows, 0));
        for row in 0..rows.count {
            if a[row] < 0.0 || b[row] < 0.0 {
                return Err(Refusal { row, check: if a[row] < 0.0 { 1 } else { 2 } });
            }
            value[row] = a[row] * f64::from_bits(rows.uniforms[0]) + b[row];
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
    let mut inputs = [view::<f64, _>(&a), view::<f64, _>(&b)];
    Call::new(axpy_plan(), &mut inputs, &[], &[1000_f64.to_bits()])?.run(device, &mut [view_mut::<f64, _>(&mut value)])
}

pub fn axpy(device: &Device, a: impl Input<f64>, b: impl Input<f64>) -> Result<Evaluated<ArrayD<f64>>, Error> {
    let mut value = host_output(Call::new(axpy_plan(), &mut [view(&a), view(&b)], &[], &[])?.batch(), &[])?;
    axpy_into(device, &a, &b, &mut value).map(|placement| evaluated(value, placement))
}

/// `a < b` on `f32`.
pub static LESS: Kernel = Kernel {
    name: "less",
    signature: Signature {
        inputs: &[operand("a", ElementType::F32, Access::Read), operand("b", ElementType::F32, Access::Read)],
        outputs: &[operand("value", ElementType::Bool, Access::Write)],
        ..NO_OPERANDS
    },
    cpu_one_lane: None,
    tiles_keep_to_a_row: false,
    checks: &[],
    cost: 1,
    survey: None,
    prepare: |numbers, words| words.copy_from_slice(numbers),
    cpu: cpu(64, |rows| {
        let (a, b, value) = (input::<f32>(rows, 0), input::<f32>(rows, 1), output::<u8>(rows, 0));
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
    Call::new(plan!(LESS), &mut [view(&a), view(&b)], &[], &[])?.run(device, &mut [view_mut::<bool, _>(&mut value)])
}

pub fn count_less(device: &Device, a: impl Input<f32>, b: impl Input<f32>) -> Result<Evaluated<u64>, Error> {
    Call::new(plan!(LESS), &mut [view(&a), view(&b)], &[], &[])?.count(device)
}

/// Eight columns in and twelve out: `y[j] = x[j % 8] + table[j % len][j % 2]`, refusing an empty table.
pub static WIDE: Kernel = Kernel {
    name: "wide",
    signature: Signature {
        inputs: &[Operand { dims: &[8], ..operand("x", ElementType::F64, Access::Read) }],
        tables: &[Operand { dims: &[2], ..operand("table", ElementType::F64, Access::Gather) }],
        outputs: &[Operand { dims: &[12], ..operand("y", ElementType::F64, Access::Write) }],
        ..NO_OPERANDS
    },
    cpu_one_lane: None,
    tiles_keep_to_a_row: false,
    checks: &["index out of range"],
    cost: 20,
    survey: None,
    prepare: |numbers, words| words.copy_from_slice(numbers),
    cpu: cpu(4, |rows| {
        let CpuTable { address, len } = rows.tables[0];
        // SAFETY: the contract of `CpuRows`.
        let table = unsafe { std::slice::from_raw_parts(address.cast::<[f64; 2]>(), len) };
        for j in 0..12 {
            let term = table.get(j % len.max(1)).ok_or(Refusal { row: 0, check: 1 })?[j % 2];
            output::<f64>(rows, j).iter_mut().zip(input::<f64>(rows, j % 8)).for_each(|(y, x)| *y = x + term);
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
    Call::new(plan!(WIDE), &mut [view(&x)], &[view(&table)], &[])?.run(device, &mut [view_mut(&mut y)])
}

/// `!mask`, with PTX for contiguous columns. Its strided PTX traps, to stand for a device fault.
pub static NOT: Kernel = Kernel {
    name: "not",
    signature: Signature {
        inputs: &[operand("mask", ElementType::Bool, Access::Read)],
        outputs: &[operand("value", ElementType::Bool, Access::Write)],
        ..NO_OPERANDS
    },
    cpu_one_lane: None,
    tiles_keep_to_a_row: false,
    checks: &[],
    cost: 1,
    survey: None,
    prepare: |numbers, words| words.copy_from_slice(numbers),
    cpu: cpu(64, |rows| {
        output::<u8>(rows, 0).iter_mut().zip(input::<u8>(rows, 0)).for_each(|(not, &mask)| *not = u8::from(mask == 0));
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
        common: SourceText(&[".version 6.0\n.target sm_50\n.address_size 64\n"]),
        map: Some(GpuEntries {
            contiguous: GpuEntry {
                symbol: "negate",
                source: SourceText(&[include_str!("not.ptx")]),
                rows_per_thread: 1,
            },
            strided: GpuEntry {
                symbol: "fault",
                source: SourceText(&[".visible .entry fault(.param .align 8 .b8 words[328]) { trap; }\n"]),
                rows_per_thread: 1,
            },
        }),
        count: None,
        by_warps: None,
        grid: None,
        staged_record_bytes: 0,
    }),
};

pub fn not_into(device: &Device, mask: impl Input<bool>, mut value: impl Output<bool>) -> Result<Placement, Error> {
    Call::new(plan!(NOT), &mut [view::<bool, _>(&mask)], &[], &[])?.run(device, &mut [view_mut::<bool, _>(&mut value)])
}
