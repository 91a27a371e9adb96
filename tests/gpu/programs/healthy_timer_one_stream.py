"""Events time the upload's stream on purpose, while a longer product runs on another."""

import torch

a = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
batch = torch.empty(1 << 22, pin_memory=True)
on_card = torch.empty_like(batch, device="cuda")
uploads = torch.cuda.Stream()
a @ a
torch.cuda.synchronize()
laps = []
for _ in range(30):
    begin, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    begin.record(uploads)
    a @ a
    with torch.cuda.stream(uploads):
        on_card.copy_(batch, non_blocking=True)
    end.record(uploads)
    laps.append((begin, end))
torch.cuda.synchronize()
print(min(begin.elapsed_time(end) for begin, end in laps), "ms for an upload")
