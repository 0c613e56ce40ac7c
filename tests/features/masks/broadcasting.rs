//! Broadcasting and views against ndarray, on the host and on the device; and shapes that are refused.

use fastrand::Rng;
use rowjet::ndarray::{Array2, ArrayD, ArrayViewD, ArrayViewMutD, Slice, Zip, array};
use rowjet::runtime::half::bf16;
use rowjet::runtime::{DeviceView, DeviceViewMut, Element, shaped};
use rowjet::{Device, DeviceArray, Error, lt, mask, select};
use rowjet_test_support::is_gpu;

in_every_format!(random_views_match_ndarray, a_mask_expands, bad_shapes_are_errors, an_extent_of_zero_is_empty);

/// How a view of a given shape is cut from a larger array: sliced, stepped, reversed and transposed.
struct Cut {
    stored: Vec<usize>,
    slices: Vec<Slice>,
    axes: Vec<usize>,
}

/// Slices and permutes a view of the device.
macro_rules! cut_resident {
    ($cut:expr, $view:expr) => {{
        let slices = $cut.slices.iter().enumerate();
        slices
            .fold($view, |view, (axis, &slice)| view.slice_axis(axis, slice).unwrap())
            .permuted_axes(&$cut.axes)
            .unwrap()
    }};
}

impl Cut {
    fn new(rng: &mut Rng, shape: &[usize]) -> Cut {
        let rank = shape.len();
        let mut cut = Cut { stored: shape.to_vec(), slices: vec![Slice::from(..); rank], axes: (0..rank).collect() };
        if rng.u8(..3) == 0 {
            rng.shuffle(&mut cut.axes);
        }
        for (&axis, &extent) in cut.axes.iter().zip(shape) {
            let sliced = rng.usize(..rank + 1) == 0;
            let (start, step) = if sliced { (rng.usize(..3), [1, -1, 2, -3][rng.usize(..4)]) } else { (0, 1) };
            cut.stored[axis] = start + extent * isize::unsigned_abs(step);
            cut.slices[axis] = Slice::new(start as isize, None, step);
        }
        cut
    }

    fn fill<T>(&self, element: impl FnMut() -> T) -> ArrayD<T> {
        ArrayD::from_shape_simple_fn(&self.stored[..], element)
    }

    fn host<'a, T>(&self, array: &'a ArrayD<T>) -> ArrayViewD<'a, T> {
        array.slice_each_axis(|axis| self.slices[axis.axis.0]).permuted_axes(&self.axes[..])
    }

    fn host_mut<'a, T>(&self, array: &'a mut ArrayD<T>) -> ArrayViewMutD<'a, T> {
        array.slice_each_axis_mut(|axis| self.slices[axis.axis.0]).permuted_axes(&self.axes[..])
    }

    fn resident<'a, T: Element>(&self, array: &'a DeviceArray<T>) -> DeviceView<'a, T> {
        cut_resident!(self, array.view())
    }

    fn resident_mut<'a, T: Element>(&self, array: &'a mut DeviceArray<T>) -> DeviceViewMut<'a, T> {
        cut_resident!(self, array.view_mut())
    }
}

/// Two shapes, and the shape of this rank that they broadcast to.
fn random_shapes(rng: &mut Rng, rank: usize) -> [Vec<usize>; 3] {
    let longest = [1, 3000, 70, 20, 8, 5, 4, 3, 3][rank];
    let mut whole: Vec<usize> = (0..rank).map(|_| if rng.u8(..80) == 0 { 0 } else { rng.usize(1..=longest) }).collect();
    // A last axis of whole groups keeps the GPU's wide accesses aligned from one line to the next.
    if let Some(last) = whole.last_mut().filter(|_| rng.u8(..4) == 0) {
        *last = last.next_multiple_of(8);
    }
    let mut shapes = [whole.clone(), whole.clone()];
    let dropped = rng.usize(..=rank) * rng.usize(..2);
    for axis in dropped..rank {
        if let Some(shape) = shapes.get_mut(rng.usize(..5)) {
            shape[axis] = 1;
        }
    }
    shapes[1].drain(..dropped);
    rng.shuffle(&mut shapes);
    let [a, b] = shapes;
    [a, b, whole]
}

fn random_views_match_ndarray(device: &Device) {
    for seed in 0..180 {
        random_case(device, seed, f64::from);
        random_case(device, 1000 + seed, i32::from);
        random_case(device, 2000 + seed, bf16::from);
    }
}

