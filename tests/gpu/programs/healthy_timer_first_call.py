"""The first call is timed on purpose beside the warm ones, and so is the whole run."""

import time

import torch

began = time.perf_counter()
a = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
start = time.perf_counter()
a @ a
torch.cuda.synchronize()
print(f"first call {time.perf_counter() - start:.4f} s")
start = time.perf_counter()
for _ in range(30):
    a @ a
torch.cuda.synchronize()
print(f"later calls {(time.perf_counter() - start) / 30:.4f} s")
print(f"total {time.perf_counter() - began:.2f} s")
