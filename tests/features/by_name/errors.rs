//! Each fault is an error that names the operand.

use rowjet_runtime::by_name::{AnyViewMut, ElementType, RawArray};
use rowjet_runtime::{Error, Reduce};

use crate::*;

fn message<T: std::fmt::Debug>(outcome: Result<T, Error>) -> String {
    outcome.unwrap_err().to_string()
}

fn raw<'s>(address: *mut f64, shape: &'s [usize], strides: &'s [isize]) -> RawArray<'s> {
    RawArray::new(address.cast(), ElementType::F64, shape, strides, Location::Host)
}

#[test]
fn names_that_are_not_there() {
    assert!(message(by_name::find(PROGRAMS, "bowel")).starts_with("rowjet has no program `bowel`; it has bowl, "));
    assert_eq!(message(spin::PROGRAM.method("order1", None)), "spin has no method `order1`; it has order0");
    assert_eq!(
        message(polar::PROGRAM.method("order0", Some(ElementType::I32))),
        "polar has no type `i32`; it has f32, f64"
    );
    let mut spin = call("spin.order0", [("x", AnyView::of(&1.0))]);
    assert_eq!(message(spin.argument("y", AnyView::of(&1.0))), "spin::order0 has no argument `y`; it has x, steps");
    assert_eq!(message(spin.run(&cpu(), Location::Host)), "spin::order0: `steps` is missing");
    assert_eq!(message(bowl::PROGRAM.bindings().unwrap().model()), "bowl: `x[0]` is missing");
    assert!(message(spin::PROGRAM.bindings()).starts_with("`spin` cannot be a model: "));
}

#[test]
fn operands_of_the_wrong_kind() {
    let wrong = message(call("spin.order0", []).argument("x", AnyView::of(&1.0_f32)));
    assert_eq!(wrong, "spin::order0: `x` holds f32, but must hold f64");
    assert!(message(call("add_where.order0", []).argument("total", AnyView::of(&1.0))).contains("must be writable"));
    assert!(message(call("multiples.order0", []).reduce(Reduce::SUM)).contains("no results that can be reduced"));
    assert!(message(call("spin.order0", []).count(&cpu())).contains("`bool`"));

    let inputs = bowl::Inputs { x: [0.0; 2], log_scale: 0.0, target: [1.0, 2.0] };
    let mut varying = call("bowl.order0", views!(inputs: x, target));
    varying.argument("log_scale", AnyView::of(&inputs.target)).unwrap();
    assert!(message(varying.batch()).contains("`log_scale` cannot be passed so: it is uniform"));
}

#[test]
fn nothing_that_was_given_is_ignored() {
    let less = || call("less.order0", [("a", AnyView::of(&[1, 3])), ("b", AnyView::of(&2))]);
    let mut reduced = less();
    reduced.reduce(Reduce::MAX).unwrap();
    assert!(message(reduced.count(&cpu())).ends_with("a count is always of all the rows"));

    let mut masks = [[false; 2]; 2];
    let [counted, part] = masks.each_mut().map(|mask| {
        let mut stored = less();
        stored.output("value", AnyViewMut::of::<bool>(mask)).unwrap();
        stored
    });
    assert!(message(counted.count(&cpu())).ends_with("`value` cannot be passed so: a count stores nothing"));
    assert!(message(part.part(&cpu(), 0)).ends_with("a part holds its own results"));
}

#[test]
fn raw_arrays_are_checked() {
    let device = cpu();
    let mut numbers = [1.0; 4];
    let start = numbers.as_mut_ptr();
    // SAFETY: each array that is accepted lies within `numbers`, which nothing else uses meanwhile.
    let (read, write) = unsafe { (|raw| AnyView::from_raw(raw, &device), |raw| AnyViewMut::from_raw(raw, &device)) };
    assert!(message(read(raw(std::ptr::null_mut(), &[1], &[1]))).contains("null"));
    assert!(message(read(raw(start.wrapping_byte_add(1), &[1], &[1]))).contains("multiple"));
    assert!(message(read(raw(start, &[3], &[isize::MIN]))).contains("past all memory"));
    assert!(message(write(raw(start, &[2], &[0]))).contains("share memory"));
    assert_eq!(read(raw(std::ptr::null_mut(), &[0], &[1])).unwrap().shape(), [0]);

    let add = |step: RawArray<'static>| {
        let mut add = call("add_where.order0", [("step", read(step)?), ("active", AnyView::of(&true))]);
        add.update("total", write(raw(start, &[2], &[2]))?)?;
        add.run(&device, Location::Host)
    };
    assert!(message(add(raw(start, &[2], &[1]))).ends_with("it is written to, and may share memory with `step`"));
    add(raw(start.wrapping_add(1), &[2], &[2])).unwrap();
    assert_eq!(numbers, [2.0, 1.0, 2.0, 1.0]);
}
