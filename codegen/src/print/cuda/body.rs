//! The statements of a CUDA function.

use rustc_hash::FxHashSet;

use super::Worker;
use super::runs::Run;
use crate::base::number::{Number, Scalar};
use crate::base::signature::Field;
use crate::graph::{Binary, Op, Unary};
use crate::kernel::Kernel;
use crate::kernel::library::Library;
use crate::print::gpu;
use crate::print::listing::{self, Expr, Form, Results, Spelled, Statement, Write};
use crate::print::names::Parameters;
use crate::schedule::Schedule;

/// Prints one function.
pub struct Body<'a> {
    pub library: &'a Library,
    /// `None` for a function that takes plain values.
    pub kernel: Option<&'a Kernel>,
    pub parameters: &'a Parameters,
    pub results: Results,
    /// The array inputs that are loaded once, at the start.
    pub preloaded: Vec<(u32, &'a Field)>,
    pub worker: Worker,
}

impl<'a> Body<'a> {
    /// That of a function that takes plain values.
    pub fn of_function(library: &'a Library, parameters: &'a Parameters, results: Results) -> Self {
        Body { library, kernel: None, parameters, results, preloaded: Vec::new(), worker: Worker::Thread }
    }

    pub fn print(&self, schedule: &Schedule) -> String {
        let is_leaf = |op| match op {
            Op::Input { argument, .. } => self.field(argument).is_none_or(|field| field.dims.is_empty()),
            op => matches!(op, Op::Len(_) | Op::Capacity(_) | Op::Rehearsal | Op::StripLanes),
        };
        let mut text = String::new();
        for &(argument, field) in &self.preloaded {
            let name = &self.parameters.arguments[argument as usize];
            let numbers: Vec<String> =
                (0..field.count()).map(|position| element(name, Some(field), position)).collect();
            text +=
                &format!("    const {} rj_preloaded_{argument}[] = {{{}}};\n", storage(field.ty), numbers.join(", "));
        }
        self.block(&listing::list(schedule, self.parameters.names.clone(), is_leaf), 1, &mut text);
        text
    }

    fn field(&self, argument: u32) -> Option<&Field> {
        self.kernel.map(|kernel| &kernel.arguments[argument as usize].field)
    }

    /// Prints statements that are in no [`Run`] yet.
    fn block(&self, mut statements: &[Statement], depth: usize, text: &mut String) {
        while let Some(first) = statements.first() {
            let mut taken = 1;
            if Run::of(first).is_some_and(|run| run.numbers > 0) {
                let run;
                (run, taken) = Run::starting(statements);
                let sink = &self.parameters.outputs[run.output];
                *text += &format!("{}{sink}.reserve({});\n", "    ".repeat(depth), run.numbers);
            }
            statements[..taken].iter().for_each(|statement| self.statement(statement, depth, text));
            statements = &statements[taken..];
        }
    }

    fn statement(&self, statement: &Statement, depth: usize, text: &mut String) {
        let indent = "    ".repeat(depth);
        let line = match statement {
            // Nothing is `const`. With `const` integers and `bool`s, NVRTC 13.0 does not finish compiling some gradients
            // through `while` loops, at any level of optimisation. The snapshots hold this in place.
            Statement::Let { name, value, .. } => format!("{} {name} = {};", value_type(value.ty), self.expr(value)),
            Statement::Assign { name, value } | Statement::Carry { name, value } => {
                format!("{name} = {};", self.expr(value))
            }
            Statement::Store { root, offset, value } => self.store(*root, offset.as_ref(), value),
            Statement::Write(Write { slot, position, value, reached }) => {
                let place = self.in_scratch(*slot, position);
                let write = match self.worker {
                    Worker::Thread => format!("{place} = {};", self.expr(value)),
                    Worker::Warp => format!("rj_write_in_step({place}, {});", self.expr(value)),
                };
                self.only_if(reached.as_ref()) + &write
            }
            Statement::Emit(write) => self.give("emit", write),
            Statement::Scatter(write) => self.give("scatter", write),
            Statement::BreakIf(condition) => format!("if ({}) break;", self.expr(condition)),
            Statement::Loop { counter, count, descending, body } => {
                let is_rolled = !matches!(count.form, Form::Constant(_)) && follows_indices(body);
                let count = self.operand(count);
                let head = match descending {
                    true => format!("rj_u64 {counter} = {count}; {counter}-- > 0;"),
                    false => format!("rj_u64 {counter} = 0; {counter} < {count}; ++{counter}"),
                };
                if Run::of(statement).is_some_and(|run| run.numbers > 0) {
                    *text += &format!("#pragma unroll\n{indent}for ({head}) {{\n");
                    body.iter().for_each(|inner| self.statement(inner, depth + 1, text));
                } else {
                    let pragma = match is_rolled {
                        true => "#pragma unroll 1\n",
                        // The shuffles of several iterations are then in flight together.
                        false if goes_through_lanes(body) => "#pragma unroll 16\n",
                        false => "",
                    };
                    *text += &format!("{pragma}{indent}for ({head}) {{\n");
                    self.block(body, depth + 1, text);
                }
                "}".into()
            }
        };
        text.extend([&indent, &line, "\n"]);
    }

