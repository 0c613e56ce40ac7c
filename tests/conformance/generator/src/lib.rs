//! Random well-typed programs over the whole language, each from a seed.
//!
//! A program is written twice as it is drawn: as Rust, for the generator and for rustc, and as a tree, for the
//! reference in `scripts/reference`. Nothing here uses the generator.

mod closures;
mod code;
mod enums;
mod expressions;
mod features;
mod floats;
mod interface;
mod jumps;
mod nests;
mod relatives;
mod solvers;
mod statements;
mod sweeps;
mod types;
mod vecs;

use fastrand::Rng;
use serde_json::{Value, json};

use code::Code;
use features::Choices;
pub use features::Feature;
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
    /// What it uses.
    pub features: Vec<Feature>,
    /// How it is to be compiled.
    pub forcing: Forcing,
    /// The names of its structs, whose fields are `a` and `b`.
    pub structs: Vec<String>,
}

/// What the generator is made to do, since it would seldom choose it for programs as small as these.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Forcing {
    /// To keep long arrays in memory.
    pub in_memory: bool,
    /// How to differentiate.
    pub mode: Mode,
    /// To skip every side of a branch that can be skipped, however cheap it is.
    pub branches: bool,
}

/// A way to differentiate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    /// The generator's own choice, which for few variables is mostly forward mode.
    AsChosen,
    /// Reverse mode, with code of its own for each higher partial.
    Reverse,
    /// Reverse mode, in a loop over outputs and directions.
    Looped,
}

impl Forcing {
    /// Every combination.
    pub fn all() -> impl Iterator<Item = Forcing> {
        let with_mode =
            |mode| (0..4).map(move |bits| Forcing { in_memory: bits & 1 != 0, mode, branches: bits & 2 != 0 });
        [Mode::AsChosen, Mode::Reverse, Mode::Looped].into_iter().flat_map(with_mode)
    }
}

/// The declarations of some programs, in a file for each way of compiling them. Each keeps the order given.
pub fn files(programs: &[Program]) -> Vec<(Forcing, String)> {
    let file = |forcing| (forcing, programs.iter().filter(|it| it.forcing == forcing).map(|it| &*it.source).collect());
    Forcing::all().map(file).filter(|(_, source): &(_, String)| !source.is_empty()).collect()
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
    let choices = Choices::draw(&mut rng, seed);
    let mut writer = Writer { rng, relatives: Rng::with_seed(!seed), seed, choices, ..Writer::default() };
    writer.long_array = writer.has(Feature::LongArrays).then(|| writer.long_array_type());
    writer.records = writer.has(Feature::Records).then(|| Type::Records(Box::new(writer.short_type())));
    writer.vec = writer.has(Feature::Vecs).then(|| Type::vec(writer.vec_element_type()));
    writer.optional = writer.has(Feature::Idioms).then(|| writer.optional_type());
    writer.constant();
    for _ in 0..writer.rng.u8(..3) {
        if writer.chance(35) { writer.helper_with_rule() } else { writer.helper() }
    }
    let name = format!("program{seed}");
    let tree = writer.row(&name);
    let in_memory = writer.has(Feature::LongArrays) && writer.chance(75);
    let mode = writer.pick(&[Mode::AsChosen, Mode::Reverse, Mode::Looped]);
    let forcing = Forcing { in_memory, mode, branches: writer.chance(30) };
    let Choices { exact, features, .. } = writer.choices;
    Program { name, source: writer.source, tree, exact, features, forcing, structs: writer.structs }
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
    /// The type of what is passed for a last, `&mut` parameter. A `Vec` arrives as a slice.
    updated: Option<Type>,
    result: Type,
    cost: i32,
    /// Whether it loops over a long array. It is then not called from a loop, which would make the reference slow.
    has_sweep: bool,
    has_rule: bool,
}

#[derive(Default)]
struct Writer {
    rng: Rng,
    /// Chooses the less common builtins. It is apart so that one more of those changes nothing else in any program.
    relatives: Rng,
    seed: u64,
    choices: Choices,
    /// The one type of all long arrays, so that they can be assigned to one another.
    long_array: Option<Type>,
    /// The type of the `Vec` that the program pushes to.
    records: Option<Type>,
    /// The one type of all local `Vec`s.
    vec: Option<Type>,
    /// The one type of all values that may hold a float.
    optional: Option<Type>,
    /// The labels of the loops that a jump may leave.
    labels: Vec<String>,
    /// Whether no solver may be drawn here, as among the arguments of another.
    bars_solvers: bool,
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
    /// Whether this function loops over a long array so far.
    has_sweep: bool,
}

