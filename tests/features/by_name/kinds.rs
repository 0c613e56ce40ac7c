//! Each kind of program, against its generated methods.

use rowjet_runtime::by_name::{AnyViewMut, ElementType, FieldKind, ParameterKind};
use rowjet_runtime::ndarray::{arr1, array};
use rowjet_runtime::{Binding, Directions, Reduce};

use crate::*;

const X: [[f64; 2]; 3] = [[0.5, 1.0], [-1.0, 2.0], [0.25, 3.0]];

#[test]
fn a_program_describes_itself() {
    let bowl = by_name::find(PROGRAMS, "bowl").unwrap();
    assert_eq!(bowl.docs, "A \"bowl\" with a \\ in its docs.\n\nIt is least where `x` is `target`.");
    assert_eq!(bowl.variables, bowl::VARIABLES);
    let names: Vec<_> = bowl.methods.iter().map(|method| method.name).collect();
    assert_eq!(names, ["order0", "order1", "order2", "hessian_vector", "partials", "dense"]);

    let order2 = bowl.method("order2", None).unwrap();
    let [x, log_scale, target] = order2.parameters else { panic!("{:?}", order2.parameters) };
    assert_eq!((x.dims, x.variables, x.kind), (&[2][..], &[0, 1][..], ParameterKind::Row));
    assert_eq!((log_scale.variables, log_scale.kind), (&[2][..], ParameterKind::Uniform));
    assert!(target.variables.is_empty());
    assert_eq!(order2.fields[2].sparsity.unwrap().entries(), bowl::Order2::HESSIAN.entries());
    assert_eq!(order2.fields[2].tensor_shape().unwrap(), [3, 3]);

    let parameters = linked::PROGRAM.methods[0].parameters;
    assert_eq!(parameters[0].variants, [("Identity", 0), ("Square", 4)]);
    assert_eq!((parameters[2].name, parameters[2].element), ("device_is_some", ElementType::Bool));
    let by_w = &squared_error::PROGRAM.methods[1].fields[1];
    assert_eq!((by_w.by, by_w.kind), (&["w"][..], FieldKind::Summed));
}

#[test]
fn rows_contractions_and_reductions() {
    let inputs = bowl::Inputs { x: X, log_scale: 0.3, target: [1.0, 2.0, 3.0] };
    let named = |path| call(path, views!(inputs: x, log_scale, target));
    assert_eq!(named("bowl.order2").batch().unwrap(), [3]);
    assert_eq!(field::<f64>(&run(named("bowl.order2")), "hessian"), inputs.order2(&cpu()).unwrap().hessian);
    assert_eq!(field::<f64>(&run(named("bowl.dense")), "partials"), inputs.dense(&cpu()).unwrap().partials);

    let u = [1.0, -2.0, 0.5];
    let mut product = named("bowl.hessian_vector");
    product.argument("u", AnyView::of(&u)).unwrap();
    assert_eq!(field::<f64>(&run(product), "product"), inputs.hessian_vector(&cpu(), u).unwrap().product);

    let mut gradient = [0.0; 3];
    let mut greatest = named("bowl.order1");
    greatest.reduce(Reduce::MAX).unwrap().output("gradient", AnyViewMut::of(&mut gradient)).unwrap();
    let results = run(greatest);
    let expected = inputs.order1_reduced(&cpu(), Reduce::MAX).unwrap();
    assert!(results.get("gradient").is_none());
    assert_eq!(
        (field(&results, "value"), arr1(&gradient).into_dyn()),
        (expected.value.clone(), expected.gradient.clone())
    );
}

#[test]
fn each_type_of_a_generic_program() {
    let inputs = polar::Inputs { radius: [1.0_f32, 2.0], angle: 0.5_f32 };
    let mut narrow = polar::PROGRAM.method("order1", Some(ElementType::F32)).unwrap().call();
    for (name, view) in views!(inputs: radius, angle) {
        narrow.argument(name, view).unwrap();
    }
    assert_eq!(field::<f32>(&run(narrow), "jacobian"), inputs.order1::<f32>(&cpu()).unwrap().jacobian);
    assert_eq!(polar::PROGRAM.method("order1", None).unwrap().element, Some(ElementType::F64));

    let inputs = less::Inputs { a: [1, 5, 2], b: 3 };
    assert_eq!(*call("less.order0", views!(inputs: a, b)).count(&cpu()).unwrap(), 2);
}

