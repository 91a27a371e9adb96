"""The model runs on a side stream and the events on the current one. Cure: record them there."""

import sys

import torch

side = torch.cuda.Stream()
timed = side if "--fixed" in sys.argv else torch.cuda.current_stream()
a = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
torch.cuda.synchronize()


def model():
    with torch.cuda.stream(side):
        return a @ a @ a


model()
laps = []
for _ in range(20):
    begin, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    begin.record(timed)
    model()
    end.record(timed)  # expect: unsynced-timer
    laps.append((begin, end))
torch.cuda.synchronize()
print(min(begin.elapsed_time(end) for begin, end in laps), "ms")