impl Writer {
    fn constant(&mut self) {
        let name = format!("TABLE{}", self.seed);
        let ty = Type::array(self.entry_type(), self.rng.usize(2..5));
        let value = self.build(&ty, &mut |writer, scalar| writer.literal(scalar));
        self.source += &format!("const {name}: {ty} = {};\n", value.rust);
        self.constants.push(Local { code: Code { rust: name, tree: value.tree }, ty, mutable: false });
    }

    fn helper(&mut self) {
        let name = self.item("helper");
        let mut params = vec![Type::Scalar(self.float_type())];
        params.extend((0..self.rng.u8(..3)).map(|_| self.local_type()));
        if let Some(Type::Vec(element)) = self.vec.clone().filter(|_| self.rng.bool()) {
            params.push(Type::Table(element));
        }
        let updated = match self.records.clone() {
            Some(records) if self.chance(50) => Some(records),
            _ => self.chance(35).then(|| self.local_type()),
        };
        let result = self.local_type();
        self.begin(30, Some(result.clone()));
        let (mut declared, mut names) = self.parameters(&params);
        if let Some(ty) = &updated {
            let (written, ty) = match ty {
                Type::Vec(element) => (format!("[{element}]"), Type::Table(element.clone())),
                _ => (ty.to_string(), ty.clone()),
            };
            declared.push(format!("updated: &mut {written}"));
            names.push("updated".into());
            self.locals.push(Local { code: Code::referent("updated"), ty, mutable: true });
        }
        let body = self.body(&result);
        self.source += &format!("fn {name}({}) -> {result} {}\n", declared.join(", "), body.rust);
        self.functions.insert(name.clone(), json!({ "params": names, "body": body.tree }));
        self.helpers.push(Helper {
            name,
            params,
            updated,
            result,
            cost: 30 - self.fuel,
            has_sweep: self.has_sweep,
            has_rule: false,
        });
    }

    /// The rule has nothing to do with the body, so a derivative that ignores it is wrong. It may call its function.
    fn helper_with_rule(&mut self) {
        let name = self.item("custom");
        let float = self.float_type();
        let params = vec![Type::Scalar(float), Type::Scalar("i32")];
        let result = Type::Scalar(float);
        self.begin(12, Some(result.clone()));
        let (declared, names) = self.parameters(&params);
        let body = self.body(&result);
        let cost = 24 - self.fuel;
        let has_sweep = self.has_sweep;
        self.helpers.push(Helper {
            name: name.clone(),
            params,
            updated: None,
            result: result.clone(),
            cost,
            has_sweep,
            has_rule: true,
        });
        self.result = None;
        self.fuel = 8;
        // A `grad` of the function in its own rule would need ever higher derivatives.
        self.bars_solvers = true;
        let mut rule = if self.chance(40) { self.body(&result) } else { self.scalar(float, 3) };
        self.bars_solvers = false;
        if self.chance(30) {
            let arguments = names.iter().map(|name| Code::local(name)).collect();
            rule = Code::binary(float, rule, "*", Code::call(&name, arguments));
        }
        self.source += &format!("#[derivative({} = {})]\n", names[0], rule.rust);
        self.source += &format!("fn {name}({}) -> {result} {}\n", declared.join(", "), body.rust);
        self.functions.insert(name, json!({ "params": names, "body": body.tree, "rule": rule.tree, "type": float }));
    }

    fn begin(&mut self, fuel: i32, result: Option<Type>) {
        self.fuel = fuel;
        self.result = result;
        self.locals = self.constants.clone();
        self.has_sweep = false;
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
        let name = self.fresh_name();
        self.locals.push(Local { code: Code::local(&name), ty, mutable });
        name
    }

    /// The local that was declared last.
    fn latest(&self) -> Code {
        self.locals.last().expect("a local has been declared").code.clone()
    }

    fn fresh_name(&mut self) -> String {
        self.names += 1;
        format!("x{}", self.names)
    }

    fn item(&mut self, kind: &str) -> String {
        self.names += 1;
        format!("{kind}{}n{}", self.seed, self.names)
    }

    fn float_type(&mut self) -> &'static str {
        if self.choices.narrow { self.pick(&FLOATS) } else { "f64" }
    }

    fn has(&self, feature: Feature) -> bool {
        self.choices.has(feature)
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
