"""Writes tests/data/survival_contractions.json: the survival row's contracted third and fourth derivatives.

They are central differences of the likelihood, by mpmath at 150 digits, on the rows of tests/data/survival.json.
"""

import json
import random
from itertools import combinations_with_replacement, product
from pathlib import Path
from typing import Any

import mpmath as mp

CASES = Path(__file__).resolve().parent.parent / "tests" / "data"
VARIABLES = ["q0", "q1", "qd", "slope"]


def loss(row: dict[str, Any]) -> Any:
    c = mp.sqrt(1 + row["scale"] ** 2 * row["slope"] ** 2 * row["cov"])
    e0, e1 = (row[q] * c + row["scale"] * row["slope"] * row["z"] for q in ("q0", "q1"))
    density = e1**2 / 2 + mp.log(2 * mp.pi) / 2 - mp.log(row["qd"] * c)
    survival = (1 - row["event"]) * mp.log(mp.ncdf(-e1))
    return row["weight"] * (mp.log(mp.ncdf(-e0)) - survival + row["event"] * density)


def derivative(inputs: dict[str, float], directions: list[list[float]]) -> float:
    """The mixed derivative along each of the directions."""
    step, total = mp.mpf(10) ** -15, mp.mpf(0)
    for signs in product((1, -1), repeat=len(directions)):
        row = {name: mp.mpf(value) for name, value in inputs.items()}
        for sign, direction in zip(signs, directions, strict=True):
            for name, component in zip(VARIABLES, direction, strict=True):
                row[name] += sign * step * component
        total += mp.fprod(signs) * loss(row)
    return float(mp.chop(total / (2 * step) ** len(directions), 1e-80))


def main() -> None:
    mp.mp.dps = 150
    random.seed(1)
    axes = [[float(i == j) for j in range(4)] for i in range(4)]
    lines = []
    for case in json.loads((CASES / "survival.json").read_text()):
        u, v = ([round(random.uniform(-1, 1), 3) for _ in VARIABLES] for _ in range(2))
        entries = [list(pair) for pair in combinations_with_replacement(axes, 2)]
        third = [derivative(case["inputs"], [*entry, u]) for entry in entries]
        fourth = [derivative(case["inputs"], [*entry, u, v]) for entry in entries]
        lines.append(json.dumps({"inputs": case["inputs"], "u": u, "v": v, "third": third, "fourth": fourth}))
    (CASES / "survival_contractions.json").write_text("[\n" + ",\n".join(lines) + "\n]\n")


if __name__ == "__main__":
    main()
