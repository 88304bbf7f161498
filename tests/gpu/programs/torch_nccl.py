"""Collectives and sends of known sizes, for torchrun."""

import os

import torch
import torch.distributed as dist

device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
torch.cuda.set_device(device)
dist.init_process_group("nccl", device_id=device)
rank, ranks = dist.get_rank(), dist.get_world_size()

values = torch.ones(1000, device=device)
for _ in range(5):
    dist.all_reduce(values)
dist.broadcast(torch.ones(300, dtype=torch.int64, device=device), 0)
part = torch.ones(200, dtype=torch.bfloat16, device=device)
dist.all_gather_into_tensor(part.repeat(ranks), part)

# With one rank, NCCL launches no kernel of its own for those collectives, but does for a send.
sent = torch.full((700,), 2.0, dtype=torch.float16, device=device)
received = torch.zeros_like(sent)
for request in dist.batch_isend_irecv([dist.P2POp(dist.isend, sent, (rank + 1) % ranks),
                                       dist.P2POp(dist.irecv, received, (rank - 1) % ranks)]):
    request.wait()
print(values.sum().item(), received.float().sum().item())
dist.destroy_process_group()
