//! Random rows for a kernel, and holding a target to what the interpreter gives for them.

use fastrand::Rng;
use rowjet_codegen::{Argument, ArgumentKind, EvaluationError, Kernel, Number, Scalar};
use rowjet_runtime::half::{bf16, f16};

/// The numbers of each argument, or of each output.
pub type Row = Vec<Vec<Number>>;

/// The outputs of every row, or the lowest refused row and its message.
pub type Outcome = Result<Vec<Row>, (usize, String)>;

/// What kind of numbers rows hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Numbers {
    /// Small and finite, with enough round ones to make ties.
    Ordinary,
    /// Those, and zeros of both signs, subnormals, limits, infinities, NaN and arbitrary bits. Tables may be empty.
    Hostile,
}

/// Rows that have the same uniforms and tables.
pub struct Batch {
    /// Each row's arguments.
    pub rows: Vec<Row>,
}

impl Batch {
    /// Draws rows. Kernels of one program get the same arguments from the same seed, directions aside.
    pub fn random(kernel: &Kernel, rows: usize, numbers: Numbers, seed: u64) -> Batch {
        let mut rng = Rng::with_seed(seed);
        let entries = rng.usize(usize::from(numbers == Numbers::Ordinary)..5);
        let mut column = |argument: &Argument| {
            let (field, mut rng) = (argument.field(), rng.fork());
            let count = field.count() * if argument.kind() == ArgumentKind::Table { entries } else { 1 };
            let mut draw = || (0..count).map(|_| number(&mut rng, field.ty(), numbers)).collect::<Vec<_>>();
            if argument.kind() == ArgumentKind::Row { (0..rows).map(|_| draw()).collect() } else { vec![draw(); rows] }
        };
        let columns: Vec<Vec<Vec<Number>>> = kernel.arguments().iter().map(&mut column).collect();
        Batch { rows: (0..rows).map(|row| columns.iter().map(|column| column[row].clone()).collect()).collect() }
    }

    /// Batches that cover both kinds of numbers, each a whole tile of the widest kind and a remainder.
    pub fn assorted(kernel: &Kernel) -> [Batch; 3] {
        [(Numbers::Ordinary, 1), (Numbers::Hostile, 2), (Numbers::Hostile, 3)]
            .map(|(numbers, seed)| Batch::random(kernel, 75, numbers, seed))
    }

    /// Panics unless each target gives the interpreter's bits for the rows that it accepts, and names the lowest
    /// refused row, with its message, in stretches of the batch that hold one.
    pub fn check(&self, kernel: &Kernel, targets: &[(String, impl Fn(&[Row]) -> Outcome)]) {
        const STRETCHES: usize = 4;
        let wanted: Vec<Result<Row, String>> = self.rows.iter().map(|row| interpret(kernel, row)).collect();
        let accepted =
            self.rows.iter().zip(&wanted).filter_map(|(row, wanted)| Some((row.clone(), wanted.as_ref().ok()?)));
        let (rows, outputs): (Vec<Row>, Vec<&Row>) = accepted.unzip();
        let refused = || wanted.iter().enumerate().filter_map(|(row, wanted)| Some((row, wanted.as_ref().err()?)));
        for (target, run) in targets {
            let mut start = 0;
            for (row, message) in refused().take(STRETCHES) {
                let (got, arguments) = (run(&self.rows[start..]).err(), describe(&self.rows[row]));
                assert_eq!(got, Some((row - start, message.clone())), "{kernel:?} on {target} at {arguments}");
                start = row + 1;
            }
            if rows.is_empty() {
                continue;
            }
            let got = run(&rows).unwrap_or_else(|(row, message)| {
                panic!("{kernel:?} on {target} refuses {} with {message:?}", describe(&rows[row]))
            });
            assert_eq!(got.len(), rows.len());
            for ((row, got), wanted) in rows.iter().zip(&got).zip(&outputs) {
                assert!(same(got, wanted), "{}", {
                    let [row, got, wanted] = [row, got, wanted].map(|numbers| describe(numbers));
                    format!("{kernel:?} on {target} at {row}\ngives {got}\nnot   {wanted}")
                });
            }
        }
    }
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

fn number(rng: &mut Rng, ty: Scalar, numbers: Numbers) -> Number {
    const ROUND: [f64; 6] = [0.0, 1.0, -1.0, 0.5, 2.0, 1.0];
    const EDGES: [f64; 15] = {
        let (least, most) = (f64::MIN_POSITIVE, f64::MAX);
        [
            0.0,
            5e-324,
            least,
            1e-160,
            1e-40,
            3e-8,
            255.5,
            65520.0,
            2147483648.0,
            9.3e18,
            3e38,
            1e160,
            most,
            f64::INFINITY,
            f64::NAN,
        ]
    };
    let hostile = numbers == Numbers::Hostile && rng.u8(..4) == 0;
    if !ty.is_float() {
        let least = if matches!(ty, Scalar::I32 | Scalar::I64) { -3 } else { 0 };
        let bits = [u64::MAX, 1 << 31, (1 << 31) - 1, 1 << 63, (1 << 63) - 1, rng.u64(..)];
        return Number::from_bits(ty, if hostile { bits[rng.usize(..bits.len())] } else { rng.i64(least..6) as u64 });
    }
    let value = match (hostile, rng.u8(..4)) {
        (false, 0) => ROUND[rng.usize(..ROUND.len())],
        (false, _) => 5.0 * rng.f64() - 2.0,
        // Arithmetic makes a signalling NaN quiet; Rust's `max` treats the two differently on some platforms.
        (true, 0) => f64::from_bits(rng.u64(..)) + 0.0,
        (true, _) => EDGES[rng.usize(..EDGES.len())] * if rng.bool() { 1.0 } else { -1.0 },
    };
    match ty {
        Scalar::F32 => (value as f32).into(),
        Scalar::F16 => f16::from_f64(value).into(),
        Scalar::Bf16 => bf16::from_f64(value).into(),
        _ => value.into(),
    }
}
