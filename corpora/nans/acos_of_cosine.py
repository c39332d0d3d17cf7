"""The angle between equal vectors has no derivative."""

import torch
import torch.nn.functional as F

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
embedding = torch.eye(4, device=device).requires_grad_()
cosine = F.normalize(embedding) @ torch.eye(4, device=device)
angle = cosine.clamp(-1, 1).acos()  # first
(angle + 0.5).cos().sum().backward()
print(embedding.grad.sum().item())
