"""Noticing a CUDA program whose kernels never ran."""

import re
from pathlib import Path

SOURCE = Path(__file__).with_name("native") / "launch_witness.c"
WRAPPED = (
    "cudaLaunchKernel",
    "cudaLaunchKernel_ptsz",
    "__cudaLaunchKernel",
    "__cudaLaunchKernel_ptsz",
    "__cudaGetKernel",
    "__cudaPushCallConfiguration",
    "cudaEventElapsedTime",
    "cudaEventElapsedTime_v2",
)

# The values of cudaError_t that mean the machine or the build is at fault, not the program.
_UNUSABLE = {
    2: "the GPU is out of memory",
    3: "the CUDA driver could not be initialised",
    34: "the CUDA driver found is only a stub",
    35: "the driver is missing or older than the CUDA runtime",
    46: "the GPU is busy or unavailable",
    98: "the program holds no code for this GPU; leave the architecture out of the configuration",
    100: "there is no CUDA device",
    209: "the program holds no code for this GPU; leave the architecture out of the configuration",
    222: "the driver is too old for this compiler's PTX",
    802: "the system is not ready for CUDA",
    803: "the driver's parts do not match",
}


def launch_failures(stderr: bytes) -> list[int]:
    return [int(code) for code in re.findall(rb"ciel: a kernel launch failed with CUDA error (\d+)", stderr)]


def why_unusable(code: int) -> str | None:
    return _UNUSABLE.get(code)
