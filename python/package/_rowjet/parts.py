"""Partial results, which join to the bits of the whole."""

from dataclasses import dataclass

from . import dlpack
from ._native import finish_reduction, join
from .devices import whole_number
from .results import Layout, Results


@dataclass(frozen=True, repr=False)
class Part:
    """The reduction of some of the rows. It can be pickled, and `a + b` joins two, in any order."""

    _bytes: bytes
    _layout: Layout
    placement: str

    def __add__(self, other: "Part") -> "Part":
        if not isinstance(other, Part):
            return NotImplemented
        return Part(join(self._bytes, [other._bytes]), self._layout, self.placement)

    def finish(self, rows: int) -> Results:
        """What the `_reduced` method gives for a whole of so many rows. It is an error if any is missing."""
        named = finish_reduction(self._bytes, whole_number("finish", "rows", rows))
        arrays = [dlpack.give(named[field.name], field.element, None)[()] for field in self._layout.fields]
        return Results(self._layout, arrays, self.placement)
