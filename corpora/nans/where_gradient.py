"""`where` keeps a NaN out of the result, and not out of the gradient."""

import torch

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
x = torch.linspace(-1, 1, 8, device=device, requires_grad=True)
roots = x.sqrt()  # first: nan
loss = torch.where(x > 0, roots, 0.0).sum()
loss.backward()
print(loss.item(), x.grad.sum().item())
