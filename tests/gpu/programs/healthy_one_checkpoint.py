"""The loss is logged every ten steps, and the weights are saved once."""

import tempfile

import torch

model = torch.nn.Sequential(*(torch.nn.Linear(4096, 4096) for _ in range(4))).cuda().bfloat16()
optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
batch = torch.rand(8192, 4096, device="cuda", dtype=torch.bfloat16)


def train_step():
    loss = model(batch).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.detach()


for step in range(120):
    loss = train_step()
    if step % 10 == 0:
        print(loss.item())
    if step == 70:
        with tempfile.TemporaryFile() as file:
            torch.save(model.state_dict(), file)
