//! Lending a result to Python with no copy: as a NumPy array on the host, and through DLPack on a GPU.

use std::ffi::c_int;
use std::sync::Arc;

use dlpark::ffi::{DLDevice, DLDeviceType, DLManagedTensor, DLManagedTensorVersioned};
use dlpark::metadata::Dynamic;
use dlpark::python::{DlpackExporter, ExportRequest, export_dlpack};
use dlpark::{DlpackFlags, Managed, ManagedTensorBase};
use numpy::npyffi::{self, NPY_ARRAY_WRITEABLE, NpyTypes};
use numpy::{PY_ARRAY_API, PyArrayDescr, PyArrayDescrMethods, dtype};
use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;
use rowjet_runtime::Location;
use rowjet_runtime::by_name::{AnyArray, ElementType};
use rowjet_runtime::cudarc::driver::{CudaContext, sys};

use crate::operand::dlpack_type;
use crate::{Device, raise};

/// A NumPy array, or for a result on the GPU an object with `__dlpack__`.
pub(crate) fn export<'py>(py: Python<'py>, mut array: AnyArray, device: &Device) -> PyResult<Bound<'py, PyAny>> {
    let raw = array.raw();
    if raw.location == Location::Host {
        return numpy_array(py, array);
    }
    let resident = Resident {
        address: raw.address.addr(),
        element: raw.element,
        shape: raw.shape.to_vec(),
        strides: raw.strides.to_vec(),
        context: Arc::clone(device.device.stream().map_err(raise)?.context()),
        _array: array,
    };
    Ok(Bound::new(py, GpuResult(Arc::new(resident)))?.into_any())
}

/// What a NumPy array has as its base.
#[pyclass(frozen)]
struct HostResult {
    _array: AnyArray,
}

/// An array in host memory. NumPy has no `bf16`, so those come as their bits.
pub(crate) fn numpy_array<'py>(py: Python<'py>, mut array: AnyArray) -> PyResult<Bound<'py, PyAny>> {
    let raw = array.raw();
    let address = raw.address;
    let descriptor = match raw.element {
        ElementType::F64 => dtype::<f64>(py),
        ElementType::F32 => dtype::<f32>(py),
        ElementType::F16 => PyArrayDescr::new(py, "float16")?,
        ElementType::Bf16 => dtype::<u16>(py),
        ElementType::I32 => dtype::<i32>(py),
        ElementType::I64 => dtype::<i64>(py),
        ElementType::U8 => dtype::<u8>(py),
        ElementType::U32 => dtype::<u32>(py),
        ElementType::U64 | ElementType::Usize => dtype::<u64>(py),
        ElementType::Bool => dtype::<bool>(py),
        other => unreachable!("{other:?} has no dtype"),
    };
    let mut shape: Vec<isize> = raw.shape.iter().map(|&extent| extent as isize).collect();
    let mut strides: Vec<isize> = raw.strides.iter().map(|stride| stride * raw.element.size() as isize).collect();
    let base = Bound::new(py, HostResult { _array: array })?;
    // SAFETY: the layout is that of the elements, which do not move, and which the base keeps alive. Both functions take
    // over the reference that they are given.
    unsafe {
        let made = PY_ARRAY_API.PyArray_NewFromDescr(
            py,
            npyffi::get_type_object(py, NpyTypes::PyArray_Type),
            descriptor.into_dtype_ptr(),
            shape.len() as c_int,
            shape.as_mut_ptr(),
            strides.as_mut_ptr(),
            address.cast(),
            NPY_ARRAY_WRITEABLE,
            std::ptr::null_mut(),
        );
        let made = Bound::from_owned_ptr_or_err(py, made)?;
        match PY_ARRAY_API.PyArray_SetBaseObject(py, made.as_ptr().cast(), base.into_ptr()) {
            0 => Ok(made),
            _ => Err(PyErr::fetch(py)),
        }
    }
}

/// A result on the GPU, which any library can take by `from_dlpack`.
#[pyclass(frozen)]
struct GpuResult(Arc<Resident>);

struct Resident {
    address: usize,
    element: ElementType,
    shape: Vec<usize>,
    strides: Vec<isize>,
    context: Arc<CudaContext>,
    _array: AnyArray,
}

impl Drop for Resident {
    /// The other library may have queued work on the array in any stream, so this waits for all, as `cudaFree` does.
    fn drop(&mut self) {
        // SAFETY: the context is alive, and the caller's is put back.
        unsafe {
            if sys::cuCtxPushCurrent_v2(self.context.cu_ctx()).result().is_ok() {
                sys::cuCtxSynchronize();
                sys::cuCtxPopCurrent_v2(&mut std::ptr::null_mut());
            }
        }
    }
}

#[pymethods]
impl GpuResult {
    #[pyo3(signature = (*, stream = None, max_version = None, dl_device = None, copy = None))]
    fn __dlpack__(
        &self,
        py: Python<'_>,
        stream: Option<&Bound<'_, PyAny>>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(u32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Py<PyAny>> {
        export_dlpack(self, py, ExportRequest::parse(stream, max_version, dl_device, copy)?)
    }

    fn __dlpack_device__(&self) -> (u32, i32) {
        self.device().into()
    }
}

impl GpuResult {
    fn tensor<M: ManagedTensorBase>(&self) -> PyResult<Managed<M>> {
        let Resident { address, element, shape, strides, .. } = &*self.0;
        let layout = Dynamic::new(&shape[..], &strides[..]).prepare_as::<M>();
        let mut tensor = layout.map_err(|error| PyBufferError::new_err(error.to_string()))?.initialize(self.0.clone());
        tensor.set_data(std::ptr::without_provenance_mut(*address));
        tensor.set_dtype(dlpack_type(*element)).set_device(self.device());
        // SAFETY: the tensor describes the array, and holds a reference to it.
        Ok(unsafe { tensor.finish() })
    }
}

impl DlpackExporter for GpuResult {
    fn device(&self) -> DLDevice {
        DLDevice { device_type: DLDeviceType::CUDA, device_id: self.0.context.ordinal() as i32 }
    }

    fn flags(&self) -> DlpackFlags {
        DlpackFlags::empty()
    }

    /// A call returns when its results are complete, so they are ready in every stream.
    fn prepare_export(&self, _: Python<'_>, _: &ExportRequest<'_>) -> PyResult<()> {
        Ok(())
    }

    fn export_legacy(&self, _: Python<'_>) -> PyResult<Managed<DLManagedTensor>> {
        self.tensor()
    }

    fn export_versioned(&self, _: Python<'_>) -> PyResult<Managed<DLManagedTensorVersioned>> {
        self.tensor()
    }
}
