"""A sequence that is all padding has no key to attend to."""

import torch

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
q = torch.randn(3, 5, 8, device=device)
lengths = torch.tensor([5, 3, 0], device=device)
padding = torch.arange(5, device=device) >= lengths[:, None]
scores = (q @ q.transpose(1, 2)).masked_fill(padding[:, None], float("-inf"))
weights = scores.softmax(-1)  # first: nan
print((weights @ q).mean().item())
