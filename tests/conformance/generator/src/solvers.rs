//! `grad` of any closure, and roots and integrals whose closed forms go to the reference.

use serde_json::json;

use crate::types::Type;
use crate::{Code, Writer};

/// The relative errors that the reference allows a root and an integral, and each of their derivatives.
const ROOT_TOLERANCE: f64 = 1e-14;
const INTEGRAL_TOLERANCE: f64 = 1e-11;

impl Writer {
    /// An `f64` from one of them.
    pub(super) fn solved(&mut self, depth: u32) -> Code {
        self.spend(8);
        // Each `grad` inside another raises the order of the derivatives, so the code would grow quickly.
        self.bars_solvers = true;
        let solved = if self.chance(60) { self.slope(depth) } else { self.with_closed_form() };
        self.bars_solvers = false;
        solved
    }

    fn slope(&mut self, depth: u32) -> Code {
        let float = Type::Scalar("f64");
        let fuel = self.fuel;
        self.fuel = 12;
        let closure = self.closure(std::slice::from_ref(&float), false, |writer| {
            let variable = writer.latest();
            let state = writer.bind(variable.clone(), float.clone(), true);
            let total = writer.latest();
            let statement = writer.statement(1);
            let factor = binary(variable, "+", writer.scalar("f64", depth.min(2)));
            Code::block(vec![state, statement, binary(total, "*", factor)])
        });
        self.fuel = fuel;
        let at = self.scalar("f64", 0);
        Code { rust: format!("grad({}, {})", closure.rust, at.rust), tree: json!(["grad", closure.tree, at.tree]) }
    }

    /// A root or an integral that depends on two numbers, s and t, between 0.5 and 1.5.
    fn with_closed_form(&mut self) -> Code {
        let outer = self.locals.len();
        let mut statements = Vec::new();
        let [s, t] = [(); 2].map(|()| {
            let squashed = Code::function("f64", "sigmoid", vec![self.scalar("f64", 0)]);
            statements.push(self.bind(binary(squashed, "+", number(0.5)), Type::Scalar("f64"), false));
            self.latest()
        });
        self.locals.truncate(outer);

        let product = binary(s.clone(), "*", t.clone());
        let quadratic = format!("|y: f64| {} * y * y + y - {}", s.rust, t.rust);
        let radical =
            Code::method("f64", "sqrt", vec![binary(binary(product.clone(), "*", number(4.0)), "+", number(1.0))]);
        let root = binary(binary(t.clone(), "*", number(2.0)), "/", binary(radical, "+", number(1.0)));
        let (rust, closed_form, tolerance) = match self.rng.u8(..3) {
            0 => (format!("find_root({quadratic}, 1.0)"), root, ROOT_TOLERANCE),
            1 => (format!("find_root_between({quadratic}, 0.0, 2.0)"), root, ROOT_TOLERANCE),
            _ => {
                let rust = format!("integrate(|y: f64| ({} * y).exp(), 0.0, {})", s.rust, t.rust);
                (rust, binary(Code::method("f64", "exp_m1", vec![product]), "/", s), INTEGRAL_TOLERANCE)
            }
        };
        statements.push(Code { rust, tree: json!(["solved", closed_form.tree, tolerance]) });
        let block = Code::block(statements);
        Code { rust: format!("({})", block.rust), ..block }
    }
}

fn binary(a: Code, operator: &str, b: Code) -> Code {
    Code::binary("f64", a, operator, b)
}

fn number(value: f64) -> Code {
    Code::float("f64", value)
}
