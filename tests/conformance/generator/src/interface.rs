//! The `#[row]` function of a random program: its parameters, its options, and the statements that use each feature.

use serde_json::{Value, json};

use crate::features::Feature;
use crate::types::Type;
use crate::{Code, Local, Writer};

/// The operations in a program's body, by its highest order of derivatives.
const FUEL: [i32; 5] = [120, 90, 60, 45, 30];
/// The most variables, by the same.
const VARIABLES: [usize; 5] = [8, 8, 5, 3, 3];
/// How many more a program has if tables are among them, by the same.
const TABLE_VARIABLES: [usize; 5] = [0, 24, 12, 4, 4];
/// An array of this many variables makes reverse mode the cheaper.
const WIDE: usize = 13;
/// The order of a Taylor program's coefficients.
const TAYLOR_ORDER: usize = 2;

/// How a parameter is passed.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// As its type alone says: a value for each row, or a shared table.
    Plain,
    Uniform,
    PerRow,
    PerColumn,
    Slice,
    Ragged,
    /// The vector that Taylor directions move.
    Vector,
    /// `&mut`: an update in place, or the records.
    Borrowed,
}

/// The roles that an option lists.
const OPTIONS: [(Role, &str); 6] = [
    (Role::Uniform, "uniform"),
    (Role::PerRow, "per_row"),
    (Role::PerColumn, "per_column"),
    (Role::Slice, "slices"),
    (Role::Ragged, "ragged"),
    (Role::Vector, "taylor"),
];

struct Parameter {
    name: String,
    ty: Type,
    role: Role,
    /// A slice in a block may be `PerRow` or `PerColumn` too, and a vector may be a `Slice`.
    second_role: Role,
}

impl Writer {
    /// Writes the program, and gives its tree.
    pub(super) fn row(&mut self, name: &str) -> Value {
        let differentiates = self.has(Feature::Derivatives);
        let order = match (differentiates, self.has(Feature::Taylor)) {
            (true, _) if self.has(Feature::Solvers) => self.pick(&[1, 1, 2]),
            (true, _) if self.has(Feature::Nests) => self.pick(&[1, 1, 1, 1, 2, 2, 2, 2, 3]),
            (true, _) if self.has(Feature::TableDerivatives) => self.pick(&[1, 1, 1, 1, 2, 2, 2, 2, 3, 4]),
            (true, _) => self.pick(&[1, 1, 2, 2, 2, 3, 4]),
            (_, true) => TAYLOR_ORDER,
            _ => 0,
        };
        let is_wide = differentiates && order <= 2 && self.chance(25);
        let parameters = self.row_parameters(order, is_wide);
        let result = self.result_type();
        let wrt = if differentiates { self.variables(&parameters, order, is_wide) } else { Vec::new() };
        let mut options = if differentiates { self.derivative_options(&wrt, order) } else { Vec::new() };
        for (role, option) in OPTIONS {
            let listed = names_with(&parameters, role);
            options.extend((!listed.is_empty()).then(|| format!("{option}({})", listed.join(", "))));
        }

        self.begin(FUEL[order], Some(result.clone()));
        let declared: Vec<String> = parameters.iter().map(|parameter| self.bring_into_scope(parameter)).collect();
        let unknown = parameters.iter().find(|parameter| parameter.ty == Type::Scalar("i32"));
        self.unknown = unknown.map(|parameter| self.local(&parameter.name).code);
        let body = self.row_body(&parameters, &result);
        let returns = if result == Type::unit() { String::new() } else { format!(" -> {result}") };
        self.source += &format!("#[row({})]\n", options.join(", "));
        self.source += &format!("pub fn {name}({}){returns} {}\n", declared.join(", "), body.rust);

        let names: Vec<&str> = parameters.iter().map(|parameter| &*parameter.name).collect();
        self.functions.insert(name.into(), json!({ "params": names, "body": body.tree }));
        json!({
            "name": name,
            "functions": self.functions,
            "types": parameters.iter().map(|parameter| parameter.ty.tree()).collect::<Value>(),
            "result": result.tree(),
            "borrowed": names_with(&parameters, Role::Borrowed),
            "vector": names_with(&parameters, Role::Vector).first(),
            "wrt": wrt,
            "order": order,
        })
    }

