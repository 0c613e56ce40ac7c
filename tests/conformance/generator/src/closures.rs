//! Closures, and chains of iterators.

use serde_json::{Value, json};

use crate::code::Range;
use crate::types::Type;
use crate::{Code, Local, Writer};

/// An iterator. Its tree is a sequence and the adaptors that follow.
struct Chain {
    rust: String,
    source: Value,
    adaptors: Vec<Value>,
    item: Type,
}

impl Chain {
    fn then(&mut self, name: &str, arguments: Vec<Code>) {
        let (texts, trees) = Code::unzip(arguments);
        self.rust += &format!(".{name}({})", texts.join(", "));
        self.adaptors.push(json!([name, trees]));
    }

    fn code(self) -> Code {
        Code { rust: self.rust, tree: json!(["chain", self.source, self.adaptors]) }
    }
}

impl Writer {
    /// A closure of these parameters, whose result `body` draws. It changes nothing outside it unless it `may_change`.
    pub(super) fn closure(&mut self, params: &[Type], may_change: bool, body: impl FnOnce(&mut Self) -> Code) -> Code {
        let outer = self.locals.clone();
        let labels = std::mem::take(&mut self.labels);
        let result = self.result.take();
        self.locals.iter_mut().for_each(|local| local.mutable &= may_change);
        let (declared, names) = self.parameters(params);
        let body = body(self);
        self.result = result;
        self.labels = labels;
        self.locals = outer;
        Code { rust: format!("|{}| {}", declared.join(", "), body.rust), tree: json!(["closure", names, body.tree]) }
    }

    /// A float from two calls of a closure, which may `return` early.
    pub(super) fn closure_calls(&mut self, ty: &'static str, depth: u32) -> Code {
        let float = [Type::Scalar(ty)];
        let closure = self.closure(&float, false, |writer| {
            writer.result = Some(float[0].clone());
            let early = writer.chance(30).then(|| writer.exit()).flatten();
            let own = writer.latest();
            let value = Code::binary(ty, own, "*", writer.scalar(ty, depth));
            Code::block(early.into_iter().chain([value]).collect())
        });
        let binding = self.bind(closure, Type::unit(), false);
        let name = self.locals.pop().expect("it was just bound").code;
        let inner = name.clone().invoke(self.scalar(ty, 0));
        let block = Code::block(vec![binding, name.invoke(inner)]);
        Code { rust: format!("({})", block.rust), ..block }
    }

    /// A closure that changes the locals around it, and a loop that calls it.
    pub(super) fn changing_closure(&mut self) -> Code {
        let count = self.counter().below(4);
        let count = self.bind(count, Type::Scalar("usize"), false);
        let range = Range::upward(Code::integer("usize", 0), self.latest());
        self.loops += 1;
        let closure = self.closure(&[Type::Scalar("usize")], true, |writer| writer.block(2, 1, None));
        self.loops -= 1;
        let binding = self.bind(closure, Type::unit(), true);
        let name = self.locals.pop().expect("it was just bound").code;
        let counter = self.fresh_name();
        let calls = Code::repetition(&counter, range, Code::block(vec![name.invoke(Code::local(&counter))]));
        calls.after(vec![count, binding])
    }

    /// A float from a chain of iterators over a sequence in scope, if there is any.
    pub(super) fn consumed_chain(&mut self, ty: &'static str) -> Option<Code> {
        let sequence = self.any_sequence(|local| !local.ty.is_long())?;
        let mut chain = self.indexed_chain(&sequence, true);
        self.loops += 1;
        if self.chance(40) {
            self.add_test(&mut chain);
        }
        let float = Type::Scalar(ty);
        let map = self.closure(&[chain.item.clone()], false, |writer| writer.term_of_latest(ty));
        chain.then("map", vec![map]);
        chain.item = float.clone();
        if self.chance(25) {
            self.add_test(&mut chain);
        }
        let start = self.scalar(ty, 0);
        match self.rng.u8(..4) {
            0 => chain.then(&format!("sum::<{ty}>"), Vec::new()),
            1 => {
                let test = self.test_of(&float);
                chain.then("find", vec![test]);
                chain.then("unwrap_or", vec![Code::float(ty, 0.25)]);
            }
            _ => {
                let step = self.closure(&[float.clone(), float], false, |writer| {
                    let so_far = writer.locals[writer.locals.len() - 2].code.clone();
                    let kept = Code::binary(ty, so_far, "*", Code::function(ty, "sigmoid", vec![writer.scalar(ty, 0)]));
                    Code::binary(ty, kept, "+", writer.latest())
                });
                chain.then("fold", vec![start, step]);
            }
        }
        self.loops -= 1;
        Some(chain.code())
    }

