"""What a call gives, and reading its blocks of derivatives."""

import itertools
import operator
import sys
from collections.abc import Callable
from dataclasses import asdict
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from . import dlpack, pickles
from .description import Field, python_names
from .devices import Placement


class Layout:
    """The fields of one method's results, with their names in Python."""

    def __init__(self, fields: list[Field]) -> None:
        self.fields = fields
        *self.names, self.placement = python_names([field.name for field in fields], ["placement"])

    def stored(self) -> list[dict[str, Any]]:
        """What a pickle holds of it."""
        return [asdict(field) for field in self.fields]

    @staticmethod
    def of_stored(fields: list[dict[str, Any]]) -> "Layout":
        return Layout([Field(**field) for field in fields])


class Results:
    """The arrays that a call gives, as attributes with the names of the Rust fields, and `placement`.

    A block of derivatives, such as `hessian`, is an array with a column for each distinct entry that is not always
    zero. `hessian(i, j)` is any one entry, and `dense_hessian()` is them all.
    """

    __slots__ = ("__dict__", "__layout")

    def __init__(self, layout: Layout, arrays: list[Any], placement: str) -> None:
        self.__layout = layout
        attributes = vars(self)
        for name, field, array in zip(layout.names, layout.fields, arrays, strict=True):
            attributes[name] = array if field.rank is None else _block(array, field)
        attributes[layout.placement] = Placement(placement)

    if TYPE_CHECKING:
        placement: Placement

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_"):
            for field in self.__layout.fields:
                if field.rank is not None and name == f"dense_{field.name}":
                    return partial(_dense, _plain(vars(self)[field.name]), field)
                if field.rank is None and field.entries is not None and f"{name}s" == field.name:
                    return partial(_chosen, vars(self)[field.name], field)
        raise AttributeError(f"these results have no `{name}`; they have {', '.join(vars(self))}")

    def __repr__(self) -> str:
        return f"Results({', '.join(f'{name}={_plain(value)!r}' for name, value in vars(self).items())})"

    def __getstate__(self) -> pickles.State:
        layout = self.__layout
        arrays = [_plain(vars(self)[name]) for name in layout.names]
        return pickles.with_version(layout=layout.stored(), arrays=arrays, placement=str(vars(self)[layout.placement]))

    def __setstate__(self, state: pickles.State) -> None:
        fields = pickles.fields_of(state)
        Results.__init__(self, Layout.of_stored(fields["layout"]), fields["arrays"], fields["placement"])


def arrays_of(results: Results) -> dict[str, Any]:
    """The array of each field, by its name in Python."""
    return {name: _plain(value) for name, value in vars(results).items() if not isinstance(value, Placement)}


class Block(np.ndarray[Any, np.dtype[Any]]):
    """A block of derivatives: an array of shape [batch.., columns], which can be called with the indices of an entry.

    Whatever is computed from it is an ordinary array.
    """

    _field: Field

    @property
    def entries(self) -> list[tuple[int, ...]]:
        """The indices of the entry in each column."""
        return list(_field_of(self).columns)

    def __call__(self, *indices: int) -> Any:
        """One entry for every row, which is zero if it is not stored."""
        return _entry(_plain(self), _field_of(self), indices)

    def __getitem__(self, key: Any) -> Any:
        return self.view(np.ndarray)[key]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array.view(np.ndarray)

    def __reduce__(self) -> Any:
        return self.view(np.ndarray).__reduce__()


class JaxBlock:
    """A block whose library allows no subclass. `array` is the block itself."""

    def __init__(self, array: Any, field: Field) -> None:
        self.array = array
        self._field = field

    entries = Block.entries
    __call__ = Block.__call__

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("array"), name)

    def __getitem__(self, key: Any) -> Any:
        return self.array[key]

    def __jax_array__(self) -> Any:
        return self.array


def _block(array: Any, field: Field) -> Any:
    if isinstance(array, np.ndarray):
        block = array.view(Block)
    elif (library := dlpack.library_of(array)) in ("torch", "cupy"):
        block = _subclass_view(library)(array)
    else:
        return array if field.rank == 1 else JaxBlock(array, field)
    block._field = field
    return block


@cache
def _subclass_view(library: str) -> Callable[[Any], Any]:
    """Views an array of PyTorch or CuPy as a subclass that can be called."""
    module = sys.modules[library]
    members = {"__call__": Block.__call__, "entries": Block.entries, "__doc__": Block.__doc__}
    if library == "torch":
        # With this, what is computed from a block is a plain tensor, as it is from a `Parameter`.
        members["__torch_function__"] = module.nn.Parameter.__torch_function__
        members["_plain"] = lambda block: block.as_subclass(module.Tensor)
        return operator.methodcaller("as_subclass", type("Block", (module.Tensor,), members))
    members["_plain"] = lambda block: block.view(type=module.ndarray)
    return operator.methodcaller("view", type=type("Block", (module.ndarray,), members))


def _field_of(block: Any) -> Field:
    if "_field" not in vars(block):
        raise TypeError("this array was made from a block of derivatives, and no longer knows its entries")
    field: Field = block._field
    return field


def _plain(array: Any) -> Any:
    if isinstance(array, Block):
        return array.view(np.ndarray)
    if isinstance(array, JaxBlock):
        return array.array
    return array._plain() if hasattr(array, "_plain") else array


def _column(field: Field, indices: tuple[int, ...]) -> int | None:
    first_variable = int(field.has_outputs)
    return field.columns.get((*indices[:first_variable], *sorted(indices[first_variable:])))


def _zeros(block: Any) -> Any:
    """A zero for each row, in the block's own library and on its device."""
    return block[..., :0].sum(-1)


def _entry(block: Any, field: Field, indices: tuple[int, ...]) -> Any:
    shape = field.tensor_shape or []
    is_within = (0 <= operator.index(index) < extent for index, extent in zip(indices, shape, strict=True))
    if len(indices) != len(shape) or not all(is_within):
        raise IndexError(f"`{field.name}` has no entry {indices}: its shape is {tuple(shape)}")
    column = _column(field, indices)
    return _zeros(block) if column is None else block[..., column][()]


def _chosen(block: Any, field: Field, *indices: int) -> Any:
    """One of the chosen partials, or None if it was not chosen or is always zero."""
    column = _column(field, indices)
    return None if column is None else block[..., column][()]


def _dense(block: Any, field: Field) -> Any:
    """Every entry, with the axes of the rows first."""
    shape = field.tensor_shape or []
    columns = (_column(field, entry) for entry in itertools.product(*map(range, shape)))
    positions = np.array([len(field.columns) if column is None else column for column in columns]).reshape(shape)
    module = sys.modules[dlpack.library_of(block) or "numpy"]
    return module.concatenate([block, _zeros(block)[..., None]], axis=-1)[..., positions]
