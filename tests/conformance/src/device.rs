//! Running a kernel through the runtime, without its typed interface.

use rowjet_codegen::{ArgumentKind, Field, Kernel, Number, Scalar, Target, testing};
use rowjet_runtime::half::f16;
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
    described: &'static rt::Kernel,
    /// `None` leaves the uniform words to the interpreter.
    prepare: Option<Prepare>,
    /// The declaration itself, as rustc compiled it.
    pub(crate) written: Option<fn(&Row) -> Row>,
}

type Prepare = fn(&[u64]) -> Vec<u64>;

impl Compiled {
    /// A kernel of generated Rust.
    pub fn of<Code: rt::Compiled>() -> Compiled {
        Compiled {
            described: Code::kernel(),
            prepare: Some(|bits| Code::prepare(bits).as_ref().to_vec()),
            written: None,
        }
    }

    /// Adds the function that it was generated from.
    pub fn written(self, written: fn(&Row) -> Row) -> Compiled {
        Compiled { written: Some(written), ..self }
    }

    /// A kernel that rustc has not seen, so that thousands can be tried. The runtime wants it to live for ever.
    pub fn for_gpu_only(kernel: &Kernel) -> Compiled {
        fn no_code(_: &rt::CpuBlock<'_>) -> Result<(), rt::Refusal> {
            panic!("a kernel for the GPU ran on the CPU")
        }
        let text = |text: &str| &*text.to_owned().leak();
        let operand = |field: &Field| rt::Operand {
            name: text(field.name()),
            size: size(field.ty()),
            ty: element_type(field.ty()),
            axis: rt::Axis::Both,
            dims: field.dims().to_vec().leak(),
        };
        let operands = |kind| &*arguments(kernel, kind).map(|(_, field)| operand(field)).collect::<Vec<_>>().leak();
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
            }
        };
        let described = rt::Kernel {
            name: text(&format!("{kernel:?}")),
            inputs: operands(ArgumentKind::Row),
            tables: operands(ArgumentKind::Table),
            outputs: kernel.outputs().iter().map(|output| operand(output.field())).collect::<Vec<_>>().leak(),
            checks: testing::messages(kernel).iter().map(|message| text(message)).collect::<Vec<_>>().leak(),
            cost: 1,
            memory: testing::memory(kernel),
            updates: 0,
            block: None,
            cpu: rt::CpuCode { lanes: 1, portable: no_code, avx2: no_code, avx512: no_code },
            cuda: code(testing::gpu_code(kernel, Target::Cuda).expect("CUDA is a GPU language")),
            ptx: testing::gpu_code(kernel, Target::Ptx).map(code),
        };
        Compiled { described: Box::leak(Box::new(described)), prepare: None, written: None }
    }

    /// Computes rows, of which there is at least one.
    pub fn run(&self, kernel: &Kernel, device: &Device, rows: &[Row]) -> Outcome {
        let words = match self.prepare {
            Some(prepare) => prepare(&uniform_bits(kernel, &rows[0])),
            None => testing::words(kernel, &rows[0].iter().map(Vec::as_slice).collect::<Vec<_>>()),
        };
        let input = |(at, field): (usize, &Field)| Array::new(field, rows.iter().flat_map(|row| &row[at]));
        let inputs: Vec<Array> = arguments(kernel, ArgumentKind::Row).map(input).collect();
        let tables: Vec<Array> =
            arguments(kernel, ArgumentKind::Table).map(|(at, field)| Array::new(field, &rows[0][at])).collect();
        // With no input that varies, a batch has one row and no axes.
        let batch: &[usize] = if inputs.is_empty() { &[] } else { &[rows.len()] };
        let fields = || kernel.outputs().iter().map(|output| output.field());
        let mut outputs: Vec<Array> = fields().map(|field| Array::unwritten(field, batch)).collect();
        let call = rt::Call {
            kernel: self.described,
            inputs: &inputs.iter().map(Array::view).collect::<Vec<_>>(),
            tables: &tables.iter().map(Array::view).collect::<Vec<_>>(),
            uniforms: &words,
        };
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

/// A call that stores its rows looks only at the size of an element.
enum Array {
    One(ArrayD<u8>),
    Two(ArrayD<f16>),
    Four(ArrayD<u32>),
    Eight(ArrayD<u64>),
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

    fn narrowed(field: &Field, bits: ArrayD<u64>) -> Array {
        match size(field.ty()) {
            1 => Array::One(bits.mapv(|bits| bits as u8)),
            2 => Array::Two(bits.mapv(|bits| f16::from_bits(bits as u16))),
            4 => Array::Four(bits.mapv(|bits| bits as u32)),
            _ => Array::Eight(bits),
        }
    }

    fn bits(&self) -> Vec<u64> {
        match self {
            Array::One(array) => array.iter().map(|&bits| bits.into()).collect(),
            Array::Two(array) => array.iter().map(|half| half.to_bits().into()).collect(),
            Array::Four(array) => array.iter().map(|&bits| bits.into()).collect(),
            Array::Eight(array) => array.iter().copied().collect(),
        }
    }

    fn view(&self) -> rt::View<'_> {
        match self {
            Array::One(array) => rt::view::<u8, _>(array),
            Array::Two(array) => rt::view::<f16, _>(array),
            Array::Four(array) => rt::view::<u32, _>(array),
            Array::Eight(array) => rt::view::<u64, _>(array),
        }
    }

    fn view_mut(&mut self) -> rt::ViewMut<'_> {
        match self {
            Array::One(array) => rt::view_mut::<u8, _>(array),
            Array::Two(array) => rt::view_mut::<f16, _>(array),
            Array::Four(array) => rt::view_mut::<u32, _>(array),
            Array::Eight(array) => rt::view_mut::<u64, _>(array),
        }
    }
}
