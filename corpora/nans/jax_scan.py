"""An explicit step takes a water level below zero, some way into a `scan`."""

import jax
import jax.numpy as jnp


def drain(level, _):
    outflow = 0.8 * jnp.sqrt(level)  # first: nan
    return level - outflow, outflow


level, outflows = jax.lax.scan(drain, 4.0, length=8)
print(level, outflows.sum())
