"""A search index stays a NumPy array, so each query uploads it. Advice: device_put"""

import sys
import time

import jax
import numpy as np

documents = np.random.default_rng(0).random((200_000, 128), dtype=np.float32)
if "--fixed" in sys.argv:
    documents = jax.device_put(documents)
query = jax.numpy.ones(128)


@jax.jit
def nearest(documents, query):
    return ((documents - query) ** 2).sum(1).argmin()


for step in range(32):
    if step == 2:
        start = time.perf_counter()
    best = int(nearest(documents, query))  # expect: host-bound
print(f"{(time.perf_counter() - start) / 30 * 1e3:.3f} ms per step")
