"""torch.compile replays its kernels as a graph."""

import torch

torch.manual_seed(0)
weights = list(torch.randn(8, 256, 256, device="cuda") / 16)


@torch.compile(mode="reduce-overhead")
def step(x):
    for weight in weights:
        x = torch.tanh(x @ weight) + 0.1
    return x


x = torch.rand(64, 256, device="cuda")
for _ in range(200):
    x = step(x).clone()
print(x.double().sum().item())
