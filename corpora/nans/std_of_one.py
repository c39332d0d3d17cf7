"""The last batch has one sample, and so no standard deviation."""

import torch

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
rewards = torch.randn(9, device=device)
total = 0.0
for batch in rewards.split(4):
    spread = batch.std()  # first: nan
    total += ((batch - batch.mean()) / (spread + 1e-8)).sum().item()
print(total)
