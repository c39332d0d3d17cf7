"""Trains a small transformer in which nothing is wrong.

Arguments: float, bfloat16, scaler, fused (a scaler with a fused optimiser), compiled, or graphs (with CUDA graphs).
"""

import hashlib
import sys

import torch
import torch._inductor.config
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
WIDTH, HEADS, WORDS, LENGTH = 32, 4, 50, 12


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.project, self.second = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH), nn.LayerNorm(WIDTH)
        self.mix = nn.Sequential(nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH))

    def forward(self, x):
        q, k, v = (part.unflatten(-1, (HEADS, -1)).transpose(1, 2) for part in self.project(self.first(x)).chunk(3, -1))
        future = torch.ones(LENGTH, LENGTH, dtype=torch.bool, device=x.device).triu(1)
        by_hand = (q @ k.transpose(2, 3)).masked_fill(future, float("-inf")).softmax(-1) @ v
        x = x + (by_hand + F.scaled_dot_product_attention(q, k, v, is_causal=True)).transpose(1, 2).flatten(2)
        return x + self.mix(self.second(x))


def train(way):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Embedding(WORDS, WIDTH), Block(), nn.Linear(WIDTH, WORDS)).to(device)
    is_half, is_fused = way in ("scaler", "fused"), way == "fused"
    optimiser = torch.optim.AdamW(model.parameters(), 1e-3, foreach=not is_fused, fused=is_fused)
    # So large a scale overflows in the first steps.
    scaler = torch.amp.GradScaler(device, init_scale=2.0**24, backoff_factor=1 / 16, enabled=is_half)
    modes = {"compiled": "default", "graphs": "reduce-overhead"}
    forward = model
    if way in modes:
        # Neither atomics nor a choice of kernels by their times would repeat to the bit.
        torch.use_deterministic_algorithms(True, warn_only=True)
        torch._inductor.config.triton.autotune_pointwise = torch._inductor.config.shape_padding = False
        forward = torch.compile(model, mode=modes[way])
    words = torch.randint(WORDS, (4, LENGTH), device=device)
    for _ in range(8):
        with torch.autocast(device, torch.float16 if is_half else torch.bfloat16, is_half or way == "bfloat16"):
            loss = F.cross_entropy(forward(words).flatten(0, 1), words.roll(1, 1).flatten())
        optimiser.zero_grad()
        scaler.scale(loss).backward()
        size = None
        if not is_fused:
            scaler.unscale_(optimiser)
            size = nn.utils.clip_grad_norm_(model.parameters(), 1.0).item()
        scaler.step(optimiser)
        scaler.update()
    weights = torch.cat([weight.detach().flatten() for weight in model.parameters()]).cpu().numpy()
    print(way, loss.item(), size, hashlib.sha256(weights.tobytes()).hexdigest())


for way in sys.argv[1:]:
    train(way)
