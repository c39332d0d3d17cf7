"""What a side may do to a culprit's arithmetic, by its flags, and what its instructions show that it did."""

import re
from dataclasses import dataclass

from ciel.toolchain.arithmetic import Cause as Cause
from ciel.toolchain.compiler import Compiler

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


def licences(compiler: Compiler, on_device: bool) -> frozenset[Cause]:
    return compiler.allowed(on_device)
