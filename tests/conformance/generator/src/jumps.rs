//! `while`, `loop`, `break` and `continue`.
//!
//! In the tree every loop is a `for`. A jump leaves a labelled block, which is around the loop or around its body.

use serde_json::json;

use crate::code::Range;
use crate::{Code, Feature, Writer};

impl Writer {
    /// A loop whose variable `counter` goes through `range`, and whose body may jump if the program has jumps.
    pub(super) fn counted_loop(&mut self, counter: &str, range: Range, body: impl FnOnce(&mut Self) -> Code) -> Code {
        if !self.has(Feature::Jumps) {
            return Code::repetition(counter, range, body(self));
        }
        let label = format!("'{}", self.fresh_name());
        self.labels.push(label.clone());
        let mut body = body(self);
        self.labels.pop();
        body.tree = json!(["labelled", format!("continue {label}"), body.tree]);

        let next = self.fresh_name();
        let end = self.fresh_name();
        let start = format!("let mut {next} = {}; let {end} = {};", range.start.rust, range.end.rust);
        let step = format!("let {counter} = {next}; {next} += 1; {};", body.rust);
        let is_plain = !range.inclusive && !range.reversed;
        let written = Code::repetition(counter, range, body);
        let rust = match self.rng.u8(..10) {
            0..4 if is_plain => format!("{start} {label}: while {next} < {end} {{ {step}\n}};"),
            4..6 if is_plain => format!("{start} {label}: loop {{ if {next} >= {end} {{ break; }} {step}\n}};"),
            _ => format!("{label}: {}", written.rust),
        };
        Code { rust, tree: json!(["labelled", format!("break {label}"), written.tree]) }
    }

    /// In some iterations, a `break` or a `continue` of any loop around it.
    pub(super) fn jump(&mut self) -> Option<Code> {
        let labels = self.labels.clone();
        let label = (!labels.is_empty()).then(|| self.pick(&labels))?;
        let jump = format!("{} {label}", self.pick(&["break", "continue"]));
        let condition = if self.rng.bool() { self.rarely() } else { self.scalar("bool", 1) };
        Some(Code::only_if(condition, Code { rust: format!("{jump};"), tree: json!(["leave", jump]) }))
    }
}
