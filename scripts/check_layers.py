"""Checks that the modules of each published crate form layers, with no cycle between them.

The top-level modules of a crate must form no cycle, and nor may the sub-folders of any folder. The files directly in a
folder may use each other and its sub-folders, and a sub-folder may use its parent's own files.
"""

import argparse
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

from rust_modules import Mention, Module, UnreadableError, reached, read_crate
from workspace import published

# The kinds of Cargo target that users get. Tests, examples and benchmarks are left out.
SHIPPED_KINDS = {"lib", "proc-macro", "bin"}
# How many paths are shown for each step of a cycle.
MENTIONS_SHOWN = 3


@dataclass
class Folder:
    """The modules of one folder that must form no cycle."""

    module: Module
    # For each of them, the others that it uses, with the paths that do so.
    uses: dict[str, dict[str, list[Mention]]] = field(default_factory=dict)

    def name(self) -> str:
        return "::".join(("crate", *self.module.path))


@dataclass
class Layering:
    # The modules of each layer, lowest first. Where there are cycles, one step of each is left out of account.
    layers: list[list[str]]
    # In a cycle each module uses the next, and the last is the first again.
    cycles: list[list[str]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--show", action="store_true", help="print each crate's layers, and what each module uses")
    show = parser.parse_args().show
    errors = []
    for package in published():
        for target in package["targets"]:
            if SHIPPED_KINDS.isdisjoint(target["kind"]):
                continue
            root_file = Path(target["src_path"])
            title = f"{package['name']} ({os.path.relpath(root_file)})"
            try:
                folders = read_folders(root_file)
            except UnreadableError as error:
                errors.append(f"error: {title}: {error}")
                continue
            errors += [f"error: {title}: {cycle}" for folder in folders for cycle in describe_cycles(folder)]
            if show:
                print(title, *(line for folder in folders for line in describe_layers(folder)), sep="\n")
    if errors:
        sys.exit("\n\n".join(errors))


def read_folders(root_file: Path) -> list[Folder]:
    """The top level of a crate, and then each of its folders."""
    root = read_crate(root_file)
    folders = {}
    for module in root.descendants():
        members = [name for name, child in module.children.items() if module is root or child.is_folder]
        if members:
            folders[module.path] = Folder(module, {name: {} for name in members})
    for user in root.descendants():
        for mention in user.mentions:
            for used in reached(user, mention.segments):
                # A use matters in the one folder where the paths to the two modules part.
                for depth, (source, target) in enumerate(zip(user.path, used.path, strict=False)):
                    if source != target:
                        note_use(folders.get(user.path[:depth]), source, target, mention)
                        break
    return list(folders.values())


def note_use(folder: Folder | None, source: str, target: str, mention: Mention) -> None:
    if folder and source in folder.uses and target in folder.uses:
        mentions = folder.uses[source].setdefault(target, [])
        if mention not in mentions:
            mentions.append(mention)


def arrange(folder: Folder) -> Layering:
    """Sorts a folder's modules into layers. Each cycle is cut at its least used step, so that the next is found too."""
    graph = {name: sorted(used) for name, used in sorted(folder.uses.items())}
    cycles = []
    while True:
        sorter = TopologicalSorter(graph)
        try:
            sorter.prepare()
            break
        except CycleError as error:
            # graphlib lists each module before the one that uses it.
            cycle = error.args[1][::-1]
        cycles.append(cycle)
        source, target = min(pairwise(cycle), key=lambda step: len(folder.uses[step[0]][step[1]]))
        graph[source].remove(target)
    layers = []
    while sorter.is_active():
        layers.append(sorted(sorter.get_ready()))
        sorter.done(*layers[-1])
    return Layering(layers, cycles)


def describe_cycles(folder: Folder) -> Iterator[str]:
    for cycle in arrange(folder).cycles:
        lines = [f"a cycle in `{folder.name()}`: {' -> '.join(cycle)}"]
        for source, target in pairwise(cycle):
            mentions = folder.uses[source][target]
            lines.append(f"  {source} uses {target}")
            for mention in mentions[:MENTIONS_SHOWN]:
                lines.append(f"    {os.path.relpath(mention.file)}:{mention.line}: {'::'.join(mention.segments)}")
            if len(mentions) > MENTIONS_SHOWN:
                lines.append(f"    and {len(mentions) - MENTIONS_SHOWN} more")
        yield "\n".join(lines)


def describe_layers(folder: Folder) -> Iterator[str]:
    yield f"  {folder.name()}"
    for number, layer in enumerate(arrange(folder).layers, start=1):
        for name in layer:
            used = ", ".join(sorted(folder.uses[name]))
            yield f"    {number} {name}: {used}" if used else f"    {number} {name}"


if __name__ == "__main__":
    main()
