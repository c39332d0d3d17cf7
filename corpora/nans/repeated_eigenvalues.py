"""The gradient of eigenvectors divides by the gaps between eigenvalues."""

import torch

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
features = torch.eye(4, device=device).requires_grad_()
covariance = features.T @ features
values, vectors = torch.linalg.eigh(covariance)  # first
whitened = features @ vectors / values.sqrt()
(whitened * torch.randn(4, 4, device=device)).sum().backward()
print(features.grad.sum().item())
