//! The items of all files, and how a path finds one.
//!
//! An item is visible from every file. Where two files use one name, a file means its own, or the one that its `use`
//! or the path names. The math library has a namespace apart.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;

use super::builtins;
use super::imports::Imports;
use crate::base::diagnostic::{Diagnostic, Source, Span};
use crate::front::standard;
use crate::front::syntax::{attributes, name_of, span_of};

pub struct Items<'a> {
    pub list: Vec<Item<'a>>,
    files: Vec<File>,
    /// The positions in `list` of the user's items of each name.
    user_items: FxHashMap<String, Vec<usize>>,
    /// The same for the items of the math library that have been loaded.
    library_items: FxHashMap<String, Vec<usize>>,
    /// The functions and constants in `impl` blocks that have each name.
    associated: FxHashMap<String, Vec<usize>>,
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
    /// The `impl` block that it is in.
    pub owner: Option<&'a syn::ItemImpl>,
}

#[derive(Clone, Copy)]
pub enum Syntax<'a> {
    Function(FunctionSyntax<'a>),
    Constant(ConstantSyntax<'a>),
    Struct(&'a syn::ItemStruct),
    Enum(&'a syn::ItemEnum),
    Alias(&'a syn::ItemType),
}

/// A free function, or one in an `impl` block.
#[derive(Clone, Copy)]
pub struct FunctionSyntax<'a> {
    pub attrs: &'a [syn::Attribute],
    pub is_public: bool,
    pub signature: &'a syn::Signature,
    pub block: &'a syn::Block,
    /// The type of its `impl` block.
    self_type: Option<&'a syn::Type>,
}

#[derive(Clone, Copy)]
pub struct ConstantSyntax<'a> {
    pub ty: &'a syn::Type,
    pub expr: &'a syn::Expr,
}

/// A parameter as it is declared.
pub struct Input<'a> {
    /// Without its `&` or `&mut`. `None` for a `self` outside any `impl` block.
    pub ty: Option<&'a syn::Type>,
    pub passing: Passing,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Passing {
    Value,
    Shared,
    Mutable,
}

impl<'a> Item<'a> {
    /// The generics of its `impl` block, and then its own.
    pub fn generics(&self) -> Vec<&'a syn::Generics> {
        let own = match self.syntax {
            Syntax::Function(function) => Some(&function.signature.generics),
            Syntax::Struct(item) => Some(&item.generics),
            Syntax::Enum(item) => Some(&item.generics),
            Syntax::Alias(item) => Some(&item.generics),
            Syntax::Constant(_) => None,
        };
        self.owner.map(|owner| &owner.generics).into_iter().chain(own).collect()
    }

    /// The type and const parameters among those.
    pub fn generic_params(&self) -> Vec<GenericParam> {
        let params = self.generics().into_iter().flat_map(|generics| &generics.params);
        let param = |param: &syn::GenericParam| match param {
            syn::GenericParam::Type(param) => Some(GenericParam { name: name_of(&param.ident), is_const: false }),
            syn::GenericParam::Const(param) => Some(GenericParam { name: name_of(&param.ident), is_const: true }),
            syn::GenericParam::Lifetime(_) => None,
        };
        params.filter_map(param).collect()
    }

    /// The name of the trait that its `impl` block is for.
    pub fn trait_name(&self) -> Option<String> {
        self.owner.and_then(trait_of)
    }
}

pub struct GenericParam {
    pub name: String,
    pub is_const: bool,
}

impl Syntax<'_> {
    pub fn is_type(self) -> bool {
        matches!(self, Syntax::Struct(_) | Syntax::Enum(_) | Syntax::Alias(_))
    }
}

