"""Trains a transformer in bfloat16, at a size for which a GPU takes its fused attention and its largest products."""

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
WIDTH, BATCH, LENGTH, STEPS = (512, 16, 512, 30) if device == "cuda" else (32, 2, 16, 2)
HEADS, LAYERS, WORDS = 8, 4, 1000


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.project, self.out = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.second = nn.LayerNorm(WIDTH)
        self.mix = nn.Sequential(nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH))

    def forward(self, x):
        q, k, v = (part.unflatten(-1, (HEADS, -1)).transpose(1, 2) for part in self.project(self.first(x)).chunk(3, -1))
        x = x + self.out(F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2))
        return x + self.mix(self.second(x))


torch.manual_seed(0)
blocks = [Block() for _ in range(LAYERS)]
model = nn.Sequential(nn.Embedding(WORDS, WIDTH), *blocks, nn.Linear(WIDTH, WORDS)).to(device)
optimiser, words = torch.optim.AdamW(model.parameters(), 1e-4), torch.randint(WORDS, (BATCH, LENGTH), device=device)
for step in range(STEPS):
    with torch.autocast(device, torch.bfloat16):
        loss = F.cross_entropy(model(words).flatten(0, 1), words.roll(1, 1).flatten())
    if not step:
        # Fused attention adds up its gradients in no fixed order, so only this loss repeats to the bit.
        print(loss.item().hex())
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
print(loss.isfinite().item())
