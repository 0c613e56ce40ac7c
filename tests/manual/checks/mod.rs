//! The tests that apply to every page, and need no setup.

mod commands;
mod links;
mod manifests;
mod transcripts;
mod workspace;

use crate::pages::{Block, manual};

/// Runs a check on every block in a language, and reports all that fail.
fn check_blocks(language: &str, check: impl Fn(&Block) -> Result<(), String>) {
    let blocks = manual().into_iter().flat_map(|page| page.blocks);
    let blocks: Vec<Block> = blocks.filter(|block| block.language == language).collect();
    assert!(!blocks.is_empty());
    let fault = |block: &Block| check(block).err().map(|cause| format!("{}: {cause}\n", block.position));
    let faults: String = blocks.iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "\n{faults}");
}

fn ensure(holds: bool, cause: String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(cause) }
}
