//! The two passes of a program that pushes records: one counts them, and one fills them in.

use crate::base::number::Scalar;
use crate::base::signature::{Argument, Field};
use crate::graph::{Binary, Id};
use crate::kernel::{Kernel, Output};
use crate::lower::Lowered;
use crate::schedule;

/// Gives a kernel its records and its passes, if the program pushes any.
///
/// The count makes every check, so that a row is refused before room is made for its records, and the fill makes none.
/// The fill has one more argument, where its row's records start and end, and the last token in place of a check.
pub fn complete(kernel: &mut Kernel, lowered: &Lowered) {
    let Some(pushed) = lowered.pushed else { return };
    let mut graph = lowered.graph.clone();
    let last = lowered.check.map_or(pushed.token, |check| graph.binary(Binary::Or, check, pushed.token));
    let stage = |roots: &[Id], arguments: &[Argument], outputs: &[Output]| {
        let lengths: Vec<usize> = outputs.iter().map(|output| output.field.count()).collect();
        schedule::kernel(&graph, roots, &lengths, arguments, graph.len())
    };
    let results = |last| lowered.results.iter().flat_map(|(_, ids)| ids).copied().chain([last]).collect::<Vec<Id>>();
    let index = |name: &str| Field { name: name.into(), ty: Scalar::Usize, dims: Vec::new() };
    let output = |field| Output { field, rank: Some(0), entries: None, updates: None };
    let pass = |roots: &[Id], arguments: Vec<Argument>, outputs: Vec<Output>, checked| Kernel {
        name: kernel.name.clone(),
        symbol: String::new(),
        purpose: kernel.purpose,
        shared: kernel.shared.clone(),
        operations: crate::graph::operations(&graph, roots),
        staged: stage(roots, &arguments, &outputs),
        arguments,
        outputs,
        checked,
        library: kernel.library.clone(),
        records: Vec::new(),
        passes: Vec::new(),
    };
    let counted: Vec<Id> = [pushed.count].into_iter().chain(lowered.check).collect();
    let count = pass(&counted, kernel.arguments.clone(), vec![output(index("offsets"))], kernel.checked);
    let bounds = [Argument::offsets("offsets".into())];
    let outputs = lowered.results.iter().map(|(field, _)| output(field.clone())).collect();
    let mut fill = pass(&results(pushed.token), [&kernel.arguments[..], &bounds].concat(), outputs, true);
    fill.records.clone_from(&lowered.records);
    kernel.staged = stage(&results(last), &kernel.arguments, &kernel.outputs);
    kernel.operations = crate::graph::operations(&graph, &results(last));
    kernel.records.clone_from(&lowered.records);
    kernel.passes = vec![count, fill];
}