#[test]
fn blocks_tables_and_slices() {
    let mix = [[1.0_f32, 2.0], [3.0, 4.0]];
    let inputs = outer::Inputs { left: [1.0, 2.0, 3.0], right: [10.0, 20.0], columns: [[0.5, 0.25]], mix };
    let results = run(call("outer.order0", views!(inputs: left, right, columns, mix)));
    assert_eq!(field::<f64>(&results, "value"), array![[12.5, 22.25], [22.5, 42.25], [32.5, 62.25]].into_dyn());

    let inputs = squared_error::Inputs { w: [0.5, -1.0], bias: 0.1, x: X, y: [1.0, 0.0, 2.0] };
    let results = run(call("squared_error.order1", views!(inputs: w, bias, x, y)));
    let expected = inputs.order1(&cpu()).unwrap();
    assert_eq!(field::<f64>(&results, "value"), expected.value);
    assert_eq!(field::<f64>(&results, "gradient_w"), expected.gradient_w);
}

#[test]
fn records_come_out_and_go_in_as_ragged_slices() {
    let inputs = multiples::Inputs { step: [1.0, 2.0, 3.0], count: [2_u32, 0, 1] };
    let records = run(call("multiples.order1", views!(inputs: step, count)));
    assert_eq!(records.records(), Some(3));
    assert_eq!(field::<f64>(&records, "found_gradient"), inputs.order1(&cpu()).unwrap().found_gradient);

    let view = |name| records.get(name).unwrap().view();
    let arguments = [("eta", AnyView::of(&0.0)), ("targets", view("found")), ("targets_offsets", view("offsets"))];
    assert_eq!(field::<f64>(&run(call("visits.order0", arguments)), "value"), array![5.0, 0.0, 9.0].into_dyn());
}

#[test]
fn updates_in_place() {
    let mut total = [1.0, 2.0];
    let mut add = call("add_where.order0", [("step", AnyView::of(&0.5)), ("active", AnyView::of::<u8>(&[0, 7]))]);
    add.update("total", AnyViewMut::of(&mut total)).unwrap();
    assert_eq!(run(add).into_inner().into_arrays().count(), 0);
    assert_eq!(total, [1.0, 2.5]);
}

#[test]
fn taylor_directions() {
    let inputs = cubes::Inputs { x: [1.0, 2.0], scale: [1.0, 10.0] };
    let named = |path| call(path, views!(inputs: x, scale));
    let diagonal = array![[6.0, 12.0], [60.0, 120.0]].into_dyn();
    assert_eq!(field::<f64>(&run(named("cubes.hessian_diagonal")), "diagonal"), diagonal);

    let mut along = named("cubes.taylor");
    along.directions(AnyView::of(&X)).unwrap();
    assert_eq!(along.batch().unwrap(), [2]);
    assert_eq!(field::<f64>(&run(along), "c2"), inputs.taylor(&cpu(), &Directions::given(&X)).unwrap().c2);

    let mut estimate = named("cubes.laplacian");
    estimate.rademacher(7, 16).unwrap().control(AnyView::of(&[6.0, 12.0])).unwrap();
    let results = run(estimate);
    assert_eq!(field::<f64>(&results, "estimate"), array![18.0, 180.0].into_dyn());
    assert_eq!(field::<usize>(&results, "samples"), array![16, 16].into_dyn());
}

#[test]
fn models() {
    let target = [1.0, 2.0, 3.0];
    let x = || [Binding::linear(X, 0), Binding::fixed(0.5)];
    let expected = bowl::Bindings { x: x(), log_scale: Binding::free(2), target }.model().unwrap();

    let mut bindings = bowl::PROGRAM.bindings().unwrap();
    let [first, second] = x();
    bindings.bind("x[1]", second).unwrap().bind("x[0]", first).unwrap();
    bindings.bind("log_scale", Binding::free(2)).unwrap().data("target", AnyView::of(&target)).unwrap();
    let at = [0.1, 0.2, 0.3];
    assert_eq!(*bindings.model().unwrap().order2(&cpu(), &at).unwrap(), *expected.order2(&cpu(), &at).unwrap());
}
