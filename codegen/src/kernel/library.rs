//! The named functions and constant tables that schedules refer to.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::diagnostic::Diagnostic;
use crate::base::number::Scalar;
use crate::graph::Op;
use crate::hir::{Module, Pattern};
use crate::lower::{self, ConstantTable};
use crate::schedule::{self, Schedule, cost};

#[derive(Default)]
pub struct Library {
    pub functions: BTreeMap<u32, Function>,
    pub tables: Vec<ConstantTable>,
}

pub struct Function {
    pub name: String,
    pub params: Vec<(String, Scalar)>,
    pub result: Scalar,
    pub body: Schedule,
    cost: u64,
}

/// What some schedules refer to, each function after those that it calls.
#[derive(Default)]
pub struct Needs {
    pub functions: Vec<u32>,
    pub tables: BTreeSet<u32>,
}

impl Library {
    /// Adds the functions that a schedule calls, and those that they call.
    pub fn complete(&mut self, module: &Module, schedule: &Schedule) -> Result<(), Diagnostic> {
        for number in calls(schedule) {
            if self.functions.contains_key(&number) {
                continue;
            }
            let (graph, result) = lower::named(module, number as usize, &mut self.tables)?;
            let body = schedule::function(&graph, result);
            self.complete(module, &body)?;
            let declared = &module.functions[number as usize];
            let param = |param: &crate::hir::Param| {
                let name = if let Pattern::Bind(local) = param.pattern { &declared.locals[local] } else { "unused" };
                (name.to_owned(), lower::scalar(&param.ty))
            };
            let params = declared.params.iter().map(param).collect();
            let cost = self.cost(&body);
            let function = Function { name: declared.name.to_string(), params, result: graph.ty(result), body, cost };
            self.functions.insert(number, function);
        }
        Ok(())
    }

    pub fn needs<'s>(&self, schedules: impl IntoIterator<Item = &'s Schedule>) -> Needs {
        let mut needs = Needs::default();
        schedules.into_iter().for_each(|schedule| self.collect(schedule, &mut needs));
        needs
    }

    fn collect(&self, schedule: &Schedule, needs: &mut Needs) {
        schedule.for_each_op(&mut |op, _, _| match op {
            Op::Lookup(table) => drop(needs.tables.insert(table)),
            Op::Call(function) if !needs.functions.contains(&function) => {
                self.collect(&self.functions[&function].body, needs);
                needs.functions.push(function);
            }
            _ => {}
        });
    }

    /// The size of a schedule's code, in steps, once its calls are inlined.
    pub fn inlined_size(&self, schedule: &Schedule) -> usize {
        let mut size = schedule.size();
        schedule.for_each_op(&mut |op, _, _| {
            if let Op::Call(function) = op {
                size += self.inlined_size(&self.functions[&function].body);
            }
        });
        size
    }

    /// The same for one operation.
    pub fn size_of(&self, op: Op) -> usize {
        match op {
            Op::Call(function) => self.inlined_size(&self.functions[&function].body),
            _ => 1,
        }
    }

    /// Roughly how many machine operations a schedule takes. A loop of unknown length is taken to be short.
    pub fn cost(&self, schedule: &Schedule) -> u64 {
        cost::of(&schedule.steps, self, cost::USUAL_LENGTH).clamp(1, u32::MAX.into())
    }
}

impl cost::Functions for Library {
    fn body(&self, function: u32) -> &Schedule {
        &self.functions[&function].body
    }

    fn cost(&self, function: u32) -> u64 {
        self.functions[&function].cost
    }
}

fn calls(schedule: &Schedule) -> BTreeSet<u32> {
    let mut calls = BTreeSet::new();
    schedule.for_each_op(&mut |op, _, _| {
        if let Op::Call(function) = op {
            calls.insert(function);
        }
    });
    calls
}
