"""Every label of a batch is ignored, so the mean loss is 0 / 0."""

import torch

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
model = torch.nn.Linear(8, 5).to(device)
criterion = torch.nn.CrossEntropyLoss(ignore_index=-100)
labels = torch.full((4,), -100, device=device)
loss = criterion(model(torch.randn(4, 8, device=device)), labels)  # first: nan
loss.backward()
print(loss.item())
