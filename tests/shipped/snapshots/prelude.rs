//! Takes out of generated CUDA the text that no declaration changes, so that it can be shown once.

use std::collections::BTreeMap;
use std::fs;

/// The fixed templates and the math library's functions that have been taken out, each by its name.
#[derive(Default)]
pub struct Prelude {
    templates: BTreeMap<String, String>,
    math: BTreeMap<String, String>,
}

impl Prelude {
    /// The source with a comment in place of each fixed template, and without the math library's functions.
    pub fn take_from(&mut self, source: &str) -> String {
        let without_templates = self.take_templates(source);
        self.take_math(&without_templates)
    }

    /// The fixed templates, in the order of their names.
    pub fn templates(&self) -> String {
        let titled = self.templates.iter().map(|(name, text)| format!("{}\n\n{text}", mention(name)));
        titled.collect::<Vec<_>>().join("\n")
    }

    /// The math library's functions, in the order of their names.
    pub fn math(&self) -> String {
        self.math.values().map(String::as_str).collect::<Vec<_>>().join("\n")
    }

    /// A template with markers never appears as it is written, so only the fixed ones are found. Source that comes from
    /// generated Rust is indented, so lines are compared without their indentation.
    fn take_templates(&mut self, source: &str) -> String {
        let mut rest: Vec<String> = source.lines().map(String::from).collect();
        for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/templates/cuda")).unwrap() {
            let entry = entry.unwrap();
            let name = entry.file_name().into_string().unwrap();
            let text = fs::read_to_string(entry.path()).unwrap();
            let lines: Vec<&str> = text.lines().map(str::trim).collect();
            let is_template = |window: &[String]| window.iter().map(|line| line.trim()).eq(lines.iter().copied());
            while let Some(first) = rest.windows(lines.len()).position(is_template) {
                rest.splice(first..first + lines.len(), [mention(&name)]);
                self.templates.insert(name.clone(), text.clone());
            }
        }
        rest.join("\n") + "\n"
    }

    fn take_math(&mut self, source: &str) -> String {
        let mut rest = String::new();
        let mut lines = source.split_inclusive('\n');
        while let Some(line) = lines.next() {
            let Some(name) = math_function(line.trim_start()) else {
                rest += line;
                continue;
            };
            // A function has no blank line, and one follows it.
            let body = lines.by_ref().take_while(|line| !line.trim().is_empty());
            let indentation = line.len() - line.trim_start().len();
            let function: String = [line].into_iter().chain(body).map(|line| &line[indentation..]).collect();
            assert!(function.ends_with("\n}\n"), "`{name}` has a blank line");
            let first = self.math.entry(name.into()).or_insert_with(|| function.clone());
            if *first != function {
                // It reads a constant table, whose number depends on the declarations.
                rest += &function;
                rest += "\n";
            }
        }
        rest
    }
}

fn mention(template: &str) -> String {
    format!("// [templates/cuda/{template}]")
}

/// The name of the function that this line opens, if it is the library's: `RJ_INLINE double rj_exp(double x) {`.
fn math_function(line: &str) -> Option<&str> {
    let (head, _) = line.strip_prefix("RJ_INLINE ")?.split_once('(')?;
    let (_, name) = head.split_once(' ')?;
    (name.starts_with("rj_") && line.ends_with("{\n")).then_some(name)
}
