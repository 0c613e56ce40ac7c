"""The file in `stored/` was written by version 1, and must always be read."""

import pickle
import pickletools
from pathlib import Path
from typing import Any

import kinds
import numpy as np
import pytest
from numpy.testing import assert_allclose

STORED = Path(__file__).parent / "stored/version_1.pickle"


def samples() -> list[Any]:
    """What the file holds: results, a part and a solution."""
    model = kinds.counts.model(eta=kinds.free(0), count=[1, 2, 6])
    return [
        kinds.counts.order2(eta=0, count=[1, 2]),
        kinds.counts.order2_part(eta=0, count=[1, 2], first_row=1),
        model.fit(tolerance=1e-10),
    ]


@pytest.mark.parametrize("read", [STORED.read_bytes, lambda: pickle.dumps(samples())])
def test_version_1_is_read(read: Any) -> None:
    results, part, solution = pickle.loads(read())
    assert (results.gradient(0).tolist(), results.hessian(0, 0).tolist()) == ([0, -1], [1, 1])
    whole = (kinds.counts.order2_part(eta=0, count=[4], first_row=0) + part).finish(3)
    assert (whole.value, whole.gradient(0)) == (3, -4)
    assert solution.converged and solution.names == ["eta"]
    assert_allclose([solution.coefficients, solution.standard_errors], [[np.log(3)], [1 / 3]])
    assert all(isinstance(it.placement, kinds.Placement) for it in (results, part, solution))


def test_a_pickle_names_no_class_of_ours_but_its_own() -> None:
    texts = [text for _, text, _ in pickletools.genops(pickle.dumps(samples())) if isinstance(text, str)]
    modules = [text.removeprefix("kinds._rowjet.") for text in texts if text.startswith("kinds.")]
    assert modules == ["results", "parts", "fitting"]


def test_a_later_version_is_refused() -> None:
    for sample in samples():
        with pytest.raises(kinds.ArgumentError, match="version 2 of its format"):
            sample.__setstate__(sample.__getstate__() | {"version": 2})


def test_a_damaged_part_is_refused() -> None:
    _, part, _ = pickle.loads(STORED.read_bytes().replace(b"all rows", b"all ROWS"))
    with pytest.raises(kinds.ArgumentError, match="checksum"):
        part.finish(3)


def test_a_model_says_why_it_is_not_pickled() -> None:
    with pytest.raises(TypeError, match="borrows its arrays"):
        pickle.dumps(kinds.counts.model(eta=kinds.free(0), count=1))
