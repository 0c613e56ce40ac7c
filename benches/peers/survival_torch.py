"""The survival row's value, gradient and Hessian in torch.compile, on 2^24 resident rows."""

import math

import torch
from figures import median, report, seconds
from torch import Tensor
from torch.fx.experimental.proxy_tensor import make_fx

ROWS = 1 << 24
SCALE = 0.7
# The entries that are not structurally zero.
HESSIAN = [(0, 0), (0, 3), (1, 1), (1, 3), (2, 2), (3, 3)]


def loss(q0: Tensor, q1: Tensor, qd: Tensor, slope: Tensor, w: Tensor, d: Tensor, z: Tensor, cov: Tensor) -> Tensor:
    c = torch.sqrt(1 + SCALE * SCALE * slope * slope * cov)
    shift = SCALE * slope * z
    e0, e1 = q0 * c + shift, q1 * c + shift
    density = 0.5 * e1 * e1 + 0.5 * math.log(2 * math.pi) - torch.log(qd * c)
    result: Tensor = w * (torch.special.log_ndtr(-e0) - (1 - d) * torch.special.log_ndtr(-e1) + d * density)
    return result


def jet(*columns: Tensor) -> list[Tensor]:
    variables = [column.detach().requires_grad_() for column in columns[:4]]
    value = loss(*variables, *columns[4:])
    gradient = torch.autograd.grad(value.sum(), variables, create_graph=True)
    rows = [torch.autograd.grad(entry.sum(), variables, retain_graph=True, allow_unused=True) for entry in gradient]
    return [entry.detach() for entry in (value, *gradient, *(rows[i][j] for i, j in HESSIAN))]


def main() -> None:
    def between(low: float, high: float) -> Tensor:
        return low + (high - low) * torch.rand(ROWS, dtype=torch.float64, device="cuda")

    torch.manual_seed(1)
    q0, event = between(-3, 1), (between(0, 3) < 1).double()
    columns = [q0, q0 + between(0, 2), between(0.2, 2), between(-1, 1)]
    columns += [between(0.5, 1.5), event, between(-2, 2), between(0.4, 1)]
    # torch.compile cannot trace a second backward pass, so the derivatives are traced first.
    compiled = torch.compile(make_fx(jet)(*columns))
    report("first call, torch.compile", 1e3 * seconds(lambda: compiled(*columns), torch.cuda.synchronize), "ms")
    report("2^24 resident rows, torch.compile", 1e3 * median(lambda: compiled(*columns), torch.cuda.synchronize), "ms")


if __name__ == "__main__":
    main()
