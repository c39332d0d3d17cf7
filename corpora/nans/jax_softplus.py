"""A softplus that is written out overflows inside a `jit`, which donates its parameters."""

import jax
import jax.numpy as jnp


def loss(weights, x):
    logits = x @ weights
    growth = jnp.exp(logits)  # first: +inf
    return jnp.log(1 + growth).mean()


step = jax.jit(lambda weights, x: weights - 0.1 * jax.grad(loss)(weights, x), donate_argnums=0)
print(step(jnp.ones(4), jnp.full((2, 4), 30.0)))
