//! A program's GPU source as Rust constants, with each piece written once.
//!
//! The kernels of a program share their math functions, and the entry points of a kernel share its row. So source is cut
//! at blank lines, and a kernel's description lists its pieces for the runtime to join. Fixed CUDA is not written at all.

use rowjet_templates::cuda as templates;
use rustc_hash::FxHashMap;

/// The templates that the runtime has too, with their names there.
const FIXED: [(&str, &str); 4] = [
    ("NUMBERS", templates::NUMBERS),
    ("STREAMS", templates::STREAMS),
    ("LAUNCH", templates::LAUNCH),
    ("RECORDS", templates::RECORDS),
];

/// A paragraph with fewer bytes is not worth a constant of its own.
const SHORTEST_PIECE: usize = 200;

/// The pieces of one program.
#[derive(Default)]
pub struct Pieces {
    numbers: FxHashMap<String, usize>,
    constants: Vec<String>,
}

impl Pieces {
    /// The expression for an `rt::SourceText` with this text.
    pub fn source(&mut self, text: &str) -> String {
        format!("rt::SourceText(&[{}])", self.paths(text).join(", "))
    }

    /// The items of the module `gpu`, which those expressions refer to.
    pub fn constants(&self) -> String {
        self.constants.join("\n")
    }

    /// The paths of the constants that make up a text.
    fn paths(&mut self, text: &str) -> Vec<String> {
        for (name, template) in FIXED {
            if let Some((before, after)) = text.split_once(template) {
                return [self.paths(before), vec![format!("rt::templates::{name}")], self.paths(after)].concat();
            }
        }
        let paragraphs = text.split("\n\n").map(|paragraph| paragraph.trim_matches('\n'));
        let paragraphs: Vec<&str> = paragraphs.filter(|paragraph| !paragraph.is_empty()).collect();
        let pieces = paragraphs.chunk_by(|a, b| a.len().max(b.len()) < SHORTEST_PIECE).map(|short| short.join("\n\n"));
        pieces.map(|piece| self.path(piece)).collect()
    }

    /// GPU source holds no text of the user's, and nothing that would end a raw string.
    fn path(&mut self, piece: String) -> String {
        let number = *self.numbers.entry(piece).or_insert_with_key(|piece| {
            let number = self.constants.len();
            self.constants.push(format!("pub const PIECE_{number}: &str = r#\"\n{piece}\n\"#;\n"));
            number
        });
        format!("gpu::PIECE_{number}")
    }
}
