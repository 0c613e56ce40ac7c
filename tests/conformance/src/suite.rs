//! A set of programs, and the checks that any set can be put through.

use std::collections::HashMap;
use std::slice::from_ref;

use rayon::prelude::*;
use rowjet_codegen::{Declarations, Kernel, Number, Target, testing};
use rowjet_runtime::{__private as rt, Device};

use crate::batch::{Batch, Numbers, Row};
use crate::compare::{Target as Runner, check, describe, interpret, same};
use crate::device::Compiled;
use crate::host::HostBuild;

/// Declarations, with the compiled code of their kernels if rustc has seen them.
pub struct Suite {
    /// The programs.
    pub declarations: Declarations,
    compiled: Vec<Compiled>,
}

impl Suite {
    /// `compiled` has every kernel in order, or none.
    pub fn new(files: &[(impl AsRef<str>, impl AsRef<str>)], compiled: Vec<Compiled>) -> Suite {
        let files = files.iter().map(|(name, text)| (name.as_ref(), text));
        Suite { declarations: Declarations::parse(files).unwrap_or_else(|error| panic!("{error}")), compiled }
    }

    /// Every kernel of every program.
    pub fn kernels(&self) -> Vec<&Kernel> {
        self.declarations.programs().iter().flat_map(|program| program.kernels()).collect()
    }

    /// Each kernel with its compiled code.
    pub fn compiled(&self) -> Vec<(&Kernel, &Compiled)> {
        assert_eq!(self.kernels().len(), self.compiled.len());
        self.kernels().into_iter().zip(&self.compiled).collect()
    }

    /// The compiled code gives the interpreter's bits and refusals on each device. Block programs and updates in place
    /// are called in another way, and are left to their own tests.
    pub fn check_devices(&self, devices: &[(String, Device)]) {
        let plain = self.compiled().into_par_iter().filter(|(kernel, _)| testing::is_plain(kernel));
        plain.for_each(|(kernel, compiled)| compiled.check(kernel, devices));
    }

    /// So does the CUDA, compiled for the host.
    pub fn check_cuda_on_host(&self) {
        let build = HostBuild::new(&self.declarations);
        for kernel in self.kernels().into_iter().filter(|kernel| testing::is_plain(kernel)) {
            let target =
                [Runner { name: "the host build of its CUDA", run: Box::new(|batch| build.run(kernel, &batch.rows)) }];
            Batch::assorted(kernel).iter().for_each(|batch| _ = check(kernel, batch, &target));
        }
    }

    /// NVRTC compiles the source that the runtime would hand it.
    pub fn check_nvrtc(&self) {
        self.kernels().into_par_iter().for_each(|kernel| {
            let code = testing::gpu_code(kernel, Target::Cuda).expect("CUDA is a GPU language");
            let source = code.entries.iter().fold(code.common, |source, (_, entry, _)| source + entry);
            let (cubin, log) = rt::compile_cuda(&source, "sm_90").unwrap_or_else(|error| panic!("{kernel:?}: {error}"));
            assert!(cubin.starts_with(b"\x7fELF"), "{kernel:?}: {log}");
        });
    }

    /// Every kernel of a program refuses the same rows, and gives the same bits for the value, the updates and the
    /// records.
    pub fn check_value_at_every_order(&self) {
        for kernels in self.declarations.programs().iter().map(|program| program.kernels()) {
            for kernel in kernels.iter().filter(|kernel| kernel.name() != "order0") {
                let plain = kernels.iter().find(|plain| plain.element() == kernel.element()).expect("itself");
                for row in Batch::random(kernel, 20, Numbers::Hostile, 4).rows {
                    let wanted = interpret(plain, &row[..plain.arguments().len()].to_vec());
                    let agree = match (interpret(kernel, &row), wanted) {
                        (Ok(got), Ok(wanted)) => agrees_with_order_0(kernel, &got, plain, &wanted),
                        (got, wanted) => got == wanted,
                    };
                    assert!(agree, "{kernel:?} differs from order 0 at {}", describe(&row));
                }
            }
        }
    }

    /// The declarations as rustc compiles them panic for the refused rows, and have the interpreter's value for the
    /// rest. It has the same bits if the program is `exact`; otherwise `tolerance` applies, or nothing is compared.
    pub fn check_against_rustc(&self, exact: impl Fn(&str) -> bool, tolerance: Option<f64>) {
        let programs = self.declarations.programs().iter();
        let names = programs.flat_map(|program| program.kernels().iter().map(|_| program.name()));
        for (name, (kernel, compiled)) in names.zip(self.compiled()) {
            let Some(written) = compiled.written.filter(|_| exact(name) || tolerance.is_some()) else { continue };
            let batches = Batch::assorted(kernel);
            for row in batches.iter().take(if exact(name) { batches.len() } else { 1 }).flat_map(|batch| &batch.rows) {
                let got = interpret(kernel, row);
                let wanted = std::panic::catch_unwind(|| written(row));
                let agree = match (&got, &wanted, tolerance.filter(|_| !exact(name))) {
                    (Ok(got), Ok(wanted), None) => same(got, wanted),
                    (Ok(got), Ok(wanted), Some(tolerance)) => near(got, wanted, tolerance),
                    _ => got.is_err() && wanted.is_err(),
                };
                let [got, wanted] = [got.ok(), wanted.ok()].map(|row| row.map(|row| describe(&row)));
                assert!(agree, "{kernel:?} at {} gives {got:?}, and rustc {wanted:?}", describe(row));
            }
        }
    }
}

impl Compiled {
    /// Holds it to the interpreter on each device.
    pub fn check(&self, kernel: &Kernel, devices: &[(String, Device)]) {
        let targets: Vec<_> = devices
            .iter()
            .map(|(name, device)| Runner { name, run: Box::new(move |batch| self.run(kernel, device, &batch.rows)) })
            .collect();
        Batch::assorted(kernel).iter().for_each(|batch| _ = check(kernel, batch, &targets));
    }
}

/// Whether the results that `kernel` has in common with order 0 are the same. A Taylor kernel calls the value `c0`.
fn agrees_with_order_0(kernel: &Kernel, got: &Row, order_0: &Kernel, wanted: &Row) -> bool {
    let names = |kernel: &Kernel| -> Vec<String> {
        let fields = kernel.outputs().iter().map(|output| output.field()).chain(kernel.records());
        fields.map(|field| if field.name() == "c0" { "value" } else { field.name() }.into()).collect()
    };
    let got: HashMap<String, &Vec<Number>> = names(kernel).into_iter().zip(got).collect();
    let has_value = ["order", "partials", "taylor"].iter().any(|name| kernel.name().starts_with(name));
    names(order_0).iter().zip(wanted).all(|(name, wanted)| match got.get(name) {
        Some(&got) => same(from_ref(got), from_ref(wanted)),
        None => !has_value,
    })
}

fn near(got: &Row, wanted: &Row, tolerance: f64) -> bool {
    let close = |(got, wanted): (&Number, &Number)| {
        (got.to_f64() - wanted.to_f64()).abs() <= tolerance * wanted.to_f64().abs().max(1.0)
            || same(&[vec![*got]], &[vec![*wanted]])
    };
    got.iter().flatten().zip(wanted.iter().flatten()).all(close)
}
