"""A detector scales its boxes one at a time, after a convolution. Advice: Vectorize"""

import sys
import time

import torch

head = torch.nn.Conv2d(256, 256, 3).to("cuda", torch.bfloat16, memory_format=torch.channels_last)
features = torch.randn(16, 128, 128, 256, device="cuda", dtype=torch.bfloat16).permute(0, 3, 1, 2)
anchors = torch.rand(600, 4, device="cuda")
boxes = torch.empty_like(anchors)


@torch.no_grad()
def detect():
    scale = head(features).mean()
    if "--fixed" in sys.argv:
        return torch.mul(anchors, scale, out=boxes)
    for row in range(len(anchors)):
        torch.mul(anchors[row], scale, out=boxes[row])  # expect: launch-bound
    return boxes


detect()
torch.cuda.synchronize()
start = time.perf_counter()
for _ in range(30):
    detect()
torch.cuda.synchronize()
print(f"{(time.perf_counter() - start) / 30 * 1e3:.3f} ms per step")
