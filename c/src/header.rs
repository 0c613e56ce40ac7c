//! The header: a fixed interface under the library's own prefix, and a comment that lists its programs.

use rowjet_runtime::by_name::{ElementType, Method, Program};

use crate::listing::{columns, field_kind, parameter_kind};

const INTERFACE: &str = include_str!("header.h");

pub fn header(prefix: &str, programs: &[Program]) -> String {
    let names = |part: &str| part.replace("rowjet", prefix);
    let mut header = INTERFACE.split("ROWJET").map(names).collect::<Vec<_>>().join(&prefix.to_uppercase());
    for program in programs {
        let mut lines = vec![format!("Program \"{}\"", program.name)];
        lines.extend(program.docs.lines().map(String::from));
        lines.extend(program.methods.iter().flat_map(|method| describe(program, method)));
        header += "\n/*\n";
        for line in lines {
            // A user's text must neither end the comment, nor start another, nor be joined to the next line.
            let line = line.replace("*/", "* /").replace("/*", "/ *").replace("??", "? ?").replace('\r', " ");
            header += format!(" * {line}").trim_end();
            header += "\n";
        }
        header += " */\n";
    }
    header
}

fn describe(program: &Program, method: &Method) -> Vec<String> {
    let operand = |direction: &str, name: &str, kind: &str, element: ElementType, dims: &[usize]| {
        let dims: String = dims.iter().map(|dim| format!("[{dim}]")).collect();
        format!("    {direction:<4}{name}: {}{dims} ({kind})", element.name())
    };
    let instance = method.element.map_or(String::new(), |element| format!(" in {}", element.name()));
    let mut lines = vec![String::new(), format!("\"{}\"{instance}: {}", method.name, method.summary)];
    lines.extend(method.parameters.iter().map(|it| operand("in", it.name, parameter_kind(it), it.element, it.dims)));
    for field in method.fields {
        let by: String = columns(program, field).iter().map(|column| format!(" [{column}]")).collect();
        lines.push(operand("out", field.name, field_kind(field), field.element, field.dims) + &by);
    }
    lines
}
