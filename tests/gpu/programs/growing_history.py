"""Every step adds up all the losses so far, one launch for each."""

import sys
import time

import torch

fixed = "--fixed" in sys.argv
model = torch.nn.Sequential(*(torch.nn.Linear(2048, 2048) for _ in range(4))).cuda().bfloat16()
optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
batch = torch.rand(4096, 2048, device="cuda", dtype=torch.bfloat16)


def train_step():
    loss = model(batch).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.detach()


history = [train_step()]
total = sum(history)
torch.cuda.synchronize()
start = time.perf_counter()
for _ in range(300):
    history.append(train_step())
    total = total + history[-1] if fixed else sum(history)  # expect: growing-step
torch.cuda.synchronize()
print(f"{(time.perf_counter() - start) / 300 * 1e3:.3f} ms per step")
