"""One iteration of block conjugate gradients in PyTorch with cuSPARSE, resident, and never waiting for the host."""

import statistics
import time

import torch
from cg_problem import cases, matrix, right_hand_side
from figures import report
from torch import Tensor

ITERATIONS = 30


def dot(a: Tensor, b: Tensor) -> Tensor:
    return torch.dot(a, b) if a.dim() == 1 else (a * b).sum(0)


def milliseconds(a: Tensor, b: Tensor) -> float:
    x, r, p = torch.zeros_like(b), b.clone(), b.clone()
    rho = dot(r, r)
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(ITERATIONS):
        ap = a @ p
        alpha = rho / dot(p, ap)
        x.addcmul_(p, alpha)
        r.addcmul_(ap, alpha, value=-1)
        rho, previous = dot(r, r), rho
        torch.addcmul(r, p, rho / previous, out=p)
    torch.cuda.synchronize()
    elapsed = time.perf_counter() - start
    assert torch.allclose(b - a @ x, r), "the recurrence follows the residual"
    return elapsed * 1e3 / ITERATIONS


def main() -> None:
    for name, columns in cases():
        host = matrix(name)
        a = torch.sparse_csr_tensor(host.indptr, host.indices, host.data, size=host.shape, device="cuda")
        b = torch.from_numpy(right_hand_side(columns)).cuda().squeeze(1)
        times = [milliseconds(a, b) for _ in range(4)][1:]
        report(f"{name}, t = {columns}, PyTorch, one iteration", statistics.median(times), "ms")


if __name__ == "__main__":
    main()
