"""A recurrent network is trained one cell at a time."""

import time

import torch

model = torch.nn.LSTMCell(64, 64).cuda()
optimizer = torch.optim.Adam(model.parameters())
sequence = torch.rand(60, 16, 64, device="cuda")


def step():
    state = None
    for sample in sequence:
        state = model(sample, state)  # expect: launch-bound
    optimizer.zero_grad()
    loss = state[0].square().mean()
    loss.backward()
    optimizer.step()
    return loss.item()


step()
start = time.perf_counter()
for _ in range(15):
    step()
print(f"{(time.perf_counter() - start) / 15 * 1e3:.2f} ms per step")
