"""The Python half of an extension module that rowjet made. It is the same for all programs.

The extension module imports this, and `install` fills it in. Nothing here is meant to be imported by name.
"""

from types import ModuleType
from typing import Any

from . import public
from .description import ProgramDescription, python_names
from .programs import make_program


def install(module: ModuleType, descriptions: list[dict[str, Any]]) -> None:
    """Gives a module its programs, the dictionary `programs`, and everything in `public`."""
    described = [ProgramDescription.from_rust(fields) for fields in descriptions]
    shared = [*public.__all__, "programs"]
    names = python_names([program.name for program in described], shared)
    programs = {it.name: make_program(it, module.__name__, name) for it, name in zip(described, names, strict=False)}
    members = [*programs.values(), *(getattr(public, name) for name in public.__all__), programs]
    # A program such as `not` is also there by its own name, for `getattr`.
    exported = programs | dict(zip(names, members, strict=True))
    vars(module).update(exported, __all__=[*getattr(module, "__all__", []), *exported])
    module.__doc__ = module.__doc__ or f"Row programs, with the same bits on CPU and GPU: {', '.join(programs)}."
