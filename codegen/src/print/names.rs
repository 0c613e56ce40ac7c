//! Names for generated code that follow the user's, and that mean nothing else in Rust, C++ or PTX.

use rustc_hash::FxHashMap;

use crate::base::signature::{Argument, ArgumentKind};
use crate::kernel::Kernel;
use crate::kernel::library::Function;

/// Keywords of C++, and macros that C compilers define in lower case.
const CPP: &str = "\
    alignas alignof and and_eq asm assert auto bitand bitor bool break case catch char char16_t char32_t char8_t \
    class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype \
    default delete do double dynamic_cast else enum errno explicit export extern false float for friend goto i386 if \
    inline int linux long math_errhandling mutable namespace new noexcept not not_eq nullptr operator or or_eq \
    private protected public register reinterpret_cast requires restrict return short signed sizeof static \
    static_assert static_cast stderr stdin stdout struct switch template this thread_local throw true try typedef \
    typeid typename typeof union unix unsigned using virtual void volatile wchar_t while xor xor_eq";

/// The other keywords of Rust, and names that the printers use.
const RESERVED: &str = "\
    abstract as async await become box crate dyn final fn gen impl import in let loop macro match mod module move mut \
    override priv pub ref self super trait type unsafe unsized use where yield \
    at capacities check checks device inputs lane needs out outputs rows running select simd status tile uniforms words";

const LONGEST: usize = 40;

/// The names taken in one scope.
#[derive(Clone, Default)]
pub struct Names {
    /// Each with the last number that was appended to it.
    taken: FxHashMap<String, usize>,
    temporaries: usize,
}

impl Names {
    /// A name like `wanted` that is not taken.
    pub fn fresh(&mut self, wanted: &str) -> String {
        let base = plain(wanted);
        let mut name = base.clone();
        while self.taken.contains_key(&name) || is_reserved(&name) {
            let number = self.taken.entry(base.clone()).or_insert(1);
            *number += 1;
            name = format!("{base}_{number}");
        }
        self.taken.insert(name.clone(), 1);
        name
    }

    pub fn temporary(&mut self) -> String {
        loop {
            self.temporaries += 1;
            let name = format!("t{}", self.temporaries);
            if self.taken.insert(name.clone(), 1).is_none() {
                return name;
            }
        }
    }
}

/// The names of a function's parameters, and the scope that they are taken in.
#[derive(Default)]
pub struct Parameters {
    pub names: Names,
    /// Empty for a uniform, which arrives in the uniform words.
    pub arguments: Vec<String>,
    pub outputs: Vec<String>,
    pub records: Vec<String>,
    pub slots: Vec<String>,
}

impl Parameters {
    pub fn of_kernel(kernel: &Kernel) -> Parameters {
        let mut names = Names::default();
        let name = |argument: &Argument| match argument.kind() {
            ArgumentKind::Uniform => String::new(),
            _ => names.fresh(&argument.field.name),
        };
        let arguments = kernel.arguments.iter().map(name).collect();
        let outputs = kernel.outputs.iter().map(|output| names.fresh(&output.field.name)).collect();
        let records = kernel.records.iter().map(|field| names.fresh(&field.name)).collect();
        let slots = kernel.staged.row.slots.iter().map(|slot| names.fresh(&slot.name)).collect();
        Parameters { names, arguments, outputs, records, slots }
    }

    pub fn of_function(function: &Function) -> Parameters {
        let mut names = Names::default();
        let arguments = function.params.iter().map(|(name, _)| names.fresh(name)).collect();
        Parameters { names, arguments, ..Parameters::default() }
    }
}

pub fn is_reserved_in_cpp(name: &str) -> bool {
    CPP.split_whitespace().any(|word| word == name)
}

fn is_reserved(name: &str) -> bool {
    static WORDS: std::sync::LazyLock<rustc_hash::FxHashSet<&str>> =
        std::sync::LazyLock::new(|| RESERVED.split_whitespace().chain(CPP.split_whitespace()).collect());
    WORDS.contains(name)
}

/// Lower-case ASCII words joined by single underscores, starting with a letter and not with the printers' `rj_`.
pub fn plain(name: &str) -> String {
    let words: Vec<&str> = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mut plain = words.join("_").to_ascii_lowercase();
    plain.truncate(LONGEST);
    let usable = plain.starts_with(|c: char| c.is_ascii_alphabetic()) && !words[0].eq_ignore_ascii_case("rj");
    format!("{}{}", if usable { "" } else { "v" }, plain.trim_end_matches('_'))
}
