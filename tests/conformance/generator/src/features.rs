//! What a program may use. Each feature is chosen by itself, so any two meet unless the language refuses the pair.

use fastrand::Rng;

/// Something that changes a program's interface, or how its values are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    /// `wrt`.
    Derivatives,
    /// `per_row` and `per_column`, with tables among the latter.
    Block,
    /// `slices`.
    Slices,
    /// `ragged`.
    Ragged,
    /// An argument `&mut Vec<T>`.
    Records,
    /// Other `&mut` arguments, which may be arrays.
    Updates,
    /// `taylor`, with or without data for each row.
    Taylor,
    /// Local arrays of more than 32 elements.
    LongArrays,
    /// Local `Vec`s, and helpers that take slices.
    Vecs,
    /// Nests of loops with triangular bounds, whose state depends smoothly on the variables.
    Nests,
    /// A table, a slice or a ragged slice in `wrt`.
    TableDerivatives,
    /// `contract(jacobian)`.
    Cotangents,
    /// `while`, `loop`, `break` and `continue`.
    Jumps,
    /// Closures, iterators, `Option`, and an enum with a method and an operator.
    Idioms,
    /// `grad`, `find_root`, `find_root_between` and `integrate`. Rust does not define their bits.
    Solvers,
}

use Feature::*;

/// The pairs that the language refuses.
const REFUSED: &[[Feature; 2]] = &[
    [Taylor, Derivatives],
    [Taylor, Block],
    [Taylor, Records],
    [Taylor, Updates],
    [Records, Block],
    [Taylor, TableDerivatives],
    [Taylor, Cotangents],
    [Records, TableDerivatives],
    [Records, Cotangents],
];

impl Feature {
    /// Every feature.
    pub const ALL: &[Feature] = &[
        Derivatives,
        Block,
        Slices,
        Ragged,
        Records,
        Updates,
        Taylor,
        LongArrays,
        Vecs,
        Nests,
        TableDerivatives,
        Cotangents,
        Jumps,
        Idioms,
        Solvers,
    ];

    /// Whether one program can have both.
    pub fn goes_with(self, other: Feature) -> bool {
        !REFUSED.contains(&[self, other]) && !REFUSED.contains(&[other, self])
    }

    /// How often a program has it, if nothing else that the program has is in the way.
    fn percent(self) -> u8 {
        match self {
            Derivatives => 90,
            Taylor => 10,
            Nests => 50,
            Vecs | TableDerivatives | Jumps | Idioms => 35,
            Solvers => 45,
            _ => 20,
        }
    }
}

/// What one program uses. Each leaves some things out, so that the others meet more often.
#[derive(Clone, Default)]
pub struct Choices {
    pub features: Vec<Feature>,
    /// Only functions whose bits Rust defines.
    pub exact: bool,
    pub loops: bool,
    /// `f32` and halves.
    pub narrow: bool,
    /// Operations that refuse some rows.
    pub checks: bool,
}

impl Choices {
    /// Consecutive seeds take turns at the feature that is chosen first, so even a small batch has them all.
    pub fn draw(rng: &mut Rng, seed: u64) -> Choices {
        let first = Feature::ALL[seed as usize % Feature::ALL.len()];
        // Every other round of turns is exact, so that rustc checks each feature to the bit.
        let exact = first != Solvers && (seed / Feature::ALL.len() as u64).is_multiple_of(2);
        let mut others = Feature::ALL.to_vec();
        others.retain(|&other| other != first && !(exact && other == Solvers));
        rng.shuffle(&mut others);
        let mut features = vec![first];
        for other in others {
            let is_wanted = rng.u8(..100) < other.percent();
            if is_wanted && features.iter().all(|chosen| chosen.goes_with(other)) {
                features.push(other);
            }
        }
        let needs_derivatives = features.contains(&TableDerivatives) || features.contains(&Cotangents);
        if needs_derivatives && !features.contains(&Derivatives) {
            features.push(Derivatives);
        }
        Choices { features, exact, loops: rng.u8(..4) > 0, narrow: rng.u8(..3) == 0, checks: rng.u8(..3) == 0 }
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }
}
