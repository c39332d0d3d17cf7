"""What a test program uses to drive fake_driver.c. Each kernel that runs prints its name and what it is."""

import ctypes
import struct
from ctypes import byref, c_char_p, c_float, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path

from native_detectors.nvidia.cubin import Cubin, Tag

PLAIN, PER_THREAD, COOPERATIVE, EXTENDED, KERNEL_NODE, ANY_NODE = range(6)
driver = ctypes.CDLL("libcuda.so.1")
driver.fake_kernel.restype = c_void_p
driver.cuInit(0)


def setting(name):
    return c_int.in_dll(driver, f"fake_{name}")


def module(path):
    made = c_void_p()
    assert not driver.cuModuleLoadData(byref(made), Path(path).read_bytes())
    return made


def function(holder, name):
    made = c_void_p()
    assert not driver.cuModuleGetFunction(byref(made), holder, name.encode())
    return made


def kernel(path, name):
    return c_void_p(driver.fake_kernel(Path(path).read_bytes(), name.encode()))


def variable(holder, name):
    address = c_uint64()
    assert not driver.cuModuleGetGlobal_v2(byref(address), byref(c_size_t()), holder, name.encode())
    return ctypes.cast(address.value, ctypes.POINTER(c_float))


def launch(what, way=PLAIN, *, nans=0, blocks=1, threads=32, shared=0, stream=0):
    """`nans` goes to the kernel in the place of its arguments."""
    return driver.fake_launch(way, what, blocks, threads, shared, c_void_p(stream), c_void_p(nans))


def pretend(holder, cubin, name, nans):
    """Counts NaNs at the first site, at the addresses that the library wrote into the code."""
    rows = list(struct.iter_unpack("<HHIQ", cubin.content(cubin.named[f".text.{name}"])))
    opcodes = [row[0] & 0xFFF for row in rows]
    operation = "multiplies" if 0x220 in opcodes else "adds"
    if 0x98E not in opcodes:
        return print(name, "plain", operation)
    print(name, "borrowing" if cubin.figure(Tag.MIN_STACK_SIZE, cubin.kernels[name]) else "patched", operation)
    first = opcodes.index(0x98E)
    for at in (first - 3, first + 4):
        c_uint64.from_address(rows[at][2] | rows[at + 1][2] << 32).value += nans
    return None


def interpret(holder, cubin, name, pointer):
    from tests.detect_nvidia.bench import parameters, warp_of
    from tests.detect_nvidia.listing import disassemble
    from tests.detect_nvidia.warp import Memory

    class Host:
        put = staticmethod(lambda address, data: ctypes.memmove(address, data, len(data)))
        take = staticmethod(ctypes.string_at)

    Path("loaded.cubin").write_bytes(cubin.data)
    banks = {0: parameters(cubin, pointer), 3: Memory(), 4: Memory()}
    banks[4].put(0, cubin.content(addresses := cubin.named[".nv.constant4"]))
    for item in cubin.relocations_of(addresses):
        banks[4].put(item.offset, bytes(variable(holder, item.symbol.name)))
    [offset] = [item.value for item in cubin.symbols if item.name == "offset"]
    banks[3].put(offset, ctypes.string_at(variable(holder, "offset"), 4))
    warp_of(cubin, name, disassemble("loaded.cubin")[name], lambda _: False, banks, Host).run()


runners = [pretend]


@ctypes.CFUNCTYPE(None, c_void_p, c_void_p, c_size_t, c_char_p, c_size_t)
def _run(holder, image, size, name, argument):
    runners[-1](c_void_p(holder), Cubin(ctypes.string_at(image, size)), name.decode(), argument)


c_void_p.in_dll(driver, "fake_run").value = ctypes.cast(_run, c_void_p).value
