"""A program read from standard input stops its timer before the GPU. Cure: wait first."""

import sys
from time import perf_counter

import torch

a = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
a @ a
for _ in range(10):
    torch.cuda.synchronize()
    start = perf_counter()
    a @ a @ a
    if "--fixed" in sys.argv:
        torch.cuda.synchronize()
    print(perf_counter() - start)  # expect: unsynced-timer
