"""cuDNN times its algorithms with events of its own, inside the first call."""

import torch

torch.backends.cudnn.benchmark = True
layer = torch.nn.Conv2d(256, 256, 3, padding=1, bias=False)
layer = layer.to("cuda", torch.bfloat16, memory_format=torch.channels_last)
images = torch.randn(64, 256, 96, 96, device="cuda", dtype=torch.bfloat16)
images = images.contiguous(memory_format=torch.channels_last)
with torch.no_grad():
    for _ in range(40):
        layer(images)
torch.cuda.synchronize()
