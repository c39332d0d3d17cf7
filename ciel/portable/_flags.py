"""Compiler flags that put the bundled headers in place of a toolkit's."""

from pathlib import Path

_HERE = Path(__file__).resolve().parent
_CUDA = _HERE / "include" / "cuda"
_HIP = _HERE / "include" / "hip"
_LIBRARIES = _HERE / "include" / "libraries"
_PRELUDE = _CUDA / "ciel_host" / "prelude.h"
_NVIDIA_MACROS = ["-D__HIP_PLATFORM_NVIDIA__=1", "-D__HIP_PLATFORM_NVCC__=1"]

NARROW_WARPS = "-DCIEL_WARP_SIZE=32"
"""With `host_flags` or `parse_flags`, makes HIP stand for an NVIDIA GPU: 32 lanes, and that platform's macros."""
RUNTIME = _HERE / "runtime" / "runtime.c"


def include_flags() -> list[str]:
    """For the plain C and C++ files of a program whose kernels run on the host."""
    return ["-isystem", str(_CUDA), "-isystem", str(_HIP)]


def library_flags(toolkit: Path | None) -> list[str]:
    """For every file of such a program: our CUB, cuRAND and cooperative groups, and `toolkit`'s Thrust and libcu++."""
    folders = [toolkit / "include" / "cccl", toolkit / "include"] if toolkit else []
    with_thrust = [folder for folder in folders if (folder / "thrust").is_dir()]
    return ["-isystem", str(_LIBRARIES), *(["-idirafter", str(with_thrust[0])] if with_thrust else [])]


def host_flags(hip: bool) -> list[str]:
    """For preprocessing a CUDA or HIP source as C++, ahead of `translate`."""
    language = ["-D__HIPCC__=1", "-include", str(_HIP / "hip" / "hip_runtime.h")] if hip else []
    return [*include_flags(), "-include", str(_PRELUDE), *language]


def access_flags(is_clang: bool, volatile_apart: bool) -> list[str]:
    """Make the compiler report accesses to runtime/accesses.c. It alone knows which are volatile, however spelled.

    AddressSanitizer cannot be combined with that, and link-time optimisation would put it off to the link.
    """
    settings = ["tsan-instrument-func-entry-exit=0", *(["tsan-distinguish-volatile=1"] if volatile_apart else [])]
    flags = ["-fno-sanitize=address,leak", "-fno-lto", "-fsanitize=thread"]
    if not is_clang:
        return [*flags, "-Wno-tsan", *(f"--param={setting}" for setting in settings)]
    settings += ["tsan-instrument-atomics=0", "tsan-instrument-read-before-write=1"]
    return [*flags, *(word for setting in settings for word in ("-mllvm", f"-{setting}"))]


def nvcc_hip_flags() -> list[str]:
    """For building a HIP source with `nvcc -x cu` or `clang -x cuda`."""
    return ["-isystem", str(_HIP), "-D__HIPCC__=1", *_NVIDIA_MACROS, "-include", str(_HIP / "hip" / "hip_runtime.h")]


def parse_flags(hip: bool, device: bool) -> list[str]:
    """For parsing an untranslated source with libclang and no toolkit, as the device or the host compiler sees it."""
    return [
        *("-x", "cuda", "-nocudainc", "-nocudalib", "--cuda-gpu-arch=sm_90"),
        "--cuda-device-only" if device else "--cuda-host-only",
        # A folder that holds no toolkit: an installed one must not change the parse.
        f"--cuda-path={_CUDA}",
        # Lets device code call host functions, so the C library and our own headers serve both sides as they are.
        # Forcing them to be __host__ __device__ instead breaks every later redeclaration, as in <algorithm>.
        *("-Xclang", "--hipstdpar"),
        *host_flags(hip),
    ]