    /// What comes before a statement that has a condition.
    fn only_if(&self, condition: Option<&Expr>) -> String {
        condition.map_or(String::new(), |condition| format!("if ({}) ", self.expr(condition)))
    }

    /// Calls a method of the sink of a streamed output.
    fn give(&self, method: &str, Write { slot: output, position, value, reached }: &Write) -> String {
        let sink = &self.parameters.outputs[*output];
        format!("{}{sink}.{method}({}, {});", self.only_if(reached.as_ref()), self.expr(position), self.expr(value))
    }

    /// The number of an array operand at the row-major position `first + offset`.
    fn element_at(&self, name: &str, field: &Field, first: usize, offset: &Expr) -> String {
        let position = if first == 0 { self.operand(offset) } else { format!("({first} + {})", self.operand(offset)) };
        let index = |axis: usize| {
            let inner: usize = field.dims[axis + 1..].iter().product();
            let quotient = if inner == 1 { String::new() } else { format!(" / {inner}u") };
            let remainder = if axis == 0 { String::new() } else { format!(" % {}u", field.dims[axis]) };
            // A position fits in 32 bits, and dividing those is much faster.
            format!("(int)((rj_u32){position}{quotient}{remainder})")
        };
        format!("{name}({})", (0..field.dims.len()).map(index).collect::<Vec<_>>().join(", "))
    }

    /// A number in a slot of scratch memory. A thread's numbers are `rj_pitch` apart.
    fn in_scratch(&self, slot: usize, position: &Expr) -> String {
        format!("{}[{} * rj_pitch]", self.parameters.slots[slot], self.operand(position))
    }

    fn store(&self, root: usize, offset: Option<&Expr>, value: &Expr) -> String {
        match (&self.results, self.kernel) {
            (Results::Columns(columns), Some(kernel)) => match columns.get(root) {
                Some(&(output, position)) => {
                    let name = &self.parameters.outputs[output];
                    let field = &kernel.outputs[output].field;
                    let place = match offset {
                        Some(offset) => self.element_at(name, field, position, offset),
                        None => element(name, Some(field), position),
                    };
                    format!("{place} = {};", self.expr(value))
                }
                None if root == columns.len() => format!("rj_u32 check = {};", self.expr(value)),
                None => format!("rj_needs[{}] = {};", root - columns.len() - 1, self.expr(value)),
            },
            (Results::Words, _) => {
                let offset = offset.map_or(String::new(), |offset| format!(" + {}", self.operand(offset)));
                format!("words[{root}{offset}] = {};", to_bits(value.ty, &self.operand(value)))
            }
            _ => format!("return {};", self.expr(value)),
        }
    }

    /// An expression that any operator can be applied to.
    fn operand(&self, expr: &Expr) -> String {
        let Spelled { code, is_tight } = self.spell(expr);
        if is_tight { code } else { format!("({code})") }
    }

    fn expr(&self, expr: &Expr) -> String {
        self.spell(expr).code
    }

