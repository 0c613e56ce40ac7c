//! docs/runtime.md: operands, devices, variables and errors.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::process::Command;
use std::sync::Arc;

use rowjet_runtime::cudarc::driver::{CudaContext, CudaSlice, CudaStream, CudaView, CudaViewMut};
use rowjet_runtime::ndarray::{Array2, ArrayD, ArrayRef2, ArrayView2, ArrayViewD, ArrayViewMut2, Slice, array, s};
use rowjet_runtime::{
    CpuPath, Device, DeviceArray, DeviceBuilder, DeviceReport, DeviceView, DeviceViewMut, Element, Error, Evaluated,
    GpuInfo, Input, KernelFormat, NoGpu, Output, Placement, Policy, Reduce, Version, devices, shape_of, shaped,
    shaped_mut,
};

use crate::programs::{add_where, own_polynomial, polynomial, product, scaled, sparse_product, squares};
use crate::{Outcome, Scratch, cpu, flat, gpu};

implements!(Device: Clone + Debug + Send + Sync);
implements!(DeviceBuilder: Clone + Debug + Default + Send + Sync);
implements!(Policy: Copy + Debug + Default + Display + Eq + Hash + Send + Sync + std::str::FromStr<Err = Error>);
implements!(CpuPath: Copy + Debug + Display + Eq + Hash + Send + Sync);
implements!(KernelFormat: Copy + Debug + Display + Eq + Hash + Send + Sync);
implements!(Placement: Copy + Debug + Display + Eq + Send + Sync);
implements!(Evaluated<u64>: Copy + Debug + Send + Sync + std::ops::DerefMut<Target = u64>);
implements!(DeviceArray<f64>: Debug + Send + Sync + Input<f64> + Output<f64>);
implements!(DeviceArray<u8>: Input<bool> + Output<bool>);
implements!(DeviceView<'static, f64>: Clone + Debug + Send + Sync + Input<f64>);
implements!(DeviceView<'static, f64>: From<&'static CudaSlice<f64>> + From<&'static CudaView<'static, f64>>);
implements!(DeviceView<'static, f64>: From<&'static CudaViewMut<'static, f64>>);
implements!(DeviceViewMut<'static, f64>: Debug + Send + Sync + Input<f64> + Output<f64>);
implements!(DeviceViewMut<'static, f64>: From<&'static mut CudaViewMut<'static, f64>>);
implements!(CudaSlice<f64>: Input<f64> + Output<f64>);
implements!(CudaSlice<u8>: Input<bool> + Output<bool>);
implements!(CudaView<'static, f64>: Input<f64>);
implements!(CudaViewMut<'static, f64>: Input<f64> + Output<f64>);
implements!(f64: Element + Input<f64> + Output<f64>);
implements!(u8: Element + Input<bool> + Output<bool>);
implements!([f64]: Input<f64> + Output<f64>);
implements!(Vec<[f32; 2]>: Input<f32> + Output<f32>);
implements!(Box<[[[i64; 2]; 3]]>: Input<i64> + Output<i64>);
implements!(ArrayRef2<f64>: Input<f64> + Output<f64>);
implements!(ArrayView2<'static, u32>: Input<u32>);
implements!(ArrayViewMut2<'static, usize>: Input<usize> + Output<usize>);
implements!(Box<dyn Input<f64>>: Input<f64>);
implements!(&'static mut dyn Output<f64>: Output<f64>);
implements!(DeviceReport: Clone + Debug + Display + Send + Sync);
implements!(GpuInfo: Clone + Debug + Eq + Send + Sync);
implements!(Version: Copy + Debug + Display + Ord + Hash + Send + Sync);
implements!(Error: std::error::Error + Clone + Eq + Send + Sync + From<NoGpu>);
implements!(NoGpu: std::error::Error + Clone + Eq + Send + Sync);

fields!(DeviceReport {
    cpu_paths: &'static [CpuPath],
    threads: usize,
    driver: Result<Version, NoGpu>,
    gpus: Vec<GpuInfo>,
    nvrtc: Result<Version, String>,
});
fields!(GpuInfo { ordinal: usize, name: String, capability: Version, multiprocessors: u32, memory: usize });
variants!(CpuPath: Portable {} Avx2 {} Avx512 {});
variants!(Placement:
    Cpu { path: CpuPath, threads: usize }
    Gpu { ordinal: usize, name: &'static str, format: KernelFormat }
);
variants!(NoGpu:
    PolicyOff {}
    NotBuilt {}
    NoDriver {}
    OldDriver { found: Version, needed: Version }
    DriverFailed { message: String }
    NoSuchGpu { ordinal: usize, count: usize }
);

type Text = &'static str;
type Shape = Vec<usize>;

variants!(Error:
    Refused { kernel: Text, row: u64, message: Text }
    Broadcast { kernel: Text, first: Text, first_shape: Shape, second: Text, second_shape: Shape }
    InputShape { kernel: Text, argument: Text, shape: Shape, dims: &'static [usize] }
    TableShape { kernel: Text, table: Text, shape: Shape, dims: &'static [usize] }
    BlockShape { kernel: Text, argument: Text, shape: Shape, expected: Text }
    GatherShape { kernel: Text, table: Text, shape: Shape, columns: usize }
    TableLayout { kernel: Text, table: Text }
    OutputShape { kernel: Text, output: Text, shape: Shape, expected: Shape }
    SliceShape { kernel: Text, argument: Text }
    TooManyRecords { kernel: Text, output: Text, records: usize, room: usize }
    RecordLayout { kernel: Text, output: Text }
    ResidentResult { kernel: Text, output: Text, cause: Text }
    UnalignedChunk { first_row: u64, rows: u64, most: u64 }
    MergeShape { shape: Shape, expected: Shape }
    StrictMerge {}
    NoDirections { kernel: Text }
    DirectionsShape { kernel: Text, shape: Shape, variables: usize }
    DiagonalShape { kernel: Text, shape: Shape, variables: usize }
    SplitLeaf { first_row: u64, leaf_rows: usize }
    InvalidBinding { kernel: Text, argument: Text, cause: String }
    ColumnShape { kernel: Text, argument: Text, shape: Shape, dims: Shape }
    CoefficientShape { kernel: Text, argument: Text, shape: Shape, expected: usize }
    ModelTooWide { kernel: Text, what: Text, count: usize, limit: usize }
    ShortBuffer { len: usize, shape: Shape, needed: usize }
    InvalidView { request: String, shape: Shape }
    TooLarge { shape: Shape }
    TooManyAxes { shape: Shape, limit: usize }
    HostOutOfMemory { bytes: usize }
    InvalidSetting { name: Text, value: String, expected: Text }
    UnsupportedCpuPath { path: CpuPath }
    NoGpu { cause: NoGpu }
    ForeignArray { kernel: Text, operand: Text, found: usize, expected: usize }
    HostArgument { kernel: Text, position: usize }
    NoNvrtc { kernel: Text, cause: String }
    NoPtx { kernel: Text }
    Compile { kernel: Text, log: String }
    GpuOutOfMemory { ordinal: usize, action: String }
    GpuFault { ordinal: usize, message: String }
    Driver { action: String, message: String }
    KernelMismatch { kernel: Text }
);

/// Runs one test again in a process with these variables, since a test cannot safely set its own.
fn passes_with(test: &str, variables: &[(&str, &str)]) -> bool {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "--include-ignored", test]).env(CHILD, "1").envs(variables.iter().copied());
    let output = command.output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    println!("{report}");
    output.status.success() && report.contains("1 passed")
}

const CHILD: &str = "RELEASE_TEST_CHILD";

fn is_child() -> bool {
    std::env::var_os(CHILD).is_some()
}

#[test]
fn any_container_is_an_input() -> Outcome {
    fn doubled(x: impl Input<f64>) -> Vec<f64> {
        flat(&product::Inputs { x, y: 2.0 }.order0(&cpu()).unwrap().value)
    }
    let numbers = [1.0, 2.0, 3.0];
    let expected = [2.0, 4.0, 6.0];
    assert_eq!(doubled(1.0), [2.0]);
    assert_eq!(doubled(numbers), expected);
    assert_eq!(doubled(&numbers[..]), expected);
    assert_eq!(doubled(&mut numbers.to_vec()), expected);
    assert_eq!(doubled(Box::<[f64]>::from(numbers)), expected);
    assert_eq!(doubled(array![3.0, 0.0, 2.0, 0.0, 1.0].slice(s![..;-2])), expected);
    assert_eq!(doubled(array![[1.0, 2.0], [3.0, 4.0]].t()), [2.0, 6.0, 4.0, 8.0]);
    assert_eq!(doubled(Vec::<f64>::new()), [0.0; 0]);

    let column: ArrayViewD<'_, f64> = shaped(&numbers, &[2, 1])?;
    let shape: Vec<usize> = shape_of::<f64>(&column);
    assert_eq!(shape, [2, 1]);
    assert_eq!(shape_of::<f64>(&[[[0.0; 4]; 3]; 2]), [2, 3, 4]);
    let mut buffer = [9.0; 7];
    let mut out = product::Order0 { value: shaped_mut(&mut buffer, &[2, 3])? };
    product::Inputs { x: column, y: numbers }.order0_into(&cpu(), &mut out)?;
    assert_eq!(buffer, [1.0, 2.0, 3.0, 2.0, 4.0, 6.0, 9.0]);
    Ok(())
}

#[test]
fn element_is_a_bound_for_generic_code() {
    fn first<T: Element + 'static>(value: T) -> Vec<usize> {
        fn shared(_: impl Copy + Send + Sync) {}
        shared(value);
        assert_eq!(value, T::default());
        shape_of::<T>(&value)
    }
    let shapes = [first(0_f32), first(0_i32), first(0_i64), first(0_u32), first(0_u64), first(0_usize), first(false)];
    assert!(shapes.iter().all(Vec::is_empty));
}

#[test]
fn a_result_says_where_it_ran() -> Outcome {
    let device = Device::builder().policy(Policy::Off).cpu_path(CpuPath::Portable).threads(1).build()?;
    let mut out = product::Inputs { x: [2.0], y: 3.0 }.order0(&device)?;
    let placement: Placement = out.placement();
    assert!(matches!(placement, Placement::Cpu { path: CpuPath::Portable, threads: 1, .. }));
    out.value[0] += 1.0;
    let first: Evaluated<f64> = out.map::<f64>(|out| out.value[0]);
    assert_eq!(first.placement(), placement);
    assert_eq!(first.into_inner(), 7.0);
    Ok(())
}

#[test]
fn a_device_keeps_its_options() -> Outcome {
    let cache = Scratch::new("options");
    let builder: DeviceBuilder = Device::builder().policy(Policy::Off).threads(2).cpu_path(CpuPath::best());
    let device = builder.gpu(0).kernel_format(KernelFormat::Ptx).cache_dir(&cache.0).chunk_bytes(1 << 20).build()?;
    assert_eq!(device.policy(), Policy::Off);
    assert_eq!(device.threads(), 2);
    let paths: &'static [CpuPath] = CpuPath::available();
    assert_eq!(device.cpu_path(), paths[0]);
    assert!(paths.contains(&CpuPath::Portable));

    assert_eq!(Policy::default(), Policy::Auto);
    for (name, policy) in [("off", Policy::Off), ("auto", Policy::Auto), ("required", Policy::Required)] {
        assert_eq!(name.parse::<Policy>()?, policy);
    }
    assert!(matches!("gpu".parse::<Policy>(), Err(Error::InvalidSetting { .. })));
    let automatic = rowjet::Device::new(rowjet::Policy::Auto)?;
    assert_eq!(product::Inputs { x: [2.0], y: 3.0 }.order0(&automatic)?.value[0], 6.0);
    Ok(())
}

#[test]
fn variables_give_the_defaults() -> Outcome {
    if is_child() {
        let device = Device::from_env()?;
        assert_eq!(device.policy(), Policy::Off);
        assert_eq!(device.threads(), 3);
        assert_eq!(Device::builder().policy(Policy::Auto).build()?.policy(), Policy::Auto);
    } else {
        let variables = [("ROWJET_DEVICE", "off"), ("ROWJET_KERNEL_FORMAT", ""), ("RAYON_NUM_THREADS", "3")];
        assert!(passes_with("runtime::variables_give_the_defaults", &variables));
    }
    Ok(())
}

#[test]
fn the_report_lists_the_cpu() {
    let report: DeviceReport = devices();
    assert_eq!(report.cpu_paths, CpuPath::available());
    assert!(report.threads > 0);
    assert!(Version { major: 11, minor: 2 } < Version { major: 12, minor: 0 });
}

#[test]
fn the_policy_off_has_no_gpu() {
    let device = cpu();
    let errors = [
        device.upload::<f64>(&[1.0]).unwrap_err(),
        device.upload_columns::<f64>(&[[1.0]], 1).unwrap_err(),
        device.check_gpu_compiler().unwrap_err(),
        device.stream().unwrap_err(),
        DeviceArray::<f64>::zeros(&device, &[1]).unwrap_err(),
        product::Order0::resident(&device, &[1]).unwrap_err(),
    ];
    for error in errors {
        assert!(matches!(error, Error::NoGpu { cause: NoGpu::PolicyOff, .. }), "{error:?}");
    }
}

#[test]
fn a_wrong_shape_has_its_own_error() {
    let device = cpu();
    let error = product::Inputs { x: [1.0; 2], y: [1.0; 3] }.order0(&device).unwrap_err();
    assert!(matches!(error, Error::Broadcast { first: "x", second: "y", .. }), "{error:?}");
    let error = squares::Inputs { x: [[1.0; 3]] }.order0(&device).unwrap_err();
    assert!(matches!(error, Error::InputShape { argument: "x", dims: [2], .. }), "{error:?}");
    let error = polynomial::Inputs { x: 1.0, coefficients: [[1.0; 2]; 2] }.order0(&device).unwrap_err();
    assert!(matches!(error, Error::TableShape { table: "coefficients", .. }), "{error:?}");
    let error = own_polynomial::Inputs { x: 1.0, coefficients: 1.0 }.order0(&device).unwrap_err();
    assert!(matches!(error, Error::SliceShape { argument: "coefficients", .. }), "{error:?}");
    let error = scaled::Inputs { x: [1.0; 2], d: [1.0; 2], alpha: [1.0; 2], shift: 0.0 }.order0(&device).unwrap_err();
    assert!(matches!(error, Error::BlockShape { argument: "x", .. }), "{error:?}");
    let gather = sparse_product::Inputs { start: [0_usize], end: [0_usize], columns: [0_u32], values: [1.0], x: [1.0] };
    let error = gather.order0(&device).unwrap_err();
    assert!(matches!(error, Error::GatherShape { table: "x", .. }), "{error:?}");
    let mut out = product::Order0 { value: [0.0; 3] };
    let error = product::Inputs { x: [1.0; 2], y: 1.0 }.order0_into(&device, &mut out).unwrap_err();
    assert!(matches!(error, Error::OutputShape { output: "value", .. }), "{error:?}");
    let error = shaped(&[1.0; 3], &[2, 2]).unwrap_err();
    assert!(matches!(error, Error::ShortBuffer { len: 3, needed: 4, .. }), "{error:?}");
}

#[test]
fn rowjet_reexports_the_runtime() -> Result<(), rowjet::Error> {
    implements!(rowjet::DeviceArray<f64>: Into<DeviceArray<f64>>);
    implements!(rowjet::Model<'static>: Into<rowjet_runtime::Model<'static>>);
    let device: rowjet::runtime::Device = cpu();
    let x: rowjet::ndarray::Array1<f64> = array![1.0, 2.0];
    let reduce: Reduce = rowjet::Reduce::SUM;
    assert_eq!(flat(&product::Inputs { x, y: 1.0 }.order0_reduced(&device, reduce)?.value), [3.0]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn resident_arrays_have_views() -> Outcome {
    let device = gpu();
    device.check_gpu_compiler()?;
    assert_eq!(devices().gpus[0].ordinal, 0);
    let host: Array2<f64> = array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]];
    let x: DeviceArray<f64> = device.upload(&host)?;
    assert_eq!(x.shape(), [2, 3]);
    assert_eq!(x.strides(), [3_isize, 1]);
    assert_eq!(x.len(), 6);
    assert!(!x.is_empty());
    let columns: DeviceArray<f64> = device.upload_columns(&host, 1)?;
    assert_eq!(columns.strides()[0], 1);
    let back: ArrayD<f64> = columns.to_host()?;
    assert_eq!(back, host.into_dyn());

    let read = |view: DeviceView<'_, f64>| flat(&view.to_host().unwrap());
    assert_eq!(read(x.view().slice_axis(1, Slice::new(0, None, 2))?), [1.0, 3.0, 4.0, 6.0]);
    assert_eq!(read(x.view().index_axis(0, 1)?), [4.0, 5.0, 6.0]);
    assert_eq!(read(x.view().invert_axis(0)?), [4.0, 5.0, 6.0, 1.0, 2.0, 3.0]);
    assert_eq!(read(x.view().permuted_axes(&[1, 0])?), [1.0, 4.0, 2.0, 5.0, 3.0, 6.0]);
    assert_eq!(x.view().reversed_axes().strides(), [1_isize, 3]);
    assert_eq!(x.view().shaped(&[6])?.split_axis(0, 3, 2)?.shape(), [3, 2]);
    assert_eq!(x.view().broadcast(&[4, 2, 3])?.shape(), [4, 2, 3]);
    assert!(matches!(x.view().index_axis(0, 2), Err(Error::InvalidView { .. })));

    let mut y = DeviceArray::<f64>::zeros(&device, &[6])?;
    let view: DeviceViewMut<'_, f64> = y.view_mut().shaped(&[6])?.split_axis(0, 2, 3)?;
    let view = view.reversed_axes().permuted_axes(&[1, 0])?.invert_axis(0)?;
    let mut view = view.index_axis(0, 0)?.slice_axis(0, 1..)?;
    assert_eq!(view.shape(), [2]);
    assert_eq!(view.strides(), [1_isize]);
    add_where::Inputs { x: view.view_mut(), step: 1.0, active: true }.order0(&device)?;
    assert_eq!(read(view.view()), [1.0, 1.0]);
    assert_eq!(flat(&y.to_host()?), [0.0, 0.0, 0.0, 0.0, 1.0, 1.0]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn cudarc_shares_its_stream_and_memory() -> Outcome {
    let stream: Arc<CudaStream> = CudaContext::new(0)?.default_stream();
    let built = Device::builder().policy(Policy::Required).stream(stream.clone()).build()?;
    let _: &Arc<CudaStream> = built.stream()?;
    let device = Device::from_stream(stream.clone())?;

    let x: CudaSlice<f64> = stream.clone_htod(&[1.0, 2.0])?;
    let mut out: CudaSlice<f64> = stream.alloc_zeros(2)?;
    let inputs = product::Inputs { x: &x, y: DeviceView::from(&x) };
    assert!(inputs.order0_into(&device, &mut product::Order0 { value: DeviceViewMut::from(&mut out) })?.is_gpu());

    let mut array = DeviceArray::from_cuda_slice(out, &[2])?;
    let view: CudaViewMut<'_, f64> = array.as_cuda_view_mut();
    add_where::Inputs { x: view, step: 1.0, active: true }.order0(&device)?;
    let lent: &CudaSlice<f64> = array.as_cuda_slice();
    assert_eq!(lent.len(), 2);
    let given: CudaSlice<f64> = array.into_cuda_slice();
    let back = stream.clone_dtoh(&given)?;
    stream.synchronize()?;
    assert_eq!(back, [2.0, 5.0]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn variables_choose_the_gpu_and_its_cache() -> Outcome {
    if is_child() {
        let out = product::Inputs { x: [2.0], y: 3.0 }.order0(&Device::from_env()?)?;
        assert!(matches!(out.placement(), Placement::Gpu { format: KernelFormat::Cuda, .. }));
    } else {
        let cache = Scratch::new("cache");
        let folder = cache.0.to_str().unwrap();
        let variables = [("ROWJET_DEVICE", "required"), ("ROWJET_KERNEL_FORMAT", "cuda"), ("ROWJET_CACHE_DIR", folder)];
        assert!(passes_with("runtime::variables_choose_the_gpu_and_its_cache", &variables));
        assert!(std::fs::read_dir(folder)?.count() > 0);
    }
    Ok(())
}
