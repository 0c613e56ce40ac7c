//! Runs of statements that emit a few numbers. A sink makes room for a whole run at once, so the run needs no branches.

use rowjet_abi::WARP_THREADS;

use crate::print::listing::{Form, Statement};

/// The most numbers in a run: one for each thread of a warp to reduce.
const LONGEST: u64 = WARP_THREADS as u64;

/// What some statements emit.
#[derive(Clone, Copy)]
pub struct Run {
    /// An upper bound on the numbers.
    pub numbers: u64,
    /// The first of the outputs that they belong to. If any of them is reduced, that one is.
    pub output: usize,
}

impl Run {
    const EMPTY: Run = Run { numbers: 0, output: usize::MAX };

    /// `None` if a statement may emit more than a run can hold, and so is a loop with runs of its own.
    pub fn of(statement: &Statement) -> Option<Run> {
        match statement {
            Statement::Emit(write) => Some(Run { numbers: 1, output: write.slot }),
            Statement::Loop { count, body, .. } => {
                let once = body.iter().try_fold(Run::EMPTY, |run, inner| run.followed_by(Run::of(inner)?))?;
                match count.form {
                    _ if once.numbers == 0 => Some(Run::EMPTY),
                    Form::Constant(count) => {
                        Run { numbers: once.numbers.checked_mul(count.to_bits())?, ..once }.if_short()
                    }
                    _ => None,
                }
            }
            _ => Some(Run::EMPTY),
        }
    }

    /// The longest run that some statements start with, and how many of them it takes.
    pub fn starting(statements: &[Statement]) -> (Run, usize) {
        let mut run = Run::EMPTY;
        for (position, statement) in statements.iter().enumerate() {
            match Run::of(statement).and_then(|next| run.followed_by(next)) {
                Some(longer) => run = longer,
                None => return (run, position),
            }
        }
        (run, statements.len())
    }

    fn followed_by(self, next: Run) -> Option<Run> {
        Run { numbers: self.numbers + next.numbers, output: self.output.min(next.output) }.if_short()
    }

    fn if_short(self) -> Option<Run> {
        (self.numbers <= LONGEST).then_some(self)
    }
}
