"""The GPU cases of benches/compare.rs in PyTorch: 2^28 resident elements, written to buffers that already exist."""

import math
from collections.abc import Callable
from functools import partial

import torch
from figures import median, report
from torch import Tensor

SIDE = 1 << 14
LEN = SIDE * SIDE


def measure(name: str, call: Callable[[], object]) -> None:
    report(f"{name}, PyTorch", 1e3 * median(call, torch.cuda.synchronize), "ms")


def random(dtype: torch.dtype = torch.float32) -> Tensor:
    return torch.rand(LEN, device="cuda").to(dtype)


def shaped(buffer: Tensor, *shape: int) -> Tensor:
    return buffer[: math.prod(shape)].view(shape)


def main() -> None:
    torch.manual_seed(1)
    out = torch.empty(LEN, dtype=torch.bool, device="cuda")
    for name, dtype in [("bf16", torch.bfloat16), ("f64", torch.float64), ("f32", torch.float32)]:
        a, b = random(dtype), random(dtype)
        measure(f"a < b, {name}", partial(torch.lt, a, b, out=out))
        measure(f"a < scalar, {name}", partial(torch.lt, a, 0.5, out=out))

    for name, shape, other in [
        ("matrix < row", (SIDE, SIDE), shaped(b, SIDE)),
        ("matrix < column", (SIDE, SIDE), shaped(b, SIDE, 1)),
        ("matrix < row of 1001", (LEN // 1001, 1001), shaped(b, 1001)),
        ("matrix < row of 3", (LEN // 3, 3), shaped(b, 3)),
        ("matrix < transposed", (SIDE, SIDE), shaped(b, SIDE, SIDE).T),
        ("rank 4 < alternate axes", (128, 128, 128, 128), shaped(b, 128, 1, 128)),
    ]:
        measure(f"{name}, f32", partial(torch.lt, shaped(a, *shape), other, out=shaped(out, *shape)))

    negative = -random()
    measure("any(a < b), f32, never true", lambda: torch.lt(a, negative, out=out).any().item())
    measure("count(a < b), f32", lambda: torch.lt(a, b, out=out).count_nonzero().item())

    p, q, chosen = random() < 0.5, random() < 0.5, torch.empty_like(a)
    measure("p and q", lambda: torch.logical_and(p, q, out=out))
    measure("count(p)", lambda: p.count_nonzero().item())
    measure("select, f32", lambda: torch.where(p, a, b, out=chosen))
    measure("expand a row", lambda: shaped(out, SIDE, SIDE).copy_(shaped(p, 1, SIDE)))
    measure("expand a column", lambda: shaped(out, SIDE, SIDE).copy_(shaped(p, SIDE, 1)))


if __name__ == "__main__":
    main()