    fn spell(&self, expr: &Expr) -> Spelled<String> {
        let (op, operands) = match &expr.form {
            Form::Name(name) => return Spelled::tight(name.clone()),
            Form::Constant(number) => {
                let code = constant(*number);
                return Spelled { is_tight: !code.starts_with('-'), code };
            }
            Form::Apply(op, operands) => (*op, operands),
        };
        let ty = expr.ty;
        let name = |argument: u32| &self.parameters.arguments[argument as usize];
        let call = |function: &str| {
            Spelled::tight(format!(
                "{function}({})",
                operands.iter().map(|operand| self.expr(operand)).collect::<Vec<_>>().join(", ")
            ))
        };
        let operand = |position: usize| self.operand(&operands[position]);
        // A `bool` in memory is any byte.
        let loaded = |text: String| {
            if ty == Scalar::Bool { Spelled::loose(format!("{text} != 0")) } else { Spelled::tight(text) }
        };
        // How CUDA names the intrinsics and the functions of this type.
        let (prefix, suffix) = if ty == Scalar::F32 { ("__f", "f") } else { ("__d", "") };
        match op {
            Op::Input { argument, element: position } => {
                loaded(element(name(argument), self.field(argument), position as usize))
            }
            Op::InputAt(argument) if self.preloaded.iter().any(|&(preloaded, _)| preloaded == argument) => {
                loaded(format!("rj_preloaded_{argument}[{}]", self.expr(&operands[0])))
            }
            Op::InputAt(argument) => {
                let field = self.field(argument).expect("only a kernel has array arguments");
                loaded(self.element_at(name(argument), field, 0, &operands[0]))
            }
            Op::WordAt { first, .. } => Spelled::tight(from_bits(ty, &format!("uniforms[{first} + {}]", operand(0)))),
            Op::Word(word) => Spelled::tight(from_bits(ty, &format!("uniforms[{word}]"))),
            Op::Len(table) => Spelled::tight(format!("{}.len", name(table))),
            Op::Load(table) if self.kernel.is_some_and(|kernel| kernel.arguments[table as usize].is_own_table()) => {
                loaded(format!("{}({})", name(table), self.expr(&operands[0])))
            }
            Op::Load(table) => loaded(call(name(table)).code),
            Op::Put { field, element } => call(&format!("{}.put<{element}>", self.parameters.records[field as usize])),
            Op::Push(field) => call(&format!("{}.push", self.parameters.records[field as usize])),
            Op::Read(access) => Spelled::tight(self.in_scratch(access.array as usize, &operands[0])),
            Op::Capacity(extent) => Spelled::tight(format!("rj_capacities[{extent}]")),
            Op::Rehearsal => Spelled::tight("rj_is_rehearsal".into()),
            Op::StripLanes => Spelled::tight("(rj_u64)RJ_WARP".into()),
            Op::Strided(stride) => Spelled::tight(format!("rj_in_strip({}, {}, {stride})", operand(0), operand(1))),
            Op::Lane => call(&format!("rj_from_lane<{}>", value_type(ty))),
            Op::Any { is_exact: true } if self.kernel.is_some_and(gpu::has_streams) => call("rj_any<RJ_IN_STEP>"),
            Op::Lookup(table) => {
                let width = self.library.tables[table as usize].width;
                Spelled::tight(from_bits(ty, &format!("rj_table_{table}[{} * {width} + {}]", operand(0), operand(1))))
            }
            Op::Call(function) => call(&format!("rj_{}", self.library.functions[&function].name)),
            Op::Unary(Unary::Neg) if ty.is_float() => Spelled::loose(format!("-{}", operand(0))),
            Op::Unary(Unary::Neg) => wrapping(ty, "0", "-", &operand(0)),
            Op::Unary(Unary::Not) if ty == Scalar::Bool => Spelled::loose(format!("!{}", operand(0))),
            Op::Unary(Unary::Not) => Spelled::loose(format!("({})~{}", value_type(ty), operand(0))),
            Op::Unary(Unary::Abs) => call(&format!("::fabs{suffix}")),
            Op::Unary(Unary::Sqrt) => call(&format!("{prefix}sqrt_rn")),
            Op::Binary(op) if ty.is_float() => call(&format!("{prefix}{}_rn", format!("{op:?}").to_lowercase())),
            Op::Binary(op @ (Binary::Add | Binary::Sub | Binary::Mul | Binary::Shl)) => {
                wrapping(ty, &operand(0), op.symbol(), &operand(1))
            }
            Op::Binary(op) => Spelled::loose(format!("{} {} {}", operand(0), op.symbol(), operand(1))),
            Op::Compare(op) => Spelled::loose(format!("{} {} {}", operand(0), op.symbol(), operand(1))),
            Op::Fma { negate_product, negate_addend } => {
                let signed =
                    |at: usize, negate| if negate { format!("-{}", operand(at)) } else { self.expr(&operands[at]) };
                let a = signed(0, negate_product);
                let b = signed(1, false);
                let c = signed(2, negate_addend);
                Spelled::tight(format!("__fma{suffix}_rn({a}, {b}, {c})"))
            }
            Op::Select if ty == Scalar::F64 && self.kernel.is_none() => call("rj_shared_select"),
            Op::Select if matches!(ty, Scalar::F64 | Scalar::F32) => call("rj_select"),
            Op::Select => Spelled::loose(format!("{} ? {} : {}", operand(0), operand(1), operand(2))),
            Op::Cast => match operands[0].ty {
                from if from.is_half() || ty.is_half() => call(&format!("rj_{from}_to_{ty}")),
                from if from.is_float() && ty.is_integer() => {
                    let (least, greatest) = ty.range();
                    let [least, greatest] = [least, greatest].map(|bound| constant(Number::integer(ty, bound)));
                    Spelled::tight(format!(
                        "rj_saturate<{}>({}, {least}, {greatest})",
                        value_type(ty),
                        self.expr(&operands[0])
                    ))
                }
                _ => Spelled::loose(format!("({}){}", value_type(ty), operand(0))),
            },
            Op::Bitcast => call(&if ty.is_float() { format!("rj_{ty}") } else { "rj_bits".into() }),
            _ => self.spell(&operands[0]),
        }
    }
}

