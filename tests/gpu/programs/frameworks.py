"""Usage: frameworks.py compile|graphed|jax|cupy

Runs a small computation until it is compiled, and then 10 times in a range. Prints its result.
"""

import sys


def with_torch(mode):
    import torch
    function = torch.compile(lambda x: (x * 2 + 1).relu(), mode=mode)
    ones = torch.ones(4096, device="cuda")
    return lambda: function(ones), torch.cuda.nvtx.range


def with_jax():
    import jax
    function = jax.jit(lambda x: jax.nn.relu(x * 2 + 1))
    ones = jax.numpy.ones(4096)
    return lambda: function(ones).block_until_ready(), cupy_range()


def with_cupy():
    import cupy
    function = cupy.ElementwiseKernel("float32 x", "float32 y", "y = max(x * 2 + 1, 0.f)", "affine")
    ones = cupy.ones(4096, "float32")
    return lambda: function(ones), cupy_range()


def cupy_range():
    from cupyx.profiler import time_range
    return time_range


step, marked = {"compile": lambda: with_torch("default"),
                "graphed": lambda: with_torch("reduce-overhead"),
                "jax": with_jax, "cupy": with_cupy}[sys.argv[1]]()
for _ in range(4):
    step()
with marked("steps"):
    for _ in range(10):
        result = step()
print(float(result.sum()))
