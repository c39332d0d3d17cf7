"""Brings the native watcher's readings and calls to the ledger."""

import collections
import ctypes
import json
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from .ledger import Call, Memory, Reading
from .session import Session
from .torch_native import Label, Native

torch: Any = sys.modules["torch"]

_FORMATS = {"ComplexHalf": "complex32", "ComplexFloat": "complex64", "ComplexDouble": "complex128"}


class UnreadableError(Exception):
    """A tensor is sparse or nested, or is of a class that computes in its own way, as DTensor does."""


class Reader:
    def __init__(self, session: Session, native: Native) -> None:
        self._session, self._native = session, native
        self._memories: dict[int, Memory] = collections.defaultdict(Memory)
        self._asked: collections.deque[list[Reading]] = collections.deque()
        """What `read` gave, to be filled in."""

    def label(self, value: Any) -> Label | None:
        """None unless it is a tensor that can hold a NaN. The label is valid while the tensor lives."""
        found = ctypes.POINTER(Label)()
        if isinstance(value, torch.Tensor) and not self._native.label(value._cdata, ctypes.byref(found)):
            raise UnreadableError
        return found.contents if found else None

    def memory_of(self, value: Any) -> Memory | None:
        label = self.label(value)
        return self._memories[label.number] if label else None

    def read(self, values: Sequence[Any], *, are_new: bool, afresh: bool = False) -> list[Reading]:
        """Of those that can hold a NaN, but for operands that are private. They are known once the ledger settles."""
        chosen = [
            (value, label) for value in values if (label := self.label(value)) and (are_new or not label.is_private)
        ]
        readings = [Reading(self._memories[label.number], "", ()) for _, label in chosen]
        addresses = (ctypes.c_void_p * len(chosen))(*(value._cdata for value, _ in chosen))
        with self._session.lock:
            if not self._native.read(addresses, len(chosen), are_new, afresh):
                raise UnreadableError
            self._asked.append(readings)
        return readings

    def fetch(self) -> Iterator[Call]:
        """A memory is as the latest call found it, so each must be entered before the next is taken."""
        lines, agent = self._native.fetch().splitlines(), self._native.agent
        self._session.has_unread_operators |= agent.has_unread_operators
        if agent.has_failed:
            raise RuntimeError("the readings could not be fetched from the device")
        for row in map(json.loads, lines):
            if isinstance(row, int):
                self._memories.pop(row, None)
                continue
            key, time, literal, is_replayed, deviation, *uses, integers_in, integers_out = row
            if not key:
                for reading, fields in zip(self._asked.popleft(), (*uses[0], *uses[1]), strict=True):
                    self._filled(reading, *fields[1:])
                continue
            inputs, outputs = (
                [self._filled(Reading(self._memories[number], "", ()), *fields) for number, *fields in items]
                for items in uses
            )
            site = self._session.places.by_key[key]
            inverse_deviation = outputs[deviation] if deviation >= 0 else None
            integers = ([self._memories[number] for number in numbers] for numbers in (integers_in, integers_out))
            yield Call(site, inputs, outputs, time, literal, is_replayed, inverse_deviation, *integers)

    def _filled(self, reading: Reading, unwritten: int, is_parameter: bool, form: str, *fields: Any) -> Reading:
        reading.memory.unwritten, reading.memory.is_parameter = self._session.places.by_key.get(unwritten), is_parameter
        reading.shape, reading.is_whole, reading.is_ours, reading.on_gpu, low, high = fields
        reading.format = _FORMATS.get(form, form.lower())
        reading.set(float(low), float(high))
        return reading
