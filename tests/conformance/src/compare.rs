//! Holding a target to what the interpreter gives for a batch.

use std::iter::Sum;

use rowjet_codegen::{EvaluationError, Kernel, Number};

use crate::batch::{Batch, Numbers, Row, ragged_axes};
use crate::sums::with_sums;

/// What a target gives for a batch: each row's outputs and then its records, or the lowest refused row.
pub type Outcome = Result<Vec<Row>, Refusal>;

/// A row that failed a check.
#[derive(Debug, PartialEq)]
pub struct Refusal {
    /// Its position in the batch.
    pub row: usize,
    /// The check's message.
    pub message: String,
}

/// Something that computes batches of one kernel.
pub struct Target<'a> {
    /// What a failure calls it.
    pub name: &'a str,
    /// What its rows hold for a summed output.
    pub sums: Sums,
    /// Computes a batch.
    pub run: Box<dyn Fn(&Batch) -> Outcome + 'a>,
}

/// What a target gives each row for an output that is summed.
#[derive(Clone, Copy, PartialEq)]
pub enum Sums {
    /// The total of the whole batch.
    Totals,
    /// The row's own part of that.
    Parts,
    /// Nothing that can be compared.
    Missing,
}

/// How many of a batch's refusals are each made the lowest in turn.
const REFUSALS: usize = 4;

/// Which kernels had results to compare. A kernel that refuses every random row has had only its refusals checked.
#[derive(Debug, Default)]
#[must_use = "a check of nothing but refusals shows little"]
pub struct Coverage {
    kernels: usize,
    always_refused: Vec<String>,
}

impl Coverage {
    /// Panics unless every kernel accepted some rows.
    #[track_caller]
    pub fn assert_complete(self) {
        assert!(self.kernels > 0 && self.always_refused.is_empty(), "{self:?}");
    }

    /// Panics unless nine kernels in ten accepted some rows. A random program may refuse all.
    #[track_caller]
    pub fn assert_nearly_complete(self) {
        assert!(10 * self.always_refused.len() < self.kernels, "{self:?}");
    }
}

impl Sum for Coverage {
    fn sum<I: Iterator<Item = Coverage>>(parts: I) -> Coverage {
        parts.fold(Coverage::default(), |mut total, part| {
            total.kernels += part.kernels;
            total.always_refused.extend(part.always_refused);
            total
        })
    }
}

