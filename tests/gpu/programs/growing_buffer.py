"""A replay buffer on the GPU is copied whole to add each batch."""

import sys
import time

import torch

fixed = "--fixed" in sys.argv
weight = torch.randn(4096, 4096, device="cuda", dtype=torch.bfloat16) / 64
state = torch.rand(2048, 4096, device="cuda", dtype=torch.bfloat16)
# Leaves the pool one block that every later size fits in.
torch.empty(8 << 30, device="cuda", dtype=torch.uint8)
kept = [torch.cat([state, torch.tanh(state @ weight)])]
torch.cuda.synchronize()
start = time.perf_counter()
for _ in range(120):
    for _ in range(4):
        state = torch.tanh(state @ weight)
    kept = [*kept, state] if fixed else [torch.cat([*kept, state])]  # expect: growing-step
torch.cuda.synchronize()
print(f"{(time.perf_counter() - start) / 120 * 1e3:.3f} ms per step")
