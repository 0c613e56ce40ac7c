"""The state in the pickles that later releases read: those of results, parts and solutions.

Such a pickle names its own class, and otherwise holds only arrays and Python's own values. A change to what it holds
needs a new version.
"""

from typing import Any, TypeAlias

from .errors import ArgumentError

VERSION = 1

State: TypeAlias = dict[str, Any]


def with_version(**fields: Any) -> State:
    return {"version": VERSION, "fields": fields}


def fields_of(state: State) -> dict[str, Any]:
    """What `with_version` was given."""
    found = state.get("version")
    if found != VERSION:
        text = f"the pickle is in version {found} of its format, and this release reads version {VERSION}"
        raise ArgumentError(text, "Version", {"argument": None, "found": found, "supported": VERSION})
    fields: dict[str, Any] = state["fields"]
    return fields