/// Whole stored arrays are compared, so a write outside a view shows.
fn random_case<T: lt::Element + select::Element + PartialOrd>(device: &Device, seed: u64, number: fn(u8) -> T) {
    let rng = &mut Rng::with_seed(seed);
    let shapes = random_shapes(rng, seed as usize % 9);
    let [of_a, of_b, of_out] = shapes.each_ref().map(|shape| Cut::new(rng, shape));
    let whole = &shapes[2][..];
    let a = of_a.fill(|| number(rng.u8(..200)));
    let b = of_b.fill(|| number(rng.u8(..200)));
    let blank = (of_out.fill(|| 7_u8), of_out.fill(|| number(255)));

    let mut expected = blank.clone();
    let inputs = lt::Inputs { a: of_a.host(&a), b: of_b.host(&b) };
    Zip::from(of_out.host_mut(&mut expected.0))
        .and(of_out.host_mut(&mut expected.1))
        .and(inputs.a.broadcast(whole).unwrap())
        .and(inputs.b.broadcast(whole).unwrap())
        .for_each(|less, least, &a, &b| (*less, *least) = if a < b { (1, a) } else { (0, b) });
    let count = expected.0.iter().filter(|&&byte| byte == 1).count() as u64;

    macro_rules! run {
        ($view:ident, $view_mut:ident, $a:expr, $b:expr, $out:expr) => {{
            let a = of_a.$view($a);
            let b = of_b.$view($b);
            let less = lt::Inputs { a: &a, b: &b };
            let least = &mut $out.1;
            less.order0_into(device, &mut lt::Order0 { value: of_out.$view_mut(&mut $out.0) }).unwrap();
            let chosen = select::Inputs { mask: of_out.$view(&$out.0), a: &a, b: &b };
            chosen.order0_into(device, &mut select::Order0 { value: of_out.$view_mut(least) }).unwrap();
            assert_eq!(*less.count(device).unwrap(), count, "seed {seed}");
        }};
    }
    let mut out = blank.clone();
    run!(host, host_mut, &a, &b, out);
    assert_eq!(out, expected, "seed {seed}");
    if is_gpu(device) {
        let a = device.upload::<T>(&a).unwrap();
        let b = device.upload::<T>(&b).unwrap();
        let mut out = (device.upload::<u8>(&blank.0).unwrap(), device.upload::<T>(&blank.1).unwrap());
        run!(resident, resident_mut, &a, &b, out);
        assert_eq!((out.0.to_host().unwrap(), out.1.to_host().unwrap()), expected, "seed {seed}, resident");
    }
}

fn a_mask_expands(device: &Device) {
    let rng = &mut Rng::with_seed(1);
    let shape = [2, 3, 2, 5, 1, 2, 4, 37];
    for small in [&[3, 1, 5, 1, 1, 4, 1][..], &[37], &[]] {
        let bytes = ArrayD::from_shape_simple_fn(small, || rng.u8(..3) * 100);
        let wide = bytes.broadcast(&shape[..]).unwrap();
        let expected = wide.mapv(|byte| byte != 0);
        assert_eq!(mask::Inputs { mask: wide }.order0(device).unwrap().value, expected);
        if is_gpu(device) {
            let bytes = device.upload::<u8>(&bytes).unwrap();
            let mut out = mask::Order0::resident(device, &shape).unwrap();
            mask::Inputs { mask: bytes.view().broadcast(&shape).unwrap() }.order0_into(device, &mut out).unwrap();
            assert_eq!(out.value.to_host().unwrap(), expected);
        }
    }
}

fn bad_shapes_are_errors(device: &Device) {
    let inputs = lt::Inputs { a: Array2::<f32>::zeros((2, 3)), b: [0.0; 4] };
    let message = "lt::order0::<f32>: `a` has batch shape [2, 3] and `b` has [4], which do not broadcast";
    assert_eq!(inputs.order0(device).unwrap_err().to_string(), message);
    assert_eq!(inputs.any(device).unwrap_err().to_string(), message);

    let buffer = [1, 2, 3, 4, 5];
    let short = shaped(&buffer, &[2, 3]).unwrap_err();
    assert_eq!(short.to_string(), "a buffer of 5 elements is too short for shape [2, 3], which has 6");
    let longer = lt::Inputs { a: shaped(&buffer, &[2, 2]).unwrap(), b: 4 }.order0(device).unwrap();
    assert_eq!(longer.value, array![[true, true], [true, false]].into_dyn());
    let small_output = lt::Inputs { a: buffer, b: 4 }.order0_into(device, &mut lt::Order0 { value: [false; 4] });
    assert!(matches!(small_output, Err(Error::OutputShape { shape, expected, .. }) if shape == [4] && expected == [5]));
    if is_gpu(device) {
        let resident = device.upload::<i32>(&buffer).unwrap();
        assert_eq!(resident.view().shaped(&[2, 3]).unwrap_err(), short);
        assert_eq!(*lt::Inputs { a: resident.view().shaped(&[2, 2]).unwrap(), b: 9 }.count(device).unwrap(), 4);
        assert!(matches!(resident.view().broadcast(&[2, 4]), Err(Error::InvalidView { .. })));
    }
}

fn an_extent_of_zero_is_empty(device: &Device) {
    let inputs = lt::Inputs { a: Array2::<f64>::zeros((3, 0)), b: Array2::<f64>::ones((3, 1)) };
    assert_eq!(inputs.order0(device).unwrap().value.shape(), [3, 0]);
    if is_gpu(device) {
        let a = device.upload(&inputs.a).unwrap();
        let mut out = lt::Order0::resident(device, &[3, 0]).unwrap();
        lt::Inputs { a, b: inputs.b }.order0_into(device, &mut out).unwrap();
        assert_eq!(out.value.to_host().unwrap().shape(), [3, 0]);
    }
}