/// Panics unless each target gives the interpreter's bits and refusals for assorted batches.
pub fn check(kernel: &Kernel, hostile: Numbers, targets: &[Target<'_>]) -> Coverage {
    const RETRIES: u64 = 30;
    assert!(!targets.is_empty());
    let accepted: usize =
        Batch::assorted(kernel, hostile).iter().map(|batch| check_batch(kernel, batch, targets)).sum();
    // One uniform or table can refuse a whole batch.
    let mut retries = (0..RETRIES).map(|seed| Batch::ordinary(kernel, 100 + seed));
    let has_accepted = accepted > 0 || retries.any(|batch| check_batch(kernel, &batch, targets) > 0);
    Coverage { kernels: 1, always_refused: (!has_accepted).then(|| format!("{kernel:?}")).into_iter().collect() }
}

/// Returns how many different rows were accepted.
fn check_batch(kernel: &Kernel, batch: &Batch, targets: &[Target<'_>]) -> usize {
    let wanted: Vec<Result<Row, String>> = batch.rows.iter().map(|row| interpret(kernel, row)).collect();
    check_refusals(kernel, batch, &wanted, targets);

    let Some(Accepted { along_first, along_second }) = Accepted::within(batch, &wanted) else { return 0 };
    // They are repeated to fill the shape that the batch was drawn with.
    let repeated = |positions: &[usize], extent| positions.iter().copied().cycle().take(extent).collect::<Vec<_>>();
    let firsts = repeated(&along_first, batch.height());
    let seconds = repeated(&along_second, batch.width);
    let accepted = batch.select(&firsts, &seconds);
    let of_each_row: Vec<Row> = if ragged_axes(kernel) > 0 {
        let rows = accepted.with_whole_tables(kernel);
        rows.iter().map(|row| interpret(kernel, row).expect("the row is accepted")).collect()
    } else {
        let original = |position: usize| firsts[position / batch.width] * batch.width + seconds[position % batch.width];
        (0..accepted.rows.len()).map(|position| wanted[original(position)].clone().expect("it is accepted")).collect()
    };
    let with_sums = with_sums(kernel, &accepted, of_each_row.clone());
    for Target { name, sums, run } in targets {
        let wanted = if *sums == Sums::Totals { &with_sums } else { &of_each_row };
        let mut got = run(&accepted).unwrap_or_else(|Refusal { row, message }| {
            panic!("{kernel:?} on {name} refuses {} with {message:?}", describe(&accepted.rows[row]))
        });
        assert_eq!(got.len(), accepted.rows.len());
        for (position, (got, wanted)) in got.iter_mut().zip(wanted).enumerate() {
            let outputs = kernel.outputs().iter().enumerate();
            for (output, _) in outputs.filter(|(_, output)| *sums == Sums::Missing && output.is_summed()) {
                got[output].clone_from(&wanted[output]);
            }
            assert!(same(got, wanted), "{}", {
                let [row, got, wanted] = [&accepted.rows[position], got, wanted].map(|numbers| describe(numbers));
                format!(
                    "{kernel:?} on {name}, in row {position} of width {}, at {row}\ngives {got}\nnot   {wanted}",
                    batch.width
                )
            });
        }
    }
    along_first.len() * along_second.len()
}

/// Each target names the lowest refused row, with its message, in the batch and in what follows that row.
fn check_refusals(kernel: &Kernel, batch: &Batch, wanted: &[Result<Row, String>], targets: &[Target<'_>]) {
    let every_column: Vec<usize> = (0..batch.width).collect();
    let mut first = 0;
    for _ in 0..REFUSALS {
        let rest = &wanted[first * batch.width..];
        let Some(row) = rest.iter().position(Result::is_err) else { return };
        let expected = rest[row].clone().err().map(|message| Refusal { row, message });
        let rest = batch.select(&(first..batch.height()).collect::<Vec<_>>(), &every_column);
        for Target { name, run, .. } in targets {
            assert_eq!(run(&rest).err(), expected, "{kernel:?} on {name} at {}", describe(&rest.rows[row]));
        }
        first += row / batch.width + 1;
    }
}

/// Positions along each axis of a batch, at whose crossings no row is refused.
struct Accepted {
    along_first: Vec<usize>,
    along_second: Vec<usize>,
}

impl Accepted {
    /// Drops the position with the greatest share of refusals, until there are none.
    fn within(batch: &Batch, wanted: &[Result<Row, String>]) -> Option<Accepted> {
        let is_refused = |first: usize, second: usize| wanted[first * batch.width + second].is_err();
        let mut along_first: Vec<usize> = (0..batch.height()).collect();
        let mut along_second: Vec<usize> = (0..batch.width).collect();
        loop {
            let (worst_first, in_first) = most_refused(&along_first, &along_second, is_refused)?;
            let (worst_second, in_second) =
                most_refused(&along_second, &along_first, |second, first| is_refused(first, second))?;
            if in_first == 0 {
                return Some(Accepted { along_first, along_second });
            } else if in_first * along_first.len() >= in_second * along_second.len() {
                along_first.remove(worst_first);
            } else {
                along_second.remove(worst_second);
            }
        }
    }
}

/// Which of `positions` has the most refusals where it crosses `others`, and how many.
fn most_refused(
    positions: &[usize],
    others: &[usize],
    is_refused: impl Fn(usize, usize) -> bool,
) -> Option<(usize, usize)> {
    let refusals = |&position: &usize| others.iter().filter(|&&other| is_refused(position, other)).count();
    positions.iter().map(refusals).enumerate().max_by_key(|&(_, refusals)| refusals)
}

/// One row's outputs, or the message that it is refused with.
pub fn interpret(kernel: &Kernel, row: &Row) -> Result<Row, String> {
    kernel.evaluate(row).map_err(|error| match error {
        EvaluationError::Refused(message) => message,
        other => panic!("{other}"),
    })
}

/// Whether two rows have the same bits, where any NaN equals any NaN.
pub fn same(a: &[Vec<Number>], b: &[Vec<Number>]) -> bool {
    let alike = |(a, b): (&Number, &Number)| a == b || (a.to_f64().is_nan() && b.to_f64().is_nan());
    a.iter().map(Vec::len).eq(b.iter().map(Vec::len)) && a.iter().flatten().zip(b.iter().flatten()).all(alike)
}

/// A row as `rowjet eval` reads numbers.
pub fn describe(row: &[Vec<Number>]) -> String {
    let field = |numbers: &Vec<Number>| numbers.iter().map(Number::to_string).collect::<Vec<_>>().join(",");
    row.iter().map(field).collect::<Vec<_>>().join(" | ")
}
