"""Readings of PyTorch's tensors, taken on their own device with no wait for it."""

import math
import os
import sys
from collections.abc import Sequence
from typing import Any

from .ledger import MINUS, NAN, PLUS, Memory, Reading
from .session import Session

torch: Any = sys.modules["torch"]

_FORMATS = {torch.float16: "half", torch.bfloat16: "bfloat16", torch.float32: "float", torch.float64: "double"}
_OWN_DISPATCH = torch._C.DispatchKey.Python
_PLAIN = (torch.Tensor, torch.nn.Parameter)
_MANY = 8
"""From so many tensors on, as an optimiser has, one kernel reads them all. It gives only their magnitudes."""


class UnreadableError(Exception):
    """A tensor is sparse or nested, or is of a class that computes in its own way, as DTensor does."""


def memory_of(tensor: Any) -> Memory:
    """It lives as long as the storage, which keeps its Python object."""
    known: dict[str, Memory] = tensor.untyped_storage().__dict__
    if "_ciel" not in known:
        known["_ciel"] = Memory()
    return known["_ciel"]


def inexact(values: Sequence[Any]) -> list[Any]:
    """The tensors among `values` and their lists that can hold a NaN."""
    found = []
    for value in values:
        if isinstance(value, torch.Tensor):
            if value.layout is not torch.strided or value.is_nested:
                raise UnreadableError
            # A reading of such a tensor would run its class's code, which may wait for other processes.
            if type(value) not in _PLAIN and torch._C._dispatch_keys(value).has(_OWN_DISPATCH):
                raise UnreadableError
            if (value.dtype.is_floating_point or value.dtype.is_complex) and value.numel() and not value.is_meta:
                found.append(value)
        elif isinstance(value, list | tuple) and value and not isinstance(value[0], int):
            found += inexact(value)
    return found


class Reader:
    """Its methods must run as the agent's own work, with every dispatch key above the back end's excluded."""

    def __init__(self, session: Session) -> None:
        self._session, self._places = session, session.places
        self._pending: dict[tuple[Any, Any, Any], tuple[list[Reading], list[Any]]] = {}
        """By device, stream and type: readings, and their two ends. The lower is None after a reading of many."""
        self._tested: set[Any] = set()
        os.register_at_fork(after_in_child=self._pending.clear)

    def read(self, tensors: Sequence[Any], *, are_new: bool, afresh: bool = False) -> list[Reading]:
        """Unless `afresh`, an operand is read only if the last write to its memory left no reading that still holds."""
        readings, due, intrusions = [], [], self._places.intrusions.value
        for tensor in tensors:
            memory, storage, dtype = memory_of(tensor), tensor.untyped_storage(), tensor.dtype
            if memory.is_private and not are_new:
                continue
            is_whole = tensor.nbytes == storage.nbytes() and (tensor.is_contiguous() or 0 not in tensor.stride())
            # A storage that cannot be resized is shared with NumPy or another owner, which may write at any time.
            stamp = (dtype, intrusions) if is_whole and storage.resizable() else None
            if not (are_new or afresh) and memory.reading and memory.reading[0] == stamp:
                reading = memory.reading[1]
            else:
                reading = Reading(
                    memory, _FORMATS.get(dtype) or str(dtype).removeprefix("torch."), tensor.shape, is_whole
                )
                reading.is_ours = memory.intrusions == intrusions and storage.resizable()
                due.append((reading, tensor))
                if stamp or are_new:
                    memory.reading = (stamp, reading) if stamp else None
            memory.is_parameter |= type(tensor) is torch.nn.Parameter
            readings.append(reading)
        if due:
            self._measure(due)
        return readings

    def fetch(self) -> None:
        while self._pending:
            (_, stream, _), (readings, ends) = self._pending.popitem()
            on_gpu = stream is not None
            if on_gpu:
                # A wait for the whole device would never end while a receive is posted for a later message.
                stream.synchronize()
            values = iter(torch.stack([end for end in ends if end is not None]).tolist())
            for reading, low in zip(readings, ends[::2], strict=True):
                reading.set(0.0 if low is None else next(values), next(values))
                reading.on_gpu = on_gpu
                if low is None and not reading.kinds:
                    reading.low = -reading.high

    def _measure(self, due: Sequence[tuple[Reading, Any]]) -> None:
        tensors = [_real(tensor) for _, tensor in due]
        if len(due) < _MANY:
            pairs = [torch.aminmax(tensor) for tensor in tensors]
        else:
            pairs = [(None, size) for size in torch._foreach_norm(tensors, math.inf)]
        with self._session.lock:
            for (reading, _), pair in zip(due, pairs, strict=True):
                device = pair[1].device
                stream = None if pair[1].is_cpu else torch.accelerator.current_stream(device.index)
                readings, ends = self._pending.setdefault((device, stream, pair[1].dtype), ([], []))
                readings.append(reading)
                ends += pair
                if device not in self._tested:
                    self._test(device)

    def _test(self, device: Any) -> None:
        """A device whose reductions drop a NaN would make every run look healthy."""
        self._tested.add(device)
        for value, kinds in ((math.nan, NAN), (math.inf, PLUS), (-math.inf, MINUS)):
            planted = torch.tensor([1.0, value, 2.0], dtype=torch.float32, device=device)
            for count, expected in ((1, kinds), (_MANY, min(kinds, PLUS))):
                reading = Reading(Memory(), "float", ())
                self._measure([(reading, planted)] * count)
                self.fetch()
                if reading.kinds != expected:
                    raise RuntimeError(f"a planted {value} was not found on {device}")


def _real(tensor: Any) -> Any:
    """The same values, in a form that a reduction takes without a copy."""
    if not tensor.is_contiguous() or tensor.is_conj():
        axes = sorted((axis for axis in zip(tensor.stride(), tensor.shape, strict=True) if axis[0]), reverse=True)
        plain = torch.empty(0, dtype=tensor.dtype, device=tensor.device)
        sizes, strides = [size for _, size in axes], [stride for stride, _ in axes]
        tensor = plain.set_(tensor.untyped_storage(), tensor.storage_offset(), sizes, strides)
    if tensor.dtype in _FORMATS:
        return tensor
    return torch.view_as_real(tensor) if tensor.is_complex() else tensor.to(torch.bfloat16)
