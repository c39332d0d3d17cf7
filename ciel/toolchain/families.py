"""What differs between compilers, as one description for each family. To add a family, describe it here."""

import enum
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from ciel.toolchain.arithmetic import Arithmetic, Cause, Rule, Step
from ciel.toolchain.flags import NOTHING, Flag, Syntax, unwrapped
from ciel.toolchain.unit import Language


class Device(enum.Enum):
    """Where kernels run."""

    HOST = "host"
    NVIDIA = "NVIDIA"
    AMD = "AMD"


@dataclass(frozen=True)
class Family:
    name: str
    named: str
    """Matches the file names of its compilers."""
    arithmetic: Arithmetic
    host_arithmetic: Arithmetic | None = None
    """Where another compiler makes the host's code."""
    syntax: Syntax = field(default_factory=Syntax)
    device: Device = Device.HOST
    device_switch: str | None = None
    """When given, kernels go to `device` only if a flag matches this, and to the host runner otherwise."""
    language_flags: Mapping[Language, tuple[str, ...]] = field(default_factory=dict)
    """What makes it compile kernels for `device`."""
    device_libraries: tuple[str, ...] = ()
    needs_toolkit_path: bool = False
    architecture_flag: str | None = None
    architecture_named: str = NOTHING
    device_only_flags: str = NOTHING
    host_prefix: tuple[str, ...] = ()
    """Put before each flag that is meant for the host compiler."""
    ptxas_prefix: tuple[str, ...] = ("-Xcuda-ptxas",)
    line_tables: str = "-gline-tables-only"
    """Gives device code its source lines, and changes no instruction."""
    quoted_folder_flag: str = "-iquote"
    """Adds a folder to the search for `#include "..."`."""
    dots_headers: bool = False
    """Whether `__FILE__` in a header beside the source is `./x.h` and not `x.h`."""
    unoptimised_host: tuple[str, ...] = ()
    """Flags that make host code quick to compile, and leave device code as it is."""
    eager_inlining: tuple[str, ...] = ()
    """Flags that raise the limits on inlining by about as much as promotion makes a function grow."""
    opaque_calls: tuple[str, ...] = ()
    """Flags without which a caller relies on what it sees of a callee's body."""
    cxx_sanitizer: tuple[str, ...] = ()
    """What its C driver needs to link a sanitizer into a C++ program."""
    fuses_unoptimised: bool = True
    no_folding: str | None = None
    """Leaves calls of math functions with constant arguments to the library."""
    always: tuple[str, ...] = ()
    """Flags that only silence complaints about how Ciel splits the build into steps."""
    environment: Mapping[str, str] = field(default_factory=dict)
    runtime_compiler: str | None = None
    """What compiles Ciel's own C files, when the compiler itself is a poor choice for that."""

    def for_host(self, *flags: str) -> list[str]:
        return [word for flag in flags for word in (*self.host_prefix, flag)]

    def arithmetic_of(self, on_device: bool) -> Arithmetic:
        return self.arithmetic if on_device else self.host_arithmetic or self.arithmetic

    def allowed(self, flags: Iterable[Flag], on_device: bool, at_first: Iterable[Cause] = ()) -> frozenset[Cause]:
        """What `flags` allow in device code, or else in host code, on a machine that allows `at_first`."""
        arithmetic = self.arithmetic_of(on_device)
        reaching = (flag for flag in unwrapped(flags) if flag.reaches(on_device))
        return arithmetic.allowed(reaching, {*at_first, *arithmetic.by_default})


