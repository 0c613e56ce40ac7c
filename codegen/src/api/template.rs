//! A user's CUDA file with programs spliced in at its markers.

use heck::ToShoutySnakeCase;
use proc_macro2::Literal;
use rowjet_templates::cuda as templates;

use super::declarations::Declarations;
use crate::base::limits::CHECKS;
use crate::kernel::Service;
use crate::print::cuda::header;
use crate::print::plain;
use rowjet_templates::{SpliceError, splice};

/// The name of the static that holds a template, given the name of its file: `tile_sums.cu` is `TILE_SUMS_CU`.
pub fn static_name(file: &str) -> String {
    plain(file).to_shouty_snake_case()
}

/// The Rust item through which the runtime launches a template's kernels. `file` is its name without the folder.
pub fn item(declarations: &Declarations, file: &str, text: &str) -> Result<String, String> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut texts = Vec::new();
    let mut checks = Vec::new();
    for program in declarations.programs() {
        let marker = format!("/*@{}*/", program.name);
        let Some(line) = text.lines().position(|line| line.contains(&marker)) else { continue };
        if let Some(reason) = program.kernels[0].obstacle(Service::RowFunction) {
            return Err(format!("`{}` has no `__device__` function: {reason}", program.name));
        }
        let code = header::with_support(
            &[program],
            &[templates::STATUS, &header::namespace(program, checks.len())].join("\n"),
        );
        // `#line` makes the compiler's messages give the line numbers of the user's file. The newline and space after
        // it end the directive, since the rest of the marker's line follows.
        texts.push((&*program.name, format!("\n{code}#line {} {}\n ", line + 1, header::string(file))));
        checks.extend(header::messages(program).map(|message| Literal::string(message).to_string()));
    }
    let programs = || declarations.programs().iter().map(|program| &*program.name).collect::<Vec<_>>().join(", ");
    let texts: Vec<(&str, &str)> = texts.iter().map(|(name, text)| (*name, &**text)).collect();
    let source = splice(text, &texts).map_err(|error| match error {
        SpliceError::Unknown(_) => format!("{error}; the programs are {}", programs()),
        _ => error.to_string(),
    })?;
    if texts.is_empty() {
        return Err(format!("the template has no marker: write `/*@name*/` for one of the programs {}", programs()));
    }
    if checks.len() > CHECKS {
        return Err(format!("its programs are past the limit of {CHECKS} check messages in all"));
    }
    let source = Literal::string(&format!("#line 1 {}\n{source}", header::string(file)));
    Ok(format!(
        "\n/// A CUDA template with its programs spliced in.\n#[allow(dead_code)]\n\
         pub static {}: ::rowjet_runtime::CudaTemplate =\n    ::rowjet_runtime::CudaTemplate::__new({source}, &[{}]);\n",
        static_name(file),
        checks.join(", "),
    ))
}
