//! Random well-typed programs over the whole language, each from a seed.
//!
//! A program is written twice as it is drawn: as Rust, for the generator and for rustc, and as a tree, for the
//! reference in `scripts/reference`. Nothing here uses the generator.

mod code;
mod expressions;
mod floats;
mod statements;
mod types;

use fastrand::Rng;
use serde_json::{Value, json};

use code::Code;
use types::{FLOATS, Type};

/// One program, with its helpers.
pub struct Program {
    /// The name of its `#[row]` function. Every other item's name holds the seed too, so programs can share a file.
    pub name: String,
    /// The declarations.
    pub source: String,
    /// The same for the reference.
    pub tree: Value,
    /// Whether Rust defines every bit of its value, as it does not for `exp` and its like.
    pub exact: bool,
    /// The names of its structs, whose fields are `a` and `b`.
    pub structs: Vec<String>,
}

/// The seeds of a batch: as many as the environment variable `count` says, from `ROWJET_FIRST_SEED`.
pub fn seeds(count: &str, default: u64) -> std::ops::Range<u64> {
    let read = |name: &str| std::env::var(name).ok().map(|text| text.parse::<u64>().expect("a whole number"));
    let first = read("ROWJET_FIRST_SEED").unwrap_or(0);
    first..first + read(count).unwrap_or(default)
}

/// The seeds of the programs that rustc compiles.
pub fn compiled_seeds() -> std::ops::Range<u64> {
    seeds("ROWJET_COMPILED_PROGRAMS", 16)
}

/// The program of a seed.
pub fn program(seed: u64) -> Program {
    let mut rng = Rng::with_seed(seed);
    // Each program leaves some features out, so that the others meet more often.
    let features =
        Features { exact: rng.bool(), loops: rng.u8(..4) > 0, narrow: rng.u8(..3) == 0, checks: rng.u8(..3) == 0 };
    let mut writer = Writer { rng, seed, features, ..Writer::default() };
    writer.constant();
    for _ in 0..writer.rng.u8(..3) {
        if writer.chance(35) { writer.ruled_helper() } else { writer.helper() }
    }
    let name = format!("program{seed}");
    let tree = writer.row(&name);
    Program { name, source: writer.source, tree, exact: features.exact, structs: writer.structs }
}

#[derive(Clone, Copy, Default)]
struct Features {
    exact: bool,
    loops: bool,
    /// `f32` and halves.
    narrow: bool,
    /// Operations that refuse some rows.
    checks: bool,
}

#[derive(Clone)]
struct Local {
    code: Code,
    ty: Type,
    mutable: bool,
}

#[derive(Clone)]
struct Helper {
    name: String,
    params: Vec<Type>,
    /// The type of a last, `&mut` parameter.
    updated: Option<Type>,
    result: Type,
    cost: i32,
}

#[derive(Default)]
struct Writer {
    rng: Rng,
    seed: u64,
    features: Features,
    source: String,
    structs: Vec<String>,
    functions: serde_json::Map<String, Value>,
    helpers: Vec<Helper>,
    constants: Vec<Local>,
    locals: Vec<Local>,
    /// What `return` takes, where it may be written.
    result: Option<Type>,
    /// An integer that the generator cannot know: an index that is certainly out of range would not compile.
    unknown: Option<Code>,
    names: usize,
    /// Operations left for this function. One inside `loops` loops counts several times.
    fuel: i32,
    loops: u32,
}

impl Writer {
    fn constant(&mut self) {
        let (name, length) = (format!("TABLE{}", self.seed), self.rng.usize(2..5));
        let ty = Type::Array(Box::new(self.entry_type()), length);
        let value = self.build(&ty, &mut |writer, scalar| writer.literal(scalar));
        self.source += &format!("const {name}: {ty} = {};\n", value.rust);
        self.constants.push(Local { code: Code { rust: name, tree: value.tree }, ty, mutable: false });
    }

    fn helper(&mut self) {
        let name = self.item("helper");
        let mut params = vec![Type::Scalar(self.float_type())];
        params.extend((0..self.rng.u8(..3)).map(|_| self.value_type()));
        let (updated, result) = (self.chance(35).then(|| self.value_type()), self.value_type());
        self.begin(30, Some(result.clone()));
        let (mut declared, mut names) = self.parameters(&params);
        if let Some(ty) = &updated {
            declared.push(format!("updated: &mut {ty}"));
            names.push("updated".into());
            let code = Code { rust: "(*updated)".into(), tree: json!(["local", "updated"]) };
            self.locals.push(Local { code, ty: ty.clone(), mutable: true });
        }
        let body = self.body(&result);
        self.source += &format!("fn {name}({}) -> {result} {}\n", declared.join(", "), body.rust);
        self.functions.insert(name.clone(), json!({ "params": names, "body": body.tree }));
        self.helpers.push(Helper { name, params, updated, result, cost: 30 - self.fuel });
    }

