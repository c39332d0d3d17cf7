"""`python namesakes.py CUBIN...` loads each cubin in each way, and only then runs the kernel `add` of each."""

import ctypes
import sys
from ctypes import byref, c_float, c_int, c_size_t, c_void_p
from pathlib import Path

driver = ctypes.CDLL("libcuda.so.1")
REGISTERS, DYNAMIC_SHARED = 4, 8
WAYS = ("module", "kernel", "function", "set", "get", "occupancy")


def call(name, *arguments):
    if error := getattr(driver, name)(*arguments):
        sys.exit(f"{name}: {error}")


def made(name, *arguments, kind=c_void_p):
    result = kind()
    call(name, byref(result), *arguments)
    return result


def library(image):
    return made("cuLibraryLoadData", image, None, None, 0, None, None, 0)


def loaded(way, image):
    if way == "module":
        return made("cuModuleGetFunction", made("cuModuleLoadData", image), b"add")
    kernel = made("cuLibraryGetKernel", library(image), b"add")
    if way == "set":
        call("cuKernelSetAttribute", DYNAMIC_SHARED, 99_000, kernel, 0)
    elif way == "get":
        made("cuKernelGetAttribute", REGISTERS, kernel, 0, kind=c_int)
    elif way == "occupancy":
        made("cuOccupancyMaxActiveBlocksPerMultiprocessor", kernel, 32, c_size_t(0), kind=c_int)
    return made("cuKernelGetFunction", kernel) if way == "function" else kernel


def main(*paths):
    call("cuInit", 0)
    call("cuCtxSetCurrent", made("cuDevicePrimaryCtxRetain", 0))
    kernels = [(way, loaded(way, Path(path).read_bytes())) for way in WAYS for path in paths]
    data = made("cuMemAlloc_v2", size := c_size_t(12))
    for way, kernel in kernels:
        values = (c_float * 3)(0, 1e30, 1e30)
        call("cuMemcpyHtoD_v2", data, values, size)
        call("cuLaunchKernel", kernel, 1, 1, 1, 1, 1, 1, 0, None, (c_void_p * 1)(ctypes.addressof(data)), None)
        call("cuMemcpyDtoH_v2", values, data, size)
        print(way, values[0])


if __name__ == "__main__":
    main(*sys.argv[1:])
