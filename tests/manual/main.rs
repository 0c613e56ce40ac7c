//! The manual's own code, run. The build script makes a module of each page, from its blocks and `setups/PAGE.rs`.

mod checks;
mod pages;
mod support;

include!(concat!(env!("OUT_DIR"), "/pages.rs"));

#[test]
fn every_block_is_covered() {
    assert_eq!(UNCOVERED, [""; 0], "nothing tests these blocks: see \"The manual\" in docs/testing.md");
}
