"""Each pinned batch is uploaded, computed and downloaded in one stream."""

import sys
import time

import torch

fixed = "--fixed" in sys.argv
half = {"dtype": torch.bfloat16}
source = torch.rand(8192, 4096, **half).pin_memory()
results = [torch.empty_like(source).pin_memory() for _ in range(3)]
weight = torch.randn(4096, 4096, device="cuda", **half) / 64
streams = [torch.cuda.Stream() if fixed else torch.cuda.current_stream() for _ in results]


def process(slot):
    with torch.cuda.stream(streams[slot]):
        x = source.cuda(non_blocking=True)  # expect: serial-copies
        for _ in range(5):
            x = x @ weight
        results[slot].copy_(x, non_blocking=True)


for slot in range(6):
    process(slot % 3)
torch.cuda.synchronize()
start = time.perf_counter()
for step in range(90):
    process(step % 3)
torch.cuda.synchronize()
print(f"{(time.perf_counter() - start) / 90 * 1e3:.3f} ms per step")
