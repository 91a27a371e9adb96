"""A correct timer in a program that is given to python -c."""

import time

import torch

a = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
a @ a
torch.cuda.synchronize()
start = time.time()
for _ in range(30):
    a @ a
torch.cuda.synchronize()
print(30 * 2 * 8192**3 / (time.time() - start) / 1e12, "TFLOP/s")
