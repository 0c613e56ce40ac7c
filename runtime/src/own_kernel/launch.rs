//! Compiling and launching one kernel of a user's template.

use std::ffi::c_void;

use cudarc::driver::result;
use rowjet_abi::ElementType;
use rowjet_templates::{cuda as templates, fill};
use smallvec::SmallVec;

use super::argument::Passed;
use super::{CudaTemplate, KernelArgument, Launch};
use crate::array::{Bound, View};
use crate::base::{Error, KernelFormat, Placement, Settings};
use crate::cuda::Gpu;
use crate::cuda::compile::{EntryPoint, Key};
use crate::kernel::Refusal;

// `status.cu` is also part of the header for users' own code, which has none of the runtime's constants.
const _: () = assert!(rowjet_abi::CHECK_BITS == 16, "status.cu has its own copy of this number");

/// One item for each argument of a launch. Few kernels have so many that this allocates.
pub(super) type PerArgument<T> = SmallVec<[T; 16]>;

/// `signature.cu` compares types by a code: a number's size in bytes, plus this if it is a float.
const FLOAT_CODE: usize = 16;

/// A user's kernel, in a module that compiles only if the kernel takes the arguments of this launch.
struct OwnEntry {
    template: &'static CudaTemplate,
    kernel: &'static str,
    parameters: PerArgument<Parameter>,
    shared_bytes: u32,
}

/// What a kernel must declare, to take an argument.
#[derive(Clone, Copy, Hash)]
enum Parameter {
    Value(ElementType),
    Input(ElementType),
    Output(ElementType),
    Status,
}

/// Compiles a user's kernel if need be, launches it, and waits for it.
///
/// # Safety
///
/// As for [`CudaTemplate::launch`].
pub(super) unsafe fn launch(
    gpu: &Gpu,
    settings: &Settings,
    template: &'static CudaTemplate,
    kernel: &'static str,
    launch: Launch,
    arguments: &[KernelArgument<'_>],
) -> Result<Placement, Error> {
    let context = gpu.context();
    let stream = gpu.stream.cu_stream();
    let blocks = extents(launch.blocks)?;
    let threads = extents(launch.threads)?;
    let too_large = |_| Error::TooLarge { shape: vec![launch.shared_bytes] };
    let shared_bytes = i32::try_from(launch.shared_bytes).map_err(too_large)? as u32;
    let is_on_host = |argument: &KernelArgument<'_>| argument.array().is_some_and(|array| !array.is_resident());
    if let Some(position) = arguments.iter().position(is_on_host) {
        return Err(Error::HostArgument { kernel, position });
    }
    let named = |array| Bound { name: "an argument", ..Bound::whole(array) };
    let arrays = || arguments.iter().filter_map(KernelArgument::array).map(named);
    gpu.expect_own(kernel, arrays())?;
    let _callers = context.enter()?;
    gpu.wait_for_other_streams(arrays())?;
    let function = gpu.load(&OwnEntry::new(template, kernel, arguments, shared_bytes)?, settings)?;
    let placement = context.placement(KernelFormat::Cuda);
    if launch.blocks.contains(&0) {
        return Ok(placement);
    }

    let has_status = arguments.iter().any(|argument| matches!(argument.0, Passed::Status));
    let refusal = gpu.shared.staging.with(|staging| {
        let status = &mut staging.slots[0].status;
        let mut enqueue = || {
            let status_address = if has_status { status.arm(context, 0, stream)? } else { 0 };
            let word = |argument: &KernelArgument<'_>| match &argument.0 {
                Passed::Value(_, bits) => *bits,
                Passed::Input(_, array) | Passed::Output(_, array) => array.origin().addr() as u64,
                Passed::Status => status_address,
            };
            let mut words: PerArgument<u64> = arguments.iter().map(word).collect();
            // CUDA's hosts are little-endian, so a narrow number starts where its word does.
            let mut parameters: PerArgument<*mut c_void> =
                words.iter_mut().map(|word| (&raw mut *word).cast()).collect();
            // SAFETY: the compiler has matched the parameters, the launch is waited for, and the caller vouches for the rest.
            let launched = unsafe {
                result::launch_kernel(function.handle, blocks, threads, shared_bytes, stream, &mut parameters)
            };
            context.check(launched, format_args!("launching {kernel} with {launch:?}"))?;
            if has_status { status.fetch(context, stream) } else { Ok(()) }
        };
        // Even if only part of that was queued, it is waited for.
        let enqueued = enqueue();
        let waited = context.wait(stream);
        enqueued.and(waited)?;
        Ok::<_, Error>(if has_status { status.read().err() } else { None })
    })?;
    match refusal {
        Some(refusal) => Err(refused(template, kernel, refusal)),
        None => Ok(placement),
    }
}

