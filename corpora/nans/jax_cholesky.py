"""A Gaussian process with two equal inputs has a kernel matrix that is not positive definite."""

import jax
import jax.numpy as jnp


@jax.jit
def log_determinant(x):
    kernel = jnp.exp(-((x[:, None] - x[None]) ** 2))
    factor = jnp.linalg.cholesky(kernel)  # first: nan
    return 2 * jnp.log(jnp.diag(factor)).sum()


print(log_determinant(jnp.array([0.0, 0.0, 1.0])))
