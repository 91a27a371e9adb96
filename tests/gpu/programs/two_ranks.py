"""For torchrun: every rank reads a statistic back after each layer."""

import os

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
weights = list(torch.randn(20, 3072, 3072, device="cuda", dtype=torch.bfloat16) / 55)
# Ranks may share a card, so they take turns.
for turn in range(dist.get_world_size()):
    for _ in range(30 if turn == dist.get_rank() else 0):
        x = weights[0]
        for weight in weights:
            x = x @ weight
            x.max().item()  # expect: sync-in-loop
    dist.barrier()
dist.destroy_process_group()
