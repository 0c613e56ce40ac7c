"""Partial results, which join to the bits of the whole."""

from typing import Literal

from . import dlpack, pickles
from ._native import finish_reduction, join
from .devices import Placement, whole_number
from .results import Layout, Results


class Part:
    """The reduction of some of the rows. It can be pickled, and `a + b` or `sum(parts)` joins them, in any order."""

    def __init__(self, serialised: bytes, layout: Layout, placement: str) -> None:
        self._bytes = serialised
        self._layout = layout
        self.placement = Placement(placement)

    def __add__(self, other: "Part") -> "Part":
        if not isinstance(other, Part):
            return NotImplemented
        return Part(join(self._bytes, [other._bytes]), self._layout, self.placement)

    def __radd__(self, other: Literal[0]) -> "Part":
        """`sum` starts from 0."""
        return self if type(other) is int and other == 0 else NotImplemented

    def finish(self, rows: int) -> Results:
        """What the `_reduced` method gives for a whole of so many rows. It is an error if any is missing."""
        named = finish_reduction(self._bytes, whole_number("finish", "rows", rows))
        arrays = [dlpack.give(named[field.name], field.element, None)[()] for field in self._layout.fields]
        return Results(self._layout, arrays, self.placement)

    def __repr__(self) -> str:
        return f"<part of {', '.join(self._layout.names)}>"

    def __getstate__(self) -> pickles.State:
        return pickles.with_version(bytes=self._bytes, layout=self._layout.stored(), placement=str(self.placement))

    def __setstate__(self, state: pickles.State) -> None:
        fields = pickles.fields_of(state)
        Part.__init__(self, fields["bytes"], Layout.of_stored(fields["layout"]), fields["placement"])
