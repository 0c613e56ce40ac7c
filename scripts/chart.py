"""Draws rowjet beside its peer for each headline workload, from the figures that the benchmarks and peers print."""

import argparse
import re
import sys
from dataclasses import dataclass
from html import escape
from pathlib import Path

SECONDS = {"s": 1.0, "ms": 1e-3, "µs": 1e-6, "us": 1e-6, "ns/row": 1e-9}


@dataclass
class Workload:
    title: str
    setting: str
    # Expressions for the whole name of a figure. A group in `ours` is added to its bar's label.
    ours: str
    peer: str
    theirs: str


WORKLOADS = [
    Workload(
        "Survival value, gradient, Hessian",
        "GPU, 2²⁴ rows",
        r"2\^24 resident rows, CUDA",
        "torch.compile",
        r"2\^24 resident rows, torch\.compile",
    ),
    Workload(
        "Newton pass, Weibull regression",
        "GPU, 2²³ × 32",
        r"8388608 x 32, resident row-major, GPU .*\), order2",
        "JAX",
        "8388608 x 32, resident row-major, JAX, order2",
    ),
    Workload(
        "Conjugate gradient iteration",
        "GPU, 2²⁰ × 32",
        r"ring, t = 32, GPU.*, one iteration",
        "PyTorch",
        "ring, t = 32, PyTorch, one iteration",
    ),
    Workload(
        "Laplacian of Rosenbrock",
        "GPU, f32 directions from the host",
        "laplacian f32 gpu, given on the host",
        "echidna",
        "laplacian f32 gpu, echidna",
    ),
    Workload(
        "any(a < b)",
        "GPU, 2²⁸ f32",
        r"any\(a < b\), f32, never true, CUDA",
        "PyTorch",
        r"any\(a < b\), f32, never true, PyTorch",
    ),
    Workload("a < b", "GPU, 2²⁸ f32", "a < b, f32, CUDA", "PyTorch", "a < b, f32, PyTorch"),
    Workload(
        "Survival value, gradient, Hessian",
        "One CPU core",
        "4096 rows, one core, (AVX2)",
        "scalar libm",
        "4096 rows, one core, scalar libm",
    ),
    Workload(
        "Conjugate gradient iteration",
        "CPU, 2²⁰ × 32",
        r"ring, t = 32, CPU \(.*, (\d+ threads?)\), one iteration",
        "SciPy, 1 thread",
        "ring, t = 32, SciPy, one iteration",
    ),
    Workload(
        "Laplacian of Rosenbrock",
        "One CPU core, 65,536 directions",
        "laplacian f64 cpu, given, 1 thread",
        "echidna",
        "laplacian f64 cpu, echidna",
    ),
    Workload(
        "Weibull fit",
        "CPU, 10⁶ rows, 16 covariates",
        r"Weibull fit from the example's start, 1e6 rows, CPU \(.*, (\d+ threads?)\)",
        "R survreg, 1 thread",
        "Weibull fit, 1e6 rows, survreg",
    ),
]

# The chart has its own background, so it is legible even where the page's theme is not the system's.
STYLE = """
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.page { fill: #ffffff; stroke: #d0d7de } .note { fill: #59636e; font-size: 12px } .strong { font-weight: 600 }
.ours { fill: #0969da } .theirs { fill: #8c959f }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .page { fill: #0d1117; stroke: #3d444d } .note { fill: #9198a1 }
  .ours { fill: #4493f8 } .theirs { fill: #6e7681 }
}
"""
WIDTH, MARGIN, TOP, ROW, BARS_AT, LONGEST = 860, 16, 64, 50, 270, 320


@dataclass
class Bar:
    label: str
    value: float
    unit: str

    @property
    def seconds(self) -> float:
        return self.value * SECONDS[self.unit]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", nargs="+", type=Path, help="saved output; of two with one name, the later counts")
    parser.add_argument("--caption", required=True, help="the hardware")
    parser.add_argument("--output", type=Path, default=Path("docs/performance.svg"))
    options = parser.parse_args()
    try:
        lines = [line for path in options.figures for line in path.read_text("utf-8-sig").splitlines()]
        rows = []
        for workload in WORKLOADS:
            ours, theirs = find(lines, workload.ours, "rowjet"), find(lines, workload.theirs, workload.peer)
            if ours and theirs:
                rows.append((workload, ours, theirs))
            else:
                lacking = workload.theirs if ours else workload.ours
                print(f"left out {workload.title} ({workload.setting}): no time is named {lacking}", file=sys.stderr)
        if not rows:
            sys.exit("error: no workload has both of its figures")
        options.output.write_text(chart(rows, options.caption), "utf-8")
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")


def find(lines: list[str], pattern: str, label: str) -> Bar | None:
    for line in reversed(lines):
        if found := re.fullmatch(rf"{pattern}\t([\d.]+)\t({'|'.join(SECONDS)})", line):
            *details, value, unit = found.groups()
            if float(value) == 0:
                raise ValueError(f"a time was rounded to zero: {line}")
            return Bar(", ".join([label, *details]), float(value), unit)
    return None


def chart(rows: list[tuple[Workload, Bar, Bar]], caption: str) -> str:
    height, title = TOP + ROW * len(rows) + 4, "Time taken by rowjet and by its peer"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" viewBox="0 0 {WIDTH} {height}" role="img">',
        f"<title>{title}</title><style>{STYLE}</style>",
        f'<rect class="page" x="0.5" y="0.5" width="{WIDTH - 1}" height="{height - 1}" rx="6"/>',
        text(MARGIN, 26, title, "strong"),
        text(MARGIN, 44, f"Shorter is faster, and each pair has its own scale. {caption}", "note"),
        text(WIDTH - MARGIN, 26, "Speed-up", "note", "end"),
    ]
    for number, (workload, ours, theirs) in enumerate(rows):
        y, slower = TOP + ROW * number, max(ours.seconds, theirs.seconds)
        parts += [text(MARGIN, y + 13, workload.title), text(MARGIN, y + 30, workload.setting, "note")]
        for bar, style, top in [(ours, "ours", y + 1), (theirs, "theirs", y + 18)]:
            length = max(1.0, LONGEST * bar.seconds / slower)
            parts.append(f'<rect class="{style}" x="{BARS_AT}" y="{top}" width="{length:.1f}" height="14"/>')
            parts.append(text(BARS_AT + length + 6, top + 12, f"{bar.label}: {digits(bar.value, 3)} {bar.unit}"))
        parts.append(text(WIDTH - MARGIN, y + 22, f"{digits(theirs.seconds / ours.seconds, 2)}×", "strong", "end"))
    return "\n".join([*parts, "</svg>\n"])


def text(x: float, y: float, words: str, style: str = "", anchor: str = "start") -> str:
    return f'<text class="{style}" x="{x:.1f}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def digits(value: float, count: int) -> str:
    """To so many significant digits, or to the unit if it has more."""
    return f"{value:,.0f}" if value >= 10 ** (count - 1) else f"{value:#.{count}g}".rstrip(".")


if __name__ == "__main__":
    main()