    /// A `for` over a chain, or over `iter_mut`.
    pub(super) fn iteration(&mut self, depth: u32) -> Option<Code> {
        let changing = self.any_sequence(|local| local.mutable && !local.ty.is_long());
        let is_in_place = changing.is_some() && self.chance(60);
        let sequence = changing.or_else(|| self.any_sequence(|local| !local.ty.is_long()))?;
        let outer = self.locals.clone();
        let name = self.fresh_name();
        let (items, tree, item) = if is_in_place {
            // The loop has borrowed the sequence, so nothing else may name it or its elements.
            let borrowed = |code: &Code| code.rust.split('[').next() == Some(&*sequence.code.rust);
            self.locals.retain(|local| !borrowed(&local.code));
            let element = sequence.code.clone().index(Code::local(&name));
            let code = Code { rust: format!("(*{name})"), ..element };
            let ty = sequence.ty.element().expect("it is a sequence").clone();
            let positions = json!(["positions", sequence.code.tree]);
            (format!("{}.iter_mut()", sequence.code.rust), positions, Local { code, ty, mutable: true })
        } else {
            let chain = self.indexed_chain(&sequence, false);
            let item = Local { code: Code::local(&name), ty: chain.item.clone(), mutable: false };
            let Code { rust, tree } = chain.code();
            (rust, tree, item)
        };
        self.locals.push(item);
        self.loops += 1;
        self.fuel = self.fuel.max(12);
        let body = self.block(2, depth, None);
        self.loops -= 1;
        self.locals = outer;
        Some(Code {
            rust: format!("for {name} in {items} {};", body.rust),
            tree: json!(["each", name, tree, body.tree]),
        })
    }

    fn any_sequence(&mut self, suits: impl Fn(&Local) -> bool) -> Option<Local> {
        let is_candidate = |local: &&Local| local.ty.element().is_some() && suits(local);
        let sequences: Vec<Local> = self.locals.iter().filter(is_candidate).cloned().collect();
        (!sequences.is_empty()).then(|| self.pick(&sequences))
    }

    /// Adaptors that call no closure. Unless the chain `borrows`, it runs over copies, which a loop's body may change.
    fn indexed_chain(&mut self, sequence: &Local, borrows: bool) -> Chain {
        let items = |local: &Local| match borrows {
            true => format!("{}.iter().copied()", local.code.rust),
            false => format!("{}.to_vec().into_iter()", local.code.rust),
        };
        let element = |local: &Local| local.ty.element().expect("it is a sequence").clone();
        let source = sequence.code.tree.clone();
        let mut chain = Chain { rust: items(sequence), source, adaptors: Vec::new(), item: element(sequence) };
        if borrows && self.chance(25) {
            chain.rust.clone_from(&sequence.code.rust);
            chain.then(self.pick(&["windows", "chunks"]), vec![Code::integer("usize", 2)]);
            chain.item = Type::table(chain.item);
        }
        for _ in 0..self.rng.u8(..4) {
            match self.rng.u8(..7) {
                0 => chain.then("skip", vec![self.counter().below(2)]),
                1 => chain
                    .then("take", vec![Code::binary("usize", self.counter().below(4), "+", Code::integer("usize", 1))]),
                2 => chain.then("step_by", vec![Code::integer("usize", 2)]),
                3 => {
                    chain.then("enumerate", Vec::new());
                    chain.item = Type::Tuple(vec![Type::Scalar("usize"), chain.item]);
                }
                4 => {
                    let other = self.any_sequence(|_| true).expect("there is one at least");
                    chain.then("zip", vec![Code { rust: items(&other), ..other.code.clone() }]);
                    chain.item = Type::Tuple(vec![chain.item, element(&other)]);
                }
                _ => chain.then("rev", Vec::new()),
            }
        }
        chain
    }

    fn add_test(&mut self, chain: &mut Chain) {
        let test = self.test_of(&chain.item);
        chain.then(self.pick(&["filter", "filter", "take_while", "skip_while"]), vec![test]);
    }

    /// A closure that takes an item by reference, and gives a `bool`.
    fn test_of(&mut self, item: &Type) -> Code {
        let ty = self.float_type();
        let test = self.closure(std::slice::from_ref(item), false, |writer| {
            Code::binary(ty, writer.term_of_latest(ty), writer.pick(&["<", ">"]), Code::float(ty, 0.3))
        });
        let (name, _) = test.rust[1..].split_once(':').expect("a parameter has a type");
        let body = test.rust.splitn(3, '|').last().expect("a closure has a body");
        Code { rust: format!("|&{name}|{body}"), ..test }
    }

    /// A float that is made from the latest local, and from others.
    fn term_of_latest(&mut self, ty: &'static str) -> Code {
        let latest = self.locals.last().expect("a closure has its parameter").clone();
        let number = self.number_from(&latest, ty).expect("an item holds a number");
        Code::binary(ty, number, "*", self.scalar(ty, 1))
    }
}
