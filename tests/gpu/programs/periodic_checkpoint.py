"""The weights are saved every 15 steps."""

import sys
import tempfile
import time

import torch

fixed = "--fixed" in sys.argv
model = torch.nn.Sequential(*(torch.nn.Linear(4096, 4096) for _ in range(4))).cuda().bfloat16()
optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
batch = torch.rand(8192, 4096, device="cuda", dtype=torch.bfloat16)


def train_step():
    loss = model(batch).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.detach()


train_step()
torch.cuda.synchronize()
start = time.perf_counter()
for step in range(1, 91):
    train_step()
    if step % 15 == 0 and not fixed:
        with tempfile.TemporaryFile() as file:
            torch.save(model.state_dict(), file)  # expect: periodic-stall
torch.cuda.synchronize()
print(f"{(time.perf_counter() - start) / 90 * 1e3:.3f} ms per step")
