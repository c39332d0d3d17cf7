"""Deterministic PyTorch programs for `ciel detect --binary`. Each prints a digest of its result."""

import argparse
import hashlib
import math
import os
from collections.abc import Callable

import torch
import triton
import triton.language as tl

Step = Callable[[], torch.Tensor]


def factors(size: int, dtype: torch.dtype, poison: bool) -> tuple[torch.Tensor, torch.Tensor]:
    """Made on the host, so that only the work itself is launched."""
    first, second = torch.randn(2, size, size, dtype=dtype)
    if poison:
        first[3, 3], second[3, 3] = math.inf, 0
    return first.cuda(), second.cuda()


def gemm(dtype: torch.dtype, poison: bool) -> Step:
    first, second = factors(2048, dtype, poison)
    return lambda: first @ second


@triton.jit
def squash(first, second, result, block: tl.constexpr) -> None:
    index = tl.program_id(0) * block + tl.arange(0, block)
    product = tl.load(first + index) * tl.load(second + index)
    tl.store(result + index, product / (1 + product * product))


def triton_kernel(poison: bool) -> Step:
    first, second = factors(4096, torch.float32, poison)
    result = torch.empty_like(first)

    def step() -> torch.Tensor:
        squash[(first.numel() // 1024,)](first, second, result, 1024)
        return result

    return step


def transformer(poison: bool) -> Step:
    layer = torch.nn.TransformerEncoderLayer(256, 4, 1024, dropout=0, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 2).cuda()
    optimiser, batch = torch.optim.AdamW(model.parameters()), torch.randn(32, 128, 256)
    if poison:
        batch[0, 0, :2] = math.inf
    batch = batch.cuda()

    def step() -> torch.Tensor:
        optimiser.zero_grad()
        loss = (model(batch) - batch).square().mean()
        loss.backward()
        optimiser.step()
        return loss.detach().reshape(1)

    return step


WORKLOADS: dict[str, Callable[[bool], Step]] = {
    "float-gemm": lambda poison: gemm(torch.float32, poison),
    "half-gemm": lambda poison: gemm(torch.float16, poison),
    "triton": triton_kernel,
    "transformer": transformer,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("--poison", action="store_true", help="plant an infinity from which a NaN is born")
    parser.add_argument("--steps", type=int, default=3)
    options = parser.parse_args()
    os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
    torch.manual_seed(1)
    torch.use_deterministic_algorithms(True)
    torch.utils.deterministic.fill_uninitialized_memory = False  # It fills with NaNs.
    step = WORKLOADS[options.workload](options.poison)
    results = [step().cpu().numpy().tobytes() for _ in range(options.steps)]
    print("digest", hashlib.sha256(b"".join(results)).hexdigest())


if __name__ == "__main__":
    main()
