//! A set of programs, and the checks that any set can be put through.

use std::collections::HashMap;
use std::slice::from_ref;

use rayon::prelude::*;
use rowjet_codegen::{Declarations, Kernel, Number};
use rowjet_random_programs::Forcing;
use rowjet_runtime::__private as rt;

use crate::batch::{Batch, Numbers, Row, is_block, without_offsets};
use crate::compare::{Coverage, Sums, Target, check, describe, interpret, same};
use crate::device::{Compiled, TestDevice};
use crate::host::HostBuild;
use crate::operands::Operands;
use crate::{forcing, gpu_only};

/// Declarations, with the compiled code of their kernels if rustc has seen them.
pub struct Suite {
    /// The programs.
    pub declarations: Declarations,
    compiled: Vec<Compiled>,
    /// The worst numbers that its rows hold.
    hostile: Numbers,
}

impl Suite {
    /// `compiled` has every kernel in order, or none.
    pub fn new(files: &[(impl AsRef<str>, impl AsRef<str>)], compiled: Vec<Compiled>) -> Suite {
        let files = files.iter().map(|(name, text)| (name.as_ref(), text));
        Suite {
            declarations: Declarations::parse(files).unwrap_or_else(|error| panic!("{error}")),
            compiled,
            hostile: Numbers::Hostile,
        }
    }

    /// The same for random programs, which the generator is made to compile in a certain way.
    pub fn forced(source: &str, forcing: Forcing, compiled: Vec<Compiled>) -> Suite {
        let declarations = forcing::parse(source, forcing);
        Suite {
            declarations: declarations.unwrap_or_else(|error| panic!("{error}")),
            compiled,
            hostile: Numbers::Hostile,
        }
    }

    /// Keeps integers small, for programs in which a large one would make a loop run for hours.
    pub fn with_ordinary_integers(self) -> Suite {
        Suite { hostile: Numbers::HostileFloats, ..self }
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

    /// The compiled code gives the interpreter's bits and refusals on each device.
    pub fn check_devices(&self, devices: &[TestDevice]) -> Coverage {
        let check = |(kernel, compiled): (&Kernel, &Compiled)| compiled.check(kernel, self.hostile, devices);
        let each: Vec<Coverage> = self.compiled().into_par_iter().map(check).collect();
        each.into_iter().sum()
    }

    /// So does the CUDA, compiled for the host.
    pub fn check_cuda_on_host(&self) -> Coverage {
        let build = HostBuild::new(&self.declarations);
        let check = |kernel| {
            let run = Box::new(|batch: &Batch| build.run(kernel, batch));
            // A block is summed only by code that needs real warps.
            let sums = if is_block(kernel) { Sums::Missing } else { Sums::Parts };
            check(kernel, self.hostile, &[Target { name: "the host build of its CUDA", sums, run }])
        };
        self.kernels().into_iter().map(check).sum()
    }

    /// A plan made [for the GPU alone](Compiled::for_gpu_only) has the code and the uniform words of the generated one.
    pub fn check_plans_for_gpu_only(&self) {
        for (kernel, compiled) in self.compiled() {
            let batch = Batch::ordinary(kernel, 1);
            let numbers = Operands { kernel, batch: &batch }.uniforms();
            let all_words = gpu_only::words(kernel, &batch.rows[0]);
            let summary = |described: &rt::Kernel, uniforms: &[u64]| {
                assert_eq!(uniforms.len(), described.signature.uniform_numbers);
                let mut words = vec![0; described.signature.uniform_words];
                (described.prepare)(uniforms, &mut words);
                let signature = rt::Signature { uniform_numbers: 0, ..described.signature };
                let [cuda, ptx] =
                    [Some(described.cuda), described.ptx].map(|it| it.map(|it| rt::GpuCode { count: None, ..it }));
                // Generated Rust changes the blank lines of the source that it embeds.
                format!("{signature:?} {words:?} {cuda:?} {ptx:?}").replace("\\n", "").replace(' ', "")
            };
            let generated = compiled.plan.kernels().map(|described| summary(described, &numbers));
            let made = gpu_only::plan(kernel).kernels().map(|described| summary(described, &all_words));
            assert!(generated.eq(made), "{kernel:?}");
        }
    }

    /// NVRTC compiles the source that the runtime would hand it to store a batch's rows.
    pub fn check_nvrtc(&self) {
        let kernels: Vec<_> = self.compiled.iter().flat_map(|compiled| compiled.plan.kernels()).collect();
        assert!(!kernels.is_empty());
        kernels.into_par_iter().for_each(|kernel| {
            let modules = match kernel.cuda.map {
                Some(map) => {
                    let entries = [map.contiguous, map.strided].into_iter().chain(kernel.cuda.by_warps);
                    vec![kernel.cuda.common.text() + &entries.map(|entry| entry.source.text()).collect::<String>()]
                }
                None => {
                    let modules = rt::grid_modules(kernel).into_iter();
                    modules.filter(|(symbol, _)| symbol.contains("_store_")).map(|(_, module)| module).collect()
                }
            };
            assert!(!modules.is_empty(), "{} has no entry point", kernel.name);
            for module in modules {
                let compiled = rt::compile_cuda(&module, "sm_90");
                let (cubin, log) = compiled.unwrap_or_else(|error| panic!("{}: {error}", kernel.name));
                assert!(cubin.starts_with(b"\x7fELF"), "{}: {log}", kernel.name);
            }
        });
    }

    /// Every kernel of a program refuses the same rows, and gives the same bits for the value, the updates and the
    /// records.
    pub fn check_value_at_every_order(&self) {
        for kernels in self.declarations.programs().iter().map(|program| program.kernels()) {
            for kernel in kernels.iter().filter(|kernel| kernel.name() != "order0") {
                let plain = kernels.iter().find(|plain| plain.element() == kernel.element()).expect("itself");
                for row in Batch::random(kernel, 20, self.hostile, 4).rows {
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
            let batches = Batch::assorted(kernel, self.hostile);
            for row in batches.iter().take(if exact(name) { batches.len() } else { 1 }).flat_map(|batch| &batch.rows) {
                let got = interpret(kernel, row);
                let wanted = std::panic::catch_unwind(|| written(&without_offsets(kernel, row)));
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
    /// Holds it to the interpreter on each device whose language it has.
    pub fn check(&self, kernel: &Kernel, hostile: Numbers, devices: &[TestDevice]) -> Coverage {
        let devices = devices.iter().filter(|device| self.runs_on(device));
        let targets = devices.map(|device| Target {
            name: &device.name,
            sums: Sums::Totals,
            run: Box::new(move |batch| self.run(kernel, device, batch)),
        });
        check(kernel, hostile, &targets.collect::<Vec<_>>())
    }
}

/// Whether the results that `kernel` has in common with order 0 are the same. A Taylor kernel calls the value `c0`.
fn agrees_with_order_0(kernel: &Kernel, got: &Row, order_0: &Kernel, wanted: &Row) -> bool {
    let names = |kernel: &Kernel| -> Vec<String> {
        let fields = kernel.outputs().iter().map(|output| output.field()).chain(kernel.records());
        fields.map(|field| if field.name() == "c0" { "value" } else { field.name() }.into()).collect()
    };
    let got: HashMap<String, &Vec<Number>> = names(kernel).into_iter().zip(got).collect();
    let has_value =
        ["order", "partials", "taylor", "vector_jacobian"].iter().any(|name| kernel.name().starts_with(name));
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
