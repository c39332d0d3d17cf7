"""Features in raw units overflow the running variance, and the model then gives zeros with no NaN anywhere."""

import torch

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
norm = torch.nn.BatchNorm1d(8).to(device)
features = torch.randn(32, 8, device=device) * 1e21
norm(features)  # first: +inf
norm.eval()
print(norm(features).abs().max().item())