_FAST = r"-Ofast|-ffast-math|-ffp-model=(fast|aggressive)|-cl-fast-relaxed-math"
_UNSAFE = _FAST + r"|-funsafe-math-optimizations"
_STRICT = r"-fno-fast-math|-ffp-model=(precise|strict)"
_SAFE = _STRICT + r"|-fno-unsafe-math-optimizations"
_GNU_RULES = {
    Cause.CONTRACTION: Rule(
        r"-m(fma4?|avx512\w*|arch=.*|cpu=.*)", "-ffp-contract=off|-mno-fma", "-ffp-contract=off", "-march=.*", "-mfma"
    ),
    Cause.REASSOCIATION: Rule(
        _UNSAFE + "|-fassociative-math|-fopenmp-simd",
        _SAFE + "|-fno-associative-math",
        "-fno-associative-math",
        _UNSAFE,
        "-fassociative-math -fno-signed-zeros -fno-trapping-math",  # gcc ignores the first without the rest
    ),
    Cause.RECIPROCAL: Rule(_UNSAFE + "|-freciprocal-math", _SAFE, "-fno-reciprocal-math", _UNSAFE, "-freciprocal-math"),
    Cause.APPROX_FUNCTION: Rule(
        _UNSAFE + "|-fapprox-func|-f(gpu|cuda)-approx-transcendentals",
        _SAFE,
        "-fno-unsafe-math-optimizations",
        _UNSAFE,
        "-funsafe-math-optimizations",
    ),
    Cause.FLUSH_TO_ZERO: Rule(
        _UNSAFE + "|-mdaz-ftz|-f(gpu|cuda)-flush-denormals-to-zero",
        _STRICT + "|-mno-daz-ftz",
        "-mno-daz-ftz",
        _UNSAFE,
        "-funsafe-math-optimizations",
        needs_optimiser=False,
    ),
    Cause.FINITE_MATH: Rule(
        _FAST + "|-ffinite-math-only|-fno-honor-(nans|infinities)",
        _STRICT + "|-fno-finite-math-only",
        "-fno-finite-math-only",
        _FAST,
        "-ffinite-math-only",
        needs_optimiser=False,
    ),
    Cause.SIGNED_ZERO: Rule(
        _UNSAFE + "|-fno-signed-zeros", _SAFE + "|-fsigned-zeros", "-fsigned-zeros", _UNSAFE, "-fno-signed-zeros"
    ),
    Cause.EXCESS_PRECISION: Rule(
        r"-m32|-mno-sse2?|-mfpmath=.*(387|both).*|-ffp-eval-method=(double|extended)",
        "-mfpmath=sse",
        "-mfpmath=sse",
        needs_optimiser=False,
    ),
    Cause.COMPLEX_RANGE: Rule(
        _FAST + "|-fcx-(limited-range|fortran-rules)|-fcomplex-arithmetic=(basic|improved|promoted)",
        _STRICT + "|-fno-cx-limited-range|-fcomplex-arithmetic=full",
        "-fno-cx-limited-range",
        _FAST,
        "-fcx-limited-range",
        needs_optimiser=False,
    ),
    # glibc offers its vector functions to -ffast-math alone.
    Cause.MATH_LIBRARY: Rule(_FAST, _STRICT, "-fno-tree-vectorize", _FAST, "-ffast-math"),
}
_GNU = Arithmetic(
    _GNU_RULES,
    expansions=(
        Step(_UNSAFE, "-funsafe-math-optimizations"),
        Step(_FAST, "-funsafe-math-optimizations -ffinite-math-only -fno-math-errno"),
        Step(_FAST, "-ffast-math"),
    ),
    retreats=(
        Step(_UNSAFE, "-fno-unsafe-math-optimizations"),
        Step("-ffast-math|-ffp-model=(fast|aggressive)", "-fno-fast-math"),
        # These link the code that flushes, whatever follows them.
        Step("-Ofast|-funsafe-math-optimizations", dropped=_UNSAFE),
    ),
    strict=(
        Step("-Ofast", "-O3"),
        Step(None, "-fno-fast-math -ffp-contract=off"),
        Step("-mfpmath=.*|-m32", "-msse2 -mfpmath=sse"),
    ),
)
_LLVM = replace(
    _GNU,
    rules=_GNU_RULES
    | {
        Cause.REASSOCIATION: replace(_GNU_RULES[Cause.REASSOCIATION], part="-fassociative-math -fno-signed-zeros"),
        Cause.FLUSH_TO_ZERO: replace(_GNU_RULES[Cause.FLUSH_TO_ZERO], part="-mdaz-ftz"),
    },
)

GCC = Family(
    "gcc",
    r"(.*-)?(gcc|g\+\+)(-[\d.]+)?",
    replace(_GNU, strict=(*_GNU.strict, Step(None, "-fno-unsafe-math-optimizations -fno-cx-limited-range"))),
    eager_inlining=("--param=max-inline-insns-auto=200", "--param=max-inline-insns-single=1000"),
    opaque_calls=("-fno-ipa-ra", "-fno-ipa-sra", "-fno-ipa-cp", "-fno-ipa-icf", "-fno-ipa-stack-alignment"),
    fuses_unoptimised=False,
    no_folding="-frounding-math",
)
CLANG = Family(
    "clang",
    r"(.*-)?clang(\+\+)?(-[\d.]+)?",
    _LLVM,
    device=Device.NVIDIA,
    device_switch=r"--cuda-gpu-arch.*|--offload-arch=(sm_.*|native)|--cuda-path.*",
    language_flags=dict.fromkeys(
        (Language.CUDA, Language.HIP), ("-x", "cuda", "--no-offload-new-driver", "-Wno-unknown-cuda-version")
    ),
    device_libraries=("-lcudart_static", "-ldl", "-lrt", "-lpthread"),
    needs_toolkit_path=True,
    dots_headers=True,
    eager_inlining=("-mllvm", "-inline-threshold=2000"),
    architecture_flag="--cuda-gpu-arch={}",
    architecture_named=r"--cuda-gpu-arch.*|--offload-arch.*",
    device_only_flags=r"-f(gpu|cuda)-(flush-denormals-to-zero|approx-transcendentals)",
    cxx_sanitizer=("-fsanitize-link-c++-runtime",),
    no_folding="-fno-builtin",
    always=("-Qunused-arguments",),
)
HIPCC = Family(
    "hipcc",
    r"hipcc(\.\w+)?",
    _LLVM,
    device=Device.AMD,
    language_flags=dict.fromkeys((Language.CUDA, Language.HIP), ("-x", "hip")),
    device_only_flags=CLANG.device_only_flags,
    always=CLANG.always,
    environment={"HIP_PLATFORM": "amd"},  # unset, hipcc silently picks nvcc where there is one
    runtime_compiler="cc",
)


