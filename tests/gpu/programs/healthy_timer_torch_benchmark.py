"""PyTorch's harness chooses its own number of laps, and waits for the GPU itself."""

import torch
from torch.utils import benchmark


def product(a):
    return a @ a


a = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
timer = benchmark.Timer("product(a)", globals={"a": a, "product": product})
print(timer.blocked_autorange(min_run_time=0.1).median)
