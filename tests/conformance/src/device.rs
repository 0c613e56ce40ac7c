//! Running a kernel through the runtime, without its typed interface.

use rowjet_codegen::{ArgumentKind, Field, Kernel, Number, Scalar, Target, testing};
use rowjet_runtime::half::{bf16, f16};
use rowjet_runtime::ndarray::ArrayD;
use rowjet_runtime::{__private as rt, CpuPath, Device, Error, KernelFormat, Policy};

use crate::batch::Row;
use crate::compare::{Outcome, Refusal};

/// A device for each instruction set of this processor.
pub fn cpu_devices() -> Vec<(String, Device)> {
    let device = |path| Device::builder().policy(Policy::Off).cpu_path(path).build().expect("the CPU is there");
    CpuPath::available().iter().map(|&path| (path.to_string(), device(path))).collect()
}

/// The GPU, for each of its languages. Without one this panics.
pub fn gpu_devices() -> Vec<(String, Device)> {
    let device = |format| Device::builder().policy(Policy::Required).kernel_format(format).build().expect("a GPU");
    [KernelFormat::Cuda, KernelFormat::Ptx].map(|format| (format!("{format:?}"), device(format))).into()
}

/// A kernel as the runtime takes it.
pub struct Compiled {
    plan: rt::Plan,
    /// Whether the interpreter computes the uniform words, which the kernel then takes as they are.
    takes_words: bool,
    /// The declaration itself, as rustc compiled it.
    pub(crate) written: Option<fn(&Row) -> Row>,
}

impl Compiled {
    /// A kernel of generated Rust.
    pub fn of<Code: rt::Compiled>() -> Compiled {
        Compiled { plan: rt::Plan::of::<Code>(), takes_words: false, written: None }
    }

    /// Adds the function that it was generated from.
    pub fn written(self, written: fn(&Row) -> Row) -> Compiled {
        Compiled { written: Some(written), ..self }
    }

    /// A kernel that rustc has not seen, so that thousands can be tried. The runtime wants it to live for ever.
    pub fn for_gpu_only(kernel: &Kernel) -> Compiled {
        fn no_code(_: &rt::CpuRows<'_>) -> Result<(), rt::Refusal> {
            panic!("a kernel for the GPU ran on the CPU")
        }
        let text = |text: &str| &*text.to_owned().leak();
        let operand = |field: &Field, axes, access| rt::Operand {
            name: text(field.name()),
            ty: element_type(field.ty()),
            dims: field.dims().to_vec().leak(),
            axes,
            access,
        };
        let inputs = arguments(kernel, ArgumentKind::Row).map(|(_, it)| operand(it, rt::Axes::All, rt::Access::Read));
        let tables =
            arguments(kernel, ArgumentKind::Table).map(|(_, it)| operand(it, rt::Axes::None, rt::Access::Gather));
        let outputs = kernel.outputs().iter().map(|it| operand(it.field(), rt::Axes::All, rt::Access::Write));
        let code = |code: testing::GpuCode| {
            let [contiguous, strided] = [0, 1].map(|position| {
                let (symbol, source, rows) = &code.entries[position];
                rt::GpuEntry { symbol: text(symbol), source: text(source), rows_per_thread: *rows as u32 }
            });
            rt::GpuCode {
                common: text(&code.common),
                map: Some(rt::GpuEntries { contiguous, strided }),
                count: None,
                grid: None,
                staged_record_bytes: 0,
            }
        };
        let described = rt::Kernel {
            name: text(&format!("{kernel:?}")),
            signature: rt::Signature {
                uniform_numbers: testing::word_count(kernel),
                uniform_words: testing::word_count(kernel),
                scratch_bytes: testing::memory(kernel),
                inputs: inputs.collect::<Vec<_>>().leak(),
                tables: tables.collect::<Vec<_>>().leak(),
                outputs: outputs.collect::<Vec<_>>().leak(),
            },
            checks: testing::messages(kernel).iter().map(|message| text(message)).collect::<Vec<_>>().leak(),
            cost: 1,
            prepare: |numbers, words| words.copy_from_slice(numbers),
            cpu_one_lane: None,
            cpu: rt::CpuCode { lanes: 1, portable: no_code, avx2: no_code, avx512: no_code },
            cuda: code(testing::gpu_code(kernel, Target::Cuda).expect("CUDA is a GPU language")),
            ptx: testing::gpu_code(kernel, Target::Ptx).map(code),
        };
        let steps = vec![rt::Step::Compute(Box::leak(Box::new(described)))].leak();
        // SAFETY: the generator printed this code for this signature.
        Compiled { plan: unsafe { rt::Plan::new(steps) }, takes_words: true, written: None }
    }