    /// The rule has nothing to do with the body, so a derivative that ignores it is wrong. It may call its function.
    fn ruled_helper(&mut self) {
        let (name, float) = (self.item("ruled"), self.float_type());
        let (params, result) = (vec![Type::Scalar(float), Type::Scalar("i32")], Type::Scalar(float));
        self.begin(12, Some(result.clone()));
        let (declared, names) = self.parameters(&params);
        let body = self.body(&result);
        let cost = 24 - self.fuel;
        self.helpers.push(Helper { name: name.clone(), params, updated: None, result: result.clone(), cost });
        (self.result, self.fuel) = (None, 8);
        let mut rule = if self.chance(40) { self.body(&result) } else { self.scalar(float, 3) };
        if self.chance(30) {
            let arguments = names.iter().map(|name| Code::local(name)).collect();
            rule = Code::binary(float, rule, "*", Code::call(&name, arguments));
        }
        self.source += &format!("#[derivative({} = {})]\n", names[0], rule.rust);
        self.source += &format!("fn {name}({}) -> {result} {}\n", declared.join(", "), body.rust);
        self.functions.insert(name, json!({ "params": names, "body": body.tree, "rule": rule.tree, "type": float }));
    }

    fn row(&mut self, name: &str) -> Value {
        let depth = self.pick(&[0, 1, 1, 2, 2, 2, 3, 4]);
        let mut params = vec![Type::Scalar(self.float_type()), Type::Scalar("i32")];
        params.extend((0..self.rng.u8(1..5)).map(|_| self.value_type()));
        // Enough variables to force reverse accumulation.
        let wide = !self.features.loops && depth <= 2 && self.chance(40);
        params.extend(wide.then(|| Type::Array(Box::new(Type::Scalar("f64")), 13)));
        if self.chance(50) {
            params.push(Type::Table(Box::new(self.entry_type())));
        }
        let mut result = Type::Scalar(self.float_type());
        if self.chance(35) {
            result = Type::Tuple(vec![self.value_type(), result]);
        }
        self.begin([120, 90, 60, 45, 30][depth], Some(result.clone()));
        let (declared, names) = self.parameters(&params);
        self.unknown = Some(Code::local(&names[1]));
        let (mut wrt, mut room) = (Vec::new(), if wide { 20 } else { [8, 8, 5, 3, 3][depth] });
        for (position, ty) in params.iter().enumerate() {
            if (1..=room).contains(&ty.floats()) && (position == 0 || self.chance(85)) {
                room -= ty.floats();
                wrt.insert(self.rng.usize(..=wrt.len()), names[position].clone());
            }
        }
        let by_value = names.iter().zip(&params).skip(2).filter(|(_, ty)| !matches!(ty, Type::Table(_)));
        let mut uniform: Vec<String> = by_value.filter(|_| self.chance(25)).map(|(name, _)| name.clone()).collect();
        uniform.extend(self.chance(15).then(|| names[0].clone()));
        let options = self.options(&wrt, &uniform, depth);
        let body = self.body(&result);
        self.source +=
            &format!("#[row({options})]\npub fn {name}({}) -> {result} {}\n", declared.join(", "), body.rust);
        self.functions.insert(name.into(), json!({ "params": names, "body": body.tree }));
        let types: Vec<Value> = params.iter().map(Type::tree).collect();
        json!({
            "name": name, "functions": self.functions, "types": types, "result": result.tree(), "wrt": wrt, "order": depth,
        })
    }

    /// The inside of `#[row(..)]`, for derivatives of at most order `depth`.
    fn options(&mut self, wrt: &[String], uniform: &[String], depth: usize) -> String {
        let contracts = depth >= 2 && self.chance(40);
        let order = if contracts { depth / 2 } else { depth };
        let mut options = vec![format!("wrt({}), order = {order}", wrt.join(", "))];
        options.extend((!uniform.is_empty()).then(|| format!("uniform({})", uniform.join(", "))));
        options.extend(contracts.then(|| format!("contract({})", ["hessian", "third", "fourth"][depth - 2])));
        if depth > 0 && self.chance(20) {
            let chosen: Vec<String> = (0..depth).map(|_| self.pick(wrt)).collect();
            options.push(format!("partials(({}))", chosen.join(", ")));
        }
        options.join(", ")
    }

    fn begin(&mut self, fuel: i32, result: Option<Type>) {
        (self.fuel, self.result, self.locals) = (fuel, result, self.constants.clone());
    }

    /// Brings parameters into scope; gives their declarations and their names.
    fn parameters(&mut self, types: &[Type]) -> (Vec<String>, Vec<String>) {
        let declare = |ty: &Type| {
            let name = self.declare(ty.clone(), false);
            (format!("{name}: {ty}"), name)
        };
        types.iter().map(declare).unzip()
    }

    fn declare(&mut self, ty: Type, mutable: bool) -> String {
        self.names += 1;
        let name = format!("x{}", self.names);
        self.locals.push(Local { code: Code::local(&name), ty, mutable });
        name
    }

    fn item(&mut self, kind: &str) -> String {
        self.names += 1;
        format!("{kind}{}n{}", self.seed, self.names)
    }

    fn float_type(&mut self) -> &'static str {
        if self.features.narrow { self.pick(&FLOATS) } else { "f64" }
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn spend(&mut self, operations: i32) {
        self.fuel -= operations << self.loops;
    }
}
