"""Under torch.compile, the gradient of a length of zero."""

import torch

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)


class Spring(torch.nn.Module):
    def forward(self, ends):
        squares = (ends[1:] - ends[:-1]).square().sum(1)
        lengths = squares.sqrt()  # first: division-by-zero
        return (lengths - 1).square().sum()


ends = torch.tensor([[0.0, 0.0], [1.0, 1.0], [1.0, 1.0]], device=device, requires_grad=True)
torch.compile(Spring())(ends).backward()
print(ends.grad.sum().item())
