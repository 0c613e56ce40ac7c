"""Reads a Rust crate's tree of modules, and finds the modules that each path in its code reaches."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import tree_sitter_rust
from tree_sitter import Language, Node, Parser

# The names in a path: `crate::graph::Node` is ("crate", "graph", "Node").
Segments: TypeAlias = tuple[str, ...]

PARSER = Parser(Language(tree_sitter_rust.language()))
COMMENTS = {"line_comment", "block_comment"}
NAMES = {"identifier", "type_identifier", "crate", "super", "self"}
# The tokens in these macros are text for some other crate, as a string would be.
QUOTING_MACROS = {"quote", "quote_spanned", "parse_quote", "stringify"}
TEST_ONLY = re.compile(r"#\[cfg\((test|all\(test,.*\))\)\]")
# This matches `#[path = ".."]`, and the same inside `cfg_attr`.
PATH_ATTRIBUTE = re.compile(r'\bpath="([^"]+)"')


class UnreadableError(Exception):
    """A source file is missing, or the parser does not understand it."""


@dataclass(frozen=True)
class Mention:
    """A path, and where it is written."""

    segments: Segments
    file: Path
    line: int


@dataclass(eq=False)
class Module:
    # The names that lead to it from the crate's root, which has none.
    path: Segments
    parent: Module | None
    children: dict[str, Module] = field(default_factory=dict)
    # Whether any child has a file of its own.
    is_folder: bool = False
    # The names of its functions, types, constants and so on.
    defined: set[str] = field(default_factory=set)
    # What `use` binds each name to. Two functions may import different things under one name.
    imports: dict[str, list[Segments]] = field(default_factory=dict)
    # The paths before each `::*`.
    globs: list[Segments] = field(default_factory=list)
    mentions: list[Mention] = field(default_factory=list)

    def root(self) -> Module:
        return self.parent.root() if self.parent else self

    def descendants(self) -> Iterator[Module]:
        """This module and all inside it."""
        yield self
        for child in self.children.values():
            yield from child.descendants()


def read_crate(root_file: Path) -> Module:
    """The crate whose lib.rs or main.rs this is, without what is compiled only for tests."""
    root = Module((), None)
    read_file(root, root_file, root_file.parent)
    return root


def read_file(module: Module, file: Path, folder: Path) -> None:
    """Adds a file's items to a module. `folder` holds the files of the module's children."""
    syntax = PARSER.parse(file.read_bytes()).root_node
    if syntax.has_error:
        raise UnreadableError(f"{file}:{first_error(syntax).start_point.row + 1}: tree-sitter cannot parse this")
    read_items(module, syntax, file, folder)


def first_error(node: Node) -> Node:
    return next((first_error(child) for child in node.children if child.has_error), node)


def read_items(module: Module, items: Node, file: Path, folder: Path) -> None:
    # The grammar makes an attribute a sibling of its item.
    attributes: list[str] = []
    for item in items.named_children:
        if item.type in COMMENTS:
            continue
        if item.type == "attribute_item":
            attributes.append("".join(text(item).split()))
            continue
        if not any(TEST_ONLY.fullmatch(attribute) for attribute in attributes):
            if item.type == "mod_item":
                read_child(module, item, attributes, file, folder)
            else:
                read_item(module, item, file)
        attributes = []


def read_child(parent: Module, item: Node, attributes: list[str], file: Path, folder: Path) -> None:
    """Reads a `mod` item. If `cfg` chooses between several files for it, the module has the items of all."""
    name = text(child_of(item, "name"))
    module = parent.children.setdefault(name, Module((*parent.path, name), parent))
    body = item.child_by_field_name("body")
    if body:
        read_items(module, body, file, folder / name)
        return
    parent.is_folder = True
    chosen = [file.parent / path for attribute in attributes for path in PATH_ATTRIBUTE.findall(attribute)]
    is_always_chosen = any(attribute.startswith("#[path=") for attribute in attributes)
    usual = [] if is_always_chosen else [folder / f"{name}.rs", folder / name / "mod.rs"]
    found = [candidate for candidate in chosen + usual if candidate.is_file()]
    if not found:
        raise UnreadableError(f"{file}:{item.start_point.row + 1}: there is no file for `mod {name}`")
    for candidate in found:
        read_file(module, candidate, candidate.parent if candidate in chosen else folder / name)


def read_item(module: Module, item: Node, file: Path) -> None:
    """Notes the name that an item defines, and every path in it."""
    name = item.child_by_field_name("name")
    if name:
        module.defined.add(text(name))
    # Paths are found among tokens, because the arguments of a macro have no other structure.
    tokens = []
    for token in tokens_of(item):
        if token.type == "use_declaration":
            read_use(module, child_of(token, "argument"), (), file)
        tokens.append(token)
    for start, token in enumerate(tokens):
        if start == 0 or tokens[start - 1].type != "::":
            segments = path_at(tokens, start)
            # A lone name in lower case is most likely a variable.
            if len(segments) > 1 or (segments and segments[0][0].isupper()):
                module.mentions.append(Mention(segments, file, token.start_point.row + 1))


def tokens_of(node: Node) -> Iterator[Node]:
    """The tokens of some code, without comments. A `use` item or a quoting macro counts as one."""
    pending = [node]
    while pending:
        node = pending.pop()
        if node.type in COMMENTS:
            continue
        is_quoted = node.type == "macro_invocation" and text(child_of(node, "macro")).split("::")[-1] in QUOTING_MACROS
        if is_quoted or node.type == "use_declaration" or not node.children:
            yield node
        else:
            pending.extend(reversed(node.children))


def path_at(tokens: list[Node], position: int) -> Segments:
    """The names joined by `::` that start at a token. `$crate` starts none: a macro's paths are its caller's."""
    names = []
    while position < len(tokens) and tokens[position].type in NAMES:
        names.append(text(tokens[position]))
        if position + 1 == len(tokens) or tokens[position + 1].type != "::":
            break
        position += 2
    return tuple(names)


def read_use(module: Module, tree: Node, prefix: Segments, file: Path) -> None:
    """Reads a `use` tree that stands inside groups whose paths make up `prefix`."""
    if tree.type in COMMENTS:
        return
    if tree.type == "use_list":
        for branch in tree.named_children:
            read_use(module, branch, prefix, file)
        return
    if tree.type == "scoped_use_list":
        path = tree.child_by_field_name("path")
        read_use(module, child_of(tree, "list"), prefix + (segments_of(path) if path else ("",)), file)
        return
    segments = prefix + segments_of(child_of(tree, "path") if tree.type == "use_as_clause" else tree)
    if len(segments) > 1 and segments[-1] in ("*", "self"):
        segments = segments[:-1]
    if tree.type == "use_wildcard":
        module.globs.append(segments)
    else:
        alias = tree.child_by_field_name("alias")
        module.imports.setdefault(text(alias) if alias else segments[-1], []).append(segments)
    module.mentions.append(Mention(segments, file, tree.start_point.row + 1))


def segments_of(path: Node) -> Segments:
    """The names in a path. One that starts with `::` gets an empty first name, which no module has."""
    return tuple(name.strip() for name in text(path).split("::"))


def text(node: Node) -> str:
    return (node.text or b"").decode()


def child_of(node: Node, name: str) -> Node:
    child = node.child_by_field_name(name)
    assert child, f"the grammar gives every {node.type} a {name}"
    return child


@dataclass(frozen=True)
class Meaning:
    """What a name stands for: a module, or an item in one."""

    module: Module
    is_item: bool


# The lookups in progress, each a module and a name. Imports may lead in a circle, as two globs of each other do.
Lookups: TypeAlias = frozenset[tuple[Module, str]]


def reached(module: Module, segments: Segments) -> set[Module]:
    """The modules that a path written in `module` names, and the one in which its item is really defined."""
    prefixes = (segments[:length] for length in range(1, len(segments) + 1))
    return {meaning.module for prefix in prefixes for meaning in resolve(module, prefix, frozenset())}


def resolve(module: Module, segments: Segments, active: Lookups) -> set[Meaning]:
    """What a path may mean. It is empty for a path into another crate."""
    meanings = {Meaning(module, is_item=False)}
    for name in segments:
        items = {meaning for meaning in meanings if meaning.is_item}
        inside = (look_up(meaning.module, name, active) for meaning in meanings - items)
        meanings = items.union(*inside)
    return meanings


def look_up(module: Module, name: str, active: Lookups) -> set[Meaning]:
    """What a name may mean in a module, following its imports."""
    keywords = {"crate": module.root(), "self": module, "super": module.parent or module}
    if name in keywords:
        return {Meaning(keywords[name], is_item=False)}
    meanings = set()
    if name in module.children:
        meanings.add(Meaning(module.children[name], is_item=False))
    if name in module.defined:
        meanings.add(Meaning(module, is_item=True))
    if (module, name) in active:
        return meanings
    active |= {(module, name)}
    for path in module.imports.get(name, []):
        meanings |= resolve(module, path, active)
    # Any other meaning of a name hides those that a glob brings.
    if not meanings and name not in module.imports:
        for glob in module.globs:
            sources = (meaning.module for meaning in resolve(module, glob, active) if not meaning.is_item)
            meanings = meanings.union(*(look_up(source, name, active) for source in sources))
    return meanings
