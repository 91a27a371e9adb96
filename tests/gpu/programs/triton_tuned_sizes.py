"""The tuner's key holds a size that changes. Cure: round it. Advice: key"""

import sys
import time

import torch
import triton
import triton.language as tl


@triton.autotune([triton.Config({"BLOCK": block}) for block in (1024, 4096)], key=["size_class"])
@triton.jit(do_not_specialize=["size_class"])
def clip(out, values, count, size_class, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.minimum(tl.load(values + at, at < count), 0.5), at < count)


def blocks(arguments):
    return (triton.cdiv(arguments["count"], arguments["BLOCK"]),)


points = torch.rand(1 << 26, device="cuda")
clipped = torch.empty_like(points)
for step in range(12):
    if step == 1:
        start = time.perf_counter()
    count = len(points) - 4096 * step
    size_class = triton.next_power_of_2(count) if "--fixed" in sys.argv else count
    clip[blocks](clipped, points, count, size_class)  # expect: repeated-warmup
    points.sqrt_()
torch.cuda.synchronize()
print(f"{(time.perf_counter() - start) / 11 * 1e3:.2f} ms per step")
