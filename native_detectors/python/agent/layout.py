"""Finds where this interpreter keeps a thread's frames, by looking for objects whose addresses are known.

The structures are private and change with each release, and no public call reads them without the interpreter's lock.
Memory is read through /proc, where a wrong guess is an error and not a crash.
"""

import contextlib
import ctypes
import os
import sys
from types import FrameType

_WORD, _TAG_BITS = 8, 3
_FRAME_BYTES, _LOCALS_BYTES, _STATE_BYTES, _CODE_BYTES = 112, 400, 128, 160


def find_layout() -> list[int]:
    """The fields of `struct layout` in frames.c. Raises `ValueError` if one is not found."""
    memory = os.open("/proc/self/mem", os.O_RDONLY)
    try:
        return _probe(memory)
    finally:
        os.close(memory)


def _probe(memory: int) -> list[int]:
    frame = sys._getframe()
    assert frame.f_back
    here, code = _address(memory, frame), frame.f_code
    ctypes.pythonapi.PyThreadState_Get.restype = ctypes.c_void_p
    # This frame must be the current one while the thread's state is read, so no function of ours can do the reading.
    state = os.pread(memory, _STATE_BYTES, ctypes.pythonapi.PyThreadState_Get())
    holders = {-1: state}
    for index, word in enumerate(_words(state)):
        with contextlib.suppress(OSError, OverflowError):
            holders[index * _WORD] = os.pread(memory, 2 * _WORD, word)
    holder = min(offset for offset, data in holders.items() if here in _words(data))
    first_position, first = _snapshot(memory, frame)
    second_position, second = _snapshot(memory, frame)
    if here == id(frame):
        position, first_instruction = 4 * memoryview(second).cast("i").tolist().index(second_position // 2), -1
    else:
        moves = [after - before for before, after in zip(_words(first), _words(second), strict=True)]
        position = _WORD * moves.index(second_position - first_position)
        first_instruction = _words(second)[position // _WORD] - second_position - id(code)
    fields = os.pread(memory, _CODE_BYTES, id(code))
    return [
        holder,
        _offset(holders[holder], here),
        _offset(first, _address(memory, frame.f_back)),
        _offset(first, id(code)),
        position,
        first_instruction,
        _first_local(object(), memory),
        *(_offset(fields, id(item)) for item in (type(code), code.co_filename, code.co_name)),
    ]


def _first_local(marker: object, memory: int) -> int:
    return _offset(os.pread(memory, _LOCALS_BYTES, _address(memory, sys._getframe())), id(marker))


def _address(memory: int, frame: FrameType) -> int:
    """From 3.11 on, a frame object only points to the interpreter's own frame."""
    if sys.hexversion < 0x030B0000:
        return id(frame)
    return _words(os.pread(memory, _WORD, id(frame) + object.__basicsize__ + _WORD))[0]


def _snapshot(memory: int, frame: FrameType) -> tuple[int, bytes]:
    return frame.f_lasti, os.pread(memory, _FRAME_BYTES, _address(memory, frame))


def _words(data: bytes) -> list[int]:
    return memoryview(data).cast("Q").tolist()


def _offset(data: bytes, address: int) -> int:
    return _WORD * [word & ~_TAG_BITS for word in _words(data)].index(address)
