//! The items of all files, and how a path finds one.
//!
//! An item is visible from every file. Where two files use one name, a file means its own, or the one that its `use`
//! or the path names. The math library has a namespace apart.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;

use super::builtins;
use super::imports::Imports;
use crate::base::diagnostic::{Diagnostic, Source, Span};
use crate::front::syntax::{attributes, name_of, span_of};

pub struct Items<'a> {
    pub list: Vec<Item<'a>>,
    files: Vec<File>,
    /// The positions in `list` of the user's items of each name.
    user_items: FxHashMap<String, Vec<usize>>,
    /// The same for the items of the math library that have been loaded.
    library_items: FxHashMap<String, Vec<usize>>,
    sources: &'a [Source],
    /// Parsing the whole library would be most of the time that a small build takes, so a file waits for its first use.
    library: &'a [OnceCell<syn::File>],
    /// Which of those files defines each name.
    library_index: FxHashMap<&'a str, usize>,
}

pub struct Item<'a> {
    pub name: String,
    pub span: Span,
    pub syntax: Syntax<'a>,
}

#[derive(Clone, Copy)]
pub enum Syntax<'a> {
    Function(&'a syn::ItemFn),
    Constant(&'a syn::ItemConst),
    Struct(&'a syn::ItemStruct),
    Alias(&'a syn::ItemType),
}

struct File {
    /// The file's name without `.rs`, by which a path can name it as a module.
    stem: String,
    /// Whether it is part of the math library.
    library: bool,
    imports: Imports,
}

impl<'a> Items<'a> {
    /// Lists the items of the user's `files`. `sources` has the text of those, and then that of each file of `library`.
    pub fn collect(
        sources: &'a [Source],
        files: &'a [syn::File],
        library: &'a [OnceCell<syn::File>],
        errors: &mut Vec<Diagnostic>,
    ) -> Self {
        let file = |(index, source): (usize, &Source)| File {
            stem: std::path::Path::new(&source.name).file_stem().unwrap_or_default().to_string_lossy().into(),
            library: index >= files.len(),
            imports: Imports::default(),
        };
        let mut library_index = FxHashMap::default();
        for (position, source) in sources[files.len()..].iter().enumerate() {
            library_index.extend(source.text.lines().filter_map(defines).map(|name| (name, position)));
        }
        let mut items = Items {
            list: Vec::new(),
            files: sources.iter().enumerate().map(file).collect(),
            user_items: FxHashMap::default(),
            library_items: FxHashMap::default(),
            sources,
            library,
            library_index,
        };
        for (index, syntax) in files.iter().enumerate() {
            errors.extend(
                syntax.attrs.iter().filter_map(|attribute| attributes::validate(index, attribute, false).err()),
            );
            errors.extend(syntax.items.iter().filter_map(|item| items.add(index, item).err()));
        }
        items
    }

    /// Adds the items of the library file that defines a name, unless they are there already.
    fn load(&mut self, name: &str) -> Result<(), Diagnostic> {
        let Some(&position) = self.library_index.get(name) else { return Ok(()) };
        if self.library[position].get().is_some() {
            return Ok(());
        }
        let file = self.sources.len() - self.library.len() + position;
        let syntax = crate::front::syntax::parse::parse(file, &self.sources[file].text)?;
        self.library[position].get_or_init(|| syntax).items.iter().try_for_each(|item| self.add(file, item))
    }

    fn add(&mut self, file: usize, item: &'a syn::Item) -> Result<(), Diagnostic> {
        let refuse = |token, what: &str, help: &str| {
            Err(Diagnostic::new(Span::new(file, token), format!("{what} are not supported in declarations")).help(help))
        };
        let written = attributes::of_item(item);
        if written.iter().any(is_for_tests) {
            return Ok(());
        }
        written
            .iter()
            .try_for_each(|attribute| attributes::validate(file, attribute, matches!(item, syn::Item::Fn(_))))?;
        let (ident, syntax) = match item {
            syn::Item::Fn(item) => (&item.sig.ident, Syntax::Function(item)),
            syn::Item::Const(item) => (&item.ident, Syntax::Constant(item)),
            syn::Item::Struct(item) => (&item.ident, Syntax::Struct(item)),
            syn::Item::Type(item) => (&item.ident, Syntax::Alias(item)),
            syn::Item::Use(item) => {
                self.files[file].imports.add(item);
                return Ok(());
            }
            syn::Item::Mod(item) if item.content.is_none() => return Ok(()),
            syn::Item::Mod(item) => {
                return refuse(item.mod_token.span, "inline modules", "move its items out, or to a file of their own");
            }
            syn::Item::Enum(item) => {
                return refuse(item.enum_token.span, "enums", "use integer constants, and `match` on them");
            }
            syn::Item::Impl(item) => {
                return refuse(item.impl_token.span, "`impl` blocks", "write a free function that takes the struct");
            }
            syn::Item::Trait(item) => return refuse(item.trait_token.span, "traits", "write free functions"),
            syn::Item::Static(item) => return refuse(item.static_token.span, "statics", "use `const`"),
            syn::Item::Macro(item) => return refuse(item.mac.bang_token.span, "macros", "write a helper function"),
            other => {
                let error = Diagnostic::new(span_of(file, other), "this item is not supported in declarations");
                return Err(error.help("a file holds `fn`, `const`, `struct`, `type` and `use` items"));
            }
        };
        let library = self.files[file].library;
        let name = name_of(ident);
        let span = Span::new(file, ident.span());
        let by_name = if library { &mut self.library_items } else { &mut self.user_items };
        let namesakes = by_name.entry(name.clone()).or_default();
        if let Some(&first) = namesakes.last().filter(|&&other| self.list[other].span.file == file && name != "_") {
            return Err(defined_twice(&name, span, self.list[first].span));
        }
        namesakes.push(self.list.len());
        self.list.push(Item { name, span, syntax });
        Ok(())
    }

    pub fn is_library(&self, file: usize) -> bool {
        self.files[file].library
    }

    /// The segments of a path, with an imported first name replaced by its full path.
    pub fn expand(&self, file: usize, path: &syn::Path) -> Vec<String> {
        let mut segments: Vec<String> = path.segments.iter().map(|segment| name_of(&segment.ident)).collect();
        self.files[file].imports.expand(&mut segments);
        segments
    }

    pub fn imports(&self, file: usize) -> &Imports {
        &self.files[file].imports
    }

    /// The item that an expanded path means in a file.
    pub fn find(&mut self, path: &[String], span: Span) -> Result<Option<usize>, Diagnostic> {
        let Some((name, modules)) = path.split_last() else { return Ok(None) };
        if self.is_library(span.file) {
            self.load(name)?;
        }
        let file = &self.files[span.file];
        // A path through one of these leads to another crate, and never to an item of these files.
        let foreign = |module: &String| {
            matches!(&**module, "std" | "core" | "consts" | "rowjet_runtime" | "prelude" | "half")
                || crate::base::number::Scalar::named(module).is_some()
        };
        let by_name = if file.library { &self.library_items } else { &self.user_items };
        let Some(namesakes) = by_name.get(name).filter(|_| !modules.iter().any(foreign)) else {
            return Ok(None);
        };
        let file_of = |item: usize| self.list[item].span.file;
        let within = |module: &[String]| {
            namesakes.iter().copied().find(|&item| module.last() == Some(&self.files[file_of(item)].stem))
        };
        let own = || namesakes.iter().copied().find(|&item| file_of(item) == span.file);
        let globbed = || file.imports.globs.iter().find_map(|glob| within(glob));
        // Another file's `sigmoid` or `E` must not capture a name that means something here without it.
        let predefined = || builtins::free_function(name).is_some() || file.imports.standard_constant(path).is_some();
        match (within(modules).or_else(own).or_else(globbed), &**namesakes) {
            (None, _) if !file.library && modules.is_empty() && predefined() => Ok(None),
            (Some(item), _) | (None, &[item]) => Ok(Some(item)),
            _ => {
                let error = Diagnostic::new(span, format!("`{name}` is ambiguous"))
                    .help(format!("name its file: `{}::{name}`", self.files[file_of(namesakes[0])].stem));
                Err(namesakes.iter().fold(error, |error, &item| error.also(self.list[item].span, "it could be this")))
            }
        }
    }

    /// An item of the math library.
    pub fn builtin(&mut self, name: &str) -> Result<Option<usize>, Diagnostic> {
        self.load(name)?;
        Ok(self.library_items.get(name).map(|namesakes| namesakes[0]))
    }

    /// The names of the user's items of some kinds.
    pub fn user_names(&self, wanted: impl Fn(Syntax) -> bool) -> impl Iterator<Item = &str> {
        self.list.iter().filter(move |item| !self.is_library(item.span.file) && wanted(item.syntax)).map(|i| &*i.name)
    }
}

/// The name of the item that starts on a line of formatted Rust.
fn defines(line: &str) -> Option<&str> {
    let mut words = line.starts_with(char::is_alphabetic).then(|| line.split([' ', '(', ':', '<', ';']))?;
    words.find(|word| matches!(*word, "fn" | "const" | "struct" | "type"))?;
    words.find(|word| *word != "fn")
}

pub fn defined_twice(name: &str, second: Span, first: Span) -> Diagnostic {
    Diagnostic::new(second, format!("the name `{name}` is defined multiple times"))
        .label(format!("`{name}` redefined here"))
        .also(first, format!("previous definition of `{name}` here"))
}

fn is_for_tests(attribute: &syn::Attribute) -> bool {
    match &attribute.meta {
        syn::Meta::List(list) => list.path.is_ident("cfg") && list.tokens.to_string() == "test",
        meta => meta.path().is_ident("test"),
    }
}
