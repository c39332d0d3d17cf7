"""Reads the reals of a file that Fortran wrote as unformatted and sequential.

Each record stands between two copies of its length, of four bytes each. Read as raw values, those would put every
second record's doubles out of step.
"""

import functools
import itertools
import struct

from ciel.oracle.datasets import Dataset

_WORD = 4
_COUNTS = range(1, 1 << 20)
"""As the upper half of a double, such an integer would make it subnormal."""
_SIZES = {"f32": 4, "f64": 8}


def _records(data: bytes, marker: struct.Struct) -> list[memoryview] | None:
    found: list[memoryview] = []
    start, view = 0, memoryview(data)
    while start + 2 * _WORD <= len(data):
        (length,) = marker.unpack_from(data, start)
        end = start + _WORD + length
        if not (length or found) or view[end : end + _WORD] != view[start : start + _WORD]:
            return None
        found.append(view[start + _WORD : end])
        start = end + _WORD
    return found if start == len(data) else None


def _parted(record: memoryview, size: int, marker: struct.Struct) -> tuple[memoryview, bytes]:
    """The reals, and the bytes that are left over: an integer before them, or one after them."""
    extra = len(record) % size
    last = len(record) - _WORD
    if extra == _WORD and marker.format[0] == "<" and marker.unpack_from(record, last)[0] in _COUNTS:
        return record[:last], bytes(record[last:])
    return record[extra:], bytes(record[:extra])


@functools.lru_cache(maxsize=4)
def read(data: bytes, given: str | None) -> Dataset | None:
    """None unless `given` names a type of reals, and `data` is nothing but records, in either byte order."""
    if given not in _SIZES:
        return None
    for order in "<>":
        marker = struct.Struct(f"{order}I")
        if records := _records(data, marker):
            break
    else:
        return None
    import numpy as np

    size, dataset = _SIZES[given], Dataset()
    parts = [_parted(record, size, marker) for record in records]
    for (count, rest), alike in itertools.groupby((len(reals) // size, rest) for reals, rest in parts):
        others = f" and the bytes 0x{rest.hex()}" if rest else ""
        dataset.describe(f"{len(list(alike))} x a record of {count} reals{others}")
    dataset.add("reals", np.frombuffer(b"".join(reals for reals, _ in parts), f"{order}f{size}").astype(f"f{size}"))
    return dataset
