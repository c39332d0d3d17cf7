"""Times the steady steps of a transformer's training. Run it plainly, and under `ciel detect --binary`.

    python benchmarks/torch_training.py WAY:WIDTH:BATCH:LENGTH...      such as bfloat16:512:16:512 or float:128:4:64

With no GPU it gives the processor time of one thread.
"""

import sys
import time

import torch
from torch import nn

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
WORDS, LAYERS, WARMING, STEPS = 1000, 4, 3, 10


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
    for step in range(WARMING + STEPS):
        times += [now()] if step == WARMING else []
        with torch.autocast(DEVICE, torch.bfloat16, way == "bfloat16"):
            loss = nn.functional.cross_entropy(model(words).flatten(0, 1), words.roll(1, 1).flatten())
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    last = loss.item()
    return f"{1000 * (now() - times[0]) / STEPS:.1f} ms a step, loss {last.hex()}"


if __name__ == "__main__":
    torch.set_num_threads(1)
    for case in sys.argv[1:]:
        way, *sizes = case.split(":")
        print(case, train(way, *map(int, sizes)), flush=True)
