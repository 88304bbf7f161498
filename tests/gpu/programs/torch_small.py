"""Three steps of a small model inside NVTX ranges, each followed by one Triton kernel."""

import torch
import triton
import triton.language as tl


@triton.jit
def add_one(pointer, size: tl.constexpr):
    at = pointer + tl.arange(0, size)
    tl.store(at, tl.load(at) + 1)


model = torch.nn.Sequential(torch.nn.Linear(256, 256), torch.nn.ReLU()).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
batch = torch.randn(64, 256, device="cuda")
steps = torch.zeros(16, device="cuda")
for _ in range(3):
    with torch.cuda.nvtx.range("step"):
        optimizer.zero_grad()
        with torch.cuda.nvtx.range("forward"):
            loss = model(batch).sum()
        loss.backward()
        optimizer.step()
        add_one[(1,)](steps, 16)
print(int(steps[0].item()))
