"""For torchrun: rank 0 alone writes a long log entry in each step."""

import json
import sys
import time

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
logs = dist.get_rank() == 0 and "--fixed" not in sys.argv
weight = torch.randn(4096, 4096, device="cuda", dtype=torch.bfloat16) / 64
x = torch.rand(8192, 4096, device="cuda", dtype=torch.bfloat16)
totals = torch.zeros(1024, device="cuda")
for step in range(42):
    if step == 2:
        torch.cuda.synchronize()
        start = time.perf_counter()
    for _ in range(12):
        x = torch.tanh(x @ weight)
    totals += x.mean()
    dist.all_reduce(totals)
    if logs:
        json.dumps([float(i) for i in range(150_000)])  # expect: straggler
torch.cuda.synchronize()
print(f"{(time.perf_counter() - start) / 40 * 1e3:.3f} ms per step")
dist.destroy_process_group()