impl<'a> FunctionSyntax<'a> {
    pub fn inputs(self) -> Vec<Input<'a>> {
        let passing = |is_mutable: bool| if is_mutable { Passing::Mutable } else { Passing::Shared };
        let typed = |ty: &'a syn::Type| match ty {
            syn::Type::Reference(inner) => {
                Input { ty: Some(&inner.elem), passing: passing(inner.mutability.is_some()) }
            }
            _ => Input { ty: Some(ty), passing: Passing::Value },
        };
        let input = |input: &'a syn::FnArg| match input {
            syn::FnArg::Typed(param) => typed(&param.ty),
            syn::FnArg::Receiver(receiver) => match &receiver.kind {
                syn::ReceiverKind::Typed(_, ty) => typed(ty),
                syn::ReceiverKind::Reference(_, _, mutability) => {
                    Input { ty: self.self_type, passing: passing(mutability.is_some()) }
                }
                _ => Input { ty: self.self_type, passing: Passing::Value },
            },
        };
        self.signature.inputs.iter().map(input).collect()
    }

    pub fn takes_self(self) -> bool {
        matches!(self.signature.inputs.first(), Some(syn::FnArg::Receiver(_)))
    }

    /// Whether its result is a `&mut`, or a closure or an iterator that may hold one.
    pub fn may_return_a_borrow(self) -> bool {
        let syn::ReturnType::Type(_, result) = &self.signature.output else { return false };
        matches!(
            &**result,
            syn::Type::ImplTrait(_) | syn::Type::Reference(syn::TypeReference { mutability: Some(_), .. })
        )
    }
}