/// C++ leaves signed overflow undefined, and computes on bytes as `int`.
fn wrapping(ty: Scalar, a: &str, symbol: &str, b: &str) -> Spelled<String> {
    let name = value_type(ty);
    let unsigned = format!("rj_u{}", 8 * ty.size());
    let text = match ty {
        _ if ty.is_signed() => format!("({name})(({unsigned}){a} {symbol} ({unsigned}){b})"),
        Scalar::U8 => format!("({name})({a} {symbol} {b})"),
        _ => format!("{a} {symbol} {b}"),
    };
    Spelled::loose(text)
}

fn element(name: &str, field: Option<&Field>, position: usize) -> String {
    match field.map(|field| field.indices(position)).filter(|indices| !indices.is_empty()) {
        Some(indices) => format!("{name}({})", indices.iter().map(usize::to_string).collect::<Vec<_>>().join(", ")),
        None => name.into(),
    }
}

fn from_bits(ty: Scalar, bits: &str) -> String {
    match ty {
        Scalar::F64 => format!("rj_f64({bits})"),
        Scalar::F32 => format!("rj_f32((rj_u32){bits})"),
        _ => format!("static_cast<{}>({bits})", value_type(ty)),
    }
}

pub fn to_bits(ty: Scalar, value: &str) -> String {
    match ty {
        Scalar::F64 | Scalar::F32 => format!("rj_bits({value})"),
        _ => format!("(rj_u{}){value}", 8 * ty.size()),
    }
}

pub fn constant(number: Number) -> String {
    let ty = number.ty();
    let bits = number.to_bits();
    let value = number.to_f64();
    match ty {
        Scalar::F64 if value == 0.0 || value.is_normal() => number.to_string(),
        Scalar::F32 if value == 0.0 || (value as f32).is_normal() => format!("{number}f"),
        Scalar::F64 | Scalar::F32 => format!("rj_{ty}({bits:#x})"),
        Scalar::F16 | Scalar::Bf16 => format!("rj_u16({bits:#x})"),
        // The least integer is no literal: its magnitude does not fit.
        _ if ty.is_signed() && number.to_i128() == ty.range().0 => format!("{}({bits:#x})", value_type(ty)),
        Scalar::I32 | Scalar::Bool => number.to_string(),
        Scalar::I64 => format!("{number}ll"),
        Scalar::U8 => format!("rj_u8({number})"),
        Scalar::U32 => format!("{}u", listing::unsigned(bits)),
        Scalar::U64 | Scalar::Usize => format!("{}ull", listing::unsigned(bits)),
    }
}

pub fn value_type(ty: Scalar) -> &'static str {
    if ty == Scalar::Bool { "bool" } else { storage(ty) }
}

/// The type of a number in memory.
pub fn storage(ty: Scalar) -> &'static str {
    match ty {
        Scalar::F64 => "double",
        Scalar::F32 => "float",
        Scalar::F16 | Scalar::Bf16 => "rj_u16",
        Scalar::I32 => "int",
        Scalar::I64 => "rj_i64",
        Scalar::U8 | Scalar::Bool => "rj_u8",
        Scalar::U32 => "rj_u32",
        Scalar::U64 | Scalar::Usize => "rj_u64",
    }
}

/// Whether a loop takes the lanes of a strip in turn.
fn goes_through_lanes(body: &[Statement]) -> bool {
    let mut reads_a_lane = false;
    for statement in body.iter().filter(|statement| !matches!(statement, Statement::Loop { .. })) {
        statement.for_each_expr(&mut |expr| reads_a_lane |= matches!(expr.form, Form::Apply(Op::Lane, _)));
    }
    reads_a_lane
}

/// Whether a loop reads a table at a position that it has read from another, as a sparse product does.
///
/// Such loops differ in length from thread to thread. Unrolled, a warp would run both the long body and the remainders.
fn follows_indices(body: &[Statement]) -> bool {
    let mut loaded = FxHashSet::default();
    body.iter().any(|statement| {
        let Statement::Let { name, value, .. } = statement else { return false };
        let is_load = matches!(value.form, Form::Apply(Op::Load(_), _));
        let mut uses_loaded = false;
        statement
            .for_each_expr(&mut |expr| uses_loaded |= matches!(&expr.form, Form::Name(name) if loaded.contains(name)));
        if value.ty.is_integer() && (is_load || uses_loaded) {
            loaded.insert(name);
        }
        is_load && uses_loaded
    })
}
