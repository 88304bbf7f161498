"""Runs PyTorch's operators in two threads, and under its own profiler."""

import threading

import torch

weights = torch.ones(4, 4, requires_grad=True)
for _ in range(50):
    torch.mm(weights, weights).sum().backward()

thread = threading.Thread(target=torch.tanh, args=[weights])
thread.start()
thread.join()

with torch.profiler.profile(with_stack=True) as profiler:
    for _ in range(3):
        torch.sigmoid(weights)
torch.sigmoid(weights)
print(sum(event.name == "aten::sigmoid" for event in profiler.events()),
      torch.cuda.is_initialized())
