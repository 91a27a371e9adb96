"""Each token attends to a cache that is one longer than the last one's."""

import torch
import torch.nn.functional as F

half = {"device": "cuda", "dtype": torch.bfloat16}
weights = list(torch.randn(4, 8192, 8192, **half) / 90)
keys, values = torch.randn(2, 16, 64, 768, 128, **half)
x = torch.rand(16, 8192, **half)
with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.FLASH_ATTENTION):
    for length in range(512, 768):
        for weight in weights:
            query = (x @ weight).view(16, 64, 1, 128)
            x = F.scaled_dot_product_attention(query, keys[:, :, :length], values[:, :, :length])
            x = x.reshape(16, 8192)
print(x.sum().item())
