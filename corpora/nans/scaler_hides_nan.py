"""A loss scaler skips every step, for a reason that no smaller scale can cure."""

import torch

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
model = torch.nn.Linear(8, 8).to(device)
optimiser, scaler = torch.optim.SGD(model.parameters(), 0.1), torch.amp.GradScaler(device)
x = torch.randn(16, 8, device=device)
for _ in range(3):
    with torch.autocast(device, torch.float16):
        y = model(x).float()
    error = (y - y.detach()).square().sum(1)
    loss = error.sqrt().mean()  # first: division-by-zero
    optimiser.zero_grad()
    scaler.scale(loss).backward()
    scaler.step(optimiser)
    scaler.update()
print(loss.item(), scaler.get_scale())
