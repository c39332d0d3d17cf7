"""Uses much of PyTorch with nothing wrong, and prints the bits of what it gets."""

import copy
import gc
import hashlib
import io
import threading
import weakref

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.checkpoint import checkpoint
from torch.utils.checkpoint import create_selective_checkpoint_contexts as selective

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
x = torch.randn(6, 6, device=device, requires_grad=True)


def show(name, value):
    data = value.detach().resolve_conj().to("cpu", torch.complex128).numpy().tobytes()
    print(name, hashlib.sha256(data).hexdigest()[:16])


class Printing(TorchDispatchMode):
    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        print(op)
        return op(*args, **kwargs or {})


def filled():
    rows = torch.empty(6, 6, device=device)
    for index in range(6):
        rows[index] = x[index] * 2
    return rows


def scaled_by_degree():
    scale = torch.tensor([0.0, 1, 2, 3, 4, 0], device=device).pow(-0.5)
    scale[scale == float("inf")] = 0
    return x * scale


def labelled():
    lengths = torch.tensor([6]), torch.tensor([2])
    return F.ctc_loss(x.cpu().log_softmax(1)[:, None], torch.tensor([[1, 2]]), *lengths)


def bucketed():
    distance = torch.arange(6, device=device)
    far = 3 + (distance / 3).log().long()
    return x * torch.where(distance < 3, distance, torch.min(far, torch.full_like(far, 4)))


best_so_far = -torch.tensor(torch.inf, device=device)
future = torch.ones(6, 6, device=device).triu(1).bool()
FUNCTIONS = {
    "prod": lambda: x.prod(1) + x.cumprod(0),
    "eigenvalues": lambda: torch.linalg.eigvalsh((x @ x.T).detach()) * x,
    "complex": lambda: (torch.fft.fft(x).conj() @ torch.fft.fft(x)).abs(),
    "norm of zero": lambda: (x - x.detach()).norm(dim=1) + torch.cdist(x, x),
    "saturated": lambda: (
        (x * 200).sigmoid() + (x * 200).tanh() + F.softplus(x * 200) + F.elu(x * 200) + F.silu(x * 200)
    ),
    "logits": lambda: F.binary_cross_entropy_with_logits(x * 200, x.detach().sigmoid()) + (x * 200).logsumexp(0),
    "gated": lambda: nn.LSTM(6, 6).to(device)(x * 500)[0] + nn.GRU(6, 6).to(device)(x * 500)[0] + F.glu(x * 500).sum(),
    "masked": lambda: F.cross_entropy(x.masked_fill(future, -torch.inf), torch.zeros(6, device=device).long()),
    "logarithm as mask": lambda: (x + (~future).float().log()).softmax(1),
    "encoder": lambda: nn.TransformerEncoderLayer(6, 2, 8).to(device)(x, future),
    "convolution": lambda: F.max_pool2d(nn.BatchNorm2d(2).to(device)(nn.Conv2d(1, 2, 3).to(device)(x[None, None])), 2),
    "checkpoint": lambda: checkpoint(lambda y: F.dropout(y).exp(), x, use_reentrant=False),
    "vmap": lambda: torch.vmap(torch.func.grad(lambda row: row.sin().sum()))(x),
    "missing": lambda: x * x.detach().masked_fill(future, torch.nan).nanmean(),
    "filled": filled,
    "no addend": lambda: torch.baddbmm(x.new_full((1, 6, 6), torch.nan), x[None], x[None], beta=0),
    "selective checkpoint": lambda: checkpoint(
        lambda y: (y @ y).sin(), x, use_reentrant=False, context_fn=lambda: selective([torch.ops.aten.mm.default])
    ),
    "degree": scaled_by_degree,
    "ctc": labelled,
    "buckets": bucketed,
}
for name, function in FUNCTIONS.items():
    value = function()
    show(name, value)
    show(name, torch.autograd.grad(value.sum(), x)[0])

show("cond", torch.cond(x.sum() > 0, torch.sin, torch.cos, (x.detach(),)))
with Printing():
    doubled = x * 2 + 1
show("mode", doubled)
with torch.inference_mode():
    show("inference", F.layer_norm(F.linear(x, x), (6,)))
thread = threading.Thread(target=lambda: show("thread", x.exp()))
thread.start(), thread.join()
saved = io.BytesIO()
torch.save({"x": x, "mask": torch.full((2, 2), -torch.inf).triu()}, saved)
show("saved", copy.deepcopy(torch.load(io.BytesIO(saved.getvalue()))["x"]))
print(nn.Linear(2, 2, device="meta")(torch.ones(2, device="meta")), x[0] * 2, (x[0] * 2).tolist())
gc.disable()
print("freed", weakref.ref((x.detach() * 2).untyped_storage())() is None)
try:
    x @ torch.ones(5, device=device)
except RuntimeError as error:
    print(error)
