//! The arguments that the kernels of `taylor(x)` take after the program's own.

/// One such argument. The generator gives its operand this [name](Self::name), by which the runtime knows what to pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaylorArgument {
    /// The number of the direction, which varies along one more axis of the batch than the program's data has.
    Direction,
    /// The caller's directions, one after another in a flat table.
    Directions,
    /// The seed of random directions. It is the last of the uniform numbers.
    Seed,
    /// A guess at the Hessian's diagonal, or no numbers: a table, or a slice if the program has data for each row.
    Diagonal,
    /// What is subtracted from each of a row's samples before they are summed.
    Centre,
}

impl TaylorArgument {
    /// The name of its operand.
    pub fn name(self) -> &'static str {
        match self {
            Self::Direction => "direction",
            Self::Directions => "directions",
            Self::Seed => "seed",
            Self::Diagonal => "diagonal",
            Self::Centre => "centre",
        }
    }

    /// The argument that has this name.
    pub fn named(name: &str) -> Option<Self> {
        let all = [Self::Direction, Self::Directions, Self::Seed, Self::Diagonal, Self::Centre];
        all.into_iter().find(|argument| argument.name() == name)
    }
}
