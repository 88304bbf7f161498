"""Usage: triton_kernels.py [softmax] [matmul]

Launches each named kernel once, or both, and prints "ok" if the results are right. PyTorch only
copies, so these are the only kernels.
"""

import sys

import torch
import triton
import triton.language as tl

ROWS, COLUMNS = 64, 1024
SIDE, TILE = 256, 64


@triton.jit
def softmax(source, target, COLUMNS: tl.constexpr):
    offsets = tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS)
    row = tl.load(source + offsets)  # line: softmax load
    powers = tl.exp(row - tl.max(row, axis=0))  # line: softmax exp
    tl.store(target + offsets, powers / tl.sum(powers, axis=0))  # line: softmax store


@triton.jit
def matmul(a, b, product, SIDE: tl.constexpr, TILE: tl.constexpr):
    within = tl.arange(0, TILE)
    rows = tl.program_id(0) * TILE + within
    columns = tl.program_id(1) * TILE + within
    total = tl.zeros((TILE, TILE), dtype=tl.float32)
    for k in range(0, SIDE, TILE):
        left = tl.load(a + rows[:, None] * SIDE + (k + within)[None, :])
        right = tl.load(b + (k + within)[:, None] * SIDE + columns[None, :])
        total = tl.dot(left, right, total)  # line: matmul dot
    tl.store(product + rows[:, None] * SIDE + columns[None, :], total)


def check_softmax() -> bool:
    """A block of 4 warps takes each row."""
    source = torch.randn(ROWS, COLUMNS)
    target = torch.empty(ROWS, COLUMNS, device="cuda")
    softmax[(ROWS,)](source.cuda(), target, COLUMNS, num_warps=4)
    return torch.allclose(target.cpu(), torch.softmax(source, dim=1), rtol=1e-4, atol=1e-8)


def check_matmul() -> bool:
    a, b = torch.randint(-3, 4, (2, SIDE, SIDE)).float()
    product = torch.empty(SIDE, SIDE, device="cuda")
    matmul[(SIDE // TILE, SIDE // TILE)](a.half().cuda(), b.half().cuda(), product, SIDE, TILE,
                                         num_warps=4)
    return torch.equal(product.cpu(), a @ b)


if __name__ == "__main__":
    torch.manual_seed(1)
    checks = {"softmax": check_softmax, "matmul": check_matmul}
    is_right = all([checks[name]() for name in sys.argv[1:] or checks])
    print("ok" if is_right else "wrong")
    sys.exit(not is_right)
