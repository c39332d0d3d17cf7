"""A program that plants exceptions on one GPU of each model, and prints the model and a digest of the results.

    python self_test.py MODULE BLOCKS THREADS

MODULE is native/self_test.ptx. It needs only the driver, and imports nothing of Ciel's.
"""

import ctypes
import hashlib
import struct
import sys
from collections.abc import Iterator
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p
from math import inf, nan
from pathlib import Path

MODULE = Path(__file__).with_name("native") / "self_test.ptx"
WARP = 32
PLANTED = frozenset(
    {
        ("add", "float", "nan", "origin"),
        ("add", "float", "subnormal", "origin"),
        ("div", "float", "-inf", "origin"),
        ("div", "float", "division-by-zero", "origin"),
        ("mul", "half", "+inf", "origin"),
        ("mul", "double", "+inf", "origin"),
        ("matrix product", "float", "nan", "propagation"),
    }
)
"""The operation, format, kind and role of all the events but those of stores. Each warp has one of each."""
_LANE = struct.Struct("<4f6eI2d4f")
_RESULT_BYTES = 48
_MAJOR, _OLDEST = 75, 8


def _inputs() -> Iterator[bytes]:
    for lane in range(WARP):
        added = {1: (inf, -inf), 2: (3e-38, -2.5e-38)}.get(lane, (lane, 0.1))
        divided = (-1, 0) if lane == 3 else (lane, 3)
        halves = (300 if lane == 4 else lane, 2, 300, 0.5, 1, 1)
        doubles = (1e200 if lane == 5 else lane, 1e200)
        yield _LANE.pack(*added, *divided, *halves, 4, *doubles, nan if lane == 6 else lane, 1, 2, 3)


class _Driver:
    def __init__(self) -> None:
        self._library = ctypes.CDLL("libcuda.so.1")

    def __call__(self, name: str, *arguments: object) -> None:
        if error := getattr(self._library, name)(*arguments):
            sys.exit(f"{name} gave error {error}")


def _models(call: _Driver) -> dict[str, int]:
    """The first device of each model that the module can run on."""
    count, major, name, found = c_int(), c_int(), ctypes.create_string_buffer(256), dict[str, int]()
    call("cuDeviceGetCount", byref(count))
    for number in range(count.value):
        call("cuDeviceGet", byref(device := c_int()), number)
        call("cuDeviceGetName", name, len(name), device)
        call("cuDeviceGetAttribute", byref(major), _MAJOR, device)
        if major.value >= _OLDEST:
            found.setdefault(name.value.decode(errors="replace"), device.value)
    return found


def _results(call: _Driver, device: int, image: bytes, blocks: int, threads: int) -> bytes:
    context, module, kernel, address = c_void_p(), c_void_p(), c_void_p(), c_uint64()
    call("cuDevicePrimaryCtxRetain", byref(context), device)
    call("cuCtxSetCurrent", context)
    call("cuModuleLoadData", byref(module), image)
    call("cuModuleGetFunction", byref(kernel), module, b"self_test")
    for name, value in ((b"scale", 1.5), (b"offset", 0.25)):
        call("cuModuleGetGlobal_v2", byref(address), byref(c_size_t()), module, name)
        call("cuMemcpyHtoD_v2", address, struct.pack("<f", value), c_size_t(4))
    data = ctypes.create_string_buffer(b"".join(_inputs()) + bytes(blocks * threads * _RESULT_BYTES))
    call("cuMemAlloc_v2", byref(address), c_size_t(len(data)))
    call("cuMemcpyHtoD_v2", address, data, c_size_t(len(data)))
    arguments = (c_void_p * 1)(ctypes.addressof(address))
    call("cuLaunchKernel", kernel, blocks, 1, 1, threads, 1, 1, 0, None, arguments, None)
    call("cuMemcpyDtoH_v2", data, address, c_size_t(len(data)))
    return data.raw


def main(module: str, blocks: str, threads: str) -> None:
    call = _Driver()
    call("cuInit", 0)
    for model, device in _models(call).items():
        results = _results(call, device, Path(module).read_bytes(), int(blocks), int(threads))
        print(hashlib.sha256(results).hexdigest(), model)


if __name__ == "__main__":
    main(*sys.argv[1:])
