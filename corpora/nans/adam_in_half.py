"""Adam's epsilon is zero in half precision."""

import torch

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
model = torch.nn.Linear(8, 1).to(device).half()
optimiser = torch.optim.Adam(model.parameters())
x = torch.randn(16, 8, device=device).half() * 0.001
for _ in range(2):
    optimiser.zero_grad()
    loss = model(x).square().mean()
    loss.backward()
    optimiser.step()  # first
print(loss.item())
