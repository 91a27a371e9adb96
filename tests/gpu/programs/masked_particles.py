"""Particles bounce off each wall through a boolean mask. Advice: torch.where"""

import sys
import time

import torch

fixed = "--fixed" in sys.argv
places, speeds = torch.rand(2, 3, 1 << 21, device="cuda")


def move():
    places.add_(speeds, alpha=0.05)
    for place, speed in zip(places, speeds):
        outside = place.abs() > 1
        if fixed:
            torch.where(outside, -speed, speed, out=speed)
        else:
            speed[outside] = -speed[outside]  # expect: sync-in-loop


move()
torch.cuda.synchronize()
start = time.perf_counter()
for _ in range(200):
    move()
torch.cuda.synchronize()
print(f"{(time.perf_counter() - start) / 200 * 1e3:.3f} ms per step")
