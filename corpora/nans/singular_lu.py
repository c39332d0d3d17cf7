"""An LU solve does not check that its factors are regular."""

import torch

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
a = torch.tensor([[1.0, 2.0, 3.0], [2.0, 4.0, 6.0], [1.0, 0.0, 1.0]], device=device)
b = torch.ones(3, 1, device=device)
factors, pivots, _ = torch.linalg.lu_factor_ex(a)
x = torch.linalg.lu_solve(factors, pivots, b)  # first
print((a @ x - b).norm().item())
