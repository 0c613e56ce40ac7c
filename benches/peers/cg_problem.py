"""The problems of `benches/cg.rs`: a graph's Laplacian plus a small shift, on 2^20 rows.

`ring` is a ring with a chord from every third row to the far side. `hubs` adds 2^17 / (h + 1) spokes to each row h of
the first 1,024, so that rows have from 2 to about 131,000 entries.
"""

import sys

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

ROWS = 1 << 20
SHIFT = 1e-4
CASES = [("ring", 32), ("ring", 1), ("ring", 256), ("hubs", 32), ("hubs", 1)]


def cases() -> list[tuple[str, int]]:
    """Those with a matrix and a width that the command line names. Naming none of either means all."""
    names = [word for word in sys.argv[1:] if not word.isdigit()] or [name for name, _ in CASES]
    widths = [int(word) for word in sys.argv[1:] if word.isdigit()] or [columns for _, columns in CASES]
    return [(name, columns) for name, columns in CASES if name in names and columns in widths]


def matrix(name: str) -> sparse.csr_array:
    rows = np.arange(ROWS)
    edges = [(rows, rows + 1), (rows[::3], rows[::3] + ROWS // 2)]
    for hub in range(1024 if name == "hubs" else 0):
        k = np.arange(ROWS // 8 // (hub + 1))
        edges.append((np.full_like(k, hub), 1024 + 7919 * hub + 8 * k * (hub + 1)))
    i, j = (np.concatenate(ends).astype(np.int32) % ROWS for ends in zip(*edges, strict=True))
    links = sparse.coo_array((np.ones(len(i)), (i, j)), shape=(ROWS, ROWS))
    links = links + links.T
    return sparse.csr_array(sparse.diags_array(links.sum(axis=1) + SHIFT) - links)


def right_hand_side(columns: int) -> NDArray[np.float64]:
    # Rows repeat with the modulus.
    period = np.outer(np.arange(1, 1010), np.arange(1, columns + 1)) % 1009 / 1009 - 0.5
    block: NDArray[np.float64] = period[np.arange(ROWS) % 1009]
    return block
