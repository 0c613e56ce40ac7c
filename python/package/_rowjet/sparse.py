"""Sparse results as SciPy's matrices. Nothing else needs SciPy."""

from typing import Any

import numpy as np


def csr(fields: dict[str, Any], width: int) -> Any:
    """From offsets, columns and values."""
    from scipy.sparse import csr_array

    offsets = fields["offsets"].view(np.int64)
    return csr_array((fields["values"], fields["columns"].astype(np.int64), offsets), shape=(len(offsets) - 1, width))


def symmetric(fields: dict[str, Any]) -> Any:
    """From the offsets, rows and values of the columns of an upper triangle."""
    from scipy.sparse import csc_array, triu

    offsets = fields["offsets"].view(np.int64)
    size = len(offsets) - 1
    upper = csc_array((fields["values"], fields["rows"].view(np.int64), offsets), shape=(size, size))
    return (upper + triu(upper, k=1).T).tocsc()
