//! Borrowing the memory of a NumPy array or a DLPack capsule.

use std::any::Any;

use dlpark::DlpackFlags;
use dlpark::ffi::{DLDataType, DLDataTypeCode, DLDeviceType};
use numpy::npyffi::{_PyArray_GET_ITEM_DATA, NPY_ARRAY_WRITEABLE};
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use rowjet_runtime::Location;
use rowjet_runtime::by_name::{AnyView, AnyViewMut, ElementType, RawArray};

use crate::Device;
use crate::error::raise_for;

/// Another library's array, which is kept alive while this is.
pub(crate) struct Operand {
    _owner: Box<dyn Any + Send + Sync>,
    /// Of the element whose indices are all zero.
    address: usize,
    element: ElementType,
    shape: Vec<usize>,
    strides: Vec<isize>,
    /// The ordinal of the GPU that it is on.
    gpu: Option<usize>,
    is_writable: bool,
}

/// Whose operand it is, for messages.
#[derive(Clone, Copy)]
pub(crate) struct Name<'n> {
    pub kernel: &'n str,
    pub argument: &'n str,
}

/// A fault that only the array's owner knows of.
#[derive(serde::Serialize)]
enum Fault {
    InvalidArgument { cause: String },
}

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self::InvalidArgument { cause } = self;
        f.write_str(cause)
    }
}

impl Operand {
    pub fn new(object: &Bound<'_, PyAny>) -> PyResult<Self> {
        object.cast::<PyUntypedArray>().map_or_else(|_| Self::of_capsule(object), Self::of_numpy)
    }

    pub fn view<'a>(&'a self, device: &'a Device, name: Name<'_>) -> PyResult<AnyView<'a>> {
        // SAFETY: the owner keeps the elements alive. GPU memory is on the device's GPU, and its producer was told to
        // have it ready in the default stream, which is the device's. As with NumPy's own functions, Python code that
        // writes to an array while another thread computes on it gets unspecified numbers.
        let view = unsafe { AnyView::from_raw(self.raw(device, name)?, &device.device) };
        view.map_err(|error| raise_for(name.kernel, name.argument, error))
    }

    pub fn view_mut<'a>(&'a self, device: &'a Device, name: Name<'_>) -> PyResult<AnyViewMut<'a>> {
        if !self.is_writable {
            return Err(name.fault("it is written to, and it is read-only".into()));
        }
        // SAFETY: as in `view`, and the owner allows writing.
        let view = unsafe { AnyViewMut::from_raw(self.raw(device, name)?, &device.device) };
        view.map_err(|error| raise_for(name.kernel, name.argument, error))
    }

    fn raw(&self, device: &Device, name: Name<'_>) -> PyResult<RawArray<'_>> {
        if let Some(gpu) = self.gpu.filter(|&gpu| gpu != device.ordinal) {
            return Err(name.fault(format!("it is on GPU {gpu}, and the call is on GPU {}", device.ordinal)));
        }
        let address = std::ptr::with_exposed_provenance_mut(self.address);
        let location = if self.gpu.is_some() { Location::Device } else { Location::Host };
        Ok(RawArray::new(address, self.element, &self.shape, &self.strides, location))
    }

    fn of_numpy(array: &Bound<'_, PyUntypedArray>) -> PyResult<Self> {
        let dtype = array.dtype();
        let size = dtype.itemsize();
        let code = match dtype.kind() {
            b'f' => DLDataTypeCode::FLOAT,
            b'i' => DLDataTypeCode::INT,
            b'u' => DLDataTypeCode::UINT,
            b'b' => DLDataTypeCode::BOOL,
            // The only other kind that is passed is the `bfloat16` of ml_dtypes.
            _ => DLDataTypeCode::BFLOAT,
        };
        let element = element(DLDataType::scalar(code, u8::try_from(size * 8).unwrap_or(0)))?;
        // SAFETY: the object is a NumPy array, and the interpreter is attached.
        let fields = unsafe { &*_PyArray_GET_ITEM_DATA(array.as_array_ptr()) };
        Ok(Self {
            _owner: Box::new(array.clone().unbind()),
            address: fields.data.expose_provenance(),
            element,
            shape: array.shape().to_vec(),
            strides: array.strides().iter().map(|bytes| bytes / size as isize).collect(),
            gpu: None,
            is_writable: fields.flags & NPY_ARRAY_WRITEABLE != 0,
        })
    }

    fn of_capsule(capsule: &Bound<'_, PyAny>) -> PyResult<Self> {
        let imported = dlpark::python::from_dlpack(capsule.as_borrowed(), None, None)?;
        let malformed = |error: dlpark::tensor::Error| PyTypeError::new_err(error.to_string());
        let tensor = imported.validate().map_err(malformed)?;
        let place = tensor.device();
        let gpu = match place.device_type {
            DLDeviceType::CPU | DLDeviceType::CUDAHOST => None,
            DLDeviceType::CUDA | DLDeviceType::CUDAMANAGED => Some(place.device_id as usize),
            other => return Err(PyTypeError::new_err(format!("rowjet cannot use DLPack's device {}", other.0))),
        };
        let element = element(tensor.dtype())?;
        // CuPy divides a negative stride by the element's size as if it had no sign. Going back to bytes restores it.
        let size = element.size() as isize;
        let signed = |&stride: &i64| (stride as isize).wrapping_mul(size) / size;
        Ok(Self {
            address: tensor.data_ptr().expose_provenance().wrapping_add(tensor.byte_offset() as usize),
            element,
            shape: tensor.shape().iter().map(|&extent| extent as usize).collect(),
            strides: tensor.strides_or_compact().map_err(malformed)?.iter().map(signed).collect(),
            gpu,
            is_writable: !imported.flags().intersects(DlpackFlags::READ_ONLY | DlpackFlags::IS_COPIED),
            _owner: Box::new(imported.into_deleter()),
        })
    }
}

impl Name<'_> {
    pub fn fault(self, cause: String) -> PyErr {
        raise_for(self.kernel, self.argument, Fault::InvalidArgument { cause })
    }
}

/// DLPack's name for a type.
pub(crate) fn dlpack_type(element: ElementType) -> DLDataType {
    let code = match element {
        ElementType::F64 | ElementType::F32 | ElementType::F16 => DLDataTypeCode::FLOAT,
        ElementType::Bf16 => DLDataTypeCode::BFLOAT,
        ElementType::I32 | ElementType::I64 => DLDataTypeCode::INT,
        ElementType::U8 | ElementType::U32 | ElementType::U64 | ElementType::Usize => DLDataTypeCode::UINT,
        ElementType::Bool => DLDataTypeCode::BOOL,
        other => unreachable!("{other:?} has no type in DLPack"),
    };
    DLDataType::scalar(code, element.size() as u8 * 8)
}

fn element(dtype: DLDataType) -> PyResult<ElementType> {
    let found = ElementType::ALL.iter().copied().find(|&element| dlpack_type(element).matches(dtype));
    found.ok_or_else(|| PyTypeError::new_err(format!("rowjet has no type for {dtype:?}")))
}
