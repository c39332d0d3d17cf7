"""Recognises floating-point instructions: as regular expressions over assembly, and by their bytes.

The expressions cover x86, AArch64, PTX and AMD GPUs. `find(FUSED, ["vfmadd132sd %xmm1, %xmm2, %xmm0"])` is
`vfmadd132sd`.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

FUSED = r"\b(vfn?m(add|sub)\w*|fn?m(add?|sub|sb|l[as])\b|fma\.[\w.]+|v_fmac?_\w+)"
FUSABLE = r"\b(add|sub|mul)(\.ftz)?\.f(32|64)"
"""PTX with no rounding mode, which `ptxas` may go on to fuse."""
FLUSHING = r"\b[\w.]+\.ftz[\w.]*"
PACKED_SUM = r"\b(v?(add|sub)p[sd]|vfn?m(add|sub)\d+p[sd]|f(add[av]?|mla) [vz]\d+|fadd[av] [sd]\d+)\b"
PACKED_PRODUCT = r"\b(v?mulp[sd]|fmul [vz]\d+)\b"
DIVISION = r"\b(v?div[sp][sd]|fi?div\w*|div\.(rn|full|approx)[\w.]*|v_div_\w+)"
PRODUCT = r"\b(v?mul[sp][sd]|fmul\w*|mul\.[\w.]*f(32|64)|v_mul_f\w+)|" + FUSED
RECIPROCAL_ESTIMATE = r"\b(v?rcp(14)?[sp][sd]|frecpe|(div\.(approx|full)|rcp\.approx)[\w.]*)"
ROOT_ESTIMATE = r"\b(v?rsqrt(14)?[sp][sd]|frsqrte|r?sqrt\.approx[\w.]*)"
ESTIMATE = rf"{RECIPROCAL_ESTIMATE}|{ROOT_ESTIMATE}|\b\w+\.approx[\w.]*"
ESTIMATE_OF = {
    **dict.fromkeys(("sin", "tan", "sincos"), r"sin\.approx[\w.]*|v_sin_f32"),
    **dict.fromkeys(("log", "log2", "log10", "pow"), r"lg2\.approx[\w.]*|v_log_f32"),
    **dict.fromkeys(("exp", "exp2", "exp10"), r"ex2\.approx[\w.]*|v_exp_f32"),
    "cos": r"cos\.approx[\w.]*|v_cos_f32",
    "tanh": r"tanh\.approx[\w.]*",
    "div": RECIPROCAL_ESTIMATE,
    "sqrt": ROOT_ESTIMATE,
}
"""The `float` operations that a GPU's fast mode, or an intrinsic, computes by the hardware's estimate."""
VECTOR_CALL = r"\b(_ZGV|__svml_|__vr[sd]\d|Sleef_|amd_vr)\w+"
OTHER_ROUTINE = r"\bsincos[fl]?\b|^f(sin|cos|yl2x|pa?tan|2xm1)\w*"
"""What a compiler puts in place of a call of the C library's own function."""
REDUCTION_CALL = r"\b(_gfortran_(matmul|m?(sum|product)|norm2)|_FortranA(Matmul|Sum|Product|DotProduct|Norm2))\w*"
"""A routine of a Fortran compiler's library."""
SUM = r"\b(v?add[sp][sd]|fadd\w*)"
COMPLEX_CALL = r"\b__(mul|div)[sdx]c3"
X87 = r"^f(i?(add|sub|mul|div)r?[pslt]?|u?comi?p*[sl]?|sqrt|ld[slt]?|stp?[slt])\b(?! [sdvhz]\d)"
OF_A_KERNEL = r";$|^[vs]_"

_ARITHMETIC_BYTES = re.compile(
    rb"(?:\x0f|\xc5.|\xc4[\x41\x61\xc1\xe1].)[\x2a\x2c-\x2f\x51-\x53\x58-\x5f\xc2\xe6]", re.S
)
_FUSED_BYTES = re.compile(rb"\xc4[\x42\x62\x82\xa2\xc2\xe2].[\x96-\x9f\xa6-\xaf\xb6-\xbf]", re.S)
"""These two match x86 code without decoding it, so they also match some bytes by chance."""
_FUSED_WORDS = {0xFF000000: 0x1F000000, 0xBF20FC00: 0x0E20CC00, 0xFF200000: 0x65200000}
_ARITHMETIC_WORDS = {0x5F000000: 0x1E000000, 0x9F20C400: 0x0E20C400, 0xFF200000: 0x65000000}
"""AArch64's scalar, Neon and SVE instructions: for each mask, the bits that it leaves."""


class Counts(NamedTuple):
    fused: int
    other: int


def count_arithmetic(code: bytes, is_aarch64: bool) -> Counts:
    """About how many floating-point instructions this machine code has."""
    if not is_aarch64:
        return Counts(len(_FUSED_BYTES.findall(code)), len(_ARITHMETIC_BYTES.findall(code)))
    words = memoryview(code[: len(code) // 4 * 4]).cast("I")
    fused, other = (
        sum(word & mask == bits for mask, bits in forms.items() for word in words)
        for forms in (_FUSED_WORDS, _ARITHMETIC_WORDS)
    )
    return Counts(fused, other)


def call_of(function: str) -> str:
    """Matches a call of a math function, in any of its types."""
    return rf"^(call|jmp|bl?)q?\s+\*?(_*{function}[fl]?(_finite)?|_ZSt\d+{function}[fde]+)\b"


def vector_call_of(function: str) -> str:
    return rf"(?={VECTOR_CALL})\w*_{'(sin|cos)' if function == 'sincos' else function}(f|f?\d\w*)?\b"


def find(pattern: str, instructions: Iterable[str]) -> str | None:
    """The first mnemonic or callee that matches."""
    return next((found[0] for line in instructions if (found := re.search(pattern, line))), None)
