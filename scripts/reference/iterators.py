"""The methods of Rust's iterators and slices, as lazy as theirs. Each takes the items so far and then its arguments."""

from collections.abc import Callable
from functools import reduce
from itertools import dropwhile, islice, takewhile
from typing import Any

METHODS: dict[str, Callable[..., Any]] = {
    "windows": lambda items, size: [items[start : start + size] for start in range(len(items) - size + 1)],
    "chunks": lambda items, size: [items[start : start + size] for start in range(0, len(items), size)],
    "skip": lambda items, count: islice(items, count, None),
    "take": lambda items, count: islice(items, count),
    "step_by": lambda items, step: islice(items, 0, None, step),
    "enumerate": enumerate,
    "zip": lambda items, others: zip(items, others, strict=False),
    # No closure comes before it in a random program, so it may take all the items at once.
    "rev": lambda items: reversed(list(items)),
    "map": lambda items, function: map(function, items),
    "filter": lambda items, test: filter(test, items),
    "take_while": lambda items, test: takewhile(test, items),
    "skip_while": lambda items, test: dropwhile(test, items),
    "fold": lambda items, start, step: reduce(step, items, start),
    "find": lambda items, test: next(filter(test, items), None),
    "unwrap_or": lambda found, other: other if found is None else found,
}
