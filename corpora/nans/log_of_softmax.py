"""The logarithm of a softmax that underflowed, times a target of zero."""

import torch
import torch.nn.functional as F

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
logits = torch.randn(16, 10, device=device) * 100
target = F.one_hot(logits.argmax(1), 10).float()
probabilities = logits.softmax(1)
logs = probabilities.log()  # first: division-by-zero
print(-(target * logs).sum(1).mean().item())
