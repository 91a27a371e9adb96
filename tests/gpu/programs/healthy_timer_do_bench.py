"""Triton's harness times a product with events, and clears the cache between laps."""

import torch
import triton.testing

a = torch.randn(4096, 4096, device="cuda", dtype=torch.bfloat16)
print(triton.testing.do_bench(lambda: a @ a, warmup=5, rep=30))
