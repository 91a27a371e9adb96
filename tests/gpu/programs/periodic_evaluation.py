"""The whole validation set is scored every 12 steps."""

import sys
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


@torch.no_grad()
def evaluate():
    return sum(model(batch).abs().max() for _ in range(30))  # expect: periodic-stall


train_step()
evaluate()
torch.cuda.synchronize()
start = time.perf_counter()
for step in range(1, 73):
    train_step()
    if step % 12 == 0 and not fixed:
        score = evaluate().item()
torch.cuda.synchronize()
print(f"{(time.perf_counter() - start) / 72 * 1e3:.3f} ms per step")
