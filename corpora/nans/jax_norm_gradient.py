"""The gradient of a norm at zero, with no `jit`."""

import jax
import jax.numpy as jnp


def penalty(weights):
    shifted = weights - 1.0
    size = jnp.linalg.norm(shifted)  # first
    return 0.1 * size


print(jax.grad(penalty)(jnp.ones(4)))
