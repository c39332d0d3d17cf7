"""What torch_training.py times. For each case it prints the seconds of a steady step, and the first loss."""

import itertools
import statistics
import sys
import time

import torch
from torch import nn

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
WORDS, LAYERS, STRETCHES, STEPS = 1000, 4, 7, 15


def now() -> float:
    if DEVICE == "cpu":
        return time.process_time()
    torch.cuda.synchronize()
    return time.perf_counter()


def train(way: str, width: int, batch: int, length: int) -> str:
    torch.manual_seed(0)
    layers = [nn.TransformerEncoderLayer(width, 8, 4 * width, 0, "gelu", batch_first=True) for _ in range(LAYERS)]
    model = nn.Sequential(nn.Embedding(WORDS, width), *layers, nn.Linear(width, WORDS)).to(DEVICE)
    optimiser = torch.optim.AdamW(model.parameters(), 1e-4, foreach=True)
    words, times = torch.randint(WORDS, (batch, length), device=DEVICE), []
    for step in range(STRETCHES * STEPS + 1):
        times += [] if step % STEPS else [now()]
        with torch.autocast(DEVICE, torch.bfloat16, way == "bfloat16"):
            loss = nn.functional.cross_entropy(model(words).flatten(0, 1), words.roll(1, 1).flatten())
        if not step:
            first = loss.item()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return f"{statistics.median(after - before for before, after in itertools.pairwise(times)) / STEPS} {first.hex()}"


if __name__ == "__main__":
    torch.set_num_threads(1)
    for case in sys.argv[1:]:
        way, *sizes = case.split(":")
        print(train(way, *map(int, sizes)), flush=True)