struct File {
    /// The file's name without `.rs`, by which a path can name it as a module.
    stem: String,
    /// Whether it is part of the math library or of the standard library.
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
            associated: FxHashMap::default(),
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
        self.library_index.get(name).copied().map_or(Ok(()), |position| self.load_file(position))
    }

    fn load_file(&mut self, position: usize) -> Result<(), Diagnostic> {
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
            syn::Item::Fn(item) => {
                let is_public = matches!(item.vis, syn::Visibility::Public(_));
                let function = FunctionSyntax {
                    attrs: &item.attrs,
                    is_public,
                    signature: &item.sig,
                    block: &item.block,
                    self_type: None,
                };
                (&item.sig.ident, Syntax::Function(function))
            }
            syn::Item::Const(item) => {
                (&item.ident, Syntax::Constant(ConstantSyntax { ty: &item.ty, expr: &item.expr }))
            }
            syn::Item::Enum(item) => (&item.ident, Syntax::Enum(item)),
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
            syn::Item::Impl(item) => return self.add_impl(file, item),
            // A method is found from the type of its receiver, so a trait that only lists methods has nothing to add.
            syn::Item::Trait(item) => {
                let default = item.items.iter().find_map(|member| match member {
                    syn::TraitItem::Fn(function) if function.default.is_some() => Some(function.sig.ident.span()),
                    syn::TraitItem::Const(constant) if constant.default.is_some() => Some(constant.ident.span()),
                    _ => None,
                });
                let help = "write it in each `impl`, or as a generic helper";
                return default.map_or(Ok(()), |name| refuse(name, "defaults in a trait", help));
            }
            syn::Item::Static(item) => return refuse(item.static_token.span, "statics", "use `const`"),
            syn::Item::Macro(item) => return refuse(item.mac.bang_token.span, "macros", "write a helper function"),
            other => {
                let error = Diagnostic::new(span_of(file, other), "this item is not supported in declarations");
                return Err(
                    error.help("a file holds `fn`, `const`, `struct`, `enum`, `type`, `trait`, `impl` and `use` items")
                );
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
        self.list.push(Item { name, span, syntax, owner: None });
        Ok(())
    }

    fn add_impl(&mut self, file: usize, owner: &'a syn::ItemImpl) -> Result<(), Diagnostic> {
        match trait_of(owner).as_deref() {
            // No declaration can print.
            Some("Debug" | "Display") => return Ok(()),
            Some(name @ ("Drop" | "Deref" | "DerefMut" | "Iterator" | "IntoIterator")) => {
                let title = format!("`{name}` cannot be implemented in declarations");
                let error = Diagnostic::new(Span::new(file, owner.impl_token.span), title);
                return Err(error.help("write a method of your own, which may return `impl Iterator`"));
            }
            _ => {}
        }
        for member in &owner.items {
            let (attrs, ident, syntax) = match member {
                syn::ImplItem::Fn(syn::ImplItemFn { attrs, sig: signature, block, .. }) => {
                    let self_type = Some(&*owner.self_ty);
                    let function = FunctionSyntax { attrs, is_public: false, signature, block, self_type };
                    (attrs, &signature.ident, Syntax::Function(function))
                }
                syn::ImplItem::Const(syn::ImplItemConst { attrs, ident, ty, expr, .. }) => {
                    (attrs, ident, Syntax::Constant(ConstantSyntax { ty, expr }))
                }
                syn::ImplItem::Type(_) => continue,
                other => {
                    return Err(Diagnostic::new(span_of(file, other), "this item is not supported in declarations"));
                }
            };
            if attrs.iter().any(is_for_tests) {
                continue;
            }
            let is_function = matches!(syntax, Syntax::Function(_));
            attrs.iter().try_for_each(|attribute| attributes::validate(file, attribute, is_function))?;
            if let Some(row) = attributes::find(attrs, "row").next() {
                let error = Diagnostic::new(span_of(file, row), "a program cannot be in an `impl` block");
                return Err(error.help("write a free function that calls this one"));
            }
            let name = name_of(ident);
            let is_in_this_block = |&&other: &&usize| self.list[other].owner.is_some_and(|it| std::ptr::eq(it, owner));
            if let Some(&earlier) = self.associated.get(&name).and_then(|all| all.last().filter(is_in_this_block)) {
                return Err(defined_twice(&name, Span::new(file, ident.span()), self.list[earlier].span));
            }
            self.associated.entry(name.clone()).or_default().push(self.list.len());
            self.list.push(Item { name, span: Span::new(file, ident.span()), syntax, owner: Some(owner) });
        }
        Ok(())
    }

    /// Whether a file is part of the standard library.
    pub fn is_standard(&self, file: usize) -> bool {
        file >= self.sources.len() - standard::FILE_COUNT
    }

    /// The functions and constants of this name in any `impl` block, the user's first.
    pub fn associated(&mut self, name: &str) -> Result<Vec<usize>, Diagnostic> {
        (self.library.len() - standard::FILE_COUNT..self.library.len()).try_for_each(|file| self.load_file(file))?;
        Ok(self.associated.get(name).cloned().unwrap_or_default())
    }

    /// The items in `impl` blocks, in order.
    pub fn all_associated(&self) -> impl Iterator<Item = usize> {
        (0..self.list.len()).filter(|&item| self.list[item].owner.is_some())
    }

    /// The type or function of the standard library that an expanded path means, if it is one that declarations have.
    pub fn standard(&mut self, path: &[String]) -> Result<Option<usize>, Diagnostic> {
        let path: Vec<&str> = path.iter().map(String::as_str).collect();
        match *path {
            [.., name @ "Option"]
            | [.., "cmp", name @ "Ordering"]
            | [.., "array", name @ "from_fn"]
            | [.., "mem", name @ "replace"]
            | [.., "iter", name @ ("once" | "repeat" | "repeat_n" | "successors" | "zip")] => self.builtin(name),
            _ => Ok(None),
        }
    }

    /// The user's item or the standard library's that an expanded path means in a file.
    pub fn find_any(&mut self, path: &[String], span: Span) -> Result<Option<usize>, Diagnostic> {
        self.find(path, span)?.map_or_else(|| self.standard(path), |item| Ok(Some(item)))
    }

    /// Whether a file is one of those in the math library that hold `grad`, roots and integrals.
    pub fn is_solver(&self, file: usize) -> bool {
        self.is_library(file) && self.sources[file].name.contains("/solvers/")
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
        let predefined =
            || builtins::is_free_function(name) || name == "Option" || file.imports.standard_constant(path).is_some();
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
        let is_listed =
            move |item: &&Item| !self.is_library(item.span.file) && item.owner.is_none() && wanted(item.syntax);
        self.list.iter().filter(is_listed).map(|item| &*item.name)
    }
}

/// The name of the item that starts on a line of formatted Rust.
fn defines(line: &str) -> Option<&str> {
    let mut words = line.starts_with(char::is_alphabetic).then(|| line.split([' ', '(', ':', '<', ';']))?;
    words.find(|word| matches!(*word, "fn" | "const" | "struct" | "enum" | "type"))?;
    words.find(|word| *word != "fn")
}

fn trait_of(block: &syn::ItemImpl) -> Option<String> {
    let (path, _) = block.trait_.as_ref()?;
    path.segments.last().map(|last| name_of(&last.ident))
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
