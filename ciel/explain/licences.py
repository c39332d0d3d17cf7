"""What a side may do to a culprit's arithmetic, by its flags, and what its instructions show that it did."""

import enum
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

from ciel.toolchain.compiler import Compiler
from ciel.toolchain.families import NVCC, OTHER, Device


class Cause(enum.Enum):
    CONTRACTION = "contraction"
    REASSOCIATION = "reassociation"
    RECIPROCAL = "reciprocal"
    APPROX_FUNCTION = "approx-function"
    MATH_LIBRARY = "math-library"
    FLUSH_TO_ZERO = "flush-to-zero"
    FINITE_MATH = "finite-math"
    SIGNED_ZERO = "signed-zero"
    EXCESS_PRECISION = "excess-precision"
    COMPLEX_RANGE = "complex-range"
    CONSTANT_FOLDING = "constant-folding"
    NAN_BITS = "nan-bits"
    UNKNOWN = "unknown"


FUSED = r"\b(vfn?m(add|sub)\w*|fn?m(add|sub|l[as])\b|fma\.[\w.]+|v_fmac?_\w+)"
FUSABLE = r"\b(add|sub|mul)(\.ftz)?\.f(32|64)"
"""In PTX, which `ptxas` goes on to optimise."""
PACKED_SUM = r"\b(v?(add|sub)p[sd]|vfn?m(add|sub)\d+p[sd]|f(add|mla) v\d+)\b"
PACKED_PRODUCT = r"\b(v?mulp[sd]|fmul v\d+)\b"
DIVISION = r"\b(v?div[sp][sd]|fi?div\w*|div\.(rn|full|approx)[\w.]*|v_div_\w+)"
PRODUCT = r"\b(v?mul[sp][sd]|fmul\w*|mul\.[\w.]*f(32|64)|v_mul_f\w+)|" + FUSED
RECIPROCAL_ESTIMATE = r"\b(v?rcp(14)?[sp][sd]|frecpe|(div\.(approx|full)|rcp\.approx)[\w.]*)"
ROOT_ESTIMATE = r"\b(v?rsqrt(14)?[sp][sd]|frsqrte|r?sqrt\.approx[\w.]*)"
VECTOR_CALL = r"\b(_ZGV|__svml_|__vr[sd]\d|Sleef_|amd_vr)\w+"
X87 = r"^f(i?(add|sub|mul|div)r?[pslt]?|u?comi?p*[sl]?|sqrt|ld[slt]?|stp?[slt])\b(?! [sdvh]\d)"
COMPLEX_CALL = r"\b__(mul|div)[sdx]c3"

_FAST = r"-Ofast|-ffast-math|-ffp-model=(fast|aggressive)|-cl-fast-relaxed-math"
_UNSAFE = _FAST + r"|-funsafe-math-optimizations"
_STRICT = r"-fno-fast-math|-ffp-model=(precise|strict)"
_SAFE = _STRICT + r"|-fno-unsafe-math-optimizations"
# The flags that give each licence, and those that take it back.
_OF_GCC_AND_CLANG = {
    Cause.REASSOCIATION: (_UNSAFE + "|-fassociative-math|-fopenmp-simd", _SAFE + "|-fno-associative-math"),
    Cause.RECIPROCAL: (_UNSAFE + "|-freciprocal-math", _SAFE),
    Cause.APPROX_FUNCTION: (_UNSAFE + "|-fapprox-func|-f(gpu|cuda)-approx-transcendentals", _SAFE),
    Cause.FLUSH_TO_ZERO: (_UNSAFE + "|-mdaz-ftz|-f(gpu|cuda)-flush-denormals-to-zero", _STRICT + "|-mno-daz-ftz"),
    Cause.FINITE_MATH: (_FAST + "|-ffinite-math-only|-fno-honor-(nans|infinities)", _STRICT + "|-fno-finite-math-only"),
    Cause.SIGNED_ZERO: (_UNSAFE + "|-fno-signed-zeros", _SAFE + "|-fsigned-zeros"),
    Cause.EXCESS_PRECISION: (
        r"-m32|-mno-sse2?|-mfpmath=.*(387|both).*|-ffp-eval-method=(double|extended)",
        "-mfpmath=sse",
    ),
    Cause.COMPLEX_RANGE: (
        _FAST + "|-fcx-(limited-range|fortran-rules)|-fcomplex-arithmetic=(basic|improved|promoted)",
        _STRICT + "|-fno-cx-limited-range|-fcomplex-arithmetic=full",
    ),
    Cause.CONTRACTION: (r"-m(fma4?|avx512\w*|arch=.*|cpu=.*)", r"-ffp-contract=off|-mno-fma"),
}
_NVCC_FAST = r"--?use_fast_math"
_OF_NVCC = {
    Cause.RECIPROCAL: (_NVCC_FAST + "|--?prec-div=false", "--?prec-div=true"),
    Cause.APPROX_FUNCTION: (_NVCC_FAST + "|--?prec-sqrt=false", "(?!)"),
    Cause.FLUSH_TO_ZERO: (_NVCC_FAST + "|--?ftz=true", "--?ftz=false"),
    Cause.CONTRACTION: ("--?fmad=true", "--?fmad=false"),
}


@dataclass(frozen=True)
class View:
    """One side, at one culprit."""

    name: str
    licences: frozenset[Cause]
    on_device: bool
    instructions: tuple[str, ...]
    """Those of the culprit's lines."""

    def shows(self, pattern: str) -> str | None:
        """The first instruction or callee that matches."""
        return next((found[0] for line in self.instructions if (found := re.search(pattern, line))), None)


def joined(flags: Sequence[str]) -> list[str]:
    """With each option and its value as one word, `--ftz=true`, for the options of nvcc that take either form."""
    words: list[str] = []
    for flag in flags:
        if words and re.fullmatch(
            r"--?(ftz|prec-div|prec-sqrt|fmad|Xcompiler|compiler-options|Xptxas|arch)", words[-1]
        ):
            words[-1] += f"={flag}"
        else:
            words.append(flag)
    return words


def given_by(flag: str) -> set[Cause]:
    """The licences that it gives with any compiler."""
    tables = _OF_GCC_AND_CLANG, _OF_NVCC
    return {cause for table in tables for cause, (gives, _) in table.items() if re.fullmatch(gives, flag)}


def licences(compiler: Compiler, on_device: bool) -> frozenset[Cause]:
    """It errs towards more: a licence only admits a way of computing, which the captured values must then bear out."""
    flags = joined(compiler.configuration.flags)
    is_nvcc = compiler.family is NVCC
    if is_nvcc and not on_device:
        passed = (flag.partition("=")[2] for flag in flags if re.match(r"-Xcompiler|--compiler-options", flag))
        flags = [word for text in passed for word in re.split(r"[ ,]+", text)]
    table = _OF_NVCC if is_nvcc and on_device else _OF_GCC_AND_CLANG
    # Compilers that Ciel does not know may be fast by default, as Intel's are.
    found = set(table) - {Cause.EXCESS_PRECISION} if compiler.family is OTHER else set()
    if on_device or os.uname().machine != "x86_64":
        found.add(Cause.CONTRACTION)
    if on_device and compiler.device is Device.AMD:
        found.add(Cause.FLUSH_TO_ZERO)
    for flag in flags:
        for cause, (gives, takes) in table.items():
            if re.fullmatch(gives, flag):
                found.add(cause)
            elif re.fullmatch(takes, flag):
                found.discard(cause)
    if not on_device and any(re.fullmatch(r"-ffp-contract=off", flag) for flag in flags):
        found.discard(Cause.CONTRACTION)
    return frozenset(found)
