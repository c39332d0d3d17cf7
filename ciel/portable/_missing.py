"""Tells a gap in the host runner from a mistake in the program, by the compiler's or linker's messages."""

import re

_QUOTED = r"['`\"]([^'`\"\n]{1,200})['\"]"
_HEADERS = re.compile(rf"error: (\S{{1,200}}): No such file|error: {_QUOTED} file not found|ciel lacks (\S+)")
_FROM_THE_TOOLKIT = re.compile(r"thrust/|cuda/(std/|functional|cmath|type_traits)")
# An installed ROCm's headers, and those of the toolkit's CUB, are found and then fail.
_FOREIGN_HEADER = re.compile(r"/include/(?:cccl/)?((?:hip|cub)/[\w/.]{1,200}):\d+")
_LIBRARY = r"(?P<library>(?:cub|cooperative_groups|thrust::cuda)\b[\w:]*)"
_MEMBERS = [
    re.compile(shape.format(name=r"'(?P<name>\w+)'", library=_LIBRARY))
    for shape in (
        r"{name} (?:is not a member of|in namespace) '{library}",
        r"'(?:class |struct )?{library}[^\n]{{0,400}}'\}}? has no member named {name}",
        r"no (?:member|type|template) named {name} in (?:namespace )?'{library}",
    )
]
_NAMES = re.compile(
    rf"{_QUOTED} (?:was not declared|does not name a|has not been declared|is not a namespace|undeclared)"
    rf"|(?:undeclared identifier|unknown type name|no template named|undefined reference to|undeclared function"
    rf"|no arguments to|undefined symbol:) {_QUOTED}"
    r"|undefined symbol: (\w+)|cannot find -l(\w+)"
)
_PROPERTY = re.compile(
    rf"cudaDeviceProp'\}}? has no member named {_QUOTED}|no member named {_QUOTED} in '(?:cuda|hip)DeviceProp"
)
_UNTYPED_LAUNCH = re.compile(r"no matching function for call to '(?:cuda|hip)Launch(?:Cooperative)?Kernel")
_FEATURES = [
    (
        r"(cu|hip|roc)(blas|fft|rand|sparse|solver|dnn|tensor)|CU(BLAS|FFT|RAND|SPARSE|SOLVER)_|nccl|nvrtc",
        "a GPU library",
    ),
    (r"(cub|hipcub|rocprim)\b", "a GPU template library"),
    (r"hip/hip_cooperative_groups|hipLaunchCooperative", "HIP's cooperative groups"),
    (
        r"(cuda|hip)\w*(Texture|Surface|Array|Channel|Resource)|(tex|surf)([123]D|Cubemap)|texture\b",
        "textures and surfaces",
    ),
    (r"mma\.h|nvcuda|wmma", "tensor cores"),
    (r"(cuda|hip)\w*(Graph|Capture)", "graphs, other than those captured from a CUDA stream"),
    (r"cu(Init|Ctx|Device|Module|Mem|Launch|Stream|Get)|CU(result|device|context|module|function)", "the driver API"),
    (r"cuda/|cuda$", "libcu++"),
    (
        r"(cuda|hip)[A-Z_/]|nvToolsExt|nvtx|nvml|__nv_|atomic[A-Z]|cyl_bessel_i[01]|erfcx"
        r"|__(h[a-z2]|v[a-z]+[24]$|shfl|ld[a-z]{1,2}$|pipeline|builtin_amdgcn|\w+2\w+_r[nzud]$|\w*(half|bfloat))",
        "",
    ),
]


def name_missing(compiler_errors: str) -> str | None:
    """A sentence on the part of CUDA or HIP that a failed host build needed, or None if the fault lies elsewhere."""
    errors = compiler_errors.replace("\u2018", "'").replace("\u2019", "'")
    for pattern in (_HEADERS, _NAMES, _FOREIGN_HEADER):
        for found in pattern.finditer(errors):
            name = next(filter(None, found.groups()))
            if pattern is _HEADERS and not found[3] and _FROM_THE_TOOLKIT.match(name):
                return (
                    f"Ciel's host runner takes Thrust and libcu++ from a CUDA toolkit, and found none with `{name}`. "
                    "Install one (no GPU is needed), or set CUDA_HOME."
                )
            for shape, feature in _FEATURES:
                if re.match(shape, name):
                    return _sentence(f"`{name}` ({feature})" if feature else f"`{name}`")
    for pattern in _MEMBERS:
        if member := pattern.search(errors):
            return _sentence(f"`{member['name']}` of `{member['library'].split('::')[0]}`")
    if member := _PROPERTY.search(errors):
        return _sentence(f"the device property `{member[1] or member[2]}`")
    if _UNTYPED_LAUNCH.search(errors):
        return _sentence("`cudaLaunchKernel` for a kernel that is kept in a `void *`")
    return None


def _sentence(missing: str) -> str:
    return (
        f"Ciel's host runner, which runs CUDA and HIP code on the CPU, does not have {missing}; "
        "use a GPU compiler as this side, such as `nvcc -O0 --fmad=false`."
    )