/// The x, y and z of a grid or a thread block, as the driver takes them.
fn extents(extents: [usize; 3]) -> Result<(u32, u32, u32), Error> {
    match extents.map(u32::try_from) {
        [Ok(x), Ok(y), Ok(z)] => Ok((x, y, z)),
        _ => Err(Error::TooLarge { shape: extents.into() }),
    }
}

fn refused(template: &CudaTemplate, kernel: &'static str, refusal: Refusal) -> Error {
    let message = refusal.message(template.checks).unwrap_or("the kernel reported a check that no program has");
    Error::Refused { kernel, row: refusal.row as u64, message }
}

impl KernelArgument<'_> {
    fn array(&self) -> Option<&View<'_>> {
        if let Passed::Input(_, array) | Passed::Output(_, array) = &self.0 { Some(array) } else { None }
    }
}

impl OwnEntry {
    fn new(
        template: &'static CudaTemplate,
        kernel: &'static str,
        arguments: &[KernelArgument<'_>],
        shared_bytes: u32,
    ) -> Result<Self, Error> {
        if kernel.is_empty() || !kernel.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            return Err(Error::Compile { kernel, log: "that is not the name of a function".into() });
        }
        let parameter = |argument: &KernelArgument<'_>| match argument.0 {
            Passed::Value(ty, _) => Parameter::Value(ty),
            Passed::Input(ty, _) => Parameter::Input(ty),
            Passed::Output(ty, _) => Parameter::Output(ty),
            Passed::Status => Parameter::Status,
        };
        Ok(Self { template, kernel, parameters: arguments.iter().map(parameter).collect(), shared_bytes })
    }
}

impl EntryPoint for OwnEntry {
    fn kernel(&self) -> &'static str {
        self.kernel
    }

    fn key(&self) -> Key {
        Key::variant(self.template, (self.kernel, &self.parameters))
    }

    fn symbol(&self) -> String {
        self.kernel.into()
    }

    /// The template, followed by assertions that the kernel takes these arguments.
    fn source(&self) -> String {
        let kernel = self.kernel;
        let expect = |(position, parameter): (usize, &Parameter)| {
            let message = format!("argument {position} needs a parameter like `{}`", parameter.example());
            format!("RJ_EXPECT({kernel}, {position}, {}, \"{message}\")\n", parameter.role_and_code())
        };
        let each: String = self.parameters.iter().enumerate().map(expect).collect();
        let expectations = format!("RJ_EXPECT_COUNT({kernel}, {})\n{each}", self.parameters.len());
        [self.template.source(), &fill(templates::SIGNATURE, &[("expectations", &expectations)])].join("\n")
    }

    fn shared_bytes(&self) -> u32 {
        self.shared_bytes
    }
}

impl Parameter {
    /// The two arguments by which `RJ_EXPECT`, in `signature.cu`, checks a parameter.
    fn role_and_code(self) -> String {
        match self {
            Self::Value(ty) => format!("RJ_VALUE, {}", type_code(ty)),
            Self::Input(ty) => format!("RJ_INPUT, {}", type_code(ty)),
            Self::Output(ty) => format!("RJ_OUTPUT, {}", type_code(ty)),
            Self::Status => "RJ_STATUS, 0".into(),
        }
    }

    /// A C++ type that would pass that check, for a message.
    fn example(self) -> String {
        match self {
            Self::Value(ty) => example_type(ty),
            Self::Input(ty) => format!("const {}*", example_type(ty)),
            Self::Output(ty) => format!("{}*", example_type(ty)),
            Self::Status => "rowjet::Status".into(),
        }
    }
}

/// Halves are passed as their bits, so they count as integers.
fn type_code(ty: ElementType) -> usize {
    match ty {
        ElementType::F64 | ElementType::F32 => FLOAT_CODE + ty.size(),
        _ => ty.size(),
    }
}

/// A C++ type that takes this element, for a message.
fn example_type(ty: ElementType) -> String {
    match ty {
        ElementType::F64 => "double".into(),
        ElementType::F32 => "float".into(),
        _ => format!("uint{}_t", 8 * ty.size()),
    }
}

/// What a launch with these arguments would compile.
pub fn template_module(
    template: &'static CudaTemplate,
    kernel: &'static str,
    arguments: &[KernelArgument<'_>],
) -> Result<String, Error> {
    Ok(OwnEntry::new(template, kernel, arguments, 0)?.source())
}
