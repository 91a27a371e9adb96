"""XLA turns a jitted step into a graph, and updates it whenever a buffer moves."""

import os

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
os.environ["XLA_FLAGS"] = "--xla_gpu_autotune_level=0 --xla_gpu_deterministic_ops=true"

import jax
import jax.numpy as jnp
import numpy as np


def loss(weights, x):
    for weight in weights:
        x = jnp.tanh(x @ weight)
    return jnp.mean(x**2)


@jax.jit
def step(weights, x):
    return [w - 0.1 * g for w, g in zip(weights, jax.grad(loss)(weights, x))]


x, *weights = jax.device_put(list(np.random.default_rng(0).random((7, 256, 256), np.float32) / 99))
for _ in range(200):
    weights = step(weights, x)
print(np.asarray(weights).sum(dtype=np.float64))
