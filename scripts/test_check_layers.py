"""check_layers.py on small made-up crates."""

import tempfile
import unittest
from pathlib import Path

from check_layers import Folder, arrange, describe_cycles, describe_layers, read_folders
from rust_modules import UnreadableError


def read(files: dict[str, str]) -> list[Folder]:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            file = Path(folder, name)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
        return read_folders(Path(folder, "lib.rs"))


def cycles(files: dict[str, str]) -> list[set[str]]:
    return [set(cycle) for folder in read(files) for cycle in arrange(folder).cycles]


def low_and_high(low: str, root: str = "") -> dict[str, str]:
    """A crate in which `high` uses `low`, so that there is a cycle if the text `low` uses `high`."""
    return {
        "lib.rs": f"mod high; mod low; {root}",
        "high.rs": "use crate::low::Low; pub struct High; pub fn make() {}",
        "low.rs": f"pub struct Low; {low}",
    }


class Paths(unittest.TestCase):
    def test_every_spelling_of_a_use_is_seen(self) -> None:
        for low in [
            "use crate::high::High;",
            "use crate::{high::{self as other}, low::Low as Same};",
            "use {std::fmt, super::high::*};",
            "fn f() { use crate::high; }",
            "fn f() { crate::high::make() }",
            "fn f(_: Vec<super::high::High>) {}",
            "fn f() { self::super::high::make() }",
            "fn f() { assert!(matches!(0, crate::high::High)); }",
            "mod inner { fn f() { super::super::high::make() } }",
            "#[cfg(not(test))] use crate::high::High;",
            "#[cfg(test)] mod tests {} use crate::high::High;",
        ]:
            with self.subTest(low):
                self.assertEqual(cycles(low_and_high(low)), [{"high", "low"}])

    def test_names_are_followed_through_the_root(self) -> None:
        for root, low in [
            ("pub use high::High;", "use crate::High;"),
            ("pub use self::high::{High as Tall};", "fn f(_: crate::Tall) {}"),
            ("pub use high::*;", "fn f() { crate::make() }"),
            ("pub use high::High;", "use super::*; fn f(_: High) {}"),
            ("pub mod prelude { pub use crate::high::High; }", "use crate::prelude::High;"),
        ]:
            with self.subTest(low):
                found = cycles(low_and_high(low, root))
                self.assertTrue(found and all({"high", "low"} <= cycle for cycle in found), found)

    def test_what_is_not_a_use_is_ignored(self) -> None:
        for low in [
            "// crate::high::High\n/* crate::high::High */",
            "/// [`crate::high::High`]\nfn f() {}",
            'fn f() { println!("crate::high::High {}", r#"crate::high::make()"#); }',
            "fn f() { quote! { crate::high::High }; }",
            "#[cfg(test)]\n/// Tests.\nmod tests { use crate::high::High; }",
            "#[cfg(test)] mod in_a_file_that_is_never_read;",
            "use other_crate::high::High; fn f() { ::high::make() }",
            "use super::*; struct High; fn f(high: High) {}",
        ]:
            with self.subTest(low):
                self.assertEqual(cycles(low_and_high(low, "pub use high::*;")), [])

    def test_each_file_that_cfg_may_choose_is_read(self) -> None:
        files = low_and_high("") | {"absent.rs": "use crate::high::High;"}
        files["lib.rs"] = 'mod high; #[cfg_attr(not(feature = "x"), path = "absent.rs")] mod low;'
        self.assertEqual(cycles(files), [{"high", "low"}])

    def test_what_cannot_be_read_is_an_error(self) -> None:
        with self.assertRaisesRegex(UnreadableError, "lib.rs:1: there is no file for `mod lost`"):
            read({"lib.rs": "mod lost;"})
        with self.assertRaisesRegex(UnreadableError, "lib.rs:2: tree-sitter cannot parse this"):
            read({"lib.rs": "fn f() {}\nfn g( {}"})


# Every kind of use that is allowed inside a folder.
ALLOWED = {
    "lib.rs": "mod top;",
    "top/mod.rs": "mod a; mod b; mod x; mod y; use b::inner::B;",
    "top/x.rs": "use super::{a::inner::A, y::Y}; pub struct X;",
    "top/y.rs": "use super::x::X; pub struct Y;",
    "top/a/mod.rs": "pub mod inner; use super::x::X;",
    "top/a/inner.rs": "pub struct A;",
    "top/b.rs": "pub mod inner;",
    "top/b/inner.rs": "use crate::top::a::inner::A; pub struct B;",
}


class Folders(unittest.TestCase):
    def test_files_in_a_folder_are_free(self) -> None:
        self.assertEqual(cycles(ALLOWED), [])

    def test_sub_folders_are_not(self) -> None:
        for use in ["use crate::top::b::inner::B;", "use super::super::B;"]:
            with self.subTest(use):
                self.assertEqual(cycles(ALLOWED | {"top/a/inner.rs": f"{use} pub struct A;"}), [{"a", "b"}])


class Reports(unittest.TestCase):
    def test_a_cycle_names_its_files_and_paths(self) -> None:
        [report] = describe_cycles(read(low_and_high("\nuse crate::High;", "pub use high::High;"))[0])
        self.assertRegex(report, r"high uses low\n.*high.rs:1: crate::low::Low")
        self.assertRegex(report, r"low uses high\n.*low.rs:2: crate::High")

    def test_separate_cycles_are_all_found(self) -> None:
        uses = {"a": "b", "b": "c", "c": "a", "d": "e", "e": "d"}
        root = "".join(f"mod {source} {{ use crate::{target}; }}" for source, target in uses.items())
        self.assertCountEqual(cycles({"lib.rs": root}), [{"a", "b", "c"}, {"d", "e"}])

    def test_layers_are_shown_lowest_first(self) -> None:
        lines = describe_layers(read(low_and_high(""))[0])
        self.assertEqual(list(lines), ["  crate", "    1 low", "    2 high: low"])
