"""The directions of a Taylor program's kernels, as docs/taylor.md defines them."""

from collections.abc import Iterator
from decimal import Decimal
from itertools import count

from .boundary import exactly

WORD = 1 << 64


def direction(added: dict[str, list[str]], variables: int) -> Iterator[Decimal | None]:
    """The step of each variable, from the arguments that the kernel adds. A basis vector leaves the others alone."""
    number = int(added["direction"][0])
    if "directions" in added:
        return map(exactly, added["directions"][number * variables :])
    if "seed" in added:
        key = splitmix(splitmix(int(added["seed"][0]), 0), number)
        return (Decimal(-1 if (key & splitmix(0, j)).bit_count() % 2 else 1) for j in count())
    return (Decimal(1) if j == number else None for j in count())


def splitmix(seed: int, index: int) -> int:
    """The output of SplitMix64 with this number, from 0."""
    z = (seed + (index + 1) * 0x9E3779B97F4A7C15) % WORD
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % WORD
    z = (z ^ z >> 27) * 0x94D049BB133111EB % WORD
    return z ^ z >> 31
