"""A context manager times a model and then its download, which is charged for the model."""

import sys
from datetime import datetime

import torch

fixed = "--fixed" in sys.argv


class Stopwatch:
    def __init__(self, laps):
        self.laps = laps

    def __enter__(self):
        self.began = datetime.now()

    def __exit__(self, *_):
        if fixed:
            torch.cuda.synchronize()
        self.laps.append((datetime.now() - self.began).total_seconds())


a = torch.randn(4096, 4096, device="cuda")
(a @ a)[0].cpu()
model_laps, copy_laps = [], []
for _ in range(30):
    with Stopwatch(model_laps):  # expect: unsynced-timer
        b = a @ a @ a
    with Stopwatch(copy_laps):
        b[0].cpu()
print(f"model {min(model_laps) * 1e3:.2f} ms, copy {min(copy_laps) * 1e3:.2f} ms")
