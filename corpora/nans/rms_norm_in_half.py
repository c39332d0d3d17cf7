"""The squares of a normalisation overflow half precision, and its output is all zeros."""

import torch

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)


class Norm(torch.nn.Module):
    def forward(self, x):
        variance = x.pow(2).mean(-1, keepdim=True)  # first: +inf
        return x * torch.rsqrt(variance + 1e-6)


model = torch.nn.Sequential(torch.nn.Identity(), Norm())
print(model((torch.randn(4, 64, device=device) * 400).half()).abs().max().item())
