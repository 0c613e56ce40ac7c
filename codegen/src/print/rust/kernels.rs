//! A kernel's module: its CPU code, and its description for the runtime.

use proc_macro2::Literal;
use rowjet_abi::{Length, Operand};
use rowjet_templates::{fill, rust as templates};

use super::gpu_source::Pieces;
use super::lanes::{is_short, tiles_keep_to_a_row};
use super::survey::SurveyCode;
use super::tile::CpuCode;
use crate::kernel::{Kernel, Service};
use crate::print::{cuda, gpu, ptx};

pub fn module_name(kernel: &Kernel) -> String {
    kernel.element().map_or(kernel.name.clone(), |element| format!("{}_{element}", kernel.name))
}

/// A module for each kernel of a call's plan. The last has the call's own name, and lists the plan.
pub fn modules(kernel: &Kernel, pieces: &mut Pieces) -> String {
    const COMPUTE: &str = "rt::Step::Compute(&KERNEL)";
    let name = module_name(kernel);
    let [count, fill] = &kernel.plan[..] else { return module(kernel, &name, COMPUTE, pieces) };
    let count_name = format!("{name}_count");
    let steps = format!("rt::Step::Count(&super::{count_name}::KERNEL), rt::Step::Scan, {COMPUTE}");
    [module(count, &count_name, COMPUTE, pieces), module(fill, &name, &steps, pieces)].join("\n")
}

fn module(kernel: &Kernel, name: &str, steps: &str, pieces: &mut Pieces) -> String {
    let operands = kernel.operands();
    let signature = operands.signature();
    let cpu = CpuCode::new(kernel);
    let survey = SurveyCode::new(kernel);
    // The count has made every check before a kernel that appends records runs.
    let messages = if kernel.records.is_empty() { &kernel.shared.messages[..] } else { &[] };
    let checks = messages.iter().map(|message| Literal::string(message).to_string());
    let ptx = match kernel.supports(Service::Ptx) {
        true => format!("Some({})", gpu_code(kernel, &ptx::code(kernel), pieces)),
        false => "None".into(),
    };
    let texts = [
        ("summary", &*format!("/// {} operations.", kernel.operations)),
        ("name", name),
        ("functions", &cpu.functions),
        ("survey_function", &survey.function),
        ("steps", steps),
        ("is_short", &is_short(kernel).to_string()),
        ("words", &signature.uniform_words.to_string()),
        ("buffers", &cpu.buffers),
        ("passed", &cpu.passed),
        ("stores", &cpu.stores),
        ("path", &Literal::string(&kernel.path()).to_string()),
        ("uniform_numbers", &signature.uniform_numbers.to_string()),
        ("uniform_words", &signature.uniform_words.to_string()),
        ("scratch_bytes", &signature.scratch_bytes.to_string()),
        ("extents", &slice(signature.extents.iter().map(|extent| format!("rt::{extent:?}")), 3)),
        ("inputs", &slice(signature.inputs.iter().map(operand), 3)),
        ("tables", &slice(signature.tables.iter().map(operand), 3)),
        ("outputs", &slice(signature.outputs.iter().map(operand), 3)),
        ("checks", &slice(checks, 2)),
        ("cost", &kernel.library.cost(&kernel.staged.row).to_string()),
        ("survey", &survey.description),
        ("cpu", &cpu.loops),
        ("cpu_one_lane", one_lane_code(kernel)),
        ("tiles_keep_to_a_row", &tiles_keep_to_a_row(kernel).to_string()),
        ("cuda", &gpu_code(kernel, &cuda::code(kernel), pieces)),
        ("ptx", &ptx),
    ];
    fill(templates::KERNEL, &texts)
}

/// The code for one row at a time. Without loops or memory, a whole tile costs too little to be worth avoiding.
fn one_lane_code(kernel: &Kernel) -> &'static str {
    let is_wanted = tiles_keep_to_a_row(kernel) || kernel.staged.row.has_loops() || kernel.has_memory();
    if is_wanted { "Some(rt::CpuCode::one_lane::<Code>())" } else { "None" }
}

fn operand(Operand { name, ty, dims, axes, access, lengths, streaming, offsets }: &Operand) -> String {
    let name = Literal::string(name);
    let plain = format!(
        "rt::Operand::new({name}, rt::ElementType::{ty:?}, &{dims:?}, rt::Axes::{axes:?}, rt::Access::{access:?})"
    );
    if let Some(input) = offsets {
        return format!("rt::Operand {{ offsets: Some({input}), ..{plain} }}");
    }
    let Some(streaming) = streaming else { return plain };
    let length = |Length { axis, source }: &Length| {
        format!("rt::Length {{ axis: {axis}, source: rt::LengthSource::{source:?} }}")
    };
    let lengths = lengths.iter().map(length).collect::<Vec<_>>().join(", ");
    format!("rt::Operand {{ lengths: &[{lengths}], streaming: Some(rt::Streaming::{streaming:?}), ..{plain} }}")
}

/// A slice with one item to a line, as the value of a field that is indented by so many levels.
fn slice(items: impl Iterator<Item = String>, levels: usize) -> String {
    let indent = "    ".repeat(levels);
    let lines: String = items.map(|item| format!("\n{indent}    {item},")).collect();
    if lines.is_empty() { "&[]".into() } else { format!("&[{lines}\n{indent}]") }
}

fn gpu_code(kernel: &Kernel, code: &gpu::Code, pieces: &mut Pieces) -> String {
    let common = pieces.source(&code.common);
    let mut entry = |(entry, source): &(gpu::Entry, String)| {
        let source = pieces.source(source);
        let symbol = entry.symbol(kernel);
        let rows = gpu::lanes(kernel, entry.strided);
        format!(
            "rt::GpuEntry {{\n                    symbol: {symbol:?},\n                    rows_per_thread: {rows},\n                    \
             source: {source},\n                }}"
        )
    };
    let mut pair = |pair: &[(gpu::Entry, String)]| {
        let contiguous = entry(&pair[0]);
        let strided = entry(&pair[1]);
        format!(
            "rt::GpuEntries {{\n                contiguous: {contiguous},\n                strided: {strided},\n            }}"
        )
    };
    let mut pairs = code.entries.chunks(2).map(|entries| format!("Some({})", pair(entries)));
    let map = pairs.next().unwrap_or("None".into());
    let count = pairs.next().unwrap_or("None".into());
    let by_warps = code.by_warps.as_ref().map_or("None".into(), |gpu::WarpEntry { symbol, source }| {
        let source = pieces.source(source);
        format!("Some(rt::GpuEntry {{ symbol: {symbol:?}, rows_per_thread: 1, source: {source} }})")
    });
    let grid = code.grid.as_ref().map_or("None".into(), |gpu::Grid { job, steps, source }| {
        let source = pieces.source(source);
        format!("Some(rt::GridCode {{ job: {job:?}, steps: {steps}, source: {source} }})")
    });
    format!(
        "rt::GpuCode {{\n            common: {common},\n            map: {map},\n            count: {count},\n            \
         by_warps: {by_warps},\n            grid: {grid},\n            staged_record_bytes: {},\n        }}",
        code.staged_record_bytes
    )
}