    /// Every program has a float and an `i32`. Each feature adds its own, and all come in any order.
    fn row_parameters(&mut self, order: usize, is_wide: bool) -> Vec<Parameter> {
        let mut values = vec![Type::Scalar(self.float_type()), Type::Scalar("i32")];
        values.extend((0..self.rng.u8(1..5)).map(|_| self.value_type()));
        values.extend(is_wide.then(|| Type::array(Type::Scalar("f64"), WIDE)));
        let shares_all = self.has(Feature::Taylor) && self.chance(35);
        let mut drawn: Vec<(Type, Role)> =
            values.into_iter().map(|ty| (ty, if shares_all { Role::Uniform } else { self.value_role() })).collect();
        if self.chance(50) {
            drawn.push((Type::table(self.vec_element_type()), Role::Plain));
        }
        if self.has(Feature::TableDerivatives) {
            drawn.push(self.differentiated_table(order));
        }
        if self.has(Feature::Block) {
            drawn[1].1 = self.pick(&[Role::PerRow, Role::PerRow, Role::PerColumn]);
            if self.chance(60) {
                drawn.push((Type::table(Type::Scalar(self.scalar_type())), Role::PerColumn));
            }
        }
        if self.has(Feature::Slices) {
            drawn.extend((0..self.rng.u8(1..3)).map(|_| (Type::table(Type::Scalar(self.scalar_type())), Role::Slice)));
        }
        if self.has(Feature::Ragged) {
            drawn.extend((0..self.rng.u8(1..3)).map(|_| (Type::table(self.entry_type()), Role::Ragged)));
        }
        if self.has(Feature::Updates) {
            drawn.extend((0..self.rng.u8(1..3)).map(|_| (self.updated_type(), Role::Borrowed)));
        }
        if self.has(Feature::Taylor) {
            drawn.push((self.vector_type(), Role::Vector));
        }
        drawn.extend(self.records.clone().map(|records| (records, Role::Borrowed)));
        // The first stays a float, so that there is always something to differentiate by.
        self.rng.shuffle(&mut drawn[1..]);
        let parameter = |(ty, role): (Type, Role)| {
            let is_flat_table = matches!(&ty, Type::Table(entry) if matches!(**entry, Type::Scalar(_)));
            let second_role = match role {
                Role::Slice | Role::Ragged if self.has(Feature::Block) => {
                    self.pick(&[Role::Plain, Role::PerRow, Role::PerColumn])
                }
                Role::Vector if is_flat_table && !shares_all && self.chance(60) => Role::Slice,
                _ => Role::Plain,
            };
            Parameter { name: self.fresh_name(), ty, role, second_role }
        };
        drawn.into_iter().map(parameter).collect()
    }

    /// A table, a slice or a ragged slice that can be differentiated by to this order.
    fn differentiated_table(&mut self, order: usize) -> (Type, Role) {
        let float = Type::Scalar(self.float_type());
        let entry = Some(self.vec_element_type()).filter(|entry| entry.floats() > 0 && order <= 2);
        match self.rng.u8(..100) {
            0..40 if self.has(Feature::Slices) => (Type::table(float), Role::Slice),
            0..70 if self.has(Feature::Ragged) && order <= 2 => (Type::table(entry.unwrap_or(float)), Role::Ragged),
            _ => (Type::table(entry.unwrap_or(float)), Role::Plain),
        }
    }

    fn value_role(&mut self) -> Role {
        if self.chance(20) {
            Role::Uniform
        } else if self.has(Feature::Block) {
            self.pick(&[Role::Plain, Role::Plain, Role::PerRow, Role::PerColumn])
        } else {
            Role::Plain
        }
    }

    fn updated_type(&mut self) -> Type {
        match (self.rng.u8(..100), self.long_array.clone()) {
            (0..35, Some(long)) => long,
            (0..45, _) => Type::array(self.entry_type(), self.rng.usize(1..5)),
            _ => self.short_type(),
        }
    }

    /// A table or an array, of floats or of pairs of them. It may be the program's type of long array.
    fn vector_type(&mut self) -> Type {
        let float = Type::Scalar(self.float_type());
        let entry = if self.chance(25) { Type::array(float, 2) } else { float };
        match (self.rng.u8(..3), self.long_array.clone()) {
            (0, Some(long)) if long.is_array_of_floats() => long,
            (1, _) => Type::array(entry, self.rng.usize(1..6)),
            _ => Type::table(entry),
        }
    }

    fn result_type(&mut self) -> Type {
        let float = Type::Scalar(self.float_type());
        let has_effects = self.has(Feature::Records) || self.has(Feature::Updates);
        let pushes_floats = matches!(&self.records, Some(Type::Records(record)) if record.floats() > 0);
        let needs_a_float = self.has(Feature::Derivatives) && !pushes_floats;
        if self.has(Feature::Taylor) {
            float
        } else if has_effects && !needs_a_float && self.chance(30) {
            Type::unit()
        } else if self.chance(35) {
            Type::Tuple(vec![self.short_type(), float])
        } else {
            float
        }
    }

