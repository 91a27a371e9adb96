"""Fails during start-up, on an allocation that no card can hold."""

import torch

model = torch.nn.Sequential(*(torch.nn.Linear(512, 512) for _ in range(4))).cuda()
for _ in range(3):
    model(torch.rand(8, 512, device="cuda")).sum().item()
torch.empty(1 << 40, device="cuda")