    /// Computes rows, of which there is at least one.
    pub fn run(&self, kernel: &Kernel, device: &Device, rows: &[Row]) -> Outcome {
        let words = match self.takes_words {
            false => uniform_bits(kernel, &rows[0]),
            true => testing::words(kernel, &rows[0].iter().map(Vec::as_slice).collect::<Vec<_>>()),
        };
        let input = |(at, field): (usize, &Field)| Array::new(field, rows.iter().flat_map(|row| &row[at]));
        let inputs: Vec<Array> = arguments(kernel, ArgumentKind::Row).map(input).collect();
        let tables: Vec<Array> =
            arguments(kernel, ArgumentKind::Table).map(|(at, field)| Array::new(field, &rows[0][at])).collect();
        // With no input that varies, a batch has one row and no axes.
        let batch: &[usize] = if inputs.is_empty() { &[] } else { &[rows.len()] };
        let fields = || kernel.outputs().iter().map(|output| output.field());
        let mut outputs: Vec<Array> = fields().map(|field| Array::unwritten(field, batch)).collect();
        let mut inputs: Vec<_> = inputs.iter().map(Array::view).collect();
        let tables: Vec<_> = tables.iter().map(Array::view).collect();
        let call = rt::Call::new(self.plan, &mut inputs, &tables, &words).unwrap_or_else(|error| panic!("{error}"));
        match call.run(device, &mut outputs.iter_mut().map(Array::view_mut).collect::<Vec<_>>()) {
            Ok(_) => {}
            Err(Error::Refused { row, message, .. }) => {
                return Err(Refusal { row: row as usize, message: message.into() });
            }
            Err(error) => panic!("{error}"),
        }
        let columns: Vec<Vec<u64>> = outputs.iter().map(Array::bits).collect();
        let row = |row: usize| {
            let numbers = |(field, bits): (&Field, &Vec<u64>)| {
                let bits = bits.iter().cycle().skip(row * field.count()).take(field.count());
                bits.map(|&bits| stored(field.ty(), bits)).collect()
            };
            fields().zip(&columns).map(numbers).collect()
        };
        Ok((0..rows.len()).map(row).collect())
    }
}

/// The arguments of one kind, each with its position among all.
pub fn arguments(kernel: &Kernel, kind: ArgumentKind) -> impl Iterator<Item = (usize, &Field)> {
    let all = kernel.arguments().iter().enumerate();
    all.filter(move |(_, argument)| argument.kind() == kind).map(|(at, argument)| (at, argument.field()))
}

/// What a kernel's `prepare` takes.
pub fn uniform_bits(kernel: &Kernel, row: &Row) -> Vec<u64> {
    arguments(kernel, ArgumentKind::Uniform).flat_map(|(at, _)| &row[at]).map(|number| number.to_bits()).collect()
}

/// A number that a kernel wrote, which for a `bool` must be 0 or 1.
pub fn stored(ty: Scalar, bits: u64) -> Number {
    let number = Number::from_bits(ty, bits);
    assert_eq!(number.to_bits(), bits, "a kernel stored no `{ty}`");
    number
}

/// Bytes in memory.
pub fn size(ty: Scalar) -> usize {
    Number::from_bits(ty, u64::MAX).to_bits().count_ones().div_ceil(8) as usize
}

fn element_type(ty: Scalar) -> rt::ElementType {
    use rt::ElementType::*;
    let all = [F64, F32, F16, Bf16, I32, I64, U8, U32, U64, Usize, Bool];
    all.into_iter().find(|known| format!("{known:?}") == format!("{ty:?}")).expect("the same names")
}

impl Array {
    fn new<'n>(field: &Field, numbers: impl IntoIterator<Item = &'n Number>) -> Array {
        let bits: Vec<u64> = numbers.into_iter().map(|number| number.to_bits()).collect();
        let shape = [&[bits.len() / field.count()], field.dims()].concat();
        Array::narrowed(field, ArrayD::from_shape_vec(shape, bits).expect("whole entries"))
    }

    /// Holds a pattern that shows if a kernel leaves it.
    fn unwritten(field: &Field, batch: &[usize]) -> Array {
        Array::narrowed(field, ArrayD::from_elem([batch, field.dims()].concat(), 0x5a5a_5a5a_5a5a_5a5a))
    }
}

/// Declares [`Array`], from each variant's element type and its conversions from and to bits.
macro_rules! array {
    ($($variant:ident: $ty:ty, $from_bits:expr, $to_bits:expr;)*) => {
        /// An operand of any element type. A `bool` is kept as a byte, so that any value a kernel writes shows.
        enum Array {
            $($variant(ArrayD<$ty>),)*
        }

        impl Array {
            fn narrowed(field: &Field, bits: ArrayD<u64>) -> Array {
                match if field.ty() == Scalar::Bool { Scalar::U8 } else { field.ty() } {
                    $(Scalar::$variant => Array::$variant(bits.mapv($from_bits)),)*
                    other => unreachable!("{other} is not an element type"),
                }
            }

            fn bits(&self) -> Vec<u64> {
                match self {
                    $(Array::$variant(array) => array.iter().copied().map($to_bits).collect(),)*
                }
            }

            fn view(&self) -> rt::View<'_> {
                match self {
                    $(Array::$variant(array) => rt::view::<$ty, _>(array),)*
                }
            }

            fn view_mut(&mut self) -> rt::ViewMut<'_> {
                match self {
                    $(Array::$variant(array) => rt::view_mut::<$ty, _>(array),)*
                }
            }
        }
    };
}

array! {
    F64: f64, f64::from_bits, f64::to_bits;
    F32: f32, |bits| f32::from_bits(bits as u32), |number: f32| number.to_bits().into();
    F16: f16, |bits| f16::from_bits(bits as u16), |number: f16| number.to_bits().into();
    Bf16: bf16, |bits| bf16::from_bits(bits as u16), |number: bf16| number.to_bits().into();
    I32: i32, |bits| bits as i32, |number: i32| (number as u32).into();
    I64: i64, |bits| bits as i64, |number: i64| number as u64;
    U8: u8, |bits| bits as u8, u64::from;
    U32: u32, |bits| bits as u32, u64::from;
    U64: u64, |bits| bits, |number| number;
    Usize: usize, |bits| bits as usize, |number: usize| number as u64;
}
