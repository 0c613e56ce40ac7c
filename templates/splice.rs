//! Filling the markers of a template.
//!
//! A marker is written `/*@name*/`, which is a comment in Rust, CUDA and PTX alike. Inserted text is never searched for
//! markers, so nothing that a user writes can become one.

const OPEN: &str = "/*@";
const CLOSE: &str = "*/";

/// Why a template and its texts do not match. Each variant has the marker's name.
#[derive(Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "each variant has its message")]
pub enum SpliceError {
    #[error("the template has no marker `{0}`")]
    Missing(String),
    #[error("the template has the marker `{0}` more than once")]
    Repeated(String),
    #[error("the template has an unknown marker `{0}`")]
    Unknown(String),
}

/// Replaces each marker by its text. A marker alone on its line indents every line of its text, and an empty text
/// takes that line away.
pub fn splice(template: &str, texts: &[(&str, &str)]) -> Result<String, SpliceError> {
    let mut filled = vec![false; texts.len()];
    let mut output = String::new();
    let mut take = |name: &str| {
        let position = texts.iter().position(|(marker, _)| *marker == name).ok_or(SpliceError::Unknown(name.into()))?;
        if filled[position] {
            return Err(SpliceError::Repeated(name.into()));
        }
        filled[position] = true;
        Ok(texts[position].1)
    };
    // `lines` also drops the carriage returns of a checkout on Windows.
    for mut line in template.lines() {
        let (indent, content) = line.split_at(line.len() - line.trim_start().len());
        if let Some(name) = lone_marker(content) {
            for text in take(name)?.lines() {
                output.extend([if text.is_empty() { "" } else { indent }, text, "\n"]);
            }
            continue;
        }
        while let Some((before, rest)) = line.split_once(OPEN) {
            let (name, after) = rest.split_once(CLOSE).ok_or(SpliceError::Unknown(rest.into()))?;
            output.extend([before, take(name)?]);
            line = after;
        }
        output.extend([line, "\n"]);
    }
    match filled.iter().position(|&filled| !filled) {
        Some(position) => Err(SpliceError::Missing(texts[position].0.into())),
        None => Ok(output),
    }
}

/// The name of a marker that is all of some text.
fn lone_marker(text: &str) -> Option<&str> {
    let name = text.strip_prefix(OPEN)?.strip_suffix(CLOSE)?;
    (!name.contains(CLOSE)).then_some(name)
}

/// [`splice`] for the templates that ship in this crate, which the snapshots show to match their texts.
pub fn fill(template: &str, texts: &[(&str, &str)]) -> String {
    splice(template, texts).expect("a built-in template has the markers that are filled")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fills_inline_and_indents_blocks() {
        let template = "fn /*@name*/() {\r\n    /*@body*/\r\n    /*@nothing*/\r\n}\r\n";
        let filled = splice(template, &[("name", "f"), ("body", "a;\n\n/*@name*/\n"), ("nothing", "")]);
        assert_eq!(filled.as_deref(), Ok("fn f() {\n    a;\n\n    /*@name*/\n}\n"));
    }

    #[test]
    fn refuses_markers_that_do_not_match() {
        assert_eq!(splice("x", &[("a", "")]), Err(SpliceError::Missing("a".into())));
        assert_eq!(splice("/*@a*/ /*@a*/", &[("a", "")]), Err(SpliceError::Repeated("a".into())));
        assert_eq!(splice("/*@a*/\n/*@b*/", &[("a", "")]), Err(SpliceError::Unknown("b".into())));
    }
}
