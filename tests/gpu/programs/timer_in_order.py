"""The version that is timed second seems far faster than the first. Cure: warm both up."""

import sys
import time

import torch

a = torch.randn(4096, 4096, device="cuda", dtype=torch.bfloat16)
versions = {
    "operator": lambda: (a @ a).softmax(-1),
    "function": lambda: torch.softmax(torch.mm(a, a), -1),
}


def measure(label):
    torch.cuda.synchronize()
    start = time.perf_counter()
    versions[label]()
    torch.cuda.synchronize()
    print(f"{label}: {(time.perf_counter() - start) * 1e3:.2f} ms")


if "--fixed" in sys.argv:
    for version in versions.values():
        version()
measure("operator")  # expect: warmup
measure("function")
