//! What to say about Rust that is not in the declaration language.

use syn::Expr;

use super::span_of;
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::limits;
use crate::base::number::Scalar;

pub const TYPES: &str = "the types are f64 f32 f16 bf16 i32 i64 u8 u32 u64 usize bool, arrays, tuples, structs and enums of them, and `&[T]`";
pub const POWERS: &str = "a power is written `x.powi(2)` or `x.powf(y)`";

/// The error for a kind of expression that the language does not have.
pub fn expression(file: usize, written: &Expr) -> Diagnostic {
    let (what, help) = match written {
        Expr::Unsafe(_) => ("`unsafe` is", "remove it: indexing is always checked"),
        _ => ("this expression is", "declarations hold arithmetic, calls, closures, branches and loops"),
    };
    Diagnostic::new(locate(file, written), format!("{what} not supported in declarations")).help(help)
}

/// One token to point at for an expression, such as its operator or keyword. Finding the span of the whole expression
/// would visit every token in it.
pub fn locate(file: usize, mut written: &Expr) -> Span {
    let token = loop {
        written = match written {
            Expr::Assign(assign) => break assign.eq_token.span,
            Expr::Binary(binary) => return span_of(file, &binary.op),
            Expr::Unary(unary) => return span_of(file, &unary.op),
            Expr::Range(range) => return span_of(file, &range.limits),
            Expr::Array(array) => break array.bracket_token.span.join(),
            Expr::Repeat(repeat) => break repeat.bracket_token.span.join(),
            Expr::Tuple(tuple) => break tuple.paren_token.span.join(),
            Expr::Paren(inner) => break inner.paren_token.span.join(),
            Expr::Block(block) => break block.block.brace_token.span.open(),
            Expr::Closure(closure) => {
                return Span::new(file, closure.inputs_begin.span).to(Span::new(file, closure.inputs_end.span));
            }
            Expr::Cast(cast) => break cast.as_token.span,
            Expr::MethodCall(call) => break call.method.span(),
            Expr::Field(field) => return span_of(file, &field.member),
            Expr::Try(question) => break question.question_token.span,
            Expr::Await(wait) => break wait.await_token.span,
            Expr::Reference(reference) => break reference.and_token.span,
            Expr::If(branch) => break branch.if_token.span,
            Expr::Match(written) => break written.match_token.span,
            Expr::ForLoop(written) => break written.for_token.span,
            Expr::While(written) => break written.while_token.span,
            Expr::Loop(written) => break written.loop_token.span,
            Expr::Break(written) => break written.break_token.span,
            Expr::Return(written) => break written.return_token.span,
            Expr::Let(binding) => break binding.let_token.span,
            Expr::Unsafe(block) => break block.unsafe_token.span,
            Expr::Call(call) => &call.func,
            Expr::Index(index) => &index.expr,
            other => return span_of(file, other),
        }
    };
    Span::new(file, token)
}

pub fn inner_item(file: usize, item: &syn::Item) -> Diagnostic {
    let span = match item {
        syn::Item::Fn(function) => Span::new(file, function.sig.ident.span()),
        other => span_of(file, other),
    };
    let help = match item {
        syn::Item::Static(_) => "write `const`",
        _ => "move it to the top level of the file",
    };
    Diagnostic::new(span, "only `const` and `use` items are supported inside a function").help(help)
}

pub fn other_macro(name: &str, span: Span) -> Diagnostic {
    Diagnostic::new(span, format!("`{name}!` is not supported in declarations")).help(match name {
        "println" | "print" | "eprintln" | "eprint" | "dbg" => "to see one row's numbers, use `rowjet eval`",
        _ => "the macros are `vec!`, `matches!`, `panic!`, `assert!` and their kin",
    })
}

pub fn unknown_type<'n>(name: &str, span: Span, declared: impl Iterator<Item = &'n str>) -> Diagnostic {
    let unsupported =
        |help: &str| Diagnostic::new(span, format!("the type `{name}` is not supported in declarations")).help(help);
    let missing = || Diagnostic::new(span, format!("cannot find type `{name}` in this scope"));
    match name {
        "Vec" => Diagnostic::new(span, "`Vec` needs the type of its elements").help("write `Vec<f64>`"),
        "Result" => unsupported("return the value, and refuse a bad row with `assert!`"),
        "i8" | "i16" | "i128" | "isize" | "u16" | "u128" | "char" | "str" | "String" | "Box" => unsupported(TYPES),
        "double" | "float" | "real" => missing().help("did you mean `f64`?"),
        "int" | "long" => missing().help("did you mean `i64`?"),
        _ => missing().suggest(name, declared.chain(Scalar::ALL.map(|ty| -> &'n str { ty.name() }))).or_help(TYPES),
    }
}

pub fn too_deep(span: Span) -> Diagnostic {
    Diagnostic::new(span, format!("this expression nests deeper than the limit of {}", limits::NESTING))
        .help("name a part with `let`")
}
