"""A layer allocates its weight and never fills it. An earlier tensor left its missing values in that memory."""

import torch

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)


class Projection(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.empty(64, 64, device=device))  # first: nan

    def forward(self, x):
        return x @ self.weight


tables = [torch.full((64, 64), float("nan"), device=device) for _ in range(200)]
del tables[::2]
layers = [Projection() for _ in range(50)]
x = torch.randn(4, 64, device=device)
print(all(layer(x).isfinite().all() for layer in layers))
