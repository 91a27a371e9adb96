"""The only timer holds CUDA's start, so a sum seems slower than NumPy's. Cure: run it before."""

import sys
import time

import torch


def norm(values):
    return values.cuda().square().sum().item()


values = torch.rand(1 << 20)
if "--fixed" in sys.argv:
    norm(values)
start = time.perf_counter()
norm(values)
print(f"{(time.perf_counter() - start) * 1e3:.2f} ms")  # expect: warmup