    /// The parameters of `wrt`, in any order. The higher the order of derivatives, the fewer floats they hold.
    fn variables(&mut self, parameters: &[Parameter], order: usize, is_wide: bool) -> Vec<String> {
        let mut left = match self.long_array.clone() {
            Some(long) if order == 1 && self.rng.bool() => long.floats() + VARIABLES[order],
            _ if is_wide => WIDE + 7,
            _ => VARIABLES[order],
        };
        let mut left_in_tables = if self.has(Feature::TableDerivatives) { TABLE_VARIABLES[order] } else { 0 };
        let mut wrt = Vec::new();
        let mut has_table = false;
        for (position, parameter) in parameters.iter().enumerate() {
            let is_table = matches!(parameter.ty, Type::Table(_));
            // The whole of a ragged slice is long, and a derivative has an axis of that length for each order.
            let is_too_large = parameter.role == Role::Ragged && order > 2;
            let is_refused = is_table && parameter.role == Role::PerColumn;
            let is_needed = if is_table { !has_table } else { position == 0 && !self.has(Feature::TableDerivatives) };
            let left = if is_table { &mut left_in_tables } else { &mut left };
            let floats = parameter.ty.floats();
            if (1..=*left).contains(&floats) && !is_too_large && !is_refused && (is_needed || self.chance(80)) {
                *left -= floats;
                has_table |= is_table;
                wrt.insert(self.rng.usize(..=wrt.len()), parameter.name.clone());
            }
        }
        wrt
    }

    /// The options that ask for derivatives of at most this order.
    fn derivative_options(&mut self, wrt: &[String], highest: usize) -> Vec<String> {
        let is_by_argument = self.has(Feature::TableDerivatives);
        let contracts = highest >= 2 && self.chance(40);
        let order = if contracts { highest / 2 } else { highest };
        let mut options = vec![format!("wrt({}), order = {order}", wrt.join(", "))];
        let mut contractions = Vec::from_iter(self.has(Feature::Cotangents).then_some("jacobian"));
        contractions.extend(contracts.then(|| ["hessian", "third", "fourth"][highest - 2]));
        options.extend((!contractions.is_empty()).then(|| format!("contract({})", contractions.join(", "))));
        if !is_by_argument && self.chance(30) {
            let chosen: Vec<String> = (0..highest).map(|_| self.pick(wrt)).collect();
            options.push(format!("{}(({}))", self.pick(&["partials", "partials", "dense"]), chosen.join(", ")));
        }
        options
    }

    /// Makes a parameter a local, and gives its declaration.
    fn bring_into_scope(&mut self, Parameter { name, ty, role, .. }: &Parameter) -> String {
        let mutable = *role == Role::Borrowed;
        let is_shared_array = *role == Role::Vector && matches!(ty, Type::Array(..)) && self.rng.bool();
        let reference = match (mutable, is_shared_array) {
            (true, _) => "&mut ",
            (_, true) => "&",
            _ => "",
        };
        let code = if reference.is_empty() { Code::local(name) } else { Code::referent(name) };
        self.locals.push(Local { code, ty: ty.clone(), mutable });
        format!("{name}: {reference}{ty}")
    }

    fn local(&self, name: &str) -> Local {
        self.locals.iter().find(|local| local.code.tree == Code::local(name).tree).expect("it is in scope").clone()
    }

    /// Random statements, between some that make sure that each feature bears on the results.
    fn row_body(&mut self, parameters: &[Parameter], result: &Type) -> Code {
        let first_local = self.locals.len();
        let mut statements = Vec::new();
        for Parameter { name, ty, role, .. } in parameters {
            let is_featured = *role != Role::Plain || self.has(Feature::TableDerivatives);
            if (*role == Role::Vector || (matches!(ty, Type::Table(_)) && is_featured)) && self.chance(70) {
                statements.extend(self.fold(&self.local(name)));
            }
        }
        for ty in [self.long_array.clone(), self.vec.clone()].into_iter().flatten() {
            statements.extend(self.filled_array(ty));
        }
        if self.has(Feature::Solvers) {
            let solved = self.solved(2);
            statements.push(self.bind(solved, Type::Scalar("f64"), true));
        }
        if self.has(Feature::Idioms) {
            statements.extend(self.iteration(2));
        }
        if self.has(Feature::Nests) {
            statements.extend(self.nest());
        }
        statements.extend(self.statements_while_fuel_lasts(first_local));
        for Parameter { name, ty, .. } in parameters.iter().filter(|parameter| parameter.role == Role::Borrowed) {
            let borrowed = self.local(name).code;
            match ty {
                Type::Records(record) if self.chance(60) => {
                    statements.push(borrowed.push(self.summary(record, first_local)));
                }
                Type::Records(_) => {}
                // One element changes, so that the others show what the body did to them, or that it left them alone.
                Type::Array(element, length) => {
                    let place = borrowed.index(self.counter().below(*length));
                    statements.push(Code::assignment("", place, "", self.summary(element, first_local)));
                }
                _ => statements.push(Code::assignment("", borrowed, "", self.summary(ty, first_local))),
            }
        }
        statements.push(self.summary(result, first_local));
        Code::block(statements)
    }
}

fn names_with(parameters: &[Parameter], role: Role) -> Vec<&str> {
    let has_role = |parameter: &&Parameter| parameter.role == role || parameter.second_role == role;
    parameters.iter().filter(has_role).map(|parameter| &*parameter.name).collect()
}
