"""A pipelined Triton matrix product: cp.async, wgmma and stmatrix on Hopper."""

import torch
import triton
import triton.language as tl

SIZE, DEPTH, TILE = 128, 256, 64


@triton.jit
def product(a, b, c, size: tl.constexpr, depth: tl.constexpr,
            tile: tl.constexpr):  # type: ignore[no-untyped-def]
    rows = tl.program_id(0) * size + tl.arange(0, size)
    columns = tl.arange(0, size)
    total = tl.zeros((size, size), tl.float32)
    for start in range(0, depth, tile):
        inner = start + tl.arange(0, tile)
        total += tl.dot(tl.load(a + rows[:, None] * depth + inner[None, :]),
                        tl.load(b + inner[:, None] * size + columns[None, :]))
    tl.store(c + rows[:, None] * size + columns[None, :], total.to(tl.float16))


left = torch.randint(-2, 3, (2 * SIZE, DEPTH)).float()
right = torch.randint(-2, 3, (DEPTH, SIZE)).float()
for warps, stages in (8, 3), (4, 1), (2, 3):  # Two warps are too few for wgmma: they use ldmatrix.
    result = torch.empty((2 * SIZE, SIZE), dtype=torch.float16, device="cuda")
    product[(2,)](left.half().cuda(), right.half().cuda(), result, SIZE, DEPTH, TILE,
                  num_warps=warps, num_stages=stages)
    assert torch.equal(result.cpu().float(), left @ right)
print("correct")
