//! Compiling and launching one kernel of a user's template.

use std::collections::HashMap;
use std::ffi::{CString, c_void};
use std::sync::Mutex;

use cudarc::driver::result;
use cudarc::driver::sys::{CUfunction, CUfunction_attribute, CUresult};
use rowjet_templates::cuda as templates;
use smallvec::SmallVec;

use super::Gpu;
use super::context::{Context, lock};
use super::function::{Module, compiler};
use super::staging::{Staging, wait};
use crate::batch::CHECK_BITS;
use crate::builder::Settings;
use crate::kernel::ElementType;
use crate::template::Passed;
use crate::view::View;
use crate::{CudaTemplate, Error, KernelArgument, KernelFormat, Launch, Placement, Version};

/// The role and the type's code of each argument, as `signature.cu` has them.
type Signature = SmallVec<[(&'static str, usize); 16]>;

/// A context's loaded kernels, by the template's address, the name and the signature that was checked.
#[derive(Default)]
pub(super) struct Templates(Mutex<HashMap<(usize, &'static str, Signature), Loaded>>);

struct Loaded {
    handle: CUfunction,
    shared_bytes: u32,
    _module: Module,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Loaded {}

impl Gpu {
    /// # Safety
    ///
    /// As for [`CudaTemplate::launch`].
    pub unsafe fn launch_template(
        &self,
        template: &'static CudaTemplate,
        kernel: &'static str,
        launch: Launch,
        arguments: &[KernelArgument<'_>],
        settings: &Settings,
    ) -> Result<Placement, Error> {
        let (context, stream) = (&*self.context, self.stream.cu_stream());
        let extents = |extents: [usize; 3]| match extents.map(u32::try_from) {
            [Ok(x), Ok(y), Ok(z)] => Ok((x, y, z)),
            _ => Err(Error::TooLarge { shape: extents.into() }),
        };
        let (grid, block) = (extents(launch.blocks)?, extents(launch.threads)?);
        let shared_bytes = i32::try_from(launch.shared_bytes)
            .map_err(|_| Error::TooLarge { shape: vec![launch.shared_bytes] })? as u32;
        context.enter()?;
        let word = |(position, argument): (usize, &KernelArgument<'_>)| match &argument.0 {
            Passed::Value(_, bits) => Ok(Some(*bits)),
            Passed::Input(_, array) | Passed::Output(_, array) => self.address(kernel, position, array).map(Some),
            Passed::Status => Ok(None),
        };
        let words: SmallVec<[Option<u64>; 16]> = arguments.iter().enumerate().map(word).collect::<Result<_, _>>()?;
        let version = compiler(context, kernel, settings)?;
        let handle = load(context, template, kernel, signature(arguments), shared_bytes, (version, settings))?;
        let placement = Placement::Gpu { ordinal: context.ordinal, name: context.name, format: KernelFormat::Cuda };
        if launch.blocks.contains(&0) {
            return Ok(placement);
        }
        let status = Staging::with(context, |Staging { slots: [slot, ..], .. }| {
            let status_bytes = if words.contains(&None) { 8 } else { 0 };
            slot.reserve(context, 8)?;
            let mut words: SmallVec<[u64; 16]> = words.iter().map(|word| word.unwrap_or(slot.device.address)).collect();
            // CUDA's hosts are little-endian, so a narrow number starts where its word does.
            let mut parameters: SmallVec<[*mut c_void; 16]> =
                words.iter_mut().map(|word| (&raw mut *word).cast()).collect();
            // SAFETY: the status has been reserved on both sides, and the stream is waited for whatever happens. The
            // compiler has matched the parameters, and the caller vouches for the rest.
            unsafe {
                slot.host.at(0).cast::<u64>().write(u64::MAX);
                let queued = slot.host.send(context, status_bytes, slot.device.address, stream).and_then(|()| {
                    let launched = result::launch_kernel(handle, grid, block, shared_bytes, stream, &mut parameters);
                    context.check(launched, format_args!("launching {kernel} with {launch:?}"))?;
                    slot.host.receive(context, 0..status_bytes, slot.device.address, stream)
                });
                queued.and(wait(context, stream)).map(|()| slot.host.at(0).cast::<u64>().read())
            }
        })?;
        if status == u64::MAX {
            return Ok(placement);
        }
        let check = (status % (1 << CHECK_BITS)) as usize;
        let message =
            template.checks.get(check.wrapping_sub(1)).unwrap_or(&"the kernel reported a check that no program has");
        Err(Error::Refused { kernel, row: status >> CHECK_BITS, message })
    }

    /// The address of an array of this GPU's, once any work on it in another stream has ended.
    fn address(&self, kernel: &'static str, position: usize, array: &View<'_>) -> Result<u64, Error> {
        let (context, stream) = (&*self.context, array.stream.ok_or(Error::HostArgument { kernel, position })?);
        if *stream.context() != context.cuda {
            let (found, expected) = (stream.context().ordinal(), context.ordinal);
            return Err(Error::ForeignArray { kernel, operand: "an argument", found, expected });
        }
        if stream.cu_stream() != self.stream.cu_stream() {
            wait(context, stream.cu_stream())?;
        }
        Ok(array.origin().addr() as u64)
    }
}

/// Compiles the kernel if need be, and allows it the shared memory.
fn load(
    context: &Context,
    template: &'static CudaTemplate,
    kernel: &'static str,
    signature: Signature,
    shared_bytes: u32,
    (version, settings): (Version, &Settings),
) -> Result<CUfunction, Error> {
    use std::collections::hash_map::Entry;
    let mut all = lock(&context.templates.0);
    let loaded = match all.entry((std::ptr::from_ref(template).addr(), kernel, signature)) {
        Entry::Occupied(entry) => entry.into_mut(),
        Entry::Vacant(entry) => {
            let module =
                Module::compile(context, kernel, &source(template, kernel, &entry.key().2)?, version, settings)?;
            // SAFETY: the module is loaded in the current context.
            let found = unsafe { result::module::get_function(module.0, CString::new(kernel).unwrap_or_default()) };
            if found.is_err_and(|error| error.0 == CUresult::CUDA_ERROR_NOT_FOUND) {
                return Err(Error::Compile { kernel, log: "it must be declared `extern \"C\" __global__`".into() });
            }
            let handle = context.check(found, format_args!("loading {kernel}"))?;
            entry.insert(Loaded { handle, shared_bytes: 0, _module: module })
        }
    };
    // Only 48 KiB come without asking, and static shared memory counts against them.
    if shared_bytes > loaded.shared_bytes {
        let attribute = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the handle belongs to a loaded module.
        let allowed =
            unsafe { result::function::set_function_attribute(loaded.handle, attribute, shared_bytes as i32) };
        context.check(allowed, format_args!("allowing {kernel} {shared_bytes} bytes of shared memory"))?;
        loaded.shared_bytes = shared_bytes;
    }
    Ok(loaded.handle)
}

fn signature(arguments: &[KernelArgument<'_>]) -> Signature {
    let code = |ty: &ElementType| match ty {
        ElementType::F64 => 16 + 8,
        ElementType::F32 => 16 + 4,
        ElementType::I64 | ElementType::U64 | ElementType::Usize => 8,
        ElementType::I32 | ElementType::U32 => 4,
        ElementType::F16 | ElementType::Bf16 => 2,
        ElementType::U8 | ElementType::Bool => 1,
    };
    let parameter = |argument: &KernelArgument<'_>| match &argument.0 {
        Passed::Value(ty, _) => ("value", code(ty)),
        Passed::Input(ty, _) => ("input", code(ty)),
        Passed::Output(ty, _) => ("output", code(ty)),
        Passed::Status => ("status", 0),
    };
    arguments.iter().map(parameter).collect()
}

/// The template, followed by assertions that the kernel takes these arguments.
fn source(template: &CudaTemplate, kernel: &'static str, signature: &Signature) -> Result<String, Error> {
    if kernel.is_empty() || !kernel.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return Err(Error::Compile { kernel, log: "that is not the name of a function".into() });
    }
    let (count, signature_file) = (signature.len(), "#line 1 \"the launch\"");
    let mut text = format!("{}\n{signature_file}\n{}\n", template.source(), templates::SIGNATURE);
    text += &format!(
        "static_assert(rj_parameters<decltype(::{kernel})>::count == {count}, \"it is given {count} arguments\");\n"
    );
    for (position, &(role, code)) in signature.iter().enumerate() {
        let ty = match code {
            0 => "rowjet::Status".into(),
            24 => "double".into(),
            20 => "float".into(),
            _ => format!("uint{}_t", 8 * code),
        };
        let ty = match role {
            "input" => format!("const {ty}*"),
            "output" => format!("{ty}*"),
            _ => ty,
        };
        let role = role.to_uppercase();
        text += &format!(
            "static_assert(rj_parameter<decltype(::{kernel}), {position}, RJ_{role}, {code}>::value, \
             \"argument {position} needs a parameter like `{ty}`\");\n"
        );
    }
    Ok(text)
}

/// What a launch with these arguments would compile.
pub fn template_module(
    template: &CudaTemplate,
    kernel: &'static str,
    arguments: &[KernelArgument<'_>],
) -> Result<String, Error> {
    source(template, kernel, &signature(arguments))
}
