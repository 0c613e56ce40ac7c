//! The sizes past which a declaration is refused. `docs/language.md` states them for users.

/// Bytes in one file.
pub const FILE_BYTES: usize = 4 << 20;
/// Brackets inside one another.
pub const BRACKETS: usize = 128;
/// Expressions inside one another, counting `else if` links, `match` arms and method chains, but not operator chains.
pub const NESTING: usize = 1024;
/// Tokens in one statement, outside its brackets.
pub const STATEMENT_TOKENS: usize = 400_000;
/// Names in one path.
pub const PATH: usize = 32;
/// Expressions inside one another once calls are expanded.
pub const EXPANDED_NESTING: usize = 4096;
/// Arrays, tuples and structs inside one another.
pub const TYPE_NESTING: usize = 32;
/// Numbers in one value.
pub const VALUE_SIZE: usize = 65_536;
/// Instances of generic functions.
pub const INSTANCES: usize = 10_000;
/// Iterations of one loop that is unrolled.
pub const UNROLL: u64 = 16_384;
/// Expressions evaluated while expanding one program's calls and loops.
pub const EXPANSION_STEPS: usize = 1_000_000;
/// Operations in one program's graph, derivatives included.
pub const NODES: usize = 500_000;
/// Products formed while differentiating one program.
pub const DERIVATIVE_STEPS: usize = 1_500_000;
/// Numbers in a program's uniform arguments, which travel as kernel parameters.
pub const UNIFORM_NUMBERS: usize = 2048;
/// Arguments and results of one program, once tuples and structs are split into their fields.
pub const OPERANDS: usize = 96;
/// Distinct `assert!` messages in one program: a check's number must fit in 16 bits.
pub const CHECKS: usize = 65_535;
/// Iterations of a `while` or `loop` in one row, with those inside it, unless `max_iterations` says otherwise.
pub const ITERATIONS: usize = 100_000;
/// Patterns looked at to decide whether one `match` covers every value.
pub const COVERAGE_STEPS: usize = 10_000_000;
/// The highest derivative.
pub const ORDER: usize = 4;
/// Stack for the generator's thread, enough for the limits above in an unoptimised build. Only address space is set
/// aside: memory is taken as the stack grows.
pub const STACK_BYTES: usize = 512 << 20;
