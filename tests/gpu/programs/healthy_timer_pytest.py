"""The function that pytest-benchmark times waits for its own work."""

import pytest_benchmark  # noqa: F401
import torch


def products(a):
    a @ a @ a
    torch.cuda.synchronize()


def test_products(benchmark):
    a = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
    benchmark.pedantic(products, args=(a,), rounds=20, warmup_rounds=2)
