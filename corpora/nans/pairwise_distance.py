"""The distance of a point to itself is zero, where a square root has no derivative."""

import torch

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
w = torch.randn(64, 16, device=device, requires_grad=True)


def distances(p):
    return ((p[:, None] - p[None]) ** 2).sum(-1).sqrt()  # first: division-by-zero


future = torch.ones(64, 64, device=device).triu(1).bool()
attention = torch.softmax((w @ w.T).masked_fill(future, float("-inf")), -1)
distances(attention @ w).mean().backward()
print(w.grad.isfinite().all().item())
