"""Models over partitions have the bits of one process."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import dask.dataframe as dd
import kinds
import numpy as np
import pandas as pd
import pytest
import rowjet
import support
from clusters import assert_same_fit, cluster, kill_a_worker, read_row_groups, read_whole, weibull, write_files
from support import assert_same_bits

FRAME = pd.DataFrame(support.lifetimes(5000))
AT = [0.5, 0.1, 0.2, -0.1]


@pytest.fixture
def in_process() -> Iterator[None]:
    with dask.config.set(scheduler="synchronous"):
        yield


def cut(frame: Any, ends: list[int]) -> Any:
    return dd.from_map(lambda start, end: frame.iloc[start:end], [0, *ends], [*ends, len(frame)], meta=frame.iloc[:0])


def assert_same_passes(found: Any, expected: Any) -> None:
    assert found.rows == expected.rows
    assert_same_bits(found.order0(AT).value, expected.order0(AT).value)
    assert_same_bits(found.order2(AT).hessian, expected.order2(AT).hessian)
    assert_same_bits(found.hessian_vector(AT, AT).product, expected.hessian_vector(AT, AT).product)


@pytest.mark.parametrize(
    "ends", [[], [1024, 3072], [0, 1, 1, 700, 1023, 1025, 4999, 5000], list(range(100, 5000, 250))]
)
def test_partitions_of_any_length(in_process: None, ends: list[int]) -> None:
    assert_same_passes(weibull(cut(FRAME, ends)), weibull(FRAME))


def test_arrays_series_and_delayed_partitions(in_process: None) -> None:
    x = np.column_stack([np.ones(len(FRAME)), FRAME.age, FRAME.treated])
    log_time, event = (
        da.from_array(FRAME[name].to_numpy(), rows) for name, rows in [("log_time", 999), ("event", 2000)]
    )
    last = rowjet.free(3)
    model = rowjet.weibull.model(
        eta=rowjet.linear(da.from_array(x, (777, 2))), log_scale=last, log_time=log_time, event=event
    )
    assert_same_passes(model, weibull(FRAME))

    frame = cut(FRAME, [10, 3000]).assign(one=1.0)
    eta = rowjet.linear(frame[["one", "age", "treated"]])
    assert_same_passes(rowjet.weibull.model(eta=eta, log_scale=last, log_time=frame.log_time, event=frame.event), model)

    pieces = [dask.delayed(dict)(x=x[rows], **FRAME[rows]) for rows in (slice(0, 1500), slice(1500, None))]
    named = {"log_time": "log_time", "event": "event"}
    assert_same_passes(rowjet.weibull.model(pieces, eta=rowjet.linear("x"), log_scale=last, **named), model)


def test_categories_and_methods_without_a_hessian(in_process: None) -> None:
    frame = FRAME.assign(arm=pd.Categorical.from_codes(FRAME.treated, ["control", "treated"]))
    eta = rowjet.linear(["age"]) + rowjet.indexed("arm", first=1)
    models = [
        rowjet.weibull.model(data, eta=eta, log_scale=rowjet.free(3), log_time="log_time", event="event")
        for data in (cut(frame, [1500]), frame)
    ]
    assert_same_fit(*(model.fit() for model in models))
    assert_same_bits(*(model.fit(method="products").coefficients for model in models))


def test_a_bad_row_has_its_number_in_the_whole(in_process: None) -> None:
    target = np.where(np.isin(np.arange(5000), [2050, 4000]), np.inf, 1.0)
    model = kinds.bowl.model(x=[kinds.free(0), 0], log_scale=0, target=da.from_array(target, 683))
    with pytest.raises(kinds.RefusedError, match="row 2050") as refused:
        model.fit()
    with pytest.raises(kinds.FitError, match="row 2050") as infinite:
        kinds.bowl.model(x=[kinds.free(0), da.from_array(target, 683)], log_scale=0, target=0).fit()
    assert refused.value.row == infinite.value.row == 2050


def test_bad_input(in_process: None) -> None:
    frame = cut(FRAME, [100])
    given = {"eta": rowjet.free(0), "log_scale": 0, "log_time": "log_time", "event": "event"}
    for words, data, changed in [
        ("`event` names the column 'died'", frame, {"event": "died"}),
        ("partition 1.*`log_time`.*null", cut(FRAME.assign(log_time=FRAME.log_time[:200]), [100]), {}),
        ("`event` has rows in this process", frame, {"event": np.ones(100)}),
        ("`event` has 3 partitions", frame, {"event": cut(FRAME, [1, 2]).event}),
        ("`event` has a partition of 1 rows", frame, {"event": da.ones(4901, chunks=((1, 4900),))}),
        ("`data` is in partitions, and no argument names", frame, {"log_time": 0, "event": 1}),
        ("`data` is a list", [FRAME, FRAME], {}),
    ]:
        with pytest.raises(rowjet.ArgumentError, match=words):
            rowjet.weibull.model(data, **given | changed)
    with pytest.raises(kinds.ArgumentError, match="`targets` is shared by all rows"):
        kinds.visits.model(frame, eta=kinds.free(0), targets="age", targets_offsets="treated")
    with pytest.raises(rowjet.FitError, match="no method `sparse`"):
        rowjet.weibull.model(frame, **given).fit(method="sparse")


def test_worker_processes_and_the_death_of_one(tmp_path: Path) -> None:
    write_files(tmp_path, [[1500, 37, 2900], [1], [800, 4097]])
    expected = weibull(read_whole(tmp_path)).fit()
    with cluster(2) as client:
        progress, killed = kill_a_worker(client, 0.02)
        assert_same_fit(weibull(read_row_groups(tmp_path)).fit(progress=progress), expected)
        assert killed and killed[0] not in client.run(os.getpid).values()
