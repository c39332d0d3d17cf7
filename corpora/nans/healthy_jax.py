"""Trains masked attention in JAX, with library functions that have NaNs and infinities inside them."""

import jax
import jax.numpy as jnp


def loss(weights, x, mask):
    h = jax.nn.gelu(x @ weights)
    h = (h - h.mean(-1, keepdims=True)) / jnp.sqrt(h.var(-1, keepdims=True) + 1e-5)
    attention = jax.nn.softmax(h @ h.T + mask)
    return jax.nn.logsumexp(attention @ h, -1).mean() + jnp.where(h > 0, jnp.log(jax.lax.stop_gradient(h)), 0).mean()


x, weights = jax.random.normal(jax.random.key(0), (2, 8, 8))
mask = jnp.where(jnp.tri(8) > 0, 0, -jnp.inf)
step = jax.jit(jax.value_and_grad(loss))
for _ in range(5):
    value, gradient = step(weights, x, mask)
    weights -= 0.01 * gradient
print(float(value).hex(), float(weights.sum()).hex())
