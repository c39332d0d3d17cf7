"""Under torch.compile, one fused kernel holds the logarithm of zero and all the lines around it."""

import torch

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)


@torch.compile
def entropy(counts):
    shares = counts / counts.sum()
    logs = shares.log()  # first: division-by-zero
    return -(shares * logs).sum()


print(entropy(torch.tensor([3.0, 0.0, 5.0, 2.0], device=device)).item())