def _names(table: str) -> dict[str, str]:
    """From 'long:short' pairs, the short name of each spelling."""
    pairs = [entry.partition(":") for entry in table.split()]
    return {name: f"-{short or long}" for long, _, short in pairs for name in (f"--{long}", f"-{short or long}")}


_NVCC_VALUES = _names(
    "output-file:o pre-include:include library:l define-macro:D undefine-macro:U include-path:I system-include:isystem "
    "library-path:L output-directory:odir compiler-bindir:ccbin archiver-binary:arbin cudart cudadevrt optimize:O "
    "libdevice-directory:ldir target-directory:target-dir optimization-info:opt-info Ofast-compile:Ofc dopt x std "
    "ftemplate-backtrace-limit ftemplate-depth machine:m compiler-options:Xcompiler linker-options:Xlinker "
    "archive-options:Xarchive ptxas-options:Xptxas nvlink-options:Xnvlink Xcudafe Xfatbin Xcicc threads:t "
    "split-compile keep-dir time dependency-output:MF dependency-target-name:MT gpu-architecture:arch gpu-code:code "
    "generate-code:gencode relocatable-device-code:rdc maxrregcount ftz prec-div prec-sqrt fmad default-stream Werror "
    "diag-error diag-suppress diag-warn compress-mode static-global-template-stub device-entity-has-hidden-visibility"
)
_NVCC_SWITCHES = _names(
    "compile:c device-c:dc device-w:dw device-link:dlink lib preprocess:E generate-dependencies:M shared debug:g "
    "generate-nonsystem-dependencies:MM generate-dependencies-with-compile:MD generate-dependency-targets:MP "
    "generate-nonsystem-dependencies-with-compile:MMD device-debug:G generate-line-info:lineinfo dlink-time-opt:dlto "
    "use_fast_math extra-device-vectorization restrict expt-relaxed-constexpr extended-lambda expt-extended-lambda "
    "forward-unknown-to-host-compiler forward-unknown-to-host-linker forward-unknown-opts allow-unsupported-compiler "
    "resource-usage:res-usage keep source-in-ptx:src-in-ptx disable-warnings:w verbose:v ptx cubin fatbin cuda link "
    "Wno-deprecated-gpu-targets Wno-deprecated-declarations no-exceptions:noeh relocatable-link:r m64"
)
_NV_FAST = "-use_fast_math"
NVCC = Family(
    "nvcc",
    r"nvcc(-[\d.]+)?",
    Arithmetic(
        {
            Cause.CONTRACTION: Rule("-fmad=true", "-fmad=false", "--fmad=false"),
            Cause.RECIPROCAL: Rule(
                _NV_FAST + "|-prec-div=false", "-prec-div=true", "--prec-div=true", _NV_FAST, "--prec-div=false"
            ),
            Cause.APPROX_FUNCTION: Rule(_NV_FAST + "|-prec-sqrt=false", NOTHING, "", _NV_FAST, "--use_fast_math"),
            Cause.FLUSH_TO_ZERO: Rule(_NV_FAST + "|-ftz=true", "-ftz=false", "--ftz=false", _NV_FAST, "--ftz=true"),
        },
        square_root=Rule(_NV_FAST, "-prec-sqrt=true", "--prec-sqrt=true", _NV_FAST, "--prec-sqrt=false"),
        retreats=(Step(_NV_FAST, dropped=_NV_FAST), Step("-Xcompiler .*", dropped="-Xcompiler .*")),
    ),
    host_arithmetic=_GNU,
    syntax=Syntax(
        assigned="|".join(_NVCC_VALUES.values()),
        lists=r"-([IDULl]|isystem|include|Xcompiler|Xlinker)",
        names=_NVCC_VALUES | _NVCC_SWITCHES,
    ),
    device=Device.NVIDIA,
    language_flags=dict.fromkeys((Language.CUDA, Language.HIP), ("-x", "cu")),
    architecture_flag="-arch={}",
    architecture_named=r"-(arch|gencode|code)=.*",
    device_only_flags=r"--?(use_fast_math|ftz|prec-div|prec-sqrt|fmad)(=.*)?",
    host_prefix=("-Xcompiler",),
    ptxas_prefix=(),
    line_tables="-lineinfo",
    quoted_folder_flag="-I",
    unoptimised_host=("-O0",),
    opaque_calls=GCC.opaque_calls,
    runtime_compiler="gcc",
)
# A compiler that Ciel does not know may be fast by default.
OTHER = Family(
    "gcc-like",
    r".*",
    replace(_GNU, by_default=frozenset(_GNU_RULES) - {Cause.EXCESS_PRECISION}),
    opaque_calls=GCC.opaque_calls,
)


def family_of(executable: Path) -> Family:
    """By the compiler's name, or by the name it links to (`cc`)."""
    for name in (executable.name, Path(os.path.realpath(executable)).name):
        for family in (NVCC, HIPCC, CLANG, GCC):
            if re.fullmatch(family.named, name):
                return family
    return OTHER
