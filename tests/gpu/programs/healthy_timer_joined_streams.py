"""The work runs on a side stream, for which the events' stream waits before the second record."""

import torch

a = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
main, side = torch.cuda.current_stream(), torch.cuda.Stream()
begin, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
laps = []
for _ in range(30):
    begin.record()
    side.wait_stream(main)
    with torch.cuda.stream(side):
        a @ a @ a
    main.wait_stream(side)
    end.record()
    end.synchronize()
    laps.append(begin.elapsed_time(end))
print(min(laps), "ms")
